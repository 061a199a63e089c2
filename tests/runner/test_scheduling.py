"""The runner against providers that fault, limit and refuse."""

import itertools
import threading

import pytest

from qalab.runtime import host_limiter
from tests.support.chat_server import Raw, completion
from tests.support.fault_server import FAULTS
from tests.support.judges import competent


def echo(request):
    return request["messages"][-1]["content"]


def suite_on(server, cases, **more):
    rows = [{"input": f"ping {number}"} for number in range(cases)]
    return {"target": {"model": server.model}, "checks": [{"contains": "ping"}], "cases": rows, **more}


def test_one_call_in_ten_faulting_in_every_way_gives_no_fail_and_loses_nothing(fault_server, run):
    server = fault_server(*(f"--fault={kind}:0.0125" for kind in FAULTS), "--seed", 3)
    result = run(server.suite(200), timeout=2)
    assert (result.summary.trials, result.summary.failed) == (200, 0)
    assert result.summary.passed >= 195
    assert all(server.stats()["faults"].values())
    assert server.stats()["prompts_ok_more_than_once"] == 0


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_that_never_passes_is_inconclusive_with_its_cause(fault_server, run, quick_retries, kind):
    causes = {"reset": "unreachable", "hang": "timeout", "malformed-json": "malformed_reply", "truncated": "cut_off"}
    expected = causes.get(kind, "provider_error" if "50" in kind else "empty_reply")
    result = run(fault_server(f"--fault={kind}:1").suite(2), timeout=0.2 if kind == "hang" else 30, retries=1)
    assert (result.summary.causes, result.exit_code) == ({expected: 2}, 3)


def test_a_reply_cut_off_at_a_cap_that_was_asked_for_is_not_paid_for_twice(run, chat_server):
    server = chat_server(lambda request: completion("pi", finish="length"))
    run(suite_on(server, 1) | {"target": {"model": server.model, "max_tokens": 5}})
    assert len(server.requests) == 1


def test_under_a_rate_limit_every_case_passes_and_few_calls_are_refused(fault_server, run):
    server = fault_server("--rate-limit", 20)
    assert run(server.suite(80)).summary.passed == 80
    assert server.stats()["rate_limited"] < 60


def test_a_brief_limit_is_waited_out_in_view(chat_server, write, command):
    calls = itertools.count()
    server = chat_server(lambda request: echo(request) if next(calls) else Raw(429, "", {"Retry-After": "1"}))
    done = command("run", write("s.yaml", suite_on(server, 1)))
    assert (done.exit_code, len(server.requests)) == (0, 2)
    assert "rate limited: waiting 1 s" in done.stderr


def test_retry_after_holds_back_every_call_to_the_host(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(host_limiter, "monotonic", lambda: clock[0])

    async def sleep(seconds):
        clock[0] += seconds

    monkeypatch.setattr(host_limiter.asyncio, "sleep", sleep)
    limiter = host_limiter.HostLimiter()
    assert limiter.refused(sent_at=99.9, retry_after=7) == 7
    assert limiter.refused(sent_at=99.9, retry_after=7) is None
    host_limiter.asyncio.run(limiter.take_turn())
    assert clock[0] == 107


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (Raw(429, '{"error": {"message": "You exceeded your daily quota."}}'), "quota_spent"),
        (Raw(429, "", {"Retry-After": "86400"}), "quota_spent"),
        (Raw(429, "slow down"), "quota_spent"),
        (Raw(401, "no such key"), "bad_key"),
    ],
)
def test_a_spent_quota_or_a_bad_key_stops_the_run_soon_and_resumably(chat_server, run, quick_retries, refusal, cause):
    mended = threading.Event()
    server = chat_server(lambda request: echo(request) if mended.is_set() else refusal)
    stopped = run(suite_on(server, 300), concurrency=4)
    assert (stopped.summary.causes, stopped.run.status, stopped.exit_code) == ({cause: 300}, "stopped", 3)
    assert len(server.requests) <= 40
    mended.set()
    assert run(suite_on(server, 300), resume=True).summary.passed == 300


def test_one_refused_request_does_not_stop_the_rest(chat_server, run):
    server = chat_server(lambda request: Raw(403) if echo(request) == "ping 1" else echo(request))
    assert run(suite_on(server, 9), concurrency=1).summary.passed == 8


def test_a_judges_bad_key_stops_the_run_and_the_replies_are_kept(chat_server, run):
    mended = threading.Event()
    agent, judge = chat_server(echo), chat_server(lambda request: competent()(request) if mended.is_set() else Raw(401))
    suite = suite_on(agent, 50, checks=[{"rubric": "Is polite."}], judge=judge.model)
    assert run(suite, concurrency=2).run.stop.cause == "bad_key"
    assert len(agent.requests) <= 4
    mended.set()
    assert (run(suite, resume=True).summary.passed, len(agent.requests)) == (50, 50)


@pytest.mark.parametrize("refusal", [Raw(429, "", {"Retry-After": "0.01"}), Raw(503), completion("p", finish="length")])
def test_retries_of_zero_means_one_try(chat_server, run, refusal):
    server = chat_server(lambda request: refusal)
    assert run(suite_on(server, 1, retries=0)).summary.inconclusive == 1
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("suite", "options", "peak"),
    [
        ({}, {"concurrency": 5}, 5),
        ({"concurrency": 6}, {}, 6),
        ({"max_per_host": 3}, {}, 3),
        ({"max_per_host": 9}, {"max_per_host": {"127.0.0.1": 2}}, 2),
        ({"max_per_host": {"elsewhere.example": 1}}, {"concurrency": 4}, 4),
    ],
)
def test_concurrency_and_caps_on_a_host_bound_the_calls_in_flight(fault_server, run, suite, options, peak):
    server = fault_server("--latency-ms", 100)
    assert run(server.suite(12, **suite), **options).summary.passed == 12
    assert server.stats()["peak_inflight"] == peak


def test_waiting_for_a_seat_does_not_use_up_the_deadline(fault_server, run):
    server = fault_server("--latency-ms", 100)
    assert run(server.suite(16), max_per_host=1, timeout=1, retries=0).summary.passed == 16


def test_every_repeat_is_a_real_call(chat_server, run):
    calls = itertools.count()
    server = chat_server(lambda request: "ping" if next(calls) % 2 else "pong")
    for runs in (1, 2):
        summary = run(suite_on(server, 1), repeat=4).summary
        assert (summary.passed, summary.failed, len(server.requests)) == (2, 2, 4 * runs)


@pytest.mark.parametrize("echoed", [Raw(401, "bad key fake-canary-42"), completion("your key is fake-canary-42")])
def test_a_key_that_the_server_echoes_is_in_no_file_and_no_output(chat_server, write, cli, tmp_path, echoed):
    agent = judge = chat_server(lambda request: echoed)
    suite = suite_on(agent, 5, judge=judge.model, judge_exam=False, checks=[{"equals": "x"}, {"rubric": "Is kind."}])
    write("s.yaml", suite)
    outputs = [
        cli(*arguments, QALAB_API_KEY="fake-canary-42")
        for arguments in (("run", "s.yaml", "--json", "r.json"), ("run", "s.yaml", "--resume"), ("regrade", "r.json"))
    ]
    assert agent.headers[0]["Authorization"] == "Bearer fake-canary-42"
    assert "[redacted]" in outputs[0].stdout
    assert not any("canary" in done.stdout + done.stderr for done in outputs)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"canary" in path.read_bytes()]
