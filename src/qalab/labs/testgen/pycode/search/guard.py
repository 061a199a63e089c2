"""Keeps the search going where a piece of the user's code behaves as nothing in the search foresaw."""

from __future__ import annotations

import traceback
from types import TracebackType

from qalab.labs.testgen.pycode.search.spelling import Unspellable
from qalab.sandbox.server import Emit

MOST_TOLD = 10


class Guard:
    """A context that gives up only the work within it. Any object can redefine how it is compared, shown or looked at,
    so that reading it may raise anything. The first few such errors are told, for the log.
    """

    def __init__(self, emit: Emit) -> None:
        self._emit, self._told = emit, set[str]()

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> bool:
        if isinstance(error, Exception) and not isinstance(error, Unspellable) and len(self._told) < MOST_TOLD:
            where = "".join(traceback.format_tb(trace)[-3:])
            if where not in self._told:
                self._told.add(where)
                self._emit({"passed_over": f"{where}{type(error).__name__}: {error.args!r:.200}"})
        return isinstance(error, Exception)
