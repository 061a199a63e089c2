import pytest
from hypothesis import given
from hypothesis import strategies as st

from qalab.analysis.assessment import assess
from qalab.core.suite import Gate, Run, Variant
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome

RESPONSES = {"p": "yes", "f": "no", "i": None}


@pytest.mark.parametrize(
    ("trials", "gate", "outcome", "status"),
    [
        ("pp", None, "pass", 0),
        ("pf", None, "fail", 1),
        ("pi", None, "inconclusive", 3),
        ("fi", None, "fail", 1),
        ("pppppppfff", {"min_pass_rate": 0.7}, "pass", 0),
        ("ppppppffff", {"min_pass_rate": 0.7}, "fail", 1),
        ("pppppppppi", {"min_pass_rate": 0.7}, "inconclusive", 3),
        ("pppppppppi", {"min_pass_rate": 1, "max_inconclusive": 0.1}, "pass", 0),
        ("ppppppppii", {"min_pass_rate": 0.7, "max_inconclusive": 0.1}, "inconclusive", 3),
        ("pfii", {"min_pass_rate": 0.7, "max_inconclusive": 1}, "inconclusive", 3),
        ("ii", {"min_pass_rate": 0, "max_inconclusive": 1}, "inconclusive", 3),
        ("Pff", {"critical_tags": "key"}, "pass", 0),
        ("Fppp", {"min_pass_rate": 0.5, "critical_tags": "key"}, "fail", 1),
        ("Ippp", {"critical_tags": "key", "max_inconclusive": 1}, "inconclusive", 3),
    ],
)
def test_outcome_and_exit_status(run, trials, gate, outcome, status):
    """One letter a trial: passing, failing or inconclusive. Capitals have the tag."""
    cases = [{"input": "Hi", "response": RESPONSES[each.lower()], "tags": ["key"] * each.isupper()} for each in trials]
    result = run({"target": "recorded", "checks": [{"equals": "yes"}], "cases": cases, "gate": gate})
    assert (result.outcome, result.exit_code) == (outcome, status)


def test_the_reasons_for_one_trial_are_in_the_singular(run):
    gate = {"min_pass_rate": 1, "critical_tags": "key", "min_case_score": 1, "max_inconclusive": 0}
    case = {"input": "Hi", "response": "yes", "tags": ["key"], "checks": [{"equals": "yes"}]}
    assert [ruling.reason for ruling in run({"target": "recorded", "cases": [case], "gate": gate}).gate] == [
        "100% of 1 trial passes; 100% must",
        "1 of 1 case reaches its minimum",
        "1 of 1 trial tagged 'key' passes; all must",
        "0 of 1 trial is inconclusive; the limit is 0%",
    ]


@pytest.mark.parametrize(
    ("error", "status", "counts"),
    [
        ("ValueError", 1, "4 passed, 6 failed, 0 inconclusive of 10"),
        ("ConnectionError", 3, "4 passed, 0 failed, 6 inconclusive of 10"),
    ],
)
def test_cases_that_raise_stay_in_the_count_and_keep_the_gate_shut(command, write, error, status, counts):
    write("agent.py", f"def reply(text):\n    if text == 'hard': raise {error}\n    return 'yes'")
    cases = [{"input": text, "checks": [{"equals": "yes"}]} for text in ["easy"] * 4 + ["hard"] * 6]
    suite = {"target": {"python": "agent.py:reply"}, "cases": cases, "gate": {"min_pass_rate": 0.9}}
    done = command("run", write("suite.yaml", suite))
    assert done.exit_code == status
    assert counts in done.stdout


def ruling(outcomes, gate, planned):
    cards = [Scorecard(str(n), 0, outcome, None, "", "", (), ()) for n, outcome in enumerate(outcomes)]
    run = Run("id", "suite", "run", "", planned, (Variant("recorded", {}),), gate)
    return Outcome.worst(each.outcome for each in assess(run, lambda: cards, None).gate)


@given(st.lists(st.sampled_from(Outcome), min_size=1), st.floats(0, 1), st.floats(0, 1), st.integers(0, 2))
def test_missing_evidence_never_fails_a_gate_and_an_unfinished_run_never_passes(outcomes, rate, allowed, not_run):
    gate, planned = Gate(rate, (), allowed), len(outcomes) + not_run
    at_best = [Outcome.FAIL if each is Outcome.FAIL else Outcome.PASS for each in outcomes] + [Outcome.PASS] * not_run
    found = ruling(outcomes, gate, planned)
    assert (found is Outcome.FAIL) == (ruling(at_best, gate, planned) is Outcome.FAIL)
    assert not (not_run and found is Outcome.PASS)
