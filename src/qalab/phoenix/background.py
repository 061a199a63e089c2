"""Syncs outlive the runs that start them. One sends at a time, and one more may wait for its turn."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from qalab.store.locks import is_locked, taking_turns

PROBLEM = "phoenix:problem"
"""The store's key for why the last sync failed."""
_WAITING, _SENDING = "phoenix-waiting", "phoenix-sending"


def start_sync(home: Path, log: logging.Logger) -> None:
    if is_locked(home, _WAITING):  # That one will find what this run has added.
        return
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "qalab", "sync"],
            env=os.environ | {"QALAB_HOME": str(home.absolute())},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # A shell or a CI step waits for whatever holds its pipes.
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        log.warning("cannot start the sync with Phoenix: %s", error)
        return
    threading.Thread(target=process.wait, daemon=True).start()


@contextmanager
def turn_to_send(home: Path) -> Iterator[None]:
    with ExitStack() as sending:
        with taking_turns(home, _WAITING):
            sending.enter_context(taking_turns(home, _SENDING))
        yield
