"""Tells a misspelt column from one that is meant as metadata."""

from __future__ import annotations

import re

_SHORTEST_NAME, _SHORTEST_PHRASE = 4, 10
_ORDINARY = frozenset({"content", "contents", "contest", "idea", "ideas", "message", "track", "trade", "turn"})
_ONE_OF_SEVERAL = re.compile(r"(?:\d|[\s_-][^\W_]|[a-z][A-Z])\s*$")
"""As in `context2` or `response_b`."""


def may_be_misspelt(column: str) -> bool:
    return column.strip().casefold() not in _ORDINARY and not _ONE_OF_SEVERAL.search(column)


def is_near_miss(name: str, known: str) -> bool:
    """One slip of the hand, after the first letter. difflib's ratio is no use: it takes `expected_by` for one."""
    if len(known) < _SHORTEST_NAME or name[:1] != known[:1]:
        return False
    is_phrase = len(known) >= _SHORTEST_PHRASE  # It can lose its plural as well, and still be like nothing else.
    return _one_slip_apart(name, known) or (is_phrase and _one_slip_apart(name, known.removesuffix("s")))


def _one_slip_apart(name: str, known: str) -> bool:
    """A letter added, dropped or changed, or two that changed places."""
    while name and name[0] == known[:1]:
        name, known = name[1:], known[1:]
    return known[1:] in (name, name[1:]) or known in (name[1:], name[1::-1] + name[2:])
