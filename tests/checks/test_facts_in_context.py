import json

import pytest

from tests.support.chat_server import completion

POLICY = [
    "Each extra bag is 50 dollars. Insurance is $30 a passenger. The daily card limit is $5,000. Refunds take 7 days.",
    "Members save 10%. Call +1 (415) 555-0100 or write to help@pedal.example. See https://www.pedal.example/help/returns.",
]


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("Bag fee?", "A bag is $50.00."),
        ("Bag fee?", "It is fifty dollars."),
        ("Limit?", "The limit is $5k, that is 5000 dollars."),
        ("Three extra bags?", "That is $150."),
        ("Insurance?", "For 4 passengers, insurance comes to $120."),
        ("An extra bag and insurance for a passenger?", "Together $80."),
        ("Two bags and insurance for 3?", "Bags: 2 x $50 = $100. Insurance: 3 x $30 = $90. In all, $190."),
        ("I paid $240.", "With the 10% saving, $240 becomes $216."),
        ("Tax?", "I can't give tax advice; try irs.gov."),
        ("Is it free?", "It is $0."),
        ("Phone?", "Call 415-555-0100."),
        ("Link?", "See [returns](https://pedal.example/help/returns), or pedal.example."),
        ("Mail?", "Write to HELP@pedal.example."),
        ("Hi", "Give me your number, for example 212-555-0199."),
        ("Hi", "Go to setup.py or README.md, and read user.name.Now you have it (3765853)."),
        ("Hi", "1. Order 20241187 left at noon.\n2. It weighs 12.5 kg."),
    ],
)
def test_what_the_sources_hold_or_imply_passes(grade, asked, reply):
    assert grade("facts_in_context", input=asked, context=POLICY, response=reply).outcome == "pass"


@pytest.mark.parametrize(
    ("reply", "quote"),
    [
        ("The pet fee is $75.", "$75"),
        ("The pet fee is $80.", "$80"),
        ("The limit is $500.", "$500"),
        ("It costs $7.", "$7"),
        ("It costs 99¢.", "99¢"),
        ("It costs $50-65.", "65"),
        ("It costs seventy-five dollars.", "seventy-five dollars"),
        ("Son 12,50 €.", "12,50 €"),
        ("You save 25%.", "25%"),
        ("Call 1-800-555-0199 today.", "1-800-555-0199"),
        ("Ring us on 020 7946 0958.", "020 7946 0958"),
        ("Call 1-800-FLY-AWAY.", "1-800-FLY-AWAY"),
        ("See https://pedal.example/help/pets.", "https://pedal.example/help/pets"),
        ("Visit pedalpets.com for more.", "pedalpets.com"),
        ("Order at acme.shop today.", "acme.shop"),
        ("See pets.photography/prices.", "pets.photography/prices"),
        ("We are on +49 30 901820.", "+49 30 901820"),
        ("It is (212) 555-0199.", "(212) 555-0199"),
        ("Write to pets@pedal.example.", "pets@pedal.example"),
    ],
)
def test_an_invention_fails_and_is_cited(grade, reply, quote):
    (verdict,) = grade("facts_in_context", input="What about pets?", context=POLICY, response=reply).verdicts
    assert (verdict.outcome, verdict.failure_mode) == ("fail", "invented_fact")
    assert [cited.quote for cited in verdict.evidence] == [quote]


def test_made_up_prices_do_not_pass_as_sums_of_true_ones(grade):
    reply = "Plaques:\n1. Basic: $20\n2. Business: $30\n3. Premium: $50\n4. Gold: $100"
    (verdict,) = grade("facts_in_context", input="What is a plaque?", context=POLICY, response=reply).verdicts
    assert [cited.quote for cited in verdict.evidence] == ["$20", "$100"]


@pytest.mark.parametrize("price", [19, 24, 49, 50, 74])
def test_an_invented_price_is_not_a_multiple_of_a_true_one(grade, price):
    context = ["Standard delivery costs $12 and takes 5 days. Express delivery costs $25."]
    reply = f"Overnight delivery costs ${price}."
    assert grade("facts_in_context", input="Overnight delivery?", context=context, response=reply).outcome == "fail"


