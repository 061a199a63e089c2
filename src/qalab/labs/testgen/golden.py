"""A set of functions to write tests for: qalab's own, or the user's."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from pydantic import Field

from qalab.config.documents import Node, read_document
from qalab.config.forms import ONE_OR_MORE, Filled, Form, Text
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.section import Section, Table
from qalab.labs.testgen.pycode.measurement import MIN_TESTS
from qalab.labs.testgen.pycode.source import Source, inline_source, parse

OWN_SET = Path(str(files(__package__) / "golden.yaml"))


class BugForm(Form):
    old: Filled
    new: Text


class EntryForm(Form):
    name: Filled
    code: Filled
    function: Text = ""
    min_tests: int = Field(MIN_TESTS, ge=1)
    tags: Annotated[list[Text], ONE_OR_MORE] = []
    bugs: Annotated[list[BugForm], ONE_OR_MORE] = []
    expected_edge_cases: list[Text] = Field([], description="For readers. Nothing is scored by it.")


class Entry(Struct, frozen=True):
    """`bugs` are whole faulty versions of the code."""

    name: str
    source: Source
    min_tests: int = MIN_TESTS
    tags: tuple[str, ...] = ()
    bugs: tuple[str, ...] = ()


def read_set(path: Path) -> list[Entry]:
    root = read_document(path, "set of functions")
    if not isinstance(root.value, list) or not root.value:
        raise root.error("expected a list of functions, each with a name and its code")
    entries: dict[str, Entry] = {}
    for node in root.items():
        entry = _entry(node, node.fill(EntryForm))
        if entries.setdefault(entry.name, entry) is not entry:
            raise node.error(f"there are two functions named {entry.name!r}")
    return list(entries.values())


def _entry(node: Node, form: EntryForm) -> Entry:
    try:
        source = inline_source(str(form.code), form.function)
    except ConfigError as error:
        raise node.child("code").error(error.problem + (f" (its line {error.line})" if error.line else "")) from None
    bugs = tuple(_planted(form.code, bug, at) for bug, at in zip(form.bugs, node.child("bugs").items(), strict=True))
    return Entry(str(form.name), source, form.min_tests, tuple(map(str, form.tags)), bugs)


def _planted(code: str, bug: BugForm, node: Node) -> str:
    if code.count(bug.old) != 1 or bug.old == bug.new:
        raise node.error("a bug's `old` must occur exactly once in the code, and its `new` must differ")
    try:
        parse(faulty := code.replace(bug.old, bug.new))
    except SyntaxError as error:
        raise node.error(
            f"with this bug the code is not valid Python, so any test would catch it: {error.msg}"
        ) from None
    return faulty


def describe_set(entries: Sequence[Entry]) -> Section:
    """Its data is the listing for programs."""
    rows = [(each.name, ", ".join(each.tags), str(each.min_tests), str(len(each.bugs))) for each in entries]
    table = Table(("Name", "Tags", "Tests needed", "Planted bugs"), tuple(rows))
    data = [{"name": e.name, "tags": e.tags, "min_tests": e.min_tests, "code": e.source.text} for e in entries]
    return Section("functions", plural(len(entries), "function"), (table,), data)
