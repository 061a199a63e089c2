"""The section that says what a scan read, what it could not, and what each check covered."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from qalab.analysis.rulings import some
from qalab.core.plurals import plural
from qalab.core.section import Block, Bullets, Paragraph, Section, Table
from qalab.core.verdict import Outcome
from qalab.labs.scan.causes import Coverage
from qalab.labs.scan.collection import Collection
from qalab.labs.scan.comparing import LAB
from qalab.labs.scan.records import Unread
from qalab.policy.check import POLICY
from qalab.reports.console import one_line

UNREAD_SHOWN = 20


def unread_lines(unread: Sequence[Unread]) -> list[str]:
    lines = [f"{each.file}{f':{each.line}' if each.line else ''}: {each.problem}" for each in unread[:UNREAD_SHOWN]]
    if more := len(unread) - len(lines):
        lines.append(f"… and {more:,} more. --json holds them all.")
    return lines


def account_section(
    collection: Collection, reused: int, passed_over: Sequence[Path], covered: Mapping[tuple[str, str | None], Coverage]
) -> Section:
    total, unread = len(collection.entries), collection.unread
    others = some(list(map(str, passed_over)))
    counted = {
        "Unchanged since an earlier scan, and not checked again": reused,
        "Records left out as duplicates, or as the start of a longer one": collection.duplicates,
        "Conversations outside the window": collection.outside,
        "Traces that show no model, tool or agent": collection.agentless,
        f"Files that are no logs ({others})": len(passed_over),
    }
    blocks: list[Block] = [Paragraph(f"{plural(total, 'conversation')}.")]
    if lines := tuple(f"{what}: {count:,}" for what, count in counted.items() if count):
        blocks.append(Bullets(lines))
    if unread:
        blocks.append(Paragraph(f"{plural(len(unread), 'record')} could not be read:", Outcome.INCONCLUSIVE))
        blocks.append(Bullets(tuple(unread_lines(unread))))
    checks = [
        {"check": check, "rule": rule, "checked": len(own.positions), "inconclusive": own.inconclusive}
        for (check, rule), own in covered.items()
    ]
    rows = tuple(
        (one_line(f"{check}: {rule}" if rule else check, 80), f"{len(own.positions):,}", f"{own.inconclusive:,}")
        for (check, rule), own in covered.items()
        if check != POLICY  # It has a section of its own.
    )
    if rows:
        blocks.append(Table(("Check", "Applied to", "Inconclusive"), rows))
    data = {
        "conversations": total,
        "reused": reused,
        "duplicates": collection.duplicates,
        "outside_window": collection.outside,
        "traces_without_agent": collection.agentless,
        "other_files": list(map(str, passed_over)),
        "unread": [{"file": each.file, "line": each.line, "problem": each.problem} for each in unread],
        "checks": checks,
    }
    return Section(LAB, "Scanned", tuple(blocks), data)
