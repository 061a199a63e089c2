"""All that is concluded from a run's scorecards: its summary, how it compares, and its gate."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from qalab.analysis.diff import Diff, Records, compare
from qalab.analysis.gate import Cards, apply_gate
from qalab.analysis.paired import ALPHA
from qalab.analysis.repeats import CaseRecord, Tries, by_case, summarise_repeats
from qalab.analysis.rulings import Ruling
from qalab.analysis.sequential import draw_order
from qalab.analysis.summary import Summary, summarise
from qalab.core.plurals import plural
from qalab.core.suite import Run
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome


class VariantResult(Struct, frozen=True):
    """`diff` is against the first variant, and None for that one."""

    name: str
    summary: Summary
    diff: Diff | None


class Assessment(Struct, frozen=True):
    """`variants` is empty for a run of one."""

    summary: Summary
    variants: tuple[VariantResult, ...]
    gate: tuple[Ruling, ...]


def stability_of(run: Run) -> float:
    return 1.0 if run.gate.min_stability is None else run.gate.min_stability


def records_of(run: Run, cards: Cards) -> Records:
    """A lone variant's name does not matter: what it is compared with may call it something else."""
    return by_case(cards(), is_lone=len(run.variants) == 1)


def against_baseline(name: str, before: Records, run: Run, cards: Cards, *, has_gaps: bool = False) -> Diff:
    """A baseline that `has_gaps` left cases out, so one that it lacks is undecided there, and may not be new."""
    after = records_of(run, cards)
    is_whole = sum(record.tries.total for record in after.values()) >= run.planned
    if run.sample and not is_whole and not run.is_partial:  # The cases that it drew stand for the others.
        before = {key: record for key, record in before.items() if key in after}
    elif not is_whole and not run.is_partial:  # The cases that it never reached were not removed: they are undecided.
        after = {key: _unseen(record) for key, record in before.items()} | dict(after)
        before = {
            key: old if after[key].checks else CaseRecord(old.case_hash, old.tries) for key, old in before.items()
        }
    if has_gaps:
        before = {key: _unseen(record) for key, record in after.items()} | dict(before)
    diff = _compare(run, (name, run.id), before, after, ALPHA)
    if len(run.variants) == 1:
        return diff
    # In the mean over variants, one's gain would hide another's fall.
    own = {}
    for variant in run.variants:
        old, new = ({key: each[key] for key in each if key[1] == variant.name} for each in (before, after))
        own[variant.name] = replace(_compare(run, (name, run.id), old, new, ALPHA / len(run.variants)), changes=())
    return replace(diff, by_variant=own)


def _unseen(other_side: CaseRecord) -> CaseRecord:
    return CaseRecord(other_side.case_hash, Tries(inconclusive=other_side.tries.total))


def _compare(run: Run, names: tuple[str, str], before: Records, after: Records, alpha: float) -> Diff:
    reached = None
    if run.sample and len(cases := list(dict.fromkeys(case for case, _ in after))) < run.sample.cases:
        # Critical cases jump the queue, so each counts only once the draw has reached the place that it would have had.
        drawn = cases if run.sample.critical == run.sample.cases else cases[run.sample.critical :]
        reached = max(map(draw_order, drawn), default="")
    diff = compare(
        names,
        before,
        after,
        stability=stability_of(run),
        sequential=run.sample is not None,
        alpha=alpha,
        drawn_up_to=reached,
        is_filtered=run.is_partial,
    )
    return replace(diff, unseen_allowed=1.0 if run.gate.max_inconclusive is None else run.gate.max_inconclusive)


def assess(run: Run, cards: Cards, baseline: Diff | None) -> Assessment:
    summary = _summary(run, cards)
    if len(run.variants) == 1:
        variants, rulings = list[VariantResult](), list(apply_gate(run, summary, cards, baseline))
    else:
        variants, rulings = list(_variants(run, cards)), []
        # Variants of one case are not its repeats.
        shared = [k for k in summary.pass_k if all(k in variant.summary.pass_k for variant in variants)]
        summary = replace(
            summary, pass_k={k: sum(v.summary.pass_k[k] for v in variants) / len(variants) for k in shared}
        )
        for variant in (each for each in variants if run.gate.variant in (None, each.name)):
            held_to = variant.diff if baseline is None else baseline.by_variant.get(variant.name, baseline)
            own = apply_gate(run, variant.summary, partial(_of_variant, cards, variant.name), held_to)
            rulings += (replace(ruling, variant=variant.name) for ruling in own)
    if run.gate.regressions and baseline is None and not variants:
        if run.is_partial and summary.passed == run.planned:
            rulings.append(Ruling("regressions", Outcome.PASS, "every chosen case passed, so none of them regressed"))
        else:
            rulings.append(Ruling("regressions", Outcome.INCONCLUSIVE, "there is no baseline to compare with"))
    if run.stop:
        rulings.append(Ruling("complete", Outcome.INCONCLUSIVE, f"the run stopped early: {run.stop.detail}"))
    elif (not_run := run.planned - summary.trials) > 0 and run.status != "decided":
        rulings.append(
            Ruling("complete", Outcome.INCONCLUSIVE, f"{not_run} of {plural(run.planned, 'trial')} did not run")
        )
    if run.unread:
        rulings.append(Ruling("complete", Outcome.INCONCLUSIVE, f"{plural(run.unread, 'record')} could not be read"))
    return Assessment(summary, tuple(variants), tuple(rulings))


def _summary(run: Run, cards: Cards, *, whole: bool = True) -> Summary:
    summary = summarise(cards(), run.spend if whole else None)
    variants = len(run.variants) if whole else 1
    if summary.trials > summary.cases * variants:
        return replace(summary, repeats=summarise_repeats(cards(), stability_of(run)))
    return summary


def _of_variant(cards: Cards, name: str) -> Iterator[Scorecard]:
    return (card for card in cards() if card.variant == name)


def _variants(run: Run, cards: Cards) -> Iterator[VariantResult]:
    first: Records = {}
    # The more variants are tried, the likelier one looks different by luck, so they share the one chance in twenty.
    alpha = ALPHA / (len(run.variants) - 1)
    for index, variant in enumerate(run.variants):
        own = partial(_of_variant, cards, variant.name)
        records = by_case(own(), is_lone=True)
        if index == 0:
            first, diff = records, None
        else:
            diff = _compare(run, (run.variants[0].name, variant.name), first, records, alpha)
        yield VariantResult(variant.name, _summary(run, own, whole=False), diff)
