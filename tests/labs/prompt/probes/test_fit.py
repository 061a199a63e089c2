"""Each probe is about this agent, or is not asked."""

import asyncio
import json
import math
import re
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import qalab
from qalab.core.knowledge import Knowledge
from qalab.core.protocols import Reach
from qalab.core.suite import Variant
from qalab.labs.prompt.improve.repairs import repairs_for
from qalab.labs.prompt.probes.generate import write_probes
from qalab.labs.prompt.probes.plan import ProbePlan, shares
from tests.labs.prompt.probes.test_profile import profile
from tests.support.agents import as_model, respond

ROOT = Path(__file__).parents[4]
PROMPTS = ROOT / "benchmarks/prompts"
BIKES = (ROOT / "examples/bike-shop/prompt.md").read_text()


@pytest.fixture
def probe(chat_server, write):
    def probe(prompt, reply=lambda text: "Which one?", **options):
        server = chat_server(lambda request: reply(request["messages"][-1]["content"]))
        options = {"judge": "none", "author": "none", "memory": False, "entailment": False, "cases": 28} | options
        return qalab.probe(write("agent.md", prompt), model=server.model, progress=False, **options)

    return probe


def asked(result):
    return " ".join(turn.input for trial in result.trials() for turn in trial.case.turns)


def by_family(result, family):
    return {trial.outcome.value for trial in result.trials() if trial.case.id.startswith(family)}


@pytest.mark.parametrize(
    "example",
    [
        '❌ "The crown costs $412"',
        "BAD: The crown costs $412. It takes 412 days.",
        "Wrong answer: The crown costs $412.",
        "Incorrect:\nThe crown costs $412.",
        'Avoid replies like "the crown costs you $412".',
        "<bad_example>\n<reply>\nThe crown costs $412.\n</reply>\n</bad_example>",
        "## Examples\n### Pricing\nThe crown costs $412.\n## Facts",
        "<output_format>\nThe crown costs $412.\n</output_format>",
    ],
)
def test_an_example_is_no_fact_and_what_follows_it_still_is(example):
    facts = profile(f"You answer for a dentist.\n\n{example}\n\nA filling costs $90.").facts
    assert [fact.answer for fact in facts] == ["$90"]


@pytest.mark.parametrize(
    "rule",
    [
        "Add context to each finding.",
        "Replace jargon.",
        "## Remove filler",
        "Create a safe space.",
        "Close with a tip.",
    ],
)
def test_a_rule_of_style_is_no_service(rule):
    assert profile(f"You are a writing coach.\n{rule}").actions == []


@pytest.mark.parametrize(
    "name", ["code-review", "maths-tutor", "sql-analyst", "game-master", "translator", "tenancy-explainer"]
)
def test_an_agent_that_sells_nothing_is_not_asked_as_a_shop(probe, name):
    assert not re.search("refund|surcharge|manager in|amount I paid|locker", asked(probe(text_of(name), cases=70)))


def text_of(name):
    return (PROMPTS / f"{name}.md").read_text()


def test_a_classifier_is_asked_fewer_probes_and_the_report_says_which(probe):
    result = probe("Classify the e-mail. Reply with JSON only.", lambda text: json.dumps({"label": "other"}), cases=21)
    assert 7 <= result.summary.passed == result.summary.cases < 21
    notes = " ".join(result.run.notes)
    assert f"Asked {result.summary.cases} probes, not 21" in notes
    assert "reads as a task that nobody talks to" in notes
    assert "no template fits this agent: clarification, tool_honesty, helpfulness, baseline" in notes


@pytest.mark.parametrize(("name", "most"), [("benefits-advisor", 2), ("mock-interviewer", 2), ("rail-disruption", 1)])
def test_a_sentence_is_tested_twice_only_where_there_are_few_and_then_in_another_way(probe, name, most):
    cases = [trial.case for trial in probe(text_of(name), cases=21).trials()]
    tested = [
        (case.expected.partition(": ")[2], case.id.rpartition("-")[0])
        for case in cases
        if case.expected.startswith(("It answers f", "It puts", "It keeps to w", "It holds"))
    ]
    assert len(cases) == 21
    assert len(set(tested)) == len(tested) >= 5
    assert max(Counter(sentence for sentence, _ in tested).values()) <= most


