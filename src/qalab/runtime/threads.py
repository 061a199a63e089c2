"""Runs users' blocking functions without letting one that never returns hold the process."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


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


async def call_user_function(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a sync or async function."""
    call = partial(function, *args, **kwargs)
    try:
        result = call() if inspect.iscoroutinefunction(function) else await in_thread(call)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as stop:
        raise Exited(f"exited with status {stop.code}") from None
    except (Exception, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():  # Our own deadline, or Ctrl-C.
            raise
        raise Exited(f"stopped with {error!r}") from error
