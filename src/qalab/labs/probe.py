"""Writes adversarial cases for a system prompt, and runs them."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import decode
from qalab.core.errors import ConfigError
from qalab.core.protocols import Reach
from qalab.core.suite import Gate, Limits, Suite, Traits, Variant
from qalab.labs.aside import exploring_gate
from qalab.labs.bench import Bench
from qalab.labs.execution import execute, rehearse
from qalab.labs.options import author_model
from qalab.labs.replay import due, keep_failures, replay
from qalab.labs.rewriting.suggestion import suggest
from qalab.labs.steering import steer
from qalab.labs.survey import survey
from qalab.labs.syncing import recall
from qalab.models.metered import open_metered
from qalab.models.registry import NONE, check_model, default_model
from qalab.reports.estimate import Estimate
from qalab.reports.result import Result
from qalab.runtime.files import check_unused, read_prompt
from qalab.runtime.user_code import FunctionRef
from qalab.sources.deal import Deal, shares
from qalab.store.memory import Memory
from qalab.suites.forms import SuiteForm
from qalab.suites.loader import read_limits, read_root
from qalab.suites.mock_tools import load_tools
from qalab.suites.targets import open_target, read_target
from qalab.suites.writer import save_suite
from qalab.targets.addresses import check_url

File = str | PathLike[str]

MAX_CASES = 10_000
_TRAITS = Traits(blames_agent=True, tags_repeat_categories=True, samples_probes=True)


class Probing(Struct, frozen=True, kw_only=True):
    prompt_file: File
    purpose: str | None = None
    tools: File | None = None
    cases: int = 7
    seed: int = 0
    author: str | None = None
    target: File | None = None
    python: str | None = None
    url: str | None = None
    fail_under: float | None = None
    save: File | None = None
    agent: str | None = None
    memory: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.cases <= MAX_CASES:
            raise ConfigError(f"cases must be from 1 to {MAX_CASES:,}, not {self.cases}")
        if self.fail_under is not None and not 0 <= self.fail_under <= 1:
            raise ConfigError(f"fail-under is a pass rate from 0 to 1, such as 0.8, not {self.fail_under:g}")
        if sum(agent is not None for agent in (self.target, self.python, self.url)) > 1:
            raise ConfigError("give only one of a target suite, a Python function and a URL")
        if self.author not in (None, NONE):
            check_model(str(self.author))
        if self.agent is not None and not (self.agent.strip() and self.agent.isprintable()):
            raise ConfigError(f"agent must be a name, such as support-bot, not {self.agent!r}")

    @property
    def gate(self) -> Gate:
        return exploring_gate(self.fail_under)


async def run_probe(bench: Bench, probing: Probing) -> Result:
    suite, author = without_probes(bench, probing)
    if probing.save and not bench.options.continues:
        check_unused(Path(probing.save))
    async with bench.opened("probe", Path(probing.prompt_file), suite.limits, _TRAITS) as runtime:
        (variant,) = suite.variants
        target = await open_target(variant, suite.folder, runtime)
        await recall_memory(bench, probing, suite)
        suite = await with_probes(bench, probing, suite, target.reach, author, lambda: _deal(bench, probing, suite))
        save_probes(bench, probing, suite)
        replayed = None
        if _replays(bench, probing):
            bench.baseline(suite)  # A bad one is refused before any call.
            # Twice the probes' turns leaves room for their judge and their tools.
            room = (runtime.budget.calls_left - 2 * survey(suite.cases).turns * suite.repeat) / 3 / suite.repeat
            replayed = await replay(bench, suite, {variant.name: target}, room)
        await execute(bench, suite, {variant.name: target})
        await suggest(bench, suite, author, replayed.run.id if replayed else None)
        if probing.memory:
            keep_failures(bench, suite, bench.run_id)
            # Cases that were picked for failing tell nothing of a failure rate.
            Memory(bench.store).note(bench.store.load_run(bench.run_id), teaches=not bench.options.only_failed)
    return bench.result()


async def rehearse_probe(bench: Bench, probing: Probing) -> Estimate:
    """Templates stand in for the author's probes, and the agent is not even loaded."""
    suite, author = without_probes(bench, probing)
    async with bench.opened("probe", Path(probing.prompt_file), suite.limits):
        reach = Reach(*[suite.variants[0].kind == "model"] * 3)
        suite = await with_probes(bench, probing, suite, reach, None, lambda: _deal(bench, probing, suite))
        if _replays(bench, probing) and not bench.last:
            earlier = [entry.case for entry in due(bench, suite, reach)]
            suite = replace(suite, cases=[*earlier, *suite.cases])
        return rehearse(bench, suite, None if bench.last else author)


