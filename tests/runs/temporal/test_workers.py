"""Against the real Temporal dev server."""

import base64
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import zlib
from collections import Counter
from pathlib import Path

import pytest

from qalab.runs.temporal.client import BatchClient
from qalab.runs.temporal.dispatcher import FIRST_SLOTS
from qalab.runs.temporal.workflows import HEARTBEAT_TIMEOUT
from tests.conftest import ROOT
from tests.runs.test_budgets import BY_THE_REPLY, PRICED_AGENT, Writer, live_suite, suite_on
from tests.support import logs, shop
from tests.support.chat_pages import needs_chromium
from tests.support.temporal import TEMPORAL, Fleet, Server, wait_until

pytestmark = pytest.mark.skipif(not TEMPORAL, reason="needs Temporal's command line, `temporal`, on the PATH")

KEY = "fake-canary-key-4242"
AGENT = "import words\ndef reply(text): return words.HELLO + text"
STUCK = """
import os, time
def reply(text):
    with open(os.environ["CALLS"], "a") as calls:
        print(text, file=calls)
    while text == "wait" and not os.path.exists("../go"):
        time.sleep(0.02)
    time.sleep(999 if text == "pay" else 0)
    return text
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("temporal"))
    yield server
    server.kill()


@pytest.fixture
def fleet(server, monkeypatch):
    fleet = Fleet(server)
    monkeypatch.setenv("QALAB_TASK_QUEUE", fleet.queue)
    yield fleet
    fleet.close()


@pytest.fixture
def remote(fleet, command):
    return lambda *more: command("run", "suite.yaml", "--temporal", fleet.address, "--json", "remote.json", *more)


def test_workers_check_the_conversations_of_a_scan(fleet):
    logs.log([*map(logs.lying, range(3)), *map(logs.good, range(5))])
    fleet.add(Path("worker"))
    assert logs.part(logs.scan(temporal=fleet.address), "findings") == logs.part(logs.scan(rescan=True), "findings")


def in_background(fleet):
    options = ["--temporal", fleet.address, "--json", "remote.json"]
    return subprocess.Popen([sys.executable, "-m", "qalab", "run", "suite.yaml", *options], stdout=subprocess.DEVNULL)


def trials(name):
    found = json.loads(Path(name).read_text(encoding="utf-8"))["trials"]
    return [(trial["case"], trial["repeat"], trial["reply"], trial["verdicts"]) for trial in found]


def echo(seconds=0.0):
    return lambda request: time.sleep(seconds) or request["messages"][-1]["content"]


def numbered(model, count, **more):
    cases = [{"id": f"c{number}", "input": f"order {number}"} for number in range(count)]
    return {"target": {"model": model}, "checks": [{"not_contains": "7"}], "cases": cases} | more


def test_a_killed_worker_and_a_restarted_server_lose_and_double_nothing(write, command, chat_server, fleet, server):
    model = chat_server(echo(0.02))
    write("suite.yaml", numbered(model.model, 100, repeat=2, concurrency=8))
    first, _ = fleet.add(Path("a")), fleet.add(Path("b"))
    with in_background(fleet) as run:
        wait_until(lambda: len(model.requests) >= 100)
        first.kill()
        server.kill()
        server.start()
        assert run.wait(240) == 1
    command("run", "suite.yaml", "--json", "local.json")
    assert trials("remote.json") == trials("local.json")
    assert len(trials("remote.json")) == 200


def test_templates_checks_documents_a_judge_and_a_simulated_user_give_what_they_give_here(
    write, command, chat_server, fleet, remote
):
    agent, judge = chat_server(echo()), chat_server(lambda _: '{"pass": true, "reason": "polite"}')
    user = chat_server(lambda _: '{"done": true, "message": "Thanks"}')
    for folder in (".", "a"):
        write(f"{folder}/prompt.py", "def make(context): return 'Please: ' + context['vars']['input']")
        write(f"{folder}/rules.py", "def has_fees(reply, context): return 'Wires cost $25.' in context")
    write("kb/fees.md", "Wires cost $25.")
    targets = [{"name": "plain"}, {"name": "polite", "template": "file://prompt.py:make"}]
    suite = {
        "target": [{"model": agent.model} | target for target in targets],
        "knowledge_base": "kb",
        "repeat": 2,
        "judge": judge.model,
        "simulator": user.model,
        "checks": [
            {"python": "rules.py:has_fees"},
            {"rubric": "Is polite."},
            {"contains": "Please"},
            "facts_in_context",
        ],
        "policy": [{"name": "fee", "never_say": "$30", "when": "!has(vars.may_quote)"}],
        "cases": [
            {"input": "Wires cost $30."},
            {"turns": [{"input": "Hi"}, {"simulate": {"goal": "Leave."}}]},
            {
                "turns": [
                    {
                        "simulate": {
                            "goal": "I cannot wait.",
                            "script": {"wants": [{"name": "go", "words": "Go."}], "after_no": ["I cannot."]},
                        }
                    }
                ]
            },
        ],
    }
    write("suite.yaml", suite)
    fleet.add(Path("a"))
    options = ("--no-judge-exam", "--no-judge-cache", "--no-entailment", "--until-decided")
    assert command("run", "suite.yaml", "--json", "local.json", *options).exit_code == 1
    assert remote(*options, "--baseline", "latest").exit_code == 1
    assert trials("remote.json") == trials("local.json")
    assert {verdict["outcome"] for *_, verdicts in trials("remote.json") for verdict in verdicts} == {"pass", "fail"}
    write("a/prompt.py", "def make(context): return 'Now!'")
    assert "prompt.py is missing, or differs" in remote(*options).stderr


def test_a_stateful_agents_lost_trial_is_inconclusive_and_never_sent_twice(write, fleet, tmp_path):
    for folder in (".", "a", "b"):
        write(f"{folder}/agent.py", STUCK)
    cases = [{"id": text, "input": text, "expected": text} for text in ("pay", "ask")]
    write("suite.yaml", {"target": {"python": "agent.py:reply"}, "checks": ["equals"], "cases": cases})
    calls = write("calls", "")
    first = fleet.add(Path("a"), CALLS=str(calls))
    with in_background(fleet) as run:
        wait_until(lambda: "pay" in calls.read_text() and "ask" in calls.read_text())
        fleet.add(Path("b"), CALLS=str(calls))
        first.kill()
        assert run.wait(120) == 3
    assert [verdicts[0]["cause"] for *_, verdicts in trials("remote.json")] == ["worker_lost", None]
    assert calls.read_text().count("pay") == 1


def test_a_run_that_was_killed_collects_what_was_out(write, chat_server, fleet, remote):
    model = chat_server(echo(0.05))
    write("suite.yaml", numbered(model.model, 30, concurrency=8))
    fleet.add(Path("a"))
    with in_background(fleet) as run:
        wait_until(lambda: len(model.requests) >= 12)
        run.kill()
    assert remote("--resume").exit_code == 1
    assert len(trials("remote.json")) == 30
    assert set(Counter(request["messages"][-1]["content"] for request in model.requests).values()) == {1}


def test_a_cap_and_a_budget_hold_across_workers_and_keys_stay_out_of_history(write, chat_server, fleet, remote, server):
    at_once, peaks = threading.BoundedSemaphore(2), []

    def answer(request):
        peaks.append(entered := at_once.acquire(blocking=False))
        time.sleep(0.05)
        at_once.release() if entered else None
        return f"The key is {KEY}"

    model = chat_server(answer)
    write("suite.yaml", numbered(model.model, 20, max_per_host=2))
    for name in "ab":
        fleet.add(Path(name), QALAB_API_KEY=KEY)
    assert remote("--max-calls", 5).exit_code == 3
    assert len(model.requests) == 5
    assert (remote("--resume").exit_code, peaks) == (0, [True] * 20)
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    events = b"".join(server.payloads(fleet.queue))
    parcels = b"".join(zlib.decompress(base64.b64decode(each)) for each in re.findall(rb'"(eJ[\w+/=]+)"', events))
    assert b"The key is [redacted]" in parcels
    assert KEY.encode() not in events + parcels


def test_limits_hold_call_by_call_however_many_calls_a_trial_makes(write, chat_server, fleet, remote, monkeypatch):
    monkeypatch.setattr("qalab.runs.temporal.client.DRAWS_A_HISTORY", 10)
    agent, judge = chat_server(echo()), chat_server(lambda _: '{"pass": true, "reason": "polite"}')
    for name in "ab":
        fleet.add(Path(name))

    def calls_under(*limit, turns, **target):
        cases = [{"turns": [f"order {number}"] * turns} for number in range(8)]
        suite = {"target": target or {"model": agent.model}, "checks": [{"rubric": "Is polite."}], "cases": cases}
        write("suite.yaml", suite | {"judge": judge.model, "prices": {"scripted": {"input": 0, "output": 4000}}})
        before = len(agent.requests), len(judge.requests)
        assert remote(*limit, "--no-judge-exam", "--no-judge-cache").exit_code == 3
        return len(agent.requests) - before[0], len(judge.requests) - before[1]

    assert sum(calls_under("--max-calls", 23, turns=3)) == 23
    # A call costs $0.02. Less than a token is left over, since a worker that has seen no reply yet would send a call
    # capped at what is left, and this server ignores caps.
    assert calls_under("--max-cost", 0.101, turns=9) == (5, 0)
    assert calls_under("--max-cost", 0.221, turns=2) == (8, 3)
    live = {"url": f"{agent.url}/chat/completions", "reply": "$.choices[0].message.content"}
    live["body"] = {"messages": [{"content": "{{input}}"}]}
    # A live agent's conversation is not begun unless it can be ended.
    assert calls_under("--max-calls", 7, "--concurrency", 1, turns=4, http=live) == (4, 1)
    wait_until(lambda: fleet.server.count(fleet.queue, "Running") == 0)


def test_cheap_calls_let_no_dear_one_pass_the_limit_on_any_worker(write, chat_server, fleet, remote):
    server = chat_server(model := Writer(2000, short=20))
    for folder in (".", "a", "b"):
        write(f"{folder}/agent.py", PRICED_AGENT)
    for name in "ab":
        fleet.add(Path(name))
    write("suite.yaml", suite_on(server, 40, prices=BY_THE_REPLY))
    assert remote("--max-cost", 0.15).exit_code == 3
    assert 0.13 <= model.billed <= 0.15
    write("suite.yaml", live_suite(cheap=1))
    assert remote("--max-cost", 0.05).exit_code == 3
    assert [reply for _, _, reply, _ in trials("remote.json")].count("ok") == 2


def test_a_run_that_stops_early_has_sent_little_ahead(write, chat_server, fleet, remote, monkeypatch):
    out, label = [], BatchClient.label
    monkeypatch.setattr(BatchClient, "label", lambda self, ending: out.append(len(self.out) + 1) or label(self, ending))
    monkeypatch.setattr("qalab.runs.temporal.dispatcher.SECONDS_A_SLOT", 0.001)
    model = chat_server(echo())
    write("suite.yaml", numbered(model.model, 200, checks=[{"contains": "order"}], gate={"min_pass_rate": 0.5}))
    fleet.add(Path("a"))
    assert remote("--until-decided").exit_code == 0
    assert (max(out[:160]), len(model.requests) < 200) == (FIRST_SLOTS, True)


def test_local_code_must_be_the_same_on_the_worker(write, fleet, remote):
    write("src/agent.py", AGENT)
    words = write("src/words.py", "HELLO = 'Hi '")
    write(
        "suite.yaml",
        {"target": {"python": "src/agent.py:reply"}, "cases": [{"input": "a", "checks": [{"equals": "Hi a"}]}]},
    )
    shutil.copytree("src", "a/src")
    fleet.add(Path("a"))
    assert remote().exit_code == 0
    words.write_text("HELLO = 'Ho '")
    done = remote()
    assert (done.exit_code, "src/words.py is missing, or differs" in done.stderr) == (2, True)
    shutil.copy(words, "a/src")
    assert "Start the worker again" in remote().stderr


def test_a_run_that_was_refused_goes_on_once_the_worker_is_mended(write, fleet, remote):
    write("suite.yaml", numbered(None, 2) | {"target": {"python": "agent.py:reply"}})
    agent = write("agent.py", "def reply(text): return text")
    write("a/agent.py", "def reply(text): return 7")
    fleet.add(Path("a"))
    assert remote().exit_code == 2
    shutil.copy(agent, "a")
    assert remote("--resume").exit_code == 0


def test_a_continued_run_sends_a_stateful_agent_nothing_that_it_had(write, fleet, remote):
    write("agent.py", STUCK)
    cases = [{"id": text, "input": text, "expected": text} for text in ("pay", "wait")]
    write("suite.yaml", {"target": {"python": "agent.py:reply"}, "checks": ["equals"], "cases": cases})
    calls = write("calls", "")
    first = fleet.add(Path("a"), CALLS=str(calls))
    with in_background(fleet) as run:
        wait_until(lambda: "pay" in calls.read_text() and "wait" in calls.read_text())
        run.kill()
    write("go", "")
    wait_until(lambda: fleet.server.count(fleet.queue, "Completed") == 1)
    first.kill()
    fleet.add(Path("b"), CALLS=str(calls))
    assert remote("--resume", "--concurrency", 3).exit_code == 3
    assert [verdicts[0]["cause"] for *_, verdicts in trials("remote.json")] == ["worker_lost", None]
    assert sorted(calls.read_text().split()) == ["pay", "wait"]


def test_the_last_worker_hands_in_what_it_has_begun_when_told_to_stop(write, fleet):
    write("agent.py", STUCK)
    write("suite.yaml", numbered(None, 1) | {"target": {"python": "agent.py:reply"}, "cases": [{"input": "wait"}]})
    calls = write("calls", "")
    worker = fleet.add(Path("a"), CALLS=str(calls))
    with in_background(fleet) as run:
        wait_until(calls.read_text)
        worker.terminate()
        time.sleep(1)
        write("go", "")
        assert (worker.wait(60), run.wait(60)) == (130, 0)


def test_an_agent_that_is_slow_to_import_is_not_taken_for_lost(write, fleet, remote):
    write("agent.py", f"import time\ntime.sleep({HEARTBEAT_TIMEOUT.seconds + 2})\ndef reply(text): return text")
    write("suite.yaml", numbered(None, 1) | {"target": {"python": "agent.py:reply"}})
    fleet.add(Path("a"))
    assert remote().exit_code == 0


def test_what_is_too_large_for_temporal_goes_by_the_shared_folder(
    write, chat_server, fleet, remote, monkeypatch, tmp_path
):
    noise = base64.b64encode(os.urandom(2_000_000)).decode()
    write("suite.yaml", numbered(chat_server(echo()).model, 1) | {"cases": [{"input": noise}]})
    assert "Set QALAB_SHARED" in remote().stderr
    monkeypatch.setenv("QALAB_SHARED", str(tmp_path))
    fleet.add(Path("a"))
    remote()
    assert trials("remote.json")[0][2] == noise


def test_a_result_that_cannot_travel_is_not_played_again_by_a_stateful_agent(write, fleet, remote):
    write("agent.py", STUCK.replace("return text", "return os.urandom(2_000_000).hex() if text == 'big' else text"))
    cases = [{"id": text, "input": text, "expected": text} for text in ("big", "ask")]
    suite = {"target": {"python": "agent.py:reply"}, "checks": ["equals"], "cases": cases}
    write("suite.yaml", suite)
    calls = write("calls", "")
    fleet.add(Path("a"), CALLS=str(calls))
    done = remote()
    assert (done.exit_code, "Set QALAB_SHARED" in " ".join(done.stdout.split())) == (3, True)
    assert remote("--resume").exit_code == 3
    assert [verdicts[0]["cause"] for *_, verdicts in trials("remote.json")] == ["worker_lost", None]
    assert sorted(calls.read_text().split()) == ["ask", "big"]
    write("suite.yaml", suite | {"target": suite["target"] | {"resend": True}})
    remote()
    assert [verdicts[0]["cause"] for *_, verdicts in trials("remote.json")] == ["not_run", None]


def test_a_case_that_cannot_travel_costs_a_stateful_agent_no_trial(write, fleet, remote, monkeypatch, tmp_path):
    write("agent.py", STUCK.replace("print(text", "print(text[:3]"))
    cases = [{"input": text} for text in ("ask", "big" + os.urandom(2_000_000).hex())]
    write("suite.yaml", {"target": {"python": "agent.py:reply"}, "checks": [{"not_contains": "!"}], "cases": cases})
    calls = write("calls", "")
    fleet.add(Path("a"), CALLS=str(calls), QALAB_SHARED=str(tmp_path))
    assert (remote().exit_code, calls.read_text().split()) == (2, ["ask"])
    monkeypatch.setenv("QALAB_SHARED", str(tmp_path))
    assert (remote("--resume").exit_code, calls.read_text().split()) == (0, ["ask", "big"])


@pytest.fixture
def directory():
    """The example's chat page, and the port to which it sends its spans."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-B", "server.py", "--port", "0", "--otlp", f"http://127.0.0.1:{port}"]
    with subprocess.Popen(command, cwd=ROOT / "examples/people-directory", stdout=subprocess.PIPE, text=True) as page:
        yield re.search(r"http://[\d.]+:\d+", page.stdout.readline())[0], port
        page.kill()


