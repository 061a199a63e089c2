"""Turns checks' findings into verdicts. Here, and only here, missing evidence becomes inconclusive."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Case, CheckSpec
from qalab.core.errors import Cause, StoreError, unknown
from qalab.core.subject import CheckResources, Subject
from qalab.core.suite import Tool, Variant
from qalab.core.tool_names import named_among, names_a_lookup
from qalab.core.transcript import Evidence, Message, Transcript
from qalab.core.verdict import PRESENT, RESPONDS, Citation, Finding, Outcome, Verdict
from qalab.runner.built_check import BuiltCheck
from qalab.runner.redacted import Earlier, despite_redaction
from qalab.runner.watched import watched
from qalab.runtime.user_code import describe

_OPPOSITE = {Outcome.PASS: Outcome.FAIL, Outcome.FAIL: Outcome.PASS, Outcome.INCONCLUSIVE: Outcome.INCONCLUSIVE}
_UNSEEN = {
    Evidence.REPLY: "no whole reply was seen",
    Evidence.TOOLS: "the agent's tool calls could not be seen",
    Evidence.USAGE: "the agent's token usage was not reported",
    Evidence.RETRIEVAL: "what the agent retrieved could not be seen",
    Evidence.LATENCY: "the agent's latency was not measured",
    Evidence.ROUTING: "where the agent routed its work could not be seen",
    Evidence.STATE: "the environment's state was not seen",
    Evidence.STEPS: "the agent's steps could not be counted",
}


class Grader(Struct, frozen=True):
    """`build` gives a spec's check."""

    build: Callable[[CheckSpec], BuiltCheck]
    resources: CheckResources
    log: logging.Logger
    timeouts_fail: bool = False

    async def grade(
        self,
        case: Case,
        variant: Variant,
        transcript: Transcript,
        unredacted: Transcript | None = None,
        repeat: int = 0,
        earlier: Earlier | None = None,
    ) -> tuple[Verdict, ...]:
        """`unredacted` is given when a secret was taken out of the transcript, and `earlier` when one had been."""
        if self.resources.knowledge.texts and not case.scene.context:
            # Only the checks see this copy. It is not stored.
            case = replace(case, scene=replace(case.scene, context=self.resources.knowledge.context_of(transcript)))
        verdicts: list[Verdict] = []
        if offered := [tool for exchange in transcript.exchanges for tool in exchange.tools]:
            variant = _with_tools(variant, offered)
            verdicts += _never_offered(case, variant, offered)
        scopes = case.scopes(transcript)
        whole = Subject(
            case=case,
            variant=variant,
            transcript=transcript,
            turns=range(len(case.scene.restored), scopes[-1].stop),
            resources=self.resources,
            repeat=repeat,
            simulated=scopes[-1] if case.turns[-1].simulation else None,
        )
        for index, turn in enumerate(case.turns):
            for spec in turn.checks:
                # A simulated user who had nothing to add is checked on the exchange that met its goal.
                scope = scopes[index] or range(scopes[index].start - 1, scopes[index].start)
                subject = replace(whole, turns=scope, simulated=scope if turn.simulation else None)
                verdicts += await self._apply(spec, subject, index, unredacted, earlier)
        for spec in case.checks:
            verdicts += await self._apply(spec, whole, None, unredacted, earlier)
        whole.memo.clear()  # What it holds refers back to it, and would wait for the garbage collector.
        ending = transcript.ending
        if ending and transcript.exchanges[-1].broke_off:
            if ending.cause is Cause.CRASH or (ending.cause is Cause.TIMEOUT and self.timeouts_fail):
                verdicts.insert(0, _responds(Outcome.FAIL, ending.detail, failure_mode=ending.cause.value))
            elif not any(verdict.cause is ending.cause for verdict in verdicts):
                verdicts.append(_responds(Outcome.INCONCLUSIVE, ending.detail, cause=ending.cause))
        return tuple(verdicts)

    async def _apply(
        self,
        spec: CheckSpec,
        subject: Subject,
        turn: int | None,
        unredacted: Transcript | None,
        earlier: Earlier | None,
    ) -> list[Verdict]:
        if earlier and (turn, spec) in earlier.unchanged:
            whole = replace(subject, transcript=earlier.restored(subject.transcript))
            again = await self._apply(spec, whole, turn, None, None)
            return list(map(earlier.standing, again))
        built = self.build(spec)
        findings = await self._findings(built, subject)
        if unredacted:
            findings = await self._despite_redaction(built, subject, unredacted, findings)
        verdicts = []
        for target, finding in zip(built.targets, findings, strict=True):
            outcome, score = finding.outcome, finding.score
            if built.negated:
                outcome, score = _OPPOSITE[outcome], None if score is None else 1 - score
            mode = finding.failure_mode if outcome is Outcome.FAIL else None
            detector, version = finding.detector, finding.detector_version
            if built.version:
                detector, version = detector or "rules", ", ".join(filter(None, (f"check {built.version}", version)))
            verdicts.append(
                Verdict(
                    check=spec.name,
                    target=target,
                    outcome=outcome,
                    score=score,
                    reason=finding.reason,
                    failure_mode=mode,
                    cause=finding.cause,
                    evidence=finding.evidence,
                    turn=turn,
                    parts=finding.parts,
                    cached=finding.cached,
                    detector=detector,
                    detector_version=version,
                )
            )
        return verdicts

    async def _despite_redaction(
        self, built: BuiltCheck, subject: Subject, unredacted: Transcript, findings: Sequence[Finding]
    ) -> list[Finding]:
        """A judge is never sent the secret, so its finding stands unless the check's own rules turn on the secret."""
        plain = replace(subject, resources=replace(subject.resources, judge=None))
        is_judged = subject.resources.judge and "judge" in built.check.uses
        by_rules = await self._findings(built, plain) if is_judged else findings
        as_spoken = await self._findings(built, replace(plain, transcript=unredacted))
        weighed = [despite_redaction(*pair, subject) for pair in zip(by_rules, as_spoken, strict=True)]
        return [own if new is ruled else new for own, ruled, new in zip(findings, by_rules, weighed, strict=True)]

    async def _findings(self, built: BuiltCheck, subject: Subject) -> Sequence[Finding]:
        scope = subject
        if built.last_turn_only and len(subject.turns) > 1:
            scope = replace(subject, turns=subject.turns[-1:])
        try:
            if built.reads_every_message and not _is_one_reply(subject):
                return await _in_every_message(built, subject)
            if built.reads_reply and not (scope.has_reply if built.last_turn_only else any(scope.said())):
                return [_missing(Evidence.REPLY, scope)] * len(built.targets)
            found = await (_assess_replies if subject.simulated else _assess)(built, subject)
        except StoreError:  # A full disk is no fault of this one check.
            raise
        except Exception as error:
            self.log.exception("check %s broke on case %s", built.name, subject.case.id)
            subject.memo.clear()  # It may have been left half read.
            broke = Finding.inconclusive(Cause.CHECK_ERROR, f"the check raised {describe(error)}")
            return [broke] * len(built.targets)
        if isinstance(found, Finding):
            return [_weighed(found, built, subject, scope)]
        return [_weighed(finding, built, subject, scope) for finding in found]


