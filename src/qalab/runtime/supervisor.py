"""Keeps the exit status qalab's own. Users' code runs in qalab's process, and can end it with any status."""

from __future__ import annotations

import _thread
import mmap
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

INCONCLUSIVE = 3
SECONDS_FOR_A_SIGNAL = 0.05
_PASSED_ON = (signal.SIGINT, signal.SIGTERM)


def supervised() -> Callable[[int], None] | None:
    """Go on in a child process, and return the function by which that tells its exit status.

    The parent only waits, and exits with the status that it was told. Where processes cannot fork, there is none.
    """
    if not hasattr(os, "fork"):
        return None
    told, (parent_end, child_end) = mmap.mmap(-1, 2), socket.socketpair()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)  # Until the parent is ready to pass them on.
    if child := os.fork():
        child_end.close()
        _wait_for(child, told, parent_end, mask)
    parent_end.close()
    child_end.setblocking(False)
    signal.set_wakeup_fd(child_end.fileno(), warn_on_full_buffer=False)
    _thread.start_new_thread(_die_with_parent, (child_end,))
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def tell(status: int) -> None:
        told[:] = bytes([1, status & 0xFF])

    return tell


def _die_with_parent(child_end: socket.socket) -> None:
    """The parent writes nothing, so its end is readable only once it has been killed."""
    select.select([child_end], [], [])
    os.kill(os.getpid(), signal.SIGKILL)


def _wait_for(child: int, told: mmap.mmap, parent_end: socket.socket, mask: set[int | signal.Signals]) -> NoReturn:
    def was_signalled() -> bool:
        time.sleep(SECONDS_FOR_A_SIGNAL)
        return bool(select.select([parent_end], [], [], 0)[0] and parent_end.recv(4096))

    def pass_on(number: int, frame: object) -> None:
        """Ctrl-C reaches both processes, and must not count twice. The child writes each signal that it gets."""
        if not was_signalled():
            with suppress(ProcessLookupError):
                os.kill(child, number)
            was_signalled()

    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    ended = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if told[0]:
        os._exit(told[1])
    how = f"with status {ended}" if ended >= 0 else f"by the signal {-ended}"
    advice = "An agent or a check may have ended it. Finished trials are stored: see `qalab report latest`"
    with suppress(OSError):
        print(f"error: the process ended {how} before qalab had finished. {advice}", file=sys.stderr, flush=True)
    os._exit(INCONCLUSIVE if ended >= 0 else 128 - ended)
