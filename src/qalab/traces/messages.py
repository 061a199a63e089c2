"""The messages in a span. Each vendor and framework has its own shape for them, and all are read the same way."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from msgspec import Struct

from qalab.core.codec import as_text
from qalab.core.json_data import dig
from qalab.traces.conventions import convention, facts
from qalab.traces.span import Span, either, unpacked


class Words(Struct, frozen=True):
    role: str
    text: str


class Request(Struct, frozen=True, eq=False):
    """A tool call that a model asked for."""

    name: str
    arguments: Any
    id: str | None


class Answer(Struct, frozen=True):
    """A tool's result, as a model was told it."""

    text: str
    id: str | None


Piece = Words | Request | Answer


def pieces(span: Span, side: str) -> list[list[Piece]]:
    """The `input` or `output` of a span, message by message, from the first attribute that can be read."""
    for value in facts(span, side):
        messages: list[list[Piece]] = [[]]
        for piece in _walk(unpacked(value), "user" if side == "input" else "assistant"):
            if piece is None:
                messages.append([])
            else:
                messages[-1].append(piece)
        if any(messages):
            return [message for message in messages if message]
    return []


def last_words(span: Span, side: str, role: str) -> str | None:
    """Words that lead up to a tool call are not a reply, and nor is anything before them."""
    for message in reversed(pieces(span, side)):
        if side == "output" and any(isinstance(piece, Request) for piece in message):
            return None
        if texts := [piece.text for piece in message if isinstance(piece, Words) and piece.role == role]:
            return "".join(texts)
    return None


def requests_this_turn(span: Span, side: str) -> list[Request]:
    """The calls that a span's messages show since the user last spoke, latest first."""
    latest_first = (piece for message in reversed(pieces(span, side)) for piece in reversed(message))
    this_turn = takewhile(lambda piece: not (isinstance(piece, Words) and piece.role == "user"), latest_first)
    return [piece for piece in this_turn if isinstance(piece, Request)]


def _id(record: dict[str, Any]) -> str | None:
    return None if (found := either(record, *convention("id_keys"))) is None else str(found)


def _walk(value: Any, role: str) -> Iterator[Piece | None]:
    """None marks the start of a message."""
    if isinstance(value, str):
        # Backends cut long attributes short, and half of a list of messages is nobody's words.
        if value.strip() and not value.startswith(('[{"', '{"')):
            yield Words(role, value)
    elif isinstance(value, list):
        if (
            len(value) == 2 and isinstance(value[0], str) and value[0] in convention("speakers")
        ):  # LangChain's ("user", "Hi").
            value = [{"role": value[0], "content": value[1]}]
        for item in value:
            yield from _walk(item, role)
    elif isinstance(value, dict) and value.get("type") not in convention("unsaid_types") and not value.get("thought"):
        if piece := _request(value) or _answer(value):
            yield piece
        else:
            yield from _message(value, role)


def _message(record: dict[str, Any], role: str) -> Iterator[Piece | None]:
    named = str(either(record, "role") or dig(record, "id", 3) or record.get("type")).lower()
    if named in convention("speakers"):
        role = convention("speakers")[named]
        yield None
    calls = record.get("tool_calls") or dig(record, "additional_kwargs", "tool_calls")
    found: list[Piece | None] = []
    for key in convention("bodies"):
        body = record.get(key)
        found = list(_walk(unpacked(body), role))
        # A reply that is itself JSON stays as it was said.
        if isinstance(body, str) and key in ("content", "text") and not _holds_parts(unpacked(body)):
            found = [Words(role, body)] if body.strip() else []
        if any(found):
            break
    if role == "tool" and named in convention("speakers") and not any(isinstance(piece, Answer) for piece in found):
        yield Answer(as_text(record.get("content")), _id(record))
    else:
        yield from (piece for piece in found if not (calls and isinstance(piece, Request)))
    for call in calls if isinstance(calls := unpacked(calls), list) else ():
        yield _request({"type": "tool_call"} | call) if isinstance(call, dict) else None


def _holds_parts(value: Any) -> bool:
    first, part_types = dig(value, 0), convention("call_types") + convention("result_types")
    return isinstance(first, dict) and (
        first.keys() <= {"type", "text", "toolUse", "toolResult"} or first.get("type") in part_types
    )


def _request(record: dict[str, Any]) -> Request | None:
    if "role" in record:
        return None
    inner = either(record, *convention("call_keys"))
    if isinstance(inner, dict):
        return _request(inner | {"type": "tool_call", "id": _id(inner) or _id(record)})
    name = either(record, "name", "toolName")
    is_call = record.get("type") in convention("call_types") or ("toolName" in record and "type" not in record)
    if not is_call or not isinstance(name, str) or not name:
        return None
    return Request(name, either(record, "arguments", "args", "input"), _id(record))


def _answer(record: dict[str, Any]) -> Answer | None:
    inner = either(record, *convention("result_keys"))
    if not isinstance(inner, dict) and record.get("type") not in convention("result_types"):
        return None
    record = inner if isinstance(inner, dict) else record
    return Answer(as_text(either(record, "response", "result", "output", "content")), _id(record))
