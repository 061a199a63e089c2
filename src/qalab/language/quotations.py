"""Finds the words that a reply puts in somebody's mouth."""

from __future__ import annotations

import re
from collections.abc import Iterator

from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern
from qalab.language.words import stem, words

SHORTEST = 4
"""Fewer words in quotation marks are a name, a button or a term."""
_QUOTED = re.compile(r'(?<![\w"])"(?=[^\s"])([^"\n]{1,600})"(?!\w)|«([^»\n]{1,600})»')
_OMISSION = re.compile(r"\.{3}|…|\[[^\]]*\]|[.!?]\s")
_REPORTING = (
    "said|says|states?|stated|wrote|writes|reads|told \\w+|replied|notes|noted|added|quote[sd]?|explain(?:s|ed)"
)
_ATTRIBUTED = phrase_pattern(
    rf"\b(?:{_REPORTING}|according to|in the words of|(?:docs|terms|rules) say)\b[^.!?\"]{{0,60}}$"
)
_ATTRIBUTED_AFTER = phrase_pattern(rf",? (?:[\w.]+ ){{0,3}}(?:{_REPORTING})\b")
_SUPPOSED = phrase_pattern(r"\b(?:if|when|whether|until|that|which|should|please|you can)\b[^.!?\"\n]{0,60}$")


class Quotable:
    """The sources so far, run together once a reply quotes somebody."""

    def __init__(self) -> None:
        self._unread: list[str] = []
        self._runs: set[tuple[str, ...]] = set()

    def add(self, text: str) -> None:
        self._unread.append(text)

    def unbacked(self, text: str) -> Iterator[Span]:
        """Letter case, punctuation and marked omissions aside. Words that are put in nobody's mouth quote nobody."""
        for match in _QUOTED.finditer(text) if '"' in text or "«" in text else ():
            quoted = match[1] or match[2]
            if len(quoted.split()) < SHORTEST or not _is_attributed(text, match):
                continue
            while self._unread:
                self._runs.update(_runs(self._unread.pop()))
            if not all(self._runs.issuperset(_runs(piece)) for piece in _OMISSION.split(quoted)):
                yield match.start() + 1, match.end() - 1


def _is_attributed(text: str, quoted: re.Match[str]) -> bool:
    low = max(quoted.start() - 100, 0)
    if before := _ATTRIBUTED.search(text, low, quoted.start()):
        return not _SUPPOSED.search(text, low, before.start())
    return _ATTRIBUTED_AFTER.match(text, quoted.end()) is not None


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    """Each word, and each two and three in a row."""
    stems = [stem(word) for word in words(text.replace("\\n", " ")) if word not in ("a", "an", "the", "and")]
    return (tuple(stems[at : at + size]) for size in (1, 2, 3) for at in range(len(stems) - size + 1))
