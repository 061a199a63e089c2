"""Credentials and trace headers, for the agent's origin and no other.

Playwright's extra headers go to every host, and a route's follow redirects. Chromium's own interception pauses each
hop by itself, and leaves streamed replies streaming.
"""

from __future__ import annotations

from base64 import b64decode
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page
from yarl import URL

from qalab.runtime.context import Runtime
from qalab.targets.addresses import basic_auth, secret_setting
from qalab.targets.browser.forms import Auth


def auth_headers(auth: Auth | None, runtime: Runtime) -> dict[str, str]:
    if auth is None:
        return {}
    if auth.type == "bearer":
        return {"Authorization": f"Bearer {secret_setting(str(auth.token_env), runtime)}"}
    user, password = (secret_setting(str(name), runtime) for name in (auth.username_env, auth.password_env))
    return {"Authorization": basic_auth(user, password)}


class OriginHeaders:
    """Basic credentials wait for a challenge at first: once it has answered one, Chromium signs WebSockets in too."""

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
