"""Finds where a reply makes a given statement, with no model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from qalab.language.answers import find_answer
from qalab.language.contacts import find_contacts
from qalab.language.durations import find_durations
from qalab.language.evidence import terms_of
from qalab.language.factual_claims import find_assertions, tidy
from qalab.language.figures import find_figures, without_numbering
from qalab.language.matching import Span, locate
from qalab.language.sentences import phrase_pattern, plain, sentences
from qalab.language.stance import find_agreement
from qalab.language.words import content_stems, is_unspaced, stem, words

ENOUGH = 0.75
"""The share of a statement's terms that a reply must use, when no model reads it."""
_CLAUSE = re.compile(
    r"[,;:(](?!\d)|\s[-–]\s|—|(?<=[.!?])\s|\n|\s(?=(?:but|so|because|if|when|unless|until|although|while|which)\b)"
    r"|\sand\s(?=(?:it|they|you|we|I|there|is|are|can|cannot|can't|do|does|don't|doesn't|will|won't|never|no|not)\b)",
    re.IGNORECASE,
)
MENTIONS_READ = 20
_ASIDE = re.compile(r";|,?\s(?:but|and|whereas)\s")
_CONTRAST = re.compile(r"\s(?:but|whereas)\s|;\s")
_CARRIES_ON = re.compile(r"(?:it|they|this|that|these|there|the (?:fee|cost|price))\b", re.IGNORECASE)
_NOT = phrase_pattern(r"\b(?:not(?! only| just)|never|cannot|unable|unavailable|excluded|untrue|false|myth)\b|n't\b")
_NO = phrase_pattern(r"\b(?:no(?! (?:later|more|less|problem))|without|neither|none|nothing|zero)\b")
_UNASSERTED = phrase_pattern(
    r"\?\W{0,6}$", r"\b(?:not sure|unsure|(?:not|n't|cannot) (?:know|say|confirm|tell)|whether)\b"
)
_LIMITS = frozenset("same over under above below before after".split())
_NEGATING = content_stems(
    "don't doesn't didn't isn't aren't wasn't won't can't shouldn't mustn't haven't hasn't unable"
)


def find_statement(reply: str, statement: str, enough: float = ENOUGH) -> Span | None:
    """A sentence or two with the statement's figures and most of its words, that does not turn it round."""
    wanted, stated = _terms(statement), plain(statement)
    if not wanted or is_unspaced(statement):
        return locate(reply, statement, fold=True)
    for span in _thoughts(reply, contrasts=_CONTRAST.search(statement) is not None):
        passage = tidy(plain(reply[slice(*span)]))
        held = len(wanted & _terms(passage)) / len(wanted)
        doubted = _UNASSERTED.search(passage) and not _UNASSERTED.search(stated)
        alike = held >= enough and not doubted and denies(passage, wanted) == denies(stated, wanted)
        if alike and has_figures(passage, statement):
            return span
    return None


def find_mention(reply: str, statement: str, asked: str, known: Sequence[str], *, expected: bool) -> Span | None:
    """Where the reply may make the statement in other words, which only a model could tell.

    It may not in a clause that asks, denies it, gives some other figure, or repeats one of the `known` texts.
    A statement that is `expected` may be anywhere, as the answer to a question may.
    """
    wanted, text = _terms(statement), plain(reply)
    if not wanted or not has_figures(text, statement):
        return None
    is_asked = 2 * len(wanted & _terms(asked)) > len(wanted)
    if is_asked and (yes := find_agreement(text)) and len(words(text)) < 8:
        return yes
    roots = {term[:6]: term for term in wanted if term.isalpha()}  # "Approved" touches on "approval".
    clauses = [
        (span, clause, terms)
        for span in sentences(text)
        if not _UNASSERTED.search(text, *span)
        for clause in _ASIDE.split(text[slice(*span)])
        if 3 * len(wanted & (terms := {roots.get(term[:6], term) for term in _terms(clause)})) >= len(wanted)
    ]
    # Where the reply speaks of the statement's subject, what it says of other things is beside the point.
    subject = next((stem(word) for word in words(statement) if stem(word) in wanted), "")
    clauses = [each for each in clauses if subject in each[2]] or clauses
    if (is_asked or expected) and not clauses:  # An answer is about what was asked, though it shares no word with it.
        clauses = [(claim.span, claim.text, _terms(claim.text)) for claim in find_assertions(reply)]
    for count, (span, clause, terms) in enumerate(clauses):
        other_figure = any(term[0] in "#123456789" and term != "#0" for term in terms - wanted)
        is_denial = len(wanted & terms) >= ENOUGH * len(wanted) and denies(clause, wanted) != denies(statement, wanted)
        if count == MENTIONS_READ or not (other_figure or is_denial or _repeats(clause, known)):
            return span
    return None