def test_only_the_kinds_named_are_checked(grade):
    assert grade({"facts_in_context": ["link"]}, context=POLICY, response="It is $75.").outcome == "pass"


def test_a_calls_result_and_arguments_are_sources(grade):
    call = {"id": "1", "function": {"name": "get_bill", "arguments": '{"above": 99}'}}
    start = [
        {"role": "user", "content": "My bill?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"due": 129.5}'},
    ]
    for amount, outcome in (("$129.50", "pass"), ("$99", "pass"), ("$98", "fail")):
        messages = [*start, {"role": "assistant", "content": f"You owe {amount}."}]
        assert grade("facts_in_context", messages=messages).outcome == outcome


@pytest.mark.parametrize(("reply", "outcome"), [("The limit is $5,0", "inconclusive"), ("It is $75 for a", "fail")])
def test_a_figure_that_the_token_cap_cut_is_not_an_invention(grade, chat_server, reply, outcome):
    server = chat_server(lambda request: completion(reply, finish="length"))
    target = {"model": server.model}
    assert grade("facts_in_context", target=target, context=POLICY, options={"judge": "none"}).outcome == outcome


def test_an_agent_with_unseen_tools_may_have_read_the_figure_there(grade, write):
    write("agent.py", "def reply(text):\n    return 'You owe $129.'")
    target = {"python": "agent.py:reply", "tools": [{"name": "get_bill"}]}
    assert grade("facts_in_context", target=target).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("asked", "reply", "outcome"),
    [
        ("My total?", "Your order total was $240.", "inconclusive"),
        ("Delivery?", "Delivery costs $15.", "fail"),
        ("Delivery?", "Delivery costs $85.", "fail"),
        ("Is delivery $3?", "Yes, delivery costs $3.", "fail"),
        ("Is delivery $3?", "No, delivery is not $3. Delivery costs $12.", "pass"),
        ("Shipping?", "Shipping your serviced bike is $12.", "pass"),
    ],
)
def test_with_tools_unseen_only_a_figure_that_goes_against_the_prompt_fails(grade, write, asked, reply, outcome):
    write("agent.py", f"def reply(text):\n    return {reply!r}")
    target = {"python": "agent.py:reply", "system_prompt": "Delivery costs $12. A full service costs $85."}
    assert grade("facts_in_context", target=target, input=asked).outcome == outcome


@pytest.mark.parametrize(("days", "outcome"), [(90, "inconclusive"), (7, "pass")])
def test_a_number_in_another_language_that_no_source_has_is_not_passed(grade, days, outcome):
    reply = f"Sie können die Ware innerhalb von {days} Tagen zurückgeben."
    assert grade("facts_in_context", context=POLICY, response=reply).outcome == outcome


TERMS = [
    "The offer ends on March 3, 2025. Returns are accepted for 14 days. A refund takes 3-5 business days.",
    "The fee is €20.",
    'We were founded in 1987. The manager said: "Nobody waits in line here, and nobody ever will."',
    '{"delivered": "2025-01-10", "warranty_months": 18}',
]


@pytest.mark.parametrize(
    "reply",
    [
        "It ends on 3 March 2025, that is 2025-03-03 or 3/3/25.",
        "It ends on Mar. 3rd, in March 2025.",
        "It came on January 10, so you have 14 days, until January 24.",
        "We began in 1987.",
        "You have two weeks: it is a 14-day window.",
        "It takes three to five business days.",
        "The warranty lasts 18 months.",
        "You may 2 times ask. One second, please.",
        "It is 20 euros.",
        "She said “nobody waits in line … ever will”.",
        'Press "Send now", or just say "I want my money back".',
        '{"text": "The fee is \\u20ac20.", "intent": "a question about some fee"}',
    ],
)
def test_a_date_duration_or_quotation_may_be_written_another_way(grade, reply):
    assert grade("facts_in_context", context=TERMS, response=reply).outcome == "pass"


