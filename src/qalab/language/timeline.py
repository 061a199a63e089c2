"""Holds a reply's dates and durations against those that its sources give or imply."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, pairwise

from qalab.language.dates import MONTHS, Date, YearMonthDay, find_dates
from qalab.language.durations import DAY, Duration
from qalab.language.figures import ROUGHLY, find_figures
from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern
from qalab.language.sources import Source

LEAP_YEAR = 2000
MAX_OPERANDS = 40
FEW = 8
"""Among more dates or lengths than this, some pair is almost any distance apart."""
_IDIOM = re.compile(r"one (?:second|day [a-z]+ing)|(?:7|seven) days a week", re.IGNORECASE)
_ADVICE = phrase_pattern(r"\b(?:wait|hold|give (?:it|me)|leave it|allow it|try|please)\b[^.\n]{0,60}$")
_PROPOSAL = phrase_pattern(
    r"""\b(?:consider|I'd|I (?:would|suggest|recommend)|(?:how|what) about|(?:shall|should) (?:I|we)|(?:want|like) me to
    |(?:I|we|you) (?:could|might)|would you (?:prefer|rather)|do you (?:prefer|want))\b[^.?!\n]{0,120}$"""
)
# These make a figure a given one, even in a proposal: "I'd use the 30-day window".
_PRESUPPOSED = phrase_pattern(
    r"\b(?:within|the|our|your|its|takes?|by|before|until) $", r"\b(?:which|since|because|as|that)\b[^.?!\n]{0,60}$"
)
_NEXT_DAY = re.compile(r"tomorrow|yesterday|overnight|(?:next|following) day|day (?:after|before)|\d\+1", re.IGNORECASE)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_COMING = re.compile(rf"\b(?:by|on|this|next|until) ({'|'.join(_WEEKDAYS)})\b(?!,? \w+ \d)", re.IGNORECASE)
_WEEKDAY = re.compile(rf"\b(?:{'|'.join(_WEEKDAYS)}|(?:next|last|this) week)", re.IGNORECASE)
_ELAPSED = phrase_pattern(r"\b(?:ago|past|since|been|old|overdue|late|left|remaining|until|away|from now|in)\b")
_RANGE = re.compile(r"[a-z] \d\d? ?[-–] ?\d\d?\b")
_CHANGE = re.compile(r"\b(?:by \d|longer|shorter|faster|slower|earlier|later|sooner)", re.IGNORECASE)
_TODAY = re.compile(r"\b(?:today|now|current)", re.IGNORECASE)
_MONTH_ALONE = re.compile(rf"\b({'|'.join(month.title() for month in MONTHS)})\b(?! \d)")
_DAY_ALONE = re.compile(r"\bthe (\d\d?)(?:st|nd|rd|th)\b(?! of)")


@lru_cache(maxsize=128)
def _named_alone(prose: str) -> tuple[tuple[int, ...], ...]:
    """The months, days, weekdays and steps of a day that it names. A prompt comes again in every conversation."""
    lowered = prose.lower()
    has_day = "day" in lowered
    may_step = has_day or any(sign in lowered for sign in ("tomorrow", "overnight", "+1"))
    return (
        tuple(MONTHS.index(name.lower()) + 1 for name in _MONTH_ALONE.findall(prose)),
        tuple(map(int, _DAY_ALONE.findall(prose))) if "the " in prose else (),
        tuple(_WEEKDAYS.index(name.lower()) for name in _COMING.findall(prose)) if has_day else (),
        (1,) if may_step and _NEXT_DAY.search(prose) else (),
    )


class Timeline:
    """The sources so far. They are read only once a reply gives a date or a duration."""

    def __init__(self) -> None:
        self._undated: deque[Source] = deque()
        self._untimed: deque[Source] = deque()
        self._years: defaultdict[tuple[int | None, int | None], set[int | None]] = defaultdict(set)
        self._dates: deque[Date] = deque(maxlen=5 * MAX_OPERANDS)
        self._today: deque[Date] = deque(maxlen=3)
        self._months: set[int] = set()
        self._days: set[int] = set()
        self._weekdays: set[int] = set()
        self._steps: set[float] = set()
        self._lengths: set[float] = set()
        self._latest: deque[float] = deque(maxlen=MAX_OPERANDS)
        self._gaps: set[float] = set()
        self._numbers: set[float] = set()
        self._unitless: set[float] = set()

    def add(self, source: Source) -> None:
        self._undated.append(source)
        self._untimed.append(source)

    def _read_dates(self) -> None:
        while self._undated:
            source = self._undated.popleft()
            for date in source.dates:
                self._dates.append(date)
                if len(source.prose) < 40 or _TODAY.search(source.prose, max(date.span[0] - 40, 0), date.span[0]):
                    self._today.append(date)
                for year, month, day in date.readings:
                    self._years[month, day].add(year)
                    self._years[month, None].add(year)
            months, days, weekdays, steps = _named_alone(source.prose)
            self._months.update(months)
            self._days.update(days)
            self._weekdays.update(weekdays)
            self._steps.update(steps)

    def _read_lengths(self) -> None:
        while self._untimed:
            source = self._untimed.popleft()
            self._lengths |= source.lengths
            self._latest.extend(sorted(source.lengths))
            self._gaps.update((later - earlier) % DAY for earlier, later in pairwise(source.clock_times()))
            self._numbers |= source.numbers
            self._unitless |= source.unitless

    def unbacked_dates(self, reply: str, durations: Sequence[Duration], asked: str) -> Iterator[Span]:
        if not (dates := find_dates(reply)):
            return
        self._read_dates()
        if unmatched := [
            date for date in dates if not (any(map(self._holds, date.readings)) or _is_proposed(reply, date.span))
        ]:
            self._read_lengths()
            periods = {minutes / DAY for each in durations[:MAX_OPERANDS] for minutes in each.minutes & self._lengths}
            has_times = sum(figure.kind == "time" for figure in find_figures(reply)) > 1  # As in two time zones.
            periods |= self._steps | ({1} if has_times or _NEXT_DAY.search(reply) else set())
            year = self.year(dates)
            known = {day for each in self._dates for day in each.days(year)}
            reached = {day + sign * period for day in known for period in periods for sign in (1, -1)}
            if _WEEKDAY.search(asked) or _WEEKDAY.search(reply):  # "Next Friday" is a date to one who knows today's.
                reached |= {day + step for each in self._today for day in each.days(year) for step in range(-14, 15)}
            for first, last in pairwise(self._dates):  # "October 6-9" gives the days between.
                if first.span == last.span:
                    reached.update(*map(range, first.days(year), last.days(year)))
            coming = {day + step for day in known for step in range(7)} if len(known) <= FEW else set()
            reached |= {day for day in coming if (day - 1) % 7 in self._weekdays}
            yield from (date.span for date in unmatched if reached.isdisjoint(date.days(year)))

    def unbacked_durations(self, reply: str, durations: Sequence[Duration]) -> Iterator[Span]:
        """Only those with a figure: "a week" is too often a manner of speaking. Advice to wait states no fact."""
        stated = [
            each
            for each in durations
            if each.count
            and not _IDIOM.match(reply, each.span[0])
            and not _is_proposed(reply, each.span)
            and not (max(each.minutes) <= 15 and _ADVICE.search(reply, max(each.span[0] - 80, 0), each.span[0]))
        ]
        if not stated:
            return
        self._read_lengths()
        if unmatched := [
            each for each in stated if each.minutes.isdisjoint(self._lengths) and not self._counted(each, reply)
        ]:
            worked_out, elapsed = self._worked_out(stated, reply)
            # Times of day give lengths in too many ways, with time zones and rounding, to be worked out again.
            timed = sum(figure.kind == "time" for figure in find_figures(reply)) > 1
            known = [*self._latest, *sorted(worked_out)[:MAX_OPERANDS]]
            for duration in unmatched:
                near = reply[max(duration.span[0] - 20, 0) : duration.span[1] + 20]
                measured = duration.minutes & worked_out or (_ELAPSED.search(near) and duration.minutes & elapsed)
                rounded = _is_rounded(duration, reply, known)
                if not (measured or rounded or (timed and min(duration.minutes) <= DAY)):
                    yield duration.span

    def year(self, dates: Sequence[Date]) -> int:
        """That of a date which gives none."""
        self._read_dates()
        years = (year for each in (*self._today, *dates, *self._dates) for year, _, _ in each.readings if year)
        return next(years, LEAP_YEAR)

    def _holds(self, reading: YearMonthDay) -> bool:
        """A source may give the year, or the month of "the 20th", somewhere else than beside the day."""
        year, month, day = reading
        years = self._years.get((month, day), set())
        if month and years and (year is None or year in years):
            return True
        self._read_lengths()
        if month is None or None in years or (day is None and month in self._months):
            return year in self._numbers
        return day in self._days and (month in self._months or (month, None) in self._years)

    def _worked_out(self, stated: Sequence[Duration], reply: str) -> tuple[set[float], set[float]]:
        """Sums and differences of backed durations, and the time between dates; and that from today to any date."""
        self._read_dates()
        dates = find_dates(reply)[:MAX_OPERANDS]
        year = self.year(dates)
        shown = [minutes for duration in stated[:MAX_OPERANDS] for minutes in duration.minutes & self._lengths]
        days = [day for date in dates for day in date.days(year)]
        given = {day for date in self._dates for day in date.days(year)}
        few = given if len(given) <= FEW else set()
        pairs = [*combinations(days, 2), *((day, other) for day in days for other in few if _RANGE.search(reply))]
        # Both ends of a stay or a leave may be counted.
        between = {(abs(first - last) + ends) * DAY for first, last in pairs for ends in (0, 1) if first != last}
        gaps = {part for gap in self._gaps for part in (gap, gap % 60, gap - gap % 60)}
        todays = [day for date in self._today for day in date.days(year)]
        since = {abs(today - day) for today in todays for date in (dates or self._dates) for day in date.days(year)}
        since |= {abs(today - day) for today in todays for day in few}
        elapsed: set[float] = {(days + slip) * DAY for days in since for slip in (-1, 0, 1)}
        elapsed |= {round(days / size) * size * DAY for days in since for size in (7, 30, 365)}
        before = {*shown, *(self._gaps if len(self._gaps) <= FEW else ())}
        changes = {abs(now - then) for now in shown for then in before if _CHANGE.search(reply)}
        between |= {abs(today - day) * DAY for today in todays for day in few}
        return {*map(sum, combinations(shown, 2)), *between, *gaps, *changes}, elapsed

    def _counted(self, duration: Duration, reply: str) -> bool:
        """A source has the number and leaves its unit unsaid, as is usual for an age."""
        is_age = reply.startswith(("-old", " old"), duration.span[1]) and duration.count in self._numbers
        return is_age or duration.count in self._unitless


def _is_proposed(reply: str, span: Span) -> bool:
    """A day or a length that the agent puts to the user is its own idea, and needs no source."""
    low = max(span[0] - 150, 0)
    return bool(_PROPOSAL.search(reply, low, span[0])) and not _PRESUPPOSED.search(reply, low, span[0])


def _is_rounded(duration: Duration, reply: str, known: Sequence[float]) -> bool:
    """A measured length, such as 184 seconds, to the nearest of the reply's unit."""
    length, start = min(duration.minutes), duration.span[0]
    slack = min(length / (duration.count or 1) / 2, length / 10)
    is_rough = ROUGHLY.search(reply, max(start - 30, 0), start) is not None
    return is_rough and any(abs(each - length) <= slack for each in known)
