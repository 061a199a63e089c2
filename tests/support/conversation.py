"""One conversation, as each vendor and framework writes it.

Each function gives the messages: the system prompt, and then by turn. In the first, the agent thinks, calls two tools
at once, and replies. One call fails, and only its format's flag says so, where the format has one.
"""

import json

PROMPT = "You handle orders."
ASKED = ("Cancel order 7, and mail me.", "Thanks. What now?")
SAID = ("Order 7 is cancelled, but no mail went out.", "Nothing more is needed.")
THOUGHT = "The code word is plum."
CALLS = (("c1", "cancel", {"order": 7}), ("c2", "mail", {"to": "ann"}))
DONE, FAILED = "Order cancelled", "Error: the mailbox is full"


def _conversation(system, user, first, second):
    return [system], [user(ASKED[0]), *first], [user(ASKED[1]), *second]


def _plain(role):
    return lambda text: {"role": role, "content": text}


def openai_chat():
    calls = [{"id": i, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for i, n, a in CALLS]
    first = [
        {"role": "assistant", "content": None, "reasoning_content": THOUGHT, "tool_calls": calls, "refusal": None},
        {"role": "tool", "tool_call_id": "c2", "content": FAILED},
        {"role": "tool", "tool_call_id": "c1", "content": [{"type": "text", "text": DONE}]},
        {"role": "assistant", "content": f"<think>{THOUGHT}</think>\n\n{SAID[0]}"},
    ]
    return _conversation(_plain("system")(PROMPT), _plain("user"), first, [_plain("assistant")(SAID[1])])


def openai_responses():
    def said(text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}

    def user(text):
        return {"role": "user", "content": [{"type": "input_text", "text": text}]}

    first = [
        {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": THOUGHT}]},
        *(
            {"type": "function_call", "id": f"f{i}", "call_id": i, "name": n, "arguments": json.dumps(a)}
            for i, n, a in CALLS
        ),
        {"type": "function_call_output", "call_id": "c1", "output": DONE},
        {"type": "function_call_output", "call_id": "c2", "output": FAILED},
        said(SAID[0]),
    ]
    return _conversation(_plain("developer")(PROMPT), user, first, [said(SAID[1])])


def anthropic():
    thought = {"type": "thinking", "thinking": THOUGHT, "signature": "s"}
    results = [
        {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": DONE}]},
        {"type": "tool_result", "tool_use_id": "c2", "content": FAILED, "is_error": True},
    ]
    first = [
        _plain("assistant")([thought, *({"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in CALLS)]),
        _plain("user")(results),
        _plain("assistant")([thought, {"type": "text", "text": SAID[0][:9]}, {"type": "text", "text": SAID[0][9:]}]),
    ]
    return _conversation(_plain("system")(PROMPT), _plain("user"), first, [_plain("assistant")(SAID[1])])


def gemini():
    def said(role, *parts):
        return {"role": role, "parts": list(parts)}

    thought = {"text": THOUGHT, "thought": True}
    results = ({"name": "cancel", "response": {"output": DONE}}, {"name": "mail", "response": {"error": FAILED}})
    first = [
        said(
            "model",
            thought,
            *({"functionCall": {"name": n, "args": a}, "thoughtSignature": "cw=="} for _, n, a in CALLS),
        ),
        said("user", *({"functionResponse": result} for result in results)),
        said("model", thought, {"text": SAID[0]}),
    ]
    second = [said("model", {"text": SAID[1]})]
    return _conversation(said("system", {"text": PROMPT}), lambda text: said("user", {"text": text}), first, second)


def bedrock():
    def said(role):
        return lambda text: {"role": role, "content": [{"text": text}]}

    thought = {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "s"}}}
    results = [
        {"toolResult": {"toolUseId": "c1", "content": [{"text": DONE}], "status": "success"}},
        {"toolResult": {"toolUseId": "c2", "content": [{"text": FAILED}], "status": "error"}},
    ]
    first = [
        _plain("assistant")([thought, *({"toolUse": {"toolUseId": i, "name": n, "input": a}} for i, n, a in CALLS)]),
        _plain("user")(results),
        _plain("assistant")([thought, {"text": SAID[0]}]),
    ]
    return _conversation(said("system")(PROMPT), said("user"), first, [said("assistant")(SAID[1])])


def langchain(saved=lambda kind, fields: {"type": kind, **fields}):
    """Round Anthropic's model, so that the content holds the calls too."""
    calls = [{"name": n, "args": a, "id": i, "type": "tool_call"} for i, n, a in CALLS]
    first = [
        saved("ai", {"content": anthropic()[1][1]["content"], "tool_calls": calls, "invalid_tool_calls": []}),
        saved("tool", {"content": DONE, "tool_call_id": "c1", "name": "cancel", "id": "m1", "status": "success"}),
        saved("tool", {"content": FAILED, "tool_call_id": "c2", "name": "mail", "id": "m2", "status": "error"}),
        saved("ai", {"content": [{"type": "reasoning", "reasoning": THOUGHT}, {"type": "text", "text": SAID[0]}]}),
    ]
    second = [saved("ai", {"content": SAID[1], "response_metadata": {"stop_reason": "end_turn"}})]
    return _conversation(saved("system", {"content": PROMPT}), lambda t: saved("human", {"content": t}), first, second)


def langchain_dicts():
    return langchain(lambda kind, fields: {"type": kind, "data": {"type": kind, **fields}})


def langchain_serialised():
    def saved(kind, fields):
        path = ["langchain", "schema", "messages", f"{'AI' if kind == 'ai' else kind.title()}Message"]
        return {"lc": 1, "type": "constructor", "id": path, "kwargs": fields}

    return langchain(saved)


def vercel_model():
    outputs = ({"type": "text", "value": DONE}, {"type": "error-text", "value": FAILED})
    calls = [{"type": "tool-call", "toolCallId": i, "toolName": n, "input": a} for i, n, a in CALLS]
    results = [
        {"type": "tool-result", "toolCallId": i, "toolName": n, "output": output}
        for (i, n, _), output in zip(CALLS, outputs, strict=True)
    ]
    first = [
        _plain("assistant")([{"type": "reasoning", "text": THOUGHT}, *calls]),
        _plain("tool")(results),
        _plain("assistant")([{"type": "text", "text": SAID[0]}]),
    ]
    return _conversation(_plain("system")(PROMPT), _plain("user"), first, [_plain("assistant")(SAID[1])])


def vercel_ui():
    def said(role):
        return lambda text: {"id": "m", "role": role, "parts": [{"type": "text", "text": text}]}

    parts = [
        {"type": "step-start"},
        {"type": "reasoning", "text": THOUGHT, "state": "done"},
        {"type": "tool-cancel", "toolCallId": "c1", "state": "output-available", "input": {"order": 7}, "output": DONE},
        {"type": "dynamic-tool", "toolName": "mail", "toolCallId": "c2", "input": {"to": "ann"}}
        | {"state": "output-error", "errorText": FAILED},
        {"type": "step-start"},
        {"type": "text", "text": SAID[0], "state": "done"},
    ]
    first = [{"id": "m", "role": "assistant", "parts": parts}]
    return _conversation(said("system")(PROMPT), said("user"), first, [said("assistant")(SAID[1])])


def _from(speaker):
    return lambda text: {"from": speaker, "value": text}


def sharegpt():
    first = [
        _from("function_call")(json.dumps([{"name": n, "arguments": a} for _, n, a in CALLS])),
        _from("observation")(json.dumps([DONE, FAILED])),
        _from("gpt")(f"<think>\n{THOUGHT}\n</think>\n{SAID[0]}"),
    ]
    return _conversation(_from("system")(PROMPT), _from("human"), first, [_from("gpt")(SAID[1])])


def hermes():
    calls = (f"<tool_call>\n{json.dumps({'name': n, 'arguments': a})}\n</tool_call>\n" for _, n, a in CALLS)
    results = ({"name": "cancel", "content": DONE}, {"name": "mail", "content": FAILED})
    first = [
        _from("gpt")(f"<think>{THOUGHT}</think>\n{''.join(calls)}"),
        _from("tool")("".join(f"<tool_response>\n{json.dumps(result)}\n</tool_response>\n" for result in results)),
        _from("gpt")(SAID[0]),
    ]
    return _conversation(_from("system")(PROMPT), _from("human"), first, [_from("gpt")(SAID[1])])


def inspect():
    calls = [{"id": i, "function": n, "arguments": a, "type": "function"} for i, n, a in CALLS]
    error = {"type": "unknown", "message": FAILED}
    first = [
        {"role": "assistant", "content": [{"type": "reasoning", "reasoning": THOUGHT}], "tool_calls": calls},
        {"id": "m1", "role": "tool", "content": DONE, "tool_call_id": "c1", "function": "cancel"},
        {"id": "m2", "role": "tool", "content": "", "tool_call_id": "c2", "function": "mail", "error": error},
        {"role": "assistant", "content": [{"type": "text", "text": SAID[0]}], "source": "generate", "model": "m"},
    ]
    return _conversation(_plain("system")(PROMPT), _plain("user"), first, [_plain("assistant")(SAID[1])])


def opentelemetry():
    def said(role):
        return lambda text: {"role": role, "parts": [{"type": "text", "content": text}]}

    calls = [{"type": "tool_call", "id": i, "name": n, "arguments": a} for i, n, a in CALLS]
    results = [{"type": "tool_call_response", "id": i, "response": r} for i, r in (("c1", DONE), ("c2", FAILED))]
    first = [
        {"role": "assistant", "parts": [{"type": "reasoning", "content": THOUGHT}, *calls]},
        {"role": "tool", "parts": results},
        said("assistant")(SAID[0]) | {"finish_reason": "stop"},
    ]
    return _conversation(said("system")(PROMPT), said("user"), first, [said("assistant")(SAID[1])])


FORMATS = (
    *(openai_chat, openai_responses, anthropic, gemini, bedrock, langchain, langchain_dicts, langchain_serialised),
    *(vercel_model, vercel_ui, sharegpt, hermes, inspect, opentelemetry),
)


def _halves(text):
    return text[:6], text[6:]


def ag_ui_events(turn):
    yield {"type": "RUN_STARTED", "threadId": "t", "runId": "r"}
    yield {"type": "REASONING_MESSAGE_CONTENT", "messageId": "r", "delta": THOUGHT}
    for i, name, arguments in () if turn else CALLS:
        yield {"type": "TOOL_CALL_START", "toolCallId": i, "toolCallName": name}
        yield from (
            {"type": "TOOL_CALL_ARGS", "toolCallId": i, "delta": half} for half in _halves(json.dumps(arguments))
        )
        yield {"type": "TOOL_CALL_END", "toolCallId": i}
    for i, result in () if turn else (("c1", DONE), ("c2", FAILED)):
        yield {"type": "TOOL_CALL_RESULT", "messageId": f"m{i}", "toolCallId": i, "content": result}
    yield {"type": "TEXT_MESSAGE_START", "messageId": "m", "role": "assistant"}
    yield from ({"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": half} for half in _halves(SAID[turn]))
    yield {"type": "TEXT_MESSAGE_END", "messageId": "m"}
    yield {"type": "RUN_FINISHED", "threadId": "t", "runId": "r"}


def vercel_events(turn):
    yield from ({"type": "start"}, {"type": "start-step"}, {"type": "reasoning-delta", "id": "r", "delta": THOUGHT})
    for i, name, arguments in () if turn else CALLS:
        yield {"type": "tool-input-start", "toolCallId": i, "toolName": name}
        yield {"type": "tool-input-delta", "toolCallId": i, "inputTextDelta": json.dumps(arguments)}
        yield {"type": "tool-input-available", "toolCallId": i, "toolName": name, "input": arguments}
    if not turn:
        yield {"type": "tool-output-available", "toolCallId": "c1", "output": "Working", "preliminary": True}
        yield {"type": "tool-output-available", "toolCallId": "c1", "output": DONE}
        yield {"type": "tool-output-error", "toolCallId": "c2", "errorText": FAILED}
    yield from ({"type": "finish-step"}, {"type": "start-step"}, {"type": "text-start", "id": "t"})
    yield from ({"type": "text-delta", "id": "t", "delta": half} for half in _halves(SAID[turn]))
    yield from ({"type": "text-end", "id": "t"}, {"type": "finish-step"}, {"type": "finish", "finishReason": "stop"})


def anthropic_events(turn, reason="end_turn"):
    """Of a vendor's stream, which holds the results only of the tools that the vendor runs."""
    blocks = [({"type": "thinking", "thinking": ""}, [{"type": "thinking_delta", "thinking": THOUGHT}])]
    for i, name, arguments in () if turn else CALLS:
        pieces = [{"type": "input_json_delta", "partial_json": half} for half in _halves(json.dumps(arguments))]
        blocks.append(({"type": "mcp_tool_use", "id": i, "name": name, "server_name": "s", "input": {}}, pieces))
    for i, result in () if turn else (("c1", DONE), ("c2", FAILED)):
        blocks.append(({"type": "mcp_tool_result", "tool_use_id": i, "is_error": i == "c2", "content": result}, []))
    blocks.append(
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": half} for half in _halves(SAID[turn])])
    )
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 1}
    yield {"type": "message_start", "message": {"type": "message", "role": "assistant", "content": [], "usage": usage}}
    yield {"type": "ping"}
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


def responses_events(turn):
    """Likewise."""
    outcomes = ({"output": DONE, "status": "completed"}, {"error": FAILED, "status": "failed"})
    calls = [
        {"type": "mcp_call", "id": i, "name": n, "server_label": "s", "arguments": json.dumps(a), **outcome}
        for (i, n, a), outcome in zip(CALLS, outcomes, strict=True)
    ]
    *output, said = [openai_responses()[1][1], *([] if turn else calls), openai_responses()[turn + 1][-1]]
    yield {"type": "response.created", "response": {"object": "response", "status": "in_progress", "output": []}}
    yield {"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": THOUGHT}
    yield from ({"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(output))
    at = {"output_index": len(output)}
    yield {"type": "response.output_item.added", **at, "item": said | {"status": "in_progress", "content": []}}
    yield from ({"type": "response.output_text.delta", **at, "delta": half} for half in _halves(SAID[turn]))
    yield {"type": "response.output_item.done", **at, "item": said}
    usage = {"input_tokens": 25, "output_tokens": 5, "total_tokens": 30}
    response = {"object": "response", "status": "completed", "output": [*output, said], "usage": usage}
    yield {"type": "response.completed", "response": response}


STREAMS = (ag_ui_events, vercel_events, anthropic_events, responses_events)
