"""What a program costs its reader. The search prefers the cheapest of those that do the same."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from qalab.labs.testgen.pycode.search.hints import usual_range, vocabulary
from qalab.labs.testgen.pycode.search.programs import Argument, Code, File, Program, Stream, leaves
from qalab.labs.testgen.pycode.search.texts import texts_named

FOREIGN, ODD = 200, 48
"""The cost of an argument that is not of its parameter's types, and the least of one that is odd."""
_LONG_NUMBER = re.compile(r"\d{2,}[1-9]\d+|\\x..")
_SYMBOLS = re.compile(r"[^\w\s](?=[^\w\s])")
_BARE_FIELD = re.compile(r"[=/:;@]+\Z|[=:;@]\w")
"""At a text's start: separators with nothing between them, or a value with no name."""
_PLAUSIBLE = re.compile(r"[A-Za-z]+( [A-Za-z]+)+[.!?]?|(?!(\d+)\W\2\Z)[1-9]\d?([/:.,-][1-9]\d?)+")
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}")


class ReadingCost:
    """`text` is the code under test, whose words are known ones."""

    def __init__(self, text: str) -> None:
        self._known = {word.lower() for word in _WORD.findall(f"{text} {vocabulary()}".replace("\\n", " "))}

    def of(self, program: Program, text: str) -> tuple[float, bool]:
        """With whether it has an argument so odd that only a branch or a scored mutant can excuse it."""
        focus, subject = program.focus, program.subject
        calls = [call for top in (subject, *program.steps) if top for call in top.calls]
        helpers = [each for each in calls if not each.operation.is_subject]
        cost = 40 + 0.6 * len(text) + 2 * sum(map(len, _LONG_NUMBER.findall(text))) + 15 * (len(program.steps) - 1)
        cost += 8 * len(calls) + 12 * sum(e.parameter.is_optional for each in helpers for e in each.arguments)
        cost += 60 * sum(each.operation.is_statement and not each.operation.family for each in calls)
        owner, defined_as = focus.receiver, getattr(focus.function, "__qualname__", "")
        cost += _sum_where(
            (80, any(each.operation.is_private for each in calls)),
            (15, focus.parameters and not program.steps[-1].arguments),
            (20, not focus.is_subject),
            (FOREIGN, is_foreign(program)),
            (12, subject and subject.operation.parameters and not subject.arguments and not program.steps[1:]),
            (15, isinstance(owner, type) and not defined_as.startswith(owner.__name__)),
        )
        own = list(map(self._of_argument, program.arguments))
        return cost + sum(own), max(own, default=0) >= ODD or is_foreign(program)

    def unknown_words(self, text: str) -> list[str]:
        return [word for word in _WORD.findall(text) if word.lower() not in self._known]

    def _of_argument(self, argument: Argument) -> float:
        parameter, value = argument.parameter, argument.value
        cost = 1.5 * argument.oddness + 10 * (1 - parameter.kinds.get(argument.kind, 1))
        cost += 14 * sum(1 for _ in _bare_parts(value))
        choices = texts_named(parameter.name)
        is_a_choice = type(value) is str and (type(parameter.default) is str or choices)
        cost += _sum_where(
            (5, type(value) in (list, set) and len(value) == 1),
            (2, type(value) is list and all(type(each) is int for each in value) and value != sorted(value)),
            (ODD, type(value) is bytes and str in parameter.evident),
            (10, is_a_choice and value not in (*choices, *parameter.examples)),
            (12, any(type(leaf) in (int, float) and leaf < 0 for leaf in leaves(value))),
        )
        if isinstance(value, Code):
            failed, worked = (parameter.outcomes[value, outcome] for outcome in (False, True))
            cost += 60 * failed / (failed + worked + 1)
        if type(value) in (int, float) and (usual := usual_range(parameter.name)):
            cost += 0 if usual[0] <= value <= usual[1] else 20 if value >= 0 else 50
        for leaf in leaves(value):
            text = leaf.content if isinstance(leaf, File | Stream) else leaf
            if type(text) in (str, bytes):
                text = text.decode("latin-1") if isinstance(text, bytes) else str(text)
                cost += 15 * len(self.unknown_words(text)) + 3 * len(_SYMBOLS.findall(text))
                cost += 20 if _BARE_FIELD.match(text) and text not in parameter.examples else 0
        return cost


def _sum_where(*costs: tuple[int, object]) -> int:
    return sum(cost for cost, applies in costs if applies)


def is_foreign(program: Program) -> bool:
    return any(each.kind not in each.parameter.evident for each in program.arguments if each.parameter.is_settled)


def is_ordinary(program: Program) -> bool:
    """Whether it has no empty, zero or negative value, and its lists have items that differ."""
    values = [each.value for each in program.arguments]
    is_negative = any(type(each) in (int, float) and each < 0 for each in leaves(values))
    is_dull = any(type(each) is list and len({*map(repr, leaves(each))}) < 2 for each in values)
    return not is_negative and not is_dull and not any(True for value in values for _ in _bare_parts(value))


def has_plausible_texts(program: Program) -> bool:
    """Whether it is one call of a function with its defaults, on texts or files such as a person would show it with."""
    arguments = program.steps[-1].arguments
    texts = [each for each in arguments if type(each.value) is str]
    files = [each for each in (*program.files, *(e.value for e in arguments)) if isinstance(each, File | Stream)]
    has_options = any(each.parameter.is_optional and each.value not in files for each in arguments)
    if not (texts or files) or program.subject or program.steps[1:] or has_options:
        return False
    if any(each.content not in vocabulary()["documents"] for each in files):
        return False
    return is_ordinary(program) and all(
        _PLAUSIBLE.fullmatch(each.value) or each.value in (texts_named(each.parameter.name) or vocabulary()["samples"])
        for each in texts
    )


def _bare_parts(value: Any) -> Iterator[Any]:
    if value is None or (type(value) in (int, float, str, bytes, list, tuple, dict, set) and not value):
        yield value
    elif type(value) in (list, tuple):
        yield from (part for item in value if type(item) is not int for part in _bare_parts(item))
