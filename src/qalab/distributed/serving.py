"""A Temporal worker whose one activity plays a batch."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from qalab.core.errors import ConfigError
from qalab.distributed.batches import Batch, Delivery
from qalab.distributed.connection import Connection
from qalab.distributed.parcels import Parcels
from qalab.distributed.workflow import ACTIVITY, HEARTBEAT_TIMEOUT, REFUSED, BatchWorkflow
from qalab.runtime.redaction import Redactor
from qalab.runtime.user_code import describe

GRACE = timedelta(seconds=30)
"""How long a worker that is told to stop goes on with what it has begun."""


async def serve(
    connection: Connection,
    parcels: Parcels,
    play: Callable[[Batch], Awaitable[Delivery]],
    slots: int,
    redactor: Redactor,
) -> None:
    """Until it is cancelled."""

    @activity.defn(name=ACTIVITY)
    async def play_parcel(parcel: str) -> str:
        beating, me = asyncio.create_task(_beat()), f"the worker {connection.client.identity}"
        try:
            return parcels.pack(await play(parcels.open(Batch, parcel)))
        # A failure is kept in Temporal's history, with its causes.
        except ConfigError as error:
            failure = ApplicationError(redactor.text(f"{me}: {error}"), type=REFUSED, non_retryable=True)
        except Exception as error:
            failure = ApplicationError(redactor.text(f"{me}: {describe(error)}"))
        finally:
            beating.cancel()
        raise failure

    async with Worker(
        connection.client,
        task_queue=connection.queue,
        workflows=[BatchWorkflow],
        activities=[play_parcel],
        max_concurrent_activities=slots,
        max_cached_workflows=0,  # Or a workflow would wait for the very worker that began it, though that one is dead.
        disable_eager_activity_execution=True,
        max_heartbeat_throttle_interval=HEARTBEAT_TIMEOUT / 5,
        graceful_shutdown_timeout=GRACE,
    ):
        await asyncio.Future()


async def _beat() -> None:
    while True:
        await asyncio.sleep(1)
        activity.heartbeat()
