"""One run's store, runtime, and choice of helper models."""

from __future__ import annotations

import asyncio
import dataclasses
import os
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, closing, nullcontext
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.config.files import seen_from
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError, StoreError
from qalab.core.protocols import Entailer, Judge, Progress
from qalab.core.section import Section
from qalab.core.subject import CheckResources
from qalab.core.suite import NO_LAB, Limits, Run, RunFlags, Suite
from qalab.core.transcript import Evidence
from qalab.models.metered import open_metered
from qalab.models.registry import check_keys, default_model, entailment_installed, open_embedder, open_entailer
from qalab.phoenix.place import ENDPOINT
from qalab.reports.lookup import LATEST, find_result
from qalab.reports.result import Result
from qalab.runner.grading import Grader
from qalab.runs.baseline import Baseline, as_baseline
from qalab.runs.command import command_of, saving_command
from qalab.runs.options import Options
from qalab.runs.requirements import Requirements
from qalab.runtime.budget import Budget
from qalab.runtime.clock import timestamp
from qalab.runtime.context import DEFAULT_RETRIES, TOKENS_ARE_CHECKED, Runtime
from qalab.runtime.json_log import JsonLog
from qalab.runtime.metrics import Metrics
from qalab.runtime.redaction import Redactor
from qalab.runtime.run_log import log_path, run_log
from qalab.runtime.user_code import loading_once
from qalab.store.database import Store
from qalab.store.locks import playing
from qalab.suites.checks import CheckBuilder, check_class

if TYPE_CHECKING:
    from qalab.phoenix.tracing import Tracer

Kept = Literal["run", "cache", "nothing"]
"""What a session leaves on disk: a run with its log, or only the store's cache, or nothing."""


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


