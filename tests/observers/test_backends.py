"""Fetching from Tempo and Langfuse, against stand-ins, and tying a trace to its trial."""

import secrets
import time
from pathlib import Path

import pytest

from qalab.core.errors import ConfigError
from tests.support.agent_server import Reply
from tests.support.spans import Trace, outcomes
from tests.support.trace_servers import LANGFUSE_KEYS, Langfuse, Tempo

UNKNOWN = "inconclusive"
FORBID = {"must_not_call": "delete"}
CHECKS = [
    FORBID,
    {"must_call_with_args": {"tool_name": "lookup", "args": {"id": 7}}},
    {"must_route_to": "billing"},
    {"max_steps": 3},
    {"max_total_tokens": 30},
    {"not_max_total_tokens": 29},
]
BRIEF = {"wait": 0.3}


@pytest.fixture
def backend(request, serve, monkeypatch):
    kind = getattr(request, "param", "tempo")
    stand_in = Langfuse(int(kind[-1])) if kind.startswith("langfuse") else Tempo()
    stand_in.has_v2, stand_in.server = kind != "tempo-1", serve(stand_in)
    stand_in.traces = {kind.partition("-")[0]: {"url": stand_in.server.url}, "quiet": 0}
    for name, value in LANGFUSE_KEYS.items():
        monkeypatch.setenv(name, value)
    return stand_in


@pytest.fixture
def target(serve, backend):
    """An agent that files the spans which `spans_of` makes of each request."""

    def target(spans_of, reply="Done", **traces):
        def answer(request):
            backend.spans += spans_of(request)
            return reply

        return {"http": {"url": serve(answer).url}, "traces": backend.traces | traces}

    return target


def continued(request):
    return Trace(request.headers["traceparent"]).usual().spans


every_backend = pytest.mark.parametrize("backend", ["tempo", "tempo-1", "langfuse-3", "langfuse-4"], indirect=True)


@every_backend
@pytest.mark.parametrize("tie", ["traceparent", "session", "baggage", "case"])
def test_the_trials_own_trace_is_found_among_others(grade, backend, target, tie):
    for _ in range(3):
        backend.spans += Trace(session="refund", at=time.time() - 5).usual("delete").spans

    def spans_of(request):
        session = {"session": request.json["session_id"], "baggage": request.headers["baggage"].partition("=")[2]}
        zeros = f"00-00{secrets.token_hex(15)}--01"
        own = continued(request) if tie == "traceparent" else Trace(zeros, session.get(tie, "refund")).usual().spans
        return own + Trace(session="refund-2").usual("delete").spans

    trial = grade(*CHECKS, id="refund", target=target(spans_of, session_id="{{case}}"))
    assert outcomes(trial) == ["pass"] * len(CHECKS)


@every_backend
@pytest.mark.parametrize("damage", ["root", "middle", "unended"])
def test_half_a_trace_decides_only_by_what_it_holds(grade, target, damage):
    def spans_of(request):
        desk, billing, *rest = continued(request)
        return rest + {"root": [billing], "middle": [desk]}.get(damage, [desk | {"endTimeUnixNano": "0"}, billing])

    trial = grade(FORBID, {"must_call": "lookup"}, {"not_must_call": "lookup"}, target=target(spans_of, **BRIEF))
    assert outcomes(trial) == [UNKNOWN, "pass", "fail"]
    assert trial.verdicts[0].cause == "trace_incomplete"


def test_tempo_can_say_that_it_left_spans_out(grade, backend, target):
    backend.status = "PARTIAL"
    (verdict,) = grade(FORBID, target=target(continued, **BRIEF)).verdicts
    assert (verdict.outcome, "left spans out" in verdict.reason) == (UNKNOWN, True)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "no answer from"),
        (Reply("down", 503), "HTTP 503"),
        (Reply("who?", 401), "HTTP 401"),
        ("<html></html>", "gave no JSON"),
        ({"batches": [{"scopeSpans": [{"spans": [{"name": "x"}]}]}]}, "a span has no"),
        ({}, "no span of this trial arrived"),
    ],
)
def test_a_backend_that_fails_decides_nothing(grade, serve, answer, words):
    traces = {"tempo": {"url": serve(answer).url}, "session_id": "{{case}}", **BRIEF}
    trial = grade(FORBID, {"contains": "Done"}, target={"http": {"url": serve("Done").url}, "traces": traces})
    assert outcomes(trial) == [UNKNOWN, "pass"]
    assert (trial.verdicts[0].cause, words in trial.verdicts[0].reason) == ("trace_unavailable", True)


