"""The tool calls of a trace: those with a span, and those that only a model's output shows."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable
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

_Asked = tuple[Request, Span]
"""A request, and the span of the model that made it."""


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
    waiting = _pair(calls, waiting, lambda span: word(span, "call_id"), lambda request: request.id, in_time=False)
    waiting = _pair(
        calls,
        waiting,
        lambda span: encode(_arguments(span), canonical=True),
        lambda request: encode(_as_arguments(request.arguments), canonical=True),
    )
    waiting = _pair(calls, waiting, lambda span: "", lambda request: "")
    unrun = [pair for pair in waiting if not re.search(convention("not_calls"), pair[0].name)]
    return calls + [Call(request.name, asker, request, asker) for request, asker in unrun]


def requests(spans: Generation) -> list[Request]:
    outputs = ([p for message in pieces(span, "output") for p in message if isinstance(p, Request)] for span in spans)
    return next(filter(None, outputs), [])


def _pair(
    calls: list[Call],
    waiting: list[_Asked],
    span_key: Callable[[Span], str | None],
    request_key: Callable[[Request], str | None],
    *,
    in_time: bool = True,
) -> list[_Asked]:
    """Give each call that lacks one the earliest request with its name and key, and return the requests left over.

    With `in_time`, the model must have begun before the tool did.
    """
    queues: defaultdict[tuple[str, str], deque[_Asked]] = defaultdict(deque)
    for request, asker in waiting:
        if (key := request_key(request)) is not None:
            queues[request.name, key].append((request, asker))
    for call in (call for call in calls if queues and call.request is None):
        queue = None if (key := span_key(call.span)) is None else queues.get((call.name, key))
        if queue and (not in_time or queue[0][1].start_time <= call.span.start_time):
            call.request, call.asker = queue.popleft()
    taken = {call.request for call in calls}
    return [asked for asked in waiting if asked[0] not in taken]


def tool_calls(tree: Tree, calls: list[Call]) -> list[ToolCall]:
    """In order. Calls that one reply of a model asked for, or that ran at the same time, share a batch."""
    began: dict[Span, float] = {}
    for call in calls:
        moment = call.span.start_time if call.has_span else call.span.until
        began[call.asker or call.span] = min(moment, began.get(call.asker or call.span, moment))
    thoughts = [span.start_time for span in tree.of(Role.MODEL)]
    results = _told(tree) if any(not call.has_span or _result(call.span) is None for call in calls) else {}
    made: list[ToolCall] = []
    # A call joins a batch by the batch's latest call, or by the one that runs longest.
    batch: tuple[Call, ...] = ()
    number = -1
    for call in sorted(calls, key=lambda each: began[each.asker or each.span]):
        if not any(_together(earlier, call, tree, thoughts) for earlier in batch):
            batch, number = (), number + 1
        batch = (call, max((*batch, call), key=lambda each: each.span.until))
        made.append(_tool_call(call, number, results))
    return made


def _together(earlier: Call, later: Call, tree: Tree, thoughts: list[float]) -> bool:
    if earlier.asker and earlier.asker is later.asker:
        return True
    first, second = earlier.span, later.span
    is_untimed = not first.start_time and first.end_time is None  # The file's order is then all there is.
    if not (earlier.has_span and later.has_span) or tree.is_above(first, second) or is_untimed:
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
