"""Finds text in text, in any script, treating composed and decomposed accents alike."""

from __future__ import annotations

import unicodedata

Span = tuple[int, int]


def normal(text: str, *, fold: bool = False) -> str:
    if text.isascii():
        return text.lower() if fold else text
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold() if fold else text)


def locate(text: str, needle: str, *, fold: bool = False) -> Span | None:
    """Where the needle first stands, in the offsets of the text as given."""
    wanted = normal(needle, fold=fold)
    start = normal(text, fold=fold).find(wanted)
    return None if start < 0 else original_span(text, (start, start + len(wanted)), fold=fold)


def original_span(text: str, span: Span, *, fold: bool = False) -> Span:
    """Map a span of `normal(text)` back to the text."""
    if text.isascii():
        return span
    import regex

    start, reached = None, 0
    for cluster in regex.finditer(r"\X", text):
        reached += len(normal(cluster[0], fold=fold))
        if start is None and reached > span[0]:
            start = cluster.start()
        if start is not None and reached >= span[1]:
            return start, cluster.end()
    return len(text) if start is None else start, len(text)


def excerpt(text: str, limit: int = 80) -> str:
    """Text in quotes, on one line and of bounded length, for a verdict's reason."""
    flat = " ".join(text[: limit * 4].split())
    return f'"{flat}"' if len(flat) <= limit and len(text) <= limit * 4 else f'"{flat[: limit - 1]}…"'
