"""The test for sides with unequal numbers of tries, whose differences are skewed even when nothing has changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from math import comb, erfc, lcm, sqrt

from qalab.analysis.repeats import Tries

MAX_EXACT_STEPS = 300_000


def shuffle_test(pairs: Sequence[tuple[Tries, Tries]]) -> float:
    """The two-sided chance of such a difference, were each case's tries dealt to the two sides at random.

    Exact, or by the normal curve where there are many.
    """
    unit = lcm(*{side.decided for pair in pairs for side in pair})
    seen = sum(new.passed * unit // new.decided - old.passed * unit // old.decided for old, new in pairs)
    deals = [deal for old, new in pairs if len(deal := _deals(old, new, unit)) > 1]
    sums, steps = {0: 1.0}, 0
    for deal in deals:
        if (steps := steps + len(sums) * len(deal)) > MAX_EXACT_STEPS:
            variance = sum(chance * gap**2 for each in deals for gap, chance in each.items())
            return erfc(abs(seen) / sqrt(2 * variance))
        grown: defaultdict[int, float] = defaultdict(float)
        for gap, chance in deal.items():
            for total, so_far in sums.items():
                grown[total + gap] += chance * so_far
        sums = grown
    return min(1.0, 2 * sum(chance for total, chance in sums.items() if (total >= seen if seen > 0 else total <= seen)))


def _deals(old: Tries, new: Tries, unit: int) -> dict[int, float]:
    """The chance of each difference, in `unit`ths, that one case's passes and fails could have given."""
    passes, fails = old.passed + new.passed, old.failed + new.failed
    ways = comb(passes + fails, new.decided)
    return {
        k * unit // new.decided - (passes - k) * unit // old.decided: comb(passes, k)
        * comb(fails, new.decided - k)
        / ways
        for k in range(max(0, new.decided - fails), min(passes, new.decided) + 1)
    }