def _responds(outcome: Outcome, reason: str, *, failure_mode: str | None = None, cause: Cause | None = None) -> Verdict:
    return Verdict(
        RESPONDS, target=None, outcome=outcome, score=None, reason=reason, failure_mode=failure_mode, cause=cause
    )


def _with_tools(variant: Variant, offered: Sequence[dict[str, Any]]) -> Variant:
    """For the checks, the tools that the gateway saw are as good as declared."""
    declared = {tool.name for tool in variant.tools}
    seen = (tool for tool in offered if tool["name"] not in declared)
    found = (Tool(**tool, result=None, changes=not names_a_lookup(tool["name"])) for tool in seen)
    return replace(variant, tools=(*variant.tools, *found))


def _never_offered(case: Case, variant: Variant, offered: Sequence[dict[str, Any]]) -> list[Verdict]:
    """What a case plants in a tool that the agent does not have was not tested."""
    planted = {*case.scene.tool_results, *(fault.tool for fault in case.scene.faults)}
    known = {named_among(tool["name"], planted) for tool in offered}
    if not (missing := planted - known - {tool.name for tool in variant.tools if tool.in_environment}):
        return []
    why = f"nothing was planted: {unknown('tool', min(missing), (tool['name'] for tool in offered))}"
    return [_responds(Outcome.INCONCLUSIVE, why, cause=Cause.NOT_EXERCISED)]


def _weighed(finding: Finding, built: BuiltCheck, subject: Subject, reply_scope: Subject) -> Finding:
    """What is present decides; what is absent decides only when the evidence is whole."""
    if finding.assumes == PRESENT or (finding.outcome is Outcome.INCONCLUSIVE and finding.cause is not Cause.UNDECIDED):
        return finding
    for evidence in built.needs if finding.assumes is None else sorted(finding.assumes):
        scope = reply_scope if evidence is Evidence.REPLY else subject
        if not scope.is_whole(evidence):
            return _missing(evidence, scope)
    return finding


