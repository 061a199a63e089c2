"""The conversation in one row of a log, however its vendor or framework lays it out."""

from __future__ import annotations

import re
from typing import Any

from qalab.core.json_data import as_json, dig, items, map_leaves
from qalab.core.patterns import lazy_pattern
from qalab.messages.parts import either
from qalab.messages.reading import is_conversation, read_response, role_of

Row = dict[str, Any]

_LIST_KEYS = ("messages", "conversations", "contents", "history", "chat_history", "items")
_SYSTEM_KEYS = ("system", "systemInstruction", "system_instruction")
_REQUEST_KEYS = ("request", "body", "inputs")
_RESPONSE_KEYS = ("response", "outputs", "output", "completion")
_MARKS = frozenset([*_LIST_KEYS, *_REQUEST_KEYS, "output", "response"])
_QUESTION = lazy_pattern(r"input|question|query|prompt|turns|message", re.IGNORECASE)
_ATTACHED = "attachment://"


def with_messages(row: Row) -> Row:
    """The row with all of its conversation under `messages`. One that logs no answer is left as it is."""
    if _MARKS.isdisjoint(row):
        return row
    if "epoch" in row and isinstance(row.get("messages"), list):
        return _inspect_sample(row)
    if "run_type" in row:
        return _langsmith_run(row)
    holder = next((key for key in _REQUEST_KEYS if _asked(row.get(key))), None)
    request = row[holder] if holder else row
    answer = next((key for key in _RESPONSE_KEYS if _answers(row.get(key))), None)
    if holder and not answer:
        return row
    if not (found := _asked(request, has_answer=bool(answer))):
        return row
    key, messages = found
    if key not in _LIST_KEYS[:3] and not answer and all(role_of(each) in ("system", "user") for each in messages):
        return row
    if key in _LIST_KEYS[3:] and any(map(_QUESTION.search, request)):
        return row  # It is what came before the row's own question.
    system = next((name for name in (["instructions"] if key == "input" else _SYSTEM_KEYS) if request.get(name)), None)
    prompt = [{"role": "system", "content": request[system]}] if system and role_of(messages[0]) != "system" else []
    # The row may be the response itself, with the request's fields beside its own.
    answers = [row] if read_response(row) is not None else _answers(row[answer]) if answer else []
    used = (holder or key, answer, *(("choices", "candidates") if answers else ()))
    return {name: row[name] for name in row if name not in used} | {"messages": [*prompt, *messages, *answers]}


def _asked(request: Any, *, has_answer: bool = True) -> tuple[str, list[Any]] | None:
    """The messages of a request, and their key."""
    if not isinstance(request, dict):
        return None
    for key in (*_LIST_KEYS, "input") if has_answer else _LIST_KEYS:
        value = request.get(key)
        if isinstance(value, str) and value.startswith("["):  # A table's cell, or a column of JSON.
            value = as_json(value)
        if key == "contents" and isinstance(value, list):  # Gemini takes a message with no role as the user's.
            value = [each | {"role": each.get("role") or "user"} if dig(each, "parts") else each for each in value]
        if isinstance(value, list) and len(value) == 1 and is_conversation(value[0]):  # LangChain's batch of one.
            value = value[0]
        if isinstance(value, list) and is_conversation(value):
            return key, [{"role": each[0], "content": each[1]} if isinstance(each, list) else each for each in value]
    text = request.get("input")
    return ("input", [{"role": "user", "content": text}]) if has_answer and isinstance(text, str) else None


def _answers(response: Any) -> list[Any]:
    """A response as messages."""
    if isinstance(response, list):
        is_items = response and all(dig(each, "type") == "function_call" for each in response)
        return response if is_items or is_conversation(response) else []
    if not isinstance(response, dict):
        return []
    if role_of(response) == "assistant" or read_response(response) is not None:
        return [response]
    generation = dig(response, "generations", 0, 0) or dig(response, "generations", 0)
    return _answers(dig(generation, "message") or response.get("body"))  # OpenAI's batches have a `body`.


def _inspect_sample(sample: Row) -> Row:
    """An epoch is a repeat. The `input` is among the messages, unless the sample failed before it began."""
    given = sample.get("input")
    messages = sample["messages"] or (given if isinstance(given, list) else [{"role": "user", "content": given}])
    if attachments := sample.get("attachments"):
        messages = map_leaves(messages, lambda each: _attached(each, attachments))
    messages = list(messages)
    shown = {dig(call, "id") for message in messages for call in items(message, "tool_calls")}
    if any(dig(event, "event") == "tool" and event.get("id") not in shown for event in items(sample, "events")):
        messages.append({"type": "tool event that the messages lack"})
    if error := dig(sample, "error", "message"):
        messages.append({"type": "error", "message": error})
    elif limit := dig(sample, "limit", "type"):
        messages.append({"type": "error", "message": f"the sample reached its {limit} limit"})
    elif (reason := dig(sample, "output", "choices", 0, "stop_reason")) and role_of(messages[-1]) == "assistant":
        messages[-1] = messages[-1] | {"stop_reason": reason}
    bulk = ("input", "epoch", "output", "events", "events_data", "timelines", "attachments")
    epoch = str(sample["epoch"])
    repeat = {"repeat": max(int(epoch) - 1, 0)} if epoch.isdecimal() else {}
    return {key: value for key, value in sample.items() if key not in bulk} | {"messages": messages} | repeat


def _langsmith_run(run: Row) -> Row:
    """A graph's output is its whole state, with the input in it. A model's is only its answer."""
    inputs, outputs = run.get("inputs"), run.get("outputs")
    rest = {key: value for key, value in run.items() if key not in ("inputs", "outputs", "child_runs", "serialized")}
    asked, state = ((_asked(each) or ("", []))[1] for each in (inputs, outputs))
    if any(role_of(each) == "user" for each in state) and role_of(state[-1]) != "user":
        messages = state
    elif answers := _answers(outputs) or _answers(dig(outputs, "output")) or _answers(dig(outputs, "messages")):
        messages = [*asked, *answers]
    else:
        # A chain that gives only its answer may have called tools beneath it.
        said = either(outputs, "output", "answer", "response", "text") if isinstance(outputs, dict) else None
        return run | {"response": said} if isinstance(said, str) else run
    error = [{"type": "error", "message": run["error"]}] if run.get("error") else []
    return rest | {"messages": [*messages, *error]}


def _attached(value: Any, attachments: dict[str, str]) -> Any:
    is_reference = isinstance(value, str) and value.startswith(_ATTACHED)
    return attachments.get(value.removeprefix(_ATTACHED), value) if is_reference else value
