import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest

import qalab
from tests.support.chat_server import Raw


def recorded(response="Yes", **case):
    return {
        "target": "recorded",
        "cases": [{"input": "Hi", "response": response, "checks": [{"equals": "Yes"}], **case}],
    }


def on(server, count=2, **more):
    cases = [{"id": f"c{n}", "input": f"Hi {n}", "checks": [{"contains": "Yes"}]} for n in range(count)]
    return {"target": {"model": server.model}, "cases": cases, **more}


UNDECIDED = {"target": "recorded", "cases": [{"input": "Hi", "response": "Yes", "checks": [{"must_call": ["pay"]}]}]}


@pytest.mark.parametrize(
    ("suites", "status"),
    [([recorded(), recorded()], 0), ([UNDECIDED, recorded()], 3), ([UNDECIDED, recorded("No"), recorded()], 1)],
)
def test_the_status_is_the_gravest_and_one_report_holds_all(command, write, suites, status):
    for number, suite in enumerate(suites):
        write(f"evals/s{number}.yaml", suite)
    for _ in range(2):  # The second time, the folder holds the reports too.
        done = command(
            "run", "evals", "--json=evals/all.json", "--junit=j.xml", "--markdown=m.md", "--html={suite}.html"
        )
        assert done.exit_code == status, done.output
    names = [f"s{number}" for number in range(len(suites))]
    assert f"of {len(suites)} suites" in done.stdout
    assert [
        each["result"]["run"]["suite"] for each in json.loads(Path("evals/all.json").read_text())["suites"]
    ] == names
    junit = ElementTree.parse("j.xml").getroot()
    assert ([each.get("name") for each in junit], junit.get("tests")) == (names, str(len(suites)))
    assert all(f"`{name}`" in Path("m.md").read_text(encoding="utf-8") for name in names)
    assert sorted(path.stem for path in Path().glob("*.html")) == names


def test_a_folders_other_files_are_passed_over(write, chat_server):
    server = chat_server(lambda request: "Yes")
    write("e/rows.yaml", {"cases": [{"input": "Hi", "checks": [{"contains": "Yes"}]}]})
    write("e/policy.yaml", [{"name": "cap", "tool": "refund", "require": "args.amount < 5"}])
    write("e/deep/first.yaml", on(server, cases="../rows.yaml"))
    write("e/second.yml", on(server))
    first, _ = qalab.run_all("e", record="e/kept", progress=False)
    first.write_json("e/result.json")
    write("e/pretty.json", json.loads(Path("e/result.json").read_text()))
    results = qalab.run_all("e", "e/second.yml", replay="e/kept", progress=False)
    assert [(each.run.suite, each.outcome) for each in results] == [("second", "pass"), ("first", "pass")]
    assert len(server.requests) == 3


@pytest.mark.parametrize("broken", ["taget: recorded\ncases: []\n", "target: recorded\ncases: [\n"])
def test_a_broken_suite_stops_all_before_any_call(command, write, chat_server, broken):
    server = chat_server(lambda request: "Yes")
    write("e/a.yaml", on(server)), write("e/b.yaml", broken)
    done = command("run", "e")
    assert (done.exit_code, server.requests) == (2, [])
    assert "b.yaml" in done.stderr


def test_a_suite_that_cannot_start_or_whose_key_is_refused_stops_no_other(command, write, chat_server):
    write("bad.py", "raise RuntimeError('no database')\ndef reply(text): ...")
    write("a.yaml", recorded() | {"target": {"python": "bad.py:reply"}, "cases": on(chat_server(str))["cases"]})
    write("b.yaml", on(chat_server(lambda request: Raw(401)), 5)), write("c.yaml", on(chat_server(lambda r: "Yes")))
    done = command("run", ".", "--json=out.json", "--junit=out.xml", "--max-calls=50")
    a, b, c = json.loads(Path("out.json").read_text())["suites"]
    assert (done.exit_code, a["result"], b["result"]["outcome"], c["result"]["outcome"]) == (
        2,
        None,
        "inconclusive",
        "pass",
    )
    assert "no database" in a["problem"]
    assert "no database" in Path("out.xml").read_text()


def test_one_budget_holds_for_all_and_resume_goes_on(command, write, chat_server):
    server = chat_server(lambda request: "Yes")
    for name in "abc":
        write(f"{name}.yaml", on(server))
    assert (command("run", ".", "--max-calls=3").exit_code, len(server.requests)) == (3, 3)
    assert (command("run", ".", "--resume").exit_code, len(server.requests)) == (0, 6)


def test_resume_takes_no_older_run_for_a_suite_that_was_never_reached(command, write, chat_server):
    answers = ["Yes"]
    server = chat_server(lambda request: answers[-1])
    write("a.yaml", recorded()), write("b.yaml", on(server))
    command("run", "b.yaml"), answers.append("No"), command("run", "a.yaml")
    assert command("run", "a.yaml", "b.yaml", "--resume").exit_code == 1


