"""An environment's state as JSON data, and the differences by which a trial stores it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import compress, repeat, zip_longest
from operator import ne
from typing import Any

import msgspec
from msgspec import UNSET, Struct, field

from qalab.core.codec import encode
from qalab.core.errors import Cause
from qalab.core.plurals import plural

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

MAX_SHOWN = 80
LISTS_ARE_WHOLE = "A merge patch cannot reach into a list, so write the whole list"
_FEW_ITEMS = 8


class Change(Struct, frozen=True, omit_defaults=True):
    """One difference between two states, `at` a path. `old` and `new` each hold the value there, or are empty.

    They hold it under its own key, by which a password is known for one. Changes apply in order, so an index counts
    the items that earlier changes added or removed.
    """

    at: Place
    old: dict[str, Any] = field(default_factory=dict)
    new: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, at: Place, before: Any = UNSET, after: Any = UNSET) -> Change:
        key = str(at[-1]) if at else ""
        return cls(at, {} if before is UNSET else {key: before}, {} if after is UNSET else {key: after})

    @property
    def before(self) -> Any:
        return next(iter(self.old.values()), UNSET)

    @property
    def after(self) -> Any:
        return next(iter(self.new.values()), UNSET)

    @property
    def written(self) -> str:
        if self.before is UNSET:
            return f"{written_path(self.at)}: added {shown(self.after)}"
        if self.after is UNSET:
            return f"{written_path(self.at)}: removed {shown(self.before)}"
        return f"{written_path(self.at)}: {shown(self.before)} -> {shown(self.after)}"


class Effect(Struct, frozen=True, omit_defaults=True):
    """What a list of calls did to a fresh environment: its `changes`, and an account of each call that `failed`.

    `problem` says why the effect is not known.
    """

    changes: tuple[Change, ...] = ()
    failed: tuple[str, ...] = ()
    problem: str | None = None


class StateRecord(Struct, frozen=True, omit_defaults=True):
    """The state of one trial's environment.

    `base` is the state of a fresh environment. A large one is kept once for all trials, in the store's `base_file`.
    `start` leads from it to the state before the first turn. From there, `end` leads to the state after the last turn,
    and `turns` to that after so many exchanges. `effects` are those of the reference calls, by their digest.
    Where the state could not be read `end` is None, and `cause` and `problem` say why.
    """

    base: Any = None
    base_file: str | None = None
    start: tuple[Change, ...] = ()
    end: tuple[Change, ...] | None = None
    turns: dict[int, tuple[Change, ...]] = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    cause: Cause | None = None
    problem: str | None = None

    def listed(self, most: int) -> list[str]:
        """What the trial changed, a path to a line, in no more than so many lines and one for the rest."""
        if self.end is None:
            return []
        rest = [f"and {plural(len(self.end) - most, 'more change')}"] if len(self.end) > most else []
        return [change.written for change in self.end[:most]] + rest or ["unchanged"]


def written_path(path: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".") or "state"


def shown(value: Any) -> str:
    text = "nothing" if value is UNSET else encode(value)
    return text if len(text) <= MAX_SHOWN else f"{text[: MAX_SHOWN - 3]}..."


def _as_builtin(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "keys"):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    for kind in (str, float, int):
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


_ENCODER = msgspec.json.Encoder(enc_hook=_as_builtin, decimal_format="number")


def plain(value: Any) -> Any:
    """A copy in JSON's own types. Dates become text, decimals numbers, records mappings, and sets lists."""
    return msgspec.json.decode(_ENCODER.encode(value))


def merged(state: Any, patch: Any) -> Any:
    """The state with a JSON Merge Patch (RFC 7386). What the patch leaves alone is shared, not copied."""
    if not isinstance(patch, dict):
        return patch
    result = dict(state) if isinstance(state, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def changes_between(before: Any, after: Any) -> tuple[Change, ...]:
    """`before` is plain JSON data. `after` may be an environment's own objects: only what differs is copied."""
    return tuple(_changes(before, after, ()))


def _changes(before: Any, after: Any, path: Place) -> Iterator[Change]:
    has_same_keys = isinstance(before, dict) and isinstance(after, dict) and list(before) == list(after)
    if not (has_same_keys or isinstance(after, list) or (isinstance(after, dict) and set(map(type, after)) <= {str})):
        after = plain(after)
    if isinstance(before, dict) and isinstance(after, dict):
        if not has_same_keys:
            yield from (Change.of((*path, key), before=before[key]) for key in before if key not in after)
        # A table's records are compared without a loop in Python, which would take longer than the comparing.
        earlier = before.values() if has_same_keys else map(before.get, after, repeat(UNSET))
        # Tables are not compared whole first, or the one that differs would be gone through twice.
        for key in compress(after, map(ne, earlier, after.values())) if path else after:
            if key in before:
                yield from _changes(before[key], after[key], (*path, key))
            else:
                yield Change.of((*path, key), after=plain(after[key]))
    elif isinstance(before, list) and isinstance(after, list):
        for index, old, new in aligned(before, after, _ENCODER.encode):
            if old is UNSET or new is UNSET:
                yield Change.of((*path, index), old, new if new is UNSET else plain(new))
            else:
                yield from _changes(old, new, (*path, index))
    elif before != after:
        yield Change.of(path, before, plain(after))


def aligned(before: list[Any], after: list[Any], key: Callable[[Any], object]) -> Iterator[tuple[int, Any, Any]]:
    """The items in which two lists differ: an index in the second, the old item and the new. A missing one is UNSET."""
    unequal = [index for index, (old, new) in enumerate(zip(before, after, strict=False)) if old != new]
    if len(unequal) <= (_FEW_ITEMS if len(before) == len(after) else 0):
        common = min(len(before), len(after))
        blocks = [(index, index + 1, index, index + 1) for index in unequal]
        blocks.append((common, len(before), common, len(after)))
    else:
        from difflib import SequenceMatcher

        matcher = SequenceMatcher(None, list(map(key, before)), list(map(key, after)))
        blocks = [(i, j, k, m) for tag, i, j, k, m in matcher.get_opcodes() if tag != "equal"]
    for old_start, old_stop, start, stop in blocks:
        pairs = zip_longest(before[old_start:old_stop], after[start:stop], fillvalue=UNSET)
        yield from ((min(start + offset, stop), old, new) for offset, (old, new) in enumerate(pairs))


def changed(state: Any, changes: Iterable[Change]) -> Any:
    """The state after these changes. What they leave alone is shared, not copied."""
    root: list[Any] = [state]
    copies: dict[int, Any] = {}
    for change in changes:
        holder: Any = root
        *steps, last = (0, *change.at)
        for step in steps:
            if id(holder[step]) not in copies:
                holder[step] = holder[step].copy()
                copies[id(holder[step])] = holder[step]
            holder = holder[step]
        if change.after is UNSET:
            del holder[last]
        elif change.before is UNSET and isinstance(holder, list):
            holder.insert(int(last), change.after)
        else:
            holder[last] = change.after
    return root[0]
