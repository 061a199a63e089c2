"""Makes values of a kind, and whole calls: short, readable, and near the constants of the code."""

from __future__ import annotations

import os
import re
from collections import abc, defaultdict
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import Path
from random import Random
from types import NoneType
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

from qalab.core.tool_names import name_words
from qalab.labs.testgen.pycode.search.hints import Hints, usual_range, vocabulary
from qalab.labs.testgen.pycode.search.kinds import (
    DICTS,
    LISTS,
    PATHS,
    SETS,
    Callback,
    Either,
    Made,
    Record,
    suggested_by,
)
from qalab.labs.testgen.pycode.search.operations import Catalog
from qalab.labs.testgen.pycode.search.programs import Argument, Call, Code, File, Operation, Parameter, Stream, leaves
from qalab.labs.testgen.pycode.search.spelling import Unspellable
from qalab.labs.testgen.pycode.search.texts import Texts, texts_named

DEEPEST = 4
_LENGTHS = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7)
_CHOICES = ("encoding", "errors", "sep", "separator", "delimiter", "mode")
_SPANS = [("seconds", 1), ("minutes", 1), ("hours", 1), ("days", 1), ("days", 30), ("days", 365), ("milliseconds", 1)]


class Values:
    """`makers` has, for each sort of object, calls that have been seen to make one. `around` has the plain values
    that the program at hand holds already, which a later call often needs again, as with a key.
    """

    def __init__(self, catalog: Catalog, random: Random) -> None:
        self.catalog, self.random, self.texts = catalog, random, Texts(random)
        self.makers: dict[Any, list[Call]] = defaultdict(list)
        self.wanted: dict[type, None] = {}
        """The package's classes that arguments have called for."""
        self.around: list[tuple[str, Any]] = []
        self.oddness = 0.0

    @property
    def hints(self) -> Hints:
        return self.texts.hints

    def call(self, operation: Operation, depth: int = 0) -> Call:
        """Raises Unspellable where an argument cannot be made."""
        outer, self.texts.hints = self.hints, self.catalog.hints(operation)
        share, arguments = self.random.choice([0, 0.2, 0.5, 0.8]), []
        share *= min(1, 4 / max(sum(each.is_optional for each in operation.parameters), 1))
        try:
            for each in operation.parameters:
                is_first = each is operation.parameters[0] and self.random.random() < 0.5
                if not each.is_optional or self.random.random() < share or is_first:
                    argument = self.argument(each, depth)
                    arguments += [] if is_default(argument) else [argument]
        finally:
            self.texts.hints = outer
        return Call(operation, tuple(arguments))

    def argument(self, parameter: Parameter, depth: int = 0) -> Argument:
        share, pick = self.random.random(), self.random.choice
        if parameter.worked and share < 0.2:
            return pick(parameter.worked)
        kind = self.random.choices(list(parameter.kinds), list(parameter.kinds.values()))[0]
        outer, self.oddness = self.oddness, 0
        known = (
            [e for name, e in self.around if type(e) is kind and _is_akin(name, parameter.name)] if share < 0.55 else []
        )
        if parameter.is_starred:
            value = [self.of(kind, depth + 1, parameter.name) for _ in range(pick([1, 1, 2, 2, 3]))]
        elif parameter.examples and share > 0.7:
            kind = kind if type(value := pick(parameter.examples)) is (get_origin(kind) or kind) else kind_of(value)
        elif known:
            value = pick(known)
        else:
            value = self.of(kind, depth, parameter.name, parameter.shapes)
            self.oddness += 8 if kind is str and parameter.examples and value not in parameter.examples else 0
        self.remember(parameter.name, value)
        oddness, self.oddness = self.oddness, outer
        return Argument(parameter, kind, value, oddness)

    def remember(self, name: str, value: Any) -> None:
        for leaf in leaves(value):
            if type(leaf) in (int, float, str):
                self.around.append((name if leaf is value else "", leaf))
            elif isinstance(leaf, File | Stream) and isinstance(leaf.content, str):
                self.around += [("", word) for word in re.findall(r"\w+", leaf.content)[:6]]

    def of(self, kind: Any, depth: int = 0, name: str = "", shapes: abc.Sequence[Any] = ()) -> Any:
        pick, origin, parts = self.random.choice, get_origin(kind) or kind, get_args(kind)
        if depth > DEEPEST + 2 or kind is Code:
            raise Unspellable
        if isinstance(kind, Either) or kind is Any:
            return self.of(pick(getattr(kind, "kinds", (int, int, str))), depth, name)
        if origin is Literal:
            return pick(parts)
        if origin is tuple and parts and parts[-1] is not ...:
            return tuple(self.of(part, depth + 1) for part in parts)
        if origin in (*LISTS, *SETS, tuple, abc.Iterator, abc.Generator, abc.AsyncIterable, abc.AsyncIterator):
            return self._collection(origin, self.items(parts[0] if parts else int, depth + 1, name=name))
        if origin in DICTS:
            key, value = parts or (str, int)
            keys = (
                self.random.sample([*"abc", *self.hints.keys], 3) if key in (str, Any) else self.items(key, depth + 1)
            )
            keys = keys if self.random.random() < 0.7 else self.items(key, depth + 1)
            return {each: self.of(value, depth + 1) for each in keys[: pick([0, 1, 1, 2, 2, 3])] if _is_key(each)}
        if isinstance(kind, Record):
            if kind.attributes:
                return self.call(self.catalog.record(kind), depth + 1)
            return {key: self.of(own, depth + 1, key) for key, own in kind.fields if self.random.random() < 0.9}
        if kind is str or kind is bytes:
            is_word = depth > 0 and not name and self.random.random() < 0.7
            text, oddness = (self.texts.word(), 0) if is_word else self.texts.text(name, shapes)
            self.oddness += oddness
            return text if kind is str else text.encode()
        if isinstance(kind, Made | Callback) or kind is Path:
            return self._made(kind, name)
        return self._instance(origin, parts, depth, name)

    def object_of(self, kind: type, depth: int, *, exactly: bool = False) -> Call:
        """Of one of the package's classes, or of a subclass."""
        pick = self.random.choice
        classes = self.catalog.kinds.subclasses(kind) or [kind]
        self.wanted |= dict.fromkeys(classes[:6])
        chosen = kind if kind in classes and (exactly or self.random.random() < 0.7) else pick(classes)
        known = self.makers[chosen] or [each for sort in classes for each in self.makers[sort]]
        if known and (depth > 1 or self.random.random() < 0.75):
            return pick(known)
        if depth > DEEPEST or not (makers := [each for each in self.catalog.makers(chosen) if each.builds]):
            if known:
                return pick(known)
            raise Unspellable
        return self.call(pick(makers), depth + 1)

    def _collection(self, origin: Any, items: list[Any]) -> Any:
        if origin in SETS:
            return (frozenset if origin is frozenset else set)(filter(_is_key, items))
        if origin in (abc.Iterator, abc.Generator, abc.AsyncIterable, abc.AsyncIterator):
            wrapper = self.catalog.wrapper("iter" if origin in (abc.Iterator, abc.Generator) else "yielding")
            return Call(wrapper, (Argument(wrapper.parameters[0], kind_of(items), items),))
        return tuple(items) if origin is tuple else items

    def _made(self, kind: Any, name: str) -> Any:
        pick = self.random.choice
        if kind in PATHS:
            return self._file(kind, name)
        if kind in (Made.TEXT_STREAM, Made.BYTE_STREAM):
            text, oddness = self.texts.document() if self.random.random() < 0.7 else ("", 0)
            self.oddness += oddness
            return Stream(text if kind is Made.TEXT_STREAM else text.encode())
        if kind is Made.NUMERAL:
            return str(pick([self.integer(), self.fraction()]))
        if kind is Made.CLOCK or (isinstance(kind, Callback) and suggested_by(name) is Made.CLOCK):
            return Code(pick(["lambda: 100", f"{self.catalog.names.member('itertools', 'count')}().__next__"]))
        if kind is Made.WRONG:
            return pick(["text", "text", 42, None, 1.5, [1, 2], Code("object()")])
        if kind is Made.MOCK:
            return Code(f"{self.catalog.names.module('unittest.mock')}.MagicMock()")
        if kind is Made.LOCK:
            return Code(f"{self.catalog.names.module('threading')}.RLock()")
        if isinstance(kind, Callback) and kind.result and self.random.random() < 0.7:
            return self.call(self.catalog.callback(kind), DEEPEST - 1)
        functions = vocabulary()["functions"]
        return Code(
            pick(vocabulary()["predicates"] if kind is Made.PREDICATE else functions.get(kind.arity, functions[-1]))
        )

    def _file(self, kind: Any, name: str) -> File:
        pick, as_text = self.random.choice, kind in (Made.PATH_TEXT, Made.FOLDER_TEXT)
        is_target = not {"dest", "dst", "target", "out", "output", "new", "to"}.isdisjoint(name_words(name))
        endings = [each for each in self.hints.texts if re.fullmatch(r"\.[a-z]{2,5}", each)]
        ending = pick([".txt", *endings])

        def document() -> str:
            text, oddness = self.texts.document()
            self.oddness += oddness
            return text

        if kind in (Made.FOLDER, Made.FOLDER_TEXT):
            inner = [File(f"a{ending}", document()), File("b.py", ""), File("sub", (File("c.txt", "hello\n"),))]
            files = tuple(each for each in inner if self.random.random() < 0.6)
            return File("backup" if is_target else "data", pick([files, files, None]), as_text)
        content = None if self.random.random() < (0.6 if is_target else 0.25) else document()
        return File(("output" if is_target else "notes") + ending, content, as_text)

    def _instance(self, kind: Any, parts: tuple[Any, ...], depth: int, name: str) -> Any:
        pick, names = self.random.choice, self.catalog.names
        if kind is type:
            wanted = parts[0] if parts and isinstance(parts[0], type) else None
            own = self.catalog.kinds.subclasses(wanted) if wanted else [int, str, list]
            return pick(own or [ValueError if wanted in (Exception, BaseException) else wanted])
        if not isinstance(kind, type):
            raise Unspellable
        if issubclass(kind, Enum):
            return pick(list(kind) or [None])
        if self.catalog.reader.is_own(kind):
            return self.object_of(kind, depth)
        if issubclass(kind, BaseException):
            return Code(f"{names.of(ValueError if kind in (Exception, BaseException) else kind)}('it went wrong')")
        day = timedelta(days=pick([0, 1, 5, 6, 30, 59, 60, 365, 366, self.random.randrange(700)]))
        makers: dict[type, abc.Callable[[], Any]] = {
            NoneType: lambda: None,
            bool: lambda: pick([True, False]),
            int: lambda: self.integer(name),
            float: lambda: pick([0.1, 0.25, 0.5, 0.9, 1.0]) if usual_range(name) == (0, 1) else self.fraction(),
            complex: lambda: complex(pick([1, 2]), pick([1, -3])),
            bytearray: lambda: Code(f"bytearray({self.texts.word().encode()!r})"),
            slice: lambda: slice(pick([None, 0, 1]), pick([None, 2, -1])),
            range: lambda: range(pick([0, 3, 5])),
            Decimal: lambda: Decimal(str(self.fraction())),
            Fraction: lambda: Fraction(self.integer(), pick([1, 2, 3, 4])),
            datetime: lambda: datetime.fromisoformat(f"2024-01-01 {pick(['00:00', '09:30', '23:59', '12:00Z'])}") + day,
            date: lambda: date(2024, 1, 1) + day,
            time: lambda: time(pick([0, 9, 23]), pick([0, 30])),
            timedelta: self.span,
            tzinfo: lambda: UTC,
            os.stat_result: lambda: Code("tmp_path.stat()"),
            UUID: lambda: UUID("12345678-1234-5678-1234-567812345678"),
            re.Pattern: lambda: Code(f"{names.module('re')}.compile({pick(texts_named('regex')[1:3])!r})"),
        }
        if kind in makers:
            return makers[kind]()
        if kind.__module__ == "numpy" and kind.__name__ == "ndarray":
            return Code(f"{names.module('numpy')}.array({self.items(pick([int, float]), 1)})")
        return self.object_of(kind, depth)

    def span(self) -> timedelta:
        unit, times = self.random.choice(_SPANS)
        return timedelta(**{unit: times * self.random.choice([1, 1, 2, 3, min(self.integer(), 1000)])})

    def integer(self, name: str = "") -> int:
        between, share = self.random.randint, self.random.random()
        if (usual := usual_range(name)) and self.random.random() < 0.7:
            return between(usual[0], self.random.choice([min(usual[0] + 4, usual[1]), usual[1]]))
        if share < 0.25 and self.hints.numbers:
            return int(self.random.choice(self.hints.numbers)) + self.random.choice([-1, 0, 0, 1])
        ranges = [(0, 3), (1, 9), (1, 30), (-12, -1), (10, 150), (100, 2000)]
        return between(*self.random.choices(ranges, [5, 7, 3, 2, 2, 1])[0])

    def fraction(self) -> float:
        pick = self.random.choice
        if self.hints.numbers and self.random.random() < 0.4:
            return round(pick(self.hints.numbers) + pick([0.0, 0.0, 0.1, -0.1, 0.5, -0.5]), 6)
        whole = pick([self.random.randint(-3, 9), self.integer(), 0])
        return round(whole + pick([0.0, 0.0, 0.5, 0.5, 0.25, 0.2, 0.75]), 2)

    def items(self, kind: Any, depth: int, length: int | None = None, name: str = "") -> list[Any]:
        random = self.random
        length = random.choice(_LENGTHS) if length is None else length
        if kind not in (int, float, str):
            length = min(length, 4 if get_origin(kind) in LISTS else 3) if depth < DEEPEST else 0
        if get_origin(kind) in LISTS and random.random() < 0.7:
            return self._grid((*get_args(kind), int)[0], length, depth)
        items = [self.of(kind, depth, name if texts_named(name) else "") for _ in range(length)]
        if kind is int and random.random() < 0.4:
            items = random.choice([[random.randint(1, 9) for _ in items], list(range(1, length + 1))])
        if kind is str and self.hints.texts and random.random() < 0.2:
            items = random.choices(self.hints.texts, k=length)
            self.oddness += 4
        shape = random.random()
        if shape < 0.15 and kind in (int, float, str):
            return sorted(items, reverse=shape < 0.05)
        return random.choices(items, k=length) if shape < 0.35 and items else items

    def _grid(self, kind: Any, height: int, depth: int) -> list[list[Any]]:
        width = self.random.choice([height, height, 2, 3])
        cells = self.items(kind, depth + 1, size := height * width)
        if kind is int:
            others = [self.random.choices([0, 1], k=size), self.random.sample(range(1, size + 1), size)]
            cells = self.random.choice([cells, *others])
        return [cells[row * width : (row + 1) * width] for row in range(height)]