def test_filters_hold_across_suites(command, write):
    write("a.yaml", recorded(id="one", tags=["smoke"])), write("b.yaml", recorded("No", id="two", tags=["slow"]))

    def ran(**options):
        return [result.run.suite for result in qalab.run_all(".", progress=False, **options)]

    assert (ran(tags=["smoke"]), ran(ids=["one", "t*"]), ran(only_failed=True)) == (["a"], ["a", "b"], ["b"])
    assert "Did you mean 'smoke'" in command("run", ".", "--tag=smok").stderr
    assert "no case meets" in command("run", ".", "--tag=smoke", "--id=two").stderr


def test_each_suite_has_its_own_baseline(command, write):
    gate = {"gate": {"regressions": "any"}}
    write("e/a.yaml", recorded("No") | gate), write("e/b.yaml", recorded() | gate)
    command("run", "e", "--save-baseline=base/{suite}.json")
    assert command("run", "e", "--baseline=base/{suite}.json", "--save-baseline=base/{suite}.json").exit_code == 0
    write("e/b.yaml", recorded("No") | gate)
    assert command("run", "e", "--baseline=base/{suite}.json").exit_code == 1
    assert command("run", "e", "--baseline=latest").exit_code == 0
    assert command("run", "e/b.yaml", "--baseline=base/{suite}.json").exit_code == 1
    assert "its own baseline" in command("run", "e", "--baseline=base/a.json").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.json", "b.yaml", "--json={suite}.json"], "which the command reads"),
        ([".", "--junit=b.yaml"], "which the command reads"),
        (["a.json", "b.yaml", "--html=one.html"], "Put {suite} in its name"),
        (["b.yaml", "other/b.yaml", "--csv={suite}.csv"], "both named 'b'"),
        (["b.yaml", "other/b.yaml", "--record=kept"], "both named 'b'"),
        (["empty"], "holds no suite"),
        (["b.yaml", "--watch", "--resume"], "cannot go with --resume"),
    ],
)
def test_what_would_lose_something_is_refused(command, write, arguments, message):
    files = [write(name, recorded()) for name in ("a.json", "b.yaml", "other/b.yaml")]
    Path("empty").mkdir()
    done = command("run", *arguments)
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert [json.loads(file.read_text()) for file in files] == [recorded()] * 3


def test_a_dry_run_adds_up(command, write, chat_server):
    server = chat_server(str)
    write("a.yaml", on(server, 2)), write("b.yaml", on(server, 3))
    assert json.loads(command("run", ".", "--dry-run", "--json=-").stdout)["calls"] == 5


@pytest.mark.parametrize("module", ["own_words", "own_lib.words"])
def test_each_agent_gets_its_own_modules(write, module, monkeypatch):
    monkeypatch.setattr("qalab.runtime.user_code._IMPORTED_AS", {})
    for name in "ab":
        write(f"{name}/{module.replace('.', '/')}.py", f"WORD = {name!r}")
        write(f"{name}/agent.py", f"from {module} import WORD\ndef reply(text): return WORD")
        cases = [{"input": "Hi", "checks": [{"equals": name}]}]
        write(f"{name}/suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": cases})
    for _ in range(2):
        assert [result.outcome for result in qalab.run_all(".", progress=False)] == ["pass", "pass"]


def test_pytest_records_and_replays(write, chat_server):
    server = chat_server(lambda request: "Yes")
    write("qalab_a.yaml", on(server)), write("qalab_b.yaml", on(server))
    for option in ("--qalab-record=kept", "--qalab-replay=kept"):
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        arguments = [sys.executable, "-m", "pytest", "-p", "qalab.pytest_plugin", option]
        assert "4 passed" in subprocess.run(arguments, capture_output=True, text=True, env=environment).stdout
    assert len(server.requests) == 4


def test_ctrl_c_keeps_the_reports_and_the_answers_so_far(write, chat_server):
    is_asked, is_over = threading.Event(), threading.Event()

    def answer(request):
        if request["messages"][-1]["content"] == "two":
            is_asked.set(), is_over.wait()
        return "Yes"

    server = chat_server(answer)
    write("a.yaml", on(server)), write("c.yaml", on(server))
    write("b.yaml", on(server, cases=[{"id": "long", "turns": ["one", "two"], "checks": [{"contains": "Yes"}]}]))
    arguments = [sys.executable, "-m", "qalab", "run", ".", "--record=kept", "--json=out.json"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        assert is_asked.wait(120)
        process.send_signal(signal.SIGINT)
    is_over.set()
    a, b, c = (each["result"] for each in json.loads(Path("out.json").read_text())["suites"])
    assert (process.returncode, a["outcome"], b["run"]["status"], c) == (130, "pass", "interrupted", None)
    asked = len(server.requests)
    assert {each.outcome for each in qalab.run_all("a.yaml", "b.yaml", record="kept", replay="kept")} == {"pass"}
    assert len(server.requests) == asked + 1
