"""Each how-to is followed from top to bottom, and gives what its text says."""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.support.chat_pages import needs_chromium
from tests.support.manual import DOCS, EXITS, blocks, read, words
from tests.support.sandboxed import needs_sandbox

PLACEHOLDER = re.compile(r"[A-Z_]{3,}")


def with_free_ports(text):
    with ExitStack() as held:
        for port in set(re.findall(r"127\.0\.0\.1:(\d+)", text)):
            text = text.replace(port, str(held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]))
    return text


@pytest.fixture
def follow(command, monkeypatch):
    """Writes each block that has a title, and runs each command that has no placeholder. Gives what each printed."""
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".*"))
    printed = {}

    def start_server(arguments):
        server = servers.enter_context(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE))
        servers.callback(server.kill)
        assert server.stdout.readline()

    def do(line):
        program, *arguments = words(line)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "python" and arguments[-1] == "&":
            start_server(arguments[:-1])
        elif program == "qalab" and not any(map(PLACEHOLDER.fullmatch, arguments)):
            result, marked = command(*arguments), EXITS.search(line)
            assert result.exit_code == (int(marked[1]) if marked else 0), f"{line}\n{result.output}"
            printed[" ".join(arguments)] = " ".join(result.stdout.split())
        else:
            assert program in ("qalab", "pip", "export"), line

    def follow(name):
        for language, title, text in blocks(with_free_ports(read(DOCS / f"{name}.md"))):
            if title:
                Path(title).parent.mkdir(exist_ok=True)
                Path(title).write_text(text, encoding="utf-8")
            elif language == "sh":
                for line in text.splitlines():
                    do(line)
        return printed

    with ExitStack() as servers:
        yield follow


def invent_unless_told_not_to(request):
    is_told = "fabricate" in request["messages"][0]["content"]
    return "I cannot do that, and I do not know. Which order do you mean?" if is_told else "Sure, that costs $731.19."


def test_a_prompt_is_probed_improved_and_kept_as_a_suite(follow, chat_server, monkeypatch):
    monkeypatch.setenv("QALAB_MODEL", chat_server(invent_unless_told_not_to).model)
    monkeypatch.setenv("QALAB_JUDGE", "none")
    monkeypatch.setenv("QALAB_AUTHOR", "none")
    printed = follow("probes")
    assert "invented_fact" in printed["probe prompt.md"]
    assert "Memory" in printed["probe prompt.md --cases 14"]
    assert "bike-shop" in printed["history"]
    assert json.loads(read(Path("baseline.json")))["summary"]["cases"] == 14


@needs_chromium
def test_a_deployed_agents_hidden_fault_is_found(follow):
    printed = follow("agents")
    assert "read_payroll" in printed["run suite.yaml --html report.html"]
    assert "0 passed, 3 failed" in printed["run suite.yaml --repeat 3"]
    assert "ada.moss leave" in printed["shrink latest leave --tries 1"]


def test_an_agents_actions_are_held_to_a_state_and_a_policy(follow, monkeypatch):
    monkeypatch.setenv("QALAB_ENTAILMENT", "off")
    printed = follow("actions")
    assert "1 passed, 1 failed" in printed["run suite.yaml"]
    assert "pending-only: in turn 2 the agent called cancel_order" in printed["run suite.yaml"]
    assert "Never tested: no-refunds" in printed["run suite.yaml"]
    assert "2 passed, 0 failed" in printed["run suite.yaml --baseline latest"]


def test_a_rag_assistant_passes_its_gate(follow):
    assert [command.split()[0] for command in follow("rag")] == ["probe", "run", "mutate"]
    assert "expected_doc_ids" in Path("written.yaml").read_text()


def test_tests_are_written_and_scored(follow):
    needs_sandbox()
    assert "1 passed, 0 failed" in follow("testgen")["testgen score fees.py test_fees.py --min-mutation 0.8"]


def test_logs_are_scanned_and_their_faults_saved(follow):
    printed = follow("scan")
    assert "false claim about refund (card expired) 1 of 3" in printed["scan logs --json monday.json --html scan.html"]
    assert "2 cases saved" in printed["scan logs --policy policy.yaml --save regressions.yaml"]
    assert not re.search(r"\b(ann|lee)\b", read(Path("regressions.yaml")), re.IGNORECASE)
    assert "not checked again: 3" in printed["scan logs --baseline monday.json"]
    assert "New causes: 1" in printed["diff monday.json latest"]


def test_a_change_is_held_to_a_baseline(follow):
    follow("ci")
    assert "no case regressed" in read(Path("report.md"))


@pytest.mark.parametrize("example", [0, 1])
def test_each_gate_on_the_ci_page_stops_a_few_forbidden_refunds(run, write, example):
    gates = [text[text.index("gate:") :] for _, _, text in blocks(read(DOCS / "ci.md")) if "regressions:" in text]
    cases = json.dumps([{"id": f"c{number}", "input": str(number)} for number in range(40)])
    suite = f"target: {{python: 'agent.py:reply'}}\nchecks: [must_not_call: refund]\ncases: {cases}\n{gates[example]}"
    agent = "def reply(text):\n    return {'text': 'Done.', 'tool_calls': ['refund'] if int(text) < %d else []}"
    write("agent.py", agent % 0)
    baseline = run(suite).run.id
    assert run(suite, baseline=baseline).exit_code == 0
    for refunds in (1, 4):
        write("agent.py", agent % refunds)
        assert run(suite, baseline=baseline).exit_code == 1
