"""The traffic to one host: how many calls at once, and how fast after it has answered 429."""

from __future__ import annotations

import asyncio
from time import monotonic

FIRST_WAIT = 1.0
LONGEST_WAIT = 120.0
HOPELESS_WAITS = 6
HOPELESS_SECONDS = 15.0
SLOWER = 0.75
# What each answered call adds to the calls a second: quick growth until a pace has been refused, and gentle after.
FAST_GROWTH, SLOW_GROWTH = 0.5, 0.05


class HostLimiter:
    """A 429 pauses every call to the host. A second one sets a pace, which grows again while calls succeed."""

    def __init__(self, cap: int | None = None) -> None:
        self.slots = asyncio.Semaphore(cap) if cap else None
        self._queue = asyncio.Lock()
        self._next_at = 0.0
        self._pace: float | None = None
        self._growth = FAST_GROWTH
        self._paused_at: float | None = None
        self._answered = 0  # Since the last pause.
        self._fruitless_waits = 0
        self._fruitless_since = 0.0

    @property
    def is_slowed(self) -> bool:
        return self._paused_at is not None

    @property
    def is_hopeless(self) -> bool:
        """Wait after wait has brought no answer, so the limit is not a passing one."""
        return self._fruitless_waits > HOPELESS_WAITS and monotonic() - self._fruitless_since > HOPELESS_SECONDS

    async def take_turn(self) -> None:
        async with self._queue:
            while (wait := self._next_at - monotonic()) > 0 and not self.is_hopeless:
                await asyncio.sleep(wait)
            if self._pace:
                self._next_at = max(self._next_at, monotonic() - 0.01) + 1 / self._pace

    def answered(self) -> None:
        self._answered += 1
        self._fruitless_waits = 0
        if self._pace:
            self._pace += self._growth

    def refused(self, sent_at: float, retry_after: float | None) -> float | None:
        """Pause the host, and return for how long; None when the call was sent before a pause that covers it."""
        now = monotonic()
        if self._paused_at is not None and sent_at < self._paused_at:
            self._next_at = max(self._next_at, now + (retry_after or 0))
            return None
        if self._answered and self._paused_at is not None:
            self._growth = FAST_GROWTH if self._pace is None else SLOW_GROWTH
            self._pace = self._answered / (now - self._paused_at) if self._pace is None else self._pace * SLOWER
        if not self._fruitless_waits:
            self._fruitless_since = now
        wait = retry_after or min(FIRST_WAIT * 2**self._fruitless_waits, LONGEST_WAIT / 4)
        self._fruitless_waits += 1
        self._paused_at, self._next_at, self._answered = now, now + wait, 0
        return wait
