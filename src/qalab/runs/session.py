"""One run's store, runtime, and choice of helper models."""

from __future__ import annotations

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from qalab.config.files import seen_from
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError, StoreError
from qalab.core.protocols import Entailer, Judge, Progress
from qalab.core.section import Section
from qalab.core.subject import CheckResources
from qalab.core.suite import Limits, Run, RunFlags, Suite
from qalab.models.metered import open_metered
from qalab.models.registry import default_model, entailment_installed, open_embedder, open_entailer
from qalab.phoenix.place import ENDPOINT
from qalab.reports.lookup import LATEST, find_result
from qalab.reports.result import Result
from qalab.runner.grading import Grader
from qalab.runs.baseline import Baseline, as_baseline
from qalab.runs.options import Options
from qalab.runs.requirements import Requirements
from qalab.runtime.budget import Budget
from qalab.runtime.clock import timestamp
from qalab.runtime.context import DEFAULT_RETRIES, Runtime
from qalab.runtime.json_log import JsonLog
from qalab.runtime.metrics import Metrics
from qalab.runtime.redaction import Redactor
from qalab.runtime.run_log import log_path, run_log
from qalab.store.database import Store
from qalab.store.locks import playing
from qalab.suites.checks import CheckBuilder

if TYPE_CHECKING:
    from qalab.phoenix.tracing import Tracer

_PARAPHRASED = {"required_facts", "forbidden_claims"}


