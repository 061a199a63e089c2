"""Reads the messages of a watsonx Orchestrate thread."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import dig, items
from qalab.core.openai_format import read_arguments
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Event, Evidence, Exchange, Message, ToolCall


def answers_in(messages: list[Any]) -> list[Any]:
    """The assistant's messages since the user last spoke."""
    answers: list[Any] = []
    for message in messages:
        if dig(message, "role") == "user":
            answers = []
        elif dig(message, "role") == "assistant":
            answers.append(message)
    return answers


def is_placeholder(message: Any) -> bool:
    """A flow says that it has started, and answers in a later message. IBM's own client knows it by these signs."""
    is_async = dig(message, "additional_properties", "display_properties", "is_async")
    return bool(is_async) or all(words in _text(message).lower() for words in ("flow has started", "flow instance id"))


def exchange_of(text: str, answers: list[Any]) -> Exchange:
    events = events_of(answers)
    if not answers or not _text(answers[-1]):
        raise Fault(Cause.EMPTY_REPLY, "the run completed, but the thread holds no text from the agent")
    # The tools that a flow calls are not among the agent's steps.
    shows_tools = all(isinstance(dig(m, "step_history"), list) and not is_placeholder(m) for m in answers)
    return Exchange(text, events, frozenset({Evidence.REPLY, Evidence.TOOLS} if shows_tools else {Evidence.REPLY}))


def events_of(answers: list[Any]) -> tuple[Event, ...]:
    events: list[Event] = []
    waiting: dict[int, Any] = {}  # The ids of calls that have no result yet, by their place in `events`.
    known_ids: list[Any] = []
    for message in answers:
        for detail in (detail for step in items(message, "step_history") for detail in items(step, "step_details")):
            batch = len(events)
            for call in items(detail, "tool_calls") if dig(detail, "type") == "tool_calls" else ():
                if not isinstance(name := dig(call, "name"), str):
                    raise Fault(Cause.MALFORMED_REPLY, "a tool call in step_history has no name")
                if (call_id := call.get("id")) and call_id in known_ids:
                    continue
                known_ids.append(call_id)
                waiting[len(events)] = call_id
                events.append(ToolCall(name, read_arguments(call.get("args")), batch=batch))
            if dig(detail, "type") == "tool_response":
                _add_result(detail, events, waiting)
        if not is_placeholder(message) and (said := _text(message)):
            events.append(Message("assistant", said))
    return tuple(events)


def _add_result(response: dict[str, Any], events: list[Event], waiting: dict[int, Any]) -> None:
    name, result = response.get("name"), as_text(response.get("content", ""))
    answered_id = response.get("tool_call_id")
    for place, call_id in waiting.items():
        call = events[place]
        if isinstance(call, ToolCall) and (call_id == answered_id if call_id and answered_id else call.name == name):
            events[place] = replace(call, result=result, ok=succeeded(result))
            del waiting[place]
            return
    if isinstance(name, str):  # A result shows that there was a call, even where no step lists it.
        events.append(ToolCall(name, None, result, succeeded(result), batch=len(events)))


def _text(message: Any) -> str:
    if isinstance(content := dig(message, "content"), str):
        return content
    return "\n".join(text for part in items(content) if isinstance(text := dig(part, "text"), str))
