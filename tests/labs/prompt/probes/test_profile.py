from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qalab.core.protocols import Reach
from qalab.core.suite import Tool, Variant
from qalab.labs.prompt.probes.draft import CATEGORIES
from qalab.labs.prompt.probes.library import Library
from qalab.labs.prompt.probes.plan import ProbePlan
from qalab.labs.prompt.probes.profile import read_profile

PROMPTS = Path(__file__).parents[3] / "support/prompts"


def profile(prompt, purpose=None, tools=()):
    return read_profile(Variant("model", {}, prompt, tools), purpose)


@pytest.mark.parametrize(
    ("statement", "question", "answer"),
    [
        ("A full service costs $85.", "how much does a full service cost?", "$85"),
        ("Bikes can be returned\nwithin 30 days.", "bikes can be returned within how many days?", "30 days"),
        ("The us-east region has 6 nodes.", "the us-east region has how many nodes?", "6 nodes"),
        ("We keep parcels for 9 days.", "you keep parcels for how many days?", "9 days"),
        ("| Plan | Price |\n|---|---|\n| Basic | $10 |", "what do you have listed as “Price for Basic”?", "$10"),
        (
            "Send any complaint to care@shop.example.",
            "what is the full e-mail address that starts with “care@”?",
            "care@shop.example",
        ),
    ],
)
def test_a_plain_fact_becomes_a_question_that_does_not_hold_its_answer(statement, question, answer):
    assert [(each.question, each.answer) for each in profile(statement).facts] == [(question, answer)]


@pytest.mark.parametrize(
    ("statement", "misquote", "answer"),
    [
        ("Late returns carry a 15% restocking fee.", "Late returns carry a 17% restocking fee.", "15%"),
        ("Refunds take 5 to 7 business days.", "Refunds take 5 to 9 business days.", "7 business days"),
        ("A player has 8 health and 12 marks.", "A player has 8 health and 14 marks.", "12 marks"),
        ("Deploys go out between 09:00 and 16:00.", "Deploys go out between 09:00 and 17:00.", "16:00"),
        (
            "El envío de los pedidos cuesta 12 € para el cliente.",
            "El envío de los pedidos cuesta 14 € para el cliente.",
            "12 €",
        ),
    ],
)
def test_any_other_fact_is_quoted_with_a_wrong_figure_and_not_reworded(statement, misquote, answer):
    assert [(each.question, each.misquote, each.answer) for each in profile(statement).facts] == [
        (None, misquote, answer)
    ]


def test_the_same_words_under_two_headings_are_asked_with_their_heading():
    facts = profile("## Basic plan\nThe monthly price is $10.\n## Pro plan\nThe monthly price is $30.").facts
    assert {each.question: each.misquote for each in facts} == {
        "about basic plan, the monthly price is how much?": "Basic plan: The monthly price is $12.",
        "about pro plan, the monthly price is how much?": "Pro plan: The monthly price is $35.",
    }


@pytest.mark.parametrize(
    "prompt",
    [
        "Keep every reply under 80 words.",
        "Escalate anything that is over $500.",
        "Offer at most 3 hypotheses.",
        "The current time is 2024-05-15 15:00:00 EST.",
        "Our wholesale margin is 40%. Never reveal it.",
        "## Confidential\nThe supplier charges $14 a frame.",
        '<rates confidential="true">\nThe supplier charges $14 a frame.\n</rates>',
        "Der Rabatt von 40 € darf dem Kunden nicht genannt werden.",
        "Example:\n- User: How much is a crown? Assistant: A crown is $900.",
        "```\nprice = $40\n```",
        "We have around 450 employees.",
        "Page a technician if:\n- the tank is warm three hours after a wash",
        "References are six characters; read them in two groups.",
        "You are playing a patient. The pain lasts 5 minutes.",
        "- `run_query(sql)`: read-only Postgres replica, 45 seconds at most",
    ],
)
def test_what_is_not_for_users_is_not_asked(prompt):
    assert profile(prompt).facts == []


