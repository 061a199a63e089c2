"""No gate passes, and no score is shown, on too little evidence."""

import json

import pytest

from tests.support.recordings import recorded, ruling


def edit(case):
    case["input"] = "Other"


def rename(case):
    case["id"] += "-new"


def rewrite(case):
    edit(case)
    rename(case)


@pytest.fixture
def statuses(run, command):
    """The exit statuses of the gate and of `diff`."""

    def statuses(before, after, rule="significant", change=None, changed=0, **options):
        baseline, later = run(recorded(before)).run.id, recorded(after, gate={"regressions": rule})
        for case in later["cases"][:changed]:
            change(case)
        result = run(later, baseline=baseline, **options)
        return result.exit_code, command("diff", baseline, result.run.id).exit_code

    return statuses


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("p " * 5, "f " * 5, 3),
        ("p " * 5, "p " * 5, 3),
        ("ppp " * 5, "fff " * 5, 3),
        ("p " * 5 + "f " * 20, "f " * 25, 3),
        ("p " * 5 + "f " * 20, "p " * 5 + "f " * 20, 0),
        ("p " * 6, "p " * 6, 0),
        ("p " * 6, "f " * 6, 1),
    ],
)
def test_cases_so_few_that_no_fall_could_be_significant(statuses, before, after, status):
    assert statuses(before, after) == (status, status)


def test_a_rule_against_any_regression_needs_no_test(statuses):
    assert statuses("p p", "p p", "any")[0] == 0
    assert statuses("p p", "p f", "any")[0] == 1


@pytest.mark.parametrize("change", [edit, rename, rewrite])
@pytest.mark.parametrize(
    ("after", "changed", "rule", "expected"),
    [
        ("p " * 20, 11, "significant", (3, 3)),
        ("p " * 20, 11, "any", (3, 3)),
        ("p " * 20, 7, "any", (0, 0)),
        ("f " * 7 + "p " * 13, 7, "significant", (3, 3)),
        ("f " + "p " * 19, 1, "significant", (0, 0)),
        ("f " + "p " * 19, 1, "any", (3, 0)),
    ],
)
def test_edited_and_renamed_cases_hide_no_fall(statuses, change, after, changed, rule, expected):
    assert statuses("p " * 20, after, rule, change, changed) == expected


def test_a_renamed_case_that_always_failed_is_no_fall(statuses):
    assert statuses("f " + "p " * 9, "f " + "p " * 9, "any", rename, 1) == (0, 0)


@pytest.mark.parametrize("rule", ["any", "significant"])
@pytest.mark.parametrize(("chosen", "status"), [(1, 3), (12, 3), (19, 0)])
def test_a_filtered_run_speaks_only_for_its_own_cases(statuses, rule, chosen, status):
    assert statuses("p " * 20, "p " * 20, rule, ids=[f"c{number}" for number in range(chosen)]) == (status, status)


def test_a_fall_within_a_filtered_run_still_fails(statuses):
    assert statuses("p " * 20, "f " * 20, ids=[f"c{number}" for number in range(6)]) == (1, 1)


@pytest.mark.parametrize(
    ("ids", "outcome"), [(["c0", "c1"], "pass"), (["c0", "c2"], "inconclusive"), ([], "inconclusive")]
)
def test_only_a_filtered_run_in_which_all_pass_needs_no_baseline(run, ids, outcome):
    result = run(recorded("p p f" if ids else "p p", gate={"regressions": "any"}), ids=ids)
    assert ruling(result, "regressions").outcome == result.outcome == outcome


@pytest.mark.parametrize(("words", "has_score"), [("f i i", False), ("p i i", False), ("f p i i", True)])
def test_a_run_that_is_mostly_inconclusive_has_no_score(run, command, words, has_score):
    summary = run(recorded(words)).summary
    (point,) = json.loads(command("history", "--json", "-").stdout)["runs"]
    assert [bool(figure) for figure in (summary.pass_rate, summary.pass_k, point["pass_rate"])] == [has_score] * 3
    assert ("oldest first: ?" in command("history").stdout) != has_score


@pytest.mark.parametrize("lab", ["probe", "improve"])
@pytest.mark.parametrize(("error", "status"), [("RuntimeError", 1), ("ConnectionError", 3)])
def test_exploring_an_agent_that_never_answers_is_no_success(write, command, quick_retries, lab, error, status):
    write("prompt.md", "You help a bike shop's customers. Delivery costs $12. A full service costs $85.")
    write("agent.py", f"def reply(text, system_prompt):\n    raise {error}('boom')")
    done = command(lab, "prompt.md", "--python", "agent.py:reply", "--cases", 7, "--author", "none", "--judge", "none")
    assert done.exit_code == status, done.output


def test_a_check_that_no_chosen_case_has_is_no_rule_for_a_filtered_run(run):
    suite = recorded("p p", gate={"regressions": "any", "min_check_scores": {"contains": 1}})
    suite["cases"][1]["checks"] = [{"contains": "no"}]
    assert [run(suite, ids=[chosen]).exit_code for chosen in ("c0", "c1")] == [0, 1]


def test_a_fall_that_the_inconclusive_trials_could_make_up_for_is_no_failure(statuses):
    assert statuses("p " * 6 + "f " * 4, "f " * 6 + "i " * 4) == (3, 3)


def test_no_report_gives_such_a_run_a_score(run, command):
    run(recorded("f i i"))
    for option in ("--markdown", "--html"):
        done = command("report", "latest", option, "-")
        assert "nly 1 of 3 trials could be decided" in done.stdout
        assert "No score: only 1 of 3" in done.stderr
        assert "0% of 1 decided" not in done.output


def test_a_run_with_some_inconclusive_trials_says_what_they_could_make_of_its_score(run, command):
    run(recorded("p f i i"))
    assert "could make it 25% to 75%" in " ".join(command("report", "latest").stdout.split())
