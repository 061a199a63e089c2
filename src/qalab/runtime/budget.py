"""Decides whether a run may make another call."""

from __future__ import annotations

import asyncio
from contextvars import ContextVar

from qalab.core.errors import Cause, Fault
from qalab.core.plurals import plural
from qalab.core.transcript import Ending
from qalab.runtime.balance import Balance, Bill, Claim

STOPPING_STREAKS = {Cause.QUOTA_SPENT: 1, Cause.BAD_KEY: 3, Cause.UNREACHABLE: 32}
"""So many of these in a row stop the run. One refused request or one dropped connection may be that case's own."""
MAYBE_BILLED = {Cause.EMPTY_REPLY, Cause.MALFORMED_REPLY, Cause.BAD_GENERATION, Cause.BLOCKED, Cause.TIMEOUT}
MAX_DOUBTFUL = 8
COST_COMES_LATER = ContextVar("cost_comes_later", default=False)
"""Set round a turn whose trace will give its cost, which then goes to `charge`."""


class Budget:
    """Once `stop` is set, every call fails at once with its cause, and the trials left are recorded as not sent."""

    def __init__(self, max_calls: int | None = None, max_cost: float | None = None) -> None:
        self.max_calls, self.max_cost = max_calls, max_cost
        self.stop: Ending | None = None
        self._calls = self._in_flight = self._set_aside = self._doubtful = 0
        self._balance = Balance(dollars_left=max_cost)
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
        by_cost = (self.max_cost / self._spent - 1) * self._calls if self.max_cost and self._spent else by_count
        return 0 if self.stop else min(by_count, by_cost)

    @property
    def _spent(self) -> float:
        return (self.max_cost or 0) - (self._balance.dollars_left or 0)

    def halt(self, cause: Cause, why: str) -> None:
        self.stop = self.stop or Ending(cause, why)
        self._settled.set()

    def go_on(self) -> None:
        """For the next run under this budget, whose agent and judge may be others."""
        self.stop, self._streak = None, []

    def raise_if_stopped(self) -> None:
        if self.stop:
            # "Unreachable" is a result, which a continued run would keep; a call that was never tried is not.
            cause = Cause.NOT_RUN if self.stop.cause is Cause.UNREACHABLE else self.stop.cause
            raise Fault(cause, f"not sent: {self.stop.detail}")

    def observe(self, ending: Ending | None) -> None:
        """Note how a turn of the agent ended, and stop the run if the rest would end alike."""
        self._streak = [*self._streak, ending.cause] if ending and ending.cause in STOPPING_STREAKS else []
        if ending and self._streak and self._streak.count(ending.cause) >= STOPPING_STREAKS[ending.cause]:
            self.halt(ending.cause, f"the agent's calls are failing ({ending.detail})")
            self._streak = []

    async def set_aside(self, turns: int, least: int) -> None:
        """Wait until there is room for a whole conversation, which `release` must give back turn by turn.

        With room for only the `least` turns it is played alone, and may be cut short. With less it is not begun.
        """
        while not self.stop and not self._has_room(turns):
            if not (busy := self._set_aside + self._in_flight) and self._has_room(least):
                break
            is_over = self.max_calls is not None and self._calls + least > self.max_calls
            await self._wait_or_stop(busy=busy, for_calls=is_over)
        self._set_aside += turns

    def release(self, turns: int) -> None:
        self._set_aside -= turns
        self._settled.set()

    async def admit(self, claim: Claim | None = None) -> Claim | None:
        """Count one call, or raise Fault. `settle` must end it, with what this returns."""
        if self.max_cost is not None:
            claim = claim or Claim()
            while not self.stop and claim.most != 0 and not await self._hold(claim):
                await self._wait_or_stop(busy=len(self._balance.held))
        if self.max_calls is not None and self._calls >= self.max_calls:
            self._halt_for_calls()
        if self.stop and claim and claim.id in self._balance.held:
            self._pay(Bill(claim, 0, None))
        self._begin()
        self._calls += 1
        return claim

    async def admit_batch(self) -> Claim:
        """Like `admit`, for work whose worker keeps the limits call by call. Here it is only held back."""
        claim = Claim()
        while self.max_cost is not None and not self.stop and not await self._hold(claim) and self._in_flight:
            await self._wait_or_stop(busy=self._in_flight)
        self._begin()
        return claim

    def settle(self, claim: Claim | None, cost: float | None, fault: Cause | None, *, batch_calls: int = 0) -> None:
        self._in_flight -= 1
        self._calls += batch_calls
        self._settled.set()
        if claim is None or self.max_cost is None or claim.most == 0:
            return
        comes_later, may_be_billed = COST_COMES_LATER.get(), fault in MAYBE_BILLED
        self._pay(Bill(claim, claim.granted if may_be_billed else cost or 0, None if comes_later else cost))
        if may_be_billed and not claim.granted and self._balance.highest_cost is None:
            self._doubtful += 1
        if (cost is None and not fault and not comes_later) or self._doubtful >= MAX_DOUBTFUL:
            self._halt_for_unknown_cost()

    def charge(self, cost: float | None, *, paid: float) -> None:
        """The cost of a turn that has been settled, of which `paid` was known then."""
        if self.max_cost is not None and cost is None:
            self._halt_for_unknown_cost()
        elif self.max_cost is not None and cost is not None:
            self._pay(Bill(Claim(), max(cost - paid, 0), cost))

    def halt_for_cost(self) -> None:
        self.halt(Cause.BUDGET_SPENT, f"${self._spent:.4g} is spent, and going on could pass the limit")

    async def _hold(self, claim: Claim) -> bool:
        return self._balance.hold(claim) is not None

    def _pay(self, bill: Bill) -> None:
        self._balance.pay(bill)
        self._settled.set()

    def _begin(self) -> None:
        self.raise_if_stopped()
        self._in_flight += 1

    def _halt_for_calls(self) -> None:
        self.halt(Cause.BUDGET_SPENT, f"the limit of {plural(self.max_calls or 0, 'call')} is reached")

    def _halt_for_unknown_cost(self) -> None:
        why = "a call's cost is unknown, so the limit cannot be kept. It needs reported tokens, and a known --price"
        self.halt(Cause.BUDGET_SPENT, why)

    async def _wait_or_stop(self, busy: int, *, for_calls: bool = False) -> None:
        if busy:
            self._settled.clear()
            await self._settled.wait()
        elif for_calls:
            self.halt(
                Cause.BUDGET_SPENT,
                f"another conversation would pass the limit of {plural(self.max_calls or 0, 'call')}",
            )
        else:
            self.halt_for_cost()

    def _has_room(self, turns: int) -> bool:
        """A live agent's turn is taken to cost as much as the costliest so far."""
        balance, calls = self._balance, self._set_aside + turns
        if self.max_calls is not None and self._calls + calls > self.max_calls:
            return False
        if balance.dollars_left is None:
            return True
        return calls <= balance.width * turns and calls * (balance.highest_cost or 0) <= balance.dollars_left
