"""Grades recorded conversations in several processes.

Each is a program of its own, `python -m` this module, so a script that calls `qalab.scan` needs no main guard.
"""

from __future__ import annotations

import asyncio
import logging
import os
import pickle
import signal
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, suppress
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from msgspec import Struct

from qalab.core.case import Case, CheckSpec
from qalab.core.subject import CheckResources
from qalab.core.transcript import Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Verdict
from qalab.runner.grading import Grader
from qalab.runner.trials import Job, Runner, together
from qalab.runtime.context import Runtime
from qalab.runtime.threads import usable_cores
from qalab.suites.checks import CheckBuilder
from qalab.targets.recorded import RECORDED_TARGETS

BATCH = 8
MOST_BY_DEFAULT = 2
"""Each further one takes about 90 MB, and a scan keeps under 300."""
JOBS_A_PROCESS = 100
"""Fewer are done before another process has started."""
_BATCHES_OUT = 4
"""To each process, so that it has the next at hand while the last is stored."""
_LENGTH_BYTES = 8

Finished = Callable[[Job, Trial], Awaitable[None]]
_Graded = list[tuple[Transcript | None, tuple[Verdict, ...]]]
"""For each job, its transcript if a secret was taken out of it, and its verdicts."""


def usual_size(jobs: int) -> int:
    return min(usable_cores(), MOST_BY_DEFAULT, jobs // JOBS_A_PROCESS)


class Pool(Struct, frozen=True):
    """A runner of `size` processes, of which this is one. It serves checks that use no model."""

    size: int
    runtime: Runtime

    async def __call__(self, jobs: Iterable[Job], *, finished: Finished) -> None:
        pending = iter(jobs)
        others = [self._work(pending, finished) for _ in range(self.size - 1)]
        await together([*others, self._work_here(pending, finished)])

    async def _work_here(self, pending: Iterator[Job], finished: Finished) -> None:
        """One at a time, so that the pipes are served in between."""
        runner = _runner(self.runtime)
        for job in pending:
            await finished(job, await runner.trial(job))

    async def _work(self, pending: Iterator[Job], finished: Finished) -> None:
        if not (batch := list(islice(pending, BATCH))):
            return
        out = [batch]
        pipe, path = asyncio.subprocess.PIPE, os.pathsep.join(filter(None, sys.path))
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, env=os.environ | {"PYTHONPATH": path}
        )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(_framed((self.runtime.settings, self.runtime.redactor)) + _framed(batch))
            while True:
                while len(out) < _BATCHES_OUT and (batch := list(islice(pending, BATCH))):
                    out.append(batch)
                    process.stdin.write(_framed(batch))
                if not out:
                    break
                size = int.from_bytes(await process.stdout.readexactly(_LENGTH_BYTES))
                graded: _Graded = pickle.loads(await process.stdout.readexactly(size))
                await together(finished(job, _trial(job, *own)) for job, own in zip(out.pop(0), graded, strict=True))
        except asyncio.IncompleteReadError:
            self.runtime.note("A process that applied the checks died, and the others took over its work.")
            await self._work_here(chain.from_iterable(out), finished)
        finally:
            process.stdin.close()
            if out:
                with suppress(ProcessLookupError):
                    process.kill()
            await process.wait()


def _trial(job: Job, redacted: Transcript | None, verdicts: tuple[Verdict, ...]) -> Trial:
    transcript = redacted or job.case.scene.recording or Transcript(())
    return Trial(job.case, job.variant.name, job.repeat, transcript, verdicts)


def _framed(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(_LENGTH_BYTES) + data


class _Silent:
    """A process of the pool has no progress of its own to show."""

    def __getattr__(self, name: str) -> Any:
        return lambda *_: None


def _runner(runtime: Runtime) -> Runner:
    builder, known = CheckBuilder(), list[CheckSpec]()

    def build(spec: CheckSpec) -> Any:
        """Each batch brings its own copies of the specs, and the builder knows them by identity."""
        if spec not in known:
            known.append(spec)
        return builder(known[known.index(spec)])

    return Runner(RECORDED_TARGETS, Grader(build, CheckResources(Path(), runtime.timeout), runtime.log), runtime)


def _receive(inbox: SimpleQueue[bytes]) -> None:
    """In a thread, since a batch is larger than a pipe, and must arrive while the last is being graded."""
    while size := int.from_bytes(sys.stdin.buffer.read(_LENGTH_BYTES)):
        if len(data := sys.stdin.buffer.read(size)) < size:
            break
        inbox.put(data)
    os._exit(0)  # The scan is over, or dead.


async def _serve() -> None:
    answers, inbox = os.fdopen(os.dup(1), "wb"), SimpleQueue[bytes]()
    os.dup2(2, 1)  # What a check prints must not mix with the answers.
    Thread(target=_receive, args=[inbox], daemon=True).start()
    settings, redactor = pickle.loads(inbox.get())
    log = logging.getLogger(__name__)
    log.disabled = True  # A check that breaks says so in its verdict, which the run logs.
    runner = _runner(Runtime(settings, _Silent(), log, redactor, AsyncExitStack()))
    while True:
        trials = [await runner.trial(job) for job in pickle.loads(inbox.get())]
        answers.write(_framed([(_if_changed(trial.case, trial.transcript), trial.verdicts) for trial in trials]))
        answers.flush()


def _if_changed(case: Case, transcript: Transcript) -> Transcript | None:
    return None if transcript == case.scene.recording else transcript


if __name__ == "__main__":
    import gc

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The scan itself is interrupted, and ends its processes.
    gc.set_threshold(5000)  # Seldom, but more garbage than this would show in its memory.
    with suppress(BrokenPipeError):
        asyncio.run(_serve())
    os._exit(0)
