"""Puts the events of a stream together as the messages that they spell, for each protocol."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.json_data import as_json, dig, items
from qalab.core.transcript import Ending
from qalab.messages.blocks import read_block, read_call, read_result
from qalab.messages.endings import UNFINISHED, early_ending
from qalab.messages.parts import BOUNDARY, Call, Part, Text, Unknown, either
from qalab.messages.reading import ending_of, joined, read_message, read_messages, read_reply, read_response

Event = dict[str, Any]

_ABORTED = Ending(Cause.CUT_OFF, "the stream was aborted")
STOPPING_EVENTS = ("abort", "aborted", "cancelled", "canceled", "timeout", "interrupted")


class Protocol(ABC):
    """Takes a stream's events one by one.

    It `has_ended` once the reply could be whole, and `is_over` once nothing more can follow. `ending` says why it did
    not end well. `usage` is the tokens of all of it, where the protocol has them apart from the events' own `usage`.
    """

    def __init__(self) -> None:
        self.has_words = self.has_ended = self.is_over = False
        self.ending: Ending | None = None
        self.usage: dict[str, Any] | None = None
        self._blocks: list[Event | Part] = []
        self._named: dict[Hashable, Event] = {}
        self._pieces: defaultdict[tuple[Hashable, str], list[str]] = defaultdict(list)

    @property
    def may_end(self) -> bool:
        """Whether a closing mark such as `[DONE]` would now leave the reply whole."""
        return self.has_ended

    @abstractmethod
    def take(self, kind: str, event: Event) -> None: ...

    def parts(self) -> list[Part]:
        self._join_pieces()
        read = (read_block(block, "assistant") if isinstance(block, dict) else [block] for block in self._blocks)
        return list(joined(part for parts in read for part in parts))

    def _join_pieces(self) -> None:
        for (name, key), pieces in self._pieces.items():
            if written := "".join(pieces):
                self._named[name][key] = written

    def _block(self, name: Hashable, /, **fields: Any) -> Event:
        """The block that is being streamed under this name. It begins with these fields."""
        if name not in self._named:
            self._named[name] = fields
            self._blocks.append(fields)
        return self._named[name]

    def _extend(self, name: Hashable, key: str, piece: Any) -> None:
        if piece and name in self._named:
            self._pieces[name, key].append(as_text(piece))

    def _say(self, name: Hashable, piece: Any) -> None:
        if piece:
            self._block(("text", name), type="text")
            self._extend(("text", name), "text", piece)
            self.has_words = True

    def _skip(self, kind: str) -> None:
        if kind not in ("ping", "keepalive", "done", "end"):
            self._blocks.append(Unknown(f"an event of the type {kind!r}"))


class ChatChunks(Protocol):
    """OpenAI's chat completions. An agent may pass on several in a row."""

    _round = 0

    @property
    def may_end(self) -> bool:
        return True

    def take(self, kind: str, event: Event) -> None:
        choice = next((each for each in items(event, "choices") if not dig(each, "index")), None)
        if not isinstance(choice, dict):
            return
        delta = either(choice, "delta", "message")
        said = dig(delta, "content") or dig(delta, "refusal") or choice.get("text") or ""
        calls = items(delta, "tool_calls") or ([{"function": old}] if (old := dig(delta, "function_call")) else [])
        if self.has_ended and (said or calls):
            self.has_ended, self._round = False, self._round + 1
            self._blocks.append(BOUNDARY)
        if dig(delta, "role") == "tool":
            self._blocks += read_message(delta)
            return
        for block in said if isinstance(said, list) else [said]:
            for part in read_block(block, "assistant"):
                if isinstance(part, Text):
                    self._say(self._round, part.text)
                else:
                    self._blocks.append(part)
        for piece in calls:
            self._add_to_call(piece)
        if reason := choice.get("finish_reason"):
            self.has_ended, self.ending = True, early_ending(reason)

    def _add_to_call(self, piece: Any) -> None:
        """Some servers give every call the same index, or none, and tell them apart by their ids."""
        name, given = (self._round, str(dig(piece, "index"))), dig(piece, "id")
        if given and name in self._named and self._named[name]["id"] not in (None, given):
            self._named[name, given] = self._named.pop(name)
            for key in ("name", "arguments"):
                self._pieces[(name, given), key] = self._pieces.pop((name, key), [])
        self._block(name, type="tool_call", id=given, arguments="{}")
        if self._pieces.get((name, "name")) != [dig(piece, "function", "name")]:  # Some repeat it in each chunk.
            self._extend(name, "name", dig(piece, "function", "name"))
        self._extend(name, "arguments", dig(piece, "function", "arguments"))


