"""Locks between processes, so that two never continue the same run. A process that is killed lets go of its locks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from qalab.core.errors import ConfigError
from qalab.runtime.private import make_private_file

SECONDS_TO_WAIT = 0.2
"""`is_locked` holds a free lock for a moment, which must not turn a run away."""


@contextmanager
def playing(home: Path, run_id: str) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(make_private_file(_path(home, run_id)), SECONDS_TO_WAIT))
        except Timeout:
            raise ConfigError(f"the run {run_id} is still going on in another process") from None
        yield


def taking_turns(home: Path, name: str) -> FileLock:
    """Entering it waits for whoever holds the lock of this name."""
    return FileLock(make_private_file(_path(home, name)))


def is_locked(home: Path, name: str) -> bool:
    if not (path := _path(home, name)).exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # The store is read-only.
        return False


def _path(home: Path, name: str) -> Path:
    return home / "locks" / f"{name}.lock"
