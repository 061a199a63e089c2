"""The figures of a reply or a source in one form, so that they can be compared and reckoned with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.tool_names import name_words
from qalab.language.contacts import Contact
from qalab.language.dates import Date, YearMonthDay, find_dates
from qalab.language.durations import HOUR, Duration, find_compact, find_durations
from qalab.language.figures import ROUGHLY, Figure, figures_outside, is_range, without_numbering
from qalab.language.matching import Span
from qalab.language.references import terms

Kind = Literal["number", "amount", "percentage", "duration", "date", "time", "elapsed"]
"""A source's `12:36` is a time of day, and may be an elapsed time too, which backs a duration."""

LEAP_YEAR = 2000
"""That of a date which gives none."""
WEEKDAYS = "mon tue wed thu fri sat sun".split()
WEEKDAY = r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|(?:s|nes|rs|ur)?days?|rs?)?\b"
MONEY = terms("price cost fee charge amount total subtotal balance refund payment due tax credit salary budget fare")
"""The words by which a bare number is known to be money."""
_NO_TOPIC = terms("price cost fee charge dollar euro pound usd amount total subtotal take come yes currently")
_REACH = 120
_BREAK = re.compile(r"[.!?;,](?=\s|$)|\n|\s(?:and|but|while|whereas|or)\s")
_WEEKDAY_BEFORE = re.compile(rf"{WEEKDAY}\.?,?[ (]{{1,4}}(?:the )?$", re.IGNORECASE)
_DECIMALS = re.compile(r"\d[.,](\d{1,2}|(?<=0\.)\d+|(?<=\.)\d{3,})(?!\d)")
_SCALED = re.compile(r"\d ?(?:[kmb]\b|bn|[a-z]+illion|thousand)", re.IGNORECASE)
_IN_CODE = re.compile(r"(?<=[A-Za-z][-:/.])|(?<=\d[-:.])|\d+(?:\(|s\b|e-?\d|\.\d+\.\d)")
_OFFSET = re.compile(r"(?<=:\d\d:\d\d[-+])")
_JOINS = re.compile(r"[ ,T]{0,3}(?:and )?")
_CLOCK = re.compile(r"(\d+)(?:[:.](\d\d))?\s?([ap])?", re.IGNORECASE)
_JSON_KEY = re.compile(r'"(\w{1,40})":\s{0,3}"?-?$')
_COUNTED = re.compile("business|working|night", re.IGNORECASE)
_NO_NOUN = ("pound", "quid", "each")