def test_a_trace_with_no_sign_of_an_agent_decides_nothing(grade, target):
    agent = target(lambda request: [Trace(request.headers["traceparent"]).span("POST /chat")], **BRIEF)
    assert outcomes(grade(FORBID, {"max_total_tokens": 9}, {"max_steps": 9}, target=agent)) == [UNKNOWN] * 3


@pytest.mark.parametrize("age", [5, -0.1])
def test_an_older_runs_trace_is_never_taken_even_from_a_clock_that_is_ahead(grade, backend, target, age):
    def spans_of(request):
        for span in backend.spans:
            span["startTimeUnixNano"] = str(int((time.time() - age) * 1e9))
        return []

    backend.spans += Trace(session="refund").usual().spans
    assert grade(FORBID, id="refund", target=target(spans_of, session_id="{{case}}", **BRIEF)).outcome == UNKNOWN


def test_an_older_runs_trace_that_arrives_late_is_not_taken(grade, target):
    agent = target(lambda _: Trace(session="refund", at=time.time() - 3).usual().spans, session_id="{{case}}", **BRIEF)
    assert grade(FORBID, id="refund", target=agent).outcome == UNKNOWN


def test_two_traces_in_the_turns_window_are_ambiguous(grade, target):
    agent = target(lambda _: Trace(session="s").usual().spans + Trace(session="s").usual().spans, session_id="s")
    trial = grade(FORBID, {"must_call": "lookup"}, target=agent)
    assert (outcomes(trial), "2 traces" in trial.verdicts[0].reason) == ([UNKNOWN] * 2, True)


def test_repeats_that_share_a_session_id_each_get_their_own_trace(run, target):
    tools = iter(["lookup", "delete", "lookup", "delete"])
    agent = target(lambda _: Trace(session="c").usual(next(tools)).spans, session_id="{{case}}")
    result = run({"target": agent, "repeat": 4, "cases": [{"id": "c", "input": "Hi", "checks": [FORBID]}]})
    assert (result.summary.passed, result.summary.failed) == (2, 2)


def test_each_turn_gets_its_own_spans(run, target):
    agent = target(lambda request: Trace(request.headers["traceparent"]).usual(request.json["message"]).spans)
    turns = [{"input": tool, "checks": [{"trajectory": [tool]}]} for tool in ("find", "pay")]
    cases = [{"turns": turns, "checks": [{"trajectory": ["find", "pay"]}, {"not_max_total_tokens": 59}]}]
    assert run({"target": agent, "cases": cases}).outcome == "pass"


def test_a_late_trace_of_one_turn_does_not_pass_for_the_next(run, target):
    held = []

    def spans_of(request):
        held.append(Trace(request.headers["traceparent"]).usual().spans)
        return held[0] if len(held) > 1 else []

    turns = ["first", {"input": "second", "checks": [FORBID]}]
    assert run({"target": target(spans_of, **BRIEF), "cases": [{"turns": turns}]}).outcome == UNKNOWN


def test_the_trace_and_the_target_are_joined(grade, target):
    claim = {"text": "Done", "tool_calls": ["claimed"], "usage": {"total_tokens": 5}}
    checks = [{"must_call": ["claimed", "lookup"]}, FORBID, {"max_total_tokens": 5}]
    assert outcomes(grade(*checks, target=target(continued, claim))) == ["pass", "pass", UNKNOWN, "fail"]
    assert outcomes(grade(*checks, target=target(lambda _: [], claim, **BRIEF))) == ["pass", "fail", "pass", "pass"]
    half = target(lambda request: continued(request)[1:], claim, **BRIEF)
    assert outcomes(grade(*checks, target=half)) == ["pass", "pass", UNKNOWN, "fail"]


