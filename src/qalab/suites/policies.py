"""A suite's `policy`: from a file or a list to the check that every case gets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from qalab.config.documents import Node, read_document
from qalab.config.files import is_file
from qalab.core.case import CheckSpec
from qalab.policy.check import POLICY
from qalab.policy.rules import Rule


def read_policy(node: Node) -> CheckSpec:
    """`node` holds rules and paths of files of rules."""
    rules, places = [], dict[str, str]()
    for entry, rule in _rules(node):
        if rule.name in places:
            raise entry.error(f"the name {rule.name!r} is already used at {places[rule.name]}")
        rules.append(rule.model_dump(exclude_defaults=True))
        places[rule.name] = _place(entry)
        own_lines = {key: _place(entry.child(key)) for key in entry.value if entry.child(key).line != entry.line}
        places |= {f"{rule.name}.{key}": place for key, place in own_lines.items()}
    if not rules:
        raise node.error("policy: there are no rules")
    return CheckSpec(POLICY, rules, places)


def without_repeats(node: Node, own: Iterable[CheckSpec], shared: Iterable[CheckSpec]) -> Iterator[CheckSpec]:
    """A case's own checks, less the rules that its suite has too, as a case saved from that suite does."""
    known = {rule["name"]: rule for spec in shared if spec.name == POLICY for rule in spec.value}
    for spec in own:
        if spec.name != POLICY:
            yield spec
            continue
        rules = [rule for rule in spec.value if rule["name"] not in known]
        for rule in spec.value:
            if known.setdefault(rule["name"], rule) != rule:
                raise node.error(f"the suite has another rule named {rule['name']!r}. Rename or remove this one")
        if rules:
            yield replace(spec, value=rules)


def tools_named(node: Node) -> Iterator[tuple[str, Node]]:
    """Each tool that the policy names, and where."""
    return ((tool, entry.child(key)) for entry, rule in _rules(node) for key, tool in rule.tools())


def _rules(node: Node) -> Iterator[tuple[Node, Rule]]:
    for entry in node.items():
        for each in _file(entry).items() if isinstance(entry.value, str) else [entry]:
            if not isinstance(each.value, dict):
                raise each.error("expected a rule, such as {name: signed-in, tool: refund, after: authenticate}")
            yield each, each.fill(Rule)


def _file(entry: Node) -> Node:
    if not is_file(path := entry.file.parent / entry.value):
        raise entry.error(f"policy: no such file: {entry.value}")
    root = read_document(path, "policy file")
    is_wrapped = isinstance(root.value, dict) and list(root.value) in (["policy"], ["rules"])
    if not (listed := root.child(*root.value) if is_wrapped else root).value:
        raise root.error("the policy file holds no rules")
    return listed


def _place(node: Node) -> str:
    return node.file.name if node.line is None else f"{node.file.name}:{node.line}"
