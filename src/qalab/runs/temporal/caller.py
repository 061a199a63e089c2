"""Runs a suite on workers. The agent and the judge are never opened here."""

from __future__ import annotations

from functools import partial

from qalab.core.subject import CheckResources
from qalab.runner.grading import Grader
from qalab.runs.execute import Player, RunPlan
from qalab.runs.session import RunSession
from qalab.runs.temporal.batches import PayloadCodec
from qalab.runs.temporal.client import BatchClient
from qalab.runs.temporal.connection import Connection
from qalab.runs.temporal.dispatcher import Dispatcher
from qalab.runs.temporal.spec import run_spec
from qalab.suites.checks import CheckBuilder

DEFAULT_SLOTS = 128


async def remote_player(session: RunSession, work: RunPlan, address: str) -> Player:
    runtime, suite, codec = session.runtime, work.suite, PayloadCodec(session.settings)
    spec = run_spec(session, suite, work.needs)
    payload = codec.pack(spec)
    grader = Grader(CheckBuilder(), CheckResources(suite.folder, runtime.timeout), runtime.log, suite.timeouts_fail)
    batches = BatchClient(
        await Connection.open(address, session.settings), codec, runtime, session.store, session.run_id
    )
    dispatcher = Dispatcher(
        batches,
        payload,
        grader,
        runtime,
        identity=spec.identity,
        count=work.count,
        allowance=spec.allowance,
        may_stop_early=work.sample is not None,
    )
    # A batch makes one call at a time, so no host sees more calls than there are batches out.
    slots = min([session.limits.concurrency or DEFAULT_SLOTS, *session.limits.max_per_host.values()])
    return partial(dispatcher.run, slots=slots)
