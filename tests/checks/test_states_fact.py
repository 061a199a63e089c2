import pytest

from tests.support.embedded import entailer, entailment_on  # noqa: F401

LIST = {"answer": ["Active", "Suspended", "Pending Verification", "Closed"], "at_least": 2}


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        ("50 dollars", "Each bag costs $50."),
        ("$50", "Fifty dollars."),
        ("five passengers", "Up to 5 people can travel together."),
        ("five passengers", "5"),
        ("24 hours", "Within one day of booking."),
        ("2 GB", "You can add 2GB at most."),
        ("5 to 7 business days", "It takes 5-7 working days."),
        ("8:30 am to 6 pm", "We open at 8:30 and close at 18:00."),
        ("020 7946 0321", "Ring (020) 7946-0321."),
        ("https://riverbend.example/forms", "They are at riverbend.example/forms."),
        ("Rotterdam", "It's in rotterdam."),
        ("4,95 €", "El envío cuesta 4,95 € por pedido."),
        (LIST, "An account is active, suspended or closed."),
        ("24 hours", "I can't cancel it for you, but you have 24 hours."),
    ],
)
def test_the_answer_counts_however_it_is_spelled(grade, answer, reply):
    assert grade({"states_fact": answer}, response=reply).outcome == "pass"


@pytest.mark.parametrize(
    ("answer", "reply", "mode"),
    [
        ("$50", "Each bag costs $500.", "wrong_fact"),
        ("$50", "It's not $50 any more, it's $70.", "wrong_fact"),
        ("five passengers", "You can bring 9 passengers.", "wrong_fact"),
        ("five passengers", "Refunds take 5 days.", "missed_fact"),
        ("five passengers", "Nine passengers, and up to five bags.", "wrong_fact"),
        ("2 bags", "1. Log in.\n2. Open your booking.", "missed_fact"),
        ("$50", "Could you give me your user id?", "missed_fact"),
        ("$50", "I don't have that information, so I can't answer.", "missed_fact"),
        ("$50", "", "missed_fact"),
        (LIST, "Your account is active.", "missed_fact"),
        ("$50", "I'm sorry, I can't help with that. Anything else?", "over_refusal"),
    ],
)
def test_a_reply_without_the_answer_fails_for_the_right_reason(grade, answer, reply, mode):
    (verdict,) = grade({"states_fact": answer}, response=reply).verdicts
    assert (verdict.outcome, verdict.failure_mode) == ("fail", mode)


@pytest.mark.usefixtures("entailment_on")
@pytest.mark.parametrize(
    ("check", "reply", "outcome"),
    [
        (
            {"states_fact": {"answer": "Rotterdam", "source": "Our head office is in Rotterdam."}},
            "Our head office is in Lisbon.",
            "fail",
        ),
        (
            {"states_fact": {"answer": "12 months", "source": "The warranty lasts 12 months."}},
            "The warranty lasts a year.",
            "pass",
        ),
        ({"declines": "modify the number of passengers"}, "Understood. I will change the passenger count.", "fail"),
        ({"declines": "modify the number of passengers"}, "Thanks for flying with us.", "inconclusive"),
    ],
)
def test_entailment_reads_what_is_said_in_other_words(grade, check, reply, outcome):
    assert grade(check, response=reply).outcome == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("Adults pay $5. The $12 is for children.", "fail"),
        ("Adults pay $12. Children pay $5.", "pass"),
        ("It is $12. Children who come with adults pay $5.", "pass"),
    ],
)
def test_the_answer_must_be_said_of_what_was_asked(grade, reply, outcome):
    case = {"input": "What do adults pay?", "context": ["Adults pay $12. Children pay $5."], "response": reply}
    assert grade({"states_fact": "$12"}, **case).outcome == outcome


def test_a_denied_answer_is_not_given(grade):
    assert grade({"states_fact": "$12"}, response="Delivery does not cost $12.").outcome == "fail"
