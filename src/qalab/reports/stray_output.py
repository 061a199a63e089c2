"""Takes over standard error, so that what an agent, its children or a library prints passes through qalab."""

from __future__ import annotations

import os
import re
import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO

from qalab.config.settings import known_secrets
from qalab.reports.console import printable
from qalab.runtime.ci_commands import without_commands
from qalab.runtime.redaction import Redactor

SECONDS_TO_DRAIN = 10
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SET_BY_CI = ("CI", "GITHUB_ACTIONS", "TF_BUILD", "TEAMCITY_VERSION")


class Relay:
    """Gives each line of standard error to `tell`.

    It swaps the descriptor and not `sys.stderr`, so that it hears C code and child processes too.
    """

    def __init__(self, tell: Callable[[str], None]) -> None:
        reading, self._writing = os.pipe()
        # A child that outlives the run may hold the pipe open, so a place in it has to be announced.
        self._mark, self._reached = f"{secrets.token_hex()}\n".encode(), threading.Event()
        threading.Thread(target=self._relay, args=(reading, tell), daemon=True).start()
        os.dup2(self._writing, 2)

    def drain(self) -> None:
        """Wait until all that was printed has been told."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        self._reached.clear()
        os.write(self._writing, self._mark)
        self._reached.wait(SECONDS_TO_DRAIN)

    def close(self, real: int) -> None:
        """`real` is a copy of the descriptor that standard error had."""
        self.drain()
        if os.path.sameopenfile(1, self._writing):  # An agent that timed out may still print from its thread.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(real, 2)
        os.close(self._writing)

    def _relay(self, reading: int, tell: Callable[[str], None]) -> None:
        with os.fdopen(reading, "rb") as pipe:
            for line in pipe:
                if said := line.removesuffix(self._mark):
                    with suppress(OSError, ValueError):  # Or whoever prints would wait for ever on a full pipe.
                        tell(said.decode(errors="replace").rstrip())
                if line.endswith(self._mark):
                    self._reached.set()


def own_copy_of_stderr() -> TextIO | None:
    """None when the caller has put its own stream in place."""
    if sys.stderr is not sys.__stderr__:
        return None
    return os.fdopen(os.dup(2), "w", encoding="utf-8", errors="replace")


def is_watched_by_a_person() -> bool:
    """Then nothing is relayed, so that bars and a debugger's prompt work."""
    return os.isatty(0) and os.isatty(2) and not any(map(os.environ.get, _SET_BY_CI))


def telling(stream: TextIO) -> Callable[[str], None]:
    """Writes a line as plain text, with no secret and no command."""
    redactor = Redactor(known_secrets())

    def tell(line: str) -> None:
        print(without_commands(printable(redactor.text(_COLOUR.sub("", line)))), file=stream, flush=True)

    return tell


@contextmanager
def prints_made_safe() -> Iterator[None]:
    """For a run inside another program: both streams go to standard error meanwhile, and are then put back."""
    if is_watched_by_a_person() and sys.stderr is sys.__stderr__:
        yield
        return
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w") as out, os.fdopen(os.dup(2), "w", encoding="utf-8", errors="replace") as err:
        relay = Relay(telling(err if sys.stderr is sys.__stderr__ else sys.stderr))
        os.dup2(2, 1)
        # Never closed, since an agent's logger may keep it.
        stream = os.fdopen(2, "w", buffering=1, encoding="utf-8", errors="replace", closefd=False)
        with redirect_stdout(stream), redirect_stderr(stream):
            try:
                yield
            finally:
                if sys.__stdout__:
                    sys.__stdout__.flush()
                os.dup2(out.fileno(), 1)
                relay.close(err.fileno())
