"""A misspelt column becomes metadata like any other, but not in silence."""

import json

import pytest

from qalab.core.errors import ConfigError
from qalab.suites.case_files import read_rows
from qalab.suites.columns import Columns

ORDINARY = """expected_by notes tag_owner inputs_lang content contact max_score maximum_score expected_input original
task date text_id idx race track turn n_turns response_b responseB context2 answered ground_truth_id subcategory
expected_content required_by source language""".split()


@pytest.fixture
def loaded(load):
    return lambda *files: load({"target": "recorded", "checks": ["is_json"], "cases": list(map(str, files))})


@pytest.mark.parametrize(
    ("column", "meant"),
    [
        ("expectd", "expected"),
        ("Exepcted", "expected"),
        ("expectedd", "expected"),
        ("contxt", "context"),
        ("comtext", "context"),
        ("tag", "tags"),
        ("Expected Ouput", "expected_output"),
    ],
)
@pytest.mark.parametrize("name", ["c.csv", "c.jsonl"])
def test_a_near_miss_is_named_once_and_stays_metadata(write, loaded, name, column, meant):
    rows = [json.dumps({"input": text, column: "x"}) for text in "AB"]
    suite = loaded(write(name, f"input,{column}\nA,x\nB,x" if name == "c.csv" else "\n".join(rows)))
    assert suite.notes == (f"In {name}, {column!r} is kept as metadata. Did you mean {meant!r}?",)
    assert [case.metadata for case in suite.cases] == [{column: "x"}] * 2


@pytest.mark.parametrize(
    ("column", "meant"), [("required_fact", "required_facts"), ("forbiden_claim", "forbidden_claims")]
)
def test_a_near_miss_that_would_lose_an_expectation_is_refused(write, loaded, column, meant):
    with pytest.raises(ConfigError, match=f"{column}.*Did you mean '{meant}'"):
        loaded(write("c.csv", f"input,{column}\nA,x"))


@pytest.mark.parametrize("columns", [ORDINARY, ["category"], ["expected", "expectd"], ["reference", "expectd"]])
def test_ordinary_columns_and_those_beside_their_field_give_no_warning(write, loaded, columns):
    assert loaded(write("c.csv", f"input,{','.join(columns)}\nA{',x' * len(columns)}")).notes == ()


def test_each_file_is_judged_by_its_own_columns(write, loaded):
    tables = {"a": "input,expectd,contxt\nA,x,y", "b": "input,expected\nB,x", "c": "input,expectd,contxt\nC,x,y"}
    notes = loaded(*(write(f"{name}.csv", table) for name, table in tables.items())).notes
    assert [(note[:8], note.count("Did you mean")) for note in notes] == [("In a.csv", 2), ("In c.csv", 2)]


def test_validate_and_convert_show_the_warning(write, command):
    source = write("c.csv", "input,response,expectd\nA,a,a")
    suite = write("s.yaml", {"target": "recorded", "checks": ["is_json"], "cases": "c.csv"})
    assert "Did you mean 'expected'?" in command("validate", suite).output
    assert "Did you mean 'expected'?" in command("convert", source).stderr


def test_other_tools_real_files_give_no_warning(public_data):
    columns = Columns()
    files = [file for tool in ("deepeval", "ragas") for file in (public_data / "samples" / tool).iterdir()]
    assert files
    assert all(list(read_rows(file, columns)) for file in files)
    assert columns.notes == {}
