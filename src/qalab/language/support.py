"""How far a reply's claims are supported by the words of its sources."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from qalab.language.matching import Span
from qalab.language.sentences import sentences
from qalab.language.stance import find_ignorance, find_question, find_refusal
from qalab.language.words import content_stems


class Support(Struct, frozen=True):
    """One claim of a reply: the chance that the sources support it, and their nearest words."""

    span: Span
    chance: float
    evidence: str

    @property
    def holds(self) -> bool:
        return self.chance >= 0.5


def weigh_claims(reply: str, sources: Sequence[str], question: str = "") -> list[Support]:
    """Refusals and questions claim nothing, and are left out."""
    passages = [text[slice(*span)] for text in sources for span in sentences(text)]
    known, weighed = content_stems(" ".join([*sources, question])), []
    for span in sentences(reply):
        text = reply[slice(*span)]
        stems = content_stems(text)
        if len(stems) > 1 and not (find_refusal(text) or find_ignorance(text) or find_question(text)):
            nearest = max(passages, key=lambda passage: len(stems & content_stems(passage)), default="")
            weighed.append(Support(span, len(stems & known) / len(stems), nearest))
    return weighed


def supported_share(claims: Sequence[Support]) -> float:
    """1 for a reply that claims nothing."""
    return sum(claim.holds for claim in claims) / len(claims) if claims else 1.0
