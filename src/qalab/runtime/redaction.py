"""Keeps keys out of everything that is written or shown."""

from __future__ import annotations

import json
from collections.abc import Iterable
from enum import Enum
from typing import Any, TypeVar
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import asdict, replace

from qalab.core.codec import encode

T = TypeVar("T")

MASK = "[redacted]"
MIN_SECRET_LENGTH = 8  # Shorter values, such as "none" or "test", are ordinary words too.


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self._encoded: list[str] = []
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        if len(secret) >= MIN_SECRET_LENGTH:
            spellings = {secret, json.dumps(secret)[1:-1], quote(secret, safe=""), *self._spellings}
            self._spellings = sorted(spellings, key=len, reverse=True)
            self._encoded = list({form[1:-1] for each in spellings for form in (encode(each), json.dumps(each))})

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            if spelling in text:
                text = text.replace(spelling, MASK)
        return text

    def shows(self, encoded: str) -> bool:
        """Whether JSON text may hold a secret."""
        return any(spelling in encoded for spelling in self._encoded)

    def within(self, value: T) -> T:
        """A noun or JSON value with every text in it redacted; the very same object when it holds no secret."""
        if not self._spellings or not self.shows(encode(value)):
            return value
        redacted: T = self._walk(value)
        return redacted

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str) and not isinstance(value, Enum):
            return self.text(value)
        if isinstance(value, tuple | list):
            return type(value)(map(self._walk, value))
        if isinstance(value, dict):
            return {self._walk(key): self._walk(item) for key, item in value.items()}
        if isinstance(value, Struct):
            return replace(value, **{name: self._walk(item) for name, item in asdict(value).items()})
        return value
