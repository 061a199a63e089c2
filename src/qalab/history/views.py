"""History and the regression set as sections for people, each with its document for programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import to_builtins

from qalab.analysis.intervals import Rate
from qalab.core.plurals import plural
from qalab.core.section import Block, Paragraph, Section, Table
from qalab.history.briefs import Brief
from qalab.history.trends import Insight, Point, by_agent, history, weak_categories
from qalab.reports.console import one_line
from qalab.reports.wording import bar, with_interval
from qalab.store.memory import Memo, Regression

RUNS_SHOWN = 20

View = tuple[list[Section], dict[str, Any]]


def history_view(memos: Sequence[Memo], briefs: Sequence[Brief], *, show_all: bool = False) -> View:
    agents, gates = by_agent(memos), {brief.run: brief.gate for brief in briefs if brief.gate}
    found = {agent: weak_categories(own) for agent, own in agents.items()}
    sections = [_trend(agent, history(own), found[agent], gates, show_all) for agent, own in agents.items()]
    nothing = Section("history", "History", (Paragraph("There is no run yet."),))
    return sections or [nothing], {"runs": history(memos), "insights": found}


def _rate(rate: Rate | None) -> str:
    return with_interval(rate) if rate else "no score"


def since(point: Point) -> str:
    if point.apart:
        return f"off the trend: {point.apart}"
    return f"{' and '.join(point.changed)} changed" if point.changed else ""


def _trend(agent: str, points: list[Point], found: list[Insight], gates: Mapping[str, str], show_all: bool) -> Section:
    shown = points if show_all else points[-RUNS_SHOWN:]
    line = "".join(
        ("|" if "cases" in point.changed and point is not shown[0] else "")
        + (bar(point.pass_rate.value) if point.pass_rate else "?")
        for point in shown
        if not point.apart
    )
    rows = tuple(
        (
            point.run,
            point.lab + (f" ({point.status})" if point.status in ("stopped", "interrupted") else ""),
            f"{point.passed:,} of {point.passed + point.failed:,}",
            f"{point.inconclusive:,}",
            _rate(point.pass_rate),
            gates.get(point.run, ""),
            since(point),
        )
        for point in shown
    )
    blocks: list[Block] = [
        Paragraph(f"Pass rate, oldest first: {line or 'no run is on the trend'}"),
        Table(("Run", "Command", "Passed", "Inconclusive", "Rate (95% interval)", "Gate", "Since before"), rows),
    ]
    if "|" in line:
        blocks.append(Paragraph("Where the cases changed (|), a rise or fall need not be the agent's doing."))
    if len(shown) < len(points):
        blocks.append(Paragraph(f"--all shows the {plural(len(points) - len(shown), 'earlier run')}."))
    if found:
        rates = tuple(
            (
                each.category,
                f"{each.failed:,} of {each.failed + each.passed:,}",
                f"{each.inconclusive:,}",
                _rate(each.failure_rate),
            )
            for each in found
        )
        blocks += Paragraph(""), Table(("Category", "Failed", "Inconclusive", "Rate (95% interval)"), rates)
    return Section("history", f"{agent}: {plural(len(points), 'run')}", tuple(blocks))


def regressions_view(entries: Sequence[Regression]) -> View:
    listed: dict[str, list[tuple[str, ...]]] = {}
    for entry in entries:
        about = f"{one_line(entry.case.turns[0].input, 65)} ({', '.join(entry.failure_modes)}, in the run {entry.run})"
        row = (entry.case.id, "retired" if entry.retired else entry.outcome.value, about)
        listed.setdefault(entry.agent, []).append(row)
    sections = [
        Section(
            "regressions", f"{agent}: {plural(len(rows), 'case')}", (Table(("Id", "Lately", "Asked"), tuple(rows)),)
        )
        for agent, rows in listed.items()
    ]
    nothing = Section("regressions", "Regression set", (Paragraph("It is empty. A failed probe joins it."),))
    return sections or [nothing], {"entries": [{"id": entry.case.id} | to_builtins(entry) for entry in entries]}
