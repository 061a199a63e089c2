import pytest

from qalab.core.transcript import Exchange, Message, ToolCall
from qalab.environments.joining import with_calls

A1, B2 = {"order": "A1"}, {"order": "B2"}


@pytest.mark.parametrize(
    ("reported", "joined"),
    [
        ([("preview_refund", B2), ("refund", B2)], [("preview_refund", B2, None), ("refund", B2, "done")]),
        ([("refund", A1), ("refund", B2)], [("refund", A1, None), ("refund", B2, "done")]),
        ([("refund", {"order": "b2"})], [("refund", B2, "done")]),
        ([("mcp__shop__refund", None)], [("refund", B2, "done")]),
        ([("shop.refund", A1), ("shop.refund", B2)], [("shop.refund", A1, None), ("refund", B2, "done")]),
        ([], [("refund", B2, "done")]),
    ],
)
def test_a_call_that_the_environment_took_once_is_shown_once(reported, joined):
    own = Exchange("Refund it.", (*(ToolCall(*call) for call in reported), Message("assistant", "Done.")))
    *calls, reply = with_calls(own, [ToolCall("refund", B2, "done")]).events
    assert [(call.name, call.arguments, call.result) for call in calls] == joined
    assert reply.text == "Done."
