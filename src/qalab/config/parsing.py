"""YAML and JSON as values that keep their spelling and their lines, within limits on nesting and aliases."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import Any

from qalab.config.forms import Bare
from qalab.core.errors import ConfigError

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 100_000_000

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
SIGNS = {
    "\t": ". Indent with spaces, not tabs",
    "\xa0": ". Look for a no-break space, as in text copied from a web page",
    "```": ". Remove the code fence",
}


class LinedDict(dict[str, Any]):
    lines: dict[object, int]


class LinedList(list[Any]):
    lines: dict[object, int]


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ConfigError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return mapping


_JSON = json.JSONDecoder(parse_float=Bare, parse_int=Bare, parse_constant=str, object_pairs_hook=_with_unique_keys)


def parse_json(text: str, path: Path, line: int | None = None) -> Any:
    """Numbers keep their spelling, as in YAML."""
    try:
        value = _JSON.decode(text)
    except json.JSONDecodeError as error:
        found = error.doc[error.pos :][:20].partition("\n")[0]
        place = repr(found) if found else "the end of the line"
        problem = f"not valid JSON: {error.msg.removesuffix(' at')} at {place}{_json_hint(error, line)}"
        raise ConfigError(problem, path, line or error.lineno) from None
    except ConfigError as error:
        raise ConfigError(error.problem, path, line) from None
    except RecursionError:
        raise ConfigError(TOO_DEEP, path, line) from None
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value):
        raise ConfigError(TOO_DEEP, path, line)
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        holders = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [item for holder in holders for item in holder]):
            return False
    return True


def _json_hint(error: json.JSONDecodeError, line: int | None) -> str:
    """The likely cause. `line` is given for a line of JSON Lines."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith("```"):
        return SIGNS["```"]
    if rest.startswith(("//", "/*", "#")):
        return ". JSON takes no comments"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return ". Remove the comma before it"
    return ". Each line holds a whole record: name a JSON list .json" if line and before in ("[", "{") else ""


def parse_yaml(text: str, path: Path) -> Any:
    from qalab.config.yaml_values import build  # PyYAML is slow to import, and JSON and tables need none of it.

    return build(text, path)
