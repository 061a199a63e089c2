"""JSON from outside, whose shape nobody has promised."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from qalab.core.codec import parse
from qalab.core.patterns import lazy_pattern

_SURROGATE = lazy_pattern("[\ud800-\udfff]")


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


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in plain mappings and lists, with every other value changed. Keys stay as they are."""
    if isinstance(value, dict):
        return {key: map_leaves(each, change) for key, each in value.items()}
    return [map_leaves(each, change) for each in value] if isinstance(value, list) else change(value)


def without_surrogates(text: str) -> str:
    """JSON can escape half of a character, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)
