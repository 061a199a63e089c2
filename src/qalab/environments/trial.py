"""One trial's environment: it takes the agent's calls, and keeps what became of its state."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from qalab.core.case import Scene
from qalab.core.environment import Environment, WorldScene
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Closable, Conversation, Paced, Reach, Target
from qalab.core.state import StateRecord, changed
from qalab.core.suite import Tool
from qalab.core.transcript import Ending, Evidence, Exchange, ToolCall
from qalab.environments.canned import tools_of_case
from qalab.environments.joining import with_calls
from qalab.environments.source import broken
from qalab.environments.world import World


class InWorld(Struct, frozen=True):
    """A `target` whose trials each get an environment of this `world`, with these `tools`.

    A live agent makes its calls out of our sight, so those that the environment took are joined to what it reports.
    With `shows_all_calls`, it has no other tools. `serve` gives an environment an MCP address for as long as it lasts.
    """

    target: Target
    world: World
    tools: Sequence[Tool]
    is_live: bool
    shows_all_calls: bool
    serve: Callable[[Environment], AbstractContextManager[str]] | None = None

    @property
    def reach(self) -> Reach:
        return self.target.reach

    def converse(self, scene: Scene) -> Conversation:
        return self.target.converse(scene)

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        return await self.target.estimate_seconds(system_prompt, calls) if isinstance(self.target, Paced) else None

    @asynccontextmanager
    async def trial(self, scene: Scene) -> AsyncIterator[TrialEnvironment]:
        """Raises Fault if the environment cannot be set up."""
        async with self.world.opened(scene.state) as own:
            environment = TrialEnvironment(self, tools_of_case(self.tools, scene, own))
            with ExitStack() as stack:
                stack.callback(environment.end)
                await environment.begin(scene.state)
                url = stack.enter_context(self.serve(environment)) if self.serve else None
                environment.scene = WorldScene(
                    **asdict(scene), environment=environment, mcp_url=url, database=own.database
                )
                yield environment


class TrialEnvironment:
    """The environment as one trial's agent gets it. It takes one call at a time, and keeps an account of each."""

    scene: WorldScene

    def __init__(self, owner: InWorld, inner: Environment) -> None:
        self._owner, self._world, self._inner, self.tools = owner, owner.world, inner, inner.tools
        self._busy, self._waiting, self._batch = asyncio.Lock(), 0, -1
        self._calls: list[ToolCall] = []
        self._fault: Fault | None = None
        self._record = self._world.record
        self._start: Any = None

    async def begin(self, patch: dict[str, Any]) -> None:
        if (base := self._world.base) is not None:
            self._record = replace(self._record, start=await self._world.start_of(self._inner, patch))
            self._start = changed(base, self._record.start)
            self._world.check_start(self._start, patch)

    def end(self) -> None:
        self._fault = self._fault or Fault(Cause.ENVIRONMENT_ERROR, "this trial is over")

    async def call(self, name: str, arguments: dict[str, Any] | None) -> ToolCall:
        if not self._waiting:  # Calls that overlap were issued together.
            self._batch += 1
        batch, self._waiting = self._batch, self._waiting + 1
        try:
            async with self._busy:
                return await self._call(name, arguments, batch)
        finally:
            self._waiting -= 1

    async def _call(self, name: str, arguments: dict[str, Any] | None, batch: int) -> ToolCall:
        if self._fault:
            raise self._fault
        call = ToolCall(name, arguments)
        try:
            call = await self._world.within_time(name, self._inner.call(name, arguments))
        except (Fault, asyncio.CancelledError) as error:
            self._fault = error if isinstance(error, Fault) else broken(f"{name} had not answered in time")
            raise
        finally:
            self._calls.append(replace(call, batch=batch))
        return call

    async def snapshot(self) -> Any:
        return await self._inner.snapshot()

    async def completed(self, exchange: Exchange) -> Exchange:
        """The turn, with what the environment saw of it."""
        if self._waiting and exchange.ending and exchange.ending.cause is Cause.TIMEOUT:
            self._fault = self._fault or broken("the turn ran out of time while the agent waited for a tool")
        if not self._fault:
            async with self._busy:  # A call that the agent did not wait for is still its own.
                pass
        calls, self._calls = self._calls, []
        if self._fault:  # What the agent made of a broken tool is not held against it.
            return Exchange(exchange.input, tuple(calls), ending=Ending(self._fault.cause, self._fault.detail))
        if self._owner.is_live:
            exchange = with_calls(exchange, calls)
        if exchange.ending:
            return exchange
        seen = {Evidence.STATE, Evidence.TOOLS} if self._owner.shows_all_calls else {Evidence.STATE}
        if Evidence.STATE in exchange.gaps:  # The agent may have acted somewhere else.
            seen.discard(Evidence.STATE)
        return replace(exchange, whole=exchange.whole | seen)

    async def note_turn(self, exchanges: int) -> None:
        """Keep the state after so many exchanges."""
        if self._start is not None and not self._fault:
            with suppress(Fault):  # The checks of this turn will say that it is missing.
                changes = await self._world.changes_from(self._start, self._inner)
                self._record = replace(self._record, turns=self._record.turns | {exchanges: changes})

    async def recorded(self) -> StateRecord:
        """The state from start to end. No call is taken after this."""
        fault = self._fault or (Fault(Cause.UNSEEN, "the environment has no state") if self._start is None else None)
        self.end()
        if fault is None:
            try:
                end = await self._world.changes_from(self._start, self._inner)
            except Fault as error:
                fault = error
            else:
                self._world.remember(end)
                return replace(self._record, end=end)
        return replace(self._record, cause=fault.cause, problem=fault.detail)


class WorldConversation(Closable):
    """A conversation in an environment. A state cannot be put back as it was, so this one is never Restorable."""

    def __init__(self, conversation: Conversation, environment: TrialEnvironment, *, keeps_turns: bool) -> None:
        self._conversation, self._environment, self._keeps_turns = conversation, environment, keeps_turns
        self._exchanges = 0

    async def send(self, text: str) -> Exchange:
        exchange = await self._environment.completed(await self._conversation.send(text))
        self._exchanges += 1
        if self._keeps_turns:
            await self._environment.note_turn(self._exchanges)
        return exchange

    async def close(self) -> None:
        if isinstance(self._conversation, Closable):
            await self._conversation.close()
