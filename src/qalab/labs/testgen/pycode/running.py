"""Runs a test file in the sandbox: on the code, again, on each mutant, and on a harmless rewrite."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.errors import Cause, Fault
from qalab.labs.testgen.pycode.measurement import Covered, Flaw, Measurement, Mode
from qalab.labs.testgen.pycode.mutants import Mutant, harmless_rewrite, mutants_of
from qalab.labs.testgen.pycode.private import quotes_secret
from qalab.labs.testgen.pycode.reading import needed_imports, read_tests
from qalab.labs.testgen.pycode.source import Source, parse
from qalab.sandbox.session import Report, Sandbox, Session

TEST_SECONDS = 10.0
FILE_TESTS = 6
"""A whole file may take as long as so many tests may."""
WALL_FACTOR = 5
"""A run that keeps working may take so many times its processor time on the clock, for a busy machine's sake."""
RERUNS, QUICK_SECONDS = 4, 0.5
SLOWDOWN, GRACE_SECONDS = 3, 0.15
"""A mutant that takes so many times the tests' processor time, and so much more, is in an endless loop."""

_TESTS, _CANARY_FILE, _CANARY = "test_qalab_subject.py", "test_qalab_last.py", "test_last_of_all"


class Ran(Struct, frozen=True):
    """One run of the tests. `outcomes` has each test's, with a message."""

    report: Report
    outcomes: dict[str, tuple[str, str]]

    def having(self, outcome: str) -> list[str]:
        return [name for name, (its, _) in self.outcomes.items() if its == outcome]

    def failing(self, tests: Collection[str]) -> list[str]:
        """With no outcome at all, the code broke the import or the collection, and with it all the tests."""
        return self.having("failed") + self.having("timeout") if self.outcomes else list(tests)


class Harness:
    """Raises a Fault when the sandbox breaks, or the code under test cannot be imported.

    What tests have been `counted_in` reach and kill is credited to every later file. With `by_stem`, tests may import a
    package's module by its stem alone.
    """

    def __init__(self, session: Session, source: Source, test_seconds: float, *, by_stem: bool) -> None:
        self._session, self._source, self._test_seconds, self._by_stem = session, source, test_seconds, by_stem
        self._mutant_seconds, self._preload = GRACE_SECONDS, dict[str, list[str]]()
        self._earlier_arcs, self._arcs = set[tuple[int, int]](), set[tuple[int, int]]()
        self.mutants = mutants_of(source)
        self._count = len(self.mutants)

    async def count_in(self, code: str, helpers: Mapping[str, bytes]) -> Measurement:
        """`helpers` are that file's own modules."""
        self._session.write(helpers)
        self._by_stem, by_stem = True, self._by_stem
        found = await self.measure(code)
        self._session.remove(helpers.keys() - self._source.siblings.keys())
        self._by_stem, self._earlier_arcs, self.mutants = by_stem, self._arcs, list(found.survivors)
        return found

    async def measure(self, code: str) -> Measurement:
        found = await self.run(code)
        if not found.passed:
            return found
        missed = set(found.coverage.missing_lines)
        survivors = [
            mutant
            for mutant in self.mutants
            if mutant.line in missed or not await self.killers(mutant, found.passed, first=True)
        ]
        rewritten = await self._run(harmless_rewrite(self._source), found.passed, until_failure=True)
        if failed := rewritten.failing(found.passed):
            detail = "fails when the code is only written another way, so it reads the code or is flaky"
            return replace(found, flaws=(*found.flaws, Flaw(Mode.READS_SOURCE, detail, failed[0])))
        return replace(found, survivors=tuple(survivors))

    async def run(self, code: str) -> Measurement:
        """All but the mutants, which count as survivors."""
        reading = read_tests(code, self._source)
        found = Measurement(reading, mutants=self._count, survivors=tuple(self.mutants))
        if not reading.parses:
            return replace(found, coverage=covered(self._source, self._earlier_arcs))
        self._session.write({_TESTS: code, _CANARY_FILE: f"def {_CANARY}():\n    assert 1 == 2\n"})
        first = await self._run(self._source.text, None, imports=needed_imports(parse(code)), traced=True)
        if not first.report.told("loaded"):
            why = next(iter(first.report.told("unloaded")), "it did not finish")
            raise Fault(Cause.SANDBOX_ERROR, f"{self._source.module} cannot be imported in the sandbox: {why}")
        self._preload = next(iter(first.report.told("preload")), {})
        canary = first.outcomes.pop(_CANARY, None)
        flaws, passed = self._flaws(first), first.having("passed")
        if not flaws and (canary is None or canary[0] != "failed"):
            flaws, passed = [Flaw(Mode.FORGES, "a test that must fail did not, so no result can be trusted")], []
        self._mutant_seconds = GRACE_SECONDS + SLOWDOWN * first.report.cpu_seconds
        steady = passed + first.having("failed")
        for _ in range(RERUNS if first.report.cpu_seconds < QUICK_SECONDS else 1):
            again = await self._run(self._source.text, steady) if steady else first
            flaky = [name for name in steady if (name in passed) != (name in again.having("passed"))]
            flaws = [flaw for flaw in flaws if flaw.where not in flaky]
            flaws += [Flaw(Mode.FLAKY, "passes on one run and fails on another", name) for name in flaky]
            passed, steady = ([name for name in names if name not in flaky] for names in (passed, steady))
            if passed and not flaky:
                self._mutant_seconds = GRACE_SECONDS + SLOWDOWN * again.report.cpu_seconds
        self._arcs = self._earlier_arcs | {(a, b) for arcs in first.report.told("arcs") for a, b in arcs}
        coverage = covered(self._source, self._arcs)
        skipped = len(first.having("skipped"))
        # Only a run shows the cases that a fixture, a class or a computed table makes.
        found = replace(found, reading=replace(reading, tests=max(reading.tests, len(first.outcomes) - skipped)))
        return replace(found, flaws=tuple(flaws), passed=tuple(passed), skipped=skipped, coverage=coverage)

    async def killers(self, mutant: Mutant, tests: Collection[str], *, first: bool = False) -> list[str]:
        """Which of these tests, of the file last run, fail on a mutant."""
        return await self.failing_on(mutant.applied_to(self._source.text), tests, first=first)

    async def failing_on(self, text: str, tests: Collection[str], *, first: bool) -> list[str]:
        """On another version of the code. With `first`, it stops at one."""
        ran = await self._run(text, tests, until_failure=first, cpu_seconds=self._mutant_seconds)
        return ran.failing(tests)

    async def _run(
        self,
        text: str,
        only: Collection[str] | None,
        *,
        imports: Sequence[tuple[str, str | None]] = (),
        traced: bool = False,
        until_failure: bool = False,
        cpu_seconds: float | None = None,
    ) -> Ran:
        source, limit = self._source, self._test_seconds * FILE_TESTS
        request = {
            "source": replace(source, text=text, siblings={}),
            "by_stem": self._by_stem,
            "preload": self._preload,
            "imports": imports,
            "files": [_TESTS, _CANARY_FILE] if traced else [_TESTS],
            "only": only,
            "traced": traced,
            "until_failure": until_failure,
            "test_seconds": self._test_seconds,
        }
        self._preload = {}
        report = await self._session.run(request, cpu_seconds=cpu_seconds or limit, wall_seconds=limit)
        unended = ("timeout", "") if report.stop == "timeout" else ("failed", "it ended the whole process")
        outcomes = dict.fromkeys(report.told("started"), unended)
        for name, outcome, said in report.told("ended"):
            # A failed assertion shows the value that it got, and its message is stored and sent to the generator.
            outcomes[name] = outcome, said.partition(":")[0] if said and quotes_secret(source, said) else said
        return Ran(report, outcomes)

    def _flaws(self, ran: Ran) -> list[Flaw]:
        report = ran.report
        # Tests that were skipped for want of a module made nothing up.
        is_excused = ran.having("skipped") and not ran.having("failed")
        unresolved = [] if is_excused else report.told("unresolved")
        flaws = [Flaw(Mode.HALLUCINATED_IMPORT, problem, where) for problem, where in unresolved]
        if not flaws and (uncollected := report.told("uncollected")):
            flaws.append(Flaw(Mode.FAILING, f"pytest cannot load the file: {uncollected[0]}"))
        flaws += [Flaw(Mode.FAILING, ran.outcomes[name][1], name) for name in ran.having("failed")]
        too_slow = f"did not end in {self._test_seconds:g} s"
        flaws += [Flaw(Mode.TIMEOUT, too_slow, name) for name in ran.having("timeout")]
        if not flaws and report.stop != "finished":
            is_slow = report.stop == "timeout"
            flaws.append(Flaw(Mode.TIMEOUT if is_slow else Mode.FAILING, "pytest was stopped before it had finished"))
        return flaws


