"""Settles the types of parameters by how their values have fared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from types import NoneType
from typing import Any

from qalab.labs.testgen.pycode.search.entries import Entry
from qalab.labs.testgen.pycode.search.kinds import Callback, Made
from qalab.labs.testgen.pycode.search.probing import Point
from qalab.labs.testgen.pycode.search.programs import Code, Parameter, Program

UNLIKELY, PATIENCE = 0.05, 30
_RARER = (datetime, date, timedelta, bytes, set[int], Callback(1), Made.TEXT_STREAM)


@dataclass
class Trial:
    """How one kind of value has fared in one parameter."""

    tries: int = 0
    successes: int = 0
    points: set[int] = field(default_factory=set)
    results: set[str] = field(default_factory=set)


class TypeTrials:
    """The best types are those on which the code works, goes furthest and gives the most kinds of result."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        self._trials: dict[Parameter, dict[Any, Trial]] = defaultdict(lambda: defaultdict(Trial))

    def note(self, entry: Entry, reached: set[int]) -> None:
        """`reached` are the points that its last call passed."""
        for each in entry.program.arguments:
            if isinstance(each.value, Code):
                each.parameter.outcomes[each.value, entry.is_sound] += 1
        for each in entry.program.steps[-1].arguments:
            if not each.parameter.is_settled:
                trial = self._trials[each.parameter][each.kind]
                trial.tries += 1
                if entry.returns:
                    trial.successes += 1
                    trial.points |= reached
                    trial.results.add(entry.gives)
                self._widen(each.parameter)

    def _widen(self, parameter: Parameter) -> None:
        """Where none of the likely types has worked, every type gets its turn."""
        trials = self._trials[parameter].values()
        if sum(each.tries for each in trials) == PATIENCE and not any(each.successes for each in trials):
            unknown = () if parameter.evident - {NoneType} else (*parameter.kinds, *_RARER)
            parameter.kinds |= {kind: max(parameter.kinds.get(kind, 0), 0.4) for kind in unknown}

    def settle(self) -> None:
        for parameter, trials in self._trials.items():
            worked = {k: t for k, t in trials.items() if t.successes and k is not Made.WRONG and k in parameter.kinds}
            if worked and not parameter.is_settled:
                parameter.evident |= self._best(parameter, worked)
                parameter.kinds = {kind: _settled_odds(kind, parameter) for kind in parameter.kinds}
                parameter.worked = [each for each in parameter.worked if each.kind in parameter.evident]
                parameter.is_settled = True

    def _best(self, parameter: Parameter, trials: dict[Any, Trial]) -> set[Any]:
        """One, unless the code tests the type, and others lead elsewhere."""
        most = max(len(each.points) for each in trials.values()) or 1

        def score(kind: Any) -> float:
            trial = trials[kind]
            works = trial.successes / (trial.tries + 1)
            return (
                3 * parameter.kinds[kind] + 3 * len(trial.points) / most + min(len(trial.results), 3) / 3 + 1.5 * works
            )

        known = parameter.evident - {NoneType}
        reached = {at for kind in parameter.evident & trials.keys() for at in trials[kind].points}
        if parameter.passing is parameter.passing.POSITIONAL_ONLY:  # An operand of any other type is simply wrong.
            reached |= self._trials[parameter][Made.WRONG].points
        for kind in sorted(trials, key=score, reverse=True)[:4]:
            opens = any(self._points[at].kind == "statement" for at in trials[kind].points - reached)
            if not known or (opens and Made.WRONG in parameter.kinds):
                known.add(kind)
                reached |= trials[kind].points
        return known


def note_paths(program: Program, paths: Collection[str]) -> None:
    """A text that the code took for a file's name shows that the parameter is a path."""
    for parameter, kind, value, _ in program.arguments if paths else ():
        if kind is str and value in paths and parameter.kinds.get(str, 0) > UNLIKELY:
            odds = {each: max(parameter.kinds.get(each, 0), 0.6) for each in (Made.PATH_TEXT, Made.FOLDER_TEXT)}
            parameter.kinds |= odds | {str: UNLIKELY}
            parameter.evident.discard(str)
            parameter.is_settled = False


def _settled_odds(kind: Any, parameter: Parameter) -> float:
    odds = parameter.kinds[kind]
    if kind in parameter.evident:
        return odds if kind is NoneType else 1
    return odds / (2 if kind is Made.WRONG else 25)
