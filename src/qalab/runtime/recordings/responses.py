"""A vendor's HTTP response as a recorded answer, and back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct, convert

from qalab.core.codec import encode, parse
from qalab.core.errors import Cause
from qalab.messages.sse import written_event
from qalab.runtime.http_faults import status_fault
from qalab.runtime.recordings.streams import joined

_REFUSED_KEY = ("API_KEY_INVALID", "credit balance")
"""Gemini and Anthropic answer these with 400."""


class Response(NamedTuple):
    status: int
    content_type: str
    body: bytes


class _Event(Struct, forbid_unknown_fields=True):
    data: Any
    event: str = ""


class _Answer(Struct, forbid_unknown_fields=True):
    status: int = 200
    body: Any = None
    events: list[_Event] | None = None


def answer_of_body(status: int, body: bytes) -> dict[str, Any] | None:
    """None for what is no model's answer: a passing fault, a refused key, or anything but JSON."""
    try:
        value = parse(body)
    except ValueError:
        return None
    if status == 200:
        is_stream = isinstance(value, list)  # Gemini's, without alt=sse.
        return {"body": joined(value) if is_stream else value}
    text = encode(value)
    is_lasting = status in (400, 413, 422) and status_fault(status, text, {}).cause is Cause.BAD_REQUEST
    return {"status": status, "body": value} if is_lasting and not any(map(text.__contains__, _REFUSED_KEY)) else None


def answer_of_stream(events: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """From the name and data of each server-sent event of a stream that came whole."""
    read = [
        {"data": _data(data)} if name in ("", "message") else {"event": name, "data": _data(data)}
        for name, data in events
        if name != "ping"
    ]
    return {"events": joined(read)}


def response_of(answer: dict[str, Any]) -> Response:
    """Raises msgspec.ValidationError for an answer that was edited into another shape."""
    read = convert(answer, _Answer)
    if read.events is None:
        return Response(read.status, "application/json", encode(read.body).encode())
    return Response(read.status, "text/event-stream", "".join(map(_sent, read.events)).encode())


def _sent(event: _Event) -> str:
    return written_event(event.event, event.data if isinstance(event.data, str) else encode(event.data))


def _data(text: str) -> Any:
    try:
        return value if isinstance(value := parse(text), dict) else text
    except ValueError:
        return text
