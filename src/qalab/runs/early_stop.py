"""Runs cases in a random order, and stops once the comparison and the gate are known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from qalab.analysis.assessment import assess
from qalab.analysis.sequential import draw_order
from qalab.analysis.summary import summarise
from qalab.core.plurals import plural
from qalab.core.suite import Run, Sample, Suite
from qalab.core.verdict import Outcome
from qalab.reports.console import dollars
from qalab.runner.trials import Job
from qalab.runs.baseline import Baseline
from qalab.store.database import Store

GROWTH_BETWEEN_LOOKS = 1.04
"""A look reads every trial so far, so looks thin out as the run grows."""


def shuffled(suite: Suite) -> tuple[Suite, Sample]:
    """Cases with a critical tag or a minimum of their own go first, since no sample can vouch for them."""
    critical = set(suite.gate.critical_tags)
    first = {case.id for case in suite.cases if case.min_score is not None or not critical.isdisjoint(case.tags)}
    cases = sorted(suite.cases, key=lambda case: (case.id not in first, draw_order(case.id)))
    return replace(suite, cases=cases), Sample(len({case.id for case in cases}), len(first))


def until_known(jobs: Iterable[Job], is_known: Callable[[], bool]) -> Iterator[Job]:
    """Looks only between cases, so one that has begun is finished. A stored reply costs no call, so it is used."""
    current, next_look = None, 1.0
    for job in jobs:
        if job.case.id != current and job.position >= next_look and not job.stored_in_full:
            next_look = job.position * GROWTH_BETWEEN_LOOKS
            if is_known():
                return
        current = job.case.id
        yield job


class EarlyStop:
    """Hands out jobs until the answer is known."""

    def __init__(self, run: Run, trials_a_case: int, store: Store, baseline: Baseline | None) -> None:
        self._run, self._trials_a_case, self._store, self._baseline = run, trials_a_case, store, baseline
        self._known = False
        self._within_cases: set[int] = set()

    def until_decided(self, jobs: Iterable[Job]) -> Iterator[Job]:
        current = None
        for job in until_known(jobs, self._look):
            if job.case.id == current:  # A recorded case has as many trials as it has rows.
                self._within_cases.add(job.position)
            current = job.case.id
            yield job

    @property
    def decided(self) -> bool:
        """Whether trials were left out because the answer is known. Ask once the jobs are done."""
        if self._run.sample is None or self._store.unbroken_count(self._run.id) == self._run.planned:
            return False
        return self._known or self._look()

    def account(self) -> str:
        """What stopping early saved."""
        if not self.decided:
            return "The answer was not known early, so nothing was saved."
        summary, planned = summarise(self._store.scorecards(self._run.id)), self._run.planned
        saved, spend = planned - summary.trials, summary.spend["agent"]
        cost = f" and {dollars(spend.cost_usd * saved / summary.trials)}" if spend.cost_usd else ""
        calls = round(spend.calls * saved / summary.trials)
        worth = f": about {plural(calls, 'call')}{cost} of the agent's" if calls else ""
        known = f"The answer was known after {summary.trials:,} of {planned:,} trials."
        return f"{known} That saved {saved:,} ({saved / planned:.0%}){worth}."

    def _look(self) -> bool:
        # Only whole cases with none missing before them: those that end first are no fair sample.
        count = self._store.unbroken_count(self._run.id)
        while count % self._trials_a_case or count in self._within_cases:
            count -= 1
        cards = list(islice(self._store.scorecards(self._run.id), count))
        if not cards:
            return False
        run, baseline = replace(self._run, status="decided"), self._baseline
        diff = baseline.compared_with(run, lambda: cards) if baseline else None
        found = assess(run, lambda: cards, diff)
        diffs = filter(None, [diff, *(variant.diff for variant in found.variants)])
        is_compared = all(each.paired.conclusion != "no_detectable_change" for each in diffs)
        self._known = is_compared and Outcome.worst(each.outcome for each in found.gate) is not Outcome.INCONCLUSIVE
        return self._known
