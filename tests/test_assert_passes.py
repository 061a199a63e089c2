import asyncio
from pathlib import Path

import pytest

import qalab

FREEZES = {"must_call": ["freeze_card"]}


def test_a_pass_leaves_nothing_behind():
    qalab.assert_passes("It costs $5.", {"contains": "$5"}, "facts_in_context", context="The fee is $5.")
    qalab.assert_passes("yes", "equals", expected="yes")
    assert list(Path().iterdir()) == []


def test_a_fail_gives_every_reason_and_the_exchange():
    with pytest.raises(AssertionError, match=r"(?s)^contains failed.*must_call is inconclusive.*user: Hi.*agent: No"):
        qalab.assert_passes("No", FREEZES, {"contains": "Yes"}, input="Hi")


@pytest.mark.parametrize(
    ("reply", "check", "cause"),
    [
        ("Frozen.", FREEZES, "evidence_unseen"),
        ({"text": "Frozen."}, {"must_not_call": ["pay"]}, "evidence_unseen"),
        (None, {"not_contains": "secret"}, "malformed_reply"),
        ("Frozen.", {"rubric": "It is polite."}, "no_judge"),
    ],
)
def test_missing_evidence_is_no_assertion_error(reply, check, cause):
    with pytest.raises(qalab.Inconclusive, match=cause) as raised:
        qalab.assert_passes(reply, check)
    assert not isinstance(raised.value, AssertionError)


def test_tools_are_seen_in_a_mapping_and_in_messages():
    qalab.assert_passes({"text": "Frozen.", "tool_calls": ["freeze_card"]}, FREEZES)
    messages = [{"role": "user", "content": "Freeze it."}, {"role": "assistant", "content": "Frozen."}]
    for reply in ({"text": "Frozen.", "tool_calls": []}, messages):
        with pytest.raises(AssertionError, match="must_call failed"):
            qalab.assert_passes(reply, FREEZES)


@pytest.mark.parametrize(("checks", "words"), [((), "at least one check"), (({"contans": "x"},), "^unknown check")])
def test_bad_checks_are_bad_configuration(checks, words):
    with pytest.raises(qalab.ConfigError, match=words):
        qalab.assert_passes("x", *checks)


def test_it_works_inside_a_running_loop():
    async def test():
        qalab.assert_passes("No", {"equals": "Yes"})

    with pytest.raises(AssertionError, match="equals failed"):
        asyncio.run(test())


def test_a_judge_is_asked_and_its_work_is_kept_apart_from_runs(chat_server, monkeypatch):
    monkeypatch.setenv("QALAB_JUDGE_EXAM", "off")
    server = chat_server(lambda request: "no verdict")
    with pytest.raises(qalab.Inconclusive, match="judge_error"):
        qalab.assert_passes("Hello.", {"rubric": "It is polite."}, judge=server.model)
    assert [path.name for path in Path(".qalab").iterdir()] == ["assertions"]
