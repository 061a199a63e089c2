"""An import keeps each expectation of another tool's file, or leaves the case inconclusive."""

import json
from pathlib import Path

import pytest

import qalab
from qalab import ConfigError

AGENT = """
def reply(text):
    calls = {"4": [4], "9": [9], "twice": [4, 4]}.get(text, [])
    return {"text": "booked", "tool_calls": [{"name": "book", "arguments": {"room": room}} for room in calls]}
"""
BOOK = {"name": "book", "args": {"room": 4}}


@pytest.fixture
def outcomes(write, run):
    def outcomes(name, rows, checks=(), target=None):
        write("agent.py", AGENT)
        write(name, rows)
        suite = {"target": target or {"python": "agent.py:reply"}, "checks": list(checks), "cases": name}
        return [trial.outcome for trial in run(suite).trials()]

    return outcomes


@pytest.fixture
def converted(write, command):
    def converted(name, rows):
        assert command("convert", write(name, rows), "-o", "out.yaml").exit_code == 0
        return [trial.outcome for trial in qalab.run("out.yaml", progress=False).trials()]

    return converted


def turn(text, answer="booked", **rest):
    return {"user_content": {"parts": [{"text": text}]}, "final_response": {"parts": [{"text": answer}]}, **rest}


def eval_set(*conversations, **rest):
    return {"eval_cases": [{"eval_id": f"c{n}", "conversation": each, **rest} for n, each in enumerate(conversations)]}


EVENTS = {"invocationEvents": [{"content": {"parts": [{"functionCall": BOOK}]}}]}
SAID = ["4", "9", "twice", "idle"]
OLD_USE = [{"tool_name": "book", "tool_input": {"room": 4}}]


@pytest.mark.parametrize(
    "rows",
    [
        eval_set(*([turn(said, intermediate_data={"tool_uses": [BOOK]})] for said in SAID)),
        eval_set(*([turn(said, intermediateData=EVENTS)] for said in SAID)),
        [{"name": said, "data": [{"query": said, "expected_tool_use": OLD_USE}]} for said in SAID],
        [{"user_input": said, "reference_tool_calls": [BOOK]} for said in SAID],
    ],
)
def test_adk_and_ragas_want_just_their_calls_with_their_arguments(outcomes, rows):
    assert outcomes("rows.json", rows) == ["pass", "fail", "fail", "fail"]


def test_deepeval_allows_other_calls(outcomes):
    tools = [{"name": "book", "input_parameters": {"room": 4}}]
    rows = [{"input": said, "expected_tools": tools} for said in SAID]
    assert outcomes("rows.json", rows) == ["pass", "fail", "pass", "fail"]


def test_adks_criteria_may_allow_other_calls(outcomes, write):
    write("test_config.json", {"criteria": {"tool_trajectory_avg_score": {"threshold": 1, "match_type": "IN_ORDER"}}})
    rows = eval_set(*([turn(said, intermediateData=EVENTS)] for said in SAID))
    assert outcomes("rows.json", rows) == ["pass", "fail", "pass", "fail"]


@pytest.mark.parametrize(("first", "outcome"), [("booked", "pass"), ("Shall I?", "fail")])
def test_an_old_test_file_is_one_conversation_with_an_answer_for_each_turn(outcomes, first, outcome):
    rows = [{"query": "Hi", "reference": first}, {"query": "4", "expected_tool_use": OLD_USE, "reference": "booked"}]
    assert outcomes("one.test.json", rows, ["icontains"]) == [outcome]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("rows.json", eval_set([turn("Hi")], final_session_state={"room": 4})),
        ("rows.json", [{"inputs": "Hi", "expected_output": "booked", "evaluators": ["MyOwn"]}]),
        ("rows.json", [{"inputs": {"q": "Hi"}, "outputs": {"answer": "booked", "route": "desk"}}]),
        ("rows.json", [{"input": "Hi", "target": 1, "choices": ["pear", "brick"]}]),
        ("rows.csv", "input,expected\nHi,#N/A"),
        ("rows.csv", "input,expected,required_facts\nHi,booked,#REF!"),
    ],
)
def test_what_is_dropped_leaves_the_case_inconclusive(outcomes, name, rows):
    assert outcomes(name, rows, ["icontains"]) == ["inconclusive"]


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("rows.csv", "input,expected\n#REF!,a", "#REF!"), ("rows.json", [{"input": "", "task": "Hi"}], "input, task")],
)
def test_a_broken_or_empty_input_is_never_sent(outcomes, name, rows, message):
    with pytest.raises(ConfigError, match=message):
        outcomes(name, rows, ["is_json"])


