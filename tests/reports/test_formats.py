import re
import tracemalloc
from xml.etree import ElementTree

import pytest

from qalab.reports import html, junit, markdown, spreadsheet
from tests.support.rendering import csv_rows, page_data, recorded, rendered, saturated

SCORES = "def high(reply): return 0.4\ndef low(reply): return {'score': 0.1, 'reason': 'Far too curt.'}"
MIXED = recorded({"good": "p", "bad": "f", "unseen": "?"})


@pytest.fixture
def scored(run, write):
    write("scores.py", SCORES)
    checks = [{"python": "scores.py:high"}, {"python": "scores.py:low"}]
    return run(recorded({"curt": "f"}, checks=checks, gate={"min_score": 0.7}))


def xml_of(result, write=junit.write):
    root = ElementTree.fromstring(rendered(write, result).encode())
    for node in [root, *root]:
        found = [len(node.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")]
        assert [int(node.get(count)) for count in ("tests", "failures", "errors")] == found
    return root


def problems(root):
    cases = root.iter("testcase")
    return {case.get("name"): node.tag for case in cases for node in case if node.tag in ("failure", "error")}


def test_markdown_has_the_verdict_the_thresholds_and_the_weakest_check(scored):
    text = rendered(markdown.write, scored)
    for expected in (
        "## ❌ Fail: `shop`",
        "0% of 1 decided (95% interval 0% to 79%)",
        "| ❌ fail | `min_score` | 0.7 | 0.25 |",
        "| python | 0 | 2 | 0 | 0.25 on 2 of 2 |",
        "- Input: `Well?`\n- Reply: `no`\n",
        "Weakest check (of 2 that failed): `python scores.py:low`, scored 0.10: Far too curt.",
    ):
        assert expected in text


def test_markdown_names_the_causes_of_inconclusive_trials(run):
    text = rendered(markdown.write, run(recorded({"unseen": "?"})))
    assert text.startswith("## ⚠️ Inconclusive")
    assert re.search(r"\| \w+ \| 1 \| unseen: ", text)


@pytest.mark.parametrize("text", ["word " * 200, "😀" * 500, "`" * 500, "a | " * 300], ids=range(4))
def test_markdown_fits_a_comment_and_says_what_is_left_out(text):
    report = rendered(markdown.write, saturated(text, cases=90))
    assert 50_000 < len(report.encode()) < 65_536
    assert re.search(r"Weakest check.*\n\n_Left out: \d+ of 180", report)


def test_the_words_at_fault_stay_in_view_in_a_long_reply(run):
    case = {"input": "Hi", "response": f"{'word ' * 90_000}SECRET{' word' * 90_000}"}
    result = run({"target": "recorded", "checks": [{"not_contains": "SECRET"}], "cases": [case]})
    assert "word SECRET word" in rendered(markdown.write, result)
    page = rendered(html.write, result)
    said = re.findall('"said">(.*?)</div>', page_data(page, "trial")[0][1])[-1]
    assert "<mark>SECRET</mark>" in said
    left_out = [int(count.replace(",", "")) for count in re.findall(r"\[([\d,]+) characters", said)]
    assert sum(left_out) + len(re.sub(r"<span.*?</span>|</?mark>", "", said)) == len(case["response"])
    assert len(page) < 150_000
    (row,) = csv_rows(rendered(spreadsheet.write, result))
    assert len(row["reply"]) < 32_767
    assert row["reply"].endswith("[cut from 900,006 characters]")


def test_junit_tells_failures_from_errors(run):
    root = xml_of(run(MIXED))
    assert (root.get("tests"), problems(root)) == ("3", {"bad": "failure", "unseen": "error"})
    assert root.find(".//failure").get("message").startswith("equals: ")


def test_junit_has_scores_as_properties(scored):
    properties = {each.get("name"): each.get("value") for each in xml_of(scored).findall(".//testcase//property")}
    assert properties == {"score.python scores.py:high": "0.4", "score.python scores.py:low": "0.1"}


def test_junit_shows_a_gate_that_no_trial_shows(run, write):
    write("scores.py", "def fair(reply): return 0.6")
    gate = {"min_score": 0.9, "critical_tags": ["absent"], "min_stability": 1}
    suite = recorded({"a": "p"}, checks=[{"python": "scores.py:fair"}], gate=gate)
    suite["cases"].append({"id": "b", "response": "yes", "tags": ["absent"]})
    found = problems(xml_of(run(suite, ids=["a"])))
    assert {"min_score": "failure", "min_stability": "error"}.items() <= found.items()
    assert "a" not in found


def test_junit_of_a_diff_holds_the_comparison(run):
    before = run(recorded(dict.fromkeys("abcdefg", "p")))
    after = run(recorded(dict.fromkeys("abcdefg", "f")), baseline=before.run.id)
    assert problems(xml_of(after, junit.write_comparison))["comparison"] == "failure"


def test_csv_has_a_row_for_each_trial(run, scored):
    before = run(recorded({"good": "p", "bad": "p", "unseen": "?"}))
    text = rendered(spreadsheet.write, run(MIXED, baseline=before.run.id))
    assert (text[0], text[-2:]) == ("\ufeff", "\r\n")
    columns = ("case", "outcome", "reply", "equals.outcome", "changes", "tokens")
    assert [tuple(row[column] for column in columns) for row in csv_rows(text)] == [
        ("good", "pass", "yes", "pass", "", ""),
        ("bad", "fail", "no", "fail", "regression", ""),
        ("unseen", "inconclusive", "", "inconclusive", "", ""),
    ]
    assert csv_rows(rendered(spreadsheet.write, scored))[0]["python.score"] == "0.25"


def test_no_report_holds_the_run_in_memory(run, tmp_path):
    cases = [{"id": str(number), "input": "Hi", "response": "word " * 8_000} for number in range(150)]
    result = run({"target": "recorded", "checks": [{"contains": "absent"}], "cases": cases})
    for renderer in (markdown, html, junit, spreadsheet):
        with (tmp_path / "report").open("w", encoding="utf-8") as file:
            tracemalloc.start()
            renderer.write(result, file)
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        assert peak < 2_000_000, renderer
