import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from qalab.store.database import Store
from qalab.store.migrations import MIGRATIONS, Migration, migrate

FIRST = Migration("table", ("CREATE TABLE steps (name)", "INSERT INTO steps VALUES ('first')"))
SECOND = Migration("second", ("INSERT INTO steps VALUES ('second')",))
THIRD = Migration("third", ("INSERT INTO steps VALUES ('third')",))


@pytest.fixture
def connection():
    with closing(sqlite3.connect("store.db", isolation_level=None)) as connection:
        yield connection


def state(connection):
    steps = [name for (name,) in connection.execute("SELECT name FROM steps")]
    return connection.execute("PRAGMA user_version").fetchone()[0], steps


def test_migrations_apply_in_order_and_once(connection):
    for known in ([FIRST], [FIRST, SECOND, THIRD], [FIRST, SECOND, THIRD]):
        migrate(connection, known)
    assert state(connection) == (3, ["first", "second", "third"])


def test_a_migration_that_fails_leaves_the_store_as_it_was(connection):
    migrate(connection, [FIRST])
    with pytest.raises(sqlite3.OperationalError):
        migrate(connection, [FIRST, SECOND, Migration("broken", ("DROP TABLE steps", "NOT SQL"))])
    assert state(connection) == (1, ["first"])


def test_a_runs_state_leaves_the_cache_and_the_caches_stay():
    of_runs = {f"{name}:run-1": name for name in ("diff", "sections", "choice", "probes", "held out", "batches", "job")}
    others = {"judge:abc": "verdict", "0f3a": "exam", "phoenix:problem": "down"}
    ends = {"phoenix:end:waiting": 5, "phoenix:end:sent": 4}
    with closing(sqlite3.connect("qalab.db", isolation_level=None)) as connection:
        migrate(connection, MIGRATIONS[:1])
        for key, value in (of_runs | others | ends | {"choice of:run-1-first": "winner"}).items():
            connection.execute("INSERT INTO cache VALUES (?, ?)", (key, json.dumps(value)))
        connection.execute("INSERT INTO outbox (body) VALUES (?)", ('{"trace_id": "waiting", "run": "run-1"}',))
    with closing(Store(Path())) as store:
        assert all(store.state("run-1", name) == name for name in of_runs.values())
        assert store.state("run-1-first", "rewrite") == "winner"
        assert store.state("run-1", "phoenix:end:waiting") == 5
        assert {key: store.recall(key) for (key,) in store.read("SELECT key FROM cache", ())} == others
