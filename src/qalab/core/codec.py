"""Records to JSON and back."""

from __future__ import annotations

import hashlib
import json
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def _plain_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{type(value).__name__} is not JSON")
    return str(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_plain_text)
_CANONICAL = msgspec.json.Encoder(enc_hook=_plain_text, order="deterministic")


def encode(value: object, *, canonical: bool = False) -> str:
    """Compact JSON that is always valid UTF-8."""
    try:
        return (_CANONICAL if canonical else _ENCODER).encode(value).decode()
    except UnicodeEncodeError:  # Half an emoji, as a cut-off reply may end in, survives only as a JSON escape.
        data = msgspec.to_builtins(value, enc_hook=_plain_text, order="deterministic" if canonical else None)
        return json.dumps(data, separators=(",", ":"))


def decode(kind: type[T], data: object) -> T:
    """Build a record from parsed JSON."""
    return msgspec.convert(data, kind)


def decode_json(kind: type[T], text: str) -> T:
    """Build a record from what `encode` wrote."""
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        if "\\ud" not in text:
            raise
        return decode(kind, json.loads(text))


def _finite(spelling: str) -> float | str:
    number = float(spelling)
    return number if number - number == 0 else spelling


_DECODER = json.JSONDecoder(parse_constant=str, parse_float=_finite)


def parse(text: str | bytes) -> Any:
    """Read JSON from outside. NaN and Infinity stay as text, so that what we write back is valid JSON."""
    try:
        return msgspec.json.decode(str(text) if isinstance(text, str) else text)
    except (msgspec.DecodeError, UnicodeError):  # It is several times quicker, but strict, and names no line.
        return _DECODER.decode(text if isinstance(text, str) else text.decode("utf-8-sig", "surrogatepass"))


def digest(value: object) -> str:
    """A stable hash of any record or JSON value."""
    return hashlib.sha256(encode(value, canonical=True).encode()).hexdigest()[:32]


def as_text(value: object) -> str:
    """Text as it is; any other JSON value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
