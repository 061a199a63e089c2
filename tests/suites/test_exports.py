"""Data sets as other tools export them."""

import json

import pytest
import yaml

import qalab

EXPORTS = {
    "pandas": ("c.json", '{"question": {"0": "A?", "1": "B?"}, "ground_truth": {"0": "a", "1": "b"}}'),
    "Hugging Face": ("c.json", '{"question": "A?", "reference": "a"}\n{"question": "B?", "reference": "b"}\n'),
    "ragas": ("c.csv", "question,ground_truths\nA?,['a']\nB?,['b' 'c']\n"),
    "joined files": ("c.csv", "input,expected\nA?,a\ninput,expected\nB?,b\n"),
    "deepeval's spans": ("c.yaml", "[{input: 'A?', expected: a, trace: {uuid: x}}, {input: 'B?', expected: b}]"),
    "inspect's parts": (
        "c.yaml",
        "[{input: [{role: user, content: [{type: text, text: 'A?'}]}], target: a}, {input: 'B?', target: b}]",
    ),
}


@pytest.mark.parametrize(("name", "content"), EXPORTS.values(), ids=EXPORTS)
def test_each_export_gives_the_same_cases(write, command, load, name, content):
    cases = load(command("convert", write(name, content)).stdout).cases
    assert [(case.turns[0].input, case.expected) for case in cases] == [("A?", "a"), ("B?", "b")]


def test_numpys_texts_are_not_joined(write, load):
    write("c.csv", """question,contexts\nA?,"['one'\n ""it's two""]"\n""")
    (case,) = load({"target": "recorded", "checks": ["is_json"], "cases": "c.csv"}).cases
    assert case.scene.context == ("one", "it's two")


def test_convert_takes_columns(write, command):
    source = write("c.csv", "Frage,answer\nA?,a\n")
    converted = command("convert", source, "--column", "input=Frage", "--column", "expected=answer")
    assert yaml.safe_load(converted.stdout)["cases"] == [{"input": "A?", "expected": "a", "checks": ["gives_answer"]}]
    assert [command("convert", source, "--column", bad).exit_code for bad in ("Frage", "input=Gone")] == [2, 2]


@pytest.mark.parametrize(
    ("table", "hint"), [("Frage,response\nA?,a", "Frage"), ("input,response\nA?,a\n,b", "c.csv:3")]
)
def test_a_reply_with_no_input_is_pointed_out(write, load, command, table, hint):
    source = write("c.csv", table)
    (note,) = load({"target": "recorded", "checks": ["is_json"], "cases": "c.csv"}).notes
    assert hint in note
    assert note in command("convert", source).stderr


@pytest.mark.parametrize(("reply", "outcome"), [("Answer: B", "pass"), ("Not B. ANSWER: A", "fail")])
def test_a_multiple_choice_is_asked_with_its_choices(write, command, chat_server, reply, outcome):
    server = chat_server(lambda request: reply)
    source = write("c.jsonl", json.dumps({"input": "2+2?", "choices": ["3", "4"], "target": "B"}))
    command("convert", source, "--model", server.model, "-o", "out.yaml")
    assert qalab.run("out.yaml", progress=False).outcome == outcome
    assert "A) 3\nB) 4" in server.requests[0]["messages"][0]["content"]
