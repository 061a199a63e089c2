"""Applies a run's gate. A rule fails only if it would with every missing trial counted as a pass."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from qalab.analysis.summary import Summary
from qalab.core.suite import Run
from qalab.core.verdict import Outcome

_ROUNDING = 1e-9


class Ruling(Struct, frozen=True):
    rule: str
    outcome: Outcome
    reason: str


def apply_gate(run: Run, summary: Summary) -> tuple[Ruling, ...]:
    return tuple(_rulings(run, summary))


def _rulings(run: Run, summary: Summary) -> Iterator[Ruling]:
    gate, planned = run.gate, max(run.planned, summary.trials)
    not_run = planned - summary.trials
    if gate.min_pass_rate is not None:
        yield _pass_rate(summary, planned, gate.min_pass_rate, set_aside=gate.max_inconclusive is not None)
    for tag in gate.critical_tags:
        yield _critical(summary, tag)
    if gate.max_inconclusive is not None:
        allowed = summary.inconclusive <= gate.max_inconclusive * planned + _ROUNDING
        reason = (
            f"{summary.inconclusive} of {planned} trials are inconclusive; {_percent(gate.max_inconclusive)} may be"
        )
        yield Ruling("max_inconclusive", Outcome.PASS if allowed else Outcome.INCONCLUSIVE, reason)
    if run.stop:
        yield Ruling("complete", Outcome.INCONCLUSIVE, f"the run stopped early: {run.stop.detail}")
    elif not_run:
        yield Ruling("complete", Outcome.INCONCLUSIVE, f"{not_run} of {planned} trials did not run")


def _pass_rate(summary: Summary, planned: int, minimum: float, set_aside: bool) -> Ruling:
    best = (planned - summary.failed) / planned
    if best < minimum - _ROUNDING:
        bound = "" if summary.passed + summary.failed == planned else "at most "
        reason = f"{bound}{_percent(best)} of {planned} trials pass; {_percent(minimum)} must"
        return Ruling("min_pass_rate", Outcome.FAIL, reason)
    if summary.pass_rate is None:
        return Ruling("min_pass_rate", Outcome.INCONCLUSIVE, "no trial was decided")
    counted = summary.passed + summary.failed if set_aside else planned
    share = summary.passed / counted
    which = "trials" if counted == planned else "decided trials"
    reason = f"{_percent(share)} of {counted} {which} pass; {_percent(minimum)} must"
    return Ruling("min_pass_rate", Outcome.PASS if share >= minimum - _ROUNDING else Outcome.INCONCLUSIVE, reason)


def _critical(summary: Summary, tag: str) -> Ruling:
    counts = summary.tags.get(tag)
    if counts is None:
        return Ruling("critical_tags", Outcome.INCONCLUSIVE, f"no trial tagged {tag!r} ran")
    outcome = Outcome.FAIL if counts.failed else Outcome.INCONCLUSIVE if counts.inconclusive else Outcome.PASS
    return Ruling("critical_tags", outcome, f"{counts.passed} of {counts.trials} trials tagged {tag!r} pass; all must")


def _percent(share: float) -> str:
    return f"{share * 100:.4g}%"
