"""Reads an HTTP agent's reply that comes as a stream: server-sent events, or lines of JSON."""

from __future__ import annotations

import re
from contextlib import suppress
from time import monotonic
from typing import Any

from msgspec.structs import replace

from qalab.core.codec import as_text, encode
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig
from qalab.core.transcript import Ending, Event, Exchange
from qalab.messages.sse import EventParser, LineParser, SentEvent
from qalab.messages.streams import STOPPING_EVENTS, Protocol, from_data_stream, protocol_of, stated_ending
from qalab.messages.turns import Turn
from qalab.runtime.curl import BodyReader, Response
from qalab.runtime.redaction import Redactor
from qalab.targets.blame import failure
from qalab.targets.http_replies import REPLY_KEYS, Paths, assemble, obvious_text, unreadable
from qalab.targets.json_paths import JsonPath

_EVENT_END = re.compile(r"\n\r?\n")
_DELTA_KEYS = (*REPLY_KEYS, "delta", "token", "chunk")
_LAST_EVENTS = ("done", "end")
_NO_WORDS = ("ping", "status", "start")
_LINE_TYPES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")
_ERROR_EVENT = re.compile(r"(?:(?:run|stream|workflow|agent|chat)[._-]?)?(?:error|failed)", re.IGNORECASE)
_REASONING = re.compile(r"reasoning|think|thought", re.IGNORECASE)
_ASIDE = re.compile(rf"{_REASONING.pattern}|tool|call", re.IGNORECASE)
_NO_END = "the stream stopped with no sign of its end, such as 'data: [DONE]'"


class DataStreamParser(LineParser):
    """Vercel AI's stream until version 5, with a code at the start of each line."""

    def _read(self, line: str) -> list[SentEvent]:
        return [SentEvent("message", encode(event)) for event in from_data_stream(line)]


def holds_events(body: str) -> bool:
    """A server may send its events under another type, such as plain text."""
    return body.startswith(("data:", "event:")) and bool(_EVENT_END.search(body))


def parser_for(response: Response) -> EventParser | None:
    """None for a reply that comes in one piece."""
    if response.content_type == "text/event-stream":
        return EventParser()
    if response.content_type in _LINE_TYPES:
        return LineParser()
    return DataStreamParser() if "X-Vercel-AI-Data-Stream" in response.headers else None


