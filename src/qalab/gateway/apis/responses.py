"""OpenAI's Responses API."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterator
from typing import Any

from qalab.core.chat import ChatReply
from qalab.core.codec import as_text
from qalab.core.json_data import dig, items
from qalab.gateway.apis.base import Answer, Api, Json
from qalab.messages.rebuilding import ResponsesRebuilder


class Responses(Api):
    history_key = "input"
    cap_key = "max_output_tokens"
    rebuilder = ResponsesRebuilder

    def history(self, body: Json) -> list[Any]:
        given = body.get("input")
        return [{"role": "user", "content": given}] if isinstance(given, str) else items(given)

    def prompts(self, body: Json) -> list[str]:
        return [*([as_text(body["instructions"])] if body.get("instructions") else []), *super().prompts(body)]

    def with_prompt(self, body: Json, prompt: str) -> Json:
        if body.get("instructions") or not super().prompts(body):
            return body | {"instructions": prompt}
        return super().with_prompt(body, prompt)

    def why_unanswerable(self, body: Json) -> str | None:
        return "runs in the background" if body.get("background") else None

    def earlier_id(self, body: Json) -> Any:
        return body.get("previous_response_id")

    def going_on(self, body: Json, response: Json, added: list[Any]) -> Json:
        if body.get("conversation"):  # The vendor has added the input and the output to it.
            return self.with_history(body, [item for item in added if str(item.get("type")).endswith("_output")])
        return super().going_on(body, response, added)

    def step_around(self, history: list[Any], place: int) -> range:
        start, stop = place, place + 1
        while start and _is_output(history[start - 1]):
            start -= 1
        while stop < len(history) and _is_output(history[stop]):
            stop += 1
        return range(start, stop)

    def blocks(self, response: Json) -> list[Any]:
        return items(response, "output")

    def with_blocks(self, response: Json, blocks: list[Any]) -> Json:
        return response | {"output": blocks}

    def entries(self, response: Json, body: Json) -> list[Any]:
        if body.get("store") is not False:
            return self.blocks(response)
        # The vendor has kept nothing, so it would not find an item by its id.
        return [
            item if item.get("type") == "reasoning" else {key: item[key] for key in item if key != "id"}
            for item in self.blocks(response)
            if item.get("type") != "reasoning" or item.get("encrypted_content")
        ]

    def result(self, answer: Answer) -> Json:
        return {"type": "function_call_output", "call_id": answer.call.id, "output": answer.text}

    def response(self, reply: ChatReply, model: str) -> Json:
        status, mark = "completed" if reply.finish == "stop" else "incomplete", secrets.token_hex(12)
        words = {"type": "output_text", "text": reply.text, "annotations": []}
        said = {"type": "message", "id": f"msg_{mark}", "role": "assistant", "status": status, "content": [words]}
        calls = [
            {"type": "function_call", "id": f"fc_{mark}{place}", "status": status, "call_id": call.id}
            | {"name": call.name, "arguments": call.arguments}
            for place, call in enumerate(reply.calls)
        ]
        return {
            "id": f"resp_{mark}",
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            "status": status,
            "incomplete_details": None if reply.finish == "stop" else {"reason": "max_output_tokens"},
            "output": [said, *calls] if reply.text or not calls else calls,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }

    def counts(self, read: int, written: int) -> Json:
        return {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }

    def events(self, response: Json, body: Json) -> Iterator[Json]:
        begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
        events: list[tuple[str, Json]] = [("created", {"response": begun}), ("in_progress", {"response": begun})]
        for index, item in enumerate(self.blocks(response)):
            events += ((kind, fields | {"output_index": index}) for kind, fields in _item_events(item))
        events.append((response.get("status") or "completed", {"response": response}))
        for number, (kind, fields) in enumerate(events):
            yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _is_output(item: Any) -> bool:
    kind = str(dig(item, "type"))
    return dig(item, "role") == "assistant" or kind in ("reasoning", "item_reference") or kind.endswith("_call")


def _item_events(item: Json) -> Iterator[tuple[str, Json]]:
    emptied: dict[Any, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}
    own = {"item_id": item.get("id")}
    yield "output_item.added", {"item": item | emptied.get(item.get("type"), {})}
    if item.get("type") == "function_call":
        yield "function_call_arguments.delta", own | {"delta": item.get("arguments")}
        yield "function_call_arguments.done", own | {"arguments": item.get("arguments"), "name": item.get("name")}
    for index, part in enumerate(items(item, "content") if item.get("type") == "message" else ()):
        at, key = own | {"content_index": index}, "refusal" if part.get("type") == "refusal" else "text"
        yield "content_part.added", at | {"part": part | {key: ""}}
        yield f"{part.get('type')}.delta", at | {"delta": part.get(key), "logprobs": []}
        yield f"{part.get('type')}.done", at | {key: part.get(key), "logprobs": []}
        yield "content_part.done", at | {"part": part}
    yield "output_item.done", {"item": item}
