"""Runs a suite on workers. The agent and the judge are never opened here."""

from __future__ import annotations

from functools import partial

from qalab.core.subject import Aids
from qalab.distributed.connection import Connection
from qalab.distributed.courier import Courier
from qalab.distributed.dispatcher import Dispatcher
from qalab.distributed.parcels import Parcels
from qalab.labs.bench import Bench
from qalab.labs.playing import Player, Work
from qalab.labs.remote.order import write_order
from qalab.runner.grading import Grader
from qalab.suites.checks import CheckBuilder

DEFAULT_SLOTS = 128


async def remote_player(bench: Bench, work: Work, address: str) -> Player:
    runtime, suite, parcels = bench.runtime, work.suite, Parcels(bench.settings)
    order = write_order(bench, suite, work.needs)
    parcel = parcels.pack(order)
    grader = Grader(CheckBuilder(), Aids(suite.folder, runtime.timeout), runtime.log, suite.timeouts_fail)
    courier = Courier(await Connection.open(address, bench.settings), parcels, runtime, bench.store, bench.run_id)
    dispatcher = Dispatcher(
        courier,
        parcel,
        grader,
        runtime,
        identity=order.identity,
        count=work.count,
        allowance=order.allowance,
        may_stop_early=work.sample is not None,
    )
    # A batch makes one call at a time, so no host sees more calls than there are batches out.
    slots = min([bench.limits.concurrency or DEFAULT_SLOTS, *bench.limits.max_per_host.values()])
    return partial(dispatcher.run, slots=slots)
