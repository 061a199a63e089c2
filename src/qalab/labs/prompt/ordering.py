"""Orders in which no kind of case has a second turn before each has had its first."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from itertools import chain, zip_longest
from typing import TypeVar

T = TypeVar("T")


def interleaved(lists: Iterable[Iterable[T]]) -> list[T]:
    """The first of each list, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def in_turn(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return interleaved(groups.values())
