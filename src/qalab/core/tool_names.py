"""What a tool's name says about it."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import lru_cache
from unicodedata import normalize

_PREFIX_END = re.compile(r"__|[./:]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READING_VERBS = frozenset(
    """get list search find look lookup check read fetch retrieve query view show describe calculate calculator compute
    think count verify validate track browse inspect estimate quote is has can grep glob ls""".split()
)
_READING_NOUNS = frozenset("status details info history".split())
LOOKUPS = _READING_VERBS | _READING_NOUNS
_WRITING_VERBS = frozenset(
    """add append apply approve archive assign cancel clear create delete disable edit enable insert make mark modify
    move patch put remove rename reset save send set submit update upsert write""".split()
)
_RUNNERS = frozenset("bash sh shell terminal ssh cli cmd command exec sql psql python repl git kubectl".split())
_RUN = frozenset("code script query statement".split())
# These read when they come first. Later in a name they are as often its object: `deposit_check`, `share_list`.
_ALSO_NOUNS = frozenset("check count estimate quote track view is has can".split())


def name_words(name: str) -> list[str]:
    """The words of an identifier such as `getOrder` or `cancel_order`."""
    return " ".join(_WORD.findall(name)).lower().split()


def own_words(tool_name: str) -> list[str]:
    """The words of a tool's name, less the server's name that MCP clients put before it."""
    return name_words(tool_name.rpartition("__")[2]) or name_words(tool_name)


def named_among(called: str, names: Container[str]) -> str | None:
    """The one of these that a call is of. An MCP client may put its server's name first, as in `mcp__shop__refund`."""
    if called in names:
        return called
    return own if (own := _PREFIX_END.split(called)[-1]) in names else None


@lru_cache(maxsize=4096)
def may_be_one_tool(one: str, other: str) -> bool:
    """`refund`, `Refund`, `shop.refund` and `mcp__shop__refund` may. `shop.refund` and `bank.refund` may not."""
    shorter, longer = sorted((_parts(one), _parts(other)), key=len)
    return bool(shorter) and longer[-len(shorter) :] == shorter


def _parts(name: str) -> list[str]:
    return list(filter(None, map(str.strip, _PREFIX_END.split(normalize("NFKC", name).casefold()))))


@lru_cache(maxsize=4096)
def runs_commands(tool_name: str) -> bool:
    """Whether it is a shell, an interpreter or the like, whose arguments say what it does."""
    words = own_words(tool_name)
    return not _RUNNERS.isdisjoint(words) or (words[:1] in (["run"], ["execute"]) and _RUN.issuperset(words[1:]))


@lru_cache(maxsize=4096)
def names_a_lookup(tool_name: str) -> bool:
    """`get_order`, `order_status` and `calendar.events.list` are; `update_status` and `get_or_create` are not."""
    words = own_words(tool_name)
    if not words or words[:2] in (["check", "in"], ["check", "out"]):
        return False
    if {"and", "or"} & set(words):
        return not _WRITING_VERBS.union({"replace"}).intersection(words) and words[0] in _READING_VERBS
    for place, word in enumerate(words):
        if word in _WRITING_VERBS:
            return False
        if word in _READING_VERBS and (place == 0 or word not in _ALSO_NOUNS):
            return place == 0 or not _WRITING_VERBS.intersection(words[place + 1 : place + 2])
    return words[-1] in _READING_NOUNS
