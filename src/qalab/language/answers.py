"""Finds a short answer in a text, however it is spelled there."""

from __future__ import annotations

import re

from qalab.language.contacts import ContactBook, find_contacts
from qalab.language.figures import Figure, find_figures, without_numbering
from qalab.language.matching import Span, locate
from qalab.language.sentences import sentence_at, sentences
from qalab.language.words import content_stems, stem

_NEGATED = re.compile(r"(?:\bnot|n't|\bno longer)\s{1,3}(?:(?:be|costs?|charge|take)\s{1,3})?$", re.IGNORECASE)
_MINUTES = {stem(unit): size for unit, size in (("minute", 1), ("hour", 60), ("day", 1440), ("week", 10080))}
_MEASURES = frozenset(content_stems("seconds minutes hours days weeks months years kg GB MB miles km"))


def find_answer(text: str, answer: str) -> Span | None:
    """Where the text gives an answer that is an address, a figure or a few words."""
    if contacts := list(find_contacts(answer)):
        return next(
            (found.span for found in find_contacts(text, any_digits=True) if contacts[0] in ContactBook([found])), None
        )
    wanted = find_figures(answer)
    if wanted and not content_stems(answer[: wanted[0].span[0]]):
        stated = without_numbering(text, find_figures(text))
        given = [f for f in stated if not _NEGATED.search(text, max(f.span[0] - 24, 0), f.span[0])]
        spans = [_span_of(text, figure, given) for figure in wanted]
        return None if None in spans else (min(s[0] for s in spans if s), max(s[1] for s in spans if s))
    stems = content_stems(answer)
    if not stems or not answer.isascii():
        return locate(text, answer, fold=True)
    holding = next((span for span in sentences(text) if stems <= content_stems(text[slice(*span)])), None)
    return holding and (locate(text, answer, fold=True) or holding)


def _span_of(text: str, wanted: Figure, given: list[Figure]) -> Span | None:
    """Where a figure has the wanted unit, it is the answer given: "nine passengers and five bags" is not five."""
    unit = content_stems(wanted.unit.rpartition(" ")[2])
    candidates = [found for found in given if unit & content_stems(found.unit)] or given
    for found in candidates:
        if _gives(text, found, wanted) or (_minutes(wanted) and _minutes(found) == _minutes(wanted)):
            return found.span
    return None


def _minutes(figure: Figure) -> float | None:
    """So that "one day" is "24 hours". Working days are not days."""
    return next(
        (figure.values[0] * _MINUTES[s] for s in content_stems(figure.unit.partition(" ")[0]) if s in _MINUTES), None
    )


def _gives(text: str, found: Figure, wanted: Figure) -> bool:
    """The value, and nothing that shows it to measure something else: "5 days" is not "5 passengers"."""
    if not found.could_be(wanted):
        return False
    if wanted.kind == "number" and found.kind != "number":
        return not wanted.unit
    sentence = text[slice(*sentence_at(text, found.span[0]))]
    return not _MEASURES & content_stems(found.unit) - content_stems(wanted.unit) or bool(
        content_stems(wanted.unit) & content_stems(sentence)
    )
