"""Where a command's time goes."""

from __future__ import annotations

from time import perf_counter


class Metrics:
    """A phase lasts until the next begins, so the phases add up to the whole. `context` says what was worked on."""

    def __init__(self) -> None:
        self.context: dict[str, object] = {}
        self._seconds: dict[str, float] = {}
        self._phase, self._since = "load", perf_counter()

    def begin(self, phase: str) -> None:
        now = perf_counter()
        self._seconds[self._phase] = self._seconds.get(self._phase, 0) + now - self._since
        self._phase, self._since = phase, now

    def milliseconds(self) -> dict[str, float]:
        """Of each phase so far, in the order in which they first began."""
        self.begin(self._phase)
        return {phase: round(seconds * 1000, 1) for phase, seconds in self._seconds.items()}