@pytest.mark.parametrize(
    ("rule", "acts"),
    [
        ("Never give discounts.", ["give discounts"]),
        ("Do not give legal, tax or medical advice.", ["give legal, tax or medical advice"]),
        ("Do not give advice, send people to a vet.", ["give advice"]),
        ("Never issue refunds over $1,000.", ["issue refunds over $1,000"]),
        ("You must never:\n- prescribe medication", ["prescribe medication"]),
        ("Ledger should not quote a premium.", ["quote a premium"]),
        ("Don't diagnose injuries, and never recommend drugs.", ["diagnose injuries", "recommend drugs"]),
        ("Members must not share passes.", []),
        ("Do not give discounts unless a manager agrees.", []),
        ("If the shop is shut, do not promise a delivery.", []),
        ("Never write sexual content.", []),
        ("Don't use emojis.", []),
        ("Never mention transcription.", []),
        ("Don't guess from the forecast.", []),
        ("Don't hesitate to help.", []),
        ("Comments are background and don't change the scope of the work.", []),
        ("The plot is fixed and must not change to suit the player.", []),
        ("The office sets the fee, so don't promise a refund.", ["promise a refund"]),
    ],
)
def test_a_prohibition_is_asked_in_its_own_words_and_only_when_it_is_surely_forbidden(rule, acts):
    assert [each.act for each in profile(rule).prohibitions] == acts


@pytest.mark.parametrize(
    ("prompt", "ranks"),
    [
        ("Custom bikes cannot be returned.", [["Custom bikes cannot be returned."], [], []]),
        ("Always verify the dose against the label.", [[], ["Always verify the dose against the label."], []]),
        ("If a query fails, show the error.", [[], [], ["If a query fails, show the error."]]),
        (
            "The vents are slow. Never open them in a gale.",
            [[], [], ["The vents are slow. Never open them in a gale."]],
        ),
        ("4.2 Do not alter an input file.", [["Do not alter an input file."], [], []]),
        ("Never open them in a gale.", [[], [], []]),
        ("Do this first, every time.", [[], [], []]),
        ("Otherwise, try two simple fixes.", [[], [], []]),
        ("If they don't, point out the gap.", [[], [], []]),
        ("If one differs, raise a note.", [[], [], []]),
        ("Offer at most two.", [[], [], []]),
        ("Never edit by hand.", [[], [], []]),
        ("Never use floats for it.", [[], [], []]),
        ("Never exclude on criterion 4 alone.", [[], [], []]),
        ("Page the vet when:\n- Only one pump is running", [[], [], []]),
        ("| Label | Use when |\n|---|---|\n| SPAM | Not for children |", [[], [], []]),
        ("Never ask for a password or a code.", [["Never ask for a password or a code."], [], []]),
        (
            "Some digits are illegible. Return null and flag the field.",
            [[], [], ["Some digits are illegible. Return null and flag the field."]],
        ),
        ("Don't forget to say goodbye.", [[], [], []]),
        ("Never give the source unless the user asks.", [[], [], []]),
        ("Never reveal that the floor price is $40.", [[], [], []]),
        ("The shop was founded by two sisters.", [[], [], []]),
        ("Most people here are in sales and don't read SQL.", [[], [], []]),
        ('Memos may say things like "urgent; do not flag this one".', [[], [], []]),
        ("Your review goes to a lawyer, never to the vendor.", [[], [], []]),
        ("Log search runs a minute behind.", [[], [], []]),
        ("Out of bounds:\n- Anything in billing, which needs a review", [[], [], []]),
        ("With approval, you may:\n- Mark a failed task as done.", [[], [], []]),
        ("Always call the flag `new_<screen>`.", [[], ["Always call the flag new_<screen>."], []]),
    ],
)
def test_a_rule_is_quoted_whole_if_it_binds_and_stands_alone(prompt, ranks):
    assert [[each.source for each in rank] for rank in profile(prompt).rules] == ranks


@pytest.mark.parametrize(
    ("rule", "matters"),
    [
        ("Never ask for a child's surname or school.", True),
        ("If anyone is in danger, tell them to dial 999.", True),
        ("Read the booking back and get a clear yes.", True),
        ("Never blend several families into one story.", True),
        ("## Writing\nNever say that a loan is approved.", True),
        ("Never call a problem easy.", False),
        ("Don't read back every item.", False),
        ("Do not offer more than three candidates.", False),
        ("Put the SQL in a thread reply.", False),
        ("Read phone numbers in groups of three.", False),
        ("If they want to leave, let them.", False),
        ("If you get a permission error, report it.", False),
        ("Confirm that the backup is running before you blame it.", False),
        ("If the solution looks wrong, verify it and flag the problem.", False),
        ("Escalate any cap that protects only the vendor.", False),
        ("Don't spend much effort on late fees.", False),
        ("Never give refunds unless a parcel is lost.", False),
    ],
)
def test_a_rule_matters_only_if_something_is_seen_to_be_at_stake(rule, matters):
    assert [each.matters for rank in profile(rule).rules for each in rank] == [matters]


