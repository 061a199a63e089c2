"""Checks on what a conversation cost. Unknown usage is not zero."""

from __future__ import annotations

from typing import ClassVar

from pydantic import PositiveInt

from qalab.checks.base import BaseCheck
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence, Usage
from qalab.core.verdict import PRESENT, Finding, Outcome


def _within(spent: float, limit: float, unit: str) -> Finding:
    reason = f"it took {spent:,.0f} {unit}; the limit is {limit:,}"
    return Finding(Outcome.PASS, reason) if spent <= limit else Finding(Outcome.FAIL, reason, assumes=PRESENT)


class MaxTotalTokens(BaseCheck):
    """The agent's model calls use at most so many tokens in all."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.USAGE})
    last_turn_only: ClassVar[bool] = False
    value: PositiveInt

    async def assess(self, subject: Subject) -> Finding:
        events = (event for exchange in subject.exchanges for event in exchange.events)
        return _within(sum(event.total_tokens for event in events if isinstance(event, Usage)), self.value, "tokens")


class MaxLatency(BaseCheck):
    """The agent's turns take at most so many milliseconds in all."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.LATENCY})
    last_turn_only: ClassVar[bool] = False
    value: PositiveInt

    async def assess(self, subject: Subject) -> Finding:
        measured = (exchange.latency_ms or 0 for exchange in subject.exchanges if Evidence.LATENCY in exchange.whole)
        return _within(sum(measured), self.value, "ms")
