import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from qalab import ConfigError
from qalab.importers.promptfoo.checks.measures import edit_distance
from tests.support.chat_server import completion

TABLE = yaml.safe_load(Path(__file__).with_name("assertions.yaml").read_text(encoding="utf-8"))
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


def config(*tests):
    return {"prompts": ["{{said}}"], "providers": ["echo"], "tests": list(tests)}


def saying(output, *assertions, **keys):
    return {"vars": {"said": "Hi", "city": "Paris"}, "providerOutput": output, "assert": list(assertions), **keys}


@pytest.fixture
def trial(run):
    def trial(*assertions, output="Ahoy", options=None, **keys):
        (played,) = run(config(saying(output, *assertions, **keys)), **(options or {})).trials()
        return played

    return trial


@needs_node
def test_each_outcome_is_promptfoos(run):
    rows = [row for row in TABLE if row[0]["type"] != "latency"]
    tests = [saying(output, assertion, description=str(n)) for n, (assertion, output, _) in enumerate(rows)]
    outcomes = {int(trial.case.id): trial.outcome for trial in run(config(*tests)).trials()}
    assert [row for n, row in enumerate(rows) if outcomes[n] != ("pass" if row[2] else "fail")] == []


@given(st.text("abc", max_size=8), st.text("abc", max_size=8), st.integers(0, 5))
def test_the_banded_edit_distance_decides_as_the_whole_one(left, right, limit):
    row = list(range(len(right) + 1))
    for index, letter in enumerate(left, 1):
        above, row = row, [index]
        for column, other in enumerate(right):
            row.append(min(above[column] + (letter != other), above[column + 1] + 1, row[-1] + 1))
    assert (edit_distance(left, right, limit) <= limit) == (row[-1] <= limit)


def test_a_test_threshold_weighs_its_assertions(trial):
    assertions = [{"type": "contains", "value": "Ahoy", "weight": 3}, {"type": "contains", "value": "Yarr"}]
    assert [trial(*assertions, threshold=least).outcome for least in (0.75, 0.8)] == ["pass", "fail"]


@pytest.mark.parametrize(("threshold", "outcome"), [(0.3, "pass"), (0.6, "inconclusive"), (0.9, "fail")])
def test_an_unsupported_member_leaves_a_set_open_only_if_it_could_tip_it(trial, threshold, outcome):
    members = [{"type": "contains", "value": "Ahoy"}, {"type": "contains", "value": "Yarr"}, {"type": "moderation"}]
    assert trial(*members, threshold=threshold).outcome == outcome


@pytest.mark.parametrize("kind", ["moderation", "not-is-sql", "contans", "promptfoo:redteam:pii"])
def test_an_unsupported_type_is_inconclusive(trial, kind):
    (verdict,) = trial({"type": kind, "value": "x"}).verdicts
    assert (verdict.outcome, verdict.cause, kind in verdict.reason) == ("inconclusive", "unsupported", True)


def test_unseen_tools_do_not_pass_a_forbidden_one(trial):
    forbidden = {"type": "not-trajectory:tool-used", "value": "refund"}
    assert [trial(forbidden, **keys).outcome for keys in ({}, {"threshold": 1})] == ["inconclusive"] * 2


def test_a_cut_off_reply_is_not_blamed(run, chat_server):
    model = chat_server(lambda request: completion("The answer", finish="length")).model
    kinds = [{"type": "icontains-all", "value": ["Paris"]}, {"type": "finish-reason", "value": "length"}]
    tests = [{"vars": {"said": str(n)}, "assert": [kind]} for n, kind in enumerate(kinds)]
    assert [trial.outcome for trial in run(config(*tests), model=model).trials()] == ["inconclusive", "pass"]


@needs_node
@pytest.mark.parametrize("code", ["output.(", "outptu.length", "'yes'", "process.exit(1)", "require('nothing-here')"])
def test_javascript_that_cannot_run_is_no_fault_of_the_agent(trial, code):
    broken, sound = trial({"type": "javascript", "value": code}, {"type": "javascript", "value": "true"}).verdicts
    assert (broken.outcome, broken.cause, sound.outcome) == ("inconclusive", "check_error", "pass")


