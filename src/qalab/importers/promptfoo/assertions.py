"""A promptfoo test's assertions, as checks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from qalab.config.documents import Node
from qalab.config.files import is_file, read_text
from qalab.config.forms import as_spelled, typed
from qalab.config.parsing import MAX_DEPTH, parse_yaml
from qalab.config.resources import packaged_yaml
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError, unknown
from qalab.importers.promptfoo.checks.check import check_whole, members_of
from qalab.importers.promptfoo.checks.grading import CODE, OWN_TYPES, SET, UNSUPPORTED
from qalab.importers.promptfoo.checks.native import Assertion, as_native, base_type, is_read_alike
from qalab.importers.promptfoo.config import DOCUMENTS, Config, Unsupported, as_meant, at
from qalab.runtime.scripts import FILE, NO_NODE, find_node, is_python, script_file
from qalab.runtime.templating import render
from qalab.suites.checks import NEGATION, check_class, read_checks

_KEYS = "type value threshold weight metric provider config transform contextTransform rubricPrompt assert".split()
_NOT_GIVEN = re.compile(
    r"""\bcontext(?:\??\.|\[|\.get\()["']?(trace|logProbs|metadata)\b|\b(providerResponse\W{1,7}(?!output|get\b)\w+)"""
)
_READS_TEST = re.compile(r"\btest\W{1,7}(?:get\W{1,3})?(?:assert|options|threshold)\b")


class Assertions:
    """Those of one case: `values` are its variables, and `options` its test's."""

    def __init__(self, config: Config, values: dict[str, Any], options: dict[str, Any]) -> None:
        self._config, self._values, self._options = config, values, options

    def checks(self, nodes: list[Node], threshold: Node) -> list[Any]:
        assertions = [self._read(node, 0) for node in nodes]
        for assertion in assertions:
            if any(_READS_TEST.search(code) for each in members_of(assertion) for code in self._code_of(each)):
                test = {
                    "assert": [node.value for node in nodes],
                    "options": self._options,
                    "threshold": threshold.value,
                }
                for each in members_of(assertion):
                    each["test"] = as_meant(test)  # type: ignore[index]
        checks = [self._check(assertion, node) for assertion, node in zip(assertions, nodes, strict=True)]
        if threshold.value is None or not assertions:
            return checks
        return [self._check({"type": SET, "threshold": _number(threshold), "assert": assertions}, threshold)]

    def _code_of(self, assertion: Assertion) -> Iterator[str]:
        own = [as_text(assertion.get("value"))] if base_type(assertion) in CODE else []
        for code in (*own, *assertion.get("transform", ())):
            path = (named := script_file(code)) and self._config.folder / named[0]
            yield read_text(path, "file") if path and is_file(path) else code

    def _read(self, node: Node, depth: int) -> dict[str, Any]:
        if not isinstance(node.value, dict) or not isinstance(kind := node.value.get("type"), str):
            raise node.error("expected an assertion: a mapping with 'type'")
        self._config.check_keys(node, "an assertion", _KEYS)
        assertion: dict[str, Any] = {"type": str(kind)}
        assertion |= {key: _number(node.child(key)) for key in ("threshold", "weight")}
        try:
            if kind == SET and depth < MAX_DEPTH // 10:
                members = self._config.entries(node.child("assert"))
                assertion["assert"] = [self._read(member, depth + 1) for member in members]
            else:
                assertion |= self._parts(node, base_type(assertion))
                self._check_supported({key: item for key, item in assertion.items() if item is not None}, node)
        except Unsupported as why:
            assertion = {"type": UNSUPPORTED, "value": f"{kind}: {why}", "weight": assertion["weight"]}
        return {key: item for key, item in assertion.items() if item is not None}

    def _parts(self, node: Node, kind: str) -> dict[str, Any]:
        transforms = [self._options.get("transform") or self._options.get("postprocess"), node.value.get("transform")]
        try:
            value = self._value(node.child("value"), kind)
        except ConfigError as error:
            if error.file:
                raise
            raise Unsupported(error.problem) from None
        if kind in ("is-json", "contains-json") and isinstance(value, str):
            try:
                value = typed(parse_yaml(value, node.file))
            except ConfigError as error:
                raise node.error(f"the schema is {error.problem}") from None
        given = node.value.get("value")
        is_respelt = kind not in CODE and not isinstance(given, dict) and as_meant(given) != as_spelled(given)
        return {
            "value": value,
            "meant": as_meant(given) if is_respelt and not (kind == "equals" and isinstance(given, list)) else None,
            "transform": [str(code) for code in transforms if code] or None,
            "config": typed(node.value.get("config")),
        }

    def _value(self, node: Node, kind: str) -> Any:
        if not kind.endswith("-json") or str(node.child("$ref").value).startswith("#/assertionTemplates"):
            node = self._config.resolved(node)  # Otherwise it is the schema's own.
        value = node.value
        if isinstance(value, list):
            return typed(value) if kind == "equals" else [self._value(item, "") for item in node.items()]
        if not isinstance(value, str):
            return typed(value)
        if script_file(value) or value.startswith("package:"):
            if kind not in CODE or value.startswith("package:"):
                raise Unsupported(f"a value that {value} works out")
            return str(value)
        if value.startswith(FILE):
            path = self._config.paths(node, value)[0]
            if path.suffix in DOCUMENTS:
                return typed(self._config.document(path).value)
            return read_text(path, "file").strip()
        filled = render(str(value), {"env": self._config.environment(value)} | self._values)
        if value and not filled and kind not in ("equals", ""):
            raise Unsupported(f"{value} is empty in some tests")
        return filled

    def _check_supported(self, assertion: Assertion, node: Node) -> None:
        kind, known = base_type(assertion), packaged_yaml("qalab.importers.promptfoo", "types.yaml")
        if kind not in known and "Did you mean" in (hint := unknown("type", kind, known)):
            raise Unsupported(hint)
        if (native := as_native(assertion)) is None and kind not in OWN_TYPES:
            raise Unsupported("this form of its value" if kind.startswith("trajectory:tool") else "this type")
        code = [*assertion.get("transform", ()), *([as_text(assertion.get("value"))] if kind == "javascript" else [])]
        if not all(map(is_python, code)) and not find_node():
            raise Unsupported(NO_NODE)
        if node.value.get("contextTransform"):
            raise Unsupported("contextTransform")
        if native and native[0] == "rubric" and (node.value.get("rubricPrompt") or self._options.get("rubricPrompt")):
            raise Unsupported("a rubricPrompt of its own")
        if lacking := next(filter(None, map(_NOT_GIVEN.search, self._code_of(assertion))), None):
            raise Unsupported(f"code that reads {lacking[1] or lacking[2]}")
        if node.value.get("provider"):
            self._config.note("An assertion's own provider is not called: the run has one judge.")

    def _check(self, assertion: dict[str, Any], node: Node) -> Any:
        check = _as_check(assertion)
        try:
            check_whole(assertion)
            read_checks(Node(check, self._config.root.file))
        except ConfigError as error:
            raise at(node, error, self._config) from None
        return check


def _as_check(assertion: dict[str, Any]) -> Any:
    if assertion["type"] == UNSUPPORTED:
        return {UNSUPPORTED: assertion["value"]}
    is_plain = "transform" not in assertion and assertion.get("weight") != 0
    if (native := as_native(assertion)) and is_plain and is_read_alike(assertion):
        name, value, negated = native
        name = NEGATION + name if negated else name
        return name if value is None else {name: value}
    uses = {use for each in map(as_native, members_of(assertion)) if each for use in check_class(each[0])[0].uses}
    return {"promptfoo_similar" if "similarity" in uses else "promptfoo_graded" if uses else "promptfoo": assertion}


def _number(node: Node) -> float | None:
    try:
        value = as_spelled(node.value)
        return value if value is None or type(value) is int else float(value)
    except (TypeError, ValueError):
        raise node.error(f"expected a number, not {node.value!r}") from None
