"""Finds the spans of one turn, and waits until no more come."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from qalab.core.case import Correlation
from qalab.core.errors import Cause, Fault
from qalab.observers.base import Advising, Observer, RateLimited
from qalab.traces.conventions import is_in_session
from qalab.traces.span import LEFT_OUT, Span
from qalab.traces.tree import Tree

T = TypeVar("T")

LONGEST_PAUSE = 16
"""In first pauses."""
CLOCK_SLACK = 0.25
"""Seconds by which a trace that is matched by time may fall outside its turn."""
SEARCH_SLACK = 60


@dataclass
class TracePoller:
    """What the trials of a run share. `id_crosses` once the agent has been seen to take up a trial's own ids."""

    observer: Observer
    wait: float
    quiet: float
    first_pause: float
    id_crosses: bool = False
    turns_by_session: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    def clock(self) -> float:
        """It stands still while the server refuses calls, so that a rate limit uses up no trial's wait."""
        return time.monotonic() - (self.observer.seconds_refused() if isinstance(self.observer, RateLimited) else 0)

    async def by(self, deadline: float, look: Coroutine[Any, Any, T]) -> T:
        """Its answer, or a Fault once `clock` is well past the deadline."""
        deadline += max(self.wait / 4, self.first_pause * LONGEST_PAUSE, 1)
        looking = asyncio.ensure_future(look)
        try:
            while not looking.done():
                if (left := deadline - self.clock()) <= 0:
                    raise Fault(Cause.TIMEOUT, f"the trace server did not answer within {self.wait:g} s")
                await asyncio.wait([looking], timeout=max(left, self.first_pause))
            return looking.result()
        finally:
            looking.cancel()


@dataclass
class Watch:
    """One trial's. `session` is the agent's own id, which older runs used too; `seen` are earlier turns' spans."""

    poller: TracePoller
    correlation: Correlation
    session: str | None
    seen: set[tuple[str, str]] = field(default_factory=set)
    tree: Tree = field(default_factory=lambda: Tree(()))
    _older: Collection[str] = ()
    _untimely: Sequence[float] = ()
    _sent: float = 0.0
    _answered: float = 0.0
    _is_behind: bool = False

    async def begin(self) -> None:
        """Whatever the agent's clock says, a trace that is there before the turn is not the turn's."""
        self.tree, self._older, self._untimely = Tree(()), (), ()
        if self.session and not (poller := self.poller).id_crosses:
            with suppress(Fault):  # The looks after the turn will say what is wrong, and the time window still holds.
                search = poller.observer.search(self.session, time.time() - SEARCH_SLACK)
                self._older = await poller.by(poller.clock() + poller.wait, search)
        self._sent = time.time()

    async def finish(self) -> str | None:
        """Leave the turn's spans in `tree`, and say why they are not whole, if they are not. Raises Fault."""
        self._answered, is_whole = time.time(), False
        try:
            flaw = await self._settle()
            is_whole = flaw is None and self.tree.shows_an_agent
            return flaw
        finally:
            self.seen.update(span.key for span in self.tree.spans)
            self._is_behind |= not is_whole

    async def _settle(self) -> str | None:
        poller, clock = self.poller, time.monotonic
        deadline, changed, pause = poller.clock() + poller.wait, clock(), poller.first_pause
        while True:
            before, asked, is_last = _state(self.tree.spans), clock(), poller.clock() >= deadline
            spans = await poller.by(max(deadline, poller.clock()), self._look())
            if _state(spans) != before:
                self.tree, changed = Tree(spans), clock()
            flaw = self.tree.flaw(self.correlation.span_id, self.seen)
            is_ready = flaw is None and self.tree.shows_an_agent
            if is_ready and (not poller.quiet or asked - changed >= poller.quiet):
                return None
            if is_last:
                if not spans:
                    raise Fault(Cause.NO_TRACE, self._why_none())
                return f"spans were still arriving after {poller.wait:g} s" if is_ready else flaw
            pause = min(pause * 1.5, poller.first_pause * LONGEST_PAUSE)
            await asyncio.sleep(min(changed + poller.quiet - clock() if is_ready else pause, deadline - poller.clock()))

    def _why_none(self) -> str:
        none = f"no span of this trial arrived within {self.poller.wait:g} s"
        if self._untimely:
            when = f"began {self._untimely[0] - self._sent:+,.1f} s from the turn's start"
            return f"{none}. A new trace of the session {self.session!r} {when}: is the agent's clock right?"
        if isinstance(observer := self.poller.observer, Advising) and (reason := observer.why_none()):
            none = f"{none}. {reason}"
        session = f"or set session.id to {self.session!r}" if self.session else "or set session.id as it was sent"
        return f"{none}. The agent must continue the trace {self.correlation.trace_id} from its traceparent, {session}"

    async def _look(self) -> list[Span]:
        poller, own = self.poller, self.correlation
        spans = await self._new(own.trace_id)
        for trace in await self._of_session(own.session_id, {own.trace_id}):
            spans += trace
        if not self.session or poller.id_crosses:
            return spans
        if Tree(spans).shows_an_agent:
            poller.id_crosses = True
            return spans
        trees = [tree for tree in map(Tree, await self._of_session(self.session, self._older)) if tree.shows_an_agent]
        matches = [tree for tree in trees if self._is_within_turn(tree.spans[0])]
        self._untimely = [tree.spans[0].start_time for tree in trees if tree not in matches]
        if len(matches) > 1:
            detail = (
                f"{len(matches)} traces of the session {self.session!r} began during the turn, and any could be its own"
            )
            self.tree = Tree(())
            raise Fault(Cause.NO_TRACE, detail)
        return matches[0].spans if matches else spans

    def _is_within_turn(self, first: Span) -> bool:
        return self._sent - CLOCK_SLACK <= first.start_time <= self._answered + CLOCK_SLACK

    async def _of_session(self, session_id: str, other_than: Collection[str]) -> list[list[Span]]:
        """Some servers match part of an id, so each trace must show the whole of it."""
        found = await self.poller.observer.search(session_id, self._sent - SEARCH_SLACK)
        traces = [await self._new(trace_id) for trace_id in found if trace_id not in other_than]
        return [trace for trace in traces if any(is_in_session(span, session_id) for span in trace)]

    async def _new(self, trace_id: str) -> list[Span]:
        """What an earlier turn waited for in vain may arrive now, and must not pass for this turn's trace."""
        spans = await self.poller.observer.trace(trace_id)
        since = self._sent if self._is_behind else 0
        own = [span for span in spans if span.trace_id == trace_id]
        new = [span for span in own if span.key not in self.seen and span.start_time >= since]
        # A later turn of the same trace may have lost spans too.
        return [*new, *(span for span in own if new and span.span_id == LEFT_OUT and span not in new)]


def _state(spans: list[Span]) -> set[tuple[str, str, float | None, int]]:
    """Langfuse shows a span from its start, and fills it in later."""
    return {(*span.key, span.end_time, len(span.attributes)) for span in spans}
