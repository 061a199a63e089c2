"""What a process may save while it runs only qalab's code, which closes what it opens and leaves few cycles.

Others' code may count on Python to clean up: to close a client that it dropped, or write out a file that it left open.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

SELDOM, OFTEN = 400_000, 5000
"""New objects between garbage collections."""

has_others_code = False


def give_up() -> None:
    """Called before a user's code or a third party's plug-in is loaded."""
    global has_others_code
    has_others_code = True
    if gc.get_threshold()[0] == SELDOM:  # Any other setting is that of a program that calls qalab.
        _collect_again(OFTEN)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Round the making of many objects that will last, in a process that is not ours."""
    before = gc.get_threshold()[0]
    gc.set_threshold(before and SELDOM)  # Zero means never.
    try:
        yield
    finally:
        _collect_again(before)


@contextmanager
def collecting_less() -> Iterator[None]:
    """Round a run in a process that is not ours. At Python's own pace, collecting is a twentieth of grading."""
    before = gc.get_threshold()[0]
    is_raised = 0 < before < OFTEN
    if is_raised:
        gc.set_threshold(OFTEN)
    try:
        yield
    finally:
        if is_raised and gc.get_threshold()[0] == OFTEN:  # Else the user's code has set its own meanwhile.
            gc.set_threshold(before)


@contextmanager
def sparing_what_exists() -> Iterator[None]:
    """Round the collections by which pytest ends, which look for what tests left open and go through every module."""
    if is_spared := not has_others_code and not gc.get_freeze_count():
        gc.freeze()
    try:
        yield
    finally:
        if is_spared:
            gc.unfreeze()


def _collect_again(threshold: int) -> None:
    if not gc.get_freeze_count():  # This makes all objects old at once, or each generation would go through them.
        gc.freeze()
        gc.unfreeze()
    gc.set_threshold(threshold)


def exit_without_teardown(status: int) -> NoReturn:
    """An exit handler that runs the others and ends the process. Taking modules apart is a tenth of a small run."""
    atexit.unregister(exit_without_teardown)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
