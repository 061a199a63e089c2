import sqlite3
from contextlib import closing

import pytest

from qalab.store.migrations import Migration, migrate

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