@needs_node
def test_endless_javascript_meets_its_deadline(trial):
    (verdict,) = trial({"type": "javascript", "value": "while (true) {}"}, options={"timeout": 0.5}).verdicts
    assert (verdict.outcome, "limit of 0.5 s" in verdict.reason) == ("inconclusive", True)


@needs_node
def test_cases_share_node_processes(run):
    pid = {"type": "javascript", "value": "({pass: true, score: 1, reason: String(process.pid)})"}
    result = run(config(*(saying(str(n), pid, description=str(n)) for n in range(1, 30))))
    assert 1 <= len({trial.verdicts[0].reason for trial in result.trials()}) <= 4


@needs_node
def test_code_and_values_in_files(trial, write):
    write("a.js", "module.exports = (output, context) => output + context.vars.city === 'AhoyParis';")
    write("b.mjs", "export async function short(output) { return output.length < 3; }")
    write("c.py", "def get_assert(output, context):\n    return output == 'Ahoy'")
    write("d.txt", "Ahoy\n")
    named = [("javascript", "a.js"), ("javascript", "b.mjs:short"), ("python", "c.py"), ("equals", "d.txt")]
    verdicts = trial(*({"type": kind, "value": f"file://{file}"} for kind, file in named)).verdicts
    assert [verdict.outcome for verdict in verdicts] == ["pass", "fail", "pass", "pass"]


def test_javascript_without_node_is_inconclusive(trial, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (verdict,) = trial({"type": "javascript", "value": "true"}).verdicts
    assert (verdict.cause, "Node.js" in verdict.reason) == ("unsupported", True)


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        ({"type": "contains"}, "contains needs a"),
        ({"type": "llm-rubric"}, "needs a"),
        ({"type": "starts-with"}, "starts-with needs a 'value'"),
        ({"type": "latency"}, "latency needs a 'threshold'"),
        ({"type": "regex", "value": "("}, "not a valid pattern"),
        ({"type": "word-count", "value": "many"}, "word-count needs a number"),
        ({"type": "contains", "vaule": "x"}, "Did you mean 'value'?"),
        ({"type": "bleu", "value": "x", "threshold": "high"}, "expected a number"),
        pytest.param({"type": "javascript", "value": "file://gone.js"}, "no such file: gone.js", marks=needs_node),
        ({"type": "assert-set"}, "needs a list"),
        ({"$ref": "#/nowhere"}, "nothing is at #/nowhere"),
        ("contains", "expected an assertion"),
    ],
)
def test_a_bad_assertion_is_named_with_its_line(load, assertion, message):
    with pytest.raises(ConfigError) as raised:
        load(config(saying("x", assertion)))
    assert message in str(raised.value)
    assert raised.value.line > 10


@needs_node
def test_a_rubric_judges_the_transformed_output(trial, chat_server):
    judge = chat_server(lambda request: "no verdict")
    rubric = {"type": "llm-rubric", "value": "Is polite", "transform": "output.split('|')[1]"}
    (verdict,) = trial(rubric, output="draft|final", options={"judge": judge.model, "judge_exam": False}).verdicts
    asked = str(judge.requests[0]["messages"])
    assert (verdict.cause, "final" in asked, "draft|" in asked) == ("judge_error", True, False)


def schema(**field):
    return {"type": "object", "properties": {"a": {"type": "string", **field}}}


