"""Spans as a tree: who is whose parent, what each one is, and whether any are missing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from qalab.traces.conventions import Role, name_of, role_of, word
from qalab.traces.messages import requests_this_turn
from qalab.traces.span import IS_ROOT, LEFT_OUT, Span
from qalab.traces.tokens import usage_of

ACTORS = (Role.AGENT, Role.TOOL)


class Tree:
    """Spans in the order of their starts. `top_down` has them with each one's descendants straight after it."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = sorted(spans, key=lambda span: (span.start_time, -span.until))
        by_key = {span.key: span for span in self.spans}
        self.parents = {s: by_key[key] for s in self.spans if (key := (s.trace_id, s.parent_id or "")) in by_key}
        self.top_down = self._walk()
        self._places = {span: place for place, span in enumerate(self.top_down)}
        self._descendants: Counter[Span] = Counter()
        for span in reversed(self.top_down):
            if parent := self.parents.get(span):
                self._descendants[parent] += self._descendants[span] + 1
        self.roles = {span: role_of(span) or _implied(span, not self.is_leaf(span)) for span in self.spans}
        self.reported = {span: usage for span in self.spans if (usage := usage_of(span, self.roles[span]))}
        self._nearest: dict[tuple[Role, ...], dict[Span, Span | None]] = {}
        self._recast([span for span in self.of(Role.AGENT) if self._repeats_its_parent(span)], Role.OTHER)
        # OpenInference calls the span round a whole run of OpenAI Agents an agent, though it is none of them.
        outer = (self.nearest(span, *ACTORS) for span in self.of(Role.AGENT) if span.get("graph.node.id"))
        self._recast([s for s in outer if s and self.roles[s] is Role.AGENT and not word(s, "agent")], Role.WORKFLOW)

    def _walk(self) -> list[Span]:
        children: defaultdict[Span | None, list[Span]] = defaultdict(list)
        for span in self.spans:
            children[self.parents.get(span)].append(span)
        order, waiting = [], children[None]
        while waiting:
            order.append(span := waiting.pop())
            waiting += children[span]
        # No root leads to spans that are each other's parents, so they count as having lost theirs.
        reached = set(order)
        self.parents = {span: parent for span, parent in self.parents.items() if span in reached}
        return order + [span for span in self.spans if span not in reached]

    def _recast(self, spans: list[Span], role: Role) -> None:
        self.roles |= dict.fromkeys(spans, role)
        self._nearest.clear()

    def of(self, *roles: Role) -> list[Span]:
        return [span for span in self.spans if self.roles[span] in roles]

    def outermost_first(self, *roles: Role) -> list[Span]:
        """In the order of their starts, but never before an ancestor: two machines' clocks may differ."""
        starts: dict[Span | None, float] = {}
        for span in self.top_down:
            starts[span] = max(span.start_time, starts.get(self.parents.get(span), span.start_time))
        return sorted(self.of(*roles), key=lambda span: (starts[span], -self._descendants[span]))

    def above(self, span: Span) -> Iterator[Span]:
        """Nearest first."""
        while parent := self.parents.get(span):
            yield (span := parent)

    def is_above(self, outer: Span, inner: Span) -> bool:
        return 0 < self._places[inner] - self._places[outer] <= self._descendants[outer]

    def is_leaf(self, span: Span) -> bool:
        return not self._descendants[span]

    def nearest(self, span: Span, *roles: Role) -> Span | None:
        """The nearest ancestor with one of these roles."""
        if roles not in self._nearest:
            found = self._nearest[roles] = {}
            for each in self.top_down:
                parent = self.parents.get(each)
                found[each] = parent if parent is None or self.roles[parent] in roles else found[parent]
        return self._nearest[roles][span]

    @property
    def shows_an_agent(self) -> bool:
        """A trace of HTTP and database spans alone says nothing of what an agent did."""
        return bool(self.reported or self.of(*ACTORS, Role.MODEL, Role.RETRIEVER))

    @property
    def has_lost_a_parent(self) -> bool:
        return any(span.parent_id and span not in self.parents and not span.is_entry for span in self.spans)

    def flaw(self, caller: str | None = None, earlier: Collection[tuple[str, str]] = ()) -> str | None:
        """Why the trace is not whole, if it is not. In a live turn, `caller` is the span id that the agent was sent.

        A service's first span may lack its parent, since callers need not export theirs.
        """
        for span in self.spans:
            if span.end_time is None:
                return span.name if span.span_id == LEFT_OUT else f"{span.name!r} has not ended"
        tops = [span for span in self.spans if span not in self.parents]
        orphans = [span for span in tops if span.parent_id not in (None, caller)]
        for span in orphans:
            is_a_start = span.is_entry or (self.roles[span] is Role.WORKFLOW and len(tops) == 1)
            if not is_a_start and (span.trace_id, span.parent_id) not in earlier:
                return f"the parent of {span.name!r} is missing"
        if not tops or (caller and orphans == tops and not any(span.get(IS_ROOT) for span in tops)):
            return "it has no root span"
        return None if earlier else self._lost_beginning()

    def _lost_beginning(self) -> str | None:
        """If the first model call is told of a call made since the user spoke, an earlier one asked for it."""
        told = [request for span in self.of(Role.MODEL)[:1] for request in requests_this_turn(span, "input")]
        return f"the model call that asked for {told[0].name} is missing" if told else None

    def _repeats_its_parent(self, span: Span) -> bool:
        """Two instrumentations may each record the same run of an agent."""
        outer = self.nearest(span, *ACTORS)
        return bool(outer and self.roles[outer] is Role.AGENT and name_of(outer, "agent") == name_of(span, "agent"))


def _implied(span: Span, has_children: bool) -> Role:
    """The role of a span that names none. Some frameworks copy the agent's name onto every span."""
    is_metered = usage_of(span, Role.MODEL) is not None
    if is_metered and not has_children and word(span, "model"):
        return Role.MODEL
    if span.get("gen_ai.agent.name") or span.get("agent_name"):
        return Role.AGENT
    return Role.MODEL if is_metered and (word(span, "model") or not has_children) else Role.OTHER
