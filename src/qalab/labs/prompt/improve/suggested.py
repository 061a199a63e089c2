"""Takes the prompt that a probe's report suggested as the winner, in place of a search."""

from __future__ import annotations

from qalab.core.errors import ConfigError
from qalab.core.suite import Suite
from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.proposals import Rewrite
from qalab.labs.prompt.improve.search import Choice
from qalab.labs.prompt.improve.splits import Splits
from qalab.runs.session import RunSession


def suggested(session: RunSession, suite: Suite, run_id: str) -> tuple[Splits, Choice]:
    """That run's probes, and those that it replayed, are the ones that it was chosen on."""
    store, run = session.store, session.store.find_run(run_id)
    found = store.section_data(run_id, "suggestion")
    if run is None or not found or not found["changed"]:
        raise ConfigError(f"the run {run_id} suggests no change to test")
    if run.variants[0].system_prompt != session.runtime.redactor.within(suite.variants[0].system_prompt):
        raise ConfigError(f"the run {run_id} is of another prompt")
    trials = [*store.trials(run_id), *store.trials(f"{run_id}-replay")]
    failed = [trial.case for trial in trials if trial.outcome is Outcome.FAIL]
    winner = Rewrite(found["prompt"], "as suggested", tuple(sorted({case.category or "" for case in failed})))
    return Splits([trial.case for trial in trials], []), Choice(winner, tuple(case.id for case in failed))
