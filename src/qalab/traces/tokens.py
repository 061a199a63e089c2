"""The tokens and cost that one span reports."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from qalab.core.transcript import Usage
from qalab.traces.conventions import Role, convention, facts, values, word
from qalab.traces.span import Span, mapping


def usage_of(span: Span, role: Role) -> Usage | None:
    """None unless the total is known. Backends write 0 for what they were not told, and no call takes no tokens."""
    schemes = ({key: _number(values(span, names)) for key, names in scheme.items()} for scheme in convention("usage"))
    for counts in (_langfuse_counts(span), *schemes):
        read, written, total = (None if (n := counts[key]) is None else int(n) for key in ("input", "output", "total"))
        written = 0 if role is Role.EMBEDDING and written is None else written
        if not total and read is not None and written is not None:
            total = read + written
        if total:
            cache_read, cache_write = int(counts["cache_read"] or 0), int(counts["cache_write"] or 0)
            if read is not None and read + cache_read + cache_write + (written or 0) <= total:
                read += cache_read + cache_write  # The total shows that they were counted apart from the input.
            return Usage(
                total_tokens=total,
                input_tokens=read,
                output_tokens=written,
                model=word(span, "model"),
                cost_usd=cost_of(span),
                cache_read=cache_read,
                cache_write=cache_write,
                span=span.span_id,
            )
    return None


def _number(found: Iterable[Any]) -> float | None:
    """Some backends keep every attribute as text."""
    for value in found:
        try:
            if not isinstance(value, bool) and 0 <= float(value) < math.inf:
                return float(value)
        except (TypeError, ValueError, OverflowError):
            continue
    return None


def _langfuse_counts(span: Span) -> dict[str, float | None]:
    """An open map, in which details such as `input_cached_tokens` stand beside the totals."""
    details = mapping(span.get("langfuse.observation.usage_details"))
    cached = {key: "creation" in key or "write" in key for key in details if "cache" in key}
    return {
        "input": _number(map(details.get, ("input", "input_tokens", "prompt_tokens"))),
        "output": _number(map(details.get, ("output", "output_tokens", "completion_tokens"))),
        "total": _number(map(details.get, ("total", "total_tokens"))),
        "cache_read": _number(details[key] for key, is_write in cached.items() if not is_write),
        "cache_write": _number(details[key] for key, is_write in cached.items() if is_write),
    }


def cost_of(span: Span) -> float | None:
    details = mapping(span.get("langfuse.observation.cost_details"))
    if (total := _number([*facts(span, "cost"), details.get("total")])) is not None:
        return total
    read, written = (_number([*facts(span, f"{side}_cost"), details.get(side)]) for side in ("input", "output"))
    return None if read is None or written is None else read + written
