"""The English verbs with which agents look things up and change them."""

from __future__ import annotations

import re

LOOKUPS = frozenset(
    """get list search find look lookup check read fetch retrieve query view show describe calculate compute think
    count verify validate track browse inspect estimate quote is has can status""".split()
)


def name_words(name: str) -> list[str]:
    """The words of an identifier such as `getOrder` or `cancel_order`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def names_a_lookup(tool_name: str) -> bool:
    return not LOOKUPS.isdisjoint(name_words(tool_name)[:1] + name_words(tool_name)[-1:])
