"""The threads of embedded models: how many they get, and heavy work in steps short enough to answer Ctrl-C."""

from __future__ import annotations

import asyncio
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.runtime.threads import CPU_QUOTA, usable_cores

MOST_THREADS = 8
"""Writing a token is bound by memory, which a few cores already fill."""


def thread_count(settings: Settings, quota_file: Path = CPU_QUOTA) -> int:
    if (chosen := settings.get("QALAB_THREADS")) is not None:
        if not (chosen.isdecimal() and 1 <= int(chosen) <= 256):
            raise ConfigError(f"QALAB_THREADS must be a whole number from 1 to 256, not {chosen!r}")
        return int(chosen)
    return min(usable_cores(quota_file), MOST_THREADS)


async def run_steps(steps: Generator[None, None, None]) -> None:
    """When cancelled it waits for the step in hand, so that no thread is left writing to what the caller removes."""
    loop = asyncio.get_running_loop()
    with closing(steps):
        finished: bool | None = False
        while not finished:
            step = loop.run_in_executor(None, next, steps, True)
            try:
                finished = await asyncio.shield(step)
            except asyncio.CancelledError:
                await asyncio.wait([step])
                raise
