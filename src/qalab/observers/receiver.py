"""An OTLP receiver, so that an instrumented agent needs no trace server."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from time import monotonic, time
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from qalab.config.forms import Filled
from qalab.config.plugins import require_extra
from qalab.core.codec import parse
from qalab.core.errors import ConfigError
from qalab.observers.base import LONGEST_WAIT, Observer, ObserverConfig
from qalab.runtime.context import Runtime
from qalab.runtime.curl import MAX_REPLY_BYTES
from qalab.runtime.http import is_loopback
from qalab.traces.conventions import facts
from qalab.traces.formats import read_spans
from qalab.traces.span import Span, with_some_left_out

if TYPE_CHECKING:
    from aiohttp import web

PROTOBUF, JSON = "application/x-protobuf", "application/json"
HTTP_PORT, GRPC_PORT = 4318, 4317
"""Where OpenTelemetry's exporters send by default."""


class ReceiverConfig(ObserverConfig):
    first_pause: ClassVar[float] = 0.02
    host: Filled = Field(
        "127.0.0.1", description="The address to listen on, such as 0.0.0.0 for an agent in a container."
    )
    port: int = Field(HTTP_PORT, ge=1, le=65535, description="For OTLP over HTTP.")
    grpc_port: int | None = Field(
        None,
        ge=1,
        le=65535,
        description="For OTLP over gRPC. With the grpc extra it is 4317, unless `port` is changed.",
    )

    async def open(self, runtime: Runtime) -> Observer:
        from aiohttp import web

        if self.grpc_port:
            require_extra("grpc", "grpc", "the trace receiver's grpc_port")
        receiver = Receiver(runtime, self.host)
        app = web.Application(client_max_size=MAX_REPLY_BYTES)
        app.router.add_post("/v1/{signal:traces|metrics|logs}", receiver.receive)
        server = web.AppRunner(app, access_log=None, logger=runtime.log, shutdown_timeout=1)
        await server.setup()
        runtime.resources.push_async_callback(server.cleanup)
        try:
            await web.TCPSite(server, self.host, self.port).start()
        except OSError as error:
            problem = f"the trace receiver cannot listen on port {self.port} of {self.host}: {error.strerror}"
            raise ConfigError(f"{problem}. Choose another with 'receiver: {{port: N}}'") from None
        places = f"http://{self._address(self.port)}/v1/traces"
        if grpc_address := await self._listen_for_grpc(receiver, runtime):
            places, receiver.takes_grpc = f"{places}, and by gRPC at {grpc_address}", True
        runtime.say(f"Receiving traces at {places}.")
        return receiver

    async def _listen_for_grpc(self, receiver: Receiver, runtime: Runtime) -> str | None:
        """Only a port that the user chose is insisted on."""
        if not (self.grpc_port or (self.port == HTTP_PORT and find_spec("grpc"))):
            return None
        from qalab.observers.grpc_listener import listen

        address = self._address(self.grpc_port or GRPC_PORT)
        if await listen(address, lambda body: receiver.take(body, _from_protobuf), runtime):
            return address
        if self.grpc_port:
            raise ConfigError(f"the trace receiver cannot listen for gRPC on {address}. Choose another grpc_port")
        return None

    def _address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


class Received:
    """One trace, as far as it has come."""

    def __init__(self) -> None:
        self.spans: dict[str, Span] = {}
        self.sessions: set[str] = set()
        self.touched = 0.0


class Receiver:
    def __init__(self, runtime: Runtime, host: str) -> None:
        self._runtime, self._host = runtime, host
        self.takes_grpc = self._was_reached = False
        self._traces: dict[str, Received] = {}  # The least lately touched first.
        self._refused_at = 0.0

    def why_none(self) -> str | None:
        if self._was_reached:
            return None
        reasons = ["Nothing at all has reached the receiver"]
        if not self.takes_grpc:
            reasons.append(
                "If the agent exports by gRPC, set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf for it, "
                "or give the receiver a grpc_port"
            )
        if is_loopback(self._host):
            reasons.append("An agent in a container needs the receiver's host to be an address that it can reach")
        return ". ".join(reasons)

    async def trace(self, trace_id: str) -> list[Span]:
        """Spans that could not be read may be those of any trace that had begun by then."""
        spans = list(self._traces[trace_id].spans.values()) if trace_id in self._traces else []
        if any(span.start_time < self._refused_at for span in spans):
            return with_some_left_out(spans, "the receiver could not read some spans that were sent meanwhile")
        return spans

    async def search(self, session_id: str, since: float) -> list[str]:
        return [trace_id for trace_id, trace in self._traces.items() if session_id in trace.sessions]

    async def receive(self, request: web.Request) -> web.Response:
        """aiohttp undoes gzip. Metrics and logs are dropped, so that an agent's exporters need not complain."""
        from aiohttp import web

        kind = request.content_type
        if kind not in (PROTOBUF, JSON):
            return web.Response(status=415, text=f"expected {PROTOBUF} or {JSON}")
        if request.match_info["signal"] == "traces":
            try:
                problem = self.take(await request.read(), parse if kind == JSON else _from_protobuf)
            except (web.HTTPRequestEntityTooLarge, web.RequestPayloadError) as error:
                problem = self._refuse(error)
            if problem:
                return web.json_response({"message": problem}, status=400)
        return web.Response(body=b"{}" if kind == JSON else b"", content_type=kind)

    def take(self, body: bytes, decode: Callable[[bytes], Any]) -> str | None:
        """Keep a request's spans, or say why they cannot be read."""
        self._was_reached = True
        try:
            if len(body) > MAX_REPLY_BYTES:
                raise ValueError(f"the request is larger than the limit of {MAX_REPLY_BYTES // 1024**2} MB")
            self._keep(read_spans(decode(body)))
        except (ValueError, RecursionError) as error:
            return self._refuse(error)
        return None

    def _refuse(self, error: Exception) -> str:
        self._was_reached, self._refused_at = True, time()
        self._runtime.note("The trace receiver could not read some spans. The log says why.")
        self._runtime.log.warning("spans refused: %s", error)
        return str(error) or type(error).__name__

    def _keep(self, spans: list[Span]) -> None:
        now = monotonic()
        for span in spans:
            trace = self._traces[span.trace_id] = self._traces.pop(span.trace_id, Received())
            trace.spans[span.span_id], trace.touched = span, now
            trace.sessions.update(map(str, facts(span, "session")))
        # No turn can still be waiting for a trace that has been silent for this long.
        stale = now - self._runtime.timeout - LONGEST_WAIT
        while self._traces and self._traces[oldest := next(iter(self._traces))].touched < stale:
            del self._traces[oldest]


def _from_protobuf(body: bytes) -> Any:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        return MessageToDict(ExportTraceServiceRequest.FromString(body))
    except DecodeError as error:
        raise ValueError(str(error)) from None
