import json
import os
import signal
import socket
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from qalab.cli import main

WATCHED = ["--log-format", "json", "--metrics", "out/metrics.json"]
CASES = [{"id": text, "input": text, "checks": [{"equals": "yes"}]} for text in ("yes", "no")]
SECRET = "fake-canary-42"


@pytest.fixture
def suite(write):
    write("agent.py", "def reply(text): return text")
    return write("suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": CASES}).name


def entries(text):
    found = [json.loads(line) for line in text.splitlines()]
    assert found
    for entry in found:
        assert datetime.fromisoformat(entry["timestamp"]).tzinfo
        assert {"level", "logger", "message"} <= set(entry)
    return found


def metrics():
    return json.loads(Path("out/metrics.json").read_text())


def test_a_run_logs_only_json_and_keeps_its_report_out(suite, command):
    done = command("run", suite, "--json", "-", *WATCHED)
    run_id = json.loads(done.stdout)["run"]["id"]
    log = entries(done.stderr)
    (verdict,) = (entry for entry in log if "check" in entry)
    assert verdict.items() >= {"run_id": run_id, "case_id": "no", "check": "equals", "outcome": "fail"}.items()
    assert [entry["message"] for entry in log if "case_id" not in entry] == [
        "Running 2 trials of suite.",
        f"run {run_id} finished",
        "run ended: fail (exit code 1)",
    ]
    assert entries(Path(f".qalab/logs/{run_id}.log").read_text()) == log[:-1]
    written = metrics()
    assert (written["command"], written["exit_status"], written["exit_code"]) == ("run", "fail", 1)
    assert written["context"].items() >= {"run_id": run_id, "passed": 1, "failed": 1}.items()
    assert [phase["name"] for phase in written["phases"]] == ["load", "open", "run", "report"]
    assert written["total_duration_ms"] == pytest.approx(sum(phase["duration_ms"] for phase in written["phases"]))


def test_what_an_agent_and_its_children_print_is_logged_and_redacted(suite, write, cli):
    agent = """
        import os, subprocess, sys
        def reply(text):
            if text == "no":
                print("key", os.environ["MY_TOKEN"])
                subprocess.run([sys.executable, "-c", "print('a child', end='')"], stdout=sys.stderr)
                raise ValueError("\\x1b[2J\\n" + os.environ["MY_TOKEN"])
            return text
    """
    write("agent.py", agent)
    done = cli("run", suite, "--json", "-", *WATCHED, MY_TOKEN=SECRET)
    assert json.loads(done.stdout)["outcome"] == "fail"
    log = entries(done.stderr)
    printed = "".join(entry["message"] for entry in log if entry["logger"] == "printed")
    assert printed in ("key [redacted]a child", "a childkey [redacted]")
    assert [entry["case_id"] for entry in log if "exception" in entry] == ["no"]
    assert SECRET not in done.stderr


def test_retries_name_their_case(write, command, quick_retries):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        model = f"openai-compatible:m@http://127.0.0.1:{silent.getsockname()[1]}/v1"
        done = command("run", write("s.yaml", {"target": {"model": model}, "cases": CASES}), "--retries", 1, *WATCHED)
    assert sorted(entry["case_id"] for entry in entries(done.stderr) if "trying again" in entry["message"]) == [
        "no",
        "yes",
    ]
    assert metrics()["exit_status"] == "inconclusive"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        *(([name, "--nonsense"], "--nonsense") for name in main.commands),
        (["rnu"], "No such command"),
        (["run"], "SUITE"),
        (["run", "missing.yaml"], "missing.yaml"),
        (["run", "suite.yaml", "--repeat", "x"], "--repeat"),
        (["report", "latest"], "latest"),
    ],
)
def test_errors_are_logged_and_measured(command, args, words):
    done = command(*args, *WATCHED)
    (error,) = (entry for entry in entries(done.stderr) if entry["level"] == "ERROR")
    assert words in error["message"]
    assert (done.exit_code, metrics()["exit_code"], metrics()["exit_status"]) == (2, 2, "error")


def test_the_other_commands(suite, command, write):
    prompt = write("prompt.md", "You are a bike shop's assistant. We open at 09:00.")
    for args, phase in [
        (["probe", prompt, "--python", "agent.py:reply"], "generate"),
        (["run", suite, "--dry-run"], "open"),
        (["regrade", "latest"], "run"),
        (["report", "latest"], "report"),
        (["validate", suite], "load"),
    ]:
        done = command(*args, "--json", "-", *WATCHED)
        assert json.loads(done.stdout)
        assert entries(done.stderr)[-1]["message"] == f"{args[0]} ended: success (exit code 0)"
        assert phase in [each["name"] for each in metrics()["phases"]]


def leaves(group):
    for name, each in group.commands.items():
        yield from (f"{name} {leaf}" for leaf in leaves(each)) if hasattr(each, "commands") else [name]


@pytest.mark.parametrize("name", list(leaves(main)))
def test_every_command_offers_both_in_its_help(command, name):
    done = command(*name.split(), "-h")
    assert (done.exit_code, "--log-format" in done.stdout, "--metrics" in done.stdout) == (0, True, True)


def test_metrics_alone_leave_the_text_as_it_is(command):
    plain, measured = command("run", "missing.yaml"), command("run", "missing.yaml", "--metrics", "out/metrics.json")
    assert (measured.stderr, metrics()["exit_status"]) == (plain.stderr, "error")


def test_a_forgotten_file_name_does_not_cost_the_suite(suite, command):
    before = Path(suite).read_text()
    assert command("run", "--metrics", suite).exit_code == 2
    assert Path(suite).read_text() == before


@pytest.mark.parametrize("name", ["-", "."])
def test_metrics_that_cannot_be_written_stop_the_run_before_it_starts(suite, command, name):
    done = command("run", suite, "--metrics", name)
    assert (done.exit_code, "--metrics" in done.stderr, Path(".qalab").exists()) == (2, True, False)


@pytest.mark.skipif(os.name == "nt", reason="needs SIGINT")
def test_ctrl_c(suite, write):
    write("agent.py", "import time\ndef reply(text):\n print('waiting', flush=True)\n time.sleep(100)")
    arguments = [sys.executable, "-m", "qalab", "run", suite, *WATCHED]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert any("waiting" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert entries(process.stderr.read())[-1]["message"] == "run ended: interrupted (exit code 130)"
    assert (process.returncode, metrics()["exit_status"]) == (130, "interrupted")


@pytest.mark.parametrize("option", [["--json", "./kept.json"], ["--json=kept.json"], ["--baseline", "a,kept.json"]])
def test_metrics_do_not_replace_a_file_that_the_command_uses(suite, write, command, option):
    kept = write("kept.json", "mine")
    done = command("run", suite, *option, "--metrics", "kept.json")
    assert (done.exit_code, "--metrics would replace" in done.stderr, kept.read_text()) == (2, True, "mine")
