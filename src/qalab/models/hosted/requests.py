"""Our requests, in pydantic-ai's terms."""

from __future__ import annotations

from itertools import groupby

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from qalab.core.chat import ChatMessage, ChatRequest
from qalab.core.openai_format import content_text

ORIGINAL = "original_response"
"""Where a tool call carries the response that it came in."""


def messages_of(request: ChatRequest) -> list[ModelMessage]:
    """The results of parallel calls share one message, as Gemini and Anthropic require."""
    messages: list[ModelMessage] = []
    tool_names: dict[str, str] = {}
    for by_model, run in groupby(request.messages, lambda message: message["role"] == "assistant"):
        if not by_model:
            messages.append(ModelRequest([_request_part(message, tool_names) for message in run]))
            continue
        for message in run:
            tool_names |= {call["id"]: call["function"]["name"] for call in message.get("tool_calls") or ()}
            if (response := _response(message)).parts:  # Vendors refuse an empty turn, which a cut-off can leave.
                messages.append(response)
    return messages


def _request_part(message: ChatMessage, tool_names: dict[str, str]) -> ModelRequestPart:
    text = content_text(message.get("content"))
    if message["role"] == "tool":
        return ToolReturnPart(tool_names[message["tool_call_id"]], text, message["tool_call_id"])
    return SystemPromptPart(text) if message["role"] == "system" else UserPromptPart(text)


def _response(message: ChatMessage) -> ModelResponse:
    calls = message.get("tool_calls") or ()
    if calls and isinstance(original := calls[0].get(ORIGINAL), ModelResponse):
        return original
    text = content_text(message.get("content"))
    parts: list[ModelResponsePart] = [TextPart(text)] if text.strip() else []
    parts += [ToolCallPart(call["function"]["name"], call["function"]["arguments"], call["id"]) for call in calls]
    return ModelResponse(parts)


def parameters_of(request: ChatRequest) -> ModelRequestParameters:
    # Not strict: a model's bad arguments are among the things under test.
    tools = [
        ToolDefinition(
            name=function["name"],
            description=function.get("description"),
            parameters_json_schema=function.get("parameters") or {"type": "object", "properties": {}},
            strict=False,
        )
        for function in (tool["function"] for tool in request.tools)
    ]
    if not request.schema:
        return ModelRequestParameters(function_tools=tools)
    answer = OutputObjectDefinition(json_schema=request.schema, name="answer", strict=True)
    return ModelRequestParameters(function_tools=tools, output_mode="native", output_object=answer)


def settings_of(request: ChatRequest) -> ModelSettings:
    settings = ModelSettings()
    if request.max_tokens is not None:
        settings["max_tokens"] = request.max_tokens
    if request.temperature is not None:
        settings["temperature"] = request.temperature
    if request.seed is not None:
        settings["seed"] = request.seed
    return settings
