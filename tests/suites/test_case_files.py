import csv
import io
import json
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pytest

import qalab
from qalab import ConfigError
from qalab.core.case import CheckSpec, Turn
from qalab.core.knowledge import Golden


@pytest.fixture
def cases(load):
    def cases(name, content):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(load({"target": "recorded", "checks": ["is_json"], "cases": name}).cases)

    return cases


SAME_CASE = {
    "commas": ("c.csv", 'input,expected\nPreis in €?,"3,50"\n'),
    "Excel in Germany": ("c.csv", "\ufeffinput;expected\r\nPreis in €?;3,50"),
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
        ("c.xlsx", "input", "c.xlsx: cannot read the workbook"),
        ("c.csv", "input,expected\n,E", "c.csv:2: the row's input is empty"),
        ("c.json", "[" * 200 + "]" * 200, "nested more than 100 levels"),
        ("c.jsonl", '{"input": "a", "b": ' + "[" * 600 + "]" * 600 + "}", "c.jsonl:1: nested more than 100 levels"),
        ("c.docx", "input", "cannot read cases from a '.docx' file"),
    ],
)
def test_a_bad_case_file_is_named_with_its_line(cases, name, content, message):
    with pytest.raises(ConfigError) as raised:
        cases(name, content)
    assert message in str(raised.value)


