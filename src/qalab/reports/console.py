"""Puts users' and agents' text on a terminal as text, never as markup, escape codes or CI commands."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TextIO, cast

from qalab.config.settings import known_secrets
from qalab.runtime.ci_commands import without_commands, without_commands_in_json
from qalab.runtime.redaction import Redactor

if TYPE_CHECKING:
    from rich.console import Console

    from qalab.reports.layout import Paint

WIDTH_OF_A_FILE = 110
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One character for one, so that offsets into the text still hold."""
    return _CONTROLS.sub(lambda match: " " if match[0] == "\r" else "\ufffd", text)


def commandless(stream: TextIO, *, is_json: bool = False) -> TextIO:
    """The stream, for text that has its final line breaks. JSON keeps its meaning."""
    return cast(TextIO, _Filtered(stream, without_commands_in_json if is_json else without_commands))


class _Filtered:
    def __init__(self, stream: TextIO, change: Callable[[str], str]) -> None:
        self._stream, self._change = stream, change

    def write(self, text: str) -> int:
        self._stream.write(self._change(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def open_console(stream: TextIO) -> Console:
    from rich.console import Console

    width = None if stream.isatty() else WIDTH_OF_A_FILE
    return Console(file=commandless(stream), markup=False, highlight=False, emoji=False, width=width)


def width_and_paint(stream: TextIO) -> tuple[int, Paint]:
    """rich says what a terminal can show, and whether the user wants colours. A file or a pipe needs none of it."""
    if not stream.isatty() and os.environ.keys().isdisjoint(("FORCE_COLOR", "TTY_COMPATIBLE")):
        return WIDTH_OF_A_FILE, lambda text, style: text
    console = open_console(stream)

    def paint(text: str, style: str) -> str:
        with console.capture() as drawn:
            console.out(text, style=style, end="")
        return drawn.get()

    return console.width, paint


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def dollars(amount: float) -> str:
    """A small amount keeps two digits, so that it does not read as free."""
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.{1 - math.floor(math.log10(amount))}f}"


def one_line(text: str, limit: int = 200) -> str:
    """Printable, with single spaces, and an ellipsis where it was cut."""
    line = " ".join(printable(text[: limit * 8]).split())
    return line if len(line) <= limit and len(text) <= limit * 8 else f"{line[: limit - 1].rstrip()}…"


def safe_to_show(message: str) -> str:
    """A message, where no run's redactor is at hand."""
    return without_commands(printable(Redactor(known_secrets()).text(message)))
