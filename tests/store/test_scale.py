import json
import resource
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import qalab
from qalab.suites import spool


def test_replies_are_not_held_in_memory(write):
    write("agent.py", "def reply(text): return text + 'x' * 100_000")
    write("cases.jsonl", "\n".join(json.dumps({"input": str(number)}) for number in range(300)))
    path = write(
        "s.yaml", {"target": {"python": "agent.py:reply"}, "checks": [{"contains": "x"}], "cases": "cases.jsonl"}
    )
    qalab.run(path, ids=["*1"], progress=False)  # Imports are not what is measured.
    tracemalloc.start()
    try:
        result = qalab.run(path, progress=False, concurrency=4)
        result.write_json("result.json")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.summary.passed == 300
    assert peak < 300 * 100_000 / 5


def test_cases_past_the_memory_limit_come_back_whole_and_in_order(load, write, monkeypatch):
    write("cases.jsonl", "\n".join(json.dumps({"response": f"é{number}", "n": number}) for number in range(50)))
    suite = {"target": "recorded", "checks": ["is_json"], "cases": "cases.jsonl"}
    in_memory = list(load(suite).cases)
    monkeypatch.setattr(spool, "KEPT_IN_MEMORY", 5000)
    monkeypatch.setattr(spool, "BATCH", 8000)
    cases = load(suite).cases
    assert len(cases) == 50
    assert list(zip(cases, cases, strict=True)) == list(zip(in_memory, in_memory, strict=True))


def test_two_processes_write_to_one_store_at_once(fault_server, write):
    server = fault_server()
    commands = [
        [sys.executable, "-m", "qalab", "run", write(f"{n}.json", server.suite(n)), "--json", f"{n}.out"]
        for n in (400, 500)
    ]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in processes] == [0, 0]
    with closing(sqlite3.connect(".qalab/qalab.db")) as store:
        assert sorted(count for (count,) in store.execute("SELECT count(*) FROM trials GROUP BY run")) == [400, 500]


def test_a_full_disk_gives_one_clear_error_and_the_run_can_be_resumed(fault_server, write):
    server = fault_server()
    path = write("s.json", server.suite(400))
    done = subprocess.run(
        [sys.executable, "-m", "qalab", "run", path],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)),
    )
    assert (done.returncode, done.stderr.count("error:"), "Traceback" in done.stderr) == (3, 1, False)
    assert "cannot write to the store" in done.stderr
    with closing(sqlite3.connect(".qalab/qalab.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        (kept,) = store.execute("SELECT count(*) FROM trials").fetchone()
    assert 0 < kept < 400
    assert qalab.run(path, resume=True, progress=False).summary.passed == 400
    assert server.stats()["prompts_ok_more_than_once"] <= 16