class ResponsesEvents(Protocol):
    """OpenAI's Responses API. An item that is done stands for the pieces that it came in."""

    def __init__(self) -> None:
        super().__init__()
        self._rounds: list[dict[Any, Event]] = [{}]
        self._usages: list[Any] = []

    def take(self, kind: str, event: Event) -> None:
        if not kind.startswith("response."):
            self._skip(kind)
            return
        if self.has_ended:
            self._rounds.append({})
            self.has_ended = False
        output, place = self._rounds[-1], event.get("output_index", 0)
        if kind.startswith("response.output_item.") and isinstance(event.get("item"), dict):
            output[place] = dict(event["item"])
        elif kind in ("response.output_text.delta", "response.refusal.delta") and event.get("delta"):
            item = output.setdefault(place, {"role": "assistant"})
            item["content"] = item.get("content") if isinstance(item.get("content"), list) else []
            item["content"].append(event["delta"])
            self.has_words = True
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._end(kind.removeprefix("response."), event.get("response"))

    def _end(self, status: str, response: Any) -> None:
        if output := items(response, "output"):
            self._rounds[-1] = dict(enumerate(output))
        self.ending = early_ending(dig(response, "incomplete_details", "reason") or status)
        if error := dig(response, "error", "message"):
            self.ending = Ending(Cause.PROVIDER_ERROR, f"the provider broke off the reply with an error: {error}")
        self._usages.append(dig(response, "usage"))
        self.usage = _summed(self._usages)
        self.has_ended = True
        self.is_over = not any(dig(item, "type") == "function_call" for item in self._rounds[-1].values())

    def parts(self) -> list[Part]:
        read = (part for output in self._rounds for part in (BOUNDARY, *read_messages(output.values())))
        # The event that ends the response says how it ended, whatever state its items were last seen in.
        return [*(part for part in read if part != UNFINISHED), *super().parts()]


class AnthropicEvents(Protocol):
    """Anthropic's Messages API. An agent may pass on several messages in a row."""

    def __init__(self) -> None:
        super().__init__()
        self._usages: list[Event] = [{}]
        self._reason: Any = None

    def take(self, kind: str, event: Event) -> None:
        name = (len(self._usages), str(event.get("index")))
        if kind == "message_start":
            self._usages.append(dict(usage) if isinstance(usage := dig(event, "message", "usage"), dict) else {})
            self._blocks.append(BOUNDARY)
            self.has_ended = False
        elif kind == "content_block_start" and isinstance(block := event.get("content_block"), dict):
            self._blocks.append(block := dict(block))
            self._named[name] = block
            self._extend(name, "text", block.get("text"))
        elif kind == "content_block_delta":
            if said := dig(event, "delta", "text"):
                self._block(name, type="text")
                self._extend(name, "text", said)
                self.has_words = True
            self._extend(name, "input", dig(event, "delta", "partial_json"))
        elif kind == "message_delta":
            self._reason = dig(event, "delta", "stop_reason")
            self.ending = early_ending(self._reason)
            if isinstance(usage := event.get("usage"), dict):  # Its counts are the totals so far.
                self._usages[-1] |= {key: count for key, count in usage.items() if count is not None}
                self.usage = _summed(self._usages[1:])
        elif kind == "message_stop":
            self.has_ended, self.is_over = True, self._reason not in ("tool_use", "pause_turn")
        elif kind != "content_block_stop":
            self._skip(kind)


