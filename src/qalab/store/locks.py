"""Marks a run as being played, so that two processes never continue the same one."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from qalab.core.errors import ConfigError

SECONDS_BETWEEN_TRIES = 0.1


@contextmanager
def playing(home: Path, run_id: str) -> Iterator[None]:
    """An empty database serves as the lock: it works on every system, and a killed process lets go of it."""
    path = _path(home, run_id)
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


@contextmanager
def taking_turns(home: Path, name: str) -> Iterator[None]:
    """Waits for whoever holds the lock of this name."""
    with ExitStack() as held:
        while True:
            try:
                held.enter_context(playing(home, name))
                break
            except ConfigError:
                time.sleep(SECONDS_BETWEEN_TRIES)
        yield


def is_locked(home: Path, name: str) -> bool:
    """A process that was killed leaves the file, but has let go of it."""
    if not _path(home, name).exists():
        return False
    with suppress(ConfigError), playing(home, name):
        return False
    return True


def _path(home: Path, name: str) -> Path:
    return home / f"{name}.lock"
