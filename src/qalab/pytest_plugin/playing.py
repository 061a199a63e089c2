"""Runs a suite's selected cases once, and says how each did."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from qalab.config.settings import Settings
from qalab.core.codec import digest
from qalab.core.verdict import Outcome
from qalab.models.registry import default_model
from qalab.reports.console import safe_to_show
from qalab.reports.progress import LiveProgress
from qalab.reports.result import Result
from qalab.reports.stray_output import prints_made_safe
from qalab.reports.trial_text import explain_trial
from qalab.runs.execute import prepare_suite, run_loaded
from qalab.runs.options import Options
from qalab.runs.session import Invocation
from qalab.runtime.blocking import wait_for
from qalab.store.database import Store
from qalab.store.locks import taking_turns


class Played:
    """`unmet_gate` says which rules were not met, and is empty when the gate passed."""

    def __init__(self, result: Result) -> None:
        self._run = result.run
        counts = Counter((card.case, card.outcome) for card in result.scorecards())
        self._trials: dict[str, int] = {}
        for (case, _), count in counts.items():
            self._trials[case] = self._trials.get(case, 0) + count
        self._unpassed: dict[str, tuple[Outcome, str]] = {}
        found = {outcome for _, outcome in counts}
        for outcome in filter(found.__contains__, (Outcome.FAIL, Outcome.INCONCLUSIVE)):
            for trial in result.trials(outcome):
                if (case := trial.case.id) not in self._unpassed:
                    explanation = explain_trial(trial)
                    if self._trials[case] > 1:
                        variant = f" on the variant {trial.variant}" if len(result.run.variants) > 1 else ""
                        explanation += f"\n{outcome}: {counts[case, outcome]} of {self._trials[case]} trials. "
                        explanation += safe_to_show(f"This is repeat {trial.repeat}{variant}.")
                    self._unpassed[case] = outcome, explanation
        self.every_case_passed = not self._unpassed
        unmet = [
            safe_to_show(f"  {rule.rule}: {rule.reason}") for rule in result.gate if rule.outcome is not Outcome.PASS
        ]
        how = "failed" if result.outcome is Outcome.FAIL else "is inconclusive"
        self.unmet_gate = "\n".join([f"The gate {how} (qalab report {self._run.id}):", *unmet]) if unmet else ""

    def case(self, case_id: str) -> tuple[Outcome, str]:
        """The outcome of its worst trial, and why."""
        if case_id in self._unpassed:
            return self._unpassed[case_id]
        if case_id in self._trials:
            return Outcome.PASS, ""
        why = f": {self._run.stop.detail}" if self._run.stop else ""
        return Outcome.INCONCLUSIVE, safe_to_show(f"inconclusive: the case did not run{why}")


class Collected:
    """A `suite` as it was read when pytest collected it."""

    def __init__(self, path: Path) -> None:
        settings = Settings.load()
        self.suite, self._read_with = prepare_suite(path, Options(), settings), (path, default_model(settings))

    def play(self, path: Path, options: Options, shared_as: str | None) -> Played:
        """Processes that give the same `shared_as` share one run: no case is called twice, and the gate sees all."""

        def run() -> Result:
            invocation = Invocation(options, LiveProgress(sys.stderr), is_of_several=True)
            # An earlier test may have changed the folder or the default model.
            is_current = self._read_with == (path, default_model(invocation.settings))
            suite = self.suite if is_current else prepare_suite(path, options, invocation.settings)
            with prints_made_safe():
                return wait_for(run_loaded(invocation, path, suite, None))

        if shared_as is None:
            return Played(run())
        return Played(_once(f"pytest-{digest([shared_as, str(path.resolve())])}", Settings.load().home, run))


def _once(key: str, home: Path, run: Callable[[], Result]) -> Result:
    with closing(Store(home)) as store, taking_turns(home, key):
        if (run_id := store.recall(key)) is None:
            store.remember(key, run_id := run().run.id)
    return Result(home, run_id)
