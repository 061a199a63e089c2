"""Keeps a call to a model of known price within a limit on cost, by capping its reply at what was set aside."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Usage
from qalab.runtime.balance import Claim
from qalab.runtime.calls import Caller

T = TypeVar("T")

SMALLEST_CAP = 256
"""No server's own cap on a reply is this low, so a shorter reply that is "cut off" was broken off by the provider."""


class Tokens(NamedTuple):
    """What a reply shows of its size. It `is_cut_off` at some cap. One that `is_broken` off never gave its `usage`."""

    usage: Usage | None
    is_cut_off: bool = False
    is_broken: bool = False

    def fills(self, cap: int) -> bool:
        """Whether this cap, and not a lower one of the server's, can have cut it off. Servers count unevenly."""
        written = self.usage.output_tokens if self.usage else None
        return self.is_cut_off and (written is None or written >= 0.9 * cap)


class PricedCall(Struct, Generic[T], frozen=True):
    """A call that costs at most `reading` dollars, and `a_token` for each token of its reply.

    `attempt` makes it with a cap, or with None as it is. `own_cap` is the one that it has already. `discard` is given
    a reply that was paid for and cannot be used.
    """

    reading: float
    a_token: float
    own_cap: int | None
    attempt: Callable[[int | None], Awaitable[T]]
    tokens: Callable[[T], Tokens]
    discard: Callable[[T], None]


class Capper:
    """Of one model. A reply that has no cap gets `first_cap`. One that fills it is asked for again, with a higher."""

    def __init__(self, caller: Caller, first_cap: int) -> None:
        self._caller = caller
        self._our_cap: int | None = first_cap
        self._longest_reply = 1

    async def call(self, call: PricedCall[T]) -> tuple[T, float]:
        """As `Caller.call`."""
        reading, a_token, own_cap = call.reading, call.a_token, call.own_cap
        if not a_token:
            return await self._send(call, Claim(reading, reading), lambda: None)
        while cap := own_cap or self._our_cap:
            if (answer := await self._capped(call, cap)) is None:
                break
            if own_cap or not call.tokens(answer[0]).fills(cap):
                return answer
            self._our_cap = self._our_cap and max(self._our_cap, 4 * cap)
            call.discard(answer[0])
        most = reading + a_token * own_cap if own_cap else None
        answer = await self._send(call, Claim(most or reading + a_token * self._longest_reply, most), lambda: None)
        if not own_cap:  # Only now is the cap to blame for the refusal.
            self._our_cap = None
        return answer

    async def _capped(self, call: PricedCall[T], cap: int) -> tuple[T, float] | None:
        """With the reply capped at what the budget can pay for. None if the server may have refused that cap.

        A reply that the budget cut off is not the model's answer, so it stops the run instead.
        """
        reading, a_token = call.reading, call.a_token
        claim = Claim(reading + a_token * min(self._longest_reply, cap), reading + a_token * cap)

        def paid_for() -> int:
            return int((claim.granted - reading) / a_token + 1e-6)

        try:
            reply, seconds = await self._send(call, claim, paid_for)
        except Fault as fault:
            if fault.cause is not Cause.BAD_REQUEST or (call.own_cap and paid_for() == cap):
                raise
            if paid_for() >= SMALLEST_CAP:
                return None
        else:
            tokens = call.tokens(reply)
            self._longest_reply = max(self._longest_reply, (tokens.usage and tokens.usage.output_tokens) or 0)
            if paid_for() == cap or not tokens.fills(paid_for()):
                return reply, seconds
            call.discard(reply)
        self._caller.runtime.budget.halt_for_cost()
        raise Fault(Cause.BUDGET_SPENT, "what was left of the limit on cost could not pay for a whole reply")

    async def _send(self, call: PricedCall[T], claim: Claim, cap: Callable[[], int | None]) -> tuple[T, float]:
        def cost(reply: T) -> float | None:
            usage, _, is_broken = call.tokens(reply)
            if is_broken:
                return claim.granted
            return usage.cost_usd if usage else None

        return await self._caller.call(lambda: call.attempt(cap()), cost, claim)
