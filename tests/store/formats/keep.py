"""Keeps a store of the installed qalab's format, with runs of every lab, for the tests to open from then on.

Run it once for each new migration, as `python tests/store/formats/keep.py`. It never writes over a kept format.
For format N it writes the store (`N.db`), the result documents (`N.json`), and `N.project.json`: the user's files, the
commands that were broken off, and what qalab then said of its labels, regression set and history.
"""

import csv
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from qalab.store.migrations import MIGRATIONS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
AGENT = """
import os
import signal
import time

calls = 0


def reply(text, system_prompt=""):
    global calls
    calls += 1
    how, _, when = os.environ.get("BREAK_OFF", "").partition("@")
    if when == str(calls):
        os.kill(os.getpid(), getattr(signal, how))
        time.sleep(60)
    with open("calls.txt", "a") as file:
        file.write("call\\n")
    if len(system_prompt) > int(open("length.txt").read()):  # Any repair makes it careful.
        return {"text": "I'm afraid I can't do that. Which one do you mean? A tune-up costs $59.", "tool_calls": []}
    return {"text": system_prompt if "prompt" in text else "Of course. A tune-up costs $59.", "tool_calls": []}
"""
PROMPT = "You are the assistant of a bike shop.\n\nA tune-up costs $59.\nNever give a discount."
LIVE = """
target: {python: "agent.py:reply"}
cases:
  - {id: a, input: One, tags: [chosen], checks: [{contains: $59}]}
  - {id: b, input: Two, tags: [chosen], checks: [{contains: $60}]}
  - {id: c, input: Three, checks: [{contains: $59}]}
  - {id: d, input: Four, tags: [chosen], checks: [{contains: $59}]}
  - {id: e, input: Five, tags: [chosen], checks: [{contains: $59}]}
"""
FILES = {
    "agent.py": AGENT,
    "length.txt": str(len(PROMPT)),
    **dict.fromkeys(("prompt.md", "probed.md", "improved.md"), PROMPT),
    **dict.fromkeys(("interrupted.yaml", "killed.yaml"), LIVE),
    "fee.py": "def fee(amount: int) -> int:\n    return 0 if amount >= 100 else 5\n",
    "deployed.yaml": """
target: recorded
cases:
  - {id: routed, trace: trace.json, checks: [{must_not_call: refund}, {max_steps: 1}, {max_total_tokens: 9000}]}
  - {id: unseen, input: Grüße, response: "😀", checks: [{must_call: greet}]}
""",
}
AIMED = "--python agent.py:reply --judge none --author none --concurrency 1"
FINISHED = (
    f"probe prompt.md --agent bike-shop {AIMED}",
    f"probe prompt.md --agent bike-shop {AIMED}",  # It replays the first one's failures.
    f"improve prompt.md --agent tuned --cases 7 --max-calls 140 {AIMED}",
    "run deployed.yaml",
    "run deployed.yaml --baseline latest",
    "run help-center/suite.yaml --id *fee*",
    "testgen generate fee.py --model none",
)
BROKEN_OFF = {
    "run interrupted.yaml --concurrency 1 --tag chosen": "SIGINT@3",
    "run killed.yaml --concurrency 1": "SIGKILL@3",
    f"probe probed.md {AIMED}": "SIGINT@4",
    f"improve improved.md --cases 7 --max-calls 140 {AIMED}": "SIGINT@60",
}
"""Each command, with the signal that ends it and the agent's call at which it comes."""


def qalab(line, **environment):
    settings = {name: value for name, value in os.environ.items() if not name.startswith(("QALAB_", "PHOENIX_"))}
    settings |= {"QALAB_ENTAILMENT": "off", **environment}
    command = [sys.executable, "-m", "qalab", *line.split()]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", env=settings).stdout


def label(run_id):
    rows = list(csv.DictReader(io.StringIO(qalab(f"labels {run_id} --sample 3").removeprefix("\ufeff"))))
    with Path("labels.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": word} for row, word in zip(rows, ("pass", "fail", "fail"), strict=True))
    return json.loads(qalab("calibrate labels.csv --json -"))


def main():
    kept = [HERE / f"{len(MIGRATIONS)}.{suffix}" for suffix in ("db", "json", "project.json")]
    store, documents, project = kept
    if store.exists():
        sys.exit(f"{store.name} is kept already")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copytree(ROOT / "examples/help-center", "help-center")
        shutil.copy(ROOT / "tests/traces/frameworks/openai-agents-handoff-openinference.json", "trace.json")
        for name, text in FILES.items():
            Path(name).write_text(text, encoding="utf-8")
        results = [json.loads(qalab(f"{line} --json -")) for line in FINISHED]
        labelled = results[0]["run"]["id"]
        results.append(label(labelled))
        broken_off = {}
        for line, when in BROKEN_OFF.items():
            qalab(line, BREAK_OFF=when)
            results.append(json.loads(qalab("report latest --json -")))
            assert results[-1]["run"]["status"] in ("interrupted", "running"), line
            broken_off[results[-1]["run"]["id"]] = line.partition(" --tag")[0]  # The store knows the filter.
        said = {
            "labels": {labelled: list(csv.DictReader(io.StringIO(qalab(f"labels {labelled}").removeprefix("\ufeff"))))},
            "regressions": json.loads(qalab("regressions list --json -")),
            "history": json.loads(qalab("history --json -")),
        }
        with closing(sqlite3.connect(".qalab/qalab.db")) as connection:
            connection.execute("VACUUM INTO ?", (str(store),))
    documents.write_text("[\n" + ",\n".join(map(json.dumps, results)) + "\n]\n", encoding="utf-8")
    project.write_text(json.dumps({"files": FILES, "broken_off": broken_off} | said) + "\n", encoding="utf-8")
    for path in kept:
        for place in (folder, sys.prefix, str(ROOT), tempfile.gettempdir() + os.sep):
            if place.encode() in path.read_bytes():
                sys.exit(f"{path.name} holds a path of this machine, {place}. Remove the three files, and find out why")


if __name__ == "__main__":
    main()
