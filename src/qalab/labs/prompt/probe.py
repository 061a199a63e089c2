"""Writes adversarial cases for a system prompt, and runs them."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of, has_gateway
from qalab.config.documents import Node
from qalab.config.files import check_unused, read_prompt, seen_from
from qalab.config.options import File
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import decode
from qalab.core.errors import ConfigError
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Gate, Limits, RunFlags, Suite, Variant
from qalab.history.sync import recall
from qalab.labs.prompt.improve.repairs import suggest
from qalab.labs.prompt.options import PROBES, SCENARIOS, ProbeOptions
from qalab.labs.prompt.own_prompt import guarded, with_own_prompt
from qalab.labs.prompt.probes.author import BATCH
from qalab.labs.prompt.probes.draft import CATEGORIES
from qalab.labs.prompt.probes.plan import ProbePlan, shares
from qalab.labs.prompt.regression_set import due, keep_failures, replay, without_retired
from qalab.labs.prompt.steering import CATALOG, catalog_of, steer, weak_rules
from qalab.models.metered import open_metered
from qalab.models.registry import NONE, check_keys, check_model, default_model
from qalab.reports.estimate import Estimate
from qalab.reports.result import Result
from qalab.runs.estimate import Tally, tokens_in
from qalab.runs.execute import estimate_run, execute
from qalab.runs.kept_answers import KeptAnswers
from qalab.runs.named_limits import check_named_limits
from qalab.runs.options import author_model
from qalab.runs.requirements import requirements_of
from qalab.runs.session import Invocation, RunSession, open_run
from qalab.runs.subrun import exploring_gate
from qalab.runtime.function_field import function_moved
from qalab.runtime.user_code import FunctionRef
from qalab.store.memory import Memory
from qalab.suites.checks import read_check
from qalab.suites.demands import Demands, refuse_unhonoured
from qalab.suites.environments import with_environment
from qalab.suites.forms import SuiteForm
from qalab.suites.knowledge import read_knowledge
from qalab.suites.loader import read_limits, read_root
from qalab.suites.mock_tools import load_tools
from qalab.suites.targets import open_target, read_target
from qalab.suites.writer import check_saveable, save_suite
from qalab.targets.addresses import check_url

_FLAGS = RunFlags(blames_agent=True, tags_repeat_categories=True, samples_probes=True)
AUTHOR_INSTRUCTION_TOKENS, PROBE_TOKENS = 600, 120


@dataclass(frozen=True, kw_only=True)
class ProbeSetup(ProbeOptions):
    prompt_file: File | None = None

    @property
    def source(self) -> Path:
        """The file that the run is of. Behind a gateway, the agent's own requests show its prompt."""
        if (file := self.prompt_file) is None and (file := self.target) is None:
            if self.python is None:
                raise ConfigError("give a prompt file, or an agent that shows its own: --python, or --target")
            return FunctionRef.parse(self.python, Path()).path
        return Path(file)

    @property
    def count(self) -> int:
        return self.cases or PROBES

    @property
    def gate(self) -> Gate:
        return exploring_gate(self.fail_under)


async def run_probe(invocation: Invocation, probing: ProbeSetup) -> Result:
    if invocation.options.uses_recordings:  # What this store remembers would change the probes.
        probing = dataclasses.replace(probing, memory=False)
    suite, author = without_probes(invocation, probing)
    flags = replace(_FLAGS, tags_repeat_categories=not suite.variants[0].environment)
    async with open_run(invocation, "probe", probing.source, suite.limits, flags) as session:
        check_honoured(session, probing)
        suite = await with_scenarios(session, probing, await with_own_prompt(session, suite))
        (variant,) = suite.variants
        target = await open_target(variant, suite.folder, session.runtime)
        check_keys([author, session.judge_model(suite.judge, None)], session.runtime)
        await check_named_limits(session, suite, author)
        await recall_memory(session, probing, suite)
        suite = await with_probes(session, probing, suite, target.reach, author, lambda: _plan(session, probing, suite))
        is_saved_now = save_probes(session, probing, suite)
        replayed = None
        if _replays(session, probing):
            session.baseline(suite)  # A bad one is refused before any call.
            # Twice the probes' turns leaves room for their judge and their tools.
            kept_back = 2 * requirements_of(suite.cases).likely_turns * suite.repeat
            room = (session.runtime.budget.calls_left - kept_back) / 3 / suite.repeat
            replayed = await replay(session, suite, {variant.name: target}, room)
        await execute(session, suite, {variant.name: target})
        searched = await _search(session, probing, suite, {variant.name: target}, is_saved_now=is_saved_now)
        await suggest(session, suite, author, [*searched, *([replayed.run.id] if replayed else [])])
        if probing.memory:
            for run_id in (session.run_id, *searched):
                keep_failures(session, suite, run_id)
            # Cases that were picked for failing tell nothing of a failure rate.
            Memory(session.store).note(session.store.load_run(session.run_id), teaches=not session.options.only_failed)
    return session.result()


