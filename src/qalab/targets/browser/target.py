"""A conversation on a chat page: open it, type, wait, read, and keep the evidence."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any

from msgspec.structs import replace
from playwright.async_api import Error
from yarl import URL

from qalab.core.case import Scene
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Closable
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Message
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import host_of
from qalab.targets.addresses import expand, open_address, path_segment
from qalab.targets.browser.chromium import Chromium, gist
from qalab.targets.browser.forms import BrowserConfig, BrowserForm, Introspection, Step
from qalab.targets.browser.panel import Panel, PanelReading
from qalab.targets.browser.panel_reader import PanelReader
from qalab.targets.browser.tab import Tab, auth_headers, capture
from qalab.targets.browser.watching import Watch
from qalab.targets.live import take_turn, trace_headers, trial_values
from qalab.targets.templates import Marks

LEAST_SETUP_SECONDS = 60.0
"""Loading and typing are not the agent's turn, so a short time-out does not cut them off."""


class BrowserTarget:
    reach = BrowserConfig.capabilities.reach
    chromium: Chromium

    def __init__(self, form: BrowserForm, runtime: Runtime) -> None:
        self.form, self.runtime, self.marks = form, runtime, Marks()
        self.address = open_address(self.marks.put(form.url), auth_headers(form.auth, runtime), runtime)
        panel = form.ui_introspection
        steps = (*form.preconditions, *form.between_turns, *(panel.reveal_actions if panel else ()))
        self.values = {step: expand(self.marks.put(step.value or ""), runtime) for step in steps}
        self.reader = PanelReader(panel, runtime) if panel and panel.described else None
        self.caller = Caller(runtime, "the agent", host_of(self.address.url), resend=False, deadline=False)

    def converse(self, scene: Scene) -> BrowserConversation:
        return BrowserConversation(self, scene)

    def url(self, values: Mapping[str, Any]) -> URL:
        return URL(self.marks.fill(str(self.address.url), values, path_segment), encoded=True)


class BrowserConversation(Closable):
    _panel: Panel

    def __init__(self, target: BrowserTarget, scene: Scene) -> None:
        self._target, self._form, self._runtime = target, target.form, target.runtime
        self._values = trial_values(scene)
        self._headers = target.address.headers | trace_headers(scene)
        self._tab: Tab | None = None
        self._watch: Watch | None = None
        self._last: Watch | None = None
        self._turn = 0

    async def send(self, text: str) -> Exchange:
        self._last, self._watch, self._turn = self._watch, None, self._turn + 1
        exchange = await take_turn(self._target.caller, text, lambda: self._play(text), self._said)
        if (tab := self._tab) is None:
            return exchange
        if (panel := self._form.ui_introspection) and (watch := self._watch):
            work = await self._inspect(tab, panel, watch, exchange.ending)
            events, whole = (*work.events, *exchange.events), exchange.whole | work.whole
            exchange = replace(exchange, events=events, whole=whole, steps=work.steps, gaps=work.gaps)
        frame = self._watch.frame if self._watch else tab.page.main_frame
        artifacts = await capture(frame, f"after turn {self._turn}", self._form.max_dom_bytes, self._runtime)

        def shown(why: Ending) -> Ending:
            place = f" (screenshot: {self._runtime.settings.home / artifacts[0].path})" if artifacts else ""
            return replace(why, detail=why.detail + place)

        gaps = {evidence: shown(why) for evidence, why in exchange.gaps.items()}
        return replace(exchange, artifacts=artifacts, ending=exchange.ending and shown(exchange.ending), gaps=gaps)

    async def close(self) -> None:
        tab, self._tab = self._tab, None
        if tab:
            await tab.close()

    def _said(self) -> tuple[Event, ...]:
        return (Message("assistant", self._watch.reply.text),) if self._watch and self._watch.reply.text else ()

    async def _play(self, text: str) -> Exchange:
        form, seconds, problem = self._form, self._runtime.timeout, "the page did not take the message"
        least = (form.response_wait_ms or 0) / 1000
        try:
            async with asyncio.timeout(allowed := max(seconds, LEAST_SETUP_SECONDS)) as deadline:
                if self._tab and self._last:
                    await self._do(tab := self._tab, form.between_turns, "between_turns")
                else:
                    await self._do(tab := await self._open(), form.preconditions, "preconditions")
                watch = self._watch = await self._submit(tab, text.strip())
                sent_at, allowed, problem = monotonic(), seconds + least, "no whole reply"
                deadline.reschedule(asyncio.get_running_loop().time() + allowed)
                await watch.until_whole(least)
        except TimeoutError:
            raise Fault(Cause.TIMEOUT, f"{problem} within {allowed:g} s") from None
        except Error as error:
            raise Fault(Cause.UNREACHABLE, f"the browser failed: {gist(error)}") from None
        return Exchange(text, self._said(), frozenset({Evidence.REPLY}), latency_ms=(watch.replied_at - sent_at) * 1000)

    async def _open(self) -> Tab:
        await self.close()
        tab = self._tab = Tab(await self._target.chromium.new_page())
        await tab.load(self._target.url(self._values), self._headers)
        await tab.check_selectors(self._form.reading_selectors)
        return tab

    async def _do(self, tab: Tab, steps: Sequence[Step], key: str) -> None:
        for step in steps:
            value = self._target.marks.fill(self._target.values[step], self._values)
            await tab.controls.do(step, value, key, latest=key == "reveal_actions")

    async def _submit(self, tab: Tab, text: str) -> Watch:
        form, box = self._form, await tab.controls.box(self._form.input_selector)
        await tab.controls.type(box, text, form.input_selector)
        watch = Watch(await box.owner_frame() or tab.page.main_frame, tab.traffic, form, self._runtime.redactor)
        if form.ui_introspection:
            self._panel = Panel(watch.frame, form.ui_introspection)
            await self._panel.mark()
        await watch.begin(box, text, self._last)
        await tab.controls.send(box, form.send_selector, watch.has_gone)
        return watch

    async def _inspect(self, tab: Tab, form: Introspection, watch: Watch, gap: Ending | None) -> PanelReading:
        """What stands on the page counts even when something went wrong. It is then not all there is."""
        work, lines = PanelReading(), watch.reply.around
        try:
            if form.reveal_actions and not gap:
                async with asyncio.timeout(seconds := max(self._runtime.timeout, LEAST_SETUP_SECONDS)):
                    await self._do(tab, form.reveal_actions, "reveal_actions")
                    lines = await watch.until_still()
        except Fault as fault:
            gap = Ending(fault.cause, fault.detail)
        except TimeoutError:
            gap = Ending(Cause.UNSEEN, f"what was revealed was still changing after {seconds:g} s")
        except Error as error:
            gap = Ending(Cause.UNSEEN, f"the browser failed: {gist(error)}")
        try:
            work = await asyncio.wait_for(self._panel.read(), LEAST_SETUP_SECONDS)
        except (Error, TimeoutError):
            gap = gap or Ending(Cause.UNSEEN, "the page could no longer be read")
        if gap:
            for kind in (*form.selected, *form.described):
                work.settle(kind, gap)
        elif self._target.reader:
            # With neither, the reply cannot be told from a panel beside it.
            is_apart = form.reveal_actions or self._form.reply_selector
            await self._target.reader.read(lines, watch.reply.lines if is_apart else (), work)
        return work
