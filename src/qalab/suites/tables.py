"""Reads CSV, TSV and xlsx files as rows of text under a header."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from io import StringIO
from itertools import islice
from pathlib import Path

from qalab.config.documents import Node
from qalab.config.files import read_text
from qalab.core.errors import ConfigError

SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TITLE_ROWS = 100
_DELIMITERS = "\t;,|"
"""The rarest in a column's name comes first."""

Row = tuple[int, list[str]]
IsKnown = Callable[[str], bool]


class NoHeader(ConfigError):
    """No row names a known column. `found` is the row that looks most like a header."""

    def __init__(self, found: list[str], path: Path) -> None:
        super().__init__("the table has no header", path)
        self.found = found


def read_table(path: Path, is_known: IsKnown, *, every_sheet: bool = False) -> Iterator[Node]:
    """Each row's filled cells, by column. The header is the first row with a name that `is_known`.

    With `every_sheet`, hidden sheets are read too, and a visible one that is filled but has no header is an error.
    """
    if path.suffix.lower() == ".xlsx":
        from qalab.suites.workbooks import read_sheets

        sheets: Iterable[tuple[bool, Iterator[Row]]] = read_sheets(path)
    else:
        sheets = [(False, _csv_rows(path, is_known))]
    found: list[str] = []
    has_header = False
    for is_hidden, rows in sheets:
        if is_hidden and not every_sheet:
            continue
        is_filled = False
        for line, cells in islice(rows, MAX_TITLE_ROWS):
            names = [cell.strip() for cell in cells]
            if any(map(is_known, names)):
                has_header = True
                yield from _under(names, line, rows, path)
                break
            found = max(found, list(filter(None, names)), key=len)
            is_filled = is_filled or any(names)
        else:
            if every_sheet and is_filled and not is_hidden:
                raise NoHeader(found, path)
    if not has_header:
        raise NoHeader(found, path)


def _under(names: list[str], header_line: int, rows: Iterator[Row], path: Path) -> Iterator[Node]:
    seen: set[str] = set()
    for name in filter(None, names):
        if name.casefold() in seen:
            raise ConfigError(f"two columns are named {name.casefold()!r}", path, header_line)
        seen.add(name.casefold())
    width = len(names)
    columns = [name or f"column {index}" for index, name in enumerate(names, 1)]
    for line, cells in rows:
        if len(cells) > width and any(cell.strip() for cell in cells[width:]):
            problem = f"the row has {len(cells)} cells, but the header has {width}"
            raise ConfigError(f"{problem}. Name every column, and quote a cell that holds the delimiter", path, line)
        if width > 1 and cells == names:  # The header again, as where files were joined.
            continue
        if row := {name: cell for name, cell in zip(columns, cells, strict=False) if cell.strip()}:
            yield Node(row, path, line)


def _csv_rows(path: Path, is_known: IsKnown) -> Iterator[Row]:
    text = read_text(path, "case file")
    if text.startswith("```"):
        raise ConfigError("the table is inside a code fence. Remove the fence", path, 1)
    lines = text.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    named = (line for line in lines if any(is_known(cell.strip().strip('"')) for cell in re.split("[\t;,|]", line)))
    header = next(named, None) or max(lines[:5], key=lambda line: sum(map(line.count, _DELIMITERS)))
    # Only the header is sniffed: cells hold prose, whose commas and quotes mislead.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        dialect = sniffer.sniff(header[:1000].replace('"', "").replace("'", ""), _DELIMITERS)
    except csv.Error:  # One column.
        dialect = csv.excel_tab if path.suffix.lower() == ".tsv" else csv.excel
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    rows = csv.reader(
        StringIO(text), delimiter=dialect.delimiter, skipinitialspace=dialect.skipinitialspace, strict=True
    )
    line = 1
    try:
        for cells in rows:
            yield line, cells
            line = rows.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"not valid CSV: {error}. Look for a quote that is not closed", path, line) from None
