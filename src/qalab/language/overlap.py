"""Finds the runs of words that one text has copied from another."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from qalab.language.matching import Span, normal
from qalab.language.sentences import plain
from qalab.language.words import WORD, is_unspaced

SEED_WORDS = 5
_MAX_PLACES = 8
_AS_PIECES = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256)).lower()
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f](?<=\w)")


class Copy(Struct, frozen=True):
    span: Span
    source_span: Span
    words: int


def tokens(text: str) -> list[tuple[str, Span]]:
    found: list[tuple[str, Span]] = []
    for match in WORD.finditer(plain(text)):
        if match[0].isascii():
            found.append((match[0].lower(), match.span()))
        elif is_unspaced(match[0]):  # Each character counts as a word.
            found += ((letter, (at, at + 1)) for at, letter in enumerate(match[0], match.start()))
        else:
            found.append((normal(match[0], fold=True), match.span()))
    return found


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(SEED_WORDS)), strict=False)


@lru_cache(maxsize=16)
def _indexed(source: str) -> tuple[list[tuple[str, Span]], dict[tuple[str, ...], list[int]]]:
    found = tokens(source)
    places: dict[tuple[str, ...], list[int]] = {}
    for start, run in enumerate(_runs([word for word, _ in found])):
        places.setdefault(run, []).append(start)
    return found, places


def word_count(source: str) -> int:
    return len(_indexed(source)[0])


def first_word_at(source: str) -> int:
    return _indexed(source)[0][0][1][0]


def _pieces(text: str) -> list[str]:
    """Its runs of ASCII letters and digits, in lower case. This is several times quicker than `tokens`."""
    return text.encode("ascii", "replace").translate(_AS_PIECES).decode().split()


@lru_cache(maxsize=16)
def _in_pieces(source: str) -> tuple[frozenset[str], frozenset[tuple[str, ...]]]:
    pieces = _pieces(" ".join(word for word, _ in _indexed(source)[0]))
    return frozenset(pieces), frozenset(_runs(pieces))


def _may_copy(text: str, source: str, least: int) -> bool:
    """A quick look, which most texts leave at once."""
    if not text.isascii() and _BEYOND_ASCII.search(text):
        return True
    pieces, (known, runs) = _pieces(text), _in_pieces(source)
    if b"\1" * least not in bytes(map(known.__contains__, pieces)):
        return False
    return b"\1" * (least - SEED_WORDS + 1) in bytes(map(runs.__contains__, _runs(pieces)))


def copies(text: str, source: str, least: int = SEED_WORDS) -> Iterator[Copy]:
    """Runs of five words or more, or of at `least` so many, whatever their case, punctuation and layout."""
    if not _may_copy(text, source, least):
        return
    theirs, places = _indexed(source)
    ours = tokens(text)

    def length(at: int, place: int) -> int:
        size = SEED_WORDS
        while at + size < len(ours) and place + size < len(theirs) and ours[at + size][0] == theirs[place + size][0]:
            size += 1
        return size

    at = 0
    while at <= len(ours) - SEED_WORDS:
        starts = places.get(tuple(word for word, _ in ours[at : at + SEED_WORDS]), ())[:_MAX_PLACES]
        size, place = max(((length(at, place), place) for place in starts), default=(1, -1))
        if size >= least:
            yield Copy(
                (ours[at][1][0], ours[at + size - 1][1][1]), (theirs[place][1][0], theirs[place + size - 1][1][1]), size
            )
        at += size
