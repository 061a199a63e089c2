"""The gate's rules on scores, stability and regressions, with and without missing evidence."""

import pytest

from tests.support.recordings import recorded, ruling


@pytest.fixture
def scored(run, write):
    """A word is a case's score, and ? one that is unknown."""
    write("mine.py", "def score(reply): return float(reply)")

    def scored(scores, checks=(), own=None, **gate):
        cases = [{"id": f"c{n}", "input": "Hi", "response": score} for n, score in enumerate(scores.split())]
        cases[0]["min_score"] = own
        checks = [{"python": "mine.py:score"}, *checks]
        return run({"target": "recorded", "checks": checks, "cases": cases, "gate": gate})

    return scored


@pytest.mark.parametrize("rule", ["min_score", "min_check_scores"])
@pytest.mark.parametrize(
    ("scores", "allowed", "outcome", "words"),
    [
        ("0.7 0.9", 0, "pass", "is 0.8; it must be 0.8"),
        ("0.6 0.8", 0, "fail", "is 0.7; it must be 0.8: 0.1 short"),
        ("0.7 ?", 1, "inconclusive", "0.7 on what is known"),
        ("0.2 ?", 1, "fail", "at most 0.6; it must be 0.8: 0.2 short"),
        ("0.9 ?", 0, "inconclusive", "0.9 on what is known"),
        ("0.9 ?", 0.1, "inconclusive", "0.9 on what is known"),
        ("0.9 ?", 0.5, "pass", "is 0.9"),
        ("? ?", 1, "inconclusive", "is unknown"),
    ],
)
def test_mean_scores(scored, rule, scores, allowed, outcome, words):
    minimum = 0.8 if rule == "min_score" else {"python": 0.8}
    result = scored(scores, max_inconclusive=allowed, **{rule: minimum})
    assert result.outcome == ruling(result, rule).outcome == outcome
    assert words in ruling(result, rule).reason


def test_weights(scored):
    result = scored("0.6", [{"contains": "6"}], min_score=0.75, weights={"python": 3})
    assert (result.exit_code, ruling(result, "min_score").value) == (1, pytest.approx(0.7))
    assert scored("0.6", [{"contains": "6"}], min_score=0.75).exit_code == 0


@pytest.mark.parametrize(
    ("scores", "own", "allowed", "outcome", "words"),
    [
        ("0.7 0.8", None, 0, "pass", "2 of 2 cases reach"),
        ("1 0.6", None, 0, "fail", "the score of c1 is 0.6; it must be 0.7: 0.1 short"),
        ("0.6 1", 0.5, 0, "pass", "2 of 2"),
        ("0.8 1", 0.9, 0, "fail", "c0"),
        ("1 ?", None, 0.1, "inconclusive", "the score of c1 is unknown"),
        ("1 ?", None, 0.5, "pass", "1 of 2"),
        ("? ?", None, 1, "inconclusive", "2 of 2 cases are not shown"),
    ],
)
def test_a_minimum_a_case(scored, scores, own, allowed, outcome, words):
    found = ruling(scored(scores, own=own, min_case_score=0.7, max_inconclusive=allowed), "min_case_score")
    assert found.outcome == outcome
    assert words in found.reason


def test_an_unknown_score_in_a_trial_that_failed_anyway_is_not_set_aside(scored):
    result = scored("0.9 ? ? ?", [{"contains": "9"}], min_check_scores={"python": 0.8}, max_inconclusive=0.1)
    assert (result.summary.inconclusive, result.exit_code) == (0, 3)


def test_a_crash_scores_nothing(run, write):
    write("agent.py", "def reply(text): return {'easy': 'yes'}[text]")
    cases = [{"input": text, "checks": [{"equals": "yes"}]} for text in ("easy", "hard")]
    gate = {"min_check_scores": {"equals": 0.9}, "max_inconclusive": 1}
    result = run({"target": {"python": "agent.py:reply"}, "cases": cases, "gate": gate})
    assert (result.exit_code, ruling(result, "min_check_scores").value) == (1, 0.5)


def test_a_missed_pass_rate_says_by_how_much(run):
    found = ruling(run(recorded("p f f i", gate={"min_pass_rate": 0.7})), "min_pass_rate")
    assert found.reason == "at most 50% of 4 trials pass; 70% must: 20 points short"


@pytest.mark.parametrize(
    ("trials", "outcome", "words"),
    [
        ("ppppf fffff", "pass", "no case is flaky"),
        ("ppppp pppff", "fail", "(c1); the least steady agrees 60% of the time, and 80% must: 20 points short"),
        ("pfiii", "inconclusive", "may be flaky"),
        ("ppffi", "fail", "is flaky"),
        ("pp pi", "inconclusive", "two decided repeats"),
        ("p p", "inconclusive", "two decided repeats"),
    ],
)
def test_stability(run, trials, outcome, words):
    result = run(recorded(trials, gate={"min_stability": 0.8, "max_inconclusive": 1}))
    assert result.outcome == outcome
    assert words in ruling(result, "min_stability").reason


@pytest.mark.parametrize(
    ("kind", "before", "after", "outcome", "words"),
    [
        ("any", "p f f", "p f p", "pass", "no case regressed"),
        ("any", "p f f", "f p p", "fail", "1 case regressed"),
        ("any", "p p p", "p p i", "inconclusive", "could hide a regression"),
        ("any", "p p i", "p p f", "inconclusive", "could hide a regression"),
        ("any", "p p f i", "p p i i", "pass", "no case regressed"),
        ("any", "ppp p", "fii p", "inconclusive", "could hide a regression"),
        ("any", "ppp p", "pfp p", "pass", "no case regressed"),
        ("any", "ppp " * 6, "pfp " * 6, "fail", "more than noise"),
        ("significant", "p " * 9, "f " * 5 + "p " * 4, "pass", "no significant fall"),
        ("significant", "p " * 8, "f " * 6 + "p p", "fail", "fell by 75 points"),
        ("significant", "p " * 6 + "f f", "f " * 6 + "i i", "inconclusive", "could make up for it"),
        ("significant", "p " * 8, "f " * 6 + "i i", "fail", "fell by 100 points"),
        ("significant", "i i i p", "p p p p", "inconclusive", "only 1 case can be compared"),
    ],
)
def test_regressions(run, kind, before, after, outcome, words):
    run(recorded(before))
    result = run(recorded(after, gate={"regressions": kind, "max_inconclusive": 1}), baseline="latest")
    assert result.outcome == outcome
    assert words in ruling(result, "regressions").reason


@pytest.mark.parametrize(("allowed", "status"), [(0, 3), (0.2, 0)])
def test_gaps_in_the_baseline_that_could_hide_a_fall(run, allowed, status):
    run(recorded("i " * 6 + "p " * 10))
    gate = {"regressions": "significant", "max_inconclusive": allowed}
    assert run(recorded("f " * 6 + "p " * 10, gate=gate), baseline="latest").exit_code == status


def test_regressions_with_no_baseline_are_inconclusive(run):
    assert run(recorded("p", gate={"regressions": "any"})).exit_code == 3
