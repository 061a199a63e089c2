"""Reads what an agent hands back: text, or a mapping in which an absent key means unseen."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Event, Evidence, Exchange, Handoff, Message, Retrieval, ToolCall
from qalab.messages.blocks import read_call
from qalab.messages.endings import STILL_THINKING
from qalab.messages.parts import Call, read_arguments
from qalab.messages.reasoning import split_reasoning
from qalab.messages.usage import read_usage

DECLARED = ("citations", "intent", "escalate")
MAX_ANSWER_CHARACTERS = 32 * 1024**2


def bounded(text: str) -> str:
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise Fault(Cause.BAD_REQUEST, f"the reply is larger than the limit of {MAX_ANSWER_CHARACTERS // 1024**2} MB")
    return text


def read_answer(text: str, answer: Any) -> Exchange:
    """`answer` is plain JSON data. Raises Fault when it has another shape."""
    if isinstance(answer, str):
        answer = {"text": answer}
    if not isinstance(answer, Mapping) or not isinstance(answer.get("text"), str):
        raise Fault(Cause.MALFORMED_REPLY, f"expected text, or a mapping with text under 'text'; got {_shape(answer)}")
    events, whole = read_work(answer)
    declared = {key: answer[key] for key in DECLARED if key in answer}
    split = split_reasoning(bounded(answer["text"]))
    if not split.is_finished:
        said = (Message("assistant", split.reply),) if split.reply else ()
        return Exchange(text, events + said, ending=STILL_THINKING, declared=declared)
    return Exchange(text, (*events, Message("assistant", split.reply)), whole | {Evidence.REPLY}, declared=declared)


def read_work(answer: Mapping[str, Any]) -> tuple[tuple[Event, ...], frozenset[Evidence]]:
    """What the agent did besides replying, and which kinds of that it reports."""
    events: list[Event] = []
    whole = set()
    if (retrieved := _listed(answer, "retrieved")) is not None:
        events += map(_retrieval, retrieved)
        whole.add(Evidence.RETRIEVAL)
    if (calls := _listed(answer, "tool_calls")) is not None:
        events += (_tool_call(call, batch) for batch, call in enumerate(calls))
        whole.add(Evidence.TOOLS)
    if (handoffs := _listed(answer, "handoffs")) is not None:
        events += map(_handoff, handoffs)
        whole.add(Evidence.ROUTING)
    if usage := read_usage(answer.get("usage")):
        events.append(usage)
        whole.add(Evidence.USAGE)
    return tuple(events), frozenset(whole)


def is_answer(value: Any) -> bool:
    """Whether JSON that could as well be the reply itself is our mapping."""
    return isinstance(value, dict) and isinstance(value.get("text"), str)


def _shape(value: Any) -> str:
    """Not the start of the value itself, which could end in half a key that redaction would miss."""
    if isinstance(value, Mapping):
        return f"a mapping with the keys {list(value)}"
    return "text" if isinstance(value, str) else "a list" if isinstance(value, list) else as_text(value)


def _listed(answer: Mapping[str, Any], key: str) -> list[Any] | None:
    value = answer.get(key)
    if value is not None and not isinstance(value, list):
        raise Fault(Cause.MALFORMED_REPLY, f"expected a list under {key!r}; got {_shape(value)}")
    return value


def _retrieval(item: Any) -> Retrieval:
    if not isinstance(item, Mapping):
        return Retrieval(as_text(item))
    text = next((item[key] for key in ("text", "content", "page_content") if key in item), item)
    return Retrieval(as_text(text), None if item.get("id") is None else str(item["id"]))


def _handoff(item: Any) -> Handoff:
    if isinstance(item, str):
        return Handoff(item)
    if not isinstance(item, Mapping) or not isinstance(item.get("to"), str):
        raise Fault(Cause.MALFORMED_REPLY, f"expected a handoff: a name, or one under 'to'; got {_shape(item)}")
    by, reason = (None if item.get(key) is None else as_text(item[key]) for key in ("by", "reason"))
    return Handoff(item["to"], by, reason)


def _tool_call(record: Any, batch: int) -> ToolCall:
    if not isinstance(call := read_call(record), Call):
        raise Fault(Cause.MALFORMED_REPLY, f"expected a tool call with a 'name'; got {_shape(record)}")
    result = call.result.text if call.result else None
    ok = succeeded(call.name, result, record if isinstance(record, dict) else None)
    return ToolCall(call.name, read_arguments(call.arguments), result, ok, batch=batch)
