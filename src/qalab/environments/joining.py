"""Joins the calls that an environment took to what a live agent reported of its turn."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from qalab.core.pairing import name_and_arguments, pair_events
from qalab.core.transcript import Event, Exchange, ToolCall


def with_calls(exchange: Exchange, taken: Sequence[ToolCall]) -> Exchange:
    """The environment's account of a call is exact, and replaces the agent's. A call that only one has stays."""
    reported = {index: event for index, event in enumerate(exchange.events) if isinstance(event, ToolCall)}
    first_batch = max((call.batch + 1 for call in reported.values()), default=0)
    calls = [replace(call, batch=first_batch + call.batch) for call in taken]
    indexes = list(reported)
    same = {indexes[own]: place for own, place in _same_calls(list(reported.values()), calls).items()}
    for index, place in same.items():
        calls[place] = replace(calls[place], batch=reported[index].batch, span=reported[index].span)

    # What the agent left out came before its reply, and in the environment's order.
    last = None if (reply := exchange.reply_index) is None else max([reply, *same])
    events, given = list[Event](), 0
    for index, event in enumerate(exchange.events):
        due = len(calls) if index == last else same.get(index, -1) + 1
        events += calls[given:due]
        given = max(given, due)
        if index not in same:
            events.append(event)
    return replace(exchange, events=(*events, *calls[given:]))


def _same_calls(reported: Sequence[ToolCall], taken: Sequence[ToolCall]) -> dict[int, int]:
    """The surest pairs are made first, or a call that never reached the environment could take another's place."""
    if not (reported and taken):
        return {}
    pairs = pair_events(reported, taken, {}, name_and_arguments)
    # Under the very same name, the arguments may only be written another way.
    pair_events(reported, taken, pairs, lambda call: call.name)
    names = {call.name for call in taken}
    renamed = [replace(call, name=_without_server(call.name, names)) for call in reported]
    pair_events(renamed, taken, pairs, name_and_arguments)
    return pair_events(
        renamed, taken, pairs, lambda call: call.name, lambda own, it: own.arguments in (None, it.arguments)
    )


def _without_server(called: str, names: set[str]) -> str:
    """An MCP client may put its name for the server before a tool's, as in `mcp__shop__refund`."""
    fitting = (name for name in names if called == name or called.endswith((f"_{name}", f".{name}", f"/{name}")))
    return max(fitting, key=len, default=called)
