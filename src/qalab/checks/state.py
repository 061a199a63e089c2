"""Checks on the state that an agent leaves in its environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from msgspec import UNSET
from pydantic import Field

from qalab.checks.base import ConversationCheck
from qalab.config.forms import ONE_OR_MORE, Filled, Form, Json
from qalab.core.codec import digest, encode
from qalab.core.errors import Cause
from qalab.core.plurals import plural
from qalab.core.state import StateRecord, changed, merged, shown
from qalab.core.state_comparison import Mismatch, Paths, StateComparison
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.runtime.redaction import MASK

STATE = frozenset({Evidence.STATE})
MAX_LISTED = 5


def states_of(subject: Subject) -> tuple[Any, Any] | Finding:
    """The state before the first turn, and at the end of the subject's scope; or else why they are not known."""
    record = subject.transcript.state
    if record is None:
        return Finding.inconclusive(Cause.UNSEEN, "the trial had no environment, so its state was not seen")
    is_last = subject.turns.stop >= len(subject.transcript.exchanges)
    changes = record.turns.get(subject.turns.stop, record.end if is_last else None)
    if changes is None:
        return _unread(record)
    start = changed(record.base, record.start)
    return start, changed(start, changes)


def _unread(record: StateRecord) -> Finding:
    problem = record.problem or "the state after this turn was not kept. Run the suite again"
    return Finding.inconclusive(record.cause or Cause.UNSEEN, problem)


def _mismatches(subject: Subject, start: Any, expected: Any, found: Any) -> list[Mismatch]:
    config = subject.variant.environment or {}
    comparison = StateComparison(config.get("ignore", ()), config.get("unordered", ()))
    return list(comparison.mismatches(start, expected, found))


def _has_masked_change(subject: Subject) -> bool:
    """One secret in place of another is no difference once both are masked."""
    record, ignored = subject.transcript.state, Paths((subject.variant.environment or {}).get("ignore", ()))
    changes = record.end or () if record else ()
    return any(
        MASK in encode(ignored.left_out(each.new, each.at[:-1])) for each in changes if not ignored.covers(each.at)
    )


def _finding(subject: Subject, mismatches: Sequence[Mismatch], held: str, aside: str = "") -> Finding:
    if all(MASK in shown(each.expected) + shown(each.found) for each in mismatches):
        if mismatches or _has_masked_change(subject):
            return Finding.inconclusive(Cause.UNSEEN, "a secret was taken out of the state where it changed")
        return Finding(Outcome.PASS, held + aside)
    listed = [mismatch.written for mismatch in mismatches[:MAX_LISTED]]
    more = f"; and {len(mismatches) - MAX_LISTED:,} more" if len(mismatches) > MAX_LISTED else ""
    reason = f"the state differs at {plural(len(mismatches), 'path')}: {'; '.join(listed)}{more}{aside}"
    if subject.case.scripts():
        from qalab.checks.scripted import doubt_about

        if doubt := doubt_about(subject, mismatches):
            return doubt
    if any(mismatch.is_unwanted for mismatch in mismatches):
        # A change that was never due stands even if the conversation broke off.
        return Finding(Outcome.FAIL, reason, assumes=PRESENT, failure_mode="unwanted_change")
    is_missing = all(mismatch.is_missing for mismatch in mismatches)
    return Finding(Outcome.FAIL, reason, failure_mode="missing_change" if is_missing else "wrong_change")


class EndState(ConversationCheck):
    """The environment's state has these changes, and no others. `{}` means unchanged."""

    needs: ClassVar[frozenset[Evidence]] = STATE
    value: dict[str, Json]

    async def assess(self, subject: Subject) -> Finding:
        if isinstance(states := states_of(subject), Finding):
            return states
        start, end = states
        expected = merged(start, self.value) if self.value else start
        mismatches = [each for each in _mismatches(subject, start, expected, end) if not self._is_null(each)]
        slips = [each for each in mismatches if each.reaches_into_a_list and isinstance(each.start, list)]
        if slips and len(slips) == len(mismatches):
            return Finding.inconclusive(Cause.CHECK_ERROR, slips[0].written)
        return _finding(
            subject, mismatches, "the state changed as expected" if self.value else "the state did not change"
        )

    def _is_null(self, mismatch: Mismatch) -> bool:
        """A merge patch has one word for "remove it" and "set it to null", so either will do."""
        named: Any = self.value
        for step in mismatch.path:
            named = named.get(step, UNSET) if isinstance(named, dict) else UNSET
        return named is None and mismatch.found is None


class ReferenceCall(Form):
    name: Filled
    arguments: dict[str, Json] = Field(default_factory=dict)


class SameEffectAs(ConversationCheck):
    """The environment ends in the state that these reference calls produce."""

    needs: ClassVar[frozenset[Evidence]] = STATE
    value: Annotated[list[ReferenceCall], ONE_OR_MORE]

    async def assess(self, subject: Subject) -> Finding:
        if isinstance(states := states_of(subject), Finding):
            return states
        record, calls = subject.transcript.state, self.model_dump(exclude_defaults=True)["value"]
        if record is None or (effect := record.effects.get(digest(calls))) is None:
            return Finding.inconclusive(Cause.UNSEEN, "these calls were not tried in the trial. Run the suite again")
        if effect.problem:
            return Finding.inconclusive(Cause.ENVIRONMENT_ERROR, effect.problem)
        aside = f". Of the reference calls, {len(effect.failed):,} failed: {effect.failed[0]}" if effect.failed else ""
        if calls and len(effect.failed) == len(calls):
            return Finding.inconclusive(Cause.CHECK_ERROR, f"no reference call worked, so they show nothing{aside}")
        start, end = states
        try:
            expected = changed(start, effect.changes)
        except (LookupError, TypeError, AttributeError):
            return Finding.inconclusive(Cause.ENVIRONMENT_ERROR, "two fresh environments start with different keys")
        return _finding(
            subject, _mismatches(subject, start, expected, end), "the state is that of the reference calls", aside
        )
