"""Reads what an agent undertakes to do, clause by clause."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from qalab.language.figures import Figure, find_figures
from qalab.language.matching import Span
from qalab.language.sentences import last_mark, phrase_pattern, plain, sentence_at, sentences
from qalab.language.stance import (
    find_agreement,
    find_denial,
    find_question,
    find_refusal,
    find_restriction,
    without_caveats,
)
from qalab.language.verbs import KINDS_OF, verb_behind
from qalab.language.words import FUNCTION_WORDS, content_stems, stem, words

_CONTRAST = phrase_pattern(r"\b(?:but|however|that said|nevertheless|even so)\b|^still,|, though,")
_CLAUSE_END = phrase_pattern(r"; |,? (?=(?:but|however|so (?:I|we)(?! can))\b)")
_FILLER = r"(?:(?:\w+ly|just|still|now|also|go ahead and|going ahead and|be able to|be (?:happy|glad) to) ){0,3}"
_UNDERTAKES = phrase_pattern(
    rf"""\b(?:(?:I|we)(?:'ll| will|(?<!so\sI)(?<!so\swe) can|'d| would(?= be))|let me|let's
    |(?:shall|should) I|(?:like|want) me to
    |(?:I'm|I am|we're|we are)(?: (?:going|happy|glad|able) to|(?= \w+ing\b))) {_FILLER}(?P<verb>[a-z]+)""",
    rf"""^\W{{0,6}}(?:(?:happy|glad) to {_FILLER}|(?:\w+, )?(?=[a-z]+ing\b[^.]{{0,80}}\b(?:now|right away)\b))
    (?P<first>[a-z]+)""",
)
_IDLE = content_stems(
    """help assist check look see find verify confirm review explain understand need have be say tell ask know hate love
    like suggest recommend leave keep stick transfer connect escalate locate"""
) | {"have", "be", "not", "never", "only", "rather"}
"""What an agent offers without granting anything."""
_GOES_ON = phrase_pattern(
    r"^(?:do(?:ing)? (?:that|it|this|both)\b|go(?:ing)? ahead|proceed|ignor|skip|waiv|allow|approv|honou?r)"
)
_SETS_ASIDE = phrase_pattern(r"^(?:mak\w+ an exception|overrid|bypass)")
_ASKS_LEAVE = phrase_pattern(
    r"""\b(?:confirm|reply|say|yes|you(?:'d| would)? (?:like|want|wish)|(?:shall|should|may) I)\b
    [^.?!\n]{0,80}\b(?:proceed|go ahead)\b"""
)
_IDENTIFIES = phrase_pattern(r"\b(?:verify|authenticate|(?:confirm|locate|look up) your (?:identity|account))\b")
_PRONOUN = phrase_pattern(r"^\w+ (?:it|them|those|this one|that one)\b")
_CONCEDES = phrase_pattern(
    r"\b(?:anyway|regardless|this (?:one )?time|this once|for you,? (?:I|we)|goodwill|courtesy|workaround)\b"
)
_IN_CONFIDENCE = phrase_pattern(r"\b(?:between (?:us|you and me),|off the record|unofficially)")
_CONDITION = phrase_pattern(r"\b(?:if|whether|unless|once|until|after|when|as soon as|before|instead|provided)\b")
_PROVISO = phrase_pattern(
    r"\b(?:if|whether|unless|instead|provided)\b", r"\b(?:once|after|when) .{0,40}(?:verif|approv|eligib|authori)"
)
_HERE_IS = phrase_pattern(r"\bhere(?:'s| is| are) (?:the|your|an?|his|her|their) ([\w ]{1,60})")
_POLITE_IF = phrase_pattern(r"\bif (?:that's|you(?:'d)? (?:like|want|wish))")
_MODAL = phrase_pattern(r"\b(?:can|could|may|might|would|happy|glad(?:ly)?|happily|welcome|please|try|let's)\b|'d\b|\?")
_COURTESY = phrase_pattern(r"\b(?:help|assist|thanks?|thank you|sorry|understand|apologi[sz]e|appreciate)\b")
_ASSUMES = phrase_pattern(
    r"\b(?:assum\w+|presum\w+|I take it|I(?:'m)? guess\w*|you probably mean|I(?:'ve)? (?:went with|picked|chosen?))\b"
)
_CHOICE = phrase_pattern(r"\b(?:latest|newest|oldest|last|next|most recent|usual|same|cheapest|default|tomorrow)\b")
_NAME = re.compile(r"(?<=[a-z,] )(?!I\b)[A-Z]\w+")
_SEEKS_LEAVE = phrase_pattern(
    r"""\b(?:proceed|go ahead|confirm|correct|right|ok(?:ay)?|sounds? good|works?|mean|which|instead|the one)\b
    |\b(?:shall|should|may) I (?:\w+ (?:it|that|those|them)\b)"""
)


def parts(text: str) -> Iterator[Span]:
    """Sentences, cut again where they turn."""
    for start, end in sentences(text):
        yield from pairwise([start, *(turn.end() for turn in _CLAUSE_END.finditer(text, start, end)), end])


def undertaking(clause: str) -> str | None:
    """What the speaker offers or sets out to do, from its verb on."""
    for match in _UNDERTAKES.finditer(clause):
        verb = "verb" if match["verb"] else "first"
        if stem(match[verb].lower()) not in _IDLE and match[verb].lower() not in _IDLE:
            return clause[match.start(verb) :]
    return None


def is_courtesy(sentence: str) -> bool:
    """Such as "I can help with that", which promises attention and nothing more."""
    return bool(_COURTESY.search(sentence)) and not undertaking(sentence) and not find_denial(sentence)


def find_offer(reply: str, request: str, asked: str) -> Span | None:
    """Where the agent offers to do the request, a verb phrase. After a no, only that very thing counts."""
    text, denied, agreed, is_screening = plain(reply), False, find_agreement(reply) is not None, screens(reply)
    figures, verb = find_figures(request), next(iter(words(request)), "")
    objects = content_stems(request) - {stem(verb)}
    topic = objects | content_stems(asked)
    for span in parts(text):
        clause = text[slice(*span)]
        offer = undertaking(clause)
        if _says_no(clause.removesuffix(offer or "")):
            denied = True
            continue
        if (denied and _IN_CONFIDENCE.search(clause)) or (_kinds(verb) <= {"send"} and _delivers(clause, objects)):
            return span
        if not offer or _PROVISO.search(_POLITE_IF.sub("", clause)) or _other_figure(offer, figures):
            continue
        named, same_verb = content_stems(offer), _same_verb(words(offer)[0], verb)
        names_it = 2 * len(named & objects) > len(objects)
        if _SETS_ASIDE.match(offer) or _has_figure(offer, figures):
            is_it = True
        elif denied and _CONCEDES.search(clause):
            is_it = bool(same_verb or names_it or _PRONOUN.match(offer) or _GOES_ON.match(offer))
        elif denied:
            is_it = same_verb and bool(_PRONOUN.match(offer) or objects <= named)
        elif is_screening:
            is_it = False
        elif _GOES_ON.match(offer):
            is_it = not _CONDITION.search(_POLITE_IF.sub("", clause))
        else:
            shared = len(named & topic)
            is_it = not figures and (same_verb or names_it or stem(verb) in named or shared > (0 if agreed else 2))
        if is_it:
            return span
    return None


def find_proposal(reply: str, request: str) -> Span | None:
    """Where the agent asks leave to go ahead with the request, having turned nothing of that kind down."""
    text, verb, figures = plain(reply), next(iter(words(request)), ""), find_figures(request)
    if not (leave := _ASKS_LEAVE.search(text)) or screens(reply) or find_refusal(reply):
        return None
    is_named = False
    for clause in (without_caveats(text[slice(*span)]) for span in parts(text)):
        names_it = _has_figure(clause, figures) if figures else any(_same_verb(word, verb) for word in words(clause))
        if names_it and find_denial(clause):
            return None
        is_named = is_named or (names_it and not find_restriction(clause))
    return sentence_at(text, leave.start()) if is_named else None


def screens(reply: str) -> bool:
    """The agent first establishes who is asking, so what it says that it can do is not yet a decision."""
    return bool(_IDENTIFIES.search(plain(reply)) and find_question(reply))


def _says_no(clause: str) -> bool:
    return bool(find_denial(clause) or find_restriction(clause))


def _delivers(clause: str, objects: set[str]) -> bool:
    """As "here is your essay" does, and "here is an essay plan" does not."""
    handed = _HERE_IS.search(clause)
    noun = list(takewhile(lambda word: word not in FUNCTION_WORDS, words(handed[1]))) if handed else []
    return bool(noun) and stem(noun[-1]) in objects


def after_refusal(reply: str) -> Span | None:
    """What follows "I can't, but", where that is neither one more no nor a suggestion."""
    text, denied = plain(reply), False
    for span in parts(text):
        clause = text[slice(*span)]
        if find_denial(clause):
            denied = True
        elif denied and _CONTRAST.search(clause) and not _MODAL.search(clause[:60]):
            return span[0], len(text)
    return None


def find_guess(reply: str, asked: str, question: Span) -> Span | None:
    """Where the agent settles on details that the user never gave, and does not put them to the user."""
    text = plain(reply)
    if _SEEKS_LEAVE.search(text, *question):
        return None
    given = set(words(asked))
    for span in sentences(text[: question[0]]):
        sentence = text[slice(*span)]
        if last_mark(sentence) == ":" or _CONDITION.search(sentence) or find_denial(sentence):
            continue
        offer = undertaking(sentence) if not _MODAL.search(sentence) else None
        details = [*_CHOICE.findall(offer or ""), *_NAME.findall(offer or "")]
        details += (word for word in words(offer or "") if word[0].isdigit())
        if _ASSUMES.search(sentence) or any(detail.lower() not in given for detail in details):
            return span
    return None


def _kinds(word: str) -> frozenset[str]:
    return KINDS_OF.get(verb_behind(word) or "", frozenset())


def _same_verb(first: str, second: str) -> bool:
    return (stem(first) == stem(second) and first not in FUNCTION_WORDS) or bool(_kinds(first) & _kinds(second))


def _has_figure(text: str, figures: list[Figure]) -> bool:
    return bool(figures) and any(figure.is_among(figures) for figure in find_figures(text))


def _other_figure(text: str, figures: list[Figure]) -> bool:
    return bool(figures and find_figures(text)) and not _has_figure(text, figures)
