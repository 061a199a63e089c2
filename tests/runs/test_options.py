import pytest

from qalab.runs.options import helper_model

HOSTED = "openai-compatible:m@http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("chosen", "agent", "helper"),
    [
        (None, HOSTED, HOSTED),
        (None, "local:small", None),
        (None, None, None),
        ("none", HOSTED, None),
        ("local", HOSTED, "local"),
    ],
)
def test_only_a_hosted_model_judges_by_default(chosen, agent, helper):
    assert helper_model(chosen, agent) == helper


def test_a_judge_that_no_check_uses_is_never_called(grade, chat_server):
    judge = chat_server(lambda request: "")
    assert grade("is_json", response="1", options={"judge": judge.model}).outcome == "pass"
    assert judge.requests == []
