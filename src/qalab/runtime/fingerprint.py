"""The local code that a suite names, by hash, so that a later run or a worker can tell whether it has the same."""

from __future__ import annotations

import ast
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from qalab.config.files import is_file
from qalab.core.json_data import texts_in
from qalab.runtime.imports import imported

_PROGRAM = "exec:"
"""Before a promptfoo provider's command line."""
MAX_BYTES_READ = 32 * 1024**2
"""A larger file, such as a model's weights, is known by its size."""
_FILE = re.compile(r"(?:file://)?(.+?)(?::[A-Za-z_][\w.]*)?")


def fingerprint(configuration: object, folder: Path) -> dict[str, str]:
    """Every file that a text of the configuration names, and the local modules that those import, by relative path."""
    texts = [text for text in texts_in(configuration) if text and "\n" not in text]
    texts += [
        word.strip("'\"") for text in texts if text.startswith(_PROGRAM) for word in text[len(_PROGRAM) :].split()
    ]
    starts = [folder, *(folder / text for text in texts if os.path.isdir(folder / text))]  # noqa: PTH112
    named = (start / match[1] for text in texts if (match := _FILE.fullmatch(text)) for start in starts)
    waiting = [path for path in named if is_file(path) and os.access(path, os.R_OK) and not _is_installed(path, folder)]
    for flag, module in pairwise(texts):
        if flag == "-m" and all(map(str.isidentifier, parts := module.split("."))):
            waiting += (path for start in starts for path in _modules(start, [*parts, "__main__"]))
    roots, found = {folder, *(path.parent for path in waiting)}, dict[str, str]()
    while waiting:
        path = waiting.pop()
        if (name := Path(os.path.relpath(path, folder)).as_posix()) not in found:
            found[name] = file_hash(path)
            waiting += _imported(path, roots) if path.suffix == ".py" else ()
    return found


def first_difference(expected: Mapping[str, str], folder: Path) -> str | None:
    differing = (
        name for name, wanted in expected.items() if not is_file(folder / name) or file_hash(folder / name) != wanted
    )
    return next(differing, None)


def _is_installed(path: Path, folder: Path) -> bool:
    """A program such as /usr/bin/python is the machine's, and no part of a checkout."""
    return path.is_absolute() and not path.is_relative_to(folder.absolute()) and os.access(path, os.X_OK)


def file_hash(path: Path) -> str:
    """Git may check a file out with either line end."""
    if (size := path.stat().st_size) > MAX_BYTES_READ:
        return f"{size} bytes"
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def _imported(path: Path, roots: set[Path]) -> Iterator[Path]:
    for parts, level in _imports(path.read_bytes()):
        for start in [path.joinpath(*[".."] * level)] if level else roots:
            yield from _modules(Path(os.path.normpath(start)), parts)


@lru_cache(maxsize=4096)
def _imports(source: bytes) -> list[tuple[list[str], int]]:
    """Each imported name in parts, with its number of leading dots."""
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):  # Loading it will say so.
        return []
    named = (
        (node, *each) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for each in imported(node)
    )
    return [([*filter(None, (*module.split("."), name))], getattr(node, "level", 0)) for node, module, name in named]


def _modules(start: Path, parts: list[str]) -> Iterator[Path]:
    for end in range(1, len(parts) + 1):
        module = start.joinpath(*parts[:end])
        yield from filter(is_file, (module.with_suffix(".py"), module / "__init__.py"))
