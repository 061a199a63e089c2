"""Finds dates, however they are written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from msgspec import Struct

from qalab.language.matching import Span
from qalab.language.sentences import plain

MONTHS = "january february march april may june july august september october november december".split()
_NAMES = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS if month != "may")
_MONTH = rf"\b(?P<month>(?i:{_NAMES}|sept)|May|MAY|(?<=\d\s)may(?=,?\s\d{{4}})|may(?=\s\d\d?(?:st|nd|rd|th|\s?,)))\b\.?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_ORDINAL = r"(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:1\d|20)\d\d)(?!\d|[.,]\d)"
_UNTIL = r"\s?(?:[-–]|to|and|or|through)\s?"
_LINE = re.compile(r"[^\n]+")
_MONTH_STARTS = "|".join(month[:3] for month in MONTHS)
_ANY_MONTH = re.compile(_MONTH_STARTS)
_SIGN = re.compile(
    rf"\d(?:[-/.]\d\d?[-/.]\d|(?<=\s[12])\d\d\d\b|(?:st|nd|rd|th)?(?: of)? (?i:{_MONTH_STARTS})"
    rf"|(?:(?<=[A-Za-z.]\s\d)(?:\d?(?:st|nd|rd|th)?\b)))"
)
"""What every form has, and is quick to look for."""
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?<![\w-]){_YEAR}[-/](?P<month>1[0-2]|0?[1-9])[-/](?P<day>{_DAY})(?!\d)",
        rf"(?<![\w./-])(?P<either>{_DAY})(?P<mark>[-/.])(?P<other>{_DAY})(?P=mark)(?:{_YEAR}|(?<=/)(?P<short>\d\d)\b)",
        rf"(?<![\w:.$-])(?P<day>{_DAY}){_ORDINAL}(?:{_UNTIL}(?P<last>{_DAY}){_ORDINAL})?(?: of)? {_MONTH}"
        rf"(?! {_DAY}\b)(?:\s?,? {_YEAR})?",
        rf"{_MONTH} (?:the )?(?P<day>{_DAY}){_ORDINAL}(?![:.,]\d\d?\b|%)"
        rf"(?:{_UNTIL}(?P<last>{_DAY}){_ORDINAL}(?![:.]\d))?(?:\s?,? ?{_YEAR})?",
        rf"{_MONTH}(?:,| of)? {_YEAR}",
        rf"(?<!ending )(?<!ends )(?i:\b(?:in|since|until|year) ){_YEAR}\b"
        r"(?! ?(?:%|[a-z]+s\b(?<!was)(?<!has)(?<!is)(?<! as)))",
    )
]

YearMonthDay = tuple[int | None, int | None, int | None]
"""Each is None where it is not given."""


class Date(Struct, frozen=True):
    """03/04/2025 has two readings."""

    readings: tuple[YearMonthDay, ...]
    span: Span

    def days(self, usual_year: int) -> Iterator[int]:
        """Its place in the calendar, if it is one day."""
        for year, month, day in self.readings:
            if month and day:
                yield date(year or usual_year, month, 1).toordinal() + day - 1


def find_dates(source: str) -> list[Date]:
    return [
        Date(each.readings, (line.start() + each.span[0], line.start() + each.span[1]))
        for line in _LINE.finditer(plain(source))
        if _SIGN.search(line[0])
        for each in _in_line(line[0])
    ]


@lru_cache(maxsize=1024)
def _in_line(text: str) -> tuple[Date, ...]:
    found: list[Date] = []

    def take(match: re.Match[str]) -> str:
        found.extend(_dates(match))
        return "_" * len(match[0])  # What one form has read, a vaguer one must not read again.

    names_a_month = _ANY_MONTH.search(text.lower())
    for form in _FORMS:
        if (names_a_month or _MONTH not in form.pattern) and _SIGN.search(text):
            text = form.sub(take, text)
    return tuple(sorted(found, key=lambda each: each.span))


def _dates(match: re.Match[str]) -> Iterator[Date]:
    parts = {name: value for name, value in match.groupdict().items() if value}
    year = int(parts["year"]) if "year" in parts else 2000 + int(parts["short"]) if "short" in parts else None
    span = (match.start("year") if parts.keys() == {"year"} else match.start(), match.end() - match[0].endswith("."))
    if "either" in parts:
        first, second = int(parts["either"]), int(parts["other"])
        if readings := tuple((year, month, day) for month, day in ((first, second), (second, first)) if month <= 12):
            yield Date(readings, span)
        return
    month = _month(parts["month"]) if "month" in parts else None
    days: list[int | None] = [int(parts[name]) for name in ("day", "last") if name in parts]
    for day in days or [None]:
        yield Date(((year, month, day),), span)


def _month(written: str) -> int:
    return int(written) if written.isdigit() else [name[:3] for name in MONTHS].index(written[:3].lower()) + 1