class GeminiChunks(Protocol):
    """Gemini's stream, in which each chunk is a response with the next parts."""

    def take(self, kind: str, event: Event) -> None:
        for part in items(event, "candidates", 0, "content", "parts"):
            self._blocks.append(part if isinstance(part, dict) else Unknown("a part that is no mapping"))
            self.has_words |= bool(dig(part, "text") and not dig(part, "thought"))
        if dig(event, "candidates", 0, "finishReason") or dig(event, "promptFeedback", "blockReason"):
            self.has_ended, self.usage = True, event.get("usageMetadata")
            rest = {"candidates": [{**(dig(event, "candidates", 0) or {}), "content": None}]}
            for part in read_response(rest if "candidates" in event else event) or ():
                if isinstance(part, Call):
                    self._blocks.append(part)
                self.ending = part if isinstance(part, Ending) else self.ending


class OllamaChunks(Protocol):
    """Ollama's own chat API."""

    def take(self, kind: str, event: Event) -> None:
        self._say(0, dig(event, "message", "content"))
        self._blocks += map(read_call, items(event, "message", "tool_calls"))
        self.has_ended = event.get("done") is True


class AgUiEvents(Protocol):
    """The AG-UI protocol."""

    _QUIET = ("RUN_STARTED", "STEP_", "STATE_", "ACTIVITY_", "REASONING_", "THINKING_", "SUBAGENT_", "RAW", "CUSTOM")

    def __init__(self) -> None:
        super().__init__()
        self._message: Any = None  # A chunk need not name the message or the call that it goes on with.
        self._call: Any = None
        self._others: set[Any] = set()
        self._snapshot: list[Part] = []

    def take(self, kind: str, event: Event) -> None:
        if kind.startswith("TEXT_MESSAGE_"):
            self._take_text(event)
        elif kind == "TOOL_CALL_RESULT":
            self._blocks.append(read_result(event, event.get("content")))
        elif kind.startswith("TOOL_CALL_"):
            self._call = as_text(either(event, "toolCallId", "tool_call_id") or self._call)
            name = either(event, "toolCallName", "tool_call_name")
            self._block(self._call, type="tool_call", id=self._call, name=name, arguments="{}")
            self._extend(self._call, "arguments", event.get("delta"))
        elif kind == "MESSAGES_SNAPSHOT":
            self._snapshot = read_reply(event.get("messages")) or []
        elif kind == "RUN_FINISHED":
            self.has_ended = self.is_over = True
            self.usage = _summed(items(event, "usage"))
            if (outcome := dig(event, "outcome", "type") or event.get("outcome")) not in (None, "success"):
                self.ending = Ending(Cause.CUT_OFF, f"the run ended with the outcome {outcome!r}")
        elif not kind.startswith(self._QUIET):
            self._skip(kind)

    def _take_text(self, event: Event) -> None:
        self._message = as_text(either(event, "messageId", "message_id") or self._message)
        if event.get("role") not in (None, "assistant"):
            self._others.add(self._message)
        if event.get("delta") and self._message not in self._others:
            if ("text", self._message) not in self._named:
                self._blocks.append(BOUNDARY)
            self._say(self._message, event["delta"])

    def parts(self) -> list[Part]:
        """Some agents send what they did only in a snapshot of the messages."""
        streamed = super().parts()
        calls = [sum(isinstance(part, Call) for part in parts) for parts in (streamed, self._snapshot)]
        if not self.has_words and calls[0] <= calls[1]:
            return [*self._snapshot, *(part for part in streamed if isinstance(part, Unknown))]
        if calls[0] < calls[1] and not calls[0]:
            return [*(part for part in self._snapshot if not isinstance(part, Text)), *streamed]
        return [*streamed, Unknown("the calls that only a snapshot shows")] if calls[0] < calls[1] else streamed


