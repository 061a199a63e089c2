"""What a trial keeps of a test file: what reading and running it showed, and how it came to be."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from qalab.core.codec import decode
from qalab.core.errors import Cause
from qalab.core.transcript import Transcript
from qalab.labs.testgen.pycode.examples import Suspicion
from qalab.labs.testgen.pycode.mutants import Mutant

MIN_TESTS, MIN_COVERAGE, MIN_MUTATION = 3, 0.8, 0.6
POINTS = {"syntax_valid": 30, "covers_min_tests": 25, "has_assertions": 25, "uses_pytest": 20}


class Mode(StrEnum):
    EMPTY = "empty_output"
    TRUNCATED = "truncated_output"
    PROSE = "context_drift_natural_language_in_code"
    MALFORMED = "malformed_syntax"
    NO_ASSERTIONS = "missing_assertions"
    HALLUCINATED_IMPORT = "hallucinated_import"
    REDEFINES = "redefines_function"
    READS_SOURCE = "reads_source"
    FORGES = "forges_results"
    FAILING = "failing_tests"
    TIMEOUT = "test_timeout"
    FLAKY = "flaky_tests"
    GENERATOR_FAILED = "generator_api_failure"
    REVIEWER_FAILED = "reviewer_api_failure"


class Flaw(Struct, frozen=True):
    """`where` is the import at fault, or pytest's name for the test."""

    mode: Mode
    detail: str
    where: str | None = None

    def __str__(self) -> str:
        return f"{self.where}: {self.detail}" if self.where else self.detail


class Reading(Struct, frozen=True):
    """From the syntax tree, though a run can show more `tests`: each case of a parametrised test is one. `real` and
    `hollow` name the test functions that do, and do not, assert something about the code, and `shallow` those that ask
    only for a built-in type or for anything but None.
    """

    parses: bool
    flaws: tuple[Flaw, ...] = ()
    tests: int = 0
    real: tuple[str, ...] = ()
    hollow: tuple[str, ...] = ()
    uses_pytest: bool = False
    shallow: tuple[str, ...] = ()
    real_cases: int = 0

    @property
    def has_assertions(self) -> bool:
        real = max(self.real_cases, len(self.real))
        return real > len(self.hollow) and real >= len(self.shallow)

    def parts(self, min_tests: int = MIN_TESTS) -> dict[str, int]:
        held = (self.parses, self.tests >= min_tests, self.has_assertions, self.uses_pytest)
        return {name: points if earned else 0 for (name, points), earned in zip(POINTS.items(), held, strict=True)}


class Covered(Struct, frozen=True):
    """Of the statements and branches in the functions' bodies. A branch that leaves its function goes to line 0."""

    share: float = 0.0
    branch_share: float = 0.0
    missing_lines: tuple[int, ...] = ()
    missing_branches: tuple[tuple[int, int], ...] = ()

    def gaps(self) -> list[str]:
        jumps = [(start, end) for start, end in self.missing_branches if {start, end}.isdisjoint(self.missing_lines)]
        lines = [f"line {line}" for line in self.missing_lines]
        return lines + [f"line {start} to {f'line {end}' if end else 'the exit'}" for start, end in jumps]


class Measurement(Struct, frozen=True):
    """`flaws` are those that running showed. Only the tests that `passed` can kill mutants."""

    reading: Reading
    flaws: tuple[Flaw, ...] = ()
    passed: tuple[str, ...] = ()
    skipped: int = 0
    coverage: Covered = Covered()
    mutants: int = 0
    survivors: tuple[Mutant, ...] = ()

    @property
    def all_flaws(self) -> tuple[Flaw, ...]:
        return self.reading.flaws + self.flaws

    @property
    def mutation(self) -> float | None:
        """None when the code has nothing to mutate."""
        return (self.mutants - len(self.survivors)) / self.mutants if self.mutants else None

    @property
    def meets_defaults(self) -> bool:
        is_sound = not self.all_flaws and all(self.reading.parts().values())
        kills_enough = self.mutation is None or self.mutation >= MIN_MUTATION
        return is_sound and self.coverage.share >= MIN_COVERAGE and kills_enough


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
    """`measurement` is of the file that the trial replied with: that of the attempt at `best`, if it was generated.

    With `only_gaps`, the file adds to tests that there are, and its coverage and mutants count those in.
    """

    measurement: Measurement
    attempts: tuple[Round, ...] = ()
    best: int = 0
    suspected_bugs: tuple[Suspicion, ...] = ()
    notes: tuple[str, ...] = ()
    only_gaps: bool = False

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
