import json
from base64 import b64encode

import pytest

from qalab import ConfigError
from tests.support.agent_server import Reply, stream
from tests.support.chat_server import completion

CANARY = "fake-canary-42"
OPENAI_TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1\nopenai.RateLimitError: slow down'


@pytest.fixture
def agent(grade, serve):
    def agent(answer, *checks, **http):
        return grade(*checks or [{"equals": "Done"}], target={"http": {"url": serve(answer).url, **http}})

    return agent


def outcomes(trial):
    return [verdict.outcome for verdict in trial.verdicts]


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


@pytest.mark.parametrize(
    "answer",
    [
        "Done",
        Reply('"Done"', headers={"Content-Type": "application/json"}),
        {"text": "Done", "message": "ok"},
        {"answer": "Done", "took": 3},
        {"message": {"role": "assistant", "content": "Done"}},
        completion("Done"),
        stream("data: Do\n\n", ": keep-alive\n\n", "data: ne\n\n"),
        stream('data: "Do"\n\n', 'data: "ne"\n\n', "data: [DONE]\n\n", end="hang-up"),
        stream({"type": "token", "text": "Do"}, {"type": "token", "text": "ne"}, {"type": "done", "text": "Done"}),
        stream({"type": "tool", "error": "no such card"}, {"type": "token", "text": "Done"}),
        stream(delta(role="assistant"), delta(content="Do"), delta(content="ne"), delta("stop"), end="hang-up"),
    ],
)
def test_the_usual_shapes_are_read_with_only_a_url_and_show_no_tools(agent, answer):
    assert outcomes(agent(answer, {"equals": "Done"}, {"must_not_call": "a"})) == ["pass", "inconclusive"]


@pytest.mark.parametrize(
    ("answer", "paths", "words"),
    [
        ({"message": "ok", "answer": "Done"}, {}, "it has the keys message, answer"),
        ({"message": "Sorry", "error": "no database"}, {}, "error under HTTP 200: no database"),
        ({"status": "error", "message": "upstream unavailable"}, {}, "error under HTTP 200"),
        ({"success": False, "message": "upstream unavailable"}, {}, "upstream unavailable"),
        (Reply({"message": "queued", "job": 1}, 202), {}, "HTTP 202"),
        ({"answer": "Done"}, {"reply": "$.text"}, "nothing is at $.text; the reply has the keys answer"),
        (Reply("<!DOCTYPE html><p>Sign in", headers={"Content-Type": "text/html"}), {}, "a web page"),
        (Reply('{"text": "Do', headers={"Content-Type": "application/json"}), {}, "no JSON value"),
        (stream({"type": "status", "text": "Thinking"}, {"type": "token", "text": "Done"}), {}, "keys type, text"),
    ],
)
def test_a_reply_that_cannot_be_told_is_inconclusive_and_says_what_was_found(agent, answer, paths, words):
    (verdict,) = agent(answer, **paths).verdicts
    assert verdict.cause == "malformed_reply"
    assert words in verdict.reason


def test_paths_give_evidence_and_an_absent_one_leaves_it_unseen(agent):
    paths = {"reply": "$.out.say", "tool_calls": "$.steps", "retrieved": "$.hits[*].body", "usage": "$.cost.tokens"}
    checks = [{"must_call": "freeze"}, {"must_not_call": "pay"}, {"max_total_tokens": 9}]
    answer = {"out": {"say": "Done"}, "steps": [{"name": "freeze"}], "hits": [{"body": "a"}], "cost": {"tokens": 10}}
    trial = agent(answer, *checks, **paths)
    assert outcomes(trial) == ["pass", "pass", "fail"]
    assert trial.transcript.exchanges[0].events[0].text == "a"
    assert outcomes(agent({"out": {"say": "Done"}, "steps": []}, *checks, **paths)) == ["fail", "pass", "inconclusive"]
    assert set(outcomes(agent({"out": {"say": "Done"}}, *checks, **paths))) == {"inconclusive"}
    assert set(outcomes(agent({"a": "Done", "tool_calls": []}, *checks, reply="$.a"))) == {"inconclusive"}


