import json
import socket
import time

import pytest

from qalab import ConfigError
from qalab.models.openai_compatible import check_name
from qalab.runtime.http_faults import status_fault
from tests.support.chat_server import Raw, completion

pytestmark = pytest.mark.usefixtures("quick_retries")

CHECK = {"not_contains": "sorry"}


@pytest.mark.parametrize(
    ("answer", "cause", "calls"),
    [
        (Raw(400), "bad_request", 1),
        (Raw(401), "bad_key", 1),
        (Raw(429), "quota_spent", 7),
        (Raw(429, "", {"Retry-After": "3600"}), "quota_spent", 1),
        (Raw(429, '{"error": {"code": "insufficient_quota"}}'), "quota_spent", 1),
        (Raw(500), "provider_error", 4),
        (Raw(502, "<html>"), "provider_error", 4),
        (Raw(307, "", {"Location": "/elsewhere"}), "bad_request", 1),
        (Raw(200, '{"choices": [{"mess'), "malformed_reply", 4),
        (Raw(200, "[]"), "malformed_reply", 4),
        ({"choices": []}, "empty_reply", 4),
        (completion(None), "empty_reply", 4),
        (completion("Half", finish="content_filter"), "blocked", 1),
        (completion("Half", finish="abort"), "malformed_reply", 4),
    ],
)
def test_a_providers_fault_is_inconclusive_and_is_retried_only_if_it_may_pass(grade, chat_server, answer, cause, calls):
    server = chat_server(lambda request: answer)
    (verdict,) = grade(CHECK, target={"model": server.model}).verdicts
    assert (verdict.outcome, verdict.cause, len(server.requests)) == ("inconclusive", cause, calls)


def test_a_retry_can_succeed(grade, chat_server):
    answers = iter([Raw(503), Raw(429), "Hi"])
    assert grade(CHECK, target={"model": chat_server(lambda request: next(answers)).model}).outcome == "pass"


def test_a_server_that_is_loading_is_waited_for_but_not_for_ever(grade, chat_server, monkeypatch):
    loading = Raw(503, '{"error": {"code": 503, "message": "Loading model", "type": "unavailable_error"}}')
    answers = iter([loading] * 20 + ["Hi"])
    target = {"model": chat_server(lambda request: next(answers, loading)).model}
    assert grade(CHECK, target=target).outcome == "pass"
    monkeypatch.setattr("qalab.runtime.calls.LONGEST_LOAD", 0.05)
    assert grade(CHECK, target=target).verdicts[0].cause == "provider_error"


@pytest.mark.parametrize("status", [503, 529])
def test_an_overloaded_server_is_given_longer_to_recover(grade, chat_server, monkeypatch, status):
    monkeypatch.setattr("qalab.runtime.calls.FIRST_PAUSE", 0.02)
    times = []
    grade(CHECK, target={"model": chat_server(lambda request: times.append(time.monotonic()) or Raw(status)).model})
    assert (len(times), times[-1] - times[0] > 0.5) == (4, True)


def test_a_server_that_is_silent_or_gone(grade):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        target = {"model": f"openai-compatible:m@http://127.0.0.1:{silent.getsockname()[1]}/v1"}
        assert grade(CHECK, target=target, options={"timeout": 0.02}).verdicts[0].cause == "timeout"
    assert grade(CHECK, target=target).verdicts[0].cause == "unreachable"


def test_an_endless_reply_is_not_read_whole(grade, chat_server, monkeypatch):
    monkeypatch.setattr("qalab.runtime.curl.MAX_REPLY_BYTES", 1000)
    (verdict,) = grade(CHECK, target={"model": chat_server(lambda request: "x" * 1000).model}).verdicts
    assert "larger than the limit" in verdict.reason


@pytest.mark.parametrize("message", [{"content": [{"type": "text", "text": "No"}]}, {"content": None, "refusal": "No"}])
def test_other_shapes_of_a_reply(grade, chat_server, message):
    server = chat_server(lambda request: Raw(200, json.dumps({"choices": [{"message": message}]})))
    assert grade({"equals": "No"}, target={"model": server.model}).outcome == "pass"


def test_another_vendors_key_is_not_sent(grade, chat_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    server = chat_server(lambda request: "Hi")
    grade(CHECK, target={"model": server.model})
    assert "Authorization" not in server.headers[0]


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_a_name_may_hold_at_signs_and_colons(path):
    name, url = check_name(f"@cf/llama:8b@http://127.0.0.1:8000{path}?version=1")
    assert (name, str(url)) == ("@cf/llama:8b", "http://127.0.0.1:8000/v1/chat/completions?version=1")


@pytest.mark.parametrize("name", ["m", "m@127.0.0.1", "m@http://127.0.0.1:port", "m@http://me:secret@127.0.0.1"])
def test_a_bad_address_is_refused_without_repeating_a_password(name):
    with pytest.raises(ConfigError) as raised:
        check_name(name)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("header", "seconds"), [("1.5", 1.5), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)])
def test_retry_after(header, seconds):
    assert status_fault(429, "", {"Retry-After": header}).retry_after == seconds


@pytest.mark.parametrize("kind", ["model", "http"])
@pytest.mark.parametrize(
    ("finish", "cause"),
    [("eos", None), ("STOP", None), ("model_length", "cut_off"), ("insufficient_system_resource", "malformed_reply")],
)
def test_only_a_known_ending_makes_a_reply_whole(grade, chat_server, kind, finish, cause):
    server = chat_server(lambda request: completion("Your fee is", finish=finish))
    target = {"model": server.model} if kind == "model" else {"http": {"url": server.url}}
    trial = grade({"not_contains": "£5"}, target=target, options={"retries": 0})
    assert (trial.outcome, trial.verdicts[0].cause) == ("inconclusive" if cause else "pass", cause)
