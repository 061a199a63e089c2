"""Traces from Grafana Tempo's HTTP API."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, ClassVar

from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import dig, items
from qalab.observers.backend import TRACES_AT_ONCE, Backend, BackendConfig
from qalab.observers.base import Observer
from qalab.runtime.context import Runtime
from qalab.traces.span import Span

MOST_TRACES, MOST_IN_A_SECOND = 200, 10_000
LONGEST_SEARCH = 86_400
"""In seconds. By default it refuses more than a week."""
SESSION_ATTRIBUTES = ("session.id", "gen_ai.conversation.id")


class TempoConfig(BackendConfig):
    usual_wait: ClassVar[float] = 60  # Its search leaves out the newest 30 s.

    async def open(self, runtime: Runtime) -> Observer:
        return Tempo(self.connect("Tempo", runtime))


class Tempo:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def seconds_refused(self) -> float:
        return self._backend.seconds_refused()

    async def trace(self, trace_id: str) -> list[Span]:
        """Only v2 says when it leaves spans out. It has an empty trace for an unknown id, so 404 is an old server."""
        document = await self._backend.get(f"api/v2/traces/{trace_id}")
        if document is None:
            document = await self._backend.get(f"api/traces/{trace_id}")
        has_spans = document and (document.get("trace") or document.get("batches") or document.get("resourceSpans"))
        return self._backend.spans(document) if has_spans else []

    async def between(self, start: float, end: float) -> AsyncIterator[list[Span]]:
        """Its search has no next page, so a stretch that fills one is searched again in halves."""
        first, last, seen = int(start), int(end) + 1, set[str]()
        stretches = [(at, min(at + LONGEST_SEARCH, last)) for at in range(first, last, LONGEST_SEARCH)]
        while stretches:
            since, until = stretches.pop()
            limit = MOST_TRACES if until - since > 1 else MOST_IN_A_SECOND
            found = items(
                await self._backend.listing("api/search", q="{}", start=since, end=until, limit=limit), "traces"
            )
            if len(found) >= MOST_IN_A_SECOND:
                raise Fault(Cause.BAD_REQUEST, f"Tempo has {MOST_IN_A_SECOND:,} or more traces in one second")
            if len(found) >= limit:
                stretches += [(since, middle := (since + until) // 2), (middle, until)]
            new = sorted(_ids(found) - seen)
            seen.update(new)
            for at in range(0, len(new), TRACES_AT_ONCE):
                for spans in await asyncio.gather(*map(self._listed_trace, new[at : at + TRACES_AT_ONCE])):
                    yield spans

    async def _listed_trace(self, trace_id: str) -> list[Span]:
        if not (spans := await self.trace(trace_id)):
            raise Fault(Cause.NO_TRACE, f"Tempo lists the trace {trace_id}, but has no span of it")
        return spans

    async def search(self, session_id: str, since: float) -> set[str]:
        ids = set[str]()
        for name in SESSION_ATTRIBUTES:
            query = f"{{ .{name} = {encode(session_id)} }}"
            page = await self._backend.listing(
                "api/search", q=query, start=int(since), end=int(time.time()) + 60, limit=MOST_TRACES
            )
            if len(found := items(page, "traces")) >= MOST_TRACES:  # There is no next page.
                raise Fault(Cause.BAD_REQUEST, f"Tempo has {MOST_TRACES} or more traces of the session {session_id!r}")
            ids |= _ids(found)
        return ids


def _ids(found: list[Any]) -> set[str]:
    ids = (str(dig(each, "traceID") or dig(each, "traceId")).zfill(32) for each in found)
    return {trace_id for trace_id in ids if trace_id.isalnum()}
