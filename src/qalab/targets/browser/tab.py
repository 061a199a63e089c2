"""One trial's page, in a context of its own: its controls, and the screenshot and DOM that are kept of it."""

from __future__ import annotations

import asyncio
from base64 import b64decode
from contextlib import suppress
from html import unescape
from time import monotonic
from typing import Any

from playwright.async_api import CDPSession, Error, Frame, Locator, Page
from yarl import URL

from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Artifact
from qalab.runtime.artifacts import keep
from qalab.runtime.context import Runtime
from qalab.runtime.http_faults import status_fault
from qalab.targets.addresses import basic_auth, secret_setting
from qalab.targets.browser.chromium import gist
from qalab.targets.browser.controls import PAUSE, Controls
from qalab.targets.browser.forms import Auth
from qalab.targets.browser.traffic import Traffic

START_UP_WAIT = 2.0
WAIT = 20
_DOM = """limit => {
  const markup = document.documentElement.outerHTML;
  return new Blob([markup]).size > limit ? null : markup;
}"""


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
