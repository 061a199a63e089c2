"""Takes a suite from its cases to its result: the filters, what an earlier run leaves to do, and then the rest."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.protocols import SimulatedUser, Target
from qalab.core.suite import Suite
from qalab.labs.bench import Bench
from qalab.labs.carrying import Carried, jobs_left, match
from qalab.labs.playing import Work, play
from qalab.labs.sampling import shuffled
from qalab.labs.selection import chosen_ids, narrowed, remember_choice
from qalab.labs.survey import Survey, survey
from qalab.models.metered import open_metered
from qalab.reports.result import Result
from qalab.runtime.plugins import require_extra
from qalab.suites.golden import RUBRIC

if TYPE_CHECKING:
    from qalab.reports.estimate import Estimate


async def execute(bench: Bench, suite: Suite, targets: Mapping[str, Target]) -> None:
    work, ids, carried = _prepare(bench, suite)
    if address := bench.options.temporal:
        require_extra("temporal", "temporalio", "--temporal")
        from qalab.labs.remote.caller import remote_player

        work = replace(work, player=await remote_player(bench, work, address))
    elif work.needs.simulates:
        work = replace(work, user=await open_simulator(bench, suite))
    if bench.continued:
        bench.store.rearrange(bench.run_id, carried.final, carried.heard)
        carried.heard = {position: position for position in carried.heard}
    if ids or bench.continued:
        remember_choice(bench.store, bench.run_id, ids)
    await play_and_report(bench, work, targets)


async def play_and_report(bench: Bench, work: Work, targets: Mapping[str, Target]) -> None:
    await play(bench, work, targets)
    if RUBRIC in work.needs.checks:
        from qalab.labs.rag_report import rag_section

        bench.report(rag_section(Result(bench.home, bench.run_id)))


async def open_simulator(bench: Bench, suite: Suite) -> SimulatedUser:
    from qalab.models.structured import Structured
    from qalab.runner.simulator import ModelUser

    model = await open_metered(bench.simulator_of(suite), "simulator", bench.runtime, essential=True)
    return ModelUser(Structured(model, bench.runtime))


def rehearse(bench: Bench, suite: Suite, author: str | None = None) -> Estimate:
    from qalab.labs.estimate import estimate

    work = _prepare(bench, suite)[0]
    judge, exam = bench.judge_of(suite, work.needs), bench.examines_judge(suite)
    return estimate(work.suite, work.jobs, bench.runtime, bench.store, judge=judge, exam=exam, author=author)


def _prepare(bench: Bench, suite: Suite) -> tuple[Work, set[str] | None, Carried]:
    baseline, sample, suite = bench.baseline(suite), None, _with_its_repeats(bench, suite)
    if baseline and baseline.name == bench.run_id:
        raise ConfigError(f"the baseline is the run that is being continued ({bench.run_id}). Name another")
    if baseline and bench.options.only_failed:
        bench.runtime.note("These cases were chosen for failing, so luck alone can make them look better.")
    if (ids := chosen_ids(suite, bench.options, bench.store, bench.last)) is not None:
        whole, suite = len(suite.cases), narrowed(suite, ids)
        chosen = f"Only {len(suite.cases):,} of the suite's {whole:,} cases were chosen."
        bench.runtime.note(f"{chosen} The gate covers just those.")
    # A run that has been looked at along the way must keep to the test that allows for it.
    if bench.options.until_decided or (bench.continued and bench.continued.sample):
        suite, sample = shuffled(suite)
    for note in suite.notes:
        bench.runtime.note(note)
    needs = survey(suite.cases)
    carried = _carried(bench, suite, needs)
    jobs = jobs_left(suite, carried, bench.store, bench.run_id, as_they_are=False)
    return (
        Work(suite, needs, jobs, suite.trial_count - len(carried.final), ids is not None, baseline, sample),
        ids,
        carried,
    )


def _with_its_repeats(bench: Bench, suite: Suite) -> Suite:
    """A continued run may gain repeats, but never loses those that it had."""
    return replace(suite, repeat=max(suite.repeat, bench.continued.repeat)) if bench.continued else suite


def _carried(bench: Bench, suite: Suite, needs: Survey) -> Carried:
    runtime, earlier = bench.runtime, bench.continued
    if earlier is None:
        if bench.options.continues:
            runtime.say("There is no earlier run of this file to go on with, so this one starts from the beginning.")
        return Carried()
    if suite.variants[0].kind == "recorded":  # Its evidence is in the file, may have changed, and costs nothing.
        return Carried()
    if runtime.redactor.within(suite.variants) != earlier.variants:
        raise ConfigError(
            f"the agent's model, prompt, tools or address has changed since the run {earlier.id}. Start a new run"
        )
    retry, other_judge = bench.options.retry_inconclusive, bench.judge_of(suite, needs) != earlier.judge
    carried = match(suite, bench.store, earlier.id, runtime.redactor, retry=retry, regrade=other_judge)
    if not suite.variants[0].may_repeat and earlier.status in ("running", "interrupted"):
        runtime.note(
            "Conversations that were under way when the run broke off start again, so the agent may act twice."
        )
    kept, heard = len(carried.final), len(carried.heard)
    account = f"Continued: {plural(kept, 'trial')} kept, {heard:,} taken up from stored replies"
    dropped = f" Left out: {carried.dropped:,} of cases since changed or removed." if carried.dropped else ""
    runtime.note(f"{account}, {suite.trial_count - kept - heard:,} to run.{dropped}")
    return carried
