"""A Temporal worker whose one activity plays a batch."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from qalab.core.errors import ConfigError
from qalab.runs.temporal.batches import Batch, BatchResult
from qalab.runs.temporal.codec import PayloadCodec
from qalab.runs.temporal.connection import PATIENCE, Connection
from qalab.runs.temporal.ledger import LedgerWorkflow
from qalab.runs.temporal.workflow import ACTIVITY, HEARTBEAT_TIMEOUT, REFUSED, BatchWorkflow
from qalab.runtime.redaction import Redactor
from qalab.runtime.threads import in_thread
from qalab.runtime.user_code import describe

GRACE = timedelta(seconds=30)
"""How long a worker that is told to stop goes on with what it has begun."""
CACHED_WORKFLOWS = 256
WAIT_FOR_SAME_WORKER = timedelta(seconds=2)
"""How long a workflow waits for the worker that began it, which may be dead."""


async def serve(
    connection: Connection,
    codec: PayloadCodec,
    play: Callable[[Batch], Coroutine[Any, Any, BatchResult]],
    slots: int,
    redactor: Redactor,
) -> None:
    """Until it is cancelled.

    Batches are played on this loop. Temporal has one of its own, so that heartbeats go on while an agent is imported.
    """
    loop, stop = asyncio.get_running_loop(), Future[None]()
    # The run is told why a batch failed, so the worker's terminal needs no traceback of it.
    logging.getLogger("temporalio.activity").addHandler(logging.NullHandler())

    @activity.defn(name=ACTIVITY)
    async def play_parcel(payload: str) -> str:
        beating, me = asyncio.create_task(_beat()), f"the worker {connection.client.identity}"
        try:
            playing = asyncio.run_coroutine_threadsafe(play(codec.open(Batch, payload)), loop)
            return _packed(await asyncio.wrap_future(playing), codec)
        # A failure is kept in Temporal's history, with its causes.
        except ConfigError as error:
            failure = ApplicationError(redactor.text(f"{me}: {error}"), type=REFUSED, non_retryable=True)
        except Exception as error:
            failure = ApplicationError(redactor.text(f"{me}: {describe(error)}"))
        finally:
            beating.cancel()
        raise failure

    async def listen() -> None:
        async with Worker(
            connection.client,
            task_queue=connection.queue,
            workflows=[BatchWorkflow, LedgerWorkflow],
            # With no cache, workflow tasks are done one at a time, and those that wait behind them time out.
            max_cached_workflows=CACHED_WORKFLOWS,
            sticky_queue_schedule_to_start_timeout=WAIT_FOR_SAME_WORKER,
        ):
            async with Worker(
                connection.client,
                task_queue=connection.queue,
                activities=[play_parcel],
                max_concurrent_activities=slots,
                max_heartbeat_throttle_interval=HEARTBEAT_TIMEOUT / 5,
                graceful_shutdown_timeout=GRACE,
            ):
                await asyncio.wrap_future(stop)
            # A result reaches its run only by one more workflow task, and there may be no other worker to do it.
            await asyncio.sleep(WAIT_FOR_SAME_WORKER.seconds)

    listening = asyncio.create_task(in_thread(lambda: asyncio.run(listen())))
    try:
        await asyncio.shield(listening)
    except asyncio.CancelledError:
        stop.set_result(None)
        await asyncio.wait([listening], timeout=(GRACE + PATIENCE).seconds)  # A server that is down never says goodbye.
        raise


def _packed(result: BatchResult, codec: PayloadCodec) -> str:
    """The agent has acted by now, so a result that cannot travel must not pass for a refusal of the work."""
    try:
        return codec.pack(result)
    except ConfigError as error:
        return codec.pack(result.without_last(str(error)))


async def _beat() -> None:
    while True:
        await asyncio.sleep(1)
        activity.heartbeat()
