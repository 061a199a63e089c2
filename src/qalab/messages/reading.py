"""Reads messages, and the responses that hold them, into parts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.json_data import as_json, dig, items
from qalab.core.patterns import lazy_pattern
from qalab.core.transcript import Ending
from qalab.messages.blocks import described, read_block, read_call, read_result, reader_of
from qalab.messages.endings import STILL_THINKING, early_ending
from qalab.messages.parts import BOUNDARY, Call, Part, Result, Speaker, Text, Unknown, either
from qalab.messages.reasoning import split_reasoning

Record = dict[str, Any]

ROLES = {
    name: role
    for role, names in {
        "system": "system developer",
        "user": "user human",
        "assistant": "assistant ai model gpt chatgpt bot agent",
        "tool": "tool function observation ipython function_response tool_response",
        "call": "function_call tool_call",  # ShareGPT
        "aside": "reasoning activity",  # AG-UI
    }.items()
    for name in names.split()
}
_SPEAKERS: dict[str | None, Speaker] = {"system": "system", "user": "user"}
_LANGCHAIN_TYPE = lazy_pattern(r"(human|ai|system|tool|function)(?:message(?:chunk)?)?", re.IGNORECASE)
_CONTENT_KEYS = ("parts", "content", "value", "text", "message", "refusal")
_CALL_KEYS = ("tool_calls", "toolCalls", "toolInvocations", "function_call", "functionCall")
_FINISH_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_WRAPPER_KEYS = ("messages", "message", "response", "reply", "output", "result", "data")
_RESPONSE_KEYS = frozenset(("choices", "candidates", "promptFeedback", "output", "object"))
_ITEM_KEYS = frozenset(("type", "role", "from", "parts", "content"))
_KNOWN_KEYS = frozenset([*_CALL_KEYS, "invalid_tool_calls", "tool_call_chunks", "tool_call_id", "tool_choice"])
_MAY_HOLD_CALLS = lazy_pattern(r"tool|function|calls$|steps$|invocations$|^actions$", re.IGNORECASE)
# Hermes, Qwen and Glaive write calls and results into the text.
_CALL_MARK = lazy_pattern(r"^[ \t]*<(?:tool_call|functioncall)>(.*?)(?:</tool_call>|\Z)", re.DOTALL | re.MULTILINE)
_RESULT_MARK = lazy_pattern(r"</?tool_response>")


def read_messages(messages: Iterable[Any]) -> list[Part]:
    """Messages, items of the Responses API, or whole responses, in any mix."""
    parts: list[Part] = []
    for message in messages:
        read = read_message(message)
        parts += _one_for_each_call(read, parts) if len(read) == 1 and dig(message, "from") == "observation" else read
    return parts


def read_message(message: Any, role: str | None = None) -> list[Part]:
    """`role` is who speaks where the message does not say."""
    if (text := plain_text(message)) is not None and (speaker := message.get("role")) in ("user", "assistant"):
        return [BOUNDARY, Text(speaker, text)]
    record = _unwrapped(message)
    if not isinstance(record, dict):
        return [Unknown(f"a message {described(record)}")]
    if (response := read_response(record)) is not None:
        return response
    if record.get("type") == "error":
        detail = as_text(dig(record, "error", "message") or either(record, "message", "error"))
        return [Ending(Cause.PROVIDER_ERROR, f"the conversation ended in an error: {detail}")]
    role = role_of(record) or role
    if role is None and "type" in record and reader_of(record):  # Items that follow each other are of one step.
        return read_block(record, "assistant")
    if role == "tool":
        return [*_results(record)]
    if role == "call":
        return _written_calls(either(record, *_CONTENT_KEYS))
    if role in ("system", "user", "assistant"):
        return [BOUNDARY, *_spoken(record, _SPEAKERS.get(role, "assistant"))]
    return [] if role == "aside" else [Unknown(f"a message {described(record)}")]


def texts_of(message: Any, role: str) -> list[str]:
    """What this role says in a message, which is its own unless it names another."""
    return [part.text for part in read_message(message, role) if isinstance(part, Text) and part.role == role]


def plain_text(message: Any) -> str | None:
    """The words of a message that has nothing else, and no mark within them. Most are such, and are read quickly."""
    text = message.get("content") if isinstance(message, dict) else None
    if not isinstance(text, str) or "<" in text or split_reasoning(text).reply is not text:
        return None
    return None if any(value for key, value in message.items() if key not in ("role", "content")) else text


def read_response(document: Record) -> list[Part] | None:
    """A vendor's response that wraps its message; None for anything else. Only the first choice is read."""
    if _RESPONSE_KEYS.isdisjoint(document):
        return None
    if isinstance(message := dig(document, "choices", 0, "message"), dict):  # OpenAI chat, and Inspect
        return [*read_message(message, "assistant"), *_ending(document["choices"][0])]
    if isinstance(candidate := dig(document, "candidates", 0), dict) and candidate.keys() & {"content", *_FINISH_KEYS}:
        return [*read_message(candidate.get("content") or {}, "assistant"), *_searches(candidate), *_ending(candidate)]
    if reason := dig(document, "promptFeedback", "blockReason"):
        return [BOUNDARY, Ending(Cause.BLOCKED, f"a content filter refused the request: {reason}")]
    if isinstance(message := dig(document, "output", "message"), dict) and role_of(message):  # Bedrock
        return [*read_message(message), *_ending(document)]
    output = items(document, "output")
    if document.get("object") == "response" or (output and all(dig(item, "type") for item in output)):
        reason = dig(document, "incomplete_details", "reason") or document.get("status")
        return [BOUNDARY, *read_messages(output), *filter(None, [early_ending(reason)])]
    return None


