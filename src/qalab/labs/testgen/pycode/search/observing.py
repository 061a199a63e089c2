"""Finds what a test can assert of a result, an object or a folder."""

from __future__ import annotations

import inspect
import io
import keyword
import os
import re
from collections import abc
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from qalab.labs.testgen.pycode.search.hints import CodeReader
from qalab.labs.testgen.pycode.search.isolation import Isolation
from qalab.labs.testgen.pycode.search.spelling import LONGEST_COLLECTION, Speller

LONGEST_EXPECTED, MOST_FIELDS = 260, 10
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}|\b\d{13,}\b")

View = tuple[str, str]
"""An expression with braces for the value, and what it is equal to."""


class Observer:
    """It runs the code's own properties and special methods, so it is only used within a timed run."""

    def __init__(self, speller: Speller, reader: CodeReader, isolation: Isolation) -> None:
        self._speller, self._reader, self._isolation = speller, reader, isolation
        self._fields: dict[type, list[str]] = {}

    def views(self, value: Any, depth: int = 2) -> list[View]:
        """The most telling first."""
        found = self._plain("{}", value)
        is_collection = isinstance(value, abc.Collection) and not isinstance(value, str)
        if found and not (is_collection and self._reader.is_own(type(value))):
            return found if depth < 2 or type(value).__module__ == "builtins" else [*found, *self._attributes(value, 0)]
        if isinstance(value, io.StringIO | io.BytesIO):
            return [] if value.closed else self._plain("{}.getvalue()", value.getvalue())
        if type(value).__name__ == "ndarray":
            return self._plain("{}.tolist()", value.tolist())
        if inspect.isfunction(value):  # What a decorator has marked it with.
            marks = [name for name in vars(value) if not name.startswith("_") and not callable(vars(value)[name])]
            return [view for name in marks for view in self._plain(f"{{}}.{name}", vars(value)[name])]
        if inspect.isroutine(value) or isinstance(value, type | io.IOBase) or not depth:
            return []
        if type(value) in (list, tuple, dict, set, frozenset, str, bytes):
            return [*self._parts(value, depth)]
        found = found or [*self._contents(value, depth)]
        is_described = isinstance(value, abc.Collection) or not _defines(value, "__str__")
        texts = [] if found and is_described and depth == 2 else [*self._texts(value)]
        return [*(found + texts if is_described else texts + found), *self._attributes(value, depth - 1)]

    def files(self, folder: str) -> dict[str, View]:
        """By path."""
        found = {}
        for path in islice(sorted(Path(folder).rglob("*")), 20):
            name = f"(tmp_path / {str(path.relative_to(folder))!r})".replace("{", "{{").replace("}", "}}")
            found[name] = f"{name}.is_dir()" if path.is_dir() else f"{name}.exists()", "True"
            with suppress(OSError):
                content = path.read_bytes()
                is_text = content.isascii() and b"\r" not in content
                view = f"{name}.read_text()" if is_text else f"{name}.read_bytes()"
                found[name] = (self._plain(view, content.decode() if is_text else content) or [found[name]])[0]
        return found

    def variables(self) -> list[View]:
        names = [name for name in os.environ if name.isidentifier() and name != "HOME"]
        module = self._speller.names.module("os")
        return [view for name in names for view in self._plain(f"{module}.environ[{name!r}]", os.environ[name])]

    def _plain(self, view: str, value: Any) -> list[View]:
        with suppress(Exception):  # Such as Unspellable.
            text = self._speller.expected(value)
            if len(text) <= LONGEST_EXPECTED and not _ADDRESS.search(text):
                return [(f"bool({view})" if text in ("True", "False") and type(value) is not bool else view, text)]
        return []

    def _parts(self, value: Any, depth: int) -> Iterator[View]:
        """Of a built-in collection that holds objects, or is too long."""
        if isinstance(value, str | bytes) and (_ADDRESS.search(str(value)) or self._speller.folder in str(value)):
            return  # Even its length would differ on another machine.
        items, holder = list(islice(value, LONGEST_COLLECTION)), value
        if isinstance(value, list | tuple) and len({*map(type, items)}) == 1:
            views = [dict(self.views(each, depth - 1)) for each in items[:12]]
            shared = [each for each in views[0] if all(each in other for other in views)]
            for view in shared[:3] if len(items) <= 12 else ():
                if len(text := f"[{', '.join(each[view] for each in views)}]") <= LONGEST_EXPECTED and view != "{}":
                    yield f"[{view.format('each')} for each in {{}}]", text
        if isinstance(value, list | tuple | dict) and (isinstance(value, dict) or len({*map(type, items)}) > 1):
            for key in items[:4] if isinstance(value, dict) else range(min(len(items), 4)):
                if type(key) is int or (type(key) is str and key.isidentifier()):
                    for view, text in self.views(holder[key], depth - 1)[:2]:
                        yield view.format(f"{{}}[{key!r}]"), text
        if isinstance(value, str | bytes):
            yield from self._plain("{}[:60]", value[:60])
        yield "len({})", str(len(value))

    def _contents(self, value: Any, depth: int) -> Iterator[View]:
        if hasattr(type(value), "__next__") or not isinstance(value, abc.Iterable):
            return
        if not isinstance(value, abc.Sized) and depth < 2:
            return
        with self._isolation.glancing():
            if len(items := list(islice(value, LONGEST_COLLECTION))) < LONGEST_COLLECTION:
                is_set = isinstance(value, abc.Set) and not isinstance(value, abc.Sequence)
                kind: Any = dict if isinstance(value, abc.Mapping) else set if is_set else list
                for view, text in self.views(dict(value) if kind is dict else kind(items), depth)[:2]:
                    yield view.format("{}" if view.endswith(" in {}]") else f"{kind.__name__}({{}})"), text

    def _texts(self, value: Any) -> Iterator[View]:
        for show, name in ((str, "__str__"), (repr, "__repr__")):
            with self._isolation.glancing():
                if _defines(value, name) and self._speller.folder not in (text := show(value)):
                    yield from self._plain(f"{show.__name__}({{}})", text)
                    return

    def _attributes(self, value: Any, depth: int) -> Iterator[View]:
        if (kind := type(value)) not in self._fields:
            members = {
                name: each
                for base in kind.__mro__[::-1]
                if self._reader.is_own(base)
                for name, each in vars(base).items()
            }
            computed = (
                name for name, e in members.items() if isinstance(e, cached_property) or inspect.isdatadescriptor(e)
            )
            self._fields[kind] = list(computed) if not isinstance(value, tuple) or not hasattr(kind, "_fields") else []
        is_plain = self._reader.is_own(kind) or kind.__name__ == "SimpleNamespace"
        stored = getattr(value, "__dict__", ()) if is_plain else ()
        names = [
            name
            for name in dict.fromkeys([*stored, *self._fields[kind]])
            if str(name).isidentifier() and name[0] != "_" and not keyword.iskeyword(name)
        ]
        for name in names[:MOST_FIELDS]:
            with self._isolation.glancing():
                if not callable(part := getattr(value, name)):
                    views = self.views(part, depth) if depth else self._plain("{}", part)
                    yield from ((view.format(f"{{}}.{name}"), text) for view, text in views[:1])


def _defines(value: Any, method: str) -> bool:
    return getattr(type(value), method) is not getattr(object, method)
