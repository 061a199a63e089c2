"""Goes on with a suite's run that a command began, where the server needs none of the user's code for that."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from typing import Literal

from msgspec.structs import replace

from qalab.commands.regrade import AbsentAgent
from qalab.config.capabilities import capabilities_of
from qalab.core.case import Case
from qalab.core.codec import digest
from qalab.core.errors import Cause, ConfigError
from qalab.core.protocols import Target
from qalab.core.suite import NO_LAB, Run, Suite
from qalab.core.transcript import Transcript
from qalab.models.registry import NONE
from qalab.reports.outage import outage_of
from qalab.reports.result import Result
from qalab.runs.execute import OF_A_SUITE, execute, prepare_suite
from qalab.runs.requirements import requirements_of
from qalab.runs.session import Invocation, RunSession, open_run
from qalab.store.database import Store
from qalab.suites.targets import open_targets

Retry = Literal["send", "grade"]

_USE_THE_COMMAND = "Repeat the run's command instead"


def retry_for(store: Store, result: Result) -> Retry | None:
    """A model can be sent its trials again. Any other agent's stored replies can only be graded again."""
    run, latest = result.run, store.latest_run_of("run", result.run.source)
    if not (run.lab == NO_LAB and latest and latest.id == run.id and run.ended_at and outage_of(result)):
        return None
    if run.replies_of or run.traits.is_replay or "simulator" in run.spend:
        return None
    if run.code is None or run.code.checks or any(variant.environment for variant in run.variants):
        return None
    # The command's own budget and baseline file are not stored.
    if (run.stop and run.stop.cause is Cause.BUDGET_SPENT) or (result.diff and not store.find_run(result.diff.before)):
        return None
    if all(capabilities_of(variant).sees_all_sources for variant in run.variants):
        return "send"
    is_whole = run.status in ("finished", "decided") or capabilities_of(run.variants[0]).is_recorded
    return "grade" if is_whole and Cause.JUDGE_UNAVAILABLE in result.summary.causes else None


async def retry(invocation: Invocation, check: Callable[[Mapping[str, str | None]], Awaitable[None]]) -> None:
    """With the run's own models and the server's limits. `check` is given those models, before anything changes."""
    earlier = Result(invocation.home, invocation.run_id)
    run, path = earlier.run, invocation.suite_file_of(earlier.run)
    with closing(Store(invocation.home)) as store:
        kind = retry_for(store, earlier)
    if kind is None or path is None or run.code is None:
        raise ConfigError(f"this run cannot be retried from here. {_USE_THE_COMMAND}")
    if not path.is_file():
        raise ConfigError(f"the run's suite is no longer at {run.source}")
    models = {variant.config.get("model") for variant in run.variants} if kind == "send" else set()
    invocation = invocation.with_options(
        model=next(iter(models)) if len(models) == 1 else None,
        judge=run.judge or NONE,
        judge_exam=run.code.settings.get("judge_exam"),
        entailment=run.code.settings.get("entailment"),
        baseline=earlier.diff.before if earlier.diff else None,
        resume=kind == "grade",
        retry_inconclusive=kind == "send",
    )
    suite = prepare_suite(path, invocation.options, invocation.settings)
    await check({f"model {name}" if len(models) > 1 else "model": name for name in models} | {"judge": run.judge})
    async with open_run(invocation, NO_LAB, path, suite.limits, OF_A_SUITE) as session:
        if session.run_id != run.id or not _is_unchanged(session, suite, run):
            raise ConfigError(f"{run.source} has changed since this run. {_USE_THE_COMMAND}")
        if kind == "send" or capabilities_of(run.variants[0]).is_recorded:
            await execute(session, suite, await open_targets(suite, session.runtime))
        else:
            absent: dict[str, Target] = {variant.name: AbsentAgent() for variant in suite.variants}
            await execute(session, replace(suite, demands=()), absent)


def _is_unchanged(session: RunSession, suite: Suite, run: Run) -> bool:
    """So that the button neither pays for new cases, nor drops old ones, nor loads code."""
    is_recorded = capabilities_of(run.variants[0]).is_recorded
    stored = {_identity(each.case, each.transcript if is_recorded else None) for each in session.store.trials(run.id)}
    now = {_identity(case, case.scene.recording) for case in map(session.runtime.redactor.within, suite.cases)}
    is_as_large = run.is_partial or len(suite.cases) * len(suite.variants) * run.repeat == run.planned
    is_same_kind = [(each.kind, each.environment) for each in suite.variants] == [(v.kind, None) for v in run.variants]
    has_no_code = not requirements_of(suite.cases).with_code
    return stored <= now and is_as_large and is_same_kind and has_no_code and suite.gate == run.gate


def _identity(case: Case, recording: Transcript | None) -> str:
    """A recorded case is stored apart from its replies."""
    replies = [exchange.reply for exchange in recording.exchanges] if recording else []
    return digest([replace(case, scene=replace(case.scene, recording=None)), replies])
