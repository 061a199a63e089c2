"""What a model's provider means by an error, where its status alone does not say."""

from __future__ import annotations

import re
from collections.abc import Mapping

from qalab.core.chat import BadGeneration, RequestedCall
from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import as_json, dig
from qalab.core.patterns import lazy_pattern
from qalab.runtime.http_faults import MAX_DETAIL, status_fault

_FILTERED = lazy_pattern(
    r'"code": ?"(content_filter|ResponsibleAIPolicyViolation|data_inspection_failed)"'  # Azure and Alibaba.
    r'|"code": ?"(invalid_prompt|bio_policy|cyber_policy)"'  # OpenAI.
    r'|"flagged_input"|requires moderation|"message": ?"Request blocked'  # OpenRouter.
    r"|content_policy_violation|ContentPolicyViolationError"  # OpenRouter and LiteLLM.
)
_GROQS_CODES = ("tool_use_failed", "json_validate_failed")
_UNPARSED_CALL = lazy_pattern(
    r"error parsing tool call|tool call parsing failed|XML syntax error on line"  # Ollama's parsers.
    r"|Malformed function call"  # Gemini, through a gateway.
    r"|invalid sequence as part of ToolUse"  # Bedrock.
)
_CALLED = lazy_pattern(
    r'(?:<function=|default_api\.|\bcall:|"name": ?"(?=[\w.-]{1,128}",\s{0,20}"(?:arguments|parameters)"))'
    r"([\w.-]{1,128})"
)
"""A tool's name, as Llama, Gemini and models that write JSON begin a call."""
_NOT_TAKEN = lazy_pattern(r"unsupported|n[o']t support|only the default|deprecated|extra_forbidden", re.IGNORECASE)
_RETRY_INFO = lazy_pattern(r'"retryDelay": ?"(\d+(?:\.\d+)?)s"')


def provider_fault(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """`body` must be redacted already."""
    document = as_json(body)
    error = dig(document, "error") or document
    if dig(error, "code") in _GROQS_CODES:
        return bad_generation(as_text(dig(error, "failed_generation") or dig(error, "message") or ""))
    if status >= 400 and _UNPARSED_CALL.search(body):
        return bad_generation(as_text(dig(error, "metadata", "raw") or dig(error, "message") or error or body))
    fault = status_fault(status, body, headers)
    if status in (400, 403) and _FILTERED.search(body):
        fault.cause = Cause.BLOCKED
    elif status == 400 and "API_KEY_INVALID" in body:
        fault.cause = Cause.BAD_KEY
    elif status == 402 and (fault.retry_after is not None or "openrouter_in_flight_budget" in body):
        fault.cause = Cause.RATE_LIMITED
    elif status in (503, 529):
        fault.busy = "loading" if re.search(r"\bloading\b", body, re.IGNORECASE) else "overloaded"
    if fault.retry_after is None and (wait := _RETRY_INFO.search(body)):
        fault.retry_after = float(wait[1])
    return fault


def bad_generation(written: str, calls: tuple[RequestedCall, ...] = ()) -> BadGeneration:
    """`written` is what the provider shows of it, redacted. Its calls are read from that, unless they are given."""
    whole = as_json(written)
    if not calls and isinstance(name := dig(whole, "name"), str) and dig(whole, "arguments") is not None:
        calls = (RequestedCall("call_0", name, as_text(whole["arguments"])),)
    calls = calls or tuple(RequestedCall("call_0", name, written) for name in dict.fromkeys(_CALLED.findall(written)))
    detail = f"the provider refused what the model wrote: {' '.join(written.split())[:MAX_DETAIL]}"
    return BadGeneration(Cause.BAD_GENERATION, detail.removesuffix(": "), calls=calls)


def is_refused(parameter: str, fault: Fault) -> bool:
    """Whether the model takes no such parameter. A value that is out of its range is another matter."""
    is_named = re.search(rf"(?<![\w-]){parameter}(?![\w-])", fault.detail)
    return fault.cause is Cause.BAD_REQUEST and bool(is_named and _NOT_TAKEN.search(fault.detail))
