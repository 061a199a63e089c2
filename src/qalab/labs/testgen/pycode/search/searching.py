"""The search for one module's tests, stage by stage: explore, record, try mutants, hunt the survivors, simplify."""

from __future__ import annotations

import ast
import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random
from time import monotonic, process_time
from types import ModuleType
from typing import Any

from qalab.labs.testgen.pycode.examples import Findings, Order
from qalab.labs.testgen.pycode.loading import load
from qalab.labs.testgen.pycode.mutants import Mutant, further_mutants, usual_mutants
from qalab.labs.testgen.pycode.search.calling import Runner
from qalab.labs.testgen.pycode.search.choosing import Chooser
from qalab.labs.testgen.pycode.search.claims import weigh_claim
from qalab.labs.testgen.pycode.search.exploring import Entry, Explorer
from qalab.labs.testgen.pycode.search.guard import Guard
from qalab.labs.testgen.pycode.search.hints import CodeReader, plain_function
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
from qalab.labs.testgen.pycode.source import Function, Source
from qalab.sandbox.server import Emit

FIRST_TRIES, FURTHER_MUTANTS, MOST_MODULES = 200, 400, 30
PATIENCE, PATIENCE_WITH_GAPS, HUNTING_TRIES = 1500, 300, 1200
"""Tries with nothing new after which a stage ends: at least, more for each open goal, and in the hunt."""
SLOWEST_MACHINE = 20
"""The search also ends after so many times its seconds on the clock."""


