"""Grades one reply that the caller already has, as a recorded suite of one case."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from qalab.config.documents import Node
from qalab.core.case import Case
from qalab.core.errors import ConfigError, Fault
from qalab.core.suite import Suite
from qalab.core.transcript import Ending, Exchange, Transcript
from qalab.core.trial import Trial
from qalab.runner.trials import Runner, plan
from qalab.runs.requirements import requirements_of
from qalab.runs.session import Invocation, Kept, open_run
from qalab.suites.cases import read_cases
from qalab.targets.answers import read_answer
from qalab.targets.python import as_data
from qalab.targets.recorded import RECORDED, RECORDED_TARGETS


async def grade_reply(invocation: Invocation, reply: object, fields: dict[str, Any]) -> Trial:
    """`fields` are those of a case in a suite file."""
    suite = Suite("assertion", (RECORDED,), [_case(reply, fields)], Path())
    needs = requirements_of(suite.cases)
    # A judge's exam and verdicts cost calls, so they are kept; but apart from the runs.
    apart = dataclasses.replace(invocation, other_home=invocation.home / "assertions")
    keeps: Kept = "cache" if invocation.judge_of(suite, needs) else "nothing"
    async with open_run(apart, "assertion", None, suite.limits, keeps=keeps, is_traced=False) as session:
        runner = Runner(RECORDED_TARGETS, await session.grader(suite, needs), session.runtime)
        return session.runtime.redactor.within(await runner.trial(next(plan(suite))))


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
