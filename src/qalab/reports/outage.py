"""Tells an outage from the agent's own results, and gives a run's headline."""

from __future__ import annotations

from msgspec import Struct

from qalab.config import plugins
from qalab.config.capabilities import capabilities_of
from qalab.core.errors import Cause
from qalab.core.plurals import plural
from qalab.core.section import Conclusion
from qalab.core.verdict import Outcome
from qalab.reports.result import Result
from qalab.reports.wording import FEW_INCONCLUSIVE

_WHAT_HAPPENED: dict[str, str] = {
    Cause.UNREACHABLE: "{agent} could not be reached",
    Cause.TIMEOUT: "{agent} did not answer in time",
    Cause.PROVIDER_ERROR: "{agent}'s server failed",
    Cause.EMPTY_REPLY: "{agent} sent empty replies",
    Cause.MALFORMED_REPLY: "{agent}'s replies could not be read",
    Cause.BAD_REQUEST: "{agent}'s server rejected the requests",
    Cause.RATE_LIMITED: "{agent}'s server refused further calls",
    Cause.QUOTA_SPENT: "the provider's quota ran out",
    Cause.BAD_KEY: "the API key is missing or was refused",
    Cause.WORKER_LOST: "a worker was lost",
    Cause.JUDGE_UNAVAILABLE: "the judge gave no answer",
}
INCOMPLETE = "Incomplete"


class Outage(Struct, frozen=True):
    """A fault of a provider, which left so many `trials` without a verdict. `account` says so in a sentence.

    One that `is_grave` left so many that the run does not speak for the agent. `party` is who was
    called, "agent" or "model". `example` is one fault's own words.
    """

    cause: str
    party: str
    trials: int
    account: str
    is_grave: bool
    example: str


def outage_of(result: Result) -> Outage | None:
    run, summary, agent = result.run, result.summary, capabilities_of(result.run.variants[0])
    # A fault that a recording holds is over, and no retry can mend it.
    known = {Cause.JUDGE_UNAVAILABLE} if agent.is_recorded else _WHAT_HAPPENED
    if not (causes := {cause: count for cause, count in summary.causes.items() if cause in known}):
        return None
    # The calls that a stopped run never sent were lost to the same fault.
    unsent = summary.causes.get(Cause.NOT_RUN, 0) if run.stop else 0
    trials, cause = min(sum(causes.values()) + unsent, summary.inconclusive), next(iter(causes))
    # A lab's own stand-in for a target, such as the test generator, is no agent: all that it calls is a model.
    has_agent = run.traits.blames_agent or run.variants[0].kind in plugins.names("target")
    party = "agent" if has_agent and (agent.is_live or agent.is_recorded) else "model"
    what = _WHAT_HAPPENED[cause].format(agent=f"the {party}")
    account = f"{what}, which left {trials:,} of {plural(summary.trials, 'trial')} without a verdict"
    return Outage(
        cause=cause,
        party=party,
        trials=trials,
        account=account,
        is_grave=trials > FEW_INCONCLUSIVE * summary.trials or not summary.pass_rate,
        example=next(
            (each.reason for card in result.scorecards() for each in card.verdicts if each.cause == cause), ""
        ),
    )


def headline(result: Result) -> Conclusion:
    """A gate fails only where nothing that is missing could save it, so that alone outranks an outage."""
    run, summary, found = result.run, result.summary, result.conclusion
    has_failed = any(ruling.outcome is Outcome.FAIL for ruling in result.gate)
    if not has_failed and not (found and found.outcome is Outcome.PASS):
        if (outage := outage_of(result)) and outage.is_grave:
            return Conclusion(INCOMPLETE, Outcome.INCONCLUSIVE, f"{outage.account}. The test is incomplete.")
        if run.status in ("interrupted", "running"):
            done = f"after {summary.trials:,} of {plural(run.planned, 'trial')}"
            return Conclusion(INCOMPLETE, Outcome.INCONCLUSIVE, f"the run broke off {done}.")
    return found or Conclusion(result.outcome.capitalize(), result.outcome, "")
