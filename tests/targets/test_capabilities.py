import ast
from pathlib import Path

import pytest

import qalab
from qalab.config import plugins
from qalab.config.capabilities import Capabilities, capabilities_of, may_repeat
from qalab.core.errors import Fault
from qalab.core.suite import Variant
from qalab.core.transcript import Evidence, Handoff
from qalab.targets.answers import read_answer

SOURCE = Path(qalab.__file__).parent


def lines_that_test_a_kind(source):
    """Where some `.kind` is compared with the name of a target, alone or in a collection."""
    kinds = set(plugins.names("target"))
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare | ast.Match)
        and any(isinstance(part, ast.Attribute) and part.attr == "kind" for part in ast.walk(node))
        and any(isinstance(part, ast.Constant) and part.value in kinds for part in ast.walk(node))
    ]


def test_only_targets_suites_and_importers_test_a_targets_kind():
    assert lines_that_test_a_kind('a = v.kind == "model"\nb = v.kind not in ("x", "recorded")') == [1, 2]
    found = {
        str(path): lines
        for path in SOURCE.rglob("*.py")
        if path.relative_to(SOURCE).parts[0] not in ("targets", "suites", "importers")
        and ".kind" in (source := path.read_text())
        and (lines := lines_that_test_a_kind(source))
    }
    assert found == {}


def test_each_kind_declares_what_it_can_do():
    able = {kind: capabilities_of(Variant(kind, {})) for kind in plugins.names("target")}
    assert {kind for kind in able if not able[kind].is_live} == {"model", "retriever", "recorded"}
    assert [kind for kind in able if able[kind].is_recorded] == ["recorded"]
    assert [kind for kind in able if able[kind].sees_all_sources] == ["model"]


def test_a_kind_that_is_no_longer_installed_is_taken_for_a_live_agent():
    assert capabilities_of(Variant("gone", {})) == Capabilities(is_live=True)
    assert not may_repeat(Variant("gone", {}))


def test_an_answer_reports_handoffs():
    exchange = read_answer("hi", {"text": "ok", "handoffs": ["billing", {"to": "refunds", "by": "billing"}]})
    assert exchange.events[:2] == (Handoff("billing"), Handoff("refunds", "billing"))
    assert Evidence.ROUTING in read_answer("hi", {"text": "ok", "handoffs": []}).whole
    assert Evidence.ROUTING not in read_answer("hi", {"text": "ok"}).whole
    with pytest.raises(Fault, match="expected a handoff"):
        read_answer("hi", {"text": "ok", "handoffs": [{"agent": "billing"}]})
