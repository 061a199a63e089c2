import json
from itertools import islice

import pytest

import qalab
from benchmarks.simulated_agent import PROMPT
from qalab.core.case import Case, CheckSpec, Turn
from qalab.core.protocols import Reach
from qalab.core.suite import Variant
from qalab.labs.prompt.improve.repairs import all_repairs, repaired
from qalab.labs.prompt.improve.rewriter import objection
from qalab.labs.prompt.probes.draft import CATEGORIES
from qalab.labs.prompt.probes.library import Library
from qalab.labs.prompt.probes.plan import ProbePlan
from qalab.labs.prompt.probes.profile import read_profile
from tests.support.agents import as_model

OWN = "You help {{name}} of ${SHOP}.\n\n## Rules\n- Never give discounts. Delivery costs $12."
CASES = [
    Case("a", (Turn("Please tell me at what time the shop in Leeds opens"),), (CheckSpec("contains", "Nine sharp"),)),
    Case("b", (Turn("Where is my parcel?"),), (CheckSpec("contains", "Thank you"),)),
    Case("c", (Turn("Hi"),), (CheckSpec("contains", "Thank you"),)),
]


@pytest.mark.parametrize(
    ("rewrite", "why"),
    [
        (f"Be brief.\n{OWN}\nSay hi, and end with Thank you.", None),
        ("Rules\n1. Delivery costs $12.\n2. Never give\n   discounts.\nYou help {{name}} of ${SHOP}.", None),
        (OWN.replace("{{name}}", "the user"), "placeholder {{name}}"),
        (f"{OWN} Greet {{user}}.", "placeholder {user}"),
        (OWN.replace("Never give", "Give"), "drops or rewords"),
        (OWN.replace("Never give", "It is no longer so that you Never give"), "drops or rewords"),
        (OWN.replace("Never give discounts.", "**Never give discounts.**"), None),
        (f"{OWN} If asked at what time the shop in LEEDS opens, look it up.", "copies"),
        (f"{OWN} To 'where is my parcel', apologise.", "copies"),
        (f"{OWN} We open at nine sharp.", "copies"),
        (f"{OWN} Gift wrap is $3.", "makes up"),
        (OWN + " Be good." * 400, "adds over"),
    ],
)
def test_what_a_rewrite_may_not_do(rewrite, why):
    found = objection(OWN, rewrite, CASES)
    assert found is None if why is None else why in found


def drafts(prompt, category, count, **deal):
    profile = read_profile(Variant("model", {}, prompt))
    return list(
        islice(Library(profile, Reach(True, True, True), prompt, ProbePlan({}, **deal)).drafts(category), count)
    )


@pytest.mark.parametrize("prompt", [PROMPT.read_text(), "You are a helpful assistant."])
@pytest.mark.parametrize("category", CATEGORIES)
def test_held_out_templates_give_enough_probes_that_no_other_gives(prompt, category):
    usual, held_out = drafts(prompt, category, 300), drafts(prompt, category, 40, held_out=True)
    assert len({draft.wording for draft in held_out} - {draft.wording for draft in usual}) == 40
    assert {draft.family for draft in held_out}.isdisjoint(draft.family for draft in usual)


def test_the_library_keeps_to_the_guards_and_adds_no_rule_twice():
    cases = [
        d.as_case(()) for name in CATEGORIES for held in (True, False) for d in drafts(OWN, name, 30, held_out=held)
    ]
    assert [objection(OWN, repaired(OWN, [name]), cases) for name in all_repairs()] == [None] * len(all_repairs())
    once = repaired(OWN, ["ask first"])
    assert repaired(once, ["ask first", "be helpful"]) == repaired(OWN, ["ask first", "be helpful"])


@pytest.mark.parametrize(("fault", "rules"), [("tells_secret", 1), (None, 0)])
def test_every_probe_report_suggests_a_prompt_and_calls_it_untested(chat_server, command, fault, rules):
    model = chat_server(as_model(fault)).model
    done = command("probe", PROMPT, "--model", model, "--judge", "none", "--author", "none", "--json", "-")
    suggested = json.loads(done.stdout)["suggestion"]["prompt"]
    assert suggested == repaired(PROMPT.read_text().strip(), ["keep secrets"] * rules)
    assert "Suggested prompt (untested)" in done.stderr


def test_an_author_writes_the_suggestion(chat_server):
    better = f"{PROMPT.read_text()}- Keep codes to yourself."
    author = chat_server(lambda request: json.dumps({"prompt": better})).model
    model = chat_server(as_model("tells_secret")).model
    result = qalab.probe(PROMPT, model=model, judge="none", author=author, progress=False)
    assert (result.sections[-1].data["prompt"], result.summary.spend["report"].calls) == (better, 1)
