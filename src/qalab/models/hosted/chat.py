"""Makes a model of pydantic-ai's into one of ours.

The SDKs' own retries and time-outs are off, since `runtime/calls.py` keeps both. One call may still send several:
Google's SDK continues a long reply, and pydantic-ai resends once to Anthropic if a thinking block is stale.
"""

from __future__ import annotations

from itertools import groupby
from typing import Any, cast

from google.auth import exceptions as google_auth
from msgspec.structs import replace
from pydantic_ai import direct, models
from pydantic_ai import exceptions as errors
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
from yarl import URL

from qalab.core.chat import ANY_OBJECT, BadGeneration, ChatMessage, ChatReply, ChatRequest, RequestedCall
from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.core.transcript import Usage
from qalab.messages.parts import content_text
from qalab.models.faults import bad_generation, provider_fault
from qalab.models.hosted.quiet import hide_warnings
from qalab.models.hosted.wire import FINISH_MESSAGES, Wire
from qalab.models.managed import Managed
from qalab.models.prices import Meter
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import host_of
from qalab.runtime.http_faults import MAX_DETAIL
from qalab.runtime.redaction import Redactor

ORIGINAL = "original_response"
"""Where a tool call carries the response that it came in."""
_BAD_GENERATIONS = ("malformed_function_call", "unexpected_tool_call", "malformed_tool_use", "malformed_model_output")
"""Gemini's and Bedrock's endings. For Groq's `tool_use_failed`, pydantic-ai gives an error with no reason."""
_POLICY_CODES = ("invalid_prompt", "bio_policy", "cyber_policy", "misalignment_policy_violation")
"""OpenAI's, for a prompt that it will not pass to the model."""
_CAUSES: tuple[tuple[type[Exception] | tuple[type[Exception], ...], Cause], ...] = (
    (errors.ModelQuotaExceededError, Cause.QUOTA_SPENT),
    (errors.ModelRateLimitError, Cause.RATE_LIMITED),
    (errors.ModelEmptyResponseError, Cause.EMPTY_REPLY),
    ((errors.ModelConnectionError, google_auth.TransportError), Cause.UNREACHABLE),
    ((errors.ModelAuthenticationError, google_auth.GoogleAuthError), Cause.BAD_KEY),
    ((errors.ModelRequestRejectedError, errors.UserError), Cause.BAD_REQUEST),
    (errors.ModelAPIError, Cause.PROVIDER_ERROR),
)
"""The first that fits is taken."""
_PENALTIES = ("presence_penalty", "frequency_penalty")
_NOT_TAKEN = {
    "openai": ("stop", "thinking_tokens", *_PENALTIES),
    "groq": ("thinking_tokens",),
    "anthropic": _PENALTIES,
    "bedrock": ("parallel_tool_calls", *_PENALTIES),
    "gemini": ("parallel_tool_calls",),
    "vertex": ("parallel_tool_calls",),
}
"""The options that a vendor's API lacks, and that pydantic-ai would leave out."""


def manage(
    spec: str, model: models.Model, wire: Wire, runtime: Runtime, defaults: ModelSettings | None = None
) -> Model:
    hide_warnings(runtime)
    if deprecation := model.profile.get("deprecation"):
        runtime.note(f"{spec} is deprecated by its vendor: see {deprecation.source_url}")
    caller = Caller(runtime, spec, host_of(URL(model.base_url or "")), resend=True)
    client, cap = HostedChat(spec, model, wire, runtime, defaults or {}), (defaults or {}).get("max_tokens")
    return Managed(client, caller, client.meter, retry_cut_off=runtime.retries > 0, default_cap=cap)


class HostedChat:
    """One attempt a call, with no deadline."""

    def __init__(self, spec: str, model: models.Model, wire: Wire, runtime: Runtime, defaults: ModelSettings) -> None:
        self._spec, self._model, self._wire, self._runtime, self._defaults = spec, model, wire, runtime, defaults
        self.meter = Meter(spec, runtime)

    async def complete(self, request: ChatRequest) -> ChatReply:
        request.refuse_options(*_NOT_TAKEN.get(self._spec.partition(":")[0], ()))
        messages, parameters = messages_of(request), parameters_of(request)
        FINISH_MESSAGES.set(said := list[str]())
        try:
            response = await direct.model_request(
                self._model,
                messages,
                model_settings=self._defaults | settings_of(request),
                model_request_parameters=parameters,
                instrument=False,  # The program that runs us may have switched tracing on for its own agents.
            )
            reply = read_reply(response, "".join(said), self._runtime.redactor)
        except Exception as error:  # The SDKs do not validate a body, so garbage can raise anything.
            raise fault_of(error, self._runtime.redactor) from None
        if request.temperature is not None and not self._wire.carried_temperature:
            self._runtime.note(f"{self._spec} takes no temperature, so none was sent.")
        if "top_p" in request.options and not self._wire.carried_top_p:
            self._runtime.note(f"{self._spec} takes no top_p, so none was sent.")
        return replace(reply, usage=reply.usage and self.meter.priced(reply.usage))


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
    if request.schema == ANY_OBJECT:  # This mode sets a vendor's JSON mode, and asks in words too.
        anything = OutputObjectDefinition(json_schema=request.schema)
        return ModelRequestParameters(function_tools=tools, output_mode="prompted", output_object=anything)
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
    return settings | cast(ModelSettings, _in_pydantic_ais_words(request.options))


