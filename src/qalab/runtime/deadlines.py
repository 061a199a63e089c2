"""One timer for many calls that each have the same time. A timer for each took a thirtieth of a quick run's CPU."""

from __future__ import annotations

import asyncio


class Deadlines:
    """Calls are late in the order in which they began, so only the oldest needs watching."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._due: dict[asyncio.Timeout, float] = {}
        self._is_watching = False

    def start(self, timeout: asyncio.Timeout) -> None:
        """`timeout` has been entered with no delay of its own. `end` must follow as its block ends."""
        if self._seconds is not None:
            self._due[timeout] = asyncio.get_running_loop().time() + self._seconds
            if not self._is_watching:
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
        self._is_watching = bool(self._due)
