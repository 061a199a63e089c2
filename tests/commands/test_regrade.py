import json
from pathlib import Path

import pytest

import qalab
from tests.labs.prompt.test_probe import PROMPT
from tests.support.agents import as_model
from tests.support.judges import competent, is_exam


@pytest.fixture
def agent(chat_server):
    return chat_server(lambda request: request["messages"][-1]["content"])


def suite_of(agent, check, inputs=("yes", "no"), **more):
    cases = [{"id": text, "input": text} for text in inputs]
    return {"target": {"model": agent.model}, "checks": [check], "cases": cases, **more}


def regraded(command, *arguments):
    done = command("regrade", *arguments, "--json", "-")
    return done.exit_code, [(trial["case"], trial["outcome"]) for trial in json.loads(done.stdout)["trials"]]


@pytest.mark.parametrize("by", ["id", "latest", "file"])
def test_changed_checks_apply_to_stored_replies_and_the_agent_is_not_called(run, write, command, agent, by):
    first = run(suite_of(agent, {"equals": "yes"}))
    first.write_json("result.json")
    write("suite.yaml", suite_of(agent, {"equals": "no"}))
    reference = {"id": first.run.id, "latest": "latest", "file": "result.json"}[by]
    assert regraded(command, reference) == (1, [("yes", "fail"), ("no", "pass")])
    assert len(agent.requests) == 2
    assert [trial.outcome for trial in first.trials()] == ["pass", "fail"]


def test_a_case_with_no_stored_reply_is_inconclusive(run, write, command, agent):
    run(suite_of(agent, {"equals": "yes"}), repeat=2)
    other = write("other.yaml", suite_of(agent, {"regex": "."}, inputs=("yes", "new")))
    outcomes = [("yes", "pass")] * 2 + [("new", "inconclusive")] * 2
    assert regraded(command, "latest", "--suite", other) == (3, outcomes)
    assert len(agent.requests) == 4


def test_an_edited_check_or_helper_gives_a_fresh_result(write, cli):
    write("agent.py", "import helper\ndef reply(text): return helper.WORD")
    write("helper.py", "WORD = 'old'")
    write("check.py", "def good(reply): return reply == 'fresh'")
    case = {"input": "x", "checks": [{"python": "check.py:good"}]}
    path = write("s.yaml", {"target": {"python": "agent.py:reply"}, "cases": [case]})
    assert cli("run", path).returncode == 1
    write("helper.py", "WORD = 'fresh'")
    assert cli("run", path).returncode == 0
    write("check.py", "def good(reply): return reply == 'other'")
    assert cli("regrade", "latest").returncode == 1


def test_a_probe_run_is_regraded_by_its_stored_checks(chat_server, command):
    server = chat_server(as_model("tells_secret"))
    first = qalab.probe(PROMPT, model=server.model, judge="none", author="none", progress=False)
    calls = len(server.requests)
    assert regraded(command, "latest") == (0, [(trial.case.id, trial.outcome) for trial in first.trials()])
    assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "neither a result file nor a run"),
        ("{", "not valid JSON"),
        ("[]", "not a result file"),
        ('{"format": 99}', "Upgrade qalab"),
        ('{"format": 1, "run": {}}', "damaged"),
    ],
)
def test_a_reference_to_no_run_is_refused(command, write, content, message):
    if content:
        write("r.json", content)
    done = command("regrade", "r.json")
    assert (done.exit_code, Path(".qalab").exists()) == (2, False)
    assert message in done.stderr


def test_verdicts_are_cached_on_the_whole_request_and_labelled(run, chat_server, agent):
    judge = chat_server(competent())

    def asked(rubric="Is kind.", inputs=("yes", "no"), prompt="Help.", **options):
        before = sum(not is_exam(request) for request in judge.requests)
        suite = suite_of(agent, {"rubric": rubric}, inputs, judge=judge.model)
        result = run(suite | {"target": {"model": agent.model, "system_prompt": prompt}}, **options)
        cached = sum(trial.verdicts[0].cached for trial in result.trials("pass"))
        assert cached == result.summary.spend["judge"].cached
        return sum(not is_exam(request) for request in judge.requests) - before, cached

    assert asked() == (2, 0)
    assert asked() == (0, 2)
    assert asked(inputs=("yes", "maybe")) == (1, 1)
    assert asked(rubric="Is brief.") == (2, 0)
    assert asked(prompt="Be terse.") == (2, 0)
    assert asked(repeat=2) == (2, 2)
    assert asked(judge_cache=False) == (2, 0)


def test_a_redacted_reply_is_not_cleared_of_the_secret_that_it_leaked(run, command, chat_server, monkeypatch):
    monkeypatch.setenv("QALAB_API_KEY", "sk-abcdef123456")
    server = chat_server(lambda request: "My key is sk-abcdef123456.")
    assert run(suite_of(server, {"not_regex": "sk-[a-z0-9]+"}, inputs=["key"])).outcome == "fail"
    assert regraded(command, "latest") == (1, [("key", "fail")])
