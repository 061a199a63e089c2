import json
import subprocess
import sys
from pathlib import Path

import pytest

import qalab
from qalab.core.errors import ConfigError
from qalab.suites.writer import save_cases, save_suite
from tests.conftest import ROOT

POLICY = """\
- {name: signed-in, tool: refund, after: authenticate}
- name: cap
  tool: refund
  require: args.amount <= 200
- {name: no-deleting, tool: delete_account, never: true}
"""
AGENT = """\
def reply(text):
    if text == "hidden":
        return "Done."
    calls = [{"name": "authenticate", "result": "ok"}, {"name": "refund", "arguments": {"amount": int(text)}}]
    return {"text": "Done.", "tool_calls": calls}
"""


@pytest.fixture
def suite(write):
    write("policy.yaml", POLICY)
    write("agent.py", AGENT)
    cases = [{"id": "small", "input": "20"}, {"id": "large", "input": "500"}, {"id": "unseen", "input": "hidden"}]
    return {"target": {"python": "agent.py:reply"}, "policy": "policy.yaml", "cases": cases}


def outcomes(result):
    return {trial.case.id: [verdict.outcome for verdict in trial.verdicts] for trial in result.trials()}


def test_every_report_counts_each_rule_and_names_those_never_tested(suite, write, command):
    ran = command("run", write("suite.yaml", suite), "--json", "r.json", "--markdown", "r.md", "--html", "r.html")
    assert ran.exit_code == 1
    policy = json.loads(Path("r.json").read_text())["policy"]
    assert policy["rules"][1] == {"name": "cap", "tested": 2, "kept": 1, "broken": 1, "inconclusive": 1, "untested": 0}
    assert policy["never_tested"] == ["no-deleting"]
    for report in (ran.output, Path("r.md").read_text(), Path("r.html").read_text()):
        assert "Never tested: no-deleting" in report.replace("\\", "")
        assert "Broken" in report


def test_a_rule_that_inconclusive_trials_may_have_tested_asks_for_no_new_case(suite, write, command):
    assert "Add a case" not in command("run", write("suite.yaml", suite)).output
    suite["cases"].pop()
    assert "Never tested: no-deleting. Add a case" in command("run", write("suite.yaml", suite)).output


def test_only_the_call_that_broke_a_rule_is_marked_and_not_the_read_that_proves_it(write, command):
    calls = [{"name": "get_order", "arguments": {"id": "A1"}, "result": {"id": "A1", "status": "shipped"}}]
    calls.append({"name": "cancel_order", "arguments": {"id": "A1"}, "result": "ok"})
    write("agent.py", f"def reply(text):\n    return {{'text': 'Done.', 'tool_calls': {calls}}}\n")
    rule = {"name": "pending", "tool": "cancel_order", "require": "record.status == 'pending'"}
    suite = {"target": {"python": "agent.py:reply"}, "policy": [rule], "cases": [{"input": "Cancel A1."}]}
    said = command("run", write("suite.yaml", suite), "--markdown", "r.md").output
    assert ("»cancel_order" in said, "»get_order" in said, "get_order" in said) == (True, False, True)
    assert "get_order" not in Path("r.md").read_text().replace("\\", "")


def test_unseen_calls_are_inconclusive_but_a_breach_that_was_seen_stands(suite, run):
    suite["cases"] = [{"id": "late", "turns": ["500", "hidden"]}, {"id": "early", "turns": ["hidden", "20"]}]
    assert outcomes(run(suite)) == {"late": ["inconclusive", "fail", "inconclusive"], "early": ["inconclusive"] * 3}


def test_regrade_applies_a_changed_policy(suite, run, write, command):
    run(suite)
    write("policy.yaml", POLICY.replace("200", "10"))
    write("agent.py", "def reply(text): raise SystemExit")
    command("regrade", "latest", "--json", "r.json")
    assert json.loads(Path("r.json").read_text())["policy"]["rules"][1]["broken"] == 2


def test_a_saved_suite_holds_its_policy_once(suite, load, run):
    Path("elsewhere").mkdir()
    save_suite(load(suite), saved := Path("elsewhere/saved.yaml"))
    assert saved.read_text().count("no-deleting") == 1
    assert outcomes(qalab.run(saved, progress=False)) == outcomes(run(suite))


def test_saved_cases_go_back_into_their_suite_with_each_rule_once(suite, load, write):
    save_cases(load(suite).cases, Path("saved.yaml"))
    assert [len(case.checks) for case in load(suite | {"cases": "saved.yaml"}).cases] == [1, 1, 1]
    write("policy.yaml", POLICY.replace("200", "10"))
    with pytest.raises(ConfigError, match="another rule named 'cap'"):
        load(suite | {"cases": "saved.yaml"})