class RunSession:
    """One run. It outlives its event loop, so that an interrupted run can still be reported.

    `last` is the latest stored run of the same file, and `continued` is that run if this one goes on with it.
    """

    runtime: Runtime
    store: Store

    def __init__(
        self, options: Options, progress: Progress, metrics: Metrics | None = None, json_log: JsonLog | None = None
    ) -> None:
        self.metrics, self.json_log = metrics or Metrics(), json_log
        self.options, self.progress, self.settings = options, progress, Settings.load()
        self.run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.home = self.settings.home
        self.last: Run | None = None
        self.tracer: Tracer | None = None
        self.continued: Run | None = None
        self.part_of: str | None = None
        self.replies_of: str | None = None
        self.started = self.has_parts = self.measures_judge = False
        self._lab = self._source = ""
        self._traits = RunFlags()
        self.limits, self.folder = Limits(), Path()

    @asynccontextmanager
    async def opened(
        self, lab: str, source: Path | None, limits: Limits, traits: RunFlags | None = None
    ) -> AsyncIterator[Runtime]:
        """`source` is the file that the run is of, and `limits` are its own, over which the options go."""
        options, self._lab, self.limits = self.options, lab, self.options.limits.over(limits)
        self._traits = traits or RunFlags()
        # From the folder that holds the store, so that it names the same file wherever that folder is moved.
        self._source = seen_from(self.home.resolve().parent, source) if source else ""
        self.folder = source.parent if source else Path()
        self.metrics.begin("open")
        async with AsyncExitStack() as exit_stack:
            try:
                # A dry run leaves no store behind, but reads one that is there.
                self.store = exit_stack.enter_context(closing(Store(self.home, create=not options.dry_run)))
            except StoreError as error:
                raise ConfigError(f"{error}. QALAB_HOME names another folder for it") from None
            if options.continues or options.only_failed:
                self.last = self.store.latest_run_of(lab, self._source)
            if options.continues and self.last:
                self.continued, self.run_id = self.last, self.last.id
            redactor = Redactor(self.settings.secrets())
            if self.json_log:
                self.json_log.follow(self.run_id, redactor)
            log = exit_stack.enter_context(
                run_log(None if options.dry_run else log_path(self.home, self.run_id), redactor, self.json_log)
            )
            if not options.dry_run:
                exit_stack.enter_context(playing(self.home, self.run_id))
            self.runtime = Runtime(
                self.settings,
                self.progress,
                log,
                redactor,
                exit_stack,
                self.limits.timeout,
                DEFAULT_RETRIES if self.limits.retries is None else self.limits.retries,
                Budget(options.max_calls, options.max_cost),
                self.limits.max_per_host,
                self.limits.prices,
                dry_run=options.dry_run,
                spend=dict(self.continued.spend) if self.continued else {},
            )
            # An assertion's store is a scratch one, and a worker's trials are another machine's run.
            if self.settings.get(ENDPOINT) and not options.dry_run and lab not in ("assertion", "worker"):
                from qalab.phoenix.tracing import Tracer

                self.tracer = Tracer(self.runtime, self.store, self.run_id, lab)
                exit_stack.enter_context(self.tracer.tracing())
            try:
                yield self.runtime
            except Exception as error:
                log.error("the run stopped: %s", error, exc_info=not isinstance(error, ConfigError | StoreError))
                raise

    def baseline(self, suite: Suite) -> Baseline | None:
        """`latest` is the latest other run of this same file, where there is one."""
        if self.options.baseline is None:
            return None
        reference = os.fspath(self.options.baseline)
        if reference == LATEST and (own := self.store.latest_run_of(self._lab, self._source, other_than=self.run_id)):
            reference = own.id
        return as_baseline(find_result(self.home, reference), suite.name, suite.variants)

    def suite_file_of(self, run: Run) -> Path | None:
        """None for a run whose cases came from no suite file."""
        return self.home.resolve().parent / run.source if run.lab == "run" else None

    def judge_model(self, suite_judge: str | None, agent_model: str | None) -> str | None:
        return self.options.judge_model(self.settings, suite_judge, agent_model)

    def judge_of(self, suite: Suite, needs: Requirements) -> str | None:
        """None too when no check could use one."""
        return self.judge_model(suite.judge, suite.variants[0].config.get("model")) if "judge" in needs.uses else None

    def simulator_of(self, suite: Suite) -> str:
        agent = suite.variants[0].config.get("model") or self.options.model
        return suite.simulator or self.judge_model(suite.judge, None) or agent or default_model(self.settings)

    def examines_judge(self, suite: Suite) -> bool:
        choices = (self.options.judge_exam, suite.judge_exam, self.settings.switch("QALAB_JUDGE_EXAM"), True)
        return next(choice for choice in choices if choice is not None)

    async def grader(self, suite: Suite, needs: Requirements) -> Grader:
        """Load the checks' code, and open the models that they call on."""
        runtime, build, judge = self.runtime, CheckBuilder(), self.judge_of(suite, needs)
        runtime.judge_model = self.judge_model(suite.judge, None)
        resources = CheckResources(suite.folder, runtime.timeout, knowledge=suite.knowledge)
        for spec in needs.with_code.values():
            build(spec)[0].prepare(resources)
        resources = replace(
            resources,
            judge=await self._judge(judge, suite) if judge else None,
            entailer=await self.entailer() if "entailment" in needs.uses else None,
            embedder=await open_embedder(runtime) if "similarity" in needs.uses else None,
        )
        if (
            self.wants_entailment is None
            and not resources.entailer
            and (literal := sorted(needs.checks & _PARAPHRASED))
        ):
            runtime.note(f"Without the local extra, {' and '.join(literal)} will miss what is said in other words.")
        return Grader(build, resources, runtime.log, suite.timeouts_fail)

    def outline(self, suite: Suite) -> Run:
        """The run before it has a trial, so that --resume finds one that broke off in the work that leads up to it."""
        run = Run(self.run_id, suite.name, self._lab, timestamp(), len(suite.cases), suite.variants, suite.gate)
        return self.runtime.redactor.within(replace(run, source=self._source, traits=self._traits))

    def report(self, section: Section) -> None:
        """Add to the run's reports."""
        self.store.save_section(self.run_id, self.runtime.redactor.within(section))

    def result(self) -> Result:
        self.metrics.begin("report")
        result = Result(self.home, self.run_id)
        counts = ("cases", "trials", "passed", "failed", "inconclusive")
        self.metrics.context.update({name: getattr(result.summary, name) for name in counts})
        return result

    async def _judge(self, name: str, suite: Suite) -> Judge:
        from qalab.judging.judge import ModelJudge

        model = await open_metered(name, "judge", self.runtime, essential=True)
        exam = None if self.measures_judge else self.examines_judge(suite)
        return ModelJudge(model, name, self.runtime, self.store, exam=exam, cache=self.options.judge_cache)

    @property
    def wants_entailment(self) -> bool | None:
        """None leaves it to whether it is installed."""
        return self.settings.switch("QALAB_ENTAILMENT") if self.options.entailment is None else self.options.entailment

    async def entailer(self) -> Entailer | None:
        wanted = self.wants_entailment
        return await open_entailer(self.runtime) if wanted or (wanted is None and entailment_installed()) else None
