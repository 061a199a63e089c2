"""Proposes rewrites, by the author or from the library, and chooses one on the split that is there to choose on."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from math import sqrt

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import digest
from qalab.core.errors import Fault
from qalab.core.plurals import plural
from qalab.core.protocols import Target
from qalab.core.spend import Spend
from qalab.core.suite import Suite, Variant
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.outcomes import gain, harm, outcomes_of
from qalab.labs.prompt.improve.repairs import all_repairs, feedback, repaired, repairs_for
from qalab.labs.prompt.improve.rewriter import Rewriter
from qalab.labs.prompt.improve.splits import CALLS_A_PROBE, Splits
from qalab.labs.refine import Attempt, Stop, refine
from qalab.reports.result import Result
from qalab.runs.session import RunSession
from qalab.runs.subrun import run_subrun
from qalab.suites.targets import open_target

WIDTH = 4
"""Rewrites from the library in one round."""
ROUNDS = 4
FIRST_RUNS = 16
"""The search may make so many times the calls of the original prompt's run: enough to try every repair on a suite."""


class Rewrite(Struct, frozen=True):
    """It `aims` at some categories of probes, or at the whole of a suite. `repairs` are those from the library."""

    prompt: str
    label: str
    aims: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()


class Tried(Struct, frozen=True):
    """What came of a rewrite on the cases that it was chosen on, in words."""

    label: str
    result: str


Assessed = Attempt[Rewrite, list[Trial]]
"""Its result is the trials that still fail."""


class Proposals:
    """`log` is shared with the search, and is told of each rewrite that is rejected unplayed."""

    def __init__(self, rewriter: Rewriter | None, log: list[Tried], *, by_category: bool) -> None:
        self._rewriter, self._log, self._by_category = rewriter, log, by_category

    async def revise(self, best: Assessed, tried: Sequence[Assessed]) -> Sequence[Rewrite]:
        if self._rewriter and (written := await self._by_author(self._rewriter, best)):
            return written
        self._rewriter = None
        original, known = tried[0], {(each.candidate.prompt, each.candidate.aims) for each in tried}
        fresh = [
            each
            for each in (*_merged(tried), *self._singles(original.candidate.prompt, original.result))
            if (each.prompt, each.aims) not in known and each.prompt != original.candidate.prompt
        ]
        return fresh[:WIDTH]

    async def _by_author(self, rewriter: Rewriter, best: Assessed) -> list[Rewrite]:
        counts = _by_category(best.result) if self._by_category else Counter[str]()
        weakest = [name for name, count in counts.items() if 2 * count >= max(counts.values())]
        told = feedback(trial for trial in best.result if trial.case.category in weakest) or best.feedback
        aims, earlier = tuple(sorted({*best.candidate.aims, *weakest})), [f"{t.label}: {t.result}" for t in self._log]

        async def ask(approach: str) -> Rewrite | None:
            label = f"the author's rewrite with {approach}"
            try:
                return Rewrite(await rewriter.rewrite(best.candidate.prompt, told, approach, earlier), label, aims)
            except Fault as fault:
                self._log.append(Tried(label, f"rejected: {fault.detail}"))
                return None

        written = filter(None, await asyncio.gather(*map(ask, rewriter.approaches)))
        return list({each.prompt: each for each in written}.values())

    def _singles(self, prompt: str, failures: list[Trial]) -> Iterator[Rewrite]:
        """One for each weak category. A suite's checks may not say what is wrong, so it gets each repair in turn."""
        if self._by_category:
            for category, _ in _by_category(failures).most_common():
                names = repairs_for(t for t in failures if t.case.category == category)
                yield _from_library(prompt, names, [category], failures)
        else:
            for name in dict.fromkeys(repairs_for(failures) + all_repairs()):
                yield _from_library(prompt, [name], [], failures)


def _by_category(failures: Sequence[Trial]) -> Counter[str]:
    return Counter(trial.case.category or "" for trial in failures)


def _from_library(prompt: str, repairs: Sequence[str], aims: Sequence[str], failures: Sequence[Trial]) -> Rewrite:
    names = tuple(dict.fromkeys(repairs))
    return Rewrite(repaired(prompt, names, failures), ", ".join(names), tuple(sorted(set(aims))), names)


def _merged(tried: Sequence[Assessed]) -> Iterator[Rewrite]:
    """Those that gained two thirds as much as the best, together. Less is often luck, and would dilute the test."""
    scored = [(each.score, each.candidate) for each in tried if each.score and each.candidate.repairs]
    top = max((score for score, _ in scored), default=0)
    if len(good := [rewrite for score, rewrite in scored if 3 * score >= 2 * top > 0]) > 1:
        repairs, aims = [name for each in good for name in each.repairs], [name for each in good for name in each.aims]
        yield _from_library(tried[0].candidate.prompt, repairs, aims, tried[0].result)


class Choice(Struct, frozen=True):
    """`cured` names the cases on which the winner did better. With no search, there is no `stop`."""

    winner: Rewrite | None
    cured: tuple[str, ...]
    tried: tuple[Tried, ...] = ()
    stop: Stop | None = None
    calls: int = 0
    budget: int = 0


