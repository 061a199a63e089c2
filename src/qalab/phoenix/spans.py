"""Trials and model calls as OpenInference spans, and verdicts as annotations, in the form of Phoenix's REST API."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from qalab.core.chat import ChatMessage, ChatReply, ChatRequest
from qalab.core.codec import as_text, digest
from qalab.core.transcript import ToolCall
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.messages.writing import chat_call

Json = dict[str, Any]

RUN_SPAN, TRIAL_SPAN, ANNOTATION = "qa_lab_run", "evaluate_response", "qa_eval"
LABELS = {Outcome.PASS: "passed", Outcome.FAIL: "failed", Outcome.INCONCLUSIVE: "inconclusive"}
SCORES = {Outcome.PASS: 1.0, Outcome.FAIL: 0.0}
MAX_TEXT = 50_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Span(Struct, frozen=True):
    """Times are seconds since 1970."""

    name: str
    kind: str
    start: float
    end: float
    attributes: Json
    error: str | None = None

    def within(self, trace_id: str, parent_id: str | None, span_id: str | None = None) -> Json:
        return {
            "name": self.name,
            "context": {"trace_id": trace_id, "span_id": span_id or secrets.token_hex(8)},
            "parent_id": parent_id,
            "span_kind": self.kind,
            "start_time": datetime.fromtimestamp(self.start, UTC).isoformat(),
            "end_time": datetime.fromtimestamp(self.end, UTC).isoformat(),
            "status_code": "OK" if self.error is None else "ERROR",
            "status_message": self.error or "",
            "attributes": {name: value for name, value in self.attributes.items() if value is not None},
        }


def storable(value: Any, limit: int | None = MAX_TEXT) -> Any:
    """Phoenix drops a span with a NUL or half an emoji. Redact first: a cut could leave half a key."""
    if isinstance(value, str):
        text = _UNSTORABLE.sub("\ufffd", value)
        return text if limit is None or len(text) <= limit else f"{text[:limit]} [cut from {len(text):,} characters]"
    if isinstance(value, Mapping):
        return {storable(key): storable(item, limit) for key, item in value.items()}
    return [storable(item, limit) for item in value] if isinstance(value, list | tuple) else value


def root_id(trace_id: str) -> str:
    return trace_id[:16]


def trial_id(run_id: str, case: str, variant: str, repeat: int, outcome: Outcome) -> str:
    """A trial that is tried again, and ends another way, is another span."""
    return digest([run_id, case, variant, repeat, outcome])[:16]


def call_attributes(model: str, request: ChatRequest, reply: ChatReply | None) -> Json:
    options = {"temperature": request.temperature, "max_tokens": request.max_tokens, "seed": request.seed}
    attributes: Json = {
        "llm.model_name": model,
        "llm.invocation_parameters": as_text({name: value for name, value in options.items() if value is not None}),
        "input.value": as_text(request.messages[-1].get("content")),
        **dict(_messages("llm.input_messages", request.messages)),
        **{f"llm.tools.{index}.tool.json_schema": as_text(tool) for index, tool in enumerate(request.tools)},
    }
    if reply is None:
        return attributes
    calls = [chat_call(call.id, call.name, call.arguments) for call in reply.calls]
    attributes |= _messages("llm.output_messages", [{"role": "assistant", "content": reply.text, "tool_calls": calls}])
    attributes |= {"output.value": reply.text, "llm.finish_reason": reply.finish}
    if usage := reply.usage:
        tokens = {"prompt": usage.input_tokens, "completion": usage.output_tokens, "total": usage.total_tokens}
        attributes |= {f"llm.token_count.{part}": count for part, count in tokens.items()}
        attributes |= {"llm.model_name": usage.model or model, "llm.cost.total": usage.cost_usd}
    return attributes


def _messages(prefix: str, messages: Sequence[ChatMessage]) -> Iterator[tuple[str, Any]]:
    for index, message in enumerate(messages):
        name = f"{prefix}.{index}.message"
        yield from ((f"{name}.{field}", message.get(field)) for field in ("role", "content", "tool_call_id"))
        for number, call in enumerate(message.get("tool_calls") or ()):
            yield f"{name}.tool_calls.{number}.tool_call.id", call["id"]
            for field in ("name", "arguments"):
                yield f"{name}.tool_calls.{number}.tool_call.function.{field}", call["function"][field]


def trial_span(run_id: str, trial: Trial, start: float, end: float) -> Span:
    case, ending = trial.case, trial.transcript.ending
    about = {"run": run_id, "case": case.id, "variant": trial.variant, "repeat": trial.repeat}
    attributes = {
        "input.value": "\n\n".join(turn.input for turn in trial.transcript.exchanges or case.turns),
        "output.value": trial.reply,
        "metadata": about | {"category": case.category, "origin": case.origin, "outcome": trial.outcome.value},
        "tag.tags": list(case.tags) or None,
    }
    return Span(TRIAL_SPAN, "EVALUATOR", start, end, attributes, ending.detail if ending else None)


def turn_spans(trial: Trial, start: float) -> Iterator[Span]:
    """For an agent whose own model calls are out of sight. When it called a tool is not known."""
    for exchange in trial.transcript.exchanges:
        end, ending = start + (exchange.latency_ms or 0) / 1000, exchange.ending
        said = {"input.value": exchange.input, "output.value": exchange.reply}
        yield Span("agent", "AGENT", start, end, said, ending.detail if ending else None)
        for call in (event for event in exchange.events if isinstance(event, ToolCall)):
            used = {"tool.name": call.name, "input.value": call.arguments and as_text(call.arguments)}
            yield Span(call.name, "TOOL", end, end, used | {"output.value": call.result})
        start = end


def verdict_annotations(span_id: str, verdicts: Sequence[Verdict]) -> Iterator[Json]:
    """Annotations of one name overwrite each other unless their identifiers differ."""
    for number, verdict in enumerate(verdicts, 1):
        score = SCORES.get(verdict.outcome) if verdict.score is None else verdict.score
        about = {"check": verdict.check, "target": verdict.target, "turn": verdict.turn}
        yield {
            "span_id": span_id,
            "name": ANNOTATION,
            "identifier": f"{number}:{verdict.check}",
            "annotator_kind": "LLM" if any(each.kind == "judge" for each in verdict.evidence) else "CODE",
            "result": {"label": LABELS[verdict.outcome], "score": score, "explanation": verdict.reason},
            "metadata": about | {"failure_mode": verdict.failure_mode, "cause": verdict.cause},
        }


class Spans(Struct, frozen=True, tag="spans"):
    project: str
    spans: list[Json]
    annotations: list[Json] = []


class CommandTrace(Struct, frozen=True, tag="sitting"):
    """One command's work on a run, which is one trace. The rest is read from the store when it is sent."""

    project: str
    dataset: str
    trace_id: str
    run: str
    lab: str
    start: float


Entry = Spans | CommandTrace
read_entry = msgspec.json.Decoder(Entry).decode
