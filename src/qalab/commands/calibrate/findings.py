"""What a calibration adds to the usual reports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from qalab.analysis.intervals import Rate, wilson
from qalab.analysis.summary import Counts, summarise
from qalab.commands.calibrate.examples import BAD, GOOD, PAIRS
from qalab.core.plurals import plural
from qalab.core.section import Block, Paragraph, Section, Table
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome
from qalab.reports import wording

_MEASURES = {
    "catches_bad": (BAD, "Bad replies caught"),
    "passes_good": (GOOD, "Good replies passed"),
    "pairs_won": (PAIRS, "Better reply chosen in both orders"),
}


class Corrected(Struct, frozen=True):
    """Of whole trials, or of the verdict that `item` names. `judged` is the share of decided verdicts that passed."""

    item: str
    labels: int
    trials: int
    judged: float | None
    corrected: Rate
    labels_alone: Rate


class Position(Struct, frozen=True):
    """Pairs by what the judge chose in the two orders. `first_chosen` is over single answers, and fair at a half."""

    better_twice: int
    worse_twice: int
    first_twice: int
    second_twice: int
    accuracy: float
    first_chosen: float
    is_biased: bool


def calibration(cards: Sequence[Scorecard], corrected: Sequence[Corrected], tests: Rate | None) -> Section:
    """`tests` is the share of generated tests that are labelled good."""
    groups = summarise(cards).categories
    measured = {name: groups[label] for name, (label, _) in _MEASURES.items() if label in groups}
    rows = tuple(_row(_MEASURES[name][1], counts) for name, counts in measured.items())
    blocks: list[Block] = [
        Paragraph("In this report a trial passes when its verdict agrees with its label."),
        Table(("", "Rate", "Of decided", "95% interval", "Inconclusive"), rows),
    ]
    data: dict[str, Any] = dict(measured)
    rates = [counts.pass_rate for name, counts in measured.items() if name != "pairs_won" and counts.pass_rate]
    if len(rates) == 2:
        data["balanced_accuracy"] = balanced = (rates[0].value + rates[1].value) / 2
        blocks.append(Paragraph(f"Balanced accuracy is {wording.percent(balanced)}, where guessing gets 50%."))
    elif (GOOD in groups) != (BAD in groups):
        kind, blind = ("bad", "passes") if GOOD in groups else ("good", "fails")
        doubt = f"No reply is labelled {kind}, so a check that {blind} everything would score the same."
        blocks.append(Paragraph(doubt, Outcome.INCONCLUSIVE))
    if position := _position(cards):
        data["position"] = position
        blocks += _about_position(position)
    if corrected:
        data["corrected_pass_rates"] = corrected
        blocks += map(_about_correction, corrected)
    if tests:
        data["good_tests"] = tests
        blocks.append(Paragraph(f"Generated tests labelled good: {_spelled_out(tests)}."))
    data["disagreements"] = [
        {"case": card.case, "repeat": card.repeat, "kind": verdict.failure_mode, "reason": verdict.reason}
        for card in cards
        for verdict in card.verdicts
        if verdict.outcome is Outcome.FAIL
    ]
    return Section("calibration", "Agreement with the labels", tuple(blocks), data)


def _row(name: str, counts: Counts) -> tuple[str, ...]:
    rate, decided = counts.pass_rate, f"{counts.passed:,} of {counts.passed + counts.failed:,}"
    share, interval = (wording.percent(rate.value), wording.interval(rate)) if rate else ("unknown", "")
    return name, share, decided, interval, f"{counts.inconclusive:,}"


def _spelled_out(rate: Rate) -> str:
    return f"{wording.percent(rate.value)} (95% interval {wording.interval(rate)})"


def _position(cards: Sequence[Scorecard]) -> Position | None:
    wins = Counter(tuple(part.score for part in card.verdicts[0].parts) for card in cards if card.category == PAIRS)
    better, worse, first, second = wins[1, 1], wins[0, 0], wins[1, 0], wins[0, 1]
    if not (pairs := better + worse + first + second):
        return None
    # A pair that is decided either way has one answer for each position, so only the splits show a lean.
    splits = first + second
    lean = wilson(first / splits, splits) if splits else Rate(0.5, 0, 1)
    shares = (better + splits / 2) / pairs, 0.5 + (first - second) / 2 / pairs
    return Position(better, worse, first, second, *shares, is_biased=not lean.low <= 0.5 <= lean.high)


def _about_position(position: Position) -> Iterator[Block]:
    first, second, chosen = position.first_twice, position.second_twice, position.first_chosen
    yield Paragraph(
        f"Of single answers, {wording.percent(position.accuracy)} are right. The worse reply won both orders in "
        f"{plural(position.worse_twice, 'pair')}."
    )
    splits = f"Split decisions: {first:,} for whichever reply came first, and {second:,} for the second"
    if position.is_biased:
        bias = f"Position bias: the reply shown first wins {wording.percent(chosen)} of answers"
        yield Paragraph(f"{bias}. {splits}.", Outcome.FAIL)
    else:
        yield Paragraph(f"No position bias shown. {splits}.")


def _about_correction(rate: Corrected) -> Paragraph:
    judged = "decided none" if rate.judged is None else f"say {wording.percent(rate.judged)}"
    return Paragraph(
        f"Corrected pass rate{f' of {rate.item}' if rate.item else ''}: {_spelled_out(rate.corrected)}, from "
        f"{plural(rate.labels, 'random label')} and {plural(rate.trials, 'verdict')}. The verdicts alone {judged}, and "
        f"the labels alone {_spelled_out(rate.labels_alone)}."
    )
