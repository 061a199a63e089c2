import csv
import io
import json
from pathlib import Path

import pytest

from qalab import ConfigError
from qalab.core.case import CheckSpec


@pytest.fixture
def cases(load):
    def cases(name, content):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(load({"target": "recorded", "checks": ["is_json"], "cases": name}).cases)

    return cases


SAME_CASE = {
    "commas": ("c.csv", 'input,expected\nPreis in €?,"3,50"\n'),
    "Excel in Germany": ("c.csv", "\ufeffinput;expected\r\nPreis in €?;3,50"),
    "Windows-1252": ("c.csv", "input;expected\r\nPreis in €?;3,50\r\n".encode("cp1252")),
    "Excel's Unicode text": ("c.tsv", "input\texpected\r\nPreis in €?\t3,50\r\n".encode("utf-16")),
    "tabs in a .csv": ("c.CSV", "input\texpected\nPreis in €?\t3,50\n"),
    "spaces after commas": ("c.csv", 'input, expected\nPreis in €?, "3,50"\n'),
    "a comma in a column's name": ("c.csv", "Notes, misc;input;expected\n;Preis in €?;3,50\n"),
    "title and blank rows": ("c.csv", "sep=;\nMy cases;\n\n Input ;EXPECTED\n;\nPreis in €?;3,50\n;\n"),
    "JSON": ("c.json", '[{"input": "Preis in \\u20ac?", "expected": "3,50"}]'),
    "JSON under a key": ("c.json", '{"cases": [{"Input": "Preis in €?", "expected": "3,50"}]}'),
    "JSON Lines": ("c.jsonl", '\n{"input": "Preis in €?", "expected": "3,50"}\r\n\r\n'),
    "YAML": ("c.yml", "- input: Preis in €?\n  expected: 3,50\n"),
}


@pytest.mark.parametrize(("name", "content"), SAME_CASE.values(), ids=SAME_CASE)
def test_every_format_gives_the_same_case(cases, name, content):
    (case,) = cases(name, content)
    assert (case.turns[0].input, case.expected, case.metadata) == ("Preis in €?", "3,50", {})


def test_cells_stay_text(cases):
    texts = ["007", "NA", "12345678901234567891", "null", "1.10", " padded ", "{{ total }} {#", "=1+1"]
    assert [case.turns[0].input for case in cases("c.csv", "\n".join(["input", *texts]))] == texts


def test_json_numbers_keep_their_spelling_as_text(cases):
    (case,) = cases("c.jsonl", '{"id": 12345678901234567891, "input": 1.10, "expected": true}')
    assert (case.id, case.turns[0].input, case.expected) == ("12345678901234567891", "1.10", "true")


def test_a_line_separator_in_json_lines_is_not_a_new_row(cases):
    assert [case.turns[0].input for case in cases("c.jsonl", '{"input": "a\u2028b"}')] == ["a\u2028b"]


def test_other_columns_are_kept_as_metadata(cases):
    assert cases("c.csv", "input,Owner,ticket\nHi,Ann,007\n")[0].metadata == {"Owner": "Ann", "ticket": "007"}


def test_cells_that_hold_lists(cases):
    text = io.StringIO()
    rows = [
        ["a", "x, y", "[1] Fees, and more", "contains: 1,250 kg"],
        ["b", '["x,y"]', '["one", "two"]', json.dumps([{"contains": "🙂"}])],
    ]
    csv.writer(text).writerows([["input", "tags", "context", "checks"], *rows])
    assert [(case.tags, case.scene.context, case.checks[1]) for case in cases("c.csv", text.getvalue())] == [
        (("x", "y"), ("[1] Fees, and more",), CheckSpec("contains", "1,250 kg")),
        (("x,y",), ("one", "two"), CheckSpec("contains", "🙂")),
    ]


def test_a_cell_may_be_longer_than_the_csv_modules_limit(cases):
    assert len(cases("c.csv", "input\n" + "x" * 200_000)[0].turns[0].input) == 200_000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "", "c.csv: no column is named 'input'"),
        ("c.csv", "My cases\nFrage;Antwort\na;b\n", "The columns are: Frage, Antwort. Name yours"),
        ("c.csv", "input\n", "c.csv: the case file holds no cases"),
        ("c.csv", "input,Input\na,b\n", "c.csv:1: two columns are named 'input'"),
        ("c.csv", 'input,id\n"a\nb",1\nHi, you,2\n', "c.csv:4: the row has 3 cells"),
        ("c.csv", 'input\na\n"b\nc\n', "c.csv:3: not valid CSV"),
        ("c.csv", "input,check\na,is_json\n", "c.csv:2: unknown column 'check'. Did you mean 'checks'?"),
        ("c.csv", "input,checks\na,is_json\nb,is_jsn\n", "c.csv:3: unknown check 'is_jsn'"),
        ("c.csv", "input,checks\na,[is_json\n", "c.csv:2: checks: not valid YAML"),
        ("c.csv", b"PK\x03\x04\x14\x00\x00\x00", "c.csv: the case file is not text"),
        ("c.jsonl", '{"input": "a"}\n{"input": \n', "c.jsonl:2: not valid JSON"),
        ("c.jsonl", '{"input": "a", "input": "b"}', "c.jsonl:1: the key 'input' is given twice"),
        ("c.jsonl", '"Hi"', "c.jsonl:1: expected a case"),
        ("c.json", '[\n{"input": "a"},\n]', "c.json:"),
        ("c.json", '[\n{"input": "a"},\n{"Frage": "b"}]', "c.json:3: no column is named"),
        ("c.json", '[{"input": "a", "done": true},\n7]', "c.json:2: expected a case"),
        ("c.json", "[]", "c.json: the case file holds no cases"),
        ("c.yaml", "- input: a\n  vars:\n    checks: [is_json]\n", "c.yaml:3: 'checks' is indented under 'vars'"),
        ("c.docx", "input", "cannot read cases from a '.docx' file"),
    ],
)
def test_a_bad_case_file_is_named_with_its_line(cases, name, content, message):
    with pytest.raises(ConfigError) as raised:
        cases(name, content)
    assert message in str(raised.value)
