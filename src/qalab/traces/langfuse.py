"""Spans from Langfuse's observations. Their fields become the attributes that Langfuse's own SDK would send."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from qalab.core.json_data import items
from qalab.traces.span import IS_ROOT, Span, mapping, seconds, with_some_left_out
from qalab.traces.tokens import cost_of

_OWN = "langfuse.observation."
_ROUNDING = 0.01


def trace_spans(document: dict[str, Any]) -> list[Span]:
    """Of the API's trace, or of a download, which holds its observations twice: in full, and without their texts."""
    trace = mapping(document.get("trace")) or document
    spans = list(_observed(trace, items(document, "observations") or items(trace, "observations")))
    spent = sum(cost_of(span) or 0 for span in spans)
    if spent and spent < float(trace.get("totalCost") or 0) * (1 - _ROUNDING):
        return with_some_left_out(spans, "its observations cost less than its totalCost")
    return spans


def _observed(trace: dict[str, Any], rows: list[Any]) -> Iterator[Span]:
    for row in rows:
        if isinstance(row, str):
            raise ValueError("found only the ids of a trace's observations; /api/public/traces/ID gives them in full")
        span = observation_span({"traceId": trace.get("id"), "sessionId": trace.get("sessionId")} | row)
        if span.parent_id is None or span.is_entry:
            whole = {f"langfuse.trace.{key}": trace[key] for key in ("input", "output") if trace.get(key)}
            span = replace(span, attributes=span.attributes | whole)
        yield span


def observation_span(row: dict[str, Any]) -> Span:
    metadata = mapping(row.get("metadata"))
    original = {key.removeprefix("attributes."): metadata[key] for key in metadata if key.startswith("attributes.")}
    # A cost of 0 beside no details is Langfuse's way of saying that it does not know the model.
    cost = row.get("totalCost") or row.get("calculatedTotalCost")
    own = {
        _OWN + "type": row.get("type"),
        _OWN + "input": row.get("input"),
        _OWN + "output": row.get("output"),
        _OWN + "model.name": row.get("model") or row.get("providedModelName"),
        _OWN + "usage_details": row.get("usageDetails") or _older_usage(mapping(row.get("usage"))),
        _OWN + "cost_details": row.get("costDetails") or row.get("cost_details") or ({"total": cost} if cost else None),
        _OWN + "metadata.reason": metadata.get("reason"),
        _OWN + "metadata.langgraph_node": metadata.get("langgraph_node"),
        _OWN + "tool_calls": _asked(row),
        IS_ROOT: row.get("isRootObservation") is True or None,
        "session.id": row.get("sessionId"),
    }
    started = seconds(row["startTime"]) or 0.0
    return Span(
        trace_id=str(row.get("traceId") or ""),
        span_id=str(row["id"]),
        parent_id=row.get("parentObservationId") or None,
        name=str(row.get("name") or ""),
        start_time=started,
        end_time=started if row.get("type") == "EVENT" else seconds(row.get("endTime")),
        attributes=mapping(metadata.get("attributes"))
        | original
        | {k: v for k, v in own.items() if v not in (None, "")},
        failed=row.get("level") == "ERROR",
        is_entry=row.get("isRootObservation") is True,
    )


def _asked(row: dict[str, Any]) -> list[dict[str, Any]] | None:
    """A generation lists its calls, or only their names, also where its output is left out."""
    calls = [mapping(call) for call in items(row, "toolCalls")]
    names = items(row, "toolCallNames")
    if len(calls) != len(names) and names:
        calls = [{}] * len(names)
    named = [call | {"name": name} for call, name in zip(calls, names, strict=True)] if names else calls
    return [{"role": "assistant", "tool_calls": named}] if named else None


def _older_usage(usage: dict[str, Any]) -> dict[str, Any] | None:
    """It may count characters or images."""
    return usage if usage and usage.get("unit") in (None, "TOKENS") else None