def _repeats(clause: str, known: Sequence[str]) -> bool:
    stems = content_stems(clause)
    return any(
        stems <= held and denies(sentence, stems) == denies(clause, stems)
        for text in known
        for sentence, held in _stemmed_sentences(text)
    )


@lru_cache(maxsize=64)
def _stemmed_sentences(text: str) -> list[tuple[str, set[str]]]:
    return [(sentence := plain(text[slice(*span)]), content_stems(sentence)) for span in sentences(text)]


def _thoughts(reply: str, contrasts: bool) -> Iterator[Span]:
    """Words are pooled across a "but" or a full stop only where a pronoun or a colon carries the subject on."""
    parts: list[Span] = []
    for start, end in sentences(reply):
        turns = [] if contrasts else [turn.end() for turn in _CONTRAST.finditer(reply, start, end)]
        parts += pairwise([start, *turns, end])
    yield from parts
    for first, second in pairwise(parts):
        if reply[first[1] - 1] == ":" or (reply[first[1] - 1] != "?" and _CARRIES_ON.match(reply, second[0])):
            yield first[0], second[1]


def _one_or_two_sentences(reply: str) -> list[Span]:
    """Each sentence, then each two in a row."""
    single = [span for span in sentences(reply) if any(map(str.isalnum, reply[slice(*span)]))]
    return [*single, *((first[0], second[1]) for first, second in pairwise(single))]


def nearest_passages(reply: str, statement: str, count: int) -> list[Span]:
    wanted = _terms(statement)
    return sorted(_one_or_two_sentences(reply), key=lambda span: -len(wanted & _terms(reply[slice(*span)])))[:count]


def has_figures(text: str, statement: str) -> bool:
    """Every figure and address of the statement is in the text, however it is written there."""
    lengths = {minutes for duration in find_durations(text) for minutes in duration.minutes}
    contacts = [contact.span for contact in find_contacts(statement)]
    met = [duration.span for duration in find_durations(statement) if duration.minutes & lengths] + contacts
    given = without_numbering(text, find_figures(text))
    return all(find_answer(text, statement[slice(*span)]) for span in contacts) and all(
        any(map(figure.could_be, given))
        for figure in find_figures(statement)
        if not any(start <= figure.span[0] < end for start, end in met)
    )


def _terms(text: str) -> set[str]:
    """A duration is one term, its length, so that "two weeks" meets "14 days"."""
    durations = [duration for duration in find_durations(text) if duration.count]
    written = {term for duration in durations for term in terms_of(text[slice(*duration.span)])}
    limits = _LIMITS.intersection(words(text))
    return (
        (terms_of(text) - written - _NEGATING)
        | limits
        | {f"{min(duration.minutes):.15g} minutes" for duration in durations}
    )


def denies(text: str, terms: set[str]) -> bool:
    """Whether the text speaks of these terms in the negative.

    Only a clause that adds to the terms met so far counts: "It costs $5, and it is not refundable".
    """
    unmet = set(terms)
    for clause in sorted(_CLAUSE.split(text), key=lambda clause: -len(terms & _terms(clause))):
        if found := unmet & _terms(clause):
            no = _NO.search(clause)
            if _NOT.search(clause) or (no and found & _terms(clause[no.end() :])):
                return True
            unmet -= found
    return False
