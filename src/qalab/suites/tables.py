"""Reads CSV, TSV and xlsx files as rows of text under a header."""

from __future__ import annotations

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from qalab.config.documents import Node
from qalab.config.files import MAX_FILE_BYTES, plain_lines, read_bytes, read_text
from qalab.core.errors import ConfigError

SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TITLE_ROWS = 100
_DELIMITERS = "\t;,|"
"""The rarest in a column's name comes first."""

Row = tuple[int, list[str]]
IsKnown = Callable[[str], bool]
MAX_UNNAMED_WIDTH = 100
MAX_ROWS = 2**20
"""As in Excel."""
MAX_PACKING = 200
_NUMBER_FORMAT = re.compile(r"(?P<sign>[$€£¥]?)(?P<groups>#,##)?(?P<digits>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")


class NoHeader(ConfigError):
    """No row names a known column. `found` is the row that looks most like a header."""

    def __init__(self, found: list[str], path: Path) -> None:
        super().__init__("the table has no header", path)
        self.found = found


def read_table(path: Path, is_known: IsKnown, *, every_sheet: bool = False) -> Iterator[Node]:
    """Each row's filled cells, by column. The header is the first row with a name that `is_known`.

    With `every_sheet`, a filled sheet that has no header is an error, and not passed over.
    """
    if path.suffix.lower() == ".xlsx":
        sheets: Iterable[Iterator[Row]] = read_sheets(path)
    else:
        sheets = [_csv_rows(path, is_known)]
    found: list[str] = []
    has_header = False
    for rows in sheets:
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
            if every_sheet and is_filled:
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


def read_sheets(path: Path) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """The numbered rows of each visible sheet."""
    with _reading(path), warnings.catch_warnings(action="ignore"):
        workbook = load_workbook(read_archive(path, "workbook"), read_only=True, data_only=True)
    with closing(workbook):
        yield from (_rows(sheet, path) for sheet in workbook.worksheets if sheet.sheet_state == "visible")


def read_archive(path: Path, what: str) -> BytesIO:
    """A zipped file, such as a workbook, that is within the limits once unpacked."""
    data = read_bytes(path, what)
    with ZipFile(BytesIO(data)) as archive:
        size = sum(part.file_size for part in archive.infolist())
    if size > MAX_FILE_BYTES:
        raise ConfigError(f"the {what} unpacks to more than the limit of {MAX_FILE_BYTES // 1024**2} MB", path)
    if size > MAX_PACKING * len(data):
        raise ConfigError(f"the {what} unpacks to more than the limit of {MAX_PACKING} times its size", path)
    return BytesIO(data)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ConfigError:
        raise
    except Exception as error:  # A damaged workbook fails in the zip, XML or cell reader, each in its own way.
        raise ConfigError(f"cannot read the workbook: {error}. Save it as .xlsx, with no password", path) from None


def _rows(sheet: Any, path: Path) -> Iterator[tuple[int, list[str]]]:
    width = min(sheet.max_column or 0, MAX_UNNAMED_WIDTH)
    sheet.reset_dimensions()  # Some programs state a size that is too small, which would drop rows.
    with _reading(path):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MAX_ROWS:
                raise ConfigError(f"a sheet has more than the limit of {MAX_ROWS:,} rows", path)
            texts = ["" if cell.value is None else _shown(cell.value, cell.number_format) for cell in cells]
            yield number, texts + [""] * (width - len(texts))  # A remark may stand beside the table.


def _shown(value: object, style: str) -> str:
    if isinstance(value, str):
        return plain_lines(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return f"{value.date()} {_shown(value.time(), style)}" if value.time() != time() else str(value.date())
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second or "ss" in style else "minutes")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds or "ss" in style else "")
    return _number(value, style) if isinstance(value, int | float) else str(value)


def _number(value: float, style: str) -> str:
    """A typed `007`, `1.10` or `15%` is kept as a number, and only its format has the spelling."""
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if not (shape := _NUMBER_FORMAT.fullmatch(re.sub(r'["\\]|_.', "", style.partition(";")[0]))):
        return f"{number:f}"
    places = len(shape["decimals"] or "")
    width = len(shape["digits"]) + places + bool(places)
    with localcontext(rounding=ROUND_HALF_UP):
        text = f"{abs(number) * (100 if shape['percent'] else 1):0{width}{',' if shape['groups'] else ''}.{places}f}"
    return f"{'-' if number < 0 else ''}{shape['sign']}{text}{shape['percent']}"
