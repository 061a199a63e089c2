"""Runs users' blocking functions without letting one that never returns hold the process."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import math
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from qalab.runtime.exits import exit_raises

T = TypeVar("T")

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")

STUCK_AFTER = 1.0


class Exited(Exception):
    """Stands for a SystemExit or the like in users' code, which would otherwise stop the run."""


async def in_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but in a daemon thread: an executor's threads are joined at exit."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(result: Any, error: BaseException | None) -> None:
        if not future.done():
            future.set_result((result, error))

    def work() -> None:
        result, error = None, None
        try:
            result = function()
        except BaseException as raised:
            error = raised
        with contextlib.suppress(RuntimeError):  # The run is over and its loop is closed.
            loop.call_soon_threadsafe(settle, result, error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    result, error = await future
    if error is not None:
        raise error
    value: T = result
    return value


class UserFunction:
    """Calls a sync or async function of the user's, never on our own event loop, where blocking would stop deadlines.

    Its coroutines share one loop, since the clients that they keep between calls are bound to it.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = partial(self._function, *args, **kwargs)
        if inspect.iscoroutinefunction(self._function):
            return await self._on_own_loop(call)
        result = await in_thread(partial(contained, call))
        return await self._on_own_loop(lambda: result) if inspect.isawaitable(result) else result

    async def _on_own_loop(self, start: Callable[[], Awaitable[Any]]) -> Any:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=_serve, args=(self._loop,), daemon=True).start()
            weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)
        loop, given_up = self._loop, threading.Event()

        async def run() -> Any:
            try:
                with _containing():
                    return None if given_up.is_set() else await start()
            except Exception:
                if not given_up.is_set():  # Otherwise nobody is left to hear of it.
                    raise
                return None

        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), loop))
        except asyncio.CancelledError:
            given_up.set()
            alive = threading.Event()
            loop.call_soon_threadsafe(alive.set)
            if not await in_thread(partial(alive.wait, STUCK_AFTER)) and self._loop is loop:
                self._loop = None  # Something is blocking it for good, so later calls get another.
            raise


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with contextlib.closing(loop):
        loop.run_forever()
        if left := asyncio.all_tasks(loop):
            for task in left:
                task.cancel()
            loop.run_until_complete(asyncio.wait(left, timeout=STUCK_AFTER))


def contained(call: Callable[[], T]) -> T:
    """Raises Exited in place of what would end the process."""
    with _containing():
        return call()


@contextlib.contextmanager
def _containing() -> Iterator[None]:
    try:
        with exit_raises():
            yield
    except SystemExit as stop:
        raise Exited(f"exited with status {stop.code}") from None
    except (Exception, GeneratorExit):
        raise
    except BaseException as error:
        raise Exited(f"stopped with {error!r}") from error


def usable_cores(quota_file: Path = CPU_QUOTA) -> int:
    """A container sees all of its host's cores, however few it may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        allowed, period = map(int, quota_file.read_text().split())
    except (OSError, ValueError):
        return cores
    return min(cores, math.ceil(allowed / period))
