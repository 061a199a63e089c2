"""The HTTP client beneath a vendor's SDK."""

from __future__ import annotations

from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Protocol, TypeVar

from yarl import URL

from qalab.core.codec import parse
from qalab.runtime.context import Runtime
from qalab.runtime.http import is_loopback


class _Client(Protocol):
    async def aclose(self) -> None: ...


C = TypeVar("C", bound=_Client)


class Wire:
    """`address` is None for the vendor's own. `carried_temperature` says whether any request held one."""

    def __init__(self, address: str | None, runtime: Runtime) -> None:
        self._address, self._runtime = address, runtime
        self._token = ""
        self.carried_temperature = False

    def open(self, client_type: Callable[..., C], limits_type: Callable[..., object]) -> C:
        """Takes the classes of httpx or of httpx2, since each SDK accepts only one. Limits are the Caller's."""
        client = client_type(
            timeout=None,
            limits=limits_type(max_connections=None, max_keepalive_connections=None),
            follow_redirects=False,  # A key in a header of the vendor's own would follow to another host.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            trust_env=not (self._address and is_loopback(URL(self._address).host)),
            event_hooks={"request": [self._watch]},
        )
        self._runtime.resources.push_async_callback(client.aclose)
        return client

    async def _watch(self, request: Any) -> None:
        # Google Cloud's tokens are minted during the run, so no setting holds them.
        if (token := request.headers.get("Authorization", "").removeprefix("Bearer ")) != self._token:
            self._runtime.redactor.add(token)
            self._token = token
        if not self.carried_temperature and b'"temperature"' in request.content:
            body = parse(request.content)
            self.carried_temperature = "temperature" in body.get("generationConfig", body)
