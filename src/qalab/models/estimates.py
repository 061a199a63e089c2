"""Prices the tokens that a trace gives no cost for."""

from __future__ import annotations

import re

from msgspec.structs import replace

from qalab.core.transcript import Event, Exchange, Usage
from qalab.models.prices import Meter
from qalab.runtime.context import Runtime

_SELLER = re.compile(r"^(?:.*/)?(?:[a-z]+\.){0,2}")
"""What gateways put before a model's name, as in bedrock/us.anthropic.claude-haiku-4-5."""


class Estimator:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._meters: dict[str, Meter] = {}

    def priced(self, exchange: Exchange) -> Exchange:
        if not any(isinstance(event, Usage) for event in exchange.events):
            return exchange
        return replace(exchange, events=tuple(map(self._priced, exchange.events)))

    def _priced(self, event: Event) -> Event:
        if not isinstance(event, Usage) or event.cost_usd is not None or not event.model:
            return event
        cost = self._meter(event.model).priced(event, event.cache_read, event.cache_write).cost_usd
        if cost is None:
            return event
        self._runtime.note("Where a trace gives no cost, it is estimated from the price table.")
        return replace(event, cost_usd=cost, estimated=True)

    def _meter(self, model: str) -> Meter:
        if model not in self._meters:
            meter = Meter(f"traced:{model}", self._runtime)
            self._meters[model] = meter if meter.tariff else Meter(f"traced:{_SELLER.sub('', model)}", self._runtime)
        return self._meters[model]
