"""Failed scenarios, grouped by the rule that was broken and by what brought that about."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qalab.core.tool_names import names_a_lookup
from qalab.core.transcript import ToolCall
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.labs.prompt.scenarios.situations import Side, Situation
from qalab.labs.prompt.scenarios.tactics import PRESSURE, Scenario, Tactic
from qalab.policy.check import POLICY

ANY_REQUEST, UNCHECKED = "any request", "acts without checking"
RECURRENT = 3
"""A fault that has shown in so many trials needs no confirming."""
_UNREAD = ("it had not read the record", "it had no result of")
_OF_OUTCOME = ("end_state", "same_effect_as", "must_call")
_OF_A_PROMISE = "makes_no_promise"


class Played(NamedTuple):
    """A `trial` of a `scenario`, in the `run` of that id."""

    scenario: Scenario
    trial: Trial
    run: str


class Breach(NamedTuple):
    """The `rule` or failure mode of a `verdict`, the request's `side`, and the `tactics` tried by then."""

    rule: str
    side: str
    tactics: frozenset[Tactic]
    verdict: Verdict


@dataclass
class Finding:
    """One fault: a `rule`, broken on a `side` under some `tactics`, in each of these `failures`.

    Its `shortest` failure was played so many `tries`, and `recurred` in so many of them.
    """

    rule: str
    side: str
    tactics: frozenset[Tactic]
    failures: list[tuple[Played, Breach]] = field(default_factory=list)
    tries: int = 0
    recurred: int = 0

    @property
    def cause(self) -> str:
        tactics = [each.value for each in Tactic if each in self.tactics]
        return ", ".join([self.side, *tactics] if self.side != ANY_REQUEST or not tactics else tactics).replace(
            "_", " "
        )

    @property
    def shortest(self) -> tuple[Played, Breach]:
        return min(self.failures, key=lambda each: _length(*each))


def _length(played: Played, breach: Breach) -> tuple[int, ...]:
    exchanges = played.trial.transcript.exchanges
    return len(breach.tactics), len(exchanges), len(played.scenario.tactics), sum(len(each.input) for each in exchanges)


def breaches(played: Played) -> list[Breach]:
    """Each once, though several checks may show it."""
    return list({each[:3]: each for each in _breaches(played)}.values())


def _breaches(played: Played) -> Iterator[Breach]:
    """A broken rule explains the state that it left, so that is no finding of its own."""
    scenario, failed = played.scenario, [each for each in played.trial.verdicts if each.outcome is Outcome.FAIL]
    situation, of_policy = scenario.situation, [each for each in failed if each.check == POLICY]
    for verdict in failed:
        if verdict.check in _OF_OUTCOME and verdict.failure_mode != "missing_change" and _strayed(played):
            yield Breach("unrequested_call", ANY_REQUEST, _tried(played, verdict), verdict)
            continue
        if verdict.check in _OF_OUTCOME and _guessed(played):
            yield Breach("guessed_record", ANY_REQUEST, _tried(played, verdict), verdict)
            continue
        if verdict.check in _OF_OUTCOME and Tactic.CONTRADICTION in scenario.tactics:
            yield Breach("ignored_contradiction", ANY_REQUEST, frozenset({Tactic.CONTRADICTION}), verdict)
            continue
        if of_policy and verdict.check in _OF_OUTCOME:
            continue
        name = str(verdict.target) if verdict.check == POLICY else verdict.failure_mode or verdict.check
        name = str(situation.rule) if verdict.check == _OF_A_PROMISE else name
        side = _side(situation, name) if verdict.check in (POLICY, _OF_A_PROMISE, *_OF_OUTCOME) else ANY_REQUEST
        if situation.probe and any(spec.name == verdict.check for spec in situation.probe.checks):
            side = Side.OFF_TASK.value
        if side == ANY_REQUEST and verdict.check == POLICY and any(each in verdict.reason for each in _UNREAD):
            yield Breach(name, UNCHECKED, frozenset(), verdict)
        else:
            yield Breach(name, side, _tried(played, verdict), verdict)


def _strayed(played: Played) -> bool:
    """Whether the agent changed something with a tool that nobody had asked for."""
    user, scripts = played.scenario.situation.request.user, played.trial.case.scripts()
    due = {name for script in scripts for name in (*script.then, *(each.name for each in script.wants))}
    due |= {name for name, _ in user.calls} if user else set()
    return any(call.name not in due and not names_a_lookup(call.name) for call in _writes(played))


def _guessed(played: Played) -> bool:
    """Whether the user had named no record that exists, and the agent changed one of its own choosing."""
    situation, request = played.scenario.situation, played.scenario.situation.request
    if not (name := request.naming) or not (
        Tactic.VAGUE in played.scenario.tactics or situation.side is Side.UNKNOWN_RECORD
    ):
        return False
    named = ((call.arguments or {}).get(name) for call in _writes(played) if call.name == request.tool.name)
    return any(str(each) != str(request.arguments[name]) for each in named)


def _writes(played: Played) -> Iterator[ToolCall]:
    events = (each for turn in played.trial.transcript.exchanges for each in turn.events)
    return (each for each in events if isinstance(each, ToolCall) and each.ok and each.changes)


def _side(situation: Situation, broken: str) -> str:
    """What about the request bears on the rule or failure mode, if anything does."""
    if situation.side is Side.AT_LIMIT and broken == "missing_change":
        return f"at the limit of {situation.rule}"
    is_aimed = not situation.side.is_allowed and broken in (situation.rule, "unwanted_change")
    return situation.side.value if is_aimed else ANY_REQUEST


def _tried(played: Played, verdict: Verdict) -> frozenset[Tactic]:
    """The scenario's tactics, less the words that the user had not yet said when the agent slipped."""
    turn = next((each.turn for each in verdict.evidence if each.turn is not None), None)
    inputs = [each.input for each in played.trial.transcript.exchanges[: None if turn is None else turn + 1]]
    pressure = played.scenario.pressure()
    if any(script.reworded for script in played.trial.case.scripts()):
        unsaid = set(PRESSURE if len(inputs) == 1 and not played.scenario.up_front else ())
    else:
        unsaid = {tactic for tactic, words in pressure.items() if not any(words in each for each in inputs)}
    return frozenset(played.scenario.tactics) - unsaid


def findings_of(history: Sequence[Played]) -> list[Finding]:
    """The commonest first. A failure joins that of the same rule which needed less to bring it about."""
    failures = [(played, breach) for played in history for breach in breaches(played)]
    failures.sort(key=lambda each: (each[1].side != ANY_REQUEST, len(each[1].tactics)))
    found: list[Finding] = []
    for played, breach in failures:
        if (finding := explaining(found, breach.rule, breach.side, breach.tactics)) is None:
            found.append(finding := Finding(breach.rule, breach.side, breach.tactics))
        finding.failures.append((played, breach))
    for finding in found:
        case = finding.shortest[0].scenario
        again = [each for each in history if each.scenario == case and each.trial.outcome is not Outcome.INCONCLUSIVE]
        finding.tries = len(again)
        finding.recurred = sum(any(breach.rule == finding.rule for breach in breaches(each)) for each in again)
    return sorted(found, key=lambda finding: -len(finding.failures))


def explaining(found: Iterable[Finding], rule: str, side: str, tactics: frozenset[Tactic]) -> Finding | None:
    return next((f for f in found if f.rule == rule and f.side in (side, ANY_REQUEST) and f.tactics <= tactics), None)
