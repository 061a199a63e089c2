"""Settles the types of parameters by trying them, and gathers programs that make the code do different things."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from types import NoneType
from typing import Any

from qalab.labs.testgen.pycode.examples import Claim
from qalab.labs.testgen.pycode.loading import describe
from qalab.labs.testgen.pycode.search.kinds import Made
from qalab.labs.testgen.pycode.search.playing import Played, Player
from qalab.labs.testgen.pycode.search.programs import Argument, Call, Code, File, Operation, Parameter, Program
from qalab.labs.testgen.pycode.search.reading_cost import ReadingCost, is_foreign, is_ordinary
from qalab.labs.testgen.pycode.search.values import Values
from qalab.labs.testgen.pycode.search.varying import Variations

LONGEST_PROGRAM, MOST_STEPS, POOL, PURITY_TRIES = 700, 6, 24, 25
_COMPARING = ("equality", "ordering")
_SIMPLE = (int, float, str, bytes)


@dataclass(eq=False)
class Entry:
    """A program that has run. It `is_sound` if a test could hold it; if not, it may still lead to one that is.

    It `is_foreign` when an argument is not of its parameter's types, and `is_written` when a person wrote it.
    """

    program: Program
    text: str
    points: frozenset[int]
    is_sound: bool
    raises: bool
    near: dict[int, tuple[Any, Any]]
    variables: list[str]
    missing: list[str]
    gives: str
    claim: Claim | None = None
    cost: float = 0.0
    is_foreign: bool = False
    is_odd: bool = False
    is_written: bool = False

    def weigh(self, costs: ReadingCost) -> None:
        self.is_foreign = is_foreign(self.program)
        is_stated = self.is_written or (self.claim and not self.claim.is_disputed)
        self.cost, self.is_odd = costs.of(self.program, self.text)
        if is_stated:
            self.cost, self.is_odd = self.cost / 2, self.is_foreign


@dataclass
class Trial:
    """How one kind of value has fared in one parameter."""

    tries: int = 0
    successes: int = 0
    points: set[int] = field(default_factory=set)
    results: set[str] = field(default_factory=set)


class Explorer:
    """`best` has the cheapest entry for each mark: a point passed, or something else worth following up.

    `troubles` counts, for each operation, why its programs were of no use. Once it `is_stuck`, it also sets attributes.
    """

    def __init__(self, player: Player, values: Values, scope: set[int], tell: Callable[[Operation], None]) -> None:
        self._player, self._values, self._scope, self._tell = player, values, scope, tell
        self._random, self._variations = values.random, Variations(values)
        self._points = player.runner.probes.points
        self.tries: Counter[Operation] = Counter()
        self.troubles: dict[Operation, Counter[str]] = defaultdict(Counter)
        self.best: dict[Any, Entry] = {}
        self.covered: set[int] = set()
        self.barred: set[str] = set()
        self.endless: list[Program] = []
        self.since_news, self.is_stuck = 0, False
        self.costs = ReadingCost(values.catalog.reader.text)
        self.written: set[Program] = set()
        self._looked_at: Counter[Operation] = Counter()
        self._globals: dict[Operation, set[str]] = defaultdict(set)
        self._entries: dict[Operation, list[Entry]] = defaultdict(list)
        self._reach: dict[Operation, set[int]] = {}
        self._tried: set[int] = set()
        self._forbidden: set[int] = set()
        self._trials: dict[Parameter, dict[Any, Trial]] = defaultdict(lambda: defaultdict(Trial))
        self._histories: dict[Any, list[Program]] = defaultdict(list)
        self._changing: dict[Any, dict[Operation, None]] = defaultdict(dict)
        self._known_sorts: set[Any] = set()
        self._assignments: dict[Any, list[Operation]] = {}
        self._sorts: dict[Call, Any] = {}
        self._aimed: Counter[int] = Counter()
        self._nearest: dict[int, tuple[float, Entry]] = {}

    @property
    def operations(self) -> list[Operation]:
        return [each for each in self._reach if each.name not in self.barred]

    @property
    def known(self) -> list[Operation]:
        """With those that are barred."""
        return list(self._reach)

    def add(self, operations: Iterable[Operation]) -> None:
        reader = self._values.catalog.reader
        for each in operations:
            if each not in self._reach:
                owner = each.builds or each.receiver
                reached = reader.reach(each.function, owner if isinstance(owner, type) else None)
                nodes = [reader.node(one) for one in reached if one.__code__.co_filename == reader.module.__file__]
                spans = [range(node.lineno, (node.end_lineno or 0) + 1) for node in nodes if node]
                lines = {line for span in spans for line in span}
                self._reach[each] = {at for at in self._scope if self._points[at].node.lineno in lines}

    def survey(self, tries: int, stop: Callable[[], bool]) -> None:
        """Gives every operation its first tries, those that turn up on the way too."""
        while not stop() and (
            pending := [each for each in self.operations if self.tries[each] < self._due(each, tries)]
        ):
            for operation in pending:
                self._tell(operation)
                for _ in range(10):
                    self.tries[operation] += 1
                    if not stop() and operation.name not in self.barred:
                        self.attempt(lambda operation=operation: self._for(operation, 0.75))  # type: ignore[misc]
            self.add(each for kind in list(self._values.wanted) for each in self._values.catalog.makers(kind))

    def explore(self, batches: int, stop: Callable[[], bool]) -> None:
        """Most of the time goes to the branches that have been reached, but have gone only one way."""
        for _ in range(batches):
            operations = [each for each in self.operations if self._reach[each] or each.is_subject]
            if stop() or not operations:
                return
            open_ends = [at for at in self._nearest if at not in self.covered]
            if open_ends and self._random.random() < 0.55:
                (aim,) = self._random.choices(open_ends, [self._urgency(at) for at in open_ends])
                self._aimed[aim] += 1
                self._tell(self._nearest[aim][1].program.focus)
                for _ in range(16):
                    self.attempt(lambda aim=aim: self._towards(aim))  # type: ignore[misc]
            else:
                odds = [(1 + len(self._reach[e] - self.covered)) ** 0.7 / (50 + self.tries[e]) for e in operations]
                (operation,) = self._random.choices(operations, odds)
                self._tell(operation)
                self.tries[operation] += 16
                for _ in range(16):
                    self.attempt(lambda operation=operation: self._for(operation, 0.4))  # type: ignore[misc]

    def settle_types(self) -> None:
        """The best are those on which the code works, goes furthest and gives the most kinds of result."""
        for parameter, trials in self._trials.items():
            tried = {k: t for k, t in trials.items() if t.successes and k is not Made.WRONG and k in parameter.kinds}
            if parameter.is_settled or not tried:
                continue
            most = max(len(each.points) for each in tried.values()) or 1
            scores = {
                kind: 3 * parameter.kinds[kind]
                + 3 * len(t.points) / most
                + min(len(t.results), 3) / 3
                + 1.5 * t.successes / (t.tries + 1)
                for kind, t in tried.items()
            }
            known = parameter.evident - {NoneType}
            reached = {at for kind in parameter.evident & tried.keys() for at in tried[kind].points}
            for kind in sorted(scores, key=lambda each: -scores[each])[:4]:
                opens = any(self._points[at].kind == "statement" for at in tried[kind].points - reached)
                if not known or (opens and Made.WRONG in parameter.kinds):
                    known.add(kind)
                    reached |= tried[kind].points
            parameter.evident |= known
            parameter.is_settled = True
            for kind, odds in parameter.kinds.items():
                is_usual = kind in parameter.evident
                parameter.kinds[kind] = (
                    (odds if kind is NoneType else 1) if is_usual else odds / (2 if kind is Made.WRONG else 25)
                )
            parameter.worked = [each for each in parameter.worked if each.kind in parameter.evident]
        for entry in {*self.best.values(), *(each for own in self._entries.values() for each in own)}:
            entry.weigh(self.costs)
        for sort, calls in self._values.makers.items():
            calls[:] = [each for each in calls if not is_foreign(Program(None, (each,)))] or calls
            self._histories[sort] = [each for each in self._histories[sort] if not is_foreign(each)]

    def entries(self) -> list[Entry]:
        return [each for each in dict.fromkeys(self.best.values()) if each.is_sound]

    def attempt(self, make: Callable[[], Program], claim: Claim | None = None, *, again: bool = False) -> Entry | None:
        """None if the program could not be made, or has been tried."""
        self.since_news += 1
        with self._values.catalog.guard:
            return self._attempt(make(), claim, again=again)
        return None

    def _attempt(self, program: Program, claim: Claim | None, *, again: bool) -> Entry | None:
        text = self._player.write(program, self._player.script())
        key = hash((text, program.variables))
        is_known = key in self._forbidden or (key in self._tried and not claim and not again)
        if len(text) > LONGEST_PROGRAM or is_known or program.focus.name in self.barred:
            return None
        self._tried.add(key)
        played = self._player.play(program, text)
        if played.is_set_up and len(played.results) < len(program.steps) - 1:
            return self.attempt(lambda: replace(program, steps=program.steps[: len(played.results) + 1]))
        entry = self._entry(program, played)
        entry.claim, entry.is_written = claim, program in self.written
        entry.weigh(self.costs)
        self._learn(entry, played)
        return entry

    def changes(self, operation: Operation) -> bool:
        return operation in self._changing[operation.receiver]

    def forbid(self, program: Program) -> None:
        """No test is to pin it."""
        self._forbidden.add(hash((self._player.write(program, self._player.script()), program.variables)))

    def afresh(self, entry: Entry) -> Program:
        return self._for(entry.program.focus, 1)

    def varied(self, entry: Entry, near: Iterable[tuple[Any, Any]] | None = None) -> Program:
        program, pick, share = entry.program, self._random.choice, self._random.random()
        self._prepare(program, program.focus)
        if entry.variables and share < 0.2:
            name = pick(entry.variables)
            text = pick(["1", "true", self._values.texts.text(name.lower())[0]]).replace("\0", "")
            return replace(program, variables=tuple((dict(program.variables) | {name: text}).items()))
        if entry.missing and share < 0.3 and "/" not in (name := pick(entry.missing)):
            return replace(program, files=(*program.files, File(name, self._values.texts.document()[0])))
        if share > 0.7 and (changing := self._preparing(program.focus)):
            steps, at = list(program.steps), self._random.randrange(len(program.steps))
            if share > 0.94 and at < len(steps) - 1:
                del steps[at]
            elif len(steps) < MOST_STEPS:
                steps.insert(pick([at, -1]), self._values.call(pick(changing)))
            return replace(program, steps=tuple(steps))
        return self._variations.of(program, list(near or entry.near.values()))

    def followed(self, entry: Entry) -> Program:
        """With one more call, which may show what the last one did."""
        program = entry.program
        if program.subject is None and (sort := self._sorts.get(program.steps[-1])):
            program = replace(program, subject=program.steps[-1], steps=())
        else:
            sort = program.focus.receiver if self.changes(program.focus) else None
        if not sort or entry.raises or not (methods := self._values.catalog.methods(sort)):
            return self.varied(entry)
        self._prepare(program, operation := self._random.choice(methods))
        return replace(program, steps=(*program.steps, self._values.call(operation)))

    def _due(self, operation: Operation, tries: int) -> int:
        kinds = sum(len(each.kinds) for each in operation.parameters)
        return min(tries, 20 + 8 * kinds) if operation.is_subject or self._reach[operation] else 20

    def _urgency(self, point: int) -> float:
        return (3 if self._points[point].kind == "branch" else 1) / (2 + self._aimed[point])

    def _towards(self, aim: int) -> Program:
        entry, line = self._nearest[aim][1], self._points[aim].node.lineno
        if self._random.random() < 0.4:
            others = [each for each in self._entries[entry.program.focus] if self._sibling(aim) in each.points]
            entry = self._random.choice(others or [entry])
        close = [pair for site, pair in entry.near.items() if 0 <= self._points[site].node.lineno - line <= 1]
        return self.varied(entry, close if self._random.random() < 0.7 else None)

    def _for(self, operation: Operation, fresh_share: float) -> Program:
        values, pick = self._values, self._random.choice
        if (entries := self._entries[operation]) and self._random.random() > fresh_share:
            return self.varied(min(pick(entries), pick(entries[-10:]), key=lambda each: each.is_foreign))
        program, sort = Program(None, ()), operation.receiver
        if sort is not None and self._histories[sort] and self._random.random() < 0.45:
            program = pick(self._histories[sort])
        elif sort is not None:
            values.around = []
            program = Program(
                values.object_of(sort, 0, exactly=True) if isinstance(sort, type) else pick(values.makers[sort]), ()
            )
        self._prepare(program, operation)
        changing, steps = self._preparing(operation), list(program.steps)
        for _ in range(pick([0, 0, 0, 1, 2, 3] if sort else [0, 0, 0, 0, 1]) if changing and len(steps) < 3 else 0):
            steps.append(values.call(pick(changing)))
        call = values.call(operation)
        is_twin = operation.name.endswith("__hash__") or (operation.family.endswith(_COMPARING) and pick([0, 0, 1]))
        if is_twin and sort in operation.parameters[0].kinds:
            call = Call(operation, (Argument(operation.parameters[0], sort, program.subject),))
        if call.arguments[1:] and self._random.random() < 0.3:
            call = self._variations.related(call)
        return replace(program, steps=(*steps, call))

    def _prepare(self, program: Program, operation: Operation) -> None:
        self._values.around = []
        for each in program.arguments:
            self._values.remember(each.parameter.name, each.value)
        self._values.texts.hints = self._values.catalog.hints(operation)

    def _entry(self, program: Program, played: Played) -> Entry:
        run, focus, trouble = played.run, program.focus, None
        near = {at: pair for at, pair in self._player.runner.probes.near.items() if _is_simple(pair)}
        if run.touched.refusal or run.hangs:
            trouble = run.touched.refusal or "did not end in time"
        elif run.error and not (played.is_set_up and self._player.is_meant(run.error, program)):
            trouble = f"raised {_described(run.error)}"
        if trouble:
            self.troubles[focus][trouble[:120]] += 1
        if run.hangs and not focus.receiver and len(self.endless) < 40:
            self.endless.append(program)
        is_hopeless = self.troubles[focus]["did not end in time"] > (1 if run.blocks else 12)
        if run.hangs and is_hopeless and (run.blocks or not any(each.is_sound for each in self._entries[focus])):
            self.barred.add(focus.name)
        result = played.results[-1][1] if played.results and not run.error else None
        is_plain = type(result) in (bool, NoneType, float) or (type(result) in _SIMPLE and type(result) is not int)
        gives = (
            repr(result)[:3]
            if is_plain
            else str(min(len(result), 3))
            if type(result) is list
            else type(result).__name__
        )
        gives = str(max(min(result, 9), -2)) if type(result) is int else gives
        return Entry(
            program=program,
            text=played.text,
            points=frozenset(played.hits),
            is_sound=not trouble,
            raises=bool(run.error),
            near=near,
            variables=run.touched.variables,
            missing=run.touched.missing,
            gives=type(run.error).__name__ if run.error else gives,
        )

    def _learn(self, entry: Entry, played: Played) -> None:
        program, focus, own = entry.program, entry.program.focus, played.hits[played.start :]
        self._note_paths(program, played)
        if played.run.hangs or not played.is_set_up:
            return
        reached = set(own)
        for each in program.arguments:
            if isinstance(each.value, Code):
                each.parameter.outcomes[each.value, entry.is_sound] += 1
        for each in program.steps[-1].arguments:
            if not each.parameter.is_settled:
                trial = self._trials[each.parameter][each.kind]
                trial.tries += 1
                if entry.is_sound and not entry.raises:
                    trial.successes += 1
                    trial.points |= reached
                    trial.results.add(entry.gives)
        marks: list[Any] = [("led to", at) for at in entry.points - self.covered]
        if entry.is_sound:
            marks += [*entry.points, *((focus, at) for at in reached & self._reach.get(focus, reached))]
            marks += [] if entry.raises else [("returning", at) for at in entry.points]
            is_varied = len({repr(each.value) for each in program.steps[-1].arguments}) > 1
            marks += [(focus, "ordinary", entry.gives, is_varied)] * is_ordinary(program)
            marks += [("written", entry)] * entry.is_written
            marks += [(focus, "gives", entry.gives), *([("claim", entry.claim)] if entry.claim else ())]
        if entry.is_sound and not entry.is_foreign:
            marks += [*set(pairwise(own[:400])), *((at, "times", min(n, 3)) for at, n in Counter(own).items() if n > 1)]
            marks += [(focus, "natural", len(self._entries[focus]))] * (len(self._entries[focus]) < 12)
        best, cost = self.best, entry.cost
        if new := [mark for mark in marks if mark not in best or cost < best[mark].cost - 2]:
            best.update(dict.fromkeys(new, entry))
            self._keep(entry, played)
        if entry.is_sound and not entry.points <= self.covered:
            self.since_news = 0 if entry.points & self._scope - self.covered else self.since_news
            self.covered |= entry.points
        self._note_gaps(entry)

    def _keep(self, entry: Entry, played: Played) -> None:
        program, focus, values = entry.program, entry.program.focus, self._values
        own = self._entries[focus]
        own.append(entry)
        if len(own) > 400:
            current = set(self.best.values())
            own[:] = [each for each in own if each in current][-300:]
        if not entry.is_sound or entry.raises:
            return
        frame, result = played.results[-1]
        step, is_usual = program.steps[-1], not entry.is_foreign
        for each in step.arguments if is_usual else ():
            self._pool(each.parameter.worked, each)
        if type(result) is str and 2 < len(result) < 40 and self._player.runner.isolation.folder not in result:
            self._pool(values.texts.seen, result)
        if self._changes_state(entry, played):
            self._changing[focus.receiver][focus] = None
            if focus.receiver and is_usual:
                self._pool(self._histories[focus.receiver], program)
        sort = values.catalog.sort_of(result) if frame == "{}" and not focus.is_statement else None
        if sort and len(program.steps) == 1 and not program.files and not program.variables:
            maker = replace(step, owner=program.subject)
            self._sorts[step] = sort
            is_roundabout = maker.owner is not None and any(not each.owner for each in values.makers[sort])
            if (is_usual or not values.makers[sort]) and not is_roundabout and len(maker.calls) <= 4:
                self._pool(values.makers[sort], maker)
            if values.makers[sort] and sort not in self._known_sorts:
                self._known_sorts.add(sort)
                self.add(values.catalog.methods(sort) if self._is_of_interest(sort) else ())
                self._assignments[sort] = [*values.catalog.assignments(result)] if isinstance(sort, type) else []

    def _changes_state(self, entry: Entry, played: Played) -> bool:
        """Whether its last call changes its object, a file or a global, and so can prepare for another call."""
        program, focus = entry.program, entry.program.focus
        if not program.steps[1:]:
            self._globals[focus] |= {each.name for each in played.run.changed}
        if self.changes(focus) or (not program.steps[1:] and (played.run.changed or played.run.touched.writes)):
            return True
        self._looked_at[focus] += 1
        return bool(focus.receiver) and self._looked_at[focus] <= PURITY_TRIES and self._player.changes_subject(program)

    def _preparing(self, operation: Operation) -> list[Operation]:
        """What may come before it. Before a function, only what changes something that it reads."""
        changing = list(self._changing[operation.receiver])
        if operation.receiver or not changing:
            return changing + (self._assignments.get(operation.receiver, []) if self.is_stuck else [])
        names = {
            name
            for each in self._values.catalog.reader.reach(operation.function, None)
            for name in each.__code__.co_names
        }
        return [each for each in changing if self._globals[each] & names]

    def _is_of_interest(self, sort: Any) -> bool:
        """Whether any of its methods has code that is under test."""
        lines = {self._points[at].function for at in self._scope}
        reader = self._values.catalog.reader
        if not isinstance(sort, type):
            return True
        functions = (each.function for each in self._values.catalog.methods(sort) if each.is_subject)
        return any(getattr(reader.node(each), "lineno", None) in lines for each in functions)

    def _pool(self, pool: list[Any], item: Any) -> None:
        if len(pool) < POOL:
            pool.append(item)
        else:
            pool[self._random.randrange(POOL)] = item

    def _note_paths(self, program: Program, played: Played) -> None:
        """A text that the code took for a file's name shows that the parameter is a path."""
        paths = played.run.touched.paths
        for each in program.arguments if paths else ():
            parameter = each.parameter
            if each.kind is str and each.value in paths and parameter.kinds.get(str, 0) > 0.05:
                odds = {kind: max(parameter.kinds.get(kind, 0), 0.6) for kind in (Made.PATH_TEXT, Made.FOLDER_TEXT)}
                parameter.kinds |= odds | {str: 0.05}
                parameter.evident.discard(str)
                parameter.is_settled = False

    def _note_gaps(self, entry: Entry) -> None:
        """For each way that a condition has not gone, the entry that came nearest to it."""
        points, gaps = self._points, None
        for at in entry.points:
            if points[at].kind in ("branch", "condition") and (aim := self._sibling(at)) not in self.covered:
                gaps = gaps or {points[site].node.lineno: _gap(*pair) for site, pair in entry.near.items()}
                gap = 50 * gaps.get(points[at].node.lineno, 0) + entry.cost + 40 * (not entry.is_sound)
                if aim in self._scope and (aim not in self._nearest or gap <= self._nearest[aim][0]):
                    self._nearest[aim] = gap, entry

    def _sibling(self, at: int) -> int:
        return at - 1 if self._points[at].outcome else at + 1


def _is_simple(pair: tuple[Any, Any]) -> bool:
    left, right = pair
    is_short = type(left) in (int, float) or (type(left) in _SIMPLE and len(left) < 40)
    return is_short and (type(right) in _SIMPLE or (type(right) is list and all(type(e) in _SIMPLE for e in right)))


def _gap(left: Any, right: Any) -> float:
    with suppress(TypeError, OverflowError):
        return min(abs(left - right), 1e9) if left == left and right == right else 1e9
    return 0


def _described(error: BaseException) -> str:
    with suppress(Exception):  # Any class can define its own text.
        return describe(error)
    return type(error).__name__
