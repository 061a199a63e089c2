"""A worker's budget, which draws on the run's ledger."""

from __future__ import annotations

import asyncio
import uuid

from temporalio.client import WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError, RPCStatusCode

from qalab.core.errors import Cause
from qalab.runs.temporal.batches import Allowance
from qalab.runs.temporal.connection import LASTING, Connection
from qalab.runs.temporal.ledger import Balance, LedgerWorkflow
from qalab.runtime.budget import Budget


class SharedBudget(Budget):
    """A call is drawn before it is made, so it counts even if the worker is then lost.

    Each draw also tells the ledger what was spent here, and learns what was spent elsewhere.
    """

    def __init__(self, connection: Connection, allowance: Allowance) -> None:
        super().__init__(allowance.max_calls, allowance.max_cost)
        self._ledger = connection.client.get_workflow_handle(allowance.ledger)
        self._drawing = asyncio.Lock()
        self._unused_calls, self._cost_in_ledger = 0, 0.0

    async def set_aside(self, turns: int) -> None:
        while not self.stop and not await self._draw_conversation(turns):
            await self._wait_or_stop(busy=self._set_aside + self._in_flight)
        await super().set_aside(turns)

    async def admit(self) -> None:
        async with self._drawing:
            if self._unused_calls or await self._draw(1):
                self._unused_calls -= 1
            elif not self.stop:
                self._halt_for_calls()
        await super().admit()

    async def report_cost(self) -> None:
        """For a worker that may draw no more."""
        async with self._drawing:
            if self._cost > self._cost_in_ledger:
                await self._draw(0)

    async def _draw_conversation(self, turns: int) -> bool:
        async with self._drawing:
            spare = max(self._unused_calls - self._set_aside, 0)  # From conversations that ended early.
            return spare >= turns or await self._draw(turns - spare)

    async def _draw(self, calls: int) -> bool:
        cost = self._cost
        if (answer := await self._ask(calls, cost - self._cost_in_ledger)) is None:
            return False
        is_granted, balance = answer
        self._unused_calls += calls * is_granted
        self._cost, self._cost_in_ledger = balance.cost + (self._cost - cost), balance.cost
        if balance.dearest is not None:
            self._dearest = max(self._dearest or 0, balance.dearest)
        return is_granted

    async def _ask(self, calls: int, spent: float) -> tuple[bool, Balance] | None:
        """Through restarts of the server, under one id, so that it counts once. None once the run has stopped."""
        arguments, same_id = [calls, spent, self._dearest], uuid.uuid4().hex
        while not self.stop:
            try:
                answer: tuple[bool, Balance] = await self._ledger.execute_update(
                    LedgerWorkflow.draw, args=arguments, id=same_id
                )
            except WorkflowUpdateRPCTimeoutOrCancelledError as error:
                if isinstance(error.__cause__, asyncio.CancelledError):
                    raise error.__cause__ from None
            except WorkflowUpdateFailedError as error:
                self.halt(Cause.NOT_RUN, f"the run's budget cannot be drawn on ({error.cause})")
            except RPCError as error:
                if error.status in (*LASTING, RPCStatusCode.NOT_FOUND, RPCStatusCode.UNIMPLEMENTED):
                    self.halt(Cause.NOT_RUN, f"the run's budget cannot be drawn on ({error.message})")
            else:
                return answer
            await asyncio.sleep(1)
        return None
