"""Finds and loads the function that `file.py:function` names."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from qalab.config.files import read_bytes
from qalab.core.errors import ConfigError, unknown
from qalab.runtime.threads import UserFunction


class FunctionRef(Struct, frozen=True):
    path: Path
    name: str

    @classmethod
    def parse(cls, text: str, folder: Path) -> FunctionRef:
        file, _, name = text.rpartition(":")  # The last colon: a Windows drive has one too.
        if not file or not name.isidentifier():
            raise ConfigError(f"expected FILE.py:FUNCTION, not {text!r}")
        return cls(folder / file.removesuffix(":"), name)

    def check(self) -> None:
        """Confirm that the file can define the name, without running it."""
        names = _bound_names(self._source(), self.path)
        if self.name not in names and "*" not in names:
            raise ConfigError(unknown("function", self.name, names or ["(the file defines nothing)"]), self.path)

    def get(self) -> Callable[..., object]:
        function: object = getattr(_execute(self._source(), self.path.resolve()), self.name, None)
        if not callable(function):
            raise ConfigError(f"{self.name!r} is not a function", self.path)
        return function

    def load(self, offered: Sequence[str]) -> tuple[UserFunction, list[str]]:
        return taking_text(self.get(), offered)

    def _source(self) -> bytes:
        return read_bytes(self.path, "Python file")


def taking_text(function: Callable[..., object], offered: Sequence[str]) -> tuple[UserFunction, list[str]]:
    """The function, which takes one text, and those of the `offered` keyword arguments that it names."""
    signature = inspect.signature(function)
    wanted = [name for name in list(signature.parameters)[1:] if name in offered]
    try:
        signature.bind("", **dict.fromkeys(wanted))
    except TypeError as error:
        name, code = getattr(function, "__name__", "the function"), getattr(function, "__code__", None)
        problem = f"{name} must take one text, and may also take {', '.join(offered)}: {error}"
        raise ConfigError(problem, code and code.co_filename, code and code.co_firstlineno) from None
    return UserFunction(function), wanted


@lru_cache(maxsize=64)
def _bound_names(source: bytes, path: Path) -> frozenset[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise ConfigError(f"not valid Python: {error.args[0]}", path, getattr(error, "lineno", None)) from None
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return frozenset(names)


def _execute(source: bytes, path: Path) -> object:
    """Run the file afresh, as `python FILE` would: its folder is importable, and no stale bytecode is used."""
    name = f"qalab_user_{hashlib.sha256(bytes(path)).hexdigest()[:8]}_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise ConfigError("expected a .py file", path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise ConfigError(f"loading it raised {describe(error)}", path, lines[-1] if lines else None) from None
    return module


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
