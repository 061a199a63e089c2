"""Reads the parts of a promptfoo config, wherever `$ref` and `file://` put them."""

from __future__ import annotations

import glob
import re
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from qalab.config.documents import Node, read_document, read_json_lines
from qalab.config.files import is_file
from qalab.config.forms import Bare, typed
from qalab.config.parsing import MAX_ALIASED_VALUES, MAX_DEPTH
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.runtime.scripts import FILE
from qalab.runtime.templating import env_names

DOCUMENTS = (".yaml", ".yml", ".json")
_NUMBER = re.compile(r"[-+]?(?:\d{1,100}\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)
_REMARKS = ("description", "metadata", "metric", "label", "definitions")


class Unsupported(Exception):
    """Something that promptfoo would do, and we cannot."""


class Config:
    """`notes` gathers what is left out and changes no verdict."""

    def __init__(self, root: Node) -> None:
        self.root, self.folder = root, root.file.parent
        self.notes: dict[str, None] = {}
        self.document = cache(lambda path: read_document(path, "file"))
        self._settings, self._followed = Settings.load(), 0
        self.env = {name: str(value) for name, value in self.mapping(root.child("env"), "env").items() if value}

    def note(self, text: str) -> None:
        self.notes[text] = None

    def setting(self, name: str) -> str | None:
        return self.env.get(name) or self._settings.get(name)

    def environment(self, template: Any) -> dict[str, Any]:
        """What `env` holds for this template."""
        return {name: self.setting(name) for name in env_names(template)}

    def mapping(self, node: Node, what: str) -> dict[str, Any]:
        if not isinstance(value := self.resolved(node).value or {}, dict):
            raise node.error(f"{what}: expected a mapping of keys to values")
        return value

    def check_keys(self, node: Node, what: str, known: Collection[str]) -> None:
        """promptfoo passes over an unknown key, which turns `asserts:` into a test that checks nothing."""
        for key in node.value:
            if key not in known:
                meant = get_close_matches(key, known, n=1, cutoff=0.75)
                if meant and meant[0] not in _REMARKS and not key.startswith(("x-", "_", ".")):  # Those hold anchors.
                    raise node.child(key).error(f"unknown key {key!r} in {what}. Did you mean {meant[0]!r}?")
                self.note(f"The key {key!r} in {what} is not read.")

    def paths(self, node: Node, pattern: str) -> list[Path]:
        """A pattern's files, from the folder of the file that names them or else from the config's."""
        pattern = pattern.removeprefix(FILE)
        for folder in (node.file.parent, self.folder):
            if is_file(folder / pattern):
                return [folder / pattern]
            matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
            if found := sorted(folder / name for name in matches if is_file(folder / name)):
                return found
        raise node.error(f"no such file: {pattern}")

    def resolved(self, node: Node) -> Node:
        """What a `$ref` points at, under the keys beside it."""
        beside: dict[str, Any] = {}
        for _ in range(MAX_DEPTH):
            if not (isinstance(node.value, dict) and isinstance(reference := node.value.get("$ref"), str)):
                return node.holding(node.value | beside) if beside and isinstance(node.value, dict) else node
            beside = {key: value for key, value in node.value.items() if key != "$ref"} | beside
            file, _, pointer = reference.partition("#")
            found = self.document(self.paths(node, file)[0] if file else node.file)
            for step in pointer.split("/")[1:]:
                is_index = isinstance(found.value, list) and step.isdecimal()
                found = found.child(int(step) if is_index else step.replace("~1", "/").replace("~0", "~"))
            if found.value is None:
                raise node.error(f"$ref: nothing is at {reference}")
            node = found
        raise node.error("$ref: the references go round in a circle")

    def entries(self, node: Node, depth: int = 0) -> Iterator[Node]:
        """A list's items, with those of the lists, YAML files and JSON files that it names."""
        self._followed += 1
        if depth > MAX_DEPTH or self._followed > 10 * MAX_ALIASED_VALUES:
            raise node.error("the files and references go round in a circle, or expand past the limit")
        node = self.resolved(node)
        if isinstance(node.value, list):
            for item in node.items():
                yield from self.entries(item, depth + 1)
        elif isinstance(node.value, str) and _names_data(node.value):
            for path in self.paths(node, node.value):
                is_lines = path.suffix == ".jsonl"
                for part in read_json_lines(path, "file") if is_lines else [self.document(path)]:
                    yield from self.entries(part, depth + 1)
        elif node.value is not None:
            yield node


def as_meant(value: Any) -> Any:
    """As promptfoo reads YAML: `007`, `1.10` and `+1` are numbers, and 2.0 is 2."""
    if isinstance(value, dict):
        return {str(key): as_meant(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_meant, value))
    if isinstance(value, Bare) and _NUMBER.fullmatch(value):
        number = int(value) if value.lstrip("+-").isdecimal() else float(value)
        return int(number) if number == int(number) else number
    return typed(value)


def _names_data(text: str) -> bool:
    return text.endswith((*DOCUMENTS, ".jsonl")) and (text.startswith(FILE) or ":" not in text[2:])


def at(node: Node, error: ConfigError, config: Config) -> ConfigError:
    """An error of the config itself, or of no file, belongs to this part of it."""
    return node.error(error.problem if error.file in (None, config.root.file) else str(error))


def numbered(name: str, taken: Counter[str]) -> str:
    """The name, or `name #2` and so on where it has been given out."""
    free = name
    while taken[free]:
        free = f"{name} #{taken[name] + 1}"
        taken[name] += 1
    taken[free] += 1
    return free
