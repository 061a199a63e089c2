"""Traces from Langfuse's public API: the observations of v4, or the traces of v3."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import Any, ClassVar

from pydantic import Field

from qalab.config.forms import Filled
from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import dig, items
from qalab.observers.backend import TRACES_AT_ONCE, Backend, BackendConfig, secret
from qalab.observers.base import Observer
from qalab.runtime.clock import timestamp
from qalab.runtime.context import Runtime
from qalab.targets.addresses import basic_auth, path_segment
from qalab.traces.span import Span

OBSERVATIONS_A_PAGE, TRACES_A_PAGE = 1000, 100
WINDOW_PAGE = 250
"""Fewer, since these are whole observations of any size, and a reply has a limit."""
FIELDS = "core,basic,io,model,usage,metadata"
SPACING = 2.2
"""In first pauses, between calls to v4. The free plan of its cloud allows 30 a minute."""

MOST_KEYS = 50
"""So that the URL stays short."""

Fetch = Callable[[list[str]], Awaitable[Any]]


class LangfuseConfig(BackendConfig):
    usual_wait: ClassVar[float] = 60
    first_pause: ClassVar[float] = 1
    public_key_env: Filled = Field("LANGFUSE_PUBLIC_KEY", description="The variable that holds the public key.")
    secret_key_env: Filled = Field("LANGFUSE_SECRET_KEY", description="The variable that holds the secret key.")

    async def open(self, runtime: Runtime) -> Observer:
        authorization = basic_auth(secret(self.public_key_env, runtime), secret(self.secret_key_env, runtime))
        batcher = Batcher(SPACING * self.first_pause)
        backend = self.connect("Langfuse", runtime, authorization)
        runtime.resources.push_async_callback(batcher.close)
        return Langfuse(backend, batcher)


class Langfuse:
    """v3 is self-hosted, and has no rate limit, so only v4's calls are shared among the trials."""

    def __init__(self, backend: Backend, batcher: Batcher) -> None:
        self._backend, self._batcher, self._is_v3 = backend, batcher, False
        self._takes_filter = True
        self._starts: list[float] = []  # Of the searches that are waiting.

    def seconds_refused(self) -> float:
        return self._backend.seconds_refused()

    def why_none(self) -> str | None:
        if self._is_v3:
            return None
        return (
            "Langfuse can show spans 15 minutes late, unless they come from its Python SDK 4.7 or JS SDK 5.4 or later, "
            "or with the header x-langfuse-ingestion-version: 4"
        )

    async def trace(self, trace_id: str) -> list[Span]:
        rows = None if self._is_v3 else await self._batcher.ask(self._of_traces, trace_id)
        if rows is None:
            return self._backend.spans(await self._backend.get(f"api/public/traces/{path_segment(trace_id)}") or [])
        return self._backend.spans([row for row in rows if dig(row, "traceId") == trace_id])

    async def search(self, session_id: str, since: float) -> set[str]:
        self._starts.append(since)
        try:
            rows, key = None if self._is_v3 else await self._batcher.ask(self._of_sessions, session_id), "traceId"
        finally:
            self._starts.remove(since)
        if rows is None:
            rows, key = await self._traces(sessionId=session_id, fromTimestamp=_moment(since)), "id"
        return {str(dig(row, key)) for row in rows if dig(row, "sessionId") == session_id}

    async def between(self, start: float, end: float) -> AsyncIterator[list[Span]]:
        since, until, cursor = _moment(start), _moment(end), None
        query = {"fields": FIELDS, "expandMetadata": "attributes", "fromStartTime": since, "toStartTime": until}
        while page := await self._backend.get("api/public/v2/observations", limit=WINDOW_PAGE, cursor=cursor, **query):
            yield self._backend.spans(items(page, "data"))
            if not (cursor := dig(page, "meta", "cursor")):
                return
        self._is_v3 = True
        rows = await self._traces(fromTimestamp=since, toTimestamp=until, orderBy="timestamp.asc")
        ids = list(dict.fromkeys(str(dig(row, "id")) for row in rows))
        for at in range(0, len(ids), TRACES_AT_ONCE):
            for spans in await asyncio.gather(*map(self.trace, ids[at : at + TRACES_AT_ONCE])):
                yield spans

    async def _of_traces(self, ids: list[str]) -> list[Any] | None:
        return await self._with_any_of("traceId", ids, fields=FIELDS, expandMetadata="attributes")

    async def _of_sessions(self, ids: list[str]) -> list[Any] | None:
        start = _moment(min(self._starts, default=time.time()))
        return await self._with_any_of("sessionId", ids, fields="core,basic", fromStartTime=start)

    async def _with_any_of(self, column: str, values: list[str], **query: str) -> list[Any] | None:
        if len(values) > 1 and self._takes_filter:
            condition = {"type": "stringOptions", "column": column, "operator": "any of", "value": values}
            try:
                return await self._observations(filter=encode([condition]), **query)
            except Fault as fault:
                if fault.cause is not Cause.BAD_REQUEST:
                    raise
                self._takes_filter = False
        found = [await self._observations(**{column: value}, **query) for value in values]
        return None if self._is_v3 else [row for rows in found for row in rows or ()]

    async def _observations(self, **query: str) -> list[Any] | None:
        """None from a v3 server, which has no such route. A page may be empty and yet not be the last."""
        rows, cursor = list[Any](), None
        while not self._is_v3:
            page = await self._backend.get(
                "api/public/v2/observations", limit=OBSERVATIONS_A_PAGE, cursor=cursor, **query
            )
            self._is_v3 = page is None
            rows += items(page, "data")
            if page is not None and not (cursor := dig(page, "meta", "cursor")):
                return rows
        return None

    async def _traces(self, **query: str) -> list[Any]:
        rows = list[Any]()
        for number in count(1):
            page = await self._backend.listing("api/public/traces", limit=TRACES_A_PAGE, page=number, **query)
            rows += items(page, "data")
            if number >= (dig(page, "meta", "totalPages") or 0):
                break
        return rows