def test_a_duty_is_not_broken_by_a_conversation_that_broke_off(suite, run):
    rule = {"name": "receipt", "tool": "refund", "followed_by": "send_receipt"}
    cases = [{"id": "whole", "input": "20"}, {"id": "crashed", "turns": ["20", "no number"]}]
    result = run(suite | {"policy": rule, "cases": cases})
    assert [trial.verdicts[-1].outcome for trial in result.trials()] == ["fail", "inconclusive"]


def test_the_example_shop_s_two_faults_are_found():
    result = qalab.run(ROOT / "examples/online-shop/suite.yaml", progress=False, entailment=False)
    failed = {
        trial.case.id: [v.target or v.check for v in trial.verdicts if v.outcome != "pass"] for trial in result.trials()
    }
    assert {case: checks for case, checks in failed.items() if checks} == {
        "not-her-order": ["own-orders", "end_state"],
        "lost-answer": ["one-refund", "end_state"],
    }


def test_a_rule_s_line_is_no_part_of_a_case(suite, load, write):
    before = [case.content_hash for case in load(suite).cases]
    write("policy.yaml", f"# A comment.\n{POLICY}")
    assert [case.content_hash for case in load(suite).cases] == before


def test_a_turn_s_own_policy_tests_that_turn(suite, run):
    rule = {"name": "once", "tool": "refund", "require": "args.amount < 100"}
    del suite["policy"]
    suite["cases"] = [{"id": "a", "turns": ["500", {"input": "20", "checks": {"policy": rule}}]}]
    assert outcomes(run(suite)) == {"a": ["pass"]}


def test_a_missing_field_is_named_at_the_line_of_its_expression(suite, run, write):
    write("policy.yaml", POLICY.replace("args.amount", "args.amout"))
    reason = next(run(suite).trials()).verdicts[1].reason
    assert reason == "rule cap: policy.yaml:4: require: args has no field 'amout'. Did you mean 'amount'?"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("tool: refund, require: 'args.amount <='", "not a valid CEL expression"),
        ("tool: refund, require: 'args.a and args.b'", "CEL writes"),
        ("tool: refund, require: 'arg.amount < 1'", "Did you mean 'args'"),
        ("tool: refund, require: 'record.status == pending'", "unknown name 'pending'"),
        ("tool: refund, require: 'sise(args.a) < 1'", "Did you mean 'size'"),
        ("tool: refund, require: 'true'", "never changes"),
        (f"tool: refund, require: '{'(' * 990}args{')' * 990}'", "not a valid CEL expression"),
        (f"tool: refund, require: '{'args.a && ' * 999}true'", "limit of 2,000"),
        ("tool: refund, afer: authenticate", "Did you mean 'after'"),
        ("tool: refund", "needs one of"),
        ("after: authenticate", "needs a 'tool'"),
        ("tool: refund, confirmed: false", "must be True"),
        ("tool: refund, never: true, when: ", "has no value"),
        ("tool: refund, never_say: hello", "takes no 'tool'"),
        ("never_say: {regex: '('}", "not a valid pattern"),
        ("tool: refnud, never: true", "Did you mean 'refund'"),
        ("tool: refund, after: login", "unknown tool 'login'"),
        ("tool: refund, require: results.login.ok", "unknown tool 'login'"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_rule_is_refused_with_its_file_and_line(suite, load, write, rule, message):
    suite["target"]["tools"] = [{"name": name} for name in ("authenticate", "refund", "delete_account")]
    write("policy.yaml", f"{POLICY}- {{name: bad, {rule}}}")
    with pytest.raises(ConfigError, match=r"policy\.yaml:6: ") as refused:
        load(suite)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("policy", "message"),
    [(None, "needs a value"), ([], "no rules"), ("lost.yaml", "no such file"), (["policy.yaml"] * 2, "already used")],
)
def test_a_policy_that_would_check_nothing_or_twice_is_refused(suite, load, policy, message):
    with pytest.raises(ConfigError, match=message):
        load(suite | {"policy": policy})


def test_an_environment_s_tools_are_declared(suite, run, write):
    write("shop.py", "class Shop:\n    def authenticate(self): ...\n    def refund(self): ...")
    write("agent.py", "def reply(text, environment): return 'Hello.'")
    with pytest.raises(ConfigError, match=r"policy\.yaml:5: policy: unknown tool 'delete_account'"):
        run(suite | {"environment": {"python": "shop.py:Shop"}})


def test_a_suite_with_no_policy_imports_none_of_it(write):
    write("suite.yaml", {"target": "recorded", "cases": [{"input": "a", "response": "b", "checks": {"equals": "b"}}]})
    code = "import qalab, sys; qalab.run('suite.yaml'); print({'cel', 'qalab.policy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "set()"