@needs_chromium
def test_a_browser_trials_evidence_reaches_the_callers_store(write, fleet, remote, directory, tmp_path):
    url, port = directory
    target = {"browser": {"url": "${DIRECTORY_URL}"}, "traces": {"receiver": {"port": port}, "quiet": 0.2}}
    case = {"input": "When is ada.moss on leave?", "checks": [{"must_call": ["list_leave"]}]}
    write("suite.yaml", {"target": target, "cases": [case]})
    fleet.add(Path("a"), DIRECTORY_URL=url, QALAB_HOME=str(home := tmp_path / "workers-home"))
    assert remote("--html", "report.html").exit_code == 0
    (trial,) = json.loads(Path("remote.json").read_text())["trials"]
    kept = {each["kind"]: Path(".qalab", each["path"]) for each in trial["transcript"]["exchanges"][0]["artifacts"]}
    assert kept["screenshot"].read_bytes().startswith(b"\x89PNG")
    assert ("2026-02-09" in kept["dom"].read_text(), "list_leave" in kept["trace"].read_text()) == (True, True)
    assert "data:image/png;base64," in Path("report.html").read_text()

    shutil.rmtree(home / "artifacts")  # As on another worker.
    write("suite.yaml", {"target": target, "cases": [case | {"checks": [{"must_call": ["read_payroll"]}]}]})
    assert remote("--resume").exit_code == 1

    target["browser"]["preconditions"] = [{"action": "click", "selector": "!"}]
    write("suite.yaml", {"target": target, "cases": [case]})
    assert remote().exit_code == 3
    shown = re.search(r"screenshot: (.+)\)", trials("remote.json")[0][3][0]["reason"])[1]
    assert (Path(shown).parent, Path(shown).is_file()) == (Path(".qalab/artifacts"), True)