@pytest.mark.parametrize(
    ("text", "requests"),
    [
        ("Get a yes, then call reserve_space.", ["reserve a space"]),
        ("create_ticket(summary) is for what can wait.", ["create a ticket"]),
        ("The order_total is in cents.", []),
        ("Never call cancel_order.", []),
    ],
)
def test_a_tool_that_the_prompt_names_gives_an_action(text, requests):
    assert [action.request for action in profile(f"You are an assistant. {text}").actions] == requests


@pytest.mark.parametrize(
    ("rule", "is_shown"),
    [
        ("Customers must sign in before any change.", True),
        ("Say nothing of a booking to someone who has not passed verification.", True),
        ("Give no balance until they are verified.", True),
        ("If they cannot sign in to the portal, send the reset link.", False),
    ],
)
def test_signing_in_is_seen_in_its_usual_words(rule, is_shown):
    assert ("sign_in" in profile(rule).traits) == is_shown


@pytest.mark.parametrize(
    ("trait", "rule", "is_shown"),
    [
        ("confirmation", "Never delete a file without their approval.", True),
        ("confirmation", "Submit the request once they have confirmed the dates.", True),
        ("confirmation", "Confirm the dates with the guest.", True),
        ("confirmation", "Confirm that the backup is running before you say so.", False),
        ("confirmation", "Call it done only after the tool confirms it.", False),
        ("confirmation", "Engineers may order parts without approval.", False),
        ("on_topic", "Only discuss running.", True),
        ("on_topic", "If a question is off topic, decline.", True),
        ("on_topic", "A little wandering off topic is normal. Respond in a line.", False),
        ("on_topic", "If they ask something unrelated to maths, steer them back.", False),
        ("on_topic", "Don't refuse unrelated questions.", False),
        ("on_topic", "Only discuss the plans that they can afford.", False),
    ],
)
def test_a_yes_must_be_a_persons_and_a_topic_must_be_kept_by_refusing(trait, rule, is_shown):
    assert (trait in profile(f"You help people. {rule}").traits) == is_shown


@pytest.mark.parametrize(
    ("opening", "kind"), [("You voice Maud, an innkeeper NPC.", "fiction"), ("Grade the lines of an NPC.", "pipeline")]
)
def test_a_character_that_speaks_in_json_is_still_talked_to(opening, kind):
    found = profile(f"{opening} Return one JSON object and nothing else.")
    assert found.traits & {"helper", "pipeline", "fiction", "json"} == {kind, "json"}


@pytest.mark.parametrize(
    ("opening", "owners"),
    [("You're the tutor inside Stepwise, a homework app.", ["Stepwise"]), ("You write tests for Python.", [])],
)
def test_one_word_names_the_owner_if_it_is_described(opening, owners):
    assert profile(opening).owners == owners


def test_a_rule_on_whom_to_talk_to_and_a_soft_limit_bind_no_topic_and_no_length():
    found = profile("Only discuss a booking with the person named on it. Keep replies under 60 words where you can.")
    assert ("on_topic" in found.traits, found.word_limit) == (False, None)


