"""Reads the rows of case files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qalab.checks.expected_date import REWRITTEN, may_be_rewritten
from qalab.config.documents import Node, read_document, read_json_lines
from qalab.config.files import read_text
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json, items
from qalab.messages.logs import with_messages
from qalab.messages.reading import is_conversation
from qalab.suites import adk, expectations, tables
from qalab.suites.cells import ERRORS, read_cell, read_context
from qalab.suites.columns import FIELDS, INPUTS, Columns, no_input, plain
from qalab.suites.dialogues import adopt

SUFFIXES = (*tables.SUFFIXES, ".jsonl", ".ndjson", ".json", ".yaml", ".yml")
_TEXTS = frozenset({"input", "expected", "response"})
_DIALOGUES = frozenset({"turns", "messages"})
_FOREIGN = ("turns", "tools_called", "expected_tools", "reference_tool_calls")


def read_rows(path: Path, columns: Columns | None = None) -> Iterator[Node]:
    """Each row as a case entry, with the columns that fill no field moved into its metadata."""
    columns, suffix = columns or Columns(), path.suffix.lower()
    if suffix == ".eval":
        raise ConfigError("Inspect's .eval files are compressed. Write this one as JSON with 'inspect log dump'", path)
    if suffix not in SUFFIXES:
        raise ConfigError(f"cannot read cases from a {path.suffix!r} file. Use one of {', '.join(SUFFIXES)}", path)
    if is_table := suffix in tables.SUFFIXES:
        rows = tables.read_table(path, lambda name: columns.is_input(name) or name == "instruction")
    elif suffix in (".jsonl", ".ndjson") or has_row_lines(path):
        rows = read_json_lines(path, "case file")
    else:
        rows = _listed(read_document(path, "case file"), columns)
    names: Counter[str] = Counter()
    row = None
    try:
        for row in rows:
            yield read_entry(row, columns, is_table, names)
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
    if is_conversation(root.value) and not any(map(columns.is_input, root.value[0])):
        return iter([root])
    if not isinstance(root.value, dict):
        older = adk.as_eval_cases(root.value, root.file)
        return root.items() if older is None else (Node(row, root.file) for row in older)
    if "cases" in root.value:
        cases, shared = root.child("cases").items(), items(root.value, "evaluators")
        return (_with_evaluators(row, shared) for row in cases) if shared else cases
    if with_messages(root.value) is not root.value:
        return iter([root])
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


def _with_evaluators(row: Node, shared: list[Any]) -> Node:
    """pydantic-evals applies a data set's own to every case."""
    if not isinstance(row.value, dict):
        return row
    return row.holding(row.value | {"evaluators": [*items(row.value, "evaluators"), *shared]})


def _unwrapped(row: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """ragas keeps an annotated sample under `metric_input`, and others under a key of their own."""
    if not any(map(columns.is_input, row)):
        for key, value in row.items():
            if isinstance(value, dict) and any(map(columns.is_input, value)):
                return {name: item for name, item in row.items() if name != key} | value
    return row


def read_entry(row: Node, columns: Columns, is_table: bool, names: Counter[str]) -> Node:
    cells = {"messages": row.value} if is_conversation(row.value) else row.value
    if not isinstance(cells, dict):
        raise row.error("expected a case: a mapping with 'input' and its other fields")
    if (logged := with_messages(cells)) is not cells and not any(map(columns.is_chosen, cells.keys() - logged)):
        cells = logged
    if not is_table:
        cells = {name: value for name, value in _unwrapped(cells, columns).items() if value is not None}
    if "instruction" in cells:
        cells = _from_alpaca(cells, columns)
    plan = columns.plan(tuple(cells))
    is_dialogue = not _DIALOGUES.isdisjoint(plan.values()) and any(
        plan[name] in _DIALOGUES and cells[name] not in ([], "[]") for name in plan
    )
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    answers_column, broken = "", {}
    for name, value in cells.items():
        field = plan.get(name)
        if field == "expected":
            answers_column = name
        if field in _TEXTS and not is_dialogue and isinstance(value, str) and value[:1].isalnum():
            fields[field] = value  # Most cells, which none of what follows would change.
            continue
        is_foreign = field == "trace" and isinstance(value, dict)  # deepeval's own spans.
        # A `state` may as well be California.
        is_foreign |= field in ("state", "faults") and not (isinstance(value, dict) or ":" in str(value))
        # Beside a conversation, a `scenario` or an `answer` only describes it.
        if field is None or is_foreign or (is_dialogue and field in ("input", "response") and plain(name) != field):
            others[name] = value
        elif field == "turns" and not is_dialogue:
            continue
        elif isinstance(value, str) and value in ERRORS and (is_table or field == "expected"):
            broken[field] = f"the column {name} holds {value}, a spreadsheet's error"
        elif field == "context" and isinstance(value, str):
            fields[field] = read_context(value, is_table or name != field, cells)
        elif isinstance(value, str) and (is_table or field in _FOREIGN):
            fields[field] = read_cell(field, value, row.file)
        else:
            fields[field] = value
        if field == "id" and isinstance(value, str) and plain(name) == "name" and "repeat" not in cells:
            names[value] += 1  # Unlike ids, names need not differ.
            fields[field] = value if names[value] == 1 else f"{value}-{names[value]}"
    for field, problem in broken.items():
        if field in ("input", "context", "vars", "system_note", "turns", "messages"):
            raise row.error(f"{problem}. Mend the cell, or delete the row")
        if field not in ("id", "tags", "category", "metadata"):
            expectations.drop(fields, problem)
    if fields.keys().isdisjoint(INPUTS):
        raise row.error("the row's input is empty" if is_table else no_input(row.value))
    if not (isinstance(fields.get("input"), str) and fields.keys().isdisjoint(_FOREIGN)):
        adk.adopt_eval_case(fields, row.file)
        adopt(fields)
    if fields.get("input") == "" and fields.keys().isdisjoint(("response", "messages", "trace", "vars", "checks")):
        raise row.error(f"the row's input is empty. Its columns are: {', '.join(cells)[:300]}")
    answer = fields.get("expected")
    if answers_column and answer is not None and (not isinstance(answer, str) or answer.startswith(("[", "{"))):
        expectations.read_answers(fields, answers_column)
    if is_table and isinstance(answer, str) and may_be_rewritten(answer, row.file):
        others[REWRITTEN] = True
    if others:
        if expectations.holds_expectations(tuple(others)):
            expectations.add_expectations(fields, others)
        own = fields.get("metadata") or {}
        fields["metadata"] = others | (own if isinstance(own, dict) else {"metadata": own})
    return row.holding(fields)


def _from_alpaca(cells: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """Alpaca's question is its `instruction`, with an `input` that is often empty, and its answer is `output`."""
    plan = columns.plan(tuple(cells))
    asking = [name for name in plan if plan[name] in ("input", "turns", "messages")]
    texts = [cells["instruction"], cells.get("input", "")]
    if "instruction" in plan or asking not in ([], ["input"]) or not all(isinstance(text, str) for text in texts):
        return cells
    if "output" not in cells and texts[1]:  # Then it may be a remark beside the question.
        return cells
    renamed = {"output": "expected"} if "output" not in plan and "expected" not in plan.values() else {}
    rest = {renamed.get(name, name): value for name, value in cells.items() if name != "instruction"}
    return rest | {"input": "\n\n".join(filter(str.strip, texts))}
