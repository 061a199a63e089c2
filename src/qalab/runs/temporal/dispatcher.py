"""Stands in the runner's place: it hands a run's jobs to workers in batches, and finishes each exactly once."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from qalab.config.capabilities import may_repeat
from qalab.core.codec import digest, encode
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.spend import Spend, spend_of_transcript
from qalab.core.subject import CheckResources
from qalab.core.transcript import Ending, Exchange, Transcript
from qalab.core.trial import Trial
from qalab.runner.grading import Grader
from qalab.runner.trials import Job, together
from qalab.runs.execute import Player, RunPlan
from qalab.runs.session import RunSession
from qalab.runs.temporal.batches import Batch, BatchItem, BatchResult, PayloadCodec, Played
from qalab.runs.temporal.client import BatchClient, Refused
from qalab.runs.temporal.connection import Connection
from qalab.runs.temporal.spec import RunSpec, run_spec
from qalab.runtime.artifacts import place
from qalab.runtime.balance import Claim
from qalab.runtime.context import Runtime
from qalab.suites.checks import CheckBuilder

DEFAULT_SLOTS = 128

BATCH_SECONDS = 2.0
"""Long enough to hide Temporal's own cost, and short enough that little is repeated when a worker dies."""
MAX_ITEMS = 500
MAX_BATCH_BYTES = 512 * 1024
LEAST_BATCHES = 32
"""What is left of a run is cut into at least so many, or one for each slot, so that no worker idles at its end."""
FIRST_SLOTS, SECONDS_A_SLOT = 16, 0.1
"""Further slots open one by one: a flood of new workflows keeps the server from handing any out."""
TRIALS_A_SLOT = 10
"""A run that may stop early opens a further slot only for so many trials done, so little is out when it stops."""
ATTEMPTS = 5
_ONCE = "-once-"
"""In a batch's name, before the key of a trial that must not be played twice."""


async def remote_player(session: RunSession, plan: RunPlan, address: str) -> Player:
    """Runs a suite on workers. The agent and the judge are never opened here."""
    codec, spec = PayloadCodec(session.settings), run_spec(session, plan.suite, plan.needs)
    payload = codec.pack(spec)
    connection = await Connection.open(address, session.settings)
    batches = BatchClient(connection, codec, session.runtime, session.store, session.run_id)
    # A batch makes one call at a time, so no host sees more calls than there are batches out.
    slots = min([session.limits.concurrency or DEFAULT_SLOTS, *session.limits.max_per_host.values()])
    return partial(Dispatcher(batches, spec, payload, plan, session.runtime).run, slots=slots)


