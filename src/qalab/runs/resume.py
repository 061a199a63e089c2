"""Matches a suite's trials with those of a stored run, by content, so that no reply is paid for twice."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct, field
from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of, may_repeat
from qalab.core.case import Case
from qalab.core.codec import digest
from qalab.core.errors import Cause, ConfigError
from qalab.core.plurals import plural
from qalab.core.spend import Spend
from qalab.core.suite import Run, Suite
from qalab.core.transcript import Exchange
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome
from qalab.runner.redacted import Earlier, as_evidence
from qalab.runner.trials import Job, plan
from qalab.runs.code import code_of
from qalab.runs.requirements import Requirements
from qalab.runs.session import RunSession
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store
from qalab.suites.environments import as_written

UNFINISHED = frozenset({Cause.BUDGET_SPENT, Cause.QUOTA_SPENT, Cause.BAD_KEY, Cause.NOT_RUN, Cause.JUDGE_UNAVAILABLE})
"""What a stopped run leaves in place of a result."""
_OF_GRADING = frozenset({Cause.NO_JUDGE, Cause.JUDGE_ERROR, Cause.JUDGE_FAILED_EXAM, Cause.CHECK_ERROR})

_Key = tuple[str, str, int]


class _Stored(Struct, frozen=True):
    position: int
    definition: str
    is_final: bool


class ResumePlan(Struct):
    """Stored positions, by planned position: `final` trials stand as they are, and `replies` are graded again."""

    final: dict[int, int] = field(default_factory=dict)
    replies: dict[int, int] = field(default_factory=dict)
    dropped: int = 0


def with_its_repeats(session: RunSession, suite: Suite) -> Suite:
    """A continued run may gain repeats, but never loses those that it had."""
    if (earlier := session.continued) is None:
        return suite
    if (session.options.repeat or earlier.repeat) < earlier.repeat:
        raise ConfigError(f"the run {earlier.id} goes on with its own {earlier.repeat} repeats, or with more")
    return replace(suite, repeat=max(suite.repeat, earlier.repeat))


def plan_resume(session: RunSession, suite: Suite, needs: Requirements) -> ResumePlan:
    runtime, earlier = session.runtime, session.continued
    if earlier is None:
        if session.options.continues:
            runtime.say("There is no earlier run of this file to go on with, so this one starts from the beginning.")
        return ResumePlan()
    if capabilities_of(suite.variants[0]).is_recorded:
        # Its evidence is in the file, may have changed, and costs nothing.
        return ResumePlan()
    if as_written(runtime.redactor.within(suite.variants)) != as_written(earlier.variants):
        raise ConfigError(
            f"the agent's model, prompt, tools or address has changed since the run {earlier.id}. Start a new run"
        )
    retry, regrade = session.options.retry_inconclusive, _is_graded_otherwise(session, suite, needs, earlier)
    # The trials that made the run stop are no more a result than those that it then left unsent.
    lost = earlier.stop.cause if earlier.stop and may_repeat(suite.variants[0]) else None
    resumed = match(suite, session.store, earlier.id, runtime.redactor, retry=retry, regrade=regrade, lost=lost)
    if not may_repeat(suite.variants[0]) and earlier.status in ("running", "interrupted"):
        runtime.note(
            "Conversations that were under way when the run broke off start again, so the agent may act twice."
        )
    kept, reused = len(resumed.final), len(resumed.replies)
    account = f"Continued: {plural(kept, 'trial')} kept, {reused:,} taken up from stored replies"
    dropped = f" Left out: {resumed.dropped:,} of cases since changed or removed." if resumed.dropped else ""
    runtime.note(f"{account}, {suite.trial_count - kept - reused:,} to run.{dropped}")
    return resumed


def _is_graded_otherwise(session: RunSession, suite: Suite, needs: Requirements, earlier: Run) -> bool:
    """Raises ConfigError where not even the stored replies stand."""
    code = code_of(session, suite, needs)
    if earlier.code is None:
        if code.agent or suite.knowledge.texts:
            session.runtime.note("The run was begun by a release that recorded no code, so a change since is not seen.")
        return bool(code.checks or suite.knowledge.texts) or session.judge_of(suite, needs) != earlier.judge
    if changed := code.agent_change(earlier.code):
        raise ConfigError(f"{changed} has changed since the run {earlier.id}. Start a new run")
    if changed := code.grading_change(earlier.code):
        session.runtime.note(f"The stored replies are graded again, since {changed} has changed.")
    return bool(changed) or session.judge_of(suite, needs) != earlier.judge


def _asked(case: Case) -> str:
    """All that reaches the agent. The same reply serves whatever the case's id and checks."""
    scene = case.scene
    given = [scene.context, scene.system_note, scene.tool_results, scene.vars, *scene.set_up]
    return digest([[turn.asked for turn in case.turns], *given])


