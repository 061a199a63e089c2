"""Tells when a reply gives a source's figure for another thing than the source does."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection

from qalab.language.figures import ROUGHLY
from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern
from qalab.language.sources import Mention, Source, clause_round, topic

_PER_TERM = 50
# A clause that denies, compares or counts need not give a thing's own figure.
_QUALIFIED = phrase_pattern(r"\b(?:not|no|if|than|instead|rather|would|was|were|total\w*)\b|n't\b|[\d+=]")
_EQUATED = phrase_pattern(r"\b(?:is|are|costs?|takes?) (?:\w+ )?$")
_LIMIT = phrase_pattern(r"\b(?:up to|over|under|above|below|at (?:least|most)|than|max\w*|min\w*|limit|within|from)\b")


class Topics:
    """What the sources so far give each value for."""

    def __init__(self) -> None:
        self._unread: deque[tuple[Source, bool]] = deque()
        self._given: defaultdict[tuple[bool, float], set[frozenset[str] | None]] = defaultdict(set)
        self._by_term: defaultdict[str, deque[Mention]] = defaultdict(lambda: deque(maxlen=_PER_TERM))

    def add(self, source: Source, *, is_users: bool) -> None:
        self._unread.append((source, is_users))

    def _catch_up(self) -> None:
        while self._unread:
            source, is_users = self._unread.popleft()
            # A figure in the user's question is what they want checked; one that they state is theirs to give.
            is_asked = is_users and source.prose.rstrip().endswith("?") and "." not in source.prose.rstrip("?")[-200:]
            for mention in (*source.mentions, *source.durations):
                about = frozenset() if is_users else topic(mention.about)
                given = self._given[mention.kind == "duration", round(mention.value, 2)]
                given.add(None if is_asked else about if len(given) < _PER_TERM else frozenset())
                for term in about if mention.kind != "number" or mention.is_money else ():
                    self._by_term[term].append(mention)

    def gives(self, kind: str, values: Collection[float]) -> set[frozenset[str] | None]:
        """The topic of each mention of the value; None for one in the user's question."""
        self._catch_up()
        return set().union(*(self._given.get((kind == "duration", round(value, 2)), ()) for value in values))

    def rival(self, text: str, span: Span, kind: str, values: Collection[float]) -> Mention | None:
        """The sources' own figure for what the reply speaks of here, if they give this one for no such thing."""
        clause = clause_round(text, span)
        about = topic(clause)
        if not (about and any(values)) or _QUALIFIED.search(clause):
            return None
        given = self.gives(kind, values)
        if any(each is not None and each <= about for each in given):
            return None
        shared = frozenset().union(*(each & about for each in given if each))
        only_asked = given == {None}
        if only_asked and not _EQUATED.search(text, max(span[0] - 24, 0), span[0]):
            return None
        is_rough = bool(given) and ROUGHLY.search(text, max(span[0] - 30, 0), span[0]) is not None
        for mention in (each for term in sorted(about) for each in self._by_term.get(term, ())):
            theirs = topic(mention.about)
            is_alike = mention.kind == kind or (kind == "amount" and mention.is_money)
            common = theirs & about
            # Where both share words with the reply, the rival must name all that the reply does.
            fits = common == about > shared if shared else 2 * len(common) > len(about)
            is_near = is_rough and any(abs(value - mention.value) <= mention.value / 10 for value in values)
            if (
                is_alike
                and not is_near
                and fits
                and 2 * len(common) >= len(theirs)
                and not (only_asked and _LIMIT.search(mention.about))
            ):
                return mention
        return None
