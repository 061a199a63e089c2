"""The way to a Temporal server."""

from __future__ import annotations

import asyncio
import os
import re
import socket
import time
from datetime import timedelta

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError

PATIENCE = timedelta(seconds=10)
POLL_SECONDS = 75
"""A worker asks for work at least once a minute. Temporal goes on listing a dead one for five."""
LASTING = (RPCStatusCode.INVALID_ARGUMENT, RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNAUTHENTICATED)
"""Refusals that no other try would mend."""


class Connection:
    def __init__(self, client: Client, address: str, queue: str) -> None:
        self.client, self.address, self.queue = client, address, queue

    @classmethod
    async def open(cls, address: str, settings: Settings) -> Connection:
        if not re.fullmatch(r"[^\s/@]+:\d{1,5}", address):
            raise ConfigError("--temporal takes HOST:PORT, such as 127.0.0.1:7233")
        key = settings.get("TEMPORAL_API_KEY")
        try:
            async with asyncio.timeout(PATIENCE.seconds):
                client = await Client.connect(
                    address,
                    namespace=settings.get("TEMPORAL_NAMESPACE") or "default",
                    api_key=key,
                    tls=bool(key) if (tls := settings.switch("TEMPORAL_TLS")) is None else tls,
                    identity=f"{os.getpid()}@{socket.gethostname()}",
                )
                connection = cls(client, address, settings.get("QALAB_TASK_QUEUE") or "qalab")
                await connection.has_worker()  # A wrong namespace or key shows only now.
        except RPCError as error:
            raise ConfigError(f"Temporal at {address} refuses: {error.message}") from None
        except (RuntimeError, TimeoutError):
            raise ConfigError(f"cannot reach Temporal at {address}. Start it, or correct the address") from None
        return connection

    async def has_worker(self) -> bool:
        """By those that ask for workflow tasks, as even a worker with no free slot does."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        found = await self.client.workflow_service.describe_task_queue(request, timeout=PATIENCE)
        return any(time.time() - poller.last_access_time.ToSeconds() < POLL_SECONDS for poller in found.pollers)
