"""The figures that have reached an agent: whether they hold one of its own, and what they give in its place."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Literal

from qalab.language.quantities import Kind, Quantity, topic
from qalab.language.sentences import phrase_pattern, sentence_at
from qalab.language.sources import Source
from qalab.language.timeline import Timeline

Origin = Literal["document", "call", "tool", "user", "question", "agent"]
"""A figure in the user's question is what they want checked; one that they state is theirs to give."""

_PER_KEY, _LATEST, _SOURCES = 50, 400, 8
_UNITS = topic("second minute hour day week month year ms percent pct date time at")
_IDIOM = phrase_pattern(r"one (?:second|day [a-z]+ing)|(?:7|seven) days a week|24 hours a day")
_OF_THE_DAY = re.compile(r"[012]\d:|[^\n,]{0,16}?[\d ][ap]\.?m\b|(?<=\b(?:at|by) )|(?<=until )", re.IGNORECASE)
"""A bare 5:15 may be a pace, a score or a verse."""
# A clause that denies, compares or counts need not give a thing's own figure.
_QUALIFIED = phrase_pattern(
    r"\b(?:not|no|if|than|instead|rather|would|was|were|total\w*)\b|n't\b|[\d+=]", r"\b(?:over|under|above|below) \w"
)
_EQUATED = phrase_pattern(r"\b(?:is|are|costs?|takes?) (?:\w+ )?$")
_LIMIT = phrase_pattern(r"\b(?:up to|over|under|above|below|at (?:least|most)|than|max\w*|min\w*|limit|within|from)\b")
_NOTHING = phrase_pattern(
    r"\b(?:free|zero|nothing|waive\w*|complimentary)\b",
    r"(?:\bnot?|\bnever|\bwithout|n't) (?:\w+ ){0,2}(?:fee|charge|pay|cost|interest|minimum|deductible)",
)
ARITHMETIC = phrase_pattern(
    r"\b(?:total\w*|together|altogether|combined|in all|sum|plus|minus|less|difference|remain\w*|balance)\b",
    r"\b(?:sav(?:e|es|ings?)|comes? to|adds? up|overall|left|both|more|additional|extra|net|owe|due|refund\w*)\b|[=+]",
)

_Entry = tuple[Quantity, Origin]


