"""Writes values as the source text that a test would hold."""

from __future__ import annotations

import dataclasses
import math
from copy import copy
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

LONGEST_EXACT_FLOAT = 8


class Unspellable(ValueError):
    """No short expression gives this value."""


class Speller:
    """`imports` gathers the statements that its texts need."""

    def __init__(self, own_module: str, import_name: str) -> None:
        self._own_module, self._import_name = own_module, import_name
        self.imports: set[str] = set()

    def expected(self, value: Any) -> str:
        """Floats that went through arithmetic are compared roughly, where pytest can do that."""
        flat = list(value.values()) if type(value) is dict else value if type(value) in (list, tuple) else [value]
        is_rough = any(type(each) is float and len(repr(each)) > LONGEST_EXACT_FLOAT for each in flat)
        if is_rough and all(type(each) in (int, float) for each in flat):
            return f"pytest.approx({self.text(value, digits=7)})"
        return self.text(value)

    def text(self, value: Any, digits: int = 17) -> str:
        kind = type(value)
        if kind is float and math.isfinite(value):
            return repr(float(f"{value:.{digits}g}"))
        if kind in (bool, str, bytes, type(None)) or (kind is int and abs(value) < 10**30):
            return repr(value)
        if isinstance(value, Enum) and str(value.name).isidentifier():
            return f"{self.name(kind)}.{value.name}"
        if dataclasses.is_dataclass(value) and value == copy(value):
            given = (f"{f.name}={self.text(getattr(value, f.name))}" for f in dataclasses.fields(value) if f.init)
            return f"{self.name(kind)}({', '.join(given)})"
        if kind in (Decimal, Fraction) or isinstance(value, date | timedelta):
            text = repr(value).removeprefix("datetime.")
            if "tzinfo" not in text:
                return self.name(kind) + text.removeprefix(kind.__name__)
        if isinstance(value, dict | list | tuple | set | frozenset) and len(value) < 100:
            return self._collection(value, digits)
        raise Unspellable

    def name(self, kind: type) -> str:
        if kind.__qualname__ != kind.__name__:
            raise Unspellable
        if kind.__module__ != "builtins":
            module = self._import_name if kind.__module__ == self._own_module else kind.__module__
            self.imports.add(f"from {module} import {kind.__name__}")
        return kind.__name__

    def _collection(self, value: Any, digits: int) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.text(key)}: {self.text(item, digits)}" for key, item in value.items()) + "}"
        items = [self.text(item, digits) for item in value]
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        if hasattr(value, "_fields"):
            return f"{self.name(type(value))}({', '.join(items)})"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
        text = "{" + ", ".join(sorted(items)) + "}" if items else ""
        return f"frozenset({text})" if isinstance(value, frozenset) else text or "set()"
