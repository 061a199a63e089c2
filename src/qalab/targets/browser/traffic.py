"""What a page's requests say about a turn: whether more may come, and whether the agent failed."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress
from urllib.parse import unquote_plus

from playwright.async_api import Error, Page, Request, Response, WebSocket

from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json
from qalab.runtime.http_faults import status_fault
from qalab.runtime.redaction import Redactor
from qalab.targets.blame import failure

_KINDS = ("fetch", "xhr", "eventsource", "document", "script")
_WORD = re.compile(r"[A-Za-z0-9]+")
BODY_WAIT = 2


class Traffic:
    """A carrier is a request that holds the user's message. It is the call to the agent, unlike a poll or a tracker."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._open: list[Request] = []
        self._sockets: list[WebSocket] = []
        self.page_status = 0
        self.begin(None)
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)
        page.on("websocket", self._connected)
        page.on("domcontentloaded", self._reloaded)

    def begin(self, message: str | None) -> None:
        self._words = None if message is None else _WORD.findall(message)
        self._earlier = set(self._open)
        self._carriers: dict[Request, Response | None] = {}
        self._delivered: set[Request] = set()
        self.has_moved = False
        self.changed = asyncio.Event()

    @property
    def is_carrying(self) -> bool:
        pending = (request for request in self._open if request not in self._delivered)
        return any(request in self._carriers or self._is_page(request) for request in pending)

    @property
    def is_fetching(self) -> bool:
        """Whether a request that began in this turn is still open."""
        return any(request not in self._earlier for request in self._open)

    @property
    def is_idle(self) -> bool:
        return not self._open and not self._page.workers and all(socket.is_closed() for socket in self._sockets)

    @property
    def has_failed(self) -> bool:
        """A page may try again, or post the message to a log as well, so one carrier that worked is enough."""
        return bool(self._carriers) and all(_failed(*carrier) for carrier in self._carriers.items())

    async def fault(self, redactor: Redactor) -> Fault:
        request, response = [*self._carriers.items()][-1]
        if response is None or response.status < 400:
            return Fault(Cause.UNREACHABLE, f"the page's request to the agent broke off: {request.failure}")
        body = ""
        with suppress(Error, TimeoutError):
            body = redactor.text((await asyncio.wait_for(response.body(), BODY_WAIT)).decode(errors="replace"))
        if response.status == 500:
            return failure("the agent answered the page with HTTP 500", as_json(body) or body, redactor)
        return status_fault(response.status, body, {})

    def _is_page(self, request: Request) -> bool:
        return request.is_navigation_request() and request.frame is self._page.main_frame

    def _started(self, request: Request) -> None:
        if request.resource_type in _KINDS:
            self._open.append(request)
            self.has_moved = True
            if self._carries(request):
                self._carriers[request] = None

    def _carries(self, request: Request) -> bool:
        if not self._words:  # A message in another script could be spelt in many ways.
            return self._words is not None and request.method == "POST"
        sent = f"{request.url.partition('?')[2]} {(request.post_data_buffer or b'').decode(errors='replace')}"
        sent += unquote_plus(sent)
        return all(word in sent for word in self._words)

    def _answered(self, response: Response) -> None:
        if self._is_page(request := response.request):
            self.page_status = response.status
        if request in self._carriers:
            self._carriers[request] = response
            # Chromium never reports the end of some bodies that the page does not read.
            if response.status != 200 or "content-length" in response.headers:
                self._delivered.add(request)
            self.changed.set()

    def _ended(self, request: Request) -> None:
        if request in self._open:
            self._open.remove(request)
            self.changed.set()

    def _connected(self, socket: WebSocket) -> None:
        self._sockets.append(socket)
        socket.on("framesent", lambda _: setattr(self, "has_moved", True))

    def _reloaded(self, _: Page) -> None:
        self._open = [request for request in self._open if request not in self._earlier]


def _failed(request: Request, response: Response | None) -> bool:
    """A page aborts a stream that it has read enough of."""
    return bool(response and response.status >= 400) or request.failure not in (None, "net::ERR_ABORTED")
