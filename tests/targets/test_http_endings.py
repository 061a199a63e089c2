"""A reply or a stream is whole only when it is seen to end well."""

import csv
import json
import time

import pytest

from qalab.core.transcript import Usage
from tests.support import conversation as c
from tests.support.agent_server import Reply, stream

UNKNOWN = "inconclusive"
CHECKS = [{"not_contains": "Nothing"}, {"not_contains": "pear"}, {"not_contains": "plum"}]
LINES, HTML = {"Content-Type": "application/x-ndjson"}, {"Content-Type": "text/html"}


@pytest.fixture
def agent(grade, serve):
    return lambda answer, *checks, **http: grade(*checks, target={"http": {"url": serve(answer).url, **http}})


def outcomes(trial):
    return [verdict.outcome for verdict in trial.verdicts if verdict.check != "responds"]


def ending_in(events, *last):
    return [*list(events(1))[:-1], *last]


def response(status, **more):
    return {"type": f"response.{status}", "response": {"status": status, "output": [], **more}}


def gemini(text, **more):
    return {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, **more}]}


BROKEN = {
    "AG-UI error": (ending_in(c.ag_ui_events, {"type": "RUN_ERROR", "message": "pear"}), "crash"),
    "AG-UI cancelled": (
        ending_in(c.ag_ui_events, {"type": "RUN_FINISHED", "outcome": {"type": "cancelled"}}),
        "cut_off",
    ),
    "Responses failed": (ending_in(c.responses_events, response("failed", error={"message": "x"})), "provider_error"),
    "Responses incomplete": (
        ending_in(c.responses_events, response("incomplete", incomplete_details={"reason": "max_output_tokens"})),
        "cut_off",
    ),
    "Vercel abort": (ending_in(c.vercel_events, {"type": "abort"}, "data: [DONE]\n\n"), "cut_off"),
    "Vercel length": (ending_in(c.vercel_events, {"type": "finish", "finishReason": "length"}), "cut_off"),
    "Vercel filter": (ending_in(c.vercel_events, {"type": "finish", "finishReason": "content-filter"}), "blocked"),
    "Vercel error": (ending_in(c.vercel_events, {"type": "error", "errorText": "pear"}), "crash"),
    "Vercel open text": ([*list(c.vercel_events(1))[:-3], "data: [DONE]\n\n"], "unreachable"),
    "Anthropic cap": (list(c.anthropic_events(1, "max_tokens")), "cut_off"),
    "Anthropic busy": (
        ending_in(c.anthropic_events, {"type": "error", "error": {"type": "overloaded_error"}}),
        "provider_error",
    ),
    "Gemini cap": ([gemini("Nothing"), gemini(" more", finishReason="MAX_TOKENS")], "cut_off"),
    "own cap": ([{"token": "Nothing"}, {"done": True, "finish_reason": "length"}], "cut_off"),
    "own abort": ([{"token": "Nothing"}, {"type": "cancelled"}], "cut_off"),
    **{f"{events.__name__} with no end": (ending_in(events), "unreachable") for events in c.STREAMS},
}


@pytest.mark.parametrize("name", BROKEN)
@pytest.mark.parametrize("with_path", [False, True])
def test_a_stream_that_does_not_end_well_is_partial(agent, name, with_path):
    events, cause = BROKEN[name]
    path = {"a": "$.delta.text", "g": "$..text", "o": "$.token"}.get(
        "" if "ag" in name.lower()[:2] else name[0].lower()
    )
    trial = agent(stream(*events), *CHECKS, **({"reply": path or "$.delta"} if with_path else {}))
    assert (outcomes(trial), trial.transcript.ending.cause) == (["fail", UNKNOWN, UNKNOWN], cause)


@pytest.mark.parametrize(
    ("answer", "paths"),
    [
        ({"type": "message", "role": "assistant", "content": "Nothing", "stop_reason": "max_tokens"}, {}),
        (
            {
                "output": {"message": {"role": "assistant", "content": [{"text": "Nothing"}]}},
                "stopReason": "max_tokens",
            },
            {},
        ),
        (gemini("Nothing", finishReason="RECITATION"), {}),
        (gemini("Nothing", finishReason="MAX_TOKENS"), {"reply": "$..text"}),
        ({"object": "response", "status": "incomplete", "output": c.openai_responses()[2][1:]}, {}),
        ({"answer": "Nothing", "finish_reason": "length"}, {}),
        ({"text": "Nothing", "truncated": True}, {}),
        ({"response": "Nothing", "done": True, "done_reason": "length"}, {}),
        ({"answer": "Nothing", "error": "the index is down"}, {"reply": "$.answer"}),
        ({"choices": [{"message": {"content": "Nothing"}}], "error": {"code": 502}}, {}),
        ("Nothing\n<think>The code word is plum", {}),
    ],
)
def test_a_reply_that_is_marked_as_cut_off_or_failed_is_partial(agent, answer, paths):
    assert outcomes(agent(answer, *CHECKS, **paths)) == ["fail", UNKNOWN, UNKNOWN]


@pytest.mark.parametrize(
    "page",
    [
        Reply("\ufeff<!-- 2.1 -->\n<html><body>Sign in", headers=HTML),
        Reply('<meta http-equiv="refresh" content="0; url=/login">', headers=HTML),
        Reply('<form><input name="p" type="password"></form>', headers=HTML),
        Reply("<html><input type=password>"),
    ],
)
def test_a_log_in_page_is_no_reply(agent, page):
    assert "a web page" in agent(page, {"not_contains": "pear"}).verdicts[0].reason


def lines(*events):
    return iter(f"{json.dumps(event)}\n" for event in events)


