import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import qalab
from qalab.core.errors import StoreError
from qalab.store.database import Store

SUITE = {"target": "recorded", "cases": [{"response": "1", "checks": ["is_json"]}]}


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


def test_removing_a_run_removes_its_state_and_no_other(run):
    gone, kept = run(SUITE), run(SUITE)
    with closing(Store(gone.home)) as store:
        for result in (gone, kept):
            store.save_state(result.run.id, "choice", ["a"])
        store.remove_run(gone.run.id)
        assert {run_id for (run_id,) in store.read("SELECT run FROM run_state", ())} == {kept.run.id}
        assert list(store.read("SELECT count(*) FROM trials", ())) == [(1,)]
