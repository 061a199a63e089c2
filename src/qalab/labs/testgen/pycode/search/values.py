"""Makes values of a type: short, readable, and near the constants of the code."""

from __future__ import annotations

import dataclasses
import string
from collections import abc
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from random import Random
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from qalab.labs.testgen.pycode.search.hints import Hints, vocabulary
from qalab.labs.testgen.pycode.search.kinds import DICTS, LISTS, Record, suggested_by

_LENGTHS = (0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7)
_ANYTHING: tuple[Any, ...] = (int, int, int, float, float, str, str, bool, NoneType, list[int])
_BRACKETS = ("()", "[]", "{}", "<>")
_DEEPEST = 4


class Values:
    def __init__(self, hints: Hints, random: Random) -> None:
        self.hints, self.random = hints, random
        self.is_quoting = False
        """Whether every text is one of the code's own, as it must be where several have to match at once."""
        self._words, self._samples = vocabulary()["words"], vocabulary()["samples"]

    def of(self, kind: Any, depth: int = 0) -> Any:
        """None for a type that it cannot make."""
        pick, origin, parts = self.random.choice, get_origin(kind) or kind, get_args(kind)
        if depth > _DEEPEST:
            return None
        if origin in (Union, UnionType, Any):
            return self.of(pick(parts or _ANYTHING), depth)
        if origin is Literal:
            return pick(parts)
        if origin is tuple and parts and parts[-1] is not ...:
            return tuple(self.of(part, depth + 1) for part in parts)
        if origin in (*LISTS, tuple, set, frozenset, abc.Set):
            items = self.items(parts[0] if parts else int, depth + 1)
            return items if origin in LISTS else (set if origin is abc.Set else origin)(items)
        if origin in DICTS:
            key, value = parts or (str, int)
            keys = [each for each in self.items(key, depth + 1)[:4] if isinstance(each, abc.Hashable)]
            return {each: self.of(value, depth + 1) for each in keys}
        if origin is Record:
            kinds = {key: pick([suggested_by(key) or int] * 4 + [int, str, bool]) for key in self.hints.keys}
            return {key: self.of(each, depth + 1) for key, each in kinds.items() if self.random.random() < 0.9}
        return self._instance(origin, depth) if isinstance(origin, type) else self.integer()

    def _instance(self, kind: type, depth: int) -> Any:
        pick = self.random.choice
        if issubclass(kind, Enum):
            return pick(list(kind))
        if dataclasses.is_dataclass(kind) or is_typeddict(kind) or hasattr(kind, "_fields"):
            return kind(**{name: self.of(part, depth + 1) for name, part in get_type_hints(kind).items()})
        day = timedelta(days=pick([0, 1, 5, 6, 30, 59, 60, 365, 366, self.random.randrange(800)]))
        makers: dict[type, abc.Callable[[], Any]] = {
            bool: lambda: pick([True, False]),
            int: self.integer,
            float: self.fraction,
            str: self.text if depth == 0 else self.word,
            bytes: lambda: self.text().encode(),
            Decimal: lambda: Decimal(str(self.fraction())),
            Fraction: lambda: Fraction(self.integer(), pick([1, 2, 3, 4])),
            datetime: lambda: datetime.fromisoformat(f"2024-01-01 {pick(['00:00', '09:30', '23:59'])}") + day,
            date: lambda: date(2024, 1, 1) + day,
            timedelta: lambda: pick([day, timedelta(seconds=self.integer())]),
        }
        return makers[kind]() if kind in makers else None

    def integer(self) -> int:
        between, share = self.random.randint, self.random.random()
        if share < 0.25 and self.hints.numbers:
            return int(self.random.choice(self.hints.numbers)) + self.random.choice([-1, 0, 0, 1])
        low, high = self.random.choices([(0, 9), (1, 30), (-12, -1), (10, 150), (100, 2000)], [9, 4, 3, 3, 1])[0]
        return between(low, high)

    def fraction(self) -> float:
        pick = self.random.choice
        if self.hints.numbers and self.random.random() < 0.4:
            return round(pick(self.hints.numbers) + pick([0.0, 0.0, 0.1, -0.1, 0.5, -0.5]), 6)
        return round(
            pick([self.random.randint(-3, 9), self.integer()]) + pick([0.0, 0.0, 0.5, 0.5, 0.25, 0.2, 0.75]), 2
        )

    def items(self, kind: Any, depth: int, length: int | None = None) -> list[Any]:
        random = self.random
        length = random.choice(_LENGTHS) if length is None else length
        if get_origin(kind) in LISTS and random.random() < 0.7:
            return self._grid((*get_args(kind), int)[0], min(length, 4), depth)
        items = [self.of(kind, depth) for _ in range(length)]
        if kind is int and random.random() < 0.4:
            items = [random.randint(1, 9) for _ in items]
        if kind is str and self.hints.texts and (self.is_quoting or random.random() < 0.2):
            items = random.choices(self.hints.texts, k=length)
        shape = random.random()
        if shape < 0.15 and kind in (int, float, str):
            return sorted(items, reverse=shape < 0.05)
        return random.choices(items, k=length) if shape < 0.35 and items else items

    def _grid(self, kind: Any, height: int, depth: int) -> list[list[Any]]:
        width = self.random.choice([height, height, 2, 3])
        cells = self.items(kind, depth + 1, height * width)
        if kind is int:
            size = len(cells)
            cells = self.random.choice(
                [cells, self.random.choices([0, 1], k=size), self.random.sample(range(1, size + 1), size)]
            )
        return [cells[row * width : (row + 1) * width] for row in range(height)]

    def word(self) -> str:
        word: str = self.random.choice(self._words)
        others = [word.title(), word.upper(), str(self.integer()), self.token(), self.text()[:12].strip()]
        return self.random.choice([word] * 5 + others)

    def token(self) -> str:
        """A piece of text that the code may look for."""
        pick, texts = self.random.choice, self.hints.texts
        if texts and self.random.random() < 0.7:
            return pick([text := pick(texts), text, pick(text)])
        return pick(
            pick([string.ascii_lowercase, string.ascii_uppercase, string.digits, "aeiou", " ", " .,-_!", "+-*/"])
        )

    def text(self) -> str:
        random, texts = self.random, self.hints.texts
        if texts and self.is_quoting:
            return random.choice(texts)
        pick, count, separator = random.choice, random.randint(2, 4), random.choice(self.hints.separators)
        word: str = pick(self._words)
        words = random.choices(self._words, k=count)
        makers: list[abc.Callable[[], str]] = [
            lambda: pick(["", word, word, word, word.title(), word.upper(), word + word[::-1]]),
            lambda: pick([" ".join(words), " ".join(words).capitalize() + pick(["", ".", "!", "?"])]),
            lambda: pick(self._samples),
            lambda: pick([str(self.integer()), str(self.fraction()), f"{random.randrange(64):b}"]),
            lambda: "".join(
                random.choices(pick(["ab", "abc", "abcde", "aAbB", "xyzXYZ", "a1b2"]), k=count + pick([0, 2]))
            ),
            lambda: separator.join(str(abs(self.integer())) for _ in words),
            lambda: separator.join(pick([each, each, self.token()]) for each in words),
        ]
        if texts:
            makers += [lambda: pick(texts), lambda: word + separator * pick([1, 1, 2, 3]) + pick(texts)]
            makers.append(lambda: "".join(random.choices(texts, k=random.randint(1, 8))))
            makers.append(lambda: pick([" ", separator]).join(random.choices(texts, k=count)))
        if pairs := [pair for pair in _BRACKETS if pair[0] in texts or pair[1] in texts]:
            makers += [lambda: pick(["", " "]).join(self._nested(pairs, 2) for _ in range(count - 1))] * 3
        return pick(makers)()

    def _nested(self, pairs: list[str], depth: int) -> str:
        inner = "".join(self._nested(pairs, depth - 1) for _ in range(self.random.randint(0, depth)))
        return inner.join(self.random.choice(pairs))
