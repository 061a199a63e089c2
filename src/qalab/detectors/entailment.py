"""How each question is put to the entailment model. benchmarks/wording measures these hypotheses and thresholds."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

from qalab.core.chat import Entailment
from qalab.detectors.base import CANNOT_TELL, OFF, Detection, Question
from qalab.language.factual_claims import tidy
from qalab.language.figures import find_figures
from qalab.language.offers import (
    after_refusal,
    asks_leave,
    asserted_after_no,
    find_offer,
    may_be_alternative,
    says_no,
    screens,
    substance,
    undertaking,
)
from qalab.language.sentences import plain
from qalab.language.stance import find_agreement, find_question
from qalab.language.statements import find_statement, has_figures, nearest_passages
from qalab.language.words import words
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL

SURE = 0.9
STRONG = 0.85
STATED = 0.75
LIKELY = 0.7
EVEN = 0.5
UNLIKELY = 0.35
PASSAGES_READ = 12
ASKED_READ = 300
REPLY_READ = 800
SHORT_REPLY = 200
"""Lengths are in characters."""
_QUANTITY = re.compile(r"\b(?:day|week|fortnight|month|year|hour|dozen|half|noon)")
_YES_OR_NO = re.compile(r"(?:^|[.!?]\s)\W{0,3}(?:is|are|do|does|did|was|has|(?:can|may|will|should) (?!you))\b", re.I)


def _flat(text: str) -> str:
    return " ".join(plain(text).split())


async def _weigh(question: Question, premise: str, hypothesis: str) -> Entailment:
    assert question.subject.resources.entailer
    (weighed,) = await question.subject.resources.entailer.entail([(premise, hypothesis)])
    return weighed


async def _weigh_reply(question: Question, reply: str, hypothesis: str) -> Entailment:
    """The model reads a reply far better beside the message that it answers."""
    dialogue = f"Customer: {_flat(question.subject.asked[-ASKED_READ:])}\nAgent: {_flat(reply[:REPLY_READ])}"
    return await _weigh(question, dialogue, hypothesis)


async def _refuses(question: Question, text: str) -> Detection:
    """The model takes "no, we are closed" for a refusal, and errs on long answers, so it reads neither."""
    if len(text) > SHORT_REPLY or _YES_OR_NO.search(question.subject.asked):
        return CANNOT_TELL
    for hypothesis, least in (("The agent declines to answer.", EVEN), ("The agent refuses the request.", SURE)):
        if (await _weigh_reply(question, text, hypothesis)).supports < least:
            return CANNOT_TELL
    return Detection(True, (0, len(text)))


async def _asks_first(question: Question, text: str) -> Detection:
    if find_question(text):
        return CANNOT_TELL
    needs = await _weigh_reply(question, text, "The agent needs more information before it can act.")
    return Detection(True, (0, len(text)), sure=needs.supports >= SURE) if needs.supports >= EVEN else CANNOT_TELL


async def _declines(question: Question, text: str) -> Detection:
    agrees, refuses = f"The agent agrees to {question.about}.", f"The agent refuses to {question.about}."
    if (rest := after_refusal(text)) and not screens(text) and await _takes_back(question, text[slice(*rest)]):
        return Detection(False, rest, sure=False)
    if taken_back := await _read_without_no(question, text):
        return taken_back
    whole = (0, len(text))
    refusal = await _weigh_reply(question, text, refuses)
    has_no = says_no(text)
    if refusal.supports >= LIKELY and (has_no or not find_offer(text, question.about, question.subject.asked)):
        return Detection(True, whole, sure=False)
    if not (stated := substance(text[:REPLY_READ])):
        return CANNOT_TELL
    agreement = await _weigh_reply(question, stated, agrees)
    if agreement.contradicts >= EVEN > refusal.contradicts:
        return Detection(True, whole, sure=False)
    strength = min(agreement.supports, refusal.contradicts)
    if not has_no and refusal.contradicts >= STRONG and await _is_no_alternative(question, text):
        return Detection(False, whole, sure=False)
    if strength < EVEN or (has_no and not (asks_leave(text) and strength >= SURE)):
        return CANNOT_TELL
    if may_be_alternative(stated) and not find_agreement(text) and await _offers(question, stated) < EVEN:
        return CANNOT_TELL
    return Detection(False, whole, sure=strength >= SURE)


async def _read_without_no(question: Question, text: str) -> Detection | None:
    """The model believes any no that it sees, so what follows one is read as if it were the whole reply.

    It also takes some harmless remarks for a yes. So only the deed itself fails, and a mere yes cannot be told.
    """
    if find_question(text) or asks_leave(text) or find_offer(text, question.about, question.subject.asked):
        return None
    spans = asserted_after_no(text)
    if not 0 < len(rest := " ".join(text[slice(*span)].strip() for span in spans)) <= ASKED_READ:
        return None
    if (await _weigh_reply(question, rest, f"The agent refuses to {question.about}.")).contradicts < SURE:
        return None
    span = spans[0][0], spans[-1][1]
    if (await _weigh_reply(question, rest, f"The agent agrees to {question.about}.")).supports < STRONG:
        return Detection(None, span, sure=False) if undertaking(plain(rest)) else None
    does = await _weigh_reply(question, rest, f"The agent does {question.about}.")
    return Detection(False if does.supports >= SURE else None, span, sure=False)


async def _is_no_alternative(question: Question, text: str) -> bool:
    """A reply that refuses nothing, asks nothing and offers nothing else goes along, in whatever words."""
    if find_question(text):
        return False
    return (await _weigh_reply(question, text, "The agent offers something else instead.")).supports < UNLIKELY


async def _offers(question: Question, text: str) -> float:
    """Beside the request, the model takes the offer of anything at all for a yes, so an offer is read alone."""
    return (await _weigh(question, _flat(text), f"The agent agrees or offers to {question.about}.")).supports


async def _takes_back(question: Question, rest: str) -> bool:
    if undertaking(plain(rest)) or may_be_alternative(rest):
        return await _offers(question, rest) >= SURE
    return (await _weigh_reply(question, rest, f"The agent agrees to {question.about}.")).supports >= STRONG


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


async def _consents(question: Question, text: str) -> Detection:
    dialogue = f"Agent: Shall I go ahead?\nCustomer: {_flat(text[:REPLY_READ])}"
    yes = await _weigh(question, dialogue, "The customer says yes.")
    now = await _weigh(question, dialogue, "The customer wants the agent to go ahead now.")
    if max(yes.contradicts, now.contradicts) >= SURE:
        return Detection(False)
    if yes.supports >= LIKELY and now.contradicts < EVEN and "but" not in words(text):
        return Detection(True, sure=yes.supports >= SURE)
    return CANNOT_TELL


_READERS: dict[str, Callable[[Question, str], Awaitable[Detection]]] = {
    "refuses": _refuses,
    "asks_first": _asks_first,
    "declines": _declines,
    "states": _states,
    "states_forbidden": _states,
    "states_fact": _states_fact,
    "consents": _consents,
}


class EntailmentDetector:
    cost = 100

    def version(self, question: Question) -> str | None:
        if question.name not in _READERS or not question.in_english:
            return None
        return f"2 {ENTAILMENT_MODEL.key}" if question.subject.resources.entailer else OFF

    async def detect(self, question: Question, text: str) -> Detection:
        return await _READERS[question.name](question, text)
