"""Runs labs in the background. A job's order is in the store, so that another process can go on with it."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.files import plain_lines
from qalab.config.settings import Settings
from qalab.core.codec import decode
from qalab.core.errors import ConfigError, StoreError
from qalab.core.plurals import plural
from qalab.labs.prompt.improve.lab import ImproveSetup, run_improve
from qalab.labs.prompt.probe import ProbeSetup, run_probe
from qalab.models.registry import check_model, default_model, is_embedded
from qalab.runs.options import Options, author_model
from qalab.runs.session import Invocation, new_run_id
from qalab.runtime.private import make_private_file
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store
from qalab.suites.mock_tools import load_tools

JOBS_AT_ONCE = 4

Lab = Literal["probe", "improve"]


class Setup(Struct, frozen=True, kw_only=True):
    """What is chosen when the server starts, for every job."""

    options: Options
    author: str | None = None
    tools: str | None = None
    jobs: int = JOBS_AT_ONCE

    def models(self, settings: Settings) -> dict[str, str | None]:
        model = self.options.model or default_model(settings)
        judge, author = self.options.judge_model(settings, None, model), author_model(self.author, settings, model)
        return {"model": model, "judge": judge, "author": author}


def checked_setup(
    options: Options, settings: Settings, author: str | None, tools: str | None, jobs: int | None
) -> Setup:
    """Raises ConfigError now for what every job would be refused for."""
    is_local = is_embedded(options.model or default_model(settings))
    setup = Setup(options=options, author=author, tools=tools, jobs=jobs or (1 if is_local else JOBS_AT_ONCE))
    for name in filter(None, setup.models(settings).values()):
        check_model(name)
    if tools:
        load_tools(Path(tools))
    return setup


class JobSpec(Struct, frozen=True):
    """What a job was asked to do, and its state. One whose server stopped still reads `running`.

    `suggested_in` is the probe whose suggestion is tested.
    """

    lab: Lab
    agent: str
    prompt: str
    purpose: str | None = None
    cases: int | None = None
    suggested_in: str | None = None
    state: Literal["running", "done", "cancelled", "refused", "broke"] = "running"
    problem: str = ""


class Busy(Exception):
    """There is no room for another job."""


class Job:
    """It is the run's `Progress`, too. Trials are counted in the store, so only the latest words are kept here."""

    ended: Future[JobSpec]
    cancel: Callable[[], object]

    def __init__(self, order: JobSpec, run_id: str) -> None:
        self.order, self.id, self.notes = order, run_id, deque[str](maxlen=3)

    def note(self, text: str) -> None:
        self.notes.append(text)

    @contextmanager
    def download(self, label: str, total_bytes: int) -> Iterator[Callable[[int], None]]:
        self.note(f"Downloading {label} ({total_bytes / 1e6:,.0f} MB), which happens only once.")
        yield lambda count: None

    def trials(self, total: int) -> nullcontext[Callable[[object], None]]:
        return nullcontext(lambda outcome: None)


class Jobs:
    def __init__(self, setup: Setup, home: Path, redactor: Redactor) -> None:
        self.setup, self._home, self._redactor = setup, home, redactor
        self.running: dict[str, Job] = {}
        self._is_stopping = False
        self._lock, self._threads = RLock(), ThreadPoolExecutor(setup.jobs, "qalab-job")

    def order(self, run_id: str) -> JobSpec | None:
        with closing(Store(self._home)) as store:
            kept = store.state(run_id, "job")
        return decode(JobSpec, kept) if kept else None

    def start(self, order: JobSpec, continuing: str | None = None) -> Job:
        """Each job has a thread, an event loop and a connection to the store of its own."""
        order = self._redactor.within(replace(order, prompt=plain_lines(order.prompt), state="running", problem=""))
        job = Job(order, continuing or new_run_id())
        invocation = Invocation(self.setup.options, job, run_id=job.id).with_options(resume=bool(continuing))
        # A run is continued by its file, so each has its own.
        file = self._home / "prompts" / f"{job.id}.md"
        lab = self._lab(order, file)
        with self._lock:
            if job.id in self.running:
                return self.running[job.id]
            if self._is_stopping:
                raise Busy("the server is stopping")
            if len(self.running) >= self.setup.jobs:
                limit = plural(self.setup.jobs, "job")
                raise Busy(f"the server runs {limit} at once, and is full. Wait for one to end, or cancel one")
            self._save(job.id, order)
            make_private_file(file).write_text(order.prompt, encoding="utf-8")
            loop = asyncio.new_event_loop()
            task = loop.create_task(lab(invocation))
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

    def _lab(self, order: JobSpec, file: Path) -> Callable[[Invocation], Any]:
        asked: dict[str, Any] = {"prompt_file": file, "purpose": order.purpose, "agent": order.agent}
        asked |= {"author": self.setup.author, "tools": self.setup.tools}
        asked |= {"cases": order.cases} if order.cases else {}
        if order.lab == "probe":
            return partial(run_probe, probing=ProbeSetup(**asked))
        return partial(run_improve, improving=ImproveSetup(**asked, suggested_in=order.suggested_in))

    def _drive(self, job: Job, task: asyncio.Task[Any]) -> JobSpec:
        order = replace(job.order, state="done")
        try:
            with asyncio.Runner(loop_factory=task.get_loop):
                task.get_loop().run_until_complete(task)
        except asyncio.CancelledError:
            order = replace(order, state="running" if self._is_stopping else "cancelled")
        except ConfigError as error:
            order = replace(order, state="refused", problem=error.problem)
        except (StoreError, OSError) as error:
            order = replace(order, state="broke", problem=str(error))
        except Exception as error:
            order = replace(order, state="broke", problem=f"qalab itself broke: {type(error).__name__}: {error}")
        if (order := self._redactor.within(order)).problem:
            logging.getLogger("uvicorn.error").error("run %s: %s", job.id, order.problem)
        with self._lock:
            try:
                self._save(job.id, order)
            finally:
                del self.running[job.id]
        return order

    def _save(self, run_id: str, order: JobSpec) -> None:
        with closing(Store(self._home)) as store:
            store.save_state(run_id, "job", order)
