"""Runs heavy work off the event loop, in steps short enough that Ctrl-C is answered at once."""

from __future__ import annotations

import asyncio
from collections.abc import Generator
from contextlib import closing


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