def _moment(seconds: float) -> str:
    return timestamp(seconds).replace("+00:00", "Z")


@dataclass
class _Batch:
    keys: list[str] = field(default_factory=list)
    answer: asyncio.Task[Any] = field(init=False)


class Batcher:
    """Joins the look-ups of all waiting trials into few calls, since the server allows few.

    Calls go one at a time, and begin `spacing` seconds apart. Each takes the keys that have gathered by then.
    """

    def __init__(self, spacing: float) -> None:
        self._spacing, self._next_at, self._turn = spacing, 0.0, asyncio.Lock()
        self._gathering: dict[Fetch, _Batch] = {}
        self._unanswered: set[asyncio.Task[Any]] = set()

    async def ask(self, fetch: Fetch, key: str) -> Any:
        """What `fetch` gives for this key and others, in a call that begins after now."""
        if (batch := self._gathering.get(fetch)) is None:
            batch = self._gathering[fetch] = _Batch()
            batch.answer = asyncio.create_task(self._send(fetch, batch))
            batch.answer.add_done_callback(self._forget)
            self._unanswered.add(batch.answer)
        batch.keys.append(key)
        if len(batch.keys) == MOST_KEYS:
            del self._gathering[fetch]
        return await asyncio.shield(batch.answer)  # One trial's time-out must not end the others' call.

    async def _send(self, fetch: Fetch, batch: _Batch) -> Any:
        async with self._turn:
            await asyncio.sleep(self._next_at - monotonic())
            self._next_at = monotonic() + self._spacing
            if self._gathering.get(fetch) is batch:
                del self._gathering[fetch]
            return await fetch(list(dict.fromkeys(batch.keys)))

    def _forget(self, answer: asyncio.Task[Any]) -> None:
        self._unanswered.discard(answer)
        if not answer.cancelled():
            answer.exception()  # Or asyncio would report a fault for which nobody waits any longer.

    async def close(self) -> None:
        for answer in self._unanswered:
            answer.cancel()
        await asyncio.gather(*self._unanswered, return_exceptions=True)
