import pytest

from qalab import ConfigError

USER = {"role": "user", "content": "Hi"}
AGENT = {"role": "assistant", "content": "Done"}


def call(name):
    return {"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}}


def test_messages_become_turns_with_each_result_beside_its_call(grade):
    messages = [
        {"role": "system", "content": "Be brief."},
        USER,
        {"role": "assistant", "content": [{"type": "text", "text": "Which?"}]},
        USER,
        {"role": "assistant", "content": None, "tool_calls": [call("a"), call("b"), call("c")]},
        {"role": "tool", "tool_call_id": "b", "content": "Error: down"},
        {"role": "tool", "tool_call_id": "a", "content": "fine"},
        AGENT,
        {"role": "user", "content": "Bye"},
    ]
    trial = grade({"equals": "Done"}, {"must_not_call": "d"}, messages=messages)
    first, second = trial.transcript.exchanges
    assert (trial.outcome, first.preamble[0].text, first.reply) == ("pass", "Be brief.", "Which?")
    assert [(event.name, event.result, event.ok) for event in second.events[:3]] == [
        ("a", "fine", True),
        ("b", "Error: down", False),
        ("c", None, None),
    ]


@pytest.mark.parametrize("evidence", [{}, {"messages": [USER]}])
def test_a_case_with_no_recorded_answer_is_inconclusive(grade, evidence):
    trial = grade({"must_call": "a"}, {"must_not_call": "b"}, {"not_contains": "c"}, **evidence)
    assert {(verdict.outcome, verdict.reason) for verdict in trial.verdicts} == {
        ("inconclusive", "the case has no answer under 'response', 'messages' or 'trace'")
    }


def test_an_empty_response_was_seen(grade):
    assert grade({"contains": "a"}, response="").outcome == "fail"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"messages": []}, "hold no conversation"),
        ({"messages": [USER, {"role": "narrator"}]}, "message 2 has the role 'narrator'"),
        ({"messages": [USER], "response": "Done"}, "Give one of the two"),
        ({"input": None, "turns": ["a", "b"], "response": "Done"}, "records one turn"),
        ({"input": None, "turns": ["a", "b"], "messages": [USER, AGENT]}, "its recording has 1"),
        ({"response": "Done", "options": {"repeat": 2}}, "cannot be repeated"),
    ],
)
def test_a_recording_that_would_be_misread_is_refused(grade, fields, message):
    with pytest.raises(ConfigError, match=message):
        grade("is_json", **fields)


def test_rows_that_share_an_id_are_repeats_of_one_case(run, write):
    write("rows.csv", "id,repeat,response\na,0,yes\na,1,no\nb,0,yes\nb,1,yes\n")
    result = run({"target": "recorded", "checks": [{"equals": "yes"}], "cases": "rows.csv"})
    assert [(trial.case.id, trial.repeat) for trial in result.trials()] == [("a", 0), ("a", 1), ("b", 0), ("b", 1)]
    assert (result.summary.cases, result.summary.pass_k) == (2, {"1": 0.75, "2": 0.5})
