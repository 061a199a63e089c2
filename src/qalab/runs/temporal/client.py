"""Takes batches to Temporal and brings back their results, through restarts of the server and of the run."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from time import monotonic
from typing import Any, TypeVar

from temporalio.client import WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, TerminatedError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from qalab.core.errors import Cause, ConfigError, Fault
from qalab.runs.temporal.batches import Allowance, Batch, BatchResult, PayloadCodec
from qalab.runs.temporal.connection import PERMANENT, SERVER_TIMEOUT, Connection
from qalab.runs.temporal.workflows import (
    DRAWS_A_HISTORY,
    LEFT_OPEN,
    LONGEST,
    REFUSED,
    BatchWorkflow,
    Ledger,
    LedgerWorkflow,
)
from qalab.runtime.balance import Balance
from qalab.runtime.context import Runtime
from qalab.store.database import Store

T = TypeVar("T")

WATCH_SECONDS = 2.0
LONGEST_ALONE = 60.0


class Refused(ConfigError):
    """A worker would not take the batch."""


class BatchClient:
    """The batches that are out are kept in the store, so that a run which was killed can collect them."""

    def __init__(
        self, connection: Connection, codec: PayloadCodec, runtime: Runtime, store: Store, run_id: str
    ) -> None:
        self._connection, self._codec, self._runtime = connection, codec, runtime
        self._store, self._run_id = store, run_id
        self.out: set[str] = set(store.state(run_id, "batches") or ())
        self._given_up: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._last_sign = monotonic()
        self._ledgers: list[str] = []

    async def open_ledger(self, allowance: Allowance) -> None:
        self._ledgers.append(allowance.ledger)
        opening = [Ledger(Balance(allowance.max_calls, allowance.max_cost)), DRAWS_A_HISTORY]
        await self._start(allowance.ledger, LedgerWorkflow.run, opening, LEFT_OPEN)

    def label(self, ending: str) -> str:
        self.out.add(name := f"qalab-{self._run_id}-{uuid.uuid4().hex[:12]}{ending}")
        self._keep()
        return name

    def settle(self, name: str) -> None:
        """Its results are stored, or it was never sent."""
        self.out.discard(name)

    async def send(self, name: str, batch: Batch, attempts: int) -> BatchResult:
        try:
            payload = self._codec.pack(batch)
        except ConfigError:
            self.settle(name)
            raise
        await self._start(name, BatchWorkflow.run, [payload, attempts], LONGEST)
        return await self.collect(name)

    async def _start(self, name: str, run: Callable[..., Awaitable[Any]], args: list[Any], longest: timedelta) -> None:
        async def start() -> None:
            with suppress(WorkflowAlreadyStartedError):  # An earlier try did get through.
                await self._connection.client.start_workflow(
                    run,
                    args=args,
                    id=name,
                    task_queue=self._connection.queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    run_timeout=longest,
                )

        await self._persisting(start)

    async def collect(self, name: str) -> BatchResult:
        """Raises Fault when the batch is lost or was called back, and Refused."""
        try:
            payload = await self._persisting(self._connection.client.get_workflow_handle(name, result_type=str).result)
        except WorkflowFailureError as failure:
            root = getattr(failure.cause, "cause", None) or failure.cause
            if isinstance(root, ApplicationError) and root.type == REFUSED:
                raise Refused(root.message) from None
            if isinstance(root, TerminatedError):
                return await self._left_in_history(name)
            raise Fault(Cause.WORKER_LOST, f"the worker that had this trial was lost ({root})") from None
        self._last_sign = monotonic()
        return self._codec.open(BatchResult, payload)

    async def _left_in_history(self, name: str) -> BatchResult:
        """A workflow needs a worker to end, so one that was called back may have had its answer already."""
        client = self._connection.client
        for event in (await self._persisting(client.get_workflow_handle(name).fetch_history)).events:
            if payloads := event.activity_task_completed_event_attributes.result.payloads:
                return self._codec.open(BatchResult, (await client.data_converter.decode(payloads))[0])
            if event.HasField("activity_task_timed_out_event_attributes"):
                raise Fault(Cause.WORKER_LOST, "the worker that had this trial was lost")
        raise Fault(Cause.NOT_RUN, "this trial was called back")

    async def _persisting(self, call: Callable[[], Awaitable[T]]) -> T:
        while not self._given_up.done():
            attempt = asyncio.ensure_future(call())
            try:
                either: list[asyncio.Future[Any]] = [attempt, self._given_up]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if attempt.done():
                    return attempt.result()
            except RPCError as error:
                if error.status in PERMANENT:
                    raise ConfigError(f"Temporal refuses: {error.message}") from None
                if error.status is RPCStatusCode.NOT_FOUND:
                    raise Fault(Cause.WORKER_LOST, "Temporal no longer has this trial") from None
                await asyncio.sleep(1)
            finally:
                attempt.cancel()
        raise Fault(Cause.NOT_RUN, self._given_up.result())

    async def watch(self) -> None:
        """Says when nobody can take the work, and gives up once that has lasted too long."""
        address, told = self._connection.address, None
        while True:
            try:
                hint = f"Start one with: qalab worker --temporal {address}"
                trouble = None if await self._connection.has_worker() else f"No worker is listening. {hint}"
            except RPCError:
                trouble = f"Temporal at {address} does not answer"
            if trouble is None:
                self._last_sign = monotonic()
            elif monotonic() - self._last_sign > LONGEST_ALONE:
                self._runtime.budget.halt(Cause.NOT_RUN, trouble)
                return self._given_up.set_result(trouble)
            elif trouble != told:
                self._runtime.say(f"{trouble}\nWaiting for up to {LONGEST_ALONE:g} s.")
            told = trouble
            await asyncio.sleep(WATCH_SECONDS)

    async def recall(self) -> None:
        """Nobody is left to store what is still out, so nobody should pay for it."""
        handles = map(self._connection.client.get_workflow_handle, [*self.out, *self._ledgers])
        with suppress(TimeoutError):
            async with asyncio.timeout(SERVER_TIMEOUT.seconds):
                await asyncio.gather(*(handle.terminate() for handle in handles), return_exceptions=True)
        self._keep()

    def _keep(self) -> None:
        self._store.save_state(self._run_id, "batches", sorted(self.out))
