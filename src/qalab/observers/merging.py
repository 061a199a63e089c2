"""Joins what a trace shows to what the target said. The trace wins, and the target is the fallback."""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from qalab.core.errors import Cause
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Handoff, Retrieval, ToolCall, Usage
from qalab.traces.reading import TRACED

_EVENTS = {Evidence.ROUTING: Handoff, Evidence.RETRIEVAL: Retrieval, Evidence.TOOLS: ToolCall, Evidence.USAGE: Usage}
_INSIDE = (Evidence.ROUTING, Evidence.REPLY)
"""A trace with neither an agent's span nor a model's words is a bare meter, which would not show a tool call."""
_MISSED = Ending(Cause.UNSEEN, "the trace only counts tokens, and lacks the calls that the target showed")


def merged(own: Exchange, traced: Exchange) -> Exchange:
    """The reply is always the target's: it is what the user saw."""
    if traced.whole.isdisjoint(_INSIDE) and _has_calls(own) and not _has_calls(traced):
        missed = dict.fromkeys((Evidence.TOOLS, Evidence.STEPS), _MISSED)
        traced = replace(traced, whole=traced.whole.difference(missed), gaps=missed | traced.gaps)
    events, whole, found = own.events, set(own.whole | (traced.whole - {Evidence.REPLY})), list[Event]()
    for evidence, kind in _EVENTS.items():
        theirs: list[Event] = [event for event in traced.events if isinstance(event, kind)]
        ours: list[Event] = [event for event in own.events if isinstance(event, kind)]
        if evidence is Evidence.RETRIEVAL and evidence in own.whole:
            continue  # The agent's citations use its own ids for its documents.
        if evidence in traced.whole or _amount(theirs) - _amount(ours):
            events = tuple(event for event in events if not isinstance(event, kind))
            found += theirs
            if evidence not in traced.whole:  # Half a trace shows what the target left out, so neither is whole.
                whole.discard(evidence)
                found += _beyond(ours, theirs)
    steps = own.steps
    if Evidence.STEPS in traced.whole or (traced.steps or 0) > (own.steps or 0):
        steps = traced.steps
        whole -= {Evidence.STEPS} - traced.whole
    gaps = {kind: gap for kind, gap in own.gaps.items() if kind not in whole}
    gaps |= {kind: _joined(traced.gaps[kind], gaps.get(kind)) for kind in TRACED if kind not in whole}
    if (lost := traced.gaps.get(Evidence.LATENCY)) and lost.cause is not Cause.UNSEEN:
        gaps[Evidence.LATENCY] = lost  # Even beside a whole wall time, which is then only an upper bound.
    latency_ms = traced.latency_ms if Evidence.LATENCY in traced.whole else own.latency_ms
    return replace(own, events=(*found, *events), whole=frozenset(whole), steps=steps, latency_ms=latency_ms, gaps=gaps)


def _has_calls(exchange: Exchange) -> bool:
    return any(isinstance(event, ToolCall) for event in exchange.events)


def _amount(events: list[Event]) -> Counter[str]:
    """How much there is of each tool, agent or text, or of tokens."""
    amount: Counter[str] = Counter()
    for event in events:
        if isinstance(event, Usage):
            amount["tokens"] += event.total_tokens
        else:
            amount[
                event.name if isinstance(event, ToolCall) else event.to if isinstance(event, Handoff) else event.text
            ] += 1
    return amount


def _beyond(ours: list[Event], theirs: list[Event]) -> list[Event]:
    """What only the target showed. Nobody knows where among the trace's calls its own belong."""
    extra, kept = _amount(ours) - _amount(theirs), []
    for event in ours:
        if (amount := _amount([event])) <= extra:
            extra -= amount
            kept.append(event)
    return kept


def _joined(first: Ending, second: Ending | None) -> Ending:
    return first if second is None else Ending(first.cause, f"{first.detail}; {second.detail}")
