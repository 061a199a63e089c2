import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qalab.core.errors import Fault
from qalab.messages.sse import EventParser
from qalab.messages.streams import protocol_of
from qalab.runtime.recordings.files import Call, read_calls, write_calls
from qalab.runtime.recordings.matching import Matcher
from qalab.runtime.recordings.recording import Recording
from qalab.runtime.recordings.responses import answer_of_body, answer_of_stream, response_of
from qalab.runtime.redaction import Redactor

SECRET = "sk-proj-4f9Qx7Lm2Vb8Nc1Zs6Dk3Hw5"
TEXT, CALLS = f"Your key is {SECRET}, née 🙂.\nBye.", {"a": '{"id": "A1"}', "b": '{"id": "B2"}'}


def cut(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def chat(size, *, one_index=False):
    def chunk(delta, **more):
        return "message", {"id": f"c{size}", "created": size, "choices": [{"index": 0, "delta": delta, **more}]}

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"content": piece}) for piece in cut(TEXT, size))
    for number, (name, arguments) in enumerate(CALLS.items()):
        index = 0 if one_index else number
        function = {"name": name, "arguments": ""}
        yield chunk({"tool_calls": [{"index": index, "id": name, "type": "function", "function": function}]})
        for piece in cut(arguments, size):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, finish_reason="tool_calls")
    yield "message", "[DONE]"


def anthropic(size):
    def event(kind, **fields):
        return kind, {"type": kind, **fields}

    yield event("message_start", message={"role": "assistant", "content": [], "usage": {"input_tokens": 9}})
    blocks = [({"type": "text", "text": ""}, "text_delta", "text", TEXT)]
    for name, arguments in CALLS.items():
        blocks.append(({"type": "tool_use", "id": name, "name": name}, "input_json_delta", "partial_json", arguments))
    for index, (block, kind, key, text) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=block)
        for piece in cut(text, size):
            yield event("content_block_delta", index=index, delta={"type": kind, key: piece})
            yield event("ping")
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 5})
    yield event("message_stop")


def responses(size):
    item = {"type": "message", "role": "assistant", "content": []}
    yield "response.output_item.added", {"type": "response.output_item.added", "output_index": 0, "item": item}
    for number, piece in enumerate(cut(TEXT, size)):
        padded = {"sequence_number": number, "obfuscation": "x" * number, "output_index": 0, "delta": piece}
        yield "response.output_text.delta", {"type": "response.output_text.delta", **padded}
    yield "response.completed", {"type": "response.completed", "response": {"output": []}}


def gemini(size):
    def chunk(part, written, **more):
        candidate = {"content": {"role": "model", "parts": [part]}, **more}
        return "message", {"candidates": [candidate], "usageMetadata": {"candidatesTokenCount": written}}

    for text, more in (("Let me think.", {"thought": True}), (TEXT, {})):
        for number, piece in enumerate(cut(text, size), 1):
            yield chunk({"text": piece, **more}, min(number * size, len(text)))
    yield chunk({"functionCall": {"name": "a", "args": {"text": "A1"}}}, 99, finishReason="STOP")


def sent(events):
    return [(name, data if isinstance(data, str) else json.dumps(data)) for name, data in events]


def understood(events):
    read = [(event.get("type", ""), event) for event in (json.loads(data) for _, data in events if data != "[DONE]")]
    protocol = protocol_of(*read[0])
    for each in read:
        protocol.take(*each)
    return repr(protocol.parts()), protocol.usage, protocol.has_ended


def recording(source=None, destination=None):
    return Recording(source, destination, {}, Matcher(), Redactor(), Counter())


@pytest.mark.parametrize("stream", [chat, lambda size: chat(size, one_index=True), anthropic, responses, gemini])
def test_a_stream_means_the_same_when_replayed_and_is_kept_alike_however_it_was_cut(stream):
    file, body, kept = Path("one.recording.yaml"), {"messages": [f"The key is {SECRET}"]}, set()
    for size in (1, 3, 7):
        recorder = recording(destination=file)
        recorder.request("/v1", body).keep(answer_of_stream(sent(stream(size))))
        recorder.close()
        kept.add(file.read_text(encoding="utf-8"))
    (text,) = kept
    assert "Your key is [redacted 1], née 🙂." in text
    player = recording(file)
    response = player.answer(player.request("/v1", body), response_of)
    replayed = [(event.name, event.data) for event in EventParser().feed(response.body)]
    assert understood(replayed) == understood(sent(stream(1)))
    with pytest.raises(Fault, match="more often than it was recorded"):
        player.request("/v1", body)


def test_a_calls_id_is_set_aside_and_an_argument_named_id_is_not():
    def matched(call, order):
        use = {"type": "tool_use", "id": call, "name": "find", "input": {"id": order, "name": "Ann"}}
        return Matcher().matched({"messages": [{"content": [use]}, {"content": [{"tool_use_id": call}]}], "user": call})

    assert matched("toolu_1", "A1") == matched("toolu_2", "A1") != matched("toolu_1", "A2")


@pytest.mark.parametrize(
    ("ignored", "one", "other", "is_same"),
    [
        ("dates", "Now: 2026-03-01T09:05:01.25+00:00.", "Now: 2027-11-30T23:00:00+00:00.", True),
        ("dates", "It is Sunday, March 1, 2026, 9:05 AM", "It is Friday, January 22, 2027, 11:15 PM", True),
        ("dates", "1st March 2026 (Sunday)", "22nd Jan 2027 (Friday)", True),
        ("dates", "Closed on Sunday. May 5 go?", "Closed on Monday. May 6 go?", False),
        ("ids", "run_0b7e5c1a9d3f4e62", "run_ffe15c1a9d3f4e00", True),
        ("ids", "Order A1234, internationalisation", "Order A1235, internationalisation", False),
        (r"ticket (\d+)", "ticket 7, order 1", "ticket 88, order 1", True),
        (r"ticket (\d+)", "ticket 7, order 1", "ticket 7, order 2", False),
    ],
)
def test_what_is_set_aside(ignored, one, other, is_same):
    first, second = (Matcher([ignored]).matched({"input": text}).value for text in (one, other))
    assert (first == second) == is_same


@pytest.mark.parametrize(
    ("status", "body", "is_kept"),
    [(400, '"too long"', True), (400, '"API_KEY_INVALID"', False), (429, "{}", False), (200, "<html>", False)],
)
def test_only_a_lasting_answer_is_kept(status, body, is_kept):
    assert (answer_of_body(status, body.encode()) is not None) == is_kept


TEXTS = st.text(st.characters(exclude_categories=["Cs"])) | st.sampled_from(["<<", "no", "1e3", "~", "a #1", " a\n b "])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.lists(JSON, max_size=4), JSON)
def test_any_json_comes_back_from_a_file_with_either_line_end(messages, answer):
    file = Path("any.recording.yaml")
    requests = ({"messages": messages[:count]} for count in (0, 1, 1, 4, 2))
    calls = [Call(by="agent", to="m", request=request, answer={"body": answer}) for request in requests]
    write_calls(file, {}, calls)
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_calls(file) == calls
