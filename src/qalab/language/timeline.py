"""The dates that have reached an agent, and the days that it can name from them with no arithmetic."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from qalab.language.dates import MONTHS, YearMonthDay
from qalab.language.quantities import WEEKDAY, WEEKDAYS, Quantity, weekday
from qalab.language.sources import Source

_TODAY = re.compile(r"\b(?:today|now|current|date:|it is|it's)", re.IGNORECASE)
_NEXT_DAY = re.compile(r"tomorrow|yesterday|overnight|(?:next|following) day|day (?:after|before)|\d\+1", re.IGNORECASE)
_WEEKDAY = re.compile(WEEKDAY, re.IGNORECASE)
_COMING = re.compile(rf"\b(?:by|on|this|next|until|every) {WEEKDAY}(?!,? \w+ \d)", re.IGNORECASE)
_WORD = re.compile("[a-z]{3}")
_WEEK = re.compile(r"\b(?:next|last|this|the) week", re.IGNORECASE)
_MONTH_ALONE = re.compile(rf"\b({'|'.join(month.title() for month in MONTHS)})\b(?! \d\d?\b)")
_DAY_ALONE = re.compile(r"\b(\d\d?)(?:st|nd|rd|th)\b(?! of [A-Z])")


class Timeline:
    """`today` and `now` are as the sources give them. `anchor` is a day with a year: today, or else their latest."""

    def __init__(self) -> None:
        self.today: Quantity | None = None
        self.now: Quantity | None = None
        self.anchor: float | None = None
        self._dates = defaultdict[tuple[int | None, int | None], set[tuple[int | None, int | None]]](set)
        self._years: set[float] = set()
        self._months: set[int] = set()
        self._days: set[int] = set()
        self._weekdays: set[int] = set()
        self._steps_a_day = False
        self._unread: list[str] = []

    def add(self, source: Source) -> None:
        for each in source.quantities:
            if each.kind == "number":
                self._years.add(each.value)
            for year, month, day in each.readings:
                self._dates[month, day].add((year, each.weekday))
                self._dates[month, None].add((year, None))
                self._years.add(year or 0)
            if each.kind == "time" and _TODAY.search(each.about[:60]):
                self.now = each
            if each.is_day:
                # A date with no word beside it is what a clock has printed.
                if _TODAY.search(each.about[:60]) or not (self.today or _WORD.search(each.about) or source.is_data):
                    self.today = each
                if each.readings[0][0] and (each is self.today or not (self.today and self.today.readings[0][0])):
                    self.anchor = each.value
        self._unread.append(source.prose)

    def _read_words(self) -> None:
        """They are needed only once a date is not in the sources as it stands."""
        while self._unread:
            prose = self._unread.pop()
            self._months.update(MONTHS.index(name.lower()) + 1 for name in _MONTH_ALONE.findall(prose))
            self._days.update(map(int, _DAY_ALONE.findall(prose)))
            self._weekdays.update(WEEKDAYS.index(name.lower()) for name in _COMING.findall(prose))
            self._steps_a_day = self._steps_a_day or _NEXT_DAY.search(prose) is not None

    def placed(self, figure: Quantity) -> Quantity:
        return figure.near(self.anchor) if self.anchor and figure.kind == "date" else figure

    def holds(self, figure: Quantity) -> bool:
        return any(map(self._holds, figure.readings))

    def _holds(self, reading: YearMonthDay) -> bool:
        """A source may give the year, or the month of "the 20th", somewhere else than beside the day."""
        year, month, day = reading
        years = {each for each, _ in self._dates.get((month, day), ())}
        if month and years and (year is None or year in years):
            return True
        self._read_words()
        if month is None or None in years or (day is None and month in self._months):
            return year in self._years
        return day in self._days and (month in self._months or (month, None) in self._dates)

    def denies_weekday(self, figure: Quantity) -> bool:
        """Whether it falls on another day of the week than the reply says, in each year that it may be of."""
        if figure.weekday is None:
            return False
        for year, month, day in figure.readings:
            given = self._dates.get((month, day), set())
            years = {year} if year else {each for each, _ in given if each}
            if not years and self.anchor:
                years = {date.fromordinal(int(self.placed(figure).value)).year}
            days = (date(each, month or 1, 1).toordinal() + (day or 1) - 1 for each in years)
            if not years or figure.weekday in {*map(weekday, days), *(each for _, each in given)}:
                return False
        return True

    def named_days(self, figure: Quantity, known: Sequence[Quantity], asked: str, near: str) -> Iterator[set[float]]:
        """What "tomorrow", "on Friday" or "next week" may mean, from today or else from a `known` date."""
        self._read_words()
        today = [self.placed(self.today).value] if self.today else []
        starts = today or [each.value for each in known]
        if self._steps_a_day or _NEXT_DAY.search(near):
            yield {start + step for start in (*today, *(each.value for each in known)) for step in (-1, 1)}
        weekdays = {WEEKDAYS.index(each.lower()) for each in _WEEKDAY.findall(asked)} | self._weekdays
        weekdays |= {0, 4, 5, 6} if _WEEK.search(f"{asked} {near}") else set()
        days = {start + step for start in starts for step in (range(-14, 15) if today else range(8))}
        yield {day for day in days if weekday(day) in weekdays or (weekdays and not self.anchor)}
        if figure.weekday is not None:
            yield {start + step for start in today for step in range(8)}
