"""The rows of a promptfoo CSV or xlsx file, as tests."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from qalab.config.documents import Node
from qalab.config.resources import packaged_yaml
from qalab.core.codec import as_text
from qalab.core.errors import unknown
from qalab.runtime.scripts import is_python, script_file
from qalab.suites.tables import NoHeader, read_table

_TYPED = re.compile(
    r"(not-)?([a-z0-9-]+(?::(?:cosine|dot|euclidean)|(?<=trajectory):[a-z-]+)?)(?:\(([\d.]+)\))?(?::(.*))?", re.S
)
_SHORT_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_KEYS = {"__description": "description", "__provideroutput": "providerOutput", "__threshold": "threshold"}
_OTHER_COLUMNS = ("__expected", "__prefix", "__suffix", "__metric", "__metadata:KEY", "__config:__expected:threshold")


def read_sheet(path: Path, variables: Collection[str]) -> Iterator[Node]:
    """`variables` are those that the prompts read. They tell the header from a title, and may be in another case."""
    spelling = {_loosely(name): name for name in variables}
    try:
        rows = list(read_table(path, lambda name: name.startswith("__") or _loosely(name) in spelling))
    except NoHeader:
        rows = list(read_table(path, bool))
    blanks = {name: "" for row in rows for name in row.value if not name.startswith("_")}
    for row in rows:
        test = as_test(row)
        test["vars"] = blanks | test["vars"]
        for name, cell in list(test["vars"].items()):
            if name not in variables and (meant := spelling.get(_loosely(name))) and meant not in test["vars"]:
                test["vars"][meant] = cell
                del test["vars"][name]
        yield Node(test, path, row.line)


def _loosely(name: str) -> str:
    return "_".join(name.casefold().split())


def as_test(row: Node) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "metadata": {}, "options": {}}
    assertions: dict[str, dict[str, Any]] = {}
    thresholds = {}
    for column, cell in row.value.items():
        name = column.lower()
        if name.startswith("__expected"):
            assertions[name] = _assertion(as_text(cell).strip())
        elif name in _KEYS:
            test[_KEYS[name]] = cell
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        elif name.startswith("__metadata:") or name == "__metric":
            key = column.partition(":")[2] or "metric"
            listed = [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", as_text(cell))]
            test["metadata"][key.removesuffix("[]")] = listed if key.endswith("[]") else cell
        elif setting := re.fullmatch(r"__config:(__expected\d*):threshold", name):
            thresholds[setting[1]] = cell
        elif name.startswith(("__", "_expected")):
            if name.startswith("__config") or get_close_matches(name, [*_KEYS, *_OTHER_COLUMNS], cutoff=0.7):
                raise row.error(unknown("column", column, [*_KEYS, *_OTHER_COLUMNS]))
            test["metadata"][column] = cell
        else:
            test["vars"][column] = cell
    for name, threshold in thresholds.items():
        first = "__expected1" if name == "__expected" else name.removesuffix("1")
        assertions.get(name, assertions.get(first, {}))["threshold"] = threshold
    return test | {"assert": list(assertions.values())}


def _assertion(cell: str) -> dict[str, Any]:
    """Any text that does not start with a type is what the output equals."""
    if script_file(cell):
        return {"type": "python" if is_python(cell) else "javascript", "value": cell}
    types = packaged_yaml("qalab.importers.promptfoo", "types.yaml")
    found = _TYPED.fullmatch(cell)
    if not found or (found[2] not in types and not (found[2] in _SHORT_NAMES and found[4])):
        return {"type": "equals", "value": cell}
    negation, kind, threshold, value = found.groups()
    assertion = {"type": (negation or "") + _SHORT_NAMES.get(kind, kind), "value": (value or "").strip() or None}
    if kind == "equals":
        assertion["value"] = assertion["value"] or ""
    return assertion | {"threshold": threshold or {"rouge-n": 0.75, "similar": 0.8}.get(kind)}
