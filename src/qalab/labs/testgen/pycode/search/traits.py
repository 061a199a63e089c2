"""Kinds of input, such as an empty list or a repeated item, in which faults hide that no mutant stands for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_RARE = ("zero", "negative", "large", "empty", "isupper")


def traits_of(value: Any) -> Iterator[str]:
    if type(value) in (int, float):
        yield "zero" if value == 0 else "negative" if value < 0 else "small" if value < 10 else "large"
    elif isinstance(value, bool | None):
        yield repr(value)
    elif isinstance(value, dict):
        yield from traits_of(list(value.values()))
    elif isinstance(value, str | list | tuple):
        yield "empty" if not value else "single" if len(value) == 1 else "short" if len(value) < 5 else "long"
        if any(item in value[:at] for at, item in enumerate(value)):
            yield "repeats"
        if value and not any(map(bool, value)):
            yield "holds only zeros or empties"
        if isinstance(value, str):
            tests = ("isupper", "islower", "isdigit", "isspace")
            yield from (name for name in tests if any(getattr(c, name)() for c in value))
        else:
            yield from (f"holds {kind}" for item in value for kind in traits_of(item) if kind in _RARE)
