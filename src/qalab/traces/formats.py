"""Spans from OTLP JSON, Tempo, Jaeger, Langfuse, LangSmith, Phoenix and flat span files."""

from __future__ import annotations

import json
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from typing import Any

from qalab.core.json_data import dig, items
from qalab.messages.parts import either
from qalab.traces.conventions import roles
from qalab.traces.langfuse import observation_span, trace_spans
from qalab.traces.langsmith import lacks_a_run, run_spans
from qalab.traces.span import Span, mapping, period, seconds, unpacked, with_some_left_out

FORMATS = "OTLP JSON, or a Tempo, Jaeger, Langfuse, LangSmith, Phoenix or flat list of spans"
_ENTRY_KINDS = {"2", "5", "server", "consumer"}
_PARENT_IS_REMOTE = 0x200
_DROPPED_COUNTS = (
    *("droppedAttributesCount", "dropped_attributes_count", "otel.dropped_attributes_count"),
    *("droppedEventsCount", "dropped_events_count", "otel.dropped_events_count"),
)
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}

_SPACE = re.compile(r"\s*")


def read_spans(document: Any) -> list[Span]:
    """Each span once, in the last form given that has an end. Raises ValueError for JSON of another shape."""
    try:
        spans = list(_spans(document))
        spans = with_some_left_out(spans, "the export lacks some of its runs") if lacks_a_run(spans) else spans
        return list({span.key: span for span in (*spans, *(s for s in spans if s.end_time is not None))}.values())
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        problem = f"a span has no {error.args[0]}" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"expected {FORMATS}, but {problem}") from None


def _spans(document: Any) -> Iterator[Span]:
    if isinstance(document, list):
        for part in document:
            yield from _spans(part)
    elif not isinstance(document, dict):
        raise ValueError(f"found {str(document)[:40]!r}")
    elif (resources := either(document, "resourceSpans", "resource_spans", "batches")) is not None:
        yield from _otlp(resources)
    elif "observations" in document or "observations" in mapping(document.get("trace")):
        yield from trace_spans(document)
    elif "run_type" in document:
        yield from run_spans(document)
    elif "operationName" in document:
        yield _jaeger(document)
    elif "startTime" in document and "type" in document and "id" in document:
        yield observation_span(document)
    elif document.keys() & {"span_id", "spanId", "context", "context.span_id"}:
        yield _span(document, {})
    elif (inner := either(document, "trace", "data", "spans", "traces", "runs", "result")) is not None:
        spans = list(_spans(inner))
        is_partial = document.get("status") == "PARTIAL"
        yield from with_some_left_out(spans, "the backend left spans out") if is_partial else spans
    elif document:
        raise ValueError(f"found a mapping with the keys {', '.join(list(document)[:5])}")