class Quantity(Struct, frozen=True, gc=False):
    """A figure, with a value for each way of reading it.

    A duration is in minutes, and is written in a `unit` of so many. A time is in minutes from midnight, and a date is
    its day in the calendar. `step` is what it is rounded to, or 0 for "a week", which has no figure.
    """

    kind: Kind
    values: tuple[float, ...]
    span: Span = (0, 0)
    step: float = 1
    unit: float = 1
    is_rough: bool = False
    noun: str = ""
    """What a number counts, or which days a duration does."""
    currency: str | None = None
    readings: tuple[YearMonthDay, ...] = ()
    weekday: int | None = None
    moment: float | None = None
    """For a time whose day is known, the minutes since the calendar began."""
    about: str = ""
    """The words that say what it is: its clause, or its key and the name of its record."""
    is_field: bool = False
    """Its unit goes unsaid, so its kind is only what its key suggests."""

    @property
    def value(self) -> float:
        return self.values[0]

    @property
    def count(self) -> float:
        """The number that is written."""
        return self.values[0] / self.unit

    @property
    def is_moment(self) -> bool:
        return self.kind in ("date", "time")

    @property
    def is_term(self) -> bool:
        """Whether it is the sort of figure that terms are stated in."""
        return self.kind in ("amount", "percentage", "duration") and self.step > 0

    @property
    def is_long(self) -> bool:
        """Whether it has three digits that matter."""
        return self.value >= 100 * self.roundness

    @property
    def is_day(self) -> bool:
        return self.kind == "date" and all(day for _, _, day in self.readings)

    @property
    def roundness(self) -> float:
        """The roundest step, in its unit, that it is a multiple of: 10 for $1,250.00."""
        if self.is_moment:
            return 1 if self.kind == "date" else next(each for each in (30, 15, 5, 1) if self.value % each == 0)
        return max(_roundest(self.count) * self.unit, self.unit if self.count % 1 == 0 else self.step)

    @property
    def slack(self) -> float:
        """How far the true value may be from it."""
        if self.is_moment:
            return 0
        if self.is_rough:
            return max(min(self.step, self.value / 5) * 0.99, min(self.roundness * 2.5, self.value / 20))
        is_exact = self.kind in ("amount", "number") and self.step == 1 and self.value < 100
        return 0.005 if is_exact else min(self.step * 0.5001, self.value / 10)

    @property
    def neighbourhood(self) -> tuple[float, float]:
        """The values that it might have been written for by mistake."""
        if reach := {"date": 20, "time": 3 * HOUR}.get(self.kind):
            return self.value - reach, self.value + reach
        if self.kind == "amount":
            return self.value / 1.3, self.value * 1.3
        return max(min(self.value / 2, self.value - 3 * self.step), 0), max(self.value * 2, self.value + 3 * self.step)

    def is_near(self, value: float) -> bool:
        low, high = self.neighbourhood
        is_other_half = self.kind == "time" and abs(value - self.value) == 12 * HOUR
        return is_other_half or (value > 0 and low <= value <= high)

    def is_garbled(self, value: float) -> bool:
        """Whether it is that value with a digit wrong, two swapped or the point moved."""
        mine, theirs = (f"{each / self.step:.0f}" for each in (self.value, value))
        if self.is_moment or len(mine) < 2:
            return False
        if len(mine) != len(theirs):
            return mine.strip("0") == theirs.strip("0")
        wrong = sum(map(str.__ne__, mine, theirs))
        return wrong == 1 or (wrong == 2 and sorted(mine) == sorted(theirs))

    def read_as(self, other: Quantity) -> tuple[float, ...]:
        """Its values, if it can be of the other's kind. A field's 0.25 may be 25%, and its 3 may be three days."""
        if self.kind == other.kind:
            is_foreign = self.currency and other.currency and self.currency != other.currency
            return () if is_foreign else self.values
        if self.kind == "elapsed":
            return self.values if other.kind == "duration" else ()
        if other.kind == "number":
            return () if self.is_moment else (self.count,)
        is_bare = self.kind == "number" and not self.noun and other.kind != "duration"
        if other.is_moment or not (is_bare or (self.is_field and self.kind in ("number", "amount"))):
            return (self.count,) if self.is_field and other.kind == "amount" else ()
        if other.kind == "percentage" and self.value < 1:
            return self.value * 100, self.value
        return tuple(value * other.unit for value in self.values)

    def could_be(self, other: Quantity) -> bool:
        gaps = [abs(mine - theirs) for mine in self.read_as(other) for theirs in other.values]
        return bool(gaps) and (not min(gaps) or min(gaps) <= other.slack + 1e-9)

    def near(self, day: float) -> Quantity:
        """A date with no year, in the year that brings it nearest to this day."""
        if self.kind != "date" or any(year for year, _, _ in self.readings):
            return self
        year = date.fromordinal(int(day)).year
        days = [_days(self.readings, each) for each in (year, year + 1, year - 1)]
        return replace(self, values=min(days, key=lambda each: abs(each[0] - day)))


@lru_cache(maxsize=1024)
def _roundest(count: float) -> float:
    steps = (*(10.0**power for power in range(9, 0, -1)), 5, *(10.0**-power for power in range(7)))
    return next((step for step in steps if step <= count / 10 and round(count / step, 6) % 1 == 0), 0)


@lru_cache(maxsize=8192)
def topic(about: str) -> frozenset[str]:
    """The terms that say what a figure is of."""
    return frozenset(term for term in terms(about) if term.isalpha()) - _NO_TOPIC


def weekday(day: float) -> int:
    return int(day - 1) % 7


def find_quantities(text: str, contacts: Sequence[Contact], *, is_source: bool = False) -> list[Quantity]:
    """In their order. Both ends of "3-5 days" have the span of the whole.

    A source is given the benefit of each doubt: its `5m` is a number and a duration too.
    """
    found = [*map(on_date, find_dates(text)), *_durations(text, is_source)]
    taken = {
        at
        for each in found
        if not (_is_compact(text, each) and text[each.span[1] - 1] in "mM")
        for at in range(*each.span)
    }
    figures = without_numbering(text, figures_outside(text, contacts))
    for at, figure in enumerate(figures):
        start = figure.span[0]
        if start not in taken:
            read = _quantity(text, figure, figures[at - 1] if at else None, figures[at + 1 : at + 2])
            if is_source or not (_IN_CODE if read.kind == "number" else _OFFSET).match(text, start):
                found.append(read)
    return sorted((_described(text, each) if each.step else each for each in found), key=lambda each: each.span)


def on_date(written: Date) -> Quantity:
    return Quantity("date", _days(written.readings, LEAP_YEAR), written.span, readings=written.readings)