def test_with_no_worker_it_says_so_and_ends(write, remote, monkeypatch):
    monkeypatch.setattr("qalab.runs.temporal.client.LONGEST_ALONE", 1)
    write("suite.yaml", numbered("local", 3))
    done = remote()
    assert (done.exit_code, "No worker is listening" in done.stderr) == (3, True)
    assert {verdicts[0]["cause"] for *_, verdicts in trials("remote.json")} == {"not_run"}


@pytest.mark.parametrize(
    "suite",
    [
        {"target": {"http": {"url": "http://127.0.0.1:1", "headers": {"Authorization": "Bearer typed-in-place"}}}},
        {"target": {"http": {"url": "http://me:typed-in-place@127.0.0.1:1"}}},
        {"target": {"model": "local", "system_prompt": f"Use {KEY}"}},
        {"target": {"promptfoo": "echo", "config": {"apiKey": "typed-in-place"}}},
        {"cases": [{"input": KEY}]},
    ],
)
def test_a_secret_in_the_suite_is_never_sent(write, remote, monkeypatch, suite):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    write("suite.yaml", numbered("local", 1) | suite)
    done = remote()
    assert (done.exit_code, "Temporal's history" in done.stderr) == (2, True)


def test_a_worker_plays_trials_in_environments_and_sends_their_states_back(write, remote, fleet, command):
    write("shop.py", shop.SHOP.replace('self.state["log"] = []', 'self.state["more"] = list(range(9000))'))
    write("agent.py", shop.AGENT)
    case = {
        "input": json.dumps([shop.CANCEL]),
        "checks": {"same_effect_as": {"name": "cancel", "arguments": shop.CANCEL[1]}},
    }
    suite = {"target": {"python": "agent.py:reply"}, "environment": {"python": "shop.py:Shop"}, "cases": [case]}
    write("suite.yaml", suite | {"repeat": 6})
    fleet.add(Path("a"))
    assert remote().exit_code == 0
    write("suite.yaml", suite | {"checks": {"end_state": shop.CANCELLED}})
    assert command("regrade", "remote.json").exit_code == 0
    write("suite.yaml", suite | {"environment": {"python": "shop.py:Shop", "shared": True}})
    assert "cannot be spread over workers" in remote().output
