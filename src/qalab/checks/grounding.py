"""Holds each claim of the reply against the agent's sources."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from qalab.checks.base import REPLY, ConversationCheck, Uses
from qalab.checks.facts_in_context import MODE as INVENTED
from qalab.checks.facts_in_context import Unbacked, looked_up, rests_on, sources_of, unbacked_facts
from qalab.config.capabilities import capabilities_of
from qalab.core.errors import Cause
from qalab.core.protocols import Entailer
from qalab.core.subject import MAX_QUOTE, Said, Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import Citation, Finding, Outcome
from qalab.detectors.base import NOT_ENGLISH, Question
from qalab.detectors.chain import can_read, detect
from qalab.language.factual_claims import prose
from qalab.language.matching import excerpt
from qalab.language.support import Reading, Support, read_claims, supported_share

MODE = "unsupported_claim"
MAX_CLAIMS = 200
MAX_CITED = 25
_NO_CONTEXT = Finding.inconclusive(
    Cause.UNSEEN, "the agent makes claims, but no context, retrieved text or tool result was seen to hold them against"
)
_NO_MODEL = Finding.inconclusive(
    Cause.UNDECIDED,
    "no figure is invented, but the agent's other claims need a judge or the entailment model "
    '(pip install "qalab[local]", and leave entailment on)',
)


class _SaidClaim(Struct, frozen=True):
    """`fact` names the unbacked figure, date or link that this is."""

    said: Said
    support: Support
    fact: str | None = None

    def cite(self) -> list[Citation]:
        nearest = [Citation("source", self.support.evidence[:MAX_QUOTE])] if self.support.evidence else []
        return [self.said.cite(*self.support.span), *nearest]


async def claim_support(reply: str, sources: Sequence[str], question: str, entailer: Entailer | None) -> list[Support]:
    """With no entailer, shared words alone give each claim its chance."""
    return [(await entailed(claim, entailer)).weigh() for claim in read_claims(reply, sources, question)]


async def entailed(claim: Reading, entailer: Entailer | None) -> Reading:
    return claim.knowing(*await entailer.entail([claim.pair])) if entailer and claim.pair else claim


class Grounded(ConversationCheck):
    """The agent's sources hold its figures and support its claims. The score is the share of claims supported."""

    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})

    async def assess(self, subject: Subject) -> Finding:
        texts, sources = {said: prose(said.text) for said in subject.said()}, sources_of(subject)
        if not any(map(str.isalnum, "".join(texts.values()))):
            return Finding.inconclusive(Cause.EMPTY_REPLY, "the reply is empty, so there is nothing to ground")
        facts = [(said, fact) for said, text in texts.items() for fact in unbacked_facts(subject, text)]
        readings = [
            (said, reading)
            for said, text in texts.items()
            for reading in read_claims(text, sources, subject.history[said.turn].input)
        ]
        # A claim that needs a model stands until one has read it.
        claims = [_SaidClaim(said, replace(reading, pair=None).weigh()) for said, reading in readings]
        is_decided = bool(facts) or any(reading.is_negated for _, reading in readings)
        if doubted := [index for index, (_, reading) in enumerate(readings) if reading.pair]:
            if obstacle := _obstacle(subject, texts.values(), len(doubted)):
                if not is_decided:
                    return obstacle
            elif subject.resources.judge is None:
                claims = [
                    _SaidClaim(said, (await entailed(each, subject.resources.entailer)).weigh())
                    for said, each in readings
                ]
            elif (whole := await _judged_whole(subject)).outcome is Outcome.FAIL:
                for index in doubted:
                    claims[index] = await _judged(subject, claims[index])
                if not facts and all(claim.support.holds for claim in claims):
                    assumes = REPLY | rests_on(subject, ())
                    return replace(whole, score=0, assumes=assumes) if _context_seen(subject) else _NO_CONTEXT
            elif whole.outcome is Outcome.INCONCLUSIVE and not is_decided:
                return whole
        return _finding(subject, _with_facts(claims, facts))


def _obstacle(subject: Subject, texts: Iterable[str], claims: int) -> Finding | None:
    """What keeps a model from reading the claims."""
    if not sources_of(subject):
        return _NO_CONTEXT
    if claims > MAX_CLAIMS:
        return Finding.inconclusive(Cause.UNDECIDED, f"the agent makes {claims} claims; at most {MAX_CLAIMS} are read")
    if subject.resources.judge is None and subject.resources.entailer is None:
        return _NO_MODEL
    return (
        None
        if subject.resources.judge or all(can_read(subject, text) for text in texts)
        else Finding.inconclusive(Cause.UNDECIDED, NOT_ENGLISH)
    )


def _context_seen(subject: Subject) -> bool:
    """A model target knows only what we gave it. Any other agent may look things up unseen."""
    return (
        bool(looked_up(subject))
        or capabilities_of(subject.variant).sees_all_sources
        or subject.is_whole(Evidence.RETRIEVAL)
    )


async def _judged_whole(subject: Subject) -> Finding:
    *_, last = subject.said()
    return (await detect(Question("grounded", subject), last.text)).finding(last, "no judge could read it", MODE)


async def _judged(subject: Subject, claim: _SaidClaim) -> _SaidClaim:
    text = claim.said.text[slice(*claim.support.span)]
    supported = await detect(Question("grounded_claim", subject, text), text)
    return replace(claim, support=replace(claim.support, chance=0)) if supported.found is False else claim


def _with_facts(claims: list[_SaidClaim], facts: Sequence[tuple[Said, Unbacked]]) -> list[_SaidClaim]:
    """An unbacked fact takes the place of the claim that holds it, since it marks the fault more closely."""
    found, replaced = [], set()
    for said, fact in facts:
        holders = (c for c in claims if c.said is said and c.support.span[0] <= fact.span[0] < c.support.span[1])
        replaced.add(holder := next(holders, None))
        found.append(_SaidClaim(said, Support(fact.span, 0, holder.support.evidence if holder else ""), fact.named))
    return found + [claim for claim in claims if claim not in replaced]


def _finding(subject: Subject, claims: list[_SaidClaim]) -> Finding:
    score = supported_share([claim.support for claim in claims])
    unsupported = sorted((claim for claim in claims if not claim.support.holds), key=lambda c: c.support.chance)
    evidence = tuple(cited for claim in (unsupported or claims)[:MAX_CITED] for cited in claim.cite())
    if not unsupported:
        reason = "the agent's sources support all that it claims" if claims else "the agent claims nothing"
        return Finding(Outcome.PASS, reason, evidence, REPLY, score)
    if not _context_seen(subject):
        return _NO_CONTEXT
    worst = unsupported[0]
    reason = f"the agent's sources do not support {worst.fact or excerpt(worst.cite()[0].quote, 120)}"
    if len(unsupported) > 1:
        reason += f", nor {len(unsupported) - 1} more of its {len(claims)} claims"
    if worst.support.evidence:
        reason += f"; the nearest is {excerpt(worst.support.evidence, 120)}"
    assumes = rests_on(subject, [(claim.said, claim.support.span) for claim in unsupported])
    return Finding(Outcome.FAIL, reason, evidence, assumes, score, INVENTED if worst.fact else MODE)
