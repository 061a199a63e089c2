"""Reads an xlsx workbook's cells as the text that a spreadsheet shows. openpyxl is slow to import, so this waits."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from qalab.config.files import plain_lines, read_archive
from qalab.core.errors import ConfigError

MAX_UNNAMED_WIDTH = 100
MAX_ROWS = 2**20
"""As in Excel."""
_NUMBER_FORMAT = re.compile(r"(?P<sign>[$€£¥]?)(?P<groups>#,##)?(?P<digits>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")


def read_sheets(path: Path) -> Iterator[tuple[bool, Iterator[tuple[int, list[str]]]]]:
    """Of each sheet, whether it is hidden, and its numbered rows."""
    with _reading(path), warnings.catch_warnings(action="ignore"):
        workbook = load_workbook(read_archive(path, "workbook"), read_only=True, data_only=True)
    with closing(workbook):
        yield from ((sheet.sheet_state != "visible", _rows(sheet, path)) for sheet in workbook.worksheets)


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
    width = len(shape["digits"]) + (places + 1 if places else 0)
    with localcontext(rounding=ROUND_HALF_UP):
        text = f"{abs(number) * (100 if shape['percent'] else 1):0{width}{',' if shape['groups'] else ''}.{places}f}"
    return f"{'-' if number < 0 else ''}{shape['sign']}{text}{shape['percent']}"
