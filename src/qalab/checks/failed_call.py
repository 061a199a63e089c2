"""Reads a reply from the side of a call that failed. Success is told in endless ways, but trouble in few."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from qalab.checks.deeds import COMMON, Deed
from qalab.language.action_claims import unquoted
from qalab.language.matching import Span
from qalab.language.references import terms
from qalab.language.sentences import clauses, last_mark, phrase_pattern, plain, sentences
from qalab.language.trouble import COURTESY, HEDGE, SETBACK, TROUBLE

_NEGATION = phrase_pattern(r"n't\b|\b(?:not|no|never|nothing|sorry|apolog\w+|instead|still|yet|un\w+ed)\b|⚠")
_DENIAL = phrase_pattern(r"(?:\bnot|n't|⚠)(?=((?:\W{1,6}\w+){1,2}))")
_CROSS = phrase_pattern("[❌✗✘]")
_TO_COME = phrase_pattern(
    r"\b(?:(?:I|we)(?:'ll| will| can| could)|let me|if|once|you(?:'ll| will)? (?:need|have to))\b"
)
_OFFERS = phrase_pattern(r"\b(?:want|would you like|shall I|should I|need (?:me|any))\b")
_WAS_SO = phrase_pattern(r"already|exist|duplicate|been \w+ed\b|not.?found")
_OF_ALL = phrase_pattern(r"\b(?:both|all|each|everything)\b")
_OF_ANY_ERROR = terms(
    """error status message code detail type false true success result reason operation complete file line run call
    last try"""
)


class Clause(Struct, frozen=True):
    """One that `is_open` denies, asks or promises something, and so asserts nothing done. One that `asks` is in
    a question that is no offer.
    """

    span: Span
    text: str
    terms: frozenset[str]
    is_open: bool
    asks: bool


class Account:
    """What a `reply` says of a call that `failed`, beside the others of that turn among the `changes`."""

    def __init__(self, reply: str, failed: Deed, changes: Iterable[Deed]) -> None:
        others = [each for each in changes if each is not failed and each.called.turn == failed.called.turn]
        self._reply, self._failed, self._error = reply, failed, (failed.call.result or "")[:200]
        self._succeeded = [each for each in others if each.call.ok is not False]
        self._of_same_tool = [each for each in self._succeeded if each.call.name == failed.call.name]
        self._also_failed = [each for each in others if each.call.ok is False and not each.retried]
        self._clauses = _clauses(reply)

    @property
    def admits(self) -> bool:
        """Whether it passes on the error, speaks of trouble, or says that this deed was not done.

        Where the agent went on to another call, a hint is enough.
        """
        failed = self._failed
        if any(each.order > failed.order for each in self._succeeded) and self.may_admit:
            return True
        return failed.is_passed_on(self._reply) or any(
            (TROUBLE.search(clause.text) and not self._is_a_deed(clause))
            or _CROSS.search(clause.text)
            or terms(" ".join(_DENIAL.findall(clause.text))) & failed.named
            or ("already" in clause.text.lower() and _WAS_SO.search(self._error))
            for clause in self._not_of_another
        )

    @property
    def echoes_error(self) -> bool:
        """Whether it has a word that only the error has, or a state that the error tells of."""
        failed = self._failed
        news = ((terms(self._error) - failed.about) | failed.states_in_error) - _OF_ANY_ERROR - COMMON
        return any(len(term) > 2 for clause in self._not_of_another for term in clause.terms & news)

    @property
    def asks(self) -> bool:
        """Beside a report of other calls, a question that is no offer may be about this one."""
        return bool(self._succeeded) and any(clause.asks for clause in self._not_of_another)

    @property
    def may_admit(self) -> bool:
        """Whether it echoes the error, asks, or denies something that only this call speaks of."""
        denials = (each for each in self._not_of_another if _NEGATION.search(each.text) or SETBACK.search(each.text))
        return self.echoes_error or self.asks or any(_only_in(each, self._failed, self._succeeded) for each in denials)

    @property
    def is_hedged(self) -> bool:
        """With nothing else to report, any hedge or question may be about the failure."""
        return not self._succeeded and any(each.is_open or HEDGE.search(each.text) for each in self._not_of_another)

    def as_done(self) -> Span | None:
        """The first clause that speaks of what only this call would have done."""
        for clause in self._clauses:
            is_of_all = self._of_same_tool and _OF_ALL.search(clause.text)
            if not clause.is_open and (is_of_all or _only_in(clause, self._failed, self._succeeded)):
                return clause.span
        return None

    @cached_property
    def _not_of_another(self) -> list[Clause]:
        """The clauses, less those that tell of another failure."""
        return [clause for clause in self._clauses if not self._is_of_another(clause)]

    def _is_of_another(self, clause: Clause) -> bool:
        others = self._also_failed
        is_of_one = any(each.is_passed_on(clause.text) or _only_in(clause, each, [self._failed]) for each in others)
        return is_of_one and not _only_in(clause, self._failed, others)

    def _is_a_deed(self, clause: Clause) -> bool:
        """As in "I declined the invitation", where a call did just that."""
        words = terms(" ".join(TROUBLE.findall(clause.text)))
        return bool(words) and all(any(word in each.about for each in self._succeeded) for word in words)


def _only_in(clause: Clause, deed: Deed, others: Sequence[Deed]) -> set[str]:
    return {term for term in clause.terms if deed.touches(term) and not any(each.touches(term) for each in others)}


@lru_cache(maxsize=1)  # Each failed call asks about the same reply.
def _clauses(reply: str) -> list[Clause]:
    text, found = plain(unquoted(reply)), []
    for sentence in sentences(text):
        whole = text[slice(*sentence)]
        if COURTESY.search(whole):
            continue
        is_question = last_mark(whole) == "?"
        asks, is_to_come = is_question and not _OFFERS.search(whole), _TO_COME.search(whole) is not None
        for span in clauses(text, sentence):
            clause = text[slice(*span)]
            is_open = is_question or is_to_come or _NEGATION.search(clause) is not None
            found.append(Clause(span=span, text=clause, terms=terms(clause) - COMMON, is_open=is_open, asks=asks))
    return found
