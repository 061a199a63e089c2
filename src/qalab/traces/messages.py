"""Finds the messages in a span, among whatever its framework has wrapped them in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from qalab.core.json_data import as_json, dig, items, texts_in
from qalab.messages.blocks import read_block, read_call, reader_of
from qalab.messages.parts import BOUNDARY, Boundary, Call, Part, Result, Speaker, Text, Unknown, either
from qalab.messages.reading import (
    ending_of,
    is_conversation,
    joined,
    read_message,
    read_messages,
    read_response,
    role_of,
)
from qalab.traces.conventions import convention, facts
from qalab.traces.span import Span, unpacked

_JSON_START = re.compile(r'\s*(?:\[\s*)*(?:\{\s*"|\[\s*")')
_HALF_A_CHARACTER = 3


class Lost(Unknown, frozen=True):
    """Content that an exporter or a backend has hidden, or cut short."""


_HIDDEN = Lost("was hidden by the instrumentation")
_SHORTENED = Lost("was cut short. Raise Tempo's max_attribute_bytes, or the exporter's limit on an attribute's length")


def is_hidden(value: Any) -> bool:
    return isinstance(value, str) and len(value) < 100 and bool(re.fullmatch(convention("hidden"), value.strip()))


def loss_in(value: Any) -> Lost | None:
    """What shows that an attribute's value is not all that was recorded."""
    if is_hidden(value):
        return _HIDDEN
    is_open = isinstance(value, str) and _JSON_START.match(value) and not value.rstrip().endswith(("}", "]"))
    is_cut = (is_open and "\n" not in value.strip()) or any(map(_is_shortened, texts_in(value)))
    return _SHORTENED if is_cut else None


def _is_shortened(text: str) -> bool:
    if re.search(convention("shortened"), text[-80:]):
        return True
    # Tempo counts bytes, and may cut within a character.
    whole = text.rstrip("\ufffd")
    size, slack = len(whole.encode(errors="replace")), 0 if whole == text else _HALF_A_CHARACTER
    is_at_a_limit = any(len(text) == limit or 0 <= limit - size <= slack for limit in convention("length_limits"))
    return is_at_a_limit and not isinstance(as_json(text), dict | list)


def messages_in(span: Span, side: str) -> list[list[Part]]:
    """The `input` or `output` of a span, message by message, from the first attribute that can be read."""
    if side not in span.memo:
        span.memo[side] = _read(span, side)
    messages: list[list[Part]] = span.memo[side]
    return messages


def _read(span: Span, side: str) -> list[list[Part]]:
    lost: list[list[Part]] = []
    for value in facts(span, side):
        messages: list[list[Part]] = [[]]
        for part in joined(map(_seen, _walk(unpacked(value), "user" if side == "input" else "assistant"))):
            if isinstance(part, Boundary):
                messages.append([])
            elif not isinstance(part, Text) or part.text.strip():
                messages[-1].append(part)
        messages = [message for message in messages if message]
        if loss := loss_in(value):
            messages = [*messages[:-1], [*(messages[-1] if messages else ()), loss]]
        if any(isinstance(part, Text | Call | Result) for message in messages for part in message):
            return messages
        lost = lost or messages
    return lost


def parts_in(span: Span, side: str) -> list[Part]:
    return [part for message in messages_in(span, side) for part in message]


def last_message(span: Span, side: str, role: str) -> list[Part]:
    """The last with words of this role. Words that lead up to a tool call are no reply, nor is anything before them."""
    for message in reversed(messages_in(span, side)):
        if side == "output" and any(isinstance(part, Call) and not part.by_vendor for part in message):
            return []
        if any(isinstance(part, Text) and part.role == role for part in message):
            return message
        if any(isinstance(part, Lost) for part in message):  # Earlier words are not the last.
            return []
    return []


def words_of(message: list[Part]) -> str | None:
    return next((part.text for part in reversed(message) if isinstance(part, Text)), None)


def this_turn(span: Span, side: str) -> list[Part]:
    """What a span's messages show since the user last spoke."""
    latest_first = reversed(parts_in(span, side))
    return [*takewhile(lambda part: not (isinstance(part, Text) and part.role == "user"), latest_first)][::-1]


def requests_this_turn(span: Span, side: str) -> list[Call]:
    """The calls among that, latest first."""
    return [part for part in reversed(this_turn(span, side)) if isinstance(part, Call)]


def _seen(part: Part) -> Part:
    if isinstance(part, Text | Result) and is_hidden(part.text):
        return _HIDDEN if isinstance(part, Text) else replace(part, text=None)
    return part


def _walk(value: Any, role: Speaker) -> Iterator[Part]:
    if isinstance(value, str):
        # Half of a list of messages is nobody's words.
        yield _SHORTENED if value.startswith(('[{"', '{"')) else Text(role, value)
    elif role_of(value) or is_conversation(value):
        listed = [value] if role_of(value) else value
        yield from (BOUNDARY, *read_messages(_opened(each) if isinstance(each, dict) else each for each in listed))
    elif isinstance(value, list):
        for item in value:
            yield from _walk(item, role)
    elif isinstance(value, dict):
        yield from _within(value, role)


def _within(record: dict[str, Any], role: Speaker) -> Iterator[Part]:
    """What is no message may be a response, a block, or a framework's own state with one of those in it."""
    is_block = "type" in record or len(record) == 1 or not record.keys().isdisjoint(convention("call_keys"))
    if (response := read_response(record)) is not None:
        yield from response
    elif record.get("tool_calls") or isinstance(record.get("parts"), list):
        yield from read_message(_opened(record), role)
    elif "toolName" in record and "type" not in record:
        yield read_call(record)
    elif is_block and reader_of(record):
        yield from read_block(record, role)
    else:
        for key in convention("bodies"):
            body = unpacked(said := record.get(key))
            # A reply that is itself JSON stays as it was said.
            is_said = isinstance(said, str) and key in ("content", "text") and not _holds_blocks(body)
            if found := [Text(role, said)] if is_said and said else list(_walk(body or None, role)):
                yield from found
                break
        yield from filter(None, [ending_of(record) or ending_of(record.get("generation_info"))])


def _opened(message: dict[str, Any]) -> dict[str, Any]:
    """Attributes hold only text, so parts of a message may be JSON. OpenInference has names of its own for some."""
    opened = dict(message)
    if _holds_blocks(blocks := unpacked(message.get("content"))):
        opened["content"] = blocks
    if listed := items(opened.pop("contents", None)):
        opened["content"] = [dig(each, "message_content") or each for each in listed]
    if "tool_calls" in message:
        opened["tool_calls"] = unpacked(message["tool_calls"])
    if name := opened.pop("function_call_name", None):
        opened["function_call"] = {"name": name, "arguments": opened.pop("function_call_arguments_json", None)}
    if message.get("role") == "tool":  # The conventions' events give the call's id as the message's.
        opened["tool_call_id"] = either(message, "tool_call_id", "toolCallId", "id")
    return opened


def _holds_blocks(value: Any) -> bool:
    first = dig(value, 0)
    return isinstance(first, dict) and ("type" in first or len(first) == 1) and reader_of(first) is not None
