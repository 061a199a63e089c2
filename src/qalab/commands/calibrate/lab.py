"""Runs a calibration: on the common pipeline, or against the labels of a stored run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from qalab.analysis.correction import corrected_rate
from qalab.analysis.intervals import Rate, wilson
from qalab.commands.calibrate.examples import BAD, GOOD, AgreementRunner, Examples, against_label
from qalab.commands.calibrate.findings import Corrected, calibration
from qalab.commands.calibrate.sheet import read_sheet
from qalab.config.documents import Node
from qalab.core.case import Case, Turn
from qalab.core.errors import ConfigError, unknown
from qalab.core.plurals import plural
from qalab.core.suite import RunFlags, Suite
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.reports import wording
from qalab.reports.lookup import find_result
from qalab.reports.result import Result
from qalab.runner.trials import Job, Runner
from qalab.runs.execute import play, whole_plan
from qalab.runs.named_limits import check_named_limits
from qalab.runs.requirements import requirements_of
from qalab.runs.session import Invocation, open_run
from qalab.runs.subrun import EXPLORING
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store
from qalab.store.labels import Label, TrialKey, key_of, load_labels, save_labels
from qalab.suites.checks import read_check_options
from qalab.suites.labels import labelled_rows, word
from qalab.suites.spool import Spool
from qalab.targets.recorded import RECORDED, RECORDED_TARGETS


class CalibrationSetup(Struct, frozen=True, kw_only=True):
    labels_file: Path | None = None
    run: str | None = None
    checks: Sequence[str] = ()
    label: str | None = None
    sampled: bool = False


class _Study(Struct, frozen=True):
    suite: Suite
    runner: type[Runner]
    notes: Sequence[str]
    corrected: Sequence[Corrected] = ()
    good_tests: Rate | None = None


async def calibrate(invocation: Invocation, asked: CalibrationSetup) -> Result:
    study = _study(invocation, asked)
    suite, flags = study.suite, RunFlags(has_trend=False)
    async with open_run(
        invocation, "calibrate", asked.labels_file, suite.limits, flags, measures_judge=True
    ) as session:
        await check_named_limits(session)
        for note in study.notes:
            session.runtime.note(note)
        await play(session, whole_plan(session, suite, study.runner), RECORDED_TARGETS)
        session.report(calibration(list(session.store.scorecards(session.run_id)), study.corrected, study.good_tests))
    return session.result()


def _study(invocation: Invocation, asked: CalibrationSetup) -> _Study:
    if (path := asked.labels_file) is None:
        if asked.run is None:
            raise ConfigError("name a labels file, or with --run a run that has labels. `qalab labels` draws a sample")
        return _of_run(invocation, asked, asked.run, ())
    rest = labelled_rows(path, asked.label)
    rows = chain([first := next(rest)], rest)
    # Other files have a column named `run` too.
    if reference := asked.run or (word(first, "sampled") and word(first, "run")):
        return _of_run(invocation, asked, reference, rows)
    if asked.sampled:
        raise ConfigError("--sampled corrects the pass rate of a run. Name it with --run RUN")
    examples = Examples(read_check_options(asked.checks), asked.label)
    suite = Suite(path.stem, (RECORDED,), Spool(examples.read(rows)), path.parent, EXPLORING)
    if not len(suite.cases):
        others = ", ".join(first.value.get("metadata") or ()) or "none"
        problem = f"no row has a label under {asked.label or 'label'!r}"
        raise ConfigError(f"{problem}. Name the column with --label. Those that could hold one: {others}", path)
    if (judged := requirements_of(suite.cases).only_judged) and invocation.judge_model(None, None) is None:
        raise ConfigError(f"{judged[0]} needs a judge to measure. Name one with --judge, or another check with --check")
    return _Study(suite, AgreementRunner, _left_out(examples.unlabelled))


def _of_run(invocation: Invocation, asked: CalibrationSetup, reference: str, rows: Iterable[Node]) -> _Study:
    result = find_result(invocation.home, reference)
    run = result.run
    if asked.checks or invocation.options.judge not in (None, run.judge or "none"):
        raise ConfigError("a run's labels measure the verdicts that it holds, so --check and --judge do not apply")
    if run.lab == "calibrate":
        raise ConfigError(f"{reference} is a calibration itself. Name the run that the labels are for by its id")
    read = list(read_sheet(rows, result, asked.label, asked.sampled))
    filled = Redactor(invocation.settings.secrets()).within([label for label in read if label])
    list(labelled_trials(result, [label for label in filled if label.about == "reply" and label.item]))  # Or refuse.
    with closing(Store(invocation.home)) as store:
        save_labels(store, run.id, filled)
        labels = load_labels(store, run.id)
    replies, tests = ([label for label in labels if label.about == about] for about in ("reply", "test"))
    # With no other label, the checks are held to whether each file of tests is worth having.
    replies = replies or [label for label in tests if not label.item]
    if not (graded := list(labelled_trials(result, replies))):
        hint = f"`qalab labels {reference} --sample 50 -o FILE` draws some. Fill its label column with pass or fail"
        raise ConfigError(f"no reply of the run {run.id} has a label. {hint}", asked.labels_file)
    agreement = {case.id: verdict for case, verdict in graded}

    class AsStored(Runner, frozen=True):
        async def trial(self, job: Job) -> Trial:
            return replace(await super().trial(job), verdicts=(agreement[job.case.id],))

    notes = [f"These are the verdicts of the run {run.id}" + (f", judged by {run.judge}." if run.judge else ".")]
    notes += _left_out(read.count(None), " Skipping the hard ones biases every figure.")
    if filled and (earlier := len(labels) - len({replace(label, note="", sampled=False) for label in filled})):
        notes.append(f"Counted too: {plural(earlier, 'label')} that the store held for this run, and this file lacks.")
    if chosen := sum(not label.sampled for label in replies):
        notes.append(
            f"{chosen:,} of the labels are not from a random sample. They count in the agreement, which they may bias, "
            "and not in a corrected pass rate. `qalab labels` draws a sample; --sampled vouches for your own."
        )
    suite = Suite(f"{run.suite} labels", (RECORDED,), [case for case, _ in graded], Path(), EXPLORING)
    good_tests = wilson(sum(label.good for label in tests) / len(tests), len(tests)) if tests else None
    return _Study(suite, AsStored, notes, list(corrected_rates(result, replies)), good_tests)


def _left_out(rows: int, warning: str = "") -> list[str]:
    return [f"Left out: {plural(rows, 'row')} with no label.{warning}"] if rows else []


def labelled_trials(result: Result, labels: Sequence[Label]) -> Iterator[tuple[Case, Verdict]]:
    """For each label, a recorded case, and whether the stored verdicts agree with it."""
    by_trial: dict[TrialKey, list[Label]] = {}
    for label in labels:
        by_trial.setdefault(label.trial, []).append(label)
    for trial in result.trials():
        for label in by_trial.get((trial.case.id, trial.variant, trial.repeat), ()):
            if not (verdicts := _named(label.item, trial.verdicts)):
                names = wording.verdict_names(trial.verdicts)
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
            item=item,
            labels=len(sample),
            trials=len(outcomes),
            judged=counts[Outcome.PASS] / decided if decided else None,
            corrected=corrected_rate(counts, cases, ((outcomes[label.trial], label.good) for label in sample)),
            labels_alone=wilson(
                sum(label.good for label in sample) / len(sample), len({label.case for label in sample})
            ),
        )


def _named(item: str, verdicts: Sequence[Verdict]) -> list[Verdict]:
    named = zip(verdicts, wording.verdict_names(verdicts), strict=True)
    return [verdict for verdict, name in named if item in ("", verdict.check, wording.verdict_name(verdict), name)]
