"""The loop that betters a text: assess it, say in writing what is wrong, ask for others, and keep the best."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from enum import StrEnum
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

C = TypeVar("C")
R = TypeVar("R")


class Attempt(Struct, Generic[C, R], frozen=True):
    """A candidate once assessed. A `score` of None is inconclusive, and empty `feedback` means nothing is wrong."""

    candidate: C
    result: R
    score: float | None
    feedback: str


class Reviser(Protocol[C, R]):
    async def revise(self, best: Attempt[C, R], tried: Sequence[Attempt[C, R]]) -> Sequence[C]:
        """Other candidates, in the light of the feedback; none when it has none to give, or its model fails."""


class Stop(StrEnum):
    """Why a search ended."""

    ACCEPTED = "accepted"
    INCONCLUSIVE = "inconclusive"
    NO_PROPOSAL = "no_proposal"
    ROUNDS = "rounds"
    BUDGET = "budget"


class Refinement(Struct, Generic[C, R], frozen=True):
    """`attempts` are in order, the first candidate's first."""

    best: Attempt[C, R]
    attempts: tuple[Attempt[C, R], ...]
    stop: Stop


async def refine(
    first: C,
    assess: Callable[[C], Awaitable[Attempt[C, R]]],
    reviser: Reviser[C, R],
    *,
    rounds: int,
    affordable: Callable[[], bool] = lambda: True,
) -> Refinement[C, R]:
    """Revise up to `rounds` times, while another assessment is `affordable`. No candidate is assessed twice.

    The earlier of two equal scores stays the best, unless only the later has nothing wrong with it.
    """
    attempts = [await assess(first)]

    def best() -> Attempt[C, R]:
        return max(attempts, key=lambda each: (each.score is not None, each.score or 0, not each.feedback))

    def ended(stop: Stop) -> Refinement[C, R]:
        return Refinement(best(), tuple(attempts), stop)

    if attempts[0].score is None:
        return ended(Stop.INCONCLUSIVE)
    for _ in range(rounds):
        if not best().feedback:
            break
        if not affordable():
            return ended(Stop.BUDGET)
        count = len(attempts)
        for candidate in await reviser.revise(best(), tuple(attempts)):
            if any(candidate == each.candidate for each in attempts):
                continue
            if not affordable():
                return ended(Stop.BUDGET)
            attempts.append(await assess(candidate))
        if len(attempts) == count:
            return ended(Stop.NO_PROPOSAL)
    return ended(Stop.ROUNDS if best().feedback else Stop.ACCEPTED)
