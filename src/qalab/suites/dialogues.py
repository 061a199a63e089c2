"""Turns the conversations and tool calls of deepeval, ragas, inspect and ADK into a case's own fields."""

from __future__ import annotations

from typing import Any

from qalab.config.forms import typed
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.json_data import dig, items
from qalab.suites.columns import plain

_ROLES = {"human": "user", "ai": "assistant"}


def adopt(fields: dict[str, Any]) -> None:
    """Rewrite, in place, the fields that have another tool's shape."""
    for name in ("input", "turns"):
        if _is_chat(fields.get(name)):
            _adopt_chat(fields, fields.pop(name))
    if isinstance(turns := fields.get("turns"), list) and turns and _get(turns[0], "user_content"):
        fields["turns"] = list(map(_invocation, turns))
        if answer := _get(turns[-1], "final_response"):
            fields.setdefault("expected", _parts(answer))
    if isinstance(given := fields.get("input"), dict):
        only = next(iter(given.values())) if len(given) == 1 else None
        fields["input"] = only if isinstance(only, str) else _parts(given) or as_text(typed(given))
    called = fields.pop("tools_called", None)
    if called is not None and isinstance(fields.get("response"), str) and "messages" not in fields:
        answer = {"role": "assistant", "content": fields["response"], "tools_called": called}
        fields["messages"] = [{"role": "user", "content": fields.get("input", "")}, *_messages(answer)]
    if checks := _must_call(fields.pop("expected_tools", None)):
        own = fields.get("checks", [])
        fields["checks"] = [*(own if isinstance(own, list) else [own]), *checks]


def _get(holder: Any, *names: str) -> Any:
    """These tools save their keys in snake case or in camel case."""
    found = {plain(key): value for key, value in holder.items()} if isinstance(holder, dict) else {}
    return next((found[plain(name)] for name in names if found.get(plain(name)) is not None), None)


def _is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(m, dict) and "content" in m for m in value)


def _adopt_chat(fields: dict[str, Any], chat: list[dict[str, Any]]) -> None:
    messages = [message for entry in chat for message in _messages(entry)]
    if "response" in fields and messages[-1]["role"] == "user":
        messages.append({"role": "assistant", "content": fields["response"]})
    fields["messages"] = messages
    fields.pop("input", None)  # Beside a conversation, it only describes it.
    if messages[0]["role"] == "system" and isinstance(note := messages[0]["content"], str) and note:
        fields.setdefault("system_note", note)
    if all(message["role"] in ("system", "user") for message in messages):
        fields["turns"] = [message["content"] for message in messages if message["role"] == "user"]
        if any(isinstance(turn, list) for turn in fields["turns"]):
            raise ConfigError("a message holds an image or other media. Only text can be sent to an agent")
        del fields["messages"]
    if retrieved := [text for entry in chat for text in _get(entry, "retrieval_context") or ()]:
        fields["context"] = retrieved


def _messages(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """One message in OpenAI chat format, after those of the calls that led to it."""
    role = str(entry.get("role") or entry.get("type") or "user")
    message = {"role": _ROLES.get(role, role), "content": _content(entry["content"])}
    if "tool_call_id" in entry:
        message["tool_call_id"] = entry["tool_call_id"]
    if asked := _calls(entry.get("tool_calls")):
        message["tool_calls"] = asked
    before: list[dict[str, Any]] = []
    for number, call in enumerate(_calls(_get(entry, "tools_called"))):
        before.append({"role": "assistant", "tool_calls": [call | {"id": f"call_{number}"}]})
        if call["output"] is not None:
            before.append({"role": "tool", "tool_call_id": f"call_{number}", "content": call["output"]})
    return [*before, message]


def _content(content: Any) -> Any:
    """inspect may give a text in parts."""
    is_parts = isinstance(content, list) and content and all(isinstance(dig(part, "text"), str) for part in content)
    return "\n".join(part["text"] for part in content) if is_parts else content


def _calls(value: Any) -> list[dict[str, Any]]:
    calls = []
    for call in value if isinstance(value, list) else [] if value is None else [value]:
        function = _get(call, "function")
        holder = function if isinstance(function, dict) else call
        name = call if isinstance(call, str) else _get(holder, "name", "function")
        if not isinstance(name, str):
            raise ConfigError("a tool call has no 'name'")
        arguments = _get(holder, "input_parameters", "args", "arguments")
        calls.append({"id": _get(call, "id"), "name": name, "arguments": arguments, "output": _get(call, "output")})
    return calls


def _must_call(tools: Any) -> list[dict[str, Any]]:
    names = list(dict.fromkeys(call["name"] for call in _calls(tools)))
    return [{"must_call": names}] if names else []


def _invocation(turn: Any) -> dict[str, Any]:
    tools = _get(_get(turn, "intermediate_data"), "tool_uses")
    return {"input": _parts(_get(turn, "user_content")), "checks": _must_call(tools)}


def _parts(content: Any) -> str:
    return "\n".join(text for part in items(content, "parts") if isinstance(text := dig(part, "text"), str))
