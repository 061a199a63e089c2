"""A worker's budget, which draws on the run's ledger."""

from __future__ import annotations

import asyncio
import uuid
from contextlib import suppress

from temporalio.client import WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError, RPCStatusCode

from qalab.core.errors import Cause
from qalab.runs.temporal.batches import Allowance
from qalab.runs.temporal.connection import PERMANENT, Connection
from qalab.runs.temporal.workflows import Draw, LedgerWorkflow
from qalab.runtime.balance import Balance, Bill, Claim
from qalab.runtime.budget import Budget

SECONDS_BETWEEN_ASKS = 0.25
SECONDS_TO_REPORT = 30
"""What a worker has, beyond a call's time-out, to tell the ledger that call's cost."""


class SharedBudget(Budget):
    """A call is drawn before it is made, so it counts even if the worker is then lost.

    Each draw also tells the ledger what was spent here, and learns what was spent elsewhere.
    """

    def __init__(self, connection: Connection, allowance: Allowance, timeout: float) -> None:
        super().__init__(allowance.max_calls, allowance.max_cost)
        self._ledger = connection.client.get_workflow_handle(allowance.ledger)
        self._drawing, self._seconds = asyncio.Lock(), timeout + SECONDS_TO_REPORT
        self._unused_calls, self._bills = 0, list[Bill]()

    async def set_aside(self, turns: int, least: int) -> None:
        while not self.stop and not await self._draw_conversation(turns):
            busy = self._set_aside + self._in_flight
            if not busy and least < turns and await self._draw_conversation(least):
                break
            await self._wait_or_stop(busy=busy, for_calls=True)
        await super().set_aside(turns, least)

    async def admit(self, claim: Claim | None = None) -> Claim | None:
        if self.max_calls is not None:
            async with self._drawing:
                if self._unused_calls or await self._draw(1):
                    self._unused_calls -= 1
                elif not self.stop:
                    self._halt_for_calls()
        return await super().admit(claim)

    async def report_cost(self) -> None:
        """For a worker that may draw no more."""
        async with self._drawing:
            if self._bills:
                await self._draw(0)

    async def _hold(self, claim: Claim) -> bool:
        async with self._drawing:
            if is_granted := await self._draw(0, claim):
                claim.granted = self._balance.held[claim.id].granted
            return is_granted

    def _pay(self, bill: Bill) -> None:
        self._bills.append(bill)
        super()._pay(bill)

    async def _wait_or_stop(self, busy: int, *, for_calls: bool = False) -> None:
        """A call that ends on another worker wakes nobody here. One that has just ended here may leave money over."""
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS_BETWEEN_ASKS):
                await super()._wait_or_stop(busy + len(self._bills), for_calls=for_calls)
        await self.report_cost()

    async def _draw_conversation(self, turns: int) -> bool:
        async with self._drawing:
            spare = max(self._unused_calls - self._set_aside, 0)  # From conversations that ended early.
            return await self._draw(max(turns - spare, 0))

    async def _draw(self, calls: int, claim: Claim | None = None) -> bool:
        bills, self._bills = self._bills, []
        if (answer := await self._ask(Draw(bills=bills, calls=calls, claim=claim, seconds=self._seconds))) is None:
            return False
        is_granted, self._balance = answer
        for bill in self._bills:  # Of calls that ended meanwhile.
            self._balance.pay(bill)
        if is_granted:
            self._unused_calls += calls
        return is_granted

    async def _ask(self, draw: Draw) -> tuple[bool, Balance] | None:
        """Through restarts of the server, under one id, so that it counts once. A run that has stopped tries once."""
        same_id = uuid.uuid4().hex
        while True:
            try:
                answer: tuple[bool, Balance] = await self._ledger.execute_update(LedgerWorkflow.draw, draw, id=same_id)
            except WorkflowUpdateRPCTimeoutOrCancelledError as error:
                if isinstance(error.__cause__, asyncio.CancelledError):
                    raise error.__cause__ from None
            except WorkflowUpdateFailedError as error:
                self.halt(Cause.NOT_RUN, f"the run's budget cannot be drawn on ({error.cause})")
            except RPCError as error:
                if error.status in (*PERMANENT, RPCStatusCode.NOT_FOUND, RPCStatusCode.UNIMPLEMENTED):
                    self.halt(Cause.NOT_RUN, f"the run's budget cannot be drawn on ({error.message})")
            else:
                return answer
            if self.stop:
                return None
            await asyncio.sleep(1)
