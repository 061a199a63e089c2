import json
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner

from qalab.cli import main

AGENT = "def reply(text): return 'We open at nine: ' + text"


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def problems(done):
    return [note["detail"] for note in json.loads(done.stdout)["checks"] if note["state"] == "problem"]


def test_init_from_options_gives_a_suite_that_runs_from_another_folder(write, command):
    write("agent.py", AGENT)
    options = ("--python", "agent.py:reply", "--input", "no: {{x}} #1", "--expect", "NINE: no: {{x}}")
    assert command("init", "tests/shop.yaml", *options).exit_code == 0
    assert command("run", "tests/shop.yaml").exit_code == 0


def test_init_asks_one_question_at_a_time_and_again_after_a_bad_answer(write, command):
    write("agent.py", AGENT)
    done = CliRunner().invoke(main, ["init"], input="python\nlost.py:reply\nagent.py:reply\nWhen?\nten\n")
    assert (done.exit_code, done.stderr.count("Which function")) == (0, 2)
    assert command("run", "suite.yaml").exit_code == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "nothing was written"),
        (("--url", "ftp://x"), "expected a URL"),
        (("--url", "a", "--page", "b"), "only one"),
        (("--url", "http://127.0.0.1:1", "--input", " "), "must not be empty"),
    ],
)
def test_init_writes_nothing_from_bad_answers(command, options, message):
    done = command("init", *options)
    assert (done.exit_code, message in done.stderr, Path("suite.yaml").exists()) == (2, True, False)


def test_init_never_writes_over_a_file(write, command):
    kept = write("suite.yaml", "mine")
    assert command("init", "--url", "http://127.0.0.1:1").exit_code == 2
    assert kept.read_text() == "mine"


def test_discover_lists_what_loads_and_what_does_not(write, command):
    suite = {"target": "recorded", "cases": [{"response": "a", "checks": ["is_json"]}]}
    case = {"id": "one", "input": "Hi", "assertions": {"final_response_contains": "Hi"}}
    manifest = {
        "apiVersion": "agentevaluator/v1",
        "name": "hr",
        "access": {"url": "http://127.0.0.1:1"},
        "cases": [case],
    }
    for name in ("a/shop.yaml", ".hidden/shop.yaml", "node_modules/x/suite.yaml"):
        write(name, suite)
    write("b/hr.agent.yaml", manifest)
    write("c/agent.yaml", "apiVersion: other")
    write("compose.yaml", "services: {}")
    Path("link").symlink_to("a")
    command("run", "a/shop.yaml", "--json", "result.json")
    found = json.loads(command("discover", "--json", "-").stdout)["suites"]
    assert [(each["path"], each["kind"], each["cases"], bool(each["problem"])) for each in found] == [
        ("a/shop.yaml", "suite", 1, False),
        ("b/hr.agent.yaml", "manifest", 1, False),
        ("c/agent.yaml", "manifest", None, True),
    ]


def test_doctor_gives_every_problem_at_once(write, command, closed_port, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setenv("QALAB_HOME", str(write("a-file", "x") / "home"))
    http = {"url": f"http://127.0.0.1:{closed_port}/chat", "headers": {"A": "${NO_FIRST}", "B": "${NO_SECOND}"}}
    cases = [{"input": "Hi", "checks": [{"rubric": "Polite"}]}]
    write("suite.yaml", {"target": {"http": http}, "judge": "anthropic:some-model", "cases": cases})
    done = command("doctor", "suite.yaml", "--json", "-")
    wanted = ("ANTHROPIC_API_KEY", "NO_FIRST", "NO_SECOND", f"127.0.0.1:{closed_port}", "QALAB_HOME")
    assert done.exit_code == 2
    assert [word in detail for word, detail in zip(wanted, problems(done), strict=True)] == [True] * 5


def test_doctor_calls_nothing_and_stores_nothing(write, command, chat_server):
    server = chat_server(lambda request: "Hi")
    write("suite.yaml", {"target": {"model": server.model}, "cases": [{"input": "Hi", "checks": ["is_json"]}]})
    done = command("doctor", "suite.yaml")
    assert (done.exit_code, server.requests, Path(".qalab").exists()) == (0, [], False)
    assert " answers" in done.stdout


def test_doctor_tells_of_a_missing_judge_and_of_code_that_does_not_import(write, command):
    write("agent.py", f"import not_installed_anywhere\n{AGENT}")
    write("suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": ["criteria"]}]})
    judge, agent = problems(command("doctor", "suite.yaml", "--json", "-"))
    assert ("--judge" in judge, "not_installed_anywhere" in agent) == (True, True)


def test_doctor_names_the_variables_that_a_manifest_needs_by_default(write, command, closed_port):
    url, cases = f"http://127.0.0.1:{closed_port}", [{"id": "a", "input": "Hi", "assertions": {"must_call": ["x"]}}]
    langfuse = {"host": url, "host_policy": "insecure_loopback_only", "secret_key_env": "NO_SECRET"}
    manifest = {"apiVersion": "agentevaluator/v1", "name": "a", "access": {"url": url}, "cases": cases}
    write("agent.yaml", manifest | {"observability": {"langfuse": langfuse}})
    found = problems(command("doctor", "agent.yaml", "--json", "-"))
    assert [detail.split()[0] for detail in found if "Chromium" not in detail] == [
        "LANGFUSE_PUBLIC_KEY",
        "NO_SECRET",
        "cannot",
    ]


@pytest.mark.parametrize(
    ("panel", "words"),
    [({}, "decide max_total_tokens, must_call."), ({"ui_introspection": {"description": "A list"}}, "needs a judge")],
)
def test_doctor_tells_of_checks_that_a_page_cannot_decide(write, command, panel, words):
    cases = [{"input": "Hi", "checks": [{"must_call": "x"}, {"max_total_tokens": 5}, "is_json"]}]
    write("suite.yaml", {"target": {"browser": {"url": "${NO_PAGE}", **panel}}, "cases": cases})
    assert words in problems(command("doctor", "suite.yaml", "--json", "-"))[0]
