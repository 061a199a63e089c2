import pytest


@pytest.mark.parametrize("reply", ['<think>so {"a": "<b>"}', '<think>{"a": "<b>"}</think>Done.'])
def test_json_in_a_think_block_is_contained(grade, reply):
    schema = {"properties": {"a": {"const": "<b>"}}}
    assert grade({"promptfoo": {"type": "contains-json", "value": schema}}, response=reply).outcome == "pass"
