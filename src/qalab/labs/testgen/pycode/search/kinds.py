"""Guesses at the types of a parameter, from its annotation, default, docstring, use and name. Running settles them."""

from __future__ import annotations

import ast
import datetime
import inspect
import io
import numbers
import os
import re
import typing
from collections import abc, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from types import GenericAlias, NoneType, UnionType
from typing import Any, get_args, get_origin

from qalab.core.tool_names import name_words
from qalab.labs.testgen.pycode.search.hints import CodeReader, is_a, vocabulary
from qalab.labs.testgen.pycode.search.programs import Parameter
from qalab.labs.testgen.pycode.search.usage import Usage, UsageReader


class Made(Enum):
    """Kinds of value that no class stands for. WRONG is of a type that the code should refuse."""

    PATH_TEXT, FOLDER, FOLDER_TEXT, TEXT_STREAM, BYTE_STREAM, NUMERAL, CLOCK, PREDICATE, LOCK, MOCK, WRONG = range(11)


@dataclass(frozen=True)
class Callback:
    """A function of so many arguments, or of any number if that is negative, and the kind of its result."""

    arity: int
    result: Any = None


@dataclass(frozen=True)
class Record:
    """A dict with these keys, or with `attributes` an object. Each key has its kind."""

    fields: tuple[tuple[str, Any], ...]
    attributes: bool = False


LISTS = (list, abc.Sequence, abc.Iterable, abc.Collection, abc.MutableSequence, abc.Container, abc.Reversible)
DICTS = (dict, abc.Mapping, abc.MutableMapping)
SETS = (set, frozenset, abc.Set, abc.MutableSet)
PATHS = (Path, Made.PATH_TEXT, Made.FOLDER, Made.FOLDER_TEXT)
_LISTS: list[Any] = [list[int], list[str], list[float], list[list[int]], list[tuple[int, int]], list[tuple[str, int]]]
_DICTS: list[Any] = [dict[str, int], dict[str, str]]
_USUAL: list[Any] = [int, str, list[int], float, *_LISTS[1:], *_DICTS, tuple[int, int], bool]
_DATES = [datetime.datetime, datetime.date, datetime.timedelta, datetime.time]
_NAMED: dict[str, Any] = {
    kind.__name__ if type(kind) is type else str(kind): kind for kind in (*_USUAL, *_DATES, bytes)
}
_NAMED |= {"path": Made.PATH_TEXT, "folder": Made.FOLDER_TEXT, "stream": Made.TEXT_STREAM, "clock": Made.CLOCK}
_NAMED |= {"lock": Made.LOCK, "function": Callback(1), "predicate": Made.PREDICATE, "list[list[str]]": list[list[str]]}
_DOCUMENTED = {"string": str, "integer": int, "boolean": bool, "number": float, "callable": Callback(1)}
_DOCUMENTED |= {"list": list, "iterable": list, "sequence": list, "dict": dict, "tuple": tuple, "set": set}
_PLAIN_MODULES = ("builtins", "datetime", "decimal", "fractions", "pathlib", "uuid", "re", "collections.abc")
_BY_SIGN: dict[str, dict[Any, float]] = {
    "text": {str: 1.5},
    "bytes": {bytes: 3},
    "integer": {int: 2},
    "number": {int: 1.5, float: 1},
    "float": {float: 1.6, int: 1},
    "converted": {int: 0.6, float: 0.7, Made.NUMERAL: 0.7},
    "key": {str: 0.5, int: 0.5},
    "mapping": {dict: 1},
    "entered": {Made.LOCK: 2},
    "iterated": {list: 1.3, str: 0.5},
    "sized": {list: 1, str: 0.8},
    "sequence": {list: 1.2, str: 0.9},
    "indexed": {list: 1, dict: 0.5, str: 0.6},
    "path": {Made.PATH_TEXT: 3, Made.FOLDER_TEXT: 1.5},
    "folder": {Made.FOLDER_TEXT: 3},
    "unpacked 2": {tuple[int, int]: 1.6, tuple[str, int]: 1.5, tuple[str, str]: 1.2},
    "unpacked 3": {tuple[int, int, int]: 1.6},
}
_BY_ATTRIBUTES: dict[Any, Any] = {kind: kind for kind in (str, list, dict, set, bytes, *_DATES, Path, Decimal, slice)}
_BY_ATTRIBUTES |= {Made.TEXT_STREAM: io.StringIO, Made.BYTE_STREAM: io.BytesIO, re.Pattern: re.Pattern}
_STANDING_FOR: dict[Any, list[Any]] = {
    typing.IO: [Made.TEXT_STREAM, Made.BYTE_STREAM],
    io.IOBase: [Made.TEXT_STREAM, Made.BYTE_STREAM],
    **{kind: [Made.TEXT_STREAM] for kind in (typing.TextIO, io.TextIOBase, io.TextIOWrapper, io.StringIO)},
    **{kind: [Made.BYTE_STREAM] for kind in (typing.BinaryIO, io.BufferedIOBase, io.BufferedReader, io.BytesIO)},
    **{kind: [Path, Made.FOLDER] for kind in (os.PathLike, PurePath, Path)},
    **{kind: [int] for kind in (typing.SupportsInt, typing.SupportsIndex, numbers.Integral)},
    **{kind: [float, int] for kind in (typing.SupportsFloat, numbers.Number, numbers.Real)},
    abc.Hashable: [str, int],
    abc.Sized: [list],
}


