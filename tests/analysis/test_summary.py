import pytest


def test_counts_by_category_tag_check_mode_and_cause(run, write):
    write("mine.py", "def score(reply): return float(reply)")
    cases = [
        {"response": "0.9", "category": "a", "tags": ["t"]},
        {"response": "nan", "category": "a"},
        {"response": "0.7", "category": "b", "tags": ["t"], "checks": [{"contains": "x"}, {"contains": "y"}]},
    ]
    summary = run({"target": "recorded", "checks": [{"python": "mine.py:score"}], "cases": cases}).summary
    groups = summary.categories | summary.tags
    counts = {name: (group.passed, group.failed, group.inconclusive) for name, group in groups.items()}
    assert counts == {"a": (1, 0, 1), "b": (0, 1, 0), "t": (1, 1, 0)}
    assert (summary.checks["python"].scored, summary.checks["python"].mean_score) == (2, pytest.approx(0.8))
    assert (summary.failure_modes, summary.causes) == ({"contains": 1}, {"check_error": 1})
