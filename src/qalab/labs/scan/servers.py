"""Reads a window of time from trace servers."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Protocol, cast

from qalab.config import plugins
from qalab.config.documents import Node
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.plurals import plural
from qalab.labs.scan.collection import Collection
from qalab.labs.scan.options import ScanOptions
from qalab.labs.scan.records import Unread
from qalab.labs.scan.times import Window
from qalab.reports.progress import SECONDS_BETWEEN_LINES
from qalab.runtime.context import Runtime
from qalab.traces.span import Span

MARGIN = 3600
"""Seconds that are read on either side, so that a conversation which crosses the window's edge is whole."""


class Listing(Protocol):
    """A trace server that can list a window of time."""

    def between(self, start: float, end: float) -> AsyncIterator[list[Span]]:
        """Its spans, some at a time. Raises Fault."""


async def read_server(
    name: str, options: ScanOptions, window: Window, collection: Collection, runtime: Runtime
) -> None:
    """Raises ConnectionError if it gives nothing at all."""
    settings = {"url": getattr(options, name)}
    if name == "phoenix" and options.project:
        settings["project"] = options.project
    config = Node(settings, Path(f"--{name}")).fill(plugins.load("observer", name))
    server, told = cast(Listing, await config.open(runtime)), time.monotonic()
    start, end = (window.start or 0) - MARGIN, min((window.end or time.time()) + MARGIN, time.time())
    traces: set[str] = set()
    try:
        async for spans in server.between(start, end):
            collection.add_spans(spans, name.title())
            traces.update(span.trace_id for span in spans)
            if time.monotonic() - told > SECONDS_BETWEEN_LINES:
                told = time.monotonic()
                runtime.say(f"Reading: {plural(len(traces), 'trace')} so far from {name.title()}.")
    except Fault as fault:
        detail = runtime.redactor.text(fault.detail)
        if not traces:
            error = ConfigError if fault.cause in (Cause.BAD_KEY, Cause.BAD_REQUEST) else ConnectionError
            raise error(detail) from None
        # Any conversation may have spans in the part that was not read.
        collection.distrust(traces)
        collection.add(Unread(name.title(), None, f"the rest of the window could not be read: {detail}"))
