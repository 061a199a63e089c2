import pytest

from benchmarks.calibration import simulate
from qalab.analysis.correction import corrected_rate
from qalab.analysis.intervals import wilson
from qalab.core.verdict import Outcome

PASS, FAIL, INCONCLUSIVE = Outcome


def test_it_is_the_power_tuned_prediction_powered_estimate():
    sample = [(PASS, True)] * 30 + [(PASS, False)] * 10 + [(FAIL, True)] * 1 + [(FAIL, False)] * 9
    tuning = 30 / 40 - 1 / 10  # The labels' covariance with the verdicts, over the verdicts' variance.
    expected = tuning * 0.9 + sum(good - tuning * (verdict is PASS) for verdict, good in sample) / 50
    assert corrected_rate({PASS: 900, FAIL: 100}, 1000, sample).value == pytest.approx(expected)


def test_verdicts_that_say_nothing_leave_the_labels_alone():
    found = corrected_rate({INCONCLUSIVE: 100}, 100, [(INCONCLUSIVE, index < 15) for index in range(20)])
    assert (found.low, found.high) == pytest.approx((wilson(0.75, 20).low, wilson(0.75, 20).high))


def test_a_verdict_with_no_label_could_be_wrong_every_time():
    assert corrected_rate({PASS: 80, FAIL: 20}, 100, [(PASS, True)] * 10).high == 1


@pytest.mark.parametrize("judge", ["sharp", "lenient", "patchy"])
def test_the_interval_holds_the_truth_and_is_narrower_than_the_labels_own(judge):
    found = simulate(0.8, judge, 50, runs=500)
    assert found["corrected"][0] >= 0.93 > found["verdicts alone"][0]
    assert found["corrected"][1] < found["labels alone"][1]


def test_repeats_do_not_count_as_cases():
    assert simulate(0.8, "lenient", 50, cases=40, repeats=5, runs=500)["corrected"][0] >= 0.93
