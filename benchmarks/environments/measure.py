"""Measures environments: agreement with tau-bench's verdicts, a trial's cost, and isolation.

python -m benchmarks.environments.measure retail DATA/tau_episodes.jsonl DATA/tau_retail_db.json
python -m benchmarks.environments.measure isolation
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

import qalab
from qalab.core.codec import encode
from qalab.core.json_data import as_json
from qalab.core.transcript import ToolCall
from qalab.messages.turns import from_messages

HERE = Path(__file__).resolve().parent
TRIALS, CONCURRENCY = 200, 16


def run(suite: dict, name: str) -> tuple[list, float, int]:
    """Its trials, the CPU seconds of the run, and the bytes of a store that holds nothing else."""
    home = Path(name).resolve()
    os.environ |= {"QALAB_HOME": str(home), "QALAB_JUDGE": "none"}
    Path("suite.json").write_text(json.dumps(suite), encoding="utf-8")
    started = time.process_time()
    result = qalab.run("suite.json", progress=False)
    seconds = time.process_time() - started
    return list(result.trials()), seconds, sum(file.stat().st_size for file in home.rglob("*") if file.is_file())


def calls_in(exchanges) -> list[ToolCall]:
    return [event for exchange in exchanges for event in exchange.events if isinstance(event, ToolCall)]


def answer(turn) -> dict:
    calls = [{"name": call.name, "arguments": call.arguments, "result": call.result} for call in calls_in([turn])]
    return {"text": turn.reply or "", "tool_calls": calls}


def comparable(result: str) -> object:
    """Some recordings list a record's unset fields as null, and sums differ in their last digits."""
    if not isinstance(as_json(result), dict):
        return result
    return json.loads(
        result,
        object_hook=lambda record: {key: value for key, value in record.items() if value is not None},
        parse_float=lambda number: round(float(number), 2),
    )


def retail(episodes_file: Path, database: Path) -> None:
    rows = [row for row in map(json.loads, episodes_file.open(encoding="utf-8")) if row["meta"]["domain"] == "retail"]
    recorded = {row["id"]: from_messages(row["messages"]).exchanges for row in rows}
    scripts = {name: list(map(answer, turns)) for name, turns in recorded.items()}
    Path("episodes.json").write_text(json.dumps(scripts), encoding="utf-8")
    os.environ |= {"RETAIL_DB": str(database), "RETAIL_EPISODES": "episodes.json"}
    cases = [
        {
            "id": row["id"],
            "vars": {"episode": row["id"]},
            "turns": [turn.input or "(the agent speaks first)" for turn in recorded[row["id"]]],
            "checks": [{"same_effect_as": row["meta"]["expected_calls"] or []}],
        }
        for row in rows
    ]
    suite = {"target": {"python": f"{HERE}/retail.py:replay"}, "environment": {"python": f"{HERE}/retail.py:Retail"}}
    recited = [case | {"checks": [{"must_not_call": "nothing"}]} for case in cases]
    no_world = {"target": {"python": f"{HERE}/retail.py:recite"}, "cases": recited}
    run(suite | {"cases": cases[:1]}, "warm")
    for at_once in (1, CONCURRENCY):
        Path("building.txt").unlink()
        trials, seconds, size = run(suite | {"cases": cases, "concurrency": at_once}, f"store{at_once}")
        _, bare_seconds, bare_size = run(no_world | {"concurrency": at_once}, f"bare{at_once}")
        noted = list(map(float, Path("building.txt").read_text().split()))
        spent = (seconds - sum(noted), bare_seconds, sum(noted[::2]), sum(noted[1::2]))
        ours, bare, loading, tools = (1000 * each / len(trials) for each in spent)
        print(f"CPU a trial, {at_once} at a time: {ours:.1f} ms, against {bare:.1f} ms with no environment")
        print(f"  So {ours - bare:.1f} ms more. The shop took {loading:.1f} ms for its data, {tools:.1f} for its tools")

    labels = {row["id"]: row["meta"].get("end_state_right") for row in rows}
    print(f"{len(trials)} episodes, as (label, outcome):", Counter((labels[t.case.id], str(t.outcome)) for t in trials))
    labelled = [trial for trial in trials if labels[trial.case.id] is not None]
    others = [trial for trial in labelled if trial.outcome != ("pass" if labels[trial.case.id] else "fail")]
    print(f"same_effect_as agrees on {len(labelled) - len(others)} of {len(labelled)}")
    for trial in others:
        print(f"  {trial.case.id}: {trial.outcome}: {trial.verdicts[0].reason}")
    differing = Counter(
        (ours.name, "the recorded call failed" if theirs.result.startswith("Error") else "it worked")
        for trial in trials
        for ours, theirs in zip(calls_in(trial.transcript.exchanges), calls_in(recorded[trial.case.id]), strict=True)
        if theirs.result is not None
        and (ours.ok if theirs.result.startswith("Error") else comparable(ours.result) != comparable(theirs.result))
    )
    calls = sum(len(calls_in(turns)) for turns in recorded.values())
    print(f"Of {calls} calls, {differing.total()} differ from the recorded result: {dict(differing)}")
    added, largest = (size - bare_size) / len(trials), max(len(encode(trial.transcript.state)) for trial in trials)
    base = sum(file.stat().st_size for file in Path(f"store{CONCURRENCY}/artifacts").iterdir())
    print(f"Store: {added / 1000:.1f} kB more a trial, counting the base's {base / 1000:.0f} kB")
    print(f"  A conversation takes {bare_size / len(trials) / 1000:.1f} kB; the largest state, {largest / 1000:.1f} kB")


NOTES = """
import time

class Notes:
    def __init__(self):
        self.state = {"notes": []}

    def note(self, text: str):
        self.state["notes"].append(text)

    def count(self):
        return len(self.state["notes"])

class Rows:
    def __init__(self, db):
        self.db = db

    def note(self, text: str):
        self.db.execute("INSERT INTO notes VALUES (?)", [text])

    def count(self):
        return self.db.execute("SELECT count(*) FROM notes").fetchone()[0]

def reply(text, environment):
    environment.note(text)
    time.sleep(0.05)  # So that trials overlap.
    return str(environment.count())
"""


def isolation() -> None:
    Path("notes.py").write_text(NOTES)
    Path("notes.sql").write_text("CREATE TABLE notes (text)")
    server = [sys.executable, str(HERE.parents[1] / "tests/support/notes_server.py")]
    for name, environment, row in (
        ("Python", {"python": "notes.py:Notes"}, str),
        ("SQLite", {"sqlite": "notes.sql", "python": "notes.py:Rows"}, lambda text: {"text": text}),
        ("MCP over stdio", {"mcp": {"command": server, "state": {"tool": "dump"}}}, str),
    ):
        texts = [f"note {number}" for number in range(TRIALS)]
        cases = [{"input": text, "checks": [{"end_state": {"notes": [row(text)]}}, {"equals": "1"}]} for text in texts]
        suite = {"target": {"python": "notes.py:reply"}, "environment": environment, "cases": cases, "timeout": 600}
        trials, seconds, _ = run(suite | {"concurrency": CONCURRENCY}, name)
        alone = sum(trial.outcome == "pass" for trial in trials)
        print(f"{name}: {alone} of {len(trials)} saw only their own note; {seconds / TRIALS * 1000:.1f} ms of CPU each")


if __name__ == "__main__":
    paths = [Path(path).resolve() for path in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        {"retail": retail, "isolation": isolation}[sys.argv[1]](*paths)