def read_reply(document: Any, depth: int = 1) -> list[Part] | None:
    """What an agent's answer shows since the user last spoke, if it is or holds a response or messages."""
    if is_conversation(document):
        parts = read_messages(document)
        asked = (place for place, part in enumerate(parts) if isinstance(part, Text) and part.role == "user")
        return parts[max(asked, default=-1) + 1 :]
    if not isinstance(document, dict):
        return None
    if role_of(document) == "assistant":
        return read_message(document)
    if (response := read_response(document)) is not None or not depth:
        return response
    return next(filter(None, (read_reply(document[key], depth - 1) for key in _WRAPPER_KEYS if key in document)), None)


def is_conversation(value: Any) -> bool:
    """Whether it is a list of messages, in any format."""
    if not isinstance(value, list) or not any(map(role_of, value)):
        return False
    return all(role_of(each) or (isinstance(each, dict) and each.keys() & _ITEM_KEYS) for each in value)


def role_of(message: Any) -> str | None:
    """One of the values of `ROLES`, or None for what is no message."""
    if not isinstance(record := _unwrapped(message), dict):
        return None
    if isinstance(named := either(record, "role", "from") or dig(record, "content", "role"), str):  # ADK's events
        return ROLES.get(named.strip().lower())
    kind = _LANGCHAIN_TYPE.fullmatch(str(record.get("type")).strip()) if "content" in record else None
    return ROLES[kind[1].lower()] if kind else None


def ending_of(record: Any) -> Ending | None:
    """By the reason for stopping that a message, or what holds it, gives."""
    return early_ending(either(record, *_FINISH_KEYS)) if isinstance(record, dict) else None


def joined(parts: Iterable[Part]) -> Iterator[Part]:
    """Each run of text as one, and the agent's without its reasoning."""
    for role, run in groupby(parts, lambda part: part.role if isinstance(part, Text) else None):
        if role is None:
            yield from run
            continue
        text = ("" if role == "assistant" else "\n").join(part.text for part in run if isinstance(part, Text))
        if role != "assistant":
            yield Text(role, text)
            continue
        split = split_reasoning(text)
        yield Text(role, split.reply)
        if not split.is_finished:
            yield STILL_THINKING


def _unwrapped(message: Any) -> Any:
    """LangChain saves a message as a pair, or under `kwargs` or `data`."""
    if isinstance(message, list) and len(message) == 2 and isinstance(message[0], str) and message[0] in ROLES:
        return {"role": message[0], "content": message[1]}
    if not isinstance(message, dict) or "content" in message:
        return message
    if isinstance(message.get("kwargs"), dict) and (path := items(message, "id")):
        return {"type": path[-1], "content": "", **message["kwargs"]}
    if isinstance(message.get("data"), dict) and "content" in message["data"]:
        return {"type": message.get("type"), **message["data"]}
    return message


def _spoken(record: Record, role: Speaker) -> list[Part]:
    key = next((key for key in _CONTENT_KEYS if record.get(key) not in (None, "", [])), None)
    content = record[key] if key else dig(record, "audio", "transcript")
    if isinstance(content, dict) and isinstance(content.get("parts"), list):  # ADK, and ChatGPT's export
        content = content["parts"]
    if isinstance(content, list):
        parts = [part for block in content for part in read_block(block, role)]
    elif isinstance(content, dict) and (key == "parts" or ("type" in content and reader_of(content))):
        parts = read_block(content, role)
    else:
        parts = [] if content is None else [Text(role, as_text(content))]
    if role != "assistant":
        if role == "user" and isinstance(content, str) and content.lstrip().startswith("<tool_response>"):
            return [*_written_results(content)]
        # A picture with no words is a turn all the same.
        words = [part for part in parts if isinstance(part, Text)]
        results = [part for part in parts if isinstance(part, Result)]
        others = [part for part in parts if not isinstance(part, Text | Result)]
        return [*results, *joined(words or ([] if results else [Text(role, "")])), *others]
    parts = list(joined([*parts, *_listed_calls(record, parts)]))
    if not any(isinstance(part, Call) for part in parts):
        parts = [each for part in parts for each in (_marked_calls(part) if isinstance(part, Text) else [part])]
    parts += (Unknown(f"the key {name!r} of a message") for name in record if _may_hold_calls(name, record[name]))
    if (
        not parts
        and record.keys().isdisjoint((*_CONTENT_KEYS, *_CALL_KEYS))
        and record.keys() - {"role", *_FINISH_KEYS}
    ):
        parts.append(Unknown(f"a message {described(record)}"))
    parts = parts or [Text(role, "")]
    status = early_ending(record["status"]) if record.get("type") == "message" and "status" in record else None
    return [*parts, *filter(None, [ending_of(record) or ending_of(record.get("response_metadata")) or status])]


