"""Checks by name: from a file's entry to a spec, and from a spec to the check."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from qalab.checks.base import BaseCheck
from qalab.config import plugins
from qalab.config.documents import Node
from qalab.config.forms import Bare
from qalab.config.parsing import parse_yaml
from qalab.core.case import CheckSpec
from qalab.core.errors import ConfigError, unknown
from qalab.runner.built_check import BuiltCheck

NEGATION = "not_"
CHECKS_KEPT = 256


@cache
def check_class(name: str) -> tuple[type[BaseCheck], bool]:
    """The class that a name stands for, and whether the name negates it."""
    known = plugins.names("check")
    plain = name if name in known else name.removeprefix(NEGATION)
    if plain not in known:
        negatives = [NEGATION + each for each in known] if name.lower().startswith("not") else []
        raise ConfigError(unknown("check", name, [*known, *negatives]))
    kind: type[BaseCheck] = plugins.load("check", plain)
    if plain != name and not kind.negatable:
        raise ConfigError(f"{plain} is not a yes-or-no check, so it cannot be negated")
    return kind, plain != name


class CheckBuilder:
    """Gives a spec's check. A suite's own checks are built once, not once a case."""

    def __init__(self) -> None:
        # By identity, since a spec's value may be a list. Holding the spec keeps its identity from being reused.
        self._built: dict[int, tuple[CheckSpec, BuiltCheck]] = {}

    def __call__(self, spec: CheckSpec) -> BuiltCheck:
        if (known := self._built.get(id(spec))) is None:
            if len(self._built) == CHECKS_KEPT:
                self._built.clear()
            kind, negated = check_class(spec.name)
            check = kind.model_validate({"value": spec.value})
            known = self._built[id(spec)] = spec, BuiltCheck(spec.name, check, negated=negated)
        return known[1]


def read_checks(node: Node) -> tuple[CheckSpec, ...]:
    specs = []
    for entry in node.items():
        if isinstance(entry.value, str):
            specs.append(read_check(entry.value, Node(None, entry.file, entry.line)))
        elif isinstance(entry.value, dict) and entry.value:
            specs += (read_check(name, entry.child(name)) for name in entry.value)
        else:
            raise entry.error("expected a check, written as 'name: value' or as a bare name")
    return tuple(specs)


def read_suite_policy(root: Node) -> tuple[CheckSpec, ...]:
    """The check that a suite's `policy` gives every case, if it has one."""
    return (read_check("policy", root.child("policy")),) if "policy" in root.value else ()


def read_check(name: str, node: Node) -> CheckSpec:
    try:
        kind, _ = check_class(str(name))
    except ConfigError as error:
        raise node.error(error.problem) from None
    if name == "policy" and node.value is not None:
        from qalab.suites.policies import read_policy

        return read_policy(node)
    field = kind.__pydantic_fields__["value"]
    if node.value is None and field.is_required():
        raise node.error(f"{name} needs a value, as in '{name}: ...'")
    if field.annotation is type(None) and node.value is not None:
        if str(node.value).lower() != "true":
            raise node.error(f"{name} takes no value. Write the bare name, or {NEGATION}{name} for its opposite")
        return CheckSpec(str(name))
    check = node.fill(kind, {"value": node.value}, name)
    return CheckSpec(str(name), check.model_dump(exclude_defaults=True).get("value"))


def read_check_options(options: Iterable[object]) -> tuple[CheckSpec, ...]:
    """Of `--check`: each is `name` or `name: value`, or an entry as a suite has it."""
    place = Path("--check")
    try:
        entries = [_option(each, place) if isinstance(each, str) else each for each in options]
        return tuple(spec for entry in entries for spec in read_checks(Node(entry, place)))
    except ConfigError as error:
        raise (ConfigError(f"--check: {error.problem}") if error.file == place else error) from None


def _option(text: str, place: Path) -> object:
    """A plain value runs to the end, so a rubric may hold a colon or a #."""
    if text.lstrip().startswith(("[", "{")):
        return parse_yaml(text, place)
    name, _, value = map(str.strip, text.partition(":"))
    return {
        name: parse_yaml(value, place) if value.startswith(("[", "{", '"', "'")) else Bare(value) if value else None
    }
