"""What the code of a function, and of all that it calls in its package, says about the inputs that matter to it."""

from __future__ import annotations

import ast
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.tool_names import name_words
from qalab.labs.testgen.pycode.source import Function, Source, bare_name, lines_of
from qalab.sandbox.server import job_folder

LONGEST_TEXT, MOST_REACHED = 30, 40
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{1,60})"|'([^'\n]{1,60})'|``([^`'"\n]{1,60})``)(?!\w)""")
MATCHING = {"compile", "match", "search", "fullmatch", "findall", "finditer", "sub", "subn", "split"}


def vocabulary() -> Any:
    return packaged_yaml(__package__, "words.yaml")


@lru_cache(1024)
def usual_range(name: str) -> tuple[int, int] | None:
    last = set(name_words(name)[-1:])
    return next((tuple(own) for names, own in vocabulary()["ranges"].items() if last & {*names.split()}), None)


def is_a(value: Any, kinds: Any) -> bool:
    """Unlike `isinstance`, it asks nothing of the value, which may be a lazy proxy that would raise."""
    return issubclass(type(value), kinds)


@dataclass
class Hints:
    """`texts`, `numbers` and `patterns` are its constants, `quoted` the texts in its docstrings, `keys` what it looks
    up, and `called` the names that it calls.
    """

    numbers: list[float] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    patterns: list[re.Pattern[str]] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    called: set[str] = field(default_factory=set)

    @property
    def largest(self) -> float:
        """No number past this is worth reading."""
        return 10 * max([1000, *self.numbers])

    @property
    def separators(self) -> list[str]:
        return [text for text in self.texts if len(text) <= 2 and not text.isalnum()] or [" "]

    def take(self, value: Any, depth: int = 2) -> None:
        if type(value) is bytes:
            value = value.decode("latin-1")
        if type(value) in (int, float):
            if abs(value) < 1e12:
                self.numbers.append(value)
        elif isinstance(value, str):
            if 0 < len(value) <= LONGEST_TEXT:
                self.texts.append(str(value))
        elif isinstance(value, re.Pattern):
            text = value.pattern if isinstance(value.pattern, str) else value.pattern.decode("latin-1")
            self.patterns.append(re.compile(text, value.flags & ~re.LOCALE))
        elif depth and type(value).__module__ in ("builtins", "collections") and hasattr(value, "__len__"):
            with suppress(TypeError):
                items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
                for item in islice(items, 8 if len(value) > 24 else 24):
                    self.take(item, depth - 1)


class CodeReader:
    """Reads the loaded package: the syntax tree of each function, and what its names stand for."""

    def __init__(self, module: ModuleType, source: Source) -> None:
        self.module, self.text = module, source.text
        self._reached: dict[tuple[Any, Any], list[FunctionType]] = {}
        self._trees = {str(module.__file__): source.tree}
        self._nodes: dict[str, dict[int, Function]] = {}
        self._hints: dict[tuple[Any, ...], Hints] = {}
        self._texts: dict[ast.Module, list[tuple[int, Any]]] = {}
        self._named: dict[tuple[Any, Any], list[Any]] = {}

    def is_own(self, value: Any) -> bool:
        """Whether a module, a class or a function is of the user's code."""
        name = vars(value).get("__name__") if is_a(value, ModuleType) else getattr(value, "__module__", None)
        if not isinstance(name, str):
            return False
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
        return name.partition(".")[0] == self.module.__name__.partition(".")[0] or file.startswith(f"{job_folder()}/")

    def own_modules(self) -> list[ModuleType]:
        others = (each for each in list(sys.modules.values()) if is_a(each, ModuleType) and self.is_own(each))
        return list(dict.fromkeys([self.module, *others]))

    def tree(self, file: str) -> ast.Module:
        if file not in self._trees:
            self._trees[file] = ast.Module([], [])
            with suppress(OSError, SyntaxError, ValueError):
                self._trees[file] = ast.parse(Path(file).read_bytes())
        return self._trees[file]

    def node(self, function: Any) -> Function | None:
        if not isinstance(function, FunctionType) or not self.is_own(function):
            return None
        if (file := function.__code__.co_filename) not in self._nodes:
            found = (node for node in ast.walk(self.tree(file)) if isinstance(node, Function))
            self._nodes[file] = {lines_of(node).start: node for node in found}
        return self._nodes[file].get(function.__code__.co_firstlineno)

    def texts_near(self, file: str, line: int) -> list[str]:
        """The texts in a `raise` statement, and in the lines just above it, where its message is often made."""
        if (tree := self.tree(file)) not in self._texts:
            self._texts[tree] = [(n.lineno, n.value) for n in ast.walk(tree) if isinstance(n, ast.Constant)]
        return [text for at, text in self._texts[tree] if line - 4 <= at <= line + 3 and isinstance(text, str)]

    def resolve(self, node: ast.AST, function: Any, owner: type | None = None) -> Any:
        """What a dotted name in the function stands for, or None."""
        match node:
            case ast.Name(id="self" | "cls"):
                return owner or home_of(function)
            case ast.Name(id=name):
                is_local = name in (*function.__code__.co_varnames, *function.__code__.co_cellvars)
                return None if is_local else function.__globals__.get(name, function.__builtins__.get(name))
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr=name) if home := home_of(function):
                return next((vars(base)[name] for base in home.__mro__[1:] if name in vars(base)), None)
            case ast.Attribute(value=value, attr=name):
                holder = self.resolve(value, function, owner)
                return inspect.getattr_static(holder, name, None) if holder is not None else None
        return None

    def reach(self, function: Any, owner: type | None) -> list[FunctionType]:
        """The function and those that it may call, the nearest first."""
        if (function, owner) in self._reached:
            return self._reached[function, owner]
        found = [each for each in [plain_function(function)] if self.node(each)]
        for caller in found:
            called = map(plain_function, self._names_in(caller, owner))
            found += [each for each in dict.fromkeys(called) if each not in found and self.node(each)]
            if len(found) >= MOST_REACHED:
                break
        return self._reached.setdefault((function, owner), found[:MOST_REACHED])

    def hints(self, function: Any, owner: type | None) -> Hints:
        if (function, owner) not in self._hints:
            hints = self._hints[function, owner] = Hints()
            for each in self.reach(function, owner):
                self._read(each, owner, hints)
            for text in (getattr(function, "__doc__", None), getattr(owner, "__doc__", None)):
                hints.quoted += ["".join(found) for found in _QUOTED.findall(text if isinstance(text, str) else "")]
            long = [text for text in hints.texts if len(text) > 2]
            hints.texts += [piece for text in long for piece in re.findall(r"[^\W_]{2,}|[^\w\\]", text)]
            for name in ("numbers", "texts", "patterns", "quoted", "keys"):
                setattr(hints, name, list(dict.fromkeys(getattr(hints, name))))
        return self._hints[function, owner]

    def _names_in(self, function: FunctionType, owner: type | None) -> list[Any]:
        home = home_of(function)
        owner = owner if owner and home in owner.__mro__ else home
        if (function, owner) not in self._named:
            values = self._named[function, owner] = []
            classes = [each for each in function.__globals__.values() if is_a(each, type) and self.is_own(each)]
            for node in _inputs_meet(self.node(function) or ast.Pass()):
                if (value := self.resolve(node, function, owner)) is not None and value is not owner:
                    values.append(value)
                elif isinstance(node, ast.Attribute) and not hasattr(dict, node.attr):  # On an object of unknown class.
                    values += [vars(each)[node.attr] for each in classes if node.attr in vars(each)][:2]
        return self._named[function, owner]

    def _read(self, function: FunctionType, owner: type | None, hints: Hints) -> None:
        for value in self._names_in(function, owner):
            hints.take(value)
        for node in _inputs_meet(self.node(function) or ast.Pass()):
            match node:
                case ast.Constant(value=value):
                    hints.take(value)
                case ast.Subscript(slice=ast.Constant(value=str(key)), ctx=ast.Load()):
                    hints.keys.append(key)
                case ast.Call(func=called, args=arguments):
                    hints.called.add(name := bare_name(called))
                    first = getattr(arguments[0], "value", None) if arguments else None
                    if name == "get" and isinstance(first, str):
                        hints.keys.append(first)
                    if name in MATCHING and ast.unparse(called).startswith("re.") and isinstance(first, str):
                        with suppress(re.error):
                            hints.take(re.compile(first))