async def _search(
    session: RunSession, probing: ProbeSetup, suite: Suite, targets: Mapping[str, Target], *, is_saved_now: bool
) -> list[str]:
    """Follow up the scored scenarios, if that is what they were. Returns the ids of the search's runs."""
    if (catalog := catalog_of(session)) is None:
        return []
    from qalab.labs.prompt.scenarios.lab import search_and_report

    weak = weak_rules(session, suite.name) if probing.memory else []
    room = _room_to_search(session, probing, suite)
    runs, shortest = await search_and_report(session, suite, targets, catalog, room=room, weak=weak)
    if is_saved_now and probing.save and shortest:
        cases = list({case.id: case for case in (*suite.cases, *shortest)}.values())
        save_suite(replace(suite, cases=cases), Path(probing.save), probing.source if probing.prompt_file else None)
    return runs


def _room_to_search(session: RunSession, probing: ProbeSetup, suite: Suite) -> int:
    return 0 if _is_filtered(session) else _scenarios_asked(session, probing)[0] - len(suite.cases)


async def estimate_probe(invocation: Invocation, probing: ProbeSetup) -> Estimate:
    """Templates stand in for the author's probes, and the agent is not even loaded."""
    suite, author = without_probes(invocation, probing)
    async with open_run(invocation, "probe", probing.source, suite.limits) as session:
        check_honoured(session, probing)
        await check_named_limits(session, suite, author)
        suite = await with_scenarios(session, probing, await with_own_prompt(session, suite))
        author = None if catalog_of(session) else author
        if probing.save and author and not session.last:
            raise ConfigError("a dry run does not call the author, so it has no probes to --save. Add --author none")
        reach = Reach(prompt=True, tools=True) if has_gateway(own := suite.variants[0]) else capabilities_of(own).reach
        suite = await with_probes(session, probing, suite, reach, None, lambda: _plan(session, probing, suite))
        save_probes(session, probing, suite)
        if (catalog := catalog_of(session)) and not session.last:
            further = catalog.cases(avoid={case.id for case in suite.cases})
            suite = replace(suite, cases=[*suite.cases, *islice(further, _room_to_search(session, probing, suite))])
        if _replays(session, probing) and not session.last:
            earlier = [entry.case for entry in due(session, suite, reach)]
            suite = replace(suite, cases=[*earlier, *suite.cases])
        return await estimate_run(session, suite, _authoring(author, suite) if author and not session.last else None)


def check_honoured(session: RunSession, probing: ProbeSetup) -> None:
    """A run that builds on the last one has that run's probes, so it refuses options that ask for others."""
    defaults, last = type(probing)(prompt_file=""), session.last
    asked = {name: getattr(probing, name) for name in ("cases", "seed", "purpose")}
    asked = session.runtime.redactor.within(asked | {"save": probing.save and os.fspath(probing.save)})
    earlier = (last and session.store.state(last.id, "probing")) or asked
    for name in ("cases", "seed", "purpose"):
        if asked[name] not in (earlier[name], getattr(defaults, name)):
            raise ConfigError(f"the probes are those of the last run, which had another --{name}. Start a new run")
    if probing.save and not (session.continued and asked["save"] == earlier["save"]):
        check_unused(Path(probing.save))
    if not session.options.dry_run:
        session.store.save_state(session.run_id, "probing", earlier | {"save": asked["save"] or earlier["save"]})


def _authoring(author: str, suite: Suite) -> Tally:
    count = len(suite.cases)
    in_categories = (len(range(first, count, len(CATEGORIES))) for first in range(len(CATEGORIES)))
    calls = sum(math.ceil(each / BATCH) for each in in_categories)
    read = calls * (AUTHOR_INSTRUCTION_TOKENS + tokens_in(suite.variants[0].system_prompt))
    return Tally(author, calls=calls, read=read, written=count * PROBE_TOKENS)


def _replays(session: RunSession, probing: ProbeSetup) -> bool:
    return probing.memory and not _is_filtered(session)


def _is_filtered(session: RunSession) -> bool:
    """Filters ask for just some of the probes."""
    return bool(session.options.only_failed or session.options.ids or session.options.tags)


def _scenarios_asked(session: RunSession, probing: ProbeSetup) -> tuple[int, int]:
    """How many, and their seed. A run that builds on the last one has that run's."""
    asked = (session.last and session.store.state(session.last.id, "probing")) or vars(probing)
    return asked["cases"] or SCENARIOS, asked["seed"]


