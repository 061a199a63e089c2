"""One turn of a transcript, from its spans."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.json_data import items
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Handoff, Message, Retrieval, Transcript
from qalab.messages.blocks import read_block
from qalab.messages.endings import early_ending
from qalab.messages.parts import Part, Text, Unknown
from qalab.traces.calls import Call, find_calls, tool_calls
from qalab.traces.conventions import Role, facts, name_of, word
from qalab.traces.generations import Generation, generations, usages
from qalab.traces.hidden import hidden_call, hidden_model_call
from qalab.traces.messages import Lost, last_message, loss_in, parts_in, words_of
from qalab.traces.span import Span, mapping, unpacked
from qalab.traces.tree import ACTORS, Tree

TRACED = (Evidence.TOOLS, Evidence.ROUTING, Evidence.STEPS, Evidence.USAGE, Evidence.LATENCY, Evidence.RETRIEVAL)
_YEAR = 365 * 86_400
_NO_DOCUMENTS = "the trace lists no retrieved documents"
NO_AGENT = "the trace has no span of a model, a tool or an agent"


def read_transcript(spans: list[Span]) -> Transcript:
    """Each trace that shows an agent is a turn, and so is one that may have lost its agent."""
    traces: dict[str, list[Span]] = {}
    for span in sorted(spans, key=lambda each: each.start_time):
        traces.setdefault(span.trace_id, []).append(span)
    trees = [tree for tree in map(Tree, traces.values()) if tree.shows_an_agent or tree.has_lost_a_parent]
    trees = trees or [Tree(spans)]
    first, *rest = exchanges = [read_exchange(tree, tree.flaw()) for tree in trees]
    return Transcript((replace(first, preamble=_prompts(trees, {each.input for each in exchanges})), *rest))


def _prompts(trees: list[Tree], inputs: set[str]) -> tuple[Message, ...]:
    """The models' system prompts. They count as all that the agent was given, so nothing else may have been."""
    found: dict[str, None] = {}
    for span in (span for tree in trees for span in tree.of(Role.MODEL)):
        told = parts_in(span, "input")
        for value in facts(span, "instructions"):
            told += [loss] if (loss := loss_in(value)) else []
            told += (part for block in items(unpacked(value)) or [value] for part in read_block(block, "system"))
        is_other = (isinstance(part, Text) and part.role == "user" and part.text not in inputs for part in told)
        if not told or any(is_other) or any(isinstance(part, Unknown) for part in told):
            return ()
        found |= {part.text: None for part in told if isinstance(part, Text) and part.role == "system"}
    return tuple(Message("system", text) for text in found)


def read_exchange(tree: Tree, flaw: str | None) -> Exchange:
    """With a `flaw`, what is present is kept, and nothing is whole."""
    flaw = flaw or next((f"{span.name!r} dropped attributes or events" for span in tree.spans if span.dropped), None)
    model_calls = generations(tree)
    calls, (used, usage_flaw) = find_calls(tree, model_calls), usages(tree, model_calls)
    handoffs, retrieved = list(_handoffs(tree)), list(_retrieved(tree))
    timed, hidden = tree.of(Role.MODEL, Role.EMBEDDING), hidden_call(tree, model_calls, calls)
    if any(span.until < span.start_time or span.until - span.start_time > _YEAR for span in timed):
        timed = []
    made, result_flaw = tool_calls(tree, calls)
    loss = next(filter(None, (loss_in(document.text) for document in retrieved)), None)
    reasons = {
        Evidence.TOOLS: hidden or result_flaw,
        Evidence.STEPS: hidden,
        Evidence.USAGE: usage_flaw or hidden_model_call(model_calls),
        Evidence.ROUTING: None if handoffs else "the trace names no agent",
        Evidence.LATENCY: None if timed else "the trace has no model call, or one whose times cannot be right",
        Evidence.RETRIEVAL: (loss and f"a retrieved document {loss.what}") if retrieved else _NO_DOCUMENTS,
    }
    gaps = {kind: Ending(Cause.UNSEEN, reason) for kind, reason in reasons.items() if reason}
    if flaw:
        gaps = dict.fromkeys(TRACED, Ending(Cause.PARTIAL_TRACE, f"the trace is not whole: {flaw}"))
    elif not tree.shows_an_agent:
        gaps = dict.fromkeys(TRACED, Ending(Cause.UNSEEN, NO_AGENT))
    events: tuple[Event, ...] = (*handoffs, *retrieved, *made, *used)
    exchange = Exchange(
        words_of(_spoken(tree, "input", "user")) or "",
        events,
        frozenset(TRACED).difference(gaps),
        latency_ms=round((max(s.until for s in timed) - timed[0].start_time) * 1000, 1) if timed else None,
        steps=_steps(tree, calls),
        gaps=gaps,
    )
    # The last words in half a trace may have been said to another agent.
    if flaw:
        gap = _reply_gap(tree, [], model_calls)
        return replace(exchange, gaps=gaps | {Evidence.REPLY: gap}) if gap and gap.cause is Cause.CUT_OFF else exchange
    message = _spoken(tree, "output", "assistant")
    if (reply := words_of(message)) is not None:
        exchange = replace(exchange, events=(*events, Message("assistant", reply)))
    if gap := _reply_gap(tree, message, model_calls):
        return replace(exchange, gaps=gaps | {Evidence.REPLY: gap})
    return exchange if reply is None else replace(exchange, whole=exchange.whole | {Evidence.REPLY})


def _reply_gap(tree: Tree, message: list[Part], model_calls: list[Generation]) -> Ending | None:
    """Why the reply is not whole: by its own message, or by how the last model call ended."""
    chats = (spans for spans in model_calls if tree.roles[spans[0]] is Role.MODEL)
    last = max(chats, key=lambda spans: spans[0].until, default=[])
    outputs = [part for span in last for part in parts_in(span, "output")]
    reasons = (reason for span in last for reason in re.findall(r"[\w.-]+", word(span, "finish") or ""))
    endings = [*(part for part in (*message, *outputs) if isinstance(part, Ending)), *map(early_ending, reasons)]
    if any(span.failed for span in last):
        endings.append(Ending(Cause.PROVIDER_ERROR, "the last model call ended in an error"))
    if ending := next(filter(None, endings), None):
        return ending
    for part in message or outputs:
        if isinstance(part, Unknown):
            return Ending(
                Cause.UNSEEN, f"the reply {part.what}" if isinstance(part, Lost) else f"cannot read {part.what}"
            )
    return None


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


def _spoken(tree: Tree, side: str, role: str) -> list[Part]:
    """The outermost span round the first or last model call knows best what the user said or was told."""
    inner = tree.of(Role.MODEL) or tree.of(Role.AGENT) or tree.spans
    if not inner:
        return []
    span = inner[0] if side == "input" else max(inner, key=lambda each: each.until)
    around: Iterable[Span] = [*reversed([*tree.above(span)]), span]
    asked = words_of(_spoken(tree, "input", "user")) if side == "output" else None
    shortened: list[Part] = []
    for each in around:
        message = [] if tree.roles[each] is Role.TOOL else last_message(each, side, role)
        # A chain's output is often its whole state, with the question in it.
        is_state = side == "output" and tree.roles[each] is not Role.MODEL
        said = words_of(message)
        if said and not (is_state and said in (words_of(last_message(each, "input", "user")), asked)):
            if not any(isinstance(part, Lost) for part in message):
                return message if not shortened or said.startswith((words_of(shortened) or "")[:200]) else shortened
            shortened = shortened or message
    return shortened
