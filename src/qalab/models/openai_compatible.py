"""Any server that speaks OpenAI's chat completions: `openai-compatible:NAME@BASE_URL`."""

from __future__ import annotations

import re
from itertools import starmap
from typing import Any

from yarl import URL

from qalab.core.chat import ANY_OBJECT, ChatMessage, ChatReply, ChatRequest, RequestedCall
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.protocols import Model
from qalab.messages.endings import early_ending
from qalab.messages.parts import content_text
from qalab.messages.reasoning import REASONING_FIELDS
from qalab.messages.usage import read_usage
from qalab.models.faults import bad_generation, is_refused
from qalab.models.keys import bearer, key_of_compatible_host
from qalab.models.prices import Meter
from qalab.models.server import Server
from qalab.runtime.context import Runtime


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
            return match[1], completions_url(base)
    raise ConfigError(
        "expected openai-compatible:NAME@BASE_URL, as in openai-compatible:my-model@http://127.0.0.1:8000/v1"
    )


def completions_url(base: URL) -> URL:
    path = base.path.rstrip("/").removesuffix("/chat/completions")
    return base.with_path(f"{path}/chat/completions", keep_query=True)


def find_own_key(name: str, runtime: Runtime) -> str | None:
    return key_of_compatible_host(check_name(name)[1], runtime)


async def open_model(name: str, runtime: Runtime) -> Model:
    model, url = check_name(name)
    headers, meter = bearer(find_own_key(name, runtime)), Meter(f"openai-compatible:{name}", runtime)
    server = Server(model, url, headers, meter, runtime)
    return server.managed(ChatCompletions(server))


class ChatCompletions:
    """One attempt a call, with no deadline. It learns from a refusal how the server wants to be asked."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._cap_name = "max_tokens"
        self._needs_reasoning = False
        self._refused_fields: set[str] = set()
        self._ollama: Model | None = None

    async def complete(self, request: ChatRequest) -> ChatReply:
        while self._ollama is None:
            body = self._body(request)
            try:
                reply, is_ollamas = await self._server.post(self._server.url, body, self._read)
            except Fault as fault:
                self._learn(fault)
                if fault.cause is not Cause.BAD_REQUEST or self._body(request) == body:
                    raise
                continue
            if not (is_ollamas and await self._find_ollama()):
                return reply
        return await self._ollama.complete(request)

    def _learn(self, fault: Fault) -> None:
        """Each lesson is learnt once, so a request is sent again only a few times."""
        if is_refused("max_tokens", fault):
            self._cap_name = "max_completion_tokens"
        elif "reasoning_content" in fault.detail and "passed back" in fault.detail:
            self._needs_reasoning = True
        else:  # As a field's name, and not as in "reasoning models".
            named = re.findall(r"""['"`.](reasoning\w*)(?:['"`\\]|:)""", fault.detail)
            self._refused_fields |= {name for name in REASONING_FIELDS if name in named and is_refused(name, fault)}

    async def _find_ollama(self) -> bool:
        """Ollama's compatible route shortens a long prompt in silence, so its own API is used where it can be found."""
        from qalab.models.hosted.ollama import OllamaChat

        server = self._server
        base = server.url.with_path(server.url.path.removesuffix("/chat/completions").removesuffix("/v1"))
        if await (ollama := OllamaChat(server, base)).version():
            self._ollama = ollama
        else:
            server.runtime.note(
                f"{server.model} is served by Ollama behind a gateway, where it shortens long prompts in silence. "
                "Name it as ollama:MODEL, which refuses them."
            )
        return self._ollama is not None

    def _read(self, completion: Any) -> tuple[ChatReply, bool]:
        return _read_reply(completion, self._server.meter), completion.get("system_fingerprint") == "fp_ollama"

    def _message(self, message: ChatMessage) -> ChatMessage:
        if self._needs_reasoning and message["role"] == "assistant":
            message = {"reasoning_content": "", **message}  # A turn that was restored, or not thought about, has none.
        if self._refused_fields:
            message = {name: value for name, value in message.items() if name not in self._refused_fields}
        return message

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._server.model, "messages": list(map(self._message, request.messages))}
        if request.tools:
            body["tools"] = request.tools
        if request.options:
            request.refuse_options("thinking_tokens")
            body |= request.options
            if body.get("tool_choice", "auto") not in ("auto", "none", "required"):
                body["tool_choice"] = {"type": "function", "function": {"name": body["tool_choice"]}}
        if request.schema == ANY_OBJECT:
            body["response_format"] = {"type": "json_object"}
        elif request.schema:
            wanted = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        chosen = {self._cap_name: request.max_tokens, "temperature": request.temperature, "seed": request.seed}
        return body | {name: value for name, value in chosen.items() if value is not None}


def _read_call(index: int, call: Any) -> RequestedCall:
    return RequestedCall(
        id=str(call.get("id") or f"call_{index}"),
        name=str(call["function"]["name"]),
        arguments=as_text(call["function"].get("arguments") or "{}"),
        carried={"extra_content": call["extra_content"]} if "extra_content" in call else {},  # Gemini's signature.
    )


def _read_reply(completion: Any, meter: Meter) -> ChatReply:
    if not completion["choices"]:
        raise Fault(Cause.EMPTY_REPLY, "the provider sent no choices")
    choice = completion["choices"][0]
    # Gemini's own word, as its compatible route and OpenRouter pass it on.
    if "malformed_function_call" in f"{choice.get('finish_reason')} {choice.get('native_finish_reason')}".lower():
        raise bad_generation("")
    message, ending = choice["message"], early_ending(choice.get("finish_reason"))
    if ending and ending.cause is not Cause.CUT_OFF:
        raise Fault(ending.cause, ending.detail)
    text = content_text(message.get("content") or message.get("refusal"))
    calls = tuple(starmap(_read_call, enumerate(message.get("tool_calls") or ())))
    if not text.strip() and not calls and not ending:
        raise Fault(Cause.EMPTY_REPLY, "the provider sent an empty reply")
    carried = {name: message[name] for name in REASONING_FIELDS if message.get(name)}
    usage = read_usage(completion.get("usage"), model if isinstance(model := completion.get("model"), str) else None)
    return ChatReply(text, calls, "length" if ending else "stop", usage=usage and meter.priced(usage), carried=carried)
