"""Traces from Arize Phoenix's REST API."""

from __future__ import annotations

from collections.abc import AsyncIterator

from pydantic import Field

from qalab.config.forms import Filled
from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault, unknown
from qalab.core.json_data import dig, items
from qalab.observers.backend import Backend, BackendConfig
from qalab.observers.base import Observer
from qalab.runtime.clock import timestamp
from qalab.runtime.context import Runtime
from qalab.targets.addresses import path_segment
from qalab.traces.span import Span

PAGE = 1000
WINDOW_PAGE = 200
"""Fewer, since these are whole spans of any size, and a reply has a limit."""


class PhoenixConfig(BackendConfig):
    project: Filled = Field("default", description="The project that the agent's spans go to.")

    async def open(self, runtime: Runtime) -> Observer:
        key = runtime.settings.get("PHOENIX_API_KEY")
        return Phoenix(self.connect("Phoenix", runtime, key and f"Bearer {key}"), self.project)


class Phoenix:
    def __init__(self, backend: Backend, project: str) -> None:
        self._backend, self._path = backend, f"v1/projects/{path_segment(project)}/spans"
        self._project, self._is_phoenix = project, False

    def seconds_refused(self) -> float:
        return self._backend.seconds_refused()

    async def trace(self, trace_id: str) -> list[Span]:
        return await self._spans(trace_id=trace_id)

    async def search(self, session_id: str, since: float) -> set[str]:
        # Unquoted, an id of digits would be looked for as a number.
        attribute, start = f"session.id:{encode(session_id)}", timestamp(since)
        return {span.trace_id for span in await self._spans(attribute=attribute, start_time=start)}

    async def between(self, start: float, end: float) -> AsyncIterator[list[Span]]:
        cursor, times = None, {"start_time": timestamp(start), "end_time": timestamp(end)}
        while page := await self._backend.get(self._path, limit=WINDOW_PAGE, cursor=cursor, **times):
            yield self._backend.spans(items(page, "data"))
            if not (cursor := dig(page, "next_cursor")):
                return
        names = [dig(each, "name") for each in items(await self._backend.listing("v1/projects"), "data")]
        raise Fault(Cause.BAD_REQUEST, f"Phoenix: {unknown('project', self._project, map(str, names))}")

    async def _spans(self, **query: str) -> list[Span]:
        """A project does not exist until its first span arrives."""
        spans, cursor = list[Span](), None
        while True:
            page = await self._backend.get(self._path, limit=PAGE, cursor=cursor, **query)
            if page is None and not self._is_phoenix:
                await self._backend.listing("v1/projects", limit=1)
                self._is_phoenix = True
            spans += self._backend.spans(items(page, "data"))
            if not (cursor := dig(page, "next_cursor")):
                return spans
