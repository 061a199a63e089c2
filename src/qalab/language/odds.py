"""How much likelier a calculation is to give one amount than to give its neighbours.

Enough steps on enough figures give any number, so it means little that some calculation gives this one. Instead, each
operand has a weight, each calculation has the product of its operands' weights, and each value has the sum of its
calculations'. A right amount is heavier than those round it. A wrong one is lighter, since the right one is among them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from heapq import nlargest
from itertools import accumulate
from math import isclose
from operator import itemgetter
from statistics import fmean

from qalab.language.quantities import Quantity

Weights = dict[float, float]
_Ranked = list[tuple[float, float]]

FURTHER = 0.05
"""What each step of arithmetic after the first leaves of a weight."""
MADE_UP = 0.004
"""The weight of all that an agent might make up near an amount."""
ROUNDED = 0.2
"""How often a result is rounded with no word such as "about"."""
_NEIGHBOURS, _WIDTH, _NARROW = 8, 32, 10


def odds_by_depth(figure: Quantity, terms: Weights, factors: Weights, stated: Collection[float]) -> Iterator[float]:
    """The odds for it after one step, two and three. It is no slip for a value that the reply has `stated`."""
    if not terms:
        yield 0
        return
    terms, factors = _shares(terms), _shares(dict(_heaviest(factors, _WIDTH)))
    # Most amounts are right, and among few figures a wrong one is seldom hit at all.
    # An amount of one digit has too few neighbours to stand out from.
    trust = min(max((90 / len(terms)) ** 1.5, 10 * figure.step / figure.value, 0.5), 30)
    values, newest, last_terms = dict(terms), terms, _heaviest(terms, 2 * _WIDTH)
    is_precise = figure.value >= 1000 * figure.roundness  # Three steps give any amount that has fewer digits.
    for width in (_WIDTH, _NARROW, 0) if is_precise else (_WIDTH, 0):
        yield trust * _Results(values, last_terms, factors).odds(figure, stated)
        newest = _step(_heaviest(newest, _WIDTH), _heaviest(terms, width), _heaviest(factors, width))
        for value, weight in newest.items():
            values[value] = values.get(value, 0) + weight
        last_terms = _heaviest(values, 2 * _WIDTH)


def _shares(weights: Weights) -> Weights:
    """They add up to less than 1, since the operand may be none of them."""
    total = sum(weights.values()) + 0.2
    return {value: weight / total for value, weight in weights.items()}


def _heaviest(weights: Weights, count: int) -> _Ranked:
    return nlargest(count, weights.items(), key=itemgetter(1))


def _step(starts: _Ranked, terms: _Ranked, factors: _Ranked) -> Weights:
    results = defaultdict[float, float](float)
    for start, weight in starts:
        for term, other in terms:
            if term != start:
                results[start + term] += weight * other * FURTHER
                results[abs(start - term)] += weight * other * FURTHER
        for factor, other in factors:
            if not isclose(start * factor, 1):  # A figure divided by itself is no result.
                results[start * factor] += weight * other * FURTHER
    return results


class _Results:
    """Some values, and all that one more step gives. That step is taken backwards, from the result."""

    def __init__(self, values: Weights, terms: _Ranked, factors: Weights) -> None:
        self._values, self._terms, self._factors = sorted(values), terms, factors
        self._below = [0, *accumulate(map(values.__getitem__, self._values))]

    def odds(self, figure: Quantity, stated: Collection[float]) -> float:
        low, high = figure.neighbourhood
        exact = min(figure.step, 0.01) * 0.51
        others = [each for each in stated if low < each < high and each != figure.value]
        near = self._weight(low, high) - sum(self._weight(each - exact, each + exact) for each in others)
        # A round amount is held against those that are as round, since round operands give round results.
        places = (figure.value + figure.roundness * at for at in range(-_NEIGHBOURS, _NEIGHBOURS + 1) if at)
        neighbours = [each for each in places if low <= each <= high and each not in others]
        # Only whole operands are apt to give a whole result.
        whole = sum(own for term, own in self._terms if term % 1 == 0) / sum(own for _, own in self._terms)
        place = min(figure.roundness, whole**2)
        odds = 0.0
        for slack, share in ((exact, 1), (figure.slack, 1 if figure.is_rough else ROUNDED)):
            own = share * self._weight(figure.value - slack, figure.value + slack)
            usual = (near + MADE_UP) * min(max(2 * slack, place) / (high - low), 1)
            if own / usual > odds:
                beside = fmean([self._weight(each - slack, each + slack) for each in neighbours] or [0])
                odds = max(odds, own / max(usual, beside + MADE_UP * figure.roundness / (high - low)))
        return odds

    def _weight(self, low: float, high: float) -> float:
        values, below, weight = self._values, self._below, 0.0

        def between(least: float, most: float) -> float:
            return below[bisect_right(values, most)] - below[bisect_left(values, least)]

        for term, own in self._terms:
            sums, gaps = between(low - term, high - term), between(low + term, high + term)
            if 2 not in self._factors and low <= 2 * term <= high:  # Nothing says that there are two of it.
                sums -= between(term, term)
            weight += own * (sums + gaps + between(term - high, term - low)) / 2
        weight += sum(own * between(low / factor, high / factor) for factor, own in self._factors.items())
        return between(low, high) + weight
