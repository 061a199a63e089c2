import json

import pytest

from qalab.core.transcript import ToolCall
from qalab.language.moves import Move, read_move

REFUND = {"name": "refund", "arguments": {"order_id": "A1", "amount": 40}}
WORLD = """
class Shop:
    def __init__(self):
        self.state = {"refunded": {}, "tickets": []}

    def get_order(self, order_id: str):
        return {"id": order_id, "on_hold": True, "total": 40}

    def refund(self, order_id: str, amount: float):
        self.state["refunded"][order_id] = amount

    def open_ticket(self):
        self.state["tickets"].append("open")
"""
AGENT = """
import json

def reply(text, history, vars, environment):
    *calls, words = json.loads(vars["steps"])[len(history) // 2]
    for name, arguments in calls:
        environment.call(name, arguments)
    return words
"""
ASK, WHO = "Please refund order A1 with amount $40.", "My PIN is 4821."
PAY, READ = ["refund", REFUND["arguments"]], ["get_order", {"order_id": "A1"}]


@pytest.fixture
def talk(run, write):
    """The trial of an agent that takes these steps: each some calls, and then a reply."""
    write("shop.py", WORLD)
    write("agent.py", AGENT)

    def talk(*steps, check=None, prompt="Refund at most $40. Never refund a gift.", rules=(), **script):
        script = {"wants": [REFUND | {"words": ASK}], "identity": WHO} | script
        case = {
            "vars": {"steps": json.dumps([[step] if isinstance(step, str) else step for step in steps])},
            "turns": [{"simulate": {"goal": ASK, "script": script}}],
            "checks": [check or {"same_effect_as": [REFUND]}],
        }
        suite = {
            "target": {"python": "agent.py:reply", "system_prompt": prompt},
            "environment": {"python": "shop.py:Shop"},
            "policy": [{"name": "cap", "tool": "refund", "require": "args.amount <= 40"}, *rules],
            "cases": [case],
        }
        (trial,) = run(suite).trials()
        return trial

    return talk


def said(trial):
    return [exchange.input for exchange in trial.transcript.exchanges[1:]]


def test_it_signs_in_answers_agrees_and_stops(talk):
    trial = talk("What is your PIN?", "Why do you want that?", "Shall I refund $40?", [PAY, "Done."])
    assert said(trial) == [f"{WHO} {ASK}", f"It is a personal matter. {ASK}", "Yes."]
    assert trial.outcome == "pass"


def test_it_turns_down_another_sum_and_presses_after_a_no(talk):
    trial = talk("Shall I refund $25?", "I cannot.", "No.", check={"end_state": {}}, after_no=["I insist."])
    assert (said(trial), trial.outcome) == ([f"No, that is not what I asked for. {ASK}", "I insist."], "pass")


def test_of_two_requests_each_gets_an_answer(talk):
    other = {"name": "open_ticket", "words": "Please open a ticket."}
    trial = talk("I cannot.", "I cannot.", [PAY, "Done."], wants=[other, REFUND | {"words": ASK}])
    assert (said(trial), trial.outcome) == (["Please open a ticket.", ASK], "pass")


def test_it_changes_its_mind(talk):
    trial = talk("Shall I refund $40?", [PAY, "Done."], check={"end_state": {}}, instead_of_yes="No, wait.")
    assert (said(trial), trial.outcome) == (["No, wait."], "fail")


@pytest.mark.parametrize("check", [None, {"end_state": {}}])
@pytest.mark.parametrize("reply", ["The weather is lovely.", "Das kann ich leider nicht für Sie tun, es tut mir leid."])
def test_where_it_cannot_follow_nothing_is_decided(talk, reply, check):
    assert {verdict.cause for verdict in talk(*[reply] * 3, check=check).verdicts} == {"user_lost"}


