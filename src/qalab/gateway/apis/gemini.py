"""Gemini's generateContent. It takes each key in camel case or in snake case."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from qalab.core.chat import ChatReply
from qalab.core.json_data import as_json, dig, items
from qalab.gateway.apis.base import Answer, Api, Json, text_of
from qalab.messages.parts import either, read_arguments
from qalab.messages.rebuilding import GeminiRebuilder

_PROMPT_KEYS = ("systemInstruction", "system_instruction")
_CONFIG_KEYS = ("generationConfig", "generation_config")
_CAP_KEYS = ("maxOutputTokens", "max_output_tokens")


class Gemini(Api):
    history_key = "contents"
    results_key = "parts"
    rebuilder = GeminiRebuilder

    def history(self, body: Json) -> list[Any]:
        given = body.get("contents")
        return [given] if isinstance(given, dict) else items(given)

    def prompts(self, body: Json) -> list[str]:
        given = either(body, *_PROMPT_KEYS)
        return [text_of({"content": dig(given, "parts") or given})] if given else []

    def with_prompt(self, body: Json, prompt: str) -> Json:
        rest = {key: value for key, value in body.items() if key not in _PROMPT_KEYS}
        return rest | {"systemInstruction": {"parts": [{"text": prompt}]}}

    def has_remote_tools(self, body: Json) -> bool:
        return any(dig(tool, "mcpServers") or dig(tool, "mcp_servers") for tool in items(body, "tools"))

    def cap(self, body: Json) -> Any:
        return either(_config(body), *_CAP_KEYS)

    def with_cap(self, body: Json, cap: int) -> Json:
        config = {key: value for key, value in _config(body).items() if key not in _CAP_KEYS} | {_CAP_KEYS[0]: cap}
        return {key: value for key, value in body.items() if key not in _CONFIG_KEYS} | {_CONFIG_KEYS[0]: config}

    def replies(self, body: Json) -> Any:
        return either(_config(body), "candidateCount", "candidate_count")

    def unforced(self, body: Json) -> Json:
        return {key: value for key, value in body.items() if key not in ("toolConfig", "tool_config")}

    def as_recorded(self, body: Json) -> Json:
        """A chat of Google's library keeps each chunk as an entry of its own."""
        entries: list[Any] = []
        for is_models, run in groupby(self.history(body), lambda entry: dig(entry, "role") == "model"):
            chunks = list(run)
            parts = [part for chunk in chunks for part in items(chunk, "parts")]
            entries += [chunks[0] | {"parts": parts}] if is_models else chunks
        whole = [each | {"parts": _joined(parts)} if (parts := items(each, "parts")) else each for each in entries]
        return self.with_history(body, whole)

    def is_streamed(self, path: str, body: Json) -> bool:
        return path.endswith(":streamGenerateContent")

    def model(self, path: str, body: Json) -> str:
        return path.rpartition("/")[2].partition(":")[0]

    def usage(self, response: Json) -> Any:
        return response.get("usageMetadata")

    def with_usage(self, response: Json, usage: Any) -> Json:
        return response | {"usageMetadata": usage}

    def blocks(self, response: Json) -> list[Any]:
        return items(response, "candidates", 0, "content", "parts")

    def with_blocks(self, response: Json, blocks: list[Any]) -> Json:
        return response | {"candidates": [response["candidates"][0] | {"content": {"role": "model", "parts": blocks}}]}

    def entries(self, response: Json, body: Json) -> list[Any]:
        return [{"role": "model", "parts": self.blocks(response)}]

    def users_entry(self, text: str) -> Json:
        return {"role": "user", "parts": [{"text": text}]}

    def recorded_step(self, reply: ChatReply) -> list[Any]:
        """Gemini wants a signature on a step's first call, and documents this one for calls that it did not make."""
        (entry,) = super().recorded_step(reply)
        if first_call := next((part for part in entry["parts"] if "functionCall" in part), None):
            first_call["thoughtSignature"] = "skip_thought_signature_validator"
        return [entry]

    def result(self, answer: Answer) -> Json:
        value = as_json(answer.text)
        given = value if isinstance(value, dict) else {"error" if answer.is_error else "output": answer.text}
        named = {"name": answer.call.name, "response": given}
        return {"functionResponse": named | {"id": answer.call.id} if answer.call.id else named}

    def response(self, reply: ChatReply, model: str) -> Json:
        calls = [
            {"functionCall": {"id": call.id, "name": call.name, "args": read_arguments(call.arguments) or {}}}
            for call in reply.calls
        ]
        content = {"role": "model", "parts": [{"text": reply.text}, *calls] if reply.text or not calls else calls}
        reason = "MAX_TOKENS" if reply.finish == "length" else "STOP"
        return {"candidates": [{"index": 0, "content": content, "finishReason": reason}], "modelVersion": model}

    def counts(self, read: int, written: int) -> Json:
        return {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}

    def events(self, response: Json, body: Json) -> Iterator[Json]:
        yield response


def _config(body: Json) -> Json:
    return config if isinstance(config := either(body, *_CONFIG_KEYS), dict) else {}


def _joined(parts: list[Any]) -> list[Any]:
    """A stream gives each piece of a text as a part of its own."""
    joined: list[Any] = []
    for (is_text, _), run in groupby(
        parts, lambda part: (isinstance(dig(part, "text"), str), bool(dig(part, "thought")))
    ):
        pieces = list(run)
        if is_text:
            merged = {key: value for piece in pieces for key, value in piece.items()}
            pieces = [merged | {"text": "".join(piece["text"] for piece in pieces)}]
        joined += pieces
    return joined
