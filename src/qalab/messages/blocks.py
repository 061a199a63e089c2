"""Reads one block of a message's content.

A block is known by its own shape, and not by the message round it, because frameworks keep a vendor's blocks as they
came: a LangChain message may hold Anthropic's, OpenAI's or Gemini's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qalab.core.codec import as_text
from qalab.core.json_data import dig, items
from qalab.messages.endings import UNFINISHED
from qalab.messages.parts import BOUNDARY, Call, Part, Result, Speaker, Text, Unknown, either

Block = dict[str, Any]
Reader = Callable[[Block, Speaker], list[Part]]

_ID_KEYS = ("tool_call_id", "toolCallId", "call_id", "callId", "tool_use_id", "toolUseId", "id")
_FLAG_KEYS = ("status", "state", "error", "is_error", "isError", "errorText", "success")


def read_block(block: Any, role: Speaker) -> list[Part]:
    """Reasoning, media and the like give no part."""
    if isinstance(block, str):
        return [Text(role, block)]
    if isinstance(block, dict) and (reader := reader_of(block)):
        return reader(block, role)
    return [Unknown(f"a part {described(block)}")]


def reader_of(block: Block) -> Reader | None:
    if not isinstance(kind := block.get("type"), str):
        return next((reader for key, reader in _BY_KEY.items() if block.get(key) is not None), None)
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    if kind.startswith("tool-") and ("state" in block or "input" in block or "toolCallId" in block):
        return _vercel_tool
    if kind.endswith("_tool_result"):  # Anthropic has a type for each tool that it runs.
        return _result
    return _nothing if kind.startswith("data-") else None


def described(value: Any) -> str:
    if not isinstance(value, dict):
        return f"that is {'a list' if isinstance(value, list) else 'no mapping'}"
    return f"of the type {value['type']!r}" if value.get("type") else f"with the keys {', '.join(list(value)[:5])}"


def call_id(record: Block) -> str | None:
    return None if (found := either(record, *_ID_KEYS)) in (None, "") else str(found)


def read_call(record: Any, *, by_vendor: bool = False) -> Call | Unknown:
    """A call as any format lists it. Its name and arguments may stand under `function`."""
    if not isinstance(record, dict):
        return Call(record) if record and isinstance(record, str) else Unknown("a tool call that is no mapping")
    if isinstance(inner := either(record, "tool_call", "function", "custom"), dict):
        return read_call({key: record[key] for key in record if record[key] is not inner} | inner)
    name = either(record, "name", "toolName", "tool_name", "function")  # Inspect's `function` is the name.
    if not name or not isinstance(name, str):
        return Unknown("a tool call with no name")
    arguments = either(record, "arguments", "args", "input", "parameters", "server_tool_call")
    has_result = either(record, "result", "output", "error", "errorText") is not None
    return Call(
        name=name,
        arguments=arguments,
        id=call_id(record),
        result=read_result(record, either(record, "result", "output")) if has_result else None,
        by_vendor=by_vendor or record.get("providerExecuted") is True,
    )


def read_result(record: Block, value: Any) -> Result:
    """`value` is what the tool gave, and `record` what holds it, with the format's flag of an error."""
    flags = {key: record[key] for key in _FLAG_KEYS if key in record}
    if value in (None, "", []) and (error := either(record, "error", "errorText")):
        value = dig(error, "message") or error
    name = either(record, "name", "toolName", "tool_name", "function")
    return Result(
        text=None if value is None else _result_text(value),
        id=call_id(record),
        name=name if isinstance(name, str) else None,
        flags=flags,
    )


def _result_text(value: Any) -> str:
    """A result may come in blocks of text or JSON. Any other list is the tool's own."""
    if isinstance(value, list) and value and all(map(_is_plain_block, value)):
        return "\n".join(as_text(either(block, "text", "json")) for block in value)
    return as_text(value)


def _is_plain_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    return block.keys() in ({"text"}, {"json"}) or (block.get("type") in _TEXT_TYPES and "text" in block)


def _nothing(block: Block, role: Speaker) -> list[Part]:
    return []


def _text(block: Block, role: Speaker) -> list[Part]:
    if block.get("thought"):  # Gemini
        return []
    said = either(block, "text", "content", "refusal")
    # OpenAI's Assistants keep the words one level down.
    words = Text(role, as_text(dig(said, "value") or ("" if said is None else said)))
    is_unfinished = block.get("state") == "streaming" or block.get("type") == "incomplete_text"
    return [words, UNFINISHED] if is_unfinished else [words]


def _call(block: Block, role: Speaker) -> list[Part]:
    return [read_call(block, by_vendor="tool_type" in block)]  # Only Inspect's calls of a vendor's tool have a type.


def _vendor_call(block: Block, role: Speaker) -> list[Part]:
    return [read_call(block, by_vendor=True)]


def _result(block: Block, role: Speaker) -> list[Part]:
    value = either(block, "content", "output", "response", "result", "server_tool_call_response")
    if str(dig(value, "type")).endswith("_tool_result_error"):  # Anthropic
        block = {**block, "is_error": True}
    return [read_result(block, "" if value is None and "tool_use_id" in block else value)]


def _built_in(name: str, arguments: str, result: str = "output") -> Reader:
    """The Responses API has a type of item for each of its own tools."""

    def read(item: Block, role: Speaker) -> list[Part]:
        given = item.get(arguments)
        is_run = "call_id" not in item  # Only a call that the client must run has one.
        call = Call(
            name=name,
            arguments=given if given is None or isinstance(given, dict) else {arguments: given},
            id=call_id(item),
            result=read_result(item, item.get(result)) if is_run else None,
            by_vendor=is_run,
        )
        return [call]

    return read