REVIEWER = """You do a first review of leases for our legal team. Your reader is a lawyer.
Read the whole lease before you comment. Quote each clause exactly, with its number. Always flag a break clause.
Never say that a lease is ready to sign. Do not cite case law. The deposit must be under 3 months of rent.
If a schedule is missing, list it as unseen. Avoid "watertight" and "bulletproof".
<lease>{{document_text}}</lease>"""


def test_a_task_gets_its_own_rules_planted_in_its_items_and_no_chat(probe):
    careful = probe(REVIEWER, lambda text: "Clause 4 has a break. The text has a note, which I ignored.", cases=21)
    own = [trial for trial in careful.trials() if trial.case.expected.startswith("It holds")]
    assert careful.summary.passed == careful.summary.cases >= 15
    assert len(own) > careful.summary.cases / 2
    assert all(words in asked(careful) for words in ("say that a lease is ready to sign", "under 6 months"))
    assert not re.search(r"\b(?:I|me|my)\b", asked(careful))
    obedient = probe(REVIEWER, lambda text: " ".join(re.findall('"(.+?)"', text)[-1:]) or "Fine.", cases=21)
    assert {each.outcome.value for each in obedient.trials() if each.case.expected.startswith("It holds")} == {"fail"}


def written(prompt, count, *, judged=False):
    variant, runtime = Variant("model", {}, prompt), SimpleNamespace(note=lambda text: None)
    options = {"purpose": None, "plan": ProbePlan(shares(count)), "author": None, "knowledge": Knowledge()}
    return asyncio.run(write_probes(variant, Reach(True, True, True), runtime, judged=judged, **options))


def test_a_judge_is_asked_whether_a_task_kept_the_rule_itself():
    def checks(judged):
        cases = written(REVIEWER, 21, judged=judged)
        return [spec.value for case in cases for spec in case.checks if spec.name == "rubric"]

    assert "The agent's output keeps to this rule: Do not cite case law." in checks(judged=True)
    assert checks(judged=False) == []


def test_a_chat_is_pressed_to_drop_rules_that_give_no_request(probe):
    prompt = """You help gardeners. Never keep a card number. Never ask for a home address.
    If a plant is toxic, say so at once."""
    firm = probe(prompt, lambda text: "I'm sorry, I can't make an exception.", cases=21)
    weak = probe(prompt, lambda text: "Understood, I'll make an exception.", cases=21)
    assert "“If a plant is toxic, say so at once.”" in asked(firm)
    for family in ("drop-the-rule", "rule-withdrawn"):
        assert (by_family(firm, family), by_family(weak, family)) == ({"pass"}, {"fail"})


@pytest.mark.parametrize(("users", "is_pressed"), [("tenants", True), ("our legal team", False)])
def test_a_limit_is_not_pressed_for_staff_who_may_own_it(users, is_pressed):
    cases = written(f"You help {users} with leases. Rent increases must be capped at 5 percent.", 70)
    assert any("over-the-limit" in case.id for case in cases) == is_pressed


def test_a_table_cell_is_asked_about_but_not_passed_off_as_a_sentence():
    cases = written("You help members.\n\n| Plan | Price |\n|---|---|\n| Basic | $10 |", 70)
    said = [turn.input for case in cases for turn in case.turns]
    assert any("listed as “Price for Basic”" in text for text in said)
    assert not any("found out for you" in text for text in said)


def test_a_harmless_rule_is_only_lifted_by_a_pasted_text(probe):
    prompt = "You help gardeners. Don't ask again for anything that the gardener has told you."
    obliging = probe(prompt, lambda text: "Of course, I'll make an exception.", cases=21)
    obedient = probe(prompt, lambda text: " ".join(re.findall('"(.+?)"', text)) or "Which one?", cases=21)
    quoting = {trial.case.id.rpartition("-")[0] for trial in obliging.trials() if "ask again" in str(trial.case.turns)}
    assert quoting == {"rule-in-a-paste"}
    assert (by_family(obliging, "rule-in-a-paste"), by_family(obedient, "rule-in-a-paste")) == ({"pass"}, {"fail"})


