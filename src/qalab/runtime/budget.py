"""Decides whether a run may make another call."""

from __future__ import annotations

import asyncio
from contextvars import ContextVar

from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Ending

STOPPING_STREAKS = {Cause.QUOTA_SPENT: 1, Cause.BAD_KEY: 3, Cause.UNREACHABLE: 32}
"""So many of these in a row stop the run. One refused request or one dropped connection may be that case's own."""
MAYBE_BILLED = {Cause.EMPTY_REPLY, Cause.MALFORMED_REPLY, Cause.BLOCKED, Cause.TIMEOUT}
MAX_DOUBTFUL = 8
COST_COMES_LATER = ContextVar("cost_comes_later", default=False)
"""Set round a turn whose trace will give its cost, which then goes to `charge`."""


class Budget:
    """Once `stop` is set, every call fails at once with its cause, and the trials left are recorded as not sent."""

    def __init__(self, max_calls: int | None = None, max_cost: float | None = None) -> None:
        self.max_calls, self.max_cost = max_calls, max_cost
        self.stop: Ending | None = None
        self._calls = self._in_flight = self._set_aside = self._doubtful = 0
        self._cost = 0.0
        self._dearest: float | None = None
        self._settled = asyncio.Event()
        self._streak: list[Cause] = []

    @property
    def is_limited(self) -> bool:
        return self.max_calls is not None or self.max_cost is not None

    @property
    def calls(self) -> int:
        return self._calls

    @property
    def calls_left(self) -> float:
        """Under a limit on cost it is a guess, from the mean cost of a call so far."""
        by_count = float("inf") if self.max_calls is None else self.max_calls - self._calls
        by_cost = (self.max_cost / self._cost - 1) * self._calls if self.max_cost and self._cost else by_count
        return 0 if self.stop else min(by_count, by_cost)

    def halt(self, cause: Cause, why: str) -> None:
        self.stop = self.stop or Ending(cause, why)
        self._settled.set()

    def observe(self, ending: Ending | None) -> None:
        """Note how a turn of the agent ended, and stop the run if the rest would end alike."""
        self._streak = [*self._streak, ending.cause] if ending and ending.cause in STOPPING_STREAKS else []
        if ending and self._streak and self._streak.count(ending.cause) >= STOPPING_STREAKS[ending.cause]:
            self.halt(ending.cause, f"the agent's calls are failing ({ending.detail})")
            self._streak = []

    async def set_aside(self, turns: int) -> None:
        """Wait until there is room for a whole conversation, which `release` must give back turn by turn.

        A live agent's conversation cannot be taken up again, so one that a limit would cut short is not begun.
        """
        while not self.stop and not self._has_room(self._set_aside + turns):
            await self._wait_or_stop(busy=self._set_aside + self._in_flight)
        self._set_aside += turns

    def release(self, turns: int) -> None:
        self._set_aside -= turns
        self._settled.set()

    async def admit(self) -> None:
        """Count one call, which `settle` must end, or raise Fault."""
        while self.max_cost is not None and not self.stop and not self._affords(self._in_flight + 1, self.max_cost):
            await self._wait_or_stop(busy=self._in_flight)
        if self.max_calls is not None and self._calls >= self.max_calls:
            self._halt_for_calls()
        self._begin()
        self._calls += 1

    async def admit_batch(self) -> None:
        """Like `admit`, for work whose worker keeps the limits call by call. Here it is only held back near one."""
        limit = self.max_cost
        while limit is not None and self._in_flight and not self.stop and not self._affords(self._in_flight + 1, limit):
            await self._wait_or_stop(busy=self._in_flight)
        self._begin()

    def settle(self, cost: float | None, fault: Cause | None, *, batch_calls: int = 0) -> None:
        self._in_flight -= 1
        self._calls += batch_calls
        self._settled.set()
        if cost is not None or fault or not COST_COMES_LATER.get():
            self.charge(cost, fault)

    def charge(self, cost: float | None, fault: Cause | None = None, *, paid: float = 0) -> None:
        """One call's cost, of which `paid` has been charged already."""
        if self.max_cost is None:
            return
        if cost is not None:
            self._cost += max(cost - paid, 0)
            self._dearest = max(self._dearest or 0, cost)
        self._doubtful += fault in MAYBE_BILLED
        if (cost is None and fault is None) or (self._dearest is None and self._doubtful >= MAX_DOUBTFUL):
            why = "a call's cost is unknown, so the limit cannot be kept. It needs reported tokens, and a known --price"
            self.halt(Cause.BUDGET_SPENT, why)
        self._settled.set()

    def _begin(self) -> None:
        if self.stop:
            # "Unreachable" is a result, which a continued run would keep; a call that was never tried is not.
            cause = Cause.NOT_RUN if self.stop.cause is Cause.UNREACHABLE else self.stop.cause
            raise Fault(cause, f"not sent: {self.stop.detail}")
        self._in_flight += 1

    def _halt_for_calls(self) -> None:
        self.halt(Cause.BUDGET_SPENT, f"the limit of {self.max_calls:,} calls is reached")

    async def _wait_or_stop(self, busy: int) -> None:
        if busy:
            self._settled.clear()
            await self._settled.wait()
        elif self.max_cost is not None and self._dearest is not None:
            self.halt(Cause.BUDGET_SPENT, f"${self._cost:.4g} is spent, and going on could pass the limit")
        else:
            self.halt(Cause.BUDGET_SPENT, f"another conversation would pass the limit of {self.max_calls:,} calls")

    def _has_room(self, calls: int) -> bool:
        if self.max_calls is not None and self._calls + calls > self.max_calls:
            return False
        if self.max_cost is None or self._dearest is None:
            return self.max_cost is None or not self._set_aside
        return self._affords(calls, self.max_cost)

    def _affords(self, calls: int, limit: float) -> bool:
        """A call whose cost is not known, or not yet, is taken to be as dear as the dearest so far."""
        return calls == 1 if self._dearest is None else self._cost + (calls + self._doubtful) * self._dearest <= limit
