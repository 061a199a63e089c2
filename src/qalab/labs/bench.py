"""The pipeline that every lab runs on: open what a suite needs, play it, store it."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from datetime import UTC, datetime

from qalab.checks.base import BaseCheck
from qalab.core.errors import ConfigError, StoreError
from qalab.core.protocols import Entailer, Judge, Paced, Progress, Target
from qalab.core.subject import Aids
from qalab.core.suite import Run, Suite
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.options import Options, helper_model
from qalab.models.registry import entailment_installed, open_entailer, open_model
from qalab.reports.console import duration, plural
from qalab.reports.result import Result
from qalab.runner.grading import Grader
from qalab.runner.trials import Job, Runner, plan
from qalab.runtime.context import Runtime
from qalab.runtime.redaction import Redactor
from qalab.runtime.run_log import log_path, run_log
from qalab.runtime.settings import Settings
from qalab.store.database import Store
from qalab.suites.checks import build_check, check_class


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Bench:
    """One run. It outlives its event loop, so that an interrupted run can still be reported."""

    runtime: Runtime
    store: Store

    def __init__(self, options: Options, progress: Progress) -> None:
        self.options, self.progress, self.settings = options, progress, Settings.load()
        self.run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.home = self.settings.home
        self.started = False

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Runtime]:
        async with AsyncExitStack() as resources:
            try:
                self.store = resources.enter_context(closing(Store(self.home)))
            except StoreError as error:
                raise ConfigError(f"{error}. QALAB_HOME names another folder for it") from None
            redactor = Redactor(self.settings.secrets())
            log = resources.enter_context(run_log(log_path(self.home, self.run_id), redactor))
            self.runtime = Runtime(self.settings, self.progress, log, redactor, resources, self.options.timeout)
            try:
                yield self.runtime
            except Exception as error:
                log.error("the run stopped: %s", error, exc_info=not isinstance(error, ConfigError | StoreError))
                raise

    def judge_model(self, suite_judge: str | None, agent_model: str | None) -> str | None:
        chosen = self.options.judge or suite_judge or self.settings.get("QALAB_JUDGE")
        return helper_model(chosen, agent_model or self.options.model)

    async def play(self, suite: Suite, targets: Mapping[str, Target], lab: str) -> None:
        """Run every trial of the suite, storing each as it ends."""
        runtime, store = self.runtime, self.store
        aids, judge = await self._aids(suite)
        await self._announce(suite, targets)
        run = Run(self.run_id, suite.name, lab, _now(), suite.trial_count, suite.variants, suite.gate, judge)
        run = runtime.redactor.within(run)
        store.save_run(run)
        self.started = True
        runner = Runner(targets, Grader(build_check, aids, runtime.log, suite.timeouts_fail), runtime)
        try:
            with self.progress.trials(run.planned) as advance:

                def finished(job: Job, trial: Trial) -> None:
                    store.save_trial(run.id, job.position, trial, runtime.redactor.within)
                    self._log(trial)
                    advance(trial.outcome)

                await runner.run(plan(suite), min(self.options.concurrency, run.planned), finished)
            run = replace(run, status="finished")
        except BaseException as error:
            run = replace(run, status="stopped" if isinstance(error, Exception) else "interrupted")
            raise
        finally:
            runtime.log.info("run %s %s", run.id, run.status)
            store.save_run(replace(run, ended_at=_now(), notes=tuple(runtime.notes)))

    def result(self) -> Result:
        return Result(self.home, self.run_id)

    async def _aids(self, suite: Suite) -> tuple[Aids, str | None]:
        """Open only the models that some check can use."""
        aids, uses = Aids(suite.folder, self.runtime.timeout), set[str]()
        for case in suite.cases:
            for spec in case.all_checks():
                kind = check_class(spec.name)[0]
                uses |= kind.uses
                if kind.prepare is not BaseCheck.prepare:
                    build_check(spec)[0].prepare(aids)
        name = self.judge_model(suite.judge, suite.variants[0].config.get("model")) if "judge" in uses else None
        judge = await self._judge(name, suite) if name else None
        entailer = await self._entailer() if "entailment" in uses else None
        return replace(aids, judge=judge, entailer=entailer), name

    async def _judge(self, name: str, suite: Suite) -> Judge:
        from qalab.judging.judge import ModelJudge

        choices = (self.options.judge_exam, suite.judge_exam, self.settings.switch("QALAB_JUDGE_EXAM"), True)
        exam = next(choice for choice in choices if choice is not None)
        return ModelJudge(await open_model(name, self.runtime), name, self.runtime, self.store, exam=exam)

    async def _entailer(self) -> Entailer | None:
        wanted = (
            self.settings.switch("QALAB_ENTAILMENT") if self.options.entailment is None else self.options.entailment
        )
        return await open_entailer(self.runtime) if wanted or (wanted is None and entailment_installed()) else None

    async def _announce(self, suite: Suite, targets: Mapping[str, Target]) -> None:
        seconds = 0.0
        for variant in suite.variants:
            if isinstance(target := targets[variant.name], Paced):
                calls = sum(len(case.turns) for case in suite.cases) * suite.repeat
                seconds += await target.estimate_seconds(variant.system_prompt or "", calls) or 0
        estimate = f", which should take about {duration(seconds)}" if seconds else ""
        self.runtime.say(f"Running {plural(suite.trial_count, 'trial')} of {suite.name}{estimate}.")

    def _log(self, trial: Trial) -> None:
        for verdict in trial.verdicts:
            if verdict.outcome is not Outcome.PASS:
                self.runtime.log.info("%s: %s: %s: %s", trial.case.id, verdict.check, verdict.outcome, verdict.reason)
