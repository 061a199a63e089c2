"""A committed baseline changes only where a result does."""

from pathlib import Path

import pytest

AGENT = """
import random

def reply(text):
    said = "no" if text in %r else "ok"
    return {"text": f"{said} {random.random()}", "usage": {"total_tokens": random.randrange(1, 99)}}
"""
SUITE = {
    "target": {"python": "agent.py:reply"},
    "checks": [{"contains": "ok"}, {"max_latency_ms": 60_000}, {"max_total_tokens": 500}],
    "cases": [{"id": f"c{number}", "turns": ["Hi", str(number)]} for number in range(8)],
    "gate": {"regressions": "any"},
}
RENEW = ("run", "suite.yaml", "--baseline", "baseline.json", "--save-baseline", "baseline.json")


def lines():
    return Path("baseline.json").read_text(encoding="utf-8").splitlines()


@pytest.fixture
def first(write, command):
    write("suite.yaml", SUITE)
    write("agent.py", AGENT % ["0"])
    command("run", "suite.yaml", "--save-baseline", "baseline.json")
    return lines()


@pytest.mark.parametrize(("failing", "changed", "status"), [(["0"], [0], 0), (["0", "3"], [0, 4], 1)])
def test_only_the_first_line_and_the_changed_results_differ(first, write, command, failing, changed, status):
    write("agent.py", AGENT % failing)
    assert command(*RENEW).exit_code == status
    assert [number for number, (old, new) in enumerate(zip(first, lines(), strict=True)) if old != new] == changed


def test_it_opens_in_every_report(first, command):
    done = command("report", "baseline.json", "--html", "a", "--markdown", "b", "--junit", "c", "--csv", "d")
    assert "7 passed, 1 failed" in done.stdout
    assert command("diff", "baseline.json", "latest").exit_code == 0


@pytest.mark.parametrize(("more", "status"), [(("--id", "c1"), 2), (("--max-calls", 3), 3)])
def test_an_incomplete_run_does_not_replace_it(first, command, more, status):
    assert command("run", "suite.yaml", "--save-baseline", "baseline.json", *more).exit_code == status
    assert lines() == first


def test_a_whole_result_of_a_steady_agent_differs_only_in_its_first_line_and_keeps_its_times(write, cli, command):
    write("suite.yaml", SUITE | {"checks": [{"contains": "ok"}]})
    write("agent.py", "def reply(text): return {'text': 'ok', 'tool_calls': []}")
    files = []
    for seed in "12":
        cli("run", "suite.yaml", "--json", "baseline.json", PYTHONHASHSEED=seed)
        files.append(lines())
    assert files[0][1:] == files[1][1:]
    command("report", "latest", "--csv", "stored.csv")
    command("report", "baseline.json", "--csv", "read.csv")
    assert Path("read.csv").read_bytes() == Path("stored.csv").read_bytes()
