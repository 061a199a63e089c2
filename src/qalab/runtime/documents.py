"""YAML and JSON files, read so that every value can be traced to its line."""

from __future__ import annotations

import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from msgspec import Struct
from pydantic import ValidationError

from qalab.core.errors import ConfigError
from qalab.runtime.files import read_lines, read_text
from qalab.runtime.forms import Bare, Form, UnknownKey

F = TypeVar("F", bound=Form)

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_SIGNS = {
    "\t": ". Indent with spaces, not tabs",
    "\xa0": ". Look for a no-break space, as in text copied from a web page",
    "```": ". Remove the code fence",
}
_EXPECTED = {
    "string_type": "expected text",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "list_type": "expected a list",
    "dict_type": "expected a mapping of keys to values",
    "model_type": "expected a mapping of keys to values",
    "missing": "is required",
}


class _Mapping(dict[str, Any]):
    lines: dict[object, int]


class _Sequence(list[Any]):
    lines: dict[object, int]


_LOCATED = (_Mapping, _Sequence)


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
        if isinstance(self.value, _Mapping):
            mapping = _Mapping(mapping)
            mapping.lines = self.value.lines
        return Node(mapping, self.file, self.line)

    def error(self, problem: str) -> ConfigError:
        return ConfigError(problem, self.file, self.line)

    def fill(self, form: type[F], data: object = None, name: str | None = None) -> F:
        """Validate this value, or `data` made from it, as a form. `name` is what messages call the form's `value`."""
        try:
            return form.model_validate(self.value if data is None else data, context=self.file.parent)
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


def read_document(path: Path, what: str) -> Node:
    text = read_text(path, what)
    try:
        data = parse_json(text, path)
    except ConfigError:
        if path.suffix.lower() == ".json" and text.strip():
            raise
        return Node(parse_yaml(text, path), path, 1)
    # JSON is nearly all YAML, whose parser knows lines.
    with contextlib.suppress(ConfigError):
        return Node(_with_lines(data, parse_yaml(text, path)), path, 1)
    return Node(data, path)


def read_json_lines(path: Path, what: str) -> Iterator[Node]:
    for number, line in enumerate(read_lines(path, what), 1):
        if line.strip():
            yield Node(parse_json(line, path, number), path, number)


def _with_lines(value: Any, located: Any) -> Any:
    lined: _Mapping | _Sequence
    if isinstance(value, dict) and isinstance(located, _Mapping):
        lined = _Mapping({key: _with_lines(item, located.get(key)) for key, item in value.items()})
    elif isinstance(value, list) and isinstance(located, _Sequence) and len(value) == len(located):
        lined = _Sequence(map(_with_lines, value, located))
    else:
        return value
    lined.lines = located.lines
    return lined


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ConfigError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return mapping


_JSON = json.JSONDecoder(parse_float=Bare, parse_int=Bare, parse_constant=str, object_pairs_hook=_without_twins)


def parse_json(text: str, path: Path, line: int | None = None) -> Any:
    """Numbers keep their spelling, as in YAML."""
    try:
        value = _JSON.decode(text)
    except json.JSONDecodeError as error:
        found = error.doc[error.pos :][:20].partition("\n")[0]
        place = repr(found) if found else "the end of the line"
        problem = f"not valid JSON: {error.msg.removesuffix(' at')} at {place}"
        raise ConfigError(problem, path, line or error.lineno) from None
    except ConfigError as error:
        raise ConfigError(error.problem, path, line) from None
    except RecursionError:
        raise ConfigError(_TOO_DEEP, path, line) from None
    level = [value] if text.count("[") + text.count("{") > MAX_DEPTH else []
    for _ in range(MAX_DEPTH + 1 if level else 0):
        holders = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [item for holder in holders for item in holder]
    if level:
        raise ConfigError(_TOO_DEEP, path, line)
    return value


def parse_yaml(text: str, path: Path) -> Any:
    try:
        return _Builder(yaml.parse(text, _LOADER), path).document()
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "end of stream" in str(error.problem) else error.problem_mark
        lines = text.rstrip("\n").split("\n")
        line = min(mark.line + 1, len(lines)) if mark else None
        hint = _hint(lines[max(line - 2, 0) : line] if line else [], str(error.problem))
        raise ConfigError(f"not valid YAML: {error.problem}{hint}", path, line) from None
    except yaml.YAMLError as error:
        raise ConfigError(f"not valid YAML: {str(error).splitlines()[0]}", path) from None


def _hint(lines: list[str], problem: str) -> str:
    """The likely cause of a syntax error, from its line and the one before."""
    for sign, hint in _SIGNS.items():
        if any(sign in line for line in lines):
            return hint
    return ". Put quotes round text that holds ': ', and check the indentation" if "mapping values" in problem else ""


class _Builder:
    """Builds values from the parser's events. PyYAML's own builder would retype `no`, `007` and `12:30`."""

    def __init__(self, events: Iterator[Any], path: Path) -> None:
        self._events, self._path = events, path
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._built = self._aliased = 0

    def document(self) -> Any:
        values: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if (value := self._value(event, 0)) is not None and values:
                    raise self._error("a second YAML document starts here; a file holds one", event)
                values += [] if value is None else [value]
        return values[0] if values else None

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > MAX_DEPTH:
            raise self._error(_TOO_DEEP, event)
        before = self._built + self._aliased
        self._built += 1
        value: Any
        if event.tag and not event.tag.startswith("tag:yaml.org,"):
            raise self._error(f"{event.tag!r} reads as a YAML tag. Put quotes round text that starts with !", event)
        if isinstance(event, yaml.ScalarEvent):
            quoted = event.style or event.tag == "tag:yaml.org,2002:str"
            value = event.value if quoted else None if event.value in ("", "~", "null") else Bare(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(depth)
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._built + self._aliased - before)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(f"*{event.anchor} names no anchor. Put quotes round text that starts with *", event)
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values", event)
        return value

    def _sequence(self, depth: int) -> _Sequence:
        sequence = _Sequence()
        sequence.lines = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            sequence.lines[len(sequence)] = _line(event)
            sequence.append(self._value(event, depth + 1))
        return sequence

    def _mapping(self, depth: int) -> _Mapping:
        mapping = _Mapping()
        mapping.lines = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error("expected a key here. Put quotes round text that starts with [ or {", event)
            key, value = event.value, self._value(next(self._events), depth + 1)
            if key in mapping.lines:
                raise self._error(f"the key {key!r} is already on line {mapping.lines[key]}", event)
            if key == "<<" and not event.style:
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise self._error("<< merges mappings only", event)
                    mapping.update({name: item for name, item in merged.items() if name not in mapping})
            else:
                mapping[key], mapping.lines[key] = value, _line(event)
        return mapping

    def _error(self, problem: str, event: Any) -> ConfigError:
        return ConfigError(problem, self._path, _line(event))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
