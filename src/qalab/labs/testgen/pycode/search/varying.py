"""Makes a program from one that led somewhere, by a small change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, get_args, get_origin

from qalab.labs.testgen.pycode.search.hints import vocabulary
from qalab.labs.testgen.pycode.search.kinds import Made, Record
from qalab.labs.testgen.pycode.search.programs import Argument, Call, File, Program, Stream, leaves
from qalab.labs.testgen.pycode.search.texts import edited
from qalab.labs.testgen.pycode.search.values import Values, is_default, kind_of

MOST_ODDNESS = 30
_ODDNESS = {str: 5.0, bytes: 5.0, File: 4.0, Stream: 4.0}
"""What an edit adds. An edited text seldom reads as well as an edited number."""


class Variations:
    """It raises Unspellable where a value cannot be made."""

    def __init__(self, values: Values) -> None:
        self._values, self._random = values, values.random
        self._near: Sequence[tuple[Any, Any]] = ()
        self._others: list[str] = []

    def of(self, program: Program, near: Sequence[tuple[Any, Any]]) -> Program:
        """`near` is what the code compared as it ran this program."""
        self._near = near
        if near and self._random.random() < 0.3:
            return self._nearer(program, *self._random.choice(near))
        for _ in range(self._random.choice([1, 1, 1, 2, 3])):
            calls = [program.subject, *program.steps]
            places = [at for at, call in enumerate(calls) if call and (call.operation.parameters or call.owner)]
            if places:
                at = self._random.choice([places[-1], self._random.choice(places)])
                calls[at] = self._call(calls[at], program)  # type: ignore[arg-type]
                program = replace(program, subject=calls[0], steps=tuple(filter(None, calls[1:])))
        return program

    def related(self, call: Call) -> Call:
        """With each argument after the first made to fit the first."""
        first, *rest = call.arguments
        fitted = (each if each.parameter.is_starred else self._fitted(each, first.value) for each in rest)
        return replace(call, arguments=(first, *fitted))

    def _call(self, call: Call, program: Program | None = None) -> Call:
        random, values, parameters = self._random, self._values, call.operation.parameters
        if call.owner and (not parameters or random.random() < 0.5):
            return replace(call, owner=self._call(call.owner))
        if not parameters:
            return call
        given = {each.parameter: each for each in call.arguments}
        parameter = random.choice(list(given) if given and random.random() < 0.6 else parameters)
        argument, share = given.pop(parameter, None), random.random()
        others = [each.value for each in (program.arguments if program else call.arguments) if each is not argument]
        if program and program.subject and argument and argument.kind is program.steps[0].operation.receiver:
            others.append(program.subject)
        if not argument or share < 0.2:
            given[parameter] = values.argument(parameter)
        elif share < 0.4 and others and not parameter.is_starred:
            given[parameter] = self._fitted(argument, random.choice(others))
        elif share < 0.92 or not parameter.is_optional:
            given[parameter] = self._argument(argument)
        return replace(
            call, arguments=tuple(given[each] for each in parameters if each in given and not is_default(given[each]))
        )

    def _fitted(self, argument: Argument, other: Any) -> Argument:
        return argument._replace(value=self._related(argument.value, argument.kind, other))

    def _argument(self, argument: Argument) -> Argument:
        kind = list[argument.kind] if argument.parameter.is_starred else argument.kind  # type: ignore[name-defined]
        self._others = [each.value for each in argument.parameter.worked if type(each.value) is str]
        self._values.oddness = 0
        value = self._varied(argument.value, kind)
        return argument._replace(value=value, oddness=min(argument.oddness + self._values.oddness, MOST_ODDNESS))

    def _nearer(self, program: Program, left: Any, right: Any) -> Program:
        """Puts one side of a comparison where the other came from, or moves a number by their difference."""
        pick = self._random.choice
        if isinstance(right, list):
            old, new = left, pick(right or [left])
        else:
            old, new = pick([(left, right), (left, right), (right, left)])
        plain = [leaf for each in program.arguments for leaf in leaves(each.value)]
        if type(old) in (int, float) and type(new) in (int, float):
            numbers = [each for each in plain if type(each) in (int, float)]
            chosen, shift = old if old in numbers else pick(numbers or [0]), new - old + pick([0, 0, 1, -1])
            moved = chosen + (shift if chosen == old else pick([shift, -shift]))
            if not abs(moved) <= self._values.hints.largest:
                return program
            return _mapped(program, lambda e: type(e)(round(moved, 6)) if _is(e, chosen) and pick([1, 1, 0]) else e)
        if type(old) in (str, bytes) and type(new) is type(old):
            return _mapped(program, lambda e: _substituted(e, old, new, pick) if type(e) is type(old) else e)
        return _mapped(program, lambda each: new if _is(each, old) and type(new) is type(old) else each)

    def _related(self, value: Any, kind: Any, other: Any) -> Any:
        """Arguments often matter only when they are equal, of one length, or one within the other."""
        pick, same = self._random.choice, type(value) is type(other)
        if isinstance(other, Call) and same and other.operation.builds in (kind, value.operation.builds or kind):
            return pick([other, self._call(other), self._call(other)])
        if isinstance(other, dict | set | tuple) and not same:
            other = sorted(other, key=repr)
        if not isinstance(other, str | list):
            return pick([other, self._varied(other, kind)]) if same and kind in (int, float, date, timedelta) else value
        if type(value) is int:
            inside = [self._random.randrange(len(other) + 1)] * 2
            return pick([len(other), len(other) - 1, 0, *inside, *(each for each in other if type(each) is int)])
        if isinstance(value, list) and get_args(kind):
            if not same or {*map(type, value)} != {*map(type, other)} or self._random.random() < 0.4:
                return self._values.items(get_args(kind)[0], 1, max(len(other) - pick([0, 0, 0, 1, -1]), 0))
        elif kind is str and isinstance(other, list):
            return pick([each[: pick([1, 99, 99])] for each in leaves(other) if isinstance(each, str)] or [value])
        if not same or not (kind is str or isinstance(value, list)):
            return value
        start, end = sorted(self._random.randint(0, len(other)) for _ in range(2))
        return pick([other, other, other[start:end], self._varied(other, kind)])

    def _varied(self, value: Any, kind: Any) -> Any:
        values, pick, parts = self._values, self._random.choice, get_args(kind)
        values.oddness += _ODDNESS.get(type(value), 0.5)
        match value:
            case _ if kind in (Made.WRONG, Made.NUMERAL) or (get_origin(kind) not in (None, type(value)) and not value):
                pass
            case bool():
                return not value
            case int() | float() if type(value) in (int, float) and (kind in (int, float) or not parts):
                return self._number(value)
            case str() if type(value) is str and not parts:
                return values.texts.varied(value, self._others)
            case bytes():
                return values.texts.varied(value.decode("latin-1")).encode("latin-1", "replace")
            case timedelta():
                return pick([-value, value * 2, value + values.span(), value - values.span(), values.span()])
            case date():
                # Never towards a day that may yet be today.
                return value + pick([1 if value.year < 2025 else -1, -1]) * timedelta(days=pick([1, 1, 7, 30, 365]))
            case Call():
                return self._call(value)
            case Stream(content) | File(content=str(content)):
                return replace(value, content=self._varied(content, type(content)))
            case tuple() if value and (not parts or parts[-1] is not ...):
                at = self._random.randrange(len(value))
                return (*value[:at], self._varied(value[at], kind_of(value[at])), *value[at + 1 :])
            case list() | tuple() | set():
                item = parts[0] if parts else int
                items = edited(
                    self._random,
                    sorted(value, key=repr) if type(value) is set else list(value),
                    lambda: values.of(item, 1),
                    lambda e: self._varied(e, item),
                )
                with suppress(TypeError):
                    return type(value)(items)
            case dict() if value and self._random.random() < 0.6:
                key = pick(list(value))
                return value | {key: self._varied(value[key], kind_of(value[key]))}
            case dict() if isinstance(kind, Record) or parts:
                return value | values.of(kind)
        return values.of(kind)

    def _number(self, value: float) -> float:
        pick = self._random.choice
        sides = [side for pair in self._near for side in pair if type(side) in (int, type(value))]
        seen, step = pick(sides or [1]), 1 if isinstance(value, int) else pick([1, 0.5, 0.1])
        options = [value + step, value - step, -value, value // 2, seen, value + seen, value - seen, value * seen]
        options += [value * pick([2, 3, 5, 7]), value * 10 + pick(range(10)), value * value]
        return type(value)(round(pick([each for each in options if abs(each) <= self._values.hints.largest] or [1]), 6))


def with_other_files(program: Program, number: int) -> Program:
    """The same program, with each file's name changed in a way of this number's own."""
    stems = vocabulary()["files"]

    def renamed(file: File) -> File:
        stem, dot, ending = file.name.partition(".")
        stem = stems[number] if stem == stems[0] and number < len(stems) else f"{stem}{number + 1}"
        return replace(file, name=stem + dot + ending)

    return _mapped(program, lambda each: each, renamed)


def _is(value: Any, other: Any) -> bool:
    return type(value) is type(other) and bool(value == other)


def _substituted(text: Any, old: Any, new: Any, pick: Callable[[Any], Any]) -> Any:
    places = [at for at in range(len(text) + 1) if text.startswith(old, at)] if old else [len(text)]
    if not places or len(new) > 40:
        return text
    at = pick([places[-1], pick(places)])
    return text[:at] + new + text[at + pick([len(old), len(old), 0]) :]


def _mapped(program: Program, change: Callable[[Any], Any], rename: Callable[[File], File] | None = None) -> Program:
    """With `change` applied to each plain value in it, or `rename` to each file."""

    def within(value: Any) -> Any:
        if isinstance(value, Call):
            arguments = (argument(each, within(each.value)) for each in value.arguments)
            given = tuple(each for each in arguments if rename or not is_default(each))
            return Call(value.operation, given, within(value.owner) if value.owner else None)
        if isinstance(value, File) and rename:
            return rename(value)
        if isinstance(value, Stream | File):
            return replace(value, content=within(value.content)) if value.content else value
        if type(value) is dict:
            return {within(key): within(item) for key, item in value.items()}
        return type(value)(map(within, value)) if type(value) in (list, tuple, set) else change(value)

    def argument(old: Argument, value: Any) -> Argument:
        is_edited = type(value) is str and value != old.value and value not in old.parameter.examples
        return old._replace(value=value, oddness=min(old.oddness + (3 if is_edited else 0), MOST_ODDNESS))

    subject = within(program.subject) if program.subject else None
    return replace(program, subject=subject, steps=within(program.steps))
