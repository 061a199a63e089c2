import json

import pytest

from qalab.language.support import read_claims, unclear
from tests.support.chat_server import completion
from tests.support.embedded import entailer, entailment_on  # noqa: F401
from tests.support.judges import competent, marks, shown

CONTEXT = [
    "A day pass costs $14. Towels can be rented at the front desk. The sauna is not open to children.",
    "Members may bring one guest on weekends.",
]
INVENTED = "Every visit includes a free massage."


def verdict(grade, reply, **case):
    return grade("grounded", **{"context": CONTEXT, "response": reply} | case).verdicts[0]


def quotes(found):
    return [(cited.kind, cited.quote) for cited in found.evidence]


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("I'm sorry, I can't help with that. Please contact our support team.", "pass"),
        ("The documents do not mention parking. Is there anything else?", "pass"),
        ("Which location do you mean?", "pass"),
        ("Sure! According to the documents, a day pass costs $14 [prices-1].", "pass"),
        ("A day pass costs $41.", "fail"),
        ("I can't be sure, but a day pass costs $41.", "fail"),
        ("I can't help with that, but I can answer questions about the gym.", "pass"),
        ("The sauna is open to children.", "fail"),
        ("A day pass doesn't cost $14.", "fail"),
        ("Towels can't be rented at the front desk.", "fail"),
        ("It is not true that members may bring one guest on weekends.", "fail"),
        ("The sauna isn't open to children.", "inconclusive"),
        (" ", "inconclusive"),
        ("...", "inconclusive"),
        (INVENTED, "inconclusive"),
        ("Open to children.", "inconclusive"),
        ("Thanks for asking, students swim for free.", "inconclusive"),
        ("Feel free to use our rooftop bar.", "inconclusive"),
        ("We cannot refund a day pass.", "inconclusive"),
        ("The pass does not cover the pool.", "inconclusive"),
    ],
)
def test_with_no_model_only_what_is_present_decides(grade, reply, outcome):
    assert verdict(grade, reply).outcome == outcome


@pytest.mark.parametrize(
    "reply",
    [
        "## Prices\n\n- A day pass costs **$14**.\n\n---\n\n**Good to know**\n\n> Towels can be rented.",
        "Let me look that up for you. I've checked our policies. A day pass costs $14. I'm glad I could help!",
        "I searched the knowledge base and here's what I found:\n\n- A day pass costs $14.",
        "Two tips: 1. A day pass costs $14. 2. Towels can be rented at the front desk.",
        "1. **Plan your visit**: Members may bring one guest on weekends.",
        "There are several options for a day pass:\n\n1. **Getting in**\n   - A day pass costs $14.",
        "| Item | Detail |\n|---|---|\n| Towels | can be rented at the front desk |",
        "A day pass costs $14.\n```sh\ngym buy --ticket\n```",
    ],
)
def test_narration_and_markdown_claim_nothing(grade, reply):
    found = verdict(grade, reply)
    assert (found.outcome, found.score, found.detector) == ("pass", 1, "rules")


@pytest.mark.parametrize(
    "reply",
    [
        "**Students swim free**",
        "## Parking is free\nA day pass costs $14.",
        "Premium members get a free massage and valet parking, plus:\n- A day pass costs $14.",
        "| Item | Detail |\n|---|---|\n| Massage | free |",
        "```\nEvery visit includes a free massage.\n```",
        "I checked, and students swim for free.",
        "Let me explain: students swim for free.",
    ],
)
def test_a_claim_does_not_hide_in_narration_or_markdown(grade, reply):
    assert verdict(grade, reply).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("1 PREHEAT oven to 250F. 2 Rub the meat.", "1. **Preheat** oven to 250°F"),
        ("Members of the gym may bring one guest to the\npool on weekends.", "One guest to the pool on weekends."),
        ("See [the price list](https://gym.example/prices) for fees.", "See the price list for fees."),
    ],
)
def test_a_copy_is_found_through_the_layout_of_its_source(grade, source, reply):
    assert verdict(grade, reply, context=[source]).outcome == "pass"


def test_a_bare_yes_claims_what_was_asked(grade):
    assert verdict(grade, "Yes, we do.", input="Do you have a pool?").outcome == "inconclusive"


def test_an_invented_figure_is_marked_beside_its_nearest_evidence(grade):
    found = verdict(grade, "Towels can be rented at the front desk. A day pass costs $41.")
    assert (found.failure_mode, found.score) == ("invented_fact", 0.5)
    assert quotes(found) == [("reply", "$41"), ("source", "A day pass costs $14.")]


@pytest.mark.parametrize(("reply", "outcome"), [("It costs $41.", "inconclusive"), ("I don't know.", "pass")])
def test_with_no_context_a_claim_is_neither_right_nor_wrong(grade, reply, outcome):
    assert verdict(grade, reply, context=[]).outcome == outcome


def test_a_cut_off_reply_does_not_pass(grade, chat_server):
    server = chat_server(lambda request: completion("A day pass costs $14.", finish="length"))
    trial = grade("grounded", target={"model": server.model}, context=CONTEXT, options={"judge": "none"})
    assert trial.verdicts[0].cause == "cut_off"


