"""A run knows the code that it ran, and resuming, pooling and history notice when that changes."""

import json
import sys

import pytest

import qalab

FILES = {
    "agent.py": "import wording\ndef reply(text): return wording.FEE",
    "wording.py": "FEE = 'A wire costs $15.'",
    "check.py": "import rule\ndef holds(reply): return rule.VERDICT",
    "rule.py": "VERDICT = True",
    "kb/wires.md": "A wire costs $15.",
}
SUITE = {
    "target": {"python": "agent.py:reply"},
    "knowledge_base": "kb",
    "checks": [{"python": "check.py:holds"}],
    "cases": [{"input": "a"}, {"input": "b"}],
}
EDITS = {
    "agent.py": ("def reply(text): return 'No.'", "agent"),
    "wording.py": ("FEE = 'Free.'", "agent"),
    "kb/wires.md": ("A wire costs $25.", "knowledge base"),
    "check.py": ("def holds(reply): return False", "checks"),
    "rule.py": ("VERDICT = False", "checks"),
}


@pytest.fixture(autouse=True)
def _project(write):
    for name, text in FILES.items():
        write(name, text)
    yield
    for name in ("wording", "rule"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("name", "words"), [("agent.py", "agent.py"), ("wording.py", "wording.py"), ("kb/wires.md", "knowledge base")]
)
def test_replies_of_other_code_are_not_taken_up(run, write, name, words):
    run(SUITE, max_calls=1)
    write(name, EDITS[name][0])
    with pytest.raises(qalab.ConfigError, match=f"{words} has changed since the run"):
        run(SUITE, resume=True)
    write(name, FILES[name])
    assert run(SUITE, resume=True).summary.passed == 2


@pytest.mark.parametrize("name", ["check.py", "rule.py"])
def test_stored_replies_are_graded_by_the_checks_as_they_are_now(run, write, name):
    run(SUITE, max_calls=1)
    write(name, EDITS[name][0])
    resumed = run(SUITE, resume=True, max_calls=1)
    assert resumed.summary.failed == 2
    assert any(name in note for note in resumed.run.notes)


def test_a_setting_that_bears_on_verdicts_counts_too(run, write):
    write("agent.py", "import time\ndef reply(text): time.sleep(5)")
    assert run(SUITE, timeout=0.05).summary.inconclusive == 2
    assert run(SUITE | {"timeouts_fail": True}, resume=True).summary.failed == 2


@pytest.mark.parametrize("name", EDITS)
def test_pooling_refuses_and_history_marks_a_change(run, write, command, name):
    first, same = run(SUITE), run(SUITE)
    write(name, EDITS[name][0])
    other = run(SUITE)
    assert command("report", first.run.id, same.run.id).exit_code == 0
    refused = command("report", first.run.id, other.run.id)
    assert (refused.exit_code, "no repeats" in refused.stderr) == (2, True)
    points = json.loads(command("history", "--json", "-").stdout)["runs"]
    assert [point["changed"] for point in points] == [[], [], [EDITS[name][1]]]


def test_a_regrade_has_the_agent_that_gave_its_replies(run, write, command):
    first = run(SUITE)
    for name in ("agent.py", "check.py"):
        write(name, EDITS[name][0])
    code = json.loads(command("regrade", "latest", "--json", "-").stdout)["run"]["code"]
    assert code["agent"] == first.run.code.agent
    assert code["checks"]["check.py"] != first.run.code.checks["check.py"]


def test_what_a_command_reads_counts_and_what_it_writes_does_not(run, write):
    write("bot.py", "import sys\nopen(sys.argv[1], 'a').write('x')\nprint(open(sys.argv[2]).read())")
    write("calls.log", "")
    write("answer.txt", "Yes.")
    suite = SUITE | {"target": {"command": [sys.executable, "bot.py", "calls.log", "answer.txt"]}}
    run(suite, max_calls=1)
    assert run(suite, resume=True).summary.passed == 2
    write("answer.txt", "No.")
    with pytest.raises(qalab.ConfigError, match=r"answer\.txt has changed"):
        run(suite, resume=True)
