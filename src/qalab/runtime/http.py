"""A run's HTTP clients, and what they need to know of an address."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from yarl import URL

from qalab.core.errors import ConfigError
from qalab.runtime.context import Runtime
from qalab.runtime.curl import Client


def host_of(url: URL) -> str:
    """An address as HOST:PORT, by which its calls are limited."""
    return f"{url.host}:{url.port}"


def web_url(text: str) -> URL | None:
    """None for what is no http:// or https:// address."""
    with suppress(ValueError):
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    return None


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


class Http(Client):
    """A run's client for one origin, which is closed with the run."""

    def __init__(self, url: URL, headers: Mapping[str, str], runtime: Runtime) -> None:
        super().__init__(url, headers, proxy_for(url), runtime.redactor.text)
        runtime.resources.push_async_callback(self.close)

    def shown(self, body: bytes) -> str:
        """A body as text that may go into a message. Shorten it only afterwards, or half a key could be left."""
        return self._redact(body.decode(errors="replace"))


def proxy_for(url: URL) -> str | None:
    return None if is_loopback(url.host) else environment_proxy(url)


def environment_proxy(url: URL) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxy = None if proxy_bypass(url.host or "") else getproxies().get(url.scheme)
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"