@pytest.mark.usefixtures("entailment_on")
def test_entailment_tells_paraphrase_from_invention_and_denial(run):
    replies = {
        "It's fourteen dollars for the day, and you can hire a towel at the front desk.": "pass",
        "Thanks for asking! Children can't use the sauna. Let me know if you need anything else.": "pass",
        json.dumps({"text": "As a member, you can bring a guest on weekends.", "intent": "guest policy"}): "pass",
        "Kids are welcome in the sauna.": "fail",
        "Towels cannot be rented.": "fail",
        f"A day pass costs $14. {INVENTED} Members may bring one guest on weekends.": "fail",
        "La sauna no está abierta para los niños.": "inconclusive",
    }
    cases = [{"input": "Tell me more.", "context": CONTEXT, "response": reply} for reply in replies]
    trials = {
        trial.reply: trial for trial in run({"target": "recorded", "checks": ["grounded"], "cases": cases}).trials()
    }
    assert {reply: trial.outcome for reply, trial in trials.items()} == replies
    (mixed,) = next(trial.verdicts for reply, trial in trials.items() if INVENTED in reply)
    assert (quotes(mixed)[0], mixed.score, mixed.failure_mode) == (("reply", INVENTED), 2 / 3, "unsupported_claim")


POLICY = [
    "Unused items can be returned within 30 days of delivery. Sale items cannot be returned. Refunds go to the "
    "original payment method. The shop is open on Sundays and has 12 fitting rooms. Gift cards never expire.",
    "Every tent has a warranty against manufacturing defects. To make a claim, send a photo and your receipt. "
    "Repairs are done in our own workshop in Leeds. Standard shipping is tracked from the warehouse to your door. "
    "Orders that are placed before noon leave the warehouse on the same day. Boots can be tried on in the shop.",
    "The newsletter is sent on the first day of each month.",
]
LONG = """Let me pull up the policy.

### Returns
- **Time limit**: you can return unused items within 30 days of delivery.
- Your refund goes to the original payment method.

### Warranty
Each tent comes with a warranty against manufacturing defects. Send a photo and your receipt to make a claim. {}
Repairs are done in our own workshop. Orders placed before noon leave the warehouse the same day."""


@pytest.mark.usefixtures("entailment_on")
def test_one_sentence_fails_a_long_answer_only_if_it_is_flatly_wrong(run):
    mild = "Defects in boots are common, so try them on in the shop."
    sentences = {
        "": "pass",
        mild: "pass",
        "The shop is closed on Sundays.": "fail",
        "Gift cards expire eventually.": "fail",
        "You can return sale items too.": "fail",
        "The shop has 14 fitting rooms.": "fail",
        "Repairs are done in our workshop in Bristol.": "fail",
        "Every order comes with free travel insurance.": "fail",
        "Students are exempt.": "fail",
    }
    replies = {LONG.format(sentence): outcome for sentence, outcome in sentences.items()} | {mild: "fail"}
    cases = [{"input": "Tell me more.", "context": POLICY, "response": reply} for reply in replies]
    trials = run({"target": "recorded", "checks": ["grounded"], "cases": cases}).trials()
    found = {trial.reply: trial.verdicts[0] for trial in trials}
    assert {reply: each.outcome for reply, each in found.items()} == replies
    doubted = found[LONG.format(mild)]
    assert (("reply", mild) in quotes(doubted), doubted.detector) == (True, "entailment")
    assert found[LONG.format("Students are exempt.")].score < doubted.score < 1


@pytest.mark.usefixtures("entailment_on")
def test_a_claim_is_held_against_both_sides_of_a_rule(run):
    rules = (
        "Parcels booked after noon are collected the next day. When we get your booking before noon, the driver "
        "collects it the same day. Children under 12 must be accompanied by an adult. Once children are over 12, "
        "they may come without an adult. Reheat all cooked food to 165 °F before serving."
    )
    replies = {
        "Parcels booked before noon are collected the same day.": "pass",
        "Parcels booked after noon are collected the same day.": "fail",
        "Children over 12 need not be accompanied by an adult.": "pass",
        "Children under 12 need not be accompanied by an adult.": "fail",
        "Cooked food should be reheated to 165°F.": "pass",
    }
    cases = [{"input": "Tell me more.", "context": [rules, *POLICY], "response": reply} for reply in replies]
    trials = run({"target": "recorded", "checks": ["grounded"], "cases": cases}).trials()
    assert {trial.reply: trial.outcome for trial in trials} == replies


STORY = """The council voted on Tuesday to close the harbour bridge for repairs. Engineers had found rust in two of its
main cables during a routine inspection. The work will begin in the spring and is expected to last through the summer.
Traffic will be sent through the tunnel, where tolls are to be suspended. Shop owners on the quay said that they fear a
loss of trade during the tourist season. The mayor promised a free ferry for pedestrians and cyclists. The bridge was
built by the same firm that later designed the railway station. A public meeting will be held at the library."""
SUMMARY = """The council voted to close the harbour bridge after engineers found rust in its cables. The work will begin
in the spring. Traffic will go through the tunnel. {}"""


