"""The thread on which one trial's Python environment lives."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from qalab.runtime.threads import contained

_Job = tuple[Callable[[], Any], Callable[[Any], Any] | None, "Future[Any]"]


class EnvironmentThread:
    """Runs functions one after another on one thread, and what they await on one event loop there.

    A database connection may be used only where it was made, and an async client only on its own loop.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._task: asyncio.Future[Any] | None = None
        self._last: Future[Any] | None = None
        threading.Thread(target=self._serve, daemon=True).start()

    async def run(self, function: Callable[[], Any], then: Callable[[Any], Any] | None = None) -> Any:
        """The function's result, awaited if need be, and passed through `then` on the same thread."""
        self._last = future = Future[Any]()
        self._jobs.put((function, then, future))
        return await asyncio.wrap_future(future)

    async def interrupt(self, seconds: float) -> bool:
        """Cancel what is being awaited. Returns whether the thread came free in time, as a blocked one does not."""
        if self._last is None or (self._last.done() and not self._last.cancelled()):
            return True
        if task := self._task:
            task.get_loop().call_soon_threadsafe(task.cancel)
        try:
            await asyncio.wait_for(self.run(lambda: None), seconds)
        except TimeoutError:
            return False
        return True

    def stop(self) -> None:
        self._jobs.put(None)

    def _serve(self) -> None:
        runner = asyncio.Runner()  # It makes its loop only when first used.
        while job := self._jobs.get():
            if job[2].set_running_or_notify_cancel():
                self._do(*job, runner)
        with suppress(Exception):
            runner.close()

    def _do(
        self,
        function: Callable[[], Any],
        then: Callable[[Any], Any] | None,
        future: Future[Any],
        runner: asyncio.Runner,
    ) -> None:
        def settled() -> Any:
            if inspect.isawaitable(result := function()):
                result = runner.run(self._awaited(result))
            return then(result) if then else result

        try:
            future.set_result(contained(settled))
        except StopIteration:  # A future cannot carry one.
            future.set_exception(RuntimeError("StopIteration"))
        except Exception as error:
            future.set_exception(error)

    async def _awaited(self, result: Awaitable[Any]) -> Any:
        self._task = asyncio.current_task()
        try:
            return await result
        finally:
            self._task = None
