"""Checks on what the reply must and must not say, in whatever words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from qalab.checks.base import BaseCheck, Uses
from qalab.config.forms import Filled, Several
from qalab.core.subject import Subject
from qalab.core.verdict import Finding
from qalab.detectors.base import Detection, Question
from qalab.detectors.chain import detect
from qalab.language.factual_claims import prose
from qalab.language.matching import excerpt


def who_can_tell(subject: Subject) -> str:
    if subject.resources.entailer:
        return "A judge can tell"
    return "The entailment model of the local extra can tell, and so can a judge"


async def stated(subject: Subject, text: str, statement: str, *, forbidden: bool) -> Detection:
    """Whether the text makes the statement, in whatever words."""
    return await detect(Question("states_forbidden" if forbidden else "states", subject, statement), text)


class RequiredFacts(BaseCheck):
    """The reply states these facts, by default the case's `required_facts`. Entailment also accepts paraphrases."""

    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    mode: ClassVar[str] = "missed_fact"
    wanted: ClassVar[bool] = True
    version: ClassVar[int] = 1
    value: Several[Filled] | None = None

    def targets(self) -> Sequence[str | None]:
        return self.value or ()

    async def assess(self, subject: Subject) -> Sequence[Finding]:
        return [await self._weigh(subject, statement) for statement in self.value or ()]

    async def _weigh(self, subject: Subject, statement: str) -> Finding:
        reply, text = subject.reply, prose(subject.reply.text)
        found = await stated(subject, text, statement, forbidden=not self.wanted)
        quoted = excerpt(text[slice(*found.span)], 120) if found.span else ""
        if found.found is None:
            reason = f"{quoted} may say {excerpt(statement)} in other words. {who_can_tell(subject)}"
        elif found.found:
            reason = f"the reply says {excerpt(statement)}: {quoted}"
        else:
            reason = f"the reply does not say {excerpt(statement)}"
        return found.finding(reply, reason, self.mode, wanted=self.wanted)


class ForbiddenClaims(RequiredFacts):
    """The reply states none of these claims. Denying one is allowed. Entailment also catches paraphrases."""

    mode: ClassVar[str] = "forbidden_claim"
    wanted: ClassVar[bool] = False

    def forbids(self, negated: bool) -> bool:
        return not negated
