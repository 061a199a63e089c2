"""Takes OTLP over gRPC, for the receiver."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import grpc

from qalab.runtime.context import Runtime
from qalab.runtime.curl import MAX_REPLY_BYTES

_SERVICES = "opentelemetry.proto.collector"


async def listen(address: str, take: Callable[[bytes], str | None], runtime: Runtime) -> bool:
    """False if the address cannot be had. `take` is given each request of spans, and says why if it refuses one."""

    async def export(body: bytes, context: Any) -> bytes:
        if problem := take(body):
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, problem)
        return b""

    async def drop(body: bytes, context: Any) -> bytes:
        return b""

    answers = {"trace.v1.TraceService": export, "metrics.v1.MetricsService": drop, "logs.v1.LogsService": drop}
    handlers = [
        grpc.method_handlers_generic_handler(
            f"{_SERVICES}.{name}", {"Export": grpc.unary_unary_rpc_method_handler(run)}
        )
        for name, run in answers.items()
    ]
    options = {
        "grpc.so_reuseport": 0,  # Or two runs would each get half of the spans.
        "grpc.max_receive_message_length": 16 * MAX_REPLY_BYTES,  # What gRPC itself refuses, `take` never hears of.
    }
    server = grpc.aio.server(handlers=handlers, options=list(options.items()))
    try:
        server.add_insecure_port(address)
    except RuntimeError:
        return False
    await server.start()
    runtime.resources.push_async_callback(server.stop, None)
    return True
