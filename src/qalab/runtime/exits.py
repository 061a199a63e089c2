"""Keeps users' code from ending the process, which would look like a result."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn

_GUARDED_PROCESS: ContextVar[int | None] = ContextVar("guarded_process", default=None)
_exit_now = os._exit


class EndedEarly(RuntimeError):
    """Stands for a SystemExit that got as far as stopping a run."""


@contextmanager
def never_exiting() -> Iterator[None]:
    """Round a whole run: a plug-in's code runs on the run's own event loop, where a SystemExit stops everything."""
    try:
        yield
    except SystemExit as stop:
        raise EndedEarly(f"an agent or a check exited with status {stop.code}, which stopped the run") from stop


@contextmanager
def exit_raises() -> Iterator[None]:
    """Within it, and in the tasks and calls that inherit its context, `os._exit` raises SystemExit.

    Everywhere else, and in a forked child, `os._exit` works as ever. So it is never put back.
    """
    os._exit = _exit
    token = _GUARDED_PROCESS.set(os.getpid())
    try:
        yield
    finally:
        _GUARDED_PROCESS.reset(token)


def _exit(status: int) -> NoReturn:
    if _GUARDED_PROCESS.get() == os.getpid():
        raise SystemExit(status)
    _exit_now(status)
