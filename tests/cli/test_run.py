import json
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from qalab.core.errors import StoreError

AGENT = {"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": [{"equals": "yes"}]}]}


def recorded(response):
    return {"target": "recorded", "cases": [{"input": "Hi", "response": response, "checks": [{"equals": "yes"}]}]}


@pytest.mark.parametrize(("suite", "status"), [(recorded("yes"), 0), (recorded("no"), 1), ({}, 2), (recorded(None), 3)])
def test_pass_fail_bad_usage_and_could_not_tell_exit_differently(cli, write, suite, status):
    done = cli("run", write("suite.yaml", suite))
    assert done.returncode == status
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run absent.yaml", "absent.yaml: no such suite file"),
        ("run suite.yaml --repeat 0", "repeat must be 1 or more"),
        ("run suite.yaml --concurrency 0", "concurrency must be from 1"),
        ("run suite.yaml --timeout nan", "timeout must be"),
        ("run suite.yaml --model gpt", "unknown provider 'gpt'"),
        ("run suite.yaml --judge gpt", "unknown provider 'gpt'"),
        ("run suite.yaml --repeats 2", "--repeat"),
        ("run suite.yaml --json .", "is a folder"),
        ("run suite.yaml --json suite.yaml/out.json", "cannot make its folder"),
        ("validate suite.yaml --json .", "is a folder"),
        ("probe absent.md", "absent.md: no such prompt file"),
        ("probe empty.md", "empty.md: the prompt file is empty"),
    ],
)
def test_bad_usage_exits_2_before_anything_runs(command, write, arguments, words):
    write("suite.yaml", recorded("yes"))
    write("empty.md", " ")
    done = command(*arguments.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr
    assert not Path(".qalab").exists()


def test_json_on_standard_output_holds_nothing_else(cli, write):
    write(
        "agent.py",
        """
        import os, subprocess, sys
        print("noise on import")
        def reply(text):
            print("noise from print")
            os.write(1, b"noise from C")
            subprocess.run([sys.executable, "-c", "print('noise from a child')"])
            return "yes"
        """,
    )
    done = cli("run", write("suite.yaml", AGENT), "--json", "-")
    assert json.loads(done.stdout)["outcome"] == "pass"
    assert done.stderr.count("noise") == 4
    assert "1 passed" in done.stderr


@pytest.mark.parametrize("destination", ["-", "new/out.json"])
def test_a_legacy_code_page_spoils_neither_the_report_nor_the_document(cli, write, destination):
    legacy = {"PYTHONIOENCODING": "ascii", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("run", write("suite.yaml", recorded("Готово ✅")), "--json", destination, **legacy)
    text = done.stdout if destination == "-" else Path(destination).read_text(encoding="utf-8")
    assert (done.returncode, json.loads(text)["trials"][0]["reply"]) == (1, "Готово ✅")


def test_an_agent_that_never_returns_does_not_hold_the_process(cli, write):
    write("agent.py", "import threading\ndef reply(text): threading.Event().wait()")
    done = cli("run", write("suite.yaml", AGENT), "--timeout", "0.05", "--json", "-")
    assert (done.returncode, json.loads(done.stdout)["summary"]["causes"]) == (3, {"timeout": 1})


@pytest.fixture
def stuck_run(write, chat_server):
    """A real process that has finished one trial of three, and waits for the second."""
    stuck, released = threading.Event(), threading.Event()

    def answer(request):
        if request["messages"][-1]["content"] != "a":
            stuck.set()
            released.wait(60)
        return "yes"

    cases = [{"input": text, "checks": [{"equals": "yes"}]} for text in "abc"]
    write("suite.yaml", {"target": {"model": chat_server(answer).model}, "cases": cases})
    # A test run that was started in the background hands down an ignored SIGINT.
    start = "import signal, qalab.cli; signal.signal(signal.SIGINT, signal.default_int_handler); qalab.cli.main()"
    arguments = [sys.executable, "-c", start, "run", "suite.yaml", "--concurrency", "1", "--json", "-"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert stuck.wait(60)
            yield process
        finally:
            released.set()
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to one process")
def test_ctrl_c_exits_130_and_reports_what_had_finished(stuck_run):
    stuck_run.send_signal(signal.SIGINT)
    stdout, stderr = stuck_run.communicate(timeout=60)
    found = json.loads(stdout)
    assert (stuck_run.returncode, found["outcome"], found["run"]["status"]) == (130, "inconclusive", "interrupted")
    assert found["summary"]["passed"] == 1
    assert "2 of 3 trials did not run" in stderr
    assert "Traceback" not in stderr


def test_a_kill_loses_no_finished_trial(stuck_run):
    stuck_run.kill()
    stuck_run.wait()
    with closing(sqlite3.connect(".qalab/qalab.db")) as connection:
        assert connection.execute("SELECT outcome FROM trials").fetchall() == [("pass",)]


@pytest.mark.parametrize(
    ("error", "words"), [(StoreError("disk is full"), "disk is full"), (KeyError(), "itself broke")]
)
def test_a_fault_of_our_own_exits_3_with_one_message(command, write, monkeypatch, error, words):
    def save_trial(*args):
        raise error

    monkeypatch.setattr("qalab.store.database.Store.save_trials", save_trial)
    done = command("run", write("suite.yaml", recorded("no")))
    assert done.exit_code == 3
    assert words in done.stderr.splitlines()[-1]
    assert "the run stopped" in next(Path(".qalab/logs").iterdir()).read_text(encoding="utf-8")
