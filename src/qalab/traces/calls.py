"""The tool calls of a trace: those with a span, and those that only a model's output shows."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from qalab.core.codec import as_text, encode, parse
from qalab.core.json_data import dig, items
from qalab.core.tool_results import succeeded
from qalab.core.transcript import ToolCall
from qalab.messages.blocks import read_result
from qalab.messages.parts import Call as Request
from qalab.messages.parts import Part, Result
from qalab.traces.conventions import Role, convention, facts, name_of, word
from qalab.traces.generations import Generation
from qalab.traces.messages import Lost, is_hidden, loss_in, parts_in, requests_this_turn, this_turn
from qalab.traces.span import Span, mapping, unpacked
from qalab.traces.tree import ACTORS, Tree

_Asked = tuple[Request, Span]
"""A request, and the span of the model that made it."""


@dataclass(eq=False)
class Call:
    """`span` is the tool's own, or for a call that has none, that of the model which asked.

    `copies` are the other spans that record the same call.
    """

    name: str
    span: Span
    request: Request | None = None
    asker: Span | None = None
    copies: list[Span] = field(default_factory=list)

    @property
    def spans(self) -> list[Span]:
        return [self.span, *self.copies] if self.has_span else []

    @property
    def id(self) -> str | None:
        return next(filter(None, (word(span, "call_id") for span in self.spans)), None)

    @property
    def arguments(self) -> dict[str, Any] | None:
        return next((found for found in map(_arguments, self.spans) if found is not None), None)

    @property
    def has_span(self) -> bool:
        return self.span is not self.asker


def find_calls(tree: Tree, generations: list[Generation]) -> list[Call]:
    calls, waiting = _run(tree), _requested(generations)
    if not calls and not generations:  # The top span's output may be the whole conversation.
        tops = (span for span in tree.spans if span not in tree.parents)
        waiting = [(request, span) for span in tops for request in reversed(requests_this_turn(span, "output"))]
    named = {call.name for call in calls}
    # Older instrumentations give a tool a plain span of its name.
    asked = {request.name for request, _ in waiting} - named
    calls += [Call(span.name, span) for span in tree.of(Role.OTHER) if span.name in asked and span not in tree.reported]
    waiting = _pair(calls, waiting, lambda call: call.id, lambda request: request.id, in_time=False)
    waiting = _pair(
        calls,
        waiting,
        lambda call: encode(call.arguments, canonical=True),
        lambda request: encode(_as_arguments(request.arguments), canonical=True),
    )
    waiting = _pair(calls, waiting, lambda call: "", lambda request: "")
    unrun = [pair for pair in waiting if not re.search(convention("not_calls"), pair[0].name)]
    return calls + [Call(request.name, asker, request, asker) for request, asker in unrun]


def requests(spans: Generation) -> list[Request]:
    outputs = ([part for part in parts_in(span, "output") if isinstance(part, Request)] for span in spans)
    return next(filter(None, outputs), [])


def _requested(generations: list[Generation]) -> list[_Asked]:
    """Two spans that run at the same time, and show a request with one id, show one request."""
    asked: list[_Asked] = []
    askers: dict[tuple[str, str | None], Span] = {}
    for spans in generations:
        for request in requests(spans):
            earlier = askers.get((request.name, request.id), spans[0]) if request.id else spans[0]
            if earlier is spans[0] or earlier.until <= spans[0].start_time:
                askers[request.name, request.id] = spans[0]
                asked.append((request, spans[0]))
    return asked


def _run(tree: Tree) -> list[Call]:
    """A framework, an instrumentation and an MCP client and server may each give the same call a span."""
    calls: list[Call] = []
    owners: dict[Span, Call] = {}
    latest: dict[tuple[str, str | None], Call] = {}  # By name, and by name and id.
    model_starts = [span.start_time for span in tree.of(Role.MODEL)]
    for span in tree.outermost_first(Role.TOOL):
        call = Call(name_of(span, "tool"), span)
        outer = tree.nearest(span, *ACTORS)
        first = owners[outer] if outer in owners and _is_within(call, owners[outer]) else None
        if first is None:
            peers = filter(None, (latest.get((call.name, call.id)), latest.get((call.name, None))))
            first = next((peer for peer in peers if _is_beside(call, peer, model_starts)), None)
        if first:
            first.copies.append(span)
        else:
            calls.append(call)
        owners[span] = latest[call.name, call.id] = latest[call.name, None] = first or call
    return calls


def _is_within(inner: Call, outer: Call) -> bool:
    """A client may put its server's name before a tool's. MCP's own id for a call is not the model's."""
    is_mcp = any(span.get("mcp.method.name") for span in (inner.span, *outer.spans))
    if inner.name == outer.name:
        return is_mcp or None in (inner.id, outer.id) or inner.id == outer.id
    is_prefixed = outer.name.endswith(tuple(mark + inner.name for mark in "_-./:"))
    return is_prefixed and (is_mcp or (inner.id is not None and inner.id == outer.id))


def _is_beside(later: Call, earlier: Call, model_starts: list[float]) -> bool:
    """An id may be used again in a later round. Without ids, only two instrumentations give one call two names."""
    first, second = earlier.span, later.span
    if None not in (later.arguments, earlier.arguments) and later.arguments != earlier.arguments:
        return False
    if later.id and earlier.id:
        is_same_round = bisect_right(model_starts, first.start_time) == bisect_right(model_starts, second.start_time)
        return later.id == earlier.id and (second.start_time < first.until or (is_same_round and bool(model_starts)))
    return second.start_time < first.until and all(second.name != span.name for span in earlier.spans)


def _pair(
    calls: list[Call],
    waiting: list[_Asked],
    call_key: Callable[[Call], str | None],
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
        queue = None if (key := call_key(call)) is None else queues.get((call.name, key))
        if queue and (not in_time or queue[0][1].start_time <= call.span.start_time):
            call.request, call.asker = queue.popleft()
    taken = {call.request for call in calls}
    return [asked for asked in waiting if asked[0] not in taken]


def tool_calls(tree: Tree, calls: list[Call]) -> tuple[list[ToolCall], str | None]:
    """The calls in order, and why a result is not whole, if one is not.

    Calls that one reply of a model asked for, or that ran at the same time, share a batch.
    """
    began: dict[Span, float] = {}
    for call in calls:
        moment = call.span.start_time if call.has_span else call.span.until
        began[call.asker or call.span] = min(moment, began.get(call.asker or call.span, moment))
    model_starts = [span.start_time for span in tree.of(Role.MODEL)]
    told, flaw = _told(tree, calls), None
    made: list[ToolCall] = []
    # A call joins a batch by the batch's latest call, or by the one that runs longest.
    batch: tuple[Call, ...] = ()
    number = -1
    for call in sorted(calls, key=lambda each: began[each.asker or each.span]):
        if not any(_together(earlier, call, tree, model_starts) for earlier in batch):
            batch, number = (), number + 1
        batch = (call, max((*batch, call), key=lambda each: each.span.until))
        tool_call, loss = _tool_call(call, number, told.get(call))
        made.append(tool_call)
        if loss and not flaw:
            flaw = f"the result of {call.name} {loss.what}"
    return made, flaw


def _together(earlier: Call, later: Call, tree: Tree, model_starts: list[float]) -> bool:
    if earlier.asker and earlier.asker is later.asker:
        return True
    first, second = earlier.span, later.span
    is_untimed = not first.start_time and first.end_time is None  # The file's order is then all there is.
    if not (earlier.has_span and later.has_span) or tree.is_above(first, second) or is_untimed:
        return False
    # A model call between the two starts shows a sub-agent at work inside the first.
    is_nested = bisect_right(model_starts, first.start_time) < bisect_right(model_starts, second.start_time)
    return second.start_time == first.start_time or (second.start_time < first.until and not is_nested)


def _told(tree: Tree, calls: list[Call]) -> dict[Call, Result]:
    """The results that a model was told after it asked: by id, or for calls that have none, by name and in order."""
    asked = [(call, call.request, call.asker) for call in calls if call.request and call.asker]
    told = {call: request.result for call, request, _ in asked if request.result}
    by_asker: defaultdict[Span, list[tuple[Call, Request]]] = defaultdict(list)
    for call, request, asker in asked:
        by_asker[asker].append((call, request))
    waiting: dict[object, list[Call]] = {}
    order = {call: place for place, call in enumerate(calls)}
    for span in tree.of(Role.MODEL) or list(by_asker):
        if waiting:
            told |= _answered(waiting, this_turn(span, "input"), order)
        for call, request in by_asker[span]:
            waiting.setdefault(request.id or (request.name,), []).append(call)
        if by_asker[span]:  # A vendor gives the results of its own tools at once.
            told |= _answered(waiting, this_turn(span, "output"), order)
    return told


def _answered(waiting: dict[object, list[Call]], parts: list[Part], order: dict[Call, int]) -> dict[Call, Result]:
    """Takes from `waiting` the calls that the latest of these results are for."""
    results: defaultdict[object, list[Result]] = defaultdict(list)
    for part in parts:
        if isinstance(part, Result):
            results[part.id if part.id in waiting else (part.name,)].append(part)
    answered: dict[Call, Result] = {}
    if (None,) in results and not any(isinstance(key, str) for key in waiting):  # They have no name either.
        waiting[None,] = sorted((call for key in list(waiting) for call in waiting.pop(key)), key=order.__getitem__)
    for key, given in results.items():
        if 0 < len(waiting.get(key, ())) <= len(given):
            answered |= zip(reversed(waiting.pop(key)), reversed(given), strict=False)
    return answered


def _tool_call(call: Call, batch: int, told: Result | None) -> tuple[ToolCall, Lost | None]:
    """Of several records of a result, one that is whole is taken, and the last attempt's before the first's."""
    arguments = call.arguments
    if arguments is None and call.request:
        arguments = _as_arguments(call.request.arguments)
    spans = sorted(call.spans, key=lambda span: -span.until)
    results = [result for result in (*map(_result, spans), told) if result]
    texts = [result.text for result in results if result.text is not None and not is_hidden(result.text)]
    text = min(texts, key=lambda each: loss_in(each) is not None, default=None)
    flags = {key: flag for result in (*results[:1], told) if result for key, flag in result.flags.items()}
    has_failed = bool(spans) and (spans[0].failed or call.spans[-1].failed)  # An outer span may hide the error.
    ok = False if has_failed else succeeded(call.name, text, flags)
    return ToolCall(call.name, arguments, text, ok, batch=batch, span=call.span.span_id), loss_in(text)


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


def _result(span: Span) -> Result | None:
    if (result := next(facts(span, "result"), None)) is None:
        return None
    # LangChain wraps a result in a message.
    message = mapping(result)
    for key in ("output", "data", "kwargs"):
        message = mapping(message.get(key)) or message
    is_wrapped = message.keys() >= {"content", "tool_call_id"}
    return read_result(message, message["content"]) if is_wrapped else Result(as_text(result))
