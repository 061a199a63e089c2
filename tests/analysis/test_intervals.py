import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from qalab.analysis.intervals import pass_k, pass_rate


@pytest.mark.parametrize(
    ("passes", "cases", "low", "high"),
    [
        (81, 263, 0.2553, 0.3662),
        (15, 148, 0.0624, 0.1605),
        (0, 20, 0, 0.1611),
        (1, 29, 0.0061, 0.1718),
        (1, 2, 0.0945, 0.9055),
        (10, 10, 0.7225, 1),
    ],
)
def test_with_one_trial_a_case_the_interval_is_wilsons(passes, cases, low, high):
    rate = pass_rate([(1, 1)] * passes + [(0, 1)] * (cases - passes))
    assert astuple(rate) == pytest.approx((passes / cases, low, high), abs=5e-5)


def test_repeats_that_agree_do_not_narrow_the_interval():
    assert pass_rate([(10, 10), (0, 10)] * 3) == pass_rate([(1, 1), (0, 1)] * 3)


def test_undecided_cases_give_no_rate():
    assert (pass_rate([(0, 0)]), pass_k([(0, 0)])) == (None, {})
    assert pass_rate([(1, 1), (0, 0)]) == pass_rate([(1, 1)])


def test_pass_k():
    assert pass_k([(4, 4), (3, 4), (2, 4), (0, 4)]) == pytest.approx(
        {"1": 9 / 16, "2": 5 / 12, "3": 5 / 16, "4": 1 / 4}
    )


def test_pass_k_leaves_out_cases_with_too_few_decided_repeats():
    assert pass_k([(2, 2), (0, 1)]) == {"1": 0.5, "2": 1}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(any), min_size=1))
def test_the_interval_holds_the_rate_and_is_never_narrower_than_for_independent_trials(cases):
    rate = pass_rate([(passes, passes + fails) for passes, fails in cases])
    independent = pass_rate([(held, 1) for passes, fails in cases for held in [1] * passes + [0] * fails])
    assert 0 <= rate.low <= independent.low + 1e-12 <= rate.value + 1e-12 <= independent.high + 1e-12
    assert independent.high - 1e-12 <= rate.high <= 1
