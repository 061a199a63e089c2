"""Any live target, with each turn completed from its trace."""

from __future__ import annotations

import secrets
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

from msgspec.structs import replace

from qalab.config import plugins
from qalab.core.case import Case, Correlation, Scene
from qalab.core.codec import as_text, digest, encode
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Closable, Conversation, Reach, Target, Traced
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Handoff, Message, Retrieval, ToolCall, Usage
from qalab.models.prices import Estimator
from qalab.observers.base import DEFAULT_QUIET, Matching, ObserverConfig
from qalab.observers.polling import TracePoller, Watch
from qalab.runtime.artifacts import keep
from qalab.runtime.budget import COST_COMES_LATER
from qalab.runtime.context import Runtime
from qalab.targets.live import cost_of
from qalab.targets.templates import PLACEHOLDER
from qalab.traces.reading import TRACED, read_exchange

_MAY_HAVE_ACTED = {Cause.CRASH, Cause.TIMEOUT, Cause.CUT_OFF, Cause.EMPTY_REPLY, Cause.MALFORMED_REPLY}

E = TypeVar("E", bound=Event)
Joined = tuple[Sequence[Event], bool, bool]
"""The events of both sources, whether the target alone showed some, and whether the trace alone did."""

_TRACE_LACKS = Ending(Cause.PARTIAL_TRACE, "the trace lacks some of what the target reported")


async def observe(target: Target, traces: dict[str, Any], runtime: Runtime) -> Target:
    """A run's variants share one poller, as they do a receiver's port and the agent's session ids."""
    matching = Matching.model_validate({key: traces[key] for key in traces if key in Matching.__pydantic_fields__})
    if not isinstance(poller := runtime.shared.get(digest(traces)), TracePoller):
        (name,) = traces.keys() - Matching.__pydantic_fields__.keys()
        config: ObserverConfig = plugins.load("observer", name).model_validate(traces[name])
        wait = matching.wait or max(min(config.usual_wait, runtime.timeout), 2 * (matching.quiet or 0))
        quiet = min(DEFAULT_QUIET, wait / 2) if matching.quiet is None else matching.quiet
        poller = runtime.shared[digest(traces)] = TracePoller(
            await config.open(runtime), wait, quiet, config.first_pause
        )
    return Observed(target, poller, matching.session_id, runtime)


class Observed(Traced):
    def __init__(self, target: Target, poller: TracePoller, session_id: str | None, runtime: Runtime) -> None:
        self._target, self._poller, self._session_id = target, poller, session_id
        self.runtime, self.estimator = runtime, Estimator(runtime)

    @property
    def reach(self) -> Reach:
        return self._target.reach

    def converse(self, scene: Scene) -> Conversation:
        return self._start(scene, None)

    def follow(self, case: Case) -> Conversation:
        return self._start(case.scene, self._session_id and PLACEHOLDER.sub(lambda _: case.id, self._session_id))

    def _start(self, scene: Scene, session: str | None) -> Conversation:
        correlation = Correlation(secrets.token_hex(16), secrets.token_hex(8), str(uuid.uuid4()))
        conversation = self._target.converse(replace(scene, correlation=correlation))
        return ObservedConversation(self, conversation, Watch(self._poller, correlation, session))


class ObservedConversation(Closable):
    def __init__(self, target: Observed, conversation: Conversation, watch: Watch) -> None:
        self._target, self._conversation, self._watch = target, conversation, watch

    async def send(self, text: str) -> Exchange:
        watch, poller = self._watch, self._watch.poller
        # Repeats of a case share the agent's session id, and can be told apart only by taking turns.
        async with poller.turns_by_session[watch.session] if watch.session and not poller.id_crosses else nullcontext():
            await watch.begin()
            later = COST_COMES_LATER.set(True)
            try:
                own = await self._conversation.send(text)
            finally:
                COST_COMES_LATER.reset(later)
            if own.ending and own.ending.cause not in _MAY_HAVE_ACTED:
                return own
            traced = await self._traced(own)
        exchange = merged(own, self._target.estimator.priced(traced))
        if (cost := cost_of(exchange) if Evidence.USAGE in exchange.whole else None) is not None or not own.ending:
            self._target.runtime.budget.charge(cost, paid=cost_of(own) or 0)
        if not watch.tree.spans:
            return exchange
        kept = keep(self._target.runtime, "trace", f"trace {watch.tree.spans[0].trace_id}", self._as_file())
        return replace(exchange, artifacts=(*exchange.artifacts, kept))

    async def _traced(self, own: Exchange) -> Exchange:
        try:
            flaw = await self._watch.finish()
        except Fault as fault:
            self._target.runtime.note("Some trials have no trace, so only what the target itself showed was checked.")
            self._target.runtime.log.warning("no trace: %s", fault)
            gaps = dict.fromkeys(TRACED, Ending(Cause.NO_TRACE, fault.detail))
            return replace(read_exchange(self._watch.tree, fault.detail), gaps=gaps)
        return read_exchange(self._watch.tree, flaw or (own.ending.detail if own.ending else None))

    def _as_file(self) -> str:
        """Marked, so that the spans read as whole without the trial that was their parent."""
        caller = self._watch.correlation.span_id
        spans = [replace(span, is_entry=True) if span.parent_id == caller else span for span in self._watch.tree.spans]
        return encode(self._target.runtime.redactor.within(spans))

    async def close(self) -> None:
        if isinstance(self._conversation, Closable):
            await self._conversation.close()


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


def _pair(
    ours: Sequence[E],
    theirs: Sequence[E],
    pairs: dict[int, int],
    key: Callable[[E], Hashable],
    agree: Callable[[E, E], bool] = lambda one, other: True,
) -> dict[int, int]:
    """Add to `pairs`, which map places in `ours` to places in `theirs`, events with one key that `agree`, in order."""
    taken, queues = set(pairs.values()), defaultdict[Hashable, deque[int]](deque)
    for place, event in enumerate(theirs):
        if place not in taken:
            queues[key(event)].append(place)
    for place, event in enumerate(ours):
        if place not in pairs and (queue := queues[key(event)]) and agree(event, theirs[queue[0]]):
            pairs[place] = queue.popleft()
    return pairs


def _union(ours: Sequence[E], theirs: Sequence[E], pairs: dict[int, int]) -> Joined:
    """In the order of a source that has them all. Otherwise nobody knows where the target's own belong."""
    only_ours, only_theirs = len(pairs) < len(ours), len(pairs) < len(theirs)
    if only_ours and not only_theirs:
        return ours, True, False
    return [*theirs, *(event for place, event in enumerate(ours) if place not in pairs)], only_ours, only_theirs


def _handoffs(ours: list[Handoff], theirs: list[Handoff]) -> Joined:
    return _union(ours, theirs, _pair(ours, theirs, {}, lambda handoff: handoff.to))


def _documents(own: Exchange, traced: Exchange) -> Joined:
    ours, theirs = _of(Retrieval, own), _of(Retrieval, traced)
    if Evidence.RETRIEVAL in own.whole and ours:
        # Its citations use its own ids, and a trace also lists the passages that it then threw away.
        return ours, True, False
    return _union(ours, theirs, _pair(ours, theirs, {}, lambda document: document.text))


def _calls(ours: list[ToolCall], theirs: list[ToolCall]) -> Joined:
    pairs = _pair(ours, theirs, {}, lambda call: (call.name, encode(call.arguments, canonical=True)))
    for our_place, their_place in _pair(ours, theirs, pairs, lambda call: call.name, _could_be_one).items():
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
