"""Finds suite files under a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from qalab.config.documents import read_document
from qalab.config.files import is_file, read_text
from qalab.core.errors import ConfigError
from qalab.suites.importing import dialect_of
from qalab.suites.loader import load_suite

_NAMED = re.compile(r"(?:(?:.+\.)?agent|promptfooconfig.*|qalab_.+|.+\.qalab|suite)\.(?:ya?ml|json)")
_KEY = re.compile(r"""(?:^|[{,]\s*)["']?(target|cases)["']?\s*:""", re.MULTILINE)
_LARGEST_UNNAMED = 4 * 1024**2


class Found(Struct, frozen=True):
    """One that does not load has a `problem`, and neither `name` nor `cases`."""

    path: str
    kind: str
    name: str | None = None
    cases: int | None = None
    problem: str | None = None


def discover(root: Path) -> Iterator[Found]:
    """Hidden and linked folders are skipped, and so are installed packages."""
    if not root.is_dir():
        raise ConfigError("no such folder", root)
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(folder, name)))
        yield from map(_described, filter(_is_suite, (Path(folder, name) for name in sorted(files))))


def _is_skipped(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name == "node_modules" or is_file(folder / "pyvenv.cfg")


def _is_suite(path: Path) -> bool:
    if path.name.startswith(".") or path.suffix not in (".yaml", ".yml", ".json") or not is_file(path):
        return False
    if _NAMED.fullmatch(path.name):
        return True
    try:
        text = read_text(path, "file", _LARGEST_UNNAMED)
    except ConfigError:
        return False
    return len(set(_KEY.findall(text))) == 2 and not text.startswith('{"format":')


def _described(path: Path) -> Found:
    kind = "suite"
    try:
        root = read_document(path, "suite file")
        kind = dialect_of(root) or kind
        suite = load_suite(path)
    except ConfigError as error:
        return Found(str(path), kind, problem=str(error))
    return Found(str(path), kind, suite.name, len({case.id for case in suite.cases}))