def workbook(*sheets):
    """Each sheet is a list of rows. A cell is a value, or a value with its number format."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, style = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(number, column, value).number_format = style
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("check", ["contains", "icontains", "equals", "not_contains"])
@pytest.mark.parametrize(
    "saved", ["3/15/2026", "15.03.2026", "15-Mar-26", "2026-03-15 00:00:00", (date(2026, 3, 15), "d-mmm-yy")]
)
def test_a_date_that_a_spreadsheet_rewrote_does_not_blame_the_agent(run, write, check, saved):
    rows = [["input", "response", "expected"], ["Due?", "15 March 2026", saved], ["When?", "16 March 2026", saved]]
    if isinstance(saved, str):
        path = write("c.csv", "\n".join(map(",".join, rows)))
    else:
        (path := Path("c.xlsx")).write_bytes(workbook(rows))
    same, other = run({"target": "recorded", "checks": [check], "cases": path.name}).trials()
    assert (same.outcome, other.outcome) == ("inconclusive", "pass" if check == "not_contains" else "fail")
    assert "a spreadsheet may have rewritten the date" in same.verdicts[0].reason


def test_a_date_that_is_as_it_was_typed_is_compared_as_text(run, write, grade):
    write("c.csv", "input,response,expected\nDue?,15 March 2026,2026-03-15")
    assert run({"target": "recorded", "checks": ["equals"], "cases": "c.csv"}).outcome == "fail"
    assert grade("equals", response="15 March 2026", expected="3/15/2026").outcome == "fail"


def test_a_workbook_gives_the_text_that_it_shows(cases):
    shown = {
        "007": (7, "000"),
        "1.10": (1.1, "0.00"),
        "0.3": 0.1 + 0.2,
        "15%": (0.15, "0%"),
        "$1,250.50": (1250.5, '"$"#,##0.00'),
        "12:30": (time(12, 30), "h:mm"),
        "2026-03-01": (datetime.fromisoformat("2026-03-01"), "dd/mm/yyyy"),
        "NA": "NA",
        "a\nb": "a_x000D_\nb",
    }
    rows = [["My cases"], [], [None, "Question"], *([None, cell, "remark"] for cell in shown.values())]
    read = cases("c.xlsx", workbook([["Read me"]], rows, [["input"], ["last"]]))
    assert [case.turns[0].input for case in read] == [*shown, "last"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "name,input,actual_output,expected_output,context,retrieval_context\nn,Q,A,E,gold,x|y\n"),
        ("c.csv", "ID,User Input,response,reference,retrieved_contexts\nn,Q,A,E,\"['x', 'y']\"\n"),
        (
            "c.json",
            '{"id": ["n"], "question": ["Q"], "answer": ["A"], "ground_truth": ["E"], "contexts": [["x", "y"]]}',
        ),
        ("c.jsonl", '{"id": "n", "input": "Q", "answer": "A", "target": ["E", "F"], "context": ["x", "y"]}'),
        ("c.yaml", "v: 1\nrows: [{name: n, inputs: {q: Q}, actualOutput: A, expectedOutput: E, context: [x, y]}]"),
    ],
)
def test_other_tools_columns(cases, name, content):
    (case,) = cases(name, content)
    read = (case.id, case.turns[0].input, case.scene.recording.reply, case.expected, case.scene.context)
    assert read == ("n", "Q", "A", "E", ("x", "y"))


def test_golden_columns_in_cells(cases):
    header = "userQuestion,expectedIntent,requiredFacts,forbiddenClaims,expectedDocIds,shouldEscalate,minimumScore"
    (case,) = cases("c.csv", f'{header}\nQ,fees,"costs 1,250; is yearly","[""a; b""]","d1, d2",TRUE,0.8')
    assert (case.golden, case.min_score) == (
        Golden("fees", ("costs 1,250", "is yearly"), ("a; b",), ("d1", "d2"), True),
        0.8,
    )


CALL = {"name": "freeze", "args": {"card": 7}}
CONVERSATIONS = {
    "deepeval": {
        "turns": [
            {"role": "user", "content": "One"},
            {"role": "assistant", "content": "Which?"},
            {"role": "user", "content": "Two"},
            {
                "role": "assistant",
                "content": "Done",
                "tools_called": [{"name": "freeze", "inputParameters": {"card": 7}}],
            },
        ]
    },
    "ragas": {
        "user_input": [
            {"type": "human", "content": "One"},
            {"type": "ai", "content": "Which?"},
            {"type": "human", "content": "Two"},
            {"type": "ai", "content": "", "tool_calls": [CALL]},
            {"type": "tool", "content": "ok"},
            {"type": "ai", "content": "Done"},
        ]
    },
}


@pytest.mark.parametrize("row", CONVERSATIONS.values(), ids=CONVERSATIONS)
def test_a_recorded_conversation_with_its_tools(run, write, row):
    write("c.json", [row | {"expected_tools": ["freeze"]}])
    checks = [{"equals": "Done"}, {"must_call_with_args": {"tool_name": "freeze", "args": {"card": 7}}}]
    (trial,) = run({"target": "recorded", "checks": checks, "cases": "c.json"}).trials()
    assert [turn.input for turn in trial.case.turns] == ["One", "Two"]
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass"] * 3


def test_conversations_still_to_be_played(cases):
    inspect = {"input": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "One"}]}
    turn = {"userContent": {"parts": [{"text": "One"}]}, "intermediateData": {"toolUses": [CALL]}}
    first, second = cases("c.json", json.dumps([inspect, {"evalId": "e", "conversation": [turn]}]))
    assert (first.scene.system_note, first.turns) == ("Be brief.", (Turn("One"),))
    calls = CheckSpec("trajectory", {"calls": [{"tool_name": "freeze", "args": {"card": 7}}]})
    assert (second.id, second.turns) == ("e", (Turn("One", (calls,)),))


@pytest.mark.parametrize(
    "columns", [{"input": "frage", "expected": "answer"}, {"Frage": "input", "answer": "expected"}]
)
def test_columns_names_any_others(load, write, columns):
    write("c.csv", "Frage;answer;input\nQ;E;other")
    (case,) = load({"target": {"model": "local"}, "checks": ["equals"], "columns": columns, "cases": "c.csv"}).cases
    assert (case.turns[0].input, case.expected, case.metadata) == ("Q", "E", {"input": "other"})


def test_a_scenario_describes_the_turns_or_else_stands_for_them(cases):
    played, unplayed = cases("c.yaml", "[{scenario: S, turns: [One]}, {scenario: S, turns: []}]")
    assert (played.turns, played.metadata, unplayed.turns) == ((Turn("One"),), {"scenario": "S"}, (Turn("S"),))


def test_a_column_that_no_file_has_is_refused(load, write):
    write("c.csv", "input,expected\nQ,E")
    with pytest.raises(ConfigError, match="no case file has a filled column named 'Antwort'"):
        load({"target": "recorded", "checks": ["equals"], "columns": {"expected": "Antwort"}, "cases": "c.csv"})


@pytest.mark.parametrize(
    "name",
    [
        "deepeval/goldens.json",
        "deepeval/goldens.csv",
        "deepeval/convo_goldens.json",
        "ragas/hf_doc_qa_eval.csv",
        "ragas/sample_annotated_summary.json",
    ],
)
def test_public_data_sets_load_whole_and_convert(public_data, load, command, name):
    path = public_data / "samples" / name
    text = path.read_text(encoding="utf-8")
    rows = list(csv.DictReader(io.StringIO(text))) if path.suffix == ".csv" else json.loads(text)
    cases = list(load({"target": "recorded", "checks": ["is_json"], "cases": str(path)}).cases)
    assert len(cases) == len(rows["summary_accuracy"] if isinstance(rows, dict) else rows)
    converted = load(command("convert", path).stdout + "checks: [is_json]").cases
    assert [(case.id, case.turns, case.expected) for case in converted] == [(c.id, c.turns, c.expected) for c in cases]


def test_convert_picks_checks_and_keeps_what_is_there(write, command):
    write("c.csv", "question,answer,ground_truth\nQ,It is 007.,007\nR,It is 7.,007")
    assert command("convert", "c.csv", "-o", "out/suite.yaml").exit_code == 0
    assert [trial.outcome for trial in qalab.run("out/suite.yaml", progress=False).trials()] == ["pass", "fail"]
    again = command("convert", "c.csv", "-o", "out/suite.yaml")
    assert (again.exit_code, "already exists" in again.stderr) == (2, True)
