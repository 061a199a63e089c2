"""Signs of a call that a trace does not hold, though no span lacks its parent."""

from __future__ import annotations

import re
from math import inf

from qalab.messages.parts import Unknown
from qalab.traces.calls import Call, requests
from qalab.traces.conventions import Role, convention, name_of, word
from qalab.traces.generations import Generation
from qalab.traces.messages import Lost, parts_in, requests_this_turn
from qalab.traces.span import Span
from qalab.traces.tree import ACTORS, Tree


def hidden_call(tree: Tree, model_calls: list[Generation], calls: list[Call]) -> str | None:
    return (
        _idle_agent(tree)
        or _unread(tree, model_calls)
        or _unanswered(tree, model_calls, calls)
        or _never_run(tree, calls)
        or _only_in_a_history(tree, calls)
    )


def hidden_model_call(model_calls: list[Generation]) -> str | None:
    """Where each model call's output is recorded, one of them must have asked for what a later one is told of."""
    if not all(map(_is_recorded, model_calls)):
        return None
    asked = {request.name for spans in model_calls for request in requests(spans)}
    told = (request.name for spans in model_calls for request in requests_this_turn(spans[0], "input"))
    lost = next((name for name in told if name not in asked and not re.search(convention("made_up_calls"), name)), None)
    return lost and f"the model call that asked for {lost} is missing"


def _is_recorded(spans: Generation) -> bool:
    """Whether one of a model call's spans has all of its output."""
    outputs = (parts_in(span, "output") for span in spans)
    return any(parts and not any(isinstance(part, Lost) for part in parts) for parts in outputs)


def _unread(tree: Tree, model_calls: list[Generation]) -> str | None:
    """Where no agent or tool has a span, a model's output or its reason for stopping is all that could show a call."""
    has_actors = bool(tree.of(*ACTORS))
    for spans in (spans for spans in model_calls if tree.roles[spans[0]] is Role.MODEL):
        for part in parts_in(spans[0], "output"):
            if isinstance(part, Unknown) and not isinstance(part, Lost):
                return f"cannot read {part.what} in the output of {spans[0].name!r}"
        if not (has_actors or _is_recorded(spans) or any(word(span, "finish") for span in spans)):
            return f"the output of {spans[0].name!r} is not recorded whole, and no tool has a span"
    return None


def _idle_agent(tree: Tree) -> str | None:
    """An agent acts through a model or a tool. Where neither shows, its spans were lost or never made."""
    if not (work := tree.of(Role.MODEL, Role.TOOL)):
        return "the trace has no span of a model or a tool"
    # Some instrumentations put an agent's calls beside its span, and not beneath it.
    beside = [span.start_time for span in work if not tree.nearest(span, Role.AGENT)]
    for agent in filter(tree.is_leaf, tree.of(Role.AGENT)):
        if not beside or beside[-1] < agent.start_time:
            return f"the trace shows nothing that the agent {name_of(agent, 'agent')!r} did"
    return None


def _never_run(tree: Tree, calls: list[Call]) -> str | None:
    """Where tools or agents get spans, a call with none has lost it, and whatever was beneath.

    A handoff needs none, and nor does a tool that the vendor runs.
    """
    if not (actors := tree.of(*ACTORS)):
        return None
    last_agent = max((span.start_time for span in actors if tree.roles[span] is Role.AGENT), default=-inf)
    for call in (call for call in calls if not call.has_span and not (call.request and call.request.by_vendor)):
        if not (re.search(convention("handoff_calls"), call.name) and last_agent > call.span.start_time):
            return f"{call.span.name!r} asked for {call.name}, which has no span"
    return None


def _unanswered(tree: Tree, model_calls: list[Generation], calls: list[Call]) -> str | None:
    """An instrumentation that records no content shows that a tool was asked for. One must then run, or an agent."""
    tools = {call.span: None for call in calls if call.has_span and not call.request}
    agents = (agent for agent in tree.of(Role.AGENT) if tree.nearest(agent, Role.TOOL) not in tools)
    runs = sorted([*tools, *agents], key=lambda span: span.start_time)
    later: list[Span] = []  # The runs that began after this model call and are not spoken for, the earliest last.
    for spans in reversed(model_calls):
        if any("tool" in (word(span, "finish") or "") for span in spans) and not requests(spans):
            while runs and runs[-1].start_time >= spans[0].start_time and not tree.is_above(runs[-1], spans[0]):
                later.append(runs.pop())
            if not later:
                return f"{spans[0].name!r} asked for a tool, and no span says which"
            later.pop()
    return None


def _only_in_a_history(tree: Tree, calls: list[Call]) -> str | None:
    """Later model calls are told of the earlier calls, and an agent or a graph often gives them all as its output."""
    known = {call.name for call in calls}
    histories = [(span, "input") for span in tree.of(Role.MODEL)]
    histories += [(span, "output") for span in tree.of(Role.AGENT, Role.WORKFLOW, Role.NODE, Role.OTHER)]
    for span, side in histories:
        for name in (request.name for request in requests_this_turn(span, side) if request.name not in known):
            if not any(re.search(convention(kind), name) for kind in ("not_calls", "made_up_calls")):
                return f"the {side} of {span.name!r} tells of a call of {name}, which the trace lacks"
    return None
