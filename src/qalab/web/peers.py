"""Tells which user of this machine is at the other end of a loopback connection. Only Linux says."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

_ESTABLISHED = "01"


def is_owner(client: tuple[str, int] | None, server: tuple[str, int] | None) -> bool:
    """Whether the caller runs as this process's user or as root, who can read the store in any case."""
    if client is None or server is None:
        return False
    # A row can be missed when others close while the table is read.
    user = next((found for _ in range(3) if (found := user_of(client, server)) is not None), None)
    return user is not None and user in (0, os.geteuid())


def user_of(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    with suppress(OSError, ValueError):
        # A client with an IPv6 socket, as in Java, reaches an IPv4 server by a mapped address.
        for table, prefix in [("tcp6", "")] if ":" in server[0] else [("tcp", ""), ("tcp6", "::ffff:")]:
            # A closed socket is listed as root's, so the state counts.
            wanted = [*(_spelt(prefix + host, port) for host, port in (client, server)), _ESTABLISHED]
            with Path("/proc/net", table).open(encoding="ascii") as rows:
                for row in map(str.split, rows):
                    if row[1:4] == wanted:
                        return int(row[7])
    return None


def _spelt(host: str, port: int) -> str:
    packed = ip_address(host).packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
