"""Plays trials, several at once."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from qalab.core.case import Case
from qalab.core.errors import Cause
from qalab.core.protocols import Target
from qalab.core.suite import Suite, Variant
from qalab.core.transcript import Ending, Exchange, Transcript
from qalab.core.trial import Trial
from qalab.runner.grading import Grader
from qalab.runtime.context import Runtime
from qalab.runtime.user_code import describe


@dataclass(frozen=True, slots=True)
class Job:
    """A trial to be. `position` is its place in reports, whatever order trials end in."""

    position: int
    case: Case
    variant: Variant
    repeat: int


def plan(suite: Suite) -> Iterator[Job]:
    position = 0
    for case in suite.cases:
        for repeat in range(suite.repeat):
            for variant in suite.variants:
                yield Job(position, case, variant, repeat if case.repeat is None else case.repeat)
                position += 1


@dataclass(frozen=True)
class Runner:
    """`targets` holds one for each variant, by its name."""

    targets: Mapping[str, Target]
    grader: Grader
    runtime: Runtime

    async def run(self, jobs: Iterable[Job], concurrency: int, finished: Callable[[Job, Trial], None]) -> None:
        """Workers draw from one iterator, so memory does not grow with the number of jobs."""
        pending = iter(jobs)

        async def work() -> None:
            for job in pending:
                finished(job, await self.trial(job))
                await asyncio.sleep(0)  # A recorded trial never waits, and Ctrl-C must still get through.

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def trial(self, job: Job) -> Trial:
        spoken = await self._converse(job)
        # Redacted before grading, so that no judge is sent a key and citations fit the stored text.
        transcript = self.runtime.redactor.within(spoken)
        verdicts = await self.grader.grade(job.case, job.variant, transcript, None if spoken == transcript else spoken)
        return Trial(job.case, job.variant.name, job.repeat, transcript, verdicts)

    async def _converse(self, job: Job) -> Transcript:
        conversation = self.targets[job.variant.name].converse(job.case.scene)
        exchanges = []
        for turn in job.case.turns:
            try:
                exchange = await conversation.send(turn.input)
            except Exception as error:
                self.runtime.log.exception("the target broke on case %s", job.case.id)
                exchange = Exchange(turn.input, ending=Ending(Cause.INTERNAL_ERROR, f"qalab raised {describe(error)}"))
            exchanges.append(exchange)
            if exchange.broke_off:
                break
        return Transcript(tuple(exchanges))
