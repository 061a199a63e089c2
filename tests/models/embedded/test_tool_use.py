import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from qalab.core.chat import ChatRequest, RequestedCall
from qalab.models.embedded.chat import plain_messages, read_turn, turn_schema


def tool(name, **parameters):
    return {"type": "function", "function": {"name": name, "description": f"Does {name}.", "parameters": parameters}}


def called(name, result="{}"):
    call = {"id": name, "function": {"name": name, "arguments": '{"card": "12"}'}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": name, "content": result},
    ]


USER = {"role": "user", "content": "Hello"}
TOOLS = [tool(name, properties={"card": {"type": "string"}}, required=["card"]) for name in "abcd"]
REPLY = {"action": "reply", "text": "Hi"}


def allows(request, turn):
    return Draft202012Validator(turn_schema(request)).is_valid(turn)


def offered(*messages):
    request = ChatRequest(messages, TOOLS)
    assert allows(request, REPLY)
    return "".join(name for name in "abcd" if allows(request, {"action": name, "arguments": {"card": "1"}}))


def test_a_tool_is_offered_once_a_turn_and_a_turn_has_three_calls():
    assert offered(USER) == "abcd"
    assert offered(USER, *called("a")) == "bcd"
    assert offered(USER, *called("a"), *called("b"), *called("c")) == ""
    assert offered(USER, *called("a"), {"role": "assistant", "content": "Done"}, USER) == "abcd"


def test_arguments_keep_to_the_tools_schema_and_its_own_references():
    parameters = {"properties": {"n": {"$ref": "#/$defs/n"}}, "required": ["n"], "$defs": {"n": {"type": "integer"}}}
    request = ChatRequest([USER], [tool("count", **parameters), tool("bare")])
    assert allows(request, {"action": "count", "arguments": {"n": 1}})
    assert not allows(request, {"action": "count", "arguments": {"n": "one"}})
    assert allows(request, {"action": "bare", "arguments": {}})
    assert not allows(request, {"action": "bare", "arguments": {"n": 1}})


def test_the_listing_comes_first_and_the_history_is_in_the_form_that_the_model_writes():
    history = [{"role": "system", "content": "Be kind."}, USER, *called("a", "frozen")]
    request = ChatRequest([*history, {"role": "assistant", "content": "Hi"}, USER], TOOLS)
    system, _, call, result, reply, _ = plain_messages(request)
    assert "- a(card: string): Does a." in system["content"]
    assert system["content"].endswith("Be kind.")
    assert read_turn(call["content"], "id") == ("", (RequestedCall("id", "a", '{"card": "12"}'),))
    assert result["role"] == "user"
    assert result["content"].startswith("Result of a: frozen")
    assert json.loads(reply["content"]) == REPLY


def test_without_tools_a_conversation_is_left_as_it_is():
    messages = [{"role": "system", "content": "Be kind."}, USER, {"role": "assistant", "content": "Hi"}, USER]
    assert plain_messages(ChatRequest(messages)) == messages


def test_a_tool_may_be_named_reply():
    assert read_turn('{"action": "reply", "arguments": {}}', "id") == ("", (RequestedCall("id", "reply", "{}"),))


@given(st.text(st.characters(max_codepoint=0xD7FF)), st.booleans())
def test_a_reply_cut_off_anywhere_gives_its_words_so_far(words, escaped):
    output = json.dumps({"action": "reply", "text": words}, ensure_ascii=escaped)
    texts = [read_turn(output[:end], "id")[0] for end in range(len(output) + 1)]
    assert set(texts) == {words[:end] for end in range(len(words) + 1)}


@pytest.mark.parametrize("output", ['{"action": "a', '{"action": "a", "arguments": {"to": "x", "text": "Hello'])
def test_half_a_call_is_neither_a_call_nor_words(output):
    assert read_turn(output, "id") == ("", ())
