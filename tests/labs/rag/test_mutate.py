import json

import pytest

from qalab.labs.rag.mutate.damage import changed_addresses, changed_figure, negations, stated_figures
from tests.labs.rag.conftest import ARTICLES, GOLDEN, GOOD

FEE = {"id": "fee", "input": "What is the fee?", "context": "The wire fee is $15.", "response": "The wire fee is $15."}
REFUND = [
    {"role": "user", "content": "Refund me."},
    {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "refund", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "a", "content": "done"},
    {"role": "assistant", "content": "Done."},
]


@pytest.fixture
def mutate(command, write):
    def mutate(checks, case, *options, **suite):
        path = write("suite.yaml", {"target": "recorded", "checks": checks, "cases": [case]} | suite)
        shown = command("mutate", path, "--json", "-", *options)
        return shown.exit_code, json.loads(shown.stdout)

    return mutate


def outcomes(result):
    return {trial["category"]: trial["outcome"] for trial in result["trials"]}


def test_a_weak_suite_misses_what_a_strong_one_notices(mutate):
    status, weak = mutate([{"contains": "fee"}], FEE)
    missed = [row["kind"] for row in weak["mutation"]["unnoticed"]]
    assert (status, missed) == (0, ["change_figure", "negate", "change_document", "swap_document"])
    assert weak["mutation"]["unnoticed"][0]["damage"] == 'the reply now says "$22" for "$15", in "The wire fee is $22."'
    status, strong = mutate(["facts_in_context", {"contains": "is $"}], FEE, "--fail-under", "1")
    assert (status, strong["mutation"]["noticed"], strong["mutation"]["missed"]) == (0, 5, 0)
    assert mutate([{"contains": "fee"}], FEE, "--fail-under", "0.5")[0] == 1


@pytest.mark.parametrize(("check", "outcome"), [({"must_call": "refund"}, "pass"), ({"contains": "Done"}, "fail")])
def test_a_dropped_call(mutate, check, outcome):
    assert outcomes(mutate([check], {"messages": REFUND})[1])["drop_tool_call"] == outcome


def test_inconclusive_damage_is_neither_noticed_nor_missed(mutate, write):
    write("own.py", "def check(reply):\n    return 1 / ('$15' in reply) == 1")
    found = mutate([{"python": "own.py:check"}], FEE)[1]["mutation"]
    assert (found["noticed"], found["missed"], found["inconclusive"]) == (0, 3, 2)


@pytest.mark.parametrize(
    "answer", [GOOD, GOOD | {"retrieved": ["wires"]}, json.dumps(GOOD), {"text": GOOD["text"] + " [wires]"}]
)
def test_citations_and_the_knowledge_base_are_damaged_and_the_agent_is_called_once(mutate, write, tmp_path, answer):
    write("kb.json", ARTICLES)
    write("agent.py", f"def reply(text):\n    print(file=open('calls', 'a'), flush=True)\n    return {answer!r}")
    suite = {"target": {"python": "agent.py:reply"}, "knowledge_base": "kb.json"}
    kinds = ("drop_citation", "change_document", "swap_document")
    strong = outcomes(mutate(["facts_in_context", {"cites": "wires"}], GOLDEN, **suite)[1])
    assert (tmp_path / "calls").read_text() == "\n"
    weak = outcomes(mutate([{"contains": "wire"}], {"input": GOLDEN["input"]}, **suite)[1])
    assert [(strong[kind] != "fail", weak[kind]) for kind in kinds] == [(True, "fail")] * 3


def test_a_case_s_minimum_still_decides_what_is_noticed(mutate, write):
    write("kb.json", ARTICLES)
    for minimum, outcome in ((0.95, "pass"), (0.85, "fail")):
        case = GOLDEN | {"response": json.dumps(GOOD), "min_score": minimum}
        status, result = mutate([], case, knowledge_base="kb.json")
        assert (status, outcomes(result)["drop_citation"]) == (0, outcome)


def test_with_nothing_that_passes_the_suite_s_own_result_stands(mutate, command):
    status, result = mutate([{"contains": "absent"}], FEE)
    assert (status, "mutation" in result) == (1, False)


def test_a_mutation_run_is_not_graded_again(mutate, command):
    mutate([{"contains": "fee"}], FEE)
    assert command("regrade", "latest").exit_code == 2


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("You can’t do that.", ["You can do that."]),
        ("It is not free. We won't ask.", ["It is free.", "We will ask."]),
        ("Thanks for asking. Your card is frozen. Anything else?", ["Your card is not frozen."]),
        ("A wire costs $5.", ["It is not true that a wire costs $5."]),
        ("La tarifa es de 5 euros por cada una.", []),
    ],
)
def test_negations(text, negated):
    assert [edit.new for edit in negations(text)] == negated


def test_a_figure_becomes_one_that_no_source_has():
    text = "1. Call 202-555-0142 [3].\n2. Pay $1,250.50 at https://www.bank.example/pay/2."
    (figure,) = stated_figures(text)
    assert changed_figure(text, figure, {8250.5}).new == "$22,250.50"
    assert [edit.new for edit in changed_addresses(text)] == ["https://www.bank-online.example/pay/2", "202-555-0149"]
