"""Tries the cases on mutants, and picks the few that do all that the lot does."""

from __future__ import annotations

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from qalab.labs.testgen.pycode.mutants import Mutant
from qalab.labs.testgen.pycode.search.probing import Point
from qalab.labs.testgen.pycode.search.reading_cost import has_plausible_texts, is_ordinary
from qalab.labs.testgen.pycode.search.recording import Case, Recorder
from qalab.labs.testgen.pycode.search.swapping import Swap, Swapper, swapped
from qalab.labs.testgen.pycode.search.traits import traits_of

FEWEST, USUAL, IN_ALL = 6, 12, 70
"""Cases in a file, for one operation, and for all. Only a branch or a scored mutant takes it past the last two."""
KILLERS_ENOUGH, MOST_TRIED, FEW_SUBJECTS = 5, 150, 4

Goals = dict[Case, set[Any]]


class Chooser:
    """A case's needed goals are the `needed` points and the `scored` mutants. Those that are only wanted are the other
    points in `scope`, the other mutants, and kinds of input.
    """

    def __init__(
        self, recorder: Recorder, swapper: Swapper, points: Sequence[Point], scope: set[int], needed: set[int]
    ) -> None:
        self._recorder, self._swapper, self._points = recorder, swapper, points
        self._scope, self._needed = scope, needed
        self.cases: list[Case] = []
        self.scored: set[Mutant] = set()
        self.only_needed = False
        self._subjects: set[Any] = set()
        self.reached: set[int] = set()
        self._swaps: dict[Mutant, Swap] = {}
        self._kills: dict[Case, set[Mutant]] = defaultdict(set)
        self._tried: dict[Case, set[Mutant]] = defaultdict(set)
        self._killed: set[Mutant] = set()
        self._hanging: set[Mutant] = set()
        self._statements: dict[int, int] = {}
        """For each line, the point of the innermost statement that holds it."""
        numbered = [(at, point) for at, point in enumerate(points) if point.kind == "statement"]
        for at, point in sorted(numbered, key=lambda each: each[1].node.lineno - each[1].node.end_lineno):
            self._statements |= dict.fromkeys(range(point.node.lineno, point.node.end_lineno + 1), at)

    def place_of(self, mutant: Mutant) -> int | None:
        """The point that a case must pass to meet it. For a default, that is the function's first."""
        lines = range(mutant.line, mutant.line + 200)
        return next((self._statements[line] for line in lines if line in self._statements), None)

    def try_mutants(self, mutants: Iterable[Mutant], stop: Callable[[], bool]) -> None:
        """On the cases chosen so far, and where those do not kill one, on the others."""
        chosen, ordered = self.choose(), sorted(self.cases, key=lambda each: each.cost)
        for mutant in mutants:
            if stop():
                return
            place = self.place_of(mutant)
            reaching = [each for each in ordered if place in each.points]
            if reaching and (swap := self._swapper.swap_for(mutant)):
                self._swaps[mutant] = swap
                usual = [each for each in reaching if not each.entry.is_foreign] or reaching
                if not self._try(mutant, [each for each in chosen if each in usual and not each.entry.is_odd], 12):
                    self._try(mutant, _spread(usual, MOST_TRIED), KILLERS_ENOUGH)

    def untried(self) -> list[Mutant]:
        """The scored ones that no case had reached."""
        return sorted(self.scored - self._swaps.keys(), key=str)

    def survivors(self) -> list[Mutant]:
        return [each for each in self._swaps if each not in self._killed and each not in self._hanging]

    def kills_a_survivor(self, case: Case, survivors: Iterable[Mutant]) -> list[Mutant]:
        reached = (each for each in survivors if self.place_of(each) in case.points)
        return [each for each in reached if self._fails(each, case)]

    def add(self, case: Case, mutants: Iterable[Mutant] = ()) -> None:
        self.cases.append(case)
        self.reached |= case.points
        self._subjects.add(case.entry.program.focus.function)
        for mutant in mutants:
            self._try(mutant, [case], 1)

    def complete(self, cases: Sequence[Case], stop: Callable[[], bool]) -> None:
        """Tries these on every mutant that some case kills, which shows which of them are needless."""
        for mutant in [each for each in self._swaps if each in self._killed]:
            place = self.place_of(mutant)
            if not stop():
                self._try(mutant, [e for e in cases if place in e.points and not e.entry.is_foreign], 8)

    def choose(self) -> list[Case]:
        needed, goals = self._goals(self.cases)
        tested = [each for each in self.cases if each.entry.claim and each.entry.claim.is_tested]
        quota = self._quota
        counts: Counter[Any] = Counter()
        stated = []
        for each in self.cases if not self.only_needed else ():
            if each.entry.claim and each.entry.claim.by == "docstring" and each not in tested:
                counts[each.entry.program.focus] += 1
                if counts[each.entry.program.focus] <= quota:
                    stated.append(each)
        chosen = tested + stated
        fair = [each for each in self.cases if not each.entry.is_foreign and not _is_disputed(each)]
        # What a call that returns can show is not left to one that fails further on.
        _cover(chosen, [each for each in fair if not each.entry.raises and not each.entry.is_odd], needed, goals)
        _cover(chosen, [each for each in fair if not each.entry.is_odd], needed, goals)
        _cover(chosen, fair, needed, goals)
        _cover(chosen, self.cases, needed, goals)
        if not self.only_needed:  # Tests that somebody wrote get little more than what they lack.
            _cover(chosen, fair, goals, goals, min(quota, FEWEST) if tested else quota)
        kept = needed if self.only_needed else goals
        held = Counter(goal for each in chosen for goal in kept[each])
        for each in sorted(chosen[len(tested + stated) :], key=lambda each: (not each.entry.raises, -each.cost)):
            if all(held[goal] > 1 for goal in kept[each]):
                chosen.remove(each)
                held.subtract(kept[each])
        spare = sorted(
            (each for each in fair if each not in chosen and not each.entry.is_odd), key=lambda each: each.cost
        )
        gives = {each.entry.gives for each in chosen}
        spare.sort(key=lambda each: each.entry.gives in gives)
        return [*chosen[len(tested) :], *spare[: 0 if self.only_needed else max(FEWEST - len(chosen), 0)]]

    def simplify(self, chosen: list[Case], simpler: Callable[[Case], Iterator[Case]], stop: Callable[[], bool]) -> None:
        """Replaces each by a simpler case, for as long as that meets the goals which no other meets."""
        _, goals = self._goals(chosen)
        held = Counter(goal for each in chosen for goal in goals[each])
        for at in sorted(range(len(chosen)), key=lambda at: -chosen[at].cost):
            for variants in (simpler, self._with_fewer_checks):
                pending = variants(chosen[at])
                while (variants is not simpler or not stop()) and (other := next(pending, None)):
                    if any(each.statements == other.statements for each in chosen if each is not chosen[at]):
                        continue
                    met = self._meets(other, goals[chosen[at]], held)
                    if met is not None and variants is simpler:  # It was recorded in one world only.
                        other = self._recorder.record(other.entry)
                        met = self._meets(other, goals[chosen[at]], held) if other else None
                    if other and met is not None:
                        held.subtract(goals[chosen[at]] - met)
                        chosen[at], goals[other], pending = other, met, variants(other)

    def _meets(self, case: Case, goals: set[Any], held: Counter[Any]) -> set[Any] | None:
        """Those of the goals that it is known to meet. None if it misses one that no other case meets."""
        met = goals & {*case.points, *self._traits(case)}
        sole = [goal for goal in goals - met if held[goal] == 1]
        if all(isinstance(goal, Mutant) for goal in sole) and all(self._fails(goal, case) for goal in sole):
            return met | set(sole)
        return None

    def _with_fewer_checks(self, case: Case) -> Iterator[Case]:
        """The first check stays, and so does the first of what the call changed."""
        checks = case.observation.checks
        firsts = {next((each for each in checks if isinstance(each.about, tuple)), None), *checks[:1]}
        firsts |= set(checks[:2]) if case.entry.program.focus.builds else set()
        spare = [each for each in checks if each not in firsts and each.expected and not _is_of_a_step(each, case)]
        singly = [[each] for each in spare[::-1]]
        for gone in [spare, *singly] if len(spare) > 1 else singly:
            fewer = replace(case.observation, checks=tuple(each for each in checks if each not in gone))
            yield from filter(None, [self._recorder.case(case.entry, fewer)])

    def _goals(self, cases: Sequence[Case]) -> tuple[Goals, Goals]:
        needed = {each: {*(each.points & self._needed), *(self._kills[each] & self.scored)} for each in cases}
        for each in cases if not self.only_needed else ():
            needed[each].update(_plain_use(each))
        goals = {each: set(needed[each]) for each in cases}
        for each in cases:
            if not each.entry.is_odd and not each.is_vague and not self.only_needed:
                goals[each] |= {*(each.points & self._scope), *self._kills[each], *self._traits(each)}
        return needed, goals

    @property
    def _quota(self) -> int:
        return max(min(IN_ALL // (len(self._subjects) or 1), USUAL), 2)

    def _traits(self, case: Case) -> Iterator[object]:
        """Every function is shown at its ordinary work. Where there are few, they get more kinds of input."""
        focus = case.entry.program.focus
        if case.entry.raises or not focus.is_subject or focus.is_private:
            return
        yield from _plain_use(case)
        if case.entry.is_written and not focus.builds and not case.gives_nothing:
            yield focus.function or focus, "is used as its docstring shows"
        if (case.entry.is_written or is_ordinary(case.entry.program)) and not case.gives_nothing and not focus.builds:
            yield focus.function or focus, "does its ordinary work"
        is_plain = len(case.statements) <= 3 and not case.run.changed and "capsys" not in case.statements[-1]
        needs_nothing = not (focus.receiver or focus.builds or case.run.touched.paths)
        if len(self._subjects) <= FEW_SUBJECTS and is_plain and needs_nothing:
            yield from _kinds_of_case(case, self._points)

    def _try(self, mutant: Mutant, cases: Iterable[Case], enough: int) -> int:
        killers = 0
        for case in cases:
            if killers == enough or (mutant in self._hanging and (killers or mutant not in self.scored)):
                break
            if mutant not in self._tried[case]:
                self._tried[case].add(mutant)
                # One that hangs may be only slow, which is worth no test unless it counts in the score.
                if self._fails(mutant, case) and (mutant in self.scored or mutant not in self._hanging):
                    self._kills[case].add(mutant)
                    self._killed.add(mutant)
            killers += mutant in self._kills[case]
        return killers

    def _fails(self, mutant: Mutant, case: Case) -> bool:
        with swapped(self._swaps[mutant]):
            run = self._recorder.replay(case.entry.program, case.code, 0.008 + 3 * case.seconds)
        if run.hangs:
            self._hanging.add(mutant)
        return not run.is_clean


def _cover(chosen: list[Case], pool: Sequence[Case], goals: Goals, all_goals: Goals, quota: int | None = None) -> None:
    """Greedily. Of the cases that meet a goal, the best is that which meets most of all goals for its cost."""
    met, all_met = ({goal for each in chosen for goal in table[each]} for table in (goals, all_goals))
    counts = Counter(each.entry.program.focus for each in chosen)
    limits = {focus: count + 3 for focus, count in counts.items()} if quota == USUAL else {}

    def worth(case: Case) -> float:
        return -math.pow(1 + len(all_goals[case] - all_met), 0.55) / case.cost

    heap = [(worth(each), at, each) for at, each in enumerate(pool)]
    heapq.heapify(heap)
    while heap:
        _, at, case = heapq.heappop(heap)
        focus = case.entry.program.focus
        if goals[case] <= met or (quota and counts[focus] >= max(quota, limits.get(focus, 0))):
            continue
        if heap and worth(case) > heap[0][0]:
            heapq.heappush(heap, (worth(case), at, case))
            continue
        chosen.append(case)
        counts[focus] += 1
        met |= goals[case]
        all_met |= all_goals[case]


def _plain_use(case: Case) -> Iterator[object]:
    """Branches and mutants are often met best by strange texts, so a function of texts also gets a plausible one."""
    entry, focus = case.entry, case.entry.program.focus
    if entry.raises or entry.is_foreign or not focus.is_subject or focus.is_private or focus.builds or focus.receiver:
        return
    given = {repr(each.value) for each in entry.program.arguments}
    is_dull = case.gives_nothing or case.is_vague or any(e.expected in given for e in case.observation.checks[:1])
    is_plausible = entry.claim or entry.is_written or (not is_dull and has_plausible_texts(entry.program))
    if is_plausible and not _is_disputed(case):
        yield focus, "is used plainly"


def _spread(cases: Sequence[Case], most: int) -> Sequence[Case]:
    """The cheapest, and some of the rest."""
    return cases if len(cases) <= most else [*cases[: most // 2], *cases[most // 2 :: 2 * len(cases) // most]]


def _is_disputed(case: Case) -> bool:
    return bool(case.entry.claim and case.entry.claim.is_disputed)


def _is_of_a_step(check: Any, case: Case) -> bool:
    return isinstance(check.about, int) and check.about < len(case.entry.program.steps) - 1


def _kinds_of_case(case: Case, points: Sequence[Point]) -> Iterator[object]:
    """Faults that no mutant stands for hide at boundaries, and in inputs of a kind that no test has."""
    step = case.entry.program.steps[-1]
    values = [each.value for each in step.arguments]
    expected = case.observation.checks[0].expected or ""
    gives = expected in ("False", "None", "0", "[]", "''", "()", "-1")
    if all(each > 0 if type(each) in (int, float) else each not in ("", []) for each in values):
        # A condition that only zeros, negatives or empty inputs have turned is hardly tested.
        yield from (("ordinary", at) for at in case.observation.path if points[at].kind in ("branch", "condition"))
    if not any(each.oddness > 3 for each in step.arguments) and len(repr(values)) + len(expected) / 2 > 25:
        yield step.operation, "a full and natural input", gives
    yield step.operation, "approx" in expected
    if len({*map(repr, values)}) == len(values) > 1:
        yield step.operation, "arguments that differ", gives
    for each in step.arguments if not any(e.parameter.is_optional and e.oddness > 3 for e in step.arguments) else ():
        yield from ((each.parameter, trait, gives) for trait in traits_of(each.value))
