import json

import pytest
from jsonschema import Draft202012Validator

from qalab import ConfigError
from qalab.suites.schema import suite_schema
from tests.conftest import ROOT

CASE = {"input": "Hi", "checks": ["is_json"]}
SUITE = {"target": "recorded", "cases": [CASE]}


def with_checks(*checks):
    return SUITE | {"cases": [CASE | {"checks": list(checks)}]}


GOOD = [
    SUITE,
    SUITE | {"cases": "cases.csv", "checks": "is_json"},
    SUITE | {"cases": CASE},
    SUITE | {"cases": [CASE | {"id": 7, "tags": "a", "expected": {"a": 1}}, "cases.csv"]},
    SUITE | {"cases": [{"turns": ["a", CASE]}], "repeat": 2, "gate": {"min_pass_rate": 0.9}},
    SUITE | {"cases": [{"messages": [{"role": "user", "content": "a"}], "checks": {"contains": 5}}]},
    SUITE | {"target": {"recorded": True, "system_prompt": "Be brief."}},
    SUITE | {"target": {"python": "agent.py:reply"}},
    SUITE | {"target": {"system_prompt": "a", "tools": [{"type": "function", "function": {"name": "a"}}]}},
    SUITE | {"target": {"model": "local", "tools": [{"name": "a", "result": [1]}], "temperature": 0}},
    with_checks({"not_contains": "a"}, {"must_call": "a"}, {"is_json": True}, {"json_schema": {"type": "object"}}),
    with_checks({"must_call_with_args": [{"tool_name": "a", "args": {}}]}, {"must_call_exactly": {"a": 2}}),
    with_checks({"similar": "a"}, {"states_fact": ["a", "b"]}, {"trajectory": {"calls": ["a"], "match": "subset"}}),
    SUITE | {"target": {"browser": "http://127.0.0.1:8765"}},
    SUITE | {"target": {"browser": {"url": "http://127.0.0.1:8765", "ui_introspection": {"tool_calls": ".tool"}}}},
]
BAD = [
    {"cases": [CASE]},
    {"target": "recorded"},
    SUITE | {"cases": []},
    SUITE | {"gates": {}},
    SUITE | {"repeat": 0},
    SUITE | {"gate": {"min_pass_rate": 90}},
    SUITE | {"target": "replayed"},
    SUITE | {"target": {}},
    SUITE | {"target": {"model": "local", "python": "agent.py:reply"}},
    SUITE | {"target": {"model": "local", "tools": [{"description": "a"}]}},
    SUITE | {"cases": [CASE | {"variables": {}}]},
    SUITE | {"cases": [{"turns": []}]},
    with_checks("regex"),
    with_checks({"contians": "a"}),
    with_checks({"contains": ["a"]}),
    with_checks({"contains": ""}),
    with_checks({"must_call": []}),
    with_checks({"is_json": False}),
    with_checks({"max_total_tokens": 0}),
    with_checks("not_criteria"),
]


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := suite_schema())
    return Draft202012Validator(schema)


@pytest.fixture(autouse=True)
def _files(write):
    write("cases.csv", "input,checks\nHi,is_json")
    write("agent.py", "def reply(text): return text")


@pytest.mark.parametrize("suite", GOOD)
def test_the_schema_accepts_what_the_loader_does(validator, load, suite):
    assert len(load(suite).cases) > 0
    validator.validate(suite)


@pytest.mark.parametrize("suite", BAD)
def test_the_schema_rejects_what_the_loader_does(validator, load, suite):
    with pytest.raises(ConfigError):
        load(suite)
    assert not validator.is_valid(suite)


def test_the_published_schema_is_current(command):
    published = json.loads((ROOT / "docs" / "suite.schema.json").read_text(encoding="utf-8"))
    assert published == json.loads(command("schema").stdout), "run: qalab schema > docs/suite.schema.json"
