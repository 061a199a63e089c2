"""One trial's page, in a context of its own: its controls, and the screenshot and DOM that are kept of it."""

from __future__ import annotations

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from html import unescape
from time import monotonic
from typing import Any, TypeVar

from playwright.async_api import CDPSession, ElementHandle, Error, Frame, Locator, Page
from yarl import URL

from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Artifact
from qalab.runtime.artifacts import keep
from qalab.runtime.context import Runtime
from qalab.runtime.http_faults import status_fault
from qalab.targets.addresses import basic_auth, secret_setting
from qalab.targets.browser.chromium import gist
from qalab.targets.browser.forms import Auth, Step
from qalab.targets.browser.traffic import Traffic

START_UP_WAIT = 2.0
WAIT = 20
_DOM = """limit => {
  const markup = document.documentElement.outerHTML;
  return new Blob([markup]).size > limit ? null : markup;
}"""

T = TypeVar("T")

ELEMENT_WAIT, ACTION_WAIT = 10.0, 30.0
PAUSE = 0.1
_TYPED = "box => box.isConnected ? box.value ?? box.innerText : ''"
_TAKES_KEYS = "box => (box.focus(), box.matches(':focus:read-write') && !(box.value ?? box.textContent))"


def auth_headers(auth: Auth | None, runtime: Runtime) -> dict[str, str]:
    if auth is None:
        return {}
    if auth.type == "bearer":
        return {"Authorization": f"Bearer {secret_setting(str(auth.token_env), runtime)}"}
    user, password = (secret_setting(str(name), runtime) for name in (auth.username_env, auth.password_env))
    return {"Authorization": basic_auth(user, password)}


class OriginHeaders:
    """Credentials and trace headers, for the agent's origin and no other.

    Playwright's extra headers go to every host, and a route's follow redirects. Chromium's own interception pauses each
    hop by itself, and leaves streamed replies streaming. Basic credentials wait for a challenge at first: once it has
    answered one, Chromium signs WebSockets in too.
    """

    _session: CDPSession

    def __init__(self, url: URL, headers: dict[str, str]) -> None:
        self._url, self._headers = url, {name.lower(): value for name, value in headers.items()}
        is_basic = self._headers.get("authorization", "").startswith("Basic ")
        self._held = self._headers.pop("authorization") if is_basic else None
        self._challenged: set[str] = set()

    async def attach(self, page: Page) -> None:
        if self._headers or self._held:
            self._session = await page.context.new_cdp_session(page)
            self._session.on("Fetch.requestPaused", self._add)
            self._session.on("Fetch.authRequired", self._answer)
            # Every challenge is answered, if only by declining: an open sign-in dialog would take the keyboard.
            await self._session.send("Fetch.enable", {"handleAuthRequests": True})

    def insist(self) -> bool:
        """Send the credentials unasked from now on. True if the page was loaded without them."""
        held, self._held = self._held, None
        if held:
            self._headers["authorization"] = held
        return bool(held) and not self._challenged

    def _is_ours(self, event: dict[str, Any]) -> bool:
        url = URL(event["request"]["url"])
        return (url.scheme, url.host, url.port) == (self._url.scheme, self._url.host, self._url.port)

    async def _add(self, event: dict[str, Any]) -> None:
        own = {name.lower(): value for name, value in event["request"]["headers"].items()}
        headers = [{"name": name, "value": value} for name, value in (own | self._headers).items()]
        await self._go_on("Fetch.continueRequest", event, **({"headers": headers} if self._is_ours(event) else {}))

    async def _answer(self, event: dict[str, Any]) -> None:
        answer = {"response": "CancelAuth"}
        is_new = event["requestId"] not in self._challenged
        if self._held and is_new and self._is_ours(event) and event["authChallenge"].get("source") != "Proxy":
            self._challenged.add(event["requestId"])
            username, _, password = b64decode(self._held.removeprefix("Basic ")).decode().partition(":")
            answer = {"response": "ProvideCredentials", "username": username, "password": password}
        await self._go_on("Fetch.continueWithAuth", event, authChallengeResponse=answer)

    async def _go_on(self, method: str, event: dict[str, Any], **parameters: Any) -> None:
        with suppress(Error):  # The page gave the request up, or closed.
            await self._session.send(method, {"requestId": event["requestId"], **parameters})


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


async def capture(frame: Frame, label: str, max_dom_bytes: int, runtime: Runtime) -> tuple[Artifact, ...]:
    """Evidence that cannot be had, as from a page that hangs, costs no verdict."""
    kept = []
    try:
        async with asyncio.timeout(WAIT):
            picture = await frame.page.screenshot(mask=await _secrets_shown(frame, runtime), timeout=0, caret="initial")
            kept.append(keep(runtime, "screenshot", label, picture))
            if (dom := await frame.evaluate(_DOM, max_dom_bytes)) is None:
                runtime.note(f"A page's DOM was over max_dom_bytes ({max_dom_bytes:,}), and was not kept.")
            else:
                plain = unescape(runtime.redactor.text(dom))  # Markup may spell a secret's & or < as an entity.
                kept.append(keep(runtime, "dom", label, dom if runtime.redactor.text(plain) == plain else plain))
    except (Error, TimeoutError) as error:
        runtime.log.warning("the page could not be kept: %s", gist(error) if isinstance(error, Error) else "it hangs")
    return tuple(kept)


async def _secrets_shown(frame: Frame, runtime: Runtime) -> list[Locator]:
    """A picture cannot be redacted afterwards, so these are painted over."""
    masks = []
    for each in {frame, frame.page.main_frame}:
        texts, values = await each.evaluate("window.__qalab?.texts() ?? [[], []]")
        masks += [each.get_by_text(text.strip()) for text in texts if runtime.redactor.text(text) != text]
        if any(runtime.redactor.text(value) != value for value in values):
            masks.append(each.locator("input, textarea"))
    return masks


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
