"""Whether Python must take its modules apart as the process ends, which costs an eighth of a small run.

qalab closes what it opens. Others' code may count on that step, as to write out a file that it left open.
"""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import suppress
from typing import NoReturn

is_needed = False


def need() -> None:
    """Called before a user's code or a third party's plug-in is loaded."""
    global is_needed
    is_needed = True


def exit_without(status: int) -> NoReturn:
    """End the process once its exit handlers have run. An exit handler may call it."""
    atexit.unregister(exit_without)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
