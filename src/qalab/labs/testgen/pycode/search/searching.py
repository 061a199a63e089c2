"""The search for one module's tests, stage by stage: explore, record, try mutants, hunt the survivors, simplify."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from time import monotonic, process_time
from types import FunctionType, ModuleType
from typing import Any

from qalab.labs.testgen.pycode.examples import Findings, Order
from qalab.labs.testgen.pycode.loading import load
from qalab.labs.testgen.pycode.mutants import Mutant, further_mutants, usual_mutants
from qalab.labs.testgen.pycode.search.calling import Runner
from qalab.labs.testgen.pycode.search.choosing import Chooser
from qalab.labs.testgen.pycode.search.claims import weigh_claim
from qalab.labs.testgen.pycode.search.entries import Entry
from qalab.labs.testgen.pycode.search.exploring import Explorer
from qalab.labs.testgen.pycode.search.guard import Guard
from qalab.labs.testgen.pycode.search.hints import CodeReader, is_a, plain_function
from qalab.labs.testgen.pycode.search.import_settings import settings_fixture
from qalab.labs.testgen.pycode.search.isolation import Isolation
from qalab.labs.testgen.pycode.search.operations import Catalog
from qalab.labs.testgen.pycode.search.playing import Player
from qalab.labs.testgen.pycode.search.probing import Point, Probes
from qalab.labs.testgen.pycode.search.programs import Operation
from qalab.labs.testgen.pycode.search.recording import Case, Recorder
from qalab.labs.testgen.pycode.search.reporting import Reporter
from qalab.labs.testgen.pycode.search.seeds import SeedReader
from qalab.labs.testgen.pycode.search.simplifying import simpler_programs
from qalab.labs.testgen.pycode.search.spelling import Names
from qalab.labs.testgen.pycode.search.state import GlobalState
from qalab.labs.testgen.pycode.search.swapping import Swapper
from qalab.labs.testgen.pycode.search.values import Values
from qalab.labs.testgen.pycode.search.varying import with_other_files
from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.server import Emit

FURTHER_MUTANTS, MOST_MODULES = 400, 30
PATIENCE, PATIENCE_A_GAP, HUNTING_TRIES = 1500, 300, 1200
"""Tries with nothing new after which a stage ends: at least, more for each open goal, and in the hunt."""
SLOWEST_MACHINE = 20
"""The search also ends after so many times its seconds on the clock."""


class Search:
    """It takes over its process: see `Isolation`."""

    def __init__(self, source: Source, order: Order, emit: Emit) -> None:
        self._source, self._order, self._emit = source, order, emit
        self._began, self._told = monotonic(), 0.0
        home = str(Path.home())
        isolation, self._probes = Isolation(source), Probes()
        self._module = module = load(source, self._probes.watched(source.text))
        self._reader = reader = CodeReader(module, source)
        self.guard = Guard(emit)
        self._swapper, self._catalog = Swapper(module, source), Catalog(reader, names := Names(module), self.guard)
        self._runner = Runner(names, isolation, GlobalState(self._near_modules()), self._probes)
        self._player, self._random = Player(self._runner, reader), Random(0)
        lines = {node.lineno for node in source.functions()}
        points = self._probes.points
        self._scope = {at for at, point in enumerate(points) if source.is_whole or point.function in lines}
        self._needed = {at for at in self._scope if _is_needed(points, at, order)}
        self._explorer = Explorer(self._player, Values(self._catalog, self._random), self._scope, self._tell)
        self._explorer.barred |= set(order.barred)
        self._recorder = Recorder(self._player, reader, self.guard)
        self._chooser = Chooser(self._recorder, self._swapper, points, self._scope, self._needed)
        self._chooser.only_needed = order.gaps is not None
        self._reporter = Reporter(source, self._explorer, self._recorder, self._player, reader)
        with self.guard:
            self._reporter.fixture = settings_fixture(reader, self._near_modules(), self._player.script(), home)
        self._recorded: set[Entry] = set()

    def stages(self) -> Iterator[Findings]:
        """Better findings after each stage, so that code which takes the process down loses only the later ones.

        Each number is the share of the time by which a step must end.
        """
        chooser = self._chooser
        with self.guard:
            self._explore()
        self._record(self._past(0.63))
        yield self._reporter.findings(chooser.choose())
        with self.guard:
            self._try_mutants()
            if self._needed - chooser.reached:
                self._hunt(self._past(0.7))
                self._explore_round(surveyed=0.79, explored=0.79)
                self._record(self._past(0.81))
                chooser.try_mutants(chooser.untried(), self._past(0.83))
            self._hunt(self._past(0.86))
            chooser.complete(chooser.choose(), self._past(0.9))
        chosen = chooser.choose()
        yield self._reporter.findings(chosen)
        with self.guard:
            chooser.simplify(chosen, self._simpler, self._past(1))
        yield self._reporter.findings([*self._with_own_files(chosen)], is_last=True)

    def _explore(self) -> None:
        """Through what is public, and then through what that has not led to."""
        explorer = self._explorer
        explorer.add(self._operations(private=False))
        with self.guard:
            self._plant_seeds()
        self._explore_round(surveyed=0.2, explored=0.35)
        explorer.composer.sets_attributes = True
        if self._source.is_whole:
            sorts = dict.fromkeys(each.receiver for each in explorer.operations if isinstance(each.receiver, type))
            methods = (each for sort in sorts for each in self._catalog.private_methods(sort))
            explorer.add([each for each in (*self._operations(private=True), *methods) if not self._is_entered(each)])
        self._explore_round(surveyed=0.42, explored=0.54)
        explorer.settle_types()

    def _explore_round(self, *, surveyed: float, explored: float) -> None:
        explorer, is_late = self._explorer, self._past(explored)
        explorer.survey(self._past(surveyed))
        explorer.settle_types()
        explorer.since_news = 0
        while not is_late() and explorer.operations:
            gaps = 10 * len(self._needed - explorer.covered) + len(self._scope - explorer.covered)
            if explorer.since_news > PATIENCE + 15 * len(explorer.operations) + PATIENCE_A_GAP * gaps:
                return
            explorer.explore(10, is_late)
            explorer.survey(is_late)

    def _try_mutants(self) -> None:
        gaps, chooser = self._order.gaps, self._chooser
        scored = list(gaps.survivors) if gaps else self._shuffled(usual_mutants(self._source))
        chooser.scored = set(scored)
        chooser.try_mutants(scored, self._past(0.72))
        if not gaps and not self._past(0.75)():
            chooser.try_mutants(self._shuffled(further_mutants(self._source, FURTHER_MUTANTS)), self._past(0.78))

    def _past(self, share: float) -> Callable[[], bool]:
        seconds = self._order.seconds * share
        return lambda: self._spent() > seconds or monotonic() - self._began > SLOWEST_MACHINE * seconds + 30

    def _spent(self) -> float:
        return process_time() + self._runner.waited / 4

    def _tell(self, operation: Operation) -> None:
        self._emit({"trying": operation.name})
        self._tell_progress()

    def _tell_progress(self) -> None:
        if monotonic() - self._began > self._told + 8 and self._spent() > 3:
            self._told = monotonic() - self._began
            share = len(self._needed & self._explorer.covered) / (len(self._needed) or 1)
            spent = f"{min(self._spent(), self._order.seconds):.0f} of at most {self._order.seconds:.0f} s"
            self._emit({"progress": f"{self._source.import_name}: {share:.0%} reached, after {spent} of searching"})

    def _operations(self, *, private: bool) -> Iterator[Operation]:
        for name, value in list(vars(self._module).items()):
            with self.guard:
                if not self._is_subject(name, value, private=private):
                    continue
                if isinstance(value, type):
                    if inspect.isabstract(value) and not self._catalog.kinds.subclasses(value):
                        self._catalog.kinds.adopt(self._catalog.names.concrete(value))
                    subclasses = self._catalog.kinds.subclasses(value) if inspect.isabstract(value) else []
                    yield from (each for kind in (value, *subclasses[:3]) for each in self._catalog.makers(kind))
                else:
                    yield self._catalog.of_function(name)

    def _is_subject(self, name: str, value: Any, *, private: bool) -> bool:
        if name in self._source.names or not self._source.is_whole or not callable(value):
            return name in self._source.names and callable(value)
        defined = value if isinstance(value, type) else plain_function(value)
        is_here = defined and defined.__module__ == self._module.__name__ and defined.__name__ == name
        return bool(is_here) and (private or not name.startswith("_")) and not name.startswith("__")

    def _is_entered(self, operation: Operation) -> bool:
        """Private code is tested directly only where nothing public leads to it."""
        node = self._reader.node(operation.function)
        points = self._probes.points
        return not node or any(points[at].function == node.lineno for at in self._explorer.covered)

    def _near_modules(self) -> list[ModuleType]:
        """The module, and those of the package that it takes names from."""
        homes = {self._module.__name__, *map(_home, vars(self._module).values())}
        return [each for each in self._reader.own_modules() if each.__name__ in homes][:MOST_MODULES]

    def _plant_seeds(self) -> None:
        explorer, seeds, gaps = self._explorer, SeedReader(self._catalog, self._explorer.operations), self._order.gaps
        for module in self._reader.own_modules()[:MOST_MODULES]:
            if not self._past(0.04)() and self._module.__name__ in map(_home, vars(module).values()):
                seeds.take_examples(self._reader.tree(str(vars(module).get("__file__"))))
        programs = list(seeds.in_docstrings(self._source.tree))
        explorer.written |= set() if gaps else set(programs)
        programs += [each for text in (gaps.tests if gaps else ()) for each in seeds.in_tests(text)]
        for claim in self._order.claims:
            self._emit({"trying": claim.function})
            if claim.function in explorer.barred:
                continue
            if suspicion := weigh_claim(claim, seeds, explorer, self._player, self._module):
                self._reporter.suspicions.append(suspicion)
        for program in programs:
            if not self._past(0.1)():
                self._tell(program.focus)
                explorer.attempt(program)

    def _record(self, stop: Callable[[], bool]) -> None:
        """First those that reach what no recorded case does, for which there is always time."""
        reached: set[int] = set()
        entries = sorted(self._explorer.entries(), key=lambda each: each.cost)
        for is_first_pass in (True, False):
            for entry in entries:
                is_new = entry.claim or entry.is_written or not entry.points & self._scope <= reached
                if entry not in self._recorded and (is_new if is_first_pass else not stop() and not entry.is_foreign):
                    self._recorded.add(entry)
                    if case := self._recorder.record(entry):
                        self._chooser.add(case)
                        reached |= case.points

    def _hunt(self, stop: Callable[[], bool]) -> None:
        """Varies the cases that reach a surviving mutant, until one kills it."""
        chooser, pick = self._chooser, self._random.choice
        self._explorer.forget_tries()
        fruitless, reaching = 0, dict[Any, list[Case]]()
        while (survivors := chooser.survivors()) and not stop() and fruitless < HUNTING_TRIES + 40 * len(survivors):
            aim = pick([pick(survivors), pick([each for each in survivors if each in chooser.scored] or survivors)])
            if (place := chooser.place_of(aim)) not in reaching:
                cases = [each for each in chooser.cases if place in each.points]
                reaching[place] = [each for each in cases if not each.entry.is_foreign] or cases
            for _ in range(8):
                fruitless += 1
                if case := self._killer(pick(reaching[place]).entry, aim, survivors):
                    chooser.add(case, [each for each in survivors if chooser.place_of(each) in case.points])
                    if place in case.points:
                        reaching[place].append(case)
                    fruitless = 0
                    break

    def _killer(self, parent: Entry, aim: Mutant, survivors: list[Mutant]) -> Case | None:
        """A variation that kills a survivor, or that happens to reach further."""
        chooser, composer = self._chooser, self._explorer.composer
        ways = [partial(each, parent) for each in (composer.varied, composer.varied, composer.followed)]
        self._tell_progress()
        entry = self._explorer.attempt(self._random.choice([*ways, partial(composer.afresh, parent.program.focus)]))
        if not entry or not entry.is_sound or entry.is_foreign > parent.is_foreign:
            return None
        if not entry.points & self._needed <= chooser.reached:
            return self._recorder.record(entry)
        draft = self._recorder.record(entry, thoroughly=False) if chooser.place_of(aim) in entry.points else None
        close = [aim, *self._random.sample(survivors, min(len(survivors), 12))]
        return self._recorder.record(entry) if draft and chooser.kills_a_survivor(draft, close) else None

    def _simpler(self, case: Case) -> Iterator[Case]:
        is_stated = case.entry.claim or case.entry.is_written
        for program in simpler_programs(case.entry.program, self._explorer.costs) if not is_stated else ():
            entry = self._explorer.attempt(program, again=True)
            if entry and entry.is_sound and entry.raises == case.entry.raises and entry.cost < case.entry.cost:
                yield from filter(None, [self._recorder.record(entry, thoroughly=False)])

    def _with_own_files(self, cases: Sequence[Case]) -> Iterator[Case]:
        """Cases of one operation get files of different names, so that they can share a test."""
        counts: Counter[Operation] = Counter()
        for case in cases:
            program, renamed = case.entry.program, None
            if case.run.touched.paths and (number := counts[program.focus]):
                other = with_other_files(program, number)
                entry = self._explorer.attempt(other, again=True)
                renamed = entry and entry.is_sound and self._recorder.record_like(entry, case)
            counts[program.focus] += bool(case.run.touched.paths)
            yield renamed or case

    def _shuffled(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        """So that, where time runs out, no part of the file has had all of it."""
        return self._random.sample(mutants, len(mutants))


def _home(value: Any) -> str | None:
    """The name of the module that a class or a function comes from, or a module's own."""
    if is_a(value, ModuleType):
        return str(vars(value).get("__name__"))
    return str(value.__module__) if is_a(value, type | FunctionType) else None


def _is_needed(points: Sequence[Point], at: int, order: Order) -> bool:
    """Whether coverage counts it, and the tests that there are miss it."""
    point, gaps = points[at], order.gaps
    if not gaps or point.kind not in ("statement", "branch"):
        return point.kind in ("statement", "branch")
    if point.kind == "statement":
        return point.node.lineno in gaps.lines
    holder = point.holder
    into = holder.body[0].lineno
    return any(start == holder.lineno and (end == into) == point.outcome for start, end in gaps.branches)
