"""Reads the rows of case files."""

from __future__ import annotations

import ast
import contextlib
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qalab.config.documents import Node, read_document, read_json_lines
from qalab.config.files import read_text
from qalab.config.parsing import parse_json, parse_yaml
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json
from qalab.suites import tables
from qalab.suites.columns import FIELDS, INPUTS, Columns, no_input, plain
from qalab.suites.dialogues import adopt

SUFFIXES = (*tables.SUFFIXES, ".jsonl", ".ndjson", ".json", ".yaml", ".yml")
_STRUCTURED = ("checks", "turns", "messages", "tool_results", "metadata", "vars", "state", "faults")
_WORDS = ("id", "category", "origin", "repeat", "min_score", "trace", "expected_intent", "should_escalate")
_SEPARATORS = {
    "tags": "[,;]",
    "expected_doc_ids": "[,;|\n]",
    "tools_called": "[,;]",
    "expected_tools": "[,;]",
    "required_facts": "[;|\n]",
    "forbidden_claims": "[;|\n]",
}
"""Between the items of a list in a cell. A fact may hold a comma."""
_FOREIGN = ("turns", "tools_called", "expected_tools")
_DEEPEVAL = frozenset({"retrievalcontext", "actualoutput", "expectedoutput", "expectedoutcome"})
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ARRAY = re.compile(rf"\[(?:\s*(?:{_QUOTED}))+\s*\]")
"""numpy, and so ragas, writes no commas between texts. Python would join them into one."""
_CHAT = re.compile(r"""\s*\[\s*\{\s*["'](role|content|type)["']""")


def read_rows(path: Path, columns: Columns | None = None) -> Iterator[Node]:
    """Each row as a case entry, with the columns that fill no field moved into its metadata."""
    columns, suffix = columns or Columns(), path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ConfigError(f"cannot read cases from a {path.suffix!r} file. Use one of {', '.join(SUFFIXES)}", path)
    if is_table := suffix in tables.SUFFIXES:
        rows = tables.read_table(path, columns.is_input)
    elif suffix in (".jsonl", ".ndjson") or has_row_lines(path):
        rows = read_json_lines(path, "case file")
    else:
        rows = _listed(read_document(path, "case file"), columns)
    names: Counter[str] = Counter()
    row = None
    try:
        for row in rows:
            yield _entry(row, columns, is_table, names)
    except tables.NoHeader as error:
        raise ConfigError(no_input(error.found), path) from None
    except ConfigError as error:
        raise (error if error.file or row is None else row.error(error.problem)) from None
    if row is None:
        raise ConfigError("the case file holds no cases", path)
    columns.end_file(path)


def has_row_lines(path: Path) -> bool:
    """Hugging Face's `to_json` writes JSON Lines, whatever the file's name."""
    first = read_text(path, "case file").split("\n", 2)[:2] if path.suffix.lower() == ".json" else []
    return len(first) == 2 and all(isinstance(as_json(line), dict) for line in first)


def _listed(root: Node, columns: Columns) -> Iterator[Node]:
    """The rows are a list, or lists under keys of any name, or one list for each column."""
    if not isinstance(root.value, dict):
        return root.items()
    if "cases" in root.value:
        return root.child("cases").items()
    # pandas writes each column as a mapping of row numbers.
    numbered = {k: list(v.values()) for k, v in root.value.items() if isinstance(v, dict) and "".join(v).isdecimal()}
    lists = {key: value for key, value in (root.value | numbered).items() if isinstance(value, list) and value}
    if len(lists) == len(root.value) > 1 and any(map(columns.is_input, lists)) and "turns" not in lists:
        if len(set(map(len, lists.values()))) > 1:
            raise root.error("the columns differ in length")
        rows = zip(*lists.values(), strict=True)
        return (Node(dict(zip(lists, row, strict=True)), root.file) for row in rows)
    if any(not isinstance(root.value[key], list) or key in FIELDS for key in filter(columns.is_input, root.value)):
        return root.items()
    keys = [key for key, value in lists.items() if isinstance(value[0], dict)]
    keys = [key for key in keys if any(map(columns.is_input, _unwrapped(lists[key][0], columns)))] or keys
    return (row for key in keys for row in root.child(key).items()) if keys else root.items()


