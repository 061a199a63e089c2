"""Server-sent events, and lines of JSON, from bytes and back."""

from __future__ import annotations

import codecs
import re

from msgspec import Struct

_LINE_END = re.compile(r"\r\n|\r|\n")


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
        lines = text.removeprefix("\n") if self._after_return else text
        *ended, rest = _LINE_END.split(lines) if "\r" in lines else lines.split("\n")  # Several times quicker.
        self._after_return = text.endswith("\r")
        events = []
        for piece in ended:
            if self._line:
                piece, self._line = "".join([*self._line, piece]), []
            events += self._read(piece)
        if rest:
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


class LineParser(EventParser):
    """One event to a line, as Ollama sends them."""

    def unfinished(self) -> list[SentEvent]:
        return self.feed(b"\r")

    def _read(self, line: str) -> list[SentEvent]:
        return [SentEvent("message", line)] if line.strip() else []


def written_event(name: str, data: str) -> str:
    head = "" if name in ("", "message") else f"event: {name}\n"
    return head + "".join(f"data: {line}\n" for line in data.split("\n")) + "\n"
