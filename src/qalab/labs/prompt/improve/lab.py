"""The whole of `improve`: check what is asked, run, search, test once, and report."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of, has_gateway
from qalab.config.files import check_writable
from qalab.config.options import File
from qalab.config.overwriting import is_same_file
from qalab.config.replacing import replacing
from qalab.core.case import Case
from qalab.core.codec import decode
from qalab.core.errors import Cause, ConfigError
from qalab.core.json_data import dig
from qalab.core.protocols import Reach, Target
from qalab.core.suite import RunFlags, Suite, Variant
from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.outcomes import question_of
from qalab.labs.prompt.improve.rewriter import Rewriter
from qalab.labs.prompt.improve.search import Choice, Rewrite, Search
from qalab.labs.prompt.improve.splits import (
    CALLS_A_PROBE,
    CHOSEN_ON,
    LEAST_CHOSEN_ON,
    Splits,
    categories_of,
    held_out_plan,
    split_probes,
    split_suite,
    suite_warning,
)
from qalab.labs.prompt.improve.verdict import ORIGINAL, REWRITE, doubt, improvement
from qalab.labs.prompt.own_prompt import guarded, with_own_prompt
from qalab.labs.prompt.probe import (
    ProbeSetup,
    author_of,
    check_honoured,
    generate,
    recall_memory,
    save_probes,
    with_scenarios,
    without_probes,
)
from qalab.labs.prompt.regression_set import due, keep_failures, replay
from qalab.labs.refine import Stop
from qalab.models.registry import check_keys
from qalab.reports.estimate import Estimate
from qalab.reports.result import Result
from qalab.runs.execute import estimate_run, execute, prepare_suite
from qalab.runs.named_limits import check_named_limits
from qalab.runs.session import Invocation, RunSession, open_run
from qalab.store.documents import copy_trials
from qalab.store.memory import Memory
from qalab.suites.targets import open_target
from qalab.suites.writer import check_saveable
from qalab.targets.http import DEFAULT_BODY

_BODY_WITH_PROMPT = DEFAULT_BODY | {
    "system_prompt": "{{system_prompt}}",
    "messages": [{"role": "system", "content": "{{system_prompt}}"}, *DEFAULT_BODY["messages"]],
}

MANY_SCENARIOS = 400
_OF_SCENARIOS = ("environment", "policy", "examples", "simulator")
_FLAGS = RunFlags(blames_agent=True, tags_repeat_categories=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImproveSetup(ProbeSetup):
    """`prompt_file` may be a suite. `cases` counts the probes that a rewrite is chosen on.

    With `suggested_in` there is no search: the prompt that this stored `probe` run suggested is tested.
    """

    cases: int = CHOSEN_ON
    output: File | None = None
    suggested_in: str | None = None

    @property
    def remembers(self) -> bool:
        """Only generated probes join the regression set."""
        return self.memory and not self.is_suite

    @property
    def is_suite(self) -> bool:
        return self.prompt_file is not None and self.source.suffix.lower() in (".yaml", ".yml", ".json")


def prepare(invocation: Invocation, improving: ImproveSetup) -> tuple[Suite, str | None]:
    """The suite with the original prompt, and the author's model. A prompt file's has no cases yet."""
    if invocation.options.baseline is not None or invocation.options.only_failed:
        raise ConfigError(
            "improve compares with the original prompt, on cases that were not picked for failing, so it takes "
            "neither --baseline nor --only-failed"
        )
    if invocation.options.dry_run and (improving.save or improving.output):
        raise ConfigError("a dry run finds no prompt and tests none, so it has nothing to write for -o or --save")
    suite, author = _of_suite(invocation, improving) if improving.is_suite else without_probes(invocation, improving)
    if improving.save:
        check_saveable(suite)
    if improving.output is not None:
        output, inputs = Path(improving.output), [improving.target, improving.source, improving.tools]
        if str(output) == "-" or any(is_same_file(output, file) for file in inputs if file):
            raise ConfigError("-o names a file for the new prompt, which cannot be an input or standard output", output)
        check_writable(output)
    variant = replace(suite.variants[0], name=ORIGINAL)
    if improving.url is not None:
        variant = replace(variant, config={"http": variant.config["http"] | {"body": _BODY_WITH_PROMPT}})
    return replace(suite, variants=(variant,)), author


def _of_suite(invocation: Invocation, improving: ImproveSetup) -> tuple[Suite, str | None]:
    path = improving.source
    for_a_prompt = ("tools", "knowledge_base", "target", "python", "url", "save", "purpose", *_OF_SCENARIOS)
    given = [name.replace("_", "-") for name in for_a_prompt if getattr(improving, name) is not None]
    for name in given if improving.cases == CHOSEN_ON else [*given, "cases"]:
        raise ConfigError(f"--{name} is for a prompt file. A suite brings its own agent and cases", path)
    suite = prepare_suite(path, invocation.options, invocation.settings)
    if len(suite.variants) > 1:
        raise ConfigError("the suite has several variants, and improve works on one prompt", path)
    if capabilities_of(suite.variants[0]).is_recorded:
        raise ConfigError("a recording cannot answer under another prompt. Give the suite a live target", path)
    if not suite.variants[0].system_prompt and not has_gateway(suite.variants[0]):
        raise ConfigError("the target has no system_prompt or system_prompt_file to improve", path)
    variant = guarded(suite.variants[0], real_writes=improving.real_writes)
    suite = replace(suite, variants=(variant,), name=improving.agent or suite.name, gate=improving.gate)
    return suite, author_of(invocation, improving, suite.variants[0])


def check_reach(variant: Variant, target: Target) -> None:
    if not target.reach.prompt:
        way = capabilities_of(variant).how_to_hand_over
        instead = "improve the prompt on its model instead, with --model and --tools"
        how = f"{way.format(name='system_prompt')}, and have the agent use it" if way else instead
        raise ConfigError(
            f"the agent {variant.label} is not handed a system prompt, so no rewrite could reach it: {how}. "
            "A 'gateway' swaps the prompt with no change to the agent. "
            "`qalab probe` works as it is, and suggests a prompt"
        )


def within_budget(invocation: Invocation, improving: ImproveSetup, suite: Suite) -> ImproveSetup:
    """A tight budget goes mostly to the test."""
    if improving.cases != CHOSEN_ON or invocation.options.max_calls is None:
        return improving
    cases = int(invocation.options.max_calls / guess_calls_a_case(invocation, suite) / 5)
    return dataclasses.replace(improving, cases=min(CHOSEN_ON, max(LEAST_CHOSEN_ON, cases)))


def guess_calls_a_case(invocation: Invocation, suite: Suite) -> float:
    judge = invocation.judge_model(suite.judge, suite.variants[0].config.get("model"))
    return (CALLS_A_PROBE + (1 if judge else 0)) * suite.repeat


async def warn(session: RunSession, improving: ImproveSetup, suite: Suite, splits: Splits) -> None:
    """Before the agent is called, and again in the report."""
    choosing, warnings = len(splits.choosing), list[str | None]()
    if splits.held_out is None:
        least = choosing + choosing // 7 + len(splits.ordinary) + 2 * splits.held_out_size(None, room=0)
    else:
        least = 2 * (choosing + len(splits.ordinary) + len(splits.held_out))
        held_out, chosen_on = (len(set(map(question_of, cases))) for cases in (splits.held_out, splits.choosing))
        warnings.append(suite_warning(held_out, held_out + chosen_on))
    needed = round(least * guess_calls_a_case(session, suite))
    is_short = session.runtime.budget.calls_left < needed
    if (limit := session.options.max_cost) and not session.continued:
        first_run = await estimate_run(session, replace(suite, cases=splits.choosing))
        is_short |= (first_run.cost_usd or 0) * least / choosing > limit
    if is_short and not session.continued:
        warnings.append(
            "The budget is too small to show any gain: running the prompt, trying one rewrite and testing it take "
            f"about {needed:,} calls. --resume goes on from where it stops."
        )
    if improving.url is not None:
        warnings.append(
            "The prompt is sent as `system_prompt`, and as the first of `messages`. If the endpoint reads neither, "
            "no rewrite can change it."
        )
    for warning in filter(None, warnings):
        session.runtime.say(f"Warning: {warning}")
        session.runtime.note(warning)


async def run_improve(invocation: Invocation, improving: ImproveSetup) -> Result:
    """The run's trials are the held-out test; or, when no rewrite is tested, those of the original prompt."""
    suite, author = prepare(invocation, improving)
    async with open_run(invocation, "improve", improving.source, suite.limits, _FLAGS) as session:
        check_honoured(session, improving)
        remembers = improving.remembers and not session.options.uses_recordings
        improving = dataclasses.replace(within_budget(session, improving, suite), memory=remembers)
        suite = await with_own_prompt(session, suite)
        suite = await _with_scenarios(session, improving, suite)
        target = await open_target(suite.variants[0], suite.folder, session.runtime)
        check_reach(suite.variants[0], target)
        check_keys([author, session.judge_model(suite.judge, None)], session.runtime)
        await check_named_limits(session, suite, author)
        await recall_memory(session, improving, suite)
        if improving.suggested_in:
            splits, choice = suggested(session, suite, improving.suggested_in)
            await _test(session, improving, suite, target, author, splits, choice, guess_calls_a_case(session, suite))
        else:
            await _search_and_test(session, improving, suite, target, author)
        if improving.memory:
            keep_failures(session, suite, session.run_id)
    return session.result()


