"""Text stays as typed, from a file to the result document."""

import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import qalab
from qalab.config.writing import as_yaml
from qalab.runtime.user_code import FunctionRef
from qalab.suites.loader import load_suite

AWKWARD = [
    "no",
    "007",
    "1.10",
    "12:30",
    "NA",
    "null",
    "~",
    "=1+1",
    "{{ a }}",
    "${A}",
    "[1]",
    "a|b",
    '"',
    "é",
    "e\u0301",
]
PIECES = st.sampled_from([*AWKWARD, *",;\t \n\r'#:\\\u2028\x85\ufeff\0"]) | st.text(min_size=1, max_size=4)
TEXTS = st.lists(PIECES, min_size=1, max_size=4).map("".join)


def as_table(rows, delimiter):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


FORMATS = {
    "c.csv": lambda rows: as_table(rows, ",").encode(),
    "semicolons.csv": lambda rows: as_table(rows, ";").encode("utf-8-sig"),
    "c.tsv": lambda rows: as_table(rows, "\t").encode("utf-16"),
    "c.json": lambda rows: json.dumps(rows, ensure_ascii=False).encode(),
    "c.jsonl": lambda rows: "\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode(),
    "c.yaml": lambda rows: yaml.safe_dump(rows).encode(),
    "ours.yaml": lambda rows: as_yaml(rows).encode(),
}


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=5, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(texts=st.lists(TEXTS, min_size=15, max_size=15))
def test_any_text_survives_a_case_file_the_store_and_the_result_document(command, name, texts):
    if name.endswith("sv"):  # A table has no escapes: its line ends are made plain, and a blank cell is absent.
        texts = [text for text in texts if text.strip() and not {"\r", "\0"} & set(text)] or ["a"]
    folder = Path(tempfile.mkdtemp(dir="."))
    rows = [{"input": text, "response": text, "expected": text, "note": text} for text in texts]
    (folder / name).write_bytes(FORMATS[name](rows))
    (folder / "suite.yaml").write_text(f"target: recorded\nchecks: [equals]\ncases: {name}")
    stored = [
        (trial.case.turns[0].input, trial.transcript.reply, trial.case.expected, trial.case.metadata["note"])
        for trial in qalab.run(folder / "suite.yaml", progress=False).trials()
    ]
    assert stored == [(text,) * 4 for text in texts]
    document = json.loads(command("report", "latest", "--json", "-").stdout)
    assert [(trial["reply"], trial["outcome"]) for trial in document["trials"]] == [(text, "pass") for text in texts]


def test_an_expected_value_is_not_split_at_its_comma(run, write):
    write("c.csv", 'input,response,expected\nQ,"1 box, 250 kg","1,250 kg"\nR,"It is 1,250 kg","1,250 kg"')
    trials = run({"target": "recorded", "checks": ["contains"], "cases": "c.csv"}).trials()
    assert [trial.outcome for trial in trials] == ["fail", "pass"]


def test_bare_yaml_values_keep_their_spelling(write):
    suite = write(
        "s.yaml", "target: recorded\ncases: {input: 007, checks: {contains_any: [no, 2026-03-01, 12:30, 1.10]}}"
    )
    (case,) = load_suite(suite).cases
    assert (case.turns[0].input, case.checks[0].value) == ("007", ["no", "2026-03-01", "12:30", "1.10"])


def test_a_message_is_never_a_template(grade, chat_server):
    text, server = "why does {{ total }} or {{input}} break {# here ${HOME}", chat_server(lambda request: "{}")
    grade("is_json", input=text, target={"model": server.model, "template": "> {{input}}"})
    assert server.requests[0]["messages"] == [{"role": "user", "content": f"> {text}"}]


@pytest.mark.parametrize("kind", ["equals", "contains", "icontains", "regex", "bleu", "rouge-n", "gleu"])
def test_checks_work_in_any_script(grade, kind):
    def outcome(wanted, reply):
        native = kind in ("equals", "contains", "icontains", "regex")
        return grade(
            {kind: wanted} if native else {"promptfoo": {"type": kind, "value": wanted}}, response=reply
        ).outcome

    pairs = [("退款已完成", "退款已完成"), ("café", "cafe\u0301"), ("退款已完成", "订单已取消")]
    assert [outcome(*pair) for pair in pairs] == ["pass", "pass", "fail"]


def test_a_legacy_code_page_loses_nothing(write, cli):
    write("s.yaml", {"target": "recorded", "cases": [{"input": "Q", "response": "Готово ✅", "checks": ["is_json"]}]})
    reports = ["--json", "r.json", "--markdown", "r.md", "--html", "r.html", "--junit", "r.xml"]
    done = cli("run", "s.yaml", *reports, PYTHONIOENCODING="ascii", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert [name for name in reports[1::2] if "Готово ✅" not in Path(name).read_text(encoding="utf-8")] == []


def test_a_drive_colon_is_not_a_separator():
    function = FunctionRef.parse(r"D:\my bots\app.py:reply", Path())
    assert (str(function.path), function.name) == (r"D:\my bots\app.py", "reply")
