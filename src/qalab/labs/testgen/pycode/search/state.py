"""Finds and undoes changes to a module's global state, which would make one test depend on another."""

from __future__ import annotations

import gc
import io
import math
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from qalab.labs.testgen.pycode.search.hints import is_a

LARGEST, DEEPEST = 200, 3


class Global(NamedTuple):
    """An attribute of a module or a class. The change `is_within` its value, or else replaced that. It `is_deep` when
    it lies within one of the value's parts.
    """

    owner: Any
    name: str
    is_within: bool = False
    is_deep: bool = False


class GlobalState:
    """A copy of the modules' and their classes' attributes, and of the small collections among them."""

    def __init__(self, modules: Iterable[ModuleType]) -> None:
        self._owners: list[Any] = []
        self._places: list[Global] = []
        self._live: list[Any] = []
        self._caches: list[Any] = []
        self._seen: set[int] = set()
        for module in modules:
            classes = (v for v in vars(module).values() if is_a(v, type) and v.__module__ == module.__name__)
            for owner in (module, *classes):
                self._owners.append(owner)
                for name, value in vars(owner).items():
                    if hasattr(type(value), "cache_clear"):
                        self._caches.append(value)
                    self._follow(
                        value, Global(owner, name, is_within=True), DEEPEST if not name.startswith("__") else 0
                    )
        self._attributes = [vars(owner) for owner in self._owners]
        self._saved_attributes = [dict(each) for each in self._attributes]
        self._saved = [copy(each) for each in self._live]

    def restore(self) -> set[Global]:
        """What had changed."""
        for cache in self._caches:
            cache.cache_clear()
        if _same(self._attributes, self._saved_attributes) and _same(self._live, self._saved):
            return set()
        changed = set(self._restore_attributes())
        for place, live, saved in zip(self._places, self._live, self._saved, strict=True):
            if not _same(live, saved):
                changed.add(place)
                live.clear()
                (live.extend if isinstance(live, list | deque) else live.update)(saved)
        return changed

    def _restore_attributes(self) -> Iterator[Global]:
        for owner, live, saved in zip(self._owners, self._attributes, self._saved_attributes, strict=True):
            for name in [name for name in {*live, *saved} if live.get(name, self) is not saved.get(name, self)]:
                if name not in saved:  # Python's own marks, a module imported late, or something computed once.
                    saved[name] = live[name]
                else:
                    setattr(owner, name, saved[name])
                    yield Global(owner, name)

    def _follow(self, value: Any, place: Global, depth: int) -> None:
        if not depth or id(value) in self._seen or is_a(value, type | ModuleType | FunctionType):
            return
        self._seen.add(id(value))
        deeper = place._replace(is_deep=True)
        if type(value).__module__ in ("builtins", "collections") and is_a(value, dict | list | set | deque):
            if len(value) <= LARGEST:
                self._places.append(place)
                self._live.append(value)
                for item in value.values() if isinstance(value, dict) else value:
                    self._follow(item, deeper, depth - 1)
        elif type(value).__module__.partition(".")[0] == _package(place.owner):
            with suppress(AttributeError):
                self._follow(object.__getattribute__(value, "__dict__"), place, depth)


def state_of(value: Any, depth: int = 6) -> Any:
    """All that an object holds, private or not, in a form that can be compared with another run's."""
    if value is None or type(value) in (bool, int, str, bytes):
        return value
    if type(value) is float:
        return round(value) if abs(value) > 1000 and math.isfinite(value) else repr(value)  # A clock's reading varies.
    if not depth or isinstance(value, type | ModuleType | MethodType | BuiltinFunctionType):
        return None
    if isinstance(value, io.StringIO | io.BytesIO):
        return value.closed or (value.tell(), value.getvalue())
    if isinstance(value, FunctionType):
        parts = [part for cell in value.__closure__ or () for part in gc.get_referents(cell)]
    elif isinstance(value, dict):
        parts = [*dict.keys(value), *dict.values(value), *(value if isinstance(value, OrderedDict) else ())]
    else:
        parts = [] if hasattr(value, "__dict__") and not isinstance(value, list | set) else gc.get_referents(value)
    own = [] if isinstance(value, FunctionType) else list(getattr(value, "__dict__", {}).values())
    return [state_of(part, depth - 1) for part in [*parts, *own][:30]]


def _package(owner: Any) -> str:
    return str(owner.__name__ if isinstance(owner, ModuleType) else owner.__module__).partition(".")[0]


def _same(first: Any, second: Any) -> bool:
    try:
        return bool(first == second)
    except Exception:  # Any class can define its own equality.
        return False