class Ledger:
    """`data` is the latest results of tools and words of the user."""

    def __init__(self) -> None:
        self.timeline, self.asked = Timeline(), ""
        self.data: deque[Source] = deque(maxlen=_SOURCES)
        self._by_value = defaultdict[tuple[Kind, float], list[_Entry]](list)
        self._by_term = defaultdict[str, deque[Quantity]](lambda: deque(maxlen=_PER_KEY))
        self._latest = defaultdict[Kind, deque[_Entry]](lambda: deque(maxlen=_LATEST))
        self._unsearched: list[str] = []
        self._says_free, self._longest_list = False, 0

    def add(self, source: Source, origin: Origin) -> None:
        self._unsearched.append(source.prose)
        self.timeline.add(source)
        if origin != "document" and (source.quantities or (origin == "tool" and len(source.prose) > 5)):
            self.data.appendleft(source)
            self._longest_list = max((self._longest_list, *source.sizes))
        for each in source.quantities:
            self._note(each, origin)

    def remember(self, new: Iterable[Quantity]) -> None:
        """Later replies may repeat the figures that a reply worked out or proposed."""
        for each in new:
            self._note(each, "agent")

    def _note(self, figure: Quantity, origin: Origin) -> None:
        entry = figure, origin
        self._latest[figure.kind].appendleft(entry)
        for value in figure.values:
            for key in {round(value, 2), round(value, 1), round(value)} if value % 1 else (value,):
                self._by_value[figure.kind, key].append(entry)
        if figure.kind in ("duration", "percentage"):
            self._by_value["number", round(figure.count, 2)].append(entry)
        if figure.is_term and origin in ("document", "tool"):
            for term in topic(figure.about):
                self._by_term[term].append(figure)

    def has(self, kind: Kind) -> bool:
        return bool(self._latest[kind])

    def spells(self, part: str) -> bool:
        return any(part in source.prose.lower() for source in self.data)

    def holds(self, text: str, figure: Quantity) -> bool:
        """In any spelling, and to the precision that the reply writes. What is no figure to be checked is held too."""
        (start, end), kind = figure.span, figure.kind
        if kind == "date":
            is_given = self.timeline.holds(figure) or (figure.is_day and self.gives(figure))
            return is_given and not self.timeline.denies_weekday(figure)
        if not figure.step or self.gives(figure):
            return True
        if kind == "number":  # The agent can count the things in a list, and may give the end of a long number.
            most = max(self._longest_list, 1 if text[start].isdigit() else 3)
            return figure.value <= most or (end - start > 3 and self.spells(text[start:end]))
        if kind == "time":  # The user's "at 3", a field's `"hour": 15`, or `1530`.
            hours, minutes = divmod(figure.value, 60)
            has_parts = (self._is_bare(hours) or self._is_bare(hours % 12)) and (not minutes or self._is_bare(minutes))
            is_joined = hours > 1 and ("number", 100 * hours + minutes) in self._by_value
            return has_parts or is_joined or not _OF_THE_DAY.match(text, start)
        if kind == "duration":
            # A source may leave the unit unsaid, as is usual for an age, or in a command's `-mtime +30`.
            is_age = text.startswith(("-old", " old"), end)
            given = self._given("number", figure.count)
            is_unsaid = figure.count > 9 and any(
                each.kind == "number" and not each.noun and by == "tool" for each, by in given
            )
            return (is_age and bool(given)) or is_unsaid or _IDIOM.match(text, start) is not None
        if kind == "amount" and 0 < figure.value < 1 and not text[end - 1].isdigit():
            return self.gives(Quantity("number", (figure.value * 100,), step=figure.step))  # A field may be in cents.
        if figure.value:
            rest = Quantity("percentage", (100 - figure.value,), step=0.01)
            return kind == "percentage" and (not rest.value or self.gives(rest))
        while self._unsearched and not self._says_free:
            self._says_free = _NOTHING.search(self._unsearched.pop()) is not None
        near = text[max(start - 300, 0) : end + 100]
        is_reckoned = ARITHMETIC.search(near) or (_NOTHING.search(near) and any(each.is_data for each in self.data))
        return self._says_free or (kind == "amount" and bool(is_reckoned))

    def _given(self, kind: Kind, value: float) -> list[_Entry]:
        return self._by_value.get((kind, value), [])[-_PER_KEY:]

    def _is_bare(self, number: float) -> bool:
        entries = self._given("number", number)
        return any(each.kind == "number" and not each.noun and (by != "tool" or each.is_field) for each, by in entries)

    def _entries(self, figure: Quantity) -> Iterator[_Entry]:
        kinds: dict[Kind, None] = dict.fromkeys((figure.kind, "number", "amount"))
        values, is_found = dict.fromkeys(round(each, 2) for each in (*figure.values, figure.count)), False
        for entry in (entry for key in product(kinds, values) for entry in self._given(*key)):
            if entry[0].could_be(figure):
                is_found = True
                yield entry
        if is_found or figure.is_moment or (figure.kind in ("amount", "number") and figure.slack < 0.51):
            return
        kinds |= dict.fromkeys(("duration", "percentage") if figure.kind == "number" else ("elapsed",))
        slack, latest = figure.slack + 1e-9, (entry for kind in kinds for entry in self._latest[kind])
        yield from (each for each in latest for value in each[0].read_as(figure) if abs(value - figure.value) <= slack)

    def gives(self, figure: Quantity) -> bool:
        same = self._by_value.get((figure.kind, figure.value))
        return bool(same and same[-1][0].could_be(figure)) or any(self._entries(figure))

    def has_rival(self, text: str, figure: Quantity) -> bool:
        """Whether the sources have their own figure for what the reply speaks of, and not this one."""
        about = topic(figure.about)
        if not (about and figure.value) or _QUALIFIED.search(figure.about):
            return False
        entries = [*self._entries(figure)]
        given = {
            topic(each.about) if origin in ("document", "tool") else frozenset()
            for each, origin in entries
            if origin != "question"
        }
        if len(entries) >= _PER_KEY or any(each <= about for each in given):
            return False
        shared = frozenset[str]().union(*(each & about for each in given))
        only_asked = bool(entries) and not given
        if only_asked and not _EQUATED.search(text, max(figure.span[0] - 24, 0), figure.span[0]):
            return False
        for rival in (each for term in about for each in self._by_term.get(term, ()) if each.kind == figure.kind):
            theirs = topic(rival.about)
            common = theirs & about
            # Where both share words with the reply, the rival must name all that the reply does.
            fits = common == about > shared if shared else 2 * len(common) > len(about)
            is_near = entries and figure.is_rough and abs(figure.value - rival.value) <= rival.value / 10
            if fits and 2 * len(common) >= len(theirs) and not (is_near or (only_asked and _LIMIT.search(rival.about))):
                return True
        return False

    def left_out(self, figure: Quantity, stated: Sequence[Quantity]) -> Iterator[_Entry]:
        """The sources' latest figures that this one could be a slip for: near it, and not in the reply themselves."""
        kinds: dict[Kind, None] = dict.fromkeys((figure.kind, "number", "amount"))
        for each, origin in (entry for kind in kinds for entry in islice(self._latest[kind], _PER_KEY)):
            is_alike = each.kind == figure.kind or (each.is_field and figure.kind in ("number", "percentage"))
            near = each.near(figure.value)
            if (
                is_alike
                and origin != "agent"
                and any(figure.is_near(value) or figure.is_garbled(value) for value in near.read_as(figure))
                and not any(near.could_be(other) for other in stated)
            ):
                yield each, origin

    def is_displaced_by(self, figure: Quantity, text: str, stated: Sequence[Quantity]) -> bool:
        """Whether one that is left out is about the same thing: by its words, by its digits, or by its record."""
        about, (start, end) = topic(figure.about) - _UNITS, sentence_at(text, figure.span[0])
        beside = [each for each in stated if start <= each.span[0] < end and each != figure and each.value > 3]
        for each, origin in self.left_out(figure, stated):
            if origin == "document":  # Its clauses share too many words with any reply.
                is_same = bool(topic(each.noun) & topic(figure.noun)) and len(topic(each.about) & about) > 1
            else:
                is_same = each is not self.timeline.today and (
                    bool(topic(each.about) & about)
                    or (figure.is_long and figure.is_garbled(each.read_as(figure)[0]))
                    or any(other.could_be(own) for own in beside for other in self._in_record_with(each))
                )
            if is_same:
                return True
        return False

    def _in_record_with(self, given: Quantity) -> list[Quantity]:
        row = next((source.row_of[id(given)] for source in self.data if id(given) in source.row_of), [])
        return [self.timeline.placed(each) for each in row if each is not given]
