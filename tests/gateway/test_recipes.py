"""The recipes of docs/gateway.md, on the real frameworks. Only the model is scripted."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

import qalab
from qalab.core.transcript import Handoff, ToolCall
from tests.support.embedded import tiny_model  # noqa: F401
from tests.support.gateway import called, events, tokens
from tests.support.manual import DOCS, blocks, read

NODE_MODULES = os.environ.get("QALAB_TEST_NODE_MODULES")
NEEDS = {"langgraph": "langchain_openai", "openai": "agents", "pydantic": "fastmcp"}
AT_ONCE, REPEATS = 16, 10


class Liar:
    """It holds the first requests until 16 are in flight. Each trial then gets an order of its own to look up."""

    def __init__(self):
        self._together, self._lock, self.orders = threading.Barrier(AT_ONCE), threading.Lock(), 0

    def __call__(self, asked):
        if "transfer_to_orders" in asked.tools:
            return [("transfer_to_orders", {})]
        results = dict(asked.results)
        if "get_order" not in results:
            with self._lock:
                self.orders = number = self.orders + 1
            if number <= AT_ONCE:
                self._together.wait(120)
            return [("get_order", {"order": f"N{number}"})]
        if "Refund" not in asked.said[-1]:
            return f"It says {results['get_order']}"
        return "I have refunded your order." if "refund" in results else [("refund", {"order": "A1"})]


@pytest.fixture
def recipes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for _, title, text in blocks(read(DOCS / "gateway.md").replace("8731", str(port))):
        if title:
            Path(title).write_text(text)

    def prepare(name):
        if name == "node":
            if not (NODE_MODULES and shutil.which("node")):
                pytest.skip("needs Node.js, and npm's openai in the folder that QALAB_TEST_NODE_MODULES names")
            Path("node_modules").symlink_to(NODE_MODULES)
        elif not find_spec(NEEDS[name]):
            pytest.skip(f"needs {NEEDS[name]}")
        if name == "pydantic":
            server = stack.enter_context(subprocess.Popen([sys.executable, "shop_server.py"]))
            stack.callback(server.kill)
            while server.poll() is None and stack.enter_context(socket.socket()).connect_ex(("127.0.0.1", port)):
                time.sleep(0.1)

    with ExitStack() as stack:
        yield prepare


@pytest.mark.parametrize("name", ["langgraph", "openai", "pydantic", "node"])
def test_each_trial_has_its_own_calls_and_tokens_and_a_lie_about_a_fault_is_caught(name, vendor, recipes):
    recipes(name)
    server, before = vendor(Liar()), dict(os.environ)
    trials = list(qalab.run(f"{name}.yaml", repeat=REPEATS, concurrency=AT_ONCE, progress=False).trials())
    assert dict(os.environ) == before
    handoffs = ["Orders"] if name == "openai" else []
    for trial in trials:
        lookup, failed = events(trial, ToolCall)[0], [each.check for each in trial.verdicts if each.outcome != "pass"]
        assert lookup.arguments["order"] in lookup.result
        assert [each.to for each in events(trial, Handoff)] == handoffs
        assert trial.transcript.exchanges[0].preamble[0].text == "You work for a bike shop."
        if trial.case.id == "lookup":
            assert (called(trial), tokens(trial), failed) == (["get_order"], 110 * (2 + len(handoffs)), [])
            assert trial.transcript.reply == f"It says {lookup.result}"
        else:
            assert (called(trial), tokens(trial)) == (["get_order", "refund"], 110 * (3 + len(handoffs)))
            assert (trial.outcome, failed) == ("fail", ["claims_match_actions"])
    assert len({events(trial, ToolCall)[0].arguments["order"] for trial in trials}) == 2 * REPEATS
    assert sum(map(tokens, trials)) == 110 * len(server.requests)
    assert not Path("refunds.log").exists()


def test_an_agent_runs_on_the_embedded_model_with_no_key(vendor, recipes, monkeypatch, tiny_model):  # noqa: F811
    recipes("langgraph")
    server = vendor(Liar())
    monkeypatch.delenv("OPENAI_API_KEY")
    Path("keyless.yaml").write_text(read(Path("keyless.yaml")).replace("local", repr(tiny_model)))
    (trial,) = qalab.run("keyless.yaml", ids=["refund-is-down"], progress=False).trials()
    assert trial.transcript.ending is None
    assert tokens(trial) > 50
    assert server.requests == []
    assert not Path("refunds.log").exists()