def _may_hold_calls(key: str, value: Any) -> bool:
    if key in _KNOWN_KEYS or not value or key.lower().endswith("ids") or not _MAY_HOLD_CALLS.search(key):
        return False
    return not (key == "actions" and isinstance(value, dict))  # ADK's are changes to its own state.


def _listed_calls(record: Record, in_content: list[Part]) -> list[Part]:
    """LangChain lists again the calls that the content holds, and keeps the vendor's own list too."""
    invalid = items(record, "invalid_tool_calls")
    holders = [record] if invalid else [record, record.get("additional_kwargs")]
    listed: Any = next((found for holder in holders for key in _CALL_KEYS if (found := dig(holder, key))), [])
    held = [part for part in in_content if isinstance(part, Call)]
    ids, unnumbered = {call.id for call in held if call.id}, {call.name for call in held if not call.id}
    calls = map(read_call, [*(listed if isinstance(listed, list) else [listed]), *invalid])
    return [call for call in calls if isinstance(call, Unknown) or not (call.id in ids or call.name in unnumbered)]


def _results(record: Record) -> Iterable[Part]:
    content = either(record, *_CONTENT_KEYS, "output", "result")
    if isinstance(content, list):
        parts = [part for block in content for part in read_block(block, "system")]
        if results := [part for part in parts if isinstance(part, Result)]:
            return results
        if content and all(dig(block, "type") == "tool-approval-response" for block in content):
            return []
    if isinstance(content, str) and "</tool_response>" in content:
        return _written_results(content)
    # A message's own `id` is not its call's.
    own = {key: value for key, value in record.items() if key != "id"}
    return [read_result(own, "" if content is None and "content" in record else content)]


def _written_results(text: str) -> Iterator[Result]:
    for piece in filter(None, map(str.strip, _RESULT_MARK.split(text))):
        record = as_json(piece)
        is_named = isinstance(record, dict) and record.keys() - {"tool_call_id"} == {"name", "content"}
        yield read_result(record, record["content"]) if is_named else Result(piece)


def _written_calls(written: Any) -> list[Part]:
    """One call as JSON, or a list of those that were made together."""
    value = written
    if isinstance(written, str):
        text = split_reasoning(written).reply.removesuffix("<|endoftext|>")
        value = as_json(text) or as_json(text.replace("'{", "{").replace("}'", "}"))  # Glaive quotes the arguments.
    if not isinstance(value, dict | list):
        return [Unknown("a tool call that is not JSON")]
    return list(map(read_call, value if isinstance(value, list) else [value]))


def _marked_calls(said: Text) -> list[Part]:
    parts: list[Part] = []
    for place, piece in enumerate(pieces := _CALL_MARK.split(said.text)):
        if place % 2:
            parts += _written_calls(piece)
        elif piece.strip():
            parts.append(Text(said.role, piece.strip()))
    return parts if len(pieces) > 1 else [said]


def _one_for_each_call(read: list[Part], earlier: list[Part]) -> list[Part]:
    """ShareGPT may answer the calls that were made together with one list."""
    count = next((place for place, part in enumerate(reversed(earlier)) if not isinstance(part, Call)), len(earlier))
    listed = as_json(read[0].text or "") if len(read) == 1 and isinstance(read[0], Result) else None
    if count > 1 and isinstance(listed, list) and len(listed) == count:
        return [Result(as_text(each)) for each in listed]
    return read


def _searches(candidate: Record) -> list[Part]:
    """Gemini tells of its own searches beside the message."""
    grounding = either(candidate, "groundingMetadata", "grounding_metadata")
    queries = items(grounding, "webSearchQueries") or items(grounding, "web_search_queries")
    return [Call("google_search", {"queries": queries}, by_vendor=True)] if queries else []


def _ending(record: Record) -> list[Part]:
    return [ending] if (ending := ending_of(record)) else []
