"""Tells identifiers by their fields' names, by their labels in prose, and by their shapes."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from functools import lru_cache

from qalab.core.tool_names import name_words
from qalab.language.matching import Span

_ID_WORDS = frozenset("id ids uuid guid no nr num number numbers ref reference identifier sku skus".split())
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_SHAPES = str.maketrans(string.digits, "9" * 10)
_WORD_WITH_DIGIT = re.compile(
    r"(?<![\w/@.=$€£-])#?(?=[\w-]{0,40}\d)[A-Za-z0-9](?:[\w-]{3,62})[A-Za-z0-9](?![\w@%/]|[.,:]\w)"
)
_DIGIT = re.compile(r"\d")
_LABEL = re.compile(
    r"(?<!\w)(\w+) ?(?:\b(?:number|id|code|reference|ref|no)\b\.?|#)(?: is| was)?[\s:*`\"'(#]{0,8}$", re.I
)
_NO_ID = re.compile(r"\d{4}-\d\d(?:-\d\d.*)?|\d\d?-\d\d?-\d{2,4}|\d+(?:-\d+)?-?(?:[a-z]+|[KMGT]B)|\d{1,4}-\d{1,4}")


@lru_cache(maxsize=4096)
def is_id_field(key: str) -> bool:
    return not _ID_WORDS.isdisjoint(name_words(key)[-1:])


def squeezed(text: str) -> str:
    """Its letters and digits in lower case, so that `#AB-12` and `ab 12` are one."""
    return _NOT_ALPHANUMERIC.sub("", text).lower()


def shape_pattern(identifier: str) -> re.Pattern[str]:
    """Matches the ids that differ from this one only in their digits."""
    shape = re.escape(identifier.lstrip("#").translate(_SHAPES)).replace("9", r"\d")
    return re.compile(rf"(?<![A-Za-z0-9]){shape}(?![A-Za-z0-9])")


def is_slip(written: str, meant: str) -> bool:
    """Whether one id is the other with a digit changed, or with two characters swapped."""
    if len(written) != len(meant):
        return False
    wrong = [(mine, theirs) for mine, theirs in zip(written, meant, strict=True) if mine != theirs]
    if len(wrong) == 1:
        return len(written) > 3 and "".join(wrong[0]).isdigit()
    return 1 < len(wrong) <= 2 + len(written) // 7 and any(each[::-1] in wrong for each in wrong)


def find_identifiers(text: str) -> Iterator[tuple[Span, str | None]]:
    """Words of five characters or more that hold a digit, each with its label's noun: `claim` in `claim no. X`."""
    for match in _WORD_WITH_DIGIT.finditer(text) if _DIGIT.search(text) else ():
        if not _NO_ID.fullmatch(match[0]):
            start = match.start() + match[0].startswith("#")
            label = _LABEL.search(text, max(start - 40, 0), start)
            yield (start, match.end()), label[1].lower() if label else None