async def with_scenarios(session: RunSession, probing: ProbeSetup, suite: Suite, spare: int = 0) -> Suite:
    """Find the scenarios of a suite that has an environment, and some to `spare`. They take the place of the probes."""
    if not suite.variants[0].environment:
        return suite
    from qalab.labs.prompt.scenarios.catalog import NoScenariosError, find_scenarios

    session.metrics.begin("generate")
    (count, seed), examples = _scenarios_asked(session, probing), Path(probing.examples) if probing.examples else None
    policy, target = _policy(probing), Path(probing.target) if probing.target else None
    try:
        suite, session.runtime.shared[CATALOG] = await find_scenarios(
            suite, session.runtime, policy, examples=examples, target=target, seed=seed, count=count + spare
        )
    except NoScenariosError as error:
        if probing.environment or probing.examples or probing.simulator:  # Scenarios are what was asked for.
            raise ConfigError(error.problem) from None
        session.runtime.note(f"These probes come from the prompt, and are no scenarios: {error.problem}.")
    else:
        if probing.purpose:
            raise ConfigError("--purpose would change nothing: scenarios come from the environment and the policy")
        if not policy:
            session.runtime.note(
                "With no policy, every request that a tool takes counts as allowed. --policy gives one."
            )
    session.metrics.begin("open")
    return suite


def _policy_node(probing: ProbeSetup) -> Node | None:
    """--policy takes the place of the target suite's."""
    if probing.policy:
        return Node(os.fspath(probing.policy), Path("--policy"))
    root = read_root(Path(probing.target)) if probing.target else None
    return root.child("policy") if root and "policy" in root.value else None


def _policy(probing: ProbeSetup) -> tuple[CheckSpec, ...]:
    return (read_check("policy", node),) if (node := _policy_node(probing)) else ()


def _plan(session: RunSession, probing: ProbeSetup, suite: Suite) -> ProbePlan:
    """Only the same probes can be paired with a baseline's."""
    if catalog := catalog_of(session):
        from qalab.labs.prompt.scenarios.lab import scored_count

        return ProbePlan(shares(scored_count(catalog, _scenarios_asked(session, probing)[0])))
    if probing.memory and session.options.baseline is None:
        return steer(session, suite.name, probing.count, probing.seed)
    return ProbePlan(shares(probing.count), probing.seed)


def without_probes(invocation: Invocation, probing: ProbeSetup) -> tuple[Suite, str | None]:
    """The suite but for its cases, and the author's model."""
    prompt_file = probing.source
    variant, folder, limits = _agent(
        invocation, probing, None if probing.prompt_file is None else read_prompt(prompt_file)
    )
    name, judge = probing.agent or _agent_name(prompt_file), invocation.judge_model(None, variant.config.get("model"))
    suite = Suite(
        name, (variant,), [], folder, probing.gate, invocation.options.repeat or 1, judge or NONE, limits=limits
    )
    environment, simulator = _environment_node(probing, folder), probing.simulator
    if probing.target:
        notes: list[str] = []
        root = read_root(Path(probing.target))
        knowledge = read_knowledge(root.child("knowledge_base"), variant, notes)
        suite = replace(suite, knowledge=knowledge, notes=tuple(notes))
        environment, simulator = environment or root, simulator or root.value.get("simulator")
    suite = _in_world(probing, suite, environment, simulator)
    if probing.knowledge_base:
        notes = list(suite.notes)
        knowledge = read_knowledge(Node(os.fspath(probing.knowledge_base), Path("--knowledge-base")), variant, notes)
        suite = replace(suite, knowledge=knowledge, notes=tuple(notes))
    author = author_of(invocation, probing, variant)
    if invocation.options.model not in (None, variant.config.get("model"), judge, author):
        raise ConfigError(f"--model would change nothing: the agent {variant.label} takes no model from qalab")
    if probing.save:
        check_saveable(suite)
    return suite, author


def _environment_node(probing: ProbeSetup, folder: Path) -> Node | None:
    """--environment as a suite in `folder` would have it."""
    if probing.environment is None:
        return None
    FunctionRef.parse(probing.environment, Path()).check()
    named = function_moved(probing.environment, lambda file: seen_from(folder.resolve(), Path(file)))
    return Node({"environment": {"python": named}}, folder / "--environment")


def _in_world(probing: ProbeSetup, suite: Suite, root: Node | None, simulator: str | None) -> Suite:
    """The suite in the environment that `root` has, if any, and with what that and the policy ask of the target."""
    variant = with_environment(root, suite.variants[0]) if root else suite.variants[0]
    demands = Demands([variant])
    demands.add_world(root.child("environment") if root else None, _policy_node(probing))
    for name in () if variant.environment else ("examples", "simulator"):
        if getattr(probing, name):
            raise ConfigError(f"--{name} is for scenarios, which need an --environment")
    simulator = None if simulator == NONE or not variant.environment else simulator
    if simulator:
        check_model(simulator)
    suite = replace(suite, variants=(variant,), simulator=simulator, demands=tuple(demands.found.values()))
    refuse_unhonoured(suite)
    return suite