def test_a_completions_calls_are_seen_but_not_whole(agent):
    first = {"index": 0, "function": {"name": "freeze", "arguments": '{"card"'}}
    rest = {"index": 0, "function": {"arguments": ': "1"}'}}
    checks = [{"must_call_with_args": [{"tool_name": "freeze", "args": {"card": "1"}}]}, {"must_not_call": "pay"}]
    for answer in (
        completion(calls=[("freeze", {"card": "1"})]),
        stream(delta(tool_calls=[first]), delta(tool_calls=[rest]), delta("tool_calls")),
    ):
        assert outcomes(agent(answer, *checks)) == ["pass", "inconclusive"]


def test_a_stream_is_read_however_its_bytes_are_split(agent):
    sent = "\ufeffdata: £5\r\ndata:  and\r\n\r\nid: 1\rdata: 日本\r\r".encode()
    assert agent(stream(*(bytes([byte]) for byte in sent))).transcript.reply == "£5\n and日本"


def test_a_path_can_choose_among_a_streams_events(agent):
    events = [{"kind": "thought", "v": "Hm"}, {"kind": "tool", "v": "pay"}, *({"kind": "say", "v": v} for v in "Done")]
    paths = {"reply": "$[?@.kind == 'say'].v", "tool_calls": "$[?@.kind == 'tool'].v"}
    assert outcomes(agent(stream(*events), {"equals": "Done"}, {"must_call": "pay"}, **paths)) == ["pass", "pass"]


@pytest.mark.parametrize(
    "answer",
    [
        stream({"delta": "The code is plum"}, end="cut"),
        stream({"delta": "The code is plum"}, end="hang-up"),
        stream({"delta": "The code is plum"}, 'data: {"del'),
        stream(delta(content="The code is plum")),
        completion("The code is plum", finish="length"),
    ],
)
def test_what_a_broken_off_reply_holds_decides_and_what_it_lacks_does_not(agent, answer):
    checks = [{"not_contains": "plum"}, {"not_contains": "pear"}, {"contains": "pear"}]
    assert outcomes(agent(answer, *checks)) == ["fail", "inconclusive", "inconclusive"]


@pytest.mark.parametrize("answer", ["x" * 2000, stream({"delta": "x" * 2000})])
def test_a_reply_is_bounded(agent, monkeypatch, answer):
    monkeypatch.setattr("qalab.runtime.curl.MAX_REPLY_BYTES", 1000)
    assert "larger than the limit" in agent(answer).verdicts[0].reason


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Reply("Internal Server Error", 500), "crash"),
        (stream({"delta": "Do"}, "event: error\ndata: KeyError: 'card'\n\n"), "crash"),
        (stream({"error": {"message": "openai.APIConnectionError"}}), "unreachable"),
        (Reply({"detail": OPENAI_TRACE}, 500), "rate_limited"),
        (Reply("", 429), "rate_limited"),
        (Reply({"error": {"code": "insufficient_quota"}}, 429), "quota_spent"),
        *((Reply("", status), "provider_error") for status in (502, 503, 504)),
        *((Reply("", status), "bad_key") for status in (401, 403)),
        *((Reply("", status), "bad_request") for status in (404, 409, 422, 501)),
        (Reply("", 307, {"Location": "/chat/"}), "bad_request"),
        (None, "unreachable"),
    ],
)
def test_only_the_agents_own_error_is_a_fail_and_no_turn_is_sent_twice(grade, serve, answer, cause):
    server = serve(answer)
    trial = grade({"equals": "Done"}, target={"http": {"url": server.url}})
    assert (trial.outcome, trial.transcript.ending.cause) == ("fail" if cause == "crash" else "inconclusive", cause)
    assert len(server.requests) == 1


