"""Plays a run's jobs, here or on workers, and stores each reply and each trial as it comes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.plurals import plural
from qalab.core.protocols import Paced, SimulatedUser, Target
from qalab.core.suite import Run, Sample, Suite
from qalab.core.transcript import Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.baseline import Baseline
from qalab.labs.bench import Bench
from qalab.labs.options import DEFAULT_CONCURRENCY
from qalab.labs.sampling import Watch
from qalab.labs.survey import Survey
from qalab.reports.console import duration
from qalab.runner.trials import Job, Runner
from qalab.runtime.clock import timestamp
from qalab.runtime.json_log import CURRENT_CASE
from qalab.runtime.revision import revision_of
from qalab.store.commits import Committer


class Player(Protocol):
    """Plays jobs somewhere else."""

    async def __call__(self, jobs: Iterable[Job], *, finished: Callable[[Job, Trial], Awaitable[None]]) -> None: ...


class Work(Struct, frozen=True):
    """`count` jobs of a suite, which `is_partial` when filters have narrowed it.

    A lab that puts the checks on trial, and not the agent, gives a `runner` that restates each trial's verdicts.
    """

    suite: Suite
    needs: Survey
    jobs: Iterable[Job]
    count: int
    is_partial: bool
    baseline: Baseline | None
    sample: Sample | None = None
    runner: type[Runner] = Runner
    user: SimulatedUser | None = None
    player: Player | None = None


class _Recorder:
    def __init__(self, bench: Bench, run: Run, needs: Survey, advance: Callable[[Outcome], None]) -> None:
        self._bench, self._run, self._needs, self._advance = bench, run, needs, advance
        self._committer = Committer(bench.store, run.id, bench.runtime.redactor)

    async def heard(self, job: Job, transcript: Transcript) -> None:
        if job.variant.kind != "recorded" and (self._needs.grading_waits or not job.is_played_out(transcript)):
            await self._committer.save(job.position, Trial(job.case, job.variant.name, job.repeat, transcript, ()))

    async def finished(self, job: Job, trial: Trial) -> None:
        bench = self._bench
        if bench.tracer:
            bench.tracer.finished(self._run.id, job, trial)
        await self._committer.save(job.position, trial)
        if bench.runtime.spend != self._run.spend:
            self._run = replace(self._run, spend=dict(bench.runtime.spend))
            bench.store.save_run(self._run)
        if (outcome := trial.outcome) is not Outcome.PASS:
            self._log(trial)
        self._advance(outcome)

    def _log(self, trial: Trial) -> None:
        for verdict in trial.verdicts:
            if verdict.outcome is not Outcome.PASS:
                about = {"check": verdict.check, "outcome": verdict.outcome}
                self._bench.runtime.log.info(
                    f"{trial.case.id}: {verdict.check}: {verdict.outcome}: {verdict.reason}",
                    extra=about | {"repeat": trial.repeat, "variant": trial.variant},
                )


async def play(bench: Bench, work: Work, targets: Mapping[str, Target]) -> None:
    runtime, store, suite = bench.runtime, bench.store, work.suite
    grader = None if work.player else await bench.grader(suite, work.needs)
    await _announce(bench, work, targets)
    run = _begin(bench, work)
    watch = Watch(run, suite.repeat * len(suite.variants), store, work.baseline)
    jobs = watch.until_decided(work.jobs) if work.sample else work.jobs
    jobs = bench.tracer.following(jobs) if bench.tracer else jobs
    try:
        with bench.progress.trials(work.count) as advance:
            recorder = _Recorder(bench, run, work.needs, advance)
            if work.player:
                await work.player(jobs, finished=recorder.finished)
            elif grader:
                await work.runner(targets, grader, runtime, recorder.heard, recorder.finished, work.user).run(
                    _naming_each_case(jobs) if bench.json_log else jobs,
                    min(bench.limits.concurrency or DEFAULT_CONCURRENCY, work.count),
                )
        run = replace(run, status="stopped" if runtime.budget.stop else "decided" if watch.decided else "finished")
        if work.sample:
            runtime.note(watch.account())
        if work.baseline:
            store.save_diff(run.id, work.baseline.compared_with(run, lambda: store.scorecards(run.id)))
    except BaseException as error:
        run = replace(run, status="stopped" if isinstance(error, Exception) else "interrupted")
        raise
    finally:
        runtime.log.info("run %s %s", run.id, run.status)
        stop = runtime.redactor.within(runtime.budget.stop)
        store.save_run(replace(run, ended_at=timestamp(), notes=tuple(runtime.notes), stop=stop, spend=runtime.spend))


def _begin(bench: Bench, work: Work) -> Run:
    suite, revision = work.suite, revision_of(bench.folder, bench.settings)
    run = replace(
        bench.outline(suite),
        started_at=bench.continued.started_at if bench.continued else timestamp(),
        planned=suite.trial_count,
        judge=bench.judge_of(suite, work.needs),
        repeat=suite.repeat,
        is_partial=work.is_partial,
        sample=work.sample,
        spend=dict(bench.runtime.spend),
        commit=revision.commit,
        branch=revision.branch,
        part_of=bench.part_of,
        replies_of=bench.replies_of,
    )
    bench.store.save_run(run := bench.runtime.redactor.within(run))
    bench.store.save_diff(run.id, None)
    bench.started = True
    bench.metrics.context.update(run_id=run.id, suite=run.suite, commit=run.commit, planned=run.planned)
    bench.metrics.begin("run")
    return run


async def _announce(bench: Bench, work: Work, targets: Mapping[str, Target]) -> None:
    suite, seconds = work.suite, 0.0
    calls = work.needs.turns * suite.repeat * work.count // suite.trial_count
    for variant in suite.variants:
        if calls and isinstance(target := targets.get(variant.name), Paced):
            seconds += await target.estimate_seconds(variant.system_prompt or "", calls) or 0
    estimate = f", which should take about {duration(seconds)}" if seconds else ""
    bench.runtime.say(f"Running {plural(work.count, 'trial')} of {suite.name}{estimate}.")


def _naming_each_case(jobs: Iterable[Job]) -> Iterator[Job]:
    """A job is drawn in the task of the worker that does it, so the case is set for that worker alone."""
    for job in jobs:
        CURRENT_CASE.set(job.case.id)
        yield job
