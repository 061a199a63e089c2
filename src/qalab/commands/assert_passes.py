"""Grades one reply that the caller already has, as a recorded suite of one case."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from qalab.config.documents import Node
from qalab.core.case import Case
from qalab.core.errors import ConfigError, Fault
from qalab.core.suite import Suite
from qalab.core.transcript import Ending, Exchange, Transcript
from qalab.core.trial import Trial
from qalab.runs.execute import execute
from qalab.runs.requirements import requirements_of
from qalab.runs.session import Invocation, open_run
from qalab.suites.cases import read_cases
from qalab.targets.answers import read_answer
from qalab.targets.python import as_data
from qalab.targets.recorded import RECORDED, RECORDED_TARGETS


async def grade_reply(invocation: Invocation, reply: object, fields: dict[str, Any]) -> Trial:
    """`fields` are those of a case in a suite file."""
    suite = Suite("assertion", (RECORDED,), [_case(reply, fields)], Path())
    with TemporaryDirectory(prefix="qalab-") as scratch:
        # A judge's exam and verdicts cost calls, so they are kept; but apart, so that `latest` is never one of these.
        has_judge = invocation.judge_of(suite, requirements_of(suite.cases))
        apart = dataclasses.replace(
            invocation, other_home=invocation.home / "assertions" if has_judge else Path(scratch)
        )
        # Its store is a scratch one, so there is no run to trace.
        async with open_run(apart, "assertion", None, suite.limits, is_traced=False) as session:
            await execute(session, suite, RECORDED_TARGETS)
            (trial,) = session.store.trials(session.run_id)
    return trial


def _case(reply: object, fields: dict[str, Any]) -> Case:
    if not fields["checks"]:
        raise ConfigError("give at least one check, or nothing could fail")
    is_conversation = isinstance(reply, list)
    evidence = {"messages": reply} if is_conversation else {"response": ""}
    try:
        (case,) = read_cases(Node({"id": "reply", **fields, **evidence}, Path("assertion")), (), RECORDED)
    except ConfigError as error:  # There is no file to point at.
        raise ConfigError(error.problem) from None
    if is_conversation:
        return case
    said = case.turns[0].input
    try:
        exchange = read_answer(said, as_data(reply))
    except Fault as fault:
        exchange = Exchange(said, ending=Ending(fault.cause, fault.detail))
    return replace(case, scene=replace(case.scene, recording=Transcript((exchange,))))
