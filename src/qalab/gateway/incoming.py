"""An agent's request to the gateway, and the reply that it gets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aiohttp import web

from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.gateway.apis.base import Api, Json
from qalab.messages.sse import SentEvent

JSON = {"Content-Type": "application/json"}
EVENTS = {"Content-Type": "text/event-stream"}
_STATUS = {Cause.UNREACHABLE: 502, Cause.TIMEOUT: 504, Cause.PROVIDER_ERROR: 502, Cause.RATE_LIMITED: 429}
_ERROR_TYPES = {429: "rate_limit_error", 400: "invalid_request_error"}


class TooLarge(Fault):
    """A request past the limit on its size."""


@dataclass(slots=True)
class Reply:
    """What the agent is still to be sent. It holds a model's whole `response`, or else stands for a `fault`.

    An error `is_vendors` when it is passed on as it came. `events` are those of a stream that came whole.
    """

    status: int
    headers: Mapping[str, str]
    content: bytes
    response: Json | None = None
    fault: Fault | None = None
    is_vendors: bool = False
    events: Sequence[SentEvent] = ()


@dataclass(slots=True)
class Incoming:
    """A request for this `path` under the address in a `variable`. `api` is None unless it asks a model to reply.

    It has `waited` for so many seconds on the run's limits, and on attempts that failed.
    """

    request: web.BaseRequest
    variable: str
    path: str
    content: bytes
    api: Api | None = None
    body: Json = field(default_factory=dict)
    stream: web.StreamResponse | None = None
    waited: float = 0.0

    @property
    def is_streamed(self) -> bool:
        return self.api is not None and self.api.is_streamed(self.path, self.body)

    async def relay(self, headers: Mapping[str, str], chunk: bytes) -> None:
        """Send a piece of the reply at once. If the agent has hung up, this task is about to be cancelled."""
        try:
            if self.stream is None:
                self.stream = web.StreamResponse(headers=headers)
                await self.stream.prepare(self.request)
            await self.stream.write(chunk)
        except ConnectionError:
            pass

    def reply_with(self, response: Json) -> Reply:
        """A response that is not a vendor's own bytes, in the form that was asked for."""
        if not (self.api and self.is_streamed):
            return Reply(200, JSON, encode(response).encode(), response)
        if self.path.endswith(":streamGenerateContent") and self.request.query.get("alt") != "sse":
            return Reply(200, JSON, encode([response]).encode(), response)
        return Reply(200, EVENTS, self.api.stream(response, self.body), response)


def error(status: int, message: str, headers: Mapping[str, str] | None = None) -> Reply:
    """In a shape that each vendor's library can read."""
    details = {"message": message, "type": _ERROR_TYPES.get(status, "api_error"), "code": status}
    return Reply(status, {**JSON, **(headers or {})}, encode({"type": "error", "error": details}).encode())


def refusal(fault: Fault) -> Reply:
    status = 413 if isinstance(fault, TooLarge) else _STATUS.get(fault.cause, 400)
    reply = error(status, f"qalab's gateway: {fault.detail}", {"X-Should-Retry": "false"})
    reply.fault = fault
    return reply
