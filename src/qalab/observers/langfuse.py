"""Traces from Langfuse's public API: the observations of v4, or the traces of v3."""

from __future__ import annotations

from itertools import count
from typing import Any, ClassVar

from pydantic import Field

from qalab.config.forms import Filled
from qalab.core.json_data import dig, items
from qalab.observers.backend import Backend, BackendConfig, secret
from qalab.observers.base import Observer
from qalab.runtime.clock import timestamp
from qalab.runtime.context import Runtime
from qalab.targets.addresses import basic_auth, path_segment
from qalab.traces.span import Span

OBSERVATIONS_A_PAGE, TRACES_A_PAGE = 1000, 100
FIELDS = "core,basic,io,model,usage,metadata"


class LangfuseConfig(BackendConfig):
    usual_wait: ClassVar[float] = 60
    first_pause: ClassVar[float] = 1  # Its cloud allows few calls a minute.
    public_key_env: Filled = Field("LANGFUSE_PUBLIC_KEY", description="The variable that holds the public key.")
    secret_key_env: Filled = Field("LANGFUSE_SECRET_KEY", description="The variable that holds the secret key.")

    async def open(self, runtime: Runtime) -> Observer:
        authorization = basic_auth(secret(self.public_key_env, runtime), secret(self.secret_key_env, runtime))
        return Langfuse(self.connect("Langfuse", runtime, authorization))


class Langfuse:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._is_v3 = backend, False

    async def trace(self, trace_id: str) -> list[Span]:
        rows = await self._observations(traceId=trace_id, fields=FIELDS, expandMetadata="attributes")
        if rows is None:
            return self._backend.spans(await self._backend.get(f"api/public/traces/{path_segment(trace_id)}") or [])
        return self._backend.spans(rows)

    async def search(self, session_id: str, since: float) -> set[str]:
        start = timestamp(since).replace("+00:00", "Z")
        rows = await self._observations(sessionId=session_id, fromStartTime=start, fields="core,basic")
        key = "traceId"
        if rows is None:
            rows, key = await self._traces(sessionId=session_id, fromTimestamp=start), "id"
        return {str(dig(row, key)) for row in rows if dig(row, "sessionId") == session_id}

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
            page = await self._backend.get("api/public/traces", limit=TRACES_A_PAGE, page=number, **query)
            rows += items(page, "data")
            if number >= (dig(page, "meta", "totalPages") or 0):
                break
        return rows
