"""What a suite says of traces: where a live target's go, and the file of a recorded case's."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from qalab.config import plugins
from qalab.config.documents import Node
from qalab.config.files import is_file, read_text
from qalab.core.errors import Cause, ConfigError, unknown
from qalab.core.transcript import Evidence, Message, Transcript
from qalab.messages.turns import from_response
from qalab.observers.base import Matching
from qalab.traces.formats import parse_file
from qalab.traces.reading import read_transcript

MAX_TRACE_BYTES = 256 * 1024**2


def read_traces(node: Node, kind: str) -> dict[str, Any]:
    """`kind` is the target's."""
    if kind in ("model", "recorded"):
        raise node.error(f"traces: a {kind} target runs no agent to trace. A recorded case names its file as 'trace'")
    sources, shared = plugins.names("observer"), Matching.__pydantic_fields__
    if isinstance(node.value, str):
        node = node.holding({node.value: None})
    for key in node.value if isinstance(node.value, dict) else ():
        if key not in sources and key not in shared:
            raise node.child(key).error(f"traces: {unknown('key', key, [*sources, *shared])}")
    named = [key for key in node.value if key in sources] if isinstance(node.value, dict) else []
    if not named:
        raise node.error(f"traces: say where they go: {', '.join(sorted(sources))}")
    if len(named) > 1:
        raise node.child(named[1]).error(f"traces come from one place, but here are {' and '.join(named)}")
    source = node.child(named[0])
    config = source.fill(plugins.load("observer", named[0]), {} if source.value is None else source.value)
    matching = node.fill(Matching, {key: value for key, value in node.value.items() if key in shared})
    return {named[0]: config.model_dump(mode="json", exclude_defaults=True)} | matching.model_dump(exclude_none=True)


def read_recording(node: Node, inputs: list[str], response: str | None) -> Transcript:
    """`node` holds the path. The case's `inputs` serve where the trace has none, and its `response` is the reply."""
    path = node.file.parent / str(node.value)
    if not is_file(path):
        raise node.error(f"no such trace file: {node.value}")
    try:
        spans = parse_file(read_text(path, "trace file", MAX_TRACE_BYTES))
    except ConfigError:
        raise
    except ValueError as error:
        raise ConfigError(str(error), path) from None
    exchanges = list(read_transcript(spans).exchanges)
    for index, text in enumerate(inputs[: len(exchanges)]):
        exchanges[index] = replace(exchanges[index], input=exchanges[index].input or text)
    if response is not None:
        last, (given,) = exchanges[-1], from_response("", response).exchanges
        # The trace may show that the model never finished these words.
        gap = given.gaps.get(Evidence.REPLY) or last.gaps.get(Evidence.REPLY)
        is_whole = gap is None or gap.cause is Cause.UNSEEN
        exchanges[-1] = replace(
            last,
            events=(*(event for event in last.events if not isinstance(event, Message)), *given.events),
            whole=last.whole | {Evidence.REPLY} if is_whole else last.whole - {Evidence.REPLY},
            gaps=last.gaps | given.gaps,
        )
    return Transcript(tuple(exchanges))
