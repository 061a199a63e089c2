"""The requests round a turn: those that come before it is sent, and those that wait for its answer."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeVar

from qalab.core.errors import Fault
from qalab.runtime.calls import PASSING

T = TypeVar("T")

SHORTEST_PAUSE, LONGEST_PAUSE = 0.25, 2.0


@contextmanager
def before_sending(doing: str) -> Iterator[None]:
    """The agent has not got the turn yet, so a fault here may always be tried again."""
    try:
        yield
    except Fault as fault:
        raise Fault(fault.cause, f"{doing}: {fault.detail}", fault.retry_after, sent=False) from None


async def poll(look: Callable[[], Awaitable[T | None]], log: logging.Logger) -> T:
    """Look until there is an answer, or the turn's deadline ends it. A passing fault costs a look, not the turn."""
    started, troubles = monotonic(), 0
    while True:
        asked_pause = 0.0
        try:
            if (found := await look()) is not None:
                return found
            troubles = 0
        except Fault as fault:
            if fault.cause not in PASSING:
                raise Fault(fault.cause, f"while waiting for the answer: {fault.detail}") from None
            log.info("while waiting for the agent's answer: %s", fault)
            asked_pause, troubles = fault.retry_after or 0, troubles + 1
        # A tenth of the time so far, so that the pause adds little to the latency that is measured.
        pause = max((monotonic() - started) / 10, SHORTEST_PAUSE * (1 + troubles))
        await asyncio.sleep(max(min(pause, LONGEST_PAUSE), asked_pause))
