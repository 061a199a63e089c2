import re

import pytest
import yaml

from qalab.core.errors import ConfigError
from qalab.suites.loader import load_suite

MANIFEST = """\
apiVersion: agentevaluator/v1
name: desk
description: A help desk.
access:
  url: https://desk.example/chat
  auth: {type: bearer, token_env: DESK_TOKEN}
interaction:
  preconditions:
    - {action: select, selector: "#bot", value: 007}
  input_selector: textarea
  response_wait_ms: 500
  max_dom_bytes: 70000
observability:
  otel:
    endpoint: https://tempo.example
    headers_env: TEMPO_HEADERS
  ui_introspection:
    description: A list.
    exposes: [tool_calls]
tools_catalog: [find, wipe]
agents_catalog: [hr]
cases:
  - id: first
    input: Hello
    assertions:
      max_latency_ms: 9000
      max_total_cost_usd: 0.5
      max_total_tokens: 100
      max_steps: 3
      must_route_to: hr
      must_call_in_order: [find, find]
      must_call_with_args:
        - {tool_name: find, args: {id: 7, code: "7"}, min_count: 2}
      must_call_exactly: {find: 2}
      must_not_call: [wipe]
      must_call: [find]
      final_response_contains: 1.10
  - id: second
    input: Bye
    assertions: {must_call: [wipe]}
"""
SUITE = """
name: desk
target:
  browser:
    url: https://desk.example/chat
    auth: {type: bearer, token_env: DESK_TOKEN}
    preconditions: {action: select, selector: "#bot", value: "007"}
    input_selector: textarea
    response_wait_ms: 500
    max_dom_bytes: 70000
    ui_introspection: {description: A list., exposes: tool_calls, names: [find, wipe, hr]}
  traces:
    tempo: {url: https://tempo.example, headers_env: TEMPO_HEADERS, host_policy: https_only}
    session_id: "{{case}}"
cases:
  - id: first
    input: Hello
    checks:
      - final_response_contains: "1.10"
      - must_call: find
      - must_not_call: wipe
      - must_call_exactly: {find: 2}
      - must_call_with_args: {tool_name: find, args: {id: 7, code: "7"}, min_count: 2}
      - must_call_in_order: [find, find]
      - must_route_to: hr
      - max_steps: 3
      - max_total_tokens: 100
      - max_total_cost_usd: 0.5
      - max_latency_ms: 9000
  - {id: second, input: Bye, checks: [must_call: wipe]}
"""


def test_a_manifest_is_the_suite_that_says_the_same(load):
    manifest, suite = load(MANIFEST), load(SUITE)
    assert (manifest.name, manifest.variants, list(manifest.cases)) == (suite.name, suite.variants, list(suite.cases))


@pytest.mark.parametrize(
    ("old", "new", "line", "problem"),
    [
        ("/v1", "/v2", 1, "apiVersion: must be 'agentevaluator/v1'"),
        ("name: desk", "name: Desk", 2, "name: expected a lower-case letter"),
        ("name: desk", f"name: {'d' * 65}", 2, "64 characters at most"),
        ("A help desk.", "x" * 501, 3, "over 500 characters"),
        ("https://desk.example/chat", "file:///chat.html", 5, "starts with http"),
        ("token_env: DESK_TOKEN", "username_env: U", 6, "bearer takes token_env"),
        ("DESK_TOKEN", "desk_token", 6, "expected a variable's name"),
        *(("DESK_TOKEN", name, 6, f"may not read {name}") for name in ("HOME", "LD_X", "SSH_PRIVATE_KEY")),
        (", value: 007", "", 9, "select needs a value"),
        ("action: select", "action: click", 9, "click takes no value"),
        ("input_selector", "inputselector", 10, "Did you mean 'input_selector'"),
        ("ms: 500", "ms: 99", 11, "greater than or equal to 100"),
        ("70000", "100", 12, "greater than or equal to 65536"),
        ("  otel:", "  langfuse: {host: https://lf.example}\n  otel:", 13, "langfuse or otel, not both"),
        ("https://tempo.example", "http://127.0.0.1:3200", 14, "https_only"),
        ("https://tempo.example", "http://tempo.example\n    host_policy: insecure_loopback_only", 14, "loopback"),
        ("[tool_calls]", "[]", 19, "must not be empty"),
        ("[tool_calls]", "[tokens]", 19, "must be 'tool_calls'"),
        ("[find, wipe]", "[find, 2wipe]", 20, "expected a letter or _"),
        ("input: Hello", 'input: "Hel\\alo"', 24, "control character"),
        ("0.5", "0", 27, "greater than 0"),
        ("max_steps: 3", "max_steps: 0", 29, "greater than 0"),
        ("to: hr", "to: it", 30, "agents_catalog: unknown agent 'it'"),
        ("[find, find]", "[find, fnid]", 31, "unknown tool 'fnid'. Did you mean 'find'"),
        ("tool_name: find", "tool_name: other", 33, "unknown tool 'other'"),
        ("{find: 2}", "{other: 2}", 34, "unknown tool 'other'"),
        ("must_call: [find]", "must_call: [wipe]", 23, "under both must_call and must_not_call"),
        ("id: second", "id: first", 38, "already used on line 23"),
        ("{must_call: [wipe]}", "{must_call: []}", 40, "give at least one"),
    ],
)
def test_a_broken_rule_is_named_with_its_line(load, old, new, line, problem):
    with pytest.raises(ConfigError, match=f"^suite.yaml:{line}: .*{re.escape(problem)}"):
        load(MANIFEST.replace(old, new))


def test_a_real_manifest_loads(public_data):
    path = public_data / "samples/manifests/hr-agent/agent.yaml"
    written, suite = yaml.safe_load(path.read_text(encoding="utf-8")), load_suite(path)
    found = {case.id: {spec.name: spec.value for spec in case.checks} for case in suite.cases}
    assert found == {case["id"]: case["assertions"] for case in written["cases"]}
    assert suite.variants[0].traces["langfuse"]["url"] == written["observability"]["langfuse"]["host"]


@pytest.mark.parametrize(("reply", "outcome"), [("On  leave\nfrom May", "pass"), ("on leave from May", "fail")])
def test_final_response_contains_minds_case_but_not_spacing(grade, reply, outcome):
    assert grade({"final_response_contains": "On leave from"}, response=reply).outcome == outcome


def test_converting_it_takes_no_model(write, command):
    source = write("agent.yaml", MANIFEST)
    assert command("convert", source).exit_code == 0
    assert "a model of its own" in command("convert", source, "--model", "local").stderr
