"""Turns a promptfoo config, a manifest or a bare case file into a suite of our own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.knowledge import Golden
from qalab.models.registry import EMBEDDED
from qalab.runtime import plugins
from qalab.runtime.documents import Node, read_document
from qalab.runtime.scripts import FILE, script_file
from qalab.suites.case_files import read_rows
from qalab.suites.dialects import as_suite, dialect_of
from qalab.suites.forms import CaseForm
from qalab.suites.writer import relative

SHORT_ANSWER_WORDS = 5
_RECORDED = ("response", "messages", "trace")
Relocate = Callable[[str], str]


def convert(source: Path, destination: Path, model: str | None) -> dict[str, Any]:
    """The suite's document, with its paths seen from `destination`."""

    def relocate(path: str) -> str:
        return relative(source.parent / path, destination)

    root = read_document(source, "file") if source.suffix.lower() in (".yaml", ".yml", ".json") else Node(None, source)
    if isinstance(root.value, dict) and {"target", "cases"} <= root.value.keys():
        raise ConfigError("this is a qalab suite already", source)
    # A case file may keep its rows under `tests` too.
    if not isinstance(root.value, dict) or dialect_of(root) is None or root.value.keys() == {"tests"}:
        return _of_cases(source, model, relocate)
    suite = dict(as_suite(root, model).value)
    targets = [_moved(target.value, model, relocate) for target in Node(suite["target"], source).items()]
    suite["target"] = targets if isinstance(suite["target"], list) else targets[0]
    for case in suite["cases"]:
        if "checks" in case:
            case["checks"] = _scripts_moved(case["checks"], relocate)
    return suite


def _moved(target: dict[str, Any], model: str | None, relocate: Relocate) -> dict[str, Any]:
    kind = next((key for key in target if key in plugins.names("target")), None)
    if kind is None:
        return {"model": model or EMBEDDED} | target
    moved: dict[str, Any] = plugins.load("target", kind).moved(dict(target), relocate)
    return moved


def _scripts_moved(value: Any, relocate: Relocate) -> Any:
    if isinstance(value, dict):
        return {key: _scripts_moved(item, relocate) for key, item in value.items()}
    if isinstance(value, list):
        return [_scripts_moved(item, relocate) for item in value]
    if named := script_file(value):
        return ":".join(filter(None, [FILE + relocate(named[0]), named[1]]))
    return value


def _of_cases(source: Path, model: str | None, relocate: Relocate) -> dict[str, Any]:
    cases = []
    for row in read_rows(source):
        form = row.fill(CaseForm)
        case = dict(row.value)
        if trace := case.get("trace"):
            case["trace"] = relocate(trace)
        is_golden = not form.model_fields_set.isdisjoint(Golden.__struct_fields__)  # Those bring their own check.
        if not form.checks and not is_golden and (check := _likely_check(form)):
            case["checks"] = [check]
        cases.append(case)
    is_recorded = not model and all(any(name in case for name in _RECORDED) for case in cases)
    return {"name": source.stem, "target": "recorded" if is_recorded else {"model": model or EMBEDDED}, "cases": cases}


def _likely_check(form: CaseForm) -> object:
    """A short answer can be looked for. A long one will come in other words, and an outcome in none."""
    if form.expected and "scenario" in form.metadata:
        return {"rubric": f"The conversation has this outcome: {form.expected}"}
    if form.expected:
        return "icontains" if len(form.expected.split()) <= SHORT_ANSWER_WORDS else "similar"
    return "grounded" if form.context else None


def remarks_on(suite: dict[str, Any]) -> Iterator[str]:
    """What the user must see to before trusting a run."""
    unchecked = [case for case in suite["cases"] if not case.keys() & {"checks", *Golden.__struct_fields__}]
    if unchecked := [case for case in unchecked if "checks" not in encode(case.get("turns")) and "checks" not in suite]:
        yield f"{len(unchecked):,} of them have no checks: add 'checks' to the suite before you run it."
    if "unsupported" in encode([suite["target"], suite.get("checks"), [case.get("checks") for case in suite["cases"]]]):
        yield "Some of it is not supported: `qalab validate` lists what."
