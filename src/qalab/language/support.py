"""The chance that a reply's sources support each of its claims: a logistic model over shared words and entailment."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.chat import Entailment
from qalab.language.evidence import Passage, Sources, read_sources, terms_of
from qalab.language.factual_claims import Assertion, bare_answer, find_assertions, framing_stems, without_courtesies
from qalab.language.matching import Span
from qalab.language.statements import denies
from qalab.language.words import stem, words

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\b[A-Z]{2,}\b")
_NEGATION = re.compile(r"it is not true that|\b(?:do|does|did)(?: not|n't)|\b(?:not|never|no|an?)\b|(?<=can)not|n't")
_QUALIFIERS = frozenset("not no never cannot without if unless only when until except false".split())


class Claim(Struct, frozen=True, kw_only=True):
    """One claim of a reply: the `chance` that the sources support it, and their nearest words as `evidence`.

    `pair` is what to ask the entailment model, and is None once the claim is decided. `fact` names the unbacked
    figure, date or link that this is. One that `is_negated` is a source's sentence turned round.
    """

    span: Span
    evidence: str
    chance: float
    pair: tuple[str, str] | None = None
    features: dict[str, float] = {}
    fact: str | None = None
    is_negated: bool = False

    @property
    def holds(self) -> bool:
        return self.chance >= 0.5

    def knowing(self, entailment: Entailment) -> Claim:
        odds = {"supports": _log_odds(entailment.supports), "contradicts": _log_odds(entailment.contradicts)}
        features = self.features | odds
        return replace(self, chance=_chance("entailment", features), pair=None, features=features)


def _chance(model: str, features: dict[str, float]) -> float:
    weights = packaged_yaml("qalab.language", "support_weights.yaml")[model]
    return 1 / (1 + math.exp(sum(weight * features[name] for name, weight in weights.items())))


def read_claims(reply: str, texts: Sequence[str], question: str = "") -> list[Claim]:
    """The question's words are not new, but it supports nothing: a user may be wrong."""
    sources, asked = read_sources(tuple(texts)), terms_of(question)
    spoken = words(without_courtesies(reply))
    new = sum(word not in sources.words for word in spoken)
    overall = {
        "base": 1,
        "source_size": math.log(min(max(sources.size, 100), 3000) / 500),
        "long_record": sources.is_long_record,  # Prose about fields needs words that the fields lack.
        "reply_new_share": new / max(len(spoken), 1),
    }
    claims = [_read(claim, sources, asked, overall) for claim in find_assertions(reply)]
    return claims or [_read(claim, sources, set(), overall) for claim in bare_answer(reply, question)]


def supported_share(claims: Sequence[Claim]) -> float:
    """1 for a reply that claims nothing."""
    return sum(claim.holds for claim in claims) / len(claims) if claims else 1.0


def _read(claim: Assertion, sources: Sources, asked: set[str], overall: dict[str, float]) -> Claim:
    places = sources.nearest(claim.text)
    nearest = sources.passages[places[0]] if places else Passage("", "")
    if _is_copied(claim.text, nearest.text):
        return Claim(span=claim.span, evidence=nearest.quote, chance=1)
    terms = terms_of(claim.text) - framing_stems()
    turned = denies(claim.text, terms) != denies(nearest.text, terms)
    if turned and _differs_by_negation(claim.text, nearest.text):
        return Claim(span=claim.span, evidence=nearest.quote, chance=0, is_negated=True)
    new = {term for term in terms - asked if not sources.mentions(term)}
    in_order = [term for term in map(stem, words(claim.text)) if term in terms]
    runs = [len(list(run)) for is_new, run in groupby(in_order, new.__contains__) if is_new]
    figures = {term for term in terms if term.startswith("#")}
    restates = 4 * len((terms - figures) & nearest.terms) >= 3 * len(terms - figures) > 0
    features = overall | {
        "new_run": math.log1p(max(runs, default=0)),
        "new_terms": min(len(new), 20),
        "new_name": any(stem(name.lower()) in new for name in _NAME.findall(claim.text)),
        "new_figure": bool(new & figures),
        "scattered": len(terms - new - nearest.terms) / max(len(terms), 1),
        "moved_figure": restates and figures.isdisjoint(nearest.terms | asked) and bool(figures) and nearest.has_figure,
        "turned": restates and turned,
    }
    pair = sources.premise(places), claim.text
    return Claim(
        span=claim.span, evidence=nearest.quote, chance=_chance("words", features), pair=pair, features=features
    )


def _is_copied(claim: str, passage: str) -> bool:
    """Word for word, and not out of a denial or a condition."""
    before, copy, after = f" {' '.join(words(passage))} ".partition(f" {' '.join(words(claim))} ")
    return bool(copy) and not any(word in _QUALIFIERS or word.endswith("n't") for word in f"{before} {after}".split())


def _differs_by_negation(claim: str, passage: str) -> bool:
    """The claim is a copy once the words that negate are taken out of both, and is none with them in."""
    whole = [" ".join(words(text)) for text in (claim, passage)]
    bare = [" ".join(map(stem, words(_NEGATION.sub(" ", text.replace("can't", "cannot"))))) for text in whole]
    return whole[0] not in whole[1] and bare[0].count(" ") > 1 and f" {bare[0]} " in f" {bare[1]} "


def _log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-4) / max(1 - probability, 1e-4))
