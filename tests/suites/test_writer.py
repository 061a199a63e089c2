from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from qalab.core.case import Case, CheckSpec, Scene, Turn
from qalab.core.suite import Suite, Variant
from qalab.suites.loader import load_suite
from qalab.suites.writer import save_cases, save_suite

AWKWARD = st.sampled_from(["no", "007", "1e3", "1.10", "null", "~", "True", "<<", "- a", "a: b", " a\n", "#", "\x85"])
TEXT = AWKWARD | st.text(min_size=1) | st.text(" \n\t:#-'\"a1\u2028\ufeff", min_size=1)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


def test_a_saved_suite_loads_as_it_was(load):
    suite = load("""
        name: bank
        description: Cards.
        notes: [A draft.]
        target:
          model: local:tiny
          temperature: 0
          system_prompt: "Be kind.\\n  Be brief."
          tools: [{name: freeze, result: {ok: true}, changes: true}]
        judge: none
        judge_exam: false
        repeat: 3
        retries: 0
        max_per_host: 2
        prices: {mine: {input: 1, output: 2}}
        timeouts_fail: true
        gate: {min_pass_rate: 0.5, critical_tags: [cards], max_inconclusive: 0.25}
        cases:
          - {input: Hi, expected: "007", context: [a, b], tags: [cards], category: safety, checks: [equals]}
          - system_note: The word is plum.
            origin: generated
            tool_results: {freeze: down}
            turns:
              - {input: One, checks: [not_is_json]}
              - Two
            checks: [{must_call_with_args: {tool_name: freeze, args: {card: "1234", count: 2}}}]
    """)
    save_suite(suite, Path("saved.yaml"))
    saved = load_suite(Path("saved.yaml"))
    saved = replace(saved, cases=list(saved.cases), knowledge=suite.knowledge, demands=suite.demands)
    assert saved == replace(suite, cases=list(suite.cases))


def test_a_suite_saved_elsewhere_keeps_its_documents_its_checks_code_and_every_agent(load, write):
    write("kb/wires.md", "A wire costs $15.")
    write("checks.py", "def is_fine(reply, context=None): return True")
    checks = [{"python": "checks.py:is_fine"}, {"promptfoo": {"type": "python", "value": "file://checks.py:is_fine"}}]
    agents = {"target": {"model": "local"}, "variants": {"models": ["local:tiny", "local:small"]}}
    suite = load(agents | {"knowledge_base": "kb", "cases": [{"turns": [{"input": "a", "checks": checks}]}]})
    save_suite(suite, file := write("out/saved.yaml", ""))
    saved = load_suite(file)
    assert (saved.knowledge.texts, saved.variants) == ({"wires": "A wire costs $15."}, suite.variants)
    assert file.read_text().count("../checks.py:is_fine") == 2


def test_paths_are_rewritten_for_the_new_folder(load, write):
    write("agent.py", "def reply(text): return text")
    prompt = write("prompt.md", "Old.")
    suite = load({"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    save_suite(suite, saved := write("out/saved.yaml", ""), prompt)
    write("prompt.md", "Edited.")
    (variant,) = load_suite(saved).variants
    assert (variant.config, variant.system_prompt) == ({"python": "../agent.py:reply"}, "Edited.")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(TEXT, JSON)
@example("a", 1e300)
def test_any_text_and_any_json_survive_the_file(text, data):
    case = Case(text, (Turn(text),), (CheckSpec("contains", text),), Scene((text,), text), text, (text,))
    case = replace(case, metadata={"data": data})
    save_suite(Suite("s", (Variant("model", {"model": "local"}),), [case], Path()), Path("saved.yaml"))
    assert list(load_suite(Path("saved.yaml")).cases) == [case]


@pytest.mark.parametrize("name", ["c.yaml", "c.json", "c.jsonl"])
def test_saved_cases_load_as_they_were(load, tmp_path, name):
    turns = [{"input": "007", "checks": [{"contains": "1.10"}]}, {"simulate": {"goal": "Get a refund"}}]
    golden = {"input": "no", "vars": {"n": "1.10"}, "expected_doc_ids": [], "should_escalate": False}
    suite = {"target": {"model": "local", "template": "{{input}}"}, "simulator": "local"}
    cases = list(load(suite | {"cases": [{"turns": turns, "origin": "regression"}, golden]}).cases)
    save_cases(cases, tmp_path / name)
    assert list(load(suite | {"cases": name}).cases) == cases