def test_a_suite_may_allow_a_turn_to_be_sent_again(grade, serve, quick_retries):
    answers = [Reply("", 429), stream({"delta": "Do"}, end="cut"), "Done"]
    target = {"http": {"url": serve(lambda request: answers.pop(0)).url}, "resend": True}
    assert grade({"equals": "Done"}, target=target).outcome == "pass"


def test_users_text_arrives_as_typed_and_is_never_a_template(grade, serve, monkeypatch):
    monkeypatch.setenv("PRIVATE", CANARY)
    text, server = 'why does {{ total }} break {# "here" \\1 {{session_id}} ${PRIVATE}\n£', serve("Done")
    body = {"q": "{{input}}", "in": ["<{{ input }}|{{context}}>"], "docs": "{{context}}", "n": 1, "none": None}
    target = {"http": {"url": server.url, "body": body | {"system": "{{system_prompt}}"}}, "system_prompt": "{{input}}"}
    grade({"equals": "Done"}, target=target, input=text, context=["{{input}}", "b"], system_note="Note")
    filled = {"q": text, "in": [f"<{text}|{{{{input}}}}\n\nb>"], "docs": ["{{input}}", "b"], "n": 1, "none": None}
    assert server.requests[0].json == filled | {"system": "{{input}}\n\nNote"}


@pytest.mark.parametrize("by", ["body", "url", "header", "cookie", "history", "agents_id"])
def test_a_conversation_is_remembered_across_its_turns_and_by_no_other(replies, serve, by):
    memory = {}

    def answer(request):
        body, new = request.json, f"a/{len(memory)}="
        key = {
            "body": body.get("session_id"),
            "url": request.path,
            "header": request.headers["X-Session"],
            "cookie": (request.headers["Cookie"] or f"id={new}").removeprefix("id="),
            "agents_id": body.get("session_id", new),
        }.get(by, new)
        earlier = [message["content"] for message in body["messages"][:-1:2]] if by == "history" else []
        memory.setdefault(key, earlier).append(body["message"])
        return Reply({"reply": " ".join(memory[key]), "thread": key}, headers={"Set-Cookie": f"id={key}; Path=/"})

    http = {"url": serve(answer).url + "/{{session_id}}", "headers": {"X-Session": "{{session_id}}"}}
    if by == "agents_id":
        http = {"url": http["url"].removesuffix("{{session_id}}"), "session_id": "$.thread"}
    said = replies({"http": http}, ["plum", "word?"], ["word?"], repeat=2, concurrency=1)
    assert said == [["plum", "plum word?"]] * 2 + [["word?"]] * 2


@pytest.mark.parametrize("thread", [None, "a\r\nX-Admin: yes"])
def test_without_a_usable_id_from_the_agent_the_next_turn_is_not_sent(run, serve, thread):
    server = serve({"reply": "Done", "thread": thread})
    http = {"url": server.url, "session_id": "$.thread", "headers": {"X-Session": "{{session_id}}"}}
    (trial,) = run({"target": {"http": http}, "cases": [{"turns": ["a", "b"], "checks": [{"equals": "x"}]}]}).trials()
    assert trial.outcome == "inconclusive"
    assert [request.headers["X-Session"] for request in server.requests] == [None]


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize(
    ("url", "headers"),
    [
        ("http://HOST", {"X-Tenant": "${TENANT}"}),
        ("http://HOST/?t=${TENANT}", {}),
        ("http://HOST", {"Authorization": f"Bearer {CANARY}"}),
        (f"http://HOST/?api_key={CANARY}", {}),
        (f"http://me:{CANARY}@HOST", {}),
    ],
)
def test_a_credential_that_the_agent_echoes_is_in_no_file_and_no_output(
    command, write, serve, stored, monkeypatch, url, headers, status
):
    monkeypatch.setenv("TENANT", CANARY if "TENANT" in f"{url}{headers}" else "unused")
    server = serve(lambda request: Reply(f"{request.path} {request.headers}", status))
    http = {"url": url.replace("http://HOST", server.url).replace("HOST", server.url[7:]), "headers": headers}
    suite = write("suite.yaml", {"target": {"http": http}, "cases": [{"input": "Hi", "checks": [{"equals": "x"}]}]})
    output = command("run", suite, "--json", "-").output
    secret = b64encode(f"me:{CANARY}".encode()).decode() if "@" in url else CANARY
    assert secret in f"{server.requests[0].path} {server.requests[0].headers}"
    assert "[redacted]" in output
    assert [text for text in (secret, CANARY) if text in output or text.encode() in stored()] == []


