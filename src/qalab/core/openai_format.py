"""Reads the OpenAI chat format, which models, recordings and users' functions all speak."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.json_data import as_json
from qalab.core.transcript import Ending, Usage

# Servers that speak this format pass on their engines' and vendors' own words for an ending.
_WHOLE = (
    "stop",
    "tool_calls",
    "function_call",
    "tool_use",
    "end_turn",
    "stop_sequence",
    "eos",
    "eos_token",
    "complete",
)
_ENDINGS = {
    **dict.fromkeys(("", *_WHOLE)),
    **dict.fromkeys(
        ("length", "model_length", "max_tokens"), Ending(Cause.CUT_OFF, "the reply was cut off at the token cap")
    ),
    "content_filter": Ending(Cause.BLOCKED, "a content filter stopped the reply"),
    "error": Ending(Cause.PROVIDER_ERROR, "the provider broke off the reply with an error"),
}


def early_ending(finish_reason: Any) -> Ending | None:
    """Why a reply is not whole. One that ended for an unknown reason, such as "abort", may not be."""
    reason = str(finish_reason or "").lower()
    if reason in _ENDINGS:
        return _ENDINGS[reason]
    return Ending(Cause.MALFORMED_REPLY, f"the reply ended for an unknown reason: {finish_reason}")


def content_text(content: Any) -> str:
    """The text of a message's `content`, which is null, text or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    texts = (part if isinstance(part, str) else part.get("text", part.get("refusal")) for part in content)
    return "".join(as_text(text) for text in texts if text is not None)


def read_arguments(arguments: Any) -> dict[str, Any] | None:
    """A call's arguments, given as a mapping or as JSON text; None when they are absent or unreadable."""
    if isinstance(arguments, str):
        arguments = as_json(arguments.strip() or "{}")
    return arguments if isinstance(arguments, dict) else None


def read_usage(usage: Any, model: str | None = None) -> Usage | None:
    """None unless the total is known: absent usage is unknown, not zero."""
    if not isinstance(usage, Mapping):
        return None
    read = _count(usage.get("prompt_tokens", usage.get("input_tokens")))
    written = _count(usage.get("completion_tokens", usage.get("output_tokens")))
    total = _count(usage.get("total_tokens"))
    if total is None:
        if read is None or written is None:
            return None
        total = read + written
    cost = usage.get("cost_usd", usage.get("cost"))
    return Usage(total, read, written, model, cost if type(cost) in (int, float) and cost >= 0 else None)


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None
