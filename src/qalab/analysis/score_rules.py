"""A gate's rules on scores: the weighted whole, each check's mean, and each case's minimum."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from qalab.analysis.rulings import ROUNDING, Ruling, pending_if
from qalab.analysis.scores import Mean, Scores, gather_scores
from qalab.core.suite import Gate
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome

CASE_RULE = "min_case_score"


def score_rules(gate: Gate, cards: Iterable[Scorecard], unplayed: float, *, minimums_pending: bool) -> Iterator[Ruling]:
    """`unplayed` is the share of trials that did not run; `minimums_pending` if one of them may have a minimum."""
    scores, allowed = gather_scores(cards, gate.weights), gate.max_inconclusive or 0
    if gate.min_score is not None:
        yield _mean_rule("min_score", "the weighted score", scores.overall, gate.min_score, allowed, unplayed)
    for check, minimum in gate.min_check_scores.items():
        ruling = _mean_rule("min_check_scores", f"the mean score of {check}", scores.of(check), minimum, allowed)
        # There is no telling how many of this check's verdicts are in the trials that did not run.
        yield pending_if(unplayed, ruling, either_way=True)
    if found := _case_minimums(gate, scores, allowed):
        yield pending_if(minimums_pending, found)


def _case_minimums(gate: Gate, scores: Scores, allowed: float) -> Ruling | None:
    wanted = ((case, scores.own_minimums.get(case, gate.min_case_score)) for case in scores.cases)
    minimums = {case: minimum for case, minimum in wanted if minimum is not None}
    if not minimums:
        return None
    together = Mean()
    for case in minimums:
        together.include(scores.cases[case])
    lenient = together.known > 0 and together.lacks_at_most(allowed)
    each = [
        _mean_rule(CASE_RULE, f"the score of {case}", scores.cases[case], minimum, float(lenient))
        for case, minimum in minimums.items()
        if scores.cases[case].known or not lenient
    ]
    outcome = Outcome.worst(ruling.outcome for ruling in each)
    if outcome is Outcome.PASS:
        reason = f"{len(each)} of {len(minimums)} cases reach their minimum"
        return Ruling(CASE_RULE, outcome, reason, None, gate.min_case_score)
    unmet = [ruling for ruling in each if ruling.outcome is outcome]
    worst = min(unmet, key=lambda ruling: (ruling.value or 0) - (ruling.threshold or 0))
    told = "miss" if outcome is Outcome.FAIL else "are not shown to reach"
    return replace(worst, reason=f"{len(unmet)} of {len(minimums)} cases {told} their minimum; {worst.reason}")


def _mean_rule(rule: str, what: str, mean: Mean, minimum: float, allowed: float, unplayed: float = 0) -> Ruling:
    """What is unknown is set aside if it is at most the `allowed` share. Otherwise a pass counts it as 0."""
    if not mean.known:
        return Ruling(rule, Outcome.INCONCLUSIVE, f"{what} is unknown; it must be {minimum:g}", None, minimum)
    value, weight = mean.total / mean.known, mean.known + mean.unknown
    best = (mean.total + mean.unknown) / weight * (1 - unplayed) + unplayed
    if best < minimum - ROUNDING:
        bound = "at most " if best > value + ROUNDING else ""
        reason = f"{what} is {bound}{best:.3g}; it must be {minimum:g}: {minimum - best:.3g} short"
        return Ruling(rule, Outcome.FAIL, reason, best, minimum)
    sure = (value if mean.lacks_at_most(allowed) else mean.total / weight) * (1 - unplayed) >= minimum - ROUNDING
    reason = f"{what} is {value:.3g}{'' if sure else ' on what is known'}; it must be {minimum:g}"
    return Ruling(rule, Outcome.PASS if sure else Outcome.INCONCLUSIVE, reason, value, minimum)
