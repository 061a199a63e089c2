"""Runs a program to its end, with bounded output, and leaves nothing of it running."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from qalab.core.errors import Cause, Fault

MAX_OUTPUT_BYTES = 32 * 1024**2
KEPT_ERROR_BYTES = 64 * 1024
_LINGER_SECONDS = 1.0


class Process(asyncio.SubprocessProtocol):
    """One run of a program. What it wrote can be read however that ended."""

    def __init__(self) -> None:
        self.output = bytearray()
        self._errors = bytearray()
        self._errors_cut = False
        self._exited, self._drained, self._over = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @property
    def errors(self) -> str:
        """The end of standard error. A word that the limit split is dropped: it could be half a key."""
        text = self._errors.decode(errors="replace")
        return " ".join(text.split(maxsplit=1)[1:]) if self._errors_cut else text

    async def run(self, arguments: Sequence[str], stdin: bytes, folder: Path, environment: Mapping[str, str]) -> int:
        """The exit status, which is negative for a signal."""
        loop = asyncio.get_running_loop()
        try:
            transport, _ = await loop.subprocess_exec(
                lambda: self, *arguments, cwd=folder, env=environment, start_new_session=True
            )
        except OSError as error:
            raise Fault(Cause.BAD_REQUEST, f"cannot start {arguments[0]}: {error.strerror}", sent=False) from None
        try:
            if isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
                pipe.write(stdin)
                pipe.write_eof()
            await self._over.wait()
            await _briefly(self._drained)  # A child that it left behind may hold the pipes open.
        finally:
            kill_group(transport.get_pid())
            try:
                await _briefly(self._exited)
            finally:
                transport.close()
        if len(self.output) > MAX_OUTPUT_BYTES:
            raise Fault(Cause.BAD_REQUEST, f"the output is larger than the limit of {MAX_OUTPUT_BYTES // 1024**2} MB")
        return transport.get_returncode() or 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._errors += data
            self._errors_cut |= len(self._errors) > KEPT_ERROR_BYTES
            del self._errors[:-KEPT_ERROR_BYTES]
        elif len(self.output) <= MAX_OUTPUT_BYTES:
            self.output += data
        if len(self.output) > MAX_OUTPUT_BYTES:
            self._over.set()
            self._drained.set()

    def process_exited(self) -> None:
        self._exited.set()
        self._over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()


async def _briefly(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            await event.wait()


def kill_group(pid: int) -> None:
    """End a process that leads a session and, but for Windows, all that it has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)
