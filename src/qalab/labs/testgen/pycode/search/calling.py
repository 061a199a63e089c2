"""Calls a function under a timer, and says what came of it."""

from __future__ import annotations

import inspect
import math
import signal
from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import islice
from typing import Any, Literal, NamedTuple

from qalab.labs.testgen.pycode.examples import Effect

LONGEST_STREAM = 100
TOLERANCE = 1e-5
WAIT_SECONDS = 2.0


class Result(NamedTuple):
    """`value` is what was returned, the exception, or the new value of the argument at `changed`."""

    effect: Effect | Literal["hangs"]
    value: Any = None
    frame: str = "{}"
    changed: int | None = None

    def matches(self, other: Result) -> bool:
        """Whether a test that expects this result passes on the other."""
        if self.effect == "raises":
            return other.effect == "raises" and isinstance(other.value, type(self.value))
        return self.effect == other.effect and is_close(self.value, other.value)


class _OutOfTime(BaseException):
    """Not an Exception, so that the code under test does not catch it."""


class Timed:
    """`seconds` is of processor time, so that a busy machine changes nothing."""

    def __init__(self, parameters: Sequence[inspect.Parameter], seconds: float) -> None:
        self._parameters, self.seconds = parameters, seconds
        self._is_running = self._ran_out = False
        self.changing: int | None = None
        """The argument that the function is known to change. It is what is checked, even where it stays the same."""
        for kind in (signal.SIGVTALRM, signal.SIGALRM):
            signal.signal(kind, self._interrupt)

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Result:
        given = deepcopy(arguments)
        self._ran_out = False
        try:
            try:
                self._is_running = True
                # Again and again, since a bare `except` can catch the first.
                signal.setitimer(signal.ITIMER_VIRTUAL, self.seconds, 0.001)
                signal.setitimer(signal.ITIMER_REAL, WAIT_SECONDS + 20 * self.seconds)
                result = self._settled(function, given)
            finally:
                self._is_running = False
        except BaseException as error:
            result = Result("raises", error)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        if self._ran_out:
            return Result("hangs")
        if result.effect == "returns" and result.value is None:
            for at, (before, after) in enumerate(zip(arguments, given, strict=True)):
                if at == self.changing or (isinstance(before, list | dict | set) and before != after):
                    return Result("changes", after, changed=at)
        return result

    def _settled(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Result:
        placed: list[Any] = []
        named = {}
        for parameter, value in zip(self._parameters, arguments, strict=True):
            if parameter.kind is parameter.KEYWORD_ONLY:
                named[parameter.name] = value
            else:
                placed += value if parameter.kind is parameter.VAR_POSITIONAL else [value]
        value = function(*placed, **named)
        if inspect.iscoroutine(value):
            import asyncio

            return Result("returns", asyncio.run(value), "asyncio.run({})")
        if hasattr(value, "__next__"):
            items = list(islice(value, LONGEST_STREAM))
            return Result("returns", items, "list({})") if len(items) < LONGEST_STREAM else Result("hangs")
        return Result("returns", value)

    def _interrupt(self, *_: object) -> None:
        if self._is_running:
            self._ran_out = True
            raise _OutOfTime


def is_close(first: Any, second: Any) -> bool:
    """As `==`, but for rounding in floats."""
    try:
        if first == second:
            return True
        if isinstance(first, float) or isinstance(second, float):
            return math.isclose(first, second, rel_tol=TOLERANCE, abs_tol=1e-11)
        if type(first) is type(second) is dict:
            return first.keys() == second.keys() and all(is_close(first[key], second[key]) for key in first)
        is_alike = type(first) is type(second) and isinstance(first, list | tuple) and len(first) == len(second)
        return is_alike and all(map(is_close, first, second))
    except Exception:  # Any class can define its own equality.
        return False
