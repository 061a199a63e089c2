"""The model calls of a trace, each counted once however many spans record it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque

from msgspec.structs import replace

from qalab.core.transcript import Usage
from qalab.traces.conventions import Role, facts
from qalab.traces.span import Span
from qalab.traces.tree import ACTORS, Tree

Generation = list[Span]
"""The spans of one call, innermost first."""
_CALLS = (Role.MODEL, Role.EMBEDDING)
_ALIKE_AT_ONCE = 32
"""A copy starts while its original runs, so only the latest calls with the same tokens are looked through."""
_VENDOR_OR_VERSION = re.compile(r"^.*/|[-@](\d{4}-\d\d-\d\d|\d{3,}|latest)$")


def generations(tree: Tree) -> list[Generation]:
    """A framework's span often wraps its client's. Past a tool or an agent, a model's span is another call."""
    around = ((span, tree.nearest(span, *ACTORS, *_CALLS)) for span in tree.of(*_CALLS))
    wrappers = {span: outer for span, outer in around if outer and tree.roles[outer] in _CALLS}
    calls_within: Counter[Span] = Counter()
    for span in reversed(tree.top_down):
        if span in wrappers:
            calls_within[wrappers[span]] += calls_within[span] or 1
    found: list[Generation] = []
    alike: dict[object, deque[Generation]] = defaultdict(lambda: deque(maxlen=_ALIKE_AT_ONCE))
    for span in (span for span in tree.of(*_CALLS) if not calls_within[span]):
        spans = [span]
        while (outer := wrappers.get(spans[-1])) and calls_within[outer] == 1:
            spans.append(outer)
        usage = tree.reported.get(span)
        peers = alike[usage.input_tokens, usage.output_tokens, usage.total_tokens] if usage else deque()
        if twin := next((peer for peer in peers if _is_copy(tree, span, peer[0])), None):
            twin += spans
        else:
            found.append(spans)
            peers.append(spans)
    return found


def _is_copy(tree: Tree, span: Span, earlier: Span) -> bool:
    """Two instrumentations that do not know of each other give one call two spans, side by side."""
    if span.name == earlier.name or span.start_time >= earlier.until or span.until > earlier.until:
        return False
    ours, theirs = ({_VENDOR_OR_VERSION.sub("", str(name)) for name in facts(s, "model")} for s in (span, earlier))
    is_one_model = not ours or not theirs or bool(ours & theirs)
    owners = ((tree.nearest(span, *ACTORS), earlier), (tree.nearest(earlier, *ACTORS), span))
    return is_one_model and any(owner is None or tree.is_above(owner, other) for owner, other in owners)


def usages(tree: Tree, calls: list[Generation]) -> tuple[list[Usage], str | None]:
    """What the calls used, and why that is not all, if it is not.

    A total on an agent's span counts only where nothing beneath it reports any.
    """
    counted = {spans[0]: usage for spans in calls if (usage := _of_call(tree, spans))}
    recorded = {span for spans in calls for span in spans}
    beneath: Counter[Span] = Counter()
    flaw = None
    for span in reversed(tree.top_down):
        if span not in recorded and (total := tree.reported.get(span)):
            if not beneath[span]:
                counted[span] = total
            elif total.total_tokens > beneath[span]:
                flaw = f"{span.name!r} reports {total.total_tokens:,} tokens, and its calls only {beneath[span]:,}"
        if parent := tree.parents.get(span):
            beneath[parent] += beneath[span] + (counted[span].total_tokens if span in counted else 0)
    in_a_total: set[Span] = set()
    for span in tree.top_down:
        if (span in counted and span not in recorded) or tree.parents.get(span) in in_a_total:
            in_a_total.add(span)
    unmetered = [spans[0] for spans in calls if spans[0] not in counted and spans[0] not in in_a_total]
    if unmetered or not counted:
        flaw = f"{unmetered[0].name!r} reports no tokens" if unmetered else "no span reports tokens"
    return [counted[span] for span in tree.spans if span in counted], flaw


def _of_call(tree: Tree, spans: Generation) -> Usage | None:
    """One span may know the tokens, and another the cost."""
    reports = [tree.reported[span] for span in spans if span in tree.reported]
    if not reports:
        return None
    cost = next((each.cost_usd for each in reports if each.cost_usd is not None), None)
    return replace(reports[0], cost_usd=cost, model=next((each.model for each in reports if each.model), None))
