"""In a calibration the checks are on trial: a trial passes when they agree with its label."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.runner.trials import Job, Runner

GOOD, BAD, PAIRS = "good_replies", "bad_replies", "pairs"
SPLIT = "split_decision"
_MISTAKES = {GOOD: "failed_good_reply", BAD: "passed_bad_reply", PAIRS: "chose_worse_reply"}


def against_label(label: str, verdicts: Sequence[Verdict]) -> Verdict:
    """The verdicts are taken together, as in a trial: one fail catches a bad reply."""
    outcome = Outcome.worst(verdict.outcome for verdict in verdicts)
    deciding = [verdict for verdict in verdicts if verdict.outcome is outcome]
    first, reason = deciding[0], "; ".join(f"{verdict.check}: {verdict.reason}" for verdict in deciding)
    evidence = tuple(citation for verdict in deciding for citation in verdict.evidence)
    verdict = Verdict("agrees_with_label", None, outcome, None, reason, None, first.cause, evidence, None, first.parts)
    if outcome is Outcome.INCONCLUSIVE:
        # Both answers of a split were seen, and one of them is wrong.
        is_split = label == PAIRS and first.parts
        return replace(verdict, outcome=Outcome.FAIL, failure_mode=SPLIT, cause=None) if is_split else verdict
    agrees = (outcome is Outcome.PASS) == (label != BAD)
    labelled = {GOOD: "good", BAD: "bad", PAIRS: "the better"}[label]
    return replace(
        verdict,
        outcome=Outcome.of(agrees),
        reason=f"labelled {labelled}, {'and' if agrees else 'but'} {outcome}ed by {reason}",
        failure_mode=None if agrees else _MISTAKES[label],
    )


class AgreementRunner(Runner, frozen=True):
    async def trial(self, job: Job) -> Trial:
        trial = await super().trial(job)
        return replace(trial, verdicts=(against_label(str(job.case.category), trial.verdicts),))
