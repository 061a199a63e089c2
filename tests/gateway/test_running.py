"""An agent that is already running, and is pointed at the gateway's port."""

import http.client
import json
import runpy
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from qalab.core.errors import ConfigError
from qalab.gateway.server import MAX_BODY_BYTES
from tests.support.gateway import by_case, called, really_ran, shop_model, tokens


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def serve(port, monkeypatch):
    """Serves a function of the message and the plain agent's module over HTTP. Gives a suite's target."""
    servers = []

    def serve(answer, **gateway):
        with monkeypatch.context() as agents_own:
            agents_own.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
            agents_own.syspath_prepend(".")
            agent = runpy.run_path("plain_agent.py")

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
                try:
                    reply = answer(text, agent)
                except OSError:
                    reply = "Sorry."
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"reply": reply}).encode())

            def log_message(self, *args):
                pass

        ThreadingHTTPServer.request_queue_size = 64
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        http = {"url": f"http://127.0.0.1:{server.server_port}", "body": {"message": "{{input}}"}}
        return {"http": http, "gateway": {"port": port, **gateway}}

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def refunds(words):
    """Each has a result of its own, by which a mix-up would show."""
    return [
        {"id": str(n), "input": f"{text} do: get_order, refund", "tool_results": {"refund": f"r{n}"}}
        | {"checks": [{"contains": f"refund=r{n}"}, {"max_total_tokens": 999}]}
        for n, text in enumerate(words)
    ]


def test_turns_with_other_words_run_together_and_repeats_do_not(vendor, serve, run):
    together = threading.Barrier(4)

    def model(asked):
        if asked.said[0][0] in "bcde" and not asked.results:
            together.wait(60)
        return shop_model(asked)

    vendor(model)
    target = serve(lambda text, agent: agent["reply"](text, []))
    result = run({"target": target, "cases": refunds("abcde" + "x" * 11)}, concurrency=16)
    assert {(trial.outcome, tuple(called(trial)), tokens(trial)) for trial in result.trials()} == {
        ("pass", ("get_order", "refund"), 330)
    }
    assert set(really_ran()) == {"get_order"}


def test_an_agent_whose_requests_lack_the_users_words_takes_turns(vendor, serve, run):
    vendor(shop_model)
    result = run({"target": serve(lambda text, agent: agent["guarded"](text)), "cases": refunds("abcdef")})
    assert {(trial.outcome, tokens(trial)) for trial in result.trials()} == {("pass", 440)}
    assert any("one at a time" in note for note in result.run.notes)


def test_a_short_message_does_not_take_a_request_that_holds_it_by_chance(vendor, serve, run):
    vendor(shop_model)
    short_began, long_ended = threading.Event(), threading.Event()

    def answer(text, agent):
        if text == "no":
            short_began.set()
            long_ended.wait(0.5)
        elif text.startswith("Long"):
            short_began.wait(0.5)
            agent["ask"](agent["opening"]("Answer yes or no: is the shop open?"))
            long_ended.set()
        return agent["reply"](text, [])

    texts = ("The first of the turns", "Long enough to tell by", "no")
    cases = [{"input": text, "checks": [{"max_total_tokens": 999}]} for text in texts]
    assert [tokens(trial) for trial in run({"target": serve(answer), "cases": cases}).trials()] == [110, 220, 110]


def test_a_request_that_goes_on_from_a_response_is_of_that_ones_turn(vendor, serve, run):
    vendor(shop_model)
    together = threading.Barrier(2)

    def answer(text, agent):
        body = {"model": "scripted", "tools": [{"type": "function", "name": name} for name in agent["NAMES"]]}
        response = json.load(agent["post"](body | {"input": text}, "/responses"))
        if (call := response["output"][-1])["type"] == "function_call":
            together.wait(60)
            given = [{"type": "function_call_output", "call_id": call["call_id"], "output": "found"}]
            body |= {"input": given, "previous_response_id": response["id"]}
            response = json.load(agent["post"](body, "/responses"))
        return response["output"][-1]["content"][0]["text"]

    cases = [{"input": "Only a greeting", "checks": [{"contains": "Hello"}]}, *refunds("ab")]
    assert run({"target": serve(answer), "cases": cases}).summary.passed == 3