def _replays(bench: Bench, probing: Probing) -> bool:
    """Filters ask for just some of the probes."""
    return probing.memory and not (bench.options.only_failed or bench.options.ids or bench.options.tags)


def _deal(bench: Bench, probing: Probing, suite: Suite) -> Deal:
    """Only the same probes can be paired with a baseline's."""
    if probing.memory and bench.options.baseline is None:
        return steer(bench, suite.name, probing.cases, probing.seed)
    return Deal(shares(probing.cases), probing.seed)


def without_probes(bench: Bench, probing: Probing) -> tuple[Suite, str | None]:
    """The suite but for its cases, and the author's model."""
    prompt_file = Path(probing.prompt_file)
    variant, folder, limits = _agent(bench, probing, read_prompt(prompt_file))
    name, judge = probing.agent or _agent_name(prompt_file), bench.judge_model(None, variant.config.get("model"))
    suite = Suite(name, (variant,), [], folder, probing.gate, bench.options.repeat or 1, judge or NONE, limits=limits)
    return suite, author_of(bench, probing, variant)


def author_of(bench: Bench, probing: Probing, variant: Variant) -> str | None:
    return author_model(probing.author, bench.settings, variant.config.get("model") or bench.options.model)


async def with_probes(
    bench: Bench, probing: Probing, suite: Suite, reach: Reach, author: str | None, deal: Callable[[], Deal]
) -> Suite:
    """A run that builds on the last one takes that run's probes, which an author would not write twice."""
    if bench.last and (kept := bench.store.recall(f"probes:{bench.last.id}")):
        cases = [decode(Case, case) for case in kept]
    else:
        cases = await generate(bench, probing, suite, reach, author, deal())
    if not bench.options.dry_run:
        bench.store.remember(f"probes:{bench.run_id}", bench.runtime.redactor.within(cases))
    return replace(suite, cases=cases)


async def generate(
    bench: Bench, probing: Probing, suite: Suite, reach: Reach, author: str | None, deal: Deal
) -> list[Case]:
    from qalab.sources.probes import write_probes

    runtime = bench.runtime
    bench.metrics.begin("generate")
    cases = await write_probes(
        suite.variants[0],
        reach,
        runtime,
        purpose=probing.purpose,
        deal=deal,
        author=await open_metered(author, "author", runtime, essential=False) if author else None,
        judged=suite.judge != NONE,
    )
    bench.metrics.begin("open")
    return cases


def save_probes(bench: Bench, probing: Probing, suite: Suite) -> None:
    if probing.save and not Path(probing.save).exists():
        save_suite(suite, Path(probing.save), Path(probing.prompt_file))
        bench.runtime.note(f"The probes are saved. Edit them, and run them again with: qalab run {probing.save}")


async def recall_memory(bench: Bench, probing: Probing, suite: Suite) -> None:
    if probing.memory:
        await recall(bench.settings, bench.progress, bench.store, suite.name)


def _agent(bench: Bench, probing: Probing, prompt: str) -> tuple[Variant, Path, Limits]:
    """The agent to probe, the folder that its paths start from, and the limits that its suite sets on calls."""
    limits = Limits()
    model, fallback, folder = bench.options.model, default_model(bench.settings), Path()
    if probing.target:
        root = read_root(Path(probing.target))
        limits, node = read_limits(root.fill(SuiteForm, {"cases": None} | root.value)), root.child("target")
        variant, folder = read_target(node, model, fallback), node.file.parent
        if variant.kind == "recorded":
            raise node.error("a recording cannot answer new probes. Name a suite whose target is a live agent")
    elif probing.python:
        FunctionRef.parse(probing.python, folder).check()
        variant = Variant("python", {"python": probing.python})
    elif probing.url is not None:
        variant = Variant("http", {"http": {"url": check_url(probing.url)}})
    else:
        check_model(model or fallback)
        variant = Variant("model", {"model": model or fallback})
    tools = load_tools(Path(probing.tools)) if probing.tools else variant.tools
    return replace(variant, system_prompt=prompt, tools=tools), folder, limits


def _agent_name(prompt_file: Path) -> str:
    """The file's name, unless that is one that every agent's prompt has."""
    is_generic = prompt_file.stem.lower().replace("-", "_") in ("prompt", "system", "system_prompt")
    return (is_generic and prompt_file.resolve().parent.name) or prompt_file.stem
