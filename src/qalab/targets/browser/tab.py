"""One trial's page, in a context of its own."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from time import monotonic

from playwright.async_api import Error, Page
from yarl import URL

from qalab.core.errors import Cause, Fault
from qalab.runtime.http_faults import status_fault
from qalab.targets.browser.chromium import gist
from qalab.targets.browser.controls import PAUSE, Controls
from qalab.targets.browser.origin import OriginHeaders
from qalab.targets.browser.traffic import Traffic

START_UP_WAIT = 2.0


class Tab:
    def __init__(self, page: Page) -> None:
        self.page, self.controls, self.traffic = page, Controls(page), Traffic(page)

    async def load(self, url: URL, headers: dict[str, str]) -> None:
        """The agent has no message yet, so a passing fault here may be tried again."""
        await (origin := OriginHeaders(url, headers)).attach(self.page)
        problem = await self._go(url)
        if origin.insist():
            problem = await self._go(url)
        if self.traffic.page_status >= 400:
            fault = status_fault(self.traffic.page_status, "", {})
            raise Fault(fault.cause, f"the page answered {fault.detail}", sent=False)
        if problem:
            cause = Cause.BAD_KEY if "AUTH" in problem else Cause.UNREACHABLE
            raise Fault(cause, f"no page at {url.origin()}: {problem}", sent=False)
        end = monotonic() + START_UP_WAIT  # For its scripts, its greeting and its history.
        while self.traffic.is_fetching and monotonic() < end:
            await asyncio.sleep(PAUSE / 2)

    async def check_selectors(self, selectors: dict[str, str]) -> None:
        valid = await self.page.evaluate("all => all.map(__qalab.isValid)", [*selectors.values()]) if selectors else []
        for (key, selector), is_valid in zip(selectors.items(), valid, strict=True):
            if not is_valid:
                raise Fault(Cause.SELECTOR, f"{key}: {selector!r} is not a CSS selector")

    async def close(self) -> None:
        with suppress(Exception):  # Ctrl-C may have ended Playwright's driver, which raises a bare Exception.
            await self.page.context.close()

    async def _go(self, url: URL) -> str | None:
        try:
            await self.page.goto(str(url), wait_until="domcontentloaded", timeout=0)
        except Error as error:
            if "interrupted by another navigation" in error.message:  # The page's own script sent it elsewhere.
                return None
            with suppress(Error):  # Chromium's error page comes late, and would interrupt the next try.
                await self.page.wait_for_url("chrome-error://chromewebdata/", timeout=START_UP_WAIT * 1000)
            return gist(error).partition(" at ")[0]
        return None
