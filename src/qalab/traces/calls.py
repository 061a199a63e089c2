"""The tool calls of a trace: those with a span, and those that only a model's output shows."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

from qalab.core.codec import as_text, encode, parse
from qalab.core.json_data import dig, items
from qalab.core.tool_results import succeeded
from qalab.core.transcript import ToolCall
from qalab.traces.conventions import Role, convention, facts, name_of, word
from qalab.traces.generations import Generation
from qalab.traces.messages import Answer, Request, pieces
from qalab.traces.span import Span, mapping, unpacked
from qalab.traces.tree import Tree


@dataclass(eq=False)
class Call:
    """`span` is the tool's own, or for a call that has none, that of the model which asked."""

    name: str
    span: Span
    request: Request | None = None
    asker: Span | None = None

    @property
    def has_span(self) -> bool:
        return self.span is not self.asker


def find_calls(tree: Tree, generations: list[Generation]) -> list[Call]:
    calls = [Call(name_of(span, "tool"), span) for span in tree.of(Role.TOOL)]
    waiting = [(request, spans[0]) for spans in generations for request in requests(spans)]
    named = {call.name for call in calls}
    # Older instrumentations give a tool a plain span of its name.
    asked = {request.name for request, _ in waiting} - named
    calls += [Call(span.name, span) for span in tree.of(Role.OTHER) if span.name in asked and span not in tree.reported]
    for fits in (_same_id, _same_arguments, _in_time):
        for call in (call for call in calls if call.request is None):
            if match := next((pair for pair in waiting if pair[0].name == call.name and fits(call, *pair)), None):
                waiting.remove(match)
                call.request, call.asker = match
    unrun = [pair for pair in waiting if not re.search(convention("not_calls"), pair[0].name)]
    return calls + [Call(request.name, asker, request, asker) for request, asker in unrun]


def requests(spans: Generation) -> list[Request]:
    outputs = ([p for message in pieces(span, "output") for p in message if isinstance(p, Request)] for span in spans)
    return next(filter(None, outputs), [])


def _same_id(call: Call, request: Request, asker: Span) -> bool:
    return request.id is not None and request.id == word(call.span, "call_id")


def _same_arguments(call: Call, request: Request, asker: Span) -> bool:
    return _in_time(call, request, asker) and _arguments(call.span) == _as_arguments(request.arguments)


def _in_time(call: Call, request: Request, asker: Span) -> bool:
    return asker.start_time <= call.span.start_time


def tool_calls(tree: Tree, calls: list[Call]) -> list[ToolCall]:
    """In order. Calls that one reply of a model asked for, or that ran at the same time, share a batch."""
    began: dict[Span, float] = {}
    for call in calls:
        moment = call.span.start_time if call.has_span else call.span.until
        began[call.asker or call.span] = min(moment, began.get(call.asker or call.span, moment))
    thoughts = [span.start_time for span in tree.of(Role.MODEL)]
    results = _told(tree) if any(not call.has_span or _result(call.span) is None for call in calls) else {}
    made: list[ToolCall] = []
    batch: list[Call] = []
    for call in sorted(calls, key=lambda each: began[each.asker or each.span]):
        is_joined = any(_together(earlier, call, tree, thoughts) for earlier in batch)
        batch = [*batch, call] if is_joined else [call]
        made.append(_tool_call(call, made[-1].batch + (not is_joined) if made else 0, results))
    return made


def _together(earlier: Call, later: Call, tree: Tree, thoughts: list[float]) -> bool:
    if earlier.asker and earlier.asker is later.asker:
        return True
    first, second = earlier.span, later.span
    is_untimed = not first.start_time and first.end_time is None  # The file's order is then all there is.
    if not (earlier.has_span and later.has_span) or first in tree.above(second) or is_untimed:
        return False
    # A model call between the two starts shows a sub-agent at work inside the first.
    is_nested = bisect_right(thoughts, first.start_time) < bisect_right(thoughts, second.start_time)
    return second.start_time == first.start_time or (second.start_time < first.until and not is_nested)


def _told(tree: Tree) -> dict[str | None, str]:
    inputs = (piece for span in tree.of(Role.MODEL) for message in pieces(span, "input") for piece in message)
    return {piece.id: piece.text for piece in inputs if isinstance(piece, Answer) and piece.id}


def _tool_call(call: Call, batch: int, told: dict[str | None, str]) -> ToolCall:
    arguments, result = (_arguments(call.span), _result(call.span)) if call.has_span else (None, None)
    if call.request:
        arguments = _as_arguments(call.request.arguments) if arguments is None else arguments
        result = told.get(call.request.id) if result is None else result
    ok = False if call.has_span and call.span.failed else succeeded(call.name, result)
    return ToolCall(call.name, arguments, result, ok, batch=batch, span=call.span.span_id)


def _as_arguments(value: Any) -> dict[str, Any] | None:
    found = unpacked(value)
    if isinstance(found, str) and found.startswith("{'"):  # LangChain records Python's spelling.
        try:
            found = parse(encode(ast.literal_eval(found)))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
    return found if isinstance(found, dict) else None


def _arguments(span: Span) -> dict[str, Any] | None:
    """Decorators record a call as Python received it, and OpenLLMetry as LangChain's callback did."""
    messages = items(unpacked(span.get("gen_ai.input.messages")))
    in_events = [dig(message, "parts", 0, "arguments") or dig(message, "content") for message in messages[:1]]
    given = next(
        (found for found in map(_as_arguments, [*facts(span, "arguments"), *in_events]) if found is not None), None
    )
    if given and "input_str" in given and "kwargs" in given:
        return _as_arguments(given.get("inputs") or given["input_str"])
    if given and isinstance(given.get("args"), list) and isinstance(given.get("kwargs"), dict):
        schema = mapping(span.get("tool.parameters"))
        names = list(mapping(schema.get("properties")) or schema)
        return (
            dict(zip(names, given["args"], strict=False)) | given["kwargs"]
            if len(names) >= len(given["args"])
            else None
        )
    return given


def _result(span: Span) -> str | None:
    if (result := next(facts(span, "result"), None)) is None:
        return None
    # LangChain wraps a result in a message.
    message = mapping(result)
    for key in ("output", "data", "kwargs"):
        message = mapping(message.get(key)) or message
    return as_text(message["content"] if message.keys() >= {"content", "tool_call_id"} else result)
