"""Builds values from YAML. Others call it through `parsing.parse_yaml`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from qalab.config.forms import Bare, typed
from qalab.config.parsing import (
    MAX_ALIASED_CHARACTERS,
    MAX_ALIASED_VALUES,
    MAX_DEPTH,
    SIGNS,
    TOO_DEEP,
    LinedDict,
    LinedList,
)
from qalab.core.errors import ConfigError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NUMBER_SIGN = re.compile(r" #[A-Za-z-]{0,5}\d\w*")


def build(text: str, path: Path) -> Any:
    try:
        return _Builder(yaml.parse(text, _LOADER), path, text).document()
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
    for sign, hint in SIGNS.items():
        if any(sign in line for line in lines):
            return hint
    return ". Put quotes round text that holds ': ', and check the indentation" if "mapping values" in problem else ""


class _Builder:
    """Builds values from the parser's events. PyYAML's own builder would retype `no`, `007` and `12:30`."""

    def __init__(self, events: Iterator[Any], path: Path, text: str) -> None:
        self._events, self._path = events, path
        self._lines = text.split("\n") if _NUMBER_SIGN.search(text) else []
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        """Each anchor's value, and its number of values, of characters and of levels."""
        self._built = self._aliased = self._written = self._repeated = self._deepest = 0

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
            return self._alias(event, depth)
        if depth > MAX_DEPTH:
            raise self._error(TOO_DEEP, event)
        values, characters, deepest = self._built + self._aliased, self._written + self._repeated, self._deepest
        self._built, self._deepest = self._built + 1, depth
        value: Any
        if event.tag and not event.tag.startswith("tag:yaml.org,"):
            raise self._error(f"{event.tag!r} reads as a YAML tag. Put quotes round text that starts with !", event)
        if isinstance(event, yaml.ScalarEvent):
            self._written += len(event.value)
            quoted = event.style or event.tag == "tag:yaml.org,2002:str"
            value = event.value if quoted else None if event.value in ("", "~", "null") else Bare(event.value)
            if self._lines and isinstance(value, Bare) and isinstance(typed(value), str):
                self._check_not_cut(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(depth)
        else:
            value = self._mapping(depth)
        if event.anchor:
            values, characters = self._built + self._aliased - values, self._written + self._repeated - characters
            self._anchors[event.anchor] = (value, values, characters, self._deepest - depth)
        self._deepest = max(self._deepest, deepest)
        return value

    def _check_not_cut(self, event: Any) -> None:
        """`Where is order #1234?` would be sent as `Where is order`."""
        end = event.end_mark
        if end.line < len(self._lines) and (cut := _NUMBER_SIGN.match(self._lines[end.line], end.column)):
            remedy = "Put quotes round the text, or a space after the # of a comment"
            raise self._error(f"YAML reads {cut[0].strip()!r} and what follows as a comment. {remedy}", event)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(f"*{event.anchor} names no anchor. Put quotes round text that starts with *", event)
        value, values, characters, levels = self._anchors[event.anchor]
        self._aliased += values
        self._repeated += characters
        self._deepest = max(self._deepest, depth + levels)
        if self._deepest > MAX_DEPTH:
            raise self._error(TOO_DEEP, event)
        if self._repeated > MAX_ALIASED_CHARACTERS:
            raise self._error(f"aliases expand to more than {MAX_ALIASED_CHARACTERS:,} characters", event)
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values", event)
        return value

    def _sequence(self, depth: int) -> LinedList:
        sequence = LinedList()
        sequence.lines = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            sequence.lines[len(sequence)] = _line(event)
            sequence.append(self._value(event, depth + 1))
        return sequence

    def _mapping(self, depth: int) -> LinedDict:
        mapping = LinedDict()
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
