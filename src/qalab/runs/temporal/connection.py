"""The way to a Temporal server."""

from __future__ import annotations

import asyncio
import os
import re
import socket
import time
from datetime import timedelta
from pathlib import Path

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from qalab.config.files import read_text
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError

SERVER_TIMEOUT = timedelta(seconds=10)
POLL_SECONDS = 75
"""A worker asks for work at least once a minute. Temporal goes on listing a dead one for five."""
PERMANENT = (RPCStatusCode.INVALID_ARGUMENT, RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNAUTHENTICATED)
"""Refusals that no other try would mend."""


def tls_of(settings: Settings) -> TLSConfig | bool:
    """By the variables of Temporal's own SDKs. A key, or any of them, switches TLS on."""
    authority, certificate, key = (_pem(name, settings) for name in ("SERVER_CA_CERT", "CLIENT_CERT", "CLIENT_KEY"))
    server_name, is_on = settings.get("TEMPORAL_TLS_SERVER_NAME"), settings.switch("TEMPORAL_TLS")
    if not (authority or certificate or key or server_name):
        return bool(settings.get("TEMPORAL_API_KEY")) if is_on is None else is_on
    if is_on is False:
        raise ConfigError("TEMPORAL_TLS is off, yet other TEMPORAL_TLS settings are given")
    if bool(certificate) != bool(key):
        raise ConfigError("give both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither")
    return TLSConfig(server_root_ca_cert=authority, domain=server_name, client_cert=certificate, client_private_key=key)


def _pem(name: str, settings: Settings) -> bytes | None:
    in_file, in_place = f"TEMPORAL_TLS_{name}_PATH", f"TEMPORAL_TLS_{name}_DATA"
    path, text = settings.get(in_file), settings.get(in_place)
    if path and text:
        raise ConfigError(f"give either {in_file} or {in_place}")
    if path:
        text = read_text(Path(path).expanduser(), f"file of {in_file}")
    if text is not None and "-----BEGIN " not in text:
        raise ConfigError(f"{in_file if path else in_place} does not give PEM text")
    return None if text is None else text.encode()


class Connection:
    def __init__(self, client: Client, address: str, queue: str) -> None:
        self.client, self.address, self.queue = client, address, queue

    @classmethod
    async def open(cls, address: str, settings: Settings) -> Connection:
        if not re.fullmatch(r"[^\s/@]+:\d{1,5}", address):
            raise ConfigError("--temporal takes HOST:PORT, such as 127.0.0.1:7233")
        key, tls = settings.get("TEMPORAL_API_KEY"), tls_of(settings)
        try:
            async with asyncio.timeout(SERVER_TIMEOUT.seconds):
                client = await Client.connect(
                    address,
                    namespace=settings.get("TEMPORAL_NAMESPACE") or "default",
                    api_key=key,
                    tls=tls,
                    identity=f"{os.getpid()}@{socket.gethostname()}",
                )
                connection = cls(client, address, settings.get("QALAB_TASK_QUEUE") or "qalab")
                await connection.has_worker()  # A wrong namespace or key shows only now.
        except RPCError as error:
            raise ConfigError(f"Temporal at {address} refuses: {error.message}") from None
        except (RuntimeError, TimeoutError):
            others = " or the TEMPORAL_TLS settings" if tls else ""
            raise ConfigError(f"cannot reach Temporal at {address}. Start it, or correct the address{others}") from None
        return connection

    async def has_worker(self) -> bool:
        """By those that ask for workflow tasks, as even a worker with no free slot does."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        found = await self.client.workflow_service.describe_task_queue(request, timeout=SERVER_TIMEOUT)
        return any(time.time() - poller.last_access_time.ToSeconds() < POLL_SECONDS for poller in found.pollers)
