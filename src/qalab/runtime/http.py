"""HTTP as every client of ours uses it: no cookies, no redirects, bounded replies, and faults with a cause."""

from __future__ import annotations

import errno
import ipaddress
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import unquote

import aiohttp
from yarl import URL

from qalab.core.errors import Cause, ConfigError, Fault
from qalab.runtime.context import Runtime

MAX_REPLY_BYTES = 32 * 1024**2


def host_of(url: URL) -> str:
    """An address as HOST:PORT, by which its calls are limited."""
    return f"{url.host}:{url.port}"


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address((host or "").strip("[]")).is_loopback
    return (host or "").lower() == "localhost"


def listed_headers(text: str, variable: str) -> dict[str, str]:
    """As in OTEL_EXPORTER_OTLP_HEADERS, whose values are percent-encoded."""
    pairs = [pair.partition("=") for pair in text.split(",") if pair.strip()]
    headers = {name.strip(): unquote(value.strip()) for name, _, value in pairs}
    is_sendable = all(re.fullmatch(r"[\w.-]+", name, re.ASCII) and headers[name].isprintable() for name in headers)
    if not is_sendable or not all(equals for _, equals, _ in pairs):
        raise ConfigError(f"{variable} must hold headers as name=value,name=value")
    return headers


class Http:
    """A client for one origin. Limits and deadlines are the Caller's."""

    def __init__(self, url: URL, headers: Mapping[str, str], runtime: Runtime) -> None:
        self._redactor = runtime.redactor
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),  # Nothing may pass from one conversation to another.
            timeout=aiohttp.ClientTimeout(),
            proxy=proxy_for(url),
        )
        runtime.resources.push_async_callback(self._session.close)

    @asynccontextmanager
    async def request(self, method: str, url: URL, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        """A failure to connect, or to read within the block, is a Fault."""
        try:
            async with self._session.request(method, url, allow_redirects=False, **options) as response:
                yield response
        except (aiohttp.ClientError, OSError) as error:
            detail = self._redactor.text(_in_words(error))
            sent = not isinstance(error, aiohttp.ClientConnectorError)
            raise Fault(Cause.UNREACHABLE, f"no answer from {url.origin()}: {detail}", sent=sent) from None

    def shown(self, body: bytes) -> str:
        """A body as text that may go into a message. Shorten it only afterwards, or half a key could be left."""
        return self._redactor.text(body.decode(errors="replace"))


def _in_words(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "no host of that name was found"
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno == errno.ECONNREFUSED:
        return "nothing is listening there, so the connection was refused"
    return str(error) or type(error).__name__


async def read_bounded(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        check_reply_size(len(body))
    return bytes(body)


def check_reply_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise Fault(Cause.BAD_REQUEST, f"the reply is larger than the limit of {MAX_REPLY_BYTES // 1024**2} MB")


async def read_bounded_text(response: aiohttp.ClientResponse) -> str:
    """Like `response.text()`, which has no bound."""
    body = await read_bounded(response)
    await response.read()  # Nothing is left, but aiohttp names an encoding only after this.
    return body.decode(response.get_encoding(), errors="replace").removeprefix("\ufeff")


def proxy_for(url: URL) -> str | None:
    """Looked up once: aiohttp's own `trust_env` does it in a thread for every request."""
    return None if is_loopback(url.host) else environment_proxy(url)


def environment_proxy(url: URL) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxy = None if proxy_bypass(url.host or "") else getproxies().get(url.scheme)
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"
