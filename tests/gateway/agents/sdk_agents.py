"""One tool loop for each vendor's own library. Each keeps its history by session, and streams if it is told to."""

from collections import defaultdict

import anthropic
import openai
from google import genai
from google.genai import types
from shop_tools import NAMES, PROMPT, SCHEMA, run

OPENAI, ANTHROPIC, GEMINI = openai.OpenAI(), anthropic.Anthropic(), genai.Client()
SESSIONS = defaultdict(list)
FUNCTIONS = [{"type": "function", "name": name, "parameters": SCHEMA} for name in NAMES]


def chat(text, session, streams):
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in NAMES]
    messages = SESSIONS[session]
    messages += [*([] if messages else [{"role": "system", "content": PROMPT}]), {"role": "user", "content": text}]
    while True:
        options = {"model": "scripted", "messages": messages, "tools": tools}
        if streams:
            with OPENAI.chat.completions.stream(**options) as stream:
                message = stream.get_final_completion().choices[0].message
        else:
            message = OPENAI.chat.completions.create(**options).choices[0].message
        messages.append(message.model_dump(exclude_none=True))
        if not message.tool_calls:
            return message.content
        messages += [
            {"role": "tool", "tool_call_id": c.id, "content": run(c.function.name)} for c in message.tool_calls
        ]


def _respond(streams, **options):
    options |= {"model": "scripted", "instructions": PROMPT, "tools": FUNCTIONS}
    if streams:
        with OPENAI.responses.stream(**options) as stream:
            response = stream.get_final_response()
    else:
        response = OPENAI.responses.create(**options)
    calls = [item for item in response.output if item.type == "function_call"]
    return response, [{"type": "function_call_output", "call_id": c.call_id, "output": run(c.name)} for c in calls]


def responses(text, session, streams):
    items = SESSIONS[session]
    items.append({"role": "user", "content": text})
    while True:
        response, results = _respond(streams, input=items)
        items += [*(item.model_dump(exclude_none=True) for item in response.output), *results]
        if not results:
            return response.output_text


def chained(text, session, streams):
    ids, given = SESSIONS[session], text
    while given:
        response, given = _respond(streams, input=given, **({"previous_response_id": ids[-1]} if ids else {}))
        ids.append(response.id)
    return response.output_text


def stored(text, session, streams):
    given = text
    while given:
        response, given = _respond(streams, input=given, conversation=f"conv_{session}")
    return response.output_text


def claude(text, session, streams):
    messages = SESSIONS[session]
    messages.append({"role": "user", "content": text})
    tools = [{"name": name, "input_schema": SCHEMA} for name in NAMES]
    while True:
        options = {"model": "scripted", "max_tokens": 99, "system": PROMPT, "messages": messages, "tools": tools}
        if streams:
            with ANTHROPIC.messages.stream(**options) as stream:
                blocks = stream.get_final_message().content
        else:
            blocks = ANTHROPIC.messages.create(**options).content
        messages.append({"role": "assistant", "content": blocks})
        if not (calls := [block for block in blocks if block.type == "tool_use"]):
            return blocks[-1].text
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": run(call.name)} for call in calls]
        messages.append({"role": "user", "content": results})


def threaded(text, session, streams):
    """The library's own loop, which leaves the conversation with the vendor."""
    tools = [
        anthropic.beta_tool(lambda order, name=name: run(name), name=name, description=name, input_schema=SCHEMA)
        for name in NAMES
    ]
    messages = [*SESSIONS[session], {"role": "user", "content": text}]
    runner = ANTHROPIC.beta.messages.tool_runner(
        model="scripted", max_tokens=99, system=PROMPT, messages=messages, tools=tools, stream=streams
    )
    said = runner.until_done().content[-1].text
    runner.set_messages_params(lambda params: SESSIONS.update({session: list(params["messages"])}) or params)
    return said


def gemini_chat(text, session, streams):
    """The library keeps each chunk of a stream as an entry of the history."""
    SESSIONS[session] = chat = SESSIONS[session] or GEMINI.chats.create(model="scripted")
    return "".join(chunk.text for chunk in chat.send_message_stream(text))


def gemini(text, session, streams):
    contents = SESSIONS[session]
    contents.append(types.Content(role="user", parts=[types.Part(text=text)]))
    tool = types.Tool(function_declarations=[{"name": name, "parameters_json_schema": SCHEMA} for name in NAMES])
    options = {"model": "scripted", "contents": contents, "config": {"system_instruction": PROMPT, "tools": [tool]}}
    while True:
        chunks = (
            GEMINI.models.generate_content_stream(**options) if streams else [GEMINI.models.generate_content(**options)]
        )
        parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
        contents.append(types.Content(role="model", parts=parts))
        if not (names := [part.function_call.name for part in parts if part.function_call]):
            return "".join(part.text for part in parts)
        results = [types.Part.from_function_response(name=name, response={"output": run(name)}) for name in names]
        contents.append(types.Content(role="user", parts=results))


def reply(text, session_id, vars):
    return globals()[vars["api"]](text, session_id, vars["streams"])
