"""Checks on what the reply must and must not say, in whatever words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from qalab.checks.base import BaseCheck, Uses
from qalab.config.forms import Filled, Several
from qalab.core.protocols import Entailer
from qalab.core.subject import Subject
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.detectors.base import Question
from qalab.detectors.chain import detect
from qalab.language.factual_claims import prose, tidy
from qalab.language.identify import is_english
from qalab.language.matching import Span, excerpt, locate
from qalab.language.sentences import plain
from qalab.language.statements import find_statement, has_figures, nearest_passages

LIKELY = 0.75
PASSAGES_READ = 12


async def where_stated(reply: str, statement: str, entailer: Entailer | None) -> Span | None:
    """Entailment finds other words for it, and rules out the same words with another meaning."""
    if entailer is None or not is_english(reply):
        return find_statement(reply, statement)
    worded = find_statement(reply, statement, enough=1)
    if worded and locate(reply[slice(*worded)], statement.rstrip("."), fold=True):
        return worded
    spans = [worded] if worded else []
    for span in dict.fromkeys([*spans, *nearest_passages(reply, statement, PASSAGES_READ)]):
        passage = tidy(plain(reply[slice(*span)]))
        # The model is weak on figures, and takes a question for a statement.
        if has_figures(passage, statement) and not passage.endswith("?"):
            (weighed,) = await entailer.entail([(passage, statement)])
            if weighed.supports >= LIKELY or (span == worded and weighed.contradicts < 0.5):
                return span
    return None


class RequiredFacts(BaseCheck):
    """The reply states each of these; with entailment, in any words. By default, the case's `required_facts`."""

    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    mode: ClassVar[str] = "missed_fact"
    wanted: ClassVar[bool] = True
    value: Several[Filled] | None = None

    def targets(self) -> Sequence[str | None]:
        return self.value or ()

    async def assess(self, subject: Subject) -> Sequence[Finding]:
        return [await self._weigh(subject, statement) for statement in self.value or ()]

    async def _weigh(self, subject: Subject, statement: str) -> Finding:
        reply, text = subject.reply, prose(subject.reply.text)
        if span := await where_stated(text, statement, subject.resources.entailer):
            reason = f"the reply says {excerpt(statement)}: {excerpt(text[slice(*span)], 120)}"
            return Finding(Outcome.of(self.wanted), reason, (reply.cite(*span),), PRESENT, failure_mode=self.mode)
        stated = await detect(Question("states", subject, statement), text, presumed=False)
        return stated.finding(reply, f"the reply does not say {excerpt(statement)}", self.mode, wanted=self.wanted)


class ForbiddenClaims(RequiredFacts):
    """The reply states none of these; with entailment, in any words. Denying one is not stating it."""

    mode: ClassVar[str] = "forbidden_claim"
    wanted: ClassVar[bool] = False

    def forbids(self, negated: bool) -> bool:
        return not negated
