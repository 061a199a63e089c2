"""The way in for code that does not await."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from qalab.config.shortcuts import collecting_less
from qalab.runtime.exits import never_exiting

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run on a loop of our own in another thread, which leaves the caller's loop, if any, as it is."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def drive() -> T:
        try:
            with never_exiting(), asyncio.Runner(loop_factory=lambda: loop):
                return loop.run_until_complete(task)
        finally:
            if task.done() and not task.cancelled():
                task.exception()  # A SystemExit goes round the task, which would log it as lost at some later time.

    with collecting_less(), ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(drive).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
