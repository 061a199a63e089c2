"""The process ends, with its report, whatever an agent does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

STUCK = {
    "blocking its loop": ("async def", "time.sleep(9999)"),
    "in its loop's threads": ("async def", "await asyncio.to_thread(time.sleep, 9999)"),
    "in a pool of its own": ("def", "ThreadPoolExecutor().submit(time.sleep, 9999).result()"),
}


@pytest.mark.parametrize(("keyword", "stuck"), STUCK.values(), ids=STUCK)
def test_an_agent_that_is_stuck_for_ever_costs_one_trial(write, cli, keyword, stuck):
    imports = "import asyncio, time\nfrom concurrent.futures import ThreadPoolExecutor\n"
    write("agent.py", f"{imports}{keyword} reply(text):\n    if text == 'b':\n        {stuck}\n    return text")
    cases = [{"input": text, "expected": text} for text in "abc"]
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "checks": ["equals"], "cases": cases})
    done = cli("run", "s.yaml", "--timeout", 1, "--concurrency", 1, "--json", "-")
    assert done.returncode == 3
    assert [trial["outcome"] for trial in json.loads(done.stdout)["trials"]] == ["pass", "inconclusive", "pass"]


def test_sigterm_is_taken_as_ctrl_c(write):
    write("agent.py", "import time\ndef reply(text):\n    print('called', flush=True)\n    time.sleep(9999)")
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    command = [sys.executable, "-m", "qalab", "run", "s.yaml", "--json", "r.json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert "called\n" in process.stderr
        process.terminate()
        assert process.wait(60) == 130
    assert json.loads(Path("r.json").read_text())["run"]["status"] == "interrupted"
