"""Any server that speaks OpenAI's chat completions: `openai-compatible:NAME@BASE_URL`."""

from __future__ import annotations

import re
from typing import Any

from yarl import URL

from qalab.core.chat import ChatReply, ChatRequest, RequestedCall
from qalab.core.codec import as_text, encode, parse
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.protocols import Model
from qalab.core.transcript import Usage
from qalab.messages.endings import early_ending
from qalab.messages.parts import content_text
from qalab.messages.usage import read_usage
from qalab.models.keys import find_key
from qalab.models.managed import Managed
from qalab.models.prices import Meter
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of, read_bounded
from qalab.runtime.http_faults import provider_fault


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
    key = find_key(runtime.settings, "QALAB_API_KEY")
    return connect(model, url, key, Meter(f"openai-compatible:{name}", runtime), runtime)


def connect(model: str, url: URL, key: str | None, meter: Meter, runtime: Runtime) -> Model:
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
    client = ChatCompletions(Http(url, headers, runtime), url, model, meter)
    return Managed(client, Caller(runtime, model, host_of(url), resend=True), meter, retry_cut_off=runtime.retries > 0)


class ChatCompletions:
    """One attempt a call, with no deadline."""

    def __init__(self, http: Http, url: URL, model: str, meter: Meter) -> None:
        self._http, self._url, self._model, self._meter = http, url, model, meter

    async def complete(self, request: ChatRequest) -> ChatReply:
        async with self._http.request("POST", self._url, data=encode(self._body(request)).encode()) as response:
            body = await read_bounded(response)
        if response.status != 200:
            raise provider_fault(response.status, self._http.shown(body), response.headers)
        try:
            return _read_reply(parse(body), self._meter)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            start = self._http.shown(body)[:120]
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


def _read_reply(completion: Any, meter: Meter) -> ChatReply:
    if not completion["choices"]:
        raise Fault(Cause.EMPTY_REPLY, "the provider sent no choices")
    choice = completion["choices"][0]
    message, ending = choice["message"], early_ending(choice.get("finish_reason"))
    if ending and ending.cause is not Cause.CUT_OFF:
        raise Fault(ending.cause, ending.detail)
    text = content_text(message.get("content") or message.get("refusal"))
    calls = tuple(
        RequestedCall(
            str(call.get("id") or f"call_{index}"),
            str(call["function"]["name"]),
            as_text(call["function"].get("arguments") or "{}"),
            {"extra_content": call["extra_content"]} if "extra_content" in call else {},  # Gemini's thought signature.
        )
        for index, call in enumerate(message.get("tool_calls") or ())
    )
    if not text.strip() and not calls and not ending:
        raise Fault(Cause.EMPTY_REPLY, "the provider sent an empty reply")
    return ChatReply(text, calls, "length" if ending else "stop", _priced_usage(completion, meter))


def _priced_usage(completion: Any, meter: Meter) -> Usage | None:
    counts, model = completion.get("usage"), completion.get("model")
    if (usage := read_usage(counts, model if isinstance(model, str) else None)) is None:
        return None
    if not isinstance(details := counts.get("prompt_tokens_details"), dict):
        return meter.priced(usage)
    cached = (details.get("cached_tokens"), details.get("cache_write_tokens"))
    return meter.priced(usage, *(count if type(count) is int and count > 0 else 0 for count in cached))
