"""A model chooses where a simulated turn ends, so its last reply alone must not decide a check on the reply."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from qalab.core.errors import Cause
from qalab.core.protocols import Check
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import PRESENT, Finding, Outcome


async def assess_replies(check: Check, subject: Subject) -> Sequence[Finding]:
    """What any reply of the turn holds decides: a leak stays one, and so does "cancelled" before a goodbye."""
    findings = await _assess(check, subject)
    if not check.last_turn_only or Evidence.REPLY not in check.needs or not (turn := _simulated_turn(subject)):
        return findings
    if (gap := subject.exchanges[-1].gaps.get(Evidence.REPLY)) and gap.cause is Cause.TURN_CAP:
        # Another reply might have followed, so not being the wanted one decides nothing.
        findings = [each if _shows_something(each) else replace(each, assumes=None) for each in findings]
    if check.uses:  # A model reads a stance, which the last reply may have changed.
        return findings
    for stop in reversed(turn[1:]):
        if (then := replace(subject, turns=range(subject.turns.start, stop))).has_reply:
            findings = [
                earlier if _shows_something(earlier) and not _shows_something(later) else later
                for earlier, later in zip(await _assess(check, then), findings, strict=True)
            ]
    return findings


async def _assess(check: Check, subject: Subject) -> Sequence[Finding]:
    found = await check.assess(subject)
    if isinstance(found, Finding):
        return [found]
    if not isinstance(found, Sequence) or [*map(type, found)] != [Finding] * len(check.targets()):
        raise TypeError(f"assess must return a Finding, not {type(found).__name__}")
    return found


def _simulated_turn(subject: Subject) -> range | None:
    """The exchanges of the simulated turn that the scope ends with."""
    case = subject.case
    if not any(turn.simulation for turn in case.turns):
        return None
    scopes = zip(case.turns, case.scopes(subject.transcript), strict=True)
    ending = (scope for turn, scope in scopes if turn.simulation and scope.stop == subject.turns.stop)
    return next((scope for scope in ending if scope.start >= subject.turns.start), None)


def _shows_something(finding: Finding) -> bool:
    """A text that was looked for, or a fault with a name."""
    return finding.assumes == PRESENT and (finding.outcome is Outcome.PASS or finding.failure_mode is not None)
