"""Puts programs together, from the objects, calls and values that have worked so far."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from qalab.labs.testgen.pycode.search.entries import Entry
from qalab.labs.testgen.pycode.search.playing import Played, Player
from qalab.labs.testgen.pycode.search.programs import Argument, Call, File, Operation, Program
from qalab.labs.testgen.pycode.search.reading_cost import is_foreign
from qalab.labs.testgen.pycode.search.values import Values
from qalab.labs.testgen.pycode.search.varying import Variations

MOST_STEPS, MOST_NESTED, POOL = 6, 4, 24
PURITY_TRIES = 25
"""An operation that has changed nothing so many times is taken never to."""


class Composer:
    """It raises Unspellable where a value cannot be made. Once it `sets_attributes`, a step may be an assignment."""

    def __init__(self, values: Values, player: Player) -> None:
        self._values, self._player, self._catalog = values, player, values.catalog
        self._random, self._variations = values.random, Variations(values)
        self.sets_attributes = False
        self._histories: dict[Any, list[Program]] = defaultdict(list)
        self._changing: dict[Any, dict[Operation, None]] = defaultdict(dict)
        self._assignments: dict[Any, list[Operation]] = {}
        self._globals: dict[Operation, set[str]] = defaultdict(set)
        self._looked_at: Counter[Operation] = Counter()
        self._sorts: dict[Call, Any] = {}

    def changes(self, operation: Operation) -> bool:
        """Whether it has been seen to change its object, a file or a global."""
        return operation in self._changing[operation.receiver]

    def afresh(self, operation: Operation) -> Program:
        values, pick, sort = self._values, self._random.choice, operation.receiver
        program = Program(None, ()) if sort is None else self._start(sort)
        self._aim(program, operation)
        preparing, steps = self._preparing(operation), list(program.steps)
        count = pick([0, 0, 0, 1, 2, 3] if sort else [0, 0, 0, 0, 1]) if preparing and len(steps) < 3 else 0
        steps += [values.call(pick(preparing)) for _ in range(count)]
        call, compares = values.call(operation), operation.family.endswith(("equality", "ordering"))
        is_twin = operation.name.endswith("__hash__") or (compares and pick([False, False, True]))
        if is_twin and sort in operation.parameters[0].kinds:
            call = Call(operation, (Argument(operation.parameters[0], sort, program.subject),))
        if call.arguments[1:] and self._random.random() < 0.3:
            call = self._variations.related(call)
        return replace(program, steps=(*steps, call))

    def varied(self, entry: Entry, near: Sequence[tuple[Any, Any]] = ()) -> Program:
        """`near` picks out some of the comparisons that it made."""
        program, pick, share = entry.program, self._random.choice, self._random.random()
        self._aim(program, program.focus)
        if entry.variables and share < 0.2:
            name = pick(entry.variables)
            text = pick(["1", "true", self._values.texts.text(name.lower())[0]]).replace("\0", "")
            return replace(program, variables=tuple((dict(program.variables) | {name: text}).items()))
        if entry.missing and share < 0.3 and "/" not in (name := pick(entry.missing)):
            return replace(program, files=(*program.files, File(name, self._values.texts.document()[0])))
        if share > 0.7 and (preparing := self._preparing(program.focus)):
            steps, at = list(program.steps), self._random.randrange(len(program.steps))
            if share > 0.94 and at < len(steps) - 1:
                del steps[at]
            elif len(steps) < MOST_STEPS:
                steps.insert(pick([at, -1]), self._values.call(pick(preparing)))
            return replace(program, steps=tuple(steps))
        return self._variations.of(program, near or list(entry.near.values()))

    def followed(self, entry: Entry) -> Program:
        """With one more call, which may show what the last one did."""
        program = entry.program
        if program.subject is None and (sort := self._sorts.get(program.steps[-1])):
            program = replace(program, subject=program.steps[-1], steps=())
        else:
            sort = program.focus.receiver if self.changes(program.focus) else None
        if not sort or entry.raises or not (methods := self._catalog.methods(sort)):
            return self.varied(entry)
        self._aim(program, operation := self._random.choice(methods))
        return replace(program, steps=(*program.steps, self._values.call(operation)))

    def learn(self, entry: Entry, played: Played) -> Any:
        """From a program that returned. It gives the sort of its result, if that is the first such object made."""
        program, focus, result = entry.program, entry.program.focus, played.results[-1][1]
        for each in program.steps[-1].arguments if not entry.is_foreign else ():
            self._pool(each.parameter.worked, each)
        if type(result) is str and 2 < len(result) < 40 and self._player.runner.isolation.folder not in result:
            self._pool(self._values.texts.seen, result)
        if self._changes_state(program, played):
            self._changing[focus.receiver][focus] = None
            if focus.receiver and not entry.is_foreign:
                self._pool(self._histories[focus.receiver], program)
        is_one_expression = not (program.steps[1:] or program.files or program.variables or focus.is_statement)
        sort = self._catalog.sort_of(result) if is_one_expression and played.results[-1][0] == "{}" else None
        if not sort or not self._learn_maker(entry, sort) or sort in self._assignments:
            return None
        self._assignments[sort] = [*self._catalog.assignments(result)] if isinstance(sort, type) else []
        return sort

    def forget_foreign(self) -> None:
        """Once types are settled."""
        for sort, calls in self._values.makers.items():
            calls[:] = [each for each in calls if not is_foreign(Program(None, (each,)))] or calls
            self._histories[sort] = [each for each in self._histories[sort] if not is_foreign(each)]

    def _learn_maker(self, entry: Entry, sort: Any) -> bool:
        """Whether there is now a way to make such an object."""
        step, known = entry.program.steps[-1], self._values.makers[sort]
        maker, self._sorts[step] = replace(step, owner=entry.program.subject), sort
        is_roundabout = maker.owner is not None and any(not each.owner for each in known)
        if not (entry.is_foreign and known) and not is_roundabout and len(maker.calls) <= MOST_NESTED:
            self._pool(known, maker)
        return bool(known)

    def _start(self, sort: Any) -> Program:
        """An object, on which calls may have been made."""
        if self._histories[sort] and self._random.random() < 0.45:
            return self._random.choice(self._histories[sort])
        self._values.around = []
        if isinstance(sort, type):
            return Program(self._values.object_of(sort, 0, exactly=True), ())
        return Program(self._random.choice(self._values.makers[sort]), ())

    def _aim(self, program: Program, operation: Operation) -> None:
        self._values.around = []
        for each in program.arguments:
            self._values.remember(each.parameter.name, each.value)
        self._values.texts.hints = self._catalog.hints(operation)

    def _changes_state(self, program: Program, played: Played) -> bool:
        focus, is_alone = program.focus, not program.steps[1:]
        if is_alone:
            self._globals[focus] |= {each.name for each in played.run.changed}
        if self.changes(focus) or (is_alone and (played.run.changed or played.run.touched.writes)):
            return True
        self._looked_at[focus] += 1
        return bool(focus.receiver) and self._looked_at[focus] <= PURITY_TRIES and self._player.changes_subject(program)

    def _preparing(self, operation: Operation) -> list[Operation]:
        """What may come before it. Before a function, only what changes a global that it reads."""
        changing = list(self._changing[operation.receiver])
        if operation.receiver or not changing:
            return changing + (self._assignments.get(operation.receiver, []) if self.sets_attributes else [])
        reached = self._catalog.reader.reach(operation.function, None)
        names = {name for each in reached for name in each.__code__.co_names}
        return [each for each in changing if self._globals[each] & names]

    def _pool(self, pool: list[Any], item: Any) -> None:
        if len(pool) < POOL:
            pool.append(item)
        else:
            pool[self._random.randrange(POOL)] = item