def _otlp(resources: list[Any]) -> Iterator[Span]:
    for resource in resources:
        shared = _attributes(dig(resource, "resource", "attributes"))
        session = {name: value for name, value in shared.items() if name == "session.id"}
        for scope in either(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or ():
            yield from (_span(span, session) for span in items(scope, "spans"))


def _span(record: dict[str, Any], shared: dict[str, Any]) -> Span:
    """OTLP's spans and the many flat forms differ only in their spelling."""
    record = mapping(record.get("context")) | record
    attributes = shared | _attributes(record.get("attributes"))
    attributes |= {key.removeprefix("attributes."): record[key] for key in record if key.startswith("attributes.")}
    kind = either(record, "span_kind", "spanKind", "kind")
    if str(kind).lower() in roles():  # Phoenix takes it out of the attributes.
        attributes.setdefault("openinference.span.kind", kind)
    listed = either(record, "events", "span_events") or ()
    events = [(event.get("name"), _attributes(event.get("attributes"))) for event in listed]
    status = mapping(record.get("status")) | record
    code = str(either(status, "code", "status_code") or record.get("status"))
    if not (span_id := _id(either(record, "spanId", "span_id", "context.span_id"))):
        raise KeyError("id, or one of zeros")
    start, end = period(either(record, "start_time", "startTime"), either(record, "end_time", "endTime"))
    return Span(
        trace_id=_id(either(record, "traceId", "trace_id", "context.trace_id")) or "",
        span_id=span_id,
        parent_id=_id(either(record, "parentSpanId", "parentSpanID", "parent_span_id", "parent_id", "parentId")),
        name=str(record.get("name") or ""),
        start_time=seconds(either(record, "startTimeUnixNano", "start_time_unix_nano")) or start or 0.0,
        end_time=seconds(either(record, "endTimeUnixNano", "end_time_unix_nano")) or end or None,
        attributes=_with_events(attributes, events),
        failed=record.get("failed") is True or code == "2" or code.upper().endswith("ERROR"),
        is_entry=bool(record.get("is_entry") or int(record.get("flags") or 0) & _PARENT_IS_REMOTE)
        or str(record.get("kind")).lower().replace(".", "_").rpartition("_")[2] in _ENTRY_KINDS,
        dropped=record.get("dropped") is True or any(map(_has_dropped, (record, attributes, *listed))),
    )


def _jaeger(record: dict[str, Any]) -> Span:
    tags = _attributes(record.get("tags"))
    logs = [_attributes(log.get("fields")) for log in items(record, "logs")]
    return Span(
        trace_id=record["traceID"].zfill(32),
        span_id=record["spanID"].lower(),
        parent_id=_id(dig(record, "references", 0, "spanID") or record.get("parentSpanID")),
        name=record["operationName"],
        start_time=record["startTime"] / 1e6,
        end_time=(record["startTime"] + record["duration"]) / 1e6,
        attributes=_with_events(tags, [(log.get("event"), log) for log in logs]),
        failed=tags.get("error") in (True, "true"),
        is_entry=tags.get("span.kind") in _ENTRY_KINDS,
        dropped=_has_dropped(tags),
    )


def _has_dropped(record: dict[str, Any]) -> bool:
    return any(str(record.get(key) or 0) != "0" for key in _DROPPED_COUNTS)


def _id(value: Any) -> str | None:
    """Protobuf's JSON, which Tempo speaks, has base64 where OTLP's has hexadecimal."""
    text = str(value or "")
    text = b64decode(text).hex() if text.endswith("=") else text.lower().removeprefix("0x")
    return text if text.strip("0") else None


def _attributes(listed: Any) -> dict[str, Any]:
    if isinstance(listed, list):
        return {entry["key"]: _value(entry.get("value")) for entry in listed}
    return dict(mapping(listed))


def _value(wrapped: Any) -> Any:
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in wrapped.items():
        if kind.startswith("array"):
            return [_value(item) for item in items(value, "values")]
        if kind.startswith("kvlist"):
            return _attributes(items(value, "values"))
        return int(value) if kind.startswith("int") else value
    return None


def _with_events(attributes: dict[str, Any], events: Iterable[tuple[Any, dict[str, Any]]]) -> dict[str, Any]:
    """The older conventions put messages in events, where the newer have attributes."""
    listed = [(dig(event, "event.name"), event) for event in items(unpacked(attributes.get("events")))]
    found: dict[str, Any] = {}
    for name, fields in (*events, *listed):
        if name in _MESSAGE_EVENTS:
            found.setdefault("gen_ai.input.messages", []).append({"role": _MESSAGE_EVENTS[name]} | fields)
        elif name == "gen_ai.choice":
            found.setdefault("gen_ai.output.messages", []).append(fields)
        elif str(name).startswith("gen_ai."):
            found |= fields
    return found | attributes


def parse_file(text: str) -> list[Span]:
    """One JSON document, or several in a row, as collectors and console exporters write. Raises ValueError."""
    decoder, documents, place = json.JSONDecoder(parse_constant=str), [], 0
    lost = None
    try:
        while (space := _SPACE.match(text, place)) and space.end() < len(text):
            document, place = decoder.raw_decode(text, space.end())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        is_at_the_end = isinstance(error, json.JSONDecodeError) and "\n" not in text[error.pos :].rstrip()
        if not (documents and is_at_the_end):
            raise ValueError(
                f"the trace file is not JSON{', or is cut off' if is_at_the_end else ''}: {error}"
            ) from None
        lost = "the file is cut off"
    if not (spans := read_spans(documents)):
        raise ValueError(f"the trace file holds no spans; expected {FORMATS}")
    if _has_a_next_page(documents[-1]):
        lost = "the file lacks the export's last page"
    return with_some_left_out(spans, lost) if lost else spans


def _has_a_next_page(document: Any) -> bool:
    """As Phoenix, Langfuse and LangSmith say it."""
    last = document[-1] if isinstance(document, list) and document else document
    page, pages = dig(last, "meta", "page"), dig(last, "meta", "totalPages")
    is_numbered = isinstance(page, int) and isinstance(pages, int) and page < pages
    return bool(is_numbered or dig(last, "next_cursor") or dig(last, "meta", "cursor") or dig(last, "cursors", "next"))
