"""What is left of a run's limits. It does no I/O, so that a run here and a ledger of workers keep the same rules."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field
from math import isqrt


@dataclass
class Claim:
    """What one call asks of a limit on cost, in dollars.

    A model's call can cost at `most` so much, and can be cut down to cost as little as `least`. With no `most`, as for
    a live agent's turn, nobody knows. `granted` is what was set aside for it.
    """

    least: float = 0.0
    most: float | None = None
    granted: float = 0.0
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass
class Bill:
    """The `dollars` to deduct for the call of a `claim`. `cost` is that call's whole cost, where it is known."""

    claim: Claim
    dollars: float
    cost: float | None


@dataclass
class Balance:
    """`held` has the claims of the calls in flight.

    `highest_cost` is the highest cost of a call that had no known most. `bounded` and `unbounded` count the calls of
    either kind that have cost about what was expected, since one cost much more.
    """

    calls_left: int | None = None
    dollars_left: float | None = None
    held: dict[str, Claim] = field(default_factory=dict)
    highest_cost: float | None = None
    bounded: int = 0
    unbounded: int = 0

    @property
    def width(self) -> int:
        """How many calls of unknown cost may be in flight: one more for every two rounds without a surprise."""
        return max(isqrt(self.unbounded), 1)

    def hold(self, claim: Claim) -> float | None:
        """Set money aside for a call, and return how much. None when it must wait, or cannot be paid for."""
        assert self.dollars_left is not None
        free = self.dollars_left - sum(each.granted for each in self.held.values())
        alike = sum((each.most is None) == (claim.most is None) for each in self.held.values())
        if claim.most is None:
            amount, width = max(claim.least, self.highest_cost or 0), self.width
        else:
            # It is cut down only when no other call could still leave it more. A server may ignore the cap on a reply,
            # so these calls widen too, but double with each round.
            amount, width = claim.most if self.held else max(min(claim.most, free), claim.least), self.bounded + 1
        if alike >= width or amount > free + 1e-12:
            return None
        claim.granted, self.held[claim.id] = amount, claim
        return amount

    def pay(self, bill: Bill) -> None:
        assert self.dollars_left is not None
        claim, cost = bill.claim, bill.cost
        self.held.pop(claim.id, None)
        self.dollars_left -= bill.dollars
        if cost is not None and claim.most is not None:
            self.bounded = self.bounded + 1 if cost <= claim.granted else 0
        elif cost is not None:
            self.unbounded = self.unbounded + 1 if cost <= 2 * (self.highest_cost or 0) else 1
            self.highest_cost = max(self.highest_cost or 0, cost)
