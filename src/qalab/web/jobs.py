"""Runs labs in the background. A job's spec is in the store, so that another process can go on with it."""

from __future__ import annotations

import asyncio
import dataclasses
import logging
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from threading import RLock
from time import monotonic
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.files import plain_lines
from qalab.config.settings import Settings
from qalab.core.codec import decode, decode_json, digest
from qalab.core.errors import ConfigError, StoreError
from qalab.core.plurals import plural
from qalab.core.suite import Run
from qalab.labs.prompt.improve.lab import ImproveSetup, estimate_improve, run_improve
from qalab.labs.prompt.probe import ProbeSetup, estimate_probe, run_probe
from qalab.models.registry import NONE, check_model, default_model, is_embedded
from qalab.reports.estimate import Estimate
from qalab.reports.progress import LiveProgress
from qalab.runs.execute import run_suite
from qalab.runs.options import Options, author_model
from qalab.runs.session import Invocation, new_run_id
from qalab.runtime.private import make_private_file
from qalab.runtime.redaction import Redactor
from qalab.store import browsing
from qalab.store.database import Store
from qalab.suites.mock_tools import load_tools
from qalab.web.readiness import NotReady, check_models, why_not_openable
from qalab.web.retrying import Estimator, retry

JOBS_AT_ONCE = 4
SAMPLE_AGENT = "sample-hotel-desk"

Lab = Literal["probe", "improve", "sample", "retry"]


class Setup(Struct, frozen=True, kw_only=True):
    """What is chosen when the server starts, for every job. One that `allows_code` may repeat a run's command."""

    options: Options
    author: str | None = None
    tools: str | None = None
    jobs: int = JOBS_AT_ONCE
    allows_code: bool = False

    def models(self, settings: Settings) -> dict[str, str | None]:
        model = self.options.model or default_model(settings)
        judge, author = self.options.judge_model(settings, None, model), author_model(self.author, settings, model)
        return {"model": model, "judge": judge, "author": author}


def checked_setup(setup: Setup, settings: Settings, jobs: int | None) -> Setup:
    """With so many `jobs` at once, or the default. Raises ConfigError now for what every job would be refused for."""
    for name in filter(None, setup.models(settings).values()):
        check_model(name)
    if setup.tools:
        load_tools(Path(setup.tools))
    is_local = is_embedded(setup.options.model or default_model(settings))
    return replace(setup, jobs=jobs or (1 if is_local else JOBS_AT_ONCE))


class JobSpec(Struct, frozen=True):
    """What a job was asked to do, and its state. One whose server stopped still reads `running`.

    `suggested_in` is the probe whose suggestion is tested. The sample has the name of its version for a `prompt`.
    One that is `unanswered` found a model down before it began, for that `cause`. A `retry` goes on with a command's
    run, and has no prompt.
    """

    lab: Lab
    agent: str
    prompt: str
    purpose: str | None = None
    cases: int | None = None
    suggested_in: str | None = None
    state: Literal["running", "done", "cancelled", "refused", "unanswered", "broke"] = "running"
    problem: str = ""
    cause: str = ""


class Busy(Exception):
    """There is no room for another job."""


class Job:
    """It is the run's `Progress`, too. Its trials are in the store, so only its pace and its latest words are here."""

    ended: Future[JobSpec]
    cancel: Callable[[], object]

    def __init__(self, spec: JobSpec, run_id: str) -> None:
        self.spec, self.id, self.notes = spec, run_id, deque[str](maxlen=3)
        self.is_checking = False
        self.estimate: Estimate | None = None
        self.begun: list[Run] = []
        self._began, self._done, self._left = 0.0, 0, 0

    @property
    def trials_left(self) -> int:
        """Those of this stage, or those of the estimate if they are more."""
        return max(self._left, self.estimate.trials - self._done if self.estimate else 0)

    @property
    def seconds_left(self) -> float | None:
        """At the pace so far."""
        left = self.trials_left
        return (monotonic() - self._began) / self._done * left if self._done and left else None

    async def estimate_by(self, invocation: Invocation, estimator: Estimator) -> None:
        with suppress(ConfigError):  # The run itself says what is wrong.
            dry = dataclasses.replace(invocation.with_options(dry_run=True), progress=LiveProgress(None), begun=[])
            self.estimate = await estimator(dry)

    def note(self, text: str) -> None:
        self.notes.append(text)

    @contextmanager
    def download(self, label: str, total_bytes: int) -> Iterator[Callable[[int], None]]:
        self.note(f"Downloading {label} ({total_bytes / 1e6:,.0f} MB), which happens only once.")
        yield lambda count: None

    def trials(self, total: int) -> nullcontext[Callable[[object], None]]:
        self._began, self._left = self._began or monotonic(), total
        return nullcontext(self._advance)

    def _advance(self, outcome: object) -> None:
        self._done, self._left = self._done + 1, self._left - 1


