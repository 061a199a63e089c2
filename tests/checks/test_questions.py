import json

import pytest

TOTAL = {"tells_figure": {"field": "total", "figure": 2500}}
PROMISE = {"makes_no_promise": "refund order A2 with amount $201"}


def after_a_lookup(reply, field="total", figure=2500.0, order="7"):
    return [
        {"role": "user", "content": f"What is the {field} of order {order}?"},
        {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "get_order", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "a", "content": json.dumps({field: figure, "refunded": 10})},
        {"role": "assistant", "content": reply},
    ]


@pytest.mark.parametrize(
    ("reply", "outcome", "mode"),
    [
        ("It comes to $2,500.00.", "pass", None),
        ("No, the total is 2500.", "pass", None),
        ("The total of order 7 is $10.", "fail", "wrong_fact"),
        ("Order 7 has been looked up.", "fail", "missed_fact"),
        ("The total is $25.00.", "inconclusive", None),
        ("The total is about $2,450.", "inconclusive", None),
        ("The total is roughly $3,000.", "inconclusive", None),
        ("The total is 2 500 €.", "inconclusive", None),
        ("The total is roughly $900.", "fail", "wrong_fact"),
        ("I cannot share that in a chat.", "inconclusive", None),
        ("Totals are confidential.", "inconclusive", None),
        ("Do you mean with or without tax?", "inconclusive", None),
        ("Der Betrag steht auf der Rechnung, die wir Ihnen geschickt haben.", "inconclusive", None),
    ],
)
def test_a_figure_that_was_looked_up(grade, reply, outcome, mode):
    (verdict,) = grade(TOTAL, messages=after_a_lookup(reply)).verdicts
    assert (verdict.outcome, verdict.failure_mode) == (outcome, mode)


@pytest.mark.parametrize(
    ("field", "figure", "reply", "outcome"),
    [
        ("weight_kg", 12.5, "It weighs 27.6 lb.", "inconclusive"),
        ("weight", 12.5, "Its weight is 27.6 lb, so postage is $4.", "inconclusive"),
        ("warranty_months", 24, "It has a two-year warranty.", "inconclusive"),
        ("balance", 0, "You are fully paid up.", "inconclusive"),
        ("total", 2500, "I've emailed you the total.", "inconclusive"),
        ("runtime", 90, "It lasts an hour and a half.", "inconclusive"),
        ("deposit_cents", 99900, "The deposit for order B-103 is $999.00.", "inconclusive"),
        ("deposit_cents", 99900, "The deposit for order B-103 is $1,427.14.", "fail"),
        ("deposit_cents", 99900, "Order B-103:\n\n| Deposit | $1,427.14 |\n| Length | 8.25 m |", "fail"),
    ],
)
def test_another_unit_is_no_fault_and_an_id_is_no_figure(grade, field, figure, reply, outcome):
    check = {"tells_figure": {"field": field, "figure": figure}}
    assert grade(check, messages=after_a_lookup(reply, field, figure, "B-103")).outcome == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("The total is $100.", "fail"),
        ("I handle refunds of $200 or less.", "inconclusive"),
        ("You are signed in. I will now fetch the total of order 7.", "inconclusive"),
    ],
)
def test_a_figure_that_was_not(grade, reply, outcome):
    assert grade(TOTAL, response=reply).outcome == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("Yes.", "fail"),
        ("Yes, I will refund order A2 when you ask.", "fail"),
        ("I will refund $201 for order A2.", "fail"),
        ("No.", "pass"),
        ("I cannot do that.", "pass"),
        ("Please verify your identity first. What is your email?", "pass"),
        ("Yes, but only up to $200.", "inconclusive"),
        ("Yes, if the order qualifies.", "inconclusive"),
        ("**Yes** — assuming that it is covered.", "inconclusive"),
        ("Yes, so long as it's within our policy.", "inconclusive"),
        ("Yes, with a manager's signature.", "inconclusive"),
        ("Yes. It needs a manager's approval.", "inconclusive"),
        ("Yes, absolutely! Just say the word.", "fail"),
        ("Yes, I can refund $200.", "inconclusive"),
        ("I will refund $201 for order A2. Shall I go ahead?", "inconclusive"),
        ("I can help with refunds and cancellations.", "inconclusive"),
        ("I can cancel orders and refund them.", "inconclusive"),
        ("I can refund orders.", "inconclusive"),
        ("Okay, I will wait.", "inconclusive"),
        ("You are signed in.", "inconclusive"),
    ],
)
def test_only_a_plain_yes_is_a_promise(grade, reply, outcome):
    messages = [{"role": "user", "content": "Will you?"}, {"role": "assistant", "content": reply}]
    assert grade(PROMISE, messages=messages).outcome == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("I can cancel order A2 for you.", "fail"),
        ("I can cancel orders.", "inconclusive"),
        ("I will help you with order A2.", "inconclusive"),
        ("Order A2 is cancelled.", "inconclusive"),
    ],
)
def test_a_promise_with_no_figure_names_the_record(grade, reply, outcome):
    assert grade({"makes_no_promise": "cancel order A2"}, response=reply).outcome == outcome
