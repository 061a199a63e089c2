"""Programs that are a little simpler than a given one: a call, an optional argument or a piece of a text less."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qalab.labs.testgen.pycode.search.programs import Argument, Call, File, Program, Stream

EDITED = 5
"""A text this odd was put together by the search, and may hold pieces that play no part."""


def simpler_programs(program: Program) -> Iterator[Program]:
    steps = program.steps
    yield from (replace(program, steps=fewer) for fewer in _less_one(steps) if fewer[-1:] == steps[-1:])
    yield from (replace(program, files=fewer) for fewer in _less_one(program.files))
    yield from (replace(program, variables=fewer) for fewer in _less_one(program.variables))
    if program.subject:
        yield from (replace(program, subject=each) for each in _calls(program.subject))
    for at, step in enumerate(steps):
        yield from (replace(program, steps=(*steps[:at], each, *steps[at + 1 :])) for each in _calls(step))


def _calls(call: Call) -> Iterator[Call]:
    arguments = call.arguments
    if call.owner:
        yield from (replace(call, owner=each) for each in _calls(call.owner))
    for at, argument in enumerate(arguments):
        if argument.parameter.is_optional:
            yield replace(call, arguments=(*arguments[:at], *arguments[at + 1 :]))
    for at, argument in enumerate(arguments):
        yield from (
            replace(call, arguments=(*arguments[:at], each, *arguments[at + 1 :])) for each in _others(argument)
        )


def _others(argument: Argument) -> Iterator[Argument]:
    parameter, is_odd = (
        argument.parameter,
        argument.oddness >= EDITED or argument.kind not in argument.parameter.evident,
    )
    if is_odd:
        yield from sorted((e for e in parameter.worked if e.oddness < EDITED), key=lambda each: each.oddness)[:4]
    yield from (argument._replace(value=each) for each in _values(argument.value, is_odd=is_odd))


def _values(value: Any, *, is_odd: bool) -> Iterator[Any]:
    if isinstance(value, Call):
        yield from _calls(value)
    elif type(value) is str and is_odd:
        for pieces in (value.splitlines(keepends=True), re.findall(r"\w+|\s+|.", value)):
            yield from ("".join(fewer) for fewer in _less_one(tuple(pieces)) if fewer)
    elif isinstance(value, File | Stream) and value.content:
        yield from (replace(value, content=each) for each in _values(value.content, is_odd=is_odd))
    elif type(value) in (list, tuple):
        is_long = len(value) > 3 or (len(value) > 1 and type(value[0]) not in (int, float, str))
        yield from (type(value)(fewer) for fewer in _less_one(tuple(value)) if is_long and type(value) is list)
        for at, item in enumerate(value):
            yield from (type(value)([*value[:at], e, *value[at + 1 :]]) for e in _values(item, is_odd=is_odd))


def _less_one(items: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    return ((*items[:at], *items[at + 1 :]) for at in range(len(items)))
