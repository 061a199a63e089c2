"""Applies a suite's checks as they are now to the replies of a stored run. The agent is not called."""

from __future__ import annotations

from contextlib import closing
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.core.case import Case, Scene
from qalab.core.errors import Cause, ConfigError
from qalab.core.protocols import Reach, Restorable, Target
from qalab.core.suite import NO_LAB, Run, Suite
from qalab.core.transcript import Ending, Exchange
from qalab.models.registry import NONE
from qalab.reports.lookup import find_result
from qalab.reports.result import Result
from qalab.runner.trials import plan
from qalab.runs.code import code_of
from qalab.runs.early_stop import shuffled
from qalab.runs.execute import OF_A_SUITE, RunPlan, play_and_report
from qalab.runs.named_limits import check_named_limits
from qalab.runs.requirements import requirements_of
from qalab.runs.resume import jobs_left, match
from qalab.runs.selection import narrowed, recall_choice, remember_choice
from qalab.runs.session import Invocation, open_run
from qalab.runtime.artifacts import keep_states
from qalab.store.database import Store
from qalab.suites.loader import load_suite
from qalab.suites.spool import Spool
from qalab.targets.recorded import RecordedTarget


class AbsentAgent(Restorable):
    """Stands where the agent was, for the turns that the stored run never had."""

    reach = Reach()

    def converse(self, scene: Scene) -> AbsentAgent:
        return self

    def restore(self, exchanges: object) -> None:
        """There is no state to bring back."""

    async def send(self, text: str) -> Exchange:
        return Exchange(text, ending=Ending(Cause.NOT_RUN, "the stored run has no reply to this input"))


async def regrade(invocation: Invocation, reference: str, suite_file: Path | None) -> Result:
    earlier = find_result(invocation.home, reference)
    run = earlier.run
    if run.lab in ("calibrate", "mutate"):
        raise ConfigError(f"the run {run.id} measures checks, not an agent. Run qalab {run.lab} again instead")
    if run.lab == "scan":
        raise ConfigError(f"the run {run.id} is a scan. Scan its files again, with the checks as they are now")
    source = suite_file or invocation.suite_file_of(run)
    if source and not suite_file and not source.is_file():
        raise ConfigError(f"the run's suite is no longer at {run.source}. Name it with --suite FILE")
    with closing(Store(earlier.home)) as stored:
        suite = load_suite(source) if source else _as_stored(run, stored)
        ids = recall_choice(stored, run)
        if ids is None and run.is_partial:  # A result file does not hold the filters.
            ids = {card.case for card in earlier.scorecards()}
        if ids is not None:
            suite = narrowed(suite, ids)
        is_recorded = capabilities_of(suite.variants[0]).is_recorded
        repeats = 1 if is_recorded else 1 + max((card.repeat for _, card, _ in stored.definitions(run.id)), default=0)
        # What comparisons of state leave out is a part of the checks, and so is the suite's as it is now.
        variants = tuple(replace(each, environment=suite.variants[0].environment) for each in run.variants)
        suite = suite if is_recorded else replace(suite, variants=variants, repeat=repeats)
        # Replies that were watched as they came keep to the test that allows for it.
        suite, sample = shuffled(suite) if run.sample and not is_recorded else (suite, None)
        lab, flags = (NO_LAB, OF_A_SUITE) if source else (run.lab, run.traits)
        flags = flags.as_replay if run.traits.is_replay else flags
        async with open_run(
            invocation, lab, source, suite.limits, flags, replies_of=run.replies_of or run.id
        ) as session:
            await check_named_limits(session, suite)
            if earlier.home != invocation.home.absolute():
                keep_states(invocation.home, earlier.first_states())
            target: Target = RecordedTarget(session.runtime) if is_recorded else AbsentAgent()
            jobs, count = plan(suite), suite.trial_count
            if not is_recorded:
                resumed = match(suite, stored, run.id, session.runtime.redactor, retry=False, regrade=True)
                if not resumed.replies:
                    raise ConfigError(f"the run {run.id} has no reply to any of the suite's cases", source)
                jobs = jobs_left(suite, resumed, stored, run.id, session.runtime.redactor, as_they_are=True)
                if run.status == "decided":
                    count = max(resumed.replies) + 1
                    jobs = takewhile(lambda job: job.position < count, jobs)
            session.runtime.note(f"These are the replies of the run {run.id}, graded again. The agent was not called.")
            remember_choice(session.store, session.run_id, ids)
            targets = {variant.name: target for variant in suite.variants}
            work = RunPlan(
                suite, requirements_of(suite.cases), jobs, count, ids is not None, session.baseline(suite), sample
            )
            code = replace(code_of(session, suite, work.needs), agent=run.code.agent if run.code else {})
            await play_and_report(session, replace(work, code=code), targets)
    return session.result()


def _as_stored(run: Run, stored: Store) -> Suite:
    """A run with no suite file, such as a probe's, is graded by the checks that it stored."""
    cases: dict[str, Case] = {case.id: case for position, _, case in stored.definitions(run.id) if position >= 0}
    return Suite(run.suite, run.variants, Spool(cases.values()), Path(), run.gate, judge=run.judge or NONE)
