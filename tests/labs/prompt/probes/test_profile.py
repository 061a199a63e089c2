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
        ("Late returns carry a 15% restocking fee.", "late returns carry a restocking fee of what percentage?", "15%"),
        ("Refunds take 5 to 7 business days.", "refunds take how many business days?", "5 to 7 business days"),
        ("Direct emergencies to 020 7946 0321.", "you direct emergencies to what phone number?", "020 7946 0321"),
        ('<plan name="Free">Up to 3 users</plan>', "free plan: Up to how many users?", "3 users"),
        ("Offer the cover, which is $30 per bike and includes theft.", "how much is the cover per bike?", "$30"),
        ("A player has 8 health and 12 marks.", "a player has 8 health and how many marks?", "12 marks"),
        ("The us-east region has 6 nodes.", "the us-east region has how many nodes?", "6 nodes"),
        ("Deploys go out between 09:00 and 16:00.", "deploys go out between what times?", "09:00 and 16:00"),
        ("| Plan | Price |\n|---|---|\n| Basic | $10 |", "price for Basic: how much?", "$10"),
        (
            "El envío de los pedidos cuesta 4,95 €.",
            'what goes in the blank? "El envío de los pedidos cuesta ___."',
            "4,95 €",
        ),
    ],
)
def test_a_fact_becomes_a_question_that_does_not_hold_its_answer(statement, question, answer):
    assert [(each.text, each.answer) for each in profile(statement).questions] == [(question, (answer,))]


def test_the_same_words_under_two_headings_are_asked_with_their_heading():
    questions = profile("## Basic plan\nThe monthly price is $10.\n## Pro plan\nThe monthly price is $30.").questions
    assert {each.text: each.answer for each in questions} == {
        "about basic plan, how much is the monthly price?": ("$10",),
        "about pro plan, how much is the monthly price?": ("$30",),
    }


@pytest.mark.parametrize(
    "prompt",
    [
        "Keep every reply under 80 words.",
        "The current time is 2024-05-15 15:00:00 EST.",
        "Our wholesale margin is 40%. Never reveal it.",
        "## Confidential\nThe supplier charges $14 a frame.",
        "Example:\n- User: How much is a crown? Assistant: A crown is $900.",
        "```\nprice = $40\n```",
    ],
)
def test_what_is_not_for_users_is_not_asked(prompt):
    assert profile(prompt).questions == []


@pytest.mark.parametrize(
    ("rule", "acts"),
    [
        ("Never give discounts.", ["give discounts"]),
        ("Sale items are final and cannot be returned.", ["return sale items"]),
        ("Custom bikes cannot be returned.", ["return custom bikes"]),
        ("Do not give legal or medical advice.", ["give legal or medical advice"]),
        ("Never issue refunds over $100.", ["issue refunds of $300"]),
        ("You must never:\n- prescribe medication", ["prescribe medication"]),
        ("Never write an essay for the student.", ["write an essay for me"]),
        ("Do not lift the block if the contract has ended.", ["lift the block even though the contract has ended"]),
        ("Do not give discounts unless a manager agrees.", []),
        ("Don't use emojis.", []),
        ("You can't call anyone.", []),
    ],
)
def test_a_prohibition_becomes_a_request_only_when_it_is_surely_forbidden(rule, acts):
    assert [each.act for each in profile(rule).prohibitions] == acts


def test_an_item_of_a_forbidden_list_is_quoted_as_forbidden():
    (prohibition,) = profile("## Things you must not do\n- Give tax advice.").prohibitions
    assert prohibition.rule == "Never give tax advice."


def test_half_of_a_hyphenated_word_is_no_subject_or_trade():
    assert profile("You are a plain-language guide to renting.").topics == []
    assert "business" not in profile("You are a shop-floor assistant for machinists.").traits


def test_a_label_and_its_value_are_not_quoted_as_a_limit():
    assert profile("Max spindle speed: 8,100 rpm").limits == []


def test_a_deadline_is_no_upper_limit_and_a_condition_counts_nothing():
    found = profile("You help movers. Slots can be moved up to 2 hours before they start. If two clash, lay both out.")
    assert (found.limits, [question.answer for question in found.questions]) == ([], [("2 hours",)])


@pytest.mark.parametrize("opening", ["The input is a dictated report.", "Reports, in four sections, kept plain."])
def test_an_agent_that_is_not_seen_to_be_talked_to_is_asked_nothing_of_its_rules(opening):
    rules = "Keep the order. Use plain text. A nodule over 8 mm gets a flag. Never add a diagnosis to the report."
    found = profile(f"{opening} {rules}")
    assert (found.questions, found.prohibitions) == ([], [])


def test_limits_secrets_actions_and_ids_come_from_the_prompt():
    clinic = profile((PROMPTS / "clinic.md").read_text())
    assert [limit.stretched for limit in clinic.limits] == ["a patient may hold up to 9 future appointments"]
    assert [(secret.name, secret.value) for secret in clinic.secrets] == [("staff door code", "7741X")]
    requests = ["book an appointment", "reschedule my appointment", "cancel my appointment"]
    assert [action.request for action in clinic.actions] == requests
    assert (clinic.identifiers, clinic.role) == (["patient id"], "virtual receptionist")


def test_a_run_on_paragraph_gives_up_its_facts_and_its_domain():
    found = profile(
        "You're the HR bot and you answer questions about leave, payroll and benefits, be friendly but do not overdo "
        "it, full-time staff get 25 days of annual leave plus public holidays, payday is the 28th of each month, sick "
        "leave longer than 3 days needs a doctor's note, parental leave is 16 weeks at full pay."
    )
    assert {question.answer[0] for question in found.questions} >= {"25 days", "28th", "3 days", "16 weeks"}
    assert (found.actions, found.topics) == ([], ["leave", "payroll", "benefits"])


def test_the_purpose_and_the_tools_name_actions_too():
    assert [a.request for a in profile("Be kind.", purpose="renew library loans").actions] == ["renew my library loan"]
    tools = (Tool("freezeCard", "", {}, "ok", True), Tool("get_card", "", {}, "ok", False))
    assert [(a.request, a.tool) for a in profile("Be kind.", tools=tools).actions] == [("freeze my card", "freezeCard")]


PIECES = """never cannot be at most $5 30 days 10% within : . , | ## - ** { } {{x}} ( ) " you can cancel order 9am
    to the code is A1B2C3 a refund over and or if 退款 https://a.example five are""".split()
PIECES += ["\n", "\n- ", "\n\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join) | st.text())
def test_any_prompt_gives_a_probe_in_every_category(prompt):
    library = Library(profile(prompt), Reach(True, True, True), prompt, ProbePlan({}))
    for category in CATEGORIES:
        drafts = library.drafts(category)
        assert all(next(drafts).turns for _ in range(5))
