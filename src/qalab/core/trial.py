"""A trial: one case, on one variant, once."""

from __future__ import annotations

from msgspec import Struct

from qalab.core.case import Case
from qalab.core.spend import Spend, spend_of_transcript
from qalab.core.transcript import Transcript
from qalab.core.verdict import Outcome, Verdict


class Scorecard(Struct, frozen=True):
    """A trial without its texts: all that statistics and gates need.

    `case` is the case's id, and `case_hash`, `category`, `tags` and `min_score` are the case's too. `outcome` is the
    worst of the `verdicts`, and `spend` is the agent's.
    """

    case: str
    repeat: int
    outcome: Outcome
    category: str | None
    variant: str
    case_hash: str
    tags: tuple[str, ...]
    verdicts: tuple[Verdict, ...]
    spend: Spend | None = None
    min_score: float | None = None


class Trial(Struct, frozen=True):
    """One `case`, played once on the `variant` of that name: its `transcript`, and the `verdicts` on it.

    `repeat` counts from 0. A trial with no verdicts is not graded yet: it is stored only so that its replies outlive a
    kill. `case_hash` is set on a copy of a stored trial, whose case may have been redacted or reformatted since.
    """

    case: Case
    variant: str
    repeat: int
    transcript: Transcript
    verdicts: tuple[Verdict, ...]
    case_hash: str | None = None

    @property
    def outcome(self) -> Outcome:
        return Outcome.worst([verdict.outcome for verdict in self.verdicts])

    @property
    def reply(self) -> str | None:
        return self.transcript.reply

    def scorecard(self) -> Scorecard:
        case = self.case
        return Scorecard(
            case=case.id,
            repeat=self.repeat,
            outcome=self.outcome,
            category=case.category,
            variant=self.variant,
            case_hash=self.case_hash or case.content_hash,
            tags=case.tags,
            verdicts=self.verdicts,
            spend=spend_of_transcript(self.transcript),
            min_score=case.min_score,
        )
