"""Makes one test file: draft, sift, search, measure, review, and again with what was wrong."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.errors import Cause, Fault
from qalab.labs.refine import Attempt, refine
from qalab.labs.testgen.asking import Draft, Generator, Reviewer
from qalab.labs.testgen.pycode.examples import Claim, Findings, Gaps, Order
from qalab.labs.testgen.pycode.measurement import MIN_TESTS, Flaw, Generation, Measurement, Mode, Review, Round
from qalab.labs.testgen.pycode.plain_run import run_plainly
from qalab.labs.testgen.pycode.private import quotes_secret, with_other_secrets
from qalab.labs.testgen.pycode.reading import named_tests, read_tests
from qalab.labs.testgen.pycode.running import Harness, open_harness
from qalab.labs.testgen.pycode.search.finder import find_examples
from qalab.labs.testgen.pycode.sifting import Sifted, docstring_claims, function_of, needed_tests, only_tests, sift
from qalab.labs.testgen.pycode.source import Source, parse
from qalab.labs.testgen.pycode.writing import FEWEST_TESTS, tidy, written_tests
from qalab.runtime.context import Runtime
from qalab.sandbox.session import Sandbox

FEEDBACK_ITEMS = 8
SECONDS_A_FUNCTION, MOST_SECONDS, SEARCH_SHARE = 4.0, 60.0, 0.72
"""Of processor time for one file. The search has this share of it, and the rest is for checking what it found."""
PLAIN_RUN = 11
"""Another hash seed than any so far, with the tests in reverse."""
_STOPPING = (Cause.BUDGET_SPENT, Cause.QUOTA_SPENT, Cause.BAD_KEY)


class Toolchain(Struct, frozen=True):
    """Who and what writes the tests. `seconds` is the processor time for one file, if the user has chosen it."""

    generator: Generator | None
    reviewer: Reviewer | None
    searches: bool
    attempts: int
    seconds: float | None = None


class Task(Struct, frozen=True):
    """One file to write. `helpers` are the conftest.py that will lie beside it, and that file's modules.

    With `existing`, it is to hold only what those files miss. Each is given by its name, its text and its own modules.
    """

    source: Source
    min_tests: int = MIN_TESTS
    helpers: Mapping[str, bytes] = {}
    existing: Sequence[tuple[str, str, Mapping[str, bytes]]] | None = None


class _Made(Struct, frozen=True):
    round: Round
    measurement: Measurement
    findings: Findings


class Loop:
    """The attempts at one file."""

    def __init__(self, toolchain: Toolchain, task: Task, sandbox: Sandbox, harness: Harness, runtime: Runtime) -> None:
        self._toolchain, self._task, self._source = toolchain, task, task.source
        self._sandbox, self._harness, self._runtime = sandbox, harness, runtime
        self._claims = docstring_claims(task.source) if task.existing is None else []
        self._gaps: Gaps | None = None
        self._seconds = toolchain.seconds or usual_seconds(task.source)

    async def run(self) -> Generation:
        """Raises a Fault when the sandbox breaks, or the run can make no more calls."""
        found = await self._harness.run("pass")  # Code that cannot be imported is not worth a call.
        if self._task.existing is not None:
            await self._find_gaps(found)
        first = await self._toolchain.generator.draft(self._source) if self._toolchain.generator else Draft()
        if first.fault and first.fault.cause in _STOPPING:
            raise Fault(first.fault.cause, first.fault.detail)
        refined = await refine(first, self._assess, self, rounds=self._toolchain.attempts - 1)
        made, best = [attempt.result for attempt in refined.attempts], refined.best.result
        suspected = tuple(dict.fromkeys(each for one in made for each in one.findings.suspicions))
        return Generation(
            measurement=best.measurement,
            attempts=tuple(each.round for each in made),
            best=made.index(best),
            suspected_bugs=suspected,
            notes=best.findings.notes,
            only_gaps=self._gaps is not None,
        )

    async def _find_gaps(self, found: Measurement) -> None:
        existing = self._task.existing or ()
        for name, tests, helpers in existing:
            found = await self._harness.count_in(tests, helpers)
            if found.flaws:
                self._runtime.note(f"Not all of {name} counts, since it does not pass in the sandbox: {found.flaws[0]}")
        missing, texts = found.coverage, tuple(tests for _, tests, _ in existing)
        self._gaps = Gaps(missing.missing_lines, missing.missing_branches, found.survivors, texts)

    async def revise(self, best: Attempt[Draft, _Made], tried: Sequence[Attempt[Draft, _Made]]) -> Sequence[Draft]:
        """From the last attempt, not the best: the same words would only get the same answer."""
        last = tried[-1]
        if not self._toolchain.generator or last.candidate.fault or self._runtime.budget.stop:
            return []
        return [await self._toolchain.generator.draft(self._source, last.candidate, last.feedback)]

    async def _assess(self, draft: Draft) -> Attempt[Draft, _Made]:
        source = self._source
        sifted = Sifted("", (), (), {}) if draft.code is None else await sift(draft.code, source, self._harness)
        if draft.code and sifted.flaws and source.secrets:
            sifted = replace(sifted, flaws=await self._safe_to_show(sifted.flaws, draft.code))
        flaws, cause = list(sifted.flaws), None
        if draft.is_cut_off and Mode.TRUNCATED not in [flaw.mode for flaw in flaws]:
            flaws.insert(0, Flaw(Mode.TRUNCATED, "the reply reached its limit of tokens"))
        if draft.fault:
            cause = draft.fault.cause
            flaws = [Flaw(Mode.GENERATOR_FAILED, f"the generator failed: {draft.fault.detail}")]
        tests, findings = await self._compose(sifted, keep=not (draft.is_brief and self._toolchain.searches))
        tests, found = await self._verified(tests)
        review = None
        if self._toolchain.reviewer and found.passed:
            try:
                review = await self._toolchain.reviewer.review(source, tests)
            except Fault as fault:
                cause = cause or fault.cause
                flaws.append(Flaw(Mode.REVIEWER_FAILED, f"the reviewer failed: {fault}"))
        score = None if draft.code is None else sum(read_tests(draft.code, source).parts().values())
        record = Round(draft.code, score, tuple(flaws), len(sifted.sound), tests, found.coverage.share, found.mutation)
        self._runtime.log.info("an attempt at tests for %s: %s", source.module, record)
        # A brief draft is only a source of inputs, so that its wrong values are not worth another call.
        is_mended = draft.is_brief or not (sifted.flaws or draft.is_cut_off)
        is_accepted = found.meets_defaults and is_mended and (review is None or review.is_acceptable)
        worth = found.meets_defaults + (found.mutation or 0) + found.coverage.share + is_accepted / 10
        worth += (review.quality_score if review else 0) / 1000 + len(sifted.sound) / 1e5
        feedback = "" if is_accepted else "\n".join(_feedback(flaws, found, review, source)) or "- Write more tests."
        return Attempt(draft, _Made(replace(record, review=review, cause=cause), found, findings), worth, feedback)

    async def _safe_to_show(self, flaws: Sequence[Flaw], draft: str) -> tuple[Flaw, ...]:
        """A message that changes when the secrets are replaced is computed from one. Only its kind is kept."""
        other, steady = with_other_secrets(self._source), set[Flaw]()
        with suppress(Fault):  # The code may refuse another key at import.
            async with open_harness(self._sandbox, other) as harness:
                steady.update((await sift(draft, other, harness)).flaws)
        return tuple(dict.fromkeys(flaw if flaw in steady else _without_values(flaw) for flaw in flaws))

    async def _compose(self, sifted: Sifted, *, keep: bool) -> tuple[str, Findings]:
        kept = await needed_tests(sifted, self._harness) if keep else []
        if kept and self._source.secrets:
            kept = await self._for_any_secret(only_tests(sifted.code, kept), kept)
        tested: list[Claim] = [replace(claim, is_tested=True) for name in kept for claim in sifted.claims.get(name, ())]
        self._claims += [claim for name, claims in sifted.claims.items() if name not in kept for claim in claims]
        findings = Findings()
        if self._toolchain.searches:
            claims = (*tested, *dict.fromkeys(self._claims))
            order = Order(SEARCH_SHARE * self._seconds, claims, self._gaps)
            findings = await find_examples(self._sandbox, self._source, order, self._runtime.say, self._runtime.log)
        findings = replace(findings, suspicions=(*findings.suspicions, *sifted.suspicions(findings.suspicions)))
        fewest = 1 if self._gaps else max(FEWEST_TESTS, self._task.min_tests) - len(kept)
        tests = await asyncio.to_thread(written_tests, self._source, only_tests(sifted.code, kept), findings, fewest)
        return self._runtime.redactor.text(tests), findings

    async def _for_any_secret(self, tests: str, names: list[str]) -> list[str]:
        """Those that still pass when the code's secrets are replaced. The others would give one away."""
        run = await run_plainly(self._sandbox, with_other_secrets(self._source), tests, PLAIN_RUN)
        passed = set(map(function_of, run.ended)) - set(map(function_of, run.failed))
        return [name for name in names if name in passed]

    async def _verified(self, tests: str) -> tuple[str, Measurement]:
        """The file as it will be delivered is what is measured, and no test that fails stays in it."""
        plain = await run_plainly(self._sandbox, self._source, tests, PLAIN_RUN, self._task.helpers)
        if plain.problem and self._task.helpers:
            self._runtime.note(f"The tests were not tried with your conftest.py, which fails here: {plain.problem}")
            plain = await run_plainly(self._sandbox, self._source, tests, PLAIN_RUN)
        tests = self._without(tests, plain.failed)
        found = await self._harness.measure(tests)
        if faulty := [flaw.where for flaw in found.flaws if flaw.where]:
            found = await self._harness.measure(tests := self._without(tests, faulty))
        if plain.problem and not found.flaws:
            found = replace(found, flaws=(Flaw(Mode.FAILING, f"plain pytest cannot run the file: {plain.problem}"),))
        return tests, found

    def _without(self, tests: str, failed: Iterable[str]) -> str:
        if not (faulty := set(map(function_of, failed))):
            return tests
        self._runtime.note(f"Left out, since they did not pass every time: {', '.join(sorted(faulty))}.")
        return tidy(only_tests(tests, {name for name, _ in named_tests(parse(tests))} - faulty), self._source)


def _without_values(flaw: Flaw) -> Flaw:
    """The name of a parametrised test holds values too."""
    return replace(flaw, detail=flaw.detail.partition(":")[0], where=flaw.where and function_of(flaw.where))


def usual_seconds(source: Source) -> float:
    return min(SECONDS_A_FUNCTION * (len(source.functions()) + 1), MOST_SECONDS)


def _feedback(flaws: Sequence[Flaw], found: Measurement, review: Review | None, source: Source) -> Iterator[str]:
    lines, rejects = source.text.split("\n"), review and not review.is_acceptable
    gaps = [f"line {line} ({lines[line - 1].strip()})" for line in found.coverage.missing_lines]
    for label, items in (
        ("No test reaches", gaps + found.coverage.gaps()[len(gaps) :]),
        ("No test fails on this wrong change", found.survivors),
        ("Fault", [flaw for flaw in flaws if flaw.mode is not Mode.REVIEWER_FAILED]),
        ("The reviewer says", review.issues or (["rejected"] if rejects else []) if review else ()),
    ):
        yield from (f"- {label}: {item}" for item in items[:FEEDBACK_ITEMS] if not quotes_secret(source, item))