def match(
    suite: Suite,
    store: Store,
    run_id: str,
    redactor: Redactor,
    *,
    retry: bool,
    regrade: bool,
    lost: Cause | None = None,
) -> ResumePlan:
    """With `retry` inconclusive trials are not final, and with `regrade` none is.

    Those that are inconclusive for the cause `lost` are sent again in any case.
    """
    waiting: dict[_Key, dict[str, _Stored]] = {}
    for position, card, case in store.definitions(run_id):
        never_sent = card.spend == Spend() and _is_unfinished(card, retry=False)
        is_retried = retry or (lost is not None and any(verdict.cause is lost for verdict in card.verdicts))
        if not never_sent and not (is_retried and card.outcome is Outcome.INCONCLUSIVE and _needs_another_reply(card)):
            is_final = bool(card.verdicts) and not regrade and not _is_unfinished(card, retry)
            stored = _Stored(position, digest(case), is_final)
            waiting.setdefault((_asked(case), card.variant, card.repeat), {}).setdefault(case.id, stored)
    resumed, unmatched = ResumePlan(), list[tuple[int, _Key]]()
    for job in plan(suite):
        case = redactor.within(job.case)  # As it was stored.
        key = (_asked(case), job.variant.name, job.repeat)
        if (found := waiting.get(key, {}).pop(case.id, None)) is None:
            unmatched.append((job.position, key))
        elif found.is_final and found.definition == digest(case):
            resumed.final[job.position] = found.position
        else:
            resumed.replies[job.position] = found.position
    for position, key in unmatched:  # Only now, so that a new copy of a case cannot take that case's own reply.
        if waiting.get(key):
            resumed.replies[position] = waiting[key].popitem()[1].position
    resumed.dropped = sum(stored.position >= 0 for left in waiting.values() for stored in left.values())
    return resumed


def _is_unfinished(card: Scorecard, retry: bool) -> bool:
    return (retry and card.outcome is Outcome.INCONCLUSIVE) or any(v.cause in UNFINISHED for v in card.verdicts)


def _needs_another_reply(card: Scorecard) -> bool:
    """Not when only the grading failed, nor when the run stopped short of the reply."""
    return any(verdict.cause not in (None, *UNFINISHED, *_OF_GRADING) for verdict in card.verdicts)


def jobs_left(
    suite: Suite, resumed: ResumePlan, store: Store, run_id: str, redactor: Redactor, *, as_they_are: bool
) -> Iterator[Job]:
    """Unless they are to be graded `as_they_are`, the turns that a stop kept from the agent are left to be sent."""
    for job in plan(suite):
        if job.position in resumed.replies:
            stored = store.played(run_id, resumed.replies[job.position])
            exchanges = stored.transcript.exchanges
            sent = exchanges if as_they_are else takewhile(_was_sent, exchanges)
            transcript = replace(stored.transcript, exchanges=tuple(map(as_evidence, sent)))
            yield replace(job, stored_transcript=transcript, earlier=Earlier.of(stored, job.case, redactor))
        elif job.position not in resumed.final:
            yield job


def _was_sent(exchange: Exchange) -> bool:
    return not (exchange.ending and exchange.ending.cause in UNFINISHED)
