"""Other products' suite files, which an importer translates into ours before they are read."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from qalab.config import plugins
from qalab.config.documents import Node, read_document
from qalab.core.errors import ConfigError

SCRIPTS = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")


class Importer(Protocol):
    """A module in the group `qalab.importers`. It knows a file by one of its `KEYS`, or else by one of its `STEMS`."""

    KEYS: tuple[str, ...]
    STEMS: tuple[str, ...]

    def translate(self, root: Node, model: str | None) -> Node:
        """The same file as a suite of our own. `model` replaces the models that it names."""


def read_suite_file(path: Path) -> Node:
    if path.suffix.lower() in SCRIPTS:
        raise ConfigError(
            "a config in JavaScript or TypeScript is not read. Save what it exports as JSON or YAML", path
        )
    return read_document(path, "suite file")


def dialect_of(root: Node) -> str | None:
    """The name of the file's importer, or None for a suite of our own."""
    given = root.value or {}
    if not isinstance(given, dict) or "target" in given:
        return None
    importers: dict[str, Importer] = {name: plugins.load("importer", name) for name in plugins.names("importer")}
    by_keys = [name for name, importer in importers.items() if not given.keys().isdisjoint(importer.KEYS)]
    by_stem = [name for name, importer in importers.items() if root.file.stem.rpartition(".")[2] in importer.STEMS]
    return next(iter(by_keys + by_stem), None)


def as_suite(root: Node, model: str | None = None) -> Node:
    if (dialect := dialect_of(root)) is None:
        return root
    importer: Importer = plugins.load("importer", dialect)
    return importer.translate(root if root.value else root.holding({}), model)
