"""OpenAI's chat completions."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Iterator
from typing import Any

from qalab.core.chat import ChatReply
from qalab.core.json_data import dig, items
from qalab.gateway.apis.base import Answer, Api, Json
from qalab.messages.reasoning import REASONING_FIELDS
from qalab.messages.rebuilding import ChatRebuilder
from qalab.messages.writing import chat_call

_SENT_BACK = ("role", "content", "tool_calls", "extra_content", *REASONING_FIELDS)
_REASONS = re.compile(r"(?:^|[/:])(?:o\d|gpt-(?![34]|oss))")


class Chat(Api):
    rebuilder = ChatRebuilder

    def why_unanswerable(self, body: Json) -> str | None:
        if body.get("functions"):
            return "lists its tools under the old key 'functions'"
        return super().why_unanswerable(body)

    def cap(self, body: Json) -> Any:
        return body.get("max_completion_tokens") or body.get("max_tokens")

    def with_cap(self, body: Json, cap: int) -> Json:
        """OpenAI's reasoning models refuse the old key, and other servers may pass over the new one."""
        keys = [key for key in ("max_completion_tokens", "max_tokens") if body.get(key)]
        is_new = _REASONS.search(self.model("", body))
        return body | dict.fromkeys(keys or ["max_completion_tokens" if is_new else "max_tokens"], cap)

    def blocks(self, response: Json) -> list[Any]:
        calls = items(response, "choices", 0, "message", "tool_calls")
        return [call | {"type": call.get("type") or "function"} for call in calls if isinstance(call, dict)]

    def with_blocks(self, response: Json, blocks: list[Any]) -> Json:
        choice = response["choices"][0]
        return response | {"choices": [choice | {"message": choice["message"] | {"tool_calls": blocks}}]}

    def entries(self, response: Json, body: Json) -> list[Any]:
        message = response["choices"][0]["message"]
        return [{"role": "assistant", "content": None} | {key: message[key] for key in _SENT_BACK if message.get(key)}]

    def result(self, answer: Answer) -> Json:
        return {"role": "tool", "tool_call_id": answer.call.id, "content": answer.text}

    def response(self, reply: ChatReply, model: str) -> Json:
        message: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else "")}
        if reply.calls:
            message["tool_calls"] = [chat_call(call.id, call.name, call.arguments) for call in reply.calls]
        reason = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
        return {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        }

    def counts(self, read: int, written: int) -> Json:
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def events(self, response: Json, body: Json) -> Iterator[Json]:
        head = {key: value for key, value in response.items() if key != "usage"} | {"object": "chat.completion.chunk"}
        for choice in response["choices"]:
            delta, index = dict(choice["message"]), choice.get("index", 0)
            if calls := items(delta, "tool_calls"):
                delta["tool_calls"] = [call | {"index": place} for place, call in enumerate(calls)]
            yield head | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}
            yield head | {"choices": [{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason")}]}
        if response.get("usage") and asks_for_usage(body):
            yield head | {"choices": [], "usage": response["usage"]}

    def stream(self, response: Json, body: Json) -> bytes:
        return super().stream(response, body) + b"data: [DONE]\n\n"


def asks_for_usage(body: Json) -> bool:
    return bool(dig(body, "stream_options", "include_usage"))
