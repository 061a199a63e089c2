import pytest

import qalab
from qalab.reports import html, markdown
from qalab.reports.terminal import print_comparison, print_report
from tests.support.rendering import recorded, rendered

AGENT = "def reply(text, system_prompt): return 'yes' if system_prompt == 'good' or text == '0' else 'no'"


def flat(write, result, **options):
    return " ".join(rendered(write, result, **options).split())


@pytest.fixture
def compared(run):
    def compared(before, after):
        first, second = (dict(zip(map(str, range(len(marks))), marks, strict=True)) for marks in (before, after))
        return run(recorded(second), baseline=run(recorded(first)).run.id)

    return compared


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("p" * 40, "f" * 6 + "p" * 34, ["Worse: the pass rate fell 15 points (95% interval -", "p = 0.031; 40 paired"]),
        (
            "f" * 20,
            "p" * 20,
            ["Better: the pass rate rose 100 points (95% interval +", "p < 0.001", "20 newly passing"],
        ),
        ("p" * 10, "f" + "p" * 9, ["No detectable change: the pass rate fell 10 points", "more cases would settle"]),
        ("p" * 300, "p" * 300, ["did not move", "A change of 5 points would probably have shown by now."]),
        ("ppp", "p??", ["Inconclusive: ", "2 undecided on one side", "2 newly inconclusive"]),
        ("p" * 20, "?" * 8 + "p" * 12, ["Missing evidence could hide a fall."]),
        ("p", "?", ["Inconclusive: no case is decided"]),
    ],
)
def test_the_paired_result_is_in_plain_words(compared, before, after, expected):
    result = compared(before, after)
    for write in (print_report, print_comparison, markdown.write, markdown.write_comparison):
        shown = flat(write, result).replace("**", "")
        assert [words for words in expected if words not in shown] == []


def test_regressions_stand_apart_from_flaky_edited_and_undecided_cases(run):
    before = run(recorded({"broken": "ppp", "shaky": "ppp", "edited": "ppp", "unseen": "ppp", "gone": "ppp"}))
    suite = recorded({"edited": "f", "broken": "fff", "shaky": "pfp", "unseen": "???"})
    suite["cases"][0]["input"] = "Another question"
    result = run(suite, baseline=before.run.id)
    shown = flat(print_comparison, result)
    for expected in (
        "Regressions (1 case) broken equals 3 of 3 passed -> 0 of 3 passed",
        "not counted as regressions (1 case) shaky equals 3 of 3 passed -> 2 of 3 passed",
        "Edited, so not compared (1 case) edited Undecided on one side, so not in the test (1 case) unseen",
        "Removed (1 case) gone",
        "2 newly failing, 1 newly inconclusive, 0 newly passing, 0 unchanged, 1 introduced, 2 removed",
    ):
        assert expected in shown
    for write in (print_comparison, markdown.write_comparison):
        assert not {"FAIL", "Gate", "Failures"} & set(flat(write, result).split())


def test_a_long_list_of_changes_is_cut_unless_all_are_asked_for(compared):
    result = compared("p" * 14, "f" * 14)
    assert "and 4 more" in flat(print_comparison, result)
    assert flat(print_comparison, result, show_all=True).count("pass -> fail") == 14


def test_flaky_cases_show_their_shares_against_the_threshold(run):
    result = run(recorded({"steady": "ppppf", "shaky": "ppfff"}, gate={"min_stability": 0.8}))
    shown = flat(print_report, result)
    assert "Flaky cases Case Repeats Checks that failed shaky 2 of 5 passed (40%) equals: 2 of 5 passed (40%) " in shown
    assert "steady 4 of 5" not in shown
    assert "(pass^5) 1 case is flaky: fewer than 80% of the repeats agree." in shown
    assert "| shaky | 2 of 5 passed (40%) |" in flat(markdown.write, result)


def test_variants_stand_side_by_side(run, write):
    for name, text in {"agent.py": AGENT, "good.md": "good", "bad.md": "bad"}.items():
        write(name, text)
    cases = [{"id": f"c{number}", "input": str(number), "checks": [{"equals": "yes"}]} for number in range(10)]
    result = run(
        {"target": {"python": "agent.py:reply"}, "variants": {"prompts": ["good.md", "bad.md"]}, "cases": cases}
    )
    shown = flat(print_report, result)
    for expected in (
        "FAIL c1 (bad) ",
        "1. good ████████████ 10 of 10 passed",
        "2. bad against 1. good Worse: the pass rate fell 90 points",
        "min_pass_rate (bad): 10% of 10 trials pass",
    ):
        assert expected in shown
    assert "| `bad` | 10% of 10 decided (95% interval 2% to 40%) | 0 | **Worse:**" in flat(markdown.write, result)
    assert '<h3>bad against good</h3><p><b class="word fail">Worse</b>' in flat(html.write, result)

    write("good.md", "bad")
    write("bad.md", "good")
    swapped = flat(print_comparison, qalab.run("suite.yaml", baseline=result.run.id, progress=False))
    assert "- good. Worse: the pass rate fell 90 points" in swapped
    assert "- bad. Better: the pass rate rose 90 points" in swapped