def _in_pydantic_ais_words(options: dict[str, Any]) -> dict[str, Any]:
    """Each vendor's model reads its own settings, and passes over the others'."""
    settings = dict(options)
    if stop := settings.pop("stop", None):
        settings["stop_sequences"] = stop
    if effort := settings.pop("reasoning_effort", None):
        settings["thinking"] = False if effort == "none" else effort
    if settings.get("tool_choice", "auto") not in ("auto", "none", "required"):
        settings["tool_choice"] = [settings["tool_choice"]]
    if (budget := settings.pop("thinking_tokens", None)) is not None:
        claudes = {"type": "enabled", "budget_tokens": budget} if budget else {"type": "disabled"}
        settings["anthropic_thinking"] = claudes
        settings["bedrock_additional_model_requests_fields"] = {"thinking": claudes}
        settings["google_thinking_config"] = {"thinking_budget": budget}
    return settings


def read_reply(response: ModelResponse, finish_message: str, redactor: Redactor) -> ChatReply:
    """One that did not end properly is a Fault, however whole it looks."""
    details, finish = response.provider_details or {}, response.finish_reason
    # pydantic-ai files OpenAI's refusal under "content_filter", but it is the model's own words.
    if response.provider_name == "openai" and (refusal := details.get("refusal")):
        return ChatReply(str(refusal), usage=_usage(response))
    reason = details.get("block_reason") or details.get("finish_reason")
    if finish == "content_filter":
        raise Fault(Cause.BLOCKED, f"the provider's filter blocked the prompt or the reply ({reason})")
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    # Vendors want their signed reasoning back with the results of the calls that it led to.
    calls = tuple(
        RequestedCall(call.tool_call_id, call.tool_name, as_text(call.args or {}), {ORIGINAL: response})
        for call in response.tool_calls
    )
    if finish == "length":
        return ChatReply(text, calls, "length", _usage(response))
    if str(reason).lower() in _BAD_GENERATIONS or (
        finish == "error" and response.provider_name == "groq" and not reason
    ):
        written = " ".join([finish_message, text, *(f"{call.name}({call.arguments})" for call in calls)])
        raise bad_generation(redactor.text(written.strip()), calls)
    if finish == "error" or (finish is None and (reason or text or calls)):
        raise Fault(Cause.MALFORMED_REPLY, f"the model's reply did not end properly ({reason or 'no reason given'})")
    if not text.strip() and not calls:
        raise Fault(Cause.EMPTY_REPLY, "the provider sent an empty reply")
    return ChatReply(text, calls, "stop", _usage(response))


def _usage(response: ModelResponse) -> Usage | None:
    """Input includes cached tokens, and output reasoning. No real call reads nothing, so zero means unreported."""
    usage = response.usage
    if usage.unmeasured_requests or not usage.input_tokens:
        return None
    return Usage(
        total_tokens=usage.total_tokens,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        model=response.model_name if isinstance(response.model_name, str) else None,
        cost_usd=None if usage.cost is None else float(usage.cost),
        cache_read=usage.cache_read_tokens,
        cache_write=usage.cache_write_tokens,
    )


def fault_of(error: Exception, redactor: Redactor) -> Fault:
    if isinstance(error, BadGeneration):
        return error
    if isinstance(error, Fault):
        return Fault(error.cause, redactor.text(error.detail))
    cause = next((cause for types, cause in _CAUSES if isinstance(error, types)), None)
    if cause is None or _is_unreadable(error):
        # The error's own text may quote a shortened body, and half a key cannot be redacted.
        return Fault(Cause.MALFORMED_REPLY, f"the reply is not in the vendor's format ({type(error).__name__})")
    if isinstance(error, errors.ModelHTTPError):
        fault = provider_fault(error.status_code, redactor.text(as_text(error.body or "")), {})
        fault.retry_after = error.retry_after or fault.retry_after
        # Anthropic's spent credit is a 400, and Groq's lack of capacity a 498.
        if cause is Cause.QUOTA_SPENT or isinstance(error, errors.ModelUnavailableError):
            fault.cause = cause
    else:
        fault = Fault(cause, redactor.text(str(error))[:MAX_DETAIL])
    if isinstance(error, errors.ModelAPIError) and error.provider_error_code in _POLICY_CODES:
        fault.cause = Cause.BLOCKED
    return fault


def _is_unreadable(error: Exception) -> bool:
    """A body that is not JSON gets pydantic-ai's plainest error, with no code from the provider."""
    plain = type(error) is errors.ModelAPIError and not error.provider_error_code
    return plain or isinstance(error, errors.ModelInvalidResponseError)
