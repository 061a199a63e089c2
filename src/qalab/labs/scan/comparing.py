"""Compares two scans by cause. Their conversations differ, so no case is paired with another."""

from __future__ import annotations

from msgspec import Struct

from qalab.analysis.findings import Group
from qalab.analysis.paired import ALPHA, chance_of_more
from qalab.core.errors import ConfigError
from qalab.core.json_data import items
from qalab.core.plurals import plural
from qalab.core.section import Paragraph, Section, Table
from qalab.core.verdict import Outcome
from qalab.reports.findings import findings_of
from qalab.reports.result import Result
from qalab.reports.wording import percent

LAB = "scan"
CHANGES = "changes"
_ORDER = ("new", "grew", "newly checked", "cannot tell", "no change shown", "fell", "gone", "no longer checked")


class Side(Struct, frozen=True):
    """One cause in one scan: its `count` among the conversations `checked`, some of them `inconclusive`."""

    count: int
    checked: int
    inconclusive: int

    def __str__(self) -> str:
        if not self.checked:
            return "not checked"
        undecided = f", {self.inconclusive:,} inconclusive" if self.inconclusive else ""
        return f"{self.count:,} of {self.checked:,} ({percent(self.count / self.checked, of_a_fault=True)}){undecided}"


class Change(Struct, frozen=True):
    """How the cause of this `name` has changed."""

    name: str
    change: str
    before: Side
    after: Side


def check_is_scan(result: Result) -> None:
    if result.run.lab != LAB:
        raise ConfigError(f"the run {result.run.id} is no scan, and a scan is compared only with another")


def compare_scans(before: Result, after: Result) -> Section:
    """Its first block says whether anything is new or grew, as its outcome."""
    for result in (before, after):
        check_is_scan(result)
    old, new = ({group.name: group for group in findings_of(result)} for result in (before, after))
    causes, changes = new | old, []
    for name, group in causes.items():
        sides = _side(before, group, old), _side(after, group, new)
        # The more causes there are, the likelier one moves by luck, so they share the one chance in twenty.
        changes.append(Change(name, _change(*sides, ALPHA / len(causes)), *sides))
    changes.sort(key=lambda each: (_ORDER.index(each.change), -each.after.count, each.name))
    fresh, grown, unknown = (sum(each.change == word for each in changes) for word in ("new", "grew", "cannot tell"))
    words = f"New causes: {fresh}. Causes that grew: {grown}."
    if is_unfinished := any(each.summary.trials < each.run.planned for each in (before, after)):
        words += " One scan is unfinished."
    if after.run.unread:
        words += f" The later scan could not read {plural(after.run.unread, 'record')}."
    is_open = is_unfinished or unknown or after.run.unread
    outcome = Outcome.FAIL if fresh or grown else Outcome.INCONCLUSIVE if is_open else Outcome.PASS
    rows = tuple((each.name, each.change, str(each.before), str(each.after)) for each in changes)
    table = [Table(("Cause", "Change", "Before", "After"), rows)] if rows else []
    data = {"before": before.run.id, "outcome": outcome, "causes": changes}
    return Section(CHANGES, f"Since the scan {before.run.id}", (Paragraph(words, outcome), *table), data)


def _side(result: Result, cause: Group, groups: dict[str, Group]) -> Side:
    if own := groups.get(cause.name):
        return Side(own.count, own.checked, own.inconclusive)
    for each in items(next((each.data for each in result.sections if each.name == LAB), None), "checks"):
        if (each["check"], each["rule"]) == (cause.check, cause.rule):
            return Side(0, each["checked"], each["inconclusive"])
    return Side(0, 0, 0)


def _change(before: Side, after: Side, alpha: float) -> str:
    """A change that more inconclusive conversations on one side could explain is not shown."""
    if not (before.checked and after.checked):
        return "newly checked" if after.checked else "no longer checked"

    def is_more(one: Side, other: Side, hidden: int = 0) -> bool:
        return chance_of_more((other.count + hidden, other.checked), (one.count, one.checked)) < alpha

    def hidden(side: Side, elsewhere: Side) -> int:
        """The inconclusive ones beyond the share that the other scan has too."""
        return max(side.inconclusive - round(elsewhere.inconclusive / elsewhere.checked * side.checked), 0)

    if not before.count and before.inconclusive <= before.checked / 2:
        return "new"
    if is_more(after, before):
        return "grew" if is_more(after, before, hidden(before, after)) else "cannot tell"
    if after.inconclusive > after.checked / 2 or before.inconclusive > before.checked / 2:
        return "cannot tell"
    if is_more(before, after) and not is_more(before, after, hidden(after, before)):
        return "cannot tell"
    return "gone" if not after.count else "fell" if is_more(before, after) else "no change shown"
