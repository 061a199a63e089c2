"""Runs a program, and judges whether the way that it ended is behaviour or an accident."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from qalab.labs.testgen.pycode.search.calling import ENTERED, Run, Runner, origin
from qalab.labs.testgen.pycode.search.hints import CodeReader
from qalab.labs.testgen.pycode.search.isolation import PRESENT, World
from qalab.labs.testgen.pycode.search.programs import Call, Operation, Program, leaves
from qalab.labs.testgen.pycode.search.spelling import Place, Script
from qalab.labs.testgen.pycode.search.state import state_of

FIRST_SECONDS, USUAL_SECONDS = 0.25, 0.02
_ACCIDENTS = (TypeError, AttributeError, NameError, AssertionError, RecursionError, MemoryError, PermissionError)
_UNSUPPORTED = re.compile(r"unsupported operand|not supported between")
_LOOKING_UP = re.compile(r".*\.(__getitem__|__delitem__|__next__|pop\w*|remove|index|peek\w*)")


@dataclass
class Played:
    """`results` has a frame and a result for each step that ended. The last step began at `hits[start]`."""

    text: str
    run: Run = field(init=False)
    results: list[tuple[str, Any]] = field(default_factory=list)
    hits: list[int] = field(default_factory=list)
    start: int = 0
    is_set_up: bool = False
    warned: int = 0


class Player:
    """Once an operation is known to be quick, a call of it that takes far longer is not waited for."""

    def __init__(self, runner: Runner, reader: CodeReader) -> None:
        self.runner, self._reader = runner, reader
        self._quick: set[Operation] = set()

    def script(self, named: Collection[Place] = ()) -> Script:
        return Script(self.runner.names, self.runner.isolation.folder, named)

    def write(self, program: Program, script: Script) -> str:
        subject = script.set_up(program)
        script.lines.append("_begin()")
        for at, step in enumerate(program.steps):
            text = script.call(step, subject, at)
            script.lines.append(f"{text}\n_step(None)" if step.operation.is_statement else f"_step({text})")
        return "\n".join(script.lines)

    def play(
        self,
        program: Program,
        text: str,
        look: Callable[[Any, dict[str, Any]], Any] = lambda value, _: value,
        finish: Callable[[dict[str, Any]], object] = bool,
        world: World = PRESENT,
    ) -> Played:
        """`look` is shown each result while it is still fresh, and what it returns is kept in its place."""
        played, runner = Played(text), self.runner
        hits, code = runner.probes.hits, compile(text, "<test>", "exec")

        def begin() -> None:
            played.is_set_up, runner.last_frame = True, "{}"
            if len(played.results) < len(program.steps) and (touched := runner.isolation.touched):
                played.start, played.warned, touched.writes = len(hits), len(touched.warnings), False

        def work(scope: dict[str, Any]) -> None:
            def step(value: Any) -> None:
                is_entered = program.steps[len(played.results)].operation.name.endswith(".__enter__")
                frame, value = (ENTERED, value) if is_entered else runner.settled(value)
                if frame == ENTERED:
                    with value as entered:
                        value = look(Written.into(entered) or entered, scope)
                else:
                    value = look(value, scope)
                played.results.append((frame, value))
                begin()

            scope.update(_step=step, _begin=begin)
            exec(code, scope)
            finish(scope)

        played.run = runner.run(work, self.seconds(program), program.variables, world)
        played.hits = hits[:100_000]
        if played.run.is_clean:
            self._quick.add(program.focus)
        return played

    def changes_subject(self, program: Program) -> bool:
        """Whether the last step changes the object that it is on."""
        script, states = self.script(), []
        text = self.write(program, script)
        for lines in (text, "\n".join(script.lines[:-1])):
            self.play(program, lines, finish=lambda scope: states.append(state_of(scope[script.variables[-1, ""]])))
        return len(states) == 2 and states[0] != states[1]

    def seconds(self, program: Program) -> float:
        return USUAL_SECONDS if program.focus in self._quick else FIRST_SECONDS

    def is_meant(self, error: BaseException, program: Program) -> bool:
        """Whether the last call itself raised it, and on purpose."""
        if not self._is_deliberate(error, program.focus):
            return False
        frame, values = self.runner.last_frame, [each.value for each in program.steps[-1].arguments]
        inner = [Program(None, (each,)) for each in leaves(values) if isinstance(each, Call)]
        is_its_own = all(self.play(each, self.write(each, self.script())).run.is_clean for each in inner)
        self.runner.last_frame = frame
        return is_its_own

    def _is_deliberate(self, error: BaseException, operation: Operation) -> bool:
        """It comes from the package's own `raise`, or is what the operation is known for. Any other shows only that
        the input does not fit.
        """
        if not isinstance(error, Exception | SystemExit) or not error.__traceback__:
            return False
        last, is_raised = origin(error)
        file, home = last.tb_frame.f_code.co_filename, last.tb_frame.f_globals.get("__name__")
        if (is_raised or isinstance(error, SystemExit)) and file == self._reader.module.__file__:
            # A bare `assert` states what the code takes for granted, and is no part of its behaviour.
            return not (isinstance(error, AssertionError) and not error.args)
        if file == "<test>" and isinstance(error, TypeError):
            return operation.is_subject and bool(_UNSUPPORTED.search(str(error)))
        if isinstance(error, _ACCIDENTS):
            return False
        if is_raised and self._reader.is_own(sys.modules.get(str(home))):
            return True
        is_documented = type(error).__name__ in (getattr(operation.function, "__doc__", None) or "")
        is_lookup = isinstance(error, LookupError | StopIteration) and _LOOKING_UP.fullmatch(operation.name)
        return is_documented or bool(is_lookup) or type(error) in (FileNotFoundError, FileExistsError)


@dataclass(frozen=True)
class Written:
    """A file that a `with` statement gave, and the statement by which the test writes to it."""

    statement: str

    @staticmethod
    def into(file: Any) -> Written | None:
        if not isinstance(file, io.IOBase) or not file.writable():
            return None
        text = "hello" if isinstance(file, io.TextIOBase) else b"hello"
        file.write(text)
        return Written(f"{{}}.write({text!r})")
