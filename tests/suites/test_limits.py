from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest

from qalab import ConfigError


def recorded(response, check):
    return {"target": "recorded", "cases": [{"input": "Hi", "response": response, "checks": [check]}]}


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [("x", "[" * 60 + "*a{0}" + "]" * 60, "100 levels"), ("x" * 20_000, "[" + "*a{0}, " * 10 + "]", "characters")],
    ids=["deep", "long"],
)
def test_aliases_cannot_get_round_the_limits(load, first, later, message):
    lines = [f"a0: &a0 {first}", *(f"a{n + 1}: &a{n + 1} {later.format(n)}" for n in range(4))]
    with pytest.raises(ConfigError, match=message):
        load("\n".join(lines))


def test_a_workbook_that_unpacks_to_far_more_is_refused(load):
    with ZipFile("c.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<row/>" * 500_000)
    with pytest.raises(ConfigError, match="200 times its size"):
        load({"target": "recorded", "cases": "c.xlsx"})


def test_a_sheet_has_a_last_row(load, monkeypatch):
    monkeypatch.setattr("qalab.suites.workbooks.MAX_ROWS", 5)
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["A9"] = "input", "Hi"
    workbook.save(Path("c.xlsx"))
    with pytest.raises(ConfigError, match="limit of 5 rows"):
        load({"target": "recorded", "cases": "c.xlsx"})


def test_nested_repeats_are_refused_before_they_are_compiled(load):
    assert len(load(recorded("a", {"regex": r"\d{4}-" * 20 + "(a{1,9999}){3}"})).cases) == 1
    with pytest.raises(ConfigError, match="counted repeats"):
        load(recorded("a", {"regex": "(((a{100}){100}){100}){100}"}))


@pytest.mark.parametrize(("reply", "outcome"), [("size{e} \u0416", "pass"), ("nothing \u0416", "fail")])
def test_a_brace_that_counts_nothing_is_text(run, reply, outcome):
    assert run(recorded(reply, {"regex": r"size{e} \p{Cyrillic}{1}"})).outcome == outcome


def test_a_schemas_pattern_has_a_time_limit(run, monkeypatch):
    monkeypatch.setattr("qalab.checks.structure.MAX_SECONDS", 0.01)
    assert run(recorded(f'"{"a" * 40}!"', {"json_schema": {"pattern": "^(a|a)+$"}})).outcome == "inconclusive"


@pytest.mark.parametrize("answer", ["'x' * 200", "{'text': 'x', 'retrieved': ['x' * 200]}"])
def test_a_functions_reply_has_a_size_limit(run, write, monkeypatch, answer):
    monkeypatch.setattr("qalab.targets.answers.MAX_ANSWER_CHARACTERS", 100)
    write("agent.py", f"def reply(text):\n    return {answer}")
    (trial,) = run({"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": ["is_json"]}]}).trials()
    assert (trial.outcome, "larger than the limit" in trial.verdicts[0].reason) == ("inconclusive", True)
