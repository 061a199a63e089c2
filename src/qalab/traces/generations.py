"""The model calls of a trace, each counted once however many spans record it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from qalab.core.transcript import Usage
from qalab.traces.conventions import Role, facts
from qalab.traces.span import Span
from qalab.traces.tree import ACTORS, Tree

Generation = list[Span]
"""The spans of one call, innermost first."""
_CALLS = (Role.MODEL, Role.EMBEDDING)
_VENDOR_OR_VERSION = re.compile(r"^.*/|[-@](\d{4}-\d\d-\d\d|\d{3,}|latest)$")


def generations(tree: Tree) -> list[Generation]:
    """A framework's span often wraps its client's. Past a tool or an agent, a model's span is another call."""

    def wrappers(span: Span) -> Iterator[Span]:
        same_work = takewhile(lambda outer: tree.roles[outer] not in ACTORS, tree.above(span))
        return (outer for outer in same_work if tree.roles[outer] in _CALLS)

    outer = {wrapper for span in tree.of(*_CALLS) for wrapper in wrappers(span)}
    inner = [span for span in tree.of(*_CALLS) if span not in outer]
    wrapped = Counter(wrapper for span in inner for wrapper in wrappers(span))
    found: list[Generation] = []
    alike: dict[object, list[Generation]] = defaultdict(list)
    for span in inner:
        spans = [span, *(wrapper for wrapper in wrappers(span) if wrapped[wrapper] == 1)]
        usage = tree.reported.get(span)
        peers = alike[usage.input_tokens, usage.output_tokens, usage.total_tokens] if usage else []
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
    pairs = ((span, earlier), (earlier, span))
    return is_one_model and any(tree.nearest(one, *ACTORS) in (None, *tree.above(other)) for one, other in pairs)


def usages(tree: Tree, calls: list[Generation]) -> tuple[list[Usage], str | None]:
    """What the calls used, and why that is not all, if it is not.

    A total on an agent's span counts only where nothing beneath it reports any.
    """
    counted = {spans[0]: usage for spans in calls if (usage := _of_call(tree, spans))}
    unmetered = [spans[0] for spans in calls if spans[0] not in counted]
    beneath: Counter[Span] = Counter()
    for span, usage in counted.items():
        beneath.update(dict.fromkeys(tree.above(span), usage.total_tokens))
    flaw, recorded = None, {span for spans in calls for span in spans}
    for span in sorted(tree.reported.keys() - recorded, key=lambda each: (-len([*tree.above(each)]), each.span_id)):
        usage = tree.reported[span]
        if not beneath[span]:
            counted[span] = usage
            beneath.update(dict.fromkeys(tree.above(span), usage.total_tokens))
            unmetered = [each for each in unmetered if span not in tree.above(each)]
        elif usage.total_tokens > beneath[span]:
            flaw = f"{span.name!r} reports {usage.total_tokens:,} tokens, and its calls only {beneath[span]:,}"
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
