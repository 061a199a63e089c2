"""Phoenix's REST API. Whatever goes wrong is a Fault."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from yarl import URL

from qalab.config.settings import Settings
from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json
from qalab.core.protocols import Progress
from qalab.models.keys import bearer
from qalab.phoenix.place import Place, place_of
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of
from qalab.runtime.http_faults import status_fault
from qalab.runtime.redaction import Redactor

SECONDS_A_CALL = 30
_VERBS = ("GET", "POST")
Query = Mapping[str, str | int | list[str]]


class Client:
    def __init__(self, place: Place, runtime: Runtime) -> None:
        self.place, self._url, key = place, URL(place.url), runtime.settings.get("PHOENIX_API_KEY")
        headers = {"Content-Type": "application/json"} | bearer(key)
        self._http = Http(self._url, headers, runtime)
        # A write that may have arrived is left to the next sync, which looks first.
        self._callers = {verb: Caller(runtime, "Phoenix", host_of(self._url), resend=verb == "GET") for verb in _VERBS}
        self._redactor = runtime.redactor

    async def check(self) -> None:
        if await self.get("datasets", {"name": self.place.dataset}) is None:
            raise self._not_phoenix()

    def _not_phoenix(self) -> Fault:
        return Fault(Cause.MALFORMED_REPLY, f"{self.place.url} does not answer as Phoenix's web address does")

    async def get(self, path: str, query: Query | None = None) -> Any:
        """The reply's `data`, with all its pages. What does not exist, as a project before its first span, is None."""
        page = await self._call("GET", path, query, None, 404)
        found = page and page["data"]
        while page and page.get("next_cursor"):
            page = await self._call("GET", path, {**(query or {}), "cursor": page["next_cursor"]}, None, None)
            found += page["data"]
        return found

    async def post(self, path: str, body: object, query: Query | None = None) -> Any:
        return (await self._call("POST", path, query, encode(self._redactor.within(body)), None)).get("data")

    async def _call(self, method: str, path: str, query: Query | None, body: str | None, unless: int | None) -> Any:
        async def attempt() -> Any:
            url = (self._url / "v1" / path).with_query(query)
            response = await self._http.fetch(method, url, body=body.encode() if body else None)
            text = response.body
            if response.status == unless:
                return None
            if response.status >= 300:
                raise status_fault(response.status, self._http.shown(text), response.headers)
            if not isinstance(reply := as_json(text), dict) or (method == "GET" and "data" not in reply):
                raise self._not_phoenix()
            return reply

        return (await self._callers[method].call(attempt, lambda _: None))[0]


@asynccontextmanager
async def connect(settings: Settings, progress: Progress) -> AsyncIterator[Client]:
    """With a runtime of its own, so that no run's budget pays for these calls."""
    async with AsyncExitStack() as resources:
        log, redactor = logging.Logger("qalab.phoenix", logging.ERROR), Redactor(settings.secrets())
        yield Client(place_of(settings), Runtime(settings, progress, log, redactor, resources, SECONDS_A_CALL, 1))
