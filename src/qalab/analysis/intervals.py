"""Rates with honest intervals. The case is the unit: its repeats are not independent."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb, sqrt

from msgspec import Struct

Z_95 = 1.959963984540054
CAUTION = 1.25
"""Cases' worth of doubt about the spread between cases. More widens the interval, and less lets it miss too often."""

Tally = tuple[int, int]
"""One case's passes and decided trials."""


class Rate(Struct, frozen=True):
    value: float
    low: float
    high: float


def wilson(share: float, size: float) -> Rate:
    """Wilson's score interval at 95%. `size` may be an effective sample size."""
    weight = Z_95**2 / size
    centre = (share + weight / 2) / (1 + weight)
    margin = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return Rate(share, 0.0 if share == 0 else centre - margin, 1.0 if share == 1 else centre + margin)


def effective_size(tallies: Sequence[Tally]) -> float:
    """How many independent trials the cases are worth: between their number and that of their trials."""
    cases, trials = len(tallies), sum(decided for _, decided in tallies)
    share = sum(passes for passes, _ in tallies) / trials
    if cases in (1, trials) or share in (0, 1):
        return cases
    variance = sum((passes - share * decided) ** 2 for passes, decided in tallies) / trials**2 * cases / (cases - 1)
    # The spread is known only from the cases that show the rarer outcome, and a few of those tend to understate it.
    telling = min(sum(passes > 0 for passes, _ in tallies), sum(passes < decided for passes, decided in tallies))
    variance *= 1 + CAUTION / telling
    return trials if variance == 0 else min(max(share * (1 - share) / variance, cases), trials)


def is_most(part: float, whole: float) -> bool:
    return part > whole / 2


def pass_rate(tallies: Sequence[Tally], inconclusive: int = 0, unjudged: int = 0) -> Rate | None:
    """The share of decided trials that passed. It is None when there are none, or most trials are `inconclusive`.

    The few that are then decided are unlike the rest: a broken judge, for one, undoes passes and leaves fails.
    So it is None too when more trials are `unjudged`, because the judge gave no answer, than passed.
    """
    decided = [tally for tally in tallies if tally[1]]
    trials = sum(count for _, count in decided)
    passed = sum(passes for passes, _ in decided)
    if not trials or is_most(inconclusive, trials + inconclusive) or unjudged > passed:
        return None
    return wilson(passed / trials, effective_size(decided))


def pass_k(tallies: Sequence[Tally]) -> dict[str, float]:
    """For each k, the chance that k repeats of a case all pass, over the cases with k decided repeats."""
    chances = {}
    for k in range(1, max((decided for _, decided in tallies), default=0) + 1):
        each = [comb(passes, k) / comb(decided, k) for passes, decided in tallies if decided >= k]
        chances[str(k)] = sum(each) / len(each)
    return chances
