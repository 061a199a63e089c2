"""Tries the samples on mutants, and picks the few that do all that the lot does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from time import process_time
from typing import Any

from qalab.labs.testgen.pycode.mutants import Mutant
from qalab.labs.testgen.pycode.search.probing import Subject
from qalab.labs.testgen.pycode.search.sampling import Sample

FEWEST, USUAL, MOST = 5, 12, 40
"""Examples for one function. Only a branch or a scored mutant takes it past the usual number."""
HANGS_ENOUGH = 2

Goals = dict[Sample, set[Any]]
_RARE = ("zero", "negative", "large", "empty", "isupper")


class Chooser:
    """A sample's `needed` goals are branches and scored mutants; the `wanted`, other mutants and kinds of input."""

    def __init__(self, subject: Subject, scored: Iterable[Mutant]) -> None:
        self._subject, self._scored = subject, set(scored)
        self._kills: dict[Sample, set[Mutant]] = defaultdict(set)
        self._survivors: dict[Mutant, dict[str, Any]] = {}

    def try_mutants(self, mutants: Iterable[Mutant], samples: Sequence[Sample], deadline: float) -> None:
        """Where time is short, each mutant gets a fair part of it."""
        ordered, pending = sorted(samples, key=_cost), list(mutants)
        for done, mutant in enumerate(pending):
            if (now := process_time()) > deadline:
                return
            if (version := self._subject.mutated(mutant)) is None:
                continue
            share = now + 2 * (deadline - now) / (len(pending) - done)
            reaching = [sample for sample in ordered if sample.reaches(mutant.line)] or ordered
            killed = hangs = 0
            for sample in reaching:
                result = self._subject.call(sample.arguments, version)
                if not sample.result.matches(result):
                    self._kills[sample].add(mutant)
                    killed, hangs = killed + 1, hangs + (result.effect == "hangs")
                if hangs == HANGS_ENOUGH or process_time() > share:
                    break
            if hangs and mutant not in self._scored:  # It may be only slow, which is worth no test.
                for kills in self._kills.values():
                    kills.discard(mutant)
            elif not killed:
                self._survivors[mutant] = version

    def hunt(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """Those of these samples that kill a mutant which has survived so far."""
        for sample in samples if self._survivors else ():
            for mutant, version in list(self._survivors.items()):
                if sample.reaches(mutant.line):
                    result = self._subject.call(sample.arguments, version)
                    if not sample.result.matches(result):
                        del self._survivors[mutant]
                        if result.effect != "hangs" or mutant in self._scored:
                            self._kills[sample].add(mutant)
            if sample in self._kills:
                yield sample
            if not self._survivors:
                return

    def choose(self, samples: Sequence[Sample]) -> list[Sample]:
        needed: Goals = {each: {*each.trace.arcs, *(self._kills[each] & self._scored)} for each in samples}
        wanted = {each: set() if each.foreign else {*self._kills[each], *_traits(each)} for each in samples}
        tested = [each for each in samples if each.claim and each.claim.is_tested]
        stated = [each for each in samples if each.example.stated_by == "docstring" and each not in tested][:USUAL]
        chosen = tested + stated
        fair = [each for each in samples if not each.foreign and not each.example.disputed]
        goals = {each: needed[each] | wanted[each] for each in samples}
        _cover(chosen, fair, needed, MOST, goals)
        _cover(chosen, samples, needed, MOST, goals)
        if not tested:  # Tests that somebody wrote get only what they lack.
            _cover(chosen, fair, goals, max(USUAL, len(chosen) + 3), goals)
        for each in sorted(chosen[len(tested + stated) :], key=_cost, reverse=True):
            if goals[each] <= {goal for other in chosen if other is not each for goal in goals[other]}:
                chosen.remove(each)
        _cover(chosen, fair, {each: {each.example.expected} for each in samples}, FEWEST, goals)
        _cover(chosen, fair, {each: {each.example.call} for each in samples}, FEWEST, goals)
        return sorted(chosen[len(tested) :], key=lambda each: (each.length, each.example.call))


def _cover(chosen: list[Sample], pool: Sequence[Sample], goals: Goals, most: int, all_goals: Goals) -> None:
    """Greedily. Of the samples that meet a goal, the best is that which meets most of all goals for its length."""
    while len(chosen) < most:
        met, all_met = ({goal for each in chosen for goal in table[each]} for table in (goals, all_goals))
        if not (useful := [each for each in pool if goals[each] - met]):
            return
        chosen.append(max(useful, key=lambda each: (1 + len(all_goals[each] - all_met)) / _cost(each)))


def _cost(sample: Sample) -> float:
    cost = 25 + sample.length + (8 if sample.made_up else 0) + (100 if sample.foreign else 0)
    return cost / 2 if sample.example.stated_by else cost * 0.8 if sample.claim else cost


def _traits(sample: Sample) -> Iterator[object]:
    """Faults that no mutant stands for hide at boundaries, and in inputs of a kind that no test has."""
    yield from (*sample.trace.sides, *sample.ordinary_ways())
    if sample.result.effect == "raises":  # One refusal is much like another.
        return
    gives = sample.example.expected in ("False", "None", "0", "[]", "''", "()", "-1")
    if not sample.made_up and sample.length > len(sample.example.function) + 25:
        yield "a full and natural input", gives
    yield "approx" in sample.example.expected
    for at, value in enumerate(sample.arguments):
        yield from ((at, trait, gives) for trait in _kinds_of_input(value))


def _kinds_of_input(value: Any) -> Iterator[str]:
    if type(value) in (int, float):
        yield "zero" if value == 0 else "negative" if value < 0 else "small" if value < 10 else "large"
    elif isinstance(value, bool | None):
        yield repr(value)
    elif isinstance(value, dict):
        yield from _kinds_of_input(list(value.values()))
    elif isinstance(value, str | list | tuple):
        yield "empty" if not value else "single" if len(value) == 1 else "short" if len(value) < 5 else "long"
        if any(item in value[:at] for at, item in enumerate(value)):
            yield "repeats"
        if isinstance(value, str):
            yield from (
                name for name in ("isupper", "islower", "isdigit", "isspace") if any(getattr(c, name)() for c in value)
            )
        else:
            yield from (f"holds {kind}" for item in value for kind in _kinds_of_input(item) if kind in _RARE)
