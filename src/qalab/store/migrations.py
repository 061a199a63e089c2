"""The store's schema, as migrations in order. A released migration is never edited: add another."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from msgspec import Struct

from qalab.core.errors import StoreError


class Migration(Struct, frozen=True):
    name: str
    statements: tuple[str, ...]


MIGRATIONS = (
    Migration(
        "runs, trials, the cache, memory, labels and what waits for Phoenix",
        (
            "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body TEXT NOT NULL)",
            """CREATE TABLE trials (
                run INTEGER NOT NULL REFERENCES runs (number),
                position INTEGER NOT NULL,
                outcome TEXT NOT NULL,
                scorecard TEXT NOT NULL,
                detail TEXT NOT NULL,
                PRIMARY KEY (run, position)
            )""",
            "CREATE TABLE cache (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
            "CREATE TABLE memos (run TEXT PRIMARY KEY, ended_at TEXT, body TEXT NOT NULL)",
            """CREATE TABLE regressions (
                agent TEXT NOT NULL,
                wording TEXT NOT NULL,
                body TEXT NOT NULL,
                UNIQUE (agent, wording)
            )""",
            """CREATE TABLE labels (
                run TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, subject)
            )""",
            "CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, held_by TEXT, body TEXT NOT NULL)",
        ),
    ),
    Migration(
        "a run's state leaves the cache",
        (
            # A web job has state before its run has a row, so `run` is an id and refers to no table.
            """CREATE TABLE run_state (
                run TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, name)
            )""",
            """INSERT INTO run_state
                SELECT substr(key, instr(key, ':') + 1), substr(key, 1, instr(key, ':') - 1) AS name, value FROM cache
                WHERE name IN ('diff', 'sections', 'choice', 'probes', 'choice of', 'held out', 'batches', 'job')""",
            "DELETE FROM cache WHERE key IN (SELECT name || ':' || run FROM run_state)",
            "UPDATE run_state SET name = 'rewrite' WHERE name = 'choice of'",
            # When a command ended matters only while its trace waits to be sent.
            """INSERT OR IGNORE INTO run_state
                SELECT json_extract(body, '$.run'), key, value FROM outbox
                JOIN cache ON key = 'phoenix:end:' || json_extract(body, '$.trace_id')""",
            "DELETE FROM cache WHERE key GLOB 'phoenix:end:*'",
        ),
    ),
    Migration(
        "runs share a trial that is the same in each",
        (
            "CREATE TABLE shared_trials (number INTEGER PRIMARY KEY, scorecard TEXT NOT NULL, detail TEXT NOT NULL)",
            "ALTER TABLE trials ADD COLUMN shared INTEGER REFERENCES shared_trials (number)",
            "CREATE INDEX sharing_trials ON trials (shared) WHERE shared IS NOT NULL",
            # The row of a shared trial has no scorecard, and as its detail only where its case was found.
            """CREATE VIEW whole_trials AS SELECT rowid, run, position, outcome,
                coalesce(nullif(scorecard, ''), (SELECT scorecard FROM shared_trials WHERE number = shared))
                    AS scorecard,
                iif(scorecard != '', detail, (SELECT json_set(kept.detail, '$.definition.metadata.source',
                    json(trials.detail)) FROM shared_trials AS kept WHERE number = shared)) AS detail
                FROM trials""",
        ),
    ),
)


def migrate(connection: sqlite3.Connection, migrations: Sequence[Migration] = MIGRATIONS) -> bool:
    """Bring the store up to date, wholly or not at all. Returns whether it was not."""
    if is_current(connection, migrations):
        return False
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        version = _version(connection)  # Again under the lock: another process may have got there first.
        if version > len(migrations):
            raise StoreError(f"its format ({version}) is newer than this qalab's ({len(migrations)}). Upgrade qalab")
        for migration in migrations[version:]:
            for statement in migration.statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(migrations)}")
    return True


def is_current(connection: sqlite3.Connection, migrations: Sequence[Migration] = MIGRATIONS) -> bool:
    """`user_version` counts the migrations applied."""
    return _version(connection) == len(migrations)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
