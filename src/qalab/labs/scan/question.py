"""Puts a user's question to the judge, on a random sample of a scan's conversations."""

from __future__ import annotations

from collections.abc import Sequence

from qalab.analysis.findings import share
from qalab.analysis.intervals import is_most
from qalab.core.case import CheckSpec
from qalab.core.codec import digest
from qalab.core.errors import Cause
from qalab.core.plurals import plural
from qalab.core.section import Paragraph, Section
from qalab.core.verdict import Outcome
from qalab.labs.scan.collection import Entry
from qalab.reports.result import Result
from qalab.reports.wording import with_interval

USUAL_SAMPLE = 100
_NOT_ASKED = (Cause.BUDGET_SPENT, Cause.NOT_RUN)


def as_check(question: str) -> CheckSpec:
    return CheckSpec("rubric", f"The answer to this question about the conversation is yes: {question.strip()}")


def draw(entries: Sequence[Entry], size: int | None) -> list[Entry]:
    """In a random order, so that any first part is a sample too. A later scan draws mostly the same, from the cache."""
    return sorted(entries, key=lambda entry: digest(entry.id))[: size or USUAL_SAMPLE]


def answer_section(question: str, answers: Result, total: int) -> Section:
    cards = list(answers.scorecards())
    asked = [card for card in cards if card.verdicts[0].cause not in _NOT_ASKED]
    yes = [card.case for card in asked if card.outcome is Outcome.PASS]
    unknown = [card.verdicts[0].reason for card in asked if card.outcome is Outcome.INCONCLUSIVE]
    rate = share(len(yes), len(unknown), len(asked)) if asked and not is_most(len(unknown), len(asked)) else None
    drawn = f"{plural(len(asked), 'conversation')} drawn at random from {total:,}"
    told = rate and with_interval(rate, of_a_fault=True)
    lines = [f"Yes in {len(yes):,} of {drawn}: {told}." if told else f"There is no rate, from {drawn}."]
    if unknown:
        lines.append(f"The judge left {len(unknown):,} inconclusive, as here: {unknown[0]}")
    if len(asked) < answers.run.planned:
        why = f": {answers.run.stop.detail.removesuffix('.')}" if answers.run.stop else ""
        lines.append(f"The sample ended {answers.run.planned - len(asked):,} short{why}.")
    lines.append(f"qalab report {answers.run.id} shows the judge's reasons.")
    counts = {"asked": len(asked), "yes": len(yes), "inconclusive": len(unknown), "of": total}
    data = {"text": question, **counts, "rate": rate, "cases": yes, "run": answers.run.id}
    return Section("question", f"Question: {question}", tuple(map(Paragraph, lines)), data)
