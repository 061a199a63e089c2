"""A run's side of the link. It only writes to the store; another process talks to Phoenix."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from time import time

from qalab.config.capabilities import capabilities_of
from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.codec import digest, encode
from qalab.core.errors import Fault
from qalab.core.section import Block, Link, Paragraph, Section
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.phoenix import spans
from qalab.phoenix.background import PROBLEM, start_sync
from qalab.phoenix.place import place_of
from qalab.phoenix.spans import CommandTrace, Json, Span, Spans
from qalab.runner.trials import Job
from qalab.runtime.context import PARTY, Runtime
from qalab.store.database import Store
from qalab.store.outbox import Outbox

FAILURES_LINKED = 5
_SPAN_NAMES = {"author": "generation"}
_WORKING_ON: ContextVar[int | None] = ContextVar("job", default=None)


class Tracer:
    def __init__(self, runtime: Runtime, store: Store, run_id: str, lab: str) -> None:
        self._runtime, self._store, self._outbox = runtime, store, Outbox(store)
        self._place = place = place_of(runtime.settings)
        now = time()
        self._command = CommandTrace(
            project=place.project, dataset=place.dataset, trace_id=digest([run_id, now]), run=run_id, lab=lab, start=now
        )
        self._under_way: dict[int | None, tuple[float, list[Span]]] = {}
        self._failures: list[Link] = []
        self._has_begun = False

    @contextmanager
    def tracing(self) -> Iterator[None]:
        self._runtime.trace_call = self._call
        try:
            yield
        finally:
            self._close()

    def following(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """A job is drawn in the task of the worker that does it, so that worker's calls are the job's."""
        for job in jobs:
            _WORKING_ON.set(id(job))
            self._under_way[id(job)] = time(), []
            yield job

    def finished(self, run_id: str, job: Job, trial: Trial) -> None:
        trace, (start, calls) = self._command.trace_id, self._under_way.pop(id(job), (time(), []))
        own = spans.trial_id(run_id, trial.case.id, trial.variant, trial.repeat, trial.outcome)
        able = capabilities_of(job.variant)
        if not (able.is_recorded or able.sees_all_sources) and not job.stored_transcript:
            calls += spans.turn_spans(trial, start)
        whole = spans.trial_span(run_id, trial, start, time()).within(trace, spans.root_id(trace), own)
        self._add(
            [whole, *(call.within(trace, own) for call in calls)], list(spans.verdict_annotations(own, trial.verdicts))
        )
        if trial.outcome is Outcome.FAIL and run_id == self._command.run and len(self._failures) < FAILURES_LINKED:
            self._failures.append(Link(f"Failure {trial.case.id}", self._place.link("spans", own)))

    async def _call(self, model: str, request: ChatRequest, answer: Awaitable[ChatReply]) -> ChatReply:
        start, reply, error = time(), None, "the call was cancelled"
        try:
            return (reply := await answer)
        except Fault as fault:
            error = fault.detail
            raise
        finally:
            name, attributes = _SPAN_NAMES.get(PARTY.get(), PARTY.get()), spans.call_attributes(model, request, reply)
            span = Span(name, "LLM", start, time(), attributes, None if reply else error)
            if trial := self._under_way.get(_WORKING_ON.get()):
                trial[1].append(span)
            else:
                self._add_to_run(span)

    def _add_to_run(self, span: Span) -> None:
        self._add([span.within(self._command.trace_id, spans.root_id(self._command.trace_id))], [])

    def _add(self, made: Sequence[Json], annotations: Sequence[Json]) -> None:
        if not self._has_begun:  # Now, and not at the end, so that a killed run still gets its root span.
            self._outbox.add(encode(self._command), held_by=self._command.run)
            self._has_begun = True
        safe = spans.storable(self._runtime.redactor.within([made, annotations]))
        self._outbox.add(encode(Spans(self._command.project, *safe)))

    def _close(self) -> None:
        for _, calls in self._under_way.values():  # Of trials that an interruption left unfinished.
            for span in calls:
                self._add_to_run(span)
        if self._has_begun:
            self._store.save_state(self._command.run, f"phoenix:end:{self._command.trace_id}", time())
            self._outbox.release(self._command.run)
            if self._store.find_run(self._command.run):
                self._store.save_section(self._command.run, self._runtime.redactor.within(self._section()))
        start_sync(self._store.path.parent, self._runtime.log)

    def _section(self) -> Section:
        place, trace = self._place, self._command.trace_id
        links = [Link("Trace", place.link("traces", trace)), *self._failures]
        if self._failures:
            links.append(Link(f"Failures and experiments, in {place.dataset}", f"{place.url}/datasets"))
        blocks: list[Block] = [*links, Paragraph("They are sent in the background. `qalab sync` waits until they are.")]
        if problem := self._store.recall(PROBLEM):
            blocks.append(Paragraph(f"The last sync failed, and nothing is lost: {problem}", Outcome.INCONCLUSIVE))
        data = {"project": place.project, "dataset": place.dataset, "trace_id": trace, "url": links[0].url}
        return Section("phoenix", "Phoenix", tuple(blocks), data)
