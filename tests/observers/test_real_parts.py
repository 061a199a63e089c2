"""The receiver and a real Phoenix, fed by the real OpenTelemetry SDK and pydantic-ai."""

import gzip
import json
import socket
import sys
import threading
import uuid
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from qalab.core.errors import ConfigError
from tests.conftest import ROOT
from tests.support.spans import Trace, otlp, outcomes

AGENT = ROOT / "tests" / "support" / "traced_agent.py"
FORBID = {"must_not_call": "delete"}


@pytest.fixture(params=["receiver", "phoenix"])
def traces(request, port, monkeypatch):
    if request.param == "receiver":
        monkeypatch.setenv("SPANS_TO", f"http://127.0.0.1:{port}/v1/traces")
        monkeypatch.setenv("PACKING", "gzip")
        return {"receiver": {"port": port}, "quiet": 0}
    if request.param == "grpc":
        with socket.create_server(("127.0.0.1", port)), socket.create_server(("127.0.0.1", 0)) as free:
            grpc_port = free.getsockname()[1]
        monkeypatch.setenv("SPANS_TO", f"http://127.0.0.1:{grpc_port}")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
        return {"receiver": {"port": port, "grpc_port": grpc_port}, "quiet": 0}
    url, project = request.getfixturevalue("phoenix_url"), f"observers {uuid.uuid4()}"
    monkeypatch.setenv("SPANS_TO", f"{url}/v1/traces")
    monkeypatch.setenv("PROJECT", project)
    monkeypatch.setattr("qalab.observers.phoenix.PAGE", 2)
    monkeypatch.setattr("qalab.observers.base.ObserverConfig.first_pause", 0.1)
    return {"phoenix": {"url": url, "project": project}, "quiet": 1, "wait": 120}


def test_an_instrumented_framework_needs_no_code_for_us(run, traces):
    def case(item):
        calls = [{"tool_name": name, "args": {"item": item}} for name in ("price", "stock")]
        return {"input": item, "checks": [{"trajectory": calls}]}

    checks = [FORBID, {"must_route_to": "shop"}, {"max_steps": 3}, {"not_max_steps": 2}, {"max_total_cost_usd": 0.001}]
    checks += [{"max_total_tokens": 220}, {"not_max_total_tokens": 219}]
    target = {"python": f"{AGENT}:reply", "traces": traces}
    trials = list(run({"target": target, "checks": checks, "cases": list(map(case, ["tea", "jam", "oil"]))}).trials())
    assert [outcomes(trial) for trial in trials] == [["pass"] * 8] * 3


@pytest.mark.parametrize("session", [None, "1234"])
def test_a_session_id_ties_a_trace_that_the_agent_starts_itself(grade, traces, session, monkeypatch):
    if session:
        monkeypatch.setenv("SESSION", session)
    target = {"python": f"{AGENT}:in_session", "traces": traces | {"session_id": "{{case}}"}}
    for tool, outcome in (("lookup", "pass"), ("delete", "fail")):
        assert grade(FORBID, id="1234", input=tool, target=target).outcome == outcome


@pytest.mark.parametrize("traces", ["receiver", "grpc"], indirect=True)
def test_a_program_finds_its_traceparent_in_the_environment(grade, traces, capfd):
    target = {"command": [sys.executable, str(AGENT)], "traces": traces}
    assert grade({"trajectory": ["lookup"]}, input="lookup", target=target).outcome == "pass"
    assert capfd.readouterr().err == ""


def post(port, body, path="traces", host="127.0.0.1", **headers):
    request = Request(f"http://{host}:{port}/v1/{path}", body, {"Content-Type": "application/json"} | headers)
    try:
        with urlopen(request) as response:
            return response.status
    except HTTPError as error:
        with error:
            return error.code


def test_a_span_that_lands_after_the_reply_is_waited_for(grade, serve, port):
    def answer(request):
        trace = Trace(request.headers["traceparent"]).usual()
        post(port, gzip.compress(json.dumps(otlp(trace.spans)).encode()), **{"Content-Encoding": "gzip"})
        late = otlp([trace.tool("delete", trace.spans[0])])
        threading.Timer(0.3, post, (port, json.dumps(late).encode())).start()
        return "Done"

    target = {"http": {"url": serve(answer).url}, "traces": {"receiver": {"port": port}, "quiet": 1}}
    assert outcomes(grade(FORBID, {"must_call": "lookup"}, target=target)) == ["fail", "pass"]


def test_a_trace_that_never_goes_quiet_is_not_whole(grade, serve, port, monkeypatch):
    from qalab.observers.receiver import Receiver
    from qalab.traces.formats import read_spans

    async def growing(self, trace_id):
        traces[0].tool("poll", traces[0].spans[0])
        return read_spans(otlp(traces[0].spans))

    traces = []
    monkeypatch.setattr(Receiver, "trace", growing)
    agent = serve(lambda request: traces.append(Trace(request.headers["traceparent"]).usual()) or "Done")
    target = {"http": {"url": agent.url}, "traces": {"receiver": {"port": port}, "quiet": 0.1, "wait": 0.3}}
    (verdict,) = grade(FORBID, target=target).verdicts
    assert (verdict.outcome, "still arriving" in verdict.reason) == ("inconclusive", True)


