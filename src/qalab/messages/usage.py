"""The tokens that a reply says it took."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qalab.core.transcript import Usage

_INPUT = ("prompt_tokens", "input_tokens", "inputTokens", "promptTokens", "promptTokenCount")
_OUTPUT = ("completion_tokens", "output_tokens", "outputTokens", "completionTokens", "candidatesTokenCount")
_TOTAL = ("total_tokens", "totalTokens", "totalTokenCount", "total_token_count")
_CACHE_READ = ("cached_tokens", "cache_read_input_tokens", "cachedContentTokenCount")
_CACHE_WRITE = ("cache_write_tokens", "cache_creation_input_tokens")
_APART = ("cache_read_input_tokens", "cache_creation_input_tokens")
"""Anthropic counts these beside the input, and gives no total."""


def read_usage(usage: Any, model: str | None = None) -> Usage | None:
    """None unless the total is known: absent usage is unknown, not zero."""
    if not isinstance(usage, Mapping):
        return None
    read, written, total = _count(usage, _INPUT), _count(usage, _OUTPUT), _count(usage, _TOTAL)
    if total is None:
        if read is None or written is None:
            return None
        if "input_tokens" in usage:
            read += sum(_count(usage, (key,)) or 0 for key in _APART)
        total = read + written
    cost = usage.get("cost_usd", usage.get("cost"))
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    cached = {**usage, **details} if isinstance(details, Mapping) else usage
    return Usage(
        total_tokens=total,
        input_tokens=read,
        output_tokens=written,
        model=model,
        cost_usd=cost if type(cost) in (int, float) and cost >= 0 else None,
        cache_read=_count(cached, _CACHE_READ) or 0,
        cache_write=_count(cached, _CACHE_WRITE) or 0,
    )


def _count(usage: Mapping[str, Any], keys: tuple[str, ...]) -> int | None:
    for key in keys:
        if key in usage and type(value := usage[key]) is int and value >= 0:
            return value
    return None
