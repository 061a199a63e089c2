"""The record of how a test file came to be, as it is kept in a trial."""

from __future__ import annotations

from msgspec import Struct

from qalab.core.codec import decode
from qalab.core.errors import Cause
from qalab.core.transcript import Transcript
from qalab.labs.testgen.pycode.examples import Suspicion
from qalab.labs.testgen.pycode.measurement import Flaw, Measurement, Mode


class Review(Struct, frozen=True):
    issues: tuple[str, ...]
    quality_score: float
    is_acceptable: bool

    def __str__(self) -> str:
        verdict = "accepted" if self.is_acceptable else "rejected"
        return f"{verdict}, {self.quality_score:g} of 10. {' '.join(self.issues)}".strip()


class Round(Struct, frozen=True):
    """One attempt. `flaws` are of the model's `draft` and calls, and `sound` counts the draft's tests that were fit to
    keep. `tests` is the file that came of it, and `cause` is why a call failed.
    """

    draft: str | None
    draft_score: int | None
    flaws: tuple[Flaw, ...]
    sound: int
    tests: str
    coverage: float
    mutation: float | None
    review: Review | None = None
    cause: Cause | None = None


class Generation(Struct, frozen=True):
    """`measurement` is of the file that the trial replied with: that of the attempt at `best`, if it was generated."""

    measurement: Measurement
    attempts: tuple[Round, ...] = ()
    best: int = 0
    suspected_bugs: tuple[Suspicion, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def outage(self) -> tuple[Cause, str] | None:
        """Why the generator never answered. What the file then lacks is nobody's fault."""
        for first in self.attempts[:1]:
            if first.cause and first.flaws[0].mode is Mode.GENERATOR_FAILED:
                return first.cause, first.flaws[0].detail
        return None


def generation_in(transcript: Transcript) -> Generation | None:
    declared = transcript.exchanges[-1].declared if transcript.exchanges else {}
    return decode(Generation, declared) if "measurement" in declared else None
