"""The figures that are under discussion in a conversation, from which a reply may work out its own."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from qalab.language.ledger import Origin
from qalab.language.quantities import Quantity
from qalab.language.sources import CODE, Source
from qalab.language.timeline import Timeline

_SOURCES, _TERMS, _KEYS, _REACH = 24, 200, 24, 2000


class Talk:
    """The `data` of calls, what was `said`, and the `terms` of documents: the latest first, and with their turns.

    `written` is the arguments of this turn's writes so far, and `stamps` the times of documents' timestamps.
    """

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.turn, self.asked = timeline, 0, ""
        self.data: deque[tuple[Source, Origin, int]] = deque(maxlen=_SOURCES)
        self.said: deque[tuple[Quantity, Origin, int]] = deque(maxlen=2 * _SOURCES)
        self.written: list[str] = []
        self.terms: deque[Quantity] = deque(maxlen=_TERMS)
        self.stamps: deque[Quantity] = deque(maxlen=_SOURCES)
        self._codes: deque[str] = deque(maxlen=_SOURCES)
        self._records: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)
        self._unindexed: list[Source] = []

    def add(self, source: Source, origin: Origin) -> None:
        if origin == "document":
            self.terms.extendleft(each for each in source.quantities if each.is_term or each.is_field)
            self.stamps.extendleft(each for each in source.quantities if each.moment)
        elif origin in ("user", "question"):
            self.turn += 1
            self.said.extendleft((each, "user", self.turn) for each in source.quantities)
            self.asked = f"{self.asked} {source.prose}"[-400:]
        elif source.quantities:
            self.data.appendleft((source, origin, self.turn))
        if origin == "call":
            self._codes.append(source.prose)
        self._unindexed.append(source)

    def remember(self, text: str, sound: Iterable[Quantity]) -> None:
        """Later replies may build on this one's codes, and on a subtotal that is right."""
        self._codes.append(text)
        self.said.extendleft((each, "agent", self.turn) for each in sound)

    def codes(self) -> Iterator[str]:
        """Those that the agent's replies and calls have named, the latest first."""
        return islice((code for text in reversed(self._codes) for code in CODE.findall(text[-_REACH:])[::-1]), _SOURCES)

    def records(self) -> Mapping[str, Mapping[str, Sequence[float]]]:
        """The latest amounts of each record, under its codes and the words of its name."""
        for code, fields in (each for source in self._unindexed for each in source.records):
            known = self._records[code]
            for key, amount in fields.items():
                if key in known or len(known) < _KEYS:  # Each key is summed with other records' for each figure.
                    known[key] = [*dict.fromkeys([amount, *known.get(key, ())])][:3]
        self._unindexed.clear()
        return self._records