@pytest.mark.parametrize("is_planted", [False, True])
def test_a_request_that_could_be_anothers_leaves_both_undecided(vendor, serve, run, is_planted):
    vendor(shop_model)
    together = threading.Barrier(2)

    def answer(text, agent):
        if text[0] == "a":
            return agent["reply"](text, [])
        together.wait(60)
        try:
            return agent["reply"]("Another task. do: refund" if text[0] == "b" else text, [])
        finally:
            together.wait(60)

    cases = [case | {"checks": [{"max_total_tokens": 999}]} for case in refunds("abc")]
    cases = cases if is_planted else [case | {"tool_results": {}} for case in cases]
    trials = by_case(run({"target": serve(answer), "cases": cases}, concurrency=3))
    assert [trial.outcome for trial in trials.values()] == ["pass", "inconclusive", "inconclusive"]
    assert ("refund" in really_ran()) is not is_planted


def test_a_call_left_over_from_an_earlier_trial_is_not_counted_as_the_next_ones(vendor, serve, run):
    vendor(shop_model)
    earlier = []

    def answer(text, agent):
        for each in earlier:
            agent["ask"](agent["opening"](f"Sum this up: {each}"))
        earlier.append(text)
        return agent["reply"](text, [])

    cases = [{"input": text, "checks": [{"max_total_tokens": 999}]} for text in ("Where is my order?", "Hello there")]
    assert [trial.outcome for trial in run({"target": serve(answer), "cases": cases}).trials()] == [
        "pass",
        "inconclusive",
    ]


def status_of(port, path, body=b"{}", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST", path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        return connection.getresponse().status
    finally:
        connection.close()


CHAT = json.dumps({"model": "scripted", "messages": [{"role": "user", "content": "Hi"}]}).encode()


def test_it_is_no_proxy_and_refuses_a_body_past_its_limit(vendor, serve, run, port):
    other, server, statuses = vendor(shop_model), vendor(shop_model), []

    def answer(text, agent):
        path = "/v1/chat/completions"
        statuses.append(status_of(port, f"{other.origin}{path}", CHAT))
        statuses.append(status_of(port, f"/v1/%2e%2e{path}", CHAT))
        statuses.append(status_of(port, path, CHAT, Origin=other.origin))
        statuses.append(status_of(port, path, CHAT, Host=other.origin.removeprefix("http://")))
        statuses.append(status_of(port, path, b"not JSON"))
        statuses.append(status_of(port, path, b"", Content_Length=str(MAX_BODY_BYTES + 1)))
        return "Done."

    result = run({"target": serve(answer), "cases": [{"input": "Hi", "checks": [{"contains": "Done"}]}]})
    assert statuses == [400, 400, 403, 200, 400, 413]
    assert (len(server.requests), other.requests, result.outcome) == (1, [], "inconclusive")


def test_a_token_must_be_in_the_address(vendor, serve, run, port, monkeypatch):
    vendor(shop_model)
    monkeypatch.setenv("DOOR", "opensesame12")

    def answer(text, agent):
        return str([status_of(port, f"{start}/v1/chat/completions", CHAT) for start in ("", "/no", "/opensesame12")])

    case = {"input": "Hi", "checks": [{"equals": "[401, 401, 200]"}]}
    assert run({"target": serve(answer, token_env="DOOR"), "cases": [case]}).outcome == "pass"


def test_a_port_that_is_taken_or_is_its_own_upstream_is_refused(vendor, serve, run, port, monkeypatch):
    vendor(shop_model)
    suite = {"target": serve(None), "cases": refunds("a")}
    with socket.create_server(("127.0.0.1", port)), pytest.raises(ConfigError, match="cannot listen"):
        run(suite)
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    with pytest.raises(ConfigError, match="points at the gateway itself"):
        run(suite)
