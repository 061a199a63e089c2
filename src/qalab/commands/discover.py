"""Finds suite files under a folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path

from msgspec import Struct

from qalab.config.documents import read_document
from qalab.config.files import RECORDING_SUFFIX, is_file, read_bytes
from qalab.config.overwriting import unwatched
from qalab.core.errors import ConfigError
from qalab.suites.importing import dialect_of
from qalab.suites.loader import load_suite

_NAMED = re.compile(r"(?:(?:.+\.)?agent|promptfooconfig.*|qalab_.+|.+\.qalab|suite)\.(?:ya?ml|json)")
_KEY = re.compile(r"""(?:^|[{,]\s*)["']?(\w{4,8})["']?\s*:""", re.MULTILINE)
_SUITE_KEYS = ("target", "cases", "checks", "gate", "judge")
_LARGEST_UNNAMED = 64 * 1024**2


class Found(Struct, frozen=True):
    """One that does not load has a `problem`, and neither `name` nor `cases`."""

    path: str
    kind: str
    name: str | None = None
    cases: int | None = None
    problem: str | None = None


def discover(root: Path) -> Iterator[Found]:
    if not root.is_dir():
        raise ConfigError("no such folder", root)
    return map(_described, suite_files(root))


def suite_files(root: Path) -> Iterator[Path]:
    return filter(_is_suite, files_under(root))


def files_under(root: Path) -> Iterator[Path]:
    """Hidden files are skipped, and so are hidden and linked folders, and installed packages."""
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(files) if not name.startswith("."))


def _is_skipped(folder: Path) -> bool:
    is_installed = folder.name in ("node_modules", "__pycache__") or is_file(folder / "pyvenv.cfg")
    return folder.name.startswith(".") or is_installed


def _is_suite(path: Path) -> bool:
    """One with a slip in it counts too, so that it gets its error and is not passed over."""
    name = path.name.lower()
    if not name.endswith((".yaml", ".yml", ".json")) or name.endswith(RECORDING_SUFFIX) or not is_file(path):
        return False
    if _NAMED.fullmatch(name):
        return True
    with unwatched():
        try:
            text = read_bytes(path, "file", _LARGEST_UNNAMED)
        except ConfigError:
            return False
        keys = _KEY.findall(text.decode(json.detect_encoding(text), "replace"))
        if text.startswith(b'{"format":') or not _are_a_suites(keys):
            return False
        try:
            document = read_document(path, "file").value
        except ConfigError:
            return True
    return isinstance(document, dict) and _are_a_suites(document)


def _are_a_suites(keys: Iterable[str]) -> bool:
    known = {match for key in set(keys) for match in get_close_matches(key.lower(), _SUITE_KEYS, n=1, cutoff=0.8)}
    return len(known) > 1 and ("target" in known or ("cases" in known and len(known) > 2))


def _described(path: Path) -> Found:
    kind = "suite"
    try:
        root = read_document(path, "suite file")
        kind = dialect_of(root) or kind
        suite = load_suite(path)
    except ConfigError as error:
        return Found(str(path), kind, problem=str(error))
    return Found(str(path), kind, suite.name, len({case.id for case in suite.cases}))
