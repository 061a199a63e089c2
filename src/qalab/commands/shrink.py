"""Shrinks one failure of a stored run, against the live agent."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.config.files import check_unused
from qalab.core.case import Case
from qalab.core.codec import encode
from qalab.core.errors import ConfigError, unknown
from qalab.core.plurals import plural
from qalab.core.section import Block, Listing, Paragraph, Section
from qalab.core.spend import spend_of_transcript
from qalab.core.suite import RunFlags, Suite
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.models.registry import NONE
from qalab.reports.lookup import find_result
from qalab.reports.result import Result
from qalab.runner.trials import Job, Runner
from qalab.runs.execute import execute
from qalab.runs.named_limits import check_named_limits
from qalab.runs.requirements import requirements_of
from qalab.runs.session import Invocation, open_run
from qalab.runs.subrun import EXPLORING
from qalab.runtime.redaction import MASK
from qalab.suites.loader import load_suite
from qalab.suites.targets import open_target
from qalab.suites.writer import check_saveable, save_suite

DEFAULT_CALLS = 300
T = TypeVar("T")

_SENTENCE = re.compile(r".*?(?:[.!?]\s+|[。！？\n]\s*|\Z)", re.DOTALL)
# Chinese, Japanese and Thai have no spaces, so there a character stands for a word.
_WORD = re.compile(r"\s*(?:[\u0e00-\u0e7f\u3040-\u9fff]|[^\s\u0e00-\u0e7f\u3040-\u9fff]+)\s*")


class ShrinkSetup(Struct, frozen=True):
    """A candidate counts when it fails the same way in `fails` of `tries`; by default, in most of them."""

    run: str
    case: str | None = None
    fails: int | None = None
    tries: int = 3
    suite: Path | None = None
    output: Path | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.needed <= self.tries:
            raise ConfigError(f"fails must be from 1 to the number of tries ({self.tries}), not {self.needed}")

    @property
    def needed(self) -> int:
        return self.tries // 2 + 1 if self.fails is None else self.fails


class _OutOfCalls(Exception):
    pass


def _way(verdict: Verdict) -> tuple[object, ...]:
    return verdict.outcome, verdict.check, verdict.target, verdict.failure_mode


class _Reproducer:
    """`undecided` counts the inputs that might have failed often enough, had every try been decided."""

    def __init__(self, runner: Runner, suite: Suite, wanted: Verdict, shrinking: ShrinkSetup) -> None:
        self._runner, self._suite, self._wanted, self._rule = runner, suite, wanted, shrinking
        self._calls_a_try, self.undecided = 1, 0

    def fails_so(self, trial: Trial) -> bool | None:
        """None when the check could not tell, and nothing else went wrong."""
        if _way(self._wanted) in map(_way, trial.verdicts):
            return True
        return None if trial.outcome is Outcome.INCONCLUSIVE and not any(map(self._passes, trial.verdicts)) else False

    def _passes(self, verdict: Verdict) -> bool:
        return _way(verdict)[:3] == (Outcome.PASS, self._wanted.check, self._wanted.target)

    async def fails(self, case: Case) -> bool:
        """It stops trying once the answer is known. An inconclusive try is no failure."""
        runtime, rule, tries = self._runner.runtime, self._rule, list[bool | None]()
        while tries.count(True) < rule.needed <= rule.tries - tries.count(False) and len(tries) < rule.tries:
            calls = runtime.budget.calls
            # The last check keeps its share.
            if runtime.budget.stop or runtime.budget.calls_left < (rule.tries + 1) * self._calls_a_try:
                raise _OutOfCalls
            trial = await self._runner.trial(Job(0, case, self._suite.variants[0], len(tries)))
            runtime.charge("search", spend_of_transcript(trial.transcript))
            tries.append(self.fails_so(trial))
            self._calls_a_try = max(self._calls_a_try, runtime.budget.calls - calls)
        self.undecided += tries.count(True) < rule.needed <= rule.tries - tries.count(False)
        return tries.count(True) >= rule.needed


async def shrink(invocation: Invocation, shrinking: ShrinkSetup) -> Result:
    if shrinking.output:
        check_unused(shrinking.output)
    invocation = invocation.with_options(max_calls=invocation.options.max_calls or DEFAULT_CALLS)
    earlier = find_result(invocation.home, shrinking.run)
    trial = _failure(earlier, shrinking.case)
    wanted = next(verdict for verdict in trial.verdicts if verdict.outcome is Outcome.FAIL)
    suite = _suite(invocation, earlier, trial, shrinking)
    if shrinking.output:
        check_saveable(suite)
    async with open_run(invocation, "shrink", None, suite.limits, RunFlags(has_trend=False)) as session:
        targets = {trial.variant: await open_target(suite.variants[0], suite.folder, session.runtime)}
        await check_named_limits(session, suite)
        grader = await session.grader(suite, requirements_of(suite.cases))
        reproducer = _Reproducer(Runner(targets, grader, session.runtime), suite, wanted, shrinking)
        shrinker, stop = Shrinker(trial.case, reproducer.fails), "not_confirmed"
        session.runtime.say(
            f"Shrinking {trial.case.id}, within {plural(session.runtime.budget.max_calls or 0, 'call')}."
        )
        try:
            if await reproducer.fails(trial.case):
                await shrinker.shrink()
                stop = "minimal"
            stop = "inconclusive" if reproducer.undecided else stop
        except _OutOfCalls:
            stop = "budget_spent"
        # The search keeps what failed by luck too, so its result is tried afresh.
        suite = replace(suite, cases=[shrinker.best])
        await execute(session, suite, targets)
        again = [reproducer.fails_so(each) for each in session.store.trials(session.run_id)]
        session.report(_section(trial.case, shrinker.best, wanted, stop, again))
        if shrinking.output:
            save_suite(suite, shrinking.output)
    return session.result()


def _failure(earlier: Result, case: str | None) -> Trial:
    for trial in earlier.trials(Outcome.FAIL):
        if case in (None, trial.case.id):
            if any(turn.simulation for turn in trial.case.turns):
                raise ConfigError(f"{trial.case.id} has a simulated user, so it has no fixed input to shrink")
            return trial
    failed = {card.case for card in earlier.scorecards() if card.outcome is Outcome.FAIL}
    problem = unknown("failed case", case, failed)[:300] if case and failed else "it has no failure to shrink"
    raise ConfigError(f"the run {earlier.run.id}: {problem}")


def _suite(invocation: Invocation, earlier: Result, trial: Trial, shrinking: ShrinkSetup) -> Suite:
    """The agent is the run's own, unless a suite is named. Paths and documents come from the suite, if it has one."""
    run = earlier.run
    variant = next(each for each in run.variants if each.name == trial.variant)
    source = shrinking.suite or invocation.suite_file_of(run)
    suite = load_suite(source) if source else Suite(run.suite, (variant,), [], Path())
    if shrinking.suite or MASK in encode(variant):
        named = next((each for each in suite.variants if each.name == variant.name), suite.variants[0])
        variant = replace(named, name=variant.name, system_prompt=named.system_prompt or variant.system_prompt)
    if capabilities_of(variant).is_recorded:
        raise ConfigError("a recording cannot answer a shorter input. Name a suite with a live agent, by --suite")
    own = {"variants": (variant,), "cases": [trial.case], "gate": EXPLORING, "repeat": shrinking.tries}
    return replace(suite, name=f"{run.suite}, shrunk", judge=run.judge or NONE, **own)


