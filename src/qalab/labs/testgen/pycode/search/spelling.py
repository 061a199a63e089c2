"""Writes values and programs as source text, and keeps the imports which that text needs."""

from __future__ import annotations

import builtins
import dataclasses
import inspect
import keyword
import math
import os
import re
import sys
from collections.abc import Collection
from datetime import date, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import Any
from uuid import UUID

from qalab.labs.testgen.pycode.examples import FIXTURES
from qalab.labs.testgen.pycode.naming import snake
from qalab.labs.testgen.pycode.search.programs import Call, Code, File, Program, Stream

LONGEST_EXACT_FLOAT, LONGEST_COLLECTION, MOST_BY_POSITION = 8, 60, 3
_RESERVED = {"pytest", *FIXTURES, "request", "result", "collect", "enter", "yielding", *dir(builtins)}
_SPECIAL_TO_PYTEST = re.compile(r"[Tt]est|setup|teardown|setUp|tearDown|pytest")
_HELPERS = {
    "pytest": "import pytest",
    "collect": "async def collect(items):\n    return [item async for item in items]",
    "enter": "async def enter(manager):\n    async with manager as entered:\n        return entered",
    "yielding": "async def yielding(items):\n    for item in items:\n        yield item",
}
_PLAIN_RESULTS = {"int": "2", "float": "1.5", "str": "'text'", "bytes": "b'text'", "bool": "True", "dict": "{'a': 1}"}
_PLAIN_RESULTS |= dict.fromkeys(("list", "sequence", "iterable"), "[1, 2]") | {"iterator": "iter([1, 2])"}
_SPECIAL_RESULTS = {"__len__": "int", "__iter__": "iterator"}

Place = tuple[int, str]
"""An argument, by its step and its name. The subject is step -1."""


class Unspellable(ValueError):
    """No short expression gives this value."""


