"""Plays a run that serves another, such as a replay: under the same budget, but stored and scored apart."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from copy import copy

from msgspec.structs import replace

from qalab.core.errors import ConfigError
from qalab.core.protocols import Target
from qalab.core.suite import Gate, Suite
from qalab.labs.bench import Bench
from qalab.labs.execution import execute
from qalab.reports.result import Result

EXPLORING = Gate(min_pass_rate=None, max_inconclusive=0.5)


def exploring_gate(fail_under: float | None) -> Gate:
    return EXPLORING if fail_under is None else Gate(fail_under, max_inconclusive=None)


async def play_aside(bench: Bench, name: str, suite: Suite, targets: Mapping[str, Target]) -> Result:
    """Where the main run is being continued, so is its part of this `name`."""
    store, side = bench.store, copy(bench)
    side.run_id, side.part_of, side.started = f"{bench.run_id}-{name}", bench.run_id, False
    side.options = replace(bench.options, baseline=None, ids=(), tags=(), only_failed=False, resume=False)
    bench.has_parts = True
    side.last = side.continued = store.find_run(side.run_id)
    side.runtime = dataclasses.replace(bench.runtime, notes=[])
    if is_first := store.find_run(bench.run_id) is None:
        store.save_run(bench.outline(suite))
    try:
        await execute(side, replace(suite, gate=EXPLORING), targets)
    except ConfigError:
        if is_first:  # Nothing ran, so no run may be left as the latest.
            store.remove_run(bench.run_id)
        raise
    return Result(bench.home, side.run_id)
