"""Plays trials, several at once."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.core.case import Case, Scene
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Closable, Concluding, Conversation, Restorable, SimulatedUser, Target, Traced
from qalab.core.state import StateRecord
from qalab.core.suite import Suite, Variant
from qalab.core.transcript import Ending, Exchange, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Verdict
from qalab.environments.recorded import join_to_history
from qalab.environments.trial import InWorld, TrialEnvironment, WorldConversation
from qalab.environments.world import with_base
from qalab.runner.grading import Grader
from qalab.runner.redacted import Earlier
from qalab.runner.script import Script
from qalab.runtime.context import Runtime
from qalab.runtime.user_code import describe

_TURNS_ALWAYS_KEPT = 8


class Job(Struct, frozen=True):
    """A trial to be. `position` is its place in reports; `stored_transcript` is what an earlier run has of it."""

    position: int
    case: Case
    variant: Variant
    repeat: int
    stored_transcript: Transcript | None = None
    earlier: Earlier | None = None

    @property
    def stored_in_full(self) -> Transcript | None:
        """The stored transcript, if it leaves nothing to ask the agent."""
        stored = self.stored_transcript
        return stored if stored and not Script(self.case).due(stored.exchanges, stored.simulated) else None

    def as_trial(self, transcript: Transcript, verdicts: tuple[Verdict, ...]) -> Trial:
        return Trial(
            case=self.case, variant=self.variant.name, repeat=self.repeat, transcript=transcript, verdicts=verdicts
        )


def plan(suite: Suite) -> Iterator[Job]:
    position = 0
    for case in suite.cases:
        for repeat in range(suite.repeat):
            for variant in suite.variants:
                yield Job(
                    position=position, case=case, variant=variant, repeat=repeat if case.repeat is None else case.repeat
                )
                position += 1


async def together(tasks: Iterable[Awaitable[None]]) -> None:
    """The first to raise stops the others."""

    async def run(task: Awaitable[None]) -> None:
        await task

    try:
        async with asyncio.TaskGroup() as group:
            for task in tasks:
                group.create_task(run(task))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _up_to_a_miss(state: StateRecord, transcript: Transcript) -> StateRecord:
    """What an agent changed once a replay had no answer for it, it would not have changed with one."""
    if (miss := transcript.ending) is None or miss.cause is not Cause.NOT_RECORDED:
        return state
    turns = {count: changes for count, changes in state.turns.items() if count < len(transcript.exchanges)}
    return replace(state, end=None, turns=turns, cause=miss.cause, problem=miss.detail)


async def _keep_nothing(job: Job, *step: object) -> None:
    """For a caller that takes each trial as it is returned."""


class Runner(Struct, frozen=True):
    """`targets` holds each variant's, by name.

    `on_exchange` keeps the replies so far, and is told whether they are all. `finished` keeps each trial.
    """

    targets: Mapping[str, Target]
    grader: Grader
    runtime: Runtime
    on_exchange: Callable[[Job, Transcript, bool], Awaitable[None]] = _keep_nothing
    finished: Callable[[Job, Trial], Awaitable[None]] = _keep_nothing
    user: SimulatedUser | None = None

    async def run(self, jobs: Iterable[Job], concurrency: int) -> None:
        """Workers draw from one iterator, so memory does not grow with the number of jobs."""
        pending, play = iter(jobs), self._recorded_trial if self.runtime.recordings else self.trial

        async def work() -> None:
            for job in pending:
                await self.finished(job, await play(job))

        await together(work() for _ in range(concurrency))

    async def _recorded_trial(self, job: Job) -> Trial:
        assert self.runtime.recordings
        with self.runtime.recordings.trial(job.case.id, job.variant.name, job.repeat) as recording:
            trial = await self.trial(job)
            recording.is_whole = not (job.stored_transcript or trial.transcript.ending)
        return trial

    async def trial(self, job: Job) -> Trial:
        target, stored = self.targets.get(job.variant.name), job.stored_in_full
        if isinstance(target, InWorld):
            spoken = await self._in_world(target, job)
        else:
            spoken = stored or await self._converse(self.targets[job.variant.name], job, self._scene(job))
        # Redacted before grading, so that no judge is sent a key and citations fit the stored text.
        transcript = self.runtime.redactor.within(spoken)
        unredacted = None if transcript is spoken else self._readable(spoken)
        earlier = job.earlier if stored and spoken.exchanges is stored.exchanges else None
        readable = self._readable(transcript)
        verdicts = await self.grader.grade(job.case, job.variant, readable, unredacted, job.repeat, earlier)
        kept = self.runtime.redactor.within(earlier.restored(transcript)) if earlier else transcript
        return job.as_trial(kept, verdicts)

    def _readable(self, transcript: Transcript) -> Transcript:
        """A copy for the checks, which holds the environment's whole state."""
        state = transcript.state
        return transcript if state is None else replace(transcript, state=with_base(state, self.runtime))

    def _scene(self, job: Job) -> Scene:
        return self.grader.resources.knowledge.lent_to(job.case.scene)

    async def _in_world(self, target: InWorld, job: Job) -> Transcript:
        """A stored conversation whose end state was never read is played again, since its environment is gone."""
        transcript = job.stored_in_full
        if transcript is None or transcript.state is None:
            try:
                if stop := self.runtime.budget.stop:
                    raise Fault(Cause.NOT_RUN, f"not sent: {stop.detail}")
                async with target.trial(self._scene(job)) as environment:
                    transcript = await self._converse(target.target, job, environment.scene, environment)
                    transcript = replace(transcript, state=_up_to_a_miss(await environment.recorded(), transcript))
            except Fault as fault:
                unsent = Exchange(job.case.turns[0].input, ending=Ending(fault.cause, fault.detail))
                return Transcript((unsent,), state=StateRecord(cause=fault.cause, problem=fault.detail))
            await self.on_exchange(job, transcript, True)
        return replace(
            transcript, state=transcript.state and await target.world.with_effects(transcript.state, job.case)
        )

    async def _converse(
        self, target: Target, job: Job, scene: Scene, environment: TrialEnvironment | None = None
    ) -> Transcript:
        conversation = (
            target.follow(replace(job.case, scene=scene)) if isinstance(target, Traced) else target.converse(scene)
        )
        if environment:
            conversation = WorldConversation(
                conversation, environment, keeps_turns=any(turn.checks for turn in job.case.turns)
            )
        try:
            return await self._play(conversation, job)
        finally:
            if isinstance(conversation, Closable):
                await conversation.close()

    async def _play(self, conversation: Conversation, job: Job) -> Transcript:
        transcript = Transcript(())
        # An agent that keeps its own state cannot be put back where it was, so it starts a new conversation.
        budget, reserved = self.runtime.budget, 0
        if job.stored_transcript and isinstance(conversation, Restorable):
            transcript = job.stored_transcript
            conversation.restore(transcript.exchanges)
        elif (
            budget.is_limited
            and not capabilities_of(job.variant).is_recorded
            and not isinstance(conversation, Restorable)
        ):
            # What a live agent has done, it does again on --resume. An environment starts afresh, so no harm is done.
            reserved, may_be_cut = job.case.most_exchanges, isinstance(conversation, WorldConversation)
            await budget.set_aside(reserved, least=len(job.case.turns) if may_be_cut else reserved)
        script, exchanges, kept = Script(job.case), list(transcript.exchanges or job.case.scene.restored), 0
        due = script.due(exchanges, transcript.simulated)
        while due:
            turn, start = due
            step: str | Transcript = turn.input
            if turn.simulation:
                from qalab.runner.user import next_step

                step = await next_step(turn, start, replace(transcript, exchanges=tuple(exchanges)), self.user)
            if isinstance(step, str):
                exchanges.append(await self._send(conversation, job, step))
                if job.case.scene.history:
                    join_to_history(exchanges, job.case.scene, has_prompt=bool(job.variant.system_prompt))
                if reserved:
                    budget.release(1)
                    reserved -= 1
            else:
                transcript, exchanges = step, list(step.exchanges)
            due = script.due(exchanges, transcript.simulated)
            if not due and exchanges and isinstance(conversation, Concluding):
                exchanges[-1] = conversation.concluded(exchanges[-1])
            # Half a conversation that cannot be restored is played again, so a long one is kept only as it doubles.
            is_kept = not due or len(exchanges) <= _TURNS_ALWAYS_KEPT or len(exchanges) >= 2 * kept
            if is_kept or isinstance(conversation, Restorable):
                transcript, kept = replace(transcript, exchanges=tuple(exchanges)), len(exchanges)
                await self.on_exchange(job, transcript, not due)
        if reserved:
            budget.release(reserved)
        return transcript

    async def _send(self, conversation: Conversation, job: Job, text: str) -> Exchange:
        try:
            exchange = await conversation.send(text)
        except Exception as error:
            self.runtime.log.exception("the target broke on case %s", job.case.id)
            return Exchange(text, ending=Ending(Cause.INTERNAL_ERROR, f"qalab raised {describe(error)}"))
        if self.runtime.recordings:
            exchange = self.runtime.recordings.current().reviewed(exchange)
        self.runtime.budget.observe(exchange.ending)
        return exchange
