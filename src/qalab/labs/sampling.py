"""Runs cases in a random order, and stops once the comparison and the gate are known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from qalab.analysis.assessment import assess
from qalab.analysis.summary import summarise
from qalab.core.codec import digest
from qalab.core.suite import Run, Sample, Suite
from qalab.core.verdict import Outcome
from qalab.labs.baseline import Baseline
from qalab.reports.console import dollars, plural
from qalab.runner.trials import Job
from qalab.store.database import Store

GROWTH_BETWEEN_LOOKS = 1.04
"""A look reads every trial so far, so looks thin out as the run grows."""


def shuffled(suite: Suite) -> tuple[Suite, Sample]:
    """Critical cases first, since no sample can vouch for them. The order depends on ids alone, so a run can resume."""
    critical = set(suite.gate.critical_tags)
    cases = sorted(suite.cases, key=lambda case: (critical.isdisjoint(case.tags), digest(case.id)))
    first = {case.id for case in cases if not critical.isdisjoint(case.tags)}
    return replace(suite, cases=cases), Sample(len({case.id for case in cases}), len(first))


class Watch:
    """Hands out jobs until the answer is known. A case that has begun is finished."""

    def __init__(self, run: Run, trials_a_case: int, store: Store, baseline: Baseline | None) -> None:
        self._run, self._trials_a_case, self._store, self._baseline = run, trials_a_case, store, baseline
        self.decided = False

    def until_decided(self, jobs: Iterable[Job]) -> Iterator[Job]:
        current, next_look = None, 1.0
        for job in jobs:
            if job.case.id != current and job.position >= next_look:
                next_look = job.position * GROWTH_BETWEEN_LOOKS
                if self._is_known():
                    self.decided = True
                    return
            current = job.case.id
            yield job

    def account(self) -> str:
        """What stopping early saved."""
        summary, planned = summarise(self._store.scorecards(self._run.id)), self._run.planned
        if not self.decided:
            return "The answer was not known before the last case, so nothing was saved."
        saved, spend = planned - summary.trials, summary.spend["agent"]
        cost = f" and {dollars(spend.cost_usd * saved / summary.trials)}" if spend.cost_usd else ""
        calls = plural(round(spend.calls * saved / summary.trials), "call")
        known = f"The answer was known after {summary.trials:,} of {planned:,} trials."
        return f"{known} That saved {saved:,} ({saved / planned:.0%}): about {calls}{cost} of the agent's."

    def _is_known(self) -> bool:
        # Only trials with none missing before them: those that end first are no fair sample.
        unbroken = self._store.unbroken_count(self._run.id)
        cards = list(islice(self._store.scorecards(self._run.id), unbroken - unbroken % self._trials_a_case))
        if not cards:
            return False
        run, baseline = replace(self._run, status="decided"), self._baseline
        diff = baseline.compared_with(run, lambda: cards) if baseline else None
        found = assess(run, lambda: cards, diff)
        diffs = filter(None, [diff, *(variant.diff for variant in found.variants)])
        gate = Outcome.worst(ruling.outcome for ruling in found.gate)
        return gate is not Outcome.INCONCLUSIVE and all(d.paired.conclusion != "no_detectable_change" for d in diffs)