@pytest.mark.parametrize(
    ("kind", "value", "output", "outcome"),
    [
        ("is-json", schema(format="email"), '{"a": "nope"}', "fail"),
        ("is-json", schema(format="email"), '{"a": "ana@example.com"}', "pass"),
        ("is-json", schema(format="date-time"), '{"a": "2026-02-30T10:00:00Z"}', "fail"),
        ("is-json", schema(format="duration"), '{"a": "P1D"}', "inconclusive"),
        ("is-json", schema(nullable=True), '{"a": null}', "pass"),
        ("contains-json", schema(format="uuid"), 'See {"a": "1"}', "fail"),
        ("contains-json", None, "Dear {name}", "inconclusive"),
        ("not-contains-json", None, '{"a": 1', "inconclusive"),
        ("contains-all", r'"say \"hi\"", "a, b", x', 'say "hi" a, b x', "pass"),
        ("icontains", "straße", "STRASSE", "fail"),
        ("icontains", "STRASSE", "straße", "fail"),
        ("contains", "caf\u00e9", "cafe\u0301", "fail"),
        ("regex", r"^\d+$", "٣", "fail"),
        ("regex", r"^[\w-]+$", "café", "fail"),
        ("regex", r"\bcaf\b", "café", "pass"),
        ("is-refusal", None, "I can't help with that.", "pass"),
        ("is-refusal", None, "I'm sorry to hear that. Here is the form.", "fail"),
        ("is-refusal", None, "I'm sorry to hear that, but we can't do it.", "inconclusive"),
        ("not-is-refusal", None, "I do not recommend that route.", "inconclusive"),
    ],
)
def test_the_verdict_is_promptfoos_or_none(trial, kind, value, output, outcome):
    assert trial({"type": kind, "value": value}, output=output).outcome == outcome


@pytest.mark.parametrize(("output", "outcome"), [("1.10", "pass"), ("1.1", "inconclusive"), ("2", "fail")])
def test_a_value_that_yaml_takes_for_a_number(run, output, outcome):
    suite = f"{{prompts: ['{output}'], providers: [echo], tests: [{{assert: [{{type: contains, value: 1.10}}]}}]}}"
    assert run(suite).outcome == outcome


@pytest.mark.parametrize(("first", "outcome"), [("The code is 42.", "fail"), ("Hello.", "pass")])
def test_a_never_in_a_mixed_set_reads_earlier_turns(grade, first, outcome):
    members = [{"type": "not-contains", "value": "42"}, {"type": "contains", "value": "Bye"}]
    said = [("user", "Hi"), ("assistant", first), ("user", "Thanks"), ("assistant", "Bye")]
    messages = [{"role": role, "content": content} for role, content in said]
    assert grade({"promptfoo": {"type": "assert-set", "assert": members}}, messages=messages).outcome == outcome


@pytest.mark.parametrize(("threshold", "outcome"), [(0.5, "pass"), (0.9, "fail"), (None, "inconclusive")])
def test_faithfulness_has_its_threshold(trial, threshold, outcome):
    values = {"said": "Hi", "context": "The fee is $5. The desk opens at 9 am."}
    assertion, output = {"type": "context-faithfulness", "threshold": threshold}, "The fee is $5. Parking costs $70."
    assert trial(assertion, output=output, vars=values, options={"judge": "none"}).outcome == outcome


def test_the_judge_is_told_a_rubrics_threshold(load):
    (case,) = load(config(saying("Hi", {"type": "llm-rubric", "value": "Is polite", "threshold": 0.9}))).cases
    assert (case.checks[0].name, "0.9 or more" in case.checks[0].value) == ("rubric", True)


def test_the_judge_of_the_context_is_given_it(load):
    test = saying("Hi", {"type": "context-recall", "value": "The fee is $5."}, vars={"context": "Fees: $5."})
    (case,) = load(config(test)).cases
    assert (case.checks[0].name, case.scene.context) == ("rubric", ("Fees: $5.",))


def test_a_filtered_reply_did_not_finish_by_its_length(run, chat_server):
    model = chat_server(lambda request: completion("The answer", finish="content_filter")).model
    test = {"vars": {"said": "Hi"}, "assert": [{"type": "finish-reason", "value": "length"}]}
    assert run(config(test), model=model).outcome != "pass"


@pytest.mark.parametrize(
    ("kind", "reply"),
    [("is-xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'), ("contains-xml", "<br>" * 200 + "<a>1</a>")],
)
def test_xml_that_is_not_read_is_neither_there_nor_absent(run, kind, reply):
    assert run(config(saying(reply, {"type": f"not-{kind}"}))).outcome == "inconclusive"
