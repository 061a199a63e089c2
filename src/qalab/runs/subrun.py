"""Plays a run that serves another, such as a replay: under the same budget, but stored and scored apart."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from qalab.core.errors import ConfigError
from qalab.core.protocols import Target
from qalab.core.suite import Gate, Suite
from qalab.reports.result import Result
from qalab.runs.execute import execute
from qalab.runs.session import RunSession

EXPLORING = Gate(min_pass_rate=None, max_inconclusive=0.5)


def exploring_gate(fail_under: float | None) -> Gate:
    return EXPLORING if fail_under is None else Gate(fail_under, max_inconclusive=None)


async def run_subrun(session: RunSession, name: str, suite: Suite, targets: Mapping[str, Target]) -> Result:
    store, side = session.store, session.subrun(name)
    if is_first := store.find_run(session.run_id) is None:
        store.save_run(session.outline(suite))
    try:
        await execute(side, replace(suite, gate=EXPLORING), targets)
    except ConfigError:
        if is_first:  # Nothing ran, so no run may be left as the latest.
            store.remove_run(session.run_id)
        raise
    return Result(session.home, side.run_id)