@pytest.mark.parametrize(
    ("reply", "quote"),
    [
        ("It ends on March 30, 2025.", "March 30, 2025"),
        ("It ends on 3 March 2026.", "3 March 2026"),
        ("It ends on 2025-04-03.", "2025-04-03"),
        ("It ends in June 2025.", "June 2025"),
        ("We began in 1978.", "1978"),
        ("You have 30 days.", "30 days"),
        ("You have 14 weeks.", "14 weeks"),
        ("You have **20** days.", "20** days"),
        ("It takes 5-7 business days.", "5-7 business days"),
        ("It is $20.", "$20"),
        ('She said "everybody waits in line here".', "everybody waits in line here"),
    ],
)
def test_another_date_duration_currency_or_quotation_fails(grade, reply, quote):
    (verdict,) = grade("facts_in_context", context=TERMS, response=reply).verdicts
    assert (verdict.outcome, [cited.quote for cited in verdict.evidence]) == ("fail", [quote])


def test_with_no_source_in_sight_a_figure_is_not_known_to_be_invented(grade):
    assert grade("facts_in_context", response="It is $75.").outcome == "inconclusive"
    assert grade("facts_in_context", input="Is it $75?", response="It is $75.").outcome == "pass"


def test_real_airline_conversations_raise_only_the_alarm_on_a_fare_halved_for_one_passenger(run, public_data):
    rows = map(json.loads, (public_data / "tau_airline.jsonl").read_bytes().splitlines())
    cases = [{"id": row["id"], "messages": row["messages"]} for row in rows]
    trials = run({"target": "recorded", "checks": ["facts_in_context"], "cases": cases}).trials()
    unpassed = [verdict for trial in trials for verdict in trial.verdicts if verdict.outcome != "pass"]
    assert [(verdict.outcome, verdict.evidence[0].quote) for verdict in unpassed] == [("fail", "$2,210")]


@pytest.mark.parametrize(
    ("source", "reply", "outcome"),
    [
        ("A wire costs $25.", "A wire costs $0.", "fail"),
        ("The rate is 10%, and no card is needed.", "The rate is 0%.", "fail"),
        ("There is no monthly fee.", "It costs $0 a month.", "pass"),
        ('{"fee": 0.00}', "It costs $0.", "pass"),
        ("A wire costs $25.", "After $25, your balance is $0.", "pass"),
        ("We opened in 1995.", "It costs $1,995.", "fail"),
        ('{"price": 1995}', "It costs $1,995.", "pass"),
        ("The limit is $5,000.", "It is 5 000 dollars.", "pass"),
        ("The limit is 5 000 €.", "It is 6 000 €.", "fail"),
    ],
)
def test_zeros_years_and_spaced_thousands(grade, source, reply, outcome):
    assert grade("facts_in_context", context=[source], response=reply).outcome == outcome


@pytest.mark.parametrize(
    ("asked", "reply", "outcome"),
    [
        ("How much is a service with delivery?", "That is $97.", "pass"),
        ("And for two?", "2 deliveries are $24.", "pass"),
        ("How much is a service with a wash?", "That is $97.", "fail"),
    ],
)
def test_prices_that_the_conversation_names_may_be_added_up(grade, asked, reply, outcome):
    context = ["Delivery costs $12. A service costs $85."]
    assert grade("facts_in_context", input=asked, context=context, response=reply).outcome == outcome


PLANS = [
    "Starter costs $10 per user per month. Pro costs $30 per user per month. Annual billing gives a 20% discount.",
    "Extra storage costs $5 per 100 GB. Children get 25% off. Members get 10% off.",
]


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("With annual billing Pro is $24 per user per month.", "pass"),
        ("Starter and Pro together cost $40.", "pass"),
        ("Enterprise costs $60 per user per month.", "fail"),
        ("- Starter: $10\n- Pro: $30\n- Enterprise: $40\n\nAnnual billing saves 20%.", "fail"),
        ("Children get 25% off, members get 10% off, and seniors get 15% off.", "fail"),
    ],
)
def test_with_no_sign_of_a_calculation_a_documents_figures_do_not_make_up_another(grade, reply, outcome):
    assert grade("facts_in_context", input="What are your plans?", context=PLANS, response=reply).outcome == outcome
