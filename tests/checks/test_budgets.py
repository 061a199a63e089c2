import pytest

from tests.support.chat_server import Raw, completion


@pytest.fixture
def model(chat_server):
    def model(*script):
        answers = iter(script)
        return {"model": chat_server(lambda request: next(answers)).model}

    return model


@pytest.mark.parametrize(
    ("last_usage", "limit", "outcomes"),
    [
        ((10, 10), 50, ["pass", "fail"]),
        ((10, 10), 49, ["fail", "pass"]),
        (None, 30, ["inconclusive", "inconclusive"]),
        (None, 29, ["fail", "pass"]),
    ],
)
def test_tokens_add_up_over_calls_and_unknown_usage_is_not_zero(grade, model, last_usage, limit, outcomes):
    target = model(completion(calls=[("ping", {})], usage=(20, 10)), completion("Done", usage=last_usage))
    trial = grade({"max_total_tokens": limit}, {"not_max_total_tokens": limit}, target=target)
    assert [verdict.outcome for verdict in trial.verdicts] == outcomes


def test_latency_adds_up_over_turns(run, write, monkeypatch):
    ticks = iter(range(100))
    monkeypatch.setattr("qalab.runtime.calls.monotonic", lambda: next(ticks))
    write("agent.py", "def reply(text): return text")
    checks = [{"max_latency_ms": 2000}, {"max_latency_ms": 1999}, {"not_max_latency_ms": 1999}]
    result = run({"target": {"python": "agent.py:reply"}, "cases": [{"turns": ["a", "b"], "checks": checks}]})
    assert [verdict.outcome for verdict in next(result.trials()).verdicts] == ["pass", "fail", "pass"]


def test_waiting_out_a_rate_limit_is_not_the_agents_latency(grade, chat_server, monkeypatch, quick_retries):
    clock = [0]
    for name in ("runtime.calls.monotonic", "targets.model.perf_counter"):
        monkeypatch.setattr(f"qalab.{name}", lambda: clock[0])

    def answer(request):
        clock[0] += 1 if clock[0] else 30
        return Raw(429) if clock[0] == 30 else "Done"

    trial = grade({"max_latency_ms": 1000}, target={"model": chat_server(answer).model})
    assert (trial.outcome, trial.transcript.exchanges[0].latency_ms) == ("pass", 1000)


def test_a_recording_has_neither_usage_nor_latency(grade):
    verdicts = grade({"max_total_tokens": 9}, {"max_latency_ms": 9}, {"not_max_latency_ms": 9}, response="Hi").verdicts
    assert {(verdict.outcome, verdict.cause) for verdict in verdicts} == {("inconclusive", "evidence_unseen")}
