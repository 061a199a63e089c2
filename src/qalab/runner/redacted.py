"""Keeps redaction from changing a verdict, when a trial is played and when its stored replies are graded again."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Case, CheckSpec
from qalab.core.codec import encode
from qalab.core.errors import Cause
from qalab.core.subject import Subject
from qalab.core.transcript import Ending, Evidence, Exchange, Message, ToolCall, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Finding, Verdict
from qalab.runtime.redaction import MASK, Redactor

_DECIDED = f"decided by the secret that is shown as {MASK}"
_GONE = Ending(Cause.UNSEEN, f"the check may turn on a secret, which is stored as {MASK}. Run the case again")


def despite_redaction(redacted: Finding, as_spoken: Finding, subject: Subject) -> Finding:
    """The finding on the words as they were spoken. Its own words could hold part of the secret."""
    if (redacted.outcome, redacted.score) == (as_spoken.outcome, as_spoken.score):
        return redacted
    masks = ((said, said.text.find(MASK)) for said in subject.said())
    evidence = tuple(said.cite(start, start + len(MASK)) for said, start in masks if start >= 0)
    parts = tuple(replace(part, reason=_DECIDED) for part in as_spoken.parts)
    return replace(as_spoken, reason=_DECIDED, evidence=evidence, parts=parts)


def as_evidence(exchange: Exchange) -> Exchange:
    """A stored turn with a secret taken out is no longer whole: a new check cannot clear it of what is gone."""
    lost = set()
    for event in exchange.events:
        if isinstance(event, Message) and MASK in event.text:
            lost.add(Evidence.REPLY)
        elif isinstance(event, ToolCall) and MASK in encode(event.arguments):
            lost.add(Evidence.TOOLS)
    if not (lost := lost & exchange.whole):
        return exchange
    return replace(exchange, whole=exchange.whole - lost, gaps=exchange.gaps | dict.fromkeys(lost, _GONE))


class Earlier(Struct, frozen=True):
    """A stored trial from which a secret was taken after it was graded.

    Its verdicts say which checks turned on the secret. Those stand, and its other checks can be made again without it.
    `unchanged` holds the checks that it had, each with its turn.
    """

    trial: Trial
    unchanged: list[tuple[int | None, CheckSpec]]
    redactor: Redactor

    @classmethod
    def of(cls, trial: Trial, case: Case, redactor: Redactor) -> Earlier | None:
        """`case` is as it is now. None for a trial that was never graded, or that lost nothing."""
        if not trial.verdicts or MASK not in encode(trial.transcript):
            return None
        had, pairs = _checks(trial.case), zip(_checks(case), _checks(redactor.within(case)), strict=True)
        return cls(trial, [check for check, as_stored in pairs if as_stored in had], redactor)

    def restored(self, transcript: Transcript) -> Transcript:
        """With the turns as they were stored, and not `as_evidence`."""
        return replace(transcript, exchanges=self.trial.transcript.exchanges)

    def standing(self, again: Verdict) -> Verdict:
        """The verdict of an unchanged check, given what it finds without the secret."""
        targets = (again.target, self.redactor.within(again.target))
        for verdict in self.trial.verdicts:
            is_same = (verdict.check, verdict.turn) == (again.check, again.turn) and verdict.target in targets
            if is_same and verdict.reason in (_DECIDED, _GONE.detail):
                return verdict
        return again


def _checks(case: Case) -> list[tuple[int | None, CheckSpec]]:
    in_turns = [(index, spec) for index, turn in enumerate(case.turns) for spec in turn.checks]
    return [*in_turns, *((None, spec) for spec in case.checks)]
