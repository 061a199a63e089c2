"""Turns of a transcript as messages in OpenAI chat format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from qalab.core.chat import ChatMessage
from qalab.core.codec import as_text
from qalab.core.transcript import Event, Exchange, Message, ToolCall


def chat_call(call_id: str, name: str, arguments: str) -> dict[str, Any]:
    """An entry of a message's `tool_calls`."""
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def as_messages(exchanges: Sequence[Exchange]) -> list[ChatMessage]:
    """Without the system prompt. An agent that spoke first has no user's message before it."""
    messages: list[ChatMessage] = []
    for turn, exchange in enumerate(exchanges):
        if turn or exchange.input or not exchange.events:
            messages.append({"role": "user", "content": exchange.input})
        messages += agents_messages(exchange.events, turn)
    return messages


def agents_messages(events: Sequence[Event], turn: int) -> Iterator[ChatMessage]:
    """Words that lead up to calls are in the message that makes them."""
    said = None
    for batch, group in groupby(events, lambda event: event.batch if isinstance(event, ToolCall) else None):
        if batch is None:
            texts = [event.text for event in group if isinstance(event, Message) and event.role == "assistant"]
            said = "\n\n".join(texts) if texts else None
            continue
        calls = {f"call_{turn}_{batch}_{n}": call for n, call in enumerate(group) if isinstance(call, ToolCall)}
        asked = [chat_call(name, call.name, as_text(call.arguments or {})) for name, call in calls.items()]
        yield {"role": "assistant", "content": said or None, "tool_calls": asked}
        yield from ({"role": "tool", "tool_call_id": name, "content": call.result} for name, call in calls.items())
        said = None
    if said is not None:
        yield {"role": "assistant", "content": said}
