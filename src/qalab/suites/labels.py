"""Reads a labels file: a case file with a column of labels."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qalab.config.documents import Node
from qalab.core.codec import as_text
from qalab.suites.case_files import read_rows
from qalab.suites.columns import Columns, plain

_YES_OR_NO = dict.fromkeys("pass passed good correct true yes y 1 1.0".split(), True)
_YES_OR_NO |= dict.fromkeys("fail failed bad incorrect false no n 0 0.0".split(), False)
UNSURE = ("", "?", "-", "n/a", "na", "nan", "skip", "unsure")
_FALLBACKS = {
    "input": ("instruction", "case", "id"),  # A label for a stored trial needs no more than the name of its case.
    "response": ("reply", "output", "output1"),
}


class _LabelColumns(Columns):
    """The column that the user names as the `label` is one, even under the name of a field, such as `expected`."""

    def __init__(self, label: str | None) -> None:
        super().__init__()
        self._label = plain(label or "")

    def is_input(self, name: str) -> bool:
        return super().is_input(name) or any(plain(name) in names for names in _FALLBACKS.values())

    def plan(self, names: tuple[str, ...]) -> dict[str, str]:
        plan = dict(super().plan(tuple(name for name in names if plain(name) != self._label)))
        is_bare = {"response", "messages", "turns", "trace"}.isdisjoint(plan.values())
        for field, others in _FALLBACKS.items():
            found = (name for other in others for name in names if plain(name) == other)
            if field not in plan.values() and (name := next(found, None)) and (is_bare or plain(name) == others[0]):
                plan[name] = field
        return plan


def labelled_rows(path: Path, label: str | None) -> Iterator[Node]:
    return read_rows(path, _LabelColumns(label))


def cell(row: Node, *names: str) -> Any:
    """The first of these columns that the row fills, of those that are no field of a case. Else None."""
    cells = {plain(name): value for name, value in (row.value.get("metadata") or {}).items()}
    return next((cells[plain(name)] for name in names if plain(name) in cells), None)


def word(row: Node, *names: str) -> str:
    return "" if (value := cell(row, *names)) is None else as_text(value).strip()


def yes_or_no(row: Node, *names: str) -> bool | None:
    """None for a cell that is empty, or says that the labeller could not tell."""
    spelling = word(row, *names)
    if spelling.lower() not in (*UNSURE, *_YES_OR_NO):
        column = next(name for name in names if cell(row, name) is not None)
        raise row.error(
            f"{column}: expected pass or fail (or good/bad, yes/no, true/false, 1/0), not {spelling[:40]!r}"
        )
    return _YES_OR_NO.get(spelling.lower())