class VercelEvents(Protocol):
    """Vercel AI's stream of a UI message."""

    _QUIET = ("start", "finish-step", "reasoning", "source", "file", "data-", "message-metadata", "tool-approval-")

    def __init__(self) -> None:
        super().__init__()
        self._open: set[str] = set()
        self._is_in_step = False

    @property
    def may_end(self) -> bool:
        """A stream that is written by hand has no `finish`."""
        return self.has_ended or not (self._open or self._is_in_step)

    def take(self, kind: str, event: Event) -> None:
        if kind == "text-delta":
            self._open.add(str(event.get("id")))
            self._blocks.append(Text("assistant", said := as_text(either(event, "delta", "text", "textDelta") or "")))
            self.has_words |= bool(said)
        elif kind == "text-end":
            self._open.discard(str(event.get("id")))
        elif kind in ("start-step", "finish-step"):
            self._is_in_step = kind == "start-step"
            self._blocks.append(BOUNDARY)
        elif kind.startswith(("tool-input-", "tool-output-")):
            self._take_tool(kind, event)
        elif kind in ("finish", "abort"):
            self.has_ended, self.ending = True, self.ending or stated_ending(kind, event)
        elif kind != "text-start" and not kind.startswith(self._QUIET):
            self._skip(kind)

    def _take_tool(self, kind: str, event: Event) -> None:
        """The events of a call add up to its part in the UI message."""
        part = self._block(str(event.get("toolCallId")), type="dynamic-tool")
        state = "output-error" if kind == "tool-input-error" else kind.removeprefix("tool-")
        part |= {**event, "type": "dynamic-tool", "state": state, "preliminary": event.get("preliminary")}


def protocol_of(kind: str, event: Event) -> Protocol | None:
    """The protocol that only an event such as this belongs to."""
    if isinstance(dig(event, "choices", 0), dict):
        return ChatChunks()
    if kind.startswith("response.") and ("response" in event or "output_index" in event or "output_text" in kind):
        return ResponsesEvents()
    if kind.startswith("content_block_") or (kind == "message_start" and dig(event, "message", "role")):
        return AnthropicEvents()
    if kind.startswith(("RUN_STARTED", "TEXT_MESSAGE_", "TOOL_CALL_", "MESSAGES_SNAPSHOT")):
        return AgUiEvents()
    if kind in ("text-start", "text-delta", "start-step") or kind.startswith(("tool-input-", "reasoning-")):
        return VercelEvents()
    if dig(event, "candidates", 0, "content") or dig(event, "promptFeedback", "blockReason"):
        return GeminiChunks()
    return OllamaChunks() if "done" in event and dig(event, "message", "role") else None


def stated_ending(kind: str, event: Any) -> Ending | None:
    """What an event of any protocol, or of none, says of a bad end."""
    if kind.lower() in STOPPING_EVENTS:
        return _ABORTED
    return ending_of(event) or ending_of(dig(event, "delta")) or (UNFINISHED if dig(event, "truncated") else None)


def from_data_stream(line: str) -> list[Event]:
    """A line of Vercel AI's stream until version 5, as the events that took its place."""
    code, _, written = line.partition(":")
    value = as_json(written)
    fields = value if isinstance(value, dict) else {}
    known: dict[str, Event] = {
        "0": {"type": "text-delta", "delta": value},
        "3": {"type": "error", "errorText": value},
        "9": {**fields, "type": "tool-input-available", "input": fields.get("args")},
        "a": {"type": "tool-output-available", "toolCallId": fields.get("toolCallId"), "output": fields.get("result")},
        "f": {"type": "start-step"},
        "e": {"type": "finish-step"},
        "d": {**fields, "type": "finish"},
    }
    # Data, annotations, a call's pieces, reasoning, sources and files.
    if not line.strip() or code in ("2", "8", "b", "c", "g", "h", "i", "j", "k"):
        return []
    return [known[code] if code in known and value is not None else {"type": f"line {code[:20]}"}]


def _summed(usages: list[Any]) -> dict[str, Any] | None:
    """Of several calls, if each has its counts."""
    if not usages or not all(isinstance(usage, dict) and usage for usage in usages):
        return None
    keys = (key for key in usages[0] if all(type(usage.get(key)) is int for usage in usages))
    return {key: sum(usage[key] for usage in usages) for key in keys}
