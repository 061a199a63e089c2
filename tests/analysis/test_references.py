"""The statistics agree with SciPy and statsmodels, and with counts made another way."""

import json
from fractions import Fraction
from itertools import combinations, product
from random import Random
from statistics import fmean

import numpy
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from qalab.analysis.diff import compare
from qalab.analysis.intervals import pass_rate
from qalab.analysis.paired import paired_test, shuffle_test, sign_flip
from qalab.analysis.repeats import CaseRecord, Tries


@pytest.mark.parametrize("cases", [1, 7, 200])
def test_wilson(cases):
    for passes in range(cases + 1):
        rate = pass_rate([(1, 1)] * passes + [(0, 1)] * (cases - passes))
        assert (rate.low, rate.high) == pytest.approx(proportion_confint(passes, cases, method="wilson"))


def test_exact_mcnemar():
    for up, down in [*product(range(9), repeat=2), (480, 560), (3, 900)]:
        paired = paired_test([Fraction(1)] * up + [Fraction(-1)] * down + [Fraction(0)] * 5)
        assert paired.p_value == pytest.approx(mcnemar([[5, down], [up, 0]], exact=True).pvalue, rel=1e-8, abs=0)
        assert (paired.conclusion == "no_detectable_change") == (paired.p_value >= 0.05)


@pytest.mark.parametrize("seed", range(10))
def test_the_exact_sign_flip_test(seed):
    random = Random(seed)
    twelfths = [random.choice([-4, -3, 3, 4, 6, 8, 12]) for _ in range(10)]
    reference = stats.permutation_test([twelfths], numpy.sum, permutation_type="samples", n_resamples=numpy.inf)
    assert paired_test([Fraction(each, 12) for each in twelfths]).p_value == pytest.approx(reference.pvalue)


def test_the_sign_flip_test_on_many_cases():
    assert sign_flip([Fraction(1, 2)] * 1050 + [Fraction(-1, 2)] * 950) == pytest.approx(
        stats.binomtest(1050, 2000).pvalue, rel=0.01
    )


def test_a_fall_that_is_not_total_is_a_regression_by_fishers_test():
    check = ("equals", None, None, 0)
    for old, new in product(range(11), range(1, 9)):
        sides = Tries(old, 10 - old), Tries(new, 8 - new)
        before, after = ({("case", ""): CaseRecord("", tries, {check: tries})} for tries in sides)
        fisher = stats.fisher_exact([[new, 8 - new], [old, 10 - old]], alternative="less").pvalue
        assert bool(compare(("a", "b"), before, after, stability=1, sequential=False).regressions) == (fisher < 0.025)


@pytest.mark.parametrize(("cases", "failing", "tolerance"), [(20, 7, 1e-9), (2000, 550, 0.15)])
def test_the_test_for_unequal_repeats(cases, failing, tolerance):
    """Each case has one fail in four tries, so the number that fall to the later side is binomial."""
    pairs = [(Tries(3, 0), Tries(0, 1))] * failing + [(Tries(2, 1), Tries(1, 0))] * (cases - failing)
    assert shuffle_test(pairs) == pytest.approx(2 * stats.binom.sf(failing - 1, cases, 0.25), rel=tolerance)


def test_pass_k_on_tau_bench(public_data, run, write):
    rows = [json.loads(line) for line in (public_data / "tau_airline.jsonl").read_bytes().splitlines()]
    cases = [{"id": str(row["task_id"]), "repeat": row["trial"], "response": str(bool(row["success"]))} for row in rows]
    write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    summary = run({"target": "recorded", "checks": [{"equals": "True"}], "cases": "cases.jsonl"}).summary
    tasks = [[row["success"] for row in rows if row["task_id"] == task] for task in {row["task_id"] for row in rows}]
    counted = {str(k): fmean(fmean(map(all, combinations(task, k))) for task in tasks) for k in (1, 2, 3, 4)}
    assert summary.pass_k == pytest.approx(counted)
    assert (summary.cases, summary.trials) == (len(tasks), len(rows))
    assert 0 < counted["4"] < counted["1"] < 1
