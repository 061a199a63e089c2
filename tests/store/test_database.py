import io
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import qalab
from qalab.core.codec import encode
from qalab.core.errors import StoreError
from qalab.store.database import Store
from qalab.store.migrations import MIGRATIONS

KEPT = Path(__file__).parent / "formats"
SUITE = {"target": "recorded", "cases": [{"response": "1", "checks": ["is_json"]}]}


def holds(found, kept):
    """Later code may add fields, and must lose none."""
    if isinstance(kept, dict):
        if isinstance(kept.get("whole"), list):  # A set, which is written in any order.
            found, kept = (each | {"whole": sorted(each["whole"])} for each in (found, kept))
        return all(key in found and holds(found[key], value) for key, value in kept.items())
    if isinstance(kept, list):
        return len(found) == len(kept) and all(map(holds, found, kept))
    return found == (pytest.approx(kept) if isinstance(kept, float) else kept)


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_store_of_every_format_opens_whole(version, command):
    """With a new migration, run formats/keep.py."""
    shutil.copy(KEPT / f"{version}.db", "qalab.db")
    documents = json.loads((KEPT / f"{version}.json").read_text(encoding="utf-8"))
    assert {kept["run"]["lab"] for kept in documents} >= {"probe", "run", "testgen"}
    for kept in documents:
        result = qalab.Result(Path(), kept["run"]["id"])
        result.write_json(text := io.StringIO())
        for ruling in kept["gate"]:
            del ruling["reason"]  # Its wording is drawn afresh, not stored.
        assert holds(json.loads(text.getvalue()), kept)
        decoded = [{"definition": t.case, "transcript": t.transcript, "verdicts": t.verdicts} for t in result.trials()]
        Path("kept.json").write_text(json.dumps(kept | {"gate": []}))
        assert holds(json.loads(command("report", "kept.json", "--json", "-").stdout), kept)
        assert holds(json.loads(encode(decoded)), [{key: trial[key] for key in decoded[0]} for trial in kept["trials"]])


def test_a_newer_format_is_refused_and_left_alone(run, command):
    run(SUITE)
    with closing(sqlite3.connect(".qalab/qalab.db")) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = Path(".qalab/qalab.db").read_bytes()
    done = command("run", "suite.yaml")
    assert done.exit_code == 2
    assert "Upgrade qalab" in done.stderr
    assert Path(".qalab/qalab.db").read_bytes() == before


@pytest.mark.parametrize("name", [".qalab", ".qalab/qalab.db"])
def test_a_file_in_the_stores_place_is_bad_configuration(run, write, name):
    write(name, "This is not a database, and must not be written over.")
    with pytest.raises(qalab.ConfigError, match=r"cannot open the store.*QALAB_HOME"):
        run(SUITE)


def test_first_runs_at_the_same_time_share_one_store(write):
    suites = [write(f"{n}.yaml", SUITE | {"cases": SUITE["cases"] * n}) for n in range(1, 7)]
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda suite: qalab.run(suite, progress=False), suites))
    assert [result.summary.passed for result in results] == [1, 2, 3, 4, 5, 6]


def test_remembered_values_outlast_the_connection(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.remember("exam", {"passed": False})
    with closing(Store(tmp_path)) as store:
        assert (store.recall("exam"), store.recall("other")) == ({"passed": False}, None)
        with pytest.raises(StoreError, match="holds no run 'absent'"):
            store.load_run("absent")
