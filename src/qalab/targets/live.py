"""What all live agents share, as against a bare model: they may keep state and act, so a turn is sent once."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace

from pydantic import Field

from qalab.core.errors import Fault
from qalab.core.transcript import Ending, Evidence, Exchange, Usage
from qalab.runtime.calls import Caller
from qalab.targets.base import TargetConfig


class LiveConfig(TargetConfig):
    resend: bool = Field(False, description="Whether a turn may be sent again after a passing fault.")


async def take_turn(caller: Caller, text: str, attempt: Callable[[], Awaitable[Exchange]]) -> Exchange:
    """One turn under the run's limits, with its latency. An attempt's Fault becomes the exchange's ending."""
    try:
        exchange, seconds = await caller.call(attempt, _cost)
    except Fault as fault:
        return Exchange(text, ending=Ending(fault.cause, fault.detail))
    whole = exchange.whole if exchange.ending else exchange.whole | {Evidence.LATENCY}
    return replace(exchange, whole=whole, latency_ms=round(seconds * 1000, 1))


def _cost(exchange: Exchange) -> float | None:
    costs = [event.cost_usd for event in exchange.events if isinstance(event, Usage)]
    return None if not costs or None in costs else sum(filter(None, costs))
