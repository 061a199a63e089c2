"""Writes suites and cases as files that users can edit and run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, to_builtins
from msgspec.structs import asdict, replace

from qalab.config import plugins
from qalab.config.files import seen_from
from qalab.config.writing import as_yaml
from qalab.core.case import Case, CheckSpec, ToolFault, Turn
from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.state import plain
from qalab.core.suite import Gate, Suite, Tool, Variant
from qalab.suites.checks import check_class
from qalab.suites.environments import environment_moved
from qalab.suites.resuming import as_written
from qalab.targets.addresses import has_typed_credential
from qalab.targets.base import TargetConfig


def save_text(text: str, path: Path) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"cannot write the file: {error.strerror}", path) from None


def save_cases(cases: Iterable[Case], path: Path) -> None:
    rows, suffix = list(map(_case, cases)), path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        save_text(as_yaml(rows), path)
    elif suffix == ".json":
        save_text(msgspec.json.format(encode(rows), indent=1) + "\n", path)
    elif suffix == ".jsonl":
        save_text("".join(f"{encode(row)}\n" for row in rows), path)
    else:
        raise ConfigError("cases are saved as .yaml, .json or .jsonl", path)


def check_saveable(suite: Suite) -> None:
    """A saved suite is there to be committed and passed on."""
    if has_typed_credential([[variant.config, variant.traces, variant.environment] for variant in suite.variants]):
        advice = "Write ${NAME} in its place, or let the agent read it from its environment"
        raise ConfigError(f"a credential is typed into the target, and would be copied to the saved suite. {advice}")


def save_suite(suite: Suite, path: Path, prompt_file: Path | None = None) -> None:
    """With a `prompt_file` the suite refers to it, and so tests the prompt as it is later edited."""

    def relocate(file: str) -> str:
        return relative(suite.folder / file, path)

    check_saveable(suite)
    prompt = relative(prompt_file, path) if prompt_file else None
    targets = [_target(variant, relocate, prompt) for variant in suite.variants]
    named = [{"name": variant.name, **target} for variant, target in zip(suite.variants, targets, strict=True)]
    policy = _shared_policy(suite.cases)
    cases = (replace(case, checks=tuple(spec for spec in case.checks if spec != policy)) for case in suite.cases)
    document = {
        "name": suite.name,
        "description": suite.description,
        "notes": list(suite.notes),
        "replay_ignore": list(suite.replay_ignore),
        "target": targets[0] if len(targets) == 1 else named,
        "environment": (environment := suite.variants[0].environment) and environment_moved(environment, relocate),
        "knowledge_base": suite.knowledge.place and relative(suite.knowledge.place, path),
        "judge": suite.judge,
        "simulator": suite.simulator,
        "judge_exam": suite.judge_exam,
        "repeat": suite.repeat if suite.repeat > 1 else None,
        "timeouts_fail": suite.timeouts_fail or None,
        **to_builtins(suite.limits),
        "gate": _gate(suite.gate),
        "policy": policy and policy.value,
        "cases": [_case(_moved(case, relocate)) for case in cases],
    }
    save_text(as_yaml(_without_blanks(document)), path)


def _shared_policy(cases: Iterable[Case]) -> CheckSpec | None:
    """The policy that every case has, which is then written once."""
    first = next((spec for case in islice(cases, 1) for spec in case.checks if spec.name == "policy"), None)
    return first if first and all(first in case.checks for case in cases) else None


def _target(variant: Variant, relocate: Callable[[str], str], prompt_file: str | None) -> dict[str, Any]:
    form: type[TargetConfig] = plugins.load("target", variant.kind)
    target = form.moved(dict(variant.config), relocate)
    target |= {"system_prompt_file": prompt_file} if prompt_file else {"system_prompt": variant.system_prompt}
    tools = [_tool(tool, is_mock=not form.capabilities.is_live) for tool in variant.tools if not tool.in_environment]
    target |= {"tools": tools, "template": variant.template, "traces": variant.traces}
    return _without_blanks(target | {"gateway": True} if target.get("gateway") == {} else target)


def _moved(case: Case, relocate: Callable[[str], str]) -> Case:
    """The case with the paths in its checks rewritten."""

    def moved(specs: tuple[CheckSpec, ...]) -> tuple[CheckSpec, ...]:
        return tuple(CheckSpec(spec.name, check_class(spec.name)[0].moved(spec.value, relocate)) for spec in specs)

    turns = tuple(replace(turn, checks=moved(turn.checks)) for turn in case.turns)
    return replace(case, turns=turns, checks=moved(case.checks))


def relative(file: Path, suite_file: Path) -> str:
    return seen_from(suite_file.resolve().parent, file)


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


def _gate(gate: Gate) -> dict[str, Any]:
    """A file cannot say "only explore", so such a suite is saved with the default gate."""
    if gate == Gate() or gate.min_pass_rate is None:
        return {}
    return _without_blanks({**asdict(gate), "critical_tags": list(gate.critical_tags)})


def _tool(tool: Tool, *, is_mock: bool) -> dict[str, Any]:
    return {
        **tool.definition["function"],
        **({"result": tool.result} if is_mock and tool.result is not UNSET else {}),
        "changes": tool.changes,
    }


def _faults(faults: Iterable[ToolFault]) -> dict[str, list[Any]]:
    by_tool: dict[str, list[Any]] = {}
    for fault in faults:
        fields = {"kind": fault.kind, "call": fault.call, "after_effect": fault.after_effect or None}
        by_tool.setdefault(fault.tool, []).append(_without_blanks(fields))
    return by_tool


def _checks(specs: tuple[CheckSpec, ...]) -> list[Any]:
    return [spec.name if spec.value is None else {spec.name: spec.value} for spec in specs]


def _turn(turn: Turn) -> dict[str, Any]:
    simulate = turn.simulation and _without_blanks({"goal": turn.input, **plain(turn.simulation)})
    return _without_blanks(
        {"simulate": simulate, "input": None if simulate else turn.input, "checks": _checks(turn.checks)}
    )


def _case(case: Case) -> dict[str, Any]:
    own = case.turns[len(case.scene.history) :]
    single = len(own) == 1 and not own[0].checks and not own[0].simulation
    turns = list(map(_turn, own))
    fields = {
        "id": case.id,
        "min_score": case.min_score,
        "category": case.category,
        "origin": None if case.origin == "authored" else case.origin,
        "tags": list(case.tags),
        "system_note": case.scene.system_note,
        "context": list(case.scene.context),
        "vars": case.scene.vars,
        "tool_results": case.scene.tool_results,
        "state": case.scene.state,
        "faults": _faults(case.scene.faults),
        "model_faults": [_without_blanks(asdict(fault)) for fault in case.scene.model_faults],
        "resume_from": as_written(case.scene) if case.scene.history else None,
        **(turns[0] if single else {"turns": turns}),
        "expected": case.expected,
        "alternatives": list(case.alternatives),
        "checks": _checks(case.checks),
        "metadata": case.metadata,
    }
    golden = {name: value for name, value in to_builtins(case.golden or {}).items() if value is not None}
    # An empty list of documents says that none is due.
    return _without_blanks(fields) | {
        name: value for name, value in golden.items() if value != () or name == "expected_doc_ids"
    }
