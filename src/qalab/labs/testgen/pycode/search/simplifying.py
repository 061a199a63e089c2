"""Programs that are a little simpler than a given one: a call, an optional argument or a piece of a text less."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qalab.labs.testgen.pycode.mutants import less_one
from qalab.labs.testgen.pycode.search.programs import Argument, Call, File, Program, Stream
from qalab.labs.testgen.pycode.search.reading_cost import ReadingCost

EDITED = 5
"""A text this odd was put together by the search, and may hold pieces that play no part."""


def simpler_programs(program: Program, costs: ReadingCost) -> Iterator[Program]:
    steps = program.steps
    yield from (replace(program, steps=(*fewer, steps[-1])) for fewer in less_one(steps[:-1]))
    yield from (replace(program, files=tuple(fewer)) for fewer in less_one(program.files))
    yield from (replace(program, variables=tuple(fewer)) for fewer in less_one(program.variables))
    if program.subject:
        yield from (replace(program, subject=each) for each in _calls(program.subject, costs))
    for at, step in enumerate(steps):
        yield from (replace(program, steps=(*steps[:at], each, *steps[at + 1 :])) for each in _calls(step, costs))


def _calls(call: Call, costs: ReadingCost) -> Iterator[Call]:
    arguments = call.arguments
    if call.owner:
        yield from (replace(call, owner=each) for each in _calls(call.owner, costs))
    if len(required := tuple(each for each in arguments if not each.parameter.is_optional)) < len(arguments) - 1:
        yield replace(call, arguments=required)
    for at, argument in enumerate(arguments):
        if argument.parameter.is_optional:
            yield replace(call, arguments=(*arguments[:at], *arguments[at + 1 :]))
    for at, argument in enumerate(arguments):
        yield from (
            replace(call, arguments=(*arguments[:at], each, *arguments[at + 1 :])) for each in _others(argument, costs)
        )


def _others(argument: Argument, costs: ReadingCost) -> Iterator[Argument]:
    parameter = argument.parameter
    is_odd = argument.oddness >= EDITED or argument.kind not in parameter.evident
    if is_odd:
        yield from sorted((e for e in parameter.worked if e.oddness < EDITED), key=lambda each: each.oddness)[:4]
    yield from (argument._replace(value=each) for each in _values(argument.value, costs, is_odd=is_odd))


def _values(value: Any, costs: ReadingCost, *, is_odd: bool) -> Iterator[Any]:
    if isinstance(value, Call):
        yield from (each for each in value.calls[1:2] if each.operation is value.operation)
        yield from _calls(value, costs)
    elif type(value) is bytes:
        yield from (each.encode("latin-1") for each in _values(value.decode("latin-1"), costs, is_odd=is_odd))
    elif type(value) is str and (is_odd or costs.unknown_words(value)):
        for word in costs.unknown_words(value):
            yield from (value.replace(word, each) for each in ("cat", "CAT" if word.isupper() else "a"))
        for pieces in (value.splitlines(keepends=True), re.findall(r"\w+|\s+|.", value)):
            halves = [pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]]
            yield from ("".join(fewer) for fewer in (*halves, *less_one(pieces)) if 0 < len(fewer) < len(pieces))
    elif type(value) in (int, float) and not 0 < value < 10:
        yield from (type(value)(each) for each in (2, 1, abs(value), round(value, -1), round(value)) if each != value)
    elif isinstance(value, File | Stream) and value.content:
        yield from (replace(value, content=each) for each in _values(value.content, costs, is_odd=is_odd))
    elif type(value) in (list, tuple):
        if type(value) is list and all(type(each) is int for each in value) and value != sorted(map(abs, value)):
            yield sorted(map(abs, value))
        is_long = len(value) > 3 or (len(value) > 2 and type(value[0]) not in (int, float, str))
        if is_long and type(value) is list:
            yield from less_one(value)
        for at, item in enumerate(value):
            yield from (type(value)([*value[:at], e, *value[at + 1 :]]) for e in _values(item, costs, is_odd=is_odd))
