"""Any server that speaks OpenAI's chat completions: `openai-compatible:NAME@BASE_URL`."""

from __future__ import annotations

import re
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from qalab.core.chat import ChatReply, ChatRequest, RequestedCall
from qalab.core.codec import as_text, encode, parse
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.openai_format import content_text, read_usage
from qalab.core.protocols import Model
from qalab.models.http_faults import status_fault
from qalab.models.retrying import Retrying
from qalab.runtime.context import Runtime
from qalab.runtime.redaction import Redactor

MAX_REPLY_BYTES = 32 * 1024**2


def check_name(name: str) -> tuple[str, URL]:
    """Split NAME@BASE_URL. The name may hold `@` and `:` itself."""
    if match := re.fullmatch(r"(.+?)@(https?://\S+)", name):
        try:
            base = URL(match[2])
        except ValueError as error:
            raise ConfigError(f"the model's address is not valid: {error}") from None
        if base.user or base.password:
            raise ConfigError("the model's address holds a password, which would be stored. Use QALAB_API_KEY")
        if base.host:
            path = base.path.rstrip("/").removesuffix("/chat/completions")
            return match[1], base.with_path(f"{path}/chat/completions", keep_query=True)
    raise ConfigError(
        "expected openai-compatible:NAME@BASE_URL, as in openai-compatible:my-model@http://127.0.0.1:8000/v1"
    )


async def open_model(name: str, runtime: Runtime) -> Model:
    model, url = check_name(name)
    key = runtime.settings.get("QALAB_API_KEY")
    if key and not (key.isascii() and key.isprintable()):
        raise ConfigError("QALAB_API_KEY holds a character that cannot be sent in a header")
    session = await runtime.resources.enter_async_context(open_session(url, key))
    return Retrying(ChatCompletions(session, url, model, runtime.redactor), model, runtime)


def open_session(url: URL, key: str | None) -> aiohttp.ClientSession:
    """No cookies, so that nothing passes from one conversation to another; no limits, which are the caller's."""
    host = url.host or ""
    direct = host in ("localhost", "::1") or host.startswith("127.") or proxy_bypass(host)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        headers={"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {}),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        proxy=None if direct else getproxies().get(url.scheme),
    )


class ChatCompletions:
    """One attempt a call, with no deadline."""

    def __init__(self, session: aiohttp.ClientSession, url: URL, model: str, redactor: Redactor) -> None:
        self._session, self._url, self._model, self._redactor = session, url, model, redactor

    async def complete(self, request: ChatRequest) -> ChatReply:
        data = encode(self._body(request)).encode()
        try:
            async with self._session.post(self._url, data=data, allow_redirects=False) as response:
                body = await _read_bounded(response)
        except (aiohttp.ClientError, OSError) as error:
            detail = self._redactor.text(str(error) or type(error).__name__)
            raise Fault(Cause.UNREACHABLE, f"no answer from {self._url.origin()}: {detail}") from None
        if response.status != 200:
            raise status_fault(response.status, self._redactor.text(body.decode(errors="replace")), response.headers)
        try:
            return _read_reply(parse(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            start = self._redactor.text(body.decode(errors="replace"))[:120]
            raise Fault(Cause.MALFORMED_REPLY, f"the reply is not a chat completion: {start!r}") from None

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._model, "messages": request.messages}
        if request.tools:
            body["tools"] = request.tools
        if request.schema:
            wanted = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        chosen = {"max_tokens": request.max_tokens, "temperature": request.temperature, "seed": request.seed}
        return body | {name: value for name, value in chosen.items() if value is not None}


async def _read_bounded(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Fault(Cause.BAD_REQUEST, f"the reply is larger than the limit of {MAX_REPLY_BYTES // 1024**2} MB")
    return bytes(body)


def _read_reply(completion: Any) -> ChatReply:
    if not completion["choices"]:
        raise Fault(Cause.EMPTY_REPLY, "the provider sent no choices")
    choice = completion["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    if finish == "content_filter":
        raise Fault(Cause.BLOCKED, "the provider's content filter blocked the reply")
    if finish == "error":
        raise Fault(Cause.PROVIDER_ERROR, "the provider broke off the reply with an error")
    text = content_text(message.get("content") or message.get("refusal"))
    calls = tuple(
        RequestedCall(
            str(call.get("id") or f"call_{index}"),
            str(call["function"]["name"]),
            as_text(call["function"].get("arguments") or "{}"),
        )
        for index, call in enumerate(message.get("tool_calls") or ())
    )
    if not text.strip() and not calls and finish != "length":
        raise Fault(Cause.EMPTY_REPLY, "the provider sent an empty reply")
    model = completion.get("model")
    usage = read_usage(completion.get("usage"), model if isinstance(model, str) else None)
    return ChatReply(text, calls, "length" if finish == "length" else "stop", usage)