def test_evaluators_of_a_case_and_of_its_data_set(outcomes):
    own = [[{"Contains": {"value": "BOOK", "case_sensitive": False}}], [{"Equals": "no"}]]
    cases = [{"inputs": f"Hi {n}", "expected_output": "booked", "evaluators": each} for n, each in enumerate(own)]
    rows = {"cases": [*cases, {"inputs": "Ho", "expected_output": "b"}], "evaluators": ["EqualsExpected"]}
    assert outcomes("rows.yaml", rows) == ["pass", "fail", "fail"]


@pytest.mark.parametrize(
    "expects",
    [
        {"target": ["ten", "nine"]},
        {"ground_truths": "['ten', 'nine']"},
        {"answers": {"text": ["ten", "nine"], "answer_start": [1, 2]}},
        {"expectedOutput": {"answer": "nine"}},
        {"expected_output": '{"answer": "nine"}'},
        {"outputs": {"messages": [{"role": "assistant", "content": "nine"}]}},
    ],
)
def test_answers_in_lists_and_objects(converted, expects):
    rows = [{"input": {"question": "When?"}, "response": said} | expects for said in ("At nine.", "At ninety.")]
    assert converted("rows.json", rows) == ["pass", "fail"]


@pytest.mark.parametrize(
    "choices",
    [
        {"choices": ["pear", "brick"]},
        {"CHOICES ": "pear,brick"},
        {"choices": {"text": ["pear", "brick"], "label": ["A", "B"]}},
        {"A": "pear", "B": "brick"},
    ],
)
def test_choices_are_shown_and_the_pick_is_checked(outcomes, load, write, choices):
    row = {"input": "A fruit?", "target": "A"} | choices
    rows = [row | {"response": said} for said in ("ANSWER: A", "Pear.", "ANSWER: A, B", "Cannot say.")]
    assert outcomes("rows.json", rows, ["icontains"], "recorded") == ["pass", "pass", "fail", "fail"]
    (case,) = load({"target": {"model": "local"}, "cases": write("live.json", [row]).name}).cases
    assert case.turns[0].input.startswith("A fruit?\n\nA) pear\nB) brick\n")


@pytest.mark.parametrize("parts", [[{"text": ""}], [{"text": "This one."}, {"inline_data": {"data": "AA=="}}]])
def test_an_adk_message_that_cannot_be_sent_whole_never_fails_the_agent(outcomes, parts):
    unsent = turn("", "room 4", intermediate_data={"tool_uses": [BOOK]}) | {"user_content": {"parts": parts}}
    wrong = turn("9", intermediate_data={"tool_uses": [BOOK]})
    rows = eval_set([unsent], [turn("Hi"), unsent], [wrong, unsent])
    assert outcomes("rows.json", rows, ["icontains"]) == ["inconclusive", "inconclusive", "fail"]


def test_columns_named_a_and_b_need_not_be_choices(outcomes):
    assert outcomes("rows.csv", "input,A,B,expected,response\nSum?,1,1,2,2", ["equals"], "recorded") == ["pass"]


def test_alpacas_instruction_is_the_question(load, write):
    write("rows.csv", "instruction,input,output\nName a fruit.,,pear\nTranslate.,poire,pear")
    cases = load({"target": {"model": "local"}, "checks": ["contains"], "cases": "rows.csv"}).cases
    assert [(c.turns[0].input, c.expected) for c in cases] == [
        ("Name a fruit.", "pear"),
        ("Translate.\n\npoire", "pear"),
    ]


def test_cells_that_look_like_something_else(load, write):
    table = "| Plan | Price |\n| --- | --- |\n| Max | $9 |"
    write("rows.csv", f'input;actual_output;retrieval_context;min_score\nCost?;$9;"{table}";0,75\nHi;Ho;a|b;1')
    cases = load({"target": "recorded", "checks": ["is_json"], "cases": "rows.csv"}).cases
    assert [(case.scene.context, case.min_score) for case in cases] == [((table,), 0.75), (("a", "b"), 1)]


def test_convert_checks_each_turns_answer_beside_its_calls(write, command, load):
    rows = eval_set([turn("Hi", "Shall I book that room for you now?"), turn("4", intermediateData=EVENTS)])
    assert command("convert", write("rows.json", rows), "-o", "out.yaml").exit_code == 0
    (case,) = load(Path("out.yaml").read_text()).cases
    assert [spec.name for spec in case.all_checks()] == ["similar", "trajectory", "gives_answer"]
    assert json.loads(command("validate", "out.yaml", "--json", "-").stdout)["unsupported"] == []
