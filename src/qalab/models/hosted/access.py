"""What every vendor needs before its first call: a model's name, a key, an address and an HTTP client."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Protocol, TypeVar

from yarl import URL

from qalab.config.plugins import missing_extra
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json, dig
from qalab.models.keys import find_key
from qalab.runtime.context import Runtime
from qalab.runtime.http import is_loopback

FINISH_MESSAGES: ContextVar[list[str]] = ContextVar("finish_messages")
"""Gathers Gemini's `finishMessage`, which alone shows a malformed call, and which pydantic-ai leaves out."""


def require_name(name: str, example: str) -> None:
    """There is no default model: vendors retire them, and some then answer with another."""
    provider = example.partition(":")[0]
    if not name or any(map(str.isspace, name)):
        raise ConfigError(f"expected {provider}:MODEL, as in {example}")
    if "://" in name:
        raise ConfigError(f"{provider}:MODEL takes no address. For one, use openai-compatible:NAME@BASE_URL")


def require_key(spec: str, runtime: Runtime, *variables: str) -> str:
    if key := find_key(runtime.settings, *variables):
        return key
    raise ConfigError(f"{spec} needs a key. Set {' or '.join(variables)} in the environment or in .env")


def read_address(variable: str, runtime: Runtime) -> str | None:
    if address := runtime.settings.get(variable):
        checked_url(address, variable)
    return address


def checked_url(address: str, variable: str) -> URL:
    """No message repeats the address, which may hold a password."""
    with suppress(ValueError):
        url = URL(address)
        if url.scheme in ("http", "https") and url.host and not (url.user or url.password):
            return url
    raise ConfigError(f"{variable} must be an http:// or https:// address, without a user name or password")


@contextmanager
def importing_for(spec: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_extra("providers", spec) from error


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
