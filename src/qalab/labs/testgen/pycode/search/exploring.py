"""Decides what to try next, and keeps the programs that make the code do different things."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from qalab.labs.testgen.pycode.examples import Claim
from qalab.labs.testgen.pycode.search.composing import Composer
from qalab.labs.testgen.pycode.search.entries import UNENDED, Entry, entry_of
from qalab.labs.testgen.pycode.search.playing import Played, Player
from qalab.labs.testgen.pycode.search.programs import Operation, Program
from qalab.labs.testgen.pycode.search.reading_cost import ReadingCost, has_plausible_texts, is_ordinary
from qalab.labs.testgen.pycode.search.settling import TypeTrials, note_paths
from qalab.labs.testgen.pycode.search.traits import traits_of
from qalab.labs.testgen.pycode.search.values import Values

LONGEST_PROGRAM, FIRST_TRIES, BATCH = 700, 200, 16
MOST_HANGS, MOST_ENTRIES, FIRST_KEPT = 12, 400, 12
"""For one operation. Its first entries are kept whatever they do, since they are the most natural."""


class Explorer:
    """It aims at the points in `scope`, and `tell`s which operation it is about to try.

    `covered` are the points that a sound program has passed, and `since_news` counts the tries since one was added.
    `troubles` counts, for each operation, why its programs were of no use. `written` are those that a person wrote.
    """

    def __init__(self, player: Player, values: Values, scope: set[int], tell: Callable[[Operation], None]) -> None:
        self._player, self._values, self._scope, self._tell = player, values, scope, tell
        self._random, self._catalog, self._points = values.random, values.catalog, player.runner.probes.points
        self.composer, self.costs = Composer(values, player), ReadingCost(values.catalog.reader.text)
        self.covered: set[int] = set()
        self.since_news = 0
        self.tries: Counter[Operation] = Counter()
        self.troubles: dict[Operation, Counter[str]] = defaultdict(Counter)
        self.barred: set[str] = set()
        self.endless: list[Program] = []
        self.written: set[Program] = set()
        self._trials = TypeTrials(self._points)
        self._best: dict[Any, Entry] = {}
        self._entries: dict[Operation, list[Entry]] = defaultdict(list)
        self._reach: dict[Operation, set[int]] = {}
        self._tried: set[int] = set()
        self._forbidden: set[int] = set()
        self._aimed: Counter[int] = Counter()
        self._nearest: dict[int, tuple[float, Entry]] = {}

    @property
    def operations(self) -> list[Operation]:
        return [each for each in self._reach if each.name not in self.barred]

    @property
    def known(self) -> list[Operation]:
        """With those that are barred."""
        return list(self._reach)

    def entries(self) -> list[Entry]:
        """The sound ones that are the cheapest way to something."""
        return [each for each in dict.fromkeys(self._best.values()) if each.is_sound]

    def add(self, operations: Iterable[Operation]) -> None:
        reader = self._catalog.reader
        for each in (each for each in operations if each not in self._reach):
            with self._catalog.guard:
                self._reach[each], owner = set(), each.builds or each.receiver
                reached = reader.reach(each.function, owner if isinstance(owner, type) else None)
                nodes = [reader.node(one) for one in reached if one.__code__.co_filename == reader.module.__file__]
                lines = {line for node in nodes if node for line in range(node.lineno, (node.end_lineno or 0) + 1)}
                self._reach[each] = {at for at in self._scope if self._points[at].node.lineno in lines}

    def survey(self, stop: Callable[[], bool]) -> None:
        """Gives every operation its first tries, those that turn up on the way too."""
        while not stop() and (pending := [each for each in self.operations if self.tries[each] < self._due(each)]):
            for operation in pending:
                self._try(operation, 10, 0.75, stop)
            self.add(each for kind in list(self._values.wanted) for each in self._catalog.makers(kind))

    def explore(self, batches: int, stop: Callable[[], bool]) -> None:
        """Most of the time goes to the branches that have been reached, but have gone only one way."""
        for _ in range(batches):
            operations = [each for each in self.operations if self._reach[each] or each.is_subject]
            if stop() or not operations:
                self.since_news += BATCH * batches
                return
            open_ends = [at for at in self._nearest if at not in self.covered]
            if open_ends and self._random.random() < 0.55:
                (aim,) = self._random.choices(open_ends, [self._urgency(at) for at in open_ends])
                self._aimed[aim] += 1
                self._tell(self._nearest[aim][1].program.focus)
                for _ in range(BATCH):
                    self.attempt(partial(self._towards, aim))
            else:
                odds = [(1 + len(self._reach[e] - self.covered)) ** 0.7 / (50 + self.tries[e]) for e in operations]
                self._try(self._random.choices(operations, odds)[0], BATCH, 0.4, stop)

    def settle_types(self) -> None:
        self._trials.settle()
        self.composer.forget_foreign()
        for entry in {*self._best.values(), *(each for own in self._entries.values() for each in own)}:
            entry.weigh(self.costs)

    def attempt(
        self, program: Program | Callable[[], Program], claim: Claim | None = None, *, again: bool = False
    ) -> Entry | None:
        """None if the program could not be made, or has been tried and is not wanted `again`."""
        self.since_news += 1
        with self._catalog.guard:
            return self._attempt(program if isinstance(program, Program) else program(), claim, again=again)
        return None

    def forget_tries(self) -> None:
        """A program that reached nothing new may still kill a mutant."""
        self._tried.clear()

    def forbid(self, program: Program) -> None:
        """No test is to pin it."""
        self._forbidden.add(hash((self._player.write(program, self._player.script()), program.variables)))

    def _try(self, operation: Operation, times: int, fresh_share: float, stop: Callable[[], bool]) -> None:
        def make() -> Program:
            if (entries := self._entries[operation]) and self._random.random() > fresh_share:
                parents = self._random.choice(entries), self._random.choice(entries[-10:])
                return self.composer.varied(min(parents, key=lambda each: each.is_foreign))
            return self.composer.afresh(operation)

        self._tell(operation)
        for _ in range(times):
            if not stop():
                self.tries[operation] += 1
                self.attempt(make)

    def _attempt(self, program: Program, claim: Claim | None, *, again: bool) -> Entry | None:
        text = self._player.write(program, self._player.script())
        key = hash((text, program.variables))
        is_known = key in self._forbidden or (key in self._tried and not claim and not again)
        if len(text) > LONGEST_PROGRAM or is_known or any(e.operation.name in self.barred for e in program.steps):
            return None
        self._tried.add(key)
        played = self._player.play(program, text)
        if played.is_set_up and len(played.results) < len(program.steps) - 1:
            return self.attempt(replace(program, steps=program.steps[: len(played.results) + 1]))
        entry = entry_of(program, played, self._player)
        entry.claim, entry.is_written = claim, program in self.written
        entry.weigh(self.costs)
        note_paths(program, played.run.touched.paths)
        self._note_trouble(entry, played)
        if played.is_set_up and not played.run.hangs:
            self._learn(entry, played)
        return entry

    def _due(self, operation: Operation) -> int:
        kinds = sum(len(each.kinds) for each in operation.parameters)
        return min(FIRST_TRIES, 20 + 8 * kinds) if operation.is_subject or self._reach[operation] else 20

    def _urgency(self, point: int) -> float:
        return (3 if self._points[point].kind == "branch" else 1) / (2 + self._aimed[point])

    def _towards(self, aim: int) -> Program:
        entry, line = self._nearest[aim][1], self._points[aim].node.lineno
        if self._random.random() < 0.4:
            others = [each for each in self._entries[entry.program.focus] if self._sibling(aim) in each.points]
            entry = self._random.choice(others or [entry])
        close = [pair for site, pair in entry.near.items() if 0 <= self._points[site].node.lineno - line <= 1]
        return self.composer.varied(entry, close if self._random.random() < 0.7 else ())

    def _note_trouble(self, entry: Entry, played: Played) -> None:
        """An operation that keeps blocking, or that has only ever hung, is given up."""
        focus, troubles = entry.program.focus, self.troubles[entry.program.focus]
        troubles.update(filter(None, [entry.trouble]))
        if played.run.hangs:
            if not focus.receiver and len(self.endless) < 40:
                self.endless.append(entry.program)
            has_worked = any(each.is_sound for each in self._entries[focus])
            if troubles[UNENDED] > (1 if played.run.blocks else MOST_HANGS) and (played.run.blocks or not has_worked):
                self.barred.add(focus.name)

    def _learn(self, entry: Entry, played: Played) -> None:
        path, best = played.hits[played.start :], self._best
        self._trials.note(entry, set(path))
        if new := [mark for mark in self._marks(entry, path) if mark not in best or entry.cost < best[mark].cost - 2]:
            best.update(dict.fromkeys(new, entry))
            self._keep(entry, played)
        if entry.is_sound and not entry.points <= self.covered:
            self.since_news = 0 if entry.points & self._scope - self.covered else self.since_news
            self.covered |= entry.points
        self._note_gaps(entry)

    def _marks(self, entry: Entry, path: list[int]) -> Iterator[Any]:
        """All that it does which is worth following up. `path` is that of its last call."""
        program, focus = entry.program, entry.program.focus
        yield from (("led to", at) for at in entry.points - self.covered)
        if not entry.is_sound:
            return
        yield from entry.points
        yield from ((focus, at) for at in self._reach.get(focus, set(path)).intersection(path))
        yield from (("returning", at) for at in entry.points if not entry.raises)
        yield from (("steady", at) for at in entry.points if not entry.may_vary)
        yield focus, "gives", entry.gives
        if entry.claim or entry.is_written:
            yield entry
        if is_ordinary(program):
            yield focus, "ordinary", entry.gives, len({repr(each.value) for each in program.steps[-1].arguments}) > 1
        if not entry.is_foreign and not entry.raises and has_plausible_texts(program):
            yield focus, "plausible", entry.gives, len(entry.points)
        if not entry.is_foreign:
            yield from set(pairwise(path[:400]))
            yield from ((at, "times", min(count, 3)) for at, count in Counter(path).items() if count > 1)
            for each in program.steps[-1].arguments if not focus.receiver and not entry.raises else ():
                yield from ((each.parameter, trait) for trait in traits_of(each.value))
            yield focus, "natural", min(len(self._entries[focus]), FIRST_KEPT)

    def _keep(self, entry: Entry, played: Played) -> None:
        own = self._entries[entry.program.focus]
        own.append(entry)
        if len(own) > MOST_ENTRIES:
            current = set(self._best.values())
            own[:] = [each for each in own if each in current][-3 * MOST_ENTRIES // 4 :]
        if entry.returns and (sort := self.composer.learn(entry, played)) and self._is_of_interest(sort):
            self.add(self._catalog.methods(sort))

    def _is_of_interest(self, sort: Any) -> bool:
        """Whether it is a function that the code made, or has a method whose code is under test."""
        lines = {self._points[at].function for at in self._scope}
        nodes = (self._catalog.reader.node(each.function) for each in self._catalog.methods(sort) if each.is_subject)
        return not isinstance(sort, type) or any(node.lineno in lines for node in nodes if node)

    def _note_gaps(self, entry: Entry) -> None:
        """For each way that a condition has not gone, the entry that came nearest to it."""
        points, gaps = self._points, None
        for at in entry.points:
            if points[at].kind in ("branch", "condition") and (aim := self._sibling(at)) not in self.covered:
                gaps = gaps or {points[site].node.lineno: _gap(*pair) for site, pair in entry.near.items()}
                gap = 50 * gaps.get(points[at].node.lineno, 0) + entry.cost + (0 if entry.is_sound else 40)
                if aim in self._scope and (aim not in self._nearest or gap <= self._nearest[aim][0]):
                    self._nearest[aim] = gap, entry

    def _sibling(self, at: int) -> int:
        return at - 1 if self._points[at].outcome else at + 1


def _gap(left: Any, right: Any) -> float:
    with suppress(TypeError, OverflowError):
        return min(1e9, float(abs(left - right)))
    return 0