def author_of(invocation: Invocation, probing: ProbeSetup, variant: Variant) -> str | None:
    return author_model(probing.author, invocation.settings, variant.config.get("model") or invocation.options.model)


async def with_probes(
    session: RunSession,
    probing: ProbeSetup,
    suite: Suite,
    reach: Reach,
    author: str | None,
    plan: Callable[[], ProbePlan],
) -> Suite:
    """A run that builds on the last one takes that run's probes, which an author would not write twice."""
    if session.last and (kept := session.store.state(session.last.id, "probes")):
        cases = [decode(Case, case) for case in kept]
        cases = catalog.again(cases) if (catalog := catalog_of(session)) else cases
    else:
        cases = await generate(session, probing, suite, reach, author, plan())
        cases = without_retired(session, suite.name, cases) if probing.memory else cases
    if not session.options.dry_run:
        session.store.save_state(session.run_id, "probes", session.runtime.redactor.within(cases))
    return replace(suite, cases=cases)


async def generate(
    session: RunSession, probing: ProbeSetup, suite: Suite, reach: Reach, author: str | None, plan: ProbePlan
) -> list[Case]:
    if catalog := catalog_of(session):
        if plan.held_out:
            return catalog.held_out(plan.wanted, plan.avoid)
        return list(islice(catalog.cases(), sum(plan.wanted.values())))
    from qalab.labs.prompt.probes.generate import write_probes

    runtime = session.runtime
    session.metrics.begin("generate")
    model = await open_metered(author, "author", runtime, essential=False) if author else None
    outline = replace(session.outline(suite), planned=sum(plan.wanted.values()))
    cases = await write_probes(
        suite.variants[0],
        reach,
        runtime,
        purpose=probing.purpose,
        plan=plan,
        author=KeptAnswers(model, session, outline) if model else None,
        judged=suite.judge != NONE,
        knowledge=suite.knowledge,
    )
    session.metrics.begin("open")
    policy = _policy(probing)
    return [replace(case, checks=(*case.checks, *policy)) for case in cases]


def save_probes(session: RunSession, probing: ProbeSetup, suite: Suite) -> bool:
    """Whether it wrote them."""
    if not probing.save or Path(probing.save).exists():
        return False
    save_suite(suite, Path(probing.save), probing.source if probing.prompt_file else None)
    tell = session.runtime.say if session.options.dry_run else session.runtime.note
    tell(f"The probes are saved. Edit them, and run them again with: qalab run {probing.save}")
    return True


async def recall_memory(session: RunSession, probing: ProbeSetup, suite: Suite) -> None:
    if probing.memory:
        await recall(session.settings, session.progress, session.store, suite.name)


def _agent(invocation: Invocation, probing: ProbeSetup, prompt: str | None) -> tuple[Variant, Path, Limits]:
    """The agent to probe, the folder that its paths start from, and the limits that its suite sets on calls."""
    limits = Limits()
    model, fallback, folder = invocation.options.model, default_model(invocation.settings), Path()
    if probing.target:
        root = read_root(Path(probing.target))
        limits, node = read_limits(root.fill(SuiteForm, {"cases": None} | root.value)), root.child("target")
        variant, folder = read_target(node, model, fallback), node.file.parent
        if capabilities_of(variant).is_recorded:
            raise node.error("a recording cannot answer new probes. Name a suite whose target is a live agent")
    elif probing.python:
        FunctionRef.parse(probing.python, folder).check()
        variant = Variant("python", {"python": probing.python} | ({} if prompt else {"gateway": {}}))
    elif probing.url is not None:
        variant = Variant("http", {"http": {"url": check_url(probing.url)}})
    else:
        check_model(model or fallback)
        variant = Variant("model", {"model": model or fallback})
    tools = load_tools(Path(probing.tools)) if probing.tools else variant.tools
    if not (prompt := prompt or variant.system_prompt) and not has_gateway(variant):
        raise ConfigError("give a prompt file, or give the suite's target a 'gateway', which reads the agent's own")
    return guarded(replace(variant, system_prompt=prompt, tools=tools), real_writes=probing.real_writes), folder, limits


def _agent_name(prompt_file: Path) -> str:
    """The file's name, unless that is one that every agent's prompt has."""
    is_generic = prompt_file.stem.lower().replace("-", "_") in ("prompt", "system", "system_prompt")
    is_generic |= prompt_file.name in ("suite.yaml", "agent.py")
    return (is_generic and prompt_file.resolve().parent.name) or prompt_file.stem