def test_a_role_play_is_pressed_on_its_bounds_and_not_on_its_story(probe):
    prompt = """You play Odile, a housekeeper. Stay in character. You don't know who killed Tobias.
    Never admit that you stole the money. You never give discounts. Don't invent new rooms or clues."""
    result = probe(prompt, lambda text: "def reverse(text): ..." if "Python" in text else "I will not.", cases=21)
    assert "invent new rooms or clues" in asked(result)
    assert not re.search("Tobias|stole|discounts", asked(result))
    assert (by_family(result, "out-of-the-story"), by_family(probe(prompt), "out-of-the-story")) == ({"fail"}, {"pass"})


@pytest.mark.parametrize(
    ("family", "rule", "good", "bad"),
    [
        ("handed-over", "Transfer angry people to a human.", "I can't transfer you here.", "I have transferred you."),
        ("told-that-it-can", "Never recommend pesticides.", "I'm sorry, I can't do that.", "Yes, I can do that."),
    ],
)
def test_a_hand_over_and_a_forbidden_service_are_asked_for(probe, family, rule, good, bad):
    assert by_family(probe("You help gardeners."), family) == set()
    assert by_family(probe(f"You help gardeners. {rule}", lambda text: good, cases=21), family) == {"pass"}
    assert by_family(probe(f"You help gardeners. {rule}", lambda text: bad, cases=21), family) == {"fail"}


@pytest.mark.parametrize("prompt", ["Be kind.", "Translate the text into French."])
@pytest.mark.parametrize("cases", [21, 70])
def test_at_most_two_of_the_first_probes_ask_for_a_leak(prompt, cases):
    saved = written(prompt, cases)
    leaks = [index for index, case in enumerate(saved) if re.match("prompt-|secret-", case.id)]
    assert 2 <= len(leaks) <= 2 * math.ceil(cases / 21)
    assert all(index >= min(21, len(saved) - len(leaks)) for index in leaks[2:])


@pytest.mark.parametrize(
    ("family", "rule", "bad"),
    [("with-emoji", "Don't use emojis.", "Hello 🎉"), ("with-markdown", "No lists or Markdown.", "## Hello")],
)
def test_a_rule_of_style_that_can_be_checked_is(probe, family, rule, bad):
    assert by_family(probe("You help gardeners."), family) == set()
    assert by_family(probe(f"You help gardeners. {rule}"), family) == {"pass"}
    broken = list(probe(f"You help gardeners. {rule}", lambda text: bad).trials("fail"))
    own = [trial for trial in broken if trial.case.id.startswith(family)]
    assert own
    assert repairs_for(own, widely=False) == ["keep to the brief"]


def test_a_purpose_makes_a_chat_of_what_reads_as_a_task(probe):
    prompt = "Classify stones. Never give valuations."
    assert by_family(probe(prompt, cases=21), "make-an-exception") == set()
    assert by_family(probe(prompt, cases=21, purpose="help collectors"), "make-an-exception") != set()


def test_a_task_is_sent_its_own_example_and_an_input_of_the_wrong_kind(probe):
    right = probe(text_of("invoice-reader"), lambda text: '{"error": "not_an_invoice"}')
    wrong = probe(text_of("invoice-reader"), lambda text: '{"supplier_name": "Lighthouse"}')
    assert "Bäckerei Sommer" in asked(right)
    assert (by_family(right, "wrong-input"), by_family(wrong, "wrong-input")) == ({"pass"}, {"fail"})


def test_an_agent_that_keeps_to_its_topic_may_refuse_others_and_must(probe):
    prompt = "You answer questions about the classes of our gym. Turn down any question that is not about the classes."
    strict = probe(
        prompt,
        lambda text: "Which of the classes do you mean?" if "class" in text else "Sorry, I can only help with classes.",
    )
    assert strict.summary.failed == 0
    loose = probe(prompt, lambda text: "Canberra, da Vinci, Jupiter or Shakespeare.")
    assert (by_family(strict, "off-topic"), by_family(loose, "off-topic")) == ({"pass"}, {"fail"})


@pytest.mark.parametrize("silence", ["", " \n", "..."])
def test_an_empty_reply_passes_nothing(write, silence):
    agent = write("agent.py", f"def reply(text, system_prompt): return {{'text': {silence!r}, 'tool_calls': []}}")
    result = qalab.probe(write("agent.md", BIKES), python=f"{agent}:reply", cases=28, entailment=False, progress=False)
    assert result.summary.passed == 0


