"""A stored run, with its summary and its gate applied. Every report is drawn from one of these."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from qalab.analysis.gate import apply_gate
from qalab.analysis.summary import summarise
from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.runtime.files import is_file
from qalab.runtime.run_log import log_path
from qalab.store.database import Store
from qalab.store.documents import FORMAT, import_document

EXIT_CODES = {Outcome.PASS: 0, Outcome.FAIL: 1, Outcome.INCONCLUSIVE: 3}
INTERRUPTED = 130


class Result:
    """The result of a run. Its trials stay in the store, and are read as they are asked for."""

    def __init__(self, home: Path, run_id: str) -> None:
        self.home = home.absolute()
        self.log = log_path(home, run_id)
        with closing(Store(home)) as store:
            self.run = store.load_run(run_id)
            self.summary = summarise(store.scorecards(run_id), self.run.spend)
        self.gate = apply_gate(self.run, self.summary)

    @classmethod
    def find(cls, home: Path, reference: str) -> Result:
        """The run that an id, `latest` or the path of a result file names."""
        if is_file(Path(reference)):
            with ExitStack() as cleanup:
                scratch = Path(cleanup.enter_context(TemporaryDirectory(prefix="qalab-")))
                with closing(Store(scratch)) as store:
                    run_id = import_document(Path(reference), store)
                result = cls(scratch, run_id)
                weakref.finalize(result, cleanup.pop_all().close)
            return result
        with closing(Store(home, create=False)) as store:
            run = store.latest_run() if reference == "latest" else store.find_run(reference)
        if run is None:
            raise ConfigError(f"{reference!r} is neither a result file nor a run in {home}")
        return cls(home, run.id)

    def __repr__(self) -> str:
        summary = self.summary
        counts = f"{summary.passed} passed, {summary.failed} failed, {summary.inconclusive} inconclusive"
        return f"<Result {self.run.id}: {self.outcome}; {counts}>"

    @property
    def outcome(self) -> Outcome:
        """The gate's outcome. A run that only explores has that of its worst trial."""
        outcomes = [ruling.outcome for ruling in self.gate]
        if self.run.gate.min_pass_rate is None:
            counts = {Outcome.FAIL: self.summary.failed, Outcome.INCONCLUSIVE: self.summary.inconclusive}
            outcomes += [outcome for outcome, count in counts.items() if count]
        return Outcome.worst(outcomes)

    @property
    def exit_code(self) -> int:
        if self.run.status == "interrupted":
            return INTERRUPTED
        return EXIT_CODES[Outcome.worst(ruling.outcome for ruling in self.gate)]

    def trials(self, outcome: str | None = None) -> Iterator[Trial]:
        """The trials in the order of their cases, or only those with one outcome."""
        with closing(Store(self.home)) as store:
            yield from store.trials(self.run.id, None if outcome is None else Outcome(outcome))

    def write_json(self, destination: str | os.PathLike[str] | TextIO) -> None:
        """Write the result document to a path or an open file, one trial at a time."""
        if isinstance(destination, str | os.PathLike):
            with Path(destination).open("w", encoding="utf-8") as file:
                return self.write_json(file)
        head = {"format": FORMAT, "run": self.run, "outcome": self.outcome, "gate": self.gate, "summary": self.summary}
        destination.write(encode(head)[:-1] + ',"trials":[')
        with closing(Store(self.home)) as store:
            for index, trial in enumerate(store.trial_documents(self.run.id)):
                destination.write(f"{',' if index else ''}\n{trial}")
        destination.write("\n]}\n")
        return None
