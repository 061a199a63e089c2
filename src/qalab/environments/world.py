"""A run's world: it opens fresh environments, reads their state, and works out what reference calls do."""

from __future__ import annotations

import asyncio
import gzip
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any, TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import digest, encode
from qalab.core.environment import Environment
from qalab.core.errors import Cause, Fault, unknown
from qalab.core.json_data import as_json
from qalab.core.state import Change, Effect, StateRecord, changed, changes_between, merged, plain, written_path
from qalab.core.state_comparison import Paths, StateComparison
from qalab.core.suite import Tool
from qalab.core.transcript import ToolCall
from qalab.environments.canned import CannedTools
from qalab.environments.source import EnvironmentSource, OwnEnvironment, broken
from qalab.runtime.artifacts import keep
from qalab.runtime.context import Runtime
from qalab.runtime.user_code import describe

T = TypeVar("T")

MAX_INLINE_STATE = 4096
"""A base of up to so many characters is stored with each trial, and a larger one once, as a file."""
MIN_SET_UP_SECONDS = 30
CLOSING_SECONDS = 10
_REMEMBERED = 1024


class World:
    """All of a run's environments. `base` is the state of a fresh one, and None where they have no state.

    With a `failure`, the first one could not be set up, and no trial is played.
    """

    def __init__(self, source: EnvironmentSource, runtime: Runtime, ignore: Sequence[str]) -> None:
        self._source, self.runtime, self._ignore = source, runtime, Paths(ignore)
        self._turn: asyncio.Lock | None = None
        self._effects: dict[str, Effect] = {}
        self._left: dict[str, frozenset[str]] = {}
        self.tools: Sequence[Tool] = ()
        self.base: Any = None
        self._packed: bytes | None = None
        self.has_database = False
        self.record = StateRecord()
        self.failure: Fault | None = None

    async def start(self) -> None:
        """Try the environment out, and learn its tools and state. Every trial rests on this, so it gets two tries."""
        with suppress(Fault):
            return await self._learn()
        try:
            await self._learn()
        except Fault as fault:
            self.failure = fault

    async def _learn(self) -> None:
        if part := await self.within_time("setting it up", self._source.shared_part(), MIN_SET_UP_SECONDS):
            self.runtime.note(f"Trials run one at a time, because {part}. Give each its own, to run several at once.")
            self.take_turns()
        async with self.opened({}) as environment:
            self.tools, self.has_database = environment.tools, environment.database is not None
            self.base = await self.read_state(environment, plain)
        self._packed = _packed(self.base)
        if len(encode(self.base)) <= MAX_INLINE_STATE:
            self.record = StateRecord(self.base)
        else:
            content = gzip.compress(encode(self.runtime.redactor.within(self.base)).encode(), 6, mtime=0)
            self.record = StateRecord(base_file=keep(self.runtime, "state", "state", content).path)
            self.runtime.shared[str(self.record.base_file)] = self.base

    def take_turns(self) -> None:
        self._turn = self._turn or asyncio.Lock()

    @asynccontextmanager
    async def opened(self, state: dict[str, Any]) -> AsyncIterator[OwnEnvironment]:
        if self.failure:
            raise Fault(self.failure.cause, self.failure.detail)
        async with self._turn or nullcontext():
            environment = self._source.new()
            try:
                await self.within_time("setting it up", environment.open(state), MIN_SET_UP_SECONDS)
                yield environment
            finally:
                await self._close(environment)

    async def _close(self, environment: OwnEnvironment) -> None:
        """It runs to its end even if the trial is cancelled meanwhile."""
        closing = asyncio.ensure_future(self.within_time("closing it", environment.close(), CLOSING_SECONDS))
        try:
            await asyncio.wait([closing])
        except asyncio.CancelledError:
            await asyncio.wait([closing])
            raise
        finally:
            if closing.done() and not closing.cancelled() and (error := closing.exception()):
                self.runtime.note(f"A trial was not cleaned up, as {error}.")

    async def within_time(self, doing: str, work: Awaitable[T], at_least: float = 0) -> T:
        seconds = max(self.runtime.timeout, at_least)
        try:
            async with asyncio.timeout(seconds):
                return await work
        except TimeoutError:
            raise broken(f"{doing} took over {seconds:g} s") from None
        except Fault as fault:
            self.runtime.log.info("%s", fault, exc_info=fault.__cause__)
            raise

    async def read_state(self, environment: Environment | OwnEnvironment, read: Callable[[Any], T]) -> T:
        state = await self.within_time("reading its state", environment.snapshot())
        try:
            return read(state)
        except Exception as error:
            raise broken(f"its state is not JSON-like data: {describe(error)}") from None

    async def changes_from(self, earlier: Any, environment: Environment | OwnEnvironment) -> tuple[Change, ...]:
        return await self.read_state(environment, lambda state: changes_between(earlier, state))

    async def start_of(self, environment: Environment | OwnEnvironment, patch: dict[str, Any]) -> tuple[Change, ...]:
        """How a new environment differs from the base. Mostly it does not, which its bytes show in half the time."""
        if not patch and self._packed and await self.read_state(environment, _packed) == self._packed:
            return ()
        return await self.changes_from(self.base, environment)

    def check_start(self, start: Any, patch: dict[str, Any]) -> None:
        """Raises Fault if the case's state did not take, or an earlier trial's is still there."""
        comparison = StateComparison(unordered=["*"])  # A list may have become a set.
        for mismatch in comparison.mismatches(start, merged(start, patch) if patch else start, start):
            if mismatch.found is not None:
                raise broken(f"the case's state was not set. {mismatch.written}")
        found = self._marks(self._beyond(patch, start))
        for mark, change in found.items():
            if mark in self._left and self._left[mark] <= found.keys():
                raise broken(f"it starts with what another trial left at {written_path(change.at)}")

    def _beyond(self, patch: dict[str, Any], start: Any) -> tuple[Change, ...]:
        """How a start differs from what the base and the case's state give."""
        return () if start is self.base else changes_between(merged(self.base, patch) if patch else self.base, start)

    def remember(self, changes: Sequence[Change]) -> None:
        """What a trial left. A later one that starts with all of it was not given a fresh environment."""
        if len(self._left) < _REMEMBERED and (marks := self._marks(changes[:_REMEMBERED])):
            self._left[min(marks)] = frozenset(marks)

    def _marks(self, changes: Sequence[Change]) -> dict[str, Change]:
        return {digest([each.at, each.new]): each for each in changes if not self._ignore.covers(each.at)}

    async def with_effects(self, record: StateRecord, case: Case) -> StateRecord:
        """The record, with the effect of each list of reference calls in the case."""
        effects = dict(record.effects)
        for calls in case.reference_calls() if record.end is not None else ():
            if (key := digest(calls)) not in effects or effects[key].problem:
                effects[key] = await self._effect(calls, case.scene.state, record)
        return replace(record, effects=effects)

    async def _effect(self, calls: Sequence[dict[str, Any]], patch: dict[str, Any], record: StateRecord) -> Effect:
        if (key := digest([calls, patch])) in self._effects:
            return self._effects[key]
        # A world that starts the same each time need not be read twice, nor asked again.
        has_this_base = (record.base, record.base_file) == (self.record.base, self.record.base_file)
        start = changed(self.base, record.start) if has_this_base else None
        is_steady = start is not None and not self._beyond(patch, start)
        failed = []
        try:
            async with self.opened(patch) as environment:
                if not is_steady:
                    start = changed(self.base, await self.start_of(environment, patch))
                tools = CannedTools(self.tools, {}, environment)
                for wanted in calls:
                    name = wanted["name"]
                    call = await self.within_time(name, tools.call(name, wanted.get("arguments", {})))
                    if not call.ok and (misnamed := _misnamed_arguments(call, self.tools)):
                        return Effect(problem=f"the reference call of {name} is wrongly written: {misnamed}")
                    if not call.ok:
                        failed.append(f"{name}: {call.result}")
                effect = Effect(await self.changes_from(start, environment), tuple(failed))
        except Fault as fault:
            return Effect(problem=fault.detail)
        if is_steady and len(self._effects) < _REMEMBERED:
            self._effects[key] = effect
        return effect