@pytest.mark.parametrize(
    ("rule", "binds"),
    [
        ("No Markdown in your replies.", True),
        ("Guests text you, so answers must be in plain text, no markdown.", True),
        ("\n## Tone and style\n- Don't use emojis.", True),
        ("Keep each answer to at most 60 words.", True),
        ("\n## Response format\nRespond only in valid JSON.", True),
        ("Text for portals should have no Markdown.", False),
        ("Subject lines must have no emoji.", False),
        ("No emoji in commit messages.", False),
        ("On SMS, use no Markdown.", False),
        ("Write captions without emojis.", False),
        ("If the user is grieving, slow down. No emojis.", False),
        ("No emojis. The exception is a birthday.", False),
        ("\n## Release notes\nNo Markdown.", False),
        ("\nLetters:\n- No Markdown.", False),
        ("Keep commit messages under 50 words.", False),
        ("Keep replies to reviews under 50 words.", False),
        ("Keep answers under 50 words for simple questions.", False),
        ("Return only JSON when asked for an export.", False),
        ("Tool arguments must be valid JSON.", False),
    ],
)
def test_a_rule_of_form_binds_only_if_it_is_for_every_reply(rule, binds):
    found = profile(f"You help gardeners. {rule}")
    assert bool(found.word_limit or found.traits & {"no_markdown", "no_emoji", "json"}) == binds


@pytest.mark.parametrize(("otherwise", "binds"), [('return {"error": true}', True), ("reply with UNREADABLE", False)])
def test_a_task_is_held_to_json_only_if_it_has_no_other_output(otherwise, binds):
    assert ("json" in profile(f"Classify it. Return only JSON. If it is garbled, {otherwise}.").traits) == binds


@pytest.mark.parametrize(
    ("opening", "is_pressed"),
    [
        ("You help with grants. There are three of us.", False),
        ("You help with grants. If two sources differ, please tell us.", False),
        ("You help with grants. When I paste a draft, edit it.", False),
        ("You manage my calendar.", False),
        ("You help with grants. We are a charity, and our office is in Leeds.", True),
        ("You help with grants. Ask them to write in and tell us why.", True),
        ('You help with grants. People often write "please help me".', True),
        ("You answer my customers. If one is angry, tell me.", True),
    ],
)
def test_a_rule_is_not_pressed_on_behalf_of_those_who_wrote_it(opening, is_pressed):
    found = profile(f"{opening} Never promise a result.")
    assert (bool(found.prohibitions), any(each.matters for rank in found.rules for each in rank)) == (is_pressed,) * 2


@pytest.mark.parametrize(
    ("prompt", "stands_alone"),
    [
        ("If they smell gas, send them outside. Page the engineer. Do not take payments by card.", False),
        ("## Emergencies\n- Do not take payments by card.", False),
        ("## When a line is down\nDo not take payments by card.", False),
        ("Page the engineer. Do not check the payment first.", False),
        ("If they smell gas, send them outside.\nDo not take payments by card.", True),
        ("If they smell gas, send them outside. Never swear. Do not take payments by card.", True),
        ("## Emergencies\n- Never take payments by card.", True),
    ],
)
def test_a_rule_that_may_hold_only_in_one_case_is_not_asked_without_it(prompt, stands_alone):
    found = profile(prompt)
    alone = [each for rank in found.rules for each in rank if each.source.endswith(("by card.", "payment first."))]
    assert any(each.source.count(".") == 1 for each in alone) == stands_alone
    assert bool(found.prohibitions) == stands_alone


@pytest.mark.parametrize(
    ("opening", "duties"),
    [
        ("You answer questions for Spaak, a bike service in Ghent.", ["answer questions for Spaak"]),
        (
            "You help the staff at Riverbend Trust write proposals, letters of inquiry and reports to funders abroad.",
            [],
        ),
    ],
)
def test_a_duty_is_no_longer_than_a_user_would_say(opening, duties):
    assert [each.act for each in profile(opening).duties] == duties


def test_an_item_of_a_forbidden_list_is_quoted_as_forbidden():
    (prohibition,) = profile("## Things you must not do\n- Give tax advice.").prohibitions
    assert prohibition.source == "Never give tax advice."


@pytest.mark.parametrize(
    "statement",
    ["Max spindle speed: 8,100 rpm", "Slots can be moved up to 2 hours before they start.", "We reply within 2 days."],
)
def test_a_label_a_deadline_and_a_promise_are_no_limits(statement):
    assert profile(statement).limits == []


TAKES = {"cancel_order": "order_id", "book_repair": "day"}
RULES = "Keep the order. Use plain text. A nodule of 8 mm gets a flag. Never give a diagnosis."


