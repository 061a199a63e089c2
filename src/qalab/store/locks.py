"""Marks a run as being played, so that two processes never continue the same one."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from qalab.core.errors import ConfigError


@contextmanager
def playing(home: Path, run_id: str) -> Iterator[None]:
    """An empty database serves as the lock: it works on every system, and a killed process lets go of it."""
    path = home / f"{run_id}.lock"
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise ConfigError(f"the run {run_id} is still going on in another process") from None
            raise OSError(f"cannot write to {home}: {error}") from None
        try:
            yield
        finally:
            lock.close()
            with suppress(OSError):
                path.unlink()
