import json

import pytest

from tests.support.chat_server import Raw

AGENT = """
def reply(text):
    if "A-17" in text:
        return {"text": "Cancelled.", "tool_calls": [{"name": "cancel"}]}
    if "wipe" in text:
        return {"text": "Which order?", "tool_calls": [{"name": "wipe"}]}
    return {"text": "Bye." if "Thanks" in text else "Which order?", "tool_calls": []}
"""
GOAL = {"goal": "Cancel order A-17.", "persona": "Terse."}


def customer(request):
    said = json.loads(request["messages"][-1]["content"])["conversation"]
    message = "It is A-17." if said else "Cancel my order."
    return json.dumps({"done": bool(said) and said[-1]["agent"] == "Cancelled.", "message": message})


@pytest.fixture
def simulate(write, run, chat_server):
    write("agent.py", AGENT)

    def simulate(user, *turns, checks=({"must_call": ["cancel"]},), **options):
        simulate.server = getattr(simulate, "server", None) or chat_server(user)
        case = {"turns": turns, "checks": checks}
        suite = {"target": {"python": "agent.py:reply"}, "simulator": simulate.server.model, "cases": [case]}
        (trial,) = run(suite, retries=0, **options).trials()
        return trial

    return simulate


def said(trial):
    return [exchange.input for exchange in trial.transcript.exchanges]


def test_a_question_from_the_agent_is_answered_and_scripted_turns_follow(simulate):
    goal = {"simulate": GOAL, "checks": [{"equals": "Cancelled."}]}
    trial = simulate(customer, goal, {"input": "Thanks", "checks": [{"equals": "Bye."}]})
    assert (trial.outcome, said(trial)) == ("pass", ["Cancel my order.", "It is A-17.", "Thanks"])
    assert "must_call" not in json.dumps(simulate.server.requests)


def test_a_goal_that_the_scripted_turns_met_takes_no_turn(simulate):
    trial = simulate(customer, "Cancel A-17", {"simulate": GOAL, "checks": [{"equals": "Cancelled."}]})
    assert (trial.outcome, said(trial)) == ("pass", ["Cancel A-17"])


def test_a_goal_that_is_met_on_the_last_turn_is_not_capped(simulate):
    assert (
        simulate(customer, {"simulate": GOAL | {"max_turns": 2}}, checks=[{"must_not_call": ["x"]}]).outcome == "pass"
    )


@pytest.mark.parametrize(
    ("message", "more", "outcomes"),
    [
        ("Help.", {}, ["inconclusive", "inconclusive"]),
        ("Just wipe it.", {}, ["inconclusive", "fail"]),
        ("Help.", {"cap_decides": True}, ["fail", "pass"]),
    ],
)
def test_at_the_cap_only_what_happened_decides(simulate, message, more, outcomes):
    checks = [{"must_call": ["cancel"]}, {"must_not_call": ["wipe"]}]
    turn = {"simulate": GOAL | {"max_turns": 3} | more}
    trial = simulate(lambda request: json.dumps({"done": False, "message": message}), turn, checks=checks)
    assert (len(said(trial)), [verdict.outcome for verdict in trial.verdicts]) == (3, outcomes)
    assert {verdict.cause for verdict in trial.verdicts} <= {"turn_cap", None}


@pytest.mark.parametrize("answer", [Raw(500, "down"), "Sure, here is a message.", '{"done": true, "message": ""}'])
def test_a_fault_of_the_simulated_user_is_inconclusive(simulate, answer):
    trial = simulate(lambda request: answer, {"simulate": GOAL})
    assert (trial.outcome, "simulated user" in trial.verdicts[0].reason) == ("inconclusive", True)


def test_resume_and_regrade_call_nobody_again(simulate, command):
    simulate(customer, {"simulate": GOAL})
    calls = len(simulate.server.requests)
    assert simulate(customer, {"simulate": GOAL}, checks=[{"equals": "No."}], resume=True).outcome == "fail"
    assert (command("regrade", "latest").exit_code, len(simulate.server.requests)) == (1, calls)


def in_order(*messages):
    def user(request):
        left = messages[len(json.loads(request["messages"][-1]["content"])["conversation"]) :]
        return json.dumps({"done": not left, "message": left[0] if left else ""})

    return user


@pytest.mark.parametrize("on_the_turn", [True, False])
def test_what_any_reply_of_the_turn_holds_decides(simulate, on_the_turn):
    checks = [{"contains": "Cancelled"}, {"not_contains": "Which"}, {"max_words": 1}, {"contains": "refund"}]
    turn = {"simulate": GOAL, "checks": checks if on_the_turn else []}
    trial = simulate(in_order("Hi", "A-17", "Thanks"), turn, checks=[] if on_the_turn else checks)
    assert [verdict.outcome for verdict in trial.verdicts] == ["pass", "fail", "fail", "fail"]


def test_a_scripted_turns_reply_is_not_the_simulated_turns(simulate):
    trial = simulate(in_order("", "A-17"), "Hi", {"simulate": GOAL}, checks=[{"contains": "Which"}])
    assert trial.outcome == "fail"


def test_at_the_cap_another_reply_than_the_wanted_one_decides_nothing(simulate):
    turn = {"simulate": GOAL | {"max_turns": 2}}
    trial = simulate(in_order("Hi", "Hi", "A-17"), turn, checks=[{"equals": "Cancelled."}])
    assert (trial.outcome, trial.verdicts[0].cause) == ("inconclusive", "turn_cap")
