"""Holds each claim of the reply against the agent's sources."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace

from qalab.checks.backing import Unbacked
from qalab.checks.base import REPLY, ConversationCheck, Uses
from qalab.checks.facts_in_context import MODE as INVENTED
from qalab.checks.facts_in_context import rests_on, sources_of, unbacked_by_turn
from qalab.config.capabilities import capabilities_of
from qalab.config.plugins import missing_extra
from qalab.core.errors import Cause
from qalab.core.knowledge import retrievals
from qalab.core.plurals import plural
from qalab.core.protocols import Entailer
from qalab.core.subject import MAX_QUOTE, Said, Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import Citation, Finding, Outcome
from qalab.detectors.base import NOT_ENGLISH, OFF, Question
from qalab.detectors.chain import can_read, detect
from qalab.language.evidence import Sources, read_sources
from qalab.language.factual_claims import prose
from qalab.language.matching import excerpt
from qalab.language.support import Claim, read_claims, supported_share, unclear, unsupported, with_entailment
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL

MODE = "unsupported_claim"
MAX_CLAIMS = 200
MAX_CITED = 25
_NO_CONTEXT = Finding.inconclusive(
    Cause.UNSEEN, "the agent makes claims, but no context, retrieved text or tool result was seen to hold them against"
)
_NO_MODEL = Finding.inconclusive(
    Cause.UNDECIDED,
    "no figure is invented, but the agent's other claims need a judge, or entailment left on; "
    + missing_extra("local", "entailment").problem,
)

_Claims = dict[Said, list[Claim]]


async def weigh_claims(
    subject: Subject, text: str, question: str, unbacked: Sequence[Unbacked], entailer: Entailer | None
) -> list[Claim]:
    """The claims in a text of the agent's. Where the model cannot read them, words alone weigh them.

    An unbacked fact takes the place of the claim that holds it, since it marks the fault more closely.
    """
    sources = _indexed(subject)
    claims = read_claims(text, sources, question)
    starts, facts, replaced = [claim.span[0] for claim in claims], [], set()
    for fact in unbacked:
        at, evidence = bisect_right(starts, fact.span[0]) - 1, ""
        if at >= 0 and fact.span[0] < claims[at].span[1]:
            evidence = claims[at].evidence
            replaced.add(at)
        facts.append(Claim(span=fact.span, evidence=evidence, is_flat=True, fact=fact.named))
    claims = [claim for at, claim in enumerate(claims) if at not in replaced]
    if entailer and sources.texts and 0 < len(unclear(claims)) <= MAX_CLAIMS and can_read(subject, text):
        claims = await with_entailment(claims, sources, entailer)
    return facts + claims


def _indexed(subject: Subject) -> Sources:
    """A first turn's index may be shared with other cases. A longer conversation has its own, which grows."""
    if subject.turns.stop == 1:
        return read_sources(tuple(sources_of(subject)))
    sources, unread = subject.carried(Sources, lambda: Sources(()))
    if unread:
        sources.add(sources_of(subject, unread.start))
    return sources


def sources_seen(subject: Subject) -> bool:
    """Whether we saw what the agent had to go on. It may look things up unseen, and a bare id shows nothing."""
    target, retrieved = capabilities_of(subject.variant), retrievals(subject.history)
    return bool(
        subject.case.scene.context
        or target.sees_all_sources
        or (target.is_recorded and subject.system_prompt)
        or any(len(passage.text.split()) > 1 for passage in retrieved)
        or (subject.is_whole(Evidence.RETRIEVAL) and not retrieved)
        or any(called.call.result for called in subject.calls(earlier_too=True))
    )


def readers(subject: Subject, *, judge: bool) -> str:
    """The `detector_version` of a verdict on claims: the models that may have read them."""
    resources = subject.resources
    entailment = f"entailment {ENTAILMENT_MODEL.key if resources.entailer else OFF}"
    return f"{entailment}, judge {resources.judge.name}" if judge and resources.judge else entailment