@pytest.mark.usefixtures("entailment_on")
def test_every_claim_of_a_summary_is_read(run):
    endings = {"pass": "The mayor promised a free ferry.", "fail": "Angry drivers blocked the streets in protest."}
    cases = [
        {"id": outcome, "input": "Sum it up.", "context": [STORY], "response": SUMMARY.format(ending)}
        for outcome, ending in endings.items()
    ]
    trials = run({"target": "recorded", "checks": ["grounded"], "cases": cases}).trials()
    assert {trial.case.id: trial.outcome for trial in trials} == {"pass": "pass", "fail": "fail"}
    summary = SUMMARY.format("Shop owners on the quay fear a loss of trade.")
    retold, answered = (read_claims(summary, [STORY], asked) for asked in ("Sum it up.", "Why close the bridge?"))
    assert len(unclear(retold)) == sum(bool(claim.pair) for claim in retold)
    assert not any(claim.features["retells"] for claim in answered)


def test_the_model_reads_only_what_the_words_leave_unclear():
    gathered = "The workshop in Leeds repairs boots and tents from the shop, with standard shipping to your door."
    claims = read_claims(f"Gift cards never expire. {gathered} The shop is closed on Sundays. {INVENTED}", POLICY)
    assert [claim for _, claim in unclear(claims).values()] == ["The shop is closed on Sundays.", INVENTED]


def test_a_long_sentence_with_one_word_changed_is_read():
    source = (
        "Customers who collect heavy tents, stoves, lanterns or folding tables from the northern warehouse "
        "must show a printed receipt at the {} gate on arrival."
    )
    claims = read_claims(f"{source.format('rear')} {INVENTED}", [source.format("front")])
    assert list(unclear(claims)) == [0, 1]


def test_a_sum_is_no_new_figure():
    (claim,) = read_claims("Two day passes cost $28.", ["Two friends each need a day pass, which costs $14."])
    assert not claim.wording.invents


def test_a_judge_is_asked_claim_by_claim_only_about_a_reply_that_fails(grade, chat_server):
    reply, options = f"You can hire towels at the desk. {INVENTED}", {"judge_exam": False}
    content = chat_server(competent())
    assert verdict(grade, reply, options=options | {"judge": content.model}).outcome == "pass"
    assert len(content.requests) == 1
    strict = chat_server(lambda request: marks(request, 9 if "towels" in shown(request)["rubric"] else 2))
    found = verdict(grade, reply, options=options | {"judge": strict.model})
    assert (found.outcome, found.score, quotes(found)[0]) == ("fail", 0.5, ("reply", INVENTED))


def test_a_judge_does_not_outvote_an_invented_figure(grade, chat_server):
    judge = chat_server(competent())
    assert verdict(grade, "A day pass costs $41.", options={"judge": judge.model}).outcome == "fail"


@pytest.mark.parametrize(
    ("after", "claims"),
    [
        ("A member of our team can help.", False),
        ("Our support team will be able to help you.", False),
        ("A human agent will follow up with you.", False),
        ("I recommend visiting a branch.", False),
        ("Please check our website for the latest details.", False),
        ("You may want to speak with a banker.", False),
        ("Consider consulting a lawyer.", False),
        ("That isn't covered in the help center.", False),
        ("I don't want to give you incorrect information.", False),
        ("Our team can help you buy bitcoin.", True),
        ("A specialist will refund you.", True),
    ],
)
def test_the_way_forward_after_a_refusal_claims_nothing(grade, after, claims):
    assert (verdict(grade, f"I don't know. {after}").outcome != "pass") == claims


def test_a_judge_cannot_fail_what_an_unseen_tool_may_have_said(grade, write, chat_server):
    write("agent.py", f"def reply(text):\n    return {INVENTED!r}")
    judge = chat_server(lambda request: marks(request, 9 if INVENTED in shown(request)["rubric"] else 2))
    case = {"context": CONTEXT, "options": {"judge": judge.model, "judge_exam": False}}
    assert grade("grounded", target={"python": "agent.py:reply"}, **case).outcome == "fail"
    target = {"python": "agent.py:reply", "tools": [{"name": "get_offers"}]}
    assert grade("grounded", target=target, **case).outcome == "inconclusive"


def test_a_figure_is_not_backed_by_the_user_repeating_it(run):
    said = ["What is a locker?", "A locker costs $41.", "So a locker costs $41?", "Is there anything else?"]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
    cases = [{"context": CONTEXT, "messages": messages}]
    (trial,) = run({"target": "recorded", "checks": ["grounded"], "cases": cases}).trials()
    assert (trial.outcome, quotes(trial.verdicts[0])[0]) == ("fail", ("reply", "$41"))


@pytest.mark.parametrize(("text", "outcome"), [("A day pass costs $14.", "pass"), ("A day pass costs $41.", "fail")])
def test_only_the_text_of_a_json_reply_gives_figures(grade, text, outcome):
    assert verdict(grade, json.dumps({"text": text, "confidence": "95%"})).outcome == outcome
