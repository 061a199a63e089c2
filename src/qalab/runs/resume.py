"""Matches a suite's trials with those of a stored run, by content, so that no reply is paid for twice."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import digest
from qalab.core.errors import Cause
from qalab.core.spend import Spend
from qalab.core.suite import Suite
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome
from qalab.runner.redacted import Earlier, as_evidence
from qalab.runner.trials import Job, plan
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store

UNFINISHED = frozenset({Cause.BUDGET_SPENT, Cause.QUOTA_SPENT, Cause.BAD_KEY, Cause.NOT_RUN, Cause.JUDGE_UNAVAILABLE})
"""What a stopped run leaves in place of a result."""
_OF_GRADING = frozenset({Cause.NO_JUDGE, Cause.JUDGE_ERROR, Cause.JUDGE_FAILED_EXAM, Cause.CHECK_ERROR})

_Key = tuple[str, str, int]


class _Stored(Struct, frozen=True):
    position: int
    definition: str
    is_final: bool


@dataclass
class ResumePlan:
    """Stored positions, by planned position: `final` trials stand as they are, and `replies` are graded again."""

    final: dict[int, int] = field(default_factory=dict)
    replies: dict[int, int] = field(default_factory=dict)
    dropped: int = 0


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
    resumed, strays = ResumePlan(), list[tuple[int, _Key]]()
    for job in plan(suite):
        case = redactor.within(job.case)  # As it was stored.
        key = (_asked(case), job.variant.name, job.repeat)
        if (found := waiting.get(key, {}).pop(case.id, None)) is None:
            strays.append((job.position, key))
        elif found.is_final and found.definition == digest(case):
            resumed.final[job.position] = found.position
        else:
            resumed.replies[job.position] = found.position
    for position, key in strays:  # Only now, so that a new twin of a case cannot take that case's own reply.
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
            sent = (
                exchanges
                if as_they_are
                else takewhile(lambda e: not (e.ending and e.ending.cause in UNFINISHED), exchanges)
            )
            transcript = replace(stored.transcript, exchanges=tuple(map(as_evidence, sent)))
            yield replace(job, stored_transcript=transcript, earlier=Earlier.of(stored, job.case, redactor))
        elif job.position not in resumed.final:
            yield job
