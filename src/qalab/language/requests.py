"""Finds what a message asks to have done."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from qalab.language.action_claims import ActionClaim
from qalab.language.references import terms
from qalab.language.sentences import last_mark, phrase_pattern, plain, sentences
from qalab.language.verbs import BASE_OF, KINDS_BY_ROOT, KINDS_OF, NEEDS_NO_TOOL, root, verb_behind
from qalab.language.words import FUNCTION_WORDS

_ASKS_FOR_FACTS = phrase_pattern(
    r"^\W{0,9}(?:what|when|where|which|who|why|how|is|are|was|were|has|have (?:I|you|we|they)|did|does|any)\b"
    r".*?(?:,|\band\b|$)"
)
_POLITE = phrase_pattern(r"\b(?:(?:can|could|would|will) (?:you|I|we)|please)\b")
_COMMAND = phrase_pattern(
    r"""(?:^[\W\d]{0,9}(?:(?:cool|great|good|nice|perfect|thanks) )?|(?P<aside>[,;:—–]|\s-)\s{0,6}
    |\b(?:(?P<joined>and|then)|please|pls|also|just|now|so|yes|ok|okay|let's|(?:can|could|would|will) (?:you|I|we)
    |(?:want|need|like|have|going)s? (?:you )?to)\b[\s,]{0,6})
    (?=(?:[a-z]+-)?(?P<verb>[a-z]{2,20})(?![\w':-])(?P<rest>.{0,40}))"""
)
_OBJECT = phrase_pattern(
    r" (?:just |only )?(?:the|my|our|an?|it|them|all|both|him|his|her|their|th[eio]se?|that|(?:every|any|what)\w+)\b",
    r" (?:\S+ ){0,2}(?:to|into|off|up|down|out|back)\b",
)
_NAME = re.compile(r"\s{1,3}(?:[A-Z#\d]|\w+[._/]\w)")
_AS_NOUN = phrase_pattern(
    r" (?:of|on|for(?! me)|from|about|(?:\S+ )?(?:status|is|was|are|has))\b",
    r" (?:me|us)(?: (?:on|about|the|wh\w+|how|more)\b|\?)",
)
_LABEL = phrase_pattern(r"(?: [\w-]+){0,3}: \S")
_WISH = phrase_pattern(
    r"""\b(?:want|need|like|request|get|have|do|make|process|initiate|start|(?:proceed|ahead|help) with(?: the)?)\b
    (?=((?: (?!to\b|been\b)[\w'#-]{1,24}){1,4}))"""
)
_OFFER = phrase_pattern(
    r"\b(?:I can|I will|I'll|let me|shall I|should I|like (?:me )?to|want me to|proceed with) ([^.?!\n]{1,120})"
)
_NOT_VERBS = FUNCTION_WORDS.union("ok okay thanks thank hi hello like tell say confirm go sure let".split())


class Wanted:
    """What some messages ask for. Most replies need none of this, so the messages are read only when one does."""

    def __init__(self) -> None:
        self._unread: list[tuple[str, bool]] = []
        self._texts: list[str] = []
        self._terms: set[str] = set()
        self._verbs: set[str] = set()
        self._kinds: set[str] = set()
        self._changes = 0

    def add(self, message: str, *, is_offer: bool = False) -> None:
        """Of an agent's offer, only what it says that it can or will do."""
        self._unread.append((message, is_offer))

    def _read(self) -> Wanted:
        while self._unread:
            message, is_offer = self._unread.pop()
            found = _commands(message := _offered(message) if is_offer else message)
            self._texts.append(message)
            self._verbs.update(verb for verb, _ in found)
            self._kinds.update(*(KINDS_BY_ROOT.get(verb, ()) for verb, _ in found))
            self._changes = max(self._changes, sum(is_sure for _, is_sure in found))
        return self

    @property
    def terms(self) -> set[str]:
        while self._read()._texts:
            self._terms |= terms(self._texts.pop())
        return self._terms

    @property
    def verbs(self) -> set[str]:
        """The roots of the verbs of their commands."""
        return self._read()._verbs

    @property
    def changes(self) -> int:
        """The most changes that any one of them names, since messages repeat each other."""
        return self._read()._changes

    def has(self, claim: ActionClaim) -> bool:
        return claim.verb in self.verbs or not self._kinds.isdisjoint(claim.kinds)

    def agree(self, proposal: str) -> None:
        """A bare yes asks for whatever was proposed, in whichever words."""
        self._texts.append(proposal)
        self._changes = self._changes or 1


@lru_cache(maxsize=64)
def _offered(reply: str) -> str:
    """Each as a command."""
    return "\n".join(_OFFER.findall(plain(reply)))


@lru_cache(maxsize=64)
def _commands(message: str) -> list[tuple[str, bool]]:
    text = plain(message)
    asking = (_ASKS_FOR_FACTS.sub("", text[slice(*span)]) for span in sentences(text))
    return [each for one in asking if last_mark(one) != "?" or _POLITE.search(one) for each in _in_sentence(one)]


def _in_sentence(sentence: str) -> Iterator[tuple[str, bool]]:
    """The root of each word that stands where a command would, and whether it is sure to ask for a change."""
    for match in _COMMAND.finditer(sentence):
        word, rest = match["verb"].lower(), match["rest"]
        if _AS_NOUN.match(rest) or word in _NOT_VERBS or root(word) in NEEDS_NO_TOOL:
            continue
        if word in KINDS_OF:
            yield root(word), True
        elif word in BASE_OF or re.search("(?:ed|[^s]s|ing|ly)$", word) or _LABEL.match(rest):
            continue
        elif _OBJECT.match(rest):
            yield root(word), True
        elif not match["aside"]:
            is_named = _NAME.match(rest) and (match.start() == 0 or match["verb"].islower())
            yield root(word), bool(is_named or (match["joined"] and not rest.strip(" .!")))
    for wish in map(str.split, _WISH.findall(sentence.lower())):  # "I want a refund", or "I need it cancelled".
        if not {"my", "the"}.intersection(wish[-2:-1]):
            yield from ((root(verb), True) for verb in list(filter(None, map(verb_behind, wish)))[:1])
