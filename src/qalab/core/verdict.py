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
    """The result of a check, a trial or a gate: PASS, FAIL, or INCONCLUSIVE where evidence is missing."""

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
    """A `quote` that backs a finding, and where it stands: `transcript.exchanges[turn].events[event]`.

    What is quoted depends on `kind`. In a reply it is `text[start:end]`. A source is quoted from what the agent was
    given, and an artifact's quote is its path. `span` is the id of the span that the event was read from.
    """

    kind: Literal["reply", "tool_call", "handoff", "usage", "source", "artifact", "judge"]
    quote: str
    turn: int | None = None
    event: int | None = None
    start: int | None = None
    end: int | None = None
    span: str | None = None


class Part(Struct, frozen=True):
    """One criterion of a verdict that has several, under its `name`.

    `score` is from 0 to 1, or None where its evidence is missing. `reason` says why, and `weight` how much it counts.
    """

    name: str
    score: float | None
    reason: str
    weight: float = 1.0


class Finding(Struct, frozen=True):
    """A check's answer, before the runner has weighed it against what could be seen.

    `reason` states what was found, so that it still reads true under `not_`, and `evidence` quotes it. `assumes` names
    the evidence that must be whole for the `outcome` to stand: none when it rests on something present, and by default
    all the check needs.

    `score` is from 0 to 1, and `parts` break it down. `failure_mode` names the kind of a fail, and `cause` why the
    answer is inconclusive. `cached` marks a judge's answer that was read from the cache.

    `detector` names what decided it, such as `rules`, `entailment` or `judge`. `detector_version` lists, with commas
    between, each reader that had a part in it, with its version. The runner puts the check's own version first.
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
    detector: str | None = None
    detector_version: str | None = None

    @staticmethod
    def inconclusive(cause: Cause, reason: str, evidence: tuple[Citation, ...] = ()) -> Finding:
        return Finding(Outcome.INCONCLUSIVE, reason, evidence, cause=cause)


PRESENT: frozenset[Evidence] = frozenset()
"""The `assumes` of a finding that stands even in partial evidence."""


class Verdict(Struct, frozen=True):
    """The final answer of one `check` on one trial: its finding, weighed against what could be seen.

    `target` is what it is about, such as one tool of several. `turn` is set when the check belongs to one turn, and
    counts from 0. The other fields are those of a Finding.
    """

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
    detector: str | None = None
    detector_version: str | None = None
