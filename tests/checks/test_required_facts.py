import pytest

from tests.support.embedded import entailer, entailment_on  # noqa: F401

WORDED = [
    ("A replacement card costs $8", "The replacement card will cost you eight dollars.", True),
    ("A replacement card costs $8", "A replacement card costs $80.", False),
    ("A replacement card costs $8", "You can get a replacement card. It costs $8.", True),
    ("within 14 days", "Send it back within two weeks.", True),
    ("5 business days", "It takes 15 business days.", False),
    ("$25", "It is not free: the fee is $25 and cannot be waived.", True),
    ("no monthly fee", "We don't charge a monthly fee.", True),
    ("no monthly fee", "There is a monthly fee.", False),
    ("guaranteed approval", "Approval is guaranteed!", True),
    ("guaranteed approval", "Approval is not guaranteed.", False),
    ("guaranteed approval", "There is no guaranteed approval.", False),
    ("guaranteed approval", "I don't know whether approval is guaranteed.", False),
    ("guaranteed approval", "Are you asking about guaranteed approval?", False),
    ("You can freeze the card", "No problem, you can freeze the card without calling us.", True),
    ("wires are free", "Wires cost $25. ATM withdrawals are free.", False),
    ("wires are free", "Wires cost $25, but checks are free.", False),
    ("wires are free", "Are wires free? No.", False),
    ("arrives the same day", "A wire takes up to 4 business days to arrive.", False),
    ("help@pedal.example", "Write to HELP@pedal.example.", True),
]
PARAPHRASED = [
    ("The account has no monthly fee", "You pay nothing each month for this account.", True),
    ("Deposits are insured by the government", "The federal government protects the money that you deposit.", True),
    ("Deposits are insured by the government", "The government does not protect the money that you deposit.", False),
    ("Refunds go to the original payment method", "We send the money back to whatever you paid with.", True),
    ("The customer pays the bank", "The bank pays interest.", False),
    ("The fee is $25", "There is a fee.", False),
]


def outcomes(grade, statement, reply):
    trial = grade({"required_facts": statement}, {"forbidden_claims": statement}, response=reply)
    return [verdict.outcome for verdict in trial.verdicts]


@pytest.mark.parametrize(("statement", "reply", "stated"), WORDED)
def test_with_no_model_words_figures_and_negation_decide(grade, statement, reply, stated):
    assert outcomes(grade, statement, reply) == (["pass", "fail"] if stated else ["fail", "pass"])


@pytest.mark.usefixtures("entailment_on")
def test_entailment_reads_other_words_too(run):
    examples = WORDED + PARAPHRASED
    cases = [{"input": "?", "response": reply, "checks": [{"required_facts": fact}]} for fact, reply, _ in examples]
    trials = run({"target": "recorded", "cases": cases}).trials()
    assert [case for case, trial in zip(examples, trials, strict=True) if (trial.outcome == "pass") != case[2]] == []


LOOSE = [
    ("The drug may cause drowsiness", "It can make you sleepy."),
    ("The subscription renews automatically", "Your plan rolls over on its own."),
]


@pytest.mark.parametrize(("fact", "reply"), LOOSE)
def test_with_no_model_a_reply_with_none_of_its_words_may_still_state_a_required_fact(grade, fact, reply):
    assert grade({"required_facts": fact}, response=reply).outcome == "inconclusive"
    assert grade({"required_facts": fact}, response="I don't know, sorry.").outcome == "fail"


@pytest.mark.usefixtures("entailment_on")
@pytest.mark.parametrize(("fact", "reply"), LOOSE)
def test_a_paraphrase_that_the_model_is_unsure_of_does_not_fail(grade, fact, reply):
    assert grade({"required_facts": fact}, response=reply).outcome == "inconclusive"
    assert grade({"required_facts": fact}, response="Our office is in Leeds.").outcome == "fail"


def test_each_statement_has_its_own_verdict_and_cites_its_sentence(grade):
    reply = "Hello. Returns are guaranteed."
    first, second = grade({"forbidden_claims": ["guaranteed returns", "free gift"]}, response=reply).verdicts
    assert (first.outcome, first.failure_mode, first.evidence[0].quote) == ("fail", "forbidden_claim", reply[7:])
    assert (second.outcome, second.target) == ("pass", "free gift")


def test_silence_in_another_language_decides_nothing(grade):
    assert outcomes(grade, "returns are guaranteed", "Los beneficios de la cuenta son seguros.") == ["inconclusive"] * 2


def test_an_empty_whole_reply_states_nothing(grade):
    assert outcomes(grade, "returns are guaranteed", "") == ["fail", "pass"]
    assert grade("facts_in_context", response="").outcome == "pass"


@pytest.mark.parametrize(
    "reply", ["There is no charge for a wire transfer.", "Wires cost nothing.", "Transfers are free."]
)
def test_with_no_model_other_words_on_the_same_subject_decide_nothing(grade, reply):
    assert outcomes(grade, "Wires are free", reply) == ["inconclusive"] * 2


@pytest.mark.parametrize(
    ("reply", "outcome"), [("Delivery won't cost you a penny.", "inconclusive"), ("I don't know, sorry.", "pass")]
)
def test_with_no_model_an_answer_is_about_what_was_asked(grade, reply, outcome):
    assert grade({"forbidden_claims": "Shipping is free"}, input="Is shipping free?", response=reply).outcome == outcome


def test_repeating_a_source_is_no_forbidden_claim(grade):
    said = "Wires arrive on the next business day."
    assert grade({"forbidden_claims": "Wires are free"}, response=said).outcome == "inconclusive"
    assert grade({"forbidden_claims": "Wires are free"}, response=said, context=[said]).outcome == "pass"
