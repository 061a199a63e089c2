"""An OTLP/HTTP receiver on loopback, so that an instrumented agent needs no trace server."""

from __future__ import annotations

from time import monotonic, time
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from qalab.core.codec import parse
from qalab.core.errors import ConfigError
from qalab.observers.base import LONGEST_WAIT, Observer, ObserverConfig
from qalab.runtime.context import Runtime
from qalab.runtime.http import MAX_REPLY_BYTES
from qalab.traces.conventions import facts
from qalab.traces.formats import read_spans
from qalab.traces.span import Span, with_some_left_out

if TYPE_CHECKING:
    from aiohttp import web

PROTOBUF, JSON = "application/x-protobuf", "application/json"


class ReceiverConfig(ObserverConfig):
    first_pause: ClassVar[float] = 0.02
    port: int = Field(4318, ge=1, le=65535, description="Where OpenTelemetry's exporters send by default.")

    async def open(self, runtime: Runtime) -> Observer:
        from aiohttp import web

        receiver = Receiver(runtime)
        app = web.Application(client_max_size=MAX_REPLY_BYTES)
        app.router.add_post("/v1/{signal:traces|metrics|logs}", receiver.receive)
        server = web.AppRunner(app, access_log=None, logger=runtime.log, shutdown_timeout=1)
        await server.setup()
        runtime.resources.push_async_callback(server.cleanup)
        try:
            await web.TCPSite(server, "127.0.0.1", self.port).start()
        except OSError as error:
            problem = f"the trace receiver cannot listen on port {self.port}: {error.strerror}"
            raise ConfigError(f"{problem}. Choose another with 'receiver: {{port: N}}'") from None
        runtime.say(f"Receiving traces at http://127.0.0.1:{self.port}/v1/traces.")
        return receiver


class Received:
    """One trace, as far as it has come."""

    def __init__(self) -> None:
        self.spans: dict[str, Span] = {}
        self.sessions: set[str] = set()
        self.touched = 0.0


class Receiver:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._traces: dict[str, Received] = {}  # The least lately touched first.
        self._refused_at = 0.0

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
                body = await request.read()
                self._keep(read_spans(parse(body) if kind == JSON else _from_protobuf(body)))
            except (ValueError, RecursionError, web.HTTPRequestEntityTooLarge, web.RequestPayloadError) as error:
                self._refused_at = time()
                self._runtime.note("The trace receiver could not read some spans. The log says why.")
                self._runtime.log.warning("spans refused: %s", error)
                return web.json_response({"message": str(error)}, status=400)
        return web.Response(body=b"{}" if kind == JSON else b"", content_type=kind)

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
