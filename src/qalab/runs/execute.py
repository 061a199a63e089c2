"""Takes a suite from its cases to its stored result: the filters, what an earlier run leaves to do, and the trials."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.config.plugins import require_extra
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.protocols import Paced, SimulatedUser, Target
from qalab.core.section import Section
from qalab.core.suite import NO_LAB, Code, Run, RunFlags, Sample, Suite
from qalab.core.transcript import Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.models.metered import open_metered
from qalab.models.registry import default_model, is_embedded
from qalab.reports.console import duration
from qalab.reports.result import Result
from qalab.runner.trials import Job, Runner
from qalab.runner.trials import plan as jobs_of
from qalab.runs.baseline import Baseline
from qalab.runs.code import code_of, without_written
from qalab.runs.early_stop import EarlyStop, shuffled
from qalab.runs.named_limits import check_named_limits
from qalab.runs.options import DEFAULT_CONCURRENCY, Options
from qalab.runs.requirements import Requirements, requirements_of
from qalab.runs.resume import ResumePlan, jobs_left, plan_resume, with_its_repeats
from qalab.runs.selection import chosen_ids, narrowed, remember_choice
from qalab.runs.session import Invocation, RunSession, open_run
from qalab.runtime.budget import Budget
from qalab.runtime.clock import timestamp
from qalab.runtime.json_log import CURRENT_CASE
from qalab.runtime.revision import revision_of
from qalab.store.commits import Committer
from qalab.suites.checks import check_class
from qalab.suites.demands import ready_to_run, refuse_shared
from qalab.suites.loader import load_suite
from qalab.suites.targets import open_targets

if TYPE_CHECKING:
    from qalab.reports.estimate import Estimate
    from qalab.runs.estimate import Tally

OF_A_SUITE = RunFlags(blames_agent=True)


def prepare_suite(path: Path, options: Options, settings: Settings) -> Suite:
    """The suite as it would run under these options."""
    suite = load_suite(path, options.model, default_model(settings))
    suite = replace(suite, repeat=options.repeat or suite.repeat)
    if suite.repeat > 1 and capabilities_of(suite.variants[0]).is_recorded:
        raise ConfigError("a recording cannot be repeated. Give its repeats as rows that differ in 'repeat'", path)
    return suite


def check_model_is_used(invocation: Invocation, suite: Suite) -> None:
    """Beside an agent that has a model of its own, --model is only the default judge and simulated user."""
    if (model := invocation.options.model) is None or any(each.config.get("model") == model for each in suite.variants):
        return
    needs = requirements_of(suite.cases)
    if model != invocation.judge_of(suite, needs) and not (needs.simulates and model == invocation.simulator_of(suite)):
        raise ConfigError(
            f"--model would change nothing: the agent {suite.variants[0].label} takes no model from qalab"
        )


async def run_suite(invocation: Invocation, path: Path) -> Result:
    suite = prepare_suite(path, invocation.options, invocation.settings)
    check_model_is_used(invocation, suite)
    return await run_loaded(invocation, path, suite, None)


async def run_loaded(invocation: Invocation, path: Path, suite: Suite, budget: Budget | None) -> Result:
    async with open_run(invocation, NO_LAB, path, suite.limits, OF_A_SUITE, budget=budget) as session:
        targets = {} if session.options.temporal else await open_targets(suite, session.runtime)
        await check_named_limits(session, suite)
        await execute(session, suite, targets)
    return session.result()


async def estimate_suite(invocation: Invocation, path: Path) -> Estimate:
    suite = prepare_suite(path, invocation.options, invocation.settings)
    check_model_is_used(invocation, suite)
    return await estimate_loaded(invocation, path, suite)


async def estimate_loaded(invocation: Invocation, path: Path, suite: Suite) -> Estimate:
    async with open_run(invocation, NO_LAB, path, suite.limits) as session:
        await check_named_limits(session, suite)
        return await estimate_run(session, suite)


async def execute(session: RunSession, suite: Suite, targets: Mapping[str, Target]) -> None:
    if session.options.temporal:
        refuse_shared(suite)
    suite = await ready_to_run(suite, session.runtime)
    plan, ids, resumed = _prepare(session, suite)
    if address := session.options.temporal:
        require_extra("temporal", "temporalio", "--temporal")
        from qalab.runs.temporal.dispatcher import remote_player

        plan = replace(plan, player=await remote_player(session, plan, address))
    elif plan.needs.simulates:
        plan = replace(plan, user=await open_simulator(session, suite))
    if session.continued:
        session.store.rearrange(session.run_id, resumed.final, resumed.replies)
        resumed.replies = {position: position for position in resumed.replies}
    if ids or session.continued:
        remember_choice(session.store, session.run_id, ids)
    await play_and_report(session, plan, targets)


async def play_and_report(session: RunSession, plan: RunPlan, targets: Mapping[str, Target]) -> None:
    await play(session, plan, targets)
    for name in sorted(plan.needs.checks):
        if isinstance(check := check_class(name)[0], ReportsSection):
            session.report(check.section(Result(session.home, session.run_id)))


async def open_simulator(session: RunSession, suite: Suite) -> SimulatedUser:
    from qalab.models.structured import Structured
    from qalab.runner.user import ModelUser

    model = await open_metered(session.simulator_of(suite), "simulator", session.runtime, essential=True)
    return ModelUser(Structured(model, session.runtime))


async def estimate_run(session: RunSession, suite: Suite, author: Tally | None = None) -> Estimate:
    from qalab.runs.estimate import estimate

    plan = _prepare(session, suite)[0]
    judge, exam = session.judge_of(suite, plan.needs), session.examines_judge(suite)
    return await estimate(plan.suite, plan.jobs, session.runtime, session.store, judge=judge, exam=exam, author=author)


def _prepare(session: RunSession, suite: Suite) -> tuple[RunPlan, set[str] | None, ResumePlan]:
    baseline, sample = session.baseline(suite), None
    suite = with_its_repeats(session, suite)
    if baseline and baseline.name == session.run_id:
        raise ConfigError(f"the baseline is the run that is being continued ({session.run_id}). Name another")
    if baseline and session.options.only_failed:
        session.runtime.note("These cases were chosen for failing, so luck alone can make them look better.")
    if (ids := chosen_ids(suite, session.options, session.store, session.last)) is not None:
        whole, suite = len(suite.cases), narrowed(suite, ids)
        chosen = f"Only {len(suite.cases):,} of the suite's {whole:,} cases were chosen."
        session.runtime.note(f"{chosen} The gate covers just those.")
    # A run that has been looked at along the way must keep to the test that allows for it.
    if session.options.until_decided or (session.continued and session.continued.sample):
        suite, sample = shuffled(suite)
    for note in suite.notes:
        session.runtime.note(note)
    needs = requirements_of(suite.cases)
    resumed = plan_resume(session, suite, needs)
    jobs = jobs_left(suite, resumed, session.store, session.run_id, session.runtime.redactor, as_they_are=False)
    count = suite.trial_count - len(resumed.final)
    plan = RunPlan(
        suite=suite, needs=needs, jobs=jobs, count=count, is_partial=ids is not None, baseline=baseline, sample=sample
    )
    return plan, ids, resumed


@runtime_checkable
class ReportsSection(Protocol):
    """A kind of check that adds a section to the reports of each run that uses it."""

    def section(self, result: Result) -> Section: ...


class Player(Protocol):
    """Plays jobs somewhere else."""

    async def __call__(self, jobs: Iterable[Job], *, finished: Callable[[Job, Trial], Awaitable[None]]) -> None: ...


class RunPlan(Struct, frozen=True):
    """`count` jobs of a suite, which `is_partial` when filters have narrowed it.

    A lab that puts the checks on trial, and not the agent, gives a `runner` that restates each trial's verdicts.
    One that grades another run's replies gives the `code`.
    """

    suite: Suite
    needs: Requirements
    jobs: Iterable[Job]
    count: int
    is_partial: bool
    baseline: Baseline | None
    sample: Sample | None = None
    runner: type[Runner] = Runner
    user: SimulatedUser | None = None
    player: Player | None = None
    code: Code | None = None


def whole_plan(session: RunSession, suite: Suite, runner: type[Runner]) -> RunPlan:
    """Every trial of a suite, for a lab that puts the checks on trial."""
    needs, baseline = requirements_of(suite.cases), session.baseline(suite)
    return RunPlan(
        suite=suite,
        needs=needs,
        jobs=jobs_of(suite),
        count=suite.trial_count,
        is_partial=False,
        baseline=baseline,
        runner=runner,
    )


class _Recorder:
    def __init__(self, session: RunSession, run: Run, needs: Requirements, advance: Callable[[Outcome], None]) -> None:
        self._session, self._run, self._needs, self._advance = session, run, needs, advance
        self._committer = Committer(session.store, run.id, session.runtime.redactor)

    async def on_exchange(self, job: Job, transcript: Transcript, is_whole: bool) -> None:
        if capabilities_of(job.variant).is_recorded:
            return
        if not is_whole or self._needs.grading_waits:
            await self._committer.save(job.position, job.as_trial(transcript, ()))
            return
        if transcript.ending:  # Its verdicts tell a resumed run whether to ask again, so they do not wait.
            return
        # Replies that came together are all read before any is graded. The processor then repeats a shorter stretch
        # of code, which saves a tenth of a quick run's CPU.
        try:
            await asyncio.sleep(0)
        except asyncio.CancelledError:
            await self._committer.save(job.position, job.as_trial(transcript, ()))
            raise

    async def finished(self, job: Job, trial: Trial) -> None:
        session = self._session
        if session.tracer:
            session.tracer.finished(self._run.id, job, trial)
        await self._committer.save(job.position, trial)
        if session.runtime.spend != self._run.spend:
            self._run = replace(self._run, spend=dict(session.runtime.spend))
            session.store.save_run(self._run)
        if (outcome := trial.outcome) is not Outcome.PASS:
            self._log(trial)
        self._advance(outcome)

    def _log(self, trial: Trial) -> None:
        for verdict in trial.verdicts:
            if verdict.outcome is not Outcome.PASS:
                about = {"check": verdict.check, "outcome": verdict.outcome}
                self._session.runtime.log.info(
                    f"{trial.case.id}: {verdict.check}: {verdict.outcome}: {verdict.reason}",
                    extra=about | {"repeat": trial.repeat, "variant": trial.variant},
                )


async def play(session: RunSession, plan: RunPlan, targets: Mapping[str, Target]) -> None:
    runtime, store, suite = session.runtime, session.store, plan.suite
    grader = None if plan.player else await session.grader(suite, plan.needs)
    if runtime.recordings and session.traits.blames_agent and not session.replies_of:
        from qalab.runs.recorded import check_reach

        check_reach(suite, runtime)
    await _announce(session, plan, targets)
    run = _begin(session, plan)
    early_stop = EarlyStop(run, suite.repeat * len(suite.variants), store, plan.baseline)
    jobs = early_stop.until_decided(plan.jobs) if plan.sample else plan.jobs
    jobs = session.tracer.following(jobs) if session.tracer else jobs
    try:
        with session.progress.trials(plan.count) as advance, session.recording(suite):
            recorder = _Recorder(session, run, plan.needs, advance)
            if plan.player:
                await plan.player(jobs, finished=recorder.finished)
            elif grader:
                await plan.runner(targets, grader, runtime, recorder.on_exchange, recorder.finished, plan.user).run(
                    _naming_each_case(jobs) if session.json_log else jobs,
                    min(session.limits.concurrency or _default_concurrency(session, plan), plan.count),
                )
        if runtime.budget.stop:
            run = replace(run, status="stopped")
        else:
            run = replace(run, status="decided" if early_stop.decided else "finished")
        if plan.sample:
            runtime.note(early_stop.account())
        if plan.baseline:
            store.save_diff(run.id, plan.baseline.compared_with(run, lambda: store.scorecards(run.id)))
    except BaseException as error:
        run = replace(run, status="stopped" if isinstance(error, Exception) else "interrupted")
        raise
    finally:
        runtime.log.info("run %s %s", run.id, run.status)
        stop, run = runtime.redactor.within(runtime.budget.stop), session.accounted(run)
        if run.code and not plan.code:
            run = replace(run, code=without_written(run.code, suite.folder))
        store.save_run(replace(run, ended_at=timestamp(), notes=tuple(runtime.notes), stop=stop, spend=runtime.spend))


def _begin(session: RunSession, plan: RunPlan) -> Run:
    suite, revision = plan.suite, revision_of(session.folder, session.settings)
    run = replace(
        session.outline(suite),
        started_at=session.continued.started_at if session.continued else timestamp(),
        planned=suite.trial_count,
        judge=session.judge_of(suite, plan.needs),
        repeat=suite.repeat,
        is_partial=plan.is_partial,
        sample=plan.sample,
        spend=dict(session.runtime.spend),
        commit=revision.commit,
        branch=revision.branch,
        part_of=session.part_of,
        replies_of=session.replies_of,
        code=plan.code or code_of(session, suite, plan.needs),
    )
    session.store.save_run(run := session.runtime.redactor.within(run))
    session.store.save_diff(run.id, None)
    session.begun.append(run)
    session.metrics.context.update(run_id=run.id, suite=run.suite, commit=run.commit, planned=run.planned)
    session.metrics.begin("run")
    return run


async def _announce(session: RunSession, plan: RunPlan, targets: Mapping[str, Target]) -> None:
    suite, seconds = plan.suite, 0.0
    calls = plan.needs.likely_turns * suite.repeat * plan.count // suite.trial_count
    for variant in suite.variants:
        if calls and isinstance(target := targets.get(variant.name), Paced):
            seconds += await target.estimate_seconds(variant.system_prompt or "", calls) or 0
    estimate = f", which should take about {duration(seconds)}" if seconds else ""
    session.runtime.say(f"Running {plural(plan.count, 'trial')} of {suite.name}{estimate}.")


def _default_concurrency(session: RunSession, plan: RunPlan) -> int:
    """An embedded model answers one request at a time, and must read again a conversation that it left."""
    agents = [variant.config.get("model") for variant in plan.suite.variants]
    simulator = session.simulator_of(plan.suite) if plan.needs.simulates else None
    models = [*agents, *filter(None, [session.judge_model(plan.suite.judge, None), simulator])]
    return 1 if all(isinstance(model, str) and is_embedded(model) for model in models) else DEFAULT_CONCURRENCY


def _naming_each_case(jobs: Iterable[Job]) -> Iterator[Job]:
    """A job is drawn in the task of the worker that does it, so the case is set for that worker alone."""
    for job in jobs:
        CURRENT_CASE.set(job.case.id)
        yield job
