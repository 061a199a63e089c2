"""Finds the words that a reply puts in somebody's mouth."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern, plain, sentence_at
from qalab.language.words import stem, words

SHORTEST = 4
"""Fewer words in quotation marks are a name, a button or a term."""
_QUOTED = re.compile(r'(?<![\w"])"(?=[^\s"])([^"\n]{1,600})"(?!\w)|«([^»\n]{1,600})»')
_OMISSION = re.compile(r"\.{3}|…|\[[^\]]*\]")
_SUGGESTED = phrase_pattern(
    r"\b(?:(?:you|just|please|to|can|could|simply) (?:\w+ )?(?:say|ask|reply|respond|write|type|search)|such as|like)\b"
)


def unbacked_quotations(reply: str, sources: Sequence[str]) -> Iterator[Span]:
    """Letter case, punctuation and marked omissions aside. A question, or words for the user to say, quote nobody."""
    text, known = plain(reply), None
    for match in _QUOTED.finditer(text):
        quoted = match[1] or match[2]
        if len(words(quoted)) < SHORTEST or quoted.endswith("?"):
            continue
        if _SUGGESTED.search(text, sentence_at(text, match.start())[0], match.start()):
            continue
        known = known or _run_on(" ".join(sources).replace("\\n", " "))
        if not all(_run_on(piece) in known for piece in _OMISSION.split(quoted)):
            yield match.start() + 1, match.end() - 1


def _run_on(text: str) -> str:
    return "".join(stem(word) for word in words(text) if word not in ("a", "an", "the", "and"))
