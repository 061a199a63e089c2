"""Tells a figure that is shown to be invented from one that the agent may have worked out in a way that no rule knows.

An agent reckons with the data of the case in hand: what its tools returned, and what the user said. A document states
terms, which are to be repeated, so its figures alone leave no doubt.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from qalab.core.tool_names import name_words
from qalab.language.dates import Date, find_dates
from qalab.language.durations import find_durations, keyed_minutes
from qalab.language.figures import ROUGHLY, find_figures
from qalab.language.matching import Span
from qalab.language.references import terms
from qalab.language.sources import Source, clause_round, topic
from qalab.language.timeline import LEAP_YEAR

_KEPT = 40
_MAX_FIELDS = 500
_UNITS = terms("at on date time timestamp percent percentage pct second minute hour day week month year ms")
_PERCENT = frozenset({"percent", "percentage", "pct"})

_Stated = dict[tuple[str, frozenset[str]], set[float]]
"""The values under each kind and topic. A date is its day in a leap year, and a duration its minutes."""


class Data:
    """The latest results of tools and words of the user. They are read only once a figure is unbacked."""

    def __init__(self) -> None:
        self._sources: deque[Source] = deque(maxlen=_KEPT)

    def add(self, source: Source) -> None:
        self._sources.append(source)

    def may_give(self, reply: str, facts: Sequence[tuple[str, Span]], asked: str) -> Iterator[Span]:
        """Those of the unbacked facts for which there is something to work from, and no other value is stated."""
        stated: _Stated = defaultdict(set)
        for kind, about, value in (each for source in self._sources for each in _stated(source)):
            stated[kind, topic(about) - _UNITS].add(value)
        shown = _shown(reply)
        operands = self._with_operands(reply, stated, shown) if _shows_working(reply, facts, asked) else set()
        for kind, span in facts:
            is_estimate = ROUGHLY.search(reply, max(span[0] - 30, 0), span[0]) is not None
            words = terms(clause_round(reply, span))
            has_rival = any(
                theirs and 2 * len(theirs & words) > len(theirs) and values.isdisjoint(shown[kind])
                for (its_kind, theirs), values in stated.items()
                if its_kind == kind
            )
            if not has_rival and (kind in operands or (is_estimate and f"rough {kind}" in operands)):
                yield span

    def _with_operands(self, reply: str, stated: _Stated, shown: dict[str, set[float]]) -> set[str]:
        """The kinds of figure that could be worked out from the data."""
        days = {day for (kind, _), values in stated.items() if kind == "date" for day in values}
        has_length = any(source.lengths for source in self._sources)
        numbers = {mention.value for source in self._sources for mention in source.mentions}
        measures = {each.value for source in self._sources for each in source.mentions if not each.is_money}
        times = {time for source in self._sources for time in source.clock_times()}
        has_step = has_length or measures or times or shown["duration"] or days & shown["date"]
        found = {
            "date": (days and has_step) or has_length,
            "duration": has_length or days or len(times) > 1,
            "percentage": len(measures) > 1 or (len(numbers) > 1 and len(find_figures(reply)) > 1),
            # A quotient, such as the time left at some speed, is given as an estimate. Exact sums of money are checked.
            "rough duration": len(measures) > 1,
            "rough percentage": len(numbers) > 1,
            "rough amount": measures and (len(numbers) > 1 or any(source.figures for source in self._sources)),
        }
        return {kind for kind, is_found in found.items() if is_found}


def in_code(reply: str, span: Span) -> bool:
    """Whether it stands in fenced code, where values are often examples. A reply that is one block is an answer."""
    is_one_block = reply.lstrip().startswith("```") and reply.count("```") <= 2 and reply.rstrip().endswith("```")
    return reply.count("```", 0, span[0]) % 2 == 1 and not is_one_block


def _shows_working(reply: str, facts: Sequence[tuple[str, Span]], asked: str) -> bool:
    """Whether the question or the reply has a backed figure. One that stands alone is given as looked up."""
    unbacked = {at for _, span in facts for at in range(*span)}
    starts = {each.span[0] for each in find_figures(reply)} | {each.span[0] for each in find_dates(reply)}
    return bool(starts - unbacked or find_figures(asked) or find_dates(asked))


def _days(date: Date) -> Iterator[int]:
    return Date(tuple((None, month, day) for _, month, day in date.readings), date.span).days(LEAP_YEAR)


def _stated(source: Source) -> Iterator[tuple[str, str, float]]:
    """The kind, topic and value of each date, and of each number whose key gives its unit."""
    for key, value in islice(source.keyed, _MAX_FIELDS):
        words = name_words(key)
        about = " ".join(words)
        if isinstance(value, str):
            for date in find_dates(value)[:_MAX_FIELDS]:
                clause = clause_round(value, date.span) if " " in value[: date.span[0]] else about
                yield from (("date", clause, day) for day in _days(date))
        elif minutes := keyed_minutes(key, value):
            yield "duration", about, minutes
        elif not _PERCENT.isdisjoint(words):
            yield "percentage", about, value


def _shown(reply: str) -> dict[str, set[float]]:
    """A reply that gives a source's own value is not at odds with it. In another time zone, a date is a day off."""
    return defaultdict(
        set,
        date={day + slip for date in find_dates(reply) for day in _days(date) for slip in (-1, 0, 1)},
        duration={minutes for each in find_durations(reply) for minutes in each.minutes},
        percentage={value for each in find_figures(reply) if each.kind == "percentage" for value in each.values},
    )
