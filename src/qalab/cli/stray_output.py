"""Turns what others write to standard error, such as an agent, its children or a library, into log entries."""

from __future__ import annotations

import logging
import os
import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO


def own_copy_of_stderr() -> TextIO | None:
    """None when the caller has put its own stream in place."""
    return os.fdopen(os.dup(2), "w", encoding="utf-8") if sys.stderr is sys.__stderr__ else None


@contextmanager
def stray_output_logged(logger: logging.Logger, real: TextIO) -> Iterator[None]:
    """It swaps the descriptor and not `sys.stderr`, so that an agent finds the same kind of stream in either format."""
    reading, writing = os.pipe()
    # A child that outlives the run may hold the pipe open, so its end has to be announced.
    last_line = f"{secrets.token_hex()}\n".encode()

    def relay() -> None:
        with os.fdopen(reading, "rb") as pipe:
            for line in pipe:
                if text := line.removesuffix(last_line).decode(errors="replace").rstrip():
                    logger.info(text)
                if line.endswith(last_line):
                    return

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    os.dup2(writing, 2)
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        if os.path.sameopenfile(1, writing):  # An agent that timed out may still print from its thread.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(real.fileno(), 2)
        os.write(writing, last_line)
        thread.join()
        os.close(writing)