def _unwrapped(row: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """ragas keeps an annotated sample under `metric_input`, and others under a key of their own."""
    if not any(map(columns.is_input, row)):
        for key, value in row.items():
            if isinstance(value, dict) and any(map(columns.is_input, value)):
                return {name: item for name, item in row.items() if name != key} | value
    return row


def _entry(row: Node, columns: Columns, is_table: bool, names: Counter[str]) -> Node:
    if not isinstance(row.value, dict):
        raise row.error("expected a case: a mapping with 'input' and its other fields")
    cells = row.value
    if not is_table:
        cells = {name: value for name, value in _unwrapped(cells, columns).items() if value is not None}
    plan = columns.plan(tuple(cells))
    is_dialogue = bool([name for name in plan if plan[name] in ("turns", "messages") and cells[name] not in ([], "[]")])
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for name, value in cells.items():
        field = plan.get(name)
        if field == "expected" and isinstance(value, str) and plain(name) == "groundtruths":
            value = _as_list(value) or value
        is_foreign = field == "trace" and isinstance(value, dict)  # deepeval's own spans.
        # A `state` may as well be California.
        is_foreign |= field in ("state", "faults") and not (isinstance(value, dict) or ":" in str(value))
        # Beside a conversation, a `scenario` or an `answer` only describes it.
        if field is None or is_foreign or (is_dialogue and field in ("input", "response") and plain(name) != field):
            others[name] = value
        elif field == "turns" and not is_dialogue:
            continue
        elif field == "context" and isinstance(value, str):
            fields[field] = _context(value, is_table or name != field, cells)
        elif isinstance(value, str) and (is_table or field in ("turns", "tools_called", "expected_tools")):
            fields[field] = _cell(field, value, row.file)
        elif field == "expected" and isinstance(value, list) and plain(name) in ("target", "ideal", "groundtruths"):
            fields[field], others[name] = next(iter(value), None), value
        else:
            fields[field] = value
        if field == "id" and isinstance(value, str) and plain(name) == "name" and "repeat" not in cells:
            names[value] += 1  # Unlike ids, names need not differ.
            fields[field] = value if names[value] == 1 else f"{value}-{names[value]}"
    if fields.keys().isdisjoint(INPUTS):
        raise row.error("the row's input is empty" if is_table else no_input(row.value))
    if not (isinstance(fields.get("input"), str) and fields.keys().isdisjoint(_FOREIGN)):
        adopt(fields)
    if others:
        own = fields.get("metadata") or {}
        fields["metadata"] = others | (own if isinstance(own, dict) else {"metadata": own})
    return row.holding(fields)


def _context(text: str, may_be_list: bool, cells: dict[str, Any]) -> Any:
    if may_be_list and (texts := _as_list(text)) is not None:
        return texts
    return text if "|" not in text or _DEEPEVAL.isdisjoint(map(plain, cells)) else text.split("|")


def _cell(field: str, cell: str, path: Path) -> Any:
    """Cells stay text, except in the columns that hold lists and mappings."""
    if field in _STRUCTURED:
        with contextlib.suppress(ConfigError):  # YAML has no way to read JSON's escape for an emoji.
            return parse_json(cell, path)
        try:
            return _without_lines(parse_yaml(cell, path))
        except ConfigError as error:
            raise ConfigError(f"{field}: {error.problem}") from None
    if field in _SEPARATORS:
        listed = _as_list(cell)
        return list(filter(None, map(str.strip, re.split(_SEPARATORS[field], cell)))) if listed is None else listed
    if field == "input" and _CHAT.match(cell):
        return _as_list(cell) or cell
    return cell.strip() if field in _WORDS else cell


def _as_list(cell: str) -> Any:
    """A list as JSON or pandas writes it. Text may start with a bracket too, as "[1] Fees" does."""
    if (text := cell.strip()).startswith("["):
        with contextlib.suppress(ConfigError):
            return parse_json(text, Path())
        unreadable = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with contextlib.suppress(*unreadable), warnings.catch_warnings(action="ignore"):
            if _ARRAY.fullmatch(text):
                return list(map(ast.literal_eval, re.findall(_QUOTED, text)))
            return ast.literal_eval(text)
    return None


def _without_lines(value: Any) -> Any:
    """Lines within a cell are not the file's."""
    if isinstance(value, dict):
        return {key: _without_lines(item) for key, item in value.items()}
    return [_without_lines(item) for item in value] if isinstance(value, list) else value
