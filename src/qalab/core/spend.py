"""What calls cost. Unknown is never written as zero."""

from __future__ import annotations

from typing import TypeVar

from msgspec import Struct

from qalab.core.transcript import Transcript, Usage

N = TypeVar("N", int, float)


class Spend(Struct, frozen=True):
    """What a number of `calls` cost.

    `tokens` and `cost_usd` add up what is known; `unmetered` and `unpriced` count the calls that they leave out.
    `cached` counts answers that were read from the cache or from a recording, and cost nothing.
    """

    calls: int = 0
    tokens: int | None = None
    cost_usd: float | None = None
    unmetered: int = 0
    unpriced: int = 0
    cached: int = 0

    def __add__(self, other: Spend) -> Spend:
        return Spend(
            calls=self.calls + other.calls,
            tokens=_sum(self.tokens, other.tokens),
            cost_usd=_sum(self.cost_usd, other.cost_usd),
            unmetered=self.unmetered + other.unmetered,
            unpriced=self.unpriced + other.unpriced,
            cached=self.cached + other.cached,
        )


def _sum(first: N | None, second: N | None) -> N | None:
    return second if first is None else first if second is None else first + second


def spend_of_call(usage: Usage | None) -> Spend:
    if usage is None:
        return Spend(1, unmetered=1, unpriced=1)
    return Spend(1, usage.total_tokens, usage.cost_usd, unpriced=int(usage.cost_usd is None))


def spend_of_transcript(transcript: Transcript) -> Spend:
    """The agent's answered calls. A turn that reports no usage counts as one."""
    calls: list[Spend] = []
    for exchange in transcript.exchanges:
        metered = [spend_of_call(event) for event in exchange.events if isinstance(event, Usage)]
        if exchange.replayed:
            calls += [Spend(cached=sum(exchange.replayed)), *_paid(metered, exchange.replayed)]
        else:
            calls += metered or ([spend_of_call(None)] if exchange.latency_ms is not None else [])
    return sum(calls[1:], calls[0]) if calls else Spend()


def _paid(metered: list[Spend], replayed: tuple[bool, ...]) -> list[Spend]:
    if len(metered) != len(replayed):  # Nothing says which of the calls these are.
        return [spend_of_call(None)] * replayed.count(False)
    return [spend for spend, is_replayed in zip(metered, replayed, strict=True) if not is_replayed]