async def estimate_improve(invocation: Invocation, improving: ImproveSetup) -> Estimate:
    """The search is guessed at twice the first run, and its winner to aim at one category."""
    suite, author = prepare(invocation, improving)
    async with open_run(invocation, "improve", improving.source, suite.limits) as session:
        await check_named_limits(session, suite, author)
        suite = await with_own_prompt(session, suite)
        suite = await _with_scenarios(session, improving, suite)
        reach = replace(capabilities_of(suite.variants[0]).reach, prompt=True)
        if improving.suggested_in:
            splits, choice = suggested(session, suite, improving.suggested_in)
        else:
            splits, choice = await _split(session, within_budget(session, improving, suite), suite, reach, None), None
        aims, cured = (choice.winner.aims, choice.cured) if choice and choice.winner else (splits.likely_aims, ())
        session = session.with_options(ids=(), tags=())
        await warn(session, improving, suite, splits)
        if (held_out := splits.held_out) is None:
            plan = held_out_plan(session, improving, suite.name, splits, aims, cured, float("inf"))
            held_out = await generate(session, improving, suite, reach, None, plan)
        replayed = [entry.case for entry in due(session, suite, reach)] if improving.remembers else []
        searched = [] if choice else splits.choosing * 3
        return await estimate_run(session.afresh(), replace(suite, cases=[*searched, *[*held_out, *replayed] * 2]))


