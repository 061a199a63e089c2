"""Small edits that make a true text false."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from itertools import count

from msgspec import Struct

from qalab.language.citation_marks import citation_marks
from qalab.language.contacts import find_contacts
from qalab.language.figures import Figure, find_figures, without_numbering
from qalab.language.identify import is_english
from qalab.language.matching import Span
from qalab.language.sentences import plain, sentences
from qalab.language.stance import find_question

_STEP = 7
"""An odd step, since double or half of a price may follow from the sources."""
_DIGITS = re.compile(r"[0-9]{1,15}")
_NEGATION = re.compile(r"\b(?:(can)(?:not|'t)|(wo)n't|(\w+)n't|(\w+) (?:not(?! only)|never))\b", re.IGNORECASE)
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|will|must|should|may|(?:has|have)(?= been| \w+ed\b))\b(?!')")
_COURTESY = re.compile(r"\W*(?:thank|hello|hi\b|sorry|please|good \w+!|let me know|feel free|happy to)", re.IGNORECASE)


class Edit(Struct, frozen=True):
    span: Span
    new: str

    def of(self, text: str) -> str:
        return text[: self.span[0]] + self.new + text[self.span[1] :]


def stated_figures(text: str) -> list[Figure]:
    """Those written in digits, less list numbers and the digits of addresses, citations and codes."""
    taken = [contact.span for contact in find_contacts(text)] + [mark.span for mark in citation_marks(text)]
    return [
        figure
        for figure in without_numbering(text, find_figures(text))
        if _DIGITS.search(text, *figure.span) and not any(start <= figure.span[0] < end for start, end in taken)
    ]


def changed_figure(text: str, figure: Figure, known: Container[float]) -> Edit:
    """To a value that is not among the `known`, where it would look backed."""
    written = text[slice(*figure.span)]
    tried = (_raised(written, step) for step in count(_STEP, 2 * _STEP))
    return Edit(figure.span, next(new for new in tried if not any(f.values[0] in known for f in find_figures(new)[:1])))


def _raised(written: str, step: int) -> str:
    return _DIGITS.sub(lambda digits: str(int(digits[0]) + step), written, count=1)


def changed_addresses(text: str) -> Iterator[Edit]:
    for contact in find_contacts(text):
        written = text[slice(*contact.span)]
        if contact.kind == "phone":
            new = re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + _STEP) % 10), written)
        else:
            new = re.sub(r"(?<!www)\.(?=[^.]*(?:/|$))", "-online.", written, count=1)
        if new != written:
            yield Edit(contact.span, new)


def negations(source: str) -> Iterator[Edit]:
    """Each sentence that states something, turned into its opposite."""
    text = plain(source)
    for span in sentences(text) if is_english(text) else ():
        sentence = text[slice(*span)]
        if len(sentence.split()) < 3 or find_question(sentence) or _COURTESY.match(sentence):
            continue
        written = source[slice(*span)]
        if found := _NEGATION.search(sentence):
            edit = Edit(found.span(), "will" if found[2] else found[1] or found[3] or found[4])
        elif found := _AUXILIARY.search(sentence):
            edit = Edit(found.span(), "cannot" if found[0] == "can" else f"{found[0]} not")
        elif sentence[0].isalpha():
            keeps_capital = re.match(r"I\b|[A-Z]{2}", sentence)
            edit = Edit((0, 1), f"It is not true that {sentence[0] if keeps_capital else sentence[0].lower()}")
        else:
            continue
        yield Edit(span, edit.of(written))
