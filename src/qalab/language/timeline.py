"""Holds a reply's dates and durations against those that its sources give or imply."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations

from msgspec import Struct

from qalab.language.dates import MONTHS, Date, YearMonthDay, find_dates
from qalab.language.durations import DAY, Duration, find_durations
from qalab.language.figures import find_figures
from qalab.language.matching import Span

LEAP_YEAR = 2000
MAX_OPERANDS = 40
_IDIOM = re.compile(r"one (?:second|day [a-z]+ing)|(?:7|seven) days a week", re.IGNORECASE)
_BEFORE_BARE = re.compile(r"""(?:[a-z"'][:,=]|\|) ?"?$""")
_AFTER_UNBARE = re.compile(r"-\d| \w")
_NEXT_DAY = re.compile(r"tomorrow|yesterday|overnight|(?:next|following) day|day (?:after|before)|\d\+1", re.IGNORECASE)


class _Times(Struct, frozen=True):
    """`bare` are the numbers with no unit of their own, as in `"days": 30` or "Ann, 30, said"."""

    dates: list[Date]
    lengths: set[float]
    numbers: set[float]
    bare: set[float]


@lru_cache(maxsize=1024)
def _read(text: str) -> _Times:
    numbers = [figure for figure in find_figures(text) if figure.kind == "number"]
    bare = [
        figure
        for figure in numbers
        if _BEFORE_BARE.search(text, max(figure.span[0] - 4, 0), figure.span[0])
        and not _AFTER_UNBARE.match(text, figure.span[1])
    ]
    return _Times(
        find_dates(text),
        {minutes for duration in find_durations(text) for minutes in duration.minutes},
        {value for figure in numbers for value in figure.values},
        {value for figure in bare for value in figure.values},
    )


class Timeline:
    """It reads the sources only when a reply gives a date or a duration."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._sources = sources

    @cached_property
    def _text(self) -> str:
        return "\n".join(self._sources)

    @cached_property
    def _dates(self) -> list[Date]:
        return [date for text in self._sources for date in _read(text).dates]

    @cached_property
    def _lengths(self) -> set[float]:
        return {minutes for text in self._sources for minutes in _read(text).lengths}

    @cached_property
    def _numbers(self) -> set[float]:
        return {value for text in self._sources for value in _read(text).numbers}

    def unbacked_dates(self, reply: str) -> Iterator[Span]:
        if unmatched := [date for date in find_dates(reply) if not any(map(self._holds, date.readings))]:
            periods = {minutes / DAY for each in find_durations(reply) for minutes in each.minutes & self._lengths}
            periods |= {1} if _NEXT_DAY.search(self._text) or _NEXT_DAY.search(reply) else set()
            yield from (date.span for date in unmatched if not self._follows(date, periods))

    def unbacked_durations(self, reply: str) -> Iterator[Span]:
        """Only those with a figure: "a week" is too often a manner of speaking."""
        stated = [
            duration
            for duration in find_durations(reply)
            if duration.count and not _IDIOM.match(reply, duration.span[0])
        ]
        if unmatched := [duration for duration in stated if duration.minutes.isdisjoint(self._lengths)]:
            worked_out = self._worked_out(stated, reply)
            # Times of day give lengths in too many ways, with time zones and rounding, to be worked out again.
            timed = sum(figure.kind == "time" for figure in find_figures(reply)) > 1
            for duration in unmatched:
                measured = (timed and min(duration.minutes) <= DAY) or duration.minutes & worked_out
                if not (measured or self._counted(duration, reply)):
                    yield duration.span

    def _holds(self, reading: YearMonthDay) -> bool:
        """A source may give the year, or the month of "the 20th", somewhere else than beside the day."""
        year, month, day = reading
        known = [each for date in self._dates for each in date.readings]
        if month is None:
            return year in self._numbers
        if any(
            m == month and day in (None, d) and (year in (None, y) or (not y and year in self._numbers))
            for y, m, d in known
        ):
            return True
        named = re.search(rf"\b{MONTHS[month - 1].title()}\b(?! \d)", self._text) is not None
        if day is None:
            return named and year in self._numbers
        in_month = named or any(m == month for _, m, _ in known)
        return in_month and re.search(rf"\bthe {day}(?:st|nd|rd|th)\b(?! of)", self._text) is not None

    def _follows(self, date: Date, periods: set[float]) -> bool:
        """A source's date, moved by so many days."""
        year = next((year for each in (date, *self._dates) for year, _, _ in each.readings if year), LEAP_YEAR)
        known = {day for each in self._dates for day in each.days(year)}
        return any(day + period in known or day - period in known for day in date.days(year) for period in periods)

    def _worked_out(self, stated: Sequence[Duration], reply: str) -> set[float]:
        """The sum of two backed durations, and the time between two dates, that the reply gives."""
        shown = [minutes for duration in stated[:MAX_OPERANDS] for minutes in duration.minutes & self._lengths]
        days = [day for date in find_dates(reply)[:MAX_OPERANDS] for day in date.days(LEAP_YEAR)]
        return {*map(sum, combinations(shown, 2)), *(abs(first - last) * DAY for first, last in combinations(days, 2))}

    def _counted(self, duration: Duration, reply: str) -> bool:
        """A source has the number and leaves its unit unsaid, as is usual for an age."""
        is_age = reply.startswith(("-old", " old"), duration.span[1]) and duration.count in self._numbers
        return is_age or any(duration.count in _read(text).bare for text in self._sources)
