"""`ollama:MODEL`, through Ollama's own chat API, which alone can be told not to shorten a prompt."""

from __future__ import annotations

import re
from typing import Any

from yarl import URL

from qalab.config.settings import Settings
from qalab.core.chat import ChatMessage, ChatReply, ChatRequest, RequestedCall
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import dig
from qalab.core.protocols import Model
from qalab.messages.parts import content_text, read_arguments
from qalab.messages.usage import read_usage
from qalab.models.hosted.access import checked_url, require_name
from qalab.models.keys import bearer, key_of_host
from qalab.models.prices import Meter
from qalab.models.server import Server
from qalab.runtime.context import Runtime

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 11434
CONTEXT = "OLLAMA_CONTEXT_LENGTH"
OLDEST = (0, 12, 6)
"""Earlier versions ignore `truncate`."""
_TOO_LONG = re.compile(r"context (length|size|window)|prompt (is )?(too )?long", re.IGNORECASE)


def check_name(name: str) -> None:
    require_name(name, "ollama:qwen3:8b")


async def open_model(name: str, runtime: Runtime) -> Model:
    url = base_url(runtime.settings)
    server = Server(name, url, bearer(key_of_host(url, runtime)), Meter(f"ollama:{name}", runtime), runtime)
    return server.managed(OllamaChat(server, url))


class OllamaChat:
    """One attempt a call, with no deadline."""

    def __init__(self, server: Server, base: URL) -> None:
        self._server, self._base = server, base
        size = server.runtime.settings.get(CONTEXT) or "0"
        if not re.fullmatch(r"[0-9]{1,9}", size):
            raise ConfigError(f"{CONTEXT} must be a number of tokens, such as 16384")
        self._context = int(size) or None
        self._version: str | None = None

    async def version(self) -> str:
        """Empty where the server does not say."""
        if self._version is None:
            self._version = str(dig(await self._server.get(self._base / "api/version"), "version") or "")
        return self._version

    async def complete(self, request: ChatRequest) -> ChatReply:
        version = await self.version()
        # A build from source, and Ollama's cloud, call themselves 0.0.0.
        if (0, 0, 0) < tuple(map(int, re.findall(r"[0-9]{1,6}", version)[:3])) < OLDEST:
            needed = ".".join(map(str, OLDEST))
            raise Fault(Cause.BAD_REQUEST, f"Ollama {version} shortens long prompts in silence. Use {needed} or later")
        try:
            return await self._server.post(self._base / "api/chat", self._body(request), self._read)
        except Fault as fault:
            if fault.cause in (Cause.BAD_REQUEST, Cause.PROVIDER_ERROR) and _TOO_LONG.search(fault.detail):
                advice = f"The prompt does not fit Ollama's context: set {CONTEXT} to more tokens"
                raise Fault(Cause.BAD_REQUEST, f"{advice} ({fault.detail})") from None
            raise

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        request.refuse_options("tool_choice", "parallel_tool_calls", "thinking_tokens", "reasoning_effort")
        options = request.options | {
            "num_ctx": self._context,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
        }
        names = {
            call["id"]: call["function"]["name"] for each in request.messages for call in each.get("tool_calls") or ()
        }
        body = {
            "model": self._server.model,
            "messages": [_message(message, names) for message in request.messages],
            "options": {name: value for name, value in options.items() if value is not None},
            "stream": False,
            "truncate": False,
            "shift": False,  # Or a long reply would push the prompt out of the context.
        }
        return body | {
            name: value for name, value in {"tools": request.tools, "format": request.schema}.items() if value
        }

    def _read(self, answer: Any) -> ChatReply:
        message, reason = answer["message"], answer.get("done_reason")
        if not answer["done"] or reason not in ("stop", "length"):
            raise Fault(Cause.MALFORMED_REPLY, f"the reply ended for an unknown reason: {reason}")
        calls = tuple(
            RequestedCall(
                str(call.get("id") or f"call_{index}"),
                str(call["function"]["name"]),
                as_text(call["function"].get("arguments") or {}),
            )
            for index, call in enumerate(message.get("tool_calls") or ())
        )
        text = content_text(message.get("content"))
        if not text.strip() and not calls and reason == "stop":
            raise Fault(Cause.EMPTY_REPLY, "the provider sent an empty reply")
        counts = {"prompt_tokens": answer.get("prompt_eval_count"), "completion_tokens": answer.get("eval_count")}
        usage = read_usage(counts, str(answer.get("model") or self._server.model))
        carried = {"reasoning": message["thinking"]} if message.get("thinking") else {}
        return ChatReply(text, calls, reason, usage=usage and self._server.meter.priced(usage), carried=carried)


def _message(message: ChatMessage, tool_names: dict[str, str]) -> dict[str, Any]:
    calls = [
        {"id": call["id"], "function": {**call["function"], "arguments": read_arguments(call["function"]["arguments"])}}
        for call in message.get("tool_calls") or ()
    ]
    others = {
        "thinking": message.get("reasoning"),
        "tool_calls": calls,
        "tool_call_id": message.get("tool_call_id"),
        "tool_name": tool_names.get(message.get("tool_call_id", "")),
    }
    said = {"role": message["role"], "content": content_text(message.get("content"))}
    return said | {name: value for name, value in others.items() if value}


def base_url(settings: Settings) -> URL:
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
    return url.with_path(url.path.rstrip("/").removesuffix("/v1"))
