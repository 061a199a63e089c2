"""Cuts a text down to a size, keeping its marked words in view."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from qalab.core.plurals import plural
from qalab.language.matching import Span
from qalab.reports.console import printable

MAX_MARKS = 20

Piece = tuple[Literal["text", "mark", "gap"], str]


def shortened(text: str, limit: int) -> str:
    """Its start and its end."""
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} […] {text[-limit // 3 :]}"


def merged(spans: Sequence[Span]) -> list[Span]:
    """In order, with those that touch made one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def pieces(text: str, spans: Sequence[Span], limit: int) -> Iterator[Piece]:
    """About `limit` characters at most. A gap says how many were left out in its place."""
    edges = [0, *(edge for span in merged(spans)[:MAX_MARKS] for edge in span), len(text)]
    half = len(text) if len(text) <= limit else max(limit // (len(edges) - 1) // 2, 10)
    for place in range(len(edges) - 1):
        kind: Literal["text", "mark"] = "mark" if place % 2 else "text"
        stretch = text[edges[place] : edges[place + 1]]
        if len(stretch) > 2 * half + 30:
            yield kind, printable(stretch[:half])
            yield "gap", f"[{plural(len(stretch) - 2 * half, 'character')} left out]"
            yield kind, printable(stretch[-half:])
        elif stretch:
            yield kind, printable(stretch)
