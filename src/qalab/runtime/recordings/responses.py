"""A vendor's HTTP response as a recorded answer, and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct, convert

from qalab.core.codec import encode, parse
from qalab.core.errors import Cause
from qalab.runtime.http_faults import status_fault

_STREAMED_TEXTS = frozenset(
    {"content", "text", "delta", "arguments", "partial_json", "thinking", "reasoning", "reasoning_content", "refusal"}
)
_PLACES = ("type", "index", "item_id", "output_index", "content_index", "summary_index", "thought")
"""Beside a piece of text, these say which text it is a piece of."""
_PADDING = frozenset({"obfuscation", "sequence_number", "created"})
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
        return {"body": _joined(value) if is_stream else value}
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
    return {"events": _joined(read)}


def response_of(answer: dict[str, Any]) -> Response:
    """Raises msgspec.ValidationError for an answer that was edited into another shape."""
    read = convert(answer, _Answer)
    if read.events is None:
        return Response(read.status, "application/json", encode(read.body).encode())
    return Response(read.status, "text/event-stream", "".join(map(_sent, read.events)).encode())


def _sent(event: _Event) -> str:
    lines = event.data.split("\n") if isinstance(event.data, str) else [encode(event.data)]
    name = f"event: {event.event}\n" if event.event else ""
    return name + "".join(f"data: {line}\n" for line in lines) + "\n"


def _data(text: str) -> Any:
    try:
        return value if isinstance(value := parse(text), dict) else text
    except ValueError:
        return text


def _joined(events: list[Any]) -> list[Any]:
    """Moves the pieces of each text into the first event that has one, and drops the events that then add nothing.

    So a text reads and diffs as one, however it was cut up, and a secret or an id is not hidden across two pieces.
    """
    kept: list[Any] = []
    texts: dict[object, tuple[dict[str, Any], str, list[str]]] = {}
    shape = None
    for event in events:
        pieces = list(_pieces(event, ()))
        is_new = not pieces
        if is_new or any(place not in texts for place, _, _ in pieces):
            is_new = True
            if not _is_chat_chunk(event):  # Elsewhere the order of texts and calls is part of the answer.
                _close(texts)
        for place, holder, key in pieces:
            texts.setdefault(place, (holder, key, []))[2].append(holder[key])
            holder[key] = ""
        previous, shape = shape, _shape(event)
        if is_new or shape != previous:
            kept.append(event)
    _close(texts)
    return kept


def _close(texts: dict[object, tuple[dict[str, Any], str, list[str]]]) -> None:
    for holder, key, pieces in texts.values():
        holder[key] = "".join(pieces)
    texts.clear()


def _is_chat_chunk(event: Any) -> bool:
    return isinstance(event, dict) and isinstance(data := event.get("data"), dict) and "choices" in data


def _pieces(event: Any, place: tuple[object, ...]) -> Iterator[tuple[object, dict[str, Any], str]]:
    """Only deltas hold pieces. Other events repeat whole texts."""
    data = event.get("data", event) if isinstance(event, dict) else None
    if isinstance(data, dict) and ("choices" in data or "candidates" in data or "delta" in data):
        yield from _texts(data, place)


def _texts(value: Any, place: tuple[object, ...]) -> Iterator[tuple[object, dict[str, Any], str]]:
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _texts(item, (*place, None if isinstance(item, dict) and "index" in item else position))
    elif isinstance(value, dict):
        # The first piece of a chat's tool call alone has a type.
        names = [name for name in _PLACES if name != "type" or "function" not in value]
        place = (*place, *(str(value.get(name)) for name in names))
        for key, item in value.items():
            if isinstance(item, str) and key in _STREAMED_TEXTS and not (key == "arguments" and _is_whole(value)):
                yield (*place, key), value, key
            elif key not in ("args", "logprobs", "citation", "annotations", "groundingMetadata"):
                yield from _texts(item, (*place, key))


def _is_whole(function: dict[str, Any]) -> bool:
    """Some servers send each call in one piece, all under one index."""
    return bool(function.get("name")) and isinstance(_data(function["arguments"]), dict)


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items() if key not in _PADDING}
    return [*map(_shape, value)] if isinstance(value, list) else value
