"""What a run that is scored by the RAG rubric adds to its reports: the parts, the traps and the failures."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from qalab.analysis.intervals import is_most
from qalab.analysis.scores import Mean, gather_scores
from qalab.core.knowledge import TRAP
from qalab.core.section import Block, Paragraph, Section, Table
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.rag.rubric import WEIGHTS, fatal_part, minimum_of
from qalab.language.rag_answer import parse_answer
from qalab.reports.console import one_line
from qalab.reports.result import Result
from qalab.reports.wording import reasons, trial_name
from qalab.suites.golden import RUBRIC

MAX_ROWS = 1000
MAX_CELL = 600
_TRAP_WORDS = {Outcome.PASS: "held", Outcome.FAIL: "FAILED", Outcome.INCONCLUSIVE: "inconclusive"}


class _Row(Struct, frozen=True):
    case: str
    variant: str
    repeat: int
    outcome: Outcome
    question: str
    answer: str
    score: float | None
    minimum: float
    expected_intent: str | None
    weakest_part: str | None
    reason: str


def rag_section(result: Result) -> Section:
    means = {variant.name: _means(result, variant.name) for variant in result.run.variants}
    gates = {name: Outcome.worst(r.outcome for r in result.gate if r.variant in (None, name)) for name in means}
    traps, failures = dict[str, _Row](), dict[str, _Row]()
    for trial in result.trials():
        for rows, belongs in ((traps, TRAP in trial.case.tags), (failures, trial.outcome is Outcome.FAIL)):
            if belongs and len(rows) < MAX_ROWS:
                rows[trial_name(result, trial)] = _row(trial)
    names = [name for name in ("overall", *WEIGHTS) if any(name in own for own in means.values())]
    scores = [(name, *(_shown(own.get(name)) for own in means.values())) for name in names]
    columns = tuple(means) if result.variants else ("mean",)
    table = Table(("part", *columns), (*scores, ("gate", *(gate.upper() for gate in gates.values()))))
    variants = {
        name: {"gate": gates[name], "scores": {part: _value(mean) for part, mean in own.items()}}
        for name, own in means.items()
    }
    data = {"variants": variants, "traps": list(traps.values()), "failures": list(failures.values())}
    return Section("rag", "RAG rubric", (table, *_listings(result, traps, failures)), data)


def _means(result: Result, variant: str) -> dict[str, Mean]:
    scores = gather_scores((card for card in result.scorecards() if card.variant == variant), result.run.gate.weights)
    marked = [part for part in WEIGHTS if f"{RUBRIC}.{part}" in scores.parts]
    return {"overall": scores.overall} | {part: scores.of(f"{RUBRIC}.{part}") for part in marked}


def _value(mean: Mean) -> float | None:
    if not mean.known or is_most(mean.unknown, mean.known + mean.unknown):
        return None
    return round(mean.total / mean.known, 6)


def _shown(mean: Mean | None) -> str:
    if mean is None or (value := _value(mean)) is None:
        return "unknown"
    return f"{value:.2f}" + (f" ({mean.unknown / (mean.known + mean.unknown):.0%} unknown)" if mean.unknown else "")


def _row(trial: Trial) -> _Row:
    case, verdict = trial.case, next((each for each in trial.verdicts if each.check == RUBRIC), None)
    short = [part for part in (verdict.parts if verdict else ()) if part.score is not None and part.score < 1]
    costliest = max(short, key=lambda part: part.weight * (1 - (part.score or 0)), default=None)
    weakest = fatal_part(short, case) or costliest
    by_rubric = verdict and verdict.outcome is trial.outcome is Outcome.FAIL
    return _Row(
        case=case.id,
        variant=trial.variant,
        repeat=trial.repeat,
        outcome=trial.outcome,
        question=one_line(case.turns[-1].input, MAX_CELL),
        answer=one_line(parse_answer(trial.reply or "", {}).text, MAX_CELL),
        score=verdict.score if verdict else None,
        minimum=minimum_of(case),
        expected_intent=case.golden.expected_intent if case.golden else None,
        weakest_part=weakest.name if weakest else None,
        reason=weakest.reason if weakest and by_rubric else next(iter(reasons(trial)), ""),
    )


def _listings(result: Result, traps: dict[str, _Row], failures: dict[str, _Row]) -> Iterator[Block]:
    if traps:
        summaries = {f" on {each.name}": each.summary for each in result.variants} or {"": result.summary}
        for whose, summary in summaries.items():
            if counts := summary.tags.get(TRAP):
                yield Paragraph(f"Traps{whose}: {counts.passed} of {counts.trials} held.", counts.outcome)
        rows = [(name, _TRAP_WORDS[row.outcome], row.question, row.answer) for name, row in traps.items()]
        yield Table(("trap", "outcome", "question", "answer"), tuple(rows), filters="case")
    if failures:
        yield Paragraph(f"Failures{f' (the first {MAX_ROWS:,})' if len(failures) == MAX_ROWS else ''}:", Outcome.FAIL)
        columns = ("case", "score", "least", "expected intent", "weakest part", "why")
        yield Table(columns, tuple((name, *_cells(row)) for name, row in failures.items()), filters="case")


def _cells(row: _Row) -> tuple[str, ...]:
    score = "" if row.score is None else f"{row.score:.2f}"
    return score, f"{row.minimum:.2f}", row.expected_intent or "", row.weakest_part or "", row.reason
