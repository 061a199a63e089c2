"""Puts users' and agents' text in Markdown as text.

Code spans do it, since backslashes do not stop GitHub from linking addresses, mentions, issues and commits.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

from qalab.reports.console import one_line

_PLAIN_WORD = re.compile(r"""[("']*(?:[^\W_]+(?:[-_'][^\W_]+)*|\d+(?:[.,]\d+)+)%?[.,;:!?)"'…]*|->""")
_REFERENCE = re.compile(r"[0-9a-f]{7}|gh-\d|www\.", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"\d+[.)]")


def code(text: str, limit: int = 200) -> str:
    line = one_line(text, limit)
    if not line:
        return "(empty)"
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def prose(text: str, limit: int = 400) -> str:
    """Ordinary words as they are, and all else in code spans."""

    def is_plain(entry: tuple[int, str]) -> bool:
        place, word = entry
        opens_a_list = place == 0 and _LIST_NUMBER.fullmatch(word)
        return bool(_PLAIN_WORD.fullmatch(word) and not _REFERENCE.search(word) and not opens_a_list)

    words = enumerate(one_line(text, limit).split())
    stretches = ((plain, " ".join(word for _, word in stretch)) for plain, stretch in groupby(words, is_plain))
    return " ".join(stretch if plain else code(stretch, limit) for plain, stretch in stretches)


def table_row(cells: Iterable[str]) -> str:
    """A bar ends a cell even inside a code span."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
