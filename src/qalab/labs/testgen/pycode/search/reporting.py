"""Puts the chosen cases as examples for the writer, and says why each function that has no test has none."""

from __future__ import annotations

import ast
import re
import sys
import time
from collections.abc import Iterator, Sequence
from types import CodeType, ModuleType

from qalab.labs.testgen.pycode.examples import Example, Findings, Suspicion
from qalab.labs.testgen.pycode.search.calling import Run
from qalab.labs.testgen.pycode.search.exploring import Explorer
from qalab.labs.testgen.pycode.search.hints import CodeReader
from qalab.labs.testgen.pycode.search.isolation import FIXED_TIME, SEED
from qalab.labs.testgen.pycode.search.playing import Player
from qalab.labs.testgen.pycode.search.programs import Program
from qalab.labs.testgen.pycode.search.recording import Case, Recorder
from qalab.labs.testgen.pycode.search.state import Global
from qalab.labs.testgen.pycode.source import Function, Source

PATIENT_SECONDS = 0.3


class Reporter:
    """`suspicions` gathers the suspected bugs, and `fixture` is the text of one that every test needs."""

    def __init__(
        self, source: Source, explorer: Explorer, recorder: Recorder, player: Player, reader: CodeReader
    ) -> None:
        self._source, self._explorer, self._recorder, self._player = source, explorer, recorder, player
        self._reader, self._names, self._points = reader, player.runner.names, player.runner.probes.points
        self.suspicions: list[Suspicion] = []
        self.fixture: str | None = None

    def findings(self, cases: Sequence[Case], *, is_last: bool = False) -> Findings:
        def place(case: Case) -> tuple[int, int, float]:
            focus = case.entry.program.focus
            owner = focus.builds or focus.receiver
            line = getattr(self._reader.node(focus.function), "lineno", 0) if focus.is_subject else 10**6
            return self._line_of(getattr(owner, "__name__", focus.name)) or line, line, case.cost

        examples = tuple(map(self._example, sorted(cases, key=place)))
        notes = (*self._untested(cases), *(self._endless() if is_last else ()))
        return Findings(examples, tuple(self.suspicions), notes, dict(self._names.imports), self.fixture)

    def _line_of(self, name: str) -> int:
        first = name.partition(".")[0]
        return next((node.lineno for node in self._source.tree.body if getattr(node, "name", None) == first), 0)

    def _example(self, case: Case) -> Example:
        program, claim, touched = case.entry.program, case.entry.claim, case.run.touched
        focus, seen = program.focus, case.observation
        node = self._reader.node(focus.function)
        turns = {at: self._points[at] for at in seen.path if self._points[at].kind in ("branch", "condition")}
        # A condition that went both ways says nothing of the input.
        steady = [
            p for at, p in turns.items() if at + (-1 if p.outcome else 1) not in turns and isinstance(p.node, ast.expr)
        ]
        own = [p for p in steady if node and p.function == node.lineno]
        deeper = [p for p in steady if p not in own][:20]
        if seen.raises:  # The last condition led to the `raise`, if that is the function's own.
            last = [p for at in seen.path if (p := self._points[at]).kind != "side"][-6:]
            own = [p for p in last if p.kind != "statement" and isinstance(p.node, ast.expr)][-2:]
            own = own if node and last and all(p.function == node.lineno for p in (*own, last[-1])) else []
        names = re.findall(r"tmp_path / '([^']*)'", "\n".join(case.statements)) if touched.paths else []
        maker = program.subject if isinstance(focus.receiver, CodeType) else None
        while maker and maker.owner and isinstance(maker.operation.receiver, CodeType):
            maker = maker.owner
        subject = maker.operation.name if maker else focus.name  # A function that was made goes by its maker's name.
        changed = [each.view for each in seen.checks if isinstance(each.about, tuple)]
        return Example(
            subject=subject,
            family=focus.family or subject,
            statements=tuple(case.statements),
            set_up=tuple(self._set_up(case.run)),
            decorator=self._environment(program) if touched.environment else None,
            builds=bool(focus.builds),
            raises=seen.raises,
            gives=seen.checks[0].expected if seen.checks and seen.checks[0].view == "{}" and not changed else None,
            conditions=tuple((ast.unparse(each.node), each.outcome) for each in own if _is_telling(each.node, node)),
            deeper_conditions=tuple(
                (ast.unparse(each.node), each.outcome) for each in deeper if _is_telling(each.node, None)
            ),
            files=tuple(sorted({name.partition("/")[0] for name in names})),
            is_harmless=bool(seen.raises) or not self._explorer.composer.changes(focus),
            setting=tuple(_setting(program)),
            options=tuple(each.parameter.name for each in program.steps[-1].arguments if each.parameter.is_optional),
            summary=(ast.get_docstring(node) or "").partition("\n\n")[0][:200] if node and not focus.builds else "",
            stated_by=claim.by if claim and not claim.is_disputed else None,
            disputed=claim.expected if claim and claim.is_disputed else None,
        )

    def _set_up(self, run: Run) -> Iterator[str]:
        """The statements that give a test the surroundings in which its case ran."""
        touched = run.touched
        if touched.working_folder:
            yield "monkeypatch.chdir(tmp_path)"
        if touched.home:
            yield "monkeypatch.setenv('HOME', str(tmp_path))"
        if touched.temporary_folder:
            yield f"monkeypatch.setattr({self._names.module('tempfile')}, 'tempdir', str(tmp_path))"
        if touched.draws:
            yield f"{self._names.module('random')}.seed({SEED})"
        yield from sorted(set(map(self._fixed_clock, touched.clock_readers)))
        yield from sorted(line for each in run.changed for line in self._shielded(each))

    def _environment(self, program: Program) -> str:
        os, mock = self._names.module("os"), self._names.module("unittest.mock")
        given = f"{dict(program.variables)!r}, " if program.variables else ""
        return f"@{mock}.patch.dict({os}.environ, {given}clear=True)"

    def _fixed_clock(self, reader: str) -> str:
        """A module that has imported the function itself is not reached by a change to `time`."""
        holder = reader if vars(sys.modules[reader]).get("time") is time.time else "time"
        return f"monkeypatch.setattr({self._names.module(holder)}, 'time', lambda: {FIXED_TIME:_})"

    def _shielded(self, changed: Global) -> Iterator[str]:
        """The test works on a copy of the global that it changes."""
        owner, names = changed.owner, self._names
        if not isinstance(owner, ModuleType) and "<" in owner.__qualname__:
            return
        holder = names.module(owner.__name__) if isinstance(owner, ModuleType) else names.of(owner)
        value = f"{holder}.{changed.name}"
        if changed.is_within:
            value = f"{names.module('copy')}.{'deepcopy' if changed.is_deep else 'copy'}({value})"
        yield f"monkeypatch.setattr({holder}, {changed.name!r}, {value})"

    def _untested(self, cases: Sequence[Case]) -> Iterator[str]:
        entered = {self._points[at].function for case in (*cases, *self._recorder.recorded) for at in case.points}
        with_code = {point.function for point in self._points if point.kind == "statement"}
        for name, node in _named_functions(self._source):
            if node.lineno in with_code - entered and not _is_stub(node):
                yield f"{name} has no test: {self._why(name, node)}."

    def _why(self, name: str, node: Function) -> str:
        explorer, owner = self._explorer, name.rpartition(".")[0]
        own = [each for each in explorer.known if self._reader.node(each.function) is node or each.name == name]
        if any(each.focus in own for each in self._recorder.unsteady):
            return "its result changes with the date, the time zone, the machine or by chance"
        if any(self._points[at].function == node.lineno for at in explorer.covered):
            return "the search found nothing to assert of its result"
        if troubles := [pair for each in own for pair in explorer.troubles[each].items()]:
            trouble = max(troubles, key=lambda pair: pair[1])[0]
            took_none = "took no input that the search made, and mostly " if trouble.startswith("raised") else ""
            return f"it {took_none}{trouble}"
        if any(each.name in explorer.barred for each in own):
            return "it ended the whole process"
        if any(explorer.tries[each] for each in own):
            return "the search could not make its arguments"
        if own:
            return "the time ran out"
        built = {kind.__name__ for each in explorer.known for kind in getattr(each.receiver, "__mro__", ())}
        if owner and owner not in built:
            return f"the search could not build an object of {owner}"
        return "no public call that the search made leads to it"

    def _endless(self) -> Iterator[str]:
        """A note on the shortest call that ran out of time, if far more time does not end it."""

        def text(program: Program) -> str:
            return self._player.script().call(program.steps[-1])

        single = (each for each in self._explorer.endless if len(each.steps) == 1)
        if program := min(single, key=lambda each: len(text(each)), default=None):
            code = compile(text(program), "<test>", "exec")
            if self._recorder.replay(program, code, PATIENT_SECONDS).hangs:
                yield f"{text(program)} was stopped before it ended, and may never end. No test has that input."


def _named_functions(source: Source) -> Iterator[tuple[str, Function]]:
    for node in source.definitions():
        if isinstance(node, Function):
            yield node.name, node
        else:
            yield from ((f"{node.name}.{each.name}", each) for each in node.body if isinstance(each, Function))


def _setting(program: Program) -> Iterator[str]:
    for step in program.steps[-2:-1]:
        name = step.operation.name.rpartition(".")[2]
        yield f"after {step.operation.family.rpartition('.')[2] if name.endswith('__') else name}"
    yield from (f"with {name} set" for name, _ in program.variables)
    yield from (f"with {each.name} present" for each in program.files)


def _is_telling(condition: ast.expr, function: Function | None) -> bool:
    """A local variable of a letter or two means nothing outside its function."""
    parameters = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)} if function else set()
    return all(
        len(each.id) > 2 or each.id in parameters
        for each in ast.walk(condition)
        if isinstance(each, ast.Name) and each.id != "os"
    )


def _is_stub(node: Function) -> bool:
    values = (each.value if isinstance(each, ast.Expr) else each for each in node.body)
    return all(isinstance(each, ast.Pass | ast.Constant) for each in values)
