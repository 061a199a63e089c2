"""A scan's findings, as the section that every report draws."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import zip_longest

from qalab.analysis.findings import Example, Group
from qalab.core.codec import decode
from qalab.core.plurals import plural
from qalab.core.section import Block, Listing, Paragraph, Section, Table
from qalab.core.verdict import Outcome
from qalab.reports.result import FINDINGS, Result
from qalab.reports.wording import bar, with_interval
from qalab.store.database import Store

CAUSES_WITH_EXAMPLES = 10


def findings_of(result: Result) -> list[Group]:
    """Empty for a run that is no scan."""
    return decode(list[Group], [each for each in result.findings if "steps" in each])


def names_by_case(result: Result) -> dict[str, list[str]]:
    names: defaultdict[str, list[str]] = defaultdict(list)
    for finding in result.findings:
        for case in finding["cases"]:
            names[case].append(finding["name"])
    return dict(names)


def positions_to_show(result: Result, most: int) -> list[int]:
    """Of a large scan: failures from each cause in turn, then some that are inconclusive, and some that pass."""
    rounds = zip_longest(*(group.steps for group in findings_of(result)))
    chosen = list(dict.fromkeys(step.position for steps in rounds for step in steps if step))[: most * 3 // 4]
    with closing(Store(result.home)) as store:
        for outcome, share in ((Outcome.INCONCLUSIVE, 2), (Outcome.PASS, 1)):
            rest, room = "AND outcome = ? ORDER BY position LIMIT ?", (most - len(chosen)) // share
            chosen += (row[0] for row in store.select_trials(result.run.id, "position", rest, outcome.value, room))
    return chosen


def findings_section(groups: Sequence[Group]) -> Section:
    if not groups:
        return Section(FINDINGS, "Findings", (Paragraph("No check found a fault."),), [])
    has_trend = any(group.trend for group in groups)
    columns = ("Cause", "Conversations", "Rate (95% interval)", *(["Trend"] if has_trend else []))
    cells = ((each.name, _count(each), with_interval(each.rate, of_a_fault=True), _trend(each)) for each in groups)
    rows = tuple(row[: len(columns)] for row in cells)
    examples = (block for group in groups[:CAUSES_WITH_EXAMPLES] for block in _examples(group))
    return Section(FINDINGS, "Findings", (Table(columns, rows), *examples), list(groups))


def _count(group: Group) -> str:
    undecided = f", {group.inconclusive:,} inconclusive" if group.inconclusive else ""
    return f"{group.count:,} of {group.checked:,}{undecided}"


def _trend(group: Group) -> str:
    rates = [each.count / each.checked if each.checked else None for each in group.trend]
    top = max(filter(None, rates), default=1)
    bars = "".join("·" if rate is None else bar(rate / top) for rate in rates)
    return f"{bars} {group.direction or ''}".strip()


def _examples(group: Group) -> Iterator[Block]:
    yield Paragraph(f"{group.name} ({plural(group.count, 'conversation')})", Outcome.FAIL)
    yield Listing("\n\n".join(map(_example, group.examples)))


def _example(example: Example) -> str:
    lines = (f"{'>' if line.at_fault else ' '} {line.role}: {line.text}" for line in example.lines)
    return "\n".join([f"{example.case}: {example.reason}", *lines])
