"""A pass rate corrected by labels for a random sample: prediction-powered inference.

With verdicts as the predictions, the power-tuned estimator comes to this: trials are grouped by verdict, and each
group counts for its size times the share of its labels that are good. An inconclusive verdict is a group of its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import hypot, sqrt

from qalab.analysis.intervals import Z_95, Rate, wilson
from qalab.core.verdict import Outcome

_AT_FACE_VALUE = {Outcome.PASS: 1.0, Outcome.FAIL: 0.0, Outcome.INCONCLUSIVE: 0.5}


def corrected_rate(verdicts: Mapping[Outcome, int], cases: int, labelled: Iterable[tuple[Outcome, bool]]) -> Rate:
    """`verdicts` counts the whole run's, over so many `cases`. `labelled` pairs a sampled verdict with its label."""
    trials, pairs = sum(verdicts.values()), list(labelled)
    groups: list[tuple[float, Rate]] = []
    for outcome, count in verdicts.items():
        if labels := [good for verdict, good in pairs if verdict is outcome]:
            # A case's repeats may all be alike, so the run is taken to be worth no more than its cases.
            size = 1 / (1 / len(labels) + (trials / cases - 1) / count)
            groups.append((count / trials, wilson(sum(labels) / len(labels), size)))
        elif count:
            groups.append((count / trials, Rate(_AT_FACE_VALUE[outcome], 0, 1)))
    value = sum(weight * rate.value for weight, rate in groups)
    # The groups' sizes are a sample too. Wilson's limits are combined, not variances: a judge with no mistake in the
    # sample has a variance of 0, and may still make mistakes.
    sizes = Z_95 * sqrt(sum(weight * (rate.value - value) ** 2 for weight, rate in groups) / cases)
    below = hypot(sizes, *(weight * (rate.value - rate.low) for weight, rate in groups))
    above = hypot(sizes, *(weight * (rate.high - rate.value) for weight, rate in groups))
    return Rate(value, max(value - below, 0.0), min(value + above, 1.0))
