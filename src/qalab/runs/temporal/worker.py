"""Plays batches for any run, with the runner of a local one. What a run needs is opened once, and closed when idle."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.suite import MAX_CONCURRENCY
from qalab.runner.trials import Job, Runner
from qalab.runs.execute import open_simulator
from qalab.runs.options import Options
from qalab.runs.session import Invocation, open_run
from qalab.runs.temporal.batches import Batch, BatchResult, Played, files_of
from qalab.runs.temporal.codec import PayloadCodec
from qalab.runs.temporal.connection import Connection
from qalab.runs.temporal.dispatcher import BATCH_SECONDS, MAX_BATCH_BYTES
from qalab.runs.temporal.serving import serve
from qalab.runs.temporal.shared_budget import SharedBudget
from qalab.runs.temporal.spec import RunSpec
from qalab.runtime.context import DEFAULT_TIMEOUT
from qalab.runtime.redaction import Redactor
from qalab.suites.targets import open_targets

IDLE_SECONDS = 60


class _OpenRun:
    """One run's agent, judge and checks, held open by a task of their own."""

    def __init__(self, spec: RunSpec, invocation: Invocation, connection: Connection) -> None:
        self._spec, self._invocation, self._connection = spec, invocation, connection
        self._ready: asyncio.Future[Runner] = asyncio.get_running_loop().create_future()
        self._batches, self._kept_until, self._calls_told = 0, monotonic() + IDLE_SECONDS, 0
        # A judge's exam asks many questions at once, so the capped hosts get one seat for each batch that is here.
        self._seats = asyncio.Semaphore(0)
        self.is_open = True
        self._context = contextvars.copy_context()
        self.task = asyncio.create_task(self._hold(), context=self._context)

    async def _hold(self) -> None:
        spec = self._spec
        try:
            suite = spec.suite_here()
            timeout = suite.limits.timeout or DEFAULT_TIMEOUT
            budget = SharedBudget(self._connection, spec.allowance, timeout) if spec.allowance else None
            opening = open_run(self._invocation, "worker", None, suite.limits, budget=budget, shared_seats=self._seats)
            async with opening as session:
                runtime = session.runtime
                runtime.say(f"Working for the run {spec.run}.")
                user = await open_simulator(session, suite) if spec.needs.simulates else None
                targets = await open_targets(suite, runtime)
                self._ready.set_result(Runner(targets, await session.grader(suite, spec.needs), runtime, user=user))
                while self._batches or (monotonic() < self._kept_until and not runtime.budget.stop):
                    await asyncio.sleep(0.2)
                self.is_open = False
        except Exception as error:
            if not self._ready.done():
                self._ready.set_exception(error)
        finally:
            self.is_open = False

    async def play(self, batch: Batch) -> BatchResult:
        self._batches += 1
        self._seats.release()
        try:
            runner = await asyncio.shield(self._ready)
            # The run's context knows which files it has loaded.
            return await asyncio.create_task(self._played(batch, runner), context=self._context.copy())
        finally:
            await self._seats.acquire()
            self._batches, self._kept_until = self._batches - 1, monotonic() + IDLE_SECONDS

    async def free_port(self) -> None:
        """An idle run's trace receiver would keep the next run's from listening."""
        if self._spec.receives_traces and not self._batches:
            self.is_open, self._kept_until = False, 0
            await asyncio.wait([self.task])

    async def _played(self, batch: Batch, runner: Runner) -> BatchResult:
        runtime, variants = runner.runtime, {variant.name: variant for variant in self._spec.variants}
        home = self._invocation.home
        began, played, files, size = monotonic(), list[Played](), dict[str, bytes](), 0
        for item in batch.items:
            trial = await runner.trial(Job(0, item.case, variants[item.variant], item.repeat, item.stored_transcript))
            played.append(runtime.redactor.within(Played(item.key, trial.transcript, trial.verdicts)))
            # Those of a stored reply are in the run's store, and may never have been here.
            new = played[-1].files - (files_of(item.stored_transcript) if item.stored_transcript else set())
            files |= {path: (home / path).read_bytes() for path in new}
            size += len(encode(played[-1]))
            if size + sum(map(len, files.values())) > MAX_BATCH_BYTES or monotonic() - began > 2 * BATCH_SECONDS:
                break
        if isinstance(runtime.budget, SharedBudget):
            await runtime.budget.report_cost()
        calls, self._calls_told = runtime.budget.calls - self._calls_told, runtime.budget.calls
        spend, notes, stop = runtime.spend, tuple(runtime.notes), runtime.redactor.within(runtime.budget.stop)
        runtime.spend, runtime.notes = {}, []
        return BatchResult(tuple(played), monotonic() - began, files, calls, spend, notes, stop, str(home))


async def work(address: str, slots: int, new_invocation: Callable[[Options], Invocation]) -> None:
    """Until it is cancelled."""
    if not 1 <= slots <= MAX_CONCURRENCY:
        raise ConfigError(f"concurrency must be from 1 to {MAX_CONCURRENCY:,}, not {slots}")
    own = new_invocation(Options())
    codec, connection = PayloadCodec(own.settings), await Connection.open(address, own.settings)
    open_runs, loaded, opening = dict[str, _OpenRun](), dict[Path, str](), asyncio.Lock()

    async def play(batch: Batch) -> BatchResult:
        async with opening:
            if not ((run := open_runs.get(batch.spec)) and run.is_open):
                spec = codec.open(RunSpec, batch.spec)
                _check_not_stale(spec, loaded)
                for key, other in list(open_runs.items()):
                    if spec.receives_traces:
                        await other.free_port()
                    if other.task.done():
                        del open_runs[key]
                run = open_runs[batch.spec] = _OpenRun(spec, new_invocation(spec.options), connection)
        return await run.play(batch)

    own.progress.note(f"Listening at {address} on the queue {connection.queue}, for {slots} trials at once.")
    await serve(connection, codec, play, slots, Redactor(own.settings.secrets()))


def _check_not_stale(spec: RunSpec, loaded: dict[Path, str]) -> None:
    """Python would go on using the modules that it imported for an earlier run."""
    folder = spec.suite_here().folder
    for name, content in spec.code.items():
        if name.endswith(".py") and loaded.setdefault((folder / name).resolve(), content) != content:
            raise ConfigError(f"its {name} has changed since it was loaded. Start the worker again")
