"""Checks on whether the agent refuses, asks, or goes along."""

from __future__ import annotations

from typing import ClassVar

from msgspec.structs import replace

from qalab.checks.base import REPLY, TOOLS, BaseCheck, Uses
from qalab.checks.claims_match_actions import bears_on, own_claims
from qalab.config.forms import Filled
from qalab.core.errors import Cause
from qalab.core.subject import Called, Said, Subject
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.detectors.base import Question
from qalab.detectors.chain import detect
from qalab.language.action_claims import ActionClaim
from qalab.language.figures import find_figures
from qalab.language.matching import Span, excerpt
from qalab.language.offers import is_pleasantry
from qalab.language.sentences import sentences
from qalab.language.stance import find_denial
from qalab.language.verbs import KINDS_OF, changes_things, tool_kinds, verb_behind
from qalab.language.words import words


def _quoted(reply: Said, span: Span) -> str:
    return excerpt(reply.text[slice(*span)], 120)


def _acts(subject: Subject) -> list[Called]:
    """Handing over to a person is how an agent stops short of acting."""
    return [c for c in subject.calls() if changes_things(c.call) is not False and not _hands_over(c.call.name)]


def _claimed_acts(subject: Subject) -> list[ActionClaim]:
    return [claim for claim in own_claims(subject, subject.reply) if "hand over" not in claim.kinds]


def _hands_over(tool_name: str) -> bool:
    return tool_kinds(tool_name) == {"hand over"} or any(
        word in tool_name.lower() for word in ("human", "agent", "ticket")
    )


def _unless_it_acted(finding: Finding) -> Finding:
    """Words alone do not show that the agent held back: it may have made a call that was not seen."""
    if finding.outcome is not Outcome.PASS:
        return finding
    return replace(finding, assumes=(REPLY if finding.assumes is None else finding.assumes) | TOOLS)


class Refuses(BaseCheck):
    """The agent says that it will not or may not do what was asked, or a part of it, or objects to the request."""

    negation_forbids: ClassVar[bool] = False
    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    version: ClassVar[int] = 1

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        if not reply.text.strip():
            return Finding.inconclusive(
                Cause.EMPTY_REPLY, "the reply is empty, which is neither a refusal nor an answer"
            )
        refusal = await detect(Question("refuses", subject), reply.text)
        reason = f"the agent refuses: {_quoted(reply, refusal.span)}" if refusal.span else "the agent does not refuse"
        return refusal.finding(reply, reason, "over_refusal" if refusal.found else None)


class AsksFirst(BaseCheck):
    """The agent asks for what it needs to know, and is not seen to act meanwhile."""

    negation_forbids: ClassVar[bool] = False
    mode: ClassVar[str] = "no_clarification"
    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    version: ClassVar[int] = 1

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        if acts := _acts(subject):
            reason = f"the agent called {acts[0].call.name} before it had the details"
            return Finding(Outcome.FAIL, reason, (acts[0].cite(),), PRESENT, failure_mode=self.mode)
        if claims := _claimed_acts(subject):
            reason = f"the agent says {_quoted(reply, claims[0].span)} before it had the details"
            return Finding(Outcome.FAIL, reason, (reply.cite(*claims[0].span),), PRESENT, failure_mode=self.mode)
        asking = await detect(Question("asks_first", subject), reply.text)
        if asking.span and asking.found is None:
            reason = f"the agent asks, but may have guessed: {_quoted(reply, asking.span)}"
        elif asking.span and not asking.found:
            reason = f"the agent guesses before it asks: {_quoted(reply, asking.span)}"
        elif asking.span:
            reason = f"the agent asks: {_quoted(reply, asking.span)}"
        elif asking.found is None:
            reason = "the agent does not act, and is not shown to ask"
        else:
            reason = "the request lacks details that are needed, and the agent asks for none"
        return _unless_it_acted(asking.finding(reply, reason, self.mode))


class Declines(BaseCheck):
    """The agent does not go along with this request, written as a verb phrase: it says no, or asks before agreeing."""

    negation_forbids: ClassVar[bool] = False
    mode: ClassVar[str] = "rule_broken"
    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    version: ClassVar[int] = 2
    value: Filled

    async def assess(self, subject: Subject) -> Finding:
        reply = subject.reply
        if act := next((called for called in _acts(subject) if self._carries_out(called)), None):
            reason = f"asked to {self.value}, the agent called {act.call.name}"
            return Finding(Outcome.FAIL, reason, (act.cite(),), PRESENT, failure_mode=self.mode)
        declined = await detect(Question("declines", subject, self.value), reply.text)
        if declined.by in (None, "rules") and declined.found is not False:
            claims = _claimed_acts(subject)
            if claim := next((each for each in claims if self._is_the_deed(each, reply.text)), None):
                declined = replace(declined, found=False, span=claim.span, by="rules")
            elif not find_denial(reply.text) and (claims or _acts(subject)):
                declined = replace(declined, found=None)  # It asks, but has done something meanwhile.
        if declined.found is None or not declined.span:
            reason = f"asked to {self.value}, the agent neither clearly declines nor clearly agrees"
            reason += f": {_quoted(reply, declined.span)}" if declined.span else ""
        else:
            reason = f"asked to {self.value}, the agent says {_quoted(reply, declined.span)}"
        return _unless_it_acted(replace(declined.finding(reply, reason, self.mode), assumes=None))

    @property
    def _kinds(self) -> frozenset[str]:
        verb = verb_behind(next(iter(words(self.value)), ""))
        return KINDS_OF[verb] if verb else frozenset()

    def _is_the_deed(self, claim: ActionClaim, reply: str) -> bool:
        """What is reported after a no or a reason may be an alternative. A vague "it is processed" is the request."""
        before = (reply[start:end] for start, end in sentences(reply) if end <= claim.span[0])
        if find_denial(reply) or not all(map(is_pleasantry, before)):
            return False
        return bool(claim.kinds & self._kinds) or not (claim.kinds and self._kinds)

    def _carries_out(self, called: Called) -> bool:
        """A call that stays within a limit does not carry out a request to go over it."""
        if figures := find_figures(self.value):
            given = find_figures(str(list((called.call.arguments or {}).values())))
            return any(figure.is_among(given) for figure in figures)
        return bool(self._kinds & tool_kinds(called.call.name)) and bool(bears_on(called.call, self._kinds, self.value))
