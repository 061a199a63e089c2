"""What a file imports, and which of the user's own modules that takes."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from qalab.config.files import read_text
from qalab.core.errors import ConfigError

MAX_MODULES = 2000


def imported(node: ast.AST, package: Sequence[str] = ()) -> Iterator[tuple[str, str | None]]:
    """Each module of an import statement, with the name taken from it, if any."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, None) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = package[: len(package) - node.level + 1] if node.level else ()
        module = ".".join(filter(None, (*base, node.module)))
        yield from ((module, None if alias.name == "*" else alias.name) for alias in node.names)


def statement(module: str, name: str | None) -> str:
    return f"from {module} import {name}" if name else f"import {module}"


def local_modules(text: str, package: Sequence[str], roots: Sequence[Path], leave_out: Path) -> dict[str, bytes]:
    """The Python files under `roots` that this code reaches by its imports, by their paths there. No other is read."""
    found: dict[str, bytes] = {}
    pending: list[tuple[str | bytes, tuple[str, ...]]] = [(text, tuple(package))]
    for code, within in pending:
        for parts in _wanted(code, within):
            names = (Path(*parts, "__init__.py"), Path(*parts[:-1], f"{parts[-1]}.py"))
            root, name = next(((r, n) for r in roots for n in names if (r / n).is_file()), (None, Path()))
            if root is None or name.as_posix() in found or (root / name).resolve() == leave_out:
                continue
            if len(found) == MAX_MODULES:
                raise ConfigError(f"it imports more than the limit of {MAX_MODULES:,} of your modules", leave_out)
            found[name.as_posix()] = read_text(root / name, "Python file").encode()
            pending.append((found[name.as_posix()], name.parent.parts))
    return found


@lru_cache(MAX_MODULES)  # The modules of one package mostly reach the same files.
def _wanted(code: str | bytes, package: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Every module that an import could mean, and the packages on the way to it."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError):
        nodes = []
    named = [(*module.split("."), name) for node in nodes for module, name in imported(node, package)]
    # A module that is imported by its name as a text, such as "shop.rates" or ".rates".
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    dotted = [text.split(".") for text in texts if package and text.startswith((".", f"{package[0]}."))]
    named += [(*(() if e[0] else package), *e) for e in dotted if all(map(str.isidentifier, e[1:]))]
    paths = [tuple(filter(None, each)) for each in [package, *named]]
    return [parts[:length] for parts in paths for length in range(1, len(parts) + 1)]