def kind_of(value: Any) -> Any:
    """The kind of a value that somebody wrote."""
    if type(value) in (list, set):
        kinds = dict.fromkeys(map(kind_of, value)) or {int: None}
        return type(value)[next(iter(kinds)) if len(kinds) == 1 else Either(tuple(kinds))]
    if type(value) is tuple and value:
        return tuple[tuple(map(kind_of, value))]  # type: ignore[misc]
    if type(value) is dict and value:
        return dict[kind_of(next(iter(value))), kind_of(next(iter(value.values())))]  # type: ignore[misc]
    if isinstance(value, Call):
        return value.operation.builds or Code
    return type(value)


def is_default(argument: Argument) -> bool:
    """Whether it could as well be left out, which only an argument that is passed by name can."""
    parameter, value = argument.parameter, argument.value
    is_plain = type(value) is type(parameter.default) and type(value) in (bool, int, float, str, NoneType)
    return is_plain and value == parameter.default and parameter.passing is not parameter.passing.POSITIONAL_ONLY


def _is_akin(name: str, other: str) -> bool:
    """Whether a value of one parameter could suit the other. With no name, it comes from within a collection."""
    return name == other or not any(
        texts_named(each)[3:] or usual_range(each) or each in _CHOICES for each in (name, other)
    )


def _is_key(value: Any) -> bool:
    return type(value) not in (list, dict, set) and (type(value) is not tuple or all(map(_is_key, value)))
