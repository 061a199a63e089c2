"""In the sandbox: makes the code under test importable from memory, so that there is no file of it to read."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.server import job_folder

_NOT_PRELOADED = ("antigravity", "this", "idlelib", "turtledemo")
"""Modules of the standard library whose import does something."""


class _FromMemory(MetaPathFinder, Loader):
    def __init__(self, source: Source, code: CodeType) -> None:
        self._source, self._code = source, code

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._source.import_name:
            return None
        spec = ModuleSpec(name, self, origin=self._code.co_filename)
        spec.has_location = True
        if self._source.is_package:
            spec.submodule_search_locations = [str(Path(self._code.co_filename).parent)]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        exec(self._code, vars(module))

    def get_resource_reader(self, name: str) -> Any:
        return SourceFileLoader(name, self._code.co_filename).get_resource_reader(name)


def file_name(source: Source) -> str:
    return f"{source.installed_in or job_folder()}/{source.path}"


def make_importable(source: Source, folders: Iterable[str]) -> None:
    """The user's package comes before any of the same name that qalab has imported."""
    sys.path[:0] = [*folders, *source.libraries]
    package = source.import_name.partition(".")[0]
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]


def load(source: Source, tree: ast.Module | None = None) -> ModuleType:
    """`tree` is run in place of the source's text."""
    make_importable(source, [job_folder()])
    code = compile(tree or source.text, file_name(source), "exec", dont_inherit=True)
    sys.meta_path.insert(0, _FromMemory(source, code))
    return import_module(source.import_name)


class Preloader:
    """Spares each fork what the last one had to import and compile. None of the user's code runs for it."""

    def __init__(self) -> None:
        self._codes: dict[str, CodeType] = {}
        self._compiled: list[str] = []
        self._compile = SourceFileLoader.source_to_code
        SourceFileLoader.source_to_code = lambda loader, data, path: self._code(loader, data, path)  # type: ignore[method-assign, assignment, misc]

    def loaded(self) -> dict[str, list[str]]:
        """In a fork, for `preload`."""
        return {"modules": [name for name in sys.modules if _is_standard(name)], "files": self._compiled}

    def preload(self, modules: Iterable[str] = (), files: Iterable[str] = ()) -> None:
        for name in filter(_is_standard, modules):
            with suppress(Exception):  # The fork will meet the same error, and tell it.
                import_module(name)
        for file in files:
            with suppress(Exception):
                self._codes[file] = compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)

    def _code(self, loader: Any, data: Any, path: str) -> CodeType:
        self._compiled.append(path)
        return self._codes.get(path) or self._compile(loader, data, path)


def _is_standard(name: str) -> bool:
    package = name.partition(".")[0]
    return package in sys.stdlib_module_names and package not in _NOT_PRELOADED and "__main__" not in name


def describe(error: Any) -> str:
    first_line = ""
    with suppress(Exception):  # Any class can define its own text.
        first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
