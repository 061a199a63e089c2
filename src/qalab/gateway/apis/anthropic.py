"""Anthropic's Messages API."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from typing import Any

from qalab.core.chat import ChatReply
from qalab.core.codec import encode
from qalab.core.json_data import dig, items
from qalab.gateway.apis.base import Answer, Api, Json, text_of
from qalab.messages.parts import read_arguments
from qalab.messages.rebuilding import AnthropicRebuilder


class Anthropic(Api):
    results_key = "content"
    rebuilder = AnthropicRebuilder

    def prompts(self, body: Json) -> list[str]:
        return [text_of({"content": body["system"]})] if body.get("system") else []

    def with_prompt(self, body: Json, prompt: str) -> Json:
        marks = (mark for block in items(body, "system") if (mark := dig(block, "cache_control")))
        if mark := next(marks, None):
            return body | {"system": [{"type": "text", "text": prompt, "cache_control": mark}]}
        return body | {"system": prompt}

    def earlier_id(self, body: Json) -> Any:
        return dig(body, "thread", "previous_message_id")

    def inherits_tools(self, body: Json) -> bool:
        return bool(self.earlier_id(body))

    def going_on(self, body: Json, response: Json, added: list[Any]) -> Json:
        if not self.earlier_id(body):
            return super().going_on(body, response, added)
        # A thread goes on from each response only once.
        return self.with_history(body, added[1:]) | {
            "thread": body["thread"] | {"previous_message_id": response.get("id")}
        }

    def blocks(self, response: Json) -> list[Any]:
        return items(response, "content")

    def with_blocks(self, response: Json, blocks: list[Any]) -> Json:
        return response | {"content": blocks}

    def entries(self, response: Json, body: Json) -> list[Any]:
        """It refuses an empty text, though it may send one."""
        return [{"role": "assistant", "content": [each for each in self.blocks(response) if dig(each, "text") != ""]}]

    def result(self, answer: Answer) -> Json:
        block = {"type": "tool_result", "tool_use_id": answer.call.id, "content": answer.text}
        return block | {"is_error": True} if answer.is_error else block

    def response(self, reply: ChatReply, model: str) -> Json:
        calls = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": read_arguments(call.arguments) or {}}
            for call in reply.calls
        ]
        return {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": reply.text}, *calls] if reply.text else calls,
            "stop_reason": "max_tokens" if reply.finish == "length" else "tool_use" if calls else "end_turn",
            "stop_sequence": None,
        }

    def counts(self, read: int, written: int) -> Json:
        return {"input_tokens": read, "output_tokens": written}

    def events(self, response: Json, body: Json) -> Iterator[Json]:
        usage = response.get("usage") or self.counts(0, 0)
        begun: Json = {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage | {"output_tokens": 0}}
        yield {"type": "message_start", "message": response | begun}
        for index, block in enumerate(self.blocks(response)):
            start, deltas = _in_pieces(block)
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ended = {key: response.get(key) for key in ("stop_reason", "stop_sequence")}
        yield {"type": "message_delta", "delta": ended, "usage": usage}
        yield {"type": "message_stop"}


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    if "input" in block:
        return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": encode(block["input"])}]
    keys = [key for key in ("text", "thinking", "signature") if key in block]
    return block | dict.fromkeys(keys, ""), [{"type": f"{key}_delta", key: block[key]} for key in keys]