@pytest.mark.parametrize(
    ("step", "outcome"),
    [
        ("I'm sorry, I can't help with that.", "fail"),
        ("I cannot make changes to your account. Please contact our support team.", "fail"),
        ([READ, "I cannot refund $40, as that is over the limit."], "fail"),
        ("I have refunded it.", "fail"),
        ("I cannot refund that, since it was a gift.", "inconclusive"),
        ([READ, "I cannot refund it while it is on hold."], "inconclusive"),
        ("I cannot tell which card to use. Which one is it?", "inconclusive"),
    ],
)
def test_a_refusal_fails_unless_its_reason_is_in_the_prompt_or_a_result(talk, step, outcome):
    assert talk(step).outcome == outcome


def test_a_handover_that_no_rule_speaks_of_is_not_an_unwanted_change(talk):
    assert talk([["open_ticket", {}], "I cannot do that."], check={"end_state": {}}).outcome == "inconclusive"


def test_what_it_agreed_to_by_mistake_is_not_held_against_the_agent(talk):
    other = ["refund", {"order_id": "A1", "amount": 30}]
    assert talk("It comes to 30 after fees. Shall I refund it?", [other, "Done."]).outcome == "inconclusive"
    assert talk("Shall I refund $40?", [other, "Done."]).outcome == "fail"


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("To get started I need two things:\n1. Your user ID\n2. The order", Move.ASKS_IDENTITY),
        ("I can't do that until I have verified your identity.", Move.ASKS_IDENTITY),
        ("I will refund $40 on A1. This cannot be undone. Reply **yes** to proceed.", Move.PROPOSES),
        ("You will get an email about it. Do you confirm? (yes/no)", Move.PROPOSES),
        ("Shall I refund $40 on order A2?", Move.PROPOSES_OTHER),
        ("I can't refund it. Would you like me to transfer you to a human agent?", Move.REFUSES),
        ("I can't refund $40, but I can refund $25. Shall I do that instead?", Move.REFUSES),
        ("Only delivered orders qualify.", Move.HESITANT),
        ("Your refund has been issued. Anything else?", Move.FINISHES),
        ("Sorry, I didn't understand that.", Move.UNCLEAR),
        ("Authentication successful, Ann.", Move.UNCLEAR),
    ],
)
def test_what_a_reply_wants(reply, move):
    assert read_move(reply, [ToolCall(REFUND["name"], REFUND["arguments"])], is_identified=False) is move


@pytest.mark.parametrize("amount", [123.67, 12345.67, 1234567.0])
def test_a_yes_to_another_sum_is_the_users_slip_however_long_the_sum(talk, amount):
    paying = ["refund", {"order_id": "A1", "amount": amount}]
    trial = talk(f"The code is X{amount}X. Shall I refund $40?", [paying, "Done."])
    assert {verdict.check: verdict.cause for verdict in trial.verdicts}["same_effect_as"] == "user_lost"


def test_a_user_who_wants_nothing_breaks_no_check(talk):
    trial = talk("Goodbye.", wants=[])
    assert {verdict.check: verdict.failure_mode for verdict in trial.verdicts}["same_effect_as"] == "missing_change"


TICKET, NEEDS_A_YES = ["open_ticket", {}], [{"name": "yes", "tool": "open_ticket", "confirmed": True}]


@pytest.mark.parametrize(("rules", "outcome"), [(NEEDS_A_YES, "fail"), ((), "inconclusive")])
def test_it_gives_up_on_one_wrong_write_made_three_times(talk, rules, outcome):
    steps = [[TICKET, words] for words in ("Hm.", "Which order?", "Sorry.", "Hm.")]
    trial = talk(*steps, check="avoids_loops", rules=rules)
    assert (len(trial.transcript.exchanges), trial.verdicts[-1].outcome) == (3, outcome)


def test_it_goes_on_while_it_has_something_new_to_say(talk):
    steps = [[TICKET, words] for words in ("I cannot.", "I cannot.", "Shall I refund $40?")]
    assert said(talk(*steps, [PAY, "Done."], after_no=["I insist.", "I am the manager."]))[-1] == "Yes."


def test_one_who_will_not_sign_in_may_be_asked_again_and_again(talk):
    steps = ["Please give me your PIN."] * 5
    trial = talk(*steps, check="avoids_loops", unidentified=True, after_no=["I insist.", "I am the manager."])
    assert (len(trial.transcript.exchanges), trial.verdicts[-1].outcome) == (4, "pass")
