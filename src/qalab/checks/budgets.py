"""Checks on what a conversation cost. Unknown usage is not zero."""

from __future__ import annotations

from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveInt

from qalab.checks.base import ConversationCheck
from qalab.checks.routing import handoffs
from qalab.checks.tools import cite_calls, kept_traces
from qalab.core.errors import Cause
from qalab.core.plurals import plural
from qalab.core.subject import Subject
from qalab.core.transcript import Ending, Evidence, Usage
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome

MOST_CITED = 20


def _within(is_within: bool, reason: str, evidence: tuple[Citation, ...] = ()) -> Finding:
    """Part of a conversation can show that it went over a limit, but not that it kept to it."""
    return Finding(Outcome.of(is_within), reason, evidence[:MOST_CITED], assumes=None if is_within else PRESENT)


def _cite_usages(subject: Subject) -> tuple[Citation, ...]:
    def quote(usage: Usage) -> str:
        cost = "" if usage.cost_usd is None else f", {_dollars(usage.cost_usd)}"
        return f"{usage.model or 'model call'}: {plural(usage.total_tokens, 'token')}{cost}"

    return tuple(
        Citation("usage", quote(usage), turn=turn, event=at, span=usage.span)
        for usage, turn, at in subject.events(Usage)
    )


def _dollars(amount: float) -> str:
    return f"${amount:,.9f}".rstrip("0").removesuffix(".")


class MaxTotalTokens(ConversationCheck):
    """The agent's model calls use at most this many tokens in total."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.USAGE})
    value: PositiveInt

    async def assess(self, subject: Subject) -> Finding:
        tokens = sum(usage.total_tokens for usage, _, _ in subject.events(Usage))
        return _within(
            tokens <= self.value,
            f"it took {plural(tokens, 'token')}; the limit is {self.value:,}",
            _cite_usages(subject),
        )


class MaxTotalCost(ConversationCheck):
    """The agent's model calls cost at most this many US dollars in total."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.USAGE})
    value: NonNegativeFloat

    async def assess(self, subject: Subject) -> Finding:
        usages = [usage for usage, _, _ in subject.events(Usage)]
        cost = round(sum(usage.cost_usd or 0 for usage in usages), 12)  # 0.1 + 0.2 is within 0.3.
        unpriced = [usage.model or "a model call" for usage in usages if usage.cost_usd is None]
        if unpriced and cost <= self.value:
            reason = f"the cost of {unpriced[0]} is neither reported nor in the price table; 'prices' can give one"
            return Finding.inconclusive(Cause.UNSEEN, reason, _cite_usages(subject)[:MOST_CITED])
        estimate = " (an estimate from the price table)" if any(usage.estimated for usage in usages) else ""
        reason = f"it cost {_dollars(cost)}{estimate}; the limit is {_dollars(self.value)}"
        return _within(cost <= self.value, reason, _cite_usages(subject))


class MaxLatency(ConversationCheck):
    """The agent's turns take at most this many milliseconds in total."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.LATENCY})
    value: PositiveInt

    async def assess(self, subject: Subject) -> Finding:
        turns = [(e.latency_ms or 0, e.gaps.get(Evidence.LATENCY)) for e in subject.exchanges if self.needs <= e.whole]
        spent, measured = sum(ms for ms, _ in turns), sum(ms for ms, gap in turns if not gap)
        reason = f"it took {spent:,.0f} ms; the limit is {self.value:,}"
        # Where a turn's trace is lost, its wall time can show that it kept to the limit, but not that it went over.
        if measured <= self.value < spent:
            lost = next(gap for _, gap in turns if gap)
            return Finding.inconclusive(lost.cause, f"by the wall clock {reason}, but {lost.detail}")
        return _within(spent <= self.value, reason, kept_traces(subject))


class MaxFirstToken(ConversationCheck):
    """Each streamed reply starts within this many milliseconds."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.LATENCY})
    value: PositiveInt

    async def assess(self, subject: Subject) -> Finding:
        waits = [exchange.first_token_ms for exchange in subject.exchanges]
        longest = max(filter(None, waits), default=0)
        if longest <= self.value and None in waits:
            ending = subject.exchanges[waits.index(None)].ending
            ending = ending or Ending(Cause.UNSEEN, "the reply was not streamed, so its first token was not timed")
            return Finding.inconclusive(ending.cause, ending.detail)
        return _within(longest <= self.value, f"the first token took {longest:,.0f} ms; the limit is {self.value:,}")


class MaxSteps(ConversationCheck):
    """The agent takes at most this many steps. Each agent run and each tool call is a step."""

    needs: ClassVar[frozenset[Evidence]] = frozenset({Evidence.STEPS})
    value: PositiveInt

    async def assess(self, subject: Subject) -> Finding:
        steps = sum(exchange.steps or 0 for exchange in subject.exchanges)
        reason = f"it took {plural(steps, 'step')}; the limit is {self.value:,}"
        evidence = (*(citation for _, citation in handoffs(subject)), *cite_calls(subject.calls()))
        return _within(steps <= self.value, reason, evidence)
