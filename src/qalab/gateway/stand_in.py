"""Has one of qalab's own models, such as the embedded one, answer a request that was meant for a vendor."""

from __future__ import annotations

import secrets

from msgspec.structs import replace

from qalab.core.chat import ANY_OBJECT, ChatMessage, ChatReply, ChatRequest
from qalab.core.codec import as_text, encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import dig
from qalab.core.protocols import Model
from qalab.core.transcript import Usage
from qalab.gateway.apis.base import Api, Json
from qalab.gateway.incoming import JSON, Incoming, Reply, refusal
from qalab.messages.parts import Call, Result, Text, Unknown, either
from qalab.messages.reading import read_messages
from qalab.messages.schemas import with_lower_case_types
from qalab.messages.writing import chat_call


async def ask_stand_in(model: Model, incoming: Incoming, body: Json) -> tuple[Reply, Usage | None]:
    try:
        if (api := incoming.api) is None:
            raise _unsupported(f"answer {incoming.path}")
        if api.inherits_tools(body):
            return _thread_not_found(), None
        reply = await model.complete(_chat_request(api, body))
    except Fault as fault:
        return refusal(fault), None
    # A small model numbers its calls by their place, and frameworks want no id twice.
    calls = tuple(replace(call, id=f"call_{secrets.token_hex(12)}") for call in reply.calls)
    response = api.response(replace(reply, calls=calls), api.model(incoming.path, body))
    if usage := reply.usage:
        response = api.with_usage(response, api.counts(usage.input_tokens or 0, usage.output_tokens or 0))
    return incoming.reply_with(response), usage


async def greet(incoming: Incoming, body: Json, relays: bool) -> tuple[Reply, Usage | None]:
    """Answers in any model's place, so that no tool runs and nothing is paid."""
    if (api := incoming.api) is None:
        return refusal(_unsupported(f"answer {incoming.path}")), None
    response = api.response(ChatReply("Hello. How can I help?"), api.model(incoming.path, body))
    return incoming.reply_with(api.with_usage(response, api.counts(0, 0))), None


def _thread_not_found() -> Reply:
    """At this, Anthropic's library sends the whole conversation."""
    fault = Fault(Cause.BAD_REQUEST, "the gateway's 'model' keeps no thread")
    error = {"type": "invalid_request_error", "message": fault.detail, "details": {"error_code": "thread_not_found"}}
    return Reply(400, JSON, encode({"type": "error", "error": error}).encode(), fault=fault, is_vendors=True)


def _unsupported(what: str) -> Fault:
    return Fault(Cause.UNSUPPORTED, f"not supported: the gateway's 'model' cannot {what}")


def _chat_request(api: Api, body: Json) -> ChatRequest:
    if key := next((key for key in ("previous_response_id", "conversation", "cachedContent") if body.get(key)), None):
        raise _unsupported(f"look up a {key}, which only the vendor keeps")
    config = either(body, "generationConfig", "generation_config") or body
    return ChatRequest(
        messages=_messages(api, body),
        tools=[{"type": "function", "function": with_lower_case_types(tool)} for tool in api.tools(body)],
        schema=_schema(body, config),
        max_tokens=api.cap(body),
        temperature=config.get("temperature"),
    )


def _messages(api: Api, body: Json) -> list[ChatMessage]:
    messages: list[ChatMessage] = [{"role": "system", "content": text} for text in api.prompts(body)]
    waiting: list[str] = []
    for part in read_messages(api.history(body)):
        if isinstance(part, Unknown):
            raise _unsupported(f"read {part.what}")
        if isinstance(part, Text) and part.role != "system" and part.text:
            messages.append({"role": part.role, "content": part.text})
        elif isinstance(part, Call):
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            waiting.append(part.id or f"call_{len(messages)}_{len(waiting)}")
            call = chat_call(waiting[-1], part.name, as_text(part.arguments or {}))
            messages[-1].setdefault("tool_calls", []).append(call)
        elif isinstance(part, Result) and waiting:
            waiting.remove(answered := part.id if part.id in waiting else waiting[0])
            messages.append({"role": "tool", "tool_call_id": answered, "content": part.text or ""})
    return messages


def _schema(body: Json, config: Json) -> Json | None:
    wanted = body.get("response_format") or dig(body, "text", "format") or dig(body, "output_config", "format")
    schema = dig(wanted, "json_schema", "schema") or dig(wanted, "schema")
    if isinstance(schema := schema or either(config, "responseJsonSchema", "responseSchema"), dict):
        return dict(with_lower_case_types(schema))
    is_json = dig(wanted, "type") == "json_object" or config.get("responseMimeType") == "application/json"
    return ANY_OBJECT if is_json else None
