"""Turns a program into the statements of a test: it asserts what the calls give and change, in every world."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import process_time
from types import CodeType
from typing import Any, NamedTuple

from qalab.labs.testgen.pycode.naming import snake
from qalab.labs.testgen.pycode.search.calling import ENTERED, Run, origin
from qalab.labs.testgen.pycode.search.entries import Entry
from qalab.labs.testgen.pycode.search.guard import Guard
from qalab.labs.testgen.pycode.search.hints import CodeReader
from qalab.labs.testgen.pycode.search.isolation import World
from qalab.labs.testgen.pycode.search.observing import Observer, View
from qalab.labs.testgen.pycode.search.playing import Player, Written
from qalab.labs.testgen.pycode.search.programs import Call, Operation, Program, Stream
from qalab.labs.testgen.pycode.search.spelling import Place, Script, operand

FEW_WORLDS, MANY_WORLDS = 3, 20
"""The many are for code that reads the date or draws lots, whose result may be the same by chance."""
LONGEST_INLINE = 70
SURROUNDINGS: Place = (-2, "")
_SUBJECT: Place = (-1, "")
_NOTHING = ("None", "0", "[]", "''", "()", "{}", "set()", "-1")
_QUOTED = re.compile(r"(?<=tmp_path / )'[^']*'")
_WORDS = re.compile(r"[A-Za-z][\w ,'/-]{5,}\w")


class Check(NamedTuple):
    """An assertion `about` a step's result, by its number, or about a variable. With no `expected` it is a statement,
    or, if its view is the bare value, says that the result is the subject itself.
    """

    about: int | Place
    view: str
    expected: str | None


@dataclass(frozen=True)
class Observation:
    """What a program did. `raises` is the arguments of `pytest.raises`, and `warns` that of `pytest.warns`."""

    frames: tuple[str, ...]
    checks: tuple[Check, ...]
    raises: str | None = None
    warns: str | None = None
    path: tuple[int, ...] = field(default=(), compare=False)
    varies: bool = field(default=False, compare=False)


@dataclass(eq=False)
class Case:
    """A piece of a test that has been seen to pass. `points` are all that it passes, its assertions included."""

    entry: Entry
    observation: Observation
    statements: list[str]
    code: CodeType
    run: Run
    points: frozenset[int]
    seconds: float

    @cached_property
    def cost(self) -> float:
        told = [len(each.expected or "") for each in self.observation.checks if isinstance(each.about, int)]
        is_mute = not self.observation.raises and all(each.expected == "None" for each in self.observation.checks)
        dullness = 25 if is_mute else 12 if self.gives_nothing else 0
        return self.entry.cost + min(told, default=0) / 4 + dullness + (80 if self.is_vague else 0)

    @property
    def is_vague(self) -> bool:
        """Whether its result was too long or too strange to state."""
        return any(each.view.startswith(("len(", "{}[:", "isinstance(")) for each in self.observation.checks[:1])

    @property
    def gives_nothing(self) -> bool:
        return any(each.expected in _NOTHING for each in self.observation.checks[:1])


class Recorder:
    """`unsteady` gathers the programs whose results differ from run to run."""

    def __init__(self, player: Player, reader: CodeReader, guard: Guard) -> None:
        self._player, self._reader, self._guard = player, reader, guard
        self._observer = Observer(player.script(), reader, player.runner.isolation)
        self.unsteady: list[Program] = []
        self.recorded: list[Case] = []

    def record(self, entry: Entry, *, thoroughly: bool = True) -> Case | None:
        """None if no test can hold it."""
        with self._guard:
            if not (seen := self._observe(entry.program, World())):
                return None
            for number in range(1, (MANY_WORLDS if seen.varies else FEW_WORLDS) + 1 if thoroughly else 0):
                other = self._observe(entry.program, World(number))
                steady = tuple(each for each in seen.checks if other and each in other.checks)
                is_alike = other and (other.frames, other.raises, other.warns) == (seen.frames, seen.raises, seen.warns)
                if not is_alike or (seen.checks[:1] != steady[:1] and len(steady) < 2):
                    self.unsteady.append(entry.program)
                    return None
                seen = replace(seen, checks=steady)
            case = self.case(entry, seen)
            if case and thoroughly:
                self.recorded.append(case)
            return case
        return None

    def record_like(self, entry: Entry, model: Case) -> Case | None:
        """With the assertions that `model` kept, for a program that differs from its only in the names of files."""
        if not (case := self.record(entry)) or not model.points <= case.points:
            return None
        kept = {(each.about, _QUOTED.sub("", each.view)) for each in model.observation.checks}
        checks = tuple(each for each in case.observation.checks if (each.about, _QUOTED.sub("", each.view)) in kept)
        return self.case(entry, replace(case.observation, checks=checks)) if len(checks) >= len(kept) else None

    def case(self, entry: Entry, observation: Observation) -> Case | None:
        """None unless the very text passes."""
        statements = self._statements(entry.program, observation)
        code, began = compile("\n".join(statements), "<test>", "exec"), process_time()
        run = self.replay(entry.program, code, self._player.seconds(entry.program))
        points = frozenset(self._player.runner.probes.hits)
        return Case(entry, observation, statements, code, run, points, process_time() - began) if run.is_clean else None

    def replay(self, program: Program, code: CodeType, seconds: float) -> Run:
        return self._player.runner.run(lambda scope: exec(code, scope), seconds, program.variables)

    def _observe(self, program: Program, world: World) -> Observation | None:
        last, player = len(program.steps) - 1, self._player
        calls = {-1: program.subject, last: program.steps[-1]}
        named = {(at, e.parameter.name) for at, call in calls.items() if call for e in call.arguments if _can_change(e)}
        script, state = player.script(named), dict[Place, list[View]]()
        text = player.write(program, script)

        def look(value: Any, scope: dict[str, Any]) -> list[tuple[str, str | None]]:
            if isinstance(value, Written):
                return [(value.statement, None)]
            if value is not None and value is scope.get(script.variables.get(_SUBJECT, "")):
                return [("{}", None)]
            is_listing = getattr(player.runner.isolation.touched, "lists", False)
            views = [_in_order(each) if is_listing else each for each in self._observer.views(value)]
            return [*(views or self._of_its_class(value))]

        played = player.play(program, text, look, lambda scope: self._state(script, scope, state), world)
        run, raises = played.run, None
        if run.hangs or run.touched.refusal:
            return None
        if run.error:
            if len(played.results) != last or not played.is_set_up or not player.is_meant(run.error, program):
                return None
            raises = self._raises(run.error)
        results = [
            [Check(at, *view) for view in views if view != ("{}", "None")]
            for at, (_, views) in enumerate(played.results)
        ]
        checks = [] if raises else results.pop()
        checks[1:] = sorted(checks[1:], key=lambda each: each.expected in (*_NOTHING, "False"))
        if checks[1:] and program.focus.builds and str(checks[0].expected).startswith(program.focus.name):
            del checks[0]  # It would only repeat the call.
        if not raises and played.results[-1][1] == [("{}", "None")] and self._gives_values(program.focus):
            checks = [Check(last, "{}", "None")]
        if not raises and any(state.values()):
            checks += self._changes(program, script, state, world)
            checks = checks or [Check(_SUBJECT, *each) for each in state.get(_SUBJECT, ())][:2]
        if not raises and not any(each.expected or each.view == "{}" for each in checks):
            if played.results[-1][1] != [("{}", "None")] or program.focus.is_statement:
                return None
            checks = [Check(last, "{}", "None")]
        if program.focus.name.endswith("__hash__") and checks[:1] == [Check(last, "{}", "False")]:
            return None  # Nothing promises that unequal objects have other hashes.
        frames = tuple(frame for frame, _ in played.results)
        if raises:  # A generator raises only when it is used.
            frames += (self._lazy_frame(program),)
        warnings = run.touched.warnings[played.warned :]
        return Observation(
            frames=frames,
            checks=(*checks, *(own[0] for own in results if own)),
            raises=raises,
            warns=player.runner.names.of(warnings[0]) if warnings and warnings[0] is not ResourceWarning else None,
            path=tuple(played.hits[played.start :][:300]),
            varies=run.touched.varies,
        )

    def _state(self, script: Script, scope: dict[str, Any], state: dict[Place, list[View]]) -> None:
        isolation = self._player.runner.isolation
        touched, hits = isolation.touched, self._player.runner.probes.hits
        assert touched
        around = list(self._observer.files(isolation.folder).values()) if touched.paths else []
        around += self._observer.variables() if touched.environment or os.environ else []
        if printed := isolation.printed.getvalue():
            around += [
                (view.format("capsys.readouterr().out"), text) for view, text in self._observer.views(printed)[:1]
            ]
        levels = [each for each in ("WARNING", "ERROR") if each in isolation.logged.getvalue()]
        around += [(f"{each!r} in caplog.text", "True") for each in levels]
        passed = len(hits)
        state |= {place: self._observer.views(scope[name]) for place, name in script.variables.items() if name in scope}
        state[SURROUNDINGS] = around
        del hits[passed:]

    def _changes(
        self, program: Program, script: Script, after: dict[Place, list[View]], world: World
    ) -> Iterator[Check]:
        """Against a run that stops short of the last call, since looking at an object can change it."""
        before: dict[Place, list[View]] = {}
        shorter = "\n".join(script.lines[:-1])
        self._player.play(program, shorter, finish=lambda scope: self._state(script, scope, before), world=world)
        for place, views in after.items():
            yield from (Check(place, *view) for view in views if view not in before.get(place, views))
        files = {view.rpartition(".")[0] for view, _ in after[SURROUNDINGS]}
        for view, _ in before.get(SURROUNDINGS, ()):
            if view.startswith("(tmp_path") and (path := view.rpartition(".")[0]) not in files:
                yield Check(SURROUNDINGS, f"{path}.exists()", "False")

    def _gives_values(self, operation: Operation) -> bool:
        node = self._reader.node(operation.function)
        returned = (each.value for each in ast.walk(node) if isinstance(each, ast.Return)) if node else ()
        return not operation.is_statement and any(returned)

    def _of_its_class(self, value: Any) -> Iterator[View]:
        if self._reader.is_own(type(value)) and "<" not in type(value).__qualname__:
            yield f"isinstance({{}}, {self._player.runner.names.of(type(value))})", "True"

    def _lazy_frame(self, program: Program) -> str:
        """The frame of a last step that raised."""
        if program.focus.is_statement:
            return "{}"
        if program.focus.name.endswith(".__enter__"):
            return ENTERED
        return self._player.runner.last_frame

    def _raises(self, error: BaseException) -> str:
        """With the longest run of words that the `raise` statement itself holds."""
        name, (last, is_raised) = self._player.runner.names.of(type(error)), origin(error)
        is_own = is_raised and self._reader.is_own(sys.modules.get(last.tb_frame.f_globals.get("__name__", "")))
        texts = self._reader.texts_near(last.tb_frame.f_code.co_filename, last.tb_lineno) if is_own else []
        try:
            message = str(error)
        except Exception:  # Any class can define its own text.
            return name
        runs = [
            run for text in texts for run in _WORDS.findall(re.sub(r"%[-.\d]*\w|\{.*?\}", "%", text)) if run in message
        ]
        words = " ".join(max(runs, key=len, default="").split(" ")[:7]).rstrip(" ,")
        return f"{name}, match={words!r}" if words else name

    def _statements(self, program: Program, seen: Observation) -> list[str]:
        places = {each.about for each in seen.checks if isinstance(each.about, tuple)}
        script, last = self._player.script(places), len(program.steps) - 1
        is_used_once = last == 0 and _SUBJECT not in places and all(each.expected for each in seen.checks)
        is_plain = "match=" in seen.raises if seen.raises else not program.focus.is_statement
        if inline := bool(program.subject) and is_used_once and is_plain and "in place" not in program.focus.family:
            trial = self._player.script()
            inline = len(trial.call(program.steps[0], trial.set_up(program, inline=True))) <= LONGEST_INLINE
        subject = script.set_up(program, inline=inline)
        for at, (step, frame) in enumerate(zip(program.steps, seen.frames, strict=True)):
            text = script.call(step, subject, at)
            lines = _step_lines(step, text, frame, [each for each in seen.checks if each.about == at], subject, script)
            if at == last and seen.raises:
                lines = [_within(f"pytest.raises({seen.raises})", lines)]
            if at == last and seen.warns:
                lines = [_within(f"pytest.warns({seen.warns})", lines[:1]), *lines[1:]]
            script.lines += lines
        for about, view, expected in seen.checks:
            if isinstance(about, tuple):
                script.lines.append(_assertion(view.format(script.variables.get(about)), expected or ""))
        return script.lines


def _step_lines(step: Call, text: str, frame: str, checks: list[Check], subject: str, script: Script) -> list[str]:
    def line(value: str, view: str, expected: str | None) -> str:
        if expected:
            return _assertion(view.format(value), expected)
        return f"assert {value} is {subject}" if view == "{}" else view.format(value)

    def lines(value: str) -> list[str]:
        return [line(value, each.view, each.expected) for each in checks]

    if frame == ENTERED:
        return [_within(f"{text} as result" if checks else text, lines("result") or ["pass"])]
    text = frame.format(text[5:-1] if frame == "list({})" and step.operation.name.endswith(".__iter__") else text)
    bare = operand(step, text) if frame == "{}" else text
    if len(checks) == 1 and checks[0].view == "{}" and bare != text and checks[0].expected in ("True", "False"):
        if checks[0].expected == "False" and step.operation.name.endswith("__contains__") and text.count(" in ") == 1:
            return [f"assert {text.replace(' in ', ' not in ')}"]
        return [f"assert {text}" if checks[0].expected == "True" else f"assert not {bare}"]
    if len(checks) == 1:
        is_arithmetic = checks[0].view == "{}" and step.operation.family.endswith("operators")
        return lines(text if is_arithmetic or "({})" in checks[0].view else bare)
    if not checks:
        return [text]
    built = step.operation.builds
    name = script.free_name(snake(built.__name__)) if built else "result"
    return [f"{name} = {text}", *lines(name)]


def _assertion(value: str, expected: str) -> str:
    if value.startswith(("isinstance(", "(tmp_path", "'")) and expected in ("True", "False"):
        return f"assert {value}" if expected == "True" else f"assert not {value}"
    return f"assert {value} {'is' if expected in ('True', 'False', 'None') else '=='} {expected}"


def _within(manager: str, lines: list[str]) -> str:
    return "\n    ".join([f"with {manager}:", *"\n".join(lines).split("\n")])


def _in_order(view: View) -> View:
    """For what comes from the listing of a folder."""
    try:
        items = ast.parse(view[1], mode="eval").body
        texts = [ast.unparse(each) for each in items.elts] if isinstance(items, ast.List) else []
    except SyntaxError:
        return view
    return (f"sorted({view[0]})", f"[{', '.join(sorted(texts))}]") if texts else view


def _can_change(argument: Any) -> bool:
    return type(argument.value) in (list, dict, set, Call, Stream) and not argument.parameter.is_starred
