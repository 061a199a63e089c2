"""Writes a suite as a file that users can edit and run."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import yaml
from msgspec import to_builtins
from msgspec.structs import asdict

from qalab.core.case import Case, CheckSpec
from qalab.core.errors import ConfigError
from qalab.core.suite import Gate, MockTool, Suite
from qalab.runtime import plugins
from qalab.runtime.forms import Bare, typed
from qalab.targets.base import TargetConfig


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML leaves "1e3" bare, which is a number to our reader; and it does not keep U+0085 or U+2028 in a block.
    needs_quotes = typed(Bare(text)) != text or not text.replace("\n", "").isprintable()
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, '"' if needs_quotes else "|" if "\n" in text else None
    )


_Dumper.add_representer(str, _text)


def save_suite(suite: Suite, path: Path, prompt_file: Path | None = None) -> None:
    """With a `prompt_file` the suite refers to it, and so tests the prompt as it is later edited."""
    variant = suite.variants[0]
    form: type[TargetConfig] = plugins.load("target", variant.kind)
    target = form.moved(dict(variant.config), lambda file: _relative(suite.folder / file, path))
    if prompt_file:
        target["system_prompt_file"] = _relative(prompt_file, path)
    else:
        target["system_prompt"] = variant.system_prompt
    target["tools"] = [_tool(tool) for tool in variant.tools]
    document = {
        "name": suite.name,
        "target": _filled(target),
        "judge": suite.judge,
        "judge_exam": suite.judge_exam,
        "repeat": suite.repeat if suite.repeat > 1 else None,
        "timeouts_fail": suite.timeouts_fail or None,
        **to_builtins(suite.limits),
        "gate": _gate(suite.gate),
        "cases": list(map(_case, suite.cases)),
    }
    try:
        text = yaml.dump(_filled(document), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"cannot write the suite: {error.strerror}", path) from None


def _relative(file: Path, suite_file: Path) -> str:
    file, folder = file.resolve(), suite_file.resolve().parent
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


def _gate(gate: Gate) -> dict[str, Any]:
    """A file cannot say "only explore", so such a suite is saved with the default gate."""
    if gate == Gate() or gate.min_pass_rate is None:
        return {}
    return _filled({**asdict(gate), "critical_tags": list(gate.critical_tags)})


def _tool(tool: MockTool) -> dict[str, Any]:
    return {**tool.definition["function"], "result": tool.result, "changes": tool.changes}


def _checks(specs: tuple[CheckSpec, ...]) -> list[Any]:
    return [spec.name if spec.value is None else {spec.name: spec.value} for spec in specs]


def _case(case: Case) -> dict[str, Any]:
    single = len(case.turns) == 1 and not case.turns[0].checks
    turns = [_filled({"input": turn.input, "checks": _checks(turn.checks)}) for turn in case.turns]
    fields = {
        "id": case.id,
        "min_score": case.min_score,
        "category": case.category,
        "origin": case.origin,
        "tags": list(case.tags),
        "system_note": case.scene.system_note,
        "context": list(case.scene.context),
        "tool_results": case.scene.tool_results,
        **(turns[0] if single else {"turns": turns}),
        "expected": case.expected,
        "checks": _checks(case.checks),
        "metadata": case.metadata,
    }
    return _filled(fields)