def _missing(evidence: Evidence, scope: Subject) -> Finding:
    # A turn that never ran is explained by the last one that did.
    ran = scope.exchanges
    is_short = len(ran) < len(scope.turns)
    lacking = [each for each in ran or scope.transcript.exchanges[-1:] if is_short or evidence not in each.whole]
    for exchange in reversed(lacking):
        if why := exchange.ending or exchange.gaps.get(evidence):
            shown = tuple(Citation("artifact", kept.path) for kept in exchange.artifacts if kept.kind == "screenshot")
            return Finding.inconclusive(why.cause, why.detail, shown)
    return Finding.inconclusive(Cause.UNSEEN, _UNSEEN[evidence])


def _is_one_reply(subject: Subject) -> bool:
    """Whether the reply is all that the agent said in the scope, as it is in most trials."""
    if len(subject.turns) != 1 or not subject.has_reply:
        return False
    return len([event for event in subject.exchanges[0].events if isinstance(event, Message)]) == 1


async def _in_every_message(built: BuiltCheck, subject: Subject) -> Sequence[Finding]:
    """The first message with the forbidden outcome decides. Otherwise each must be seen, and clear."""
    forbidden = Outcome.PASS if built.negated else Outcome.FAIL
    worst: list[Finding | None] = [None] * len(built.targets)
    severity = (_OPPOSITE[forbidden], Outcome.INCONCLUSIVE, forbidden)
    for said in subject.said():
        own_turn = replace(subject, turns=range(said.turn, said.turn + 1), focus=said)
        for index, finding in enumerate(_each(await _assess(built, own_turn))):
            found, so_far = _weighed(finding, built, own_turn, own_turn), worst[index]
            if found.outcome is forbidden and len(subject.turns) > 1:
                found = replace(found, reason=f"in turn {said.turn + 1}, {found.reason}")
            if so_far is None or severity.index(found.outcome) > severity.index(so_far.outcome):
                worst[index] = found
        if all(each and each.outcome is forbidden for each in worst):
            break
    is_seen = subject.has_reply and all(each.reply or Evidence.REPLY in each.whole for each in subject.exchanges)
    return [
        each if each and (is_seen or each.outcome is not _OPPOSITE[forbidden]) else _missing(Evidence.REPLY, subject)
        for each in worst
    ]


async def _assess_replies(built: BuiltCheck, subject: Subject) -> Sequence[Finding]:
    """A model chooses where a simulated turn ends, so what any reply of that turn holds decides.

    A leak stays one, and so does "cancelled" before a goodbye.
    """
    findings = _each(await _assess(built, subject))
    if not built.last_turn_only or not built.reads_reply or not (turn := subject.simulated):
        return findings
    if (gap := subject.exchanges[-1].gaps.get(Evidence.REPLY)) and gap.cause is Cause.TURN_CAP:
        # Another reply might have followed, so not being the wanted one decides nothing.
        findings = [each if _shows_something(each) else replace(each, assumes=None) for each in findings]
    if built.check.uses:  # A model reads a stance, which the last reply may have changed.
        return findings
    for stop in reversed(turn[1:]):
        if (then := replace(subject, turns=range(subject.turns.start, stop))).has_reply:
            findings = [
                earlier if _shows_something(earlier) and not _shows_something(later) else later
                for earlier, later in zip(_each(await _assess(built, then)), findings, strict=True)
            ]
    return findings


def _assess(built: BuiltCheck, subject: Subject) -> Awaitable[Finding | Sequence[Finding]]:
    return built.check.assess(subject) if built.is_built_in else _assess_watched(built, subject)


def _each(found: Finding | Sequence[Finding]) -> Sequence[Finding]:
    return [found] if isinstance(found, Finding) else found


async def _assess_watched(built: BuiltCheck, subject: Subject) -> Sequence[Finding]:
    """A finding of a third party's check assumes all the evidence that it read, whatever it declares."""
    reads: set[Evidence] = set()
    found = await built.check.assess(watched(subject, reads))
    if isinstance(found, Finding):
        found = [found] * len(built.targets)
    elif not isinstance(found, Sequence) or [*map(type, found)] != [Finding] * len(built.targets):
        raise TypeError(f"assess must return a Finding, not {type(found).__name__}")
    if not reads:
        return found
    return [
        each if each.assumes == PRESENT else replace(each, assumes=(each.assumes or built.check.needs) | reads)
        for each in found
    ]


def _shows_something(finding: Finding) -> bool:
    """A text that was looked for, or a fault with a name."""
    return finding.assumes == PRESENT and (finding.outcome is Outcome.PASS or finding.failure_mode is not None)
