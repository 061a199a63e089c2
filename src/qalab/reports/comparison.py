"""What every report says of a comparison, with a baseline or between variants, in plain text."""

from __future__ import annotations

from msgspec import Struct

from qalab.analysis.diff import Change, Diff
from qalab.analysis.paired import ALPHA
from qalab.analysis.repeats import Tries
from qalab.core.plurals import plural
from qalab.core.verdict import Outcome
from qalab.reports.wording import check_name, passes

Row = tuple[str, str, str]
"""A case, some of its checks, and what became of them."""


class Group(Struct, frozen=True):
    title: str
    rows: list[Row]


def conclusion(diff: Diff) -> tuple[str, Outcome | None]:
    """In a few words, with the outcome whose colour it takes. Too little evidence never reads as no change."""
    if diff.paired.conclusion == "worse" and diff.worse_at_best:
        return "Worse", Outcome.FAIL
    own = [conclusion(each)[1] for each in diff.by_variant.values()]
    if fallen := own.count(Outcome.FAIL):
        return f"Worse in {plural(fallen, 'variant')}", Outcome.FAIL
    is_unsure = diff.lacks_evidence or diff.is_too_small or diff.could_hide_fall or Outcome.INCONCLUSIVE in own
    if is_unsure or diff.paired.conclusion == "worse":
        return "Inconclusive", Outcome.INCONCLUSIVE
    return ("Better", Outcome.PASS) if diff.paired.conclusion == "better" else ("No detectable change", None)


def _points(share: float, sign: str = "") -> str:
    points = share * 100
    digits = 0 if abs(points) >= 3 else 1 if abs(points) >= 0.1 else 2
    return f"{round(points, digits):{sign}g}" if round(points, digits) else "0"


def finding(diff: Diff) -> str:
    """What follows the conclusion."""
    paired = diff.paired
    if paired.delta is None or paired.low is None or paired.high is None:
        return "no case is decided, and unedited, on both sides."
    size = _points(abs(paired.delta))
    moved = f"{'rose' if paired.delta > 0 else 'fell'} {size} point{'' if size == '1' else 's'}"
    p_value = "p < 0.001" if paired.p_value < 0.001 else f"p = {paired.p_value:.{3 if paired.p_value < 0.1 else 2}f}"
    bounds = f"95% interval {_points(paired.low, '+')} to {_points(paired.high, '+')}"
    cases = plural(paired.cases, "paired case")
    scope = " over all variants" if diff.by_variant else ""
    return f"the pass rate{scope} {moved if paired.delta else 'did not move'} ({bounds}; {p_value}; {cases})."


def caveats(diff: Diff) -> list[str]:
    paired, lines = diff.paired, []
    if diff.detector_changed:
        lines.append(f"Some {diff.detector_advice}.")
    if diff.unpaired and (diff.lacks_evidence or diff.could_hide_fall):
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in diff.unpaired.items())
        advice = " Renew the baseline if the edits are meant." if diff.edited else ""
        lines.append(f"Too many cases could not be compared: {reasons}.{advice}")
    elif diff.is_too_small and paired.cases:
        lines.append("The cases are so few that no fall could be significant.")
    if paired.conclusion == "worse" and diff.unseen_share and not diff.worse_at_best:
        lines.append("The inconclusive trials could make up for the fall.")
    elif paired.conclusion != "worse" and diff.worse_at_worst:
        lines.append("Missing evidence could hide a fall.")
    elif diff.unsure:
        lines.append(f"Missing evidence or an edit could hide a regression in {plural(len(diff.unsure), 'case')}.")
    if paired.more_cases is not None and paired.change_sought is not None:
        change = f"change of {_points(paired.change_sought)} points"
        lines.append(
            f"About {plural(paired.more_cases, 'more case')} would settle whether there is a {change}."
            if paired.more_cases > 1
            else f"A {change} would probably have shown by now."
        )
    if paired.alpha < ALPHA:
        lines.append(f"With several variants tested, p must be under {paired.alpha:.2g}.")
    return lines


def variant_findings(diff: Diff) -> list[tuple[str, str]]:
    """Each variant against its own baseline: in the mean over them, one's gain can hide another's fall."""
    return [(name, f"{conclusion(own)[0]}: {finding(own)}") for name, own in diff.by_variant.items()]


def counts(diff: Diff) -> str:
    return "Verdicts: " + ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in diff.counts.items()) + "."


def kind_of(change: Change) -> str:
    """What explains it, if anything does, or else its transition."""
    if change.detector_changed:
        return "detector_changed"
    if change.edited:
        return "edited"
    return "regression" if change.regression else change.transition


def groups(diff: Diff) -> list[Group]:
    """The kinds of change that occur, gravest first. Each verdict is in one group only."""
    flaky, reread = set(diff.flaky), set(diff.detector_changed)
    alike: dict[tuple[str, str, str], list[Change]] = {}
    for change in diff.changes:
        if not change.edited:
            kind = kind_of(change)
            if kind == change.transition and change.case in flaky:
                kind = "flaky"
            case = f"{change.case} ({change.variant})" if change.variant else change.case
            became = f"{_side(change.before_tries)} -> {_side(change.after_tries)}"
            alike.setdefault((kind, case, became), []).append(change)
    rows: dict[str, list[Row]] = {}
    for (kind, case, became), changes in alike.items():
        checks = ", ".join(check_name(change.check, change.target, change.turn) for change in changes)
        reason = f": {changes[0].reason}" if changes[0].reason else ""
        rows.setdefault(kind, []).append((case, checks, became + reason))
    moved = {change.case for change in diff.changes}
    rows.setdefault("flaky", []).extend((case, "", "") for case in diff.flaky if case not in moved)
    rows["edited"] = [(case, "", "") for case in diff.edited]
    rows["undecided"] = [(case, "", "") for case in diff.undecided if case not in reread]
    titles = {
        "regression": "Regressions",
        "newly_failing": "Newly failing",
        "flaky": "Flaky, so not counted as regressions",
        "newly_inconclusive": "Newly inconclusive",
        "detector_changed": "Our detector changed, so not compared",
        "edited": "Edited, so not compared",
        "undecided": "Undecided on one side, so not in the test",
        "newly_passing": "Newly passing",
        "introduced": "Introduced",
        "removed": "Removed",
    }
    return [
        Group(f"{title} ({plural(len({case for case, _, _ in listed}), 'case')})", listed)
        for kind, title in titles.items()
        if (listed := rows.get(kind))
    ]


def _side(tries: Tries | None) -> str:
    if tries is None:
        return "absent"
    return str(tries.outcome) if tries.total == 1 else passes(tries)
