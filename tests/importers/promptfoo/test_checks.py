import pytest


@pytest.mark.parametrize("reply", ['A <think> tag, so {"a": "<b>"}', '```\n<think>{"a": "<b>"}</think>\n```'])
def test_json_after_a_think_mark_that_is_only_text_is_contained(grade, reply):
    schema = {"properties": {"a": {"const": "<b>"}}}
    assert grade({"promptfoo": {"type": "contains-json", "value": schema}}, response=reply).outcome == "pass"


def test_a_transform_applies_to_the_turn_that_is_checked(run, write):
    write("agent.py", "def reply(text):\n    return text")
    write("shout.py", "def get_transform(output, context):\n    return output.upper()")
    check = {"promptfoo": {"type": "contains", "value": "FIRST", "transform": "file://shout.py"}}
    turns = [{"input": "first", "checks": [check]}, {"input": "second"}]
    (trial,) = run({"target": {"python": "agent.py:reply"}, "cases": [{"turns": turns}]}).trials()
    assert trial.outcome == "pass"
