"""The HTTP client that a vendor's SDK is given, and what is seen to pass through it."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Protocol, TypeVar

from yarl import URL

from qalab.core.json_data import as_json, dig
from qalab.runtime.context import Runtime
from qalab.runtime.http import is_loopback

FINISH_MESSAGES: ContextVar[list[str]] = ContextVar("finish_messages")
"""Gathers Gemini's `finishMessage`, which alone shows a malformed call, and which pydantic-ai leaves out."""


class _Client(Protocol):
    async def aclose(self) -> None: ...


C = TypeVar("C", bound=_Client)


class Wire:
    """`address` is None for the vendor's own. `carried_temperature` and `carried_top_p`: whether any request did."""

    def __init__(self, address: str | None, runtime: Runtime) -> None:
        self._address, self._runtime = address, runtime
        self._token = ""
        self.carried_temperature = self.carried_top_p = False

    def open(self, client_type: Callable[..., C], limits_type: Callable[..., object]) -> C:
        """Takes the classes of httpx or of httpx2, since each SDK accepts only one. Limits are the Caller's."""
        client = client_type(
            timeout=None,
            limits=limits_type(max_connections=None, max_keepalive_connections=None),
            follow_redirects=False,  # A key in a header of the vendor's own would follow to another host.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            trust_env=not (self._address and is_loopback(URL(self._address).host)),
            event_hooks={"request": [self._watch], "response": [_keep_finish_message]},
        )
        self._runtime.resources.push_async_callback(client.aclose)
        return client

    async def _watch(self, request: Any) -> None:
        # Google Cloud's tokens are minted during the run, so no setting holds them.
        if (token := request.headers.get("Authorization", "").removeprefix("Bearer ")) != self._token:
            self._runtime.redactor.add(token)
            self._token = token
        self.saw(request.content)

    def saw(self, content: bytes) -> None:
        self.carried_top_p = self.carried_top_p or b'"top_p":' in content or b'"topP":' in content
        if not self.carried_temperature and b'"temperature"' in content:
            body = as_json(content)
            self.carried_temperature = "temperature" in (
                body.get("generationConfig") or body.get("inferenceConfig") or body
            )


async def _keep_finish_message(response: Any) -> None:
    if response.url.path.endswith(":generateContent") and b'"finishMessage"' in (body := await response.aread()):
        FINISH_MESSAGES.get([]).append(str(dig(as_json(body), "candidates", 0, "finishMessage") or ""))
