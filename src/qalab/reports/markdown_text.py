"""Puts users' and agents' text in Markdown as text.

Code spans do it, since backslashes do not stop GitHub from linking addresses, mentions, issues and commits.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import quote

from qalab.reports.console import one_line, printable

_PLAIN_WORD = re.compile(r"""[("']*(?:[^\W_]+(?:[-_'][^\W_]+)*|\d+(?:[.,]\d+)+)%?[.,;:!?)"'…]*|->""")
_REFERENCE = re.compile(r"[0-9a-f]{7}|gh-\d|www\.", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"\d+[.)]")


def code(text: str, limit: int = 200) -> str:
    line = one_line(text, limit)
    if not line:
        return "(empty)"
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def fenced(text: str, language: str, limit: int) -> str:
    shown = printable(text[:limit]).rstrip() + "\n…" * (len(text) > limit)
    fence = _fence(shown, 3)
    return f"{fence}{language}\n{shown}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def link(label: str, url: str) -> str:
    return f"[{prose(label)}]({quote(url, safe=':/?&=#%', errors='replace')})"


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
