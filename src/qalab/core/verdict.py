"""What a check found, and the verdict that the runner makes of it."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from qalab.core.errors import Cause
from qalab.core.transcript import Evidence

RESPONDS = "responds"
"""The check that a trial gets when its conversation broke off."""


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"

    @staticmethod
    def of(held: bool) -> Outcome:
        return Outcome.PASS if held else Outcome.FAIL

    @staticmethod
    def worst(outcomes: Iterable[Outcome]) -> Outcome:
        """A fail outweighs all; a pass needs at least one outcome, and every one a pass."""
        seen = set(outcomes)
        if Outcome.FAIL in seen:
            return Outcome.FAIL
        return Outcome.PASS if seen == {Outcome.PASS} else Outcome.INCONCLUSIVE


class Citation(Struct, frozen=True):
    """Points at `transcript.exchanges[turn].events[event]`; in a reply, `quote` is `text[start:end]`.

    A `source` is quoted from what the agent was given, and an `artifact`'s quote is its path.
    """

    kind: Literal["reply", "tool_call", "handoff", "usage", "source", "artifact", "judge"]
    quote: str
    turn: int | None = None
    event: int | None = None
    start: int | None = None
    end: int | None = None
    span: str | None = None


class Part(Struct, frozen=True):
    """One criterion of a verdict that has several, scored from 0 to 1, or None where its evidence is missing."""

    name: str
    score: float | None
    reason: str
    weight: float = 1.0


class Finding(Struct, frozen=True):
    """A check's answer, before the runner has weighed it against what could be seen.

    `reason` states what was found, so that it still reads true under `not_`. `assumes` names the evidence that must
    be whole for the answer to stand: none when it rests on something present, and by default all the check needs.
    """

    outcome: Outcome
    reason: str
    evidence: tuple[Citation, ...] = ()
    assumes: frozenset[Evidence] | None = None
    score: float | None = None
    failure_mode: str | None = None
    cause: Cause | None = None
    parts: tuple[Part, ...] = ()
    cached: bool = False

    @staticmethod
    def inconclusive(cause: Cause, reason: str, evidence: tuple[Citation, ...] = ()) -> Finding:
        return Finding(Outcome.INCONCLUSIVE, reason, evidence, cause=cause)


PRESENT: frozenset[Evidence] = frozenset()
"""The `assumes` of a finding that stands even in partial evidence."""


class Verdict(Struct, frozen=True):
    """`turn` is set when the check belongs to one turn, and counts from 0. `cached` marks a judge's replay."""

    check: str
    target: str | None
    outcome: Outcome
    score: float | None
    reason: str
    failure_mode: str | None = None
    cause: Cause | None = None
    evidence: tuple[Citation, ...] = ()
    turn: int | None = None
    parts: tuple[Part, ...] = ()
    cached: bool = False
