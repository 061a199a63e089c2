"""Plays batches for any run, with the runner of a local one. What a run needs is opened once, and closed when idle."""

from __future__ import annotations

import asyncio
import contextvars
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.suite import MAX_CONCURRENCY
from qalab.runner.trials import Job, Runner
from qalab.runs.execute import open_simulator
from qalab.runs.options import Options
from qalab.runs.session import Invocation, open_run
from qalab.runs.temporal.batches import Batch, BatchResult, PayloadCodec, Played, files_of
from qalab.runs.temporal.connection import SERVER_TIMEOUT, Connection
from qalab.runs.temporal.dispatcher import BATCH_SECONDS, MAX_BATCH_BYTES
from qalab.runs.temporal.shared_budget import SharedBudget
from qalab.runs.temporal.spec import RunSpec
from qalab.runs.temporal.workflows import ACTIVITY, HEARTBEAT_TIMEOUT, REFUSED, BatchWorkflow, LedgerWorkflow
from qalab.runtime.context import DEFAULT_TIMEOUT
from qalab.runtime.redaction import Redactor
from qalab.runtime.threads import in_thread
from qalab.runtime.user_code import describe
from qalab.suites.targets import open_targets

IDLE_SECONDS = 60
GRACE = timedelta(seconds=30)
"""How long a worker that is told to stop goes on with what it has begun."""
CACHED_WORKFLOWS = 256
WAIT_FOR_SAME_WORKER = timedelta(seconds=2)
"""How long a workflow waits for the worker that began it, which may be dead."""


class _OpenRun:
    """One run's agent, judge and checks, held open by a task of their own."""

    def __init__(self, spec: RunSpec, invocation: Invocation, connection: Connection) -> None:
        self._spec, self._invocation, self._connection = spec, invocation, connection
        self._ready: asyncio.Future[Runner] = asyncio.get_running_loop().create_future()
        self._batches, self._kept_until, self._calls_told = 0, monotonic() + IDLE_SECONDS, 0
        # A judge's exam asks many questions at once, so the capped hosts get one slot for each batch that is here.
        self._slots = asyncio.Semaphore(0)
        self.is_open = True
        self._context = contextvars.copy_context()
        self.task = asyncio.create_task(self._hold(), context=self._context)

    async def _hold(self) -> None:
        spec = self._spec
        try:
            suite = spec.suite_here()
            timeout = suite.limits.timeout or DEFAULT_TIMEOUT
            budget = SharedBudget(self._connection, spec.allowance, timeout) if spec.allowance else None
            # Its trials are another machine's run, so it does not trace them.
            opening = open_run(
                self._invocation, "worker", None, suite.limits, budget=budget, shared_slots=self._slots, is_traced=False
            )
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
        self._slots.release()
        try:
            runner = await asyncio.shield(self._ready)
            # The run's context knows which files it has loaded.
            return await asyncio.create_task(self._played(batch, runner), context=self._context.copy())
        finally:
            await self._slots.acquire()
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
            trial = await runner.trial(
                Job(
                    position=0,
                    case=item.case,
                    variant=variants[item.variant],
                    repeat=item.repeat,
                    stored_transcript=item.stored_transcript,
                )
            )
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
        return BatchResult(
            played=tuple(played),
            seconds=monotonic() - began,
            artifacts=files,
            calls=calls,
            spend=spend,
            notes=notes,
            stop=stop,
            home=str(home),
        )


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

    own.progress.note(f"Listening at {address} on the queue {connection.queue}, for {plural(slots, 'trial')} at once.")
    await serve(connection, codec, play, slots, Redactor(own.settings.secrets()))


def _check_not_stale(spec: RunSpec, loaded: dict[Path, str]) -> None:
    """Python would go on using the modules that it imported for an earlier run."""
    folder = spec.suite_here().folder
    for name, content in spec.code.items():
        if name.endswith(".py") and loaded.setdefault((folder / name).resolve(), content) != content:
            raise ConfigError(f"its {name} has changed since it was loaded. Start the worker again")


async def serve(
    connection: Connection,
    codec: PayloadCodec,
    play: Callable[[Batch], Coroutine[Any, Any, BatchResult]],
    slots: int,
    redactor: Redactor,
) -> None:
    """Until it is cancelled.

    Batches are played on this loop. Temporal has one of its own, so that heartbeats go on while an agent is imported.
    """
    loop, stop = asyncio.get_running_loop(), Future[None]()
    # The run is told why a batch failed, so the worker's terminal needs no traceback of it.
    logging.getLogger("temporalio.activity").addHandler(logging.NullHandler())

    @activity.defn(name=ACTIVITY)
    async def play_batch(payload: str) -> str:
        heartbeats, me = asyncio.create_task(_send_heartbeats()), f"the worker {connection.client.identity}"
        try:
            playing = asyncio.run_coroutine_threadsafe(play(codec.open(Batch, payload)), loop)
            return _packed(await asyncio.wrap_future(playing), codec)
        # A failure is kept in Temporal's history, with its causes.
        except ConfigError as error:
            failure = ApplicationError(redactor.text(f"{me}: {error}"), type=REFUSED, non_retryable=True)
        except Exception as error:
            failure = ApplicationError(redactor.text(f"{me}: {describe(error)}"))
        finally:
            heartbeats.cancel()
        raise failure

    async def listen() -> None:
        async with Worker(
            connection.client,
            task_queue=connection.queue,
            workflows=[BatchWorkflow, LedgerWorkflow],
            # With no cache, workflow tasks are done one at a time, and those that wait behind them time out.
            max_cached_workflows=CACHED_WORKFLOWS,
            sticky_queue_schedule_to_start_timeout=WAIT_FOR_SAME_WORKER,
        ):
            async with Worker(
                connection.client,
                task_queue=connection.queue,
                activities=[play_batch],
                max_concurrent_activities=slots,
                max_heartbeat_throttle_interval=HEARTBEAT_TIMEOUT / 5,
                graceful_shutdown_timeout=GRACE,
            ):
                await asyncio.wrap_future(stop)
            # A result reaches its run only by one more workflow task, and there may be no other worker to do it.
            await asyncio.sleep(WAIT_FOR_SAME_WORKER.seconds)

    listening = asyncio.create_task(in_thread(lambda: asyncio.run(listen())))
    try:
        await asyncio.shield(listening)
    except asyncio.CancelledError:
        stop.set_result(None)
        await asyncio.wait([listening], timeout=(GRACE + SERVER_TIMEOUT).seconds)  # The server may be down.
        raise


def _packed(result: BatchResult, codec: PayloadCodec) -> str:
    """The agent has acted by now, so a result that cannot travel must not pass for a refusal of the work."""
    try:
        return codec.pack(result)
    except ConfigError as error:
        return codec.pack(result.without_last(str(error)))


async def _send_heartbeats() -> None:
    while True:
        await asyncio.sleep(1)
        activity.heartbeat()
