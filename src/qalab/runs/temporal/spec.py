"""All that a worker needs to play a run's trials, but for the cases."""

from __future__ import annotations

import dataclasses
import os
import uuid
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.options import declarations
from qalab.core.codec import digest, encode
from qalab.core.errors import ConfigError
from qalab.core.knowledge import Knowledge
from qalab.core.suite import Limits, Suite, Variant
from qalab.models.registry import NONE
from qalab.runs.code import agent_files, check_files
from qalab.runs.options import GRADING, Options
from qalab.runs.requirements import Requirements
from qalab.runs.session import RunSession
from qalab.runs.temporal.batches import Allowance
from qalab.runtime.fingerprint import first_difference
from qalab.targets.addresses import has_typed_credential


class RunSpec(Struct, frozen=True):
    """`folders` are where the suite's may be on a worker: as seen from the run's working folder, and in full."""

    run: str
    version: str
    variants: tuple[Variant, ...]
    folders: tuple[str, ...]
    code: dict[str, str]
    needs: Requirements
    knowledge: dict[str, str]
    limits: Limits
    timeouts_fail: bool
    simulator: str | None
    options: Options
    allowance: Allowance | None = None

    @property
    def identity(self) -> str:
        """All in it that bears on a result.

        It is the same when a run is continued under other limits or filters, or from another folder.
        """
        options = Options(**{name: getattr(self.options, name) for name in declarations(Options, GRADING)})
        return digest(replace(self, folders=(), needs=Requirements(), limits=Limits(), options=options, allowance=None))

    @property
    def receives_traces(self) -> bool:
        return any("receiver" in (variant.traces or ()) for variant in self.variants)

    def suite_here(self) -> Suite:
        """Raises ConfigError unless this machine has the same qalab and the same code."""
        if self.version != version("qalab"):
            raise ConfigError(f"it has qalab {version('qalab')}, and the run has {self.version}")
        places = [Path(self.folders[0]), Path(), Path(self.folders[1])]
        # The nearest checkout counts, even if it differs: another one that happens to be in reach is not this worker's.
        checkouts = (place for place in places if any((place / name).exists() for name in self.code))
        folder = next(checkouts, None) or next(filter(Path.is_dir, places))
        if differing := first_difference(self.code, folder):
            raise ConfigError(
                f"its {folder / differing} is missing, or differs from the run's. Give it the same checkout"
            )
        suite = Suite(
            name=self.run,
            variants=self.variants,
            cases=[],
            folder=folder,
            timeouts_fail=self.timeouts_fail,
            limits=self.limits,
        )
        return replace(suite, knowledge=Knowledge(self.knowledge), simulator=self.simulator)


def run_spec(session: RunSession, suite: Suite, needs: Requirements) -> RunSpec:
    budget, ledger = session.runtime.budget, f"qalab-{session.run_id}-budget-{uuid.uuid4().hex[:12]}"
    # What the settings decide is decided here, since a worker has settings of its own.
    options = dataclasses.replace(
        session.options,
        judge=session.judge_model(suite.judge, suite.variants[0].config.get("model")) or NONE,
        judge_exam=session.examines_judge(suite),
        entailment=session.wants_entailment,
        baseline=None,
        ids=(),  # They may be many, and the spec goes with every batch.
    )
    spec = RunSpec(
        run=session.run_id,
        version=version("qalab"),
        variants=suite.variants,
        folders=(Path(os.path.relpath(suite.folder)).as_posix(), suite.folder.absolute().as_posix()),
        code=agent_files(suite) | check_files(suite, needs),
        needs=needs,
        knowledge=dict(suite.knowledge.texts),
        limits=session.limits,
        timeouts_fail=suite.timeouts_fail,
        simulator=session.simulator_of(suite),
        options=options,
        allowance=Allowance(ledger, budget.max_calls, budget.max_cost) if budget.is_limited else None,
    )
    _check_no_secret(session, spec, suite)
    return spec


def _check_no_secret(session: RunSession, spec: RunSpec, suite: Suite) -> None:
    """Whoever can read Temporal's history can read all that is sent."""
    redactor, advice = session.runtime.redactor, "Write ${NAME} in its place, and set NAME on each worker"
    if has_typed_credential([[variant.config, variant.traces, variant.environment] for variant in suite.variants]):
        raise ConfigError(f"a credential is typed into the target, and would enter Temporal's history. {advice}")
    if redactor.knows(encode(spec)):
        raise ConfigError(
            f"the suite holds the value of a secret setting, which would enter Temporal's history. {advice}"
        )
    if case := next((case for case in suite.cases if redactor.knows(encode(case))), None):
        raise ConfigError(
            f"the case {case.id!r} holds the value of a secret setting, which would enter Temporal's history"
        )
