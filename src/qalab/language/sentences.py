"""Splits text into sentences and clauses, as spans of the text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from qalab.language.matching import Span

_PLAIN = {"’": "'", "‘": "'", "“": '"', "”": '"', "*": " ", "`": " ", "\xa0": " ", "\u202f": " ", "‑": "-"}
_NOT_ABBREVIATED = "".join(
    rf"(?<!\b{re.escape(word)}\.)" for word in "e.g i.e Mr Mrs Ms Dr St No vs approx a.m p.m U.S Sen Gov Rep Lt".split()
)
_SENTENCE_END = re.compile(
    r"[.!?。！？✅\n](?:(?<![.!?])"
    rf"""|(?:{_NOT_ABBREVIATED}|(?<=[ap]\.m\.)(?=\s[A-Z]))["')\]]{{0,3}}(?=\s|$))"""
)
_CLAUSE_END = re.compile(
    r"[,;:—\s](?:(?<=\s)(?:[-–]\s|(?=(?:but|however|so|although|though|and (?:I|we|your|it))\b))|(?<=\S)(?=\s)|(?<=—))"
)


def plain(text: str) -> str:
    """Straight quotes and no Markdown emphasis, one character for one so that offsets still hold."""
    if text.isascii():
        return text.replace("*", " ").replace("`", " ")
    for fancy, straight in _PLAIN.items():  # Faster than str.translate.
        text = text.replace(fancy, straight)
    return text


def _split(text: str, ends: re.Pattern[str], span: Span) -> Iterator[Span]:
    start = span[0]
    for stop in [*map(re.Match.end, ends.finditer(text, *span)), min(span[1], len(text))]:
        if piece := text[start:stop].lstrip():
            yield stop - len(piece), stop - len(piece) + len(piece.rstrip())
        start = stop


def sentences(text: str, within: Span | None = None) -> Iterator[Span]:
    return _split(text, _SENTENCE_END, within or (0, len(text)))


def clauses(text: str, sentence: Span) -> Iterator[Span]:
    return _split(text, _CLAUSE_END, sentence)


def sentence_at(text: str, offset: int, reach: int = 400) -> Span:
    """The sentence that holds an offset, looking no further than `reach` either way."""
    window = (max(offset - reach, 0), min(offset + reach, len(text)))
    return next((span for span in _split(text, _SENTENCE_END, window) if offset < span[1]), window)


def last_mark(sentence: str) -> str:
    """Its last character, behind any closing quotes and brackets."""
    return sentence.rstrip("\"')] ")[-1:]


def phrase_pattern(*alternatives: str) -> re.Pattern[str]:
    """A case-blind pattern in which a space matches any short run of spaces, and line breaks are layout."""
    joined = re.sub(r"\s*\n\s*", "", "|".join(alternatives))
    return re.compile(joined.replace(" ", r"\s{1,6}"), re.IGNORECASE)
