import importlib.util
import json
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.support.chat_server import completion


@pytest.fixture
def tasks(write):
    """tasks.py in a checkout of its own, with its commands recorded and not run."""
    write("pyproject.toml", "one")
    write("constraints.txt", "one")
    spec = importlib.util.spec_from_file_location("tasks", write("tasks.py", (ROOT / "tasks.py").read_text()))
    spec.loader.exec_module(tasks := importlib.util.module_from_spec(spec))
    tasks.commands, tasks.failing = [], None

    def call(*command):
        tasks.commands.append([str(part) for part in command])
        write(tasks.PYTHON, "")
        return int(tasks.failing in command)

    tasks.call = call
    return tasks


def installs(tasks):
    return [command[-1] for command in tasks.commands if "pip" in command]


def test_it_installs_only_what_is_missing_or_changed(tasks, write):
    for task in ("demo", "demo", "test", "lint", "demo"):
        tasks.main([task])
    assert installs(tasks) == [".[local]", ".[all,dev]"]
    for name in ("pyproject.toml", "constraints.txt"):
        write(name, "two")
        tasks.main(["demo"])
    assert installs(tasks)[2:] == [".[local]", ".[local]"]
    assert sum("venv" in command for command in tasks.commands) == 1


def test_a_failed_install_is_tried_again(tasks):
    tasks.failing = "pip"
    with pytest.raises(SystemExit, match="The install failed"):
        tasks.main(["demo"])
    tasks.failing = None
    assert tasks.main(["demo", "--seed", "1"]) == 0
    assert len(installs(tasks)) == 2
    assert tasks.commands[-1][1:] == ["-m", "qalab", *tasks.DEMO, "--seed", "1"]


@pytest.mark.parametrize(("task", "failing"), [("test", "pytest"), ("lint", "check"), ("lint", "--check")])
def test_a_failure_is_the_exit_status(tasks, task, failing):
    tasks.failing = failing
    assert tasks.main([task]) == 1


def test_the_demo_finds_a_fault_in_what_an_agent_did(tasks, command, chat_server):
    def cancels_at_once(request):
        is_asked = request["messages"][-1]["role"] == "user"
        return completion(calls=[("cancel_order", {"order_id": "A1"})]) if is_asked else "Thank you."

    demo = [ROOT / each if each.startswith("examples/") else each for each in tasks.DEMO]
    helpers = ("--judge", "none", "--author", "none", "--no-entailment")
    done = command(*demo, "--model", chat_server(cancels_at_once).model, *helpers, "--json", "result.json")
    assert done.exit_code == 0
    assert {"unwanted_change", "policy_breach"} <= set(
        json.loads(Path("result.json").read_text())["summary"]["failure_modes"]
    )


def test_an_old_python_is_told_so(tasks):
    tasks.OLDEST_PYTHON = (4, 0)
    with pytest.raises(SystemExit, match=r"needs Python 4\.0 or later; this is 3\."):
        tasks.main(["test"])


def test_a_missing_venv_module_is_named_with_its_package(tasks, monkeypatch):
    monkeypatch.setitem(sys.modules, "ensurepip", None)
    with pytest.raises(SystemExit, match="python3-venv"):
        tasks.main(["test"])
