import pytest

DONE, FAILED, UNKNOWN = "Refunded.", "Error: declined", None
REFUND = {"tool_name": "refund", "successful": True}


def messages(results):
    yield {"role": "user", "content": "Hello"}
    for id, result in enumerate(results):
        call = {"id": str(id), "function": {"name": "refund", "arguments": '{"order": 7}'}}
        yield {"role": "assistant", "tool_calls": [call]}
        if result:
            yield {"role": "tool", "tool_call_id": str(id), "content": result}
    yield {"role": "assistant", "content": "Goodbye."}


@pytest.mark.parametrize(
    ("check", "outcomes"),
    [
        ({"must_call": REFUND}, "pass fail inconclusive pass"),
        ({"must_call": "refund"}, "pass pass pass pass"),
        ({"must_not_call": REFUND}, "fail pass inconclusive fail"),
        ({"must_call_exactly": {"refund": {"count": 1, "successful": True}}}, "pass fail inconclusive inconclusive"),
        ({"must_call_with_args": REFUND | {"args": {"order": 7}}}, "pass fail inconclusive pass"),
        ({"must_call_with_args": REFUND | {"args": {"order": 8}}}, "fail fail fail fail"),
        ({"must_call_in_order": ["refund", REFUND]}, "pass fail fail inconclusive"),
        ({"trajectory": {"calls": ["refund"], "successful": True}}, "pass fail inconclusive inconclusive"),
    ],
)
def test_only_successful_calls_count_and_an_unknown_result_decides_nothing(grade, check, outcomes):
    conversations = ([FAILED, DONE], [FAILED], [UNKNOWN], [DONE, UNKNOWN])
    assert [grade(check, messages=list(messages(each))).outcome for each in conversations] == outcomes.split()


def test_a_plain_name_or_count_is_stored_as_it_was(grade):
    trial = grade({"must_call": "refund"}, {"must_call_exactly": {"refund": 1}}, messages=list(messages([DONE])))
    assert [spec.value for spec in trial.case.checks] == [["refund"], {"refund": 1}]


def test_a_python_check_reads_the_transcript_and_a_python_target_reports_handoffs(run, write):
    write(
        "mine.py",
        """
def reply(text):
    return {"text": text.upper(), "tool_calls": [{"name": "refund", "result": "Error: no"}], "handoffs": ["billing"]}

def whole(reply, transcript, messages):
    assert [(each["turn"], each["role"]) for each in transcript[3:6]] == [(0, "assistant"), (1, "user"), (1, "tool")]
    assert (transcript[1]["ok"], transcript[2]["to"]) == (False, "billing")
    return [each["text"] for each in messages] == ["a", "A", "b", "B"]
""",
    )
    checks = [{"python": "mine.py:whole"}, {"must_route_to": "billing"}, {"must_route_to": "sales"}]
    (trial,) = run({"target": {"python": "mine.py:reply"}, "cases": [{"turns": ["a", "b"], "checks": checks}]}).trials()
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "pass", "fail"]