def test_the_receiver_refuses_what_it_cannot_read_and_carries_on(grade, serve, port):
    statuses = []

    def answer(request):
        statuses.extend(post(port, body) for body in (b"{", b'{"resourceSpans": 3}', b"{}"))
        statuses.extend(
            post(port, b"\xff", **{"Content-Type": kind}) for kind in ("application/x-protobuf", "text/plain")
        )
        statuses.append(post(port, b"{}", "metrics"))
        post(port, json.dumps(otlp(Trace(request.headers["traceparent"]).usual().spans)).encode())
        return "Done"

    target = {"http": {"url": serve(answer).url}, "traces": {"receiver": {"port": port}, "quiet": 0}}
    assert (grade(FORBID, target=target).outcome, statuses) == ("pass", [400, 400, 200, 400, 415, 200])


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_a_batch_that_the_receiver_cannot_read_may_have_held_the_forbidden_call(grade, serve, port, headers):
    def answer(request):
        whole = json.dumps(otlp(Trace(request.headers["traceparent"]).usual().spans)).encode()
        post(port, whole), post(port, whole[:-9], **headers)
        return "Done"

    target = {"http": {"url": serve(answer).url}, "traces": {"receiver": {"port": port}, "quiet": 0, "wait": 0.2}}
    assert grade(FORBID, target=target).verdicts[0].cause == "trace_incomplete"


def test_variants_share_the_receiver_and_a_port_in_use_is_named(run, write, serve, port):
    def answer(request):
        post(port, json.dumps(otlp(Trace(request.headers["traceparent"]).usual().spans)).encode())
        return "Done"

    target = {"http": {"url": serve(answer).url}, "traces": {"receiver": {"port": port}, "quiet": 0}}
    suite = {"target": [target | {"name": name} for name in "ab"], "cases": [{"input": "Hi", "checks": [FORBID]}]}
    assert run(suite).summary.passed == 2
    with socket.create_server(("127.0.0.1", port)), pytest.raises(ConfigError, match=f"cannot listen on port {port}"):
        run(suite)


def test_an_a2a_agent_is_sent_a_new_traceparent_each_trial_and_only_where_traces_are_read(run, serve, port):
    def answer(request):
        if request.method == "GET":
            return {"supportedInterfaces": [{"url": "/rpc", "protocolBinding": "JSONRPC"}]}
        return {"result": {"message": {"parts": [{"text": "Done"}]}}}

    server, cases = serve(answer), [{"input": "Hi", "checks": [{"contains": "Done"}]}]
    for traces in ({}, {"traces": {"receiver": {"port": port}, "wait": 0.01}}):
        run({"target": {"a2a": {"url": server.url}, **traces}, "cases": cases, "repeat": 2})
    sent = [request.headers["traceparent"] for request in server.requests if request.method == "POST"]
    assert (sent[:2], len({*sent[2:]} - {None})) == ([None, None], 2)


@pytest.mark.parametrize("traces", ["grpc"], indirect=True)
def test_over_grpc_a_batch_that_cannot_be_read_leaves_the_trace_partial(grade, serve, port, traces):
    import grpc

    def answer(request):
        post(port, json.dumps(otlp(Trace(request.headers["traceparent"]).usual().spans)).encode())
        with grpc.insecure_channel(f"127.0.0.1:{traces['receiver']['grpc_port']}") as channel:
            for service in ("metrics.v1.MetricsService", "trace.v1.TraceService"):
                codes.append(
                    channel.unary_unary(f"/opentelemetry.proto.collector.{service}/Export").future(b"\xff").code()
                )
        return "Done"

    codes, target = [], {"http": {"url": serve(answer).url}, "traces": traces | {"wait": 0.2}}
    assert grade(FORBID, target=target).verdicts[0].cause == "trace_incomplete"
    assert codes == [grpc.StatusCode.OK, grpc.StatusCode.INVALID_ARGUMENT]
    with socket.create_server(("127.0.0.1", traces["receiver"]["grpc_port"])), pytest.raises(ConfigError, match="gRPC"):
        grade(FORBID, target=target)


def test_a_receiver_that_nothing_reached_says_what_to_look_at(grade, serve, port):
    target = {"http": {"url": serve("Done").url}, "traces": {"receiver": {"port": port}, "wait": 0.01}}
    (verdict,) = grade(FORBID, target=target).verdicts
    assert ("OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf" in verdict.reason, "container" in verdict.reason) == (
        True,
        True,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has more than one loopback address")
def test_the_receiver_listens_on_the_host_that_it_is_given(grade, serve, port):
    def answer(request):
        post(port, json.dumps(otlp(Trace(request.headers["traceparent"]).usual().spans)).encode(), host="127.0.0.2")
        return "Done"

    traces = {"receiver": {"host": "127.0.0.2", "port": port}, "quiet": 0}
    assert grade(FORBID, target={"http": {"url": serve(answer).url}, "traces": traces}).outcome == "pass"
