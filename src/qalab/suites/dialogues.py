"""Turns the conversations and tool calls of deepeval, ragas and inspect into a case's own fields."""

from __future__ import annotations

from typing import Any

from qalab.config.forms import typed
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.json_data import dig, items
from qalab.messages.reading import is_conversation, role_of
from qalab.suites.adk import text_of
from qalab.suites.columns import plain, value_of
from qalab.suites.expectations import add_checks


def adopt(fields: dict[str, Any]) -> None:
    """Rewrite, in place, the fields that have another tool's shape."""
    if isinstance(given := fields.get("input"), dict) and list(given) == ["messages"]:
        fields["input"] = given["messages"]
    for name in ("input", "turns"):
        if _is_chat(fields.get(name)):
            _adopt_chat(fields, fields.pop(name))
    if isinstance(given := fields.get("input"), dict):
        only = next(iter(given.values())) if len(given) == 1 else None
        said = text_of(given) if "parts" in given else ""
        fields["input"] = only if isinstance(only, str) else said or as_text(typed(given))
    called = fields.pop("tools_called", None)
    if called is not None and isinstance(fields.get("response"), str) and "messages" not in fields:
        answer = {"role": "assistant", "content": fields["response"], "tools_called": called}
        fields["messages"] = [{"role": "user", "content": fields.get("input", "")}, *_messages(answer)]
    add_checks(fields, _must_call(fields.pop("expected_tools", None)))
    if (reference := fields.pop("reference_tool_calls", None)) is not None:  # ragas wants just these, in order.
        add_checks(fields, [{"trajectory": {"calls": _steps(reference)}}])


def _is_chat(value: Any) -> bool:
    if not isinstance(value, list) or not value or not all(isinstance(entry, dict) for entry in value):
        return False
    return is_conversation(value) or all("content" in entry for entry in value)


def _adopt_chat(fields: dict[str, Any], chat: list[dict[str, Any]]) -> None:
    messages = [message for entry in chat for message in _messages(entry)]
    if "response" in fields and role_of(messages[-1]) == "user":
        messages.append({"role": "assistant", "content": fields["response"]})
    fields["messages"] = messages
    fields.pop("input", None)  # Beside a conversation, it only describes it.
    if role_of(messages[0]) == "system" and (note := text_of(messages[0])):
        fields.setdefault("system_note", note)
    if all(role_of(message) in ("system", "user") for message in messages):
        blocks = (block for message in messages for key in ("content", "parts") for block in items(message, key))
        if not all(isinstance(block, str) or isinstance(dig(block, "text"), str) for block in blocks):
            raise ConfigError("a message holds an image or other media. Only text can be sent to an agent")
        fields["turns"] = [text_of(message) for message in messages if role_of(message) == "user"]
        del fields["messages"]
    if retrieved := [text for entry in chat for text in value_of(entry, "retrieval_context") or ()]:
        fields["context"] = retrieved


def _messages(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """One message, after those of the calls that deepeval lists in it."""
    message = {key: value for key, value in entry.items() if plain(key) != "toolscalled"}
    if "content" in entry and entry.keys().isdisjoint(("role", "type")):
        message["role"] = "user"
    before: list[dict[str, Any]] = []
    for number, call in enumerate(_calls(value_of(entry, "tools_called"))):
        before.append({"role": "assistant", "tool_calls": [call | {"id": f"call_{number}"}]})
        if call["output"] is not None:
            before.append({"role": "tool", "tool_call_id": f"call_{number}", "content": call["output"]})
    return [*before, message]


def _calls(value: Any) -> list[dict[str, Any]]:
    calls = []
    for call in value if isinstance(value, list) else [] if value is None else [value]:
        function = value_of(call, "function")
        holder = function if isinstance(function, dict) else call
        name = call if isinstance(call, str) else value_of(holder, "name", "function")
        if not isinstance(name, str):
            raise ConfigError("a tool call has no 'name'")
        arguments = value_of(holder, "input_parameters", "args", "arguments")
        calls.append(
            {"id": value_of(call, "id"), "name": name, "arguments": arguments, "output": value_of(call, "output")}
        )
    return calls


def _steps(calls: Any) -> list[dict[str, Any]]:
    return [{"tool_name": call["name"].strip(), "args": call["arguments"] or {}} for call in _calls(calls)]


def _must_call(tools: Any) -> list[dict[str, Any]]:
    """deepeval allows other calls, and any order."""
    steps = _steps(tools)
    checks = {
        "must_call": list(dict.fromkeys(step["tool_name"] for step in steps)),
        "must_call_with_args": [step for step in steps if step["args"]],
    }
    return [{name: value} for name, value in checks.items() if value]
