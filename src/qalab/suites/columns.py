"""Which column of a case file fills which field of a case."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from qalab.config.documents import Node
from qalab.core.errors import ConfigError, unknown
from qalab.core.patterns import lazy_pattern
from qalab.suites.forms import CaseForm

FIELDS = frozenset(CaseForm.__pydantic_fields__)
INPUTS = ("input", "turns", "messages", "response", "trace", "resume_from")
_NAMES = {field: [field] for field in FIELDS} | {
    field: names.split()
    for field, names in {
        "id": "id eval_id case_id test_id name",
        "input": "input user_input question user_question inputs query prompt user_content scenario",
        "response": "response actual_output answer",
        "expected": "expected expected_output reference ground_truth ground_truths expected_answer expected_response"
        " reference_answer target ideal final_response expected_outcome correct_answer answer_key answers"
        " reference_outputs outputs",
        # deepeval's `context` is gold text. What was retrieved is what a reply must be faithful to.
        "context": "retrieval_context retrieved_contexts contexts context reference_contexts",
        "messages": "messages conversations",
        "turns": "turns conversation conversation_scenario",
        "min_score": "min_score minimum_score",
        "expected_doc_ids": "expected_doc_ids reference_context_ids",
        "tools_called": "tools_called",
        "expected_tools": "expected_tools",
        "reference_tool_calls": "reference_tool_calls",
    }.items()
}
"""Each field's column names. Of those that a row fills the first is taken, and the rest are kept as metadata."""
# Kept as metadata, these would silently leave a case without its checks.
_MEANT_CHECKS = frozenset({"check", "cheks", "chekcs", "chceks", "checs", "assert", "asserts", "assertions"})
_EXPECTATIONS = ("required_facts", "forbidden_claims", "expected_doc_ids", "expected_intent", "should_escalate")
_SHORTEST_NAME, _SHORTEST_PHRASE = 4, 10
_ORDINARY = frozenset(
    {"content", "contents", "contest", "idea", "ideas", "output", "message", "track", "trade", "turn"}
)
_ONE_OF_SEVERAL = lazy_pattern(r"(?:\d|[\s_-][^\W_]|[a-z][A-Z])\s*$")
"""As in `context2` or `response_b`."""


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """`Expected Output`, `expectedOutput` and `expected_output` are one name."""
    return re.sub(r"(?<=[^\s_])[\s_-]+", "", name.strip().casefold())


def value_of(holder: Any, *names: str) -> Any:
    """Other tools save their keys in snake case or in camel case."""
    found = {plain(key): value for key, value in holder.items()} if isinstance(holder, dict) else {}
    return next((found[plain(name)] for name in names if found.get(plain(name)) is not None), None)


