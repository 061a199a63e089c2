"""What a lab says of its runs, and what is made of records from before it said so."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from msgspec import to_builtins

import qalab
from benchmarks.simulated_agent import PROMPT, Agent, simulating
from qalab.reports.advice import next_steps
from qalab.reports.html_overview import overview
from qalab.store.database import Store
from tests.store.test_database import KEPT

SUITE = {"target": "recorded", "cases": [{"response": "The fee is $15.", "checks": [{"contains": "$15"}]}]}


def test_the_kept_probe_still_gets_a_probes_report():
    shutil.copy(KEPT / "1.db", "qalab.db")
    runs = [kept["run"] for kept in json.loads((KEPT / "1.json").read_text(encoding="utf-8"))]
    results = {run["lab"]: qalab.Result(Path(), run["id"]) for run in runs}
    advised = {lab for lab, result in results.items() if any("--cases 100" in step for step in next_steps(result))}
    assert advised == {"probe"}
    assert results["probe"].summary.tags
    assert overview(results["probe"], only_comparison=False)["tags"]["rows"] == []
    assert {lab for lab, result in results.items() if result.run.traits.blames_agent} == {"probe", "run"}


def test_early_records_read_as_todays_labs_write_them(command, write):
    with simulating(Agent(lambda prompt, category: 0.5, 0)) as aimed:
        qalab.probe(PROMPT, **aimed)
        improved = qalab.improve(PROMPT, cases=14, **aimed)
    command("mutate", write("suite.yaml", SUITE))
    command("calibrate", write("labels.csv", "input,response,label\nA?,1,pass\n"), "--check", "is_json")

    def read():
        with closing(Store(improved.home)) as store:
            runs = [store.load_run(run_id) for (run_id,) in store.read("SELECT id FROM runs", ())]
            return runs, store.sections(improved.run.id), command("history", "--json", "-").stdout

    today = read()
    assert {run.lab for run in today[0]} == {"probe", "improve", "run", "mutate", "calibrate"}
    assert [point["lab"] for point in json.loads(today[2])["runs"]] == ["probe", "improve", "run"]
    early = [{key: part for key, part in each.items() if key != "conclusion"} for each in to_builtins(today[1])]
    with closing(sqlite3.connect(improved.home / "qalab.db", isolation_level=None)) as connection:
        connection.execute("UPDATE runs SET body = json_remove(body, '$.traits')")
        connection.execute("UPDATE memos SET body = json_remove(body, '$.has_trend')")
        connection.execute(
            "UPDATE cache SET value = ? WHERE key = ?", (json.dumps(early), f"sections:{improved.run.id}")
        )
    assert read() == today
    assert improved.conclusion.reason == improved.improvement["reason"]
