"""One conversation's requests to an agent over HTTP: sending, waiting for the answer, and whose fault an error is."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from yarl import URL

from qalab.core.codec import encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json
from qalab.runtime.calls import TRANSIENT
from qalab.runtime.context import Runtime
from qalab.runtime.curl import BodyReader, Response
from qalab.runtime.http import Http
from qalab.runtime.http_faults import status_fault
from qalab.targets.blame import failure

if TYPE_CHECKING:
    from aiohttp import CookieJar

T = TypeVar("T")

SHORTEST_PAUSE, LONGEST_PAUSE = 0.25, 2.0


class HttpSession:
    """Cookies that the agent sets last as long as this does. `tracing` are headers for requests that run the agent."""

    def __init__(self, http: Http, runtime: Runtime, tracing: Mapping[str, str] | None = None) -> None:
        self._http, self._runtime, self._tracing = http, runtime, tracing
        self._cookies: CookieJar | None = None

    @asynccontextmanager
    async def request(
        self, url: URL, headers: Mapping[str, str], body: Any = None, *, runs_agent: bool = False
    ) -> AsyncIterator[BodyReader]:
        """POST a JSON body, or GET without one. Only a request that `runs_agent` can show the agent's own crash."""
        sent = {name.title(): value for name, value in headers.items()}
        if runs_agent and self._tracing:
            baggage = ",".join(filter(None, [sent.pop("Baggage", None), self._tracing["baggage"]]))
            sent.pop("Traceparent", None)
            sent |= {**self._tracing, "baggage": baggage}
        if self._cookies and (kept := self._cookies.filter_cookies(url)):
            pairs = [sent.get("Cookie"), *(f"{cookie.key}={cookie.coded_value}" for cookie in kept.values())]
            sent["Cookie"] = "; ".join(filter(None, pairs))
        method, data = ("GET", None) if body is None else ("POST", encode(body).encode())
        if data:
            sent.setdefault("Content-Type", "application/json")
        async with self._http.stream(method, url, sent, data) as reader:
            if cookies := reader.response.headers.getall("Set-Cookie", ()):
                from aiohttp import CookieJar

                self._cookies = self._cookies or CookieJar(unsafe=True, quote_cookie=False)  # Hosts may be IPs.
                self._cookies.update_cookies_from_headers(cookies, url)
            if not 200 <= reader.response.status < 300:
                raise self._fault(await reader.whole(), runs_agent)
            yield reader

    async def json(self, url: URL, headers: Mapping[str, str], body: Any = None, *, runs_agent: bool = False) -> Any:
        async with self.request(url, headers, body, runs_agent=runs_agent) as reader:
            content = (await reader.whole()).body
        if (value := as_json(content)) is None:
            raise Fault(Cause.MALFORMED_REPLY, f"expected JSON; got {self._http.shown(content)[:80]!r}")
        return value

    def _fault(self, response: Response, runs_agent: bool) -> Fault:
        status, body = response.status, response.body
        shown = self._http.shown(body)
        if status == 500 and runs_agent:
            self._runtime.log.info("the agent answered HTTP 500: %s", shown[-65_536:])
            return failure("the agent answered HTTP 500", as_json(body) or shown, self._runtime.redactor)
        if 300 <= status < 400:
            goal = response.headers.get("Location", "elsewhere").partition("?")[0]
            return Fault(Cause.BAD_REQUEST, f"HTTP {status}: redirects are not followed, and this one leads to {goal}")
        fault = status_fault(status, shown, response.headers)
        is_ours = status == 501 or (status < 500 and status not in (401, 403, 429))
        return replace(fault, cause=Cause.BAD_REQUEST) if is_ours else fault


@contextmanager
def before_sending(doing: str) -> Iterator[None]:
    """The agent has not got the turn yet, so a fault here may always be tried again."""
    try:
        yield
    except Fault as fault:
        raise Fault(fault.cause, f"{doing}: {fault.detail}", fault.retry_after, sent=False) from None


async def poll(look: Callable[[], Awaitable[T | None]], log: logging.Logger) -> T:
    """Look until there is an answer, or the turn's deadline ends it. A passing fault costs a look, not the turn."""
    started, troubles = monotonic(), 0
    while True:
        asked_pause = 0.0
        try:
            if (found := await look()) is not None:
                return found
            troubles = 0
        except Fault as fault:
            if fault.cause not in TRANSIENT:
                raise Fault(fault.cause, f"while waiting for the answer: {fault.detail}") from None
            log.info("while waiting for the agent's answer: %s", fault)
            asked_pause, troubles = fault.retry_after or 0, troubles + 1
        # A tenth of the time so far, so that the pause adds little to the latency that is measured.
        pause = max((monotonic() - started) / 10, SHORTEST_PAUSE * (1 + troubles))
        await asyncio.sleep(max(min(pause, LONGEST_PAUSE), asked_pause))
