"""Trial calls, on throwaway copies of the environment."""

from __future__ import annotations

import asyncio
from contextlib import AsyncExitStack
from typing import Any

from qalab.core.errors import Fault
from qalab.core.state import Change, changed
from qalab.core.tool_results import succeeded
from qalab.core.transcript import ToolCall
from qalab.environments.canned import failed_call
from qalab.environments.source import OwnEnvironment
from qalab.environments.world import World

MAX_SECONDS = 10


class Copies:
    """One copy at a time. It is used again until a call has changed it, or another state is wanted."""

    def __init__(self, world: World) -> None:
        self._world, self._stack = world, AsyncExitStack()
        self._environment: OwnEnvironment | None = None
        self._patch: dict[str, Any] = {}
        self.start: Any = None
        self.broken: dict[str, str] = {}

    async def use(self, patch: dict[str, Any]) -> None:
        """Raises Fault if the environment does not take the patch, or holds what an earlier copy left."""
        if self._environment is None or patch != self._patch:
            await self.discard()
            world = self._world
            environment = await self._stack.enter_async_context(world.opened(patch))
            self.start = changed(world.base, await world.start_of(environment, patch))
            world.check_start(self.start, patch)
            self._environment, self._patch = environment, patch

    async def discard(self, leaving: tuple[Change, ...] = ()) -> None:
        """An environment that keeps what this copy is `leaving` is found out when the next is opened."""
        self._world.remember(leaving)
        self._environment = None
        await self._stack.aclose()

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        """A tool that hangs, or breaks its environment, is not called again."""
        assert self._environment
        if name not in self.broken:
            seconds = min(MAX_SECONDS, self._world.runtime.timeout)
            try:
                async with asyncio.timeout(seconds):
                    return await self._environment.call(name, arguments)
            except TimeoutError:
                self.broken[name] = f"a trial call took over {seconds:g} s"
            except Fault as fault:
                if self._patch:  # The tool may work well enough in the state as it was.
                    await self.discard()
                    raise
                self.broken[name] = fault.detail
            await self.discard()
            await self.use(self._patch)
        return failed_call(name, arguments, self.broken[name])

    async def changes(self) -> tuple[Change, ...]:
        assert self._environment
        return await self._world.changes_from(self.start, self._environment)


def worked(call: ToolCall) -> bool:
    """A tool may also say no in its result, with no exception."""
    return bool(call.ok) and call.result not in ("false", "null") and succeeded(call.name, call.result) is not False
