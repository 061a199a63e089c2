"""The assertions that measure how near the output is to a reference."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable

import regex

from qalab.language.matching import normal

_ORDERS = (1, 2, 3, 4)
# Punctuation is a token of its own, but for a full stop within the text and a comma within a number.
_TREEBANK = regex.compile(
    r"n't\b|'(?:s|m|d|ll|re|ve)\b|\.\.\.|(?:(?!n't\b)[\w/=+*-]|[,:](?=\d)|\.(?!\.\.|\W*$))+|\S", regex.DOTALL
)


def edit_distance(left: str, right: str, limit: float) -> int:
    """Exact up to the limit. Only the cells near the diagonal are worked out, so a long reply costs little."""
    left, right, band = normal(left), normal(right), int(limit) + 1
    if abs(len(left) - len(right)) > limit:
        return abs(len(left) - len(right))
    row = {column: column for column in range(min(band, len(right)) + 1)}
    for index, letter in enumerate(left, 1):
        above, row = row, {0: index}
        for column in range(max(1, index - band), min(len(right), index + band) + 1):
            replaced = above.get(column - 1, band) + (letter != right[column - 1])
            row[column] = min(replaced, above.get(column, band) + 1, row.get(column - 1, band) + 1)
    return row[len(right)]


def _grams(words: list[str], *orders: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[start : start + n]) for n in orders for start in range(len(words) - n + 1))


def _words(text: str) -> list[str]:
    return normal(text).lower().split()


def _rouge(output: str, references: list[str]) -> float:
    found, wanted = (Counter(_TREEBANK.findall(normal(text).lower())) for text in (output, references[0]))
    return 2 * (found & wanted).total() / (found.total() + wanted.total() or 1)


def _bleu(output: str, references: list[str]) -> float:
    words, wanted = _words(output), list(map(_words, references))
    if not words:
        return 0
    logs = [
        math.log(max((found & _grams(each, n)).total() for each in wanted) / found.total() or 1e-7)
        for n in _ORDERS
        if (found := _grams(words, n))
    ]
    nearest = min(map(len, wanted), key=lambda length: (abs(length - len(words)), length))
    return math.exp(min(0, 1 - nearest / len(words)) + sum(logs) / len(logs))


def _gleu(output: str, references: list[str]) -> float:
    found, *wanted = (_grams([word.rstrip(".") for word in _words(text)], *_ORDERS) for text in (output, *references))
    return max((found & each).total() / max(found.total(), each.total(), 1) for each in wanted)


MEASURES: dict[str, tuple[Callable[[str, list[str]], float], float]] = {
    "rouge-n": (_rouge, 0.75),
    "bleu": (_bleu, 0.5),
    "gleu": (_gleu, 0.5),
}
"""Each with its default threshold."""