@dataclass(frozen=True, eq=False, repr=False)
class Invocation:
    """What a command, a function of the API or a web job brings to a run, before that is opened.

    `run_id` is the id that a new run gets, or that of the run to continue in place of the latest. Each run is added to
    `begun` as its trials start, so that whoever catches an interruption can report it. One that `is_of_several` has its
    options in common with other suites. A command line has its `arguments` as typed, and as `parsed`; a call
    in Python has only the latter.
    """

    options: Options
    progress: Progress
    _: KW_ONLY
    settings: Settings = field(default_factory=Settings.load)
    metrics: Metrics = field(default_factory=Metrics)
    json_log: JsonLog | None = None
    run_id: str = field(default_factory=new_run_id)
    begun: list[Run] = field(default_factory=list)
    other_home: Path | None = None
    is_of_several: bool = False
    arguments: Sequence[str] = ()
    parsed: Mapping[str, object] = field(default_factory=dict)

    @property
    def home(self) -> Path:
        """The store's folder."""
        return self.other_home or self.settings.home

    def with_options(self, **changes: Any) -> Self:
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **changes))

    def suite_file_of(self, run: Run) -> Path | None:
        """None for a run whose cases came from no suite file."""
        return self.home.resolve().parent / run.source if run.lab == NO_LAB else None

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

    @property
    def wants_entailment(self) -> bool | None:
        """None leaves it to whether it is installed."""
        return self.settings.switch("QALAB_ENTAILMENT") if self.options.entailment is None else self.options.entailment

    def result_of(self, run_id: str) -> Result:
        self.metrics.begin("report")
        result = Result(self.home, run_id)
        counts = ("cases", "trials", "passed", "failed", "inconclusive")
        self.metrics.context.update({name: getattr(result.summary, name) for name in counts})
        return result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunSession(Invocation):
    """One open run, as `open_run` gives it. It never changes: what differs for a part of the work is a copy.

    `source` is the file that the run is of, as it is stored, and `folder` is that file's. `last` is the latest stored
    run of the same file, and `continued` is that run if this one goes on with it.
    """

    store: Store
    runtime: Runtime
    tracer: Tracer | None
    lab: str
    source: str
    folder: Path
    limits: Limits
    traits: RunFlags
    last: Run | None
    continued: Run | None
    replies_of: str | None
    measures_judge: bool
    part_of: str | None = None

    def subrun(self, name: str) -> RunSession:
        """For a run that serves this one, under its budget. It is continued where this one is."""
        unfiltered = self.with_options(baseline=None, ids=(), tags=(), only_failed=False, resume=False)
        earlier = self.store.find_run(run_id := f"{self.run_id}-{name}")
        runtime = dataclasses.replace(self.runtime, notes=[])
        return dataclasses.replace(
            unfiltered, run_id=run_id, part_of=self.run_id, last=earlier, continued=earlier, runtime=runtime
        )

    def afresh(self) -> RunSession:
        """The same run, but taking up none of its stored trials."""
        return dataclasses.replace(self.with_options(resume=False, retry_inconclusive=False), continued=None)

    def result(self) -> Result:
        return self.result_of(self.run_id)

    def baseline(self, suite: Suite) -> Baseline | None:
        """`latest` is the latest other run of this same file, where there is one."""
        if self.options.baseline is None:
            return None
        reference = os.fspath(self.options.baseline)
        if reference == LATEST and (own := self.store.latest_run_of(self.lab, self.source, other_than=self.run_id)):
            reference = own.id
        return as_baseline(find_result(self.home, reference), suite.name, suite.variants)

    async def grader(self, suite: Suite, needs: Requirements) -> Grader:
        """Load the checks' code, and open the models that they call on."""
        runtime, build, judge = self.runtime, CheckBuilder(), self.judge_of(suite, needs)
        runtime.judge_model = self.judge_model(suite.judge, None)
        if any(capabilities_of(variant).uses_browser for variant in suite.variants):
            check_keys([runtime.judge_model], runtime)  # It may be asked to read the page.
        resources = CheckResources(suite.folder, runtime.timeout, knowledge=suite.knowledge)
        if any(Evidence.USAGE in check_class(name)[0].needs for name in needs.checks):
            runtime.shared[TOKENS_ARE_CHECKED] = True
        for spec in needs.with_code.values():
            build(spec).check.prepare(resources)
        resources = replace(
            resources,
            judge=await self._judge(judge, suite) if judge else None,
            entailer=await self.entailer() if "entailment" in needs.uses else None,
            embedder=await open_embedder(runtime) if "similarity" in needs.uses else None,
        )
        return Grader(build=build, resources=resources, log=runtime.log, timeouts_fail=suite.timeouts_fail)

    def outline(self, suite: Suite) -> Run:
        """The run before it has a trial, so that --resume finds one that broke off in the work that leads up to it."""
        run = Run(
            id=self.run_id,
            suite=suite.name,
            lab=self.lab,
            started_at=timestamp(),
            planned=len(suite.cases),
            variants=suite.variants,
            gate=suite.gate,
        )
        is_replay = (self.continued and self.continued.traits.is_replay) or self.options.only_replays
        traits = self.traits.as_replay if is_replay else self.traits
        return self.runtime.redactor.within(replace(run, source=self.source, traits=traits))

    def recording(self, suite: Suite) -> AbstractContextManager[None]:
        """Round the playing of a suite's trials, so that each finds its own file."""
        if self.runtime.recordings is None:
            return nullcontext()
        part = [self.run_id.removeprefix(f"{self.part_of}-")] if self.part_of else []
        names = [suite.name] if self.lab == NO_LAB else [suite.name, self.lab]
        return self.runtime.recordings.suite(
            [*names, *part], [each.name for each in suite.variants], suite.replay_ignore
        )

    def accounted(self, run: Run) -> Run:
        """The run as its recordings leave it. A note tells of them."""
        if self.runtime.recordings is None:
            return run
        from qalab.runs.recorded import account

        return replace(run, traits=account(self.runtime.recordings, self.runtime, run.traits))

    def save_totals(self) -> None:
        """For a lab that made calls after its run's trials: store what was spent, recorded and replayed in all."""
        run = self.accounted(self.store.load_run(self.run_id))
        self.store.save_run(replace(run, notes=tuple(self.runtime.notes), spend=self.runtime.spend))

    def report(self, section: Section) -> None:
        """Add to the run's reports."""
        self.store.save_section(self.run_id, self.runtime.redactor.within(section))

    async def _judge(self, name: str, suite: Suite) -> Judge:
        from qalab.judging.judge import ModelJudge

        model = await open_metered(name, "judge", self.runtime, essential=True)
        exam = None if self.measures_judge else self.examines_judge(suite)
        return ModelJudge(model, name, self.runtime, self.store, exam=exam, cache=self.options.judge_cache)

    async def entailer(self) -> Entailer | None:
        wanted = self.wants_entailment
        return await open_entailer(self.runtime) if wanted or (wanted is None and entailment_installed()) else None