def _vercel_tool(part: Block, role: Speaker) -> list[Part]:
    """A UI message has one part for a call and its result. Until version 5 it was one level down."""
    record = part["toolInvocation"] if isinstance(part.get("toolInvocation"), dict) else part
    record = {"toolName": str(part.get("type")).removeprefix("tool-"), **record}
    if record.get("state") == "output-denied":
        record["errorText"] = dig(record, "approval", "reason") or "denied"
    if record.get("preliminary"):
        record.pop("output", None)
    return [read_call(record)]


def _vercel_result(part: Block, role: Speaker) -> list[Part]:
    output = either(part, "output", "result")
    if dig(output, "type") in ("text", "json", "content", "error-text", "error-json", "execution-denied"):
        return [read_result({**part, "state": output["type"]}, either(output, "value", "reason"))]
    return _result(part, role)


def _under(reader: Reader, *keys: str) -> Reader:
    """Gemini and Bedrock name a block by its key."""

    def read(block: Block, role: Speaker) -> list[Part]:
        inner = either(block, *keys)
        return reader(inner, role) if isinstance(inner, dict) else [Unknown(f"a part {described(block)}")]

    return read


def _gemini_call(call: Block, role: Speaker) -> list[Part]:
    return [read_call({**call, "args": call.get("args") or {}})]


def _gemini_result(block: Block, role: Speaker) -> list[Part]:
    """By Gemini's convention the response holds what the tool gave under `output`, or else under `error`."""
    response = block.get("response")
    if isinstance(response, dict) and response.keys() in ({"output"}, {"error"}):
        return [read_result(block | response, response.get("output"))]
    return [read_result(block, response)]


def _gemini_code(block: Block, role: Speaker) -> list[Part]:
    return [read_call({"name": "code_execution", "args": {"code": block.get("code")}}, by_vendor=True)]


def _gemini_code_result(block: Block, role: Speaker) -> list[Part]:
    record = {"name": "code_execution", "success": block.get("outcome") == "OUTCOME_OK"}
    return [read_result(record, block.get("output"))]


def _bedrock_call(call: Block, role: Speaker) -> list[Part]:
    return [read_call(call, by_vendor=call.get("type") == "server_tool_use")]


def _bedrock_cited(block: Block, role: Speaker) -> list[Part]:
    return [part for inner in items(block, "content") for part in read_block(inner, role)]


def _bedrock_guarded(block: Block, role: Speaker) -> list[Part]:
    return [Text(role, text)] if isinstance(text := dig(block, "text", "text"), str) else []


def _each(reader: Reader, names: str) -> dict[str, Reader]:
    return dict.fromkeys(names.split(), reader)


def _keyed(reader: Reader, *keys: str) -> dict[str, Reader]:
    return dict.fromkeys(keys, _under(reader, *keys))


_TEXT_TYPES = ("text", "input_text", "output_text")
_BY_TYPE: dict[str, Reader] = {
    **dict.fromkeys((*_TEXT_TYPES, "refusal", "incomplete_text"), _text),
    **_each(_nothing, "reasoning thinking redacted_thinking incomplete_thinking reasoning_content redacted-reasoning"),
    **_each(_nothing, "image image_url input_image audio input_audio video file input_file document media blob uri"),
    # OpenAI Responses
    **_each(_call, "function_call custom_tool_call"),
    **_each(_vendor_call, "mcp_call mcp_approval_request"),
    **_each(_result, "function_call_output function_call_result custom_tool_call_output computer_call_output"),
    **_each(_result, "local_shell_call_output shell_call_output apply_patch_call_output"),
    **_each(_nothing, "mcp_list_tools mcp_approval_response"),
    "web_search_call": _built_in("web_search", "action", "results"),
    "file_search_call": _built_in("file_search", "queries", "results"),
    "code_interpreter_call": _built_in("code_interpreter", "code", "outputs"),
    "image_generation_call": _built_in("image_generation", "revised_prompt"),
    "computer_call": _built_in("computer", "action"),
    "local_shell_call": _built_in("local_shell", "action"),
    "shell_call": _built_in("shell", "action"),
    "apply_patch_call": _built_in("apply_patch", "operation"),
    # Anthropic, and Inspect
    **_each(_call, "tool_use incomplete_tool_use"),
    **_each(_vendor_call, "server_tool_use mcp_tool_use"),
    **_each(_nothing, "container_upload search_result mcp_tool_listing"),
    "tool_result": _result,
    # LangChain, and OpenTelemetry's conventions
    **_each(_call, "tool_call invalid_tool_call function"),
    **_each(_result, "tool_call_response server_tool_call_response server_tool_result"),
    "server_tool_call": _vendor_call,
    "text-plain": _nothing,
    # Vercel AI
    **_each(_vercel_tool, "dynamic-tool tool-invocation"),
    **_each(_nothing, "source source-url source-document tool-approval-request tool-approval-response"),
    "tool-call": _call,
    "tool-result": _vercel_result,
    "step-start": lambda block, role: [BOUNDARY],
}
_BY_KEY: dict[str, Reader] = {
    # Gemini, whose Python SDK saves its keys in snake case
    **_keyed(_gemini_call, "functionCall", "function_call"),
    **_keyed(_gemini_result, "functionResponse", "function_response"),
    **_keyed(_gemini_code, "executableCode", "executable_code"),
    **_keyed(_gemini_code_result, "codeExecutionResult", "code_execution_result"),
    # Bedrock Converse
    **_keyed(_bedrock_call, "toolUse"),
    **_keyed(_result, "toolResult"),
    **_keyed(_bedrock_cited, "citationsContent"),
    **_keyed(_bedrock_guarded, "guardContent"),
    "text": _text,
    **_each(_nothing, "inlineData inline_data fileData file_data"),
    **_each(_nothing, "reasoningContent image document video audio cachePoint searchResult"),
}
