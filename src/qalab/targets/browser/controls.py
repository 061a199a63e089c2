"""Finds and works a chat page's controls: its message box, its send button, and those of a suite's steps."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from playwright.async_api import ElementHandle, Error, Locator, Page

from qalab.core.errors import Cause, Fault
from qalab.targets.browser.chromium import gist
from qalab.targets.browser.forms import Step

T = TypeVar("T")

ELEMENT_WAIT, ACTION_WAIT = 10.0, 30.0
PAUSE = 0.1
_TYPED = "box => box.isConnected ? box.value ?? box.innerText : ''"
_TAKES_KEYS = "box => (box.focus(), box.matches(':focus:read-write') && !(box.value ?? box.textContent))"


class Controls:
    """Every frame is searched, since a chat is often a widget in one."""

    def __init__(self, page: Page) -> None:
        self._page = page
        page.set_default_timeout(ACTION_WAIT * 1000)

    async def do(self, step: Step, value: str, key: str, *, latest: bool = False) -> None:
        """With `latest`, of several matches the last is meant, and one that is expanded already is left so."""
        matches = await self._find(step.selector, key)
        element = matches.last if latest else matches.first
        try:
            if step.action == "fill":
                await element.fill(value)
            elif step.action == "click":
                is_open = "node => node.ariaExpanded === 'true' || node.matches('details[open] > summary')"
                if not (latest and await element.evaluate(is_open)):
                    await element.click()
            elif await element.evaluate("node => node.localName === 'select'"):
                await element.select_option(value)
            else:
                await element.click()
                await element.page.get_by_role("option", name=value, exact=True).first.click()
        except Error as error:
            what = f"select {value!r} in" if step.action == "select" else step.action
            raise Fault(Cause.SELECTOR, f"{key}: could not {what} {step.selector!r}: {gist(error)}") from None

    async def box(self, selector: str | None) -> ElementHandle:
        if selector:
            return await (await self._find(selector, "input_selector")).last.element_handle()

        async def likeliest() -> ElementHandle | None:
            handles = [await frame.evaluate_handle("window.__qalab?.findBox()") for frame in self._page.frames]
            boxes = list(filter(None, (handle.as_element() for handle in handles)))
            if len(boxes) < 2:
                return boxes[0] if boxes else None
            scores = [await box.evaluate("box => __qalab.likelihood(box)") for box in boxes]
            return boxes[scores.index(max(scores))]

        if box := await self._until(likeliest):
            return box
        advice = "Give input_selector, or preconditions that sign in or open the chat"
        raise Fault(Cause.SELECTOR, f"no message box was found on the page. {advice}")

    async def type(self, box: ElementHandle, text: str, selector: str | None) -> None:
        try:
            # `fill` waits for the box and clears it, but first loads a script that costs a fifth of a trial's CPU.
            await (self._page.keyboard.insert_text(text) if await box.evaluate(_TAKES_KEYS) else box.fill(text))
            await self._page.keyboard.press("Shift")  # Some pages enable their button only on a key.
        except Error as error:
            what = f"input_selector: could not type into {selector!r}" if selector else "could not type into the box"
            raise Fault(Cause.SELECTOR, f"{what}: {gist(error)}") from None
        if len("".join((typed := await box.evaluate(_TYPED)).split())) < len("".join(text.split())):
            raise Fault(Cause.BAD_REQUEST, f"the message box took only {len(typed):,} of {len(text):,} characters")

    async def send(self, box: ElementHandle, selector: str | None, has_gone: Callable[[], Awaitable[bool]]) -> None:
        """The agent may act on a message, so a second way is tried only when the first has certainly done nothing."""
        if selector:
            button = (await self._find(selector, "send_selector")).last
            return await button.click(no_wait_after=True)
        if await _click_button(box, any_button=False):
            return None
        typed = await box.evaluate(_TYPED)
        await self._page.keyboard.press("Enter")
        with suppress(Error):  # The page is loading again, so the message went.
            for _ in range(3):
                if (left := await box.evaluate(_TYPED)).strip() != typed.strip():
                    return None
                if left != typed:  # Enter only began a new line.
                    await box.fill(typed)
                    break
                if await has_gone():
                    return None
                await asyncio.sleep(PAUSE)
            if not await _click_button(box, any_button=True):
                raise Fault(Cause.SELECTOR, "Enter sent nothing, and no send button was found. Give send_selector")
        return None

    async def _find(self, selector: str, key: str) -> Locator:
        async def visible() -> Locator | None:
            for frame in self._page.frames:
                if await (matches := frame.locator(selector).filter(visible=True)).count():
                    return matches
            return None

        if matches := await self._until(visible):
            return matches
        raise Fault(Cause.SELECTOR, f"{key}: {selector!r} matched nothing visible within {ELEMENT_WAIT:g} s")

    async def _until(self, attempt: Callable[[], Awaitable[T | None]]) -> T | None:
        end = monotonic() + ELEMENT_WAIT
        while monotonic() < end and not self._page.is_closed():
            with suppress(Error):  # A frame went away under the search.
                if found := await attempt():
                    return found
            await asyncio.sleep(PAUSE)
        return None


async def _click_button(box: ElementHandle, *, any_button: bool) -> bool:
    button = (await box.evaluate_handle("(box, any) => __qalab.findButton(box, any)", any_button)).as_element()
    if button:
        await button.click(no_wait_after=True)
    return button is not None
