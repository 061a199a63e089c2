"""Checks on a file of pytest tests, which read what the sandbox measured of it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field

from qalab.checks.base import BaseCheck
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.plurals import plural
from qalab.core.subject import Subject
from qalab.core.verdict import Finding, Outcome
from qalab.labs.testgen.pycode.measurement import (
    MIN_COVERAGE,
    MIN_MUTATION,
    MIN_TESTS,
    Flaw,
    Generation,
    Mode,
    generation_in,
)

SHOWN = 3
_UNPARSED = "the file does not parse"


class _OfTests(BaseCheck):
    negatable: ClassVar[bool] = False
    needs_a_run: ClassVar[bool] = False

    async def assess(self, subject: Subject) -> Finding:
        if (generation := generation_in(subject.transcript)) is None:
            return Finding.inconclusive(Cause.UNSEEN, "only `qalab testgen` measures tests")
        if self.needs_a_run and (ending := subject.transcript.ending):
            return Finding.inconclusive(ending.cause, ending.detail)
        return _excused(self.weigh(generation), generation)

    @abstractmethod
    def weigh(self, generation: Generation) -> Finding: ...


def _excused(finding: Finding, generation: Generation | None) -> Finding:
    outage = generation.outage if generation and finding.outcome is Outcome.FAIL else None
    return Finding.inconclusive(*outage) if outage else finding


def _failed(flaws: Sequence[Flaw]) -> Finding:
    return Finding(Outcome.FAIL, _some([*dict.fromkeys(map(str, flaws))]), failure_mode=flaws[0].mode.value)


def _some(texts: Sequence[str]) -> str:
    return "; ".join(texts[:SHOWN]) + (f"; and {len(texts) - SHOWN} more" if texts[SHOWN:] else "")


class SyntaxValid(_OfTests):
    """The file is valid Python, and not empty."""

    def weigh(self, generation: Generation) -> Finding:
        reading = generation.measurement.reading
        return Finding(Outcome.PASS, "the file parses") if reading.parses else _failed(reading.flaws)


class CoversMinTests(_OfTests):
    """The file has at least this many tests. Each case of a parametrised test counts as one."""

    value: int = Field(MIN_TESTS, ge=1)

    def weigh(self, generation: Generation) -> Finding:
        reading = generation.measurement.reading
        reason = f"tests: {reading.tests}, of {self.value} needed" if reading.parses else _UNPARSED
        return Finding(Outcome.of(reading.tests >= self.value), reason)


class HasAssertions(_OfTests):
    """Most tests have an assertion that wrong code could fail."""

    def weigh(self, generation: Generation) -> Finding:
        reading = generation.measurement.reading
        if not reading.parses:
            return Finding(Outcome.FAIL, _UNPARSED)
        weak = {"assert nothing about the code": reading.hollow, "check only a type, or for None": reading.shallow}
        faults = ", and ".join(f"these {fault}: {_some(names)}" for fault, names in weak.items() if names)
        reason = faults or ("every test asserts something about the code" if reading.real else "there is no test")
        return Finding(Outcome.of(reading.has_assertions), reason, failure_mode=Mode.NO_ASSERTIONS.value)


class UsesPytest(_OfTests):
    """The file imports pytest, or has an assertion."""

    def weigh(self, generation: Generation) -> Finding:
        reading = generation.measurement.reading
        if not reading.parses:
            return Finding(Outcome.FAIL, _UNPARSED)
        reason = "it imports pytest or asserts" if reading.uses_pytest else "no pytest and no assertion was found"
        return Finding(Outcome.of(reading.uses_pytest), reason)


class TestsPass(_OfTests):
    """The tests pass on every run, without reading the source text or tampering with pytest."""

    needs_a_run: ClassVar[bool] = True

    def weigh(self, generation: Generation) -> Finding:
        found = generation.measurement
        cheats = [flaw for flaw in found.reading.flaws if flaw.mode in (Mode.REDEFINES, Mode.READS_SOURCE)]
        if flaws := [*cheats, *found.flaws]:
            return _failed(flaws)
        if generation.only_gaps and not found.reading.tests:
            return Finding(Outcome.PASS, "no test was found to add")
        skipped = f", and {found.skipped} skipped or expected to fail" if found.skipped else ""
        return Finding(Outcome.of(bool(found.passed)), f"{len(found.passed) or 'no test'} passed{skipped}")


class Coverage(_OfTests):
    """The tests cover at least this share of the statements and branches."""

    needs_a_run: ClassVar[bool] = True
    value: float = Field(MIN_COVERAGE, ge=0, le=1)

    def weigh(self, generation: Generation) -> Finding:
        covered = generation.measurement.coverage
        missed = f". Not reached: {_some(gaps)}" if (gaps := covered.gaps()) else ""
        reason = f"{covered.share:.0%} of statements and branches, of {self.value:.0%} needed{missed}"
        return Finding(Outcome.of(covered.share >= self.value), reason, score=covered.share)


class Mutation(_OfTests):
    """The tests fail on at least this share of the mutants."""

    needs_a_run: ClassVar[bool] = True
    value: float = Field(MIN_MUTATION, ge=0, le=1)

    def weigh(self, generation: Generation) -> Finding:
        found = generation.measurement
        if found.mutation is None:
            return Finding.inconclusive(Cause.NOT_EXERCISED, "the code has nothing that can be mutated")
        alive = f". Surviving: {_some([*map(str, found.survivors)])}" if found.survivors and found.passed else ""
        killed = f"{found.mutants - len(found.survivors)} of {plural(found.mutants, 'mutant')} killed"
        killed += f", of {self.value:.0%} needed"
        return Finding(Outcome.of(found.mutation >= self.value), killed + alive, score=found.mutation)


class UsableDraft(_OfTests):
    """The model wrote at least one passing test with an assertion. Tests from the search do not count."""

    def weigh(self, generation: Generation) -> Finding:
        attempts = generation.attempts
        sound, drafted = max(each.sound for each in attempts), [each for each in attempts if each.draft is not None]
        if drafted and not sound:
            flaws = [flaw for each in drafted for flaw in each.flaws if flaw.mode is not Mode.REVIEWER_FAILED]
            return _failed(flaws) if flaws else Finding(Outcome.FAIL, "no test of its drafts passed")
        if failed := next((each for each in attempts if each.cause), None):
            return Finding.inconclusive(failed.cause or Cause.PROVIDER_ERROR, str(failed.flaws[-1]))
        return Finding(Outcome.PASS, f"sound tests in its best draft: {sound}")


class CatchesBugs(BaseCheck):
    """The tests fail on each of these buggy versions of the code, which their author never saw."""

    negatable: ClassVar[bool] = False
    value: list[str] = Field(min_length=1)

    async def assess(self, subject: Subject) -> Finding:
        from qalab.labs.testgen.pycode.running import open_harness
        from qalab.labs.testgen.pycode.source import inline_source
        from qalab.sandbox.session import open_sandbox

        try:
            source = inline_source(subject.case.turns[0].input)
            async with open_harness(await open_sandbox(), source) as harness:
                passed = (await harness.run(subject.reply.text)).passed
                caught = [bool(passed and await harness.failing_on(bug, passed, first=True)) for bug in self.value]
        except (Fault, ConfigError) as error:
            return Finding.inconclusive(Cause.SANDBOX_ERROR, str(error))
        reason = f"the tests fail on {sum(caught)} of {plural(len(caught), 'faulty version')}"
        found = Finding(Outcome.of(all(caught)), reason, score=sum(caught) / len(caught), failure_mode="missed_bug")
        return _excused(found, generation_in(subject.transcript))
