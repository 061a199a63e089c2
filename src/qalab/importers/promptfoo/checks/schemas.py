"""JSON Schemas as promptfoo's validator, Ajv, reads them: with formats, and with OpenAPI's `nullable`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date
from ipaddress import IPv4Address, IPv6Address
from typing import Any

from qalab.checks.structure import schema_problem

_LABEL = r"[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?"
_LOCAL = r"[\w!#$%&'*+/=?^`{|}~-]++"
_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:z|[+-]\d\d(?::?\d\d)?)"


def _like(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII).fullmatch


def _is_date(text: str) -> object:
    return re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text)


_FORMATS: dict[str, Callable[[str], object]] = {
    "email": _like(rf"{_LOCAL}(?:\.{_LOCAL})*@(?:{_LABEL}\.)+{_LABEL}"),
    "date": _is_date,
    "time": _like(_TIME),
    "date-time": lambda text: _is_date(text[:10]) and _like(rf"[t\s]{_TIME}")(text[10:]),
    "uri": _like(r"[a-z][a-z\d+.-]*:(?:[\w~.:/?#\[\]@!$&'()*+,;=-]|%[\da-f]{2})++"),
    "uuid": _like(r"(?:urn:uuid:)?[\da-f]{8}-(?:[\da-f]{4}-){3}[\da-f]{12}"),
    "hostname": _like(rf"{_LABEL}(?:\.{_LABEL})*\.?"),
    "ipv4": IPv4Address,
    "ipv6": IPv6Address,
    "password": lambda text: True,
    "binary": lambda text: True,
}


def fits(schema: Any, data: Any) -> bool | None:
    """None where it turns on a format that is not known here."""
    schema = _with_nulls(schema)
    lenient, strict = (schema_problem(schema, data, _Formats(others)) is None for others in (True, False))
    return lenient if lenient == strict else None


class _Formats:
    """A format checker for `jsonschema`. `others` is its answer for a format that it does not know."""

    def __init__(self, others: bool) -> None:
        self._others = others

    def check(self, value: Any, name: str) -> None:
        from jsonschema.exceptions import FormatError

        try:
            if name in _FORMATS:
                holds = not isinstance(value, str) or bool(_FORMATS[name](value))
            else:
                holds = self._others or (name in ("float", "double") and isinstance(value, int | float))
        except ValueError:
            holds = False
        if not holds:
            raise FormatError(f"{value!r} is not a {name}")


def _with_nulls(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_with_nulls, schema))
    if not isinstance(schema, dict):
        return schema
    changed = {key: item if key in ("const", "enum") else _with_nulls(item) for key, item in schema.items()}
    if schema.get("nullable") is True and (kinds := schema.get("type")):
        changed["type"] = [*(kinds if isinstance(kinds, list) else [kinds]), "null"]
    return changed
