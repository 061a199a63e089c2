"""The reports that cover several suites at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from qalab.core.codec import encode
from qalab.core.plurals import plural
from qalab.core.section import Block, Bullets, Paragraph, Section, Table
from qalab.core.verdict import Outcome
from qalab.reports.result import EXIT_CODES, INTERRUPTED, Result
from qalab.store.documents import FORMAT

BAD_CONFIGURATION = 2
_GRAVEST_FIRST = (INTERRUPTED, BAD_CONFIGURATION, EXIT_CODES[Outcome.FAIL], EXIT_CODES[Outcome.INCONCLUSIVE], 0)


class SuiteRun(Struct, frozen=True):
    """What became of the suite file at `path`: its `result`, or the `problem` that left it without one."""

    path: Path
    result: Result | None = None
    problem: str = "it was not started"
    status: int = INTERRUPTED

    @property
    def outcome(self) -> Outcome:
        return self.result.outcome if self.result else Outcome.INCONCLUSIVE

    @property
    def exit_code(self) -> int:
        return self.result.exit_code if self.result else self.status


def exit_code(runs: Sequence[SuiteRun]) -> int:
    return min((each.exit_code for each in runs), key=_GRAVEST_FIRST.index)


def overview(runs: Sequence[SuiteRun]) -> Section:
    def row(each: SuiteRun) -> tuple[str, ...]:
        if each.result is None:
            return each.path.as_posix(), "not run", "", "", "", ""
        run, summary = each.result.run, each.result.summary
        counts = (f"{count:,}" for count in (summary.passed, summary.failed, summary.inconclusive))
        return each.path.as_posix(), each.outcome + (", replayed" if run.traits.is_replay else ""), *counts, run.id

    outcomes, worst = Counter(each.outcome for each in runs), Outcome.worst(each.outcome for each in runs)
    tally = f"{outcomes[Outcome.PASS]} passed, {outcomes[Outcome.FAIL]} failed, {outcomes[Outcome.INCONCLUSIVE]}"
    problems = tuple(f"{each.path.as_posix()}: {each.problem}" for each in runs if each.result is None)
    blocks: tuple[Block, ...] = (
        Table(("Suite", "Outcome", "Passed", "Failed", "Inconclusive", "Run"), tuple(map(row, runs))),
        *([Bullets(problems)] if problems else []),
        Paragraph(f"{worst.capitalize()}: of {plural(len(runs), 'suite')}, {tally} inconclusive.", worst),
    )
    return Section("suites", "Suites", blocks)


def write_json(runs: Sequence[SuiteRun], file: TextIO) -> None:
    head = {"format": FORMAT, "outcome": Outcome.worst(each.outcome for each in runs)}
    file.write(f'{encode(head)[:-1]},"suites":[')
    for index, each in enumerate(runs):
        about = {"file": each.path.as_posix(), "problem": None if each.result else each.problem}
        file.write(f'{"," if index else ""}\n{encode(about)[:-1]},"result":')
        if each.result:
            each.result.write_json(file)
        file.write("}" if each.result else "null}")
    file.write("\n]}\n")
