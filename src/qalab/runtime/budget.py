"""Decides whether a run may make another call."""

from __future__ import annotations

import asyncio

from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Ending

STOPPING_STREAKS = {Cause.QUOTA_SPENT: 1, Cause.BAD_KEY: 3, Cause.UNREACHABLE: 32}
"""So many of these in a row stop the run. One refused request or one dropped connection may be that case's own."""


class Budget:
    """Once `stop` is set, every call fails at once with its cause, and the trials left are recorded as not sent."""

    def __init__(self, max_calls: int | None = None, max_cost: float | None = None) -> None:
        self.max_calls, self.max_cost = max_calls, max_cost
        self.stop: Ending | None = None
        self._calls = self._in_flight = 0
        self._cost = 0.0
        self._dearest: float | None = None
        self._settled = asyncio.Event()
        self._streak: list[Cause] = []

    def halt(self, cause: Cause, why: str) -> None:
        self.stop = self.stop or Ending(cause, why)
        self._settled.set()

    def observe(self, ending: Ending | None) -> None:
        """Note how a turn of the agent ended, and stop the run if the rest would end alike."""
        self._streak = [*self._streak, ending.cause] if ending and ending.cause in STOPPING_STREAKS else []
        if ending and self._streak and self._streak.count(ending.cause) >= STOPPING_STREAKS[ending.cause]:
            self.halt(ending.cause, f"the agent's calls are failing ({ending.detail})")
            self._streak = []

    async def admit(self) -> None:
        """Count one call, which `settle` must end, or raise Fault."""
        while self.max_cost is not None and not self.stop and not self._affordable(self.max_cost):
            if self._in_flight:
                self._settled.clear()
                await self._settled.wait()
            else:
                self.halt(
                    Cause.BUDGET_SPENT, f"${self._cost:.4g} is spent, and another call could pass ${self.max_cost:g}"
                )
        if self._calls == self.max_calls:
            self.halt(Cause.BUDGET_SPENT, f"the limit of {self.max_calls:,} calls is reached")
        if self.stop:
            # "Unreachable" is a result, which a continued run would keep; a call that was never tried is not.
            cause = Cause.NOT_RUN if self.stop.cause is Cause.UNREACHABLE else self.stop.cause
            raise Fault(cause, f"not sent: {self.stop.detail}")
        self._calls += 1
        self._in_flight += 1

    def settle(self, cost: float | None, *, answered: bool) -> None:
        self._in_flight -= 1
        if self.max_cost is None:
            return
        if cost is not None:
            self._cost += cost
            self._dearest = max(self._dearest or 0, cost)
        elif answered:
            self.halt(Cause.BUDGET_SPENT, "a call's cost is unknown, so the limit cannot be kept; --price gives one")
        self._settled.set()

    def _affordable(self, limit: float) -> bool:
        """A cost is known only afterwards, so each call in flight is taken to be as dear as the dearest so far."""
        if self._dearest is None:
            return not self._in_flight
        return self._cost + (self._in_flight + 1) * self._dearest <= limit
