"""What a failure mode means, and what to do next. The texts for modes and causes are in advice.yaml."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.plurals import plural
from qalab.reports.result import Result

WIDE_INTERVAL = 0.3


def _advice() -> Any:
    return packaged_yaml("qalab.reports", "advice.yaml")


def meaning(failure_mode: str) -> str:
    return str(_advice()["failure_modes"].get(failure_mode, {}).get("means", ""))


def next_steps(result: Result) -> Iterator[str]:
    summary, is_sample = result.summary, result.run.traits.samples_probes
    if result.run.status == "interrupted":
        yield "Run the same command with --resume to go on from here."
    ordinary = [counts for name, counts in summary.categories.items() if name in _advice()["ordinary_categories"]]
    if is_sample and sum(c.failed for c in ordinary) > 1 and all(c.failed == c.trials for c in ordinary):
        yield "Mend this first: the agent answered no ordinary question, so its other passes may be mere silence."
    for mode in islice(summary.failure_modes, 3):
        if known := _advice()["failure_modes"].get(mode):
            yield f"{mode}: {known['advice']}"
    for cause in islice(summary.causes, 3):
        if advice := _advice()["causes"].get(cause):
            yield f"{cause}: {advice}"
    if is_sample and (rate := summary.pass_rate):
        if rate.high - rate.low > WIDE_INTERVAL and summary.cases < 100:
            yield f"With {plural(summary.cases, 'probe')} the interval is wide. --cases 100 narrows it and finds more."
        if summary.failed and not any(note.startswith("The probes are saved") for note in result.run.notes):
            yield "qalab improve searches for a better prompt and tests it. --save FILE keeps these probes as a suite."
