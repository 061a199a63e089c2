"""Runs a suite on workers. The agent and the judge are never opened here."""

from __future__ import annotations

from functools import partial

from qalab.core.subject import Aids
from qalab.core.suite import Suite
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
    parcel, grader = parcels.pack(order), _bare_grader(bench, suite)
    courier = Courier(await Connection.open(address, bench.settings), parcels, runtime, bench.store, bench.run_id)
    # A budget counts each trial, and a run that may stop early must not have sent much ahead.
    singly = runtime.budget.is_limited or work.sample is not None
    dispatcher = Dispatcher(courier, parcel, grader, runtime, identity=order.identity, count=work.count, singly=singly)
    # A batch makes one call at a time, so no host sees more calls than there are batches out.
    slots = min([bench.limits.concurrency or DEFAULT_SLOTS, *bench.limits.max_per_host.values()])
    return partial(dispatcher.run, slots=slots)


def _bare_grader(bench: Bench, suite: Suite) -> Grader:
    return Grader(CheckBuilder(), Aids(suite.folder, bench.runtime.timeout), bench.runtime.log, suite.timeouts_fail)
