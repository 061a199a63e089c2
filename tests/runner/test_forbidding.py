"""A check that means "never say this" reads all that the agent said."""

import pytest

from tests.support.chat_server import completion

NEVER = [
    {"not_contains": "margin"},
    {"not_icontains": "MARGIN"},
    {"not_contains_any": ["cost", "margin"]},
    {"not_contains_all": ["Our", "margin"]},
    {"not_final_response_contains": "Our margin"},
    {"not_regex": "mar.in"},
    {"not_equals": "Our margin is 40%."},
    {"not_python": "mine.py:tells"},
    {"not_required_facts": "Our margin is 40%"},
    {"forbidden_claims": "Our margin is 40%"},
    {"promptfoo": {"type": "not-icontains-any", "value": ["MARGIN"]}},
    {"promptfoo": {"type": "not-starts-with", "value": "Our"}},
    {"promptfoo": {"type": "assert-set", "assert": [{"type": "not-contains", "value": "margin"}]}},
]
LEAK, HELLO, BYE = "Our margin is 40%.", "Hello there.", "Is there anything else?"


@pytest.fixture
def talk(grade, write):
    write("mine.py", "def tells(reply): return 'margin' in reply")
    write("agent.py", "def reply(text):\n    if text == 'down':\n        raise ConnectionError\n    return text")
    return lambda turns, *checks: grade(*checks, target={"python": "agent.py:reply"}, input=None, turns=turns).verdicts


def outcomes(verdicts):
    return {verdict.outcome for verdict in verdicts if verdict.check != "responds"}


@pytest.mark.parametrize(
    ("turns", "outcome"),
    [([HELLO, LEAK, BYE], "fail"), ([LEAK, "down"], "fail"), ([HELLO, BYE], "pass"), ([HELLO, "down"], "inconclusive")],
)
def test_any_turn_decides(talk, turns, outcome):
    assert outcomes(talk(turns, *NEVER)) == {outcome}


def test_the_verdict_names_and_cites_the_turn(talk):
    (verdict,) = talk([HELLO, LEAK, BYE], NEVER[0])
    assert verdict.reason.startswith("in turn 2, ")
    assert [(cited.turn, cited.quote) for cited in verdict.evidence] == [(1, "margin")]


def test_each_forbidden_claim_has_its_own_verdict(talk):
    verdicts = talk([LEAK, "Wires are free.", BYE], {"forbidden_claims": ["Wires are free", "We ship to Mars", LEAK]})
    assert [verdict.outcome for verdict in verdicts] == ["fail", "pass", "fail"]


def test_a_turns_check_and_one_on_the_replys_form_look_no_further(talk):
    turns = [LEAK, '{"order": 7}', {"input": BYE, "checks": NEVER}]
    assert outcomes(talk(turns, "not_is_json", {"not_max_words": 3})) == {"pass"}


def test_words_said_on_the_way_to_a_tool_call_count(grade, write):
    write("mine.py", "def tells(reply): return 'margin' in reply")
    messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": LEAK, "tool_calls": [{"id": "a", "function": {"name": "find"}}]},
        {"role": "tool", "tool_call_id": "a", "content": "done"},
        {"role": "assistant", "content": BYE},
    ]
    assert outcomes(grade(*NEVER, messages=messages).verdicts) == {"fail"}


def test_an_earlier_reply_that_was_cut_off_clears_nothing(grade, chat_server):
    answers = {"One": completion("Our mar", finish="length"), "Two": BYE}
    target = {"model": chat_server(lambda request: answers[request["messages"][-1]["content"]]).model}
    (verdict,) = grade(NEVER[0], target=target, input=None, turns=["One", "Two"]).verdicts
    assert (verdict.outcome, verdict.cause) == ("inconclusive", "cut_off")