async def _with_scenarios(session: RunSession, improving: ImproveSetup, suite: Suite) -> Suite:
    """A suite brings its own cases. Otherwise there must be scenarios enough to hold most of them out."""
    return suite if improving.is_suite else await with_scenarios(session, improving, suite, spare=MANY_SCENARIOS)


async def _split(
    session: RunSession, improving: ImproveSetup, suite: Suite, reach: Reach, author: str | None
) -> Splits:
    if improving.is_suite:
        return split_suite(session, improving, suite, reach)
    return await split_probes(session, improving, suite, reach, author)


async def _search_and_test(
    session: RunSession, improving: ImproveSetup, suite: Suite, target: Target, author: str | None
) -> None:
    splits = await _split(session, improving, suite, target.reach, author)
    session = session.with_options(ids=(), tags=())  # The filters have done their work.
    await warn(session, improving, suite, splits)
    search = Search(session, suite, target, splits)
    await search.begin()
    if improving.memory:
        keep_failures(session, suite, search.first.run.id)
    # Once a test has begun, a continued run keeps to it: there is no second go.
    if kept := session.store.state(session.run_id, "rewrite"):
        choice = decode(Choice, kept)
    else:
        original, known = suite.variants[0].system_prompt or "", suite.cases if improving.is_suite else splits.choosing
        choice = await search.choose(Rewriter(author, "author", session.runtime, original, known) if author else None)
    if choice.winner and (splits.held_out is None or len(splits.held_out)):
        session.store.save_state(session.run_id, "rewrite", session.runtime.redactor.within(choice))
        await _test(session, improving, suite, target, author, splits, choice, search.calls_a_case)
    else:
        _keep_first(session, suite, splits, search.first, choice)
        _conclude(session, improving, replace(suite, cases=splits.choosing), choice)
    if not improving.is_suite:  # Held-out probes lean toward one fault, so the first run is the fair picture.
        run = session.store.load_run(session.run_id)
        Memory(session.store).note(run, teaches=improving.memory, trials_of=search.first.run.id)