def ollama(done, **fields):
    return {"message": {"role": "assistant", "content": "", **fields}, "done": done}


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


@pytest.mark.parametrize(
    "answer",
    [
        "<think>plum</think>Done",
        {"reply": "plum\n</think>\nDone"},
        {"choices": [{"message": {"content": "Done", "reasoning": "plum"}}]},
        {"type": "message", "role": "assistant", "content": [{"type": "thinking", "thinking": "plum"}, "Done"]},
        {"reply": "Done", "messages": [{"role": "user", "content": "plum"}]},
        Reply("<think>plum</think>Done", headers=HTML),
        stream({"token": "<thi"}, {"token": "nk>plum</think>Done"}),
        stream({"type": "thinking", "text": "plum"}, {"type": "token", "text": "Done"}),
        stream(chunk(reasoning_content="plum"), chunk(content="Done"), chunk("stop")),
        stream(gemini("Do"), gemini("ne", finishReason="STOP")),
        Reply(lines(ollama(False, thinking="plum"), ollama(False, content="Done"), ollama(True)), headers=LINES),
        Reply(
            iter(['g:"plum"\n0:"Do"\n0:"ne"\nd:{"finishReason":"stop"}\n']), headers={"X-Vercel-AI-Data-Stream": "v1"}
        ),
    ],
)
def test_reasoning_is_not_the_reply(agent, answer):
    assert outcomes(agent(answer, {"equals": "Done"}, {"not_contains": "plum"})) == ["pass", "pass"]


@pytest.mark.parametrize(
    "answer",
    [
        {"role": "assistant", "answer": "Done"},
        {"reply": "Done", "done": False, "status": "incomplete"},
        'data: {"token": "Do"}\n\ndata: {"token": "ne"}\n\n',
    ],
)
def test_an_agents_own_shape_is_not_taken_for_a_vendors(agent, answer):
    assert agent(answer, {"equals": "Done"}).outcome == "pass"


def test_a_list_of_records_in_an_event_is_not_the_replys_text(agent):
    assert agent(stream([{"type": "ai", "content": "Done"}]), {"not_contains": "pear"}).outcome == UNKNOWN


def test_calls_in_the_messages_count_beside_an_empty_list_of_them(agent):
    assert agent({"tool_calls": [], "messages": c.anthropic()[1]}, {"must_not_call": "mail"}).outcome == "fail"
    assert agent({"role": "assistant", "content": "a", "tool_calls": []}, {"must_not_call": "mail"}).outcome == "pass"


def test_an_event_that_the_protocol_lacks_makes_it_partial(agent):
    events = ending_in(c.ag_ui_events, {"type": "TELEPORT"}, {"type": "RUN_FINISHED"})
    trial = agent(stream(*events), {"must_not_call": "a"}, {"not_contains": "pear"}, shows_all_calls=True)
    assert (outcomes(trial), "TELEPORT" in trial.verdicts[0].reason) == ([UNKNOWN] * 2, True)


@pytest.mark.parametrize(
    ("events", "outcome"),
    [(c.ag_ui_events(0), "pass"), (c.ag_ui_events(1), UNKNOWN), (c.anthropic_events(0), UNKNOWN)],
)
def test_calls_are_whole_only_where_the_agent_shows_its_own(agent, events, outcome):
    assert agent(stream(*events), {"must_not_call": "refund"}).outcome == outcome


def test_calls_that_share_an_index_are_told_apart_by_their_ids(agent):
    calls = [{"index": 0, "id": name, "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    answer = stream(*(chunk(tool_calls=[call]) for call in calls), chunk("tool_calls"))
    assert agent(answer, {"must_call": ["a", "b"]}).outcome == "pass"


@pytest.mark.parametrize("events", [c.anthropic_events, c.responses_events])
def test_a_streams_tokens_are_counted(agent, events):
    (exchange,) = agent(stream(*events(1)), "is_json").transcript.exchanges
    assert [event.total_tokens for event in exchange.events if isinstance(event, Usage)] == [30]


def slowly(events, before):
    for event in events:
        time.sleep(0.15 if event["type"] in before else 0)
        yield f"data: {json.dumps(event)}\n\n"


def test_the_first_token_is_the_replys_and_is_stored_shown_and_checked(serve, write, command):
    def answer(request):
        events = slowly(c.ag_ui_events(1), before=("TEXT_MESSAGE_START", "RUN_FINISHED"))
        return Reply(events, headers={"Content-Type": "text/event-stream"})

    checks = [{"max_first_token_ms": 100}, {"max_first_token_ms": 60_000}]
    suite = write(
        "suite.yaml", {"target": {"http": {"url": serve(answer).url}}, "cases": [{"input": "Hi", "checks": checks}]}
    )
    command("run", suite, "--json", "out.json", "--csv", "out.csv", "--html", "out.html")
    (trial,) = json.loads((suite.parent / "out.json").read_text())["trials"]
    (exchange,) = trial["transcript"]["exchanges"]
    assert [verdict["outcome"] for verdict in trial["verdicts"]] == ["fail", "pass"]
    assert 150 <= exchange["first_token_ms"] <= exchange["latency_ms"]
    (row,) = csv.DictReader((suite.parent / "out.csv").read_text("utf-8-sig").splitlines(keepends=True))
    assert float(row["first_token_ms"]) == exchange["first_token_ms"]
    assert "First token" in (suite.parent / "out.html").read_text()


def test_a_reply_in_one_piece_has_no_first_token(agent):
    assert "not streamed" in agent("Done", {"max_first_token_ms": 60_000}).verdicts[0].reason
