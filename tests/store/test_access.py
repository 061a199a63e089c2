"""The store is private to its owner, and can be read when it is read-only."""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from qalab.config.settings import Settings
from qalab.runtime.artifacts import place
from qalab.store.database import Store
from tests.store.test_database import SUITE
from tests.store.test_formats import KEPT

HOME = Path(".qalab")


def open_to_others(paths):
    return [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("folder_is_there", [False, True])
def test_nothing_in_a_new_store_is_open_to_others(run, folder_is_there):
    if folder_is_there:
        HOME.mkdir()
    run(SUITE)
    place(SimpleNamespace(settings=Settings({})), "page.png", b"")
    with closing(Store(HOME)) as store:
        store.remember("key", 1)
        names = {path.name for path in HOME.rglob("*")}
        assert names >= {"qalab.db", "qalab.db-wal", "qalab.db-shm", "logs", "page.png"}
        assert open_to_others([HOME, *HOME.rglob("*")]) == ([HOME] if folder_is_there else [])


def test_a_store_of_an_earlier_release_becomes_private(command):
    (HOME / "logs").mkdir(parents=True)
    shutil.copyfile(KEPT / "1.db", HOME / "qalab.db")
    command("history")
    assert open_to_others(HOME.iterdir()) == []


@pytest.fixture
def make_read_only(monkeypatch):
    """Root may write anywhere, so the answer is given for it. Returns what the folder holds."""

    def make():
        access = os.access
        monkeypatch.setattr(
            os, "access", lambda path, mode: not (mode & os.W_OK and ".qalab" in str(path)) and access(path, mode)
        )
        return contents()

    return make


def contents():
    return {path: path.read_bytes() for path in HOME.rglob("*") if path.is_file() and path.name != "qalab.db-shm"}


@pytest.mark.parametrize("kind", ["closed", "being written", "of an earlier release"])
def test_a_read_only_store_is_read_and_left_as_it_is(run, command, make_read_only, kind):
    HOME.mkdir()
    if kind == "of an earlier release":
        shutil.copyfile(KEPT / "1.db", HOME / "qalab.db")
    else:
        run(SUITE)
    with closing(sqlite3.connect(HOME / "qalab.db")) as writer:
        if kind == "being written":  # The last run is then only in the write-ahead log.
            writer.execute("SELECT * FROM runs").fetchall()
            run(SUITE)
        before = make_read_only()
        latest = json.loads(command("report", "latest", "--json", "-").stdout)
        assert latest["trials"]
        points = json.loads(command("history", "--json", "-").stdout)["runs"]
        assert points[-1]["run"] == latest["run"]["id"]
        assert len(points) >= (2 if kind == "being written" else 1)
        assert command("regressions", "list").exit_code == 0
        Path("suite.yaml").write_text(json.dumps(SUITE))
        refused = command("run", "suite.yaml")
        assert (refused.exit_code, "is read-only. QALAB_HOME" in refused.stderr) == (2, True)
        assert contents() == before
