"""The code under test."""

from __future__ import annotations

import ast
import keyword
import warnings
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from qalab.config.files import is_file, read_text
from qalab.core.errors import ConfigError, unknown
from qalab.runtime.imports import local_modules

Function = ast.FunctionDef | ast.AsyncFunctionDef

MAX_BYTES = 1024**2
INLINE_MODULE = "solution"


class Source(Struct, frozen=True):
    """Tests import `text` as `module`, or by `dotted`, its name within its package. `names` are the functions and
    classes to test, and `siblings` the user's modules that it needs, by path.
    """

    module: str
    text: str
    names: tuple[str, ...]
    dotted: str | None = None
    siblings: dict[str, str] = field(default_factory=dict)

    @property
    def import_name(self) -> str:
        """The stem, unless the code only works as a part of its package."""
        is_relative = any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(parse(self.text)))
        return self.dotted if self.dotted and is_relative else self.module

    def definitions(self) -> list[Function | ast.ClassDef]:
        """Those under test, with the private helpers that they use."""
        defined = _defined(parse(self.text))
        wanted = list(self.names)
        for name in wanted:
            used = (node.id for node in ast.walk(defined[name]) if isinstance(node, ast.Name))
            wanted += {each: 0 for each in used if each.startswith("_") and each in defined and each not in wanted}
        return [node for name, node in defined.items() if name in wanted]

    def plain_functions(self) -> list[str]:
        """Of the names under test, those that are not classes."""
        return [node.name for node in self.definitions() if isinstance(node, Function) and node.name in self.names]

    def opening(self) -> list[str]:
        """The lines by which a test file gets the code. pytest would take a function named test... for a test."""
        marks = [f"{name}.__test__ = False" for name in self.names if name.startswith("test")]
        return [f"from {self.import_name} import {', '.join(self.names)}", *marks]

    def excerpt(self) -> str:
        return "\n\n".join(map(ast.unparse, self.definitions()))

    def functions(self) -> list[Function]:
        """The definitions, with each class as its methods."""
        return [function for node in self.definitions() for function in _functions(node)]


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # Of odd escapes, in code that is not ours.
        try:
            tree = ast.parse(text)
            compile(tree, "", "exec", dont_inherit=True)  # Finds what the parser lets by, such as a stray return.
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it is nested too deeply") from None
    return tree


def lines_of(statement: ast.stmt) -> range:
    """With its decorators."""
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, (statement.end_lineno or first) + 1)


def bare_name(expression: ast.expr) -> str:
    """`skip` for `pytest.mark.skip`."""
    return ast.unparse(expression).rpartition(".")[2]


def read_source(reference: str) -> tuple[Source, Path | None]:
    """From FILE, FILE::FUNCTION or the code itself. The path is None for the last."""
    name, _, function = reference.partition("::")
    if not is_file(path := Path(name)) and "def " in reference:
        return inline_source(reference), None
    text = read_text(path, "Python file", MAX_BYTES)
    if not path.stem.isidentifier() or keyword.iskeyword(path.stem):
        raise ConfigError(f"tests cannot import a module named {path.stem!r}. Rename the file", path)
    names = _names(text, function, path)
    file = path.resolve()
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists() or folder == folder.parent)
    package = file.parent.relative_to(root).parts
    dotted = ".".join((*package, path.stem)) if package else None
    siblings = local_modules(text, package, [root, file.parent], leave_out=file)
    return Source(path.stem, text, names, dotted, siblings), path


def inline_source(text: str, function: str = "") -> Source:
    return Source(INLINE_MODULE, text, _names(text, function, None))


def _names(text: str, function: str, path: Path | None) -> tuple[str, ...]:
    try:
        defined = _defined(parse(text))
    except SyntaxError as error:
        raise ConfigError(f"the code is not valid Python: {error.msg}", path, error.lineno) from None
    if not defined:
        raise ConfigError("the code defines no function to test", path)
    if function and function not in defined:
        raise ConfigError(unknown("function", function, defined), path)
    return (function,) if function else tuple(name for name in defined if not name.startswith("_")) or tuple(defined)


def _defined(tree: ast.Module) -> dict[str, Function | ast.ClassDef]:
    return {node.name: node for node in tree.body if isinstance(node, Function | ast.ClassDef) and [*_functions(node)]}


def _functions(node: ast.AST) -> Iterator[Function]:
    if isinstance(node, Function):
        yield node
    elif isinstance(node, ast.ClassDef):
        for member in node.body:
            yield from _functions(member)
