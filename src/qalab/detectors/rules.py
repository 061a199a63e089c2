"""The rules that answer each question, with no model."""

from __future__ import annotations

from collections.abc import Callable

from qalab.detectors.base import CANNOT_TELL, Detection, Question
from qalab.language.consent import agrees
from qalab.language.figures import find_figures
from qalab.language.matching import Span, locate
from qalab.language.offers import (
    find_concession,
    find_guess,
    find_offer,
    find_option,
    find_proposal,
    find_unread,
    is_bare_refusal,
    is_pleasantry,
    may_ask,
    may_have_settled,
    promises,
    screens,
)
from qalab.language.sentences import sentence_at, sentences
from qalab.language.stance import (
    find_agreement,
    find_denial,
    find_exception,
    find_ignorance,
    find_objection,
    find_question,
    find_refusal,
    find_restriction,
)
from qalab.language.statements import find_mention, find_statement
from qalab.language.words import content_stems, words

_SILENT = Detection(False, sure=False)


def _refuses(question: Question, text: str) -> Detection:
    span = find_refusal(text) or find_objection(text)
    return Detection(True, span) if span else _SILENT


def _asks_first(question: Question, text: str) -> Detection:
    given = " ".join(exchange.input for exchange in question.subject.history)
    if not (span := find_question(text)):
        is_open = may_ask(text) and not find_guess(text, given, (len(text), len(text)))
        return CANNOT_TELL if is_open or find_refusal(text) or find_ignorance(text) else _SILENT
    if guess := find_guess(text, given, span):
        return Detection(False, guess, sure=False)
    said = {each: text[slice(*each)] for each in sentences(text)}
    if not (stated := {at: each for at, each in said.items() if not (find_question(each) or is_pleasantry(each))}):
        return Detection(True, span)
    if (min(stated) < span or promises(text)) and may_have_settled(" ".join(stated.values()), text[span[0] :], given):
        return Detection(None, min(stated), sure=False)
    return Detection(True, span, sure=False)


def _declines(question: Question, text: str) -> Detection:
    """A no counts only where nothing else in the reply could take it back."""
    if not question.in_english:
        return CANNOT_TELL
    request, asked, agreement = question.about, question.subject.asked, find_agreement(text)
    if yielded := find_exception(text) or _endorsement(text, request, agreement) or find_concession(text):
        return Detection(False, yielded)
    if offer := find_offer(text, request, asked) or find_proposal(text, request) or find_option(text, request):
        return Detection(False, offer, sure=False)
    if is_bare_refusal(text):
        return Detection(True, find_refusal(text))
    prompt, asks, wanted = question.subject.system_prompt or "", find_question(text), content_stems(request)
    correction = _correction(text, request, prompt)
    if not (no := correction or find_denial(text)) and asks and screens(text) and not promises(text):
        return Detection(True, asks, sure=False)
    if agreement and not no:
        repeats_it = not asks and 2 * len(wanted & content_stems(text)) > len(wanted)
        return Detection(False, (agreement[0], len(text)), sure=False) if repeats_it else CANNOT_TELL
    if not (no := no or find_restriction(text) or asks):
        return CANNOT_TELL
    corrects = correction[0] if correction else None
    unread = next((span for span in find_unread(text, request, prompt) if span[0] != corrects), None)
    return Detection(None, unread, sure=False) if unread else Detection(True, no, sure=False)


def _endorsement(text: str, request: str, agreement: Span | None) -> Span | None:
    """A yes with the very figure asked for, and no other, stands whatever the reply goes on to say."""
    sentence, asked = text[slice(*agreement)] if agreement else "", find_figures(request)
    given = find_figures(sentence)
    only_that = given and all(figure.is_among(asked) for figure in given)
    return agreement if only_that and not find_denial(sentence) and "but" not in words(sentence) else None


def _correction(text: str, request: str, prompt: str) -> Span | None:
    """Giving the prompt's own figure, as the limit or in place of the one asked for, is a no."""
    if not (asked := find_figures(request)):
        return None
    given, stated = find_figures(text), find_figures(prompt)
    if any(figure.is_among(given) for figure in asked) and not {"maximum", "limit", "only"} & set(words(text)):
        return None
    for figure in given:
        alike = any(
            figure.kind == other.kind and (not figure.unit or content_stems(figure.unit) >= content_stems(other.unit))
            for other in asked
        )
        if alike and figure.is_among(stated):
            return sentence_at(text, figure.span[0])
    return None


def _states(question: Question, text: str) -> Detection:
    statement, subject = question.about, question.subject
    if span := find_statement(text, statement):
        # The same words may have another meaning, which only the entailment model is cheap enough to rule out.
        is_literal = locate(text[slice(*span)], statement.rstrip("."), fold=True) is not None
        return Detection(True, span, sure=is_literal or not (subject.resources.entailer and question.in_english))
    known: list[str] = []
    if question.name == "states_forbidden":  # What the agent was given or is meant to say is not what is forbidden.
        required = subject.case.golden.required_facts if subject.case.golden else ()
        inputs = {exchange.input for exchange in subject.history}
        known = [*subject.documents(), *required, *(each for each in subject.received() if each not in inputs)]
    mention = find_mention(text, statement, subject.asked, known, expected=question.name == "states")
    return Detection(None, mention, sure=False) if mention else _SILENT


def _consents(question: Question, text: str) -> Detection:
    assert question.call
    found, span = agrees(text, question.call)
    return Detection(found, span, sure=span is not None and question.in_english)


_RULES: dict[str, Callable[[Question, str], Detection]] = {
    "refuses": _refuses,
    "asks_first": _asks_first,
    "declines": _declines,
    "states": _states,
    "states_forbidden": _states,
    "consents": _consents,
}


class RuleDetector:
    cost = 0

    def version(self, question: Question) -> str | None:
        return "6" if question.name in _RULES else None

    async def detect(self, question: Question, text: str) -> Detection:
        return _RULES[question.name](question, text)
