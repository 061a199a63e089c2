"""An environment that is an instance of the user's class."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from copy import copy, deepcopy
from functools import partial
from queue import SimpleQueue
from typing import Any

from qalab.core.codec import encode
from qalab.core.errors import Fault
from qalab.core.state import plain
from qalab.core.transcript import ToolCall
from qalab.environments.canned import failed_call, is_lone_error, result_text
from qalab.environments.methods import methods_of
from qalab.environments.patching import Patcher
from qalab.environments.source import OwnEnvironment, broken
from qalab.runtime.threads import STUCK_AFTER, Exited, contained
from qalab.runtime.user_code import describe

MAX_WATCHED_STATE = 50_000
"""A state of up to so many characters is compared round each call, which shows that the call changed it."""

_Container = dict[Any, Any] | list[Any] | set[Any]
_HOLDERS = (dict, list, set, tuple)
_SCALARS = {str, int, float, bool, type(None)}

_Job = tuple[Callable[[], Any], Callable[[Any], Any] | None, "Future[Any]"]


class PythonSource:
    """Builds the class for each trial. What two instances share of their state is put back before each."""

    def __init__(self, kind: type, read_only: Collection[str] | None) -> None:
        self.kind, self.methods = kind, methods_of(kind, read_only)
        self.tools = [method.tool for method in self.methods.values()]
        self.is_watched = False
        self._shared: list[tuple[_Container, _Container]] = []

    def new(self) -> OwnEnvironment:
        for container, content in self._shared:
            container.clear()
            container.extend(content) if isinstance(container, list) else container.update(content)
        return PythonEnvironment(self)

    async def shared_part(self) -> str | None:
        async with self._tried() as state:
            first = _containers(state)
            with suppress(TypeError, ValueError, RecursionError):  # The first snapshot will say so.
                self.is_watched = state is not None and len(encode(plain(state))) <= MAX_WATCHED_STATE
        async with self._tried() as state:
            self._shared = [(each, copy(each)) for key, each in _containers(state).items() if key in first]
            parts = state.items() if isinstance(state, dict) and id(state) not in first else ()
            part = next((f"state.{key}" for key, value in parts if id(value) in first), "state")
        return f"instances of {self.kind.__name__} have objects in common, in {part}" if self._shared else None

    @asynccontextmanager
    async def _tried(self) -> AsyncIterator[Any]:
        """The state of a new environment."""
        environment = PythonEnvironment(self)
        try:
            await environment.open({})
            yield await environment.snapshot()
        finally:
            with suppress(Fault):  # The run's notes will say so.
                await environment.close()


def _containers(state: Any) -> dict[int, _Container]:
    """All in it that can be changed in place, by id."""
    found: dict[int, _Container] = {}
    waiting = [state]
    while waiting:
        value = waiting.pop()
        if not isinstance(value, _HOLDERS):
            is_record = hasattr(value, "model_dump") or hasattr(value, "__dataclass_fields__")
            value = getattr(value, "__dict__", ()) if is_record else ()
        if id(value) not in found:
            if not isinstance(value, tuple):
                found[id(value)] = value
            items = value.values() if isinstance(value, dict) else value
            waiting += [item for item in items if type(item) not in _SCALARS]
    return found


class PythonEnvironment:
    def __init__(self, source: PythonSource) -> None:
        self._source, self.tools = source, source.tools
        self._thread = EnvironmentThread()
        self._instance: Any = None
        self._patcher = Patcher()
        self.database: str | None = None

    async def open(self, state: dict[str, Any]) -> None:
        await self._run("building it", self._build)
        if hasattr(self._instance, "__aenter__"):
            await self._run("setting it up", self._instance.__aenter__)
        if state:
            await self._patch(deepcopy(state))
        if self._has_database():
            self.database = await self._run("reading its database", self._database)

    def _build(self) -> None:
        self._instance = self._source.kind()

    def _has_database(self) -> bool:
        return "database" in dir(self._instance)

    def _database(self) -> str | None:
        place = getattr(self._instance, "database", None)
        return str(place) if isinstance(place, str) or hasattr(place, "__fspath__") else None

    async def _patch(self, patch: dict[str, Any]) -> None:
        state = await self.snapshot()

        def assign() -> None:
            patched = self._patcher.patched(state, patch)
            declared = getattr(type(self._instance), "state", None)
            if declared.fset if isinstance(declared, property) else patched is not state:
                self._instance.state = patched

        await self._run("setting the case's state", assign)

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        method = self._source.methods[name]
        try:
            bound = method.bind(deepcopy(arguments))
        except ValueError as error:
            return failed_call(name, arguments, str(error))
        before = await self._mark() if method.changes is None else None
        try:
            tool = partial(getattr(self._instance, name), **bound)
            result = await self._thread.run(tool, then=partial(self._result, name))
        except Fault:
            raise
        except Exited as error:
            raise broken(f"{name} {error}") from None
        except Exception as error:
            if misfit := self._patcher.behind(error):
                raise broken(f"the case's state does not suit it: {misfit}. {name} raised {describe(error)}") from error
            result = {"error": describe(error)}
            await self._run(f"undoing {name}", self._undo)
        changes = True if before is not None and before != await self._mark() else method.changes
        return ToolCall(name, arguments, result=result_text(result), ok=not is_lone_error(result), changes=changes)

    def _result(self, name: str, value: Any) -> Any:
        try:
            return self._finish(value)
        except Exception as error:
            raise broken(f"reading the result of {name} raised {describe(error)}") from error

    def _finish(self, value: Any) -> Any:
        """End a call that returned this value."""
        return plain(value)

    def _undo(self) -> None:
        """End a call that raised."""

    async def _mark(self) -> object:
        """Something that differs whenever the state does, or None where that would cost too much."""
        if not self._source.is_watched:
            return None
        return await self._run("reading its state", partial(plain, await self.snapshot()))

    async def snapshot(self) -> Any:
        # A change of thread costs more than most tools do, and a plain attribute needs none.
        if (state := self._plain_state()) is not None:
            return state
        return await self._run("reading its state", self._state)

    def _plain_state(self) -> dict[Any, Any] | None:
        is_own = self._thread.is_idle and not hasattr(type(self._instance), "state")
        state = getattr(self._instance, "__dict__", {}).get("state") if is_own else None
        return state if isinstance(state, dict) else None

    def _state(self) -> Any:
        # Not getattr with a default, which would hide an AttributeError within a property.
        state = self._instance.state if "state" in dir(self._instance) else None
        return state() if callable(state) else state

    async def close(self) -> None:
        if not await self._thread.interrupt(STUCK_AFTER):
            self._thread.stop()
            self._thread = EnvironmentThread()
        try:
            if hasattr(self._instance, "__aexit__"):
                await self._run("closing it", partial(self._instance.__aexit__, None, None, None))
            elif hasattr(self._instance, "close"):
                await self._run("closing it", self._instance.close)
        finally:
            self._release()

    def _release(self) -> None:
        self._thread.stop()

    async def _run(self, doing: str, function: Callable[[], Any]) -> Any:
        try:
            return await self._thread.run(function)
        except Fault:
            raise
        except Exception as error:
            raise broken(f"{doing} raised {describe(error)}") from error


class EnvironmentThread:
    """Runs functions one after another on one thread, and what they await on one event loop there.

    A database connection may be used only where it was made, and an async client only on its own loop.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._task: asyncio.Future[Any] | None = None
        self._last: Future[Any] | None = None
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return self._last is None or (self._last.done() and not self._last.cancelled())

    async def run(self, function: Callable[[], Any], then: Callable[[Any], Any] | None = None) -> Any:
        """The function's result, awaited if need be, and passed through `then` on the same thread."""
        self._last = future = Future[Any]()
        self._jobs.put((function, then, future))
        return await asyncio.wrap_future(future)

    async def interrupt(self, seconds: float) -> bool:
        """Cancel what is being awaited. Returns whether the thread came free in time, as a blocked one does not."""
        if self.is_idle:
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
