"""Finds, on Linux, which process is at the other end of a connection on this machine."""

from __future__ import annotations

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path


def session_at(peer_port: int, own_port: int, sessions: Container[int]) -> int | None:
    """Which of these sessions, as `setsid` makes them, holds the peer's socket."""
    sockets = set()
    for table in Path("/proc/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()):
            if row[1].endswith(f":{peer_port:04X}") and row[2].endswith(f":{own_port:04X}"):
                sockets.add(f"socket:[{row[9]}]")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended.
            if (session := os.getsid(int(process.name))) in sessions:
                for file in (process / "fd").iterdir():
                    with suppress(OSError):
                        if str(file.readlink()) in sockets:
                            return session
    return None