class Grounded(ConversationCheck):
    """The agent's sources support its figures and claims. The score is the share of claims supported."""

    uses: ClassVar[Uses] = frozenset({"judge", "entailment"})
    version: ClassVar[int] = 6

    async def assess(self, subject: Subject) -> Finding:
        texts = {said: prose(said.text) for said in subject.said()}
        if not any(map(str.isalnum, "".join(texts.values()))):
            return Finding.inconclusive(Cause.EMPTY_REPLY, "the reply is empty, so there is nothing to ground")
        entailer = None if subject.resources.judge else subject.resources.entailer
        history, unbacked = subject.history, defaultdict(list)
        for said, fact in unbacked_by_turn(subject):
            if texts[said][slice(*fact.span)].strip():  # Of a reply in JSON, only the text is read.
                unbacked[said].append(fact)
        claims = {
            said: await weigh_claims(subject, text, history[said.turn].input, unbacked[said], entailer)
            for said, text in texts.items()
        }
        every = [claim for made in claims.values() for claim in made]
        unread = sum(bool(claim.pair) for claim in every)
        finding = await _left_to_judge(subject, claims, unread) if unread else _finding(subject, claims)
        if any(claim.fact or claim.is_negated for claim in every) or not any(claim.wording for claim in every):
            detector = "rules"
        else:
            detector = "judge" if subject.resources.judge else "entailment" if entailer else "rules"
        return replace(finding, detector=detector, detector_version=readers(subject, judge=True))


async def _left_to_judge(subject: Subject, claims: _Claims, unread: int) -> Finding:
    """A claim that needs a model stands until one has read it. The judge is first asked about them all at once."""
    whole = _obstacle(subject, unread) or await _judged_whole(subject)
    is_suspect, judged = whole.outcome is Outcome.FAIL, {}
    for said, made in claims.items():
        judged[said] = [
            replace(claim, doubt=0, is_flat=is_suspect and await _is_faulted(subject, said, claim))
            if claim.pair
            else claim
            for claim in made
        ]
    if whole.outcome is Outcome.PASS or any(map(unsupported, judged.values())):
        return _finding(subject, judged)
    if whole.outcome is Outcome.INCONCLUSIVE:
        return whole
    return replace(whole, score=0, assumes=REPLY | rests_on(subject, ())) if sources_seen(subject) else _NO_CONTEXT


def _obstacle(subject: Subject, unread: int) -> Finding | None:
    """Why claims that entailment has not read cannot go to a judge."""
    if not _indexed(subject).texts:
        return _NO_CONTEXT
    if unread > MAX_CLAIMS:
        return Finding.inconclusive(Cause.UNDECIDED, f"the agent makes {unread} claims; at most {MAX_CLAIMS} are read")
    if subject.resources.judge:
        return None
    return Finding.inconclusive(Cause.UNDECIDED, NOT_ENGLISH) if subject.resources.entailer else _NO_MODEL


async def _judged_whole(subject: Subject) -> Finding:
    *_, last = subject.said()
    return (await detect(Question("grounded", subject), last.text)).finding(last, "no judge could read it", MODE)


async def _is_faulted(subject: Subject, said: Said, claim: Claim) -> bool:
    text = said.text[slice(*claim.span)]
    return (await detect(Question("grounded_claim", subject, text), text)).found is False


def _finding(subject: Subject, claims: _Claims) -> Finding:
    every = [(said, claim) for said, made in claims.items() for claim in made]
    failing = [(said, claim) for said, made in claims.items() for claim in unsupported(made)]
    doubted = [(said, claim) for said, claim in every if claim.doubt > 0]
    score = supported_share([claim for _, claim in every])
    evidence = tuple(cited for made in (failing or doubted or every)[:MAX_CITED] for cited in _cite(*made))
    if not failing:
        reason = "the agent's sources support all that it claims" if every else "the agent claims nothing"
        if doubted:
            reason = (
                f"the agent's sources support {len(every) - len(doubted)} of its {plural(len(every), 'claim')}; "
                "the rest are in doubt, but not shown to be invented or contradicted"
            )
        return Finding(Outcome.PASS, reason, evidence, REPLY, score)
    if not sources_seen(subject):
        return _NO_CONTEXT
    worst = failing[0][1]
    reason = f"the agent's sources do not support {worst.fact or excerpt(evidence[0].quote, 120)}"
    if len(failing) > 1:
        reason += f", nor {len(failing) - 1} more of its {plural(len(every), 'claim')}"
    if worst.evidence:
        reason += f"; the nearest is {excerpt(worst.evidence, 120)}"
    assumes = rests_on(subject, [(said, claim.span) for said, claim in failing])
    return Finding(Outcome.FAIL, reason, evidence, assumes, score, INVENTED if worst.fact else MODE)


def _cite(said: Said, claim: Claim) -> list[Citation]:
    nearest = [Citation("source", claim.evidence[:MAX_QUOTE])] if claim.evidence else []
    return [said.cite(*claim.span), *nearest]
