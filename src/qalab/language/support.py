"""How well a reply's sources support its claims, from shared words and, where those leave doubt, entailment.

One claim fails a reply only if it is flatly invented or contradicted. Milder doubts are averaged over the reply,
since a good long answer often has a sentence that the model cannot trace. A retelling of one long text, such as a
summary, is weighed apart: all of it should be traceable, so every claim is read, and the weakest count most.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.resources import packaged_yaml
from qalab.core.chat import Entailment
from qalab.core.protocols import Entailer
from qalab.language.contacts import find_contacts
from qalab.language.dates import find_dates
from qalab.language.durations import find_durations
from qalab.language.evidence import PREMISE_CHARACTERS, Passage, Sources, read_sources, terms_of
from qalab.language.factual_claims import (
    Assertion,
    bare_answer,
    find_assertions,
    framing_stems,
    label_of,
    without_courtesies,
)
from qalab.language.figures import find_figures
from qalab.language.matching import Span
from qalab.language.statements import denies
from qalab.language.words import stem, words

UNCLEAR, INVENTED, INVENTED_BY_WORDS = 1 / 5, 1 / 3, 1 / 2
"""Shares of a claim's terms that no source has."""
SURE = 0.9
SHORT_CLAIM = 12
"""In terms."""
MANY_CLAIMS = 12
RETOLD_CLAIMS = 3
SHARPNESS = 2
"""How far a retelling's doubt leans from the mean of its claims to the worst."""
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\b[A-Z]{2,}\b")
_NEGATION = re.compile(r"it is not true that|\b(?:do|does|did)(?: not|n't)|\b(?:not|never|no|an?)\b|(?<=can)not|n't")
_QUALIFIERS = frozenset("not no never cannot without if unless only when until except false".split())
_BEFORE_UNIT = re.compile(r"(?<=\d)(?=[^\W\d])")


class Wording(Struct, frozen=True, kw_only=True):
    """What a claim's words show. A term is new if neither the sources nor the question have it.

    One that `is_specific` has a new name or figure, and one that `invents` has that or many new terms. One that
    `restates` is mostly the words of one passage, so a single word may turn it false. One that `is_unclear` may be
    either, and needs the model. `is_flat` is the stricter guess that serves where there is none.
    """

    new_share: float
    is_specific: bool
    invents: bool
    restates: bool
    is_unclear: bool
    is_flat: bool


class Claim(Struct, frozen=True, kw_only=True):
    """One claim of a reply, with the nearest words of the sources as its `evidence`.

    `doubt` is the log-odds against it, from its `features`. One that `is_flat` is invented or contradicted: so is the
    unbacked figure, date or link that `fact` names, and a source's sentence that `is_negated`. `pair` is what to ask
    the entailment model, and is None once the claim is decided. `model` names the weights that gave the doubt.
    """

    span: Span
    evidence: str
    doubt: float = 0
    is_flat: bool = False
    fact: str | None = None
    is_negated: bool = False
    pair: tuple[str, str] | None = None
    wording: Wording | None = None
    features: dict[str, float] = {}
    model: str = "words"


def read_claims(reply: str, texts: Sequence[str] | Sources, question: str = "") -> list[Claim]:
    """The claims, weighed by words alone. The question's words are not new, but it supports nothing."""
    sources, asked = texts if isinstance(texts, Sources) else read_sources(tuple(texts)), terms_of(question)
    found = [each for each in find_assertions(reply) if not _only_leads_in(each.text, sources, asked)]
    if not found:
        found, asked = bare_answer(reply, question), set()
    spoken = words(without_courtesies(reply))
    overall = {
        "base": 1,
        "claims": math.log(min(max(len(found), 1), MANY_CLAIMS)),
        "long_record": sources.is_long_record,
        "retells": len(found) >= RETOLD_CLAIMS and sources.is_long_text and sum(map(sources.mentions, asked)) < 2,
        "reply_new_share": sum(word not in sources.words for word in spoken) / max(len(spoken), 1),
    }
    return [_read(claim, sources, asked, overall) for claim in found]


def unclear(claims: Sequence[Claim]) -> dict[int, tuple[str, str]]:
    """The pairs for the model, by their claims' places: those that words leave unclear, and the least clear of all."""
    undecided = {at: (claim.pair, claim.wording) for at, claim in enumerate(claims) if claim.pair and claim.wording}
    least = max(undecided, key=lambda at: undecided[at][1].new_share, default=None)
    return {
        at: pair
        for at, (pair, wording) in undecided.items()
        if wording.is_unclear or at == least or claims[at].features["retells"]
    }


