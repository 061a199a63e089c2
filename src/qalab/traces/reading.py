"""One turn of a transcript, from its spans."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.json_data import items
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Handoff, Message, Retrieval, Transcript
from qalab.traces.calls import Call, find_calls, tool_calls
from qalab.traces.conventions import Role, facts, name_of, word
from qalab.traces.generations import generations, usages
from qalab.traces.hidden import hidden_call, hidden_model_call
from qalab.traces.messages import last_words
from qalab.traces.span import Span, mapping, unpacked
from qalab.traces.tree import ACTORS, Tree

TRACED = (Evidence.TOOLS, Evidence.ROUTING, Evidence.STEPS, Evidence.USAGE, Evidence.LATENCY, Evidence.RETRIEVAL)
_YEAR = 365 * 86_400
NO_AGENT = "the trace has no span of a model, a tool or an agent"


def read_transcript(spans: list[Span]) -> Transcript:
    """Each trace that shows an agent is a turn, and so is one that may have lost its agent."""
    traces: dict[str, list[Span]] = {}
    for span in sorted(spans, key=lambda each: each.start_time):
        traces.setdefault(span.trace_id, []).append(span)
    trees = [tree for tree in map(Tree, traces.values()) if tree.shows_an_agent or tree.has_lost_a_parent]
    trees = trees or [Tree(spans)]
    return Transcript(tuple(read_exchange(tree, tree.flaw()) for tree in trees))


def read_exchange(tree: Tree, flaw: str | None) -> Exchange:
    """With a `flaw`, what is present is kept, and nothing is whole."""
    flaw = flaw or next((f"{span.name!r} dropped attributes or events" for span in tree.spans if span.dropped), None)
    model_calls = generations(tree)
    calls, (used, usage_flaw) = find_calls(tree, model_calls), usages(tree, model_calls)
    handoffs, retrieved = list(_handoffs(tree)), list(_retrieved(tree))
    timed, hidden = tree.of(Role.MODEL, Role.EMBEDDING), hidden_call(tree, model_calls, calls)
    if any(span.until < span.start_time or span.until - span.start_time > _YEAR for span in timed):
        timed = []
    reasons = {
        Evidence.TOOLS: hidden,
        Evidence.STEPS: hidden,
        Evidence.USAGE: usage_flaw or hidden_model_call(model_calls),
        Evidence.ROUTING: None if handoffs else "the trace names no agent",
        Evidence.LATENCY: None if timed else "the trace has no model call, or one whose times cannot be right",
        Evidence.RETRIEVAL: None if retrieved else "the trace lists no retrieved documents",
    }
    gaps = {kind: Ending(Cause.UNSEEN, reason) for kind, reason in reasons.items() if reason}
    if flaw:
        gaps = dict.fromkeys(TRACED, Ending(Cause.PARTIAL_TRACE, f"the trace is not whole: {flaw}"))
    elif not tree.shows_an_agent:
        gaps = dict.fromkeys(TRACED, Ending(Cause.UNSEEN, NO_AGENT))
    events: tuple[Event, ...] = (*handoffs, *retrieved, *tool_calls(tree, calls), *used)
    exchange = Exchange(
        _spoken(tree, "input", "user") or "",
        events,
        frozenset(TRACED).difference(gaps),
        latency_ms=round((max(s.until for s in timed) - timed[0].start_time) * 1000, 1) if timed else None,
        steps=_steps(tree, calls),
        gaps=gaps,
    )
    # The last words in half a trace may have been said to another agent.
    if flaw or (reply := _spoken(tree, "output", "assistant")) is None:
        return exchange
    return replace(exchange, events=(*events, Message("assistant", reply)), whole=exchange.whole | {Evidence.REPLY})


def _handoffs(tree: Tree) -> Iterator[Handoff]:
    def name(span: Span) -> str:
        if tree.roles[span] is Role.AGENT:
            return name_of(span, "agent")
        return word(span, "node") or span.name

    for span in tree.of(Role.AGENT, Role.NODE):
        giver = tree.nearest(span, Role.AGENT)
        by = word(span, "giver") or (name(giver) if giver else None)
        yield Handoff(name(span), by, word(span, "reason"), span.span_id)


def _steps(tree: Tree, calls: list[Call]) -> int:
    """Agents and tool calls, but for those that a tool starts by itself."""
    steps = [*tree.of(Role.AGENT), *(call.span for call in calls)]
    owners = (tree.nearest(span, *ACTORS) for span in steps)
    return sum(owner is None or tree.roles[owner] is Role.AGENT for owner in owners)


def _retrieved(tree: Tree) -> Iterator[Retrieval]:
    for span in tree.of(Role.RETRIEVER):
        listed = next(facts(span, "documents"), None) or span.get("langfuse.observation.output")
        for entry in items(unpacked(listed)):
            document = mapping(mapping(entry).get("document")) or mapping(entry)
            if text := document.get("content") or document.get("page_content") or document.get("text"):
                yield Retrieval(as_text(text), None if document.get("id") is None else str(document["id"]))


def _spoken(tree: Tree, side: str, role: str) -> str | None:
    """The outermost span round the first or last model call knows best what the user said or was told."""
    inner = tree.of(Role.MODEL) or tree.of(Role.AGENT) or tree.spans
    if not inner:
        return None
    span = inner[0] if side == "input" else max(inner, key=lambda each: each.until)
    around: Iterable[Span] = [*reversed([*tree.above(span)]), span]
    asked = _spoken(tree, "input", "user") if side == "output" else None
    for each in around:
        said = None if tree.roles[each] is Role.TOOL else last_words(each, side, role)
        # A chain's output is often its whole state, with the question in it.
        is_state = side == "output" and tree.roles[each] is not Role.MODEL
        if said and not (is_state and said in (last_words(each, "input", "user"), asked)):
            return said
    return None