def plain_function(value: Any) -> Any:
    """The function that was written, without what decorators and classes put around it."""
    if isinstance(value, type):
        makers = (vars(base).get(name) for base in value.__mro__[:-1] for name in ("__init__", "__new__"))
        value = next(filter(None, makers), None)
    for _ in range(8):
        inner = (inspect.getattr_static(value, name, None) for name in ("__wrapped__", "func"))
        if isinstance(value, classmethod | staticmethod | property):
            value = value.fget if isinstance(value, property) else value.__func__
        elif callable(wrapped := next(filter(None, inner), None)) and not inspect.isdatadescriptor(wrapped):
            value = wrapped
        else:
            break
    return value if isinstance(value, FunctionType) else None


def home_of(function: Any) -> type | None:
    """The class in which a method was written."""
    first, *steps = function.__qualname__.partition(".<locals>")[0].split(".")
    holder = function.__globals__.get(first) if steps else None
    for step in steps[:-1]:
        holder = getattr(holder, step, None)
    return holder if isinstance(holder, type) else None


def _inputs_meet(node: ast.AST) -> Iterator[ast.AST]:
    """Not docstrings, annotations, messages or constant results, which no input is compared with."""
    is_said = isinstance(node, ast.Expr | ast.Return) and isinstance(node.value, ast.Constant)
    if not is_said and not isinstance(node, ast.Raise | ast.arg):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _inputs_meet(child) if child is not getattr(node, "returns", None) else ()