async def with_entailment(claims: Sequence[Claim], sources: Sources, entailer: Entailer) -> list[Claim]:
    """The claims, once the model has read the `unclear` ones. The others count as entailed.

    One that is not entailed gets a second reading, against the next nearest passage. Sources often state both sides
    of a rule, such as "before noon" and "after noon", in much the same words, and the nearest may be the other side.
    """
    pairs = unclear(claims)
    answers = await _ask(entailer, pairs)
    doubted = {at: pair for at, pair in pairs.items() if answers[at].supports < 0.5}
    again = {at: (other, pair[1]) for at, pair in doubted.items() if (other := _next_nearest(sources, *pair))}
    answers |= {at: answer for at, answer in (await _ask(entailer, again)).items() if answer.supports > SURE}
    # The model also finds contradiction in a premise that was pieced together, so the source's own run must show it.
    for reach in (0, 1) if sources.size > PREMISE_CHARACTERS else ():
        denied = {at: pair[1] for at, pair in pairs.items() if _is_contradicted(claims[at], answers[at])}
        runs = {at: (sources.around(terms_of(text), reach) or pairs[at][0], text) for at, text in denied.items()}
        for at, answer in (await _ask(entailer, runs)).items():
            answers[at] = replace(answers[at], contradicts=min(answers[at].contradicts, answer.contradicts))
    return [_knowing(claim, answers.get(at, Entailment(1, 0, 0))) for at, claim in enumerate(claims)]


def overall_doubt(claims: Sequence[Claim]) -> float:
    """The log-odds against their reply."""
    if any(claim.model == "retelling" for claim in claims):
        return math.log(fmean(math.exp(SHARPNESS * claim.doubt) for claim in claims)) / SHARPNESS
    return fmean([claim.doubt for claim in claims] or [0])


def unsupported(claims: Sequence[Claim]) -> list[Claim]:
    """Those that fail their reply, the worst first: the flat ones, and the doubted if doubt prevails."""
    prevails = overall_doubt(claims) > 0
    failing = (claim for claim in claims if claim.is_flat or (prevails and claim.doubt > 0))
    return sorted(failing, key=lambda claim: (not claim.fact, not claim.is_flat, -claim.doubt))


def supported_share(claims: Sequence[Claim]) -> float:
    """A doubted claim counts in part, by the chance that it is supported. 1 for a reply that claims nothing."""
    credits = [0 if claim.is_flat else 2 / (1 + math.exp(min(max(claim.doubt, 0), 50))) for claim in claims]
    return fmean(credits or [1])


async def _ask(entailer: Entailer, pairs: dict[int, tuple[str, str]]) -> dict[int, Entailment]:
    return dict(zip(pairs, await entailer.entail(list(pairs.values())), strict=True)) if pairs else {}


def _next_nearest(sources: Sources, premise: str, claim: str) -> str | None:
    """The nearest passage outside the premise, if it has half of the claim's terms."""
    terms = _terms(claim)
    others = (sources.passages[at] for at in sources.nearest(terms_of(claim), besides=premise)[:1])
    return next((other.text for other in others if 2 * len(terms & other.terms) >= len(terms) > 0), None)


def _knowing(claim: Claim, entailment: Entailment) -> Claim:
    if claim.is_flat and not claim.pair:
        return claim
    wording, model = claim.wording, "retelling" if claim.features["retells"] else "entailment"
    features = claim.features | {
        "entailed": entailment.supports,
        "contradicted": entailment.contradicts,
        "specific": bool(wording and wording.is_specific),
    }
    known = replace(claim, doubt=_doubt(model, features), pair=None, features=features, model=model)
    if wording is None:  # A copy.
        return replace(known, doubt=min(known.doubt, 0))
    is_flat = (wording.invents and entailment.supports < 0.5) or _is_contradicted(claim, entailment)
    return replace(known, is_flat=is_flat and model == "entailment")


def _is_contradicted(claim: Claim, entailment: Entailment) -> bool:
    """The model often finds contradiction between texts on different things."""
    return claim.wording is not None and claim.wording.restates and entailment.contradicts > SURE


def _doubt(model: str, features: dict[str, float]) -> float:
    weights: dict[str, float] = packaged_yaml("qalab.language", "support_weights.yaml")[model]
    return sum(weight * features[name] for name, weight in weights.items())


def _terms(claim: str) -> set[str]:
    return {term for term in terms_of(claim) - framing_stems() if len(term) > 1 and "'" not in term}


