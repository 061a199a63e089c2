"""One timer for many calls that each have the same time. A timer for each took a thirtieth of a quick run's CPU."""

from __future__ import annotations

import asyncio


class Deadlines:
    """Calls are late in the order in which they began, so only the oldest needs watching."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._due: dict[asyncio.Timeout, float] = {}
        self._watching_loop: asyncio.AbstractEventLoop | None = None

    def start(self, timeout: asyncio.Timeout) -> None:
        """`timeout` has been entered with no delay of its own. `end` must follow as its block ends."""
        if self._seconds is not None:
            loop = asyncio.get_running_loop()
            self._due[timeout] = loop.time() + self._seconds
            if self._watching_loop is not loop:  # A loop that has closed took its timer with it.
                self._watch()

    def end(self, timeout: asyncio.Timeout) -> None:
        self._due.pop(timeout, None)

    def _watch(self) -> None:
        loop = asyncio.get_running_loop()
        for timeout, due in list(self._due.items()):
            if due > loop.time():
                loop.call_at(due, self._watch)
                break
            timeout.reschedule(self._due.pop(timeout))
        self._watching_loop = loop if self._due else None
