"""Keeps secrets out of everything that is written or shown."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import pairwise
from typing import Any, TypeGuard, TypeVar
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import asdict, replace

from qalab.config.credentials import credentials_in, follows_flag, is_credential, is_distinctive, may_hold_credential
from qalab.core.codec import encode

T = TypeVar("T")

MASK = "[redacted]"
_IDS = frozenset(
    "id case case_hash variant name check suite source span path tags category commit part_of replies_of".split()
)
"""The fields by which records are found and paired, which are never changed."""
_WHOLE_WORD_BELOW = 8
_MOST_REPEATED = 100
"""Of the credentials found in one record, so many are looked for in the rest of it. It keeps the time linear."""


class Redactor:
    """Masks the secrets that it knows, and, if it `recognises` them, credentials that it was never told of."""

    def __init__(self, secrets: Iterable[str] = (), *, recognises: bool = True) -> None:
        self.recognises = recognises
        self._spellings: list[str] = []
        self._encoded: set[str] = set()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        if is_distinctive(secret):
            spellings = {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, safe="", errors="replace")}
            self._spellings = sorted(spellings.union(self._spellings), key=len, reverse=True)
            self._encoded = self._encoded | {form(each)[1:-1] for each in spellings for form in (encode, json.dumps)}

    def learn(self, configuration: object) -> None:
        """Know the credentials that were typed into it, so that an echo of one is masked too."""
        for secret in _credentials(configuration):
            self.add(secret)

    def knows(self, encoded: str) -> bool:
        """Whether JSON text may hold one of the known secrets."""
        return any(map(encoded.__contains__, self._encoded))

    def shows(self, encoded: str) -> bool:
        """Whether JSON text may hold a secret."""
        return self.knows(encoded) or (self.recognises and may_hold_credential(encoded))

    def text(self, text: str) -> str:
        if self.recognises and may_hold_credential(text):
            return self._with_those_in(text)._masked(text)
        return self._without_known(text)

    def within(self, value: T) -> T:
        """A noun or JSON value with every text in it redacted; the very same object when it holds no secret."""
        if not self.shows(encode(value)):
            return value
        redacted: T = (self._with_those_in(value) if self.recognises else self)._walk(value)
        return value if redacted == value else redacted

    def _with_those_in(self, value: object) -> Redactor:
        """A tool's result may name a token that the reply then repeats without its name."""
        if not (found := list(dict.fromkeys(_credentials(value)))):
            return self
        wider = Redactor()
        wider._spellings = self._spellings
        for secret in found[:_MOST_REPEATED]:
            wider.add(secret)
        return wider

    def _without_known(self, text: str) -> str:
        for spelling in self._spellings:
            if spelling not in text:
                continue
            if len(spelling) < _WHOLE_WORD_BELOW:
                text = re.sub(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", MASK, text)
            else:
                text = text.replace(spelling, MASK)
        return text

    def _masked(self, text: str) -> str:
        text = self._without_known(text)
        if not (self.recognises and may_hold_credential(text)):
            return text
        parts, reached = [], 0
        for start, end in credentials_in(text):
            if start >= reached:
                parts += [text[reached:start], MASK]
            reached = max(reached, end)
        return "".join(parts) + text[reached:]

    def _walk(self, value: Any) -> Any:
        if _is_text(value):
            return self._masked(value)
        if isinstance(value, Struct):
            return replace(value, **{name: self._walk(item) for name, item in _fields(value)})
        if not isinstance(value, dict | list | tuple):
            return value
        items = [MASK if is_named and self.recognises else self._walk(item) for item, is_named in _items(value)]
        return dict(zip(map(self._walk, value), items, strict=True)) if isinstance(value, dict) else type(value)(items)


def _is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and not isinstance(value, Enum)


def _fields(record: Struct) -> Iterator[tuple[str, Any]]:
    return ((name, item) for name, item in asdict(record).items() if name not in _IDS)


def _items(holder: dict[Any, Any] | list[Any] | tuple[Any, ...]) -> Iterator[tuple[Any, bool]]:
    """Each item, and whether its key, or the flag before it, shows it to be a credential."""
    if isinstance(holder, dict):
        for key, item in holder.items():
            # A pair, or a step that fills in a form, has the name beside the value.
            name = holder.get("name") or holder.get("selector") if key == "value" else key
            yield item, _is_text(name) and _is_text(item) and is_credential(name, item)
    else:
        for flag, item in pairwise([None, *holder]):
            yield item, _is_text(flag) and _is_text(item) and follows_flag(flag, item)


def _credentials(value: Any) -> Iterator[str]:
    if _is_text(value):
        for start, end in credentials_in(value) if may_hold_credential(value) else ():
            yield from _parts(value[start:end])
    elif isinstance(value, Struct):
        for _, item in _fields(value):
            yield from _credentials(item)
    elif isinstance(value, dict | list | tuple):
        for item, is_named in _items(value):
            yield from _parts(item) if is_named else _credentials(item)


def _parts(credential: str) -> tuple[str, ...]:
    """An echo may leave out the scheme or the user's name, and undo a URL's escapes."""
    last = re.sub(r"^(?i:bearer|basic|token) |^[\w.@-]+:(?!//)", "", credential)
    return credential, last, unquote(last)