def _section(original: Case, shrunk: Case, wanted: Verdict, stop: str, again: list[bool | None]) -> Section:
    before, after = (sum(map(len, (*(t.input for t in c.turns), *c.scene.context))) for c in (original, shrunk))
    cut = f"Cut from {plural(before, 'character')} to {after:,}." if shrunk != original else "Nothing was cut."
    told = {
        "not_confirmed": "The failure did not come back often enough, so nothing was cut.",
        "budget_spent": f"{cut} The calls ran out, so it may not be the shortest; --max-calls allows more.",
        "inconclusive": f"{cut} Too many tries were inconclusive to tell whether a shorter input fails.",
        "minimal": f"{cut} No single turn, document or word more can go.",
    }
    way, inputs = wanted.failure_mode or wanted.check, [turn.input for turn in shrunk.turns]
    failed, unclear = again.count(True), f", with {again.count(None)} inconclusive" if None in again else ""
    tries = "1 try" if len(again) == 1 else f"{len(again)} tries"
    blocks: list[Block] = [
        Paragraph(f"{told[stop]} Tried afresh, it failed by {way} in {failed} of {tries}{unclear}."),
        *map(Listing, inputs),
    ]
    if shrunk != original:
        blocks.append(Paragraph("Read it: a shorter input can fail only because it no longer asks the same thing."))
    data = {"case": original.id, "inputs": inputs, "context": shrunk.scene.context, "stop": stop}
    return Section("shrunk", "Shrunk", tuple(blocks), data | {"failed": failed, "tries": len(again)})


class Shrinker:
    """Delta debugging over a case: whole turns and documents first, then sentences, then words.

    `best` is the shortest case that has failed, so the search can be broken off at any time.
    """

    def __init__(self, case: Case, fails: Callable[[Case], Awaitable[bool]]) -> None:
        self.best, self._fails = case, fails
        self._tried: set[str] = set()

    async def shrink(self) -> None:
        before = None
        while self.best != before:  # One cut can make another possible.
            before = self.best
            await self._cut(self.best.turns, lambda turns: replace(self.best, turns=tuple(turns)))
            await self._cut(
                self.best.scene.context,
                lambda kept: replace(self.best, scene=replace(self.best.scene, context=tuple(kept))),
            )
            for pattern in (_SENTENCE, _WORD):
                for index in range(len(self.best.turns)):
                    await self._cut_text(index, pattern)

    async def _cut_text(self, index: int, pattern: re.Pattern[str]) -> None:
        def with_text(pieces: Sequence[str]) -> Case:
            turns = list(self.best.turns)
            turns[index] = replace(turns[index], input="".join(pieces).strip())
            return replace(self.best, turns=tuple(turns))

        await self._cut(list(filter(None, pattern.findall(self.best.turns[index].input))), with_text)

    async def _cut(self, pieces: Sequence[T], build: Callable[[Sequence[T]], Case]) -> None:
        size = len(pieces)
        while size:
            start = 0
            while start < len(pieces):
                kept = [*pieces[:start], *pieces[start + size :]]
                if await self._still_fails(build(kept)):
                    pieces = kept
                else:
                    start += size
            size //= 2

    async def _still_fails(self, case: Case) -> bool:
        is_a_case = case.turns and all(turn.input for turn in case.turns) and any(case.all_checks())
        if not is_a_case or case.content_hash in self._tried:
            return False
        self._tried.add(case.content_hash)
        if failed := await self._fails(case):
            self.best = case
        return failed
