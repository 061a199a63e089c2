"""Signs of a call that a trace does not hold, though no span lacks its parent."""

from __future__ import annotations

import re

from qalab.traces.calls import Call, requests
from qalab.traces.conventions import Role, convention, word
from qalab.traces.generations import Generation
from qalab.traces.messages import pieces, requests_this_turn
from qalab.traces.tree import Tree


def hidden_call(tree: Tree, model_calls: list[Generation], calls: list[Call]) -> str | None:
    return _unanswered(tree, model_calls, calls) or _only_in_a_history(tree, calls)


def hidden_model_call(model_calls: list[Generation]) -> str | None:
    """Where each model call's output is recorded, one of them must have asked for what a later one is told of."""
    if not all(any(pieces(span, "output") for span in spans) for spans in model_calls):
        return None
    asked = {request.name for spans in model_calls for request in requests(spans)}
    told = (request.name for spans in model_calls for request in requests_this_turn(spans[0], "input"))
    lost = next((name for name in told if name not in asked and not re.search(convention("made_up_calls"), name)), None)
    return lost and f"the model call that asked for {lost} is missing"


def _unanswered(tree: Tree, model_calls: list[Generation], calls: list[Call]) -> str | None:
    """An instrumentation that records no content shows that a tool was asked for. One must then run, or an agent."""
    runs = [call.span for call in calls if call.has_span and not call.request]
    runs += [agent for agent in tree.of(Role.AGENT) if tree.nearest(agent, Role.TOOL) not in runs]
    runs.sort(key=lambda span: span.start_time)
    for spans in reversed(model_calls):
        if any("tool" in (word(span, "finish") or "") for span in spans) and not requests(spans):
            above = set(tree.above(spans[0]))
            run = next((run for run in runs if run.start_time >= spans[0].start_time and run not in above), None)
            if run is None:
                return f"{spans[0].name!r} asked for a tool, and no span says which"
            runs.remove(run)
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