class KindReader:
    """Fills in what is known of each parameter before anything has run."""

    def __init__(self, reader: CodeReader) -> None:
        self._reader, self.usages = reader, UsageReader(reader)
        self._scopes: dict[int, dict[str, Any]] = {}
        members = (each for module in reader.own_modules() for each in vars(module).values())
        self._classes = list(dict.fromkeys(each for each in members if is_a(each, type) and reader.is_own(each)))

    def read(self, parameter: Parameter, annotation: Any, function: Any, owner: type | None, *, peer: bool) -> None:
        """A `peer` is the other operand of an operator, which is most often of the same class."""
        usage = self.usages.of(function, parameter.name, owner)
        if parameter.is_starred:
            usage = usage.item or Usage()
        declared = self._declared(annotation, function, owner)
        for callee, name in usage.passed_as if not declared else ():
            declared = declared or self._declared(callee.__annotations__.get(name, Any), callee, owner)
        declared = declared or self._documented(parameter.name, function, owner)
        tested = [kind for each in usage.classes for kind in self.members(each, {})]
        default = parameter.default
        guessed = self._guessed(parameter.name, usage, owner)
        if type(default) in (bool, int, float, str, bytes, list, tuple, dict) or isinstance(default, Enum):
            if not declared and not _is_sentinel(default):
                tested.append(type(default))
        elif callable(default) and not isinstance(default, type) and not declared:  # No default is a class too.
            callables = [kind for kind in guessed if isinstance(kind, Callback) or kind is Made.CLOCK]
            tested += sorted(callables, key=lambda each: -guessed[each])[:1] or [Callback(-1)]
        if peer and owner and not declared:
            tested.append(owner)
        odds: dict[Any, float] = {}
        for kind in (*declared, *tested):
            for each, share in self._narrowed(kind, parameter.name, usage, guessed).items():
                odds[each] = max(odds.get(each, 0), share * (0.3 if each is NoneType else 1))
                parameter.evident |= {each} if share == 1 else set()
        if not set(declared) - {NoneType} and (usage.signs["checked"] or not set(odds) - {NoneType}):
            best = max(guessed.values())
            odds = {kind: (share / best) ** 2 * (0.7 if tested else 1) for kind, share in guessed.items()} | odds
        if declared and not any(map(self._can_be_made, declared)):
            odds[next((kind for kind in guessed if isinstance(kind, Record)), Made.MOCK)] = 0.5
        if usage.signs["none"] and default is not None and not declared:
            odds[NoneType] = 0.15
            parameter.evident.add(NoneType)
        if usage.signs["checked"] or usage.signs["guarded"] or peer:
            odds[Made.WRONG] = 0.1
        if default is None and len(odds) > 1:
            odds.pop(NoneType, None)
        parameter.kinds = odds
        parameter.shapes = list(dict.fromkeys(usage.shapes))
        parameter.examples += [each for each in usage.constants if each is not None]

    def members(self, kind: Any, scope: dict[str, Any]) -> list[Any]:
        """The kinds that an annotation allows. None, where it says nothing."""
        origin, parts = get_origin(kind) or kind, get_args(kind)
        if isinstance(kind, str | typing.ForwardRef):
            with suppress(Exception):  # It can name anything, and be any expression.
                text = kind if isinstance(kind, str) else kind.__forward_arg__
                within = scope | dict.fromkeys(re.findall(r"^\w+$", text), Any)  # An alias may contain itself.
                return self.members(eval(text, scope), within)
            return []
        if origin in (typing.Union, UnionType):
            return list(dict.fromkeys(each for part in parts for each in self.members(part, scope)))
        if isinstance(kind, typing.TypeVar):
            return [
                each for part in kind.__constraints__ or [kind.__bound__ or Any] for each in self.members(part, scope)
            ]
        if origin in (typing.Annotated, typing.Final, typing.Required, typing.NotRequired):
            return self.members(parts[0], scope)
        if inner := getattr(kind, "__supertype__", None) or (type(kind).__name__ == "TypeAliasType" and kind.__value__):
            return self.members(inner, scope)
        if origin is typing.Literal:
            return [kind]
        if origin is abc.Callable:
            arity = len(parts[0]) if parts and isinstance(parts[0], list) else -1
            if arity == 1 and parts[1] is bool:
                return [Made.PREDICATE]
            return [Callback(arity, _either(self.members(parts[1], scope)) if parts else None)]
        if kind is None:
            return [NoneType]
        if not isinstance(origin, type) or origin in (Any, object, inspect.Parameter.empty):
            return []
        if origin is typing.IO and parts in ((str,), (bytes,)):
            return [Made.TEXT_STREAM if parts == (str,) else Made.BYTE_STREAM]
        if typing.is_typeddict(origin):
            kinds = {name: self.members(part, scope) for name, part in origin.__annotations__.items()}
            return [Record(tuple((name, _either(own) or suggested_by(name) or int) for name, own in kinds.items()))]
        if origin in _STANDING_FOR or self._reader.is_own(origin):
            return _STANDING_FOR.get(origin, [origin])
        kinds_within = [part if part is ... else _either(self.members(part, scope)) for part in parts]
        return [GenericAlias(origin, tuple(each or Any for each in kinds_within)) if any(kinds_within) else origin]

    def _can_be_made(self, kind: Any) -> bool:
        """Surely, that is. A class of another package may be, and is tried as well."""
        if not isinstance(kind, type) or kind.__module__ in _PLAIN_MODULES:
            return kind is not NoneType
        return issubclass(kind, Enum) or bool(self._reader.is_own(kind) and self.subclasses(kind))

    def _declared(self, annotation: Any, function: Any, owner: type | None) -> list[Any]:
        names = getattr(function, "__globals__", vars(self._reader.module))
        if id(names) not in self._scopes:
            scope = self._scopes[id(names)] = vars(typing) | names
            for node in self._reader.tree(str(names.get("__file__"))).body:
                if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
                    for statement in node.body:
                        with suppress(Exception):  # Some of it exists for a type checker alone.
                            exec(ast.unparse(statement), scope)
        scope = self._scopes[id(names)] | ({"Self": owner} if owner else {})
        found = [owner] if owner and annotation is typing.Self else self.members(annotation, scope)
        return [each for each in found if not getattr(each, "_is_protocol", False) or self.subclasses(each)]

    def _documented(self, name: str, function: Any, owner: type | None) -> list[Any]:
        """In the styles of Sphinx, Google and NumPy."""
        text = f"{getattr(function, '__doc__', '')}\n{owner.__doc__ if owner else ''}"
        forms = (rf":type {name}:(.+)", rf":param (.+) {name}:", rf"^\s*{name} \((.+?)\):", rf"^\s*{name} : (.+)")
        said = next((found[1] for form in forms if (found := re.search(form, text, re.MULTILINE))), "")
        known = _NAMED | _DOCUMENTED | {each.__name__: each for each in self._classes}
        words = re.findall(r"\w+", re.sub(r"\[.*\]| of .*|default.*", "", said))
        return list(dict.fromkeys(known[word] for word in words if word in known))

    def adopt(self, kind: type) -> None:
        self._classes.append(kind)

    def subclasses(self, kind: type) -> list[type]:
        """Those of the package that could be passed as one."""
        if getattr(kind, "_is_protocol", False):
            wanted = [name for name in vars(kind) if not name.startswith("_") or name == "__call__"]
            found = [each for each in self._classes if wanted and all(name in dir(each) for name in wanted)]
        else:
            found = [each for each in self._classes if kind in each.__mro__]
        return [each for each in found if not inspect.isabstract(each) and not getattr(each, "_is_protocol", False)]

    def _narrowed(self, kind: Any, name: str, usage: Usage, guessed: dict[Any, float]) -> dict[Any, float]:
        """A bare `list` becomes lists of something, and a text that is opened becomes a path."""
        origin, parts = get_origin(kind) or kind, get_args(kind)
        if (kind is str and usage.signs["path"]) or (kind in PATHS and kind is not Made.FOLDER):
            is_folder = usage.signs["folder"] or suggested_by(name) is Made.FOLDER_TEXT
            pair = (Path, Made.FOLDER) if kind is Path else (Made.PATH_TEXT, Made.FOLDER_TEXT)
            return dict(zip(pair[:: -1 if is_folder else 1], (1, 0.3), strict=True))
        if kind is str and suggested_by(name) in PATHS:
            return {str: 1, suggested_by(name): 0.3}
        if kind is Made.FOLDER:
            return {kind: 0.3}
        if isinstance(kind, Callback) and (kind.arity < 0 or not usage.arities or kind.arity not in usage.arities):
            return {Callback(usage.arities[0], kind.result) if usage.arities else kind: 1}
        is_open = not parts or (parts[-1] is Any and origin is not tuple)
        family: Any = list if origin in (*LISTS, *SETS, tuple, abc.Iterator) else dict if origin in DICTS else None
        if not is_open or not family:
            return {kind: 1}
        own = {k: share for k, share in guessed.items() if get_origin(k) is family or (family is dict and _is_dict(k))}
        best = max(own.values())
        if family is list and origin not in LISTS:
            ending = (...,) if origin is tuple else ()
            own = {GenericAlias(origin, (get_args(k)[0], *ending)): share for k, share in own.items()}
        return {each: min((share / best) ** 2, 0.99) for each, share in own.items()}

    def _guessed(self, name: str, usage: Usage, owner: type | None, depth: int = 0) -> dict[Any, float]:
        odds: dict[Any, float] = defaultdict(float, {kind: 0.4 - rank / 50 for rank, kind in enumerate(_USUAL)})
        signs: dict[Any, float] = defaultdict(float)
        for sign in +usage.signs:
            for kind, share in _BY_SIGN.get(sign, {}).items():
                signs[kind] += share
        for kind in {type(each) for each in usage.constants if each is not None}:
            signs[kind] += 1.5
        signs[str] += 2 if usage.shapes else 0
        signs[bool] += 1.2 if set(+usage.signs) == {"tested"} and not usage.attributes and not usage.arities else 0
        if usage.arities:
            results = self._guessed("", usage.result, owner, depth + 1) if usage.result and depth < 2 else {None: 0}
            result = max(results, key=lambda each: results[each])
            is_special = results[result] > 1.5 and result not in (int, str, float, bool)
            callback = Callback(usage.arities[0], result if is_special else None)
            signs[Made.PREDICATE if usage.signs["predicate"] and 1 in usage.arities else callback] = 3
        if usage.keys:
            signs[Record(tuple((key, suggested_by(key) or Any) for key in dict.fromkeys(usage.keys)))] += 3
        for kind, share in self._having(usage.attributes, name, owner).items():
            signs[kind] += share
        if suggested := suggested_by(name):
            is_called_clock = suggested is Made.CLOCK and usage.arities
            signs[suggested] += 1 if not is_called_clock else 4 if usage.arities == [0] else 3
        for each in self._classes:
            signs[each] += 1.5 if name_words(each.__name__)[-1:] == name_words(name)[-1:] and not usage.arities else 0
        for kind, share in signs.items():
            for each in {list: _LISTS, dict: _DICTS, set: [set[int], set[str]]}.get(kind, [kind]) if share else ():
                odds[each] += share
        if usage.item and depth < 2:
            items = self._guessed("", usage.item, owner, depth + 1)
            for kind in sorted(items, key=lambda each: -items[each])[:2]:
                alias = GenericAlias(list, kind)
                odds[alias] = max(odds[alias], signs[list]) + (items[kind] / 2 if items[kind] > 0.5 else 0)
            if usage.item.signs["checked"]:
                tested = (kind for each in usage.item.classes for kind in self.members(each, {}))
                odds[GenericAlias(list, Either(tuple(dict.fromkeys([*tested, int, str, float]))))] = signs[list] + 1.5
        return odds

    def _having(self, attributes: dict[str, bool], name: str, owner: type | None) -> dict[Any, float]:
        """The kinds that have these attributes. If none has, an object is made up that does."""
        if not attributes:
            return {}
        offered = {kind: set(dir(real)) for kind, real in _BY_ATTRIBUTES.items()}
        offered |= {each: self._attributes(each) for each in self._classes if self.subclasses(each)}
        shares = {kind: len(own & attributes.keys()) / len(attributes) for kind, own in offered.items()}
        found = {k: 2.5 * share * (1 - 0.004 * at) for at, (k, share) in enumerate(shares.items()) if share >= 0.5}
        found = {k: share - (0.8 if k in (bytes, Made.BYTE_STREAM) else 0) for k, share in found.items()}
        found |= {owner: found[owner] + 0.5} if owner in found and name == "other" else {}
        if max(shares.values()) < 0.6:
            kinds = ((key, Callback(-1) if calls else suggested_by(key) or Any) for key, calls in attributes.items())
            found[Record(tuple(kinds), attributes=True)] = 2.5
        return found

    def _attributes(self, kind: type) -> set[str]:
        makers = (vars(base).get("__init__") for base in kind.__mro__)
        stored = (name for each in makers if inspect.isfunction(each) for name in each.__code__.co_names)
        return {*dir(kind), *stored, *getattr(kind, "__annotations__", ())}


def suggested_by(name: str) -> Any:
    """The last word that says anything decides, as in `word_count`, but for a first such as `is`."""
    words = name_words(name)
    if len(words) > 1 and words[0] in vocabulary()["flags"].split():
        return bool
    for word in reversed(words):
        for kind, names in vocabulary()["names"].items():
            if word in names.split():
                return _NAMED[kind]
    return list[int] if name.endswith("s") else None


@dataclass(frozen=True)
class Either:
    """One of several kinds, within a collection."""

    kinds: tuple[Any, ...]


def _either(kinds: list[Any]) -> Any:
    return Either(tuple(kinds)) if kinds[1:] else next(iter(kinds), None)


def _is_dict(kind: Any) -> bool:
    return get_origin(kind) is dict or (isinstance(kind, Record) and not kind.attributes)


def _is_sentinel(default: Any) -> bool:
    return isinstance(default, str) and default.startswith("__")
