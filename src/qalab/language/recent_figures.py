"""Picks what an agent had to reckon with, and tells which of its unbacked figures follow from that."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from qalab.language.calculation import follows
from qalab.language.figures import Figure
from qalab.language.matching import Span
from qalab.language.quantities import Quantity, in_source, in_text
from qalab.language.references import terms
from qalab.language.sources import Source

MAX_MISSES = 25
"""Past this many in one reply, the rest are not worked out."""
_SOURCES, _REACH = 8, 24


class RecentFigures:
    """The data of the case in hand: the latest results of tools, words of the user and backed figures of the agent.

    A document states terms, so its figures count only once a reply has repeated them.
    """

    def __init__(self) -> None:
        self._sources: deque[Source] = deque(maxlen=_SOURCES)
        self._said: deque[tuple[str, Sequence[Figure], Collection[Span]]] = deque(maxlen=2)

    def add(self, source: Source) -> None:
        self._sources.appendleft(source)

    def remember(self, reply: str, figures: Sequence[Figure], unbacked: Collection[Span]) -> None:
        if figures:
            self._said.appendleft((reply, figures, unbacked))

    def worked_out(self, reply: str, figures: Sequence[Figure], unbacked: Collection[Span], year: int) -> set[Span]:
        """Each may serve those that come after it. A range, such as "1-2 days", is no result of a calculation."""
        left, misses, data = set(unbacked), 0, list(self._data(year))
        quantities = in_text(reply, figures, year)
        for at, figure in enumerate(quantities):
            is_range = sum(each.spans == figure.spans for each in quantities[max(at - 1, 0) : at + 2]) > 1
            if left.isdisjoint(figure.spans) or is_range or misses >= MAX_MISSES:
                continue
            # Working mostly stands before its result.
            places = range(max(at - _REACH, 0), min(at + _REACH, len(quantities)))
            nearest = (quantities[each] for each in sorted(places, key=lambda each: max(at - each, 1.5 * (each - at))))
            shown = [each for each in nearest if left.isdisjoint(each.spans)]
            start, end = figure.spans[0]
            about = terms(reply[max(start - 100, 0) : end + 60])
            likeliest = sorted(data, key=lambda each: -len(each.about & about))
            if follows(figure, reply, shown, likeliest):
                left.difference_update(figure.spans)
            else:
                misses += 1
        return set(unbacked) - left

    def _data(self, year: int) -> Iterator[Quantity]:
        for source in self._sources:
            yield from in_source(source, year)
        for reply, figures, unbacked in self._said:
            backed = (each for each in in_text(reply, figures, year) if each.spans[0] not in unbacked)
            yield from (replace(each, spans=()) for each in islice(backed, _REACH))
