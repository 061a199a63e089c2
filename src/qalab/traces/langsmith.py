"""Spans from LangSmith's runs. Their fields become OpenInference's attributes, which have a place for each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qalab.core.json_data import dig, items
from qalab.traces.span import Span, mapping, period


def run_spans(run: dict[str, Any], parent: Span | None = None) -> Iterator[Span]:
    """Of a run, and of those that an export has put within it."""
    metadata, kind = mapping(dig(run, "extra", "metadata")), str(run["run_type"])
    inputs, outputs = run.get("inputs"), run.get("outputs")
    if kind == "tool":
        inputs, outputs = _only(inputs, "input", dict), _only(outputs or None, "output", object)
    attributes = {
        "langsmith.span.kind": kind,
        "input.value": inputs,
        "output.value": outputs,
        "tool_call.id": dig(run, "extra", "tool_call_id") or dig(outputs, "tool_call_id"),
        "retrieval.documents": dig(outputs, "documents") if kind == "retriever" else None,
        "llm.model_name": metadata.get("ls_model_name"),
        "llm.token_count.prompt": run.get("prompt_tokens"),
        "llm.token_count.completion": run.get("completion_tokens"),
        "llm.token_count.total": run.get("total_tokens"),
        "llm.cost.total": run.get("total_cost"),
        "metadata": metadata,
        "langsmith.child_run_ids": run.get("child_run_ids"),
    }
    parent_id = run.get("parent_run_id") or (parent.span_id if parent else None)
    start, end = period(run.get("start_time"), run.get("end_time"))
    span = Span(
        trace_id=str(run.get("trace_id") or (parent.trace_id if parent else "")),
        span_id=str(run["id"]),
        parent_id=None if parent_id is None else str(parent_id),
        name=str(run.get("name") or ""),
        start_time=start or 0.0,
        end_time=end,
        attributes={key: value for key, value in attributes.items() if value is not None},
        failed=bool(run.get("error")),
    )
    yield span
    for child in items(run, "child_runs"):
        yield from run_spans(child, span)


def lacks_a_run(spans: list[Span]) -> bool:
    """A run lists those beneath it, which an export of the top runs alone leaves out."""
    listed = {str(child) for span in spans for child in items(span.attributes, "langsmith.child_run_ids")}
    return bool(listed - {span.span_id for span in spans})


def _only(value: Any, key: str, wanted: type) -> Any:
    """LangSmith puts what is no mapping under one key, as text if it is a tool's arguments."""
    if not isinstance(value, dict) or value.keys() != {key}:
        return value
    return value[key] if isinstance(value[key], wanted) or str(value[key]).startswith("{") else value
