"""Applies a case's `state`, which is JSON, to a class's own objects."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

import msgspec

from qalab.core.state import LISTS_ARE_WHOLE, Place, merged, written_path

_JSON_SCALARS = (str, int, float, bool, type(None))


class Patcher:
    """Makes a merge patch in place, since the class may hold parts of its state under other names too.

    A value takes the type of the one that it replaces, or of its neighbours, so that tools can use it.
    """

    def __init__(self) -> None:
        self._untyped: list[tuple[Any, Place]] = []
        self._list_replaced: Place | None = None

    def patched(self, state: Any, patch: Any, path: Place = ()) -> Any:
        if not isinstance(patch, dict):
            value = self._like(state, patch, path)
            if isinstance(state, list) and isinstance(value, list):
                state[:] = value
                return state
            return value
        if not isinstance(state, MutableMapping) and (hasattr(state, "__dict__") or _is_record(state)):
            for name, value in patch.items():
                setattr(state, name, self.patched(getattr(state, name, None), value, (*path, name)))
            return state
        if isinstance(state, list):
            self._list_replaced = path
        state = state if isinstance(state, MutableMapping) else {}
        has_numbers = isinstance(next(iter(state), None), int)  # JSON's keys are all text.
        neighbour = next(iter(state.values())) if len(set(map(type, state.values()))) == 1 else None
        for name, value in patch.items():
            key = int(name) if has_numbers and name.isdecimal() else name
            if value is None:
                state.pop(key, None)
            elif key in state:
                state[key] = self.patched(state[key], value, (*path, name))
            else:
                state[key] = self._like(neighbour, merged(None, value), (*path, name))
        return state

    def _like(self, example: Any, value: Any, path: Place) -> Any:
        """Raises ValueError for a mapping that cannot be made a record like the example."""
        if isinstance(value, dict) and _is_record(example):
            validate = getattr(example, "model_validate", None)
            return validate(value) if validate else msgspec.convert(value, type(example), strict=False)
        if isinstance(value, dict):
            fields = example if isinstance(example, Mapping) else {}
            value = {key: self._like(fields.get(key), each, (*path, key)) for key, each in value.items()}
        elif isinstance(value, list):
            is_collection = type(example) in (list, tuple, set, frozenset, deque)
            first = next(iter(example), None) if is_collection else None
            value = [self._like(first, each, (*path, index)) for index, each in enumerate(value)]
            value = type(example)(value) if is_collection else value
        elif value is not None and type(example) not in _JSON_SCALARS:
            with suppress(TypeError, ValueError):
                return msgspec.convert(value, type(example), strict=False)
        if value is not None and type(value) is not type(example):
            self._untyped.append((value, path))
        return value

    def behind(self, error: Exception) -> str | None:
        """What of the patch made a tool raise this, if anything did."""
        if self._list_replaced is not None and isinstance(error, AttributeError | TypeError | LookupError):
            return f"it put a mapping in place of the list {written_path(self._list_replaced)}. {LISTS_ARE_WHOLE}"
        for value, path in self._untyped if isinstance(error, AttributeError) else ():
            if getattr(error, "obj", None) is value:
                return f"it put a plain {type(value).__name__} at {written_path(path)}"
        return None


def _is_record(value: Any) -> bool:
    return is_dataclass(value) or isinstance(value, msgspec.Struct) or hasattr(value, "model_validate")
