"""Guesses at the types of a function's parameters. Running the function then settles among them."""

from __future__ import annotations

import inspect
import re
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any, get_args, get_origin, get_type_hints

from qalab.labs.testgen.pycode.search.hints import Hints, vocabulary

MAX_SIGNATURES = 120


class Record:
    """Stands for a dict with the keys that the function looks up."""


_LISTS: list[Any] = [list[int], list[str], list[float], list[list[int]], list[tuple[int, int]], list[Any], list[Record]]
_DICTS: list[Any] = [dict[str, int], dict[str, str], dict[Any, Any], Record]
_USUAL: list[Any] = [int, list[int], str, float, *_LISTS[1:], *_DICTS, tuple[int, int], bool, Any]
_BY_NAME = {kind.__name__ if type(kind) is type else str(kind): kind for kind in _USUAL}
LISTS = (list, abc.Sequence, abc.Iterable, abc.Collection, abc.MutableSequence)
DICTS = (dict, abc.Mapping, abc.MutableMapping)


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.kind is not each.VAR_KEYWORD]


def signatures(function: Callable[..., Any], hints: Hints) -> list[tuple[float, tuple[Any, ...]]]:
    """Types for all its parameters, the likeliest first, each with how likely it is."""
    declared: dict[str, Any] = {}
    with suppress(Exception):  # An annotation can name what only a type checker imports.
        declared = get_type_hints(function)
    choices = [_choices(each, declared.get(each.name), hints) for each in parameters_of(function)]
    while len(choices) > 1 and sum(map(len, choices)) > 36:
        max(choices, key=len).pop()
        if all(len(each) == 1 for each in choices):
            break
    found = []
    for _, combination in zip(range(50_000), product(*choices), strict=False):
        kinds = tuple(kind for _, kind in combination)
        mean = sum(odds for odds, _ in combination) / max(len(kinds), 1)
        found.append((mean + 0.2 if len(set(kinds)) == 1 else mean, kinds))
    return sorted(found, key=lambda each: -each[0])[:MAX_SIGNATURES]


def suggested_by(name: str) -> Any:
    """The last word that says anything decides, as in `word_count`."""
    for word in reversed(re.findall(r"[A-Z]?[a-z]+", name)):
        for kind, names in vocabulary()["names"].items():
            if word.lower() in names.split():
                return _BY_NAME[kind]
    return list[int] if name.endswith("s") else None


def _choices(parameter: inspect.Parameter, declared: Any, hints: Hints) -> list[tuple[float, Any]]:
    if declared is None and parameter.default not in (parameter.empty, None):
        declared = type(parameter.default)
    if parameter.kind is parameter.VAR_POSITIONAL:
        declared = list[declared] if declared else list
    origin, is_open = get_origin(declared) or declared, not get_args(declared)
    if declared in (None, Any, object):
        kinds = _USUAL
    elif origin in LISTS and is_open:
        kinds = _LISTS
    elif origin in DICTS and (is_open or get_args(declared)[1] is Any):
        kinds = _DICTS
    else:
        return [(1, declared)]
    suggested = suggested_by(parameter.name)
    has_fractions = float in map(type, hints.numbers) or not hints.called.isdisjoint({"round", "ceil", "floor"})
    odds = {kind: 0.5 - rank / 40 for rank, kind in enumerate(kinds)}
    for kind in kinds:
        are_lists = get_origin(kind) is get_origin(suggested) is list
        odds[kind] += (1.0 if kind == suggested else 0) + (0.3 if are_lists else 0)
        for holds, change in (
            (hints.asks_types and Any in (kind, *get_args(kind)), 1.2),
            (has_fractions and kind in (float, list[float]), 0.6),
            (kind is str and parameter.name in hints.matched and hints.texts, 1.2),
            (get_origin(kind) is dict and hints.called.isdisjoint({"keys", "items", "values", "get"}), -1.3),
            (kind in (Record, list[Record]), 1.2 if hints.keys else -9),
        ):
            if holds:
                odds[kind] += change
    return sorted(((likely, kind) for kind, likely in odds.items() if likely > -3), key=lambda each: -each[0])
