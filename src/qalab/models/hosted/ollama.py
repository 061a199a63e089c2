"""`ollama:MODEL`, through Ollama's OpenAI-compatible endpoint. It needs no extra and no key."""

from __future__ import annotations

import re

from yarl import URL

from qalab.config.settings import Settings
from qalab.core.protocols import Model
from qalab.models.hosted.access import checked_url, require_name
from qalab.models.openai_compatible import connect
from qalab.models.prices import Meter
from qalab.runtime.context import Runtime

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 11434


def check_name(name: str) -> None:
    require_name(name, "ollama:qwen3:8b")


async def open_model(name: str, runtime: Runtime) -> Model:
    return connect(name, chat_url(runtime.settings), None, Meter(f"ollama:{name}", runtime), runtime)


def chat_url(settings: Settings) -> URL:
    """As Ollama reads it: the port is 11434 by default, unless a scheme is given."""
    variable = "OLLAMA_BASE_URL" if settings.get("OLLAMA_BASE_URL") else "OLLAMA_HOST"
    address = (settings.get(variable) or "").strip("\"'")
    if "://" in address:
        url = checked_url(address, variable)
    else:
        host, slash, path = address.partition("/")
        if host.count(":") > 1 and not host.startswith("["):
            host = f"[{host}]"
        if re.fullmatch(r"(:\d+)?", host):
            host = DEFAULT_HOST + host
        url = checked_url(f"http://{host}{slash}{path}", variable)
        url = url.with_port(url.explicit_port or DEFAULT_PORT)
    if url.host in ("0.0.0.0", "::"):  # The server reads the same variable, where these mean "listen everywhere".
        url = url.with_host(DEFAULT_HOST)
    return url.with_path(f"{url.path.rstrip('/').removesuffix('/v1')}/v1/chat/completions")