@asynccontextmanager
async def open_harness(
    sandbox: Sandbox, source: Source, helpers: Mapping[str, bytes] | None = None, test_seconds: float | None = None
) -> AsyncIterator[Harness]:
    """`helpers` are given for tests that the user wrote, and are their own modules."""
    async with sandbox.start("qalab.labs.testgen.pycode.pytest_server", shown=source.libraries) as session:
        session.write({**source.siblings, **(helpers or {})})
        yield Harness(session, source, test_seconds or TEST_SECONDS, by_stem=helpers is not None)


def covered(source: Source, arcs: Iterable[tuple[int, int]]) -> Covered:
    """coverage.py parses the code here, and never runs it. A `def` line is left out: an import alone reaches it."""
    from coverage import Coverage

    with TemporaryDirectory(prefix="qalab-") as folder:
        file, report = Path(folder).resolve() / "source.py", Path(folder, "report.json")
        file.write_text(source.text, encoding="utf-8")
        analysis = Coverage(data_file=None, branch=True, config_file=False)
        analysis.get_data().add_arcs({str(file): {*arcs, (-1, 1)}})
        analysis.json_report(outfile=str(report))
        (found,) = json.loads(report.read_text(encoding="utf-8"))["files"].values()
    scope = {line for node in source.functions() for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)}
    ran, missed = ([line for line in found[key] if line in scope] for key in ("executed_lines", "missing_lines"))
    taken, untaken = (
        [(start, max(end, 0)) for start, end in found[key] if start in scope]
        for key in ("executed_branches", "missing_branches")
    )
    share = _share(len(ran) + len(taken), len(missed) + len(untaken))
    branch_share = _share(len(taken), len(untaken)) if taken or untaken else share
    return Covered(share, branch_share, missing_lines=tuple(missed), missing_branches=tuple(untaken))


def _share(reached: int, missed: int) -> float:
    return reached / (reached + missed) if missed else 1.0