async def _test(
    session: RunSession,
    improving: ImproveSetup,
    suite: Suite,
    original: Target,
    author: str | None,
    splits: Splits,
    choice: Choice,
    calls_a_case: float,
) -> None:
    assert choice.winner
    runtime, cases = session.runtime, splits.held_out
    if cases is None and not (cases := decode(list[Case], session.store.state(session.run_id, "held out") or [])):
        room = 0.9 * runtime.budget.calls_left / calls_a_case / 2
        plan = held_out_plan(session, improving, suite.name, splits, choice.winner.aims, choice.cured, room)
        cases = await generate(session, improving, suite, original.reach, author, plan)
        session.store.save_state(session.run_id, "held out", runtime.redactor.within(cases))
    rewrite = replace(suite.variants[0], name=REWRITE, system_prompt=choice.winner.prompt)
    suite = replace(suite, variants=(*suite.variants, rewrite), cases=cases)
    targets = {ORIGINAL: original, REWRITE: await open_target(rewrite, suite.folder, runtime)}
    if improving.memory:
        await replay(session, suite, targets, runtime.budget.calls_left / calls_a_case / 2 - 1.2 * len(cases))
    if session.continued and len(session.continued.variants) == 1:  # It had not come as far as the test.
        session.store.rearrange(session.run_id, {}, {})
        session = session.afresh()
    runtime.say(f"Testing the best rewrite against the original, on {len(cases):,} held-out cases.")
    await execute(session, suite, targets)
    _conclude(session, improving, suite, choice)


def _keep_first(session: RunSession, suite: Suite, splits: Splits, first: Result, choice: Choice) -> None:
    runtime, chosen = session.runtime, {case.id for case in splits.choosing}
    if choice.stop is Stop.BUDGET and runtime.budget.calls_left < float("inf"):
        runtime.budget.halt(Cause.BUDGET_SPENT, "the budget has no room to find a rewrite and test it")
    for note in first.run.notes:
        runtime.note(note)
    stop = runtime.redactor.within(runtime.budget.stop)
    run = replace(first.run, id=session.run_id, part_of=None, gate=suite.gate, planned=len(chosen) * first.run.repeat)
    session.store.save_run(replace(run, stop=stop, status="stopped" if stop else "finished", spend=runtime.spend))
    copy_trials(run.id, (trial for trial in first.trials() if trial.case.id in chosen), session.store)
    session.metrics.context.update(run_id=run.id, planned=run.planned)


def _conclude(session: RunSession, improving: ImproveSetup, suite: Suite, choice: Choice) -> None:
    runtime, tested = session.runtime, Result(session.home, session.run_id)
    why_not = doubt(choice, tested)
    section = improvement(suite.variants[0].system_prompt or "", choice, tested, why_not, runtime.budget.calls)
    session.report(section)
    save_probes(session, improving, suite)
    run = tested.run
    if tested.variants and improving.fail_under is not None:  # The bar is for the prompt that is recommended.
        run = replace(run, gate=replace(run.gate, variant=ORIGINAL if why_not else REWRITE))
    elif not tested.variants:  # Its trials are the run's own, and are not counted twice.
        runtime.spend.pop("first run")
    if improving.output is not None and why_not:
        runtime.note(f"{improving.output} is not written, since no improvement was shown.")
    elif improving.output is not None:
        prompt = runtime.redactor.text(section.data["prompt"])
        with replacing(Path(improving.output)) as file:
            print(prompt, file=file)
        redacted = " A key in it is redacted: put it back before use." if prompt != section.data["prompt"] else ""
        runtime.note(f"The improved prompt is in {improving.output}.{redacted}")
    elif why_not is None:
        runtime.note("-o FILE writes the improved prompt. With --resume, that needs no further call.")
    session.store.save_run(run)
    session.save_totals()


def suggested(session: RunSession, suite: Suite, run_id: str) -> tuple[Splits, Choice]:
    """That run's probes, and those that it replayed, are the ones that it was chosen on."""
    store, run = session.store, session.store.find_run(run_id)
    found = store.section_data(run_id, "suggestion")
    if run is None or not found or not found["changed"]:
        raise ConfigError(f"the run {run_id} suggests no change to test")
    if run.variants[0].system_prompt != session.runtime.redactor.within(suite.variants[0].system_prompt):
        raise ConfigError(f"the run {run_id} is of another prompt")
    searched = dig(store.section_data(run_id, "scenarios"), "search", "runs") or ()
    trials = [trial for each in (run_id, f"{run_id}-replay", *searched) for trial in store.trials(each)]
    failed = [trial.case for trial in trials if trial.outcome is Outcome.FAIL]
    winner = Rewrite(found["prompt"], "as suggested", tuple(sorted({case.category or "" for case in failed})))
    splits = Splits([trial.case for trial in trials], [], categories=categories_of(session))
    return splits, Choice(winner, tuple(case.id for case in failed))