class Stream:
    """Keeps what has arrived, which is evidence even if the rest never does. The request was `sent_at` that time."""

    def __init__(self, parser: EventParser, paths: Paths, redactor: Redactor, sent_at: float) -> None:
        self._parser, self._paths, self._redactor, self._sent_at = parser, paths, redactor, sent_at
        self._events: list[tuple[str, Any]] = []  # Each one's kind, and its data: a JSON object, or else text.
        self._protocol: Protocol | None = None
        self._ending: Ending | None = None
        self._first_token_ms: float | None = None

    async def read(self, reader: BodyReader) -> None:
        """Raises Fault unless the stream is seen to its end."""
        while chunk := await reader.chunk():
            if any(map(self._take, self._parser.feed(chunk))):
                return
        self._finish(reader.response)

    def read_whole(self, body: str, response: Response) -> None:
        """The same for one that has all arrived, so that its first token cannot be timed."""
        if not any(map(self._take, self._parser.feed(body.encode(errors="replace")))):
            self._finish(response)
        self._first_token_ms = None

    def _finish(self, response: Response) -> None:
        for event in self._parser.unfinished():
            if event.data != "[DONE]" and not isinstance(as_json(event.data), dict):
                raise Fault(Cause.UNREACHABLE, _NO_END)
            if self._take(event):
                return
        # Without a length or chunks, HTTP ends a body by hanging up, and so does a server that dies.
        is_framed = "Content-Length" in response.headers or "Transfer-Encoding" in response.headers
        awaits_done = any(dig(data, "done") is False for _, data in self._events[-1:])
        if not (self._protocol.has_ended if self._protocol else is_framed and not awaits_done):
            raise Fault(Cause.UNREACHABLE, _NO_END)

    def find(self, path: JsonPath) -> list[Any]:
        return [value for _, data in self._events for value in path.find_in_event(data)]

    def exchange(self, text: str, ending: Ending | None = None) -> Exchange:
        paths, protocol = self._paths, self._protocol
        work = paths.work(self.find, lambda key: [dig(data, key) for _, data in self._events], streamed=True)
        turn = Turn(text, protocol.parts()) if protocol else None
        reply = self._reply() if paths.reply or not protocol else None
        ending = ending or self._ending
        if protocol and turn:
            ending = ending or protocol.ending or turn.ending
            if protocol.usage and not paths.usage and not paths.reply:
                work["usage"] = protocol.usage
        if reply is None and (paths.reply or not turn or not turn.events) and not ending:
            keys = {key: None for _, data in self._events if isinstance(data, dict) for key in data}
            ending = unreadable(keys, paths) if self._events else Ending(Cause.EMPTY_REPLY, "the stream held no event")
        return replace(assemble(text, reply, turn, work, ending, paths), first_token_ms=self._first_token_ms)

    def so_far(self) -> tuple[Event, ...]:
        with suppress(Fault):
            return self.exchange("", Ending(Cause.UNREACHABLE, "")).events
        return ()

    def _take(self, event: SentEvent) -> bool:
        """Whether it was the last."""
        if event.data == "[DONE]":
            return self._close()
        value = as_json(event.data)
        data = value if isinstance(value, dict) or isinstance(dig(value, 0), dict) else event.data
        kind = as_text(dig(data, "type") or dig(data, "event") or event.name)
        # An event of another kind, or with a name, may hold a tool's error, which the agent can get over.
        is_unnamed_error = kind == "message" and dig(data, "error") and not dig(data, "name")
        if _ERROR_EVENT.fullmatch(kind) or event.name == "error" or is_unnamed_error:
            raise failure("the agent's stream ended in an error", data, self._redactor)
        if isinstance(data, dict) or (kind not in (*_LAST_EVENTS, "ping") and data):
            self._events.append((kind, data))
        if isinstance(data, dict):
            self._protocol = self._protocol or protocol_of(kind, data)
        is_last = kind in _LAST_EVENTS or dig(data, "done") is True
        if self._protocol is None or is_last or kind.lower() in STOPPING_EVENTS:
            self._ending = self._ending or stated_ending(kind, data)
        if self._protocol and isinstance(data, dict):
            self._protocol.take(kind, data)
        if self._first_token_ms is None and self._has_words(kind, data):
            self._first_token_ms = round((monotonic() - self._sent_at) * 1000, 1)
        return self._close() if is_last else bool(self._protocol and self._protocol.is_over)

    def _close(self) -> bool:
        """A server may send its closing mark whatever went before."""
        if self._protocol and not self._protocol.may_end:
            raise Fault(Cause.UNREACHABLE, "the stream was closed before the event that ends its reply")
        return True

    def _has_words(self, kind: str, data: Any) -> bool:
        if self._protocol and not self._paths.reply:
            return self._protocol.has_words
        return kind not in (*_NO_WORDS, *_LAST_EVENTS) and bool(self._piece(kind, data))

    def _reply(self) -> str | None:
        pieces = [(kind, piece) for kind, data in self._events if (piece := self._piece(kind, data))]
        texts = [piece for _, piece in pieces]
        if all(isinstance(data, str) and isinstance(as_json(data), str) for _, data in self._events):
            texts = list(map(as_json, texts))
        if len(pieces) > 1 and pieces[-1][0] != pieces[-2][0] and texts[-1] == "".join(texts[:-1]):
            del pieces[-1], texts[-1]  # A closing event that repeats the whole reply.
        # Text in events of several kinds may be status lines as well as the reply.
        is_clear = self._paths.reply or len({kind for kind, _ in pieces}) == 1
        return "".join(texts) if texts and is_clear else None

    def _piece(self, kind: str, data: Any) -> str | None:
        """Reasoning and a call's arguments come under the same keys as the reply, unless a filter chooses."""
        path = self._paths.reply
        if (_ASIDE if self._protocol else _REASONING).search(kind) and not (path and path.text.startswith("$[?")):
            return None
        return "".join(map(as_text, path.find_in_event(data))) if path else obvious_text(data, _DELTA_KEYS)
