"""Reads what an agent hands back: text, or a mapping in which an absent key means unseen."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.openai_format import read_arguments, read_usage
from qalab.core.transcript import Event, Evidence, Exchange, Message, Retrieval, ToolCall
from qalab.targets.tool_results import succeeded

_DECLARED = ("citations", "intent", "escalate")


def read_answer(text: str, answer: Any) -> Exchange:
    """`answer` is plain JSON data. Raises Fault when it has another shape."""
    if isinstance(answer, str):
        answer = {"text": answer}
    if not isinstance(answer, Mapping) or not isinstance(answer.get("text"), str):
        found = f"a mapping with the keys {list(answer)}" if isinstance(answer, Mapping) else as_text(answer)[:80]
        raise Fault(Cause.MALFORMED_REPLY, f"expected text, or a mapping with text under 'text'; got {found}")
    events: list[Event] = []
    whole = {Evidence.REPLY}
    if (retrieved := _listed(answer, "retrieved")) is not None:
        events += map(_retrieval, retrieved)
        whole.add(Evidence.RETRIEVAL)
    if (calls := _listed(answer, "tool_calls")) is not None:
        events += (_tool_call(call, batch) for batch, call in enumerate(calls))
        whole.add(Evidence.TOOLS)
    if usage := read_usage(answer.get("usage")):
        events.append(usage)
        whole.add(Evidence.USAGE)
    events.append(Message("assistant", answer["text"]))
    declared = {key: answer[key] for key in _DECLARED if key in answer}
    return Exchange(text, tuple(events), frozenset(whole), declared=declared)


def _listed(answer: Mapping[str, Any], key: str) -> list[Any] | None:
    value = answer.get(key)
    if value is not None and not isinstance(value, list):
        raise Fault(Cause.MALFORMED_REPLY, f"expected a list under {key!r}; got {as_text(value)[:80]}")
    return value


def _retrieval(item: Any) -> Retrieval:
    if not isinstance(item, Mapping):
        return Retrieval(as_text(item))
    text = next((item[key] for key in ("text", "content", "page_content") if key in item), item)
    return Retrieval(as_text(text), None if item.get("id") is None else str(item["id"]))


def _tool_call(call: Any, batch: int) -> ToolCall:
    if isinstance(call, str):
        call = {"name": call}
    if isinstance(call, Mapping) and isinstance(call.get("function"), Mapping):
        call = {**call, **call["function"]}
    if not isinstance(call, Mapping) or not isinstance(name := call.get("name", call.get("tool_name")), str):
        raise Fault(Cause.MALFORMED_REPLY, f"expected a tool call with a 'name'; got {as_text(call)[:80]}")
    arguments = read_arguments(call.get("arguments", call.get("args")))
    outcome = call.get("result", call.get("output", call.get("error")))
    result = None if outcome is None else as_text(outcome)
    flags = {key: call[key] for key in ("error", "is_error", "ok", "success", "status") if key in call}
    return ToolCall(name, arguments, result, succeeded(as_text(flags)) and succeeded(result or ""), batch=batch)
