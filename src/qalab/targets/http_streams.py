"""Reads an HTTP agent's reply that comes as server-sent events."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from typing import Any

import aiohttp
from msgspec import Struct

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig, items
from qalab.core.transcript import Ending, Event, Exchange
from qalab.runtime.http import check_reply_size
from qalab.runtime.redaction import Redactor
from qalab.targets.blame import failure
from qalab.targets.http_replies import REPLY_KEYS, Paths, assemble, obvious_text, stopped, unreadable
from qalab.targets.json_paths import JsonPath

_LINE_END = re.compile(r"\r\n|\r|\n")
_DELTA_KEYS = (*REPLY_KEYS, "delta", "token", "chunk")
_LAST_EVENTS = ("done", "end")


class SentEvent(Struct, frozen=True):
    name: str
    data: str


class EventParser:
    """Server-sent events, as the HTML standard defines them. It takes bytes however they were split."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._line: list[str] = []
        self._data: list[str] = []
        self._name = ""
        self._after_return = False

    def feed(self, chunk: bytes) -> list[SentEvent]:
        if not (text := self._decoder.decode(chunk)):
            return []
        *ended, rest = _LINE_END.split(text.removeprefix("\n") if self._after_return else text)
        self._after_return = text.endswith("\r")
        events = []
        for piece in ended:
            line, self._line = "".join([*self._line, piece]), []
            events += self._read(line)
        self._line.append(rest)
        return events

    def unfinished(self) -> list[SentEvent]:
        """The event that the stream stopped within, if any."""
        return self.feed(b"\r\r")

    def _read(self, line: str) -> list[SentEvent]:
        field, _, value = line.partition(":")
        if field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "event":
            self._name = value.removeprefix(" ")
        elif not line:
            events = [SentEvent(self._name or "message", "\n".join(self._data))] if self._data or self._name else []
            self._name, self._data = "", []
            return events
        return []


class Stream:
    """Keeps what has arrived, which is evidence even if the rest never does."""

    def __init__(self, paths: Paths, redactor: Redactor) -> None:
        self._paths, self._redactor = paths, redactor
        self._events: list[tuple[str, Any]] = []  # Each one's kind, and its data: a JSON object, or else text.

    async def read(self, response: aiohttp.ClientResponse) -> None:
        """Raises Fault unless the stream is seen to its end."""
        parser, size = EventParser(), 0
        while chunk := await response.content.readany():
            check_reply_size(size := size + len(chunk))
            if any(map(self._take, parser.feed(chunk))):
                return
        unfinished = parser.unfinished()
        if any(event.data == "[DONE]" for event in unfinished):
            return
        # Without a length or chunks, HTTP ends a body by hanging up, and so does a server that dies.
        is_framed = "Content-Length" in response.headers or "Transfer-Encoding" in response.headers
        is_whole = any(dig(choice, "finish_reason") for choice in self._choices()) if self._choices() else is_framed
        if unfinished or not is_whole:
            raise Fault(Cause.UNREACHABLE, "the stream stopped with no sign of its end, such as 'data: [DONE]'")

    def find(self, path: JsonPath) -> list[Any]:
        return [value for _, data in self._events for value in path.find_in_event(data)]

    def exchange(self, text: str, ending: Ending | None = None) -> Exchange:
        paths, choices = self._paths, self._choices()
        work = paths.work(self.find, lambda key: [dig(data, key) for _, data in self._events], streamed=True)
        reply, asked = self._reply(), [] if paths.reply else _asked_calls(choices)
        ending = ending or next(filter(None, map(stopped, choices)), None)
        if reply is None and not asked and not ending:
            keys = {key: None for _, data in self._events if isinstance(data, dict) for key in data}
            ending = unreadable(keys, paths) if self._events else Ending(Cause.EMPTY_REPLY, "the stream held no event")
        return assemble(text, reply, work, asked, ending)

    def so_far(self) -> tuple[Event, ...]:
        with suppress(Fault):
            return self.exchange("", Ending(Cause.UNREACHABLE, "")).events
        return ()

    def _take(self, event: SentEvent) -> bool:
        """Whether it was the last."""
        if event.data == "[DONE]":
            return True
        data = value if isinstance(value := as_json(event.data), dict) else event.data
        kind = as_text(dig(data, "type") or dig(data, "event") or event.name)
        # An event of another kind, or with a name, may hold a tool's error, which the agent can get over.
        if "error" in (kind, event.name) or (kind == "message" and dig(data, "error") and not dig(data, "name")):
            raise failure("the agent's stream ended in an error", data, self._redactor)
        if isinstance(data, dict) or (kind not in (*_LAST_EVENTS, "ping") and data):
            self._events.append((kind, data))
        return kind in _LAST_EVENTS or dig(data, "done") is True

    def _choices(self) -> list[Any]:
        return [choice for _, data in self._events if (choice := dig(data, "choices", 0))]

    def _reply(self) -> str | None:
        pieces = [(kind, piece) for kind, data in self._events if (piece := self._piece(data))]
        texts = [piece for _, piece in pieces]
        if all(isinstance(data, str) and isinstance(as_json(data), str) for _, data in self._events):
            texts = list(map(as_json, texts))
        if len(pieces) > 1 and pieces[-1][0] != pieces[-2][0] and texts[-1] == "".join(texts[:-1]):
            del pieces[-1], texts[-1]  # A closing event that repeats the whole reply.
        # Text in events of several kinds may be status lines or thoughts as well as the reply.
        is_clear = self._paths.reply or len({kind for kind, _ in pieces}) == 1
        return "".join(texts) if texts and is_clear else None

    def _piece(self, data: Any) -> str | None:
        if self._paths.reply:
            return "".join(map(as_text, self._paths.reply.find_in_event(data)))
        return obvious_text(dig(data, "choices", 0) or data, _DELTA_KEYS)


def _asked_calls(choices: list[Any]) -> list[dict[str, str]]:
    """A chat completion streams each call's name and arguments in pieces, under its index."""
    calls: dict[str, dict[str, str]] = {}
    for piece in (piece for choice in choices for piece in items(choice, "delta", "tool_calls")):
        call = calls.setdefault(str(dig(piece, "index")), {"name": "", "arguments": ""})
        for key in call:
            call[key] += as_text(dig(piece, "function", key) or "")
    return [call for call in calls.values() if call["name"]]
