"""YAML and JSON files, read so that every value can be traced to its line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from pydantic import ValidationError

from qalab.config.files import read_lines, read_text
from qalab.config.forms import Form, UnknownKey
from qalab.config.parsing import LinedDict, LinedList, parse_json, parse_yaml
from qalab.core.errors import ConfigError

F = TypeVar("F", bound=Form)

_EXPECTED = {
    "string_type": "expected text",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "list_type": "expected a list",
    "dict_type": "expected a mapping of keys to values",
    "model_type": "expected a mapping of keys to values",
    "missing": "is required",
}
_LOCATED = (LinedDict, LinedList)
_JSON_TEXT = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_JSON_ITEM = re.compile(rf"(?:{_JSON_TEXT}\s*:\s*)?(?:{_JSON_TEXT}|[\[{{]|[\w.+-]+)")


class Node(Struct, frozen=True):
    """A value of a file, with its place there."""

    value: Any
    file: Path
    line: int | None = None

    def child(self, key: object) -> Node:
        """The value under a key or index; where there is none, None at this node's own line."""
        holder: Any = self.value
        if isinstance(holder, dict):
            value = holder.get(key)
        else:
            value = holder[key] if isinstance(holder, list) and isinstance(key, int) and key < len(holder) else None
        line = holder.lines.get(key, self.line) if isinstance(holder, _LOCATED) else self.line
        return Node(value, self.file, line)

    def items(self) -> Iterator[Node]:
        """A list's items; one value stands for a list of one."""
        if isinstance(self.value, list):
            yield from map(self.child, range(len(self.value)))
        elif self.value is not None:
            yield self

    def holding(self, mapping: dict[str, Any]) -> Node:
        """Another mapping in this one's place. The keys that they share keep their lines."""
        if isinstance(self.value, LinedDict):
            mapping = LinedDict(mapping)
            mapping.lines = self.value.lines
        return Node(mapping, self.file, self.line)

    def error(self, problem: str) -> ConfigError:
        return ConfigError(problem, self.file, self.line)

    def fill(self, form: type[F], data: object = None, name: str | None = None) -> F:
        """Validate this value, or `data` made from it, as a form. `name` is what messages call the form's `value`."""
        try:
            return form.model_validate(self.value if data is None else data, context=_folder(self.file))
        except ValidationError as invalid:
            # A misspelt key also shows as a missing one, which says less.
            problem = min(invalid.errors(), key=lambda error: error["type"] == "missing")
        path = list(problem["loc"][1:] if name else problem["loc"])
        cause = problem.get("ctx", {}).get("error")
        node = self
        for key in [*path, cause.key] if isinstance(cause, UnknownKey) else path:
            node = node.child(key)
        message = str(cause or _EXPECTED.get(problem["type"]) or problem["msg"].replace("Input should", "must"))
        if problem["type"] == "string_type" and isinstance(problem["input"], dict | list):
            message += ". Put quotes round text that holds ': ' or starts with [ or {"
        field = ".".join(key for key in [name, *path] if isinstance(key, str) and key.isidentifier())
        raise node.error(f"{field}: {message}" if field else message)


@lru_cache(maxsize=1)
def _folder(file: Path) -> Path:
    """A file's rows ask one after another, and pathlib takes as long to answer as pydantic to validate."""
    return file.parent


def read_document(path: Path, what: str) -> Node:
    text = read_text(path, what)
    try:
        data = parse_json(text, path)
    except ConfigError:
        if path.suffix.lower() == ".json" and text.strip():
            raise
        return Node(parse_yaml(text, path), path, 1)
    return Node(_with_lines(data, islice(_starts_of_items(text), 1, None)), path, 1)


def read_json_lines(path: Path, what: str) -> Iterator[Node]:
    for number, line in enumerate(read_lines(path, what), 1):
        if line.strip():
            yield Node(parse_json(line, path, number), path, number)


def _starts_of_items(text: str) -> Iterator[int]:
    """The line of each value of valid JSON, or of its key if it has one."""
    line, read = 1, 0
    for item in _JSON_ITEM.finditer(text):
        line += text.count("\n", read, item.start())
        read = item.start()
        yield line


def _with_lines(value: Any, starts: Iterator[int]) -> Any:
    """`starts` gives the line of each item inside this value, in the order of the text."""
    lined: LinedDict | LinedList
    if isinstance(value, dict):
        lined = LinedDict(value)
    elif isinstance(value, list):
        lined = LinedList(value)
    else:
        return value
    lined.lines = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        lined.lines[key] = next(starts)
        if isinstance(item, dict | list):
            lined[key] = _with_lines(item, starts)  # type: ignore[index]
    return lined
