"""In the sandbox: makes the code under test importable from memory, so that there is no file of it to read."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from qalab.sandbox.server import job_folder


class _FromMemory(MetaPathFinder, Loader):
    def __init__(self, name: str, code: CodeType) -> None:
        self._name, self._code = name, code

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == self._name else None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self._code.co_filename
        exec(self._code, vars(module))


def file_name(module: str) -> str:
    return f"{job_folder()}/{module}.py"


def load(text: str, module: str, dotted: str | None) -> ModuleType:
    """Under both of its names, which then give one and the same module."""
    sys.path.insert(0, job_folder())
    sys.meta_path.insert(0, _FromMemory(dotted or module, compile(text, file_name(module), "exec", dont_inherit=True)))
    sys.modules.pop(dotted or module, None)
    loaded = sys.modules[module] = import_module(dotted or module)
    return loaded


def describe(error: Any) -> str:
    first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