class Search:
    """It takes over its process: see `Isolation`."""

    def __init__(self, source: Source, order: Order, emit: Emit) -> None:
        self._source, self._order, self._emit = source, order, emit
        self._began, self._told = monotonic(), 0.0
        isolation, self._probes = Isolation(source.import_name.partition(".")[0]), Probes()
        self._module = module = load(source, self._probes.watched(source.text))
        self._reader = reader = CodeReader(module, source)
        self._guard = Guard(emit)
        self._swapper, self._catalog = Swapper(module, source), Catalog(reader, names := Names(module), self._guard)
        self._runner = Runner(names, isolation, GlobalState(self._near_modules()), self._probes)
        self._player, self._random = Player(self._runner, reader), Random(0)
        lines = {node.lineno for node in source.functions()}
        points = self._probes.points
        self._scope = {at for at, point in enumerate(points) if source.is_whole or point.function in lines}
        self._needed = {at for at in self._scope if _is_needed(points, at, order)}
        self._explorer = Explorer(self._player, Values(self._catalog, self._random), self._scope, self._tell)
        self._explorer.barred |= set(order.barred)
        self._recorder = Recorder(self._player, reader, self._guard)
        self._chooser = Chooser(self._recorder, self._swapper, points, self._scope, self._needed)
        self._chooser.only_needed = order.gaps is not None
        self._reporter = Reporter(source, self._explorer, self._recorder, self._player, reader)
        self._recorded: set[Entry] = set()

    def stages(self) -> Iterator[Findings]:
        """Better findings after each stage, so that code which takes the process down loses only the later ones."""
        explorer, chooser, gaps = self._explorer, self._chooser, self._order.gaps
        explorer.add(self._operations(private=False))
        with self._guard:
            self._plant_seeds()
        explorer.survey(FIRST_TRIES, self._past(0.2))
        explorer.settle_types()
        self._explore(0.35)
        explorer.is_stuck = True
        if self._source.is_whole:
            private = [*self._operations(private=True)]
            sorts = dict.fromkeys(each.receiver for each in explorer.operations if isinstance(each.receiver, type))
            with self._guard:
                private += [each for sort in sorts for each in self._catalog.private_methods(sort)]
            explorer.add(each for each in private if not self._is_entered(each))
        explorer.survey(FIRST_TRIES, self._past(0.42))
        explorer.settle_types()
        self._explore(0.54)
        explorer.settle_types()
        self._record(self._past(0.63))
        yield self._reporter.findings(chooser.choose())
        scored = list(gaps.survivors) if gaps else self._shuffled(usual_mutants(self._source))
        chooser.scored = set(scored)
        chooser.try_mutants(scored, self._past(0.72))
        if not gaps and not self._past(0.75)():
            chooser.try_mutants(self._shuffled(further_mutants(self._source, FURTHER_MUTANTS)), self._past(0.78))
        with self._guard:
            self._hunt(self._past(0.86))
        chooser.complete(chooser.choose(), self._past(0.9))
        chosen = chooser.choose()
        yield self._reporter.findings(chosen)
        with self._guard:
            chooser.simplify(chosen, self._simpler, self._past(1))
        yield self._reporter.findings([*self._with_own_files(chosen)], is_last=True)

    def _past(self, share: float) -> Callable[[], bool]:
        seconds = self._order.seconds * share
        return lambda: self._spent() > seconds or monotonic() - self._began > SLOWEST_MACHINE * seconds + 30

    def _spent(self) -> float:
        return process_time() + self._runner.waited / 4

    def _tell(self, operation: Operation) -> None:
        self._emit({"trying": operation.name})
        if monotonic() - self._began > self._told + 8 and self._spent() > 3:
            self._told = monotonic() - self._began
            share = len(self._needed & self._explorer.covered) / (len(self._needed) or 1)
            spent = f"{min(self._spent(), self._order.seconds):.0f} of at most {self._order.seconds:.0f} s"
            self._emit({"progress": f"{self._source.import_name}: {share:.0%} reached, after {spent} of searching"})

    def _operations(self, *, private: bool) -> Iterator[Operation]:
        for name, value in list(vars(self._module).items()):
            with self._guard:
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
        homes = {
            getattr(each, "__module__", None) or getattr(each, "__name__", None)
            for each in vars(self._module).values()
            if isinstance(each, type | ModuleType) or inspect.isfunction(each)
        }
        return [e for e in self._reader.own_modules() if e is self._module or e.__name__ in homes][:MOST_MODULES]

    def _plant_seeds(self) -> None:
        explorer, seeds = self._explorer, SeedReader(self._catalog, self._explorer.operations)
        for module in self._reader.own_modules()[:MOST_MODULES]:
            held = vars(module).values()
            if not self._past(0.04)() and any(
                e is self._module or plain_home(e) == self._module.__name__ for e in held
            ):
                seeds.take_examples(self._reader.tree(str(getattr(module, "__file__", ""))))
        programs = list(seeds.in_docstrings(self._source.tree))
        for text in self._order.gaps.tests if self._order.gaps else ():
            with suppress(SyntaxError):
                seeds.take_examples(tree := ast.parse(text))
                imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
                tests = [node for node in ast.walk(tree) if isinstance(node, Function)]
                programs += [each for test in tests[:200] for each in seeds.in_statements([*imports, *test.body])]
        for claim in self._order.claims:
            self._emit({"trying": claim.function})
            self._reporter.suspicions += filter(None, [weigh_claim(claim, seeds, explorer, self._player, self._module)])
        explorer.written |= set(programs) if not self._order.gaps else set()
        for program in programs:
            if not self._past(0.1)():
                self._tell(program.focus)
                explorer.attempt(lambda program=program: program)  # type: ignore[misc]

    def _explore(self, share: float) -> None:
        explorer, is_late = self._explorer, self._past(share)
        explorer.since_news = 0

        def stop() -> bool:
            gaps = len(self._needed - explorer.covered) + len(self._scope - explorer.covered) / 10
            return (
                is_late()
                or explorer.since_news > PATIENCE + 15 * len(explorer.operations) + PATIENCE_WITH_GAPS * 10 * gaps
            )

        while not stop() and explorer.operations:
            explorer.explore(50, stop)
            explorer.survey(FIRST_TRIES, is_late)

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
        chooser, explorer, pick = self._chooser, self._explorer, self._random.choice
        fruitless, reaching = 0, dict[Any, list[Case]]()
        while (survivors := chooser.survivors()) and not stop() and fruitless < HUNTING_TRIES + 40 * len(survivors):
            aim = pick([pick(survivors), pick([each for each in survivors if each in chooser.scored] or survivors)])
            if (place := chooser.place_of(aim)) not in reaching:
                reaching[place] = [each for each in chooser.cases if place in each.points]
                reaching[place] = [each for each in reaching[place] if not each.entry.is_foreign] or reaching[place]
            self._tell(reaching[place][0].entry.program.focus)
            for _ in range(8):
                fruitless += 1
                parent = pick(reaching[place]).entry
                vary = pick([explorer.varied, explorer.varied, explorer.followed, explorer.afresh])
                entry = explorer.attempt(lambda vary=vary, parent=parent: vary(parent))  # type: ignore[misc]
                if not entry or not entry.is_sound or entry.is_foreign > parent.is_foreign:
                    continue
                is_further = not entry.points & self._needed <= chooser.reached
                if (place not in entry.points and not is_further) or not (
                    draft := self._recorder.record(entry, thoroughly=False)
                ):
                    continue
                close = [aim, *self._random.sample(survivors, min(len(survivors), 12))]
                if (is_further or chooser.kills_a_survivor(draft, close)) and (case := self._recorder.record(entry)):
                    chooser.add(case, [each for each in survivors if chooser.place_of(each) in case.points])
                    reaching[place].append(case)
                    fruitless = 0
                    break

    def _simpler(self, case: Case) -> Iterator[Case]:
        is_stated = case.entry.claim or case.entry.is_written
        for program in simpler_programs(case.entry.program, self._explorer.costs) if not is_stated else ():
            entry = self._explorer.attempt(lambda program=program: program, again=True)  # type: ignore[misc]
            if entry and entry.is_sound and entry.raises == case.entry.raises and entry.cost < case.entry.cost:
                yield from filter(None, [self._recorder.record(entry, thoroughly=False)])

    def _with_own_files(self, cases: Sequence[Case]) -> Iterator[Case]:
        """Cases of one operation get files of different names, so that they can share a test."""
        counts: Counter[Operation] = Counter()
        for case in cases:
            program, renamed = case.entry.program, None
            if case.run.touched.paths and (number := counts[program.focus]):
                other = with_other_files(program, number)
                entry = self._explorer.attempt(lambda other=other: other, again=True)  # type: ignore[misc]
                renamed = entry and entry.is_sound and self._recorder.record_like(entry, case)
            counts[program.focus] += bool(case.run.touched.paths)
            yield renamed or case

    def _shuffled(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        """So that, where time runs out, no part of the file has had all of it."""
        return self._random.sample(mutants, len(mutants))


def plain_home(value: Any) -> str | None:
    return value.__module__ if isinstance(value, type) or inspect.isfunction(value) else None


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
