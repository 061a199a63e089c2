"""Watches a page until its reply is whole."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from time import monotonic

from msgspec import Struct
from playwright.async_api import ElementHandle, Error, Frame

from qalab.core.codec import decode_json
from qalab.core.errors import Cause, Fault
from qalab.runtime.redaction import Redactor
from qalab.targets.browser.forms import BrowserForm
from qalab.targets.browser.replies import Asked, Line, Reply
from qalab.targets.browser.traffic import Traffic

# Seconds for which the text must stand still: when nothing could change it, when something could, and when
# something probably will.
BRIEF, SETTLE, PATIENCE = 0.3, 3.0, 10.0
LOOK_EVERY, LOOK_EVERY_WHILE_CARRYING = 0.1, 0.5


class View(Struct, frozen=True):
    """One look at a page. It says that it is `working`, or has `hinted` so, or shows the suite's `busy` element.

    `delays` are those of the timers that were set since sending and are yet to go off, in milliseconds.
    """

    lines: list[Line]
    working: bool
    hinted: bool
    busy: bool
    timers: int
    delays: list[float]


class Watch:
    """One turn. `reply` is as much as has been seen, and `replied_at` is when its text last changed."""

    asked: Asked

    def __init__(self, frame: Frame, traffic: Traffic, form: BrowserForm, redactor: Redactor) -> None:
        self.frame, self._traffic, self._form, self._redactor = frame, traffic, form, redactor
        panel = form.ui_introspection.selected.values() if form.ui_introspection else ()
        apart = [each.selector for each in panel] + ([form.busy_selector] if form.busy_selector else [])
        self._selectors = {"reply": form.reply_selector, "busy": form.busy_selector, "apart": apart}
        self._was_busy = False
        self.reply, self.replied_at = Reply(), monotonic()

    async def begin(self, box: ElementHandle, message: str, last: Watch | None) -> None:
        before = (await self._look(box)).lines
        self.asked = Asked(message, before, last.asked.message, last.reply.lines) if last else Asked(message, before)
        self._traffic.begin(message)

    async def has_gone(self) -> bool:
        view = await self._look()
        return self._traffic.has_moved or bool(view.delays) or any(not line.kept for line in view.lines)

    async def until_whole(self, least_seconds: float) -> None:
        """The caller keeps the deadline."""
        earliest, by_selector = monotonic() + least_seconds, bool(self._form.reply_selector)
        seen, since = Reply(), monotonic()
        while True:
            view = await self._next_view()
            is_idle, now = self._is_idle(view), monotonic()
            reply = self.asked.reply(view.lines, by_selector=by_selector, is_idle=is_idle)
            if reply.text != self.reply.text:
                self.replied_at = now
            if (reply.text, reply.around) != (seen.text, seen.around) or self._traffic.is_carrying:
                seen, since = reply, now
            self.reply, still = reply, now - since
            if self._traffic.has_failed and still >= (BRIEF if is_idle else SETTLE):
                raise await self._traffic.fault(self._redactor)
            if now < earliest or self._traffic.has_failed or still < self._needed(view, reply):
                continue
            if reply.error:
                raise Fault(Cause.MALFORMED_REPLY, f"the page shows an error: {self._redactor.text(reply.error)[:300]}")
            if reply.text:
                return
            if by_selector and self.asked.reply(view.lines, by_selector=False, is_idle=is_idle).text:
                if is_idle or still >= PATIENCE:
                    problem = f"{self._form.reply_selector!r} matched none of the text that appeared"
                    raise Fault(Cause.SELECTOR, f"reply_selector: {problem}")
            elif is_idle and still >= SETTLE:
                advice = "If the screenshot shows one, give reply_selector; if the message is unsent, send_selector"
                raise Fault(Cause.EMPTY_REPLY, f"no reply appeared, and the page waits for none. {advice}")

    async def until_still(self) -> tuple[str, ...]:
        """All that has appeared, once whatever was revealed has been filled in."""
        seen, since = None, monotonic()
        while True:
            view = await self._next_view()
            shown = self.asked.reply(view.lines, by_selector=False, is_idle=self._is_idle(view))
            if shown.around != seen:
                seen, since = shown.around, monotonic()
            if monotonic() - since >= self._needed(view, Reply()):
                return shown.around

    def _is_idle(self, view: View) -> bool:
        return self._traffic.is_idle and not view.timers

    def _needed(self, view: View, reply: Reply) -> float:
        """How long the page must stand still."""
        chosen = self._form.settle_ms and self._form.settle_ms / 1000
        # A busy_selector that never matched may be wrong, and says nothing.
        self._was_busy |= view.busy
        if self._was_busy:
            return float("inf") if view.busy else chosen or BRIEF
        if self._traffic.is_carrying or view.working or reply.waiting:
            return float("inf")
        if chosen or self._is_idle(view):
            return chosen or BRIEF
        is_due = any(SETTLE <= delay / 1000 <= PATIENCE for delay in view.delays)
        unfinished = reply.text.endswith(("…", "..."))
        return PATIENCE if view.hinted or is_due or unfinished or self._traffic.is_fetching else SETTLE

    async def _next_view(self) -> View:
        while True:
            self._traffic.changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY_WHILE_CARRYING if self._traffic.is_carrying else LOOK_EVERY):
                    await self._traffic.changed.wait()
            try:
                return await self._look()
            except Error as error:
                if "navigat" not in error.message:
                    raise

    async def _look(self, box: ElementHandle | None = None) -> View:
        # As one text: Playwright's own way of passing values costs more than the look.
        script = "([selectors, box]) => JSON.stringify(__qalab.look(selectors, box))"
        return decode_json(View, await self.frame.evaluate(script, [self._selectors, box]))
