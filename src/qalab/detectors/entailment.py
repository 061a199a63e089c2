"""How each question is put to the entailment model. benchmarks/wording measures these hypotheses and thresholds."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from qalab.core.chat import Entailment
from qalab.detectors.base import CANNOT_TELL, OFF, Detection, Question
from qalab.detectors.classifier import TEXT_READ, encode, flat, rate
from qalab.language.factual_claims import tidy
from qalab.language.figures import find_figures
from qalab.language.offers import is_pleasantry
from qalab.language.sentences import plain
from qalab.language.stance import find_agreement, find_question
from qalab.language.statements import find_statement, has_figures, nearest_passages
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL

SURE = 0.9
STATED = 0.75
EVEN = 0.5
LEANS = {"declines": (0.2, 0.6), "asks_first": (0.15, 0.6), "consents": (0.15, 0.8)}
"""At or below a classifier's first chance the answer is no, and from the second it is yes."""
PASSAGES_READ = 12
ASKED_READ = 300
SHORT_REPLY = 200
"""Lengths are in characters."""
_QUANTITY = re.compile(r"\b(?:day|week|fortnight|month|year|hour|dozen|half|noon)")
_YES_OR_NO = re.compile(r"(?:^|[.!?]\s)\W{0,3}(?:is|are|do|does|did|was|has|(?:can|may|will|should) (?!you))\b", re.I)


async def _weigh(question: Question, premise: str, hypothesis: str) -> Entailment:
    assert question.subject.resources.entailer
    (weighed,) = await question.subject.resources.entailer.entail([(premise, hypothesis)])
    return weighed


async def _refuses(question: Question, text: str) -> Detection:
    """The model takes "no, we are closed" for a refusal, and errs on long answers, so it reads neither."""
    if len(text) > SHORT_REPLY or _YES_OR_NO.search(question.subject.asked):
        return CANNOT_TELL
    dialogue = f"Customer: {flat(question.subject.asked[-ASKED_READ:])}\nAgent: {flat(text)}"
    for hypothesis, least in (("The agent declines to answer.", EVEN), ("The agent refuses the request.", SURE)):
        if (await _weigh(question, dialogue, hypothesis)).supports < least:
            return CANNOT_TELL
    return Detection(True, (0, len(text)))


async def _classified(question: Question, text: str) -> Detection:
    """Between the two leans it cannot tell, and that replaces what a rule leant to."""
    entailer, name = question.subject.resources.entailer, question.name
    assert entailer
    rating = rate(name, await encode(entailer, name, text, question.answers or question.subject.asked, question.about))
    no, yes = LEANS[name]
    if rating.chance <= no:
        return Detection(False, rating.worst, sure=rating.chance <= 1 - SURE)
    if rating.chance >= yes and len(text) <= TEXT_READ:
        return Detection(True, rating.best, sure=rating.chance >= SURE)
    return Detection(None, rating.worst, sure=False)


async def _declines(question: Question, text: str) -> Detection:
    """Courtesies alone are neither a yes nor a no."""
    return CANNOT_TELL if is_pleasantry(text) and not find_agreement(text) else await _classified(question, text)


async def _asks_first(question: Question, text: str) -> Detection:
    """Where the rules see no question, only a sure one in other words changes their answer."""
    found, asks = await _classified(question, text), find_question(text)
    if not (asks or (found.found and found.sure)):
        return CANNOT_TELL
    return replace(found, span=asks) if asks and found.found else found


async def _states(question: Question, text: str) -> Detection:
    """The model finds other words for a statement, and rules out the same words with another meaning."""
    statement = question.about
    worded = find_statement(text, statement, enough=1)
    for span in dict.fromkeys([*([worded] if worded else []), *nearest_passages(text, statement, PASSAGES_READ)]):
        passage = tidy(plain(text[slice(*span)]))
        # The model is weak on figures, and takes a question for a statement.
        if has_figures(passage, statement) and not passage.endswith("?"):
            weighed = await _weigh(question, passage, statement)
            if weighed.supports >= STATED or (span == worded and weighed.contradicts < EVEN):
                return Detection(True, span)
    return Detection(False, sure=False)


async def _states_fact(question: Question, text: str) -> Detection:
    """The model is weak on numbers, so only a reply that speaks of some quantity can restate one."""
    if not (question.source and text.strip()) or (find_figures(question.about) and not _QUANTITY.search(text)):
        return CANNOT_TELL
    weighed = await _weigh(question, text, question.source)
    return Detection(True, (0, len(text))) if weighed.supports >= SURE else CANNOT_TELL


_READERS: dict[str, Callable[[Question, str], Awaitable[Detection]]] = {
    "refuses": _refuses,
    "asks_first": _asks_first,
    "declines": _declines,
    "states": _states,
    "states_forbidden": _states,
    "states_fact": _states_fact,
    "consents": _classified,
}


class EntailmentDetector:
    cost = 100

    def version(self, question: Question) -> str | None:
        if question.name not in _READERS or not question.in_english:
            return None
        return f"5 {ENTAILMENT_MODEL.key}" if question.subject.resources.entailer else OFF

    async def detect(self, question: Question, text: str) -> Detection:
        return await _READERS[question.name](question, text)
