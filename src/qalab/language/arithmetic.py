"""Whether an amount follows by arithmetic from those under discussion.

Enough sums of enough amounts give any number. So the ways of working one out are tried from the nearest to the most
far-fetched, and a way counts only if it gives few other amounts of about that size.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, combinations

from msgspec import Struct

MAX_CHANCE = 0.1
"""How often a way of working out may hit an arbitrary amount of that size and roundness."""
MAX_TOTAL_CHANCE = 1 / 6
"""How often all the ways so far may hit one, for a far-fetched way still to count."""
_NEAR = 1.3
_MAX_TERMS = 10
_MAX_OPERANDS = 16


class Operands(Struct, frozen=True):
    """All in cents, nearest first.

    `before` and `after` are the backed amounts on each side in the same reply, and `recent` those said earlier. `known`
    are the sources' amounts, and `columns` their lists of amounts. `named` has the amounts, by key, of each
    record that the reply names by its code, and `described` lists those of the records that the talk names
    in words. `counts` and `rates` are what to multiply by.
    """

    before: Sequence[int]
    after: Sequence[int]
    recent: Sequence[int]
    known: Sequence[int]
    columns: Sequence[Sequence[int]]
    described: Sequence[Sequence[int]]
    named: Sequence[Mapping[str, Collection[int]]]
    counts: Sequence[float]
    rates: Sequence[float]


def cents(value: float) -> int:
    return round(value * 100)


def follows(amount: int, operands: Operands, *, may_add: bool = True) -> bool:
    """Without `may_add`, the reply's own amounts are a list of prices and not the terms of a sum."""
    step = next(step for step in (1000, 500, 100, 1) if amount % step == 0)
    low, high = amount / _NEAR, amount * _NEAR
    places, reached = (high - low) / step, set[int]()
    for ways in (_near_ways, _far_ways):
        for results in ways(operands, may_add):
            alike = {result for result in results if low <= result <= high and result % step == 0}
            reached |= alike
            if ways is _far_ways and len(reached) > MAX_TOTAL_CHANCE * places + 1:
                return False
            if amount in alike and len(alike) <= MAX_CHANCE * places + 1:
                return True
    return False


def _at_hand(operands: Operands, may_add: bool) -> tuple[list[int], Sequence[int], list[int]]:
    """The amounts of the reply, those of the talk, and the totals of the sources' lists."""
    shown = _distinct([*operands.before[:_MAX_OPERANDS], *operands.after[: _MAX_OPERANDS // 2]])
    spoken = _distinct([*shown, *operands.recent[:_MAX_OPERANDS]]) if may_add else operands.recent[:_MAX_OPERANDS]
    return shown, spoken, _distinct(abs(sum(column)) for column in operands.columns)


def _near_ways(operands: Operands, may_add: bool) -> Iterator[set[int]]:
    before, after, counts = operands.before, operands.after, operands.counts
    shown, spoken, totals = _at_hand(operands, may_add)
    if may_add:
        yield {*accumulate(before), *accumulate(after)}
        yield {2 * first - total for first, total in zip(before[:6], accumulate(before), strict=False)}  # a - b - c
        yield _pairs(_distinct([*before[:3], *after[:2]]))
    yield _times(before[:1], counts[:2])
    yield _times([*before[:2], *after[:2]], counts)
    yield _times(shown, counts) | _shares(_distinct([*shown, *spoken]), counts, operands.rates)
    if may_add:
        yield _pairs(shown)
        yield _runs(before[:_MAX_OPERANDS]) | _runs(after[:_MAX_OPERANDS])
    yield set(totals)
    yield (nearest := _by_key(operands.named[:2]))
    yield _times(nearest, counts)
    yield (named := _by_key(operands.named[:_MAX_TERMS]))
    yield _times(named, counts)
    yield _between(nearest, accumulate(before[:_MAX_TERMS]))


def _far_ways(operands: Operands, may_add: bool) -> Iterator[set[int]]:
    before, after, counts = operands.before, operands.after, operands.counts
    (shown, spoken, totals), nearest = _at_hand(operands, may_add), _by_key(operands.named[:2])
    yield _between(nearest, shown) | _between(_times(nearest, counts[:3]), shown)
    yield set().union(*(_subsets(column[:_MAX_TERMS]) for column in operands.described))
    yield _times(spoken, counts)
    yield _pairs(spoken)
    yield _times(totals, counts)
    yield _times(operands.known, counts[:3])
    if may_add:
        near = shown[:6]
        yield _times(_pairs(near), counts) | _between(_times(near, counts), near)
        yield _subsets(before[:_MAX_TERMS]) | _subsets(after[:_MAX_TERMS])
        yield _between(_pairs(near), near) | _between(_pairs(near), _pairs(near))
    yield _between(spoken, totals) | _pairs(totals[:_MAX_OPERANDS])
    yield _times(_pairs(spoken[:8]), counts) | _between(_times(spoken[:8], counts), spoken[:8])
    yield _between(shown, operands.known)
    yield set().union(*(_pairs(column[:_MAX_OPERANDS]) for column in operands.columns))
    yield set().union(*(_subsets(column[:_MAX_TERMS]) for column in operands.columns))
    yield _subsets(spoken[:_MAX_TERMS])
    yield _between(_pairs(spoken), spoken)
    yield _between(spoken, operands.known)
    yield _pairs(operands.known[: 6 * _MAX_OPERANDS])


def _distinct(values: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(values))


def _between(firsts: Iterable[int], seconds: Iterable[int]) -> set[int]:
    """Each sum and difference."""
    others = list(seconds)
    return {result for first in firsts for second in others for result in (first + second, abs(first - second))}


def _pairs(values: Sequence[int]) -> set[int]:
    return {result for first, second in combinations(values, 2) for result in (first + second, abs(first - second))}


def _times(values: Iterable[int], counts: Sequence[float]) -> set[int]:
    return {round(value * count) for value in values for count in counts}


def _shares(values: Sequence[int], counts: Sequence[float], rates: Sequence[float]) -> set[int]:
    parts = [1 / count for count in counts] + [share for rate in rates for share in (rate, 1 - rate, 1 + rate)]
    return _times(values, parts)


def _by_key(records: Sequence[Mapping[str, Collection[int]]]) -> set[int]:
    """Sums of the same field of up to four records in a row."""
    found: set[int] = set()
    for start, first in enumerate(records):
        for key, values in first.items():
            totals = set(values)
            for record in records[start + 1 : start + 4]:
                found |= totals
                totals = {total + value for total in totals for value in record.get(key, ())}
            found |= totals
    return found


def _runs(values: Sequence[int]) -> set[int]:
    return {total for start in range(len(values)) for total in accumulate(values[start:])}


def _subsets(values: Sequence[int]) -> set[int]:
    totals = {0}
    for value in values:
        totals |= {total + abs(value) for total in totals}
    return totals