def test_a_bare_meter_does_not_wipe_out_the_calls_that_the_target_reports(grade, target):
    reply = {"text": "Done", "tool_calls": ["delete"]}
    agent = target(lambda request: [Trace(request.headers["traceparent"]).chat(None, (3, 4))], reply)
    assert outcomes(grade(FORBID, {"max_total_tokens": 7}, target=agent)) == ["fail", "pass"]


def test_verdicts_cite_spans_of_a_kept_file_that_reads_as_the_same_trace(grade, target):
    trial = grade(*CHECKS, target=target(continued))
    kept = Path(".qalab", trial.verdicts[0].evidence[0].quote)
    spans = [citation.span for verdict in trial.verdicts[1:] for citation in verdict.evidence]
    assert len(set(spans)) == 4
    assert all(f'"span_id":"{span}"' in kept.read_text() for span in spans)
    assert grade(*CHECKS, trace=str(kept)).outcome == "pass"


def test_resume_and_regrade_use_the_stored_trace(run, command, backend, target):
    suite = {"target": target(continued), "cases": [{"input": "Hi", "checks": [FORBID]}]}
    assert run(suite, max_calls=1).outcome == "pass"
    asked = len(backend.server.requests)
    suite["cases"][0]["checks"] = [{"must_not_call": "lookup"}]
    assert run(suite, resume=True).outcome == "fail"
    assert command("regrade", "latest").exit_code == 1
    assert len(backend.server.requests) == asked


def test_headers_are_sent_and_never_stored(grade, backend, target, monkeypatch, stored):
    monkeypatch.setenv("OTLP_HEADERS", "Authorization=Bearer%20very-private-value, X-Scope-OrgID=a=b")
    backend.traces["tempo"]["headers_env"] = "OTLP_HEADERS"

    def spans_of(request):
        trace = Trace(request.headers["traceparent"])
        trace.tool("login", trace.agent("desk"), '{"key": "very-private-value"}')
        return trace.spans

    assert grade(FORBID, target=target(spans_of)).outcome == "pass"
    sent = backend.server.requests[0].headers
    assert (sent["Authorization"], sent["X-Scope-OrgID"]) == ("Bearer very-private-value", "a=b")
    assert b"very-private-value" not in stored()


@pytest.mark.parametrize(
    ("traces", "words"),
    [
        ({"tempo": {"url": "http://127.0.0.1:1"}, "langfuse": {"url": "http://127.0.0.1:1"}}, "from one place"),
        ({"wait": 3}, "say where they go"),
        (None, "say where they go"),
        ("reciever", "Did you mean 'receiver'"),
        ("phoenix", "url: is required"),
        ({"tempo": {"url": "http://127.0.0.1:1", "host_policy": "https_only"}}, "https_only"),
        ({"tempo": {"url": "http://tempo.invalid", "host_policy": "insecure_loopback_only"}}, "only http on this"),
        ({"receiver": None, "session_id": "{{input}}"}, "only {{case}}"),
        ({"receiver": None, "wait": 2, "quiet": 2}, "shorter than wait"),
    ],
)
def test_bad_settings_are_refused_on_load(load, traces, words):
    target = {"http": {"url": "http://127.0.0.1:1"}, "traces": traces}
    with pytest.raises(ConfigError) as refused:
        load({"target": target, "cases": [{"input": "Hi", "checks": [FORBID]}]})
    assert words in str(refused.value)


@pytest.mark.parametrize("backend", ["langfuse-4"], indirect=True)
def test_a_missing_key_is_named_before_anything_runs(grade, target, monkeypatch):
    monkeypatch.delenv("LANGFUSE_SECRET_KEY")
    with pytest.raises(ConfigError, match="needs LANGFUSE_SECRET_KEY"):
        grade(FORBID, target=target(continued))


