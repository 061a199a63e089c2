"""Lays out a terminal report's texts and columns.

rich's own layout takes a fifteenth of a small run to import, and several times as long as this to draw a report.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import Self

from msgspec import Struct
from rich.cells import cell_len, chop_cells

from qalab.reports.console import printable

Paint = Callable[[str, str], str]
"""Gives a text a style, such as `bold red`."""

_NARROWEST_WRAPPED = 8


class Text:
    """A `plain` text with no control characters, and the style of each character in `styles`."""

    def __init__(self, plain: str = "", style: str = "") -> None:
        self.plain, self.styles = "", list[str]()
        self.append(plain, style)

    @classmethod
    def assemble(cls, *pieces: str | tuple[str, str]) -> Self:
        text = cls()
        for piece in pieces:
            text.append(*((piece,) if isinstance(piece, str) else piece))
        return text

    def append(self, plain: str, style: str = "") -> Self:
        self.plain += (plain := printable(plain).expandtabs())
        self.styles += [style] * len(plain)
        return self

    @property
    def width(self) -> int:
        return max(map(cell_len, self.plain.split("\n")))

    def wrapped(self, width: int, paint: Paint) -> Iterator[tuple[str, int]]:
        """Each line, with the cells that it fills."""
        offset = 0
        for paragraph in self.plain.split("\n"):
            for start, end in pairwise([0, *_breaks(paragraph, width), len(paragraph)]):
                line, pieces, reached = paragraph[start:end].rstrip(), [], 0
                for style, run in groupby(self.styles[offset + start : offset + start + len(line)]):
                    piece = line[reached : (reached := reached + len(list(run)))]
                    pieces.append(paint(piece, style) if style else piece)
                yield "".join(pieces), cell_len(line)
            offset += len(paragraph) + 1

    def lines(self, width: int, paint: Paint) -> Iterator[str]:
        return (line for line, _ in self.wrapped(width, paint))


def _breaks(paragraph: str, width: int) -> Iterator[int]:
    """Where its later lines start. Only a word that fits on no line is broken."""
    if cell_len(paragraph) <= width:
        return
    filled = 0
    for found in re.finditer(r"\s*\S+\s*", paragraph.rstrip()):
        start, word = found.start(), found[0].rstrip()
        spaces = cell_len(found[0][len(word) :])
        if filled + cell_len(word) > width:
            for piece in filter(None, chop_cells(word, width)) if cell_len(word) > width else [word]:
                if start:
                    yield start
                start, filled = start + len(piece), cell_len(piece) + spaces
        else:
            filled += cell_len(word) + spaces


class Column(Struct, frozen=True, kw_only=True):
    """It is as wide as its cells, from `least` to `most`. One that `is_kept` wraps only when no other has room left."""

    is_right: bool = False
    is_kept: bool = False
    least: int = 0
    most: int | None = None


class Grid:
    """Rows of texts in `columns`, which stand `gap` apart."""

    def __init__(self, columns: Sequence[Column], gap: int = 2) -> None:
        self._columns, self._gap = columns, gap
        self.rows: list[list[Text]] = []

    def add_row(self, *cells: str | Text) -> None:
        self.rows.append([Text(cell) if isinstance(cell, str) else cell for cell in cells])

    def lines(self, width: int, paint: Paint) -> Iterator[str]:
        widths = self._widths(width)
        for row in self.rows:
            cells = (cell.wrapped(room, paint) for cell, room in zip(row, widths, strict=False))
            for pieces in zip_longest(*cells, fillvalue=("", 0)):
                yield (" " * self._gap).join(
                    " " * (room - filled) + piece if column.is_right else piece + " " * (room - filled)
                    for (piece, filled), room, column in zip(pieces, widths, self._columns, strict=False)
                )

    def _widths(self, width: int) -> list[int]:
        """The widest columns give up what there is no room for."""
        widths = []
        for index, column in enumerate(self._columns):
            needed = max([column.least, *(cell.width for row in self.rows for cell in row[index : index + 1])])
            widths.append(min(needed, column.most or width))

        def gives_first(index: int) -> tuple[bool, int]:
            return not self._columns[index].is_kept and widths[index] > _NARROWEST_WRAPPED, widths[index]

        for _ in range(sum(widths) + self._gap * (len(widths) - 1) - width):
            widest = max(range(len(widths)), key=gives_first)
            widths[widest] = max(widths[widest] - 1, 1)
        return widths


class Indented(Struct, frozen=True):
    part: Part

    def lines(self, width: int, paint: Paint) -> Iterator[str]:
        return (f"  {line}" for line in self.part.lines(max(width - 2, 1), paint))


Part = Text | Grid | Indented


def laid_out(parts: Iterable[Part | str], width: int, paint: Paint) -> Iterator[str]:
    """The text of each part, with its line ends."""
    for part in parts:
        lines = (Text(part) if isinstance(part, str) else part).lines(width, paint)
        yield "".join(f"{line.rstrip()}\n" for line in lines)
