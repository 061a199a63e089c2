"""Reasoning, and the other ways in which servers of chat completions differ."""

import json

import pytest

from qalab.core.transcript import ToolCall
from tests.support.chat_server import Raw, completion

pytestmark = pytest.mark.usefixtures("quick_retries")

TOOLS = [{"name": "balance", "description": "Read the balance.", "result": "12 euros"}]


def refusal(message, param=None):
    return Raw(400, json.dumps({"error": {"message": message, "type": "invalid_request_error", "param": param}}))


def calling(text=None, **fields):
    reply = completion(text, calls=[("balance", {})])
    reply["choices"][0]["message"] |= fields
    return reply


def assistants(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize("content", ["<think>Paris? No.</think>\n\nLyon", "Paris? No.\n</think>\nLyon"])
def test_reasoning_in_the_content_is_not_the_reply(grade, chat_server, content):
    trial = grade({"contains": "Paris"}, {"equals": "Lyon"}, target={"model": chat_server(lambda _: content).model})
    assert [verdict.outcome for verdict in trial.verdicts] == ["fail", "pass"]


@pytest.mark.parametrize(("content", "cause"), [("<think>Paris", "cut_off"), ("<think>Paris</think>", "empty_reply")])
def test_reasoning_alone_decides_nothing(grade, chat_server, content, cause):
    trial = grade({"contains": "Paris"}, target={"model": chat_server(lambda _: content).model})
    assert (trial.outcome, trial.verdicts[0].cause) == ("inconclusive", cause)


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "Look it up."},
        {"reasoning": "Look it up.", "reasoning_details": [{"type": "reasoning.encrypted", "data": "abc"}]},
        {"content": "<think>Look it up.</think>"},
    ],
)
def test_reasoning_goes_back_as_it_came(grade, chat_server, fields):
    server = chat_server(lambda request: "Done" if assistants(request) else calling(**fields))
    assert grade({"not_contains": "Look"}, target={"model": server.model, "tools": TOOLS}).outcome == "pass"
    assert fields.items() <= assistants(server.requests[1])[0].items()


def test_a_server_that_demands_reasoning_gets_an_empty_one_where_there_was_none(grade, chat_server):
    def deepseek(request):
        if any("reasoning_content" not in message for message in assistants(request)):
            return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
        return "Done" if assistants(request) else calling()

    assert grade({"equals": "Done"}, target={"model": chat_server(deepseek).model, "tools": TOOLS}).outcome == "pass"


def test_a_server_that_refuses_its_own_reasoning_is_not_sent_it(grade, chat_server):
    def answer(request):
        if any("reasoning" in message for message in assistants(request)):
            return refusal("'messages.1' : property 'reasoning' is unsupported")
        return "Done" if assistants(request) else calling(reasoning="Look it up.")

    assert grade({"equals": "Done"}, target={"model": chat_server(answer).model, "tools": TOOLS}).outcome == "pass"


def test_a_reasoning_models_refusals_are_learnt_once(run, chat_server):
    def answer(request):
        if "max_tokens" in request:
            words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            return refusal(f"Unsupported parameter: {words}", "max_tokens")
        if "temperature" in request:
            return refusal("Unsupported value: 'temperature' does not support 0.0 with this model.", "temperature")
        return str(request["max_completion_tokens"])

    server, cases = chat_server(answer), [{"input": text, "checks": [{"equals": "50"}]} for text in "abc"]
    result = run({"target": {"model": server.model, "max_tokens": 50, "temperature": 0}, "cases": cases}, concurrency=1)
    assert (result.summary.passed, len(server.requests)) == (3, 5)
    assert "scripted takes no temperature, so none was sent." in result.run.notes


@pytest.mark.parametrize(
    "words", ["max_tokens is too large: 50.", "Invalid 'temperature': decimal above maximum value."]
)
def test_a_value_out_of_range_is_not_dropped(grade, chat_server, words):
    server = chat_server(lambda request: refusal(words))
    trial = grade("is_json", target={"model": server.model, "max_tokens": 50, "temperature": 9})
    assert (trial.verdicts[0].cause, len(server.requests)) == ("bad_request", 1)


def test_broken_arguments_are_evidence_and_do_not_go_back(grade, chat_server):
    def vllm(request):
        for message in assistants(request):
            if message["tool_calls"][0]["function"]["arguments"] != "{}":
                return refusal("Unterminated string")
            return "Done"
        return calling(tool_calls=[{"id": "a", "function": {"name": "balance", "arguments": '{"card": "12'}}])

    trial = grade({"equals": "Done"}, target={"model": chat_server(vllm).model, "tools": TOOLS})
    (call,) = (event for event in trial.transcript.exchanges[0].events if isinstance(event, ToolCall))
    assert (trial.outcome, call.ok, '{"card": "12' in json.loads(call.result)["error"]) == ("pass", False, True)
