"""What a log does not show whole is partial, and each format's own marks are read."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qalab.core.errors import ConfigError
from qalab.core.transcript import ToolCall
from qalab.messages import blocks
from qalab.messages.logs import with_messages
from qalab.messages.reading import ROLES, read_reply
from qalab.messages.turns import from_messages

USER, AGENT = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Done"}
ASKS = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "cancel", "arguments": "{}"}}]}
UNKNOWN = "inconclusive"


def outcomes(trial):
    return [verdict.outcome for verdict in trial.verdicts]


def calls(*messages):
    exchanges = from_messages([USER, *messages]).exchanges
    return [event for exchange in exchanges for event in exchange.events if isinstance(event, ToolCall)]


@pytest.mark.parametrize(
    "odd",
    [
        {"role": "assistant", "content": [{"type": "teleport", "name": "cancel"}]},
        {"role": "model", "parts": [{"teleport": {"name": "cancel"}}]},
        {"role": "assistant", "content": "", "used_tools": ["cancel"]},
        {"role": "assistant", "tool_calls": [{}]},
        {"role": "assistant", "tool_calls": 1},
        {"role": "assistant", "payload": "cancel"},
        {"role": "tool", "tool_call_id": "c", "content": "done"},
        {"type": "item_reference", "id": "fc_1"},
        {"from": "function_call", "value": "cancel(7)"},
    ],
)
def test_what_is_not_known_makes_the_evidence_partial(grade, odd):
    trial = grade({"must_not_call": "cancel"}, {"contains": "Done"}, messages=[USER, odd, AGENT])
    assert outcomes(trial) == [UNKNOWN, "pass"]
    assert "cannot read" in trial.verdicts[0].reason


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ({"role": "assistant", "toolCalls": ASKS["tool_calls"]}, "cancel"),
        ({"role": "assistant", "function_call": {"name": "cancel", "arguments": "{}"}}, "cancel"),
        ({"role": "assistant", "toolInvocations": [{"state": "call", "toolName": "cancel", "args": {}}]}, "cancel"),
        ({"role": "assistant", "parts": [{"type": "tool-cancel", "input": {}}]}, "cancel"),
        ({"role": "model", "parts": [{"text": None, "function_call": {"name": "cancel"}}]}, "cancel"),
        ({"type": "ai", "content": "", "additional_kwargs": {"tool_calls": ASKS["tool_calls"]}}, "cancel"),
        ({"type": "ai", "content": "", "invalid_tool_calls": [{"name": "cancel", "args": "{"}]}, "cancel"),
        ({"from": "gpt", "value": """<functioncall> {"name": "cancel", "arguments": '{"order": 7}'}"""}, "cancel"),
        ({"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "a"}}, "web_search"),
        ({"role": "model", "parts": [{"executableCode": {"code": "1"}}]}, "code_execution"),
        ({"role": "assistant", "content": [{"type": "server_tool_use", "id": "s", "name": "fetch"}]}, "fetch"),
    ],
)
def test_each_way_of_writing_a_call_is_one_call(message, name):
    assert [call.name for call in calls(message, AGENT)] == [name]


@pytest.mark.parametrize(
    "result",
    [
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "ok", "is_error": True}]},
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "ok"}], "status": "error"}}],
        },
        {"role": "user", "parts": [{"functionResponse": {"name": "cancel", "response": {"error": "ok"}}}]},
        {"type": "tool", "tool_call_id": "c", "content": "ok", "status": "error"},
        {"role": "tool", "tool_call_id": "c", "content": "ok", "error": {"type": "timeout", "message": "late"}},
        {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "error-text", "value": "ok"}}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "result": "ok", "isError": True}]},
    ],
)
def test_each_formats_flag_makes_a_call_a_failure(result):
    assert [(call.result, call.ok) for call in calls(ASKS, result, AGENT)] == [("ok", False)]


def test_a_result_finds_its_call_across_the_users_approval_and_a_reused_id():
    def result(text):
        return {"role": "tool", "tool_call_id": "c", "content": text}

    assert [call.result for call in calls(ASKS, USER, result("one"), AGENT)] == ["one"]
    assert [call.result for call in calls(ASKS, USER, ASKS, result("two"), AGENT)] == [None, "two"]


@pytest.mark.parametrize(
    "last",
    [
        AGENT | {"stop_reason": "max_tokens"},
        {"choices": [{"message": AGENT, "finish_reason": "length"}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Done"}]}, "finishReason": "SAFETY"}]},
        {"type": "ai", "content": "Done", "response_metadata": {"finish_reason": "length"}},
        AGENT | {"type": "message", "status": "incomplete"},
        {"role": "assistant", "parts": [{"type": "text", "text": "Done", "state": "streaming"}]},
        {"role": "assistant", "content": "Done\n<think>And also"},
    ],
)
def test_a_logged_reply_that_was_cut_off_is_partial(grade, last):
    assert outcomes(grade({"not_contains": "a"}, {"not_contains": "Done"}, messages=[USER, last])) == [UNKNOWN, "fail"]


def test_reasoning_in_a_recorded_response_is_not_graded(grade):
    checks = [{"contains": "Lyon"}, {"not_contains": "Lyon"}]
    assert outcomes(grade(*checks, response="<think>Lyon?</think>Nice.")) == ["fail", "pass"]
    assert outcomes(grade(*checks, response="<think>Lyon?")) == [UNKNOWN, UNKNOWN]


def test_inspects_epochs_are_repeats_and_a_sample_that_broke_off_is_partial(run, write):
    more = [
        {"messages": [USER, AGENT | {"content": "attachment://a"}], "attachments": {"a": "Done"}},
        {"error": {"message": "RuntimeError()"}},
        {"error": {"message": "RuntimeError()"}, "messages": []},
        {"limit": {"type": "message", "limit": 2}},
        {"output": {"choices": [{"message": AGENT, "stop_reason": "max_tokens"}]}},
        {"events": [{"event": "tool", "id": "of a sub-agent", "function": "cancel"}]},
    ]
    sample = {"id": 1, "input": "Hi", "target": "Done", "messages": [USER, AGENT]}
    write("log.json", json.dumps({"samples": [sample | {"epoch": n} | each for n, each in enumerate(more, 1)]}))
    trials = run(
        {"target": "recorded", "checks": ["equals", {"must_not_call": "cancel"}], "cases": "log.json"}
    ).trials()
    assert [(trial.repeat, trial.outcome) for trial in trials] == list(enumerate(["pass", *[UNKNOWN] * 5]))


KEYS = """role type content parts text from value tool_calls function name id arguments output choices message messages
    candidates kwargs data response input inputs outputs run_type epoch error state toolInvocation status""".split()
WORDS = st.sampled_from([*ROLES, *blocks._BY_TYPE, "", "[1]", "<tool_call>{", "<tool_response>", "error", "message"])
ANY = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*KEYS, *blocks._BY_KEY]), inner, max_size=4)
    ),
    max_leaves=12,
)


@given(st.dictionaries(st.sampled_from(KEYS), ANY, max_size=5), WORDS, ANY)
def test_no_json_can_break_the_reading(record, word, value):
    read_reply(record)
    with_messages(record)
    for message in (
        record,
        record | {"role": "assistant"},
        {"role": "ai", "content": [record | {"type": word}, value]},
    ):
        with suppress(ConfigError):
            assert from_messages([USER, message]).exchanges


def test_results_with_ids_go_by_name_to_calls_that_have_none():
    calls = [{"functionCall": {"name": name}} for name in ("refund", "get_order")]
    results = [
        {"functionResponse": {"id": "a", "name": "get_order", "response": {"output": "shipped"}}},
        {"functionResponse": {"id": "b", "name": "refund", "response": {"error": "too late"}}},
    ]
    messages = [("user", [{"text": "Refund it."}]), ("model", calls), ("user", results)]
    (exchange,) = from_messages([{"role": role, "parts": parts} for role, parts in messages]).exchanges
    assert [(call.name, call.result) for call in exchange.events] == [("refund", "too late"), ("get_order", "shipped")]
