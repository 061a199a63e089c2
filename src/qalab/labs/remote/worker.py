"""Plays batches for any run, with the runner of a local one. What a run needs is opened once, and closed when idle."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.suite import MAX_CONCURRENCY
from qalab.distributed.batches import Batch, Delivery, Played, files_of
from qalab.distributed.connection import Connection
from qalab.distributed.dispatcher import BATCH_SECONDS, MAX_BATCH_BYTES
from qalab.distributed.parcels import Parcels
from qalab.distributed.serving import serve
from qalab.distributed.shared_budget import SharedBudget
from qalab.labs.bench import Bench
from qalab.labs.execution import open_simulator
from qalab.labs.options import Options
from qalab.labs.remote.order import Order
from qalab.runner.trials import Job, Runner
from qalab.runtime.redaction import Redactor
from qalab.suites.targets import open_targets

IDLE_SECONDS = 60


class _Stage:
    """One run's agent, judge and checks, held open by a task of their own."""

    def __init__(self, order: Order, bench: Bench, connection: Connection) -> None:
        self._order, self._bench, self._connection = order, bench, connection
        self._ready: asyncio.Future[Runner] = asyncio.get_running_loop().create_future()
        self._batches, self._kept_until, self._calls_told = 0, monotonic() + IDLE_SECONDS, 0
        # A judge's exam asks many questions at once, so the capped hosts get one seat for each batch that is here.
        self._seats = asyncio.Semaphore(0)
        self.is_open = True
        self.task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        bench, order = self._bench, self._order
        try:
            suite = order.suite_here()
            async with bench.opened("worker", None, suite.limits) as runtime:
                runtime.shared_seats = self._seats
                if order.allowance:
                    runtime.budget = SharedBudget(self._connection, order.allowance)
                runtime.say(f"Working for the run {order.run}.")
                user = await open_simulator(bench, suite) if order.needs.simulates else None
                grader = await bench.grader(suite, order.needs)
                self._ready.set_result(Runner(await open_targets(suite, runtime), grader, runtime, user=user))
                while self._batches or (monotonic() < self._kept_until and not runtime.budget.stop):
                    await asyncio.sleep(0.2)
                self.is_open = False
        except Exception as error:
            if not self._ready.done():
                self._ready.set_exception(error)
        finally:
            self.is_open = False

    async def play(self, batch: Batch) -> Delivery:
        self._batches += 1
        self._seats.release()
        try:
            return await self._played(batch, await asyncio.shield(self._ready))
        finally:
            await self._seats.acquire()
            self._batches, self._kept_until = self._batches - 1, monotonic() + IDLE_SECONDS

    async def free_port(self) -> None:
        """An idle stage's trace receiver would keep the next run's from listening."""
        if self._order.receives_traces and not self._batches:
            self.is_open, self._kept_until = False, 0
            await asyncio.wait([self.task])

    async def _played(self, batch: Batch, runner: Runner) -> Delivery:
        runtime, variants = runner.runtime, {variant.name: variant for variant in self._order.variants}
        home = self._bench.home
        began, played, files, size = monotonic(), list[Played](), dict[str, bytes](), 0
        for ticket in batch.tickets:
            trial = await runner.trial(Job(0, ticket.case, variants[ticket.variant], ticket.repeat, ticket.heard))
            played.append(runtime.redactor.within(Played(ticket.key, trial.transcript, trial.verdicts)))
            # Those of a stored reply are in the run's store, and may never have been here.
            new = played[-1].files - (files_of(ticket.heard) if ticket.heard else set())
            files |= {path: (home / path).read_bytes() for path in new}
            size += len(encode(played[-1]))
            if size + sum(map(len, files.values())) > MAX_BATCH_BYTES or monotonic() - began > 2 * BATCH_SECONDS:
                break
        if isinstance(runtime.budget, SharedBudget):
            await runtime.budget.report_cost()
        calls, self._calls_told = runtime.budget.calls - self._calls_told, runtime.budget.calls
        spend, notes, stop = runtime.spend, tuple(runtime.notes), runtime.redactor.within(runtime.budget.stop)
        runtime.spend, runtime.notes = {}, []
        return Delivery(tuple(played), monotonic() - began, files, calls, spend, notes, stop, str(home))


async def work(address: str, slots: int, new_bench: Callable[[Options], Bench]) -> None:
    """Until it is cancelled."""
    if not 1 <= slots <= MAX_CONCURRENCY:
        raise ConfigError(f"concurrency must be from 1 to {MAX_CONCURRENCY:,}, not {slots}")
    own = new_bench(Options())
    parcels, connection = Parcels(own.settings), await Connection.open(address, own.settings)
    stages, loaded, opening = dict[str, _Stage](), dict[Path, str](), asyncio.Lock()

    async def play(batch: Batch) -> Delivery:
        async with opening:
            if not ((stage := stages.get(batch.order)) and stage.is_open):
                order = parcels.open(Order, batch.order)
                _check_not_stale(order, loaded)
                for key, other in list(stages.items()):
                    if order.receives_traces:
                        await other.free_port()
                    if other.task.done():
                        del stages[key]
                stage = stages[batch.order] = _Stage(order, new_bench(order.options), connection)
        return await stage.play(batch)

    own.progress.note(f"Listening at {address} on the queue {connection.queue}, for {slots} trials at once.")
    await serve(connection, parcels, play, slots, Redactor(own.settings.secrets()))


def _check_not_stale(order: Order, loaded: dict[Path, str]) -> None:
    """Python would go on using the modules that it imported for an earlier run."""
    folder = order.suite_here().folder
    for name, content in order.code.items():
        if name.endswith(".py") and loaded.setdefault((folder / name).resolve(), content) != content:
            raise ConfigError(f"its {name} has changed since it was loaded. Start the worker again")
