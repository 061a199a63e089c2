"""Signs of a tool call that a trace does not hold, though no span lacks its parent."""

from __future__ import annotations

import re

from qalab.traces.calls import Call, requests
from qalab.traces.conventions import Role, convention, word
from qalab.traces.generations import Generation
from qalab.traces.messages import requests_this_turn
from qalab.traces.tree import Tree


def hidden_call(tree: Tree, model_calls: list[Generation], calls: list[Call]) -> str | None:
    return _unanswered(tree, model_calls, calls) or _only_in_a_history(tree, calls)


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
