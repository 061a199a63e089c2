"""Turns the conversations and tool calls of deepeval, ragas and inspect into a case's own fields."""

from __future__ import annotations

from typing import Any

from qalab.config.forms import typed
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.json_data import dig
from qalab.suites.adk import text_of
from qalab.suites.columns import value_of
from qalab.suites.expectations import add_checks

_ROLES = {"human": "user", "ai": "assistant"}


def adopt(fields: dict[str, Any]) -> None:
    """Rewrite, in place, the fields that have another tool's shape."""
    if isinstance(given := fields.get("input"), dict) and list(given) == ["messages"]:
        fields["input"] = given["messages"]
    for name in ("input", "turns"):
        if _is_chat(fields.get(name)):
            _adopt_chat(fields, fields.pop(name))
    if isinstance(given := fields.get("input"), dict):
        only = next(iter(given.values())) if len(given) == 1 else None
        fields["input"] = only if isinstance(only, str) else text_of(given) or as_text(typed(given))
    called = fields.pop("tools_called", None)
    if called is not None and isinstance(fields.get("response"), str) and "messages" not in fields:
        answer = {"role": "assistant", "content": fields["response"], "tools_called": called}
        fields["messages"] = [{"role": "user", "content": fields.get("input", "")}, *_messages(answer)]
    add_checks(fields, _must_call(fields.pop("expected_tools", None)))
    if (reference := fields.pop("reference_tool_calls", None)) is not None:  # ragas wants just these, in order.
        add_checks(fields, [{"trajectory": {"calls": _steps(reference)}}])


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
    if retrieved := [text for entry in chat for text in value_of(entry, "retrieval_context") or ()]:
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
    for number, call in enumerate(_calls(value_of(entry, "tools_called"))):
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
    return [{"tool_name": call["name"], "args": call["arguments"] or {}} for call in _calls(calls)]


def _must_call(tools: Any) -> list[dict[str, Any]]:
    """deepeval allows other calls, and any order."""
    steps = _steps(tools)
    checks = {
        "must_call": list(dict.fromkeys(step["tool_name"] for step in steps)),
        "must_call_with_args": [step for step in steps if step["args"]],
    }
    return [{name: value} for name, value in checks.items() if value]
