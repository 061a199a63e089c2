"""The two kinds of entry in the outbox."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from qalab.phoenix.spans import Json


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
