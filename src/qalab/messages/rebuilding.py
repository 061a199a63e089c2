"""Rebuilds from a model's stream the response that it stands for, with all that the model will want back."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from qalab.core.json_data import dig, items
from qalab.messages.parts import read_arguments
from qalab.messages.reasoning import REASONING_FIELDS
from qalab.messages.streams import AnthropicEvents, ChatChunks, Event, GeminiChunks, Protocol, ResponsesEvents


class Rebuilder(Protocol):
    """A protocol whose events add up to one response."""

    @abstractmethod
    def response(self) -> Event: ...

    def _whole_blocks(self) -> list[Event]:
        self._join_pieces()
        return [block for block in self._blocks if isinstance(block, dict)]


class ChatRebuilder(ChatChunks, Rebuilder):
    def __init__(self) -> None:
        super().__init__()
        self._head: Event = {}
        self._reason: Any = None
        self._reasoning: dict[str, list[Any]] = {}

    def take(self, kind: str, event: Event) -> None:
        if self._add_words(event):
            return
        super().take(kind, event)
        if not self._head.get("id") or event.get("usage"):
            self._head |= event
        self._reason = dig(event, "choices", 0, "finish_reason") or self._reason
        if isinstance(delta := dig(event, "choices", 0, "delta"), dict):
            for name in REASONING_FIELDS:
                if delta.get(name):
                    self._reasoning.setdefault(name, []).append(delta[name])

    def _add_words(self, event: Event) -> bool:
        """Nearly every chunk only adds words, and is read quickly."""
        try:
            (choice,), pieces = event["choices"], self._pieces.get((("text", self._round), "text"))
            ((key, said),) = choice["delta"].items()
        except (KeyError, TypeError, ValueError, AttributeError):
            return False
        has_more = choice.get("finish_reason") or choice.get("index") or event.get("usage") or self.has_ended
        if has_more or not pieces or key != "content" or not isinstance(said, str):
            return False
        pieces.append(said)
        return True

    def _add_to_call(self, piece: Any) -> None:
        super()._add_to_call(piece)
        if signature := dig(piece, "extra_content"):  # Gemini's
            self._named[self._round, str(dig(piece, "index"))]["extra_content"] = signature

    def response(self) -> Event:
        blocks = self._whole_blocks()
        message: Event = {"role": "assistant", "content": "".join(block.get("text", "") for block in blocks) or None}
        for name, pieces in self._reasoning.items():
            is_text = all(isinstance(piece, str) for piece in pieces)
            message[name] = "".join(pieces) if is_text else [each for piece in pieces for each in items(piece)]
        if calls := [_chat_call(block) for block in blocks if block["type"] == "tool_call"]:
            message["tool_calls"] = calls
        choice = {"index": 0, "message": message, "finish_reason": self._reason}
        return self._head | {"object": "chat.completion", "choices": [choice]}


def _chat_call(block: Event) -> Event:
    function = {"name": block.get("name"), "arguments": block["arguments"]}
    kept = {key: block[key] for key in ("id", "extra_content") if key in block}
    return kept | {"type": "function", "function": function}


class ResponsesRebuilder(ResponsesEvents, Rebuilder):
    def __init__(self) -> None:
        super().__init__()
        self._last: Event = {}

    def _end(self, status: str, response: Any) -> None:
        super()._end(status, response)
        self._last = response if isinstance(response, dict) else {}

    def response(self) -> Event:
        return {"object": "response", **self._last, "output": list(self._rounds[-1].values())}


class AnthropicRebuilder(AnthropicEvents, Rebuilder):
    def __init__(self) -> None:
        super().__init__()
        self._head: Event = {"role": "assistant"}

    def take(self, kind: str, event: Event) -> None:
        super().take(kind, event)
        name = (len(self._usages), str(event.get("index")))
        if kind == "content_block_delta":
            for key in ("thinking", "signature"):
                self._extend(name, key, dig(event, "delta", key))
            if (citation := dig(event, "delta", "citation")) and (block := self._named.get(name)):
                block["citations"] = [*items(block, "citations"), citation]
        elif isinstance(fields := event.get("message" if kind == "message_start" else "delta"), dict):
            self._head |= fields

    def response(self) -> Event:
        content = [
            block | {"input": read_arguments(block["input"]) or {}} if "input" in block else block
            for block in self._whole_blocks()
        ]
        return self._head | {"content": content, "usage": self._usages[-1]}


class GeminiRebuilder(GeminiChunks, Rebuilder):
    def __init__(self) -> None:
        super().__init__()
        self._last: Event = {}
        self._candidate: Event = {}

    def take(self, kind: str, event: Event) -> None:
        super().take(kind, event)
        self._last |= event
        if isinstance(candidate := dig(event, "candidates", 0), dict):
            self._candidate |= candidate

    def response(self) -> Event:
        if not self._candidate:
            return self._last
        content = {"role": "model", "parts": self._whole_blocks()}
        return self._last | {"candidates": [self._candidate | {"content": content}]}
