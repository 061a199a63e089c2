import json

import pytest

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
