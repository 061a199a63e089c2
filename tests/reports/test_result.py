import io
import json

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st


def document(result):
    result.write_json(text := io.StringIO())
    return json.loads(text.getvalue().encode(), parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def within(found, wanted):
    """The parts of `found` that `wanted` names: a document may hold more than it promises."""
    if isinstance(wanted, dict):
        return {key: within(found[key], value) for key, value in wanted.items()}
    return [within(*pair) for pair in zip(found, wanted, strict=True)] if isinstance(wanted, list) else found


def test_the_document_has_the_promised_shape(run):
    messages = [{"role": "user", "content": "Freeze it."}, {"role": "assistant", "content": "Done!"}]
    cases = [
        {"id": "freeze-card", "messages": messages, "checks": [{"must_call": ["freeze_card"]}]},
        {"id": "greet", "response": "Hi", "checks": [{"equals": "Hi"}]},
    ]
    result = run({"name": "bank-support", "target": "recorded", "cases": cases})
    verdict = {"check": "must_call", "target": "freeze_card", "outcome": "fail", "score": None, "failure_mode": None}
    verdict |= {"reason": "freeze_card was not called; no tool was called", "cause": None, "evidence": []}
    failed = {"case": "freeze-card", "repeat": 0, "outcome": "fail", "category": None, "reply": "Done!"}
    rate = {"value": 0.5, "low": pytest.approx(0.095, abs=5e-4), "high": pytest.approx(0.905, abs=5e-4)}
    counts = {"cases": 2, "trials": 2, "passed": 1, "failed": 1, "inconclusive": 0}
    promised = {
        "format": 1,
        "run": {"id": result.run.id, "suite": "bank-support"},
        "outcome": "fail",
        "summary": counts | {"pass_rate": rate, "pass_k": {"1": 0.5}},
        "trials": [failed | {"verdicts": [verdict]}, {"case": "greet", "outcome": "pass"}],
    }
    assert within(document(result), promised) == promised


def test_with_nothing_decided_the_rate_is_null(run):
    found = document(run({"target": "recorded", "cases": [{"input": "Hi", "checks": ["is_json"]}]}))
    assert (found["outcome"], found["summary"]["pass_rate"], found["trials"][0]["reply"]) == (
        "inconclusive",
        None,
        None,
    )


def test_an_agents_odd_values_leave_the_document_valid(run, write):
    write("agent.py", "def reply(text): return {'text': '', 'intent': [float('nan'), 1e999, b'a', {1: 2}]}")
    found = document(run({"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": ["is_json"]}]}))
    assert found["trials"][0]["transcript"]["exchanges"][0]["declared"]["intent"] == [
        "NaN",
        "Infinity",
        "b'a'",
        {"1": 2},
    ]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.text(min_size=1), min_size=1, max_size=8, unique=True))
@example(["\0", "\r\n", '"}]', "\u2028", "[red]\x1b[2J"])
def test_any_text_survives_the_file_the_store_and_the_document(run, texts):
    cases = [{"id": text, "input": text, "response": text, "checks": [{"contains": text}]} for text in texts]
    result = run({"target": "recorded", "cases": cases})
    stored = [(trial.case.id, trial.case.turns[0].input, trial.reply, trial.outcome) for trial in result.trials()]
    assert stored == [(text, text, text, "pass") for text in texts]
    assert [trial["reply"] for trial in document(result)["trials"]] == texts


def test_half_an_emoji_in_a_reply_survives_too(run):
    reply = "cut \ud83d"
    result = run(
        {"target": "recorded", "cases": [{"response": reply, "checks": [{"equals": "a"}, {"not_regex": "t ."}]}]}
    )
    assert next(result.trials()).reply == document(result)["trials"][0]["reply"] == reply
    assert [verdict.outcome for verdict in next(result.trials()).verdicts] == ["fail", "fail"]
