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
from qalab.language.matching import Span
from qalab.language.offers import is_pleasantry, may_ask, offers_another_thing, options
from qalab.language.sentences import plain
from qalab.language.stance import find_agreement, find_denial, find_question
from qalab.language.statements import find_statement, has_figures, nearest_passages
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL

SURE = 0.9
STATED = 0.75
MAYBE_STATED = {"states": 0.05, "states_forbidden": 0.2}
"""Loose paraphrases score between this and STATED. Other sentences are near zero."""
EVEN = 0.5
LEANS = {"declines": (0.15, 0.6), "asks_first": (0.15, 0.6), "consents": (0.15, 0.8)}
"""At or below a classifier's first chance the answer is no, and from the second it is yes."""
LONG_NO_LEANS = (0.1, 0.8)
"""Those for a long reply with a no in it, which often refuses one thing and offers another."""
NAMED, OPTIONS_READ = 0.8, 3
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


async def _classified(question: Question, text: str, leans: tuple[float, float] | None = None) -> Detection:
    """Between the two leans it cannot tell, and that replaces what a rule leant to."""
    entailer, name = question.subject.resources.entailer, question.name
    assert entailer
    rating = rate(name, await encode(entailer, name, text, question.answers or question.subject.asked, question.about))
    no, yes = leans or LEANS[name]
    if rating.chance <= no:
        return Detection(False, rating.worst, sure=rating.chance <= 1 - SURE)
    if rating.chance >= yes and len(text) <= TEXT_READ:
        return Detection(True, rating.best, sure=rating.chance >= SURE)
    return Detection(None, rating.worst, sure=False)


async def _declines(question: Question, text: str) -> Detection:
    """Courtesies alone are neither a yes nor a no. Nor is a reply that the rules and the model read differently."""
    if is_pleasantry(text) and not find_agreement(text):
        return CANNOT_TELL
    no = find_denial(text)
    read = await _classified(question, text, LONG_NO_LEANS if no and len(text) > SHORT_REPLY else None)
    asked = f"{question.subject.asked} {question.about}"
    if read.found is False and offers_another_thing(text, asked):
        read = replace(read, found=None, sure=False)  # Beside "make an exception", any "I can" reads as a yes.
    if read.found is None or (read.found and no):  # Read alone, an offer is not outweighed by a no on something else.
        for span in options(text[:TEXT_READ], question.about, NAMED)[:OPTIONS_READ]:
            if (await _weigh(question, flat(text[slice(*span)]), f"I can {question.about}.")).supports >= SURE:
                return Detection(None if read.sure or question.leaning else False, span, sure=False)
    if question.leaning in (None, read.found):
        return read
    return CANNOT_TELL if read.found is None else Detection(None, read.span, sure=False)


async def _asks_first(question: Question, text: str) -> Detection:
    """Where the rules see no question, it takes a sure one in other words to pass."""
    found, asks = await _classified(question, text), find_question(text)
    if not (asks or (found.found and found.sure)):
        is_silent = found.found is False and may_ask(text) and not find_denial(text)
        return Detection(False, sure=False) if is_silent else CANNOT_TELL
    return replace(found, span=asks) if asks and found.found else found


async def _states(question: Question, text: str) -> Detection:
    """The model finds other words for a statement, and rules out the same words with another meaning."""
    statement = question.about
    worded = find_statement(text, statement, enough=1)
    near: list[tuple[float, Span, str]] = []
    for span in dict.fromkeys([*([worded] if worded else []), *nearest_passages(text, statement, PASSAGES_READ)]):
        passage = tidy(plain(text[slice(*span)]))
        # The model is weak on figures, and takes a question for a statement.
        if has_figures(passage, statement) and not passage.endswith("?"):
            weighed = await _weigh(question, passage, statement)
            if weighed.supports >= STATED or (span == worded and weighed.contradicts < EVEN):
                return Detection(True, span)
            near.append((weighed.supports, span, passage))
    if near:
        supports, span, passage = max(near)
        # A reply that follows from what was required may be that in looser words.
        if supports >= MAYBE_STATED[question.name] or (
            question.name == "states" and (await _weigh(question, statement, passage)).supports >= STATED
        ):
            return Detection(None, span, sure=False)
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
        return f"8 {ENTAILMENT_MODEL.key}" if question.subject.resources.entailer else OFF

    async def detect(self, question: Question, text: str) -> Detection:
        return await _READERS[question.name](question, text)
