"""The code under test."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from qalab.core.errors import ConfigError, unknown

Function = ast.FunctionDef | ast.AsyncFunctionDef

MAX_BYTES = 1024**2
INLINE_MODULE = "solution"


class Source(Struct, frozen=True, dict=True):
    """The module `text`, whose file's stem is `module` and whose name in its package is `dotted`.

    `names` are the functions and classes to test. `siblings` are the user's files that it needs, by their paths from
    where imports start, and `libraries` the folders of the project's installed packages, of which the module may be
    `installed_in` one. Where the user's pytest would not find the module, `search_path` is the way to it from the test
    file's folder. `warnings` is that pytest's `filterwarnings`. The files that are `withheld` are named by the code
    but not among the siblings, and `secrets` are texts of the code that no test or note may quote.
    """

    module: str
    text: str
    names: tuple[str, ...]
    dotted: str | None = None
    siblings: dict[str, bytes] = field(default_factory=dict)
    is_package: bool = False
    installed_in: str | None = None
    libraries: tuple[str, ...] = ()
    search_path: str | None = None
    warnings: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()

    @property
    def import_name(self) -> str:
        return self.dotted or self.module

    @property
    def path(self) -> str:
        """From where imports start."""
        return self.import_name.replace(".", "/") + ("/__init__.py" if self.is_package else ".py")

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.text)

    @cached_property
    def is_whole(self) -> bool:
        """Whether the subject is the module, and not one of its functions or classes."""
        return self.names == names_in(self.text, "", None)

    def definitions(self) -> list[Function | ast.ClassDef]:
        """Those under test, with the private helpers that they use."""
        defined = _defined(self.tree)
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


def inline_source(text: str, function: str = "") -> Source:
    return Source(INLINE_MODULE, text, names_in(text, function, None))


def names_in(text: str, function: str, path: Path | None) -> tuple[str, ...]:
    """What there is to test: `function`, or else the public functions and classes."""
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
    """Of two with one name, the later, as with `@overload`."""
    return {node.name: node for node in tree.body if isinstance(node, Function | ast.ClassDef) and [*_functions(node)]}


def _functions(node: ast.AST) -> Iterator[Function]:
    if isinstance(node, Function):
        yield node
    elif isinstance(node, ast.ClassDef):
        for member in node.body:
            yield from _functions(member)
