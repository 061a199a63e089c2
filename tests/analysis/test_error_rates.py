"""Short, seeded checks of the promises that benchmarks/statistics_simulations.py measures."""

from fractions import Fraction
from random import Random
from statistics import fmean, median

import pytest

from qalab.analysis.intervals import pass_rate, wilson
from qalab.analysis.paired import paired_test
from qalab.analysis.sequential import sequential_rate, sequential_test

RATES = [percent / 100 for percent in range(50, 96, 5)]


@pytest.mark.parametrize("correlation", [0.001, 0.5])
def test_few_cases_with_many_repeats_get_an_interval_that_covers_and_is_not_too_wide(correlation):
    random, size, covered, widths = Random(0), 1 / correlation - 1, [], []
    for rate in RATES * 400:
        chances = [random.betavariate(rate * size, (1 - rate) * size) for _ in range(7)]
        found = pass_rate([(sum(random.random() < chance for _ in range(10)), 10) for chance in chances])
        ideal = wilson(found.value, 70 / (1 + 9 * correlation))
        covered.append(found.low <= rate <= found.high)
        widths.append((found.high - found.low, ideal.high - ideal.low))
    own, ideal = map(sum, zip(*widths, strict=True))
    assert fmean(covered) >= 0.93
    assert own <= 1.25 * ideal


def differences(random, before, after, cases):
    return (Fraction((random.random() < after) - (random.random() < before)) for _ in range(cases))


def test_looking_after_every_case_seldom_finds_a_change_that_is_not_there():
    random = Random(0)
    tests = [sequential_test(differences(random, 0.7, 0.7, 300)) for _ in range(300)]
    assert fmean(test.conclusion != "no_detectable_change" for test in tests) <= 0.05


def test_a_fifteen_point_drop_is_found_early_and_lies_in_the_interval():
    random = Random(0)
    tests = [sequential_test(differences(random, 0.65, 0.5, 1000)) for _ in range(100)]
    assert median(test.cases for test in tests) < 225
    assert fmean(test.low <= -0.15 <= test.high <= 0 for test in tests) >= 0.95
    assert fmean(test.low for test in tests) > -0.5


@pytest.mark.parametrize(("passing", "wrong"), [(79, "pass"), (80, "fail")])
def test_a_sampled_gate_is_seldom_wrong_even_at_its_threshold(passing, wrong):
    random, cases = Random(0), [(1, 1)] * passing + [(0, 0)] * (100 - passing)
    assert fmean(sequential_rate(random.sample(cases, 100), 100, 80) == wrong for _ in range(500)) <= 0.05


def test_the_cases_said_to_settle_it_do_so_about_four_times_in_five():
    random, seen = Random(0), [Fraction(1)] * 5 + [Fraction(-1)] * 10 + [Fraction(0)] * 35
    cases = len(seen) + paired_test(seen).more_cases
    assert 0.75 < fmean(paired_test(random.choices(seen, k=cases)).conclusion == "worse" for _ in range(400)) < 0.87