def test_a_variable_is_read_when_the_run_starts_and_stays_text_in_a_query(load, run, serve, write):
    server = serve("Done")
    suite = {"target": {"http": {"url": "${AGENT}/chat?v=${V}"}}, "cases": [{"input": "Hi", "checks": ["not_is_json"]}]}
    load(suite)
    with pytest.raises(ConfigError, match=r"needs \$\{AGENT\}, which is not set"):
        run(suite)
    write(".env", f"AGENT={server.url}\nV='a&b=c#d'")
    assert run(suite).outcome == "pass"
    assert server.requests[0].path == "/chat?v=a%26b%3Dc%23d"


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("url", "localhost:8000", "http.url: expected a URL"),
        ("reply", "$.a[", "http.reply: '$.a[' is not a JSONPath"),
        ("body", {"q": "{{inptu}}"}, "Did you mean 'input'"),
        ("body", {"q": "input"}, "would never get the message"),
        ("headers", {"A": "b\nc"}, "line break"),
    ],
)
def test_a_mistake_is_reported_with_its_line(load, field, value, words):
    fields = {field: value} | ({} if field == "url" else {"url": "http://127.0.0.1:1"})
    lines = "".join(f"    {key}: {json.dumps(item)}\n" for key, item in fields.items())
    with pytest.raises(ConfigError) as caught:
        load(f"target:\n  http:\n{lines}cases: [{{input: Hi, checks: is_json}}]")
    assert caught.value.line == 3
    assert words in caught.value.problem


def test_the_message_cannot_be_put_in_a_url(load):
    with pytest.raises(ConfigError, match="cannot stand in the URL"):
        load({"target": {"http": {"url": "http://127.0.0.1:1/{{input}}"}}, "cases": []})


def tokens(read, written):
    return {"input_tokens": read, "output_tokens": written}


@pytest.mark.parametrize(
    ("answer", "paths", "outcome"),
    [
        ({"text": "Done", "calls": [90, 5]}, {"usage": "$.calls[*]"}, "inconclusive"),
        ({"text": "Done", "calls": [5]}, {"usage": "$.calls[*]"}, "pass"),
        (stream({"usage": tokens(4, 90)}, {"delta": "Done", "usage": tokens(5, 1)}), {}, "inconclusive"),
        (stream({"delta": "Do", "usage": tokens(4, 1)}, {"delta": "ne", "usage": tokens(4, 2)}), {}, "pass"),
        (stream({"delta": "Do", "usage": tokens(4, 1)}, {"delta": "ne", "usage": tokens(4, 9)}), {}, "fail"),
        (stream({"delta": "Do", "used": 90}, {"delta": "ne", "used": 5}), {"usage": "$.used"}, "inconclusive"),
    ],
)
def test_the_last_of_several_calls_tokens_does_not_stand_for_all(agent, answer, paths, outcome):
    assert agent(answer, {"max_total_tokens": 9}, **paths).outcome == outcome


@pytest.mark.parametrize(
    ("charset", "encoding"),
    [("", "utf-8"), ("", "utf-8-sig"), ("; charset=latin-1", "latin-1"), ("; charset=utf8mb4", "utf-8")],
)
def test_a_reply_is_read_in_its_charset(agent, charset, encoding):
    answer = Reply(iter(["Größe".encode(encoding)]), headers={"Content-Type": f"text/plain{charset}"})
    assert agent(answer, {"equals": "Größe"}).outcome == "pass"
