"""Runs a suite, damages what passed, and grades that with the same checks. A trial passes when one of them notices."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.case import Case
from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.knowledge import Knowledge
from qalab.core.plurals import plural
from qalab.core.section import Block, Paragraph, Section, Table
from qalab.core.suite import RunFlags
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.labs.rag.mutate.damage import TrialMutator
from qalab.reports.result import Result
from qalab.runner.trials import Job, Runner
from qalab.runs.execute import check_model_is_used, play, prepare_suite, run_loaded, whole_plan
from qalab.runs.session import Invocation, new_run_id, open_run
from qalab.runs.subrun import exploring_gate
from qalab.runtime.budget import Budget
from qalab.runtime.redaction import MASK
from qalab.suites.spool import Spool
from qalab.targets.recorded import RecordedTarget

MAX_LISTED = 1000
_DAMAGE = "damage"


class _MutationRunner(Runner, frozen=True):
    async def trial(self, job: Job) -> Trial:
        """The checks see the case as it was, among the damaged documents."""
        damage, grader = job.case.metadata[_DAMAGE], self.grader
        if damage["documents"]:
            knowledge = Knowledge({**grader.resources.knowledge.texts, **damage["documents"]})
            grader = replace(grader, resources=replace(grader.resources, knowledge=knowledge))
        runner = Runner(self.targets, grader, self.runtime)
        original = replace(job.case, id=damage["case"], min_score=damage["min_score"])
        trial = await runner.trial(replace(job, case=original))
        return replace(trial, case=job.case, verdicts=(_notices(job.case.category, damage["told"], trial),))


def _notices(kind: str | None, told: str, damaged: Trial) -> Verdict:
    if (outcome := damaged.outcome) is Outcome.PASS:
        return Verdict("notices", kind, Outcome.FAIL, None, f"{told}, and every check still passes", f"missed_{kind}")
    first = next(verdict for verdict in damaged.verdicts if verdict.outcome is outcome)
    found, reason = Outcome.PASS if outcome is Outcome.FAIL else outcome, f"{told}; {first.check}: {first.reason}"
    return Verdict("notices", kind, found, None, reason, cause=first.cause, evidence=first.evidence)


async def mutate(invocation: Invocation, path: Path, fail_under: float | None) -> Result:
    """The suite first runs as it is, under the same budget."""
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise ConfigError(f"fail-under is a rate from 0 to 1, not {fail_under:g}")
    budget = Budget(invocation.options.max_calls, invocation.options.max_cost)
    first = dataclasses.replace(invocation.with_options(baseline=None), run_id=new_run_id(), begun=[])
    suite = prepare_suite(path, invocation.options, invocation.settings)
    check_model_is_used(first, suite)
    sound = await run_loaded(first, path, suite, budget)
    # The checks are under test, not the agent, so one variant is enough.
    best = max(sound.variants, key=lambda each: each.summary.passed, default=None)
    variant = next(each for each in suite.variants if best is None or each.name == best.name)
    passing = (trial for trial in sound.trials(Outcome.PASS) if trial.variant == variant.name)
    cases = Spool(_damaged(passing, suite.knowledge))
    if not len(cases):
        invocation.progress.note("No trial passed with a reply to damage, so this is the report of the suite itself.")
        return sound
    gate = exploring_gate(fail_under)
    name, variant = f"damage to {suite.name}", replace(variant, traces=None)
    damaged = replace(suite, name=name, variants=(variant,), cases=cases, gate=gate, repeat=1)
    async with open_run(invocation, "mutate", path, suite.limits, RunFlags(has_trend=False), budget=budget) as session:
        summary, whose = (best.summary, f" of {best.name}") if best else (sound.summary, "")
        passed = f"{summary.passed:,} of {plural(summary.trials, 'trial')}{whose} passed in the run {sound.run.id}"
        session.runtime.note(f"{passed}. Here those are damaged, and a trial passes when a check notices.")
        session.runtime.note(
            "The agent was not called again: the calls and tokens shown are those of the damaged transcripts."
        )
        plan = whole_plan(session, damaged, _MutationRunner)
        jobs = (replace(job, stored_transcript=job.case.scene.recording) for job in plan.jobs)
        await play(session, replace(plan, jobs=jobs), {variant.name: RecordedTarget()})
        session.report(_section(Result(session.home, session.run_id), sound.run.id))
    return session.result()


def _damaged(trials: Iterable[Trial], knowledge: Knowledge) -> Iterator[Case]:
    seen = set()
    for trial in trials:
        case = trial.case
        # With a secret taken out, a trial may fail its checks before any damage is done.
        if case.id in seen or MASK in encode((case, trial.transcript)):
            continue
        seen.add(case.id)
        for kind, number, damage in TrialMutator(case, trial.transcript, knowledge).damage():
            about = {"case": case.id, "told": damage.told, "min_score": case.min_score, "documents": damage.documents}
            yield replace(
                case,
                id=f"{case.id}/{kind}-{number}",
                scene=replace(case.scene, context=damage.context or case.scene.context, recording=damage.transcript),
                category=kind,
                metadata=case.metadata | {_DAMAGE: about},
                repeat=None,
                min_score=None,  # Or the gate would hold the noticing to it.
            )


def _section(result: Result, source: str) -> Section:
    summary, advice = result.summary, packaged_yaml("qalab.labs.rag.mutate", "advice.yaml")
    missed = [
        (trial.case.metadata[_DAMAGE]["case"], trial.case.category or "", trial.case.metadata[_DAMAGE]["told"])
        for trial in islice(result.trials(Outcome.FAIL), MAX_LISTED)
    ]
    undecided = f" {plural(summary.inconclusive, 'other', 'are')} inconclusive." if summary.inconclusive else ""
    told = f"The suite noticed {plural(summary.passed, 'damaged trial')}, and missed {summary.failed:,}.{undecided}"
    blocks: list[Block] = [Paragraph(told, result.outcome)]
    if missed:
        blocks.append(Table(("case", "kind", "damage that was missed"), tuple(missed)))
        blocks += (Paragraph(f"{kind}: {advice[kind]}") for kind, counts in summary.categories.items() if counts.failed)
    data = {
        "source_run": source,
        "noticed": summary.passed,
        "missed": summary.failed,
        "inconclusive": summary.inconclusive,
        "unnoticed": [dict(zip(("case", "kind", "damage"), row, strict=True)) for row in missed],
    }
    return Section("mutation", "Damage", tuple(blocks), data)
