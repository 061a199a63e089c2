"""Draws labs' sections on a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich import table
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from qalab.core.section import Block, Link, Listing, Paragraph, Section, Table
from qalab.reports.console import one_line, printable
from qalab.reports.trial_view import STYLES

ROWS_SHOWN = 30
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def draw_sections(sections: Iterable[Section], *, show_all: bool) -> Iterator[RenderableType]:
    for section in sections:
        if section.blocks:
            yield from ("", Text(one_line(section.title), "bold"))
        for block in section.blocks:
            yield Padding(_block(block, show_all), (0, 0, 0, 2))


def _block(block: Block, show_all: bool) -> RenderableType:
    match block:
        case Paragraph():
            return Text(printable(block.text), f"bold {STYLES[block.outcome]}" if block.outcome else "")
        case Link():
            return Text(printable(f"{block.label}: {block.url}"), overflow="fold")
        case Listing():
            styles = _DIFF_STYLES if block.language == "diff" else {}
            lines = (Text(line, styles.get(line[:1], "")) for line in printable(block.text).splitlines())
            return Text("\n", overflow="fold").join(lines)
        case Table():
            return _table(block, block.rows if show_all else block.rows[:ROWS_SHOWN])


def _table(block: Table, shown: tuple[tuple[str, ...], ...]) -> table.Table:
    left_out = len(block.rows) - len(shown)
    caption = f"… and {left_out:,} more. --all shows them." if left_out else None
    drawn = table.Table(box=None, pad_edge=False, header_style="dim", caption=caption, caption_justify="left")
    for column in block.columns:
        drawn.add_column(one_line(column), overflow="fold")
    for row in shown:
        drawn.add_row(*(one_line(cell, 400) for cell in row))
    return drawn
