"""Finds the run that a user names: an id, `latest`, a result file, or several of those, pooled as repeats."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from qalab.config.files import is_file
from qalab.core.errors import ConfigError, StoreError
from qalab.core.plurals import plural
from qalab.core.spend import Spend
from qalab.core.suite import Run
from qalab.core.trial import Trial
from qalab.reports.result import Result
from qalab.runtime.artifacts import keep_states
from qalab.store.database import Store
from qalab.store.documents import copy_trials, import_document

LATEST = "latest"


def find_result(home: Path, reference: str) -> Result:
    """Several are separated by commas."""
    if is_file(Path(reference)):
        return _in_scratch_store(lambda store: import_document(Path(reference), store), Path(reference))
    if "," in reference:
        return pooled([find_result(home, part) for part in reference.split(",")])
    with closing(Store(home, create=False)) as store:
        run = store.latest_run() if reference == LATEST else store.find_run(reference)
    if run is None:
        raise ConfigError(f"{reference!r} is neither a result file nor a run in {home}")
    return Result(home, run.id)


def _in_scratch_store(fill: Callable[[Store], str], file: Path | None = None) -> Result:
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(TemporaryDirectory(prefix="qalab-")))
        with closing(Store(scratch)) as store:
            run_id = fill(store)
        try:
            result = Result(scratch, run_id)
        except StoreError as error:  # The fault is in what was read in, since the store is new.
            raise ConfigError(str(error), file) from None
        weakref.finalize(result, cleanup.pop_all().close)
    return result


def pooled(results: Sequence[Result]) -> Result:
    """The last whole run gives the gate. An earlier run's trials of a case that was edited since are left out."""
    if len(results) == 1:
        return results[0]
    runs = [result.run for result in results]
    _check_repeats(runs)
    contents = {case: hashes for result in results for case, hashes in _contents(result).items()}
    left_out = sum(card.case_hash not in contents[card.case] for result in results for card in result.scorecards())

    def trials() -> Iterator[Trial]:
        seen: Counter[tuple[str, str]] = Counter()
        for result in results:
            for card, trial in zip(result.scorecards(), result.trials(), strict=True):
                if card.case_hash in contents[card.case]:
                    yield replace(trial, repeat=seen[card.case, card.variant], case_hash=card.case_hash)
                    seen[card.case, card.variant] += 1

    def fill(store: Store) -> str:
        notes = [f"Pooled from {len(runs)} runs, whose trials count as repeats."]
        if left_out:
            notes.append(f"Left out: {plural(left_out, 'trial')} of cases that were edited between them.")
        parties = dict.fromkeys(party for run in runs for party in run.spend)
        run = replace(
            next((run for run in reversed(runs) if not run.is_partial), runs[-1]),
            id="+".join(run.id for run in runs),
            replies_of="+".join(run.replies_of or run.id for run in runs),
            planned=sum(run.planned for run in runs) - left_out,
            notes=tuple(notes),
            spend={party: sum((run.spend.get(party, Spend()) for run in runs), Spend()) for party in parties},
            stop=next((run.stop for run in runs if run.stop), None),
            sample=None,
            status="finished" if all(run.status == "finished" for run in runs) else "stopped",
        )
        store.save_run(run)
        copy_trials(run.id, trials(), store)
        keep_states(store.path.parent, (state for result in results for state in result.first_states()))
        return run.id

    return _in_scratch_store(fill)


def _check_repeats(runs: Sequence[Run]) -> None:
    last, ids = runs[-1], [part for run in runs for part in (run.replies_of or run.id).split("+")]
    if len(set(ids)) < len(ids):
        raise ConfigError("a run is named twice, or beside its regrade, which would count its trials twice")
    for run in runs:
        if run.suite != last.suite:
            raise ConfigError(f"runs of the suites {run.suite!r} and {last.suite!r} cannot be pooled")
        if run.variants != last.variants:
            raise ConfigError(
                f"the runs {run.id} and {last.id} are of different agents, so they are no repeats. Use diff"
            )
        if run.traits.is_replay:
            raise ConfigError(f"the run {run.id} replayed an earlier run's answers, so it is no repeat")
        if run.status == "decided":
            raise ConfigError(f"the run {run.id} stopped at a point that its results chose, so it is no fair repeat")
    for one, other in combinations(runs, 2):
        changed = one.code and other.code and (one.code.agent_change(other.code) or one.code.grading_change(other.code))
        if one.judge and other.judge and one.judge != other.judge:
            changed = "the judge"
        if changed:
            raise ConfigError(
                f"{changed} differs in the runs {one.id} and {other.id}, so they are no repeats. Use diff"
            )


def _contents(result: Result) -> dict[str, set[str]]:
    """The rows of a recorded case may differ in content."""
    contents: dict[str, set[str]] = {}
    for card in result.scorecards():
        contents.setdefault(card.case, set()).add(card.case_hash)
    return contents
