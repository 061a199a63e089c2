"""What several reports say of a run, in plain text. Each renderer escapes it in its own way."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from qalab.analysis.intervals import Rate
from qalab.analysis.repeats import Repeats, Tries
from qalab.analysis.rulings import Ruling, precise_percent
from qalab.analysis.summary import CheckCounts, Counts
from qalab.core.plurals import plural
from qalab.core.suite import Variant
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.reports.result import Result

FEW_INCONCLUSIVE = 0.2
MAX_DECIMALS = 4
_RULES_ON_SHARES = ("min_pass_rate", "critical_tags", "max_inconclusive", "min_stability")


def percent(share: float, *, of_a_fault: bool = False) -> str:
    """With decimals where rounding would say 0% or 100% of something that is not.

    The rate `of_a_fault` has one under 10% too, since 1.4% and 0.6% are not the same rate.
    """
    digits = 1 if of_a_fault and 0 < share < 0.1 else 0
    while digits < MAX_DECIMALS and 0 < share < 1 and round(share * 100, digits) in (0, 100):
        digits += 1
    return f"{share:.{digits}%}"


def interval(rate: Rate, *, of_a_fault: bool = False) -> str:
    return f"{percent(rate.low, of_a_fault=of_a_fault)} to {percent(rate.high, of_a_fault=of_a_fault)}"


def with_interval(rate: Rate, *, of_a_fault: bool = False) -> str:
    return f"{percent(rate.value, of_a_fault=of_a_fault)} ({interval(rate, of_a_fault=of_a_fault)})"


def score(counts: Counts) -> str:
    decided = counts.passed + counts.failed
    trials = decided + counts.inconclusive
    if (rate := counts.pass_rate) is None:
        return f"only {decided:,} of {trials:,} trials could be decided" if decided else "no trial was decided"
    told = f"{percent(rate.value)} of {decided:,} decided (95% interval {interval(rate)})"
    if counts.inconclusive <= FEW_INCONCLUSIVE * trials:
        return told
    # They need not be like the rest: a judge's fault undoes only passes.
    worst, best = (percent((counts.passed + more) / trials) for more in (0, counts.inconclusive))
    return f"{told}; the inconclusive trials could make it {worst} to {best}"


def milliseconds(count: float) -> str:
    return f"{count / 1000:,.1f} s" if count >= 1000 else f"{count:.0f} ms" if count >= 10 else f"{count:.1f} ms"


def broken_rules(verdicts: Sequence[Verdict]) -> list[str]:
    return [str(each.target) for each in verdicts if each.check == "policy" and each.outcome is Outcome.FAIL]


def size(counts: Counts) -> str:
    cases = "" if counts.trials == counts.cases else f" ({plural(counts.cases, 'case')})"
    return plural(counts.trials, "trial") + cases


def tally(counts: Counts) -> str:
    return f"{counts.passed:,} passed, {counts.failed:,} failed, {counts.inconclusive:,} inconclusive of {size(counts)}"


def mean_score(check: CheckCounts) -> str:
    total = check.passed + check.failed + check.inconclusive
    return "" if check.mean_score is None else f"{check.mean_score:.2f} on {check.scored:,} of {total:,}"


def agent_name(variant: Variant) -> str:
    """A variable's value may be a secret, so a run stores only its name."""
    return re.sub(r"^\$\{(\w+)[^}]*\}\S*", r"the agent that \1 names", variant.label)


def subject(result: Result) -> str:
    run = result.run
    agents = ", ".join(dict.fromkeys(agent_name(variant) for variant in run.variants))
    on = "" if agents == "recorded" else f" on {agents}"
    replayed = ", replayed" if run.traits.is_replay else ""
    return run.suite + on + (f", judged by {run.judge}" if run.judge else "") + replayed


def run_name(result: Result) -> str:
    run = result.run
    status = "" if run.status == "finished" else f" ({run.status})"
    return f"Run {run.id}{status}" + (f" at commit {run.commit[:10]}" if run.commit else "")


