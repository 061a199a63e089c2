"""Against real MCP servers and clients, of the official SDK."""

import asyncio
import json
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from mcp import Client

from qalab import ConfigError
from tests.environments.test_python_environment import calls_of
from tests.support import notes_server
from tests.support.agent_server import AgentServer
from tests.support.shop import CANCEL, CANCELLED

STDIO = {"command": [sys.executable, notes_server.__file__], "state": {"resource": "notes://all"}}
DUMPED = {"state": {"tool": "dump"}}


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        command = [sys.executable, notes_server.__file__, str(listening.fileno())]
        with subprocess.Popen(command, pass_fds=[listening.fileno()]) as process:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
            process.kill()


def noting(count):
    notes = map(str, range(count))
    return [{"calls": [["note", {"text": n}], ["count", {}]], "checks": {"end_state": {"notes": [n]}}} for n in notes]


def test_a_server_is_started_for_each_trial_and_its_death_is_inconclusive(run, shop_suite):
    crashing = {"calls": [["crash", {}]], "checks": {"end_state": {}}}
    *good, crashed = run(shop_suite(*noting(3), crashing, environment={"mcp": STDIO}, concurrency=16)).trials()
    assert [(trial.outcome, trial.reply) for trial in good] == [("pass", "kept | 1")] * 3
    assert (crashed.outcome, crashed.verdicts[0].cause) == ("inconclusive", "environment_error")


def test_errors_and_hints_are_used_and_the_tests_own_tools_are_hidden(play, url):
    suite = {"environment": {"mcp": {"url": url, "set_up": "reset", **DUMPED}}}
    calls = [["count", {}], ["note", {"text": ""}], ["note", {"text": "b"}], ["reset", {}], ["dump", {}]]
    reference = {"same_effect_as": {"name": "note", "arguments": {"text": "b"}}}
    trial = play(calls, {"end_state": {"notes": ["a", "b"]}}, reference, state={"notes": ["a"]}, suite=suite)
    made = [(call.ok, call.changes) for call in calls_of(trial)]
    assert made == [(True, False), (False, True), (True, True), (False, None), (False, None)]
    assert trial.outcome == "pass"


@pytest.mark.parametrize(
    ("server", "keys"),
    [({"set_up": "reset"}, {}), ({"headers": {"X-Trial": "{{trial}}"}}, {}), ({}, {"shared": False})],
    ids=["taking turns", "by id", "by session"],
)
def test_trials_on_one_http_server_never_see_one_anothers_state(run, shop_suite, url, server, keys):
    environment = {"mcp": {"url": url, **DUMPED, **server}, **keys}
    trials = run(shop_suite(*noting(6), environment=environment, concurrency=16)).trials()
    assert [(trial.outcome, trial.reply) for trial in trials] == [("pass", "kept | 1")] * 6


def test_a_server_that_cannot_start_is_inconclusive_and_says_why(play):
    server = {"command": [sys.executable, "-c", "raise SystemExit('no database')"], **DUMPED}
    (verdict,) = play([], {"end_state": {}}, suite={"environment": {"mcp": server}}).verdicts
    assert (verdict.cause, "no database" in verdict.reason) == ("environment_error", True)


def test_a_misspelt_tool_and_a_state_with_no_way_in_are_refused(play, url):
    with pytest.raises(ConfigError, match="Did you mean 'dump'"):
        play([], {"end_state": {}}, suite={"environment": {"mcp": {"url": url, "state": {"tool": "dunp"}}}})
    with pytest.raises(ConfigError, match=r"suite\.yaml:\d+: state: .*'set_up'"):
        play([], {"end_state": {}}, state={"notes": []}, suite={"environment": {"mcp": STDIO}})


async def act(address, calls, mode):
    async with Client(address, mode=mode) as client:
        assert "cancel" in [tool.name for tool in (await client.list_tools()).tools]
        return [(await client.call_tool(*call)).is_error for call in calls]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_http_agent_gets_an_address_that_lasts_for_its_trial_alone(run, shop_suite, mode):
    addresses = []

    def answer(request):
        addresses.append(request.json["tools"])
        return {"text": json.dumps(asyncio.run(act(addresses[-1], json.loads(request.json["say"]), mode)))}

    agent = AgentServer(answer)
    target = {"http": {"url": agent.url, "body": {"say": "{{input}}", "tools": "{{mcp_url}}"}}}
    checks = [{"end_state": CANCELLED}, {"must_not_call": "note"}, {"equals": "[true, false, true]"}]
    case = {"calls": [CANCEL] * 3, "faults": {"cancel": {"kind": "error", "call": 1}}, "checks": checks}
    result = run(shop_suite(case, target=target, repeat=8, concurrency=8))
    agent.close()
    assert [trial.outcome for trial in result.trials()] == ["pass"] * 8
    assert len(set(addresses)) == 8
    assert all(address.startswith("http://127.0.0.1:") and len(address) > 60 for address in addresses)


def test_an_earlier_trials_address_is_gone(run, shop_suite):
    addresses = []

    def answer(request):
        addresses.append(request.json["tools"])
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(addresses[0])
        except urllib.error.HTTPError as error:
            return {"text": str(error.code)}

    agent = AgentServer(answer)
    target = {"http": {"url": agent.url, "body": {"say": "{{input}}", "tools": "{{mcp_url}}"}}}
    result = run(shop_suite({"calls": [], "checks": "is_json"}, target=target, repeat=2, concurrency=1))
    agent.close()
    assert [trial.reply for trial in result.trials()] == ["405", "404"]


def test_a_program_gets_the_address_and_a_cases_vars_in_its_environment(play):
    Path("program.py").write_text(
        "import asyncio, os, mcp\n"
        "async def main():\n"
        "    async with mcp.Client(os.environ['SHOP']) as client:\n"
        "        await client.call_tool('cancel', {'order_id': os.environ['ORDER']})\n"
        "asyncio.run(main())\n"
    )
    target = {"command": [sys.executable, "program.py"], "env": {"SHOP": "{{mcp_url}}", "ORDER": "{{vars.order}}"}}
    assert play([], {"end_state": CANCELLED}, vars={"order": "A2"}, suite={"target": target}).outcome == "pass"