@asynccontextmanager
async def open_run(
    invocation: Invocation,
    lab: str,
    source: Path | None,
    limits: Limits,
    traits: RunFlags | None = None,
    *,
    replies_of: str | None = None,
    measures_judge: bool = False,
    recognises_secrets: bool = True,
    is_traced: bool = True,
    keeps: Kept = "run",
    budget: Budget | None = None,
    shared_slots: asyncio.Semaphore | None = None,
) -> AsyncIterator[RunSession]:
    """`source` is the file that the run is of, and `limits` are its own, over which the options go.

    A run that `measures_judge` sets the judge no exam. A `budget` is one that it shares with other runs or machines.
    One that `is_traced` is sent to Phoenix, where that is set up.
    """
    options, settings, home, json_log = invocation.options, invocation.settings, invocation.home, invocation.json_log
    limits, keeps = options.limits.over(limits), "nothing" if options.dry_run else keeps
    # From the folder that holds the store, so that it names the same file wherever that folder is moved.
    stored_source = seen_from(home.resolve().parent, source) if source else ""
    invocation.metrics.begin("open")
    async with AsyncExitStack() as exit_stack:
        try:
            store = exit_stack.enter_context(closing(Store(home, create=keeps != "nothing")))
            if store.is_read_only and keeps != "nothing":
                raise StoreError(f"the store {store.path} is read-only")
        except StoreError as error:
            raise ConfigError(f"{error}. QALAB_HOME names another folder for it") from None
        last = None
        if options.continues or options.only_failed:
            last = store.find_run(invocation.run_id) or store.latest_run_of(lab, stored_source)
        continued = last if options.continues else None
        run_id = continued.id if continued else invocation.run_id
        redactor = Redactor(settings.secrets(), recognises=recognises_secrets)
        if json_log:
            json_log.follow(run_id, redactor)
        log = exit_stack.enter_context(run_log(log_path(home, run_id) if keeps == "run" else None, redactor, json_log))
        if keeps == "run":
            exit_stack.enter_context(playing(home, run_id))
            if invocation.parsed or not continued:
                command = command_of(invocation.arguments, invocation.parsed, options, settings, home)
                exit_stack.enter_context(saving_command(store, run_id, command, settings))
        runtime = Runtime(
            settings=settings,
            progress=invocation.progress,
            log=log,
            redactor=redactor,
            resources=exit_stack,
            chosen_timeout=limits.timeout,
            retries=DEFAULT_RETRIES if limits.retries is None else limits.retries,
            budget=budget or Budget(options.max_calls, options.max_cost),
            host_caps=limits.max_per_host,
            prices=limits.prices,
            dry_run=options.dry_run,
            shared_slots=shared_slots,
            spend=dict(continued.spend) if continued else {},
        )
        exit_stack.enter_context(loading_once())
        if options.uses_recordings:
            from qalab.runs.recorded import open_recordings

            exit_stack.enter_context(open_recordings(invocation, source.stem if source else lab, runtime))
        tracer = None
        if settings.get(ENDPOINT) and not options.dry_run and is_traced:
            from qalab.phoenix.tracing import Tracer

            tracer = Tracer(runtime, store, run_id, lab)
            exit_stack.enter_context(tracer.tracing())
        try:
            yield RunSession(
                **vars(dataclasses.replace(invocation, run_id=run_id)),
                store=store,
                runtime=runtime,
                tracer=tracer,
                lab=lab,
                source=stored_source,
                folder=source.parent if source else Path(),
                limits=limits,
                traits=traits or RunFlags(),
                last=last,
                continued=continued,
                replies_of=replies_of,
                measures_judge=measures_judge,
            )
        except Exception as error:
            log.error("the run stopped: %s", error, exc_info=not isinstance(error, ConfigError | StoreError))
            raise
