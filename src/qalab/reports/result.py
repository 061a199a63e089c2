"""A stored run, with its summary and its gate applied. Every report is drawn from one of these."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO

from msgspec.structs import asdict, replace

from qalab.analysis.assessment import assess
from qalab.analysis.diff import Diff
from qalab.config.replacing import replacing
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import decode, encode
from qalab.core.errors import StoreError
from qalab.core.section import Conclusion, Section
from qalab.core.transcript import Transcript
from qalab.core.trial import Scorecard, Trial
from qalab.core.verdict import Outcome
from qalab.runtime.artifacts import FOLDER
from qalab.runtime.run_log import log_path
from qalab.store.database import Store
from qalab.store.documents import AFTER_TRIALS, BEFORE_TRIALS, FORMAT, times_of, without_times

EXIT_CODES = {Outcome.PASS: 0, Outcome.FAIL: 1, Outcome.INCONCLUSIVE: 3}
INTERRUPTED = 130

FINDINGS = "findings"
"""The name of the section in which a lab groups failures by cause. Each entry has a `name`, a `count` and `cases`."""


class Result:
    """The result of a run. Its trials stay in the store, and are read as they are asked for."""

    def __init__(self, home: Path, run_id: str) -> None:
        self.home, self.log = home.absolute(), log_path(home, run_id)
        with closing(Store(home)) as store:
            self.run, diff, self.sections = store.load_run(run_id), store.load_diff(run_id), store.sections(run_id)
        try:
            self.compare(None if diff is None else decode(Diff, diff))
        except ValueError as error:
            raise StoreError(f"the run {run_id} is damaged: {error}") from None

    def compare(self, diff: Diff | None) -> None:
        """Draw the conclusions, with this as how the run compares with its baseline."""
        found = assess(self.run, self.scorecards, diff)
        self.diff, self.summary, self.variants, self.gate = diff, found.summary, found.variants, found.gate

    def scorecards(self) -> Iterator[Scorecard]:
        with closing(Store(self.home)) as store:
            yield from store.scorecards(self.run.id)

    def __repr__(self) -> str:
        summary = self.summary
        counts = f"{summary.passed} passed, {summary.failed} failed, {summary.inconclusive} inconclusive"
        return f"<Result {self.run.id}: {self.outcome}; {counts}>"

    @property
    def outcome(self) -> Outcome:
        """The gate's outcome. A run that only explores has that of its worst trial, unless it concludes with a pass."""
        outcomes, found = [ruling.outcome for ruling in self.gate], self.conclusion
        if self.run.gate.min_pass_rate is None:
            if found and found.outcome is Outcome.PASS:  # The original prompt's failures are what shows a gain.
                return Outcome.worst([*outcomes, found.outcome])
            outcomes += [found.outcome] if found else []
            counts = {Outcome.FAIL: self.summary.failed, Outcome.INCONCLUSIVE: self.summary.inconclusive}
            outcomes += [outcome for outcome, count in counts.items() if count]
        return Outcome.worst(outcomes)

    @property
    def conclusion(self) -> Conclusion | None:
        """What its lab concluded, if that is more than the gate says."""
        return next((section.conclusion for section in self.sections if section.conclusion), None)

    def data_of(self, name: str) -> Any:
        """Of the section with that name. None if there is no such section."""
        return next((section.data for section in self.sections if section.name == name), None)

    @property
    def improvement(self) -> dict[str, Any] | None:
        """What `improve` found, as in the result document."""
        found: dict[str, Any] | None = self.data_of("improvement")
        return found

    @property
    def findings(self) -> list[dict[str, Any]]:
        """What scenarios or a scan found, grouped by cause, as in the result document."""
        return self.data_of(FINDINGS) or []

    @property
    def exit_code(self) -> int:
        if self.run.status == "interrupted":
            return INTERRUPTED
        return EXIT_CODES[Outcome.worst(ruling.outcome for ruling in self.gate)]

    def trials(self, outcome: str | None = None) -> Iterator[Trial]:
        """The trials in the order of their cases, or only those with one outcome."""
        with closing(Store(self.home)) as store:
            yield from store.trials(self.run.id, None if outcome is None else Outcome(outcome))

    def first_states(self) -> list[bytes]:
        """The files that hold its environment's fresh state, where that is too large to go with each trial."""
        has_world = any(variant.environment for variant in self.run.variants)
        records = (trial.transcript.state for trial in (self.trials() if has_world else ()))
        names = sorted({Path(record.base_file).name for record in records if record and record.base_file})
        return [file.read_bytes() for name in names if (file := self.home / FOLDER / name).is_file()]

    def write_json(self, destination: str | os.PathLike[str] | TextIO) -> None:
        """Write the result document to a path or an open file, one trial at a time."""
        if isinstance(destination, str | os.PathLike):
            with replacing(Path(destination)) as file:
                return self.write_json(file)
        parts = {"diff": self.diff, "variants": self.variants, "sections": list(map(_drawn, self.sections))}
        parts |= {section.name: section.data for section in self.sections}
        with closing(Store(self.home)) as store:
            given: dict[str, object] = {name: part for name, part in parts.items() if part}
            given |= {section.name: [] for section in self.sections if section.data == []}
            if states := self.first_states():
                given["first_states"] = states
            trials = store.trial_documents(self.run.id)
            if self.run.gate.regressions:  # It may be committed as the baseline, so what always differs shares a line.
                given["times"] = list(map(times_of, store.trial_documents(self.run.id)))
                trials = map(without_times, trials)
            return self._write(given, trials, destination)

    def write_baseline(self, file: TextIO) -> None:
        """Write only what a comparison needs of the result document, so that a line changes only with a result."""
        run = replace(self.run, notes=(*self.run.notes, "This file is a baseline, and holds no replies or reasons."))
        self._write({"run": run} | self._causes(), map(_bare_entry, self.scorecards(), self.trials()), file)

    def _causes(self) -> dict[str, object]:
        """What a comparison needs of a scan: its findings without their examples, and what each check covered."""
        data = {section.name: section.data for section in self.sections}
        if FINDINGS not in data or "scan" not in data:
            return {}
        findings = [each | {"examples": []} for each in data[FINDINGS]]
        kept = {FINDINGS: findings, "scan": {"checks": data["scan"]["checks"]}}
        return {**kept, "sections": [_drawn(Section(name, name.title(), ())) for name in kept]}

    def _write(self, parts: Mapping[str, object], trials: Iterable[str], file: TextIO) -> None:
        head = {"format": FORMAT, "run": self.run, "outcome": self.outcome, "gate": self.gate, "summary": self.summary}
        file.write(encode({**head, **parts})[:-1] + BEFORE_TRIALS)
        for index, trial in enumerate(trials):
            file.write(f"{',' if index else ''}\n{trial}")
        file.write(f"\n{AFTER_TRIALS}\n")


def _bare_entry(card: Scorecard, trial: Trial) -> str:
    """A trial without what can differ between two runs with the same results: words, times and tokens."""
    verdicts = []
    for verdict in card.verdicts:
        parts = tuple(replace(part, reason="") for part in verdict.parts)
        verdicts.append(replace(verdict, reason="", evidence=(), parts=parts, cached=False))
    bare = replace(card, verdicts=tuple(verdicts), spend=None)
    return encode(asdict(bare) | {"definition": _without_places(trial.case), "transcript": Transcript(())})


def _without_places(case: Case) -> Case:
    """A rule that moves to another line has the same result."""
    return replace(case, checks=tuple(CheckSpec(spec.name, spec.value) for spec in case.checks))


def _drawn(section: Section) -> dict[str, object]:
    """All but its data, which stands under its own name."""
    drawn: dict[str, object] = {"name": section.name, "title": section.title, "blocks": section.blocks}
    return drawn | ({"conclusion": section.conclusion} if section.conclusion else {})
