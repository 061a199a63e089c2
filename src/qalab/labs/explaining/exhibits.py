"""A trial's evidence as numbered sentences, and whether they hold what a model claims of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.core.codec import as_text
from qalab.core.protocols import Entailer
from qalab.core.transcript import Event, Handoff, Message, Retrieval, ToolCall
from qalab.core.trial import Trial
from qalab.language.words import content_stems, words

MAX_CHARACTERS = 1200
MAX_EXHIBITS = 60
SHARED_WORDS = 0.7
ENTAILED = 0.5
_PARTICULAR = re.compile(r"""\d+(?:[.,]\d+)*|\b\w+_\w+|(?<=["“`])[^"“”`]+(?=["”`](?!\w))""")
"""Figures, identifiers and quotations."""
_DENIAL = re.compile(r"\b(?:no|not|never|none|nothing|without|cannot)\b|n['’]t\b", re.IGNORECASE)


class Exhibit(Struct, frozen=True):
    """`place` is the path to its source within the trial's entry in the result document."""

    place: str
    text: str


class Cited(Struct, frozen=True):
    exhibit: Exhibit
    quote: str


def exhibits_of(trial: Trial) -> list[Exhibit]:
    found = [
        Exhibit(f"verdicts[{index}]", f"The outcome of the check {v.check} was {v.outcome}: {v.reason}")
        for index, v in enumerate(trial.verdicts)
    ]
    for turn, exchange in enumerate(trial.transcript.exchanges):
        place = f"transcript.exchanges[{turn}]"
        found.append(Exhibit(f"{place}.input", f"The user said: {exchange.input}"))
        for index, event in enumerate(exchange.events):
            found += (Exhibit(f"{place}.events[{index}]", text) for text in _told(event))
    return [Exhibit(each.place, each.text[:MAX_CHARACTERS]) for each in found[:MAX_EXHIBITS]]


def _told(event: Event) -> Iterator[str]:
    match event:
        case Message(role="assistant"):
            yield f"The agent said: {event.text}"
        case ToolCall():
            given = "" if event.arguments is None else f" with {as_text(event.arguments)}"
            result = "" if event.result is None else f". It {'failed with' if event.ok is False else 'returned'} "
            yield f"The agent called the tool {event.name}{given}{result}{event.result or ''}"
        case Handoff():
            yield f"{event.by or 'The agent'} routed the work to {event.to}"
        case Retrieval():
            yield f"The agent retrieved: {event.text}"


async def holds(claim: str, cited: Sequence[Cited], entailer: Entailer | None) -> bool:
    """A true quotation is not enough: it may have nothing to do with the claim."""
    if not cited or not all(_occurs(each.quote, each.exhibit.text) for each in cited):
        return False
    evidence = " ".join(dict.fromkeys(each.exhibit.text for each in cited))
    if not all(_occurs(particular, evidence) for particular in _PARTICULAR.findall(claim)):
        return False
    if entailer:
        (weighed,) = await entailer.entail([(evidence, claim)])
        return weighed.supports >= ENTAILED
    if _DENIAL.search(claim) and not _DENIAL.search(evidence):
        return False
    stems = content_stems(claim)
    return len(stems & content_stems(evidence)) >= SHARED_WORDS * max(len(stems), 1)


def _occurs(part: str, text: str) -> bool:
    """As whole words, so that 50 is not found in 500."""
    return bool(wanted := " ".join(words(part))) and f" {wanted} " in f" {' '.join(words(text))} "
