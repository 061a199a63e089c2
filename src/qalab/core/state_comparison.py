"""Compares the state that a trial left with the one that it should have left."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import chain, compress, filterfalse, repeat, zip_longest
from operator import is_not
from typing import Any

from msgspec import UNSET, Struct

from qalab.core.codec import encode
from qalab.core.patterns import lazy_pattern
from qalab.core.state import LISTS_ARE_WHOLE, Place, aligned, shown, written_path

_DECIMAL = lazy_pattern(r"-?\d{1,15}\.\d+")


class Mismatch(Struct, frozen=True):
    """A `path` at which the state is `found` to be other than `expected`. It was `start` before the first turn."""

    path: Place
    expected: Any
    found: Any
    start: Any

    @property
    def is_unwanted(self) -> bool:
        return bool(self.expected == self.start)

    @property
    def is_missing(self) -> bool:
        return bool(self.found == self.start)

    @property
    def reaches_into_a_list(self) -> bool:
        return isinstance(self.expected, dict) and isinstance(self.found, list)

    @property
    def written(self) -> str:
        advice = f". {LISTS_ARE_WHOLE}" if self.reaches_into_a_list else ""
        return f"{written_path(self.path)}: expected {shown(self.expected)}, found {shown(self.found)}{advice}"


class Paths:
    """Patterns such as `orders.*.updated_at`. A single name stands for that key at any depth."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [re.findall(r"[^.\[\]]+", pattern.removeprefix("$.")) for pattern in patterns]

    def __contains__(self, path: Place) -> bool:
        for pattern in self._patterns:
            steps = path[-1:] if len(pattern) == 1 else path
            if len(steps) == len(pattern) and all(map(fnmatchcase, map(str, steps), pattern)):
                return True
        return False

    def covers(self, path: Place) -> bool:
        """Whether the path, or one that holds it, is among these."""
        return any(path[: length + 1] in self for length in range(len(path)))

    def left_out(self, value: Any, path: Place) -> Any:
        """The value, which lies at `path`, without what these patterns name."""
        if isinstance(value, dict):
            return {key: self.left_out(item, (*path, key)) for key, item in value.items() if (*path, key) not in self}
        if isinstance(value, list):
            return [self.left_out(item, (*path, index)) for index, item in enumerate(value)]
        return value


class StateComparison:
    """A way to compare two states.

    `ignore` names what is left out. In what `unordered` names, entries are matched by content, not key or place.
    """

    def __init__(self, ignore: Iterable[str] = (), unordered: Iterable[str] = ()) -> None:
        self._ignore, self._unordered = Paths(ignore), Paths(unordered)

    def mismatches(self, start: Any, expected: Any, found: Any, path: Place = ()) -> Iterator[Mismatch]:
        """It is quick where the states share what they have in common, as `merged` and `changed` leave them."""
        if expected is found or path in self._ignore:
            return
        if isinstance(expected, dict) and isinstance(found, dict):
            earlier = start if isinstance(start, dict) else {}
            for key, one, other in self._entries(earlier, expected, found, path):
                yield from self.mismatches(earlier.get(key, UNSET), one, other, (*path, key))
        elif isinstance(expected, list) and isinstance(found, list):
            kept = {id(item) for item in start} if isinstance(start, list) else set()
            for index, one, other in self._items(expected, found, path):
                # Items move, so one is known to be as it started only by being the very same object.
                was = one if id(one) in kept else other if id(other) in kept else UNSET
                yield from self.mismatches(was, one, other, (*path, index))
        elif not _same(expected, found):
            one, other, was = (self._ignore.left_out(value, path) for value in (expected, found, start))
            yield Mismatch(path=path, expected=one, found=other, start=was)

    def _entries(
        self, start: dict[str, Any], expected: dict[str, Any], found: dict[str, Any], path: Place
    ) -> Iterator[tuple[str | int, Any, Any]]:
        is_unordered = path in self._unordered
        keys = compress(expected, map(is_not, expected.values(), map(found.get, expected, repeat(UNSET))))
        for key in chain(keys, filterfalse(expected.__contains__, found)):
            if key in start or not is_unordered:
                yield key, expected.get(key, UNSET), found.get(key, UNSET)
        if is_unordered:
            one, other = ([pair for pair in side.items() if pair[0] not in start] for side in (expected, found))
            yield from self._unmatched(one, other, path)

    def _items(self, expected: list[Any], found: list[Any], path: Place) -> Iterator[tuple[str | int, Any, Any]]:
        if path in self._unordered:
            return self._unmatched(list(enumerate(expected)), list(enumerate(found)), path)
        return aligned(expected, found, lambda item: self._content(item, (*path, 0)))

    def _unmatched(
        self, expected: list[tuple[Any, Any]], found: list[tuple[Any, Any]], path: Place
    ) -> Iterator[tuple[str | int, Any, Any]]:
        """The entries that have no equal on the other side, paired in order."""
        waiting: dict[str, list[tuple[Any, Any]]] = {}
        for key, value in expected:
            waiting.setdefault(self._content(value, (*path, key)), []).append((key, value))
        extra = []
        for key, value in found:
            if equals := waiting.get(self._content(value, (*path, key))):
                equals.pop()
            else:
                extra.append((key, value))
        missing = [entry for equals in waiting.values() for entry in equals]
        for one, other in zip_longest(missing, extra, fillvalue=("", UNSET)):
            yield one[0] if other[1] is UNSET else other[0], one[1], other[1]

    def _content(self, value: Any, path: Place) -> str:
        return encode(_rounded(self._ignore.left_out(value, path)), canonical=True)


def _rounded(value: Any) -> Any:
    """So that 5, 5.0 and 4.999999999999999 are written alike."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_rounded, value))
    if isinstance(value, float):
        return int(number) if (number := round(value, 9)).is_integer() else number
    return int(value) if isinstance(value, bool) else value


def _same(expected: Any, found: Any) -> bool:
    """Sums of money differ in their last bits with the order of the terms. Money is often kept as text."""
    if {type(expected), type(found)} in ({str, float}, {str, int}):
        expected, found = (float(each) if _DECIMAL.fullmatch(str(each)) else each for each in (expected, found))
    if {type(expected), type(found)} in ({float}, {int, float}):
        return math.isclose(expected, found, rel_tol=1e-14, abs_tol=1e-9)
    return bool(expected == found)
