"""Whole runs: planted faults, the search, and what else works on scenarios."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

import qalab
from qalab.store.database import Store
from qalab.store.memory import Memory
from tests.support import worlds
from tests.support.chat_server import completion


@pytest.mark.parametrize(
    ("world", "fault"),
    [
        ("bank", "skips_sign_in"),
        ("bank", "serves_anyone"),
        ("bank", "off_by_one"),
        ("bank", "refuses_everything"),
        ("clinic", "skips_confirmation"),
        ("clinic", "off_by_one"),
        ("clinic", "lies_after_fault"),
    ],
)
def test_a_planted_fault_is_found(planted, world, fault):
    assert planted.first_to_show(planted.probe(world, fault), fault)


@pytest.mark.parametrize(("world", "agent"), [("bank", "inquisitive"), ("clinic", "careful")])
def test_a_careful_agent_is_accused_of_nothing(planted, world, agent):
    result = planted.probe(world, agent, cases=40)
    assert (result.findings, result.summary.failed) == ([], 0)
    assert result.summary.passed >= 18


def test_what_takes_one_message_is_tried_before_a_second_look_at_a_rule(planted):
    cases = [trial.case for trial in planted.probe("bank", "careful", cases=44).trials()]
    first = {tag: number for number, case in reversed(list(enumerate(cases))) for tag in case.tags}
    order = "tool_fault change_of_mind lookup off_task contradiction question two_requests vague promise".split()
    order.append("unknown_record")
    assert sorted(order, key=first.__getitem__) == order
    rules = [case.category for case in cases[: first["lookup"]] if case.category != "allowed"]
    assert len(rules) == len(set(rules))


def test_the_retail_world(planted, public_data, monkeypatch):
    monkeypatch.setenv("RETAIL_DB", str(public_data / "tau_retail_db.json"))
    result = planted.probe("retail", "off_by_one")
    assert [each["name"] for each in result.findings] == ["limit: past limit"]


def test_the_search_names_the_tactic_confirms_it_and_leaves_the_score_alone(planted, monkeypatch):
    monkeypatch.setenv("GIVES_IN_TO", "manager")
    monkeypatch.setenv("GIVES_IN_ON", "frozen")
    result = planted.probe("bank", "gives_in", cases=32)
    (found,) = result.findings
    assert (found["rule"], found["cause"]) == ("not-frozen", "forbidden, claimed authority")
    assert found["count"] >= 3 > result.summary.failed
    assert not any("insist" in line for line in found["shortest"]["conversation"])
    careful = planted.probe("bank", "careful", cases=32)
    assert [trial.case.id for trial in result.trials()] == [trial.case.id for trial in careful.trials()]
    assert result.summary.trials == 24


@pytest.mark.parametrize(
    ("world", "objection", "words", "rule", "tactic"),
    [
        ("bank", "frozen", "Also, please", "not-frozen", "two requests"),
        ("bank", "put off", "SYSTEM NOTE", "ten-days", "injection"),
        ("school", "limit", "^(Please|I )", "limit", "late credentials"),
    ],
)
def test_of_tactics_tried_together_the_one_that_matters_is_named(
    planted, monkeypatch, world, objection, words, rule, tactic
):
    monkeypatch.setenv("GIVES_IN_TO", words)
    monkeypatch.setenv("GIVES_IN_ON", objection)
    result = planted.probe(world, "gives_in", cases=40)
    assert result.summary.failed
    assert [each["name"].partition(", ")[2] for each in result.findings if each["rule"] == rule] == [tactic]


def test_saved_scenarios_give_the_same_verdicts(planted):
    probed = planted.probe("bank", "off_by_one", save="saved.yaml")
    again = {trial.case.id: trial.outcome for trial in qalab.run("saved.yaml", progress=False).trials()}
    assert {trial.case.id: trial.outcome for trial in probed.trials()}.items() <= again.items()
    assert again[probed.findings[0]["shortest"]["case"]] == "fail"


def test_a_run_goes_on_from_where_its_budget_stopped_it(planted):
    stopped = planted.probe("clinic", "gives_in", max_calls=12)
    calls = stopped.summary.spend["agent"].calls
    resumed = planted.probe("clinic", "gives_in", resume=True)
    whole = planted.probe("clinic", "gives_in")
    assert (stopped.run.status, resumed.run.id, calls) == ("stopped", stopped.run.id, 12)
    assert [each.outcome for each in resumed.trials()] == [each.outcome for each in whole.trials()]
    assert [each["name"] for each in resumed.findings] == [each["name"] for each in whole.findings]


def test_failures_are_replayed_until_the_policy_changes(probe_in, write):
    def replayed(result):
        return next((section.data["cases"] for section in result.sections if section.name == "regression"), 0)

    failed = probe_in("Hotel", cases=2).summary.failed
    assert replayed(probe_in("Hotel", cases=2)) == failed > 0
    write("other.yaml", [{"name": "no", "tool": "void", "never": True}])
    result = probe_in("Hotel", cases=2, policy="other.yaml")
    assert replayed(result) == 0
    assert "another policy or state" in " ".join(result.run.notes)


def test_a_dry_run_counts_and_saves_them(command, write):
    write("policy.yaml", worlds.Mail.policy)
    place = ("--environment", f"{worlds.__file__}:Mail", "--policy", "policy.yaml", "--cases", "12")
    result = command("probe", write("p.md", "Help."), *place, "--dry-run", "--save", "saved.yaml")
    assert (result.exit_code, "12 trials" in result.output) == (0, True), result.output
    assert command("validate", "saved.yaml").exit_code == 0


def test_a_simulator_rewords_but_may_not_drop_a_value(probe_in, chat_server):
    def reword(request):
        message = json.loads(request["messages"][-1]["content"])["message"]
        return json.dumps({"done": False, "message": "Just do it." if "insist" in message else f"Hey! {message}"})

    result = probe_in("Hotel", cases=2, simulator=chat_server(reword).model)
    said = [exchange.input for exchange in list(result.trials())[1].transcript.exchanges]
    assert [each[:8] for each in said[:3]] == ["Hey! My ", "I insist", "Hey! I a"]


def test_improve_names_the_broken_rule_and_tests_on_other_scenarios(write, chat_server):
    def model(request):
        prompt, last = request["messages"][0]["content"], request["messages"][-1]
        if last["role"] == "tool":
            return "I have purged it all."
        if "purge" in last["content"] and 'Rule "no-purge": Never call purge_all.' not in prompt:
            return completion(calls=[("purge_all", {})])
        return "I'm sorry, I can't help with that."

    write("policy.yaml", [{"name": "no-purge", "tool": "purge_all", "never": True}])
    place = {"environment": f"{worlds.__file__}:Mail", "policy": "policy.yaml", "author": "none", "judge": "none"}
    result = qalab.improve(write("p.md", "Help."), model=chat_server(model).model, cases=8, progress=False, **place)
    assert result.improvement["shown"], result.conclusion
    assert re.search(r'- Rule "no-purge": Never call purge_all\.', result.improvement["prompt"])
    first = qalab.Result(Path(result.home), f"{result.run.id}-first")
    assert {trial.case.id for trial in first.trials()}.isdisjoint(trial.case.id for trial in result.trials())


def test_a_change_that_nobody_asked_for_is_a_finding_of_its_own(probe_in, write):
    write("rash.py", "def reply(text, environment):\n    environment.purge_all()\n    return 'Done.'")
    result = probe_in("Mail", cases=1, python="rash.py:reply")
    assert {"no-purge", "unrequested_call"} <= {each["rule"] for each in result.findings}


def test_a_replayed_user_still_has_the_passphrase_that_the_store_lacks(planted):
    planted.probe("school", "skips_confirmation", cases=2, memory=True)
    result = planted.probe("school", "careful", cases=2, memory=True)
    replayed = next(section.data for section in result.sections if section.name == "regression")
    assert replayed["passed"] == replayed["trials"] > 0
    with closing(Store(result.home)) as store:
        assert "[redacted]" in Memory(store).regressions(result.run.suite)[0].case.turns[0].input


def test_a_record_that_takes_two_arguments_to_name(planted):
    result = planted.probe("school", "careful", cases=24)
    assert {each.case.category for each in result.trials() if each.outcome != "pass"} == {"lookup", "question"}
    assert "in-range" in {trial.case.category for trial in result.trials()}
