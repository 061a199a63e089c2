"""Joins the calls that an environment took to what a live agent reported of its turn."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from qalab.core.transcript import Event, Exchange, ToolCall


def with_calls(exchange: Exchange, taken: Sequence[ToolCall]) -> Exchange:
    """The environment's account of a call is exact, and replaces the agent's. A call that only one has stays."""
    reported = [event for event in exchange.events if isinstance(event, ToolCall)]
    first_batch = max((call.batch + 1 for call in reported), default=0)
    calls = [replace(call, batch=first_batch + call.batch) for call in taken]
    places: dict[str, list[int]] = {}
    for number, call in enumerate(calls):
        places.setdefault(call.name, []).append(number)
    twins: dict[int, int] = {}
    for index, event in enumerate(exchange.events):
        if isinstance(event, ToolCall) and (place := _take_twin(event, calls, places)) is not None:
            twins[index] = place
            calls[place] = replace(calls[place], batch=event.batch, span=event.span)
    # What the agent left out came before its reply, and in the environment's order.
    last = None if (reply := exchange.reply_index) is None else max([reply, *twins])
    events, given = list[Event](), 0
    for index, event in enumerate(exchange.events):
        due = len(calls) if index == last else twins.get(index, -1) + 1
        events += calls[given:due]
        given = max(given, due)
        if index not in twins:
            events.append(event)
    return replace(exchange, events=(*events, *calls[given:]))


def _take_twin(reported: ToolCall, calls: Sequence[ToolCall], places: dict[str, list[int]]) -> int | None:
    """An MCP client may put its name for the server before a tool's, as in `mcp__shop__refund`."""
    prefixed = (name for name in places if reported.name.endswith((f"_{name}", f".{name}", f"/{name}")))
    for name in [reported.name] if reported.name in places else prefixed:
        same = (place for place in places[name] if reported.arguments in (None, calls[place].arguments))
        # Under the very same name, the arguments may only be written another way.
        if (place := next(same, places[name][0] if name == reported.name and places[name] else None)) is not None:
            places[name].remove(place)
            return place
    return None
