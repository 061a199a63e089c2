"""The figures of a reply or a source in one form, so that they can be reckoned with."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import islice, pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.tool_names import name_words
from qalab.language.dates import find_dates
from qalab.language.durations import find_durations, keyed_minutes
from qalab.language.figures import Figure, find_figures, without_numbering
from qalab.language.matching import Span
from qalab.language.references import terms
from qalab.language.sources import Source, clause_round, is_identifier, is_money

MAX_FIELDS = 200
_PERCENT = frozenset({"percent", "percentage", "pct", "apr", "apy"})
_IN_CODE = re.compile(r"[A-Za-z\d][-:/]$|#$")
_JOINS = re.compile(r"[ ,*]{1,3}(?:and )?")
_PER_BATCH = re.compile(r"per_?([1-9]\d{1,8})", re.IGNORECASE)
_HOURS_BEFORE = re.compile(r"\b(\d{1,2}) ?h $")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S{0,16}")

Kind = Literal["number", "amount", "percentage", "duration", "date"]


class Quantity(Struct, frozen=True):
    """A figure. A duration is `value` units of `unit` minutes each, and a date is its day in the calendar.

    One of a reply has `spans`: two for "1 hour 22 minutes". One of a source has the terms that it is `about`.
    """

    kind: Kind
    value: float
    unit: float = 1
    spans: tuple[Span, ...] = ()
    about: frozenset[str] = frozenset()

    @property
    def size(self) -> float:
        return self.value * self.unit


def in_text(text: str, figures: Sequence[Figure], year: int) -> list[Quantity]:
    """In their order. `year` is that of a date which gives none."""
    dates = find_dates(text)
    found = [Quantity("date", day, spans=(each.span,)) for each in dates for day in islice(each.days(year), 1)]
    found += _durations(text)
    taken = {
        at for span in (*(each.span for each in dates), *(s for q in found for s in q.spans)) for at in range(*span)
    }
    for figure in without_numbering(text, list(figures)):
        start = figure.span[0]
        in_code = figure.kind == "number" and _IN_CODE.search(text, max(start - 2, 0), start)
        is_divisor = text[start - 1 : start] == "/"
        if figure.kind != "time" and start not in taken and (is_divisor or not in_code):
            found.append(Quantity(figure.kind, figure.values[0], spans=(figure.span,)))
    return sorted(found, key=lambda each: each.spans[0])


def _durations(text: str) -> list[Quantity]:
    found: list[Quantity] = []
    for each in (each for each in find_durations(text) if each.count):
        assert each.count
        unit, last = _unit(min(each.minutes) / each.count), found[-1] if found else None
        if last and last.unit > 1.5 * unit and _JOINS.fullmatch(text, last.spans[-1][1], each.span[0]):
            found[-1] = Quantity("duration", round(last.size / unit) + each.count, unit, (*last.spans, each.span))
        elif unit == 1 and (hours := _HOURS_BEFORE.search(text, max(each.span[0] - 6, 0), each.span[0])):
            found.append(Quantity("duration", 60 * int(hours[1]) + each.count, spans=(hours.span(), each.span)))
        else:
            found.append(Quantity("duration", each.count, unit, (each.span,)))
    return found


def _unit(minutes: float) -> float:
    """Lengths are kept to a thousandth of a minute, which is too coarse for a second."""
    return round(minutes) or 1 / 60


@lru_cache(maxsize=64)
def in_source(source: Source, year: int) -> list[Quantity]:
    """Its figures; the total and the mean of each key that recurs; and the time between its timestamps."""
    found: list[Quantity] = []
    columns: defaultdict[str, list[Quantity]] = defaultdict(list)
    for key, value in islice(source.keyed, MAX_FIELDS):
        if isinstance(value, str):
            found += _in_prose(value[:2000], key, year)
        elif value and not is_identifier(key):
            found.append(field := _field(key, value))
            columns[key].append(field)
            if batch := _PER_BATCH.search(key):
                found.append(replace(field, value=value / int(batch[1])))
    gaps = list(_gaps(source))
    # Where each record has a start and an end, every second gap is a record's length.
    for column in (*columns.values(), gaps[::2]):
        if len(column) > 1:
            first, total = column[0], sum(each.value for each in column)
            found += (
                Quantity(first.kind, each, first.unit, about=first.about) for each in (total, total / len(column))
            )
    return found + gaps


def _in_prose(text: str, key: str, year: int) -> Iterator[Quantity]:
    if is_identifier(key) or not any(map(str.isdigit, text)):
        return
    for each in islice(in_text(text, find_figures(text), year), MAX_FIELDS):
        yield Quantity(each.kind, each.value, each.unit, about=terms(f"{key} {clause_round(text, each.spans[0])}"))


def _field(key: str, value: float) -> Quantity:
    words, about = name_words(key), terms(key)
    own = words[: words.index("per")] if "per" in words else words
    if unit := next(filter(None, (keyed_minutes(word, 60_000) for word in reversed(own))), None):
        return Quantity("duration", value, unit / 60_000, about=about)
    if not _PERCENT.isdisjoint(words):
        return Quantity("percentage", value, about=about)
    return Quantity("amount" if is_money(key) else "number", value, about=about)


def _gaps(source: Source) -> Iterator[Quantity]:
    moments = []
    for written in _MOMENT.findall(source.prose)[:MAX_FIELDS]:
        with suppress(ValueError):
            moments.append(datetime.fromisoformat(written))
    for first, second in pairwise(moments):
        if (first.tzinfo is None) == (second.tzinfo is None) and first != second:
            yield Quantity("duration", abs((second - first).total_seconds()) / 60)