def _misnamed_arguments(call: ToolCall, tools: Sequence[Tool]) -> str | None:
    """A call that the tool's own rules turn down has no effect. One that it could not even take shows nothing."""
    schema, given = next((tool.parameters for tool in tools if tool.name == call.name), {}), call.arguments or {}
    known = schema.get("properties") or {}
    if known and (extra := [name for name in given if name not in known]):
        return unknown("argument", extra[0], known)
    return next((f"it lacks the argument {name!r}" for name in schema.get("required", ()) if name not in given), None)


def _packed(state: Any) -> bytes | None:
    try:
        return msgpack.encode(state)
    except (TypeError, ValueError, OverflowError):
        return None


def with_base(record: StateRecord, runtime: Runtime) -> StateRecord:
    """The record with its base read from the store, for the checks."""
    if record.base_file is None:
        return record
    if record.base_file not in runtime.shared:
        try:
            content = gzip.decompress((runtime.settings.home / record.base_file).read_bytes())
        except (OSError, EOFError, zlib.error):
            problem = f"the environment's first state is not in this store, as {record.base_file}"
            return replace(record, end=None, turns={}, cause=Cause.UNSEEN, problem=problem)
        runtime.shared[record.base_file] = as_json(content)
    return replace(record, base=runtime.shared[record.base_file])
