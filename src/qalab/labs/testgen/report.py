"""What the lab adds to a run's reports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct

from qalab.analysis.intervals import is_most
from qalab.core.plurals import plural
from qalab.core.section import Block, Listing, Paragraph, Section, Table
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.testgen.pycode.examples import Suspicion
from qalab.labs.testgen.pycode.measurement import MIN_TESTS, Generation, generation_in


class Row(Struct, frozen=True):
    """One trial. `failure_modes` are those of the file and of every draft on the way to it.

    There is no `score` where the existing tests left nothing to add.
    """

    name: str
    repeat: int
    outcome: Outcome
    score: int | None
    parts: dict[str, int]
    draft_score: int | None
    tests: int
    coverage: float | None
    branch_coverage: float | None
    mutation: float | None
    not_reached: list[str]
    surviving_mutants: list[str]
    suspected_bugs: tuple[Suspicion, ...]
    failure_modes: list[str]
    attempts: int
    notes: tuple[str, ...]


def describe_run(
    trials: Iterable[Trial], delivered: Sequence[Path] = (), *, wanted: Sequence[Path] = (), as_set: bool = False
) -> Section:
    measured = [(trial, made) for trial in trials if (made := generation_in(trial.transcript))]
    rows = [_row(*pair) for pair in measured]
    data: dict[str, Any] = {f"average_{name}": _mean(rows, name) for name in _AVERAGED}
    data["failure_modes"] = dict(Counter(mode for row in rows for mode in row.failure_modes).most_common())
    blocks = list(_of_one(*measured[0], rows[0]) if len(rows) == 1 and not as_set else _of_set(rows, data))
    if len(rows) > 1 and not as_set:
        blocks += (Paragraph(f"{trial.case.id}: {note}") for trial, made in measured for note in made.notes)
    if delivered:
        blocks.append(Paragraph(f"Written to {', '.join(map(str, delivered))}.", Outcome.PASS))
    if unwritten := ", ".join(str(each) for each in wanted if each not in delivered):
        blocks.append(Paragraph(f"Nothing was written to {unwritten}, since no new test was made that passes."))
    data["output"] = str(delivered[0].parent if wanted[1:] else delivered[0]) if delivered else None
    return Section("testgen", "Tests", tuple(blocks), data | {"results": rows})


_AVERAGED = ("score", "draft_score", "coverage", "branch_coverage", "mutation")


def _mean(rows: Sequence[Row], name: str) -> float | None:
    known = [value for row in rows if (value := getattr(row, name)) is not None]
    unknown = sum(row.outcome is Outcome.INCONCLUSIVE and getattr(row, name) is None for row in rows)
    return fmean(known) if known and not is_most(unknown, len(rows)) else None


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _row(trial: Trial, made: Generation) -> Row:
    found, ran = made.measurement, trial.transcript.ending is None
    wanted = (check.value for check in trial.case.checks if check.name == "covers_min_tests")
    parts = found.reading.parts(next(wanted, 1 if made.only_gaps else MIN_TESTS))
    adds_nothing = made.only_gaps and not found.reading.tests
    flaws = [*(flaw for each in made.attempts for flaw in each.flaws), *(() if made.outage else found.all_flaws)]
    return Row(
        name=trial.case.id,
        repeat=trial.repeat,
        outcome=trial.outcome,
        score=None if adds_nothing else sum(parts.values()),
        parts={} if adds_nothing else parts,
        draft_score=made.attempts[made.best].draft_score if made.attempts else None,
        tests=found.reading.tests,
        coverage=found.coverage.share if ran else None,
        branch_coverage=found.coverage.branch_share if ran else None,
        mutation=found.mutation,
        not_reached=found.coverage.gaps(),
        surviving_mutants=[str(mutant) for mutant in found.survivors] if found.passed else [],
        suspected_bugs=made.suspected_bugs,
        failure_modes=list(dict.fromkeys(flaw.mode.value for flaw in flaws)),
        attempts=len(made.attempts),
        notes=made.notes,
    )


def _of_set(rows: Sequence[Row], data: dict[str, Any]) -> Iterator[Block]:
    if not rows:
        return
    columns = ("Function", "Outcome", "Static", "Tests", "Coverage", "Mutants killed", "Attempts", "Suspected bugs")
    cells = (
        (r.name, r.outcome, r.score, r.tests, _share(r.coverage), _share(r.mutation), r.attempts, len(r.suspected_bugs))
        for r in rows
    )
    yield Table(columns, tuple(tuple("-" if cell is None else str(cell) for cell in row) for row in cells))
    drafts = "" if (score := data["average_draft_score"]) is None else f", and {score:.0f} for the model's drafts alone"
    if (average := data["average_score"]) is not None:
        files = plural(sum(row.score is not None for row in rows), "file")
        yield Paragraph(f"Average static score over {files}: {average:.0f} of 100{drafts}.")
    if modes := data["failure_modes"]:
        yield Table(("Failure mode, in any attempt", "Files"), tuple((mode, str(n)) for mode, n in modes.items()))


def _of_one(trial: Trial, made: Generation, row: Row) -> Iterator[Block]:
    if made.attempts and made.measurement.passed:
        yield Listing(trial.reply or "", "python")
    if any(each.draft is not None or each.flaws or each.review for each in made.attempts):
        yield Table(
            ("Attempt", "Sound in draft", "Coverage", "Mutants killed", "Review", "Faults"), (*_attempts(made),)
        )
    for voice, caveat in (("docstring", "kept as xfail tests"), ("model", "the model may be the one that errs")):
        if suspected := [(str(each),) for each in made.suspected_bugs if each.by == voice]:
            yield Table((f"Suspected bugs ({caveat})",), tuple(suspected))
    if row.surviving_mutants:
        yield Table(("Surviving mutants (some may change nothing)",), tuple((each,) for each in row.surviving_mutants))
    yield Table(("Check", "Outcome", "Why"), tuple((v.check, v.outcome.value, v.reason) for v in trial.verdicts))
    if row.score is not None:
        yield Paragraph(f"Static score: {row.score} of 100. It shows the tests' form, not what they catch.")
    yield from map(Paragraph, made.notes)


def _attempts(made: Generation) -> Iterator[tuple[str, ...]]:
    for at, each in enumerate(made.attempts):
        faults = str(each.flaws[-1]) + ". " if each.cause else ""
        yield (
            f"{at + 1}{' (kept)' if at == made.best else ''}",
            str(each.sound),
            _share(each.coverage),
            _share(each.mutation),
            str(each.review or "-"),
            faults + ", ".join(dict.fromkeys(flaw.mode for flaw in each.flaws)),
        )
