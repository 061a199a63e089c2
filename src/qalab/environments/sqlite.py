"""An environment that is a SQLite database, seeded for each trial, with its tables as the state."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from collections.abc import Collection
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from qalab.config.files import read_text
from qalab.core.errors import ConfigError
from qalab.core.state import plain
from qalab.environments.python import PythonEnvironment, PythonSource
from qalab.environments.source import OwnEnvironment

# A virtual table keeps its content in shadow tables, which say nothing that it does not.
_TABLES = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual') ORDER BY name"


class _NoTools:
    def __init__(self, connection: sqlite3.Connection) -> None:
        pass


class SqliteSource(PythonSource):
    """`seed` is a SQL script or a database, which is only read. The class is built with the trial's connection."""

    def __init__(self, seed: Path, kind: type | None, read_only: Collection[str] | None) -> None:
        super().__init__(kind or _NoTools, read_only)
        try:
            self.content = _seeded(seed)
        except sqlite3.Error as error:
            raise ConfigError(f"cannot seed the database: {error}", seed) from None

    def new(self) -> OwnEnvironment:
        return SqliteEnvironment(self)

    async def shared_part(self) -> str | None:
        return None


def _seeded(seed: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(file := Path(folder, "seed.db"))) as database:
            database.execute("PRAGMA synchronous = OFF")
            if seed.suffix.lower() == ".sql":
                database.executescript(read_text(seed, "SQL file"))
            else:
                with closing(sqlite3.connect(f"{seed.resolve().as_uri()}?mode=ro", uri=True)) as original:
                    original.backup(database)
            database.commit()
            if not _tables(database):
                raise ConfigError("the database has no tables", seed)
        return file.read_bytes()


class SqliteEnvironment(PythonEnvironment):
    """Each call is one transaction, which an exception rolls back."""

    def __init__(self, source: SqliteSource) -> None:
        super().__init__(source)
        self._content, self._folder = source.content, Path(tempfile.mkdtemp(prefix="qalab-"))
        self._file = self._folder / "trial.db"
        self._connection: sqlite3.Connection | None = None

    def _build(self) -> None:
        self._file.write_bytes(self._content)
        self._connection = sqlite3.connect(self._file, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        self._connection.execute("PRAGMA synchronous = OFF")
        self._instance = self._source.kind(self._connection)
        self._connection.commit()

    def _has_database(self) -> bool:
        return True

    def _plain_state(self) -> None:
        """Its state is its tables, whatever the class holds."""

    def _database(self) -> str:
        return str(self._file)

    async def _patch(self, patch: dict[str, Any]) -> None:
        await self._run("setting the case's state", partial(_write, self._file, patch))

    def _finish(self, value: Any) -> Any:
        result = plain(value.fetchall() if isinstance(value, sqlite3.Cursor) else value)
        if self._connection:
            self._connection.commit()
        return result

    def _undo(self) -> None:
        if self._connection:
            self._connection.rollback()

    async def _mark(self) -> object:
        return await self._run("counting its writes", lambda: self._connection and self._connection.total_changes)

    def _state(self) -> Any:
        with closing(sqlite3.connect(self._file)) as database:
            return {table: _rows(database, table) for table in _tables(database)}

    def _release(self) -> None:
        super()._release()
        if self._connection:
            with suppress(sqlite3.ProgrammingError):  # The class has closed it.
                self._connection.interrupt()
            self._connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _tables(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute(_TABLES) if not name.startswith("sqlite_")]


def _key_columns(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])]


def _rows(database: sqlite3.Connection, table: str) -> Any:
    """The rows by primary key, or as a list where there is none. A NULL is left out, as a merge patch has it."""
    keys = _key_columns(database, table)
    cursor = database.execute(f"SELECT * FROM {_quoted(table)}")
    columns = [column[0] for column in cursor.description]
    rows = [{name: value for name, value in zip(columns, row, strict=True) if value is not None} for row in cursor]
    if not keys:
        return rows
    keyed = {",".join([str(row.pop(key, "")) for key in keys]): row for row in rows}
    if len(keyed) < len(rows):
        raise ValueError(f"two rows of {table} have primary keys that are written alike")
    return keyed


def _write(file: Path, patch: dict[str, Any]) -> None:
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        for table, rows in patch.items():
            keys = _key_columns(database, table)
            if isinstance(rows, dict) and keys:
                for key, row in rows.items():
                    _write_row(database, table, dict(zip(keys, key.split(",", len(keys) - 1), strict=True)), row)
            elif isinstance(rows, list) and not keys:
                database.execute(f"DELETE FROM {_quoted(table)}")
                for row in rows:
                    _insert(database, table, row)
            elif table not in _tables(database):
                raise ValueError(f"there is no table named {table}")
            else:
                raise ValueError(f"expected the rows of {table} {'under their primary keys' if keys else 'as a list'}")


def _write_row(database: sqlite3.Connection, table: str, key: dict[str, str], row: dict[str, Any] | None) -> None:
    name, where = _quoted(table), " AND ".join(f"{_quoted(column)} = ?" for column in key)
    if row is None:
        database.execute(f"DELETE FROM {name} WHERE {where}", [*key.values()])
    elif not database.execute(f"SELECT 1 FROM {name} WHERE {where}", [*key.values()]).fetchone():
        _insert(database, table, key | row)
    elif row:
        columns = ", ".join(f"{_quoted(column)} = ?" for column in row)
        database.execute(f"UPDATE {name} SET {columns} WHERE {where}", [*row.values(), *key.values()])


def _insert(database: sqlite3.Connection, table: str, row: dict[str, Any]) -> None:
    columns, marks = ", ".join(map(_quoted, row)), ", ".join("?" * len(row))
    database.execute(f"INSERT INTO {_quoted(table)} ({columns}) VALUES ({marks})", [*row.values()])
