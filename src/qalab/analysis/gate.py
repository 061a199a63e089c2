"""Applies a gate to one variant's trials. A rule fails only if it would with all that is missing counted as a pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from qalab.analysis.diff import Diff
from qalab.analysis.repeats import by_case
from qalab.analysis.scores import Mean, gather_scores
from qalab.analysis.sequential import sequential_rate
from qalab.analysis.summary import Summary
from qalab.core.suite import Gate, Run, Sample
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome

Cards = Callable[[], Iterable[Scorecard]]

_ROUNDING = 1e-9
_NAMED = 5


class Ruling(Struct, frozen=True):
    """`value` is what was found and `threshold` what the rule asks, where those are numbers."""

    rule: str
    outcome: Outcome
    reason: str
    value: float | None = None
    threshold: float | None = None
    variant: str | None = None


def apply_gate(run: Run, summary: Summary, cards: Cards, diff: Diff | None) -> Iterator[Ruling]:
    """`summary` and `cards` are one variant's, and `diff` is how it compares with what it is held to."""
    gate, planned = run.gate, max(run.planned // len(run.variants), summary.trials)
    not_run = planned - summary.trials
    if gate.min_pass_rate is not None:
        ruling = _pass_rate(gate, summary, planned, gate.min_pass_rate)
        yield (
            _rate_by_sampling(ruling, run.sample, cards)
            if run.sample and not_run and ruling.outcome is not Outcome.FAIL
            else ruling
        )
    if gate.min_score is not None or gate.min_check_scores or gate.min_case_score is not None or summary.case_minimums:
        yield from _score_rules(gate, cards, not_run / planned)
    for tag in gate.critical_tags:
        # A run that may stop early takes the critical cases first.
        yield _critical(summary, tag, pending=bool(run.sample and summary.cases < run.sample.critical))
    if gate.min_stability is not None:
        yield _pending_if(not_run, _stability(summary, gate.min_stability))
    if gate.regressions and diff:
        yield _regressions(gate, diff, not_run)
    if gate.max_inconclusive is not None:
        among = summary.trials if run.sample else planned
        allowed = summary.inconclusive <= gate.max_inconclusive * among + _ROUNDING
        reason = f"{summary.inconclusive} of {among} trials are inconclusive; {_percent(gate.max_inconclusive)} may be"
        outcome = Outcome.PASS if allowed else Outcome.INCONCLUSIVE
        yield Ruling("max_inconclusive", outcome, reason, summary.inconclusive / max(among, 1), gate.max_inconclusive)


def _pass_rate(gate: Gate, summary: Summary, planned: int, minimum: float) -> Ruling:
    best, rule, must = (planned - summary.failed) / planned, "min_pass_rate", f"{_percent(minimum)} must"
    if best < minimum - _ROUNDING:
        bound = "" if summary.passed + summary.failed == planned else "at most "
        reason = f"{bound}{_percent(best)} of {planned} trials pass; {must}: {(minimum - best) * 100:.3g} points short"
        return Ruling(rule, Outcome.FAIL, reason, best, minimum)
    if summary.pass_rate is None:
        return Ruling(rule, Outcome.INCONCLUSIVE, "no trial was decided", None, minimum)
    counted = planned if gate.max_inconclusive is None else summary.passed + summary.failed
    share, which = summary.passed / counted, "" if counted == planned else " decided"
    outcome = Outcome.PASS if share >= minimum - _ROUNDING else Outcome.INCONCLUSIVE
    return Ruling(rule, outcome, f"{_percent(share)} of {counted}{which} trials pass; {must}", share, minimum)


def _rate_by_sampling(so_far: Ruling, sample: Sample, cards: Cards) -> Ruling:
    tries = [record.tries for record in by_case(cards()).values()]
    shares = [(t.passed / (t.decided + t.inconclusive), 1 - t.failed / (t.decided + t.inconclusive)) for t in tries]
    first, cases = sample.critical, sample.cases
    needed = (so_far.threshold or 0) * cases - sum(low for low, _ in shares[:first])
    outcome = sequential_rate(shares[first:], cases - first, needed - _ROUNDING)
    told = {Outcome.PASS: "meet it", Outcome.FAIL: "miss it"}.get(outcome)
    ending = f"with 95% confidence, all {cases} cases would {told}" if told else "the cases so far do not settle it"
    return replace(so_far, outcome=outcome, reason=f"{so_far.reason}; {ending}")


def _score_rules(gate: Gate, cards: Cards, unplayed: float) -> Iterator[Ruling]:
    scores, lenient = gather_scores(cards(), gate.weights), bool(gate.max_inconclusive)
    if gate.min_score is not None:
        yield _mean_rule("min_score", "the weighted score", scores.overall, gate.min_score, lenient, unplayed)
    for check, minimum in gate.min_check_scores.items():
        yield _mean_rule(
            "min_check_scores", f"the mean score of {check}", scores.checks[check], minimum, lenient, unplayed
        )
    minimums = {case: scores.own_minimums.get(case, gate.min_case_score) for case in scores.cases}
    each = [
        _mean_rule("min_case_score", f"the score of {case}", scores.cases[case], minimum, lenient, 0)
        for case, minimum in minimums.items()
        if minimum is not None and not (lenient and not scores.cases[case].known)
    ]
    outcome = Outcome.worst(ruling.outcome for ruling in each)
    unmet = [ruling for ruling in each if ruling.outcome is outcome and outcome is not Outcome.PASS]
    if unmet:
        worst = min(unmet, key=lambda ruling: (ruling.value or 0) - (ruling.threshold or 0))
        yield replace(
            worst, reason=f"{len(unmet)} of {len(each)} cases are not shown to reach their minimum; {worst.reason}"
        )
    elif each:
        reached = Ruling(
            "min_case_score", Outcome.PASS, f"all {len(each)} cases reach their minimum", None, gate.min_case_score
        )
        yield _pending_if(unplayed, reached)


def _mean_rule(rule: str, what: str, mean: Mean, minimum: float, lenient: bool, unplayed: float) -> Ruling:
    """With `lenient`, the gate allows inconclusive trials, so what is unknown is set aside."""
    if not mean.known:
        return Ruling(rule, Outcome.INCONCLUSIVE, f"{what} is unknown; it must be {minimum:g}", None, minimum)
    value, weight = mean.total / mean.known, mean.known + mean.unknown
    best = (mean.total + mean.unknown) / weight * (1 - unplayed) + unplayed
    if best < minimum - _ROUNDING:
        bound = "at most " if best > value + _ROUNDING else ""
        reason = f"{what} is {bound}{best:.3g}; it must be {minimum:g}: {minimum - best:.3g} short"
        return Ruling(rule, Outcome.FAIL, reason, best, minimum)
    sure = (value if lenient else mean.total / weight) * (1 - unplayed) >= minimum - _ROUNDING
    reason = f"{what} is {value:.3g}{'' if sure else ' on what is known'}; it must be {minimum:g}"
    return Ruling(rule, Outcome.PASS if sure else Outcome.INCONCLUSIVE, reason, value, minimum)


def _critical(summary: Summary, tag: str, *, pending: bool) -> Ruling:
    counts = summary.tags.get(tag)
    if counts is None:
        return Ruling("critical_tags", Outcome.INCONCLUSIVE, f"no trial tagged {tag!r} ran")
    outcome = Outcome.FAIL if counts.failed else Outcome.INCONCLUSIVE if counts.inconclusive else Outcome.PASS
    reason = f"{counts.passed} of {counts.trials} trials tagged {tag!r} pass; all must"
    return _pending_if(pending, Ruling("critical_tags", outcome, reason, counts.passed / counts.trials, 1))


def _stability(summary: Summary, minimum: float) -> Ruling:
    cases = summary.repeats.cases if summary.repeats else ()
    if flaky := [each for each in cases if each.flaky]:
        lowest = min(each.tries.stability for each in flaky)
        reason = f"{len(flaky)} of {len(cases)} cases are flaky ({_some([each.case for each in flaky])})"
        reason += f"; the least steady agrees {_percent(lowest)} of the time, and {_percent(minimum)} must"
        return Ruling("min_stability", Outcome.FAIL, reason, lowest, minimum)
    if not cases or any(each.tries.decided < 2 for each in cases):
        return Ruling(
            "min_stability", Outcome.INCONCLUSIVE, "it needs two decided repeats of every case", None, minimum
        )
    return Ruling(
        "min_stability", Outcome.PASS, "no case is flaky", min(each.tries.stability for each in cases), minimum
    )


def _regressions(gate: Gate, diff: Diff, not_run: int) -> Ruling:
    paired, against = diff.paired, f"against {diff.before}"
    if gate.regressions == "any" and diff.regressions:
        reason = (
            f"{len(diff.regressions)} of {paired.cases} cases regressed {against} ({_some(diff.regressions)}); none may"
        )
        return Ruling("regressions", Outcome.FAIL, reason, len(diff.regressions), 0)
    if paired.conclusion == "worse":
        reason = f"the pass rate fell by {-(paired.delta or 0) * 100:.3g} points {against}, which is more than noise"
        return Ruling("regressions", Outcome.FAIL, reason, paired.delta, 0)
    if diff.lacks_evidence:
        return Ruling("regressions", Outcome.INCONCLUSIVE, f"only {paired.cases} cases can be compared {against}")
    if gate.regressions == "any":
        return _pending_if(not_run, Ruling("regressions", Outcome.PASS, f"no case regressed {against}", 0, 0))
    ruling = Ruling("regressions", Outcome.PASS, f"no significant fall {against}", paired.delta, 0)
    return _pending_if(not_run and paired.conclusion != "better", ruling)


def _pending_if(unplayed: float, ruling: Ruling) -> Ruling:
    """A rule that every case must meet is not met by the cases so far."""
    if unplayed and ruling.outcome is Outcome.PASS:
        return replace(ruling, outcome=Outcome.INCONCLUSIVE, reason=f"so far, {ruling.reason}")
    return ruling


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (", …" if len(names) > _NAMED else "")


def _percent(share: float) -> str:
    return f"{share * 100:.4g}%"
