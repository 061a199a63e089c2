"""Tries one input, and keeps it if a test could use it."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property
from statistics import median
from time import process_time
from typing import Any

from qalab.labs.testgen.pycode.examples import Claim, Example, call_text
from qalab.labs.testgen.pycode.search.calling import Result
from qalab.labs.testgen.pycode.search.probing import Subject, Trace

LONGEST_EXACT_FLOAT = 8
LONGEST_INPUT, LONGEST_RESULT = 70, 110
PATIENT_SECONDS = 0.3
_LONG_NUMBER = re.compile(r"\d{2,}[1-9]\d+")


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


@dataclass(eq=False)
class Sample:
    """An input that a test could use. It is `foreign` when its types are not the likeliest, and `made_up` when it
    was varied from another, which seldom reads as well.
    """

    arguments: tuple[Any, ...]
    kinds: tuple[Any, ...]
    result: Result
    example: Example
    trace: Trace
    made_up: bool = False
    foreign: bool = False
    claim: Claim | None = None

    @cached_property
    def length(self) -> int:
        """Long numbers that are not round count double: nobody can check them by eye."""
        call = self.example.call
        return len(call) + sum(map(len, _LONG_NUMBER.findall(call))) + len(self.example.expected) // 2

    def ordinary_ways(self) -> list[object]:
        """A comparison that only zeros, negatives or empty inputs have turned is hardly tested."""
        is_ordinary = all(each > 0 if type(each) in (int, float) else each not in ("", []) for each in self.arguments)
        return [("ordinary", side) for side in self.trace.sides if is_ordinary and isinstance(side[1], bool)]

    def reaches(self, line: int) -> bool:
        return not self.trace.is_whole or any(end == line for _, end in self.trace.arcs)


class Sampler:
    """`room` is the most characters that arguments may take."""

    def __init__(self, subject: Subject, import_name: str) -> None:
        self._subject, self._import_name = subject, import_name
        self._seconds: list[float] = []
        self._unended: dict[str, tuple[Any, ...]] = {}
        self.room, self.is_erratic = 3 * LONGEST_INPUT, False

    def fit_room(self, usual: Sequence[Sample]) -> None:
        """Records take more words than numbers do."""
        lengths = [len(each.example.call) for each in usual] or [0]
        self.room = min(max(LONGEST_INPUT, round(1.5 * median(lengths))), self.room)

    def sample(self, arguments: tuple[Any, ...] | None, kinds: tuple[Any, ...]) -> Sample | None:
        """None unless the call works, quickly, and it and its result are short enough to read."""
        subject, speller = self._subject, Speller(self._subject.module.__name__, self._import_name)
        with suppress(Unspellable, RecursionError):
            if arguments is None or sum(map(len, (given := self._spelled(arguments, speller)).values())) > self.room:
                return None
            started, result = process_time(), subject.call(arguments)
            if result.effect == "hangs":
                self._unended[call_text(subject.name, given)] = arguments
            if result.effect == "hangs" or not subject.is_meant(result):
                return None
            if result.changed is not None:
                subject.timed.changing = result.changed
            self._keep_pace(process_time() - started)
            text = speller.name(type(result.value)) if result.effect == "raises" else speller.expected(result.value)
            if len(text) > LONGEST_RESULT * self.room // LONGEST_INPUT:
                return None
            if not result.matches(again := subject.call(arguments)):
                self.is_erratic |= again.effect != "hangs"
                return None
            changed = None if result.changed is None else subject.parameters[result.changed].name
            imports = tuple(sorted(speller.imports))
            example = Example(subject.name, given, result.effect, text, result.frame, changed, imports)
            return Sample(arguments, kinds, result, example, subject.watch(arguments))
        return None

    def endless(self) -> tuple[str, ...]:
        """A note on the shortest call that ran out of time, if far more time does not end it. Ask this last."""
        if call := min(self._unended, key=len, default=None):
            self._subject.timed.seconds = PATIENT_SECONDS
            if self._subject.call(self._unended[call]).effect == "hangs":
                return (f"{call} was stopped before it ended, and may never end. No test has that input.",)
        return ()

    def _keep_pace(self, seconds: float) -> None:
        """Once the usual time of a call is known, one that takes far longer is not waited for."""
        if len(self._seconds) < 9:
            self._seconds.append(seconds)
            self._subject.timed.seconds = 0.008 + 3 * (median if self._seconds[4:] else max)([*self._seconds])

    def _spelled(self, arguments: tuple[Any, ...], speller: Speller) -> dict[str, str]:
        given = {}
        by_name = all(each.kind is not each.VAR_POSITIONAL for each in self._subject.parameters)
        for each, value in zip(self._subject.parameters, arguments, strict=True):
            is_named = each.kind is each.KEYWORD_ONLY or (
                by_name and each.default is not each.empty and each.kind is not each.POSITIONAL_ONLY
            )
            if not (is_named and type(value) is type(each.default) and value == each.default):
                star = "*" if each.kind is each.VAR_POSITIONAL else ""
                given[f"{star}{each.name}{'=' if is_named else ''}"] = speller.text(value)
        return given
