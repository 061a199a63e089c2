"""Nouns to JSON and back."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _reader(noun: Any) -> Callable[[Any], Any]:
    """Turns one type's values into JSON's own."""
    if issubclass(noun, frozenset):
        return sorted
    names = [field.name for field in dataclasses.fields(noun)]
    if len(names) == 1:
        return lambda value: {names[0]: getattr(value, names[0])}
    values = attrgetter(*names)
    return lambda value: dict(zip(names, values(value), strict=False))


def _plain(value: Any) -> Any:
    return _reader(value.__class__)(value)


_ENCODER = json.JSONEncoder(
    default=_plain, ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
)
_CANONICAL = json.JSONEncoder(default=_plain, sort_keys=True, check_circular=False, separators=(",", ":"))


def encode(value: object) -> str:
    """Compact JSON that is always valid UTF-8: a lone surrogate becomes its JSON escape."""
    text = _ENCODER.encode(value)
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def parse(text: str | bytes) -> Any:
    """Read JSON from outside. NaN and Infinity stay as text, so that what we write back is valid JSON."""
    return _DECODER.decode(text if isinstance(text, str) else text.decode(json.detect_encoding(text), "surrogatepass"))


def _finite(spelling: str) -> float | str:
    number = float(spelling)
    return number if number - number == 0 else spelling


_DECODER = json.JSONDecoder(parse_constant=str, parse_float=_finite)


@cache
def _adapter(noun: type) -> TypeAdapter[Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(noun)


def decode(noun: type[T], data: object) -> T:
    """Build a noun from parsed JSON."""
    built: T = _adapter(noun).validate_python(data)  # type: ignore[arg-type]
    return built


def digest(value: object) -> str:
    """A stable hash of any noun or JSON value."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:32]


def as_text(value: object) -> str:
    """Text as it is; any other JSON value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
