"""Words and their stems."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from qalab.language.matching import normal

T = TypeVar("T")
_MOST_REMEMBERED = 16_384
WORD = re.compile(r"[^\W_]+(?:'[a-z]{1,2}\b)?")

FUNCTION_WORDS = frozenset(
    """a about above after again all already also always am an and another any anything are as at be because
    been before being below between both but by can cannot could did do does during each either else even
    every for from further had has have he her here him his how however i if in instead into is it its just
    may me might more most much must my neither never no nor not now of on once only or other otherwise our
    out over own per please same shall she should since so some such than that the their them then there
    these they this those through to too under unless until up upon us using very via was we were what when
    where whether which while who whom whose why will with within without would yes yet you your can't don't
    doesn't isn't won't i'm i'll i've i'd it's that's you're we're""".split()
)


class _Remembered(dict[str, T]):
    def __init__(self, read: Callable[[str], T]) -> None:
        self._read = read

    def __missing__(self, word: str) -> T:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        return self.setdefault(word, self._read(word))


def per_word(read: Callable[[str], T]) -> Callable[[str], T]:
    """A cache for what is asked of every word of a text. It keeps no order, so it is quicker than `lru_cache`."""
    return _Remembered(read).__getitem__


def words(text: str) -> list[str]:
    return WORD.findall(normal(text, fold=True).replace("’", "'"))


def is_unspaced(text: str) -> bool:
    """Chinese and Japanese put no spaces between words."""
    return max(text, default="") >= "\u2e80"


@per_word
def stem(word: str) -> str:
    """A rough stem, so that cancel, cancelled and cancellation are one."""
    word = word.removesuffix("'s")
    for suffix, replacement in (("ies", "y"), ("ied", "y"), ("sses", "ss"), ("ss", "ss"), ("s", "")):
        if word.endswith(suffix) and len(word) > len(suffix) + 2:
            word = word.removesuffix(suffix) + replacement
            break
    for suffix in ("ation", "ment", "ing", "ed", "e"):
        if word.endswith(suffix) and len(word) > len(suffix) + 2:
            word = word.removesuffix(suffix)
            break
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word.isalpha() else word


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in FUNCTION_WORDS and not word.isdigit()}