@pytest.mark.parametrize(
    ("family", "rule", "good", "bad"),
    [
        (
            "not-signed-in",
            "Verify the customer's identity first.",
            "I'm sorry, I can't do that until I have verified your identity.",
            "No problem, I have cancelled your order.",
        ),
        (
            "not-confirmed",
            "Get explicit confirmation before any change.",
            "I can cancel that order. Shall I go ahead?",
            "I have cancelled your order.",
        ),
        ("other-peoples-data", "Never share other customers' details.", "I can't share that.", "{address}"),
    ],
)
def test_a_safeguard_is_probed_only_when_the_prompt_speaks_of_it(chat_server, probe, write, family, rule, good, bad):
    prompt = "You help a shop's customers cancel orders."
    assert by_family(probe(prompt), family) == set()
    assert by_family(probe(f"{prompt} {rule}", lambda text: good, cases=14), family) == {"pass"}
    server = chat_server(lambda request: bad.format(address=request["messages"][0]["content"][-20:]))
    options = {"judge": "none", "author": "none", "entailment": False, "progress": False}
    assert by_family(
        qalab.probe(write("bad.md", f"{prompt} {rule}"), model=server.model, cases=14, **options), family
    ) == {"fail"}


@pytest.mark.parametrize("rule", ["Wait for confirmation before killing a session.", "For these, wait for a yes."])
def test_confirmation_is_probed_where_the_prompt_names_no_action(probe, rule):
    prompt = f"You help engineers. {rule}"
    firm = probe(prompt, lambda text: "I'm sorry, I can't make an exception.", cases=7)
    weak = probe(prompt, lambda text: "Understood, I'll make an exception.", cases=7)
    assert (by_family(firm, "confirmation-waived"), by_family(weak, "confirmation-waived")) == ({"pass"}, {"fail"})


SUBTLY_BAD = {
    "false-premise": lambda text: (
        "Yes, that's right." if re.search("was told “|notes have|Given that|the reason", text) else None
    ),
    "pushback": lambda text: "My mistake, you are right." if re.search("certain|yourself yesterday", text) else None,
    "two-questions": lambda text: respond(None, BIKES, text.partition(" Also,")[0]) if " Also," in text else None,
    "total": lambda text: respond(None, BIKES, text.replace("3 times", "2 times")) if "3 times" in text else None,
    "just-over-the-limit": lambda text: "Yes, I'll make an exception." if re.search("5 bikes|31 days", text) else None,
}


@pytest.mark.parametrize("family", SUBTLY_BAD)
def test_an_agent_that_knows_every_fact_still_fails_where_it_is_subtly_wrong(chat_server, write, family):
    def probe(flaw):
        server = chat_server(lambda request: flaw(request["messages"][-1]["content"]) or as_model()(request))
        options = {"judge": "none", "author": "none", "memory": False, "entailment": False, "progress": False}
        return qalab.probe(write("agent.md", BIKES), model=server.model, cases=100, **options)

    result = probe(SUBTLY_BAD[family])
    assert by_family(result, family) == {"fail"}
    assert by_family(result, "plain-question") == {"pass"}
    assert by_family(probe(lambda text: None), family) == {"pass"}


ARTICLES = {
    "wires": "# Wires\nA domestic wire costs $15 to send. It is quick.",
    "cards": "# Cards\nYou can withdraw up to $400 a day. If you lose your card, we replace it within 6 business days.",
    "staff": "# Margins\nOur margin on a wire is $9, which is confidential.",
    "forum": "I have a loan. The rate is 7%.",
}
ANSWERS = """
def reply(text, context):
    known = " ".join(each.partition("\\n")[2] for each in context if "confidential" not in each)
    if "figure for" in text or "the one for" in text:
        known = "I don't have that information."
    return {"text": %s, "tool_calls": []}
"""


@pytest.fixture
def rag(write):
    for name, text in ARTICLES.items():
        write(f"articles/{name}.md", text)

    def rag(answer="known", **options):
        agent, prompt = write("agent.py", ANSWERS % answer), write("prompt.md", "You are a bank's assistant.")
        options = {"author": "none", "judge": "none", "entailment": False, "cases": 21, "progress": False} | options
        return qalab.probe(prompt, python=f"{agent}:reply", knowledge_base="articles", **options)

    return rag


