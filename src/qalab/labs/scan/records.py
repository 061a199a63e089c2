"""The records of a JSON file of any size, one at a time, each with its line. A broken one spoils no other."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from msgspec import Struct

from qalab.config.files import MAX_STREAMED_LINE
from qalab.core.codec import parse
from qalab.core.json_data import as_json
from qalab.messages.reading import role_of

CHUNK = 1024**2
_LARGE = 4 * CHUNK
"""A mapping that is larger, and begins with a list, has that list read item by item."""
_GAP = re.compile(r"[\s,\x1e\ufeff]*")
_BEFORE_A_LIST = re.compile(r'\{(?:\s*"[^"]*"\s*:\s*(?:"[^"]*"|[\w.+-]+|\{[^{}]*\})\s*,)*\s*"[^"]*"\s*:\s*\[')
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_NOT_UTF8 = "it is not text in UTF-8"
_TOO_LONG = f"it is over the limit of {MAX_STREAMED_LINE // 1024**2} MB"


class Record(Struct, frozen=True):
    """One `value` in a `file`, and the `line` on which it begins. The cells of a row that `is_table` are text."""

    value: Any
    file: str
    line: int | None = None
    is_table: bool = False


class Unread(Struct, frozen=True):
    """A record that could not be read, and why. What is left of its `text` may show whose it was."""

    file: str
    line: int | None
    problem: str
    text: str = ""


def read_json(stream: TextIO, file: str, *, has_lines: bool) -> Iterator[Record | Unread]:
    """JSON Lines, a list, or documents in a row. The content decides, and `has_lines` only where that leaves doubt."""
    head = [stream.readline(CHUNK)]
    while head[-1] and len(head) < 100 and sum(bool(line.strip()) for line in head) < 2 and head[-1].endswith("\n"):
        head.append(stream.readline(CHUNK))
    first, second, *_ = [*filter(None, map(str.strip, head)), "", ""]
    if first in ("{", "[") or (first.startswith("[") and not has_lines):
        return _Documents(stream, file, "".join(head)).records()
    if has_lines or any(isinstance(as_json(line), dict) for line in (first, second)):
        return _lines(stream, file, head)
    return _Documents(stream, file, "".join(head)).records()


def _lines(stream: TextIO, file: str, head: list[str]) -> Iterator[Record | Unread]:
    if not head[-1].endswith("\n"):
        head[-1] += stream.readline(MAX_STREAMED_LINE)
    number = 0
    while line := head.pop(0) if head else stream.readline(MAX_STREAMED_LINE):
        number += 1
        if len(line) >= MAX_STREAMED_LINE:
            yield Unread(file, number, _TOO_LONG)
            while line and not line.endswith("\n"):
                line = stream.readline(CHUNK)
        elif text := line.strip(" \t\n,\x1e\ufeff"):
            yield _line(text, file, number)


def _line(text: str, file: str, number: int) -> Record | Unread:
    if not text.isascii() and _BAD_BYTE.search(text):
        return Unread(file, number, _NOT_UTF8, text)
    try:
        return Record(parse(text), file, number)
    except (ValueError, RecursionError) as error:
        return Unread(file, number, _problem(error), text)


def _problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting').lower()}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else f"it is not valid JSON: {error}"


class _Documents:
    """A reader of the values in a stream, which holds little more than the one at hand."""

    def __init__(self, stream: TextIO, file: str, text: str) -> None:
        self._stream, self._file, self._text = stream, file, text
        self._at, self._line, self._indent = 0, 1, ""
        self._decoder = json.JSONDecoder(parse_constant=str)

    def records(self) -> Iterator[Record | Unread]:
        while start := self._next_character():
            self._fill(_LARGE)
            wrapper = _BEFORE_A_LIST.match(self._text, self._at) if len(self._text) - self._at >= _LARGE else None
            if wrapper and self._peek(self._at) is None:
                self._move_to(wrapper.end())
                yield from self._items()
                if rest := self._text[self._at :]:
                    self._text, self._at = '{"": []' + rest, 0
            elif start == "[" and not self._holds_messages():
                self._move_to(self._at + 1)
                yield from self._items()
            else:
                yield self._value()

    def _peek(self, at: int) -> Any:
        try:
            return self._decoder.raw_decode(self._text, at)[0]
        except (ValueError, RecursionError):
            return None

    def _holds_messages(self) -> bool:
        gap = _GAP.match(self._text, self._at + 1)
        return bool(gap and role_of(self._peek(gap.end())))

    def _items(self) -> Iterator[Record | Unread]:
        is_sound = True
        while (start := self._next_character()) not in ("]", ""):
            yield (found := self._value())
            is_sound = isinstance(found, Record)
        if start:
            self._move_to(self._at + 1)
            self._fill(CHUNK)
        elif is_sound:
            yield Unread(self._file, self._line, "the file is cut off")

    def _value(self) -> Record | Unread:
        line = self._line
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except (ValueError, RecursionError) as error:
                held = len(self._text) - self._at
                is_short = isinstance(error, json.JSONDecodeError) and "\n" not in self._text[error.pos :]
                if not (is_short and held < MAX_STREAMED_LINE and self._fill(2 * held + CHUNK)):
                    problem = _TOO_LONG if is_short and held >= MAX_STREAMED_LINE else _problem(error)
                    return self._skip(line, problem)
            else:
                is_bad = not self._text.isascii() and _BAD_BYTE.search(self._text, self._at, end)
                self._move_to(end)
                return Unread(self._file, line, _NOT_UTF8) if is_bad else Record(value, self._file, line)

    def _skip(self, line: int, problem: str) -> Unread:
        """To the next line that begins as this record's did."""
        mark, text = f"\n{self._indent}{{", self._text[self._at : self._at + CHUNK]
        while (found := self._text.find(mark, self._at)) < 0:
            self._move_to(max(len(self._text) - len(mark), self._at))
            if not self._fill(CHUNK):
                self._move_to(len(self._text))
                return Unread(self._file, line, f"{problem}, and the rest of the file is lost with it", text)
        self._move_to(found)
        return Unread(self._file, line, problem, text.partition(mark)[0])

    def _next_character(self) -> str:
        """Empty at the end of the file."""
        while (gap := _GAP.match(self._text, self._at)) and gap.end() == len(self._text):
            if not self._fill(len(gap[0]) + CHUNK):
                return ""
        if gap:
            self._indent = gap[0].rpartition("\n")[2] if "\n" in gap[0] else self._indent
            self._move_to(gap.end())
        return self._text[self._at]

    def _move_to(self, place: int) -> None:
        self._line += self._text.count("\n", self._at, place)
        self._at = place

    def _fill(self, size: int) -> bool:
        """Hold so many characters ahead. Whether any more were read."""
        if (lacking := size - (len(self._text) - self._at)) <= 0 or not (more := self._stream.read(lacking + CHUNK)):
            return False
        self._text, self._at = self._text[self._at :] + more, 0
        return True
