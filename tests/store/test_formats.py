"""What every release stored must open whole, and its broken-off runs must go on. formats/keep.py wrote the files."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

import qalab
from qalab.core.codec import encode
from qalab.store.migrations import MIGRATIONS

KEPT = Path(__file__).parent / "formats"
FORMATS = sorted(int(path.stem) for path in KEPT.glob("*.db"))


def holds(found, kept):
    """Later code may add fields, and must lose none."""
    if isinstance(kept, dict):
        if isinstance(kept.get("whole"), list):  # A set, which is written in any order.
            found, kept = (each | {"whole": sorted(each["whole"])} for each in (found, kept))
        return all(key in found and holds(found[key], value) for key, value in kept.items())
    if isinstance(kept, list):
        return len(found) == len(kept) and all(map(holds, found, kept))
    return found == (pytest.approx(kept) if isinstance(kept, float) else kept)


@pytest.fixture(params=FORMATS)
def project(request, write):
    """The user's folder as that format left it, and what qalab then said of it."""
    project = json.loads((KEPT / f"{request.param}.project.json").read_text(encoding="utf-8"))
    documents = json.loads((KEPT / f"{request.param}.json").read_text(encoding="utf-8"))
    for name, text in project["files"].items():
        Path(name).write_text(text, encoding="utf-8")
    Path(".qalab").mkdir()
    shutil.copy(KEPT / f"{request.param}.db", ".qalab/qalab.db")
    return project | {"documents": {kept["run"]["id"]: kept for kept in documents}}


def test_every_earlier_format_is_kept():
    assert set(FORMATS) >= {1, *range(1, len(MIGRATIONS))}


def test_runs_and_result_files_open_whole(project, command):
    documents = project["documents"].values()
    assert {kept["run"]["lab"] for kept in documents} >= {"probe", "improve", "run", "testgen", "calibrate"}
    assert {name for kept in documents for name in kept} >= {"diff", "improvement", "regression", "sections"}
    for kept in documents:
        result = qalab.Result(Path(".qalab"), kept["run"]["id"])
        result.write_json(text := io.StringIO())
        for ruling in kept["gate"]:
            del ruling["reason"]  # Its wording is drawn afresh, not stored.
        if result.conclusion and result.conclusion.outcome == "pass":
            kept["outcome"] = "pass"  # So is this, which the original prompt's failures once decided.
        assert holds(json.loads(text.getvalue()), kept)
        decoded = [{"definition": t.case, "transcript": t.transcript, "verdicts": t.verdicts} for t in result.trials()]
        Path("kept.json").write_text(json.dumps(kept | {"gate": []}))
        assert holds(json.loads(command("report", "kept.json", "--json", "-").stdout), kept)
        assert holds(json.loads(encode(decoded)), [{key: trial[key] for key in decoded[0]} for trial in kept["trials"]])


def test_labels_the_regression_set_and_history_open_whole(project, command):
    ((run_id, labels),) = project["labels"].items()
    assert len(labels) == 3
    assert holds(list(csv.DictReader(io.StringIO(command("labels", run_id).stdout.removeprefix("\ufeff")))), labels)
    assert project["regressions"]["entries"]
    assert holds(json.loads(command("regressions", "list", "--json", "-").stdout), project["regressions"])
    points = json.loads(command("history", "--json", "-").stdout)["runs"]
    facts = ("run", "agent", "lab", "status", "cases", "passed", "failed", "inconclusive", "changed")
    assert holds(points, [{name: point[name] for name in facts} for point in project["history"]["runs"]])


def test_runs_that_broke_off_go_on_and_send_only_what_they_lack(project, command, monkeypatch):
    monkeypatch.delattr("qalab.labs.prompt.probes.generate.write_probes")  # They must come from the store.
    assert {project["documents"][run_id]["run"]["status"] for run_id in project["broken_off"]} == {
        "interrupted",
        "running",
    }
    for run_id, line in project["broken_off"].items():
        Path("calls.txt").write_text("")
        before = project["documents"][run_id]
        after = json.loads(command(*line.split(), "--resume", "--json", "-").stdout)
        assert (after["run"]["id"], after["run"]["status"]) == (run_id, "finished")
        assert 0 < len(before["trials"]) < len(after["trials"]) == before["run"]["planned"]
        earlier = {(trial["case"], trial["variant"]): trial["transcript"] for trial in before["trials"]}
        now = {(trial["case"], trial["variant"]): trial["transcript"] for trial in after["trials"]}
        assert all(holds(now[key], transcript) for key, transcript in earlier.items())
        lacking = sum(len(now[key]["exchanges"]) for key in now.keys() - earlier.keys())
        replay = qalab.Result(Path(".qalab"), after["regression"]["run"]).trials() if "regression" in after else ()
        replayed = sum(len(trial.transcript.exchanges) for trial in replay)
        assert len(Path("calls.txt").read_text().split()) == lacking + replayed