class Dispatcher:
    """`payload` is the `spec` as it travels."""

    def __init__(self, batches: BatchClient, spec: RunSpec, payload: str, plan: RunPlan, runtime: Runtime) -> None:
        self._batches, self._payload, self._runtime = batches, payload, runtime
        self._identity, self._allowance, self._may_stop_early = spec.identity, spec.allowance, plan.sample is not None
        # It has no models: it only gives the verdicts of a trial that was never played.
        resources = CheckResources(plan.suite.folder, runtime.timeout)
        self._grader = Grader(
            build=CheckBuilder(), resources=resources, log=runtime.log, timeouts_fail=plan.suite.timeouts_fail
        )
        self._left, self._done, self._seconds_a_trial = plan.count, 0, BATCH_SECONDS
        self._fatal: ConfigError | None = None
        self._lost: dict[str, Ending] = {}
        self._collected: dict[str, Played] = {}
        self._returned: deque[Job] = deque()

    async def run(self, jobs: Iterable[Job], slots: int, finished: Callable[[Job, Trial], Awaitable[None]]) -> None:
        batches, pending, open_slots = self._batches, iter(jobs), asyncio.Semaphore(FIRST_SLOTS)

        async def work() -> None:
            async with open_slots:
                while not self._fatal and (batch := self._draw(pending, slots)):
                    await self._play(batch, finished)

        earlier, background = list(batches.out), [asyncio.create_task(batches.watch())]
        try:
            await together(self._collect(name) for name in earlier)
            if self._allowance:
                with suppress(Fault):  # The run has been stopped, so nothing will be sent.
                    await batches.open_ledger(self._allowance)
            background.append(asyncio.create_task(self._open_further(open_slots, slots)))
            await together(work() for _ in range(slots))
            if self._fatal:
                raise self._fatal
            if not self._runtime.budget.stop:
                batches.out.difference_update(earlier)
        finally:
            for task in background:
                task.cancel()
            await batches.recall()

    async def _open_further(self, open_slots: asyncio.Semaphore, slots: int) -> None:
        opened = FIRST_SLOTS
        while opened < slots:
            await asyncio.sleep(SECONDS_A_SLOT)
            if not self._may_stop_early or self._done > opened * TRIALS_A_SLOT:
                open_slots.release()
                opened += 1

    async def _collect(self, name: str) -> None:
        """What has no result is sent again, unless a live agent had it on a worker that was lost."""
        try:
            result = await self._batches.collect(name)
        except Refused:
            self._batches.settle(name)
        except Fault as fault:
            if fault.cause is Cause.WORKER_LOST and (key := name.partition(_ONCE)[2]):
                self._lost[key] = Ending(fault.cause, fault.detail)
        else:
            # What stopped the earlier run does not stop this one, which has a budget of its own.
            played = tuple(each for each in result.played if not _was_never_sent(each))
            self._take(name, replace(result, played=played), stops=False)

    def _draw(self, pending: Iterator[Job], slots: int) -> dict[str, Job]:
        size = min(BATCH_SECONDS / self._seconds_a_trial, self._left / min(slots, LEAST_BATCHES), MAX_ITEMS)
        if self._allowance or self._may_stop_early:  # So that the trials which are played are the first ones.
            size = 1
        batch, room = dict[str, Job](), MAX_BATCH_BYTES
        while job := (self._returned.popleft() if self._returned else next(pending, None)):
            if batch and not may_repeat(job.variant):
                self._returned.appendleft(job)
                break
            described = encode([job.case, job.variant.name, job.repeat, job.stored_transcript], canonical=True)
            batch[digest([self._identity, described])] = job
            room -= len(described)
            self._left -= 1
            # Alone, so that a lost worker takes no trial with it that it had not begun.
            if len(batch) >= size or room < 0 or not may_repeat(job.variant):
                break
        return batch

    async def _play(self, batch: dict[str, Job], finished: Callable[[Job, Trial], Awaitable[None]]) -> None:
        name, lost = None, None
        if unsent := {key: job for key, job in batch.items() if key not in self._collected and key not in self._lost}:
            once = next((_ONCE + key for key, job in unsent.items() if not may_repeat(job.variant)), "")
            try:
                claim = await self._runtime.budget.admit_batch()  # First: a batch with a name may have been played.
                await self._send(name := self._batches.label(once), unsent, 1 if once else ATTEMPTS, claim)
            except Fault as fault:
                lost = Ending(fault.cause, fault.detail)
            except ConfigError as error:
                # The other batches are waited for: called back, a live agent's would be played twice.
                self._fatal = self._fatal or error
                self._runtime.budget.halt(Cause.NOT_RUN, str(error))
                return
        trials = []
        for key, job in batch.items():
            if played := self._collected.pop(key, None):
                trials.append((job, job.as_trial(played.transcript, played.verdicts)))
            elif why := self._lost.pop(key, lost):
                trials.append((job, await self._unplayed(job, why)))
            else:
                self._returned.append(job)
                self._left += 1
        await together(finished(*pair) for pair in trials)
        self._done += len(trials)
        if name and not (lost and lost.cause is Cause.NOT_RUN):
            self._batches.settle(name)

    async def _send(self, name: str, jobs: dict[str, Job], attempts: int, claim: Claim) -> None:
        budget = self._runtime.budget
        items = tuple(
            BatchItem(
                key=key,
                case=job.case,
                variant=job.variant.name,
                repeat=job.repeat,
                stored_transcript=job.stored_transcript,
            )
            for key, job in jobs.items()
        )
        try:
            result = await self._batches.send(name, Batch(self._payload, items), attempts)
        except Fault:
            budget.settle(claim, None, Cause.TIMEOUT)  # It may have been billed.
            raise
        spends = [*result.spend.values(), *(spend_of_transcript(each.transcript) for each in result.played)]
        budget.settle(claim, sum(each.cost_usd or 0 for each in spends), None, batch_calls=result.calls)
        self._seconds_a_trial = max(result.seconds / (len(result.played) or 1), 1e-4)
        self._take(name, result, stops=True)

    def _take(self, name: str, result: BatchResult, *, stops: bool) -> None:
        runtime, homes = self._runtime, (Path(result.home), self._runtime.settings.home)
        self._collected.update((played.key, played.moved(*homes)) for played in result.played)
        if result.undelivered and result.stop and _ONCE in name:
            why = f"the agent answered, but the result was lost: {result.stop.detail}"
            self._lost[result.undelivered] = Ending(Cause.WORKER_LOST, why)
        for path, content in result.artifacts.items():
            place(runtime, path, content)
        for party, spend in result.spend.items():
            runtime.charge(party, spend)
        for note in result.notes:
            runtime.note(note)
        if result.stop and stops:
            runtime.budget.halt(result.stop.cause, result.stop.detail)

    async def _unplayed(self, job: Job, why: Ending) -> Trial:
        """Replies that an earlier run stored are kept."""
        if transcript := job.stored_in_full:
            return job.as_trial(transcript, ())
        stored = job.stored_transcript.exchanges if job.stored_transcript else ()
        transcript = Transcript((*stored, Exchange("" if stored else job.case.turns[0].input, ending=why)))
        verdicts = await self._grader.grade(job.case, job.variant, transcript, repeat=job.repeat)
        return job.as_trial(transcript, verdicts)


def _was_never_sent(played: Played) -> bool:
    ending = played.transcript.ending
    return bool(ending and ending.cause is Cause.BUDGET_SPENT) and spend_of_transcript(played.transcript) == Spend()