class Columns:
    """`node` is a suite's `columns:`, whose names come before those that are known. `notes` warn of misspelt ones."""

    def __init__(self, node: Node | None = None) -> None:
        self._chosen = _chosen_columns(node) if node and node.value is not None else {}
        known = [(plain(name), field) for field, names in _NAMES.items() for name in names]
        ranked = [*((plain(name), field) for name, field in self._chosen.items()), *known]
        self._fields = {name: (rank, field) for rank, (name, field) in reversed(list(enumerate(ranked)))}
        self._plans: dict[tuple[str, ...], dict[str, str]] = {}
        self._unseen = {plain(name): name for name in self._chosen}
        self.notes: dict[Path, str] = {}

    def is_input(self, name: str) -> bool:
        return self._fields.get(plain(name), (0, ""))[1] in INPUTS

    def is_chosen(self, name: str) -> bool:
        return plain(name) in map(plain, self._chosen)

    def plan(self, names: tuple[str, ...]) -> dict[str, str]:
        """The field of each of these columns that fills one."""
        if names not in self._plans:
            taken: dict[str, str] = {}
            for name in sorted(names, key=lambda name: self._fields.get(plain(name), (0, ""))):
                self._unseen.pop(key := plain(name), None)
                if key in self._fields:
                    taken.setdefault(self._fields[key][1], name)
                elif key in _MEANT_CHECKS:
                    raise ConfigError(unknown("column", name, ["checks"]))
                elif key.startswith("__expected"):
                    raise ConfigError(f"{name} is promptfoo's: list this file under 'tests' in a promptfoo config")
            self._plans[names] = {name: field for field, name in taken.items()}
        return self._plans[names]

    def end_file(self, path: Path) -> None:
        """Note each column of metadata that has nearly the name of a field that the file lacks."""
        names = dict.fromkeys(name for row in self._plans for name in row if plain(name) not in self._fields)
        # No check reads the id, and its names are like many others, such as `text_id`. So is `state`.
        lacking = _NAMES.keys() - {"id", "state", *(field for plan in self._plans.values() for field in plan.values())}
        wanted = [known for field in sorted(lacking) for known in _NAMES[field]]
        warnings = []
        for name in filter(may_be_misspelt, names):
            meant = next((known for known in wanted if is_near_miss(plain(name), plain(known))), None)
            if meant in _EXPECTATIONS:
                raise ConfigError(f"unknown column {name!r}. Did you mean {meant!r}? If not, rename it", path)
            if meant:
                warnings.append(f"{name!r} is kept as metadata. Did you mean {meant!r}?")
        if warnings:
            self.notes[path] = f"In {path.name}, {' '.join(warnings)}"
        self._plans.clear()

    def check_all_seen(self, node: Node) -> None:
        """A misspelt name would leave its field to a column that was not meant."""
        for name in self._unseen.values():
            raise node.error(f"columns: no case file has a filled column named {name!r}")


def no_input(names: Iterable[str]) -> str:
    found = ", ".join(names)[:300] or "none"
    fix = "Name yours, as in 'columns: {input: NAME}', or --column input=NAME for convert"
    return f"no column is named 'input'. The columns are: {found}. {fix}"


def lacks_input(row: Mapping[str, Any]) -> bool:
    return "response" in row and row.keys().isdisjoint(("input", "turns", "messages", "trace", "vars"))


def without_input(row: Node) -> str:
    """Some checks need no question, so such a row is graded; but its question may be in a column of another name."""
    others = ", ".join(row.value.get("metadata") or ())[:300]
    hint = f" If it is in one of {others}, name that column as the input." if others else ""
    place = f"{row.file.name}:{row.line}" if row.line else row.file.name
    return f"The reply at {place} has no input, so no check sees the question.{hint}"


def _chosen_columns(node: Node) -> dict[str, str]:
    """Each column's field. People write the pair either way round."""
    if not isinstance(node.value, dict) or not all(isinstance(name, str) for name in node.value.values()):
        raise node.error("columns: expected a mapping of fields to column names, as in '{input: Question}'")
    chosen: dict[str, str] = {}
    for key, value in node.value.items():
        if key not in _NAMES and value not in _NAMES:
            raise node.child(key).error(f"columns: {unknown('field', key, _NAMES)}")
        column, field = (value, key) if key in _NAMES else (key, value)
        if plain(column) in map(plain, chosen):
            raise node.child(key).error(f"columns: {column!r} cannot fill two fields. Copy it to another column")
        chosen[column] = field
    return chosen


def may_be_misspelt(column: str) -> bool:
    return column.strip().casefold() not in _ORDINARY and not _ONE_OF_SEVERAL.search(column)


def is_near_miss(name: str, known: str) -> bool:
    """One slip of the hand, after the first letter. difflib's ratio is no use: it takes `expected_by` for one."""
    if len(known) < _SHORTEST_NAME or name[:1] != known[:1]:
        return False
    is_phrase = len(known) >= _SHORTEST_PHRASE  # It can lose its plural as well, and still be like nothing else.
    return _one_slip_apart(name, known) or (is_phrase and _one_slip_apart(name, known.removesuffix("s")))


def _one_slip_apart(name: str, known: str) -> bool:
    """A letter added, dropped or changed, or two that changed places."""
    while name and name[0] == known[:1]:
        name, known = name[1:], known[1:]
    return known[1:] in (name, name[1:]) or known in (name[1:], name[1::-1] + name[2:])
