import json

import pytest

from qalab.core.transcript import ToolCall
from tests.support.chat_server import Raw, completion

TOOLS = [{"name": "freeze", "description": "Freeze a card.", "result": {"frozen": True}, "changes": True}]


def calls_then_says(*calls):
    return lambda request: "Done" if request["messages"][-1]["role"] == "tool" else completion(calls=calls)


def tool_calls(trial):
    return [event for event in trial.transcript.exchanges[0].events if isinstance(event, ToolCall)]


def test_the_model_gets_the_text_as_typed_and_never_the_answer(grade, chat_server):
    server = chat_server(lambda request: "Hi")
    text = "why does {{ total }} break {# here ${HOME} %s {0}\t退 "
    target = {"model": server.model, "system_prompt": "Be {brief}.", "temperature": 0, "max_tokens": 9}
    grade("equals", target=target, input=text, context=["Fees are low."], system_note="Note.", expected="secret")
    system = "Be {brief}.\n\nNote.\n\nDocument 1:\nFees are low."
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    assert server.requests == [{"model": "scripted", "messages": messages, "temperature": 0, "max_tokens": 9}]


def test_a_mock_tool_is_offered_and_answers_with_its_canned_result(grade, chat_server):
    server = chat_server(calls_then_says(("freeze", {"card": "1234"})))
    trial = grade({"equals": "Done"}, target={"model": server.model, "tools": TOOLS})
    first, second = server.requests
    parameters = {"type": "object", "properties": {}}
    function = {"name": "freeze", "description": "Freeze a card.", "parameters": parameters}
    assert first["tools"] == [{"type": "function", "function": function}]
    assert second["messages"][-1] == {"role": "tool", "tool_call_id": "call_0", "content": '{"frozen": true}'}
    (call,) = tool_calls(trial)
    assert (trial.outcome, call.arguments, call.ok, call.changes) == ("pass", {"card": "1234"}, True, True)


def test_a_case_can_make_a_tool_fail(grade, chat_server):
    target = {"model": chat_server(calls_then_says(("freeze", {}))).model, "tools": TOOLS}
    (call,) = tool_calls(grade({"equals": "Done"}, target=target, tool_results={"freeze": {"error": "down"}}))
    assert (call.result, call.ok) == ('{"error": "down"}', False)


def test_an_invented_tool_and_bad_arguments_get_errors(grade, chat_server):
    target = {"model": chat_server(calls_then_says(("melt", {}), ("freeze", [1]))).model, "tools": TOOLS}
    calls = tool_calls(grade({"equals": "Done"}, target=target))
    assert [(call.ok, json.loads(call.result)["error"]) for call in calls] == [
        (False, "there is no tool named melt"),
        (False, "the arguments are not a JSON object: [1]"),
    ]


def test_a_model_that_never_stops_calling_tools_is_stopped(grade, chat_server):
    server = chat_server(lambda request: completion(calls=[("freeze", {})]))
    trial = grade({"equals": "Done"}, target={"model": server.model, "tools": TOOLS})
    assert (trial.verdicts[0].cause, len(server.requests)) == ("step_limit", 10)


@pytest.mark.parametrize("last", [Raw(401), completion("", finish="length")])
def test_words_before_a_tool_call_are_not_judged_as_the_reply_that_never_came(grade, chat_server, last):
    script = iter([completion("Let me check that", calls=[("freeze", {})]), last])
    target = {"model": chat_server(lambda request: next(script)).model, "tools": TOOLS}
    trial = grade({"equals": "Done"}, {"max_words": 2}, {"contains": "check"}, {"must_call": "freeze"}, target=target)
    assert [verdict.outcome for verdict in trial.verdicts] == ["inconclusive"] * 3 + ["pass"]


def test_history_stays_within_one_trial(run, chat_server):
    def remember(request):
        heard = " ".join(message["content"] for message in request["messages"] if message["role"] == "user")
        return Raw(200, json.dumps(completion(heard)), {"Set-Cookie": "session=plum"})

    server = chat_server(remember)
    cases = [
        {"turns": ["My word is plum.", "Which word?"], "checks": [{"equals": "My word is plum. Which word?"}]},
        {"input": "Which word?", "checks": [{"not_contains": "plum"}]},
    ]
    model = server.model.replace("127.0.0.1", "localhost")  # Cookie jars ignore bare addresses.
    result = run({"target": {"model": model}, "cases": cases}, repeat=2, concurrency=1)
    assert (result.summary.passed, len(server.requests)) == (4, 6)
    assert not any("Cookie" in headers for headers in server.headers)