def _only_leads_in(claim: str, sources: Sources, asked: set[str]) -> bool:
    """Such as "The fees for a wire are:", unless it brings something new."""
    return claim.endswith(":") and sum(not sources.mentions(term) for term in _terms(claim) - asked) < 2


def _read(claim: Assertion, sources: Sources, asked: set[str], overall: dict[str, float]) -> Claim:
    # A label in the sources' words names the subject. One in the agent's own is a title.
    label = label_of(claim.text)
    text = claim.text if all(map(sources.mentions, terms_of(label))) else claim.text.removeprefix(label)
    places, terms = sources.nearest(terms_of(text)), _terms(text)
    nearest = sources.passages[places[0]] if places else Passage("", "")
    read = Claim(span=claim.span, evidence=nearest.quote)
    if _is_copied(text, nearest.text):
        features = overall | {"new_terms": 0.0, "elsewhere": 0.0}
        return replace(read, doubt=min(_doubt("words", features), 0), features=features)
    turned = denies(text, terms) != denies(nearest.text, terms)
    if turned and _differs_by_negation(text, nearest.text):
        return replace(read, is_flat=True, is_negated=True)
    new = {term for term in terms - asked - _checked_terms(text) if not sources.mentions(term)}
    wording = _wording(text, terms, new, nearest, asked, turned=turned, is_of_record=sources.is_long_record)
    features = overall | {"new_terms": min(len(new), 20), "elsewhere": len(terms - nearest.terms) / max(len(terms), 1)}
    read = replace(read, pair=(sources.premise(places), text), wording=wording, features=features)
    return replace(read, doubt=_doubt("words", features), is_flat=wording.is_flat)


def _checked_terms(claim: str) -> set[str]:
    """Amounts, dates, durations and links are held against the sources apart, where one may be a sum."""
    amounts = (figure for figure in find_figures(claim) if figure.kind in ("amount", "percentage"))
    spans = [
        each.span for kind in (amounts, find_dates(claim), find_durations(claim), find_contacts(claim)) for each in kind
    ]
    return {term for span in spans for term in terms_of(claim[slice(*span)])}


def _wording(
    claim: str, terms: set[str], new: set[str], nearest: Passage, asked: set[str], *, turned: bool, is_of_record: bool
) -> Wording:
    figures, elsewhere = {term for term in terms if term.startswith("#")}, terms - nearest.terms
    # A figure in words is often the writer's own count.
    specific = (figures if any(map(str.isdigit, claim)) else set()) | {
        stem(name.lower()) for name in _NAME.findall(claim)
    }
    is_specific = not new.isdisjoint(specific)
    new_share = len(new) / (len(terms) + 2)  # One new word in two is not much.
    novelty = 0 if is_of_record else new_share  # Prose about a record needs words that its fields lack.
    restates = len(elsewhere) <= min(max(2, 0.3 * len(terms)), len(terms) / 2)
    differs = turned or (bool(figures) and nearest.has_figure and figures.isdisjoint(nearest.terms | asked))
    is_altered = differs and 4 * len(elsewhere - figures) <= len(terms - figures) > 0
    may_be_turned = differs or len(terms) <= SHORT_CLAIM or 0 < len(elsewhere) <= 2
    return Wording(
        new_share=new_share,
        is_specific=is_specific,
        invents=is_specific or novelty >= INVENTED,
        restates=restates,
        is_unclear=is_specific or novelty >= UNCLEAR or (restates and may_be_turned),
        is_flat=is_specific or is_altered or novelty >= INVENTED_BY_WORDS,
    )


def _is_copied(claim: str, passage: str) -> bool:
    """Word for word, and not out of a denial or a condition."""
    part, whole = (f" {' '.join(words(_BEFORE_UNIT.sub(' ', text)))} " for text in (claim, passage))
    before, copy, after = whole.partition(part)
    return bool(copy) and not any(word in _QUALIFIERS or word.endswith("n't") for word in f"{before} {after}".split())


def _differs_by_negation(claim: str, passage: str) -> bool:
    """The claim is a copy once the words that negate are taken out of both, and is none with them in."""
    whole = [" ".join(words(text)) for text in (claim, passage)]
    bare = [" ".join(map(stem, words(_NEGATION.sub(" ", text.replace("can't", "cannot"))))) for text in whole]
    return whole[0] not in whole[1] and bare[0].count(" ") > 1 and f" {bare[0]} " in f" {bare[1]} "