def trial_name(result: Result, trial: Trial) -> str:
    details = [trial.variant] if result.variants else []
    if result.summary.repeats:
        details.append(f"repeat {trial.repeat}")
    return f"{trial.case.id} ({', '.join(details)})" if details else trial.case.id


def check_name(check: str, target: str | None, turn: int | None) -> str:
    return check + (f" {target}" if target else "") + ("" if turn is None else f" (turn {turn + 1})")


def verdict_name(verdict: Verdict) -> str:
    return check_name(verdict.check, verdict.target, verdict.turn)


def verdict_names(verdicts: Sequence[Verdict]) -> list[str]:
    """Those that share a name are numbered."""
    names = list(map(verdict_name, verdicts))
    counts, seen = Counter(names), Counter[str]()
    for place, name in enumerate(names):
        seen[name] += 1
        names[place] = f"{name} #{seen[name]}" if counts[name] > 1 else name
    return names


def unmet_verdicts(trial: Trial) -> list[Verdict]:
    """Those that are no pass, the failures first."""
    return [
        each for outcome in (Outcome.FAIL, Outcome.INCONCLUSIVE) for each in trial.verdicts if each.outcome is outcome
    ]


def reasons(trial: Trial) -> list[str]:
    return [f"{verdict_name(v)}{f' [{v.cause}]' if v.cause else ''}: {v.reason}" for v in unmet_verdicts(trial)]


def latency_ms(trial: Trial) -> float | None:
    """Over all its turns. None if none was timed."""
    times = [exchange.latency_ms for exchange in trial.transcript.exchanges if exchange.latency_ms is not None]
    return sum(times) if times else None


def rule_name(ruling: Ruling) -> str:
    return ruling.rule if ruling.variant is None else f"{ruling.rule} ({ruling.variant})"


def rule_figures(ruling: Ruling) -> tuple[str, str]:
    """Its threshold and the value found. Either may be empty."""

    def figure(number: float | None) -> str:
        if number is None:
            return ""
        return precise_percent(number) if ruling.rule in _RULES_ON_SHARES else f"{round(number, 3):g}"

    return figure(ruling.threshold), figure(ruling.value)


def unmet_first(result: Result) -> list[Ruling]:
    return sorted(result.gate, key=lambda ruling: (ruling.outcome is Outcome.PASS, ruling.outcome is not Outcome.FAIL))


def passes(tries: Tries) -> str:
    unknown = f", {tries.inconclusive} inconclusive" if tries.inconclusive else ""
    return f"{tries.passed} of {tries.decided} passed{unknown}" if tries.decided else "inconclusive"


def pooled(result: Result) -> str:
    return ", all variants together" if len(result.run.variants) > 1 else ""


def steadiness(result: Result) -> Iterator[str]:
    """What repeats show, if there were any."""
    if (summary := result.summary).repeats and result.run.traits.is_replay:
        yield "The repeats were replayed, so they are no fresh evidence of stability."
        return
    if len(summary.pass_k) > 1:
        k, chance = list(summary.pass_k.items())[-1]
        yield f"All {k} repeats of a case pass {percent(chance)} of the time (pass^{k})"
    if summary.repeats:
        yield _flakiness(summary.repeats)


def _flakiness(repeats: Repeats) -> str:
    count, bar = len(repeats.flaky), percent(repeats.threshold)
    if all(case.pass_share is None for case in repeats.cases):
        return "No trial was decided, so nothing is known of flakiness."
    if not count:
        return f"No case was seen to be flaky: at least {bar} of each one's decided repeats agree."
    return f"{plural(count, 'case')} {'is' if count == 1 else 'are'} flaky: fewer than {bar} of the repeats agree."


def bar(share: float) -> str:
    """One character, whose height shows a share from 0 to 1."""
    return "▁▂▃▄▅▆▇█"[round(share * 7)]
