"""Finds and loads the function that `file.py:function` names."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from msgspec import Struct

from qalab.config import shortcuts
from qalab.config.files import read_bytes
from qalab.core.errors import ConfigError, unknown
from qalab.runtime.exits import exit_raises
from qalab.runtime.fingerprint import fingerprint
from qalab.runtime.threads import UserFunction

_OWN_PREFIX = "qalab_user_"
_LOADED: ContextVar[dict[Path, ModuleType] | None] = ContextVar("loaded_files", default=None)
_IMPORTED_AS: dict[Path, str] = {}
"""The hash that each of users' modules had when a run of this process last used it."""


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
        if self.name.partition(".")[0] not in names and "*" not in names:
            kind = "class" if self.name[0].isupper() else "function"
            raise ConfigError(unknown(kind, self.name, names or ["(the file defines nothing)"]), self.path)

    def written_parameters(self) -> list[str] | None:
        """The function's, where the file shows them without being run: it is defined once, with no decorator."""
        nodes = ast.parse(self._source()).body
        found = [
            node
            for node in nodes
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == self.name
        ]
        assigned = (part for node in nodes if isinstance(node, ast.Assign) for part in node.targets)
        if len(found) != 1 or found[0].decorator_list or any(ast.unparse(part) == self.name for part in assigned):
            return None
        given = found[0].args
        return [each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)]

    def get(self) -> Callable[..., object]:
        function: object = _module(self._source(), self.path.resolve())
        for name in self.name.split("."):  # As in `Prompts.build`.
            function = getattr(function, name, None)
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


@contextmanager
def loading_once() -> Iterator[None]:
    """Round a run: each file is loaded once, however often it is named or imported, so that all see the same state."""
    token = _LOADED.set(loaded := dict[Path, ModuleType]())
    try:
        yield
    finally:
        _LOADED.reset(token)
        for path, module in loaded.items():
            if module.__name__.startswith(_OWN_PREFIX) and sys.modules.get(path.stem) is module:
                del sys.modules[path.stem]


def _module(source: bytes, path: Path) -> ModuleType:
    if (loaded := _LOADED.get()) is None:
        return _execute(source, path, importable=False)
    if path not in loaded:
        reached = _forget_edited(path)
        # The first file is run afresh. A later one is the module that an earlier one imports, if it is one.
        is_imported = any(path in _reached(other) for other in loaded)
        module = reached.get(path) if is_imported else None
        loaded[path] = module or _execute(source, path, importable=True)
    return loaded[path]


def _reached(path: Path) -> dict[Path, str]:
    """The file and the local modules that it imports, with their hashes."""
    return {(path.parent / name).resolve(): content for name, content in fingerprint(path.name, path.parent).items()}


def _forget_edited(path: Path) -> dict[Path, ModuleType]:
    """Returns those of the file's local modules that stay imported.

    Python would go on using a module that was edited after an earlier run imported it, and so would its importers.
    """
    files = _reached(path)
    is_edited = any(_IMPORTED_AS.get(file, content) != content for file, content in files.items())
    _forget_namesakes(path.parent, files)
    _IMPORTED_AS.update(files)
    names, kept = {file.parent.name if file.stem == "__init__" else file.stem for file in files} - {"__main__"}, {}
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2] in names and (file := _file_of(module)) in files:
            if is_edited:
                del sys.modules[name]
            else:
                kept[file] = module
    return kept


def _forget_namesakes(folder: Path, files: Collection[Path]) -> None:
    """Another suite's agent may have imported a tools.py of its own, which must not stand in for this folder's."""
    for file in files:
        if file.is_relative_to(folder):
            parts = file.relative_to(folder).with_suffix("").parts
            other = _file_of(sys.modules.get(".".join(parts).removesuffix(".__init__")))
            if other != file and other in _IMPORTED_AS:
                for name in [name for name in sys.modules if name.partition(".")[0] == parts[0]]:
                    del sys.modules[name]


def _file_of(module: object) -> Path | None:
    """Without `getattr`, which makes a lazy module load."""
    file = inspect.getattr_static(module, "__file__", None)
    return Path(file).resolve() if isinstance(file, str) else None


def _execute(source: bytes, path: Path, *, importable: bool) -> ModuleType:
    """Run the file afresh, as `python FILE` would: its folder is importable, and no stale bytecode is used."""
    name = f"{_OWN_PREFIX}{hashlib.sha256(bytes(path)).hexdigest()[:8]}_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise ConfigError("expected a .py file", path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path[:] = [str(path.parent), *(each for each in sys.path if each != str(path.parent))]
    if importable and _is_imported_by_its_name(path):
        sys.modules[path.stem] = module
    shortcuts.give_up()
    try:
        with exit_raises():
            exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise ConfigError(f"loading it raised {describe(error)}", path, lines[-1] if lines else None) from None
    return module


def _is_imported_by_its_name(path: Path) -> bool:
    """A file named json.py must not take the place of the json that is already imported."""
    if (other := sys.modules.get(path.stem)) is None:
        return True
    return other.__name__.startswith(_OWN_PREFIX) or _file_of(other) == path


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
