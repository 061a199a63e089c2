"""Applies a gate to one variant's trials. A rule fails only if it would with all that is missing counted as a pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from qalab.analysis.diff import Diff
from qalab.analysis.intervals import is_most
from qalab.analysis.paired import ALPHA
from qalab.analysis.repeats import by_case
from qalab.analysis.rulings import ROUNDING, Ruling, pending_if, precise_percent, some
from qalab.analysis.scores import Mean, Scores, gather_scores
from qalab.analysis.sequential import sequential_rate
from qalab.analysis.summary import Summary
from qalab.core.plurals import plural
from qalab.core.suite import Gate, Run, Sample
from qalab.core.trial import Scorecard
from qalab.core.verdict import RESPONDS, Outcome

Cards = Callable[[], Iterable[Scorecard]]
CASE_RULE = "min_case_score"


def apply_gate(run: Run, summary: Summary, cards: Cards, diff: Diff | None) -> Iterator[Ruling]:
    """`summary` and `cards` are one variant's, and `diff` is how it compares with what it is held to."""
    gate, planned = run.gate, max(run.planned // len(run.variants), summary.trials)
    not_run = planned - summary.trials
    if run.is_partial and not not_run:  # A check that none of the chosen cases has is no rule for them.
        checks = {name: {name, name.rpartition(".")[0]} for name in gate.min_check_scores}
        held = {name: least for name, least in gate.min_check_scores.items() if checks[name] & summary.checks.keys()}
        gate = replace(gate, min_check_scores=held)
    # A run that may stop early takes the cases with a rule of their own first.
    critical_pending = bool(not_run) and (run.sample is None or summary.cases < run.sample.critical)
    if gate.min_pass_rate is not None:
        ruling = _pass_rate(gate, summary, planned, gate.min_pass_rate)
        if run.sample and not_run and ruling.outcome is not Outcome.FAIL:
            ruling = _rate_by_sampling(ruling, run.sample, cards, ALPHA / len(run.variants))
        yield ruling
    elif crashes := _crashes(summary):
        yield pending_if(not_run, crashes, either_way=True)
    if gate.min_score is not None or gate.min_check_scores or gate.min_case_score is not None or summary.case_minimums:
        pending = critical_pending if gate.min_case_score is None else bool(not_run)
        # A run that broke off may have left a case's repeats half done.
        is_cut = bool(not_run) and run.status != "decided"
        for ruling in score_rules(gate, cards(), not_run / planned, minimums_pending=pending):
            yield pending_if(is_cut and ruling.outcome is Outcome.FAIL, ruling, either_way=ruling.rule == CASE_RULE)
    for tag in gate.critical_tags:
        yield pending_if(critical_pending, _critical(summary, tag))
    if gate.min_stability is not None:
        yield pending_if(not_run, _stability(summary, gate.min_stability, is_replay=run.traits.is_replay))
    if gate.regressions and diff:
        yield _regressions(gate, diff, not_run)
    if gate.max_inconclusive is not None:
        among = summary.trials if run.sample else planned
        allowed = summary.inconclusive <= gate.max_inconclusive * among + ROUNDING
        reason = f"{summary.inconclusive} of {plural(among, 'trial', 'are')} inconclusive"
        reason += f"; the limit is {precise_percent(gate.max_inconclusive)}"
        outcome = Outcome.PASS if allowed else Outcome.INCONCLUSIVE
        yield Ruling("max_inconclusive", outcome, reason, summary.inconclusive / max(among, 1), gate.max_inconclusive)


def _pass_rate(gate: Gate, summary: Summary, planned: int, minimum: float) -> Ruling:
    best, rule, must = (planned - summary.failed) / planned, "min_pass_rate", f"{precise_percent(minimum)} must"
    if best < minimum - ROUNDING:
        bound = "" if summary.passed + summary.failed == planned else "at most "
        reason = (
            f"{bound}{precise_percent(best)} of {plural(planned, 'trial', 'pass')}; {must}: {_short(minimum - best)}"
        )
        return Ruling(rule, Outcome.FAIL, reason, best, minimum)
    if not summary.passed + summary.failed:
        return Ruling(rule, Outcome.INCONCLUSIVE, "no trial was decided", None, minimum)
    counted = planned if gate.max_inconclusive is None else summary.passed + summary.failed
    share, trials = (
        summary.passed / counted,
        plural(counted, "trial" if counted == planned else "decided trial", "pass"),
    )
    outcome = Outcome.PASS if share >= minimum - ROUNDING else Outcome.INCONCLUSIVE
    return Ruling(rule, outcome, f"{precise_percent(share)} of {trials}; {must}", share, minimum)


def _crashes(summary: Summary) -> Ruling | None:
    """A run that only explores has no pass rate to meet, but it learns nothing where the agent crashes."""
    crashed = summary.checks[RESPONDS].failed if RESPONDS in summary.checks else 0
    if not crashed or not is_most(crashed + summary.inconclusive, summary.trials):
        return None
    reason = f"the agent did not respond in {crashed} of {plural(summary.trials, 'trial')}"
    if is_most(crashed, summary.trials):
        return Ruling(RESPONDS, Outcome.FAIL, reason)
    return Ruling(
        RESPONDS, Outcome.INCONCLUSIVE, f"{reason}, and {plural(summary.inconclusive, 'other', 'are')} inconclusive"
    )


def _rate_by_sampling(so_far: Ruling, sample: Sample, cards: Cards, alpha: float) -> Ruling:
    tries = [record.tries for record in by_case(cards()).values()]
    shares = [(each.passed / each.total, 1 - each.failed / each.total) for each in tries]
    first, cases, minimum = sample.critical, sample.cases, so_far.threshold or 0
    known = (sum(low for low, _ in shares[:first]), sum(high for _, high in shares[:first]))
    outcome = sequential_rate(shares[first:], cases - first, minimum * cases - ROUNDING, known, alpha)
    told = {Outcome.PASS: "meet it", Outcome.FAIL: "miss it"}.get(outcome)
    ending = f"with 95% confidence, all {cases} cases would {told}" if told else "the cases so far do not settle it"
    gap = minimum - (so_far.value or 0)
    by = f": {_short(gap)}" if outcome is Outcome.FAIL and gap > 0 else ""
    return replace(so_far, outcome=outcome, reason=f"{so_far.reason}{by}; {ending}")


def _critical(summary: Summary, tag: str) -> Ruling:
    counts = summary.tags.get(tag)
    if counts is None:
        return Ruling("critical_tags", Outcome.INCONCLUSIVE, f"no trial tagged {tag!r} ran")
    verb = "passes" if counts.trials == 1 else "pass"
    reason = f"{counts.passed} of {plural(counts.trials, 'trial')} tagged {tag!r} {verb}; all must"
    return Ruling("critical_tags", counts.outcome, reason, counts.passed / counts.trials, 1)


def _stability(summary: Summary, minimum: float, *, is_replay: bool) -> Ruling:
    cases, rule = summary.repeats.cases if summary.repeats else (), "min_stability"
    flaky = [each for each in cases if each.flaky]
    certain = [each for each in flaky if each.tries.stability_at_best < minimum]
    if named := certain or flaky:
        lowest = min(each.tries.stability for each in named)
        names = some([each.case for each in named])
        among = plural(len(cases), "case", "are") if certain else f"{plural(len(cases), 'case')} may be"
        reason = f"{len(named)} of {among} flaky ({names})"
        reason += f"; the least steady agrees {precise_percent(lowest)} of the time"
        reason += f", and {precise_percent(minimum)} must: {_short(minimum - lowest)}"
        return Ruling(rule, Outcome.FAIL if certain else Outcome.INCONCLUSIVE, reason, lowest, minimum)
    if is_replay:
        return Ruling(rule, Outcome.INCONCLUSIVE, "replayed answers are no fresh evidence of stability", None, minimum)
    if not cases or any(each.tries.decided < 2 for each in cases):
        return Ruling(rule, Outcome.INCONCLUSIVE, "it needs two decided repeats of every case", None, minimum)
    return Ruling(rule, Outcome.PASS, "no case is flaky", min(each.tries.stability for each in cases), minimum)


def _regressions(gate: Gate, diff: Diff, not_run: int) -> Ruling:
    paired, against, rule = diff.paired, f"against {diff.before}", "regressions"
    if gate.regressions == "any" and (regressed := diff.regressions):
        reason = f"{plural(len(regressed), 'case')} regressed {against} ({some(regressed)}); none may"
        return Ruling(rule, Outcome.FAIL, reason, len(regressed), 0)
    if paired.conclusion == "worse":
        fell = f"the pass rate fell by {-(paired.delta or 0) * 100:.3g} points {against}"
        if not diff.worse_at_best:
            reason = f"{fell}, but the inconclusive trials could make up for it"
            return Ruling(rule, Outcome.INCONCLUSIVE, reason, paired.delta)
        ruling = Ruling(rule, Outcome.FAIL, f"{fell}, which is more than noise", paired.delta)
        return pending_if(not_run and paired.method != "sequential", ruling, either_way=True)
    why = "".join(f"; {count} {kind}" for kind, count in diff.unpaired.items())
    is_open = diff.lacks_evidence or diff.could_hide_fall or (gate.regressions == "any" and diff.unsure)
    if diff.detector_changed and is_open:
        return Ruling(rule, Outcome.INCONCLUSIVE, f"{against}, {diff.detector_advice}")
    if diff.lacks_evidence:
        return Ruling(rule, Outcome.INCONCLUSIVE, f"only {plural(paired.cases, 'case')} can be compared {against}{why}")
    if gate.regressions == "any" and diff.unsure:
        reason = f"missing evidence or an edit could hide a regression {against} in {plural(len(diff.unsure), 'case')}"
        return Ruling(rule, Outcome.INCONCLUSIVE, f"{reason} ({some(diff.unsure)})", None, 0)
    if diff.could_hide_fall:
        return Ruling(rule, Outcome.INCONCLUSIVE, f"missing evidence could hide a fall {against}{why}", paired.delta)
    if gate.regressions == "any":
        return pending_if(not_run, Ruling(rule, Outcome.PASS, f"no case regressed {against}", 0, 0))
    if diff.is_too_small:
        reason = f"with {plural(paired.cases, 'paired case')}, no fall {against} could be significant"
        return Ruling(rule, Outcome.INCONCLUSIVE, f"{reason}; add cases, or use 'regressions: any'", paired.delta)
    ruling = Ruling(rule, Outcome.PASS, f"no significant fall {against}", paired.delta)
    return pending_if(not_run and paired.conclusion != "better", ruling)


def _short(gap: float) -> str:
    return f"{gap * 100:.3g} points short"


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
    outcome, whose = Outcome.worst(ruling.outcome for ruling in each), "its" if len(minimums) == 1 else "their"
    if outcome is Outcome.PASS:
        reason = f"{len(each)} of {plural(len(minimums), 'case', 'reach')} {whose} minimum"
        return Ruling(CASE_RULE, outcome, reason, None, gate.min_case_score)
    unmet = [ruling for ruling in each if ruling.outcome is outcome]
    worst = min(unmet, key=lambda ruling: (ruling.value or 0) - (ruling.threshold or 0))
    verb, rest = ("miss", "") if outcome is Outcome.FAIL else ("are", " not shown to reach")
    told = f"{len(unmet)} of {plural(len(minimums), 'case', verb)}{rest} {whose} minimum"
    return replace(worst, reason=f"{told}; {worst.reason}")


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
