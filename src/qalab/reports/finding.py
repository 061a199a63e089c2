"""Finds the run that a user names: an id, `latest`, a result file, or several of those, pooled as repeats."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from qalab.core.errors import ConfigError
from qalab.core.spend import Spend
from qalab.core.trial import Trial
from qalab.reports.result import Result
from qalab.runtime.files import is_file
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store
from qalab.store.documents import import_document

LATEST = "latest"
_BATCH = 200


def find_result(home: Path, reference: str) -> Result:
    """Several are separated by commas."""
    if is_file(Path(reference)):
        return _in_scratch_store(lambda store: import_document(Path(reference), store))
    if "," in reference:
        return pooled([find_result(home, part) for part in reference.split(",")])
    with closing(Store(home, create=False)) as store:
        run = store.latest_run() if reference == LATEST else store.find_run(reference)
    if run is None:
        raise ConfigError(f"{reference!r} is neither a result file nor a run in {home}")
    return Result(home, run.id)


def _in_scratch_store(fill: Callable[[Store], str]) -> Result:
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(TemporaryDirectory(prefix="qalab-")))
        with closing(Store(scratch)) as store:
            run_id = fill(store)
        result = Result(scratch, run_id)
        weakref.finalize(result, cleanup.pop_all().close)
    return result


def pooled(results: Sequence[Result]) -> Result:
    """The last run gives the gate, and each case's content: an earlier run's trials of an edited case are left out."""
    if len(results) == 1:
        return results[0]
    runs, last = [result.run for result in results], results[-1].run
    if len({run.id for run in runs}) < len(runs):
        raise ConfigError("a run is named twice, which would count its trials twice")
    if other := next((run for run in runs if run.suite != last.suite), None):
        raise ConfigError(f"runs of the suites {other.suite!r} and {last.suite!r} cannot be pooled")
    if other := next((run for run in runs if run.variants != last.variants), None):
        raise ConfigError(
            f"the runs {other.id} and {last.id} are of different agents, so they are no repeats. Use diff"
        )
    contents = {card.case: card.case_hash for result in results for card in result.scorecards()}
    left_out = sum(contents[card.case] != card.case_hash for result in results for card in result.scorecards())

    def trials() -> Iterator[Trial]:
        seen: Counter[tuple[str, str]] = Counter()
        for trial in (trial for result in results for trial in result.trials()):
            if trial.case.content_hash == contents[trial.case.id]:
                yield replace(trial, repeat=seen[trial.case.id, trial.variant])
                seen[trial.case.id, trial.variant] += 1

    def fill(store: Store) -> str:
        notes = [f"Pooled from {len(runs)} runs, whose trials count as repeats."]
        notes += [f"{left_out:,} trials of cases that were edited between them are left out."] * bool(left_out)
        spend = {party: sum((run.spend.get(party, Spend()) for run in runs), Spend()) for party in last.spend}
        planned = (
            sum(result.summary.trials if result.run.sample else result.run.planned for result in results) - left_out
        )
        run = replace(last, id="+".join(run.id for run in runs), planned=planned, notes=tuple(notes), spend=spend)
        store.save_run(replace(run, sample=None, status="finished"))
        rows = enumerate(trials())
        while batch := list(islice(rows, _BATCH)):
            store.save_trials(run.id, batch, Redactor())
        return run.id

    return _in_scratch_store(fill)
