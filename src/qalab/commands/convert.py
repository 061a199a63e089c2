"""Turns a promptfoo config, a manifest or a bare case file into a suite of our own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from qalab.config import plugins
from qalab.config.documents import Node
from qalab.config.settings import Settings
from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json, leaves, map_leaves
from qalab.core.knowledge import Golden
from qalab.models.registry import EMBEDDED
from qalab.runtime.redaction import Redactor
from qalab.runtime.scripts import FILE, script_file
from qalab.suites.case_files import has_row_lines, read_rows
from qalab.suites.columns import Columns, lacks_input, without_input
from qalab.suites.expectations import add_checks
from qalab.suites.forms import CaseForm
from qalab.suites.importing import SCRIPTS, as_suite, dialect_of, read_suite_file
from qalab.suites.writer import relative
from qalab.targets.addresses import has_typed_credential

SHORT_ANSWER_WORDS = 5
_RECORDED = ("response", "messages", "trace")
_BESIDE_THE_ANSWER = {"must_call", "must_call_with_args", "trajectory", "unsupported"}
_PROMPTS = {"template", "system_prompt", "tools", "reply_schema"}
Relocate = Callable[[str], str]


def convert(source: Path, destination: Path, model: str | None, columns: dict[str, str]) -> dict[str, Any]:
    """The suite's document, with its paths seen from `destination`."""

    def relocate(path: str) -> str:
        return relative(source.parent / path, destination)

    is_document = source.suffix.lower() in (".yaml", ".yml", ".json", *SCRIPTS) and not has_row_lines(source)
    root = read_suite_file(source) if is_document else Node(None, source)
    if isinstance(root.value, dict) and {"target", "cases"} <= root.value.keys():
        raise ConfigError("this is a qalab suite already", source)
    # A case file may keep its rows under `tests` too.
    if not is_document or dialect_of(root) is None or list(root.value or ()) == ["tests"]:
        suite = _of_cases(Node(columns, source), model, relocate)
    elif columns:
        raise ConfigError("--column is for a case file", source)
    else:
        suite = _of_config(root, model, relocate)
    _check_no_secret(suite, root)
    return suite


def _check_no_secret(suite: dict[str, Any], root: Node) -> None:
    """The suite is there to be committed. A prompt may show a made-up key, so only a known secret counts in one."""
    targets = [each.value for each in Node(suite["target"], root.file).items() if each.value != "recorded"]
    providers = [{key: target[key] for key in target.keys() - _PROMPTS} for target in targets]
    if has_typed_credential([*providers, suite.get("judge")]):
        advice = "Keep it in the environment, and write {{env.NAME}} in its place, or ${NAME} in a manifest"
        raise ConfigError(
            f"a credential is typed into a provider, and would be copied to the suite. {advice}", root.file
        )
    own = Settings({name: str(value) for name, value in leaves(root.child("env").value)})
    if Redactor([*Settings.load().secrets(), *own.secrets()]).knows(encode(suite)):
        raise ConfigError(
            "the value of a secret setting would be copied to the suite. Run this file as it is", root.file
        )


def _of_config(root: Node, model: str | None, relocate: Relocate) -> dict[str, Any]:
    if model and dialect_of(root) == "manifest":
        raise ConfigError("a manifest's agent has a model of its own, so --model would change nothing", root.file)
    suite = dict(as_suite(root, model).value)
    targets = [_moved(target.value, model, relocate) for target in Node(suite["target"], root.file).items()]
    suite["target"] = targets if isinstance(suite["target"], list) else targets[0]
    for case in suite["cases"]:
        if "checks" in case:
            case["checks"] = map_leaves(case["checks"], lambda each: _script_moved(each, relocate))
    return suite


def _moved(target: dict[str, Any], model: str | None, relocate: Relocate) -> dict[str, Any]:
    if script_file(target.get("template")):
        target = target | {"template": map_leaves(target["template"], lambda each: _script_moved(each, relocate))}
    kind = next((key for key in target if key in plugins.names("target")), None)
    if kind is None:
        return {"model": model or EMBEDDED} | target
    moved: dict[str, Any] = plugins.load("target", kind).moved(dict(target), relocate)
    return moved


def _script_moved(value: Any, relocate: Relocate) -> Any:
    if named := script_file(value):
        return ":".join(filter(None, [FILE + relocate(named[0]), named[1]]))
    return value


def _of_cases(named: Node, model: str | None, relocate: Relocate) -> dict[str, Any]:
    """`named` holds the columns that the user names, at the case file."""
    cases, source, columns = [], named.file, Columns(named)
    notes: list[str] = []
    for row in read_rows(source, columns):
        form = row.fill(CaseForm)
        case = dict(row.value)
        if trace := case.get("trace"):
            case["trace"] = relocate(trace)
        is_golden = not form.model_fields_set.isdisjoint(Golden.__struct_fields__)  # Those bring their own check.
        if not is_golden and not _has_own_checks(form) and (check := _likely_check(form)):
            add_checks(case, [check])
        if form.turns and any(turn.expected for turn in form.turns):
            case["turns"] = list(map(_with_answer_checked, case["turns"]))
        if not notes and lacks_input(case):
            notes.append(without_input(row))
        cases.append(case)
    columns.check_all_seen(named)
    notes += columns.notes.values()
    is_recorded = not model and all(any(name in case for name in _RECORDED) for case in cases)
    target = "recorded" if is_recorded else {"model": model or EMBEDDED}
    return {"name": source.stem, "target": target} | ({"notes": notes} if notes else {}) | {"cases": cases}


def _has_own_checks(form: CaseForm) -> bool:
    """Those on tool calls, and what was dropped, leave the expected answer unchecked."""
    return any(not isinstance(check, dict) or not check.keys() <= _BESIDE_THE_ANSWER for check in form.checks)


def _with_answer_checked(turn: Any) -> Any:
    if isinstance(turn, dict) and turn.get("expected"):
        turn = dict(turn)
        answer = turn.pop("expected")
        add_checks(turn, [{_answer_check(str(answer)): answer}])
    return turn


def _answer_check(answer: str) -> str:
    """A short answer can be looked for. A long one will come in other words."""
    is_short = len(answer.split()) <= SHORT_ANSWER_WORDS or isinstance(as_json(answer), dict | list)
    return "gives_answer" if is_short else "similar"


def _likely_check(form: CaseForm) -> object:
    if form.expected and "scenario" in form.metadata:
        return {"rubric": f"The conversation has this outcome: {form.expected}"}
    if form.expected:
        return _answer_check(form.expected)
    return "grounded" if form.context else None


def remarks_on(suite: dict[str, Any]) -> Iterator[str]:
    """What the user must see to before trusting a run."""
    unchecked = [case for case in suite["cases"] if not case.keys() & {"checks", *Golden.__struct_fields__}]
    if unchecked := [case for case in unchecked if "checks" not in encode(case.get("turns")) and "checks" not in suite]:
        yield f"{len(unchecked):,} of them have no checks: add 'checks' to the suite before you run it."
        if "response" in unchecked[0] and "expected" not in unchecked[0]:
            yield "If a column holds the right answer and not the agent's, give --column expected=NAME."
    yield from suite.get("notes", ())
    parts = [suite["target"], suite.get("checks"), [case.get("checks") for case in suite["cases"]]]
    if '"unsupported"' in encode(parts):
        yield "Some of it is not supported: `qalab validate` lists what."