class Names:
    """The global names of the test file. `scope` has their values, and `imports` the statement that binds each."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module
        self.scope: dict[str, Any] = {}
        self.imports = dict(_HELPERS)
        exec("\n".join(_HELPERS.values()), self.scope)

    def module(self, name: str) -> str:
        if name == "datetime":  # Its class of the same name is wanted more often.
            return self._bound("dt", import_module(name), "import datetime", "datetime")
        package, _, stem = name.rpartition(".")
        return self._bound(stem, import_module(name), f"from {package} import {stem}" if package else f"import {stem}")

    def member(self, module: str, name: str) -> str:
        if _SPECIAL_TO_PYTEST.match(name) or name in _RESERVED:
            return f"{self.module(module)}.{name}"
        return self._bound(name, getattr(import_module(module), name), f"from {module} import {name}")

    def of(self, value: Any) -> str:
        """A class or a function, from the module under test if that defines it, or else its shortest public home."""
        home, path = getattr(value, "__module__", None) or "", getattr(value, "__qualname__", "<")
        first, dot, rest = path.partition(".")
        if self.scope.get(first) is value:
            return first
        if home == "builtins" and getattr(builtins, first, None) is value:
            return first
        top = getattr(sys.modules.get(home), first, None)
        if "<" in path or top is None or (not rest and top is not value):
            raise Unspellable
        home = home[1:] if home in ("_operator", "_io", "_decimal") else home
        parts = home.split(".")
        homes = [home] if home == self._module.__name__ else [".".join(parts[: n + 1]) for n in range(len(parts))]
        found = next(each for each in homes if vars(sys.modules.get(each, sys)).get(first) is top or each == home)
        return self.member(found, first) + dot + rest

    def concrete(self, kind: type) -> type:
        """A subclass of an abstract class, defined in the test file, whose missing methods give a plain value."""
        name, lines = f"Concrete{kind.__name__.strip('_')}", []
        for missing in sorted(vars(kind)["__abstractmethods__"]):
            member = inspect.getattr_static(kind, missing)
            function = getattr(member, "fget", None) or getattr(member, "__func__", member)
            returns = function.__annotations__.get("return", _SPECIAL_RESULTS.get(missing))
            result = _PLAIN_RESULTS.get(re.split(r"\W", getattr(returns, "__name__", str(returns)))[0].lower(), "None")
            if type(member) in (property, classmethod, staticmethod):
                lines.append(f"@{type(member).__name__}")
            parameters = "self" if isinstance(member, property) else "*args, **kwargs"
            prefix = "async " if inspect.iscoroutinefunction(function) else ""
            lines += [f"{prefix}def {missing}({parameters}):", f"    return {result}"]
        self.imports[name] = "\n    ".join([f"class {name}({self.of(kind)}):", *lines])
        exec(self.imports[name], self.scope)
        self.scope[name].__module__ = kind.__module__
        return self.scope[name]  # type: ignore[no-any-return]

    def is_taken(self, name: str) -> bool:
        return name in self.scope or name in _RESERVED or keyword.iskeyword(name) or name in vars(self._module)

    def _bound(self, name: str, value: Any, statement: str, imported: str = "") -> str:
        alias = name
        while self.scope.get(alias, value) is not value or (alias != "pytest" and alias in _RESERVED):
            alias = f"{alias}_" if alias != name or not isinstance(value, ModuleType) else f"{name}_module"
        if alias not in self.scope:
            self.scope[alias] = value
            self.imports[alias] = statement if alias == (imported or name) else f"{statement} as {alias}"
        return alias


class Speller:
    """Writes a value. Paths are written from `tmp_path`, whose place is `folder`."""

    def __init__(self, names: Names, folder: str) -> None:
        self.names, self.folder = names, folder

    def expected(self, value: Any) -> str:
        """Floats that went through arithmetic are compared roughly, where pytest can do that."""
        flat = list(value.values()) if type(value) is dict else value if type(value) in (list, tuple) else [value]
        is_rough = any(isinstance(each, float) and len(float.__repr__(each)) > LONGEST_EXACT_FLOAT for each in flat)
        if is_rough and all(isinstance(each, int | float) and type(each) is not bool for each in flat):
            return f"pytest.approx({self.text(value, digits=7)})"
        return self.text(value)

    def text(self, value: Any, digits: int = 17) -> str:
        kind = type(value)
        if value is None or kind is bool or (kind is int and abs(value) < 10**30):
            return repr(value)
        if isinstance(value, Enum) and str(value.name).isidentifier():
            return f"{self.names.of(kind)}.{value.name}"
        if isinstance(value, str):
            return self._string(str.__str__(value))
        if isinstance(value, float) and not math.isnan(value):
            return repr(float(f"{float(value):.{digits}g}")) if math.isfinite(value) else f"float('{float(value)}')"
        if isinstance(value, dict | list | tuple | set | frozenset) and len(value) <= LONGEST_COLLECTION:
            return self._collection(value, digits)
        return self._other(value, digits)

    def _other(self, value: Any, digits: int) -> str:
        kind = type(value)
        if isinstance(value, bytes | bytearray) and os.fsencode(self.folder) not in value:
            return repr(bytes(value))
        if isinstance(value, int) and kind is not int:
            return self.text(int(value))
        if isinstance(value, PurePath):
            return self._path(str(value)) if value.is_absolute() else f"{self.names.of(kind)}({str(value)!r})"
        if kind.__module__ == "numpy" and getattr(value, "shape", None) == ():
            return self.text(value.item(), digits)
        if isinstance(value, date | time | timedelta | timezone) and kind.__module__ == "datetime":
            if not isinstance(getattr(value, "tzinfo", None), timezone | None):
                raise Unspellable
            return re.sub(r"datetime\.(\w+)", lambda found: self.names.member("datetime", found[1]), repr(value))
        if kind in (Decimal, Fraction, UUID, range, slice, complex):
            return self.names.of(kind) + (f"('{value}')" if kind is complex else repr(value)[len(kind.__name__) :])
        if dataclasses.is_dataclass(value) and not isinstance(value, type) and dataclasses.replace(value) == value:
            fields = [(each, getattr(value, each.name)) for each in dataclasses.fields(value) if each.init]
            given = (f"{each.name}={self.text(part)}" for each, part in fields if part is not each.default)
            return f"{self.names.of(kind)}({', '.join(given)})"
        if isinstance(value, type) or inspect.isfunction(value) or inspect.isbuiltin(value):
            return self.names.of(value)
        raise Unspellable

    def _string(self, value: str) -> str:
        return f"str({self._path(value)})" if self.folder in value else repr(value)

    def _path(self, path: str) -> str:
        if path == self.folder:
            return "tmp_path"
        if not path.startswith(f"{self.folder}/") or os.path.normpath(path) != path or path.count(self.folder) > 1:
            raise Unspellable
        return f"tmp_path / {path[len(self.folder) + 1 :]!r}"

    def _collection(self, value: Any, digits: int) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.text(key)}: {self.text(item, digits)}" for key, item in value.items()) + "}"
        items = [self.text(item, digits) for item in value]
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
        text = "{" + ", ".join(sorted(items)) + "}" if items else ""
        return f"frozenset({text})" if isinstance(value, frozenset) else text or "set()"


class Script(Speller):
    """Writes a program. `lines` gathers its statements, and the arguments at the `named` places get variables."""

    def __init__(self, names: Names, folder: str, named: Collection[Place] = ()) -> None:
        super().__init__(names, folder)
        self._named, self._made = named, set[str]()
        self.lines: list[str] = []
        self.variables: dict[Place, str] = {}

    def set_up(self, program: Program, *, inline: bool = False) -> str:
        """The text that stands for the subject."""
        for file in program.files:
            self._make(file)
        if not program.subject:
            return ""
        text = self.call(program.subject, at=-1)
        if inline:
            return operand(program.subject, text)
        made = program.subject.operation.builds
        sort = made or program.steps[0].operation.receiver
        return self.bind((-1, ""), snake(sort.__name__) if isinstance(sort, type) else "function", text)

    def bind(self, place: Place, name: str, text: str) -> str:
        free = self.variables[place] = self.free_name(name)
        self.lines.append(f"{free} = {text}")
        return free

    def free_name(self, name: str) -> str:
        spare = [name.rpartition("_")[2], f"my_{name}", *(f"value_{n}" for n in range(1, 30))]
        unused = (each for each in (name, *spare) if each not in self.variables.values())
        return next(each for each in unused if each.isidentifier() and not self.names.is_taken(each))

    def call(self, call: Call, receiver: str = "", at: int | None = None) -> str:
        operation, texts = call.operation, list[str]()
        receiver = operand(call.owner, self.call(call.owner)) if call.owner else receiver
        given = [each.parameter for each in call.arguments]
        is_plain = "{arguments}" not in operation.template or any(each.is_starred for each in given)
        by_name = sum(not each.is_optional for each in given) > MOST_BY_POSITION
        for number, (parameter, _, value, _) in enumerate(call.arguments):
            if parameter.is_starred:
                texts += map(self.text, value)
                continue
            text = self.text(value)
            if at is not None and (at, parameter.name) in self._named:
                text = self.bind((at, parameter.name), parameter.name.strip("_") or "value", text)
            elif type(value) is slice and "[{0}]" in operation.template and number == 0:
                text = ":".join("" if each is None else repr(each) for each in (value.start, value.stop))
            elif operation.family.endswith(("equality", "ordering", "operators")) and "({0})" not in operation.template:
                text = operand(value, text)
            is_first = number == 0 and operation.parameters[0] is parameter
            by_name |= (parameter.is_optional and not is_first) or type(value) is bool
            is_named = by_name and not is_plain and parameter.passing is not inspect.Parameter.POSITIONAL_ONLY
            is_named |= parameter.passing is inspect.Parameter.KEYWORD_ONLY
            texts.append(f"{parameter.name}={text}" if is_named else text)
        return operation.template.format(*texts, self=receiver, arguments=", ".join(texts))

    def text(self, value: Any, digits: int = 17) -> str:
        match value:
            case Code(text):
                return text
            case Call():
                return self.call(value)
            case Stream(content):
                kind = "StringIO" if isinstance(content, str) else "BytesIO"
                return f"{self.names.module('io')}.{kind}({repr(content) if content else ''})"
            case File(as_text=as_text):
                return f"str({self._make(value)})" if as_text else self._make(value)
        return super().text(value, digits)

    def _make(self, file: File, within: str = "") -> str:
        name = within + file.name
        path = f"tmp_path / {name!r}" if name else "tmp_path"
        if name not in self._made:
            self._made.add(name)
            if isinstance(file.content, str):
                encoding = "" if file.content.isascii() else ", encoding='utf-8'"
                self.lines.append(f"({path}).write_text({file.content!r}{encoding})")
            elif file.content is not None:
                if name:
                    self.lines.append(f"({path}).mkdir()")
                for each in file.content:
                    self._make(each, f"{name}/" if name else "")
        return path


def operand(value: Any, text: str) -> str:
    """In brackets, where an operator or a dot beside it could bind more tightly."""
    if isinstance(value, Call):
        return text if re.fullmatch(r"[\w{](?:\S|(?<=,) )*", value.operation.template) else f"({text})"
    return f"({text})" if isinstance(value, File) or text.startswith(("-", "lambda")) else text