def _rerun_key(store: Store, probe: str) -> str:
    """A probe that is continued may suggest another prompt."""
    return f"rerun:{digest(store.section_data(probe, 'suggestion'))}"


class Jobs:
    def __init__(self, setup: Setup, home: Path, redactor: Redactor) -> None:
        self.setup, self._home, self._redactor = setup, home, redactor
        self.running: dict[str, Job] = {}
        self.refused: set[str] = set()
        """The runs that this server has refused, and would refuse again."""
        self.retries: dict[str, JobSpec] = {}
        """The last retry of each command's run. It is not stored, since that run stays the command's."""
        self._model_problem: str | None = None
        self._is_stopping = False
        self._lock, self._threads = RLock(), ThreadPoolExecutor(setup.jobs, "qalab-job")

    def spec(self, run_id: str) -> JobSpec | None:
        with closing(Store(self._home)) as store:
            kept = store.state(run_id, "job")
        return decode(JobSpec, kept) if kept else None

    def waiting(self, most: int) -> list[tuple[str, JobSpec]]:
        """The latest jobs that ended before they had a run, by their ids. No list of runs has them."""
        with closing(Store(self._home)) as store:
            kept = browsing.jobs_without_runs(store, most + len(self.running))
        return [(run_id, decode_json(JobSpec, text)) for run_id, text in kept if run_id not in self.running][:most]

    def model_problem(self) -> str:
        """Why no prompt could be run now. It is looked into again until it is mended, since `.env` may gain a key."""
        if self._model_problem != "":
            invocation = Invocation(self.setup.options, LiveProgress(None))
            names = filter(None, self.setup.models(invocation.settings).values())
            self._model_problem = asyncio.run(why_not_openable(invocation, names, self._redactor))
        return self._model_problem

    def start_once(self, spec: JobSpec) -> Job:
        """A second click leads to the job that the first began."""
        with self._lock:
            same = (job for job in self.running.values() if job.spec == self._as_run(spec))
            return next(same, None) or self.start(spec)

    def start_rerun(self, spec: JobSpec, probe: str) -> str:
        with self._lock, closing(Store(self._home)) as store:
            if not (run_id := self.rerun_of(probe)):
                store.save_state(probe, _rerun_key(store, probe), run_id := self.start(spec).id)
        return run_id

    def rerun_of(self, probe: str) -> str | None:
        """The job that tests what the probe now suggests, unless it is deleted or was refused."""
        with closing(Store(self._home)) as store:
            run_id: str | None = store.state(probe, _rerun_key(store, probe))
        return run_id if run_id and (spec := self.spec(run_id)) and spec.state != "refused" else None

    def _as_run(self, spec: JobSpec) -> JobSpec:
        prompt = plain_lines(spec.prompt)
        return self._redactor.within(replace(spec, prompt=prompt, state="running", problem="", cause=""))

    def start(self, spec: JobSpec, continuing: str | None = None, *, again: bool = False, watched: bool = True) -> Job:
        """Each job has a thread, an event loop and a connection to the store of its own.

        One that is `watched` in a browser has its models checked first, and its calls estimated. With `again`, what
        was inconclusive is sent again.
        """
        job = Job(spec := self._as_run(spec), continuing or new_run_id())
        invocation = Invocation(self.setup.options, job, run_id=job.id, begun=job.begun)
        invocation = invocation.with_options(resume=bool(continuing) and not again, retry_inconclusive=again)
        # A run is continued by its file, so each has its own.
        file = self._home / "prompts" / f"{job.id}.md"
        with self._lock:
            if job.id in self.running:
                return self.running[job.id]
            if self._is_stopping:
                raise Busy("the server is stopping")
            if len(self.running) >= self.setup.jobs:
                limit = plural(self.setup.jobs, "job")
                raise Busy(f"the server runs {limit} at once, and is full. Wait for one to end, or cancel one")
            self._save(job.id, spec)
            if spec.lab != "retry":
                make_private_file(file).write_text(spec.prompt, encoding="utf-8")
            loop = asyncio.new_event_loop()
            task = loop.create_task(self._work(job, invocation, file, watched))
            job.cancel = partial(loop.call_soon_threadsafe, task.cancel)
            job.ended = self._threads.submit(self._drive, job, task)
            self.running[job.id] = job
        return job

    def cancel(self, run_id: str) -> None:
        if job := self.running.get(run_id):
            with suppress(RuntimeError):  # Its loop has just closed.
                job.cancel()

    def stop(self) -> None:
        with self._lock:
            self._is_stopping = True
            for run_id in self.running:
                self.cancel(run_id)
        self._threads.shutdown()

    async def _work(self, job: Job, invocation: Invocation, file: Path, watched: bool) -> None:
        if (spec := job.spec).lab == "sample":
            suite = Path(str(files("qalab.web") / "sample" / f"{spec.prompt}.yaml"))
            await run_suite(dataclasses.replace(invocation, options=Options(judge=NONE, entailment=False)), suite)
            return
        if spec.lab == "retry":
            check = partial(self._check, job, invocation)
            await retry(invocation, check, job.estimate_by, allows_code=self.setup.allows_code)
            return
        asked: dict[str, Any] = {"prompt_file": file, "purpose": spec.purpose, "agent": spec.agent}
        asked |= {"author": self.setup.author, "tools": self.setup.tools}
        asked |= {"cases": spec.cases} if spec.cases and not spec.suggested_in else {}
        setup = ProbeSetup(**asked) if spec.lab == "probe" else ImproveSetup(**asked, suggested_in=spec.suggested_in)
        if watched:
            await job.estimate_by(
                invocation,
                lambda dry: (
                    estimate_improve(dry, setup) if isinstance(setup, ImproveSetup) else estimate_probe(dry, setup)
                ),
            )
            # Templates stand in for an author that is down.
            await self._check(job, invocation, self.setup.models(invocation.settings) | {"author": None})
        await (run_improve(invocation, setup) if isinstance(setup, ImproveSetup) else run_probe(invocation, setup))

    async def _check(self, job: Job, invocation: Invocation, models: Mapping[str, str | None]) -> None:
        job.is_checking = True
        await check_models(invocation, models, self._redactor)
        job.is_checking = False

    def _drive(self, job: Job, task: asyncio.Task[Any]) -> JobSpec:
        spec = replace(job.spec, state="done")
        try:
            with asyncio.Runner(loop_factory=task.get_loop):
                task.get_loop().run_until_complete(task)
        except asyncio.CancelledError:
            spec = replace(spec, state="running" if self._is_stopping else "cancelled")
        except ConfigError as error:
            spec = replace(spec, state="refused", problem=error.problem)
            self.refused.add(job.id)
        except NotReady as error:
            cause = error.fault.cause
            spec = replace(spec, state="unanswered", problem=f"the {error.role} failed: {error.fault}", cause=cause)
        except (StoreError, OSError) as error:
            spec = replace(spec, state="broke", problem=str(error))
        except Exception as error:
            spec = replace(spec, state="broke", problem=f"qalab itself broke: {type(error).__name__}: {error}")
        if (spec := self._redactor.within(spec)).problem:
            logging.getLogger("uvicorn.error").error("run %s: %s", job.id, spec.problem)
        with self._lock:
            try:
                self._save(job.id, spec)
            finally:
                del self.running[job.id]
        return spec

    def _save(self, run_id: str, spec: JobSpec) -> None:
        if spec.lab == "retry":
            self.retries[run_id] = spec
            return
        with closing(Store(self._home)) as store:
            store.save_state(run_id, "job", spec)