def _days(readings: Sequence[YearMonthDay], usual_year: int) -> tuple[float, ...]:
    return tuple(date(year or usual_year, month or 1, 1).toordinal() + (day or 1) - 1 for year, month, day in readings)


def _described(text: str, found: Quantity) -> Quantity:
    start, end = found.span
    named = _WEEKDAY_BEFORE.search(text, max(start - 20, 0), start) if found.is_day else None
    start = named.start() if named else start
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    line = before.rpartition("\n")[2]
    return replace(
        found,
        about=f"{_BREAK.split(line)[-1]} {_BREAK.split(after, 1)[0]}",
        is_rough=ROUGHLY.search(before[-24:]) is not None and not before.rstrip().endswith("~~"),
        weekday=WEEKDAYS.index(named[1].lower()) if named else None,
    )


def _quantity(text: str, figure: Figure, last: Figure | None, following: Sequence[Figure]) -> Quantity:
    """The 60 of "$25-60" and of `"price": 60` is an amount, and the 2 of "2-3 pm" is a time."""
    (start, end), kind = figure.span, figure.kind
    if kind == "number":
        key = _JSON_KEY.search(text, max(start - 50, 0), start) if text[end : end + 1] in ',"}\n' else None
        if (key and terms("".join(name_words(key[1])[-1:])) & MONEY) or (
            last and last.kind == "amount" and text[last.span[1] : start] in ("-", "–")
        ):
            kind = "amount"
        for high in following:
            is_hour = high.kind == "time" and figure.values[0] <= 12 and text[start:end].isdigit()
            if (is_hour or high.kind == "percentage") and text[end : high.span[0]] in ("-", "–", " and ", " to "):
                kind = high.kind if is_range(text, figure, high) else kind
    if kind == "time":
        return Quantity("time", _minutes_of_day(text[start:end]), figure.span)
    found = Quantity(kind, figure.values, figure.span, step=_step(text[start:end]), currency=figure.currency)
    if _SCALED.search(text, start, end):
        return replace(found, step=max(found.roundness, found.step))
    return replace(found, noun="" if figure.unit.lower().startswith(_NO_NOUN) or kind != "number" else figure.unit)


def _step(written: str) -> float:
    decimals = _DECIMALS.search(written)
    return 10.0 ** -len(decimals[1]) if decimals else 1


def _minutes_of_day(written: str) -> tuple[float, ...]:
    """With neither am nor pm, 7:30 has two readings."""
    clock = _CLOCK.match(written)
    assert clock
    hour, half = int(clock[1]), (clock[3] or "").lower()
    if hour > 12 or (written.startswith("0") and not half):
        hours = [hour % 24]
    else:
        hours = [hour % 12 + shift for name, shift in (("a", 0), ("p", 12)) if half in (name, "")]
    likeliest = sorted(hours, key=lambda each: abs(each - 13))
    return tuple(each * HOUR + int(clock[2] or 0) for each in likeliest)


def _durations(text: str, is_source: bool) -> Iterator[Quantity]:
    """The parts of "1 hour 22 minutes" are joined. A source gives the parts as well."""
    written = sorted((*find_durations(text), *find_compact(text)), key=lambda each: each.span)
    parts = [_duration(text, each) for each in written if min(each.minutes)]
    joined: list[Quantity] = []
    for part in parts:
        last = joined[-1] if joined else None
        if last and part.step and part.value < last.step and _JOINS.fullmatch(text, last.span[1], part.span[0]):
            joined[-1] = replace(part, values=(last.value + part.value,), span=(last.span[0], part.span[1]))
        else:
            joined.append(part)
    if is_source:
        yield from dict.fromkeys([*joined, *parts])
    else:
        yield from (each for each in joined if not _is_compact(text, each))


def _duration(text: str, written: Duration) -> Quantity:
    count = written.count or 1
    unit = min(written.minutes) / count
    unit = round(unit) or (1 / 60 if unit > 0.001 else unit)  # Lengths are rounded too coarsely for a second.
    step = min(_step(text[slice(*written.span)]), 0.5 if count % 1 else 1) * unit if written.count else 0
    counted = _COUNTED.search(text, *written.span)
    values = count * unit, *sorted(written.minutes)[1:]
    return Quantity("duration", values, written.span, step=step, unit=unit, noun=counted[0].lower() if counted else "")


def _is_compact(text: str, found: Quantity) -> bool:
    """Whether it is a number and one letter that is not sure to be a unit of time."""
    start, end = found.span
    return found.kind == "duration" and text[end - 1] != "h" and text[start : end - 1].replace(".", "").isdigit()
