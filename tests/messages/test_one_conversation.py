"""One conversation gives the same transcript in every format, and by every way in."""

import json

import pytest
from msgspec.structs import replace

from qalab.core.transcript import Evidence, Message, ToolCall, Usage
from tests.support import conversation as c
from tests.support.agent_server import AgentServer, stream
from tests.support.spans import Trace, otlp

WANTED = [
    (
        c.ASKED[0],
        [
            ToolCall("cancel", {"order": 7}, c.DONE, ok=True, batch=0),
            ToolCall("mail", {"to": "ann"}, c.FAILED, ok=False, batch=0),
            Message("assistant", c.SAID[0]),
        ],
    ),
    (c.ASKED[1], [Message("assistant", c.SAID[1])]),
]
CHECKS = [{"not_contains": "plum"}, {"must_call": ["cancel", "mail"]}, {"must_not_call": "refund"}]
every_format = pytest.mark.parametrize("written", c.FORMATS, ids=lambda written: written.__name__)


def assert_is_the_conversation(trial, *, shows_prompt=True):
    exchanges = trial.transcript.exchanges
    told = [[event for event in each.events if not isinstance(event, Usage)] for each in exchanges]
    plain = [[replace(e, span=None) if isinstance(e, ToolCall) else e for e in events] for events in told]
    assert list(zip((each.input for each in exchanges), plain, strict=True)) == WANTED
    assert all(each.whole >= {Evidence.REPLY, Evidence.TOOLS} for each in exchanges)
    assert exchanges[0].preamble == ((Message("system", c.PROMPT),) if shows_prompt else ())
    assert trial.outcome == "pass"


@pytest.fixture
def recorded(run):
    def recorded(cases):
        (trial,) = run({"target": "recorded", "checks": CHECKS, "cases": cases}).trials()
        return trial

    return recorded


@pytest.fixture
def served(run):
    def served(answers):
        server = AgentServer(lambda request: answers.pop(0))
        try:
            target = {"http": {"url": server.url, "shows_all_calls": True}}
            (trial,) = run({"target": target, "checks": CHECKS, "cases": [{"turns": list(c.ASKED)}]}).trials()
        finally:
            server.close()
        return trial

    return served


def whole(written):
    return [message for messages in written() for message in messages]


@every_format
def test_in_a_log(recorded, write, written):
    write("log.jsonl", json.dumps({"messages": whole(written)}))
    assert_is_the_conversation(recorded("log.jsonl"))


def after_prompt(written):
    return whole(written)[1:]


LAYOUTS = {
    "bare list": whole(c.openai_chat),
    "list in a list": [whole(c.langchain)],
    "chat completion": {
        "request": {"model": "m", "messages": whole(c.openai_chat)[:-1]},
        "response": {"choices": [{"message": whole(c.openai_chat)[-1], "finish_reason": "stop"}]},
    },
    "responses": {"instructions": c.PROMPT, "input": after_prompt(c.openai_responses)[:-1]}
    | {"output": whole(c.openai_responses)[-1:]},
    "anthropic": {"system": [{"type": "text", "text": c.PROMPT}], "messages": after_prompt(c.anthropic)},
    "gemini": {"systemInstruction": {"parts": [{"text": c.PROMPT}]}, "contents": after_prompt(c.gemini)},
    "bedrock": {"system": [{"text": c.PROMPT}], "messages": after_prompt(c.bedrock)[:-1]}
    | {"output": {"message": whole(c.bedrock)[-1]}, "stopReason": "end_turn"},
    "sharegpt": [{"system": c.PROMPT, "tools": "[]", "conversations": after_prompt(c.sharegpt)}],
    "inspect": {
        "version": 2,
        "samples": [{"id": 1, "epoch": 1, "input": whole(c.inspect)[:2], "target": "", "messages": whole(c.inspect)}],
        "reductions": [{"scorer": "match", "samples": []}],
    },
    "langsmith": [{"id": "1", "run_type": "chain", "inputs": {}, "outputs": {"messages": whole(c.langchain)}}],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_in_a_file_as_each_tool_lays_it_out(recorded, write, layout):
    write("log.json", json.dumps(LAYOUTS[layout], indent=1))
    assert_is_the_conversation(recorded("log.json"))


def model_calls(written):
    """For each turn, what each call of the model was given and gave back."""
    system, first, second = written()
    asked = 4 if written is c.openai_responses else 2
    rounds = [(system + first[:1], first[1:asked]), (system + first[:-1], first[-1:])]
    return rounds[: len(first) - 1], [(system + first + second[:1], second[1:])]


@every_format
def test_in_a_trace(recorded, write, written):
    spans = []
    for turn, calls in enumerate(model_calls(written)):
        trace = Trace(at=1_766_000_000 + turn)
        root = trace.span("request", start=0, end=0.5)
        for given, answer in calls:
            trace.chat(root, input__value=json.dumps({"messages": given}), output__value=json.dumps(answer))
        spans += trace.spans
    assert_is_the_conversation(recorded([{"trace": str(write("trace.json", otlp(spans)))}]))


def test_in_langsmiths_runs(recorded, write):
    def run(turn, name, kind, start, inputs, outputs, **more):
        times = {"start_time": f"2026-01-01T00:0{turn}:0{start}", "end_time": f"2026-01-01T00:0{turn}:0{start}.5"}
        ids = {"id": f"{turn}{name}{start}", "name": name, "run_type": kind}
        return ids | times | {"inputs": inputs, "outputs": outputs, **more}

    roots = []
    for turn, calls in enumerate(model_calls(c.langchain_serialised)):
        children = [
            run(turn, "model", "llm", 1 + 2 * n, {"messages": [given]}, {"generations": [[{"message": answer[0]}]]})
            for n, (given, answer) in enumerate(calls)
        ]
        if not turn:
            children.append(run(turn, "cancel", "tool", 2, {"input": "{'order': 7}"}, {"output": c.DONE}))
            children.append(run(turn, "mail", "tool", 2, {"to": "ann"}, None, error="MailError()"))
        asked, said = {"input": c.ASKED[turn]}, {"output": c.SAID[turn]}
        roots.append(run(turn, "agent", "chain", 0, asked, said, trace_id=str(turn), child_runs=children))
    assert_is_the_conversation(recorded([{"trace": str(write("runs.json", json.dumps({"runs": roots})))}]))


@every_format
def test_in_http_replies(served, written):
    """The first reply has only the agent's new messages, and the second the whole conversation."""
    assert_is_the_conversation(served([written()[1][1:], {"messages": whole(written)}]), shows_prompt=False)


@pytest.mark.parametrize("events", c.STREAMS, ids=lambda events: events.__name__)
def test_in_streams(served, events):
    assert_is_the_conversation(served([stream(*events(0)), stream(*events(1))]), shows_prompt=False)