class Search:
    first: Result

    def __init__(self, session: RunSession, suite: Suite, target: Target, splits: Splits) -> None:
        self._session, self._suite, self._target, self._splits = session, suite, target, splits
        self._budget, self._original = session.runtime.budget, suite.variants[0]
        self._log: list[Tried] = []
        self._cured: dict[Rewrite, tuple[str, ...]] = {}
        self._limit, self._ran_short = 0.0, False
        self.calls_a_case = CALLS_A_PROBE * suite.repeat

    async def begin(self) -> None:
        """Run the original prompt."""
        spent, cases = self._budget.calls, self._cases(())
        self.first = await self._play("first", self._original, self._target, cases)
        self._session.runtime.spend["first run"] = agent = self.first.summary.spend.get("agent", Spend())
        self._before = outcomes_of(self.first.trials(), self._original.name)
        self._failures = self._failing(self.first)
        # A run that is continued has made its calls already.
        judged = self.first.summary.trials if self.first.run.judge else 0
        self.calls_a_case = max(self._budget.calls - spent, agent.calls + judged, 1) / len(cases)

    async def choose(self, rewriter: Rewriter | None) -> Choice:
        budget, spent, is_suite = self._budget, self._budget.calls, self._splits.held_out is not None
        # The test comes first: a winner that cannot be tested is worth nothing.
        kept_back = self.test_calls((), room=budget.calls_left / self.calls_a_case / 3)
        allowed = min(FIRST_RUNS * self.calls_a_case * len(self._before), budget.calls_left - kept_back)
        self._limit = spent + allowed
        self._session.runtime.spend.pop("search", None)
        first = Rewrite(self._original.system_prompt or "", "the original")
        proposals = Proposals(rewriter, self._log, by_category=not is_suite)
        found = await refine(first, self._assess, proposals, rounds=ROUNDS, affordable=self._is_affordable)
        ranked = sorted((each for each in found.attempts if (each.score or 0) > 0), key=lambda each: -(each.score or 0))
        fitting = (each.candidate for each in ranked if self.test_calls(each.candidate.aims, 0) <= budget.calls_left)
        winner = next(fitting, None)
        stop = Stop.BUDGET if self._ran_short or (ranked and not winner) else found.stop
        cured = self._cured[winner] if winner else ()
        return Choice(winner, cured, tuple(self._log), stop, budget.calls - spent, max(int(allowed), 0))

    def test_calls(self, aims: Sequence[str], room: float) -> float:
        return 2 * self.calls_a_case * self._splits.held_out_size(aims, room)

    def _is_affordable(self, cases: int = 1) -> bool:
        return not self._budget.stop and self._budget.calls + cases * self.calls_a_case <= self._limit

    def _aimed(self, aims: Sequence[str]) -> list[Case]:
        return [case for case in self._splits.choosing if not aims or case.category in aims]

    def _cases(self, aims: Sequence[str]) -> list[Case]:
        return list({case.id: case for case in (*self._aimed(aims), *self._splits.ordinary)}.values())

    def _failing(self, played: Result) -> list[Trial]:
        chosen = {case.id for case in self._splits.choosing}
        return [trial for trial in played.trials(Outcome.FAIL) if trial.case.id in chosen]

    async def _play(self, name: str, variant: Variant, target: Target, cases: list[Case]) -> Result:
        suite = replace(self._suite, variants=(variant,), cases=cases)
        return await run_subrun(self._session, name, suite, {variant.name: target})

    async def _assess(self, rewrite: Rewrite) -> Assessed:
        if rewrite.prompt == self._original.system_prompt:
            is_decided = 2 * self.first.summary.inconclusive <= self.first.summary.trials
            return Attempt(rewrite, self._failures, 0 if is_decided else None, feedback(self._failures))
        runtime, cases = self._session.runtime, self._cases(rewrite.aims)
        if not self._is_affordable(len(cases)):
            self._ran_short = True
            return self._rejected(rewrite, "not tried: too few calls were left")
        runtime.say(f"Trying a rewrite: {rewrite.label}.")
        variant = replace(self._original, system_prompt=rewrite.prompt)
        target = await open_target(variant, self._suite.folder, runtime)
        played = await self._play(f"try-{digest([rewrite.prompt, rewrite.aims])[:6]}", variant, target, cases)
        runtime.charge("search", played.summary.spend.get("agent", Spend()))
        after = outcomes_of(played.trials(), variant.name)
        if why := played.run.stop.detail if played.run.stop else harm(self._before, after, rewrite.aims):
            return self._rejected(rewrite, f"rejected: {why}")
        gains = {case.id: gain(self._before[case.id], after[case.id]) for case in self._aimed(rewrite.aims)}
        cured = self._cured[rewrite] = tuple(case for case, each in gains.items() if each > 0)
        result = f"{len(cured)} better and {sum(each < 0 for each in gains.values())} worse"
        self._log.append(Tried(rewrite.label, f"{result} of {plural(len(gains), 'case')}"))
        failures = self._failing(played) + [trial for trial in self._failures if trial.case.id not in after]
        # Over the root of their number, as a test statistic is: aiming wider must gain more, not just add noise.
        return Attempt(rewrite, failures, float(sum(gains.values())) / sqrt(len(gains)), feedback(failures))

    def _rejected(self, rewrite: Rewrite, why: str) -> Assessed:
        self._log.append(Tried(rewrite.label, why))
        return Attempt(rewrite, self._failures, None, why)
