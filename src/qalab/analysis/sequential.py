"""Tests that stay valid however often they are looked at.

Each bets, case by case, against its null hypothesis. Where that holds, the chance that the stake ever grows
twentyfold is at most one in twenty (Ville's inequality). Bets of several sizes are averaged.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import exp, log, log1p

from qalab.analysis.paired import ALPHA, Conclusion, Paired, cases_to_settle, without_cases
from qalab.core.codec import digest
from qalab.core.verdict import Outcome

BETS = (0.1, 0.2, 0.35, 0.5, 0.8)
_BOTH_WAYS = (*BETS, *(-bet for bet in BETS))
_HALVINGS = 14
_PRICE_OF_LOOKING = 10
"""The bets need about as many cases as a fixed test at a level this many times stricter."""


def _log_mean(logs: Sequence[float]) -> float:
    top = max(logs)
    return top + log(sum(exp(each - top) for each in logs) / len(logs))


def sequential_test(differences: Iterable[Fraction], alpha: float = ALPHA) -> Paired:
    """Reads differences in the order in which their cases were drawn, and no further than the first that decides."""
    stakes, best, values = [0.0] * len(_BOTH_WAYS), 0.0, list[float]()
    for value in map(float, differences):
        values.append(value)
        if value:
            stakes = [stake + log1p(bet * value) for stake, bet in zip(stakes, _BOTH_WAYS, strict=True)]
            if (best := max(best, _log_mean(stakes))) >= -log(alpha):
                break
    if not values:
        return without_cases("sequential", alpha)
    delta, decided = sum(values) / len(values), best >= -log(alpha)
    conclusion: Conclusion = "no_detectable_change" if not decided else "better" if delta > 0 else "worse"
    counts = len(values), sum(value > 0 for value in values), sum(value < 0 for value in values)
    more, change = (None, None) if decided else cases_to_settle(values, alpha / _PRICE_OF_LOOKING)
    return Paired(delta, *_interval(values, alpha), exp(-best), conclusion, *counts, "sequential", alpha, more, change)


def draw_order(case: str) -> str:
    """As good as random, and fixed by the id alone, so that a run can resume."""
    return digest(case)


def _interval(values: Sequence[float], alpha: float) -> tuple[float, float]:
    """Every true difference that the same bets have not ruled out."""
    counts, delta = Counter(values), sum(values) / len(values)

    def is_plausible(mean: float) -> bool:
        scale = 1 + abs(mean)  # No bet may be able to lose everything.
        stakes = [sum(n * log1p(bet * (value - mean) / scale) for value, n in counts.items()) for bet in _BOTH_WAYS]
        return _log_mean(stakes) < -log(alpha)

    def edge(outside: float) -> float:
        inside = delta
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_plausible(middle) else (inside, middle)
        return outside

    low, high = edge(-1), edge(1)
    if is_plausible(0):
        return low, high
    return (max(low, 0.0), high) if delta > 0 else (low, min(high, 0.0))


def sequential_rate(
    shares: Iterable[tuple[float, float]],
    population: int,
    needed: float,
    known: tuple[float, float] = (0, 0),
    alpha: float = ALPHA,
) -> Outcome:
    """Whether the shares of all `population` cases will add up to `needed`, from some drawn at random.

    Each case gives its share of passes twice: with its inconclusive trials as fails, and as passes. `known` is
    the same two sums for any further cases, which were not drawn by chance.
    """
    for_it, against = [0.0] * len(BETS), [0.0] * len(BETS)
    least, most = known
    for drawn, (low, high) in enumerate(shares):
        # What the cases not yet drawn would have to average, for the total to be just what is needed.
        to_reach, to_miss = ((needed - total) / (population - drawn) for total in (least, most))
        if 0 < to_reach < 1:
            for_it = [stake + log1p(bet * (low / to_reach - 1)) for stake, bet in zip(for_it, BETS, strict=True)]
        if 0 < to_miss < 1:
            shortfall = (to_miss - high) / (1 - to_miss)
            against = [stake + log1p(bet * shortfall) for stake, bet in zip(against, BETS, strict=True)]
        least, most = least + low, most + high
        if least >= needed or _log_mean(for_it) >= -log(alpha):
            return Outcome.PASS
        if _log_mean(against) >= -log(alpha):
            return Outcome.FAIL
    return Outcome.INCONCLUSIVE