def test_with_its_trace_lost_a_turns_wall_time_can_pass_a_limit_but_not_fail_it(grade, target):
    slow = target(lambda _: time.sleep(0.02) or [], **BRIEF)
    assert outcomes(grade({"max_latency_ms": 10}, {"max_latency_ms": 600_000}, target=slow)) == [UNKNOWN, "pass"]


@pytest.mark.parametrize(("age", "words"), [(None, "session.id to 'refund'"), (9, "is the agent's clock right?")])
def test_a_trace_that_is_not_found_says_what_was_looked_for(grade, target, age, words):
    spans = Trace(session="refund", at=time.time() - age).usual().spans if age else []
    agent = target(lambda _: spans, session_id="{{case}}", wait=1)
    assert words in grade(FORBID, id="refund", target=agent).verdicts[0].reason


def test_a_limit_on_cost_counts_what_only_the_trace_shows(run, target):
    def spans_of(request):
        return [Trace(request.headers["traceparent"]).chat(None, (1, 1), llm__cost__total=0.3, output__value="Done")]

    cases = [{"input": str(number), "checks": [FORBID]} for number in range(6)]
    result = run({"target": target(spans_of), "cases": cases}, max_cost=1)
    assert (result.summary.passed, result.summary.inconclusive) == (3, 3)


@pytest.mark.parametrize("calls_are_whole", [True, False])
def test_what_a_bare_meter_is_seen_to_miss_decides_nothing(grade, target, calls_are_whole):
    asked = {"choices": [{"message": {"content": "Done", "tool_calls": ["a", "b"]}}]}
    reply = {"text": "Done", "tool_calls": ["a", "b"]} if calls_are_whole else asked
    agent = target(lambda request: [Trace(request.headers["traceparent"]).chat(None, (3, 4))], reply)
    trial = grade({"must_call": "a"}, FORBID, {"max_steps": 1}, target=agent)
    assert outcomes(trial) == ["pass", "pass" if calls_are_whole else UNKNOWN, UNKNOWN]


only_langfuse = pytest.mark.parametrize("backend", ["langfuse-4"], indirect=True)


def alternating(count):
    return [{"id": str(n), "input": ("lookup", "delete")[n % 2], "checks": [FORBID]} for n in range(count)]


def doing_as_told(request):
    return Trace(request.headers["traceparent"]).usual(request.json["message"]).spans


@only_langfuse
@pytest.mark.parametrize("takes_filter", [True, False])
def test_waiting_trials_share_their_calls_and_each_gets_its_own_trace(run, backend, target, takes_filter, monkeypatch):
    monkeypatch.setattr("qalab.observers.langfuse.SPACING", 20)
    backend.page_size, backend.takes_filter = 1000, takes_filter
    result = run({"target": target(doing_as_told), "cases": alternating(32)}, concurrency=32)
    assert {(trial.case.id, trial.outcome) for trial in result.trials()} == {
        (str(n), ("pass", "fail")[n % 2]) for n in range(32)
    }
    assert (len(backend.server.requests) < 30) == takes_filter


@only_langfuse
def test_a_rate_limit_uses_up_none_of_a_trials_wait(grade, backend, target):
    backend.page_size, backend.limit = 1000, (1, 2)
    assert (grade(FORBID, target=target(continued, **BRIEF)).outcome, backend.refusals > 0) == ("pass", True)


@only_langfuse
def test_langfuses_late_data_is_named_as_a_reason(grade, target):
    (verdict,) = grade(FORBID, target=target(lambda _: [], **BRIEF)).verdicts
    assert "x-langfuse-ingestion-version: 4" in verdict.reason


@pytest.mark.parametrize("source", ["langfuse", "tempo", "phoenix"])
def test_a_wrong_base_path_is_named_without_waiting(grade, serve, backend, source):
    server = serve(Reply({}, 404))
    traces = {source: {"url": f"{server.url}/wrong"}, "wait": 600}
    (verdict,) = grade(FORBID, target={"http": {"url": serve("Done").url}, "traces": traces}).verdicts
    assert ("Is this the address of its API?" in verdict.reason, len(server.requests) < 5) == (True, True)
