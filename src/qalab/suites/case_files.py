"""Reads the rows of case files."""

from __future__ import annotations

import contextlib
import csv
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from qalab.core.errors import ConfigError, unknown
from qalab.runtime.documents import Node, parse_json, parse_yaml, read_document
from qalab.runtime.files import read_lines, read_text
from qalab.suites.forms import CaseForm

FIELDS = frozenset(CaseForm.__pydantic_fields__)
_INPUTS = ("input", "turns", "messages", "response")
_HEADER = re.compile(rf"""^(?:.*([,;\t]))?[ "\xa0]*(?:{"|".join(_INPUTS)})[ "\xa0]*(?:([,;\t]).*)?$""", re.I | re.M)
"""The row that names a column of input, and the delimiter on either side of that name."""
# Kept as metadata, these would silently leave a case without its checks.
_MEANT_CHECKS = frozenset({"check", "cheks", "chekcs", "chceks", "checs", "assert", "asserts", "assertions"})
_STRUCTURED = ("checks", "turns", "messages", "tool_results", "metadata")


def read_rows(path: Path) -> Iterator[Node]:
    """Each row as a case entry, with the columns that are not fields moved into its metadata."""
    readers = {".csv": _table, ".tsv": _table, ".jsonl": _lines, ".ndjson": _lines}
    readers |= dict.fromkeys((".json", ".yaml", ".yml"), _document)
    reader = readers.get(path.suffix.lower())
    if reader is None:
        raise ConfigError(f"cannot read cases from a {path.suffix!r} file. Use one of {', '.join(readers)}", path)
    row = None
    for row in reader(path):
        yield _with_metadata(row)
    if row is None:
        raise ConfigError("the case file holds no cases", path)


def _field(column: str) -> str:
    name = column.strip().lower().replace(" ", "_")
    return name if name in FIELDS else column.strip()


def _with_metadata(row: Node) -> Node:
    if not isinstance(row.value, dict):
        raise row.error("expected a case: a mapping with 'input' and its other fields")
    if FIELDS.issuperset(row.value):
        return row
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for column, value in row.value.items():
        if column.strip().lower() in _MEANT_CHECKS:
            raise row.child(column).error(unknown("column", column, ["checks"]))
        (fields if _field(column) in FIELDS else others)[_field(column)] = value
    if not any(name in fields for name in _INPUTS):
        raise row.error(f"the case has no 'input'. Its fields are: {', '.join(row.value)}")
    own = fields.pop("metadata", None) or {}
    return Node(
        fields | {"metadata": others | (own if isinstance(own, dict) else {"metadata": own})}, row.file, row.line
    )


def _document(path: Path) -> Iterator[Node]:
    root = read_document(path, "case file")
    return (root.child("cases") if isinstance(root.value, dict) and "cases" in root.value else root).items()


def _lines(path: Path) -> Iterator[Node]:
    for number, line in enumerate(read_lines(path, "case file"), 1):
        if line.strip():
            yield Node(parse_json(line, path, number), path, number)


def _table(path: Path) -> Iterator[Node]:
    text = read_text(path, "case file")
    header = _HEADER.search(text)
    if header is None:
        found = next((line.strip() for line in text.split("\n") if line.strip()), "nothing")
        raise ConfigError(f"no column is named 'input'. The first row holds: {found[:200]}", path)
    delimiter = header[1] or header[2] or ("\t" if path.suffix.lower() == ".tsv" else ",")
    # Where the header has a space after each delimiter, the space belongs to the delimiter and not to the cell.
    padded = 0 < header[0].count(f"{delimiter} ") == header[0].count(delimiter)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    skipped = text.count("\n", 0, header.start())
    rows = csv.reader(StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = skipped + 1
    try:
        columns = [_field(column) for column in next(rows)]
        if twice := next((column for column in columns if column and columns.count(column) > 1), None):
            raise ConfigError(f"two columns are named {twice!r}", path, line)
        line = skipped + rows.line_num + 1
        for cells in rows:
            if any(cell.strip() for cell in cells[len(columns) :]):
                problem = f"the row has {len(cells)} cells, but the header has {len(columns)}"
                raise ConfigError(f"{problem}. Put quotes round a cell that holds {delimiter!r}", path, line)
            row = {
                name: _cell(name, cell, path, line) for name, cell in zip(columns, cells, strict=False) if cell.strip()
            }
            if row:
                yield Node(row, path, line)
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"not valid CSV: {error}. Look for a quote that is not closed", path, line) from None


def _cell(column: str, cell: str, path: Path, line: int) -> Any:
    """Cells stay text, except in the columns that hold lists and mappings."""
    if column in _STRUCTURED:
        with contextlib.suppress(ConfigError):  # YAML has no way to read JSON's escape for an emoji.
            return parse_json(cell, path)
        try:
            return _without_lines(parse_yaml(cell, path))
        except ConfigError as error:
            raise ConfigError(f"{column}: {error.problem}", path, line) from None
    if column in ("context", "tags") and cell.lstrip().startswith("["):
        with contextlib.suppress(ConfigError):  # Text may start with a bracket too, as "[1] Fees" does.
            return parse_json(cell, path)
    if column == "tags":
        return [tag.strip() for tag in re.split("[,;]", cell) if tag.strip()]
    return cell.strip() if column in ("id", "category", "origin", "repeat") else cell


def _without_lines(value: Any) -> Any:
    """Lines within a cell are not the file's."""
    if isinstance(value, dict):
        return {key: _without_lines(item) for key, item in value.items()}
    return [_without_lines(item) for item in value] if isinstance(value, list) else value