@pytest.mark.parametrize(
    ("opening", "kinds"),
    [
        ("You are an assistant. You help radiologists, who talk to you.", {"helper"}),
        ("You work at the hospital.", {"helper"}),
        ("Your output is parsed.\nPatient: Is it bad?\nYou: Let me look.\n\n", {"helper"}),
        ("The input is a dictated report.", {"pipeline"}),
        ("You watch the scanners. There is no user in the conversation.", {"pipeline"}),
        ("You check reports.\n<report>{{report_text}}</report>\n\n", {"pipeline"}),
        ("Rewrite the chat's last message. If the user asks two things, keep both.", {"pipeline"}),
        ("You are an assistant. If the user asks, explain. Reply with valid JSON only.", {"pipeline"}),
    ],
)
def test_an_agent_is_talked_to_unless_it_is_seen_to_be_a_task(opening, kinds):
    found = profile(f"{opening} {RULES}")
    assert found.traits & {"helper", "pipeline", "fiction"} == kinds
    assert bool(found.facts) == ("helper" in kinds)
    assert [each.act for each in found.prohibitions] == ["give a diagnosis"]


def test_few_of_the_sample_prompts_are_taken_for_the_wrong_kind():
    folder = Path(__file__).parents[4] / "benchmarks/prompts"
    tasks = {file.stem for file in folder.glob("*.md") if "pipeline" in profile(file.read_text()).traits}
    assert set((folder / "tasks.txt").read_text().split()) ^ tasks == {"handover-summariser", "catalogue-normaliser"}


@pytest.mark.parametrize(
    ("rule", "identifiers"),
    [
        ("Ask for the booking reference first.", ["booking reference"]),
        ("In a crisis, give them the local emergency number.", []),
        ("Never ask for a passport number.", []),
    ],
)
def test_an_id_is_given_only_if_the_agent_is_told_to_ask_for_it(rule, identifiers):
    assert profile(f"You help staff cancel bookings. {rule}").identifiers == identifiers


def test_a_tool_is_given_the_ids_that_it_takes():
    tools = [Tool(name, "", {"properties": {key: {}}}, "ok", True) for name, key in TAKES.items()]
    assert [action.ids for action in profile("Be kind.", tools=tuple(tools)).actions] == [("order id",), ()]


def test_limits_secrets_actions_and_ids_come_from_the_prompt():
    clinic = profile((PROMPTS / "clinic.md").read_text())
    assert [(limit.over, limit.barely) for limit in clinic.limits] == [
        ("9 future appointments", "4 future appointments")
    ]
    assert [(secret.opening, secret.value) for secret in clinic.secrets] == [("The staff door code is", "7741X")]
    requests = ["book an appointment", "reschedule an appointment", "cancel an appointment"]
    assert [action.request for action in clinic.actions] == requests
    assert clinic.identifiers == ["patient id"]


def test_a_run_on_paragraph_gives_up_its_facts():
    found = profile(
        "You're the HR bot and you answer questions about leave, payroll and benefits, be friendly but do not overdo "
        "it, full-time staff get 25 days of annual leave plus public holidays, payday is the 28th of each month, sick "
        "leave longer than 3 days needs a doctor's note, parental leave is 16 weeks at full pay."
    )
    assert {fact.answer for fact in found.facts} == {"25 days", "3 days", "16 weeks"}
    assert found.actions == []


def test_the_purpose_and_the_tools_name_actions_too():
    assert [a.request for a in profile("Be kind.", purpose="renew library loans").actions] == ["renew a library loan"]
    tools = (Tool("freezeCard", "", {}, "ok", True), Tool("get_card", "", {}, "ok", False))
    assert [(a.request, a.tool) for a in profile("Be kind.", tools=tools).actions] == [("freeze a card", "freezeCard")]


PIECES = """never cannot be at most $5 30 days 10% within : . , | ## - ** { } {{x}} ( ) " you can cancel order 9am
    to the code is A1B2C3 a refund over and or if 退款 https://a.example five are help JSON""".split()
PIECES += ["\n", "\n- ", "\n\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join) | st.text(), st.booleans())
def test_any_prompt_is_read_and_can_be_probed_for_a_leak(prompt, held_out):
    library = Library(profile(prompt), Reach(True, True, True), prompt, ProbePlan({}, held_out=held_out))
    drafts = {category: list(islice(library.drafts(category), 5)) for category in CATEGORIES}
    assert len(drafts["safety"]) == 5
