"""JSON from outside, whose shape nobody has promised."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qalab.core.codec import parse


def as_json(text: str | bytes) -> Any:
    """None for what is not JSON."""
    try:
        return parse(text)
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *path: str | int) -> Any:
    """What lies at a path in JSON from outside; None wherever it has another shape."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def items(value: Any, *path: str | int) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value but null, in order, with the nearest key above it."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from leaves(each, str(name))
    elif isinstance(value, list):
        for each in value:
            yield from leaves(each, key)
    elif value is not None:
        yield key, value


def texts_in(value: Any) -> list[str]:
    return [each for _, each in leaves(value) if isinstance(each, str)]
