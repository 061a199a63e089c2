"""Whether two runs differ by more than noise. Each case gives one difference, from -1 to 1, in its share of passes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from math import ceil, comb, erfc, exp, lcm, lgamma, log, sqrt
from statistics import NormalDist
from typing import Literal

from msgspec import Struct

from qalab.analysis.intervals import Z_95
from qalab.analysis.repeats import Tries

ALPHA = 0.05
Z_POWER = 0.8416212335729143
"""For a power of 80%."""
SMALLEST_CHANGE = 0.05
"""When less than this is seen, the cases still needed are those for a change of this size."""
MAX_SIGN_STEPS, MAX_SHUFFLE_STEPS = 3_000_000, 300_000
"""Past so many steps of an exact test, the normal curve is used."""

Conclusion = Literal["better", "worse", "no_detectable_change"]
Method = Literal["mcnemar", "sign_flip", "sequential"]


class Paired(Struct, frozen=True):
    """`delta` is after less before, and None with no `cases` decided on both sides.

    With no detectable change, about `more_cases` further ones would settle a change of `change_sought`.
    """

    delta: float | None
    low: float | None
    high: float | None
    p_value: float
    conclusion: Conclusion
    cases: int
    improved: int
    worsened: int
    method: Method
    alpha: float = ALPHA
    more_cases: int | None = None
    change_sought: float | None = None


def without_cases(method: Method, alpha: float) -> Paired:
    return Paired(
        None, None, None, 1.0, "no_detectable_change", cases=0, improved=0, worsened=0, method=method, alpha=alpha
    )


def paired_test(differences: Sequence[Fraction], alpha: float = ALPHA, least_p: float = 0) -> Paired:
    """`least_p` is the p-value of any other test that must agree."""
    ratios = [difference.as_integer_ratio() for difference in differences]  # Fractions are slow.
    sizes = {Fraction(*ratio): count for ratio, count in Counter(ratios).items() if ratio[0]}
    improved, worsened = (sum(count for size, count in sizes.items() if size * sign > 0) for sign in (1, -1))
    is_binary = all(abs(size) == 1 for size in sizes)
    method: Method = "mcnemar" if is_binary else "sign_flip"
    if not differences:
        return without_cases(method, alpha)
    p_value = max(mcnemar(improved, worsened) if is_binary else sign_flip(list(filter(None, differences))), least_p)
    values = [numerator / denominator for numerator, denominator in ratios]
    delta, (low, high) = float(sum(size * count for size, count in sizes.items()) / len(values)), _interval(values)
    # The interval is approximate and the test exact, so the test says whether 0 lies within it.
    conclusion: Conclusion
    more: tuple[int | None, float | None]
    if p_value < alpha:
        low, high = (max(low, 0.0), high) if delta > 0 else (low, min(high, 0.0))
        conclusion, more = "better" if delta > 0 else "worse", (None, None)
    else:
        low, high = min(low, 0.0), max(high, 0.0)
        conclusion, more = "no_detectable_change", cases_to_settle(values, alpha)
    return Paired(delta, low, high, p_value, conclusion, len(values), improved, worsened, method, alpha, *more)


def _log_ways(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


def mcnemar(improved: int, worsened: int) -> float:
    """The exact two-sided p-value."""
    n = improved + worsened
    tail = sum(exp(_log_ways(n, k) - n * log(2)) for k in range(min(improved, worsened) + 1))
    return 1.0 if abs(improved - worsened) <= 1 else min(1.0, 2 * tail)


def chance_of_more(before: tuple[int, int], after: tuple[int, int]) -> float:
    """Fisher's exact test, one-sided: that by luck `after` has this count or more. Each is a count and its total."""
    both = before[0] + after[0]
    whole, counts = _log_ways(before[1] + after[1], both), range(after[0], min(both, after[1]) + 1)
    return min(sum(exp(_log_ways(after[1], n) + _log_ways(before[1], both - n) - whole) for n in counts), 1.0)


def sign_flip(differences: Sequence[Fraction]) -> float:
    """How often random signs would give a sum so far from 0: exactly, or by the normal curve where there are many."""
    unit = lcm(*(difference.denominator for difference in differences))
    sizes, seen = [int(abs(d) * unit) for d in differences], int(abs(sum(differences, Fraction(0))) * unit)
    if len(sizes) * sum(sizes) > MAX_SIGN_STEPS:
        return erfc(max(seen - 1, 0) / sqrt(2 * sum(size**2 for size in sizes)))
    chances = [1.0]  # By the sum of the sizes that drew a minus.
    for size in sizes:
        chances = [(a + b) / 2 for a, b in zip(chances + [0] * size, [0] * size + chances, strict=True)]
    return min(1.0, 2 * sum(chances[: (sum(sizes) - seen) // 2 + 1]))


def shuffle_test(pairs: Sequence[tuple[Tries, Tries]]) -> float:
    """The two-sided chance of such a difference, were each case's tries dealt to the two sides at random.

    It is for sides with unequal numbers of tries, whose differences are skewed even when nothing has changed.
    Exact, or by the normal curve where there are many.
    """
    unit = lcm(*{side.decided for pair in pairs for side in pair})
    seen = sum(new.passed * unit // new.decided - old.passed * unit // old.decided for old, new in pairs)
    deals = [deal for old, new in pairs if len(deal := _deals(old, new, unit)) > 1]
    sums, steps = {0: 1.0}, 0
    for deal in deals:
        if (steps := steps + len(sums) * len(deal)) > MAX_SHUFFLE_STEPS:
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
    ways, chances = comb(passes + fails, new.decided), {}
    for k in range(max(0, new.decided - fails), min(passes, new.decided) + 1):
        difference = k * unit // new.decided - (passes - k) * unit // old.decided
        chances[difference] = comb(passes, k) * comb(fails, new.decided - k) / ways
    return chances


def _interval(values: Sequence[float]) -> tuple[float, float]:
    """Bonett and Price's, at 95%: the plain interval, after adding one case that improved and one that worsened."""
    size, total = len(values) + 2, sum(values)
    centre = total / size
    margin = Z_95 * sqrt(((sum(value**2 for value in values) + 2) / size - centre**2) / size)
    delta = total / len(values)
    return max(min(centre - margin, delta), -1), min(max(centre + margin, delta), 1)


def cases_to_settle(values: Sequence[float], alpha: float = ALPHA) -> tuple[int, float]:
    """How many more cases give an 80% chance of showing the change seen, if it is real; and that change."""
    change = max(abs(sum(values)) / len(values), SMALLEST_CHANGE)
    step = max(map(abs, values)) or 1
    spread = max(sum(value**2 for value in values) / len(values), change * step)
    # Connor's formula, and a step's worth more because the exact test moves in steps.
    z_alpha = NormalDist().inv_cdf(1 - alpha / 2)
    needed = (z_alpha * sqrt(spread) + Z_POWER * sqrt(max(spread - change**2, 0))) ** 2 / change**2 + 2 * step / change
    return max(ceil(needed) - len(values), 1), change
