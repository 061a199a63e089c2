"""Joins two accounts of one turn: the target's own, and that of a trace or the gateway."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.pairing import name_and_arguments, pair_events
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Handoff, Message, Retrieval, ToolCall, Usage
from qalab.traces.reading import TRACED

E = TypeVar("E", bound=Event)
Joined = tuple[Sequence[Event], bool, bool]
"""The events of both sources, whether the target alone showed some, and whether the trace alone did."""

_TRACE_LACKS = Ending(Cause.PARTIAL_TRACE, "the trace lacks some of what the target reported")


def merged(own: Exchange, traced: Exchange) -> Exchange:
    """Joins what a trace shows to what the target reported. Neither replaces the other.

    A source is whole only if it lacks nothing that the other shows. The reply is the target's: the user saw it.
    """
    joined = {
        Evidence.ROUTING: _handoffs(_of(Handoff, own), _of(Handoff, traced)),
        Evidence.RETRIEVAL: _documents(own, traced),
        Evidence.TOOLS: _calls(_of(ToolCall, own), _of(ToolCall, traced)),
        Evidence.USAGE: _usage(own, traced),
    }
    extra = {evidence: (only_ours, only_theirs) for evidence, (_, only_ours, only_theirs) in joined.items()}
    our_steps, their_steps = own.steps or 0, traced.steps or 0
    extra[Evidence.STEPS] = (our_steps > their_steps or extra[Evidence.TOOLS][0], their_steps > our_steps)
    whole, lost = set(own.whole | (traced.whole - {Evidence.REPLY})), dict(traced.gaps)
    for evidence, (only_ours, only_theirs) in extra.items():
        if not ((evidence in own.whole and not only_theirs) or (evidence in traced.whole and not only_ours)):
            whole.discard(evidence)
            lost.setdefault(evidence, _TRACE_LACKS)
    gaps = {kind: gap for kind, gap in own.gaps.items() if kind not in whole}
    gaps |= {kind: _both(lost[kind], gaps.get(kind)) for kind in TRACED if kind not in whole}
    if (untimed := traced.gaps.get(Evidence.LATENCY)) and untimed.cause is not Cause.UNSEEN:
        gaps[Evidence.LATENCY] = untimed  # Even beside a whole wall time, which is then only an upper bound.
    if (cut := traced.gaps.get(Evidence.REPLY)) and cut.cause is not Cause.UNSEEN:
        whole.discard(Evidence.REPLY)  # An agent may pass on words that its model never finished.
        gaps.setdefault(Evidence.REPLY, cut)
    traced_kinds = {type(event) for event in traced.events} - {Message}
    # What the trace has none of stays in its place among the target's words.
    found = [event for events, _, _ in joined.values() for event in events if type(event) in traced_kinds]
    kept = [event for event in own.events if type(event) not in traced_kinds]
    return replace(
        own,
        events=(*found, *kept),
        whole=frozenset(whole),
        steps=own.steps if own.steps is not None and our_steps >= their_steps else traced.steps,
        latency_ms=traced.latency_ms if Evidence.LATENCY in traced.whole else own.latency_ms,
        gaps=gaps,
    )


def _of(kind: type[E], exchange: Exchange) -> list[E]:
    return [event for event in exchange.events if isinstance(event, kind)]


def _union(ours: Sequence[E], theirs: Sequence[E], pairs: dict[int, int]) -> Joined:
    """In the order of a source that has them all. Otherwise nobody knows where the target's own belong."""
    only_ours, only_theirs = len(pairs) < len(ours), len(pairs) < len(theirs)
    if only_ours and not only_theirs:
        return ours, True, False
    return [*theirs, *(event for place, event in enumerate(ours) if place not in pairs)], only_ours, only_theirs


def _handoffs(ours: list[Handoff], theirs: list[Handoff]) -> Joined:
    return _union(ours, theirs, pair_events(ours, theirs, {}, lambda handoff: handoff.to))


def _documents(own: Exchange, traced: Exchange) -> Joined:
    ours, theirs = _of(Retrieval, own), _of(Retrieval, traced)
    if Evidence.RETRIEVAL in own.whole and ours:
        # Its citations use its own ids, and a trace also lists the passages that it then threw away.
        return ours, True, False
    return _union(ours, theirs, pair_events(ours, theirs, {}, lambda document: document.text))


def _calls(ours: list[ToolCall], theirs: list[ToolCall]) -> Joined:
    pairs = pair_events(ours, theirs, {}, name_and_arguments)
    for our_place, their_place in pair_events(ours, theirs, pairs, lambda call: call.name, _could_be_one).items():
        one, other = ours[our_place], theirs[their_place]
        is_unseen = one.arguments is None and other.arguments is None
        both = replace(
            other,
            arguments=None if is_unseen else (one.arguments or {}) | (other.arguments or {}),
            result=one.result if other.result is None else other.result,
            ok=one.ok if other.ok is None or one.ok is False else other.ok,
            changes=one.changes if other.changes is None else other.changes,
        )
        ours[our_place], theirs[their_place] = replace(both, batch=one.batch), both
    return _union(ours, theirs, pairs)


def _could_be_one(one: ToolCall, other: ToolCall) -> bool:
    """Either source may leave arguments out, or give a number as text."""
    first, second = one.arguments or {}, other.arguments or {}
    return all(first[k] == second[k] or as_text(first[k]) == as_text(second[k]) for k in first.keys() & second.keys())


def _usage(own: Exchange, traced: Exchange) -> Joined:
    """Both count the same model calls, so the larger count holds the other."""
    ours, theirs = _of(Usage, own), _of(Usage, traced)
    our_tokens, their_tokens = (sum(usage.total_tokens for usage in each) for each in (ours, theirs))
    is_ours = our_tokens > their_tokens or (our_tokens == their_tokens and Evidence.USAGE not in traced.whole)
    return ours if is_ours else theirs, our_tokens > their_tokens, their_tokens > our_tokens


def _both(first: Ending, second: Ending | None) -> Ending:
    return first if second is None else Ending(first.cause, f"{first.detail}; {second.detail}")