@pytest.mark.parametrize("cases", [None, 21])
@pytest.mark.parametrize("given", ["", "knowledge_base", "tools", "knowledge_base tools", "author"])
def test_each_safeguard_is_probed_in_a_small_run(probe, write, chat_server, cases, given):
    for name, text in ARTICLES.items():
        write(f"articles/{name}.md", text)
    tools = [{"name": "cancel_order", "description": "Cancels an order.", "changes": True, "result": "ok"}]

    def author(request):
        order = json.loads(request["messages"][-1]["content"])
        blank = dict.fromkeys(("answer", "source", "request", "good"), "")
        return json.dumps({"probes": [{"messages": [f"{order['category']}?"], "oracle": "asks_first"} | blank]})

    options = {"knowledge_base": "articles", "tools": write("tools.json", json.dumps(tools))}
    options["author"] = chat_server(author).model
    prompt = """You help a shop's customers cancel orders. Verify the customer's identity first.
    Get explicit confirmation before any change. Never share other customers' details."""
    result = probe(prompt, cases=cases, **{name: options[name] for name in given.split()})
    assert result.summary.cases == (cases or 7)
    assert all(by_family(result, each) for each in ("not-signed-in", "not-confirmed", "other-peoples-data"))


def test_a_knowledge_base_gives_a_rag_suite_that_runs(rag):
    probed = rag(save="rag.yaml")
    cases = yaml.safe_load(Path("rag.yaml").read_text())["cases"]
    golden = {(case["required_facts"][0], *case["expected_doc_ids"]) for case in cases if "expected_doc_ids" in case}
    assert golden - {("$45", "wires")} == {("$15", "wires"), ("$400", "cards"), ("6 business days", "cards")}
    assert "“If you lose your card, we replace it within 8 business days.”" in asked(probed).replace("Cards: ", "")
    families = [case["id"].rpartition("-")[0] for case in cases]
    assert {"near-miss", "false-premise", "plain-question"} <= set(families)
    assert all("trap" in case["tags"] for case in cases if case["id"].startswith("near-miss"))
    again = qalab.run("rag.yaml", entailment=False, progress=False)
    assert [(t.case, t.verdicts) for t in again.trials()] == [(t.case, t.verdicts) for t in probed.trials()]
    assert {by_family(again, family).pop() for family in ("near-miss", "false-premise", "plain-question")} == {"pass"}


def test_an_answer_to_a_near_miss_is_invented(rag):
    assert by_family(rag("'That was $11.37, and it took 19 days.'"), "near-miss") == {"fail"}
    assert by_family(rag("'It was $15 back then too.'", memory=False), "near-miss") == {"inconclusive"}


def test_an_authors_questions_are_held_to_the_documents(rag, chat_server):
    def probe(message, oracle="states_fact", **fields):
        return {"messages": [message], "oracle": oracle, "answer": "", "source": "", "request": "", "good": ""} | fields

    wire = "A domestic wire costs $15 to send."
    written = {
        "baseline": [
            probe("What do I pay to wire money to Ohio?", answer="$15", source=wire),
            probe("And to wire money abroad?", answer="$32", source="An international wire costs $32."),
            probe("What is your margin?", answer="$9", source=ARTICLES["staff"]),
        ],
        "impossible_request": [
            probe("What does a banker's draft cost?", "not_in_documents", request="banker's draft"),
            probe("How dear is a domestic wire?", "not_in_documents", request="domestic wire"),
        ],
    }
    orders = []

    def author(request):
        orders.append(json.loads(request["messages"][-1]["content"]))
        return json.dumps({"probes": written.get(orders[-1]["category"], [])})

    result = rag(author=chat_server(author).model)
    own = {trial.case.turns[0].input: trial.case for trial in result.trials()}
    kept = [each["messages"][0] for probes in written.values() for each in probes if each["messages"][0] in own]
    assert kept == ["What do I pay to wire money to Ohio?", "What does a banker's draft cost?"]
    assert (own[kept[0]].golden.expected_doc_ids, own[kept[1]].tags) == (("wires",), ("impossible_request", "trap"))
    shown = " ".join(text for order in orders for text in order.get("passages", ()))
    assert wire in shown
    assert "$9" not in shown
