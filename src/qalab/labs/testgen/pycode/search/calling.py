"""Runs a piece of a test under a timer, and says what came of it."""

from __future__ import annotations

import asyncio
import dis
import inspect
import io
import signal
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from time import process_time
from types import SimpleNamespace, TracebackType
from typing import Any, NamedTuple

from qalab.labs.testgen.pycode.search.isolation import PRESENT, Isolation, Touched, World
from qalab.labs.testgen.pycode.search.probing import Probes
from qalab.labs.testgen.pycode.search.spelling import Names
from qalab.labs.testgen.pycode.search.state import Global, GlobalState

LONGEST_STREAM, FIRST_ITEMS = 40, 5
WAIT_SECONDS, IDLE_SECONDS = 0.8, 0.001
"""A run blocks when, in the first of these on the clock, it uses less than the second of the processor."""
ENTERED = "with"
"""The frame of a result that is only of use in a `with` statement."""
_RAISE = dis.opmap["RAISE_VARARGS"]
_PLAIN = {type(None), bool, int, float, str, bytes, list, tuple, dict, set}


class _OutOfTime(BaseException):
    """Not an Exception, so that the code under test does not catch it."""


@dataclass
class Run:
    """One run. It `hangs` if it used up its processor time, and also `blocks` if it only waited."""

    touched: Touched
    error: BaseException | None = None
    hangs: bool = False
    blocks: bool = False
    changed: frozenset[Global] = frozenset()

    @property
    def is_clean(self) -> bool:
        return self.error is None and not self.hangs and not self.touched.refusal


class _Log(NamedTuple):
    """Stands for `caplog`."""

    stream: io.StringIO

    @property
    def text(self) -> str:
        return self.stream.getvalue()


class Runner:
    """Time is processor time, so that a busy machine changes nothing. After a run, `probes` tells where it went."""

    def __init__(self, names: Names, isolation: Isolation, state: GlobalState, probes: Probes) -> None:
        self.names, self.isolation, self.probes, self._state = names, isolation, probes, state
        self._fixtures: dict[str, Any] = {
            "tmp_path": Path(isolation.folder),
            "capsys": SimpleNamespace(readouterr=self._printed),
        }
        self._fixtures["caplog"] = _Log(isolation.logged)
        self._run: Run | None = None
        self._last_look = 0.0
        self.waited, self.last_frame = 0.0, "{}"
        for kind in (signal.SIGVTALRM, signal.SIGALRM):
            signal.signal(kind, self._interrupt)

    def run(
        self,
        work: Callable[[dict[str, Any]], object],
        seconds: float,
        variables: Iterable[tuple[str, str]] = (),
        world: World = PRESENT,
    ) -> Run:
        """`work` is given the test's global names."""
        scope = self.names.scope | self._fixtures
        self.probes.hits.clear()
        self.probes.near.clear()
        run, self._last_look = Run(self.isolation.begin(world, variables)), -1.0
        try:
            try:
                self._run = run
                # Again and again, since a bare `except` can catch the first.
                signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.001)
                signal.setitimer(signal.ITIMER_REAL, WAIT_SECONDS, WAIT_SECONDS)
                work(scope)
            finally:
                self._run = None
        except BaseException as error:
            run.error = error
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        self.isolation.end()
        scope.clear()
        self.waited += 2 * WAIT_SECONDS if run.blocks else 0
        run.changed = frozenset(self._state.restore())
        return run

    def settled(self, value: Any) -> tuple[str, Any]:
        """What a lazy result comes to, with the frame around its expression that gets it.

        Where getting it raises, `last_frame` has the frame.
        """
        self.last_frame = "{}"
        if type(value) not in _PLAIN and inspect.isawaitable(value):
            self.last_frame = f"{self.names.module('asyncio')}.run({{}})"
            value = asyncio.run(value)  # type: ignore[arg-type]
        kind, frame = type(value), self.last_frame
        if kind in _PLAIN:
            return frame, value
        if hasattr(kind, "__anext__"):
            self.last_frame = f"{self.names.module('asyncio')}.run(collect({frame}))"
            value = asyncio.run(self.names.scope["collect"](value))
        elif kind.__module__ == "contextlib" and frame == "{}" and hasattr(kind, "__enter__"):
            self.last_frame = ENTERED
        elif kind.__module__ == "contextlib" and hasattr(kind, "__aenter__"):
            self.last_frame = f"{self.names.module('asyncio')}.run(enter({frame}))"
            value = asyncio.run(self.names.scope["enter"](value))
        elif hasattr(kind, "__next__") and hasattr(kind, "__iter__") and not hasattr(kind, "read"):
            self.last_frame = f"list({frame})"
            if len(value := list(islice(value, LONGEST_STREAM))) == LONGEST_STREAM:
                self.last_frame = f"list({self.names.member('itertools', 'islice')}({frame}, {FIRST_ITEMS}))"
                value = value[:FIRST_ITEMS]
        return self.last_frame, value

    def _printed(self) -> SimpleNamespace:
        return SimpleNamespace(out=self.isolation.printed.getvalue())

    def _interrupt(self, kind: int, _: object) -> None:
        last, self._last_look = self._last_look, process_time()
        if kind == signal.SIGALRM and self._last_look - last > IDLE_SECONDS:
            return  # It works, but gets little of a busy machine.
        if self._run:
            self._run.hangs, self._run.blocks = True, self._run.blocks or kind == signal.SIGALRM
            raise _OutOfTime


def origin(error: BaseException) -> tuple[TracebackType, bool]:
    """Where an exception began, and whether that was a `raise` statement."""
    last = error.__traceback__
    assert last
    while last.tb_next:
        last = last.tb_next
    return last, last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE
