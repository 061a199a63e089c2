"""Makes new inputs from ones that worked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, get_args, get_origin

from qalab.labs.testgen.pycode.search.kinds import DICTS, LISTS, Record
from qalab.labs.testgen.pycode.search.values import Values


class Variations:
    def __init__(self, values: Values) -> None:
        self._values, self._random = values, values.random
        self._near: Sequence[Any] = ()

    def of(self, arguments: tuple[Any, ...], kinds: tuple[Any, ...], near: Sequence[Any] = ()) -> tuple[Any, ...]:
        """`near` is what the code compared as it ran on these arguments, and by how much the two sides differed."""
        self._near, varied = near, list(arguments)
        for _ in range(self._random.choice([1, 1, 1, 2, 3]) if varied else 0):
            at, other = (self._random.randrange(len(varied)) for _ in range(2))
            if at != other and self._random.random() < 0.5:
                varied[at] = self._related(varied[at], kinds[at], varied[other])
            else:
                varied[at] = self._varied(varied[at], kinds[at])
        return tuple(varied)

    def related(self, arguments: tuple[Any, ...], kinds: tuple[Any, ...]) -> tuple[Any, ...]:
        """With each argument after the first made to fit the first."""
        rest = zip(arguments[1:], kinds[1:], strict=True)
        return (*arguments[:1], *(self._related(value, kind, arguments[0]) for value, kind in rest))

    def _related(self, value: Any, kind: Any, other: Any) -> Any:
        """Arguments often matter only when they are equal, of one length, or one within the other."""
        pick, same = self._random.choice, type(value) is type(other)
        if not isinstance(other, str | list):
            return pick([other, self._varied(other, kind)]) if same and kind in (int, float, Any) else value
        if type(value) is int:
            return pick([len(other), len(other) - 1, *(each for each in other if type(each) is int)])
        if isinstance(value, list) and get_args(kind):
            if not same or {*map(type, value)} != {*map(type, other)} or self._random.random() < 0.4:
                return self._values.items(get_args(kind)[0], 1, max(len(other) - pick([0, 0, 0, 1, -1]), 0))
        elif isinstance(value, str) and kind is str and isinstance(other, list):
            return pick([each[: pick([1, 2, 99])] for each in other if isinstance(each, str)] or [value])
        if not same or not (kind is str or get_origin(kind) in LISTS):
            return value
        start, end = sorted(self._random.randint(0, len(other)) for _ in range(2))
        return pick([other, other[start:end], other[start:end], other[::-1], self._varied(other, kind)])

    def _varied(self, value: Any, kind: Any) -> Any:
        origin, parts, values = get_origin(kind) or kind, get_args(kind), self._values
        if self._random.random() < 0.1:
            return values.of(kind)
        if type(value) in (int, float) and origin in (int, float, Any):
            return self._number(value)
        if type(value) is str and origin in (str, Any):
            return self._text(value)
        if type(value) is list and origin in LISTS and parts:
            return self._edited(value, lambda: values.of(parts[0], 1), lambda item: self._varied(item, parts[0]))
        if type(value) is dict and value and origin in (*DICTS, Record):
            key = self._random.choice(list(value))
            return value | {key: self._varied(value[key], parts[1] if parts else type(value[key]))}
        return values.of(kind)

    def _number(self, value: float) -> float:
        pick = self._random.choice
        seen = pick([each for each in self._near if type(each) in (int, type(value))] or [1])
        step = 1 if isinstance(value, int) else pick([1, 0.5, 0.1])
        options = [value + step, value - step, -value, value // 2, seen, value + seen, value - seen]
        options += [value * pick([2, 3, 5, 7]), value * 10 + pick(range(10)), value * value]
        return type(value)(round(pick([each for each in options if abs(each) <= self._values.hints.largest] or [1]), 6))

    def _text(self, value: str) -> str:
        pick, values = self._random.choice, self._values
        seen = [each for each in self._near if isinstance(each, str)]
        if (share := self._random.random()) < 0.1:
            return pick([value.upper(), value.lower(), value.title(), f"{value} {values.word()}", pick(seen or [""])])
        separator = pick(values.hints.separators)
        if share < 0.45 and (separator in value or value.isdecimal()):
            return separator.join(self._edited(value.split(separator), values.word, self._field))
        return "".join(
            self._edited(list(value), lambda: pick([values.token(), pick(seen or [values.token()])]), str.swapcase)
        )

    def _field(self, text: str) -> str:
        if text.isdecimal():
            return str(self._random.choice([self._number(int(text)), abs(self._values.integer())]))
        return self._random.choice([self._values.token(), text + self._values.token(), ""])

    def _edited(self, items: list[Any], fresh: Callable[[], Any], varied: Callable[[Any], Any]) -> list[Any]:
        if not items:
            return [fresh()]
        at, pick = self._random.randrange(len(items)), self._random.choice
        before, item, after = items[:at], items[at], items[at + 1 :]
        edits: list[Callable[[], list[Any]]] = [
            lambda: [*before, *after],
            lambda: [*before, fresh(), item, *after],
            lambda: [*before, fresh(), *after],
            lambda: [*before, varied(item), *after],
            lambda: [*before, varied(item), *after],
            lambda: [*before, item, *pick([[item], [item] * 2, [pick(items)]]), *after],
            lambda: pick([[*items, fresh()], [fresh(), *items]]),
            lambda: pick([before, after, items[::-1], [item, *after, *before], [*before, item, *before[::-1]]]),
        ]
        return pick(edits)()
