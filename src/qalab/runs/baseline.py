"""Compares a run with an earlier one of the same suite."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from qalab.analysis.assessment import against_baseline, records_of
from qalab.analysis.diff import Diff, Records
from qalab.analysis.gate import Cards
from qalab.core.errors import ConfigError
from qalab.core.suite import Run, Variant
from qalab.reports.result import Result


class Baseline(Struct, frozen=True):
    name: str
    records: Records
    has_gaps: bool

    def compared_with(self, run: Run, cards: Cards) -> Diff:
        return against_baseline(self.name, self.records, run, cards, has_gaps=self.has_gaps)


def as_baseline(earlier: Result, suite: str, variants: Sequence[Variant]) -> Baseline:
    return baseline_of(earlier.run, earlier.scorecards, suite, variants)


def baseline_of(run: Run, cards: Cards, suite: str, variants: Sequence[Variant]) -> Baseline:
    if run.suite != suite:
        raise ConfigError(f"the baseline {run.id} is a run of the suite {run.suite!r}, not of {suite!r}")
    theirs, ours = ({variant.name for variant in each} for each in (run.variants, variants))
    if len(theirs) + len(ours) > 2 and (min(len(theirs), len(ours)) == 1 or theirs.isdisjoint(ours)):
        raise ConfigError(f"the baseline {run.id} has other variants ({', '.join(sorted(theirs))}), so nothing pairs")
    records = records_of(run, cards)
    has_gaps = run.is_partial or sum(record.tries.total for record in records.values()) < run.planned
    return Baseline(run.id, records, has_gaps)


def diff_results(earlier: Result, later: Result) -> Result:
    baseline = as_baseline(earlier, later.run.suite, later.run.variants)
    later.compare(baseline.compared_with(later.run, later.scorecards))
    return later
