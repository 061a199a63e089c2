"""Tool calls for models whose template has none: each turn is JSON that holds either a reply or one call."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.chat import ChatMessage, ChatRequest, RequestedCall, closed_object
from qalab.core.codec import as_text
from qalab.core.openai_format import content_text, read_arguments

CALLS_A_TURN = 3

_REPLY_SO_FAR = re.compile(r'[^,]*,\s*"text"\s*:\s*"((?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)')


def plain_messages(request: ChatRequest) -> list[dict[str, str]]:
    """The conversation in the three roles that every template knows, with no role twice in a row."""
    turns = [("system", _listing(request.tools))] if request.tools else []
    called: dict[str, str] = {}
    for message in request.messages:
        role, text = message["role"], content_text(message.get("content"))
        if role == "tool":
            name = called.get(message.get("tool_call_id", ""), "the tool")
            turns.append(("user", _wording("result").format(name=name, result=text)))
        elif role == "assistant":
            calls = message.get("tool_calls") or ()
            called |= {call.get("id"): call["function"]["name"] for call in calls}
            if text or not calls:
                turns.append((role, as_text({"action": "reply", "text": text}) if request.tools else text))
            turns += [(role, _written_call(call["function"])) for call in calls]
        else:
            turns.append(("system" if role in ("system", "developer") else "user", text))
    messages: list[dict[str, str]] = []
    for role, text in turns:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        else:
            messages.append({"role": role, "content": text})
    return messages


def turn_schema(request: ChatRequest, *, any_arguments: bool = False) -> dict[str, Any]:
    """A reply, or a call to a tool not yet called since the user spoke: a small model would repeat it without end."""
    spent = _called_this_turn(request.messages)
    offered = [function for function in _functions(request.tools) if function["name"] not in spent]
    parts = {"reply": request.schema or {"type": "string"}}
    choices = [closed_object(action={"const": "reply"}, text={"$ref": "#/$defs/reply"})]
    for number, function in enumerate(offered if len(spent) < CALLS_A_TURN else ()):
        parameters = {"properties": {}, "additionalProperties": False} | (function.get("parameters") or {})
        parts[f"tool{number}"] = {"type": "object"} | ({} if any_arguments else parameters)
        choices.append(closed_object(action={"const": function["name"]}, arguments={"$ref": f"#/$defs/tool{number}"}))
    return {"anyOf": choices, "$defs": {name: _moved(part, f"#/$defs/{name}") for name, part in parts.items()}}


def read_turn(output: str, call_id: str) -> tuple[str, tuple[RequestedCall, ...]]:
    """The text and the calls. Of a turn that was cut off, the words so far; half a call is no call."""
    try:
        turn = json.loads(output, strict=False)
    except ValueError:
        words = _REPLY_SO_FAR.match(output)
        return json.loads(f'"{words[1]}"', strict=False) if words else "", ()
    if "arguments" in turn:
        return "", (RequestedCall(call_id, turn["action"], as_text(turn["arguments"])),)
    return as_text(turn["text"]), ()


def _wording(name: str) -> str:
    return str(packaged_yaml("qalab.models.embedded", "tool_prompt.yaml")[name])


def _functions(tools: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [tool.get("function", tool) for tool in tools]


def _listing(tools: Sequence[dict[str, Any]]) -> str:
    lines = [
        _wording("tool")
        .format(
            name=function["name"],
            parameters=_signature((function.get("parameters") or {}).get("properties") or {}),
            description=function.get("description") or "",
        )
        .removesuffix(": ")
        for function in _functions(tools)
    ]
    return _wording("listing").format(tools="\n".join(lines))


def _signature(properties: dict[str, Any]) -> str:
    """Told no type, a model starts on a number where text is due, and garbles the value that it is then held to."""
    return ", ".join(f"{name}: {_kind(schema)}" for name, schema in properties.items())


def _kind(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    choices = schema.get("enum")
    return " | ".join(map(json.dumps, choices)) if isinstance(choices, list) else as_text(schema.get("type", "any"))


def _written_call(function: dict[str, Any]) -> str:
    return as_text({"action": function["name"], "arguments": read_arguments(function.get("arguments")) or {}})


def _called_this_turn(messages: Sequence[ChatMessage]) -> list[str]:
    names: list[str] = []
    for message in reversed(messages):
        if message["role"] == "user":
            break
        names += [call["function"]["name"] for call in message.get("tool_calls") or ()]
    return names


def _moved(schema: Any, root: str) -> Any:
    """The schema with its own references still good, now that it lies at `root` of another."""
    if isinstance(schema, list):
        return [_moved(item, root) for item in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {name: _moved(value, root) for name, value in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and target.startswith("#"):
        moved["$ref"] = root + target[1:]
    return moved
