"""Drives libcurl's transfers from the event loop.

pycurl's own AsyncCurlMulti hands the loop each socket, timer and result apart, at a tenth of a quick run's CPU.
"""

from __future__ import annotations

import asyncio
import selectors

import pycurl

from qalab.core.suite import MAX_CONCURRENCY

_POLLING_MS = 2


class Transfers:
    """The loop watches one selector that holds all the sockets, and each waking serves all that are ready."""

    def __init__(self) -> None:
        self._loop, self._selector = asyncio.get_running_loop(), selectors.DefaultSelector()
        self._sockets: set[int] = set()
        self._running: dict[pycurl.Curl, asyncio.Future[None]] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._is_due = False
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, MAX_CONCURRENCY)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._wake_within)
        # Windows' selector cannot itself be watched, so there it is polled while any transfer runs.
        self._descriptor: int | None = self._selector.fileno() if hasattr(self._selector, "fileno") else None
        if self._descriptor is not None:
            self._loop.add_reader(self._descriptor, self._serve)

    async def perform(self, curl: pycurl.Curl) -> None:
        """Raises pycurl.error. Cancelling it hangs up."""
        if self._multi.closed:
            raise pycurl.error(pycurl.E_FAILED_INIT, "the client has been closed")
        self._multi.add_handle(curl)
        self._running[curl] = done = self._loop.create_future()
        try:
            await done
        finally:
            if self._running.pop(curl, None):
                self._multi.remove_handle(curl)

    def close(self) -> None:
        if self._multi.closed:  # By now its descriptor's number may be another's.
            return
        while self._running:
            curl, done = self._running.popitem()
            self._multi.remove_handle(curl)
            done.cancel()
        self._multi.close()
        if self._timer:
            self._timer.cancel()
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
        self._selector.close()

    def _watch(self, wanted: int, socket: int, *_: object) -> None:
        """libcurl and `selectors` both write reading as 1 and writing as 2."""
        if socket in self._sockets:
            self._sockets.remove(socket)
            self._selector.unregister(socket)
        if events := wanted & pycurl.POLL_INOUT:
            self._sockets.add(socket)
            self._selector.register(socket, events)

    def _wake_within(self, milliseconds: int) -> None:
        """A timer that is due sooner stays, and sets the next."""
        if milliseconds < 0 or self._is_due:
            return
        due = self._loop.time() + milliseconds / 1000
        if self._timer and self._timer.when() <= due:
            return
        if self._timer:
            self._timer.cancel()
        self._timer, self._is_due = self._loop.call_at(due, self._on_timer), not milliseconds

    def _on_timer(self) -> None:
        self._timer, self._is_due = None, False
        self._act(pycurl.SOCKET_TIMEOUT, 0)
        self._wake_within(self._multi.timeout())
        self._serve()

    def _serve(self) -> None:
        ready = self._selector.select(0) if self._sockets else []
        for key, events in ready:
            self._act(key.fd, events)
        _, succeeded, failed = self._multi.info_read()
        for curl in succeeded:
            if not (done := self._running[curl]).done():
                done.set_result(None)
        for curl, code, message in failed:
            self._fail(curl, pycurl.error(code, message))
        if self._descriptor is None and self._running:
            self._wake_within(0 if ready else _POLLING_MS)

    def _act(self, socket: int, events: int) -> None:
        try:
            self._multi.socket_action(socket, events)
        except pycurl.error as error:  # libcurl itself has failed, so no transfer will end.
            for curl in self._running:
                self._fail(curl, error)

    def _fail(self, curl: pycurl.Curl, error: pycurl.error) -> None:
        if not (done := self._running[curl]).done():
            done.set_exception(error)
