"""Whether one name looks like a misspelling of another, where no list of the right names is at hand."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from qalab.core.tool_names import name_words, own_words

_LONG_WORD = 7
_SIGNS_IN = re.compile(
    r"\b(?:auth|authenticate|(?:log|sign) ?(?:in|on)|identify|verify (?:identity|user|customer|member|caller))\b"
)


def meant(name: str, seen: Iterable[str]) -> str | None:
    """The name among those `seen` that this one, which was not seen, may stand for."""
    return next((other for other in seen if _is_a_slip(name, other)), None)


def same_job(name: str, seen: Iterable[str]) -> str | None:
    """A tool among those `seen` that may be this one by another name: `login`, or `authenticate_user`, for
    `authenticate`."""
    ours = own_words(name)
    for other in seen:
        shorter, longer = sorted((ours, own_words(other)), key=len)
        is_longer_form = shorter and len(shorter) < len(longer) and longer[: len(shorter)] == shorter
        if is_longer_form or all(_SIGNS_IN.search(" ".join(each)) for each in (shorter, longer)):
            return other
    return None


@lru_cache(maxsize=4096)
def _is_a_slip(name: str, other: str) -> bool:
    """Another case, separator, order or server's prefix is one. `set_card` for `get_card`, or `v2` for `v1`, is not."""
    name, other = (re.split(r"__|[./:]", each)[-1] if each.count("_") != len(each) else each for each in (name, other))
    if re.findall(r"\d+", name) != re.findall(r"\d+", other):
        return False
    ours, theirs = name_words(name), name_words(other)
    if not (ours and theirs and name.isascii() and other.isascii()):
        return name.casefold() == other.casefold()
    if "".join(ours) == "".join(theirs) or sorted(ours) == sorted(theirs):
        return True
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    return len(ours) == len(theirs) and len(differing) == 1 and _is_mistyped(*differing[0])


def _is_mistyped(word: str, other: str) -> bool:
    if sorted(word) == sorted(other):
        return True
    if word[0] != other[0]:
        return len(word) > 3 and (word[1:] == other or word == other[1:])
    kept = sum(block.size for block in SequenceMatcher(None, word, other).get_matching_blocks())
    longest = max(len(word), len(other))
    return longest > 2 and longest - kept <= (2 if longest >= _LONG_WORD else 1)
