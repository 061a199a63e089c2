"""An expected answer that is a date. A spreadsheet keeps the day of a typed date, and loses its spelling."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qalab.core.errors import Cause
from qalab.core.patterns import lazy_pattern
from qalab.core.subject import Subject
from qalab.core.verdict import Finding
from qalab.language.matching import excerpt

if TYPE_CHECKING:
    from qalab.language.dates import Date

REWRITTEN = "expected_is_spreadsheet_date"
"""In a case's metadata."""
_MIDNIGHT = lazy_pattern(r"[ T]0?0:00(?::00)?\Z")
_DASHED = lazy_pattern(r"(\d\d?)-([A-Za-z]{3})(?:-(\d\d)?(\d\d))?")
_SAVED = lazy_pattern(rf"\d+[/.]\d+[/.]\d+|\d\d?-\d\d?-\d{{4}}|{_DASHED.pattern}|[\d/.-]+{_MIDNIGHT.pattern}")
_ISO = lazy_pattern(r"\d{4}-\d\d-\d\d")
_LONGEST = 40


def may_be_rewritten(cell: str, table: Path) -> bool:
    """2026-03-01 is how a workbook's date cell is read. In a CSV file, it is taken to be as it was typed."""
    if _ISO.fullmatch(cell := cell.strip()):
        return table.suffix.lower() == ".xlsx"
    return bool(_SAVED.fullmatch(cell) and as_date(cell))


def as_date(text: str) -> Date | None:
    """The day, if the text is one and nothing else."""
    if len(text) > _LONGEST:
        return None
    from qalab.language.dates import find_dates  # Its patterns are slow to compile, and few runs need them.

    text = _MIDNIGHT.sub("", text.strip().rstrip("."))
    if dashed := _DASHED.fullmatch(text):
        day, month, century, year = dashed.groups()
        text = f"{day} {month.title()}" + (f" {century or 20}{year}" if year else "")
    return next((date for date in find_dates(text) if date.span == (0, len(text)) and all(date.readings[0][1:])), None)


def mentions(text: str, wanted: Date | None) -> Iterator[tuple[int, bool]]:
    """Where the text may name that day, and whether it surely does."""
    if wanted is None:
        return
    from qalab.language.dates import find_dates

    for date in find_dates(text):
        pairs = [(one, other) for one in date.readings for other in wanted.readings]
        if any(one[1:] == other[1:] and (one[0] == other[0] or None in (one[0], other[0])) for one, other in pairs):
            yield date.span[0], all(one == other for one, other in pairs)


def respelled(subject: Subject) -> Finding | None:
    """For a check on exact text that is about to fail: the reply may have the date just as it was typed."""
    expected = subject.case.expected or ""
    if not (subject.case.metadata.get(REWRITTEN) and any(mentions(subject.reply.text, as_date(expected)))):
        return None
    problem = f"a spreadsheet may have rewritten the date {excerpt(expected)}, and the reply spells it another way"
    return Finding.inconclusive(Cause.UNDECIDED, f"{problem}. Use gives_answer, which compares dates by value")
