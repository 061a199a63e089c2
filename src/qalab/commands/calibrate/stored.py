"""Sets a stored run's verdicts against its labels. Nothing is judged again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from qalab.analysis.correction import corrected_rate
from qalab.analysis.intervals import wilson
from qalab.commands.calibrate.agreement import BAD, GOOD, against_label
from qalab.commands.calibrate.findings import Corrected
from qalab.core.case import Case, Turn
from qalab.core.errors import ConfigError, unknown
from qalab.core.verdict import Outcome, Verdict
from qalab.reports import wording
from qalab.reports.result import Result
from qalab.store.labels import Label, TrialKey, key_of


def labelled_trials(result: Result, labels: Sequence[Label]) -> Iterator[tuple[Case, Verdict]]:
    """For each label, a recorded case, and whether the stored verdicts agree with it."""
    by_trial: dict[TrialKey, list[Label]] = {}
    for label in labels:
        by_trial.setdefault(label.trial, []).append(label)
    for trial in result.trials():
        for label in by_trial.get((trial.case.id, trial.variant, trial.repeat), ()):
            if not (verdicts := _named(label.item, trial.verdicts)):
                names = map(wording.verdict_name, trial.verdicts)
                raise ConfigError(f"the label of {label.case!r}: {unknown('verdict', label.item, names)}")
            kind = GOOD if label.good else BAD
            case = replace(
                trial.case,
                id=": ".join(filter(None, [wording.trial_name(result, trial), label.item])),
                turns=tuple(Turn(exchange.input) for exchange in trial.transcript.exchanges),
                checks=(),
                scene=replace(trial.case.scene, recording=trial.transcript),
                category=kind,
                repeat=0,
                min_score=None,
            )
            yield case, against_label(kind, verdicts)


def corrected_rates(result: Result, labels: Sequence[Label]) -> Iterator[Corrected]:
    """One for whole trials, and one for each verdict, where they have labels from a random sample."""
    for item in sorted({label.item for label in labels if label.sampled}):
        outcomes = {
            key_of(card): Outcome.worst(verdict.outcome for verdict in verdicts)
            for card in result.scorecards()
            if (verdicts := _named(item, card.verdicts))
        }
        sample = [label for label in labels if label.sampled and label.item == item and label.trial in outcomes]
        if not sample:
            continue
        counts, cases = Counter(outcomes.values()), len({case for case, _, _ in outcomes})
        decided = counts[Outcome.PASS] + counts[Outcome.FAIL]
        yield Corrected(
            item,
            len(sample),
            len(outcomes),
            counts[Outcome.PASS] / decided if decided else None,
            corrected_rate(counts, cases, ((outcomes[label.trial], label.good) for label in sample)),
            wilson(sum(label.good for label in sample) / len(sample), len({label.case for label in sample})),
        )


def _named(item: str, verdicts: Sequence[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if item in ("", verdict.check, wording.verdict_name(verdict))]
