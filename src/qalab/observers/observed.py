"""Any live target, with each turn completed from its trace."""

from __future__ import annotations

import secrets
import uuid
from contextlib import nullcontext
from typing import Any

from msgspec.structs import replace

from qalab.config import plugins
from qalab.core.case import Case, Correlation, Scene
from qalab.core.codec import digest, encode
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Closable, Conversation, Reach, Target, Traced
from qalab.core.transcript import Ending, Evidence, Exchange
from qalab.models.prices import Estimator
from qalab.observers.base import DEFAULT_QUIET, Matching, ObserverConfig
from qalab.observers.merging import merged
from qalab.observers.polling import TracePoller, Watch
from qalab.runtime.artifacts import keep
from qalab.runtime.budget import COST_COMES_LATER
from qalab.runtime.context import Runtime
from qalab.targets.live import cost_of
from qalab.targets.templates import PLACEHOLDER
from qalab.traces.reading import TRACED, read_exchange

_MAY_HAVE_ACTED = {Cause.CRASH, Cause.TIMEOUT, Cause.CUT_OFF, Cause.EMPTY_REPLY, Cause.MALFORMED_REPLY}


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
