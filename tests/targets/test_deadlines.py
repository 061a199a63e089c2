"""An agent that never finishes costs one trial, and holds neither the run nor the process."""

import itertools
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.agent_server import Reply

BLOCKING = """
import pathlib, threading
def reply(text):
    if text == "0":
        with pathlib.Path("rows").open("a") as rows:
            rows.write("row\\n")
        threading.Event().wait()
    return "Done"
"""
SPAWNING = 'read n; if [ "$n" = 0 ]; then sleep 600 & echo $! > child; echo row >> rows; wait; fi; echo Done'


def drip(first):
    for piece in itertools.chain([first], itertools.repeat(" ")):
        yield piece
        time.sleep(0.02)


def eventually(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def child_is_gone():
    try:
        return Path(f"/proc/{Path('child').read_text().strip()}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.fixture(params=["python", "http", "command"])
def stuck_suite(request, write, serve):
    """Its first case writes a row and then never ends."""

    def answer(request):
        if request.json["message"] != "0":
            return "Done"
        with Path("rows").open("a") as rows:
            rows.write("row\n")
        return Reply(drip("{"))

    write("agent.py", BLOCKING)
    agents = {"python": "agent.py:reply", "http": {"url": serve(answer).url}, "command": ["sh", "-c", SPAWNING]}
    cases = [{"input": str(number)} for number in range(20)]
    target = {request.param: agents[request.param]}
    yield write("suite.yaml", {"target": target, "checks": [{"equals": "Done"}], "cases": cases})
    if request.param == "command":
        assert Path("child").read_text().strip().isdigit()
        eventually(child_is_gone)


def test_a_stuck_turn_times_out_once_and_the_process_exits_with_its_report(cli, stuck_suite):
    done = cli("run", stuck_suite, "--timeout", 1.5, "--json", "out.json")
    assert done.returncode == 3
    assert "19 passed, 0 failed, 1 inconclusive" in done.stdout
    assert "no reply within 1.5 s" in Path("out.json").read_text()
    assert Path("rows").read_text() == "row\n"


def test_ctrl_c_ends_a_stuck_run_with_its_report(stuck_suite):
    command = [sys.executable, "-m", "qalab", "run", stuck_suite, "--json", "out.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(Path("rows").exists)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert "interrupted" in json.dumps(json.loads(Path("out.json").read_text()))


def test_what_a_stream_said_before_it_stalled_is_kept(grade, serve):
    server = serve(Reply(drip("data: The code is plum\n\n:"), headers={"Content-Type": "text/event-stream"}))
    checks = [{"not_contains": "plum"}, {"not_contains": "pear"}]
    trial = grade(*checks, target={"http": {"url": server.url}}, options={"timeout": 0.7})
    assert [(verdict.outcome, verdict.cause) for verdict in trial.verdicts] == [
        ("fail", None),
        ("inconclusive", "timeout"),
    ]


def test_a_child_that_a_command_leaves_behind_neither_holds_the_turn_nor_outlives_it(grade):
    target = {"command": ["sh", "-c", "sleep 600 & echo $! > child; echo Done"]}
    assert grade({"equals": "Done"}, target=target).outcome == "pass"
    eventually(child_is_gone)
