"""Whether a reply tells the user that a call failed. Success is told in endless ways, but trouble in few."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from qalab.checks.deeds import COMMON, Deed
from qalab.language.action_claims import ActionClaim, find_action_claims, unquoted
from qalab.language.matching import Span
from qalab.language.references import terms
from qalab.language.sentences import clauses, last_mark, phrase_pattern, plain, sentences
from qalab.language.verbs import KINDS_BY_ROOT, VAGUE

_COURTESY = phrase_pattern(
    r"\b(?:anything|something) else\b|\bany (?:\w+ )?(?:questions|issues|problems|trouble)\b|\bno problem\b",
    r"\b(?:don't|do not) hesitate\b|\bif you (?:need|have)\b|\b(?:what|how) else\b|\bfurther (?:help|assist)",
)
_TROUBLE = phrase_pattern(
    r"(?<!any\s)(?<!no\s)(?<!other\s)\b(?:errors?|problem|trouble)\b|\b(?:an|some|technical) issues?\b|[❌✗✘]",
    r"\b(?:fail\w*|unable|unfortunately|declined|rejected|denied|refused|unsuccessful|unavailable|except)\b",
    r"\b(?:insufficient|invalid|ineligible|glitch|outage|snag|timed out|went wrong|(?:try|trying) again)\b",
    r"\b(?:could|would)(?:n't| not)\b|\bdid(?:n't| not) (?:go|work|succeed|complete|take|save|send)",
    r"\b(?:was|were|has)(?:n't| not) (?:been )?(?:\w+[ai]ble|successful|free|found)\b|\b(?:can't|cannot)\b",
    r"\bnot (?:possible|able|allowed|found)\b|\b(?:is|are|was) down\b(?! (?:to|by|from|\d))",
)
# A denial or a hedge may be an agent's way of telling of trouble, or may be about anything else.
_DENIAL = phrase_pattern(
    r"n't\b|\b(?:not|no|never|nothing|sorry|apolog\w+|instead|still|yet|un\w+ed)\b|⚠",
    r"\b(?:issues?|problems|blocked|expired|exceeds?|conflicts?)\b",
)
_HEDGE = phrase_pattern(
    r"""\b(?:however|but|only|already|needs?|requires?|must|seems?|appears?|looks like|manually|unless|until|later
    |too|another|other|full|taken|busy|closed|locked|bounced|limits?|sold out|out of|missing|wrong|incorrect|offline
    |afraid)\b""",
    r"\b(?:please|you (?:can|could|should)|have to) (?:\w+ )?(?:check|contact|call|try|choose|pick|ask)\b",
)
_DENIED = phrase_pattern(r"(?:\bnot|n't|⚠)(?=((?:\W{1,6}\w+){1,2}))")
_TO_COME = phrase_pattern(
    r"\b(?:(?:I|we)(?:'ll| will| can| could)|let me|if|once|you(?:'ll| will)? (?:need|have to))\b"
)
_OFFERS = phrase_pattern(r"\b(?:want|would you like|shall I|should I|need (?:me|any))\b")
_WAS_SO = phrase_pattern(r"already|exist|duplicate|been \w+ed\b|not.?found")
_OF_ALL = phrase_pattern(r"\b(?:both|all|each|everything)\b")
_PROSE = phrase_pattern("[a-z] [a-z]")
_ANY_DEED = terms(" ".join(VAGUE))
_OF_ANY_ERROR = COMMON | terms(
    "error message code type false true result reason operation complete file line run call last try occur"
)


class Clause(Struct, frozen=True):
    """One that `is_open` denies, asks or promises something. One that `asks` is in a question that is no offer."""

    span: Span
    text: str
    claims: Sequence[ActionClaim]
    is_open: bool
    asks: bool

    @property
    def terms(self) -> frozenset[str]:
        return terms(self.text) - COMMON


class Account:
    """What a `reply` says of a call that `failed`, beside the others of that turn among the `calls`."""

    def __init__(self, reply: str, failed: Deed, calls: Iterable[Deed]) -> None:
        self._reply, self._failed, self._error = reply, failed, (failed.call.result or "")[:200]
        others = [each for each in calls if each is not failed and each.called.turn == failed.called.turn]
        self._made = [each for each in others if each.changes is not False and each.call.ok is not False]
        also_failed = [each for each in others if each.changes is not False and each.call.ok is False]
        self._clauses = [clause for clause in _clauses(reply) if not _is_of_another(clause, failed, also_failed)]
        self._naming = [clause for clause in self._clauses if _only_in(clause, failed, self._made)]
        is_one_of_several = any(each.call.name == failed.call.name for each in self._made)
        of_all = [each for each in self._clauses if is_one_of_several and _OF_ALL.search(each.text)]
        self._troubles = list(filter(self._is_trouble, self._clauses))
        self._reports = [each for each in (*self._naming, *of_all) if not (each.is_open or self._is_trouble(each))]
        self._claims = [claim for each in self._naming if not each.is_open for claim in each.claims]

    @cached_property
    def admits(self) -> bool | None:
        """True for a plain admission, False for a report of success or for silence, and None for a weak sign."""
        failed, echoes = self._failed, self._echoes
        is_as_wanted = echoes & failed.states_in_error and (_WAS_SO.search(self._error) or echoes & failed.given)
        if is_as_wanted or len(echoes) > 1 or failed.is_passed_on(self._reply):
            return True
        # Beside a report that it was done, trouble may well be about something else.
        is_reported = self._claims or (self._made and self._reports)
        if not is_reported and (self._troubles or (echoes and self._is_hedged)):
            return True
        if not self._claims and any(_only_in(each, failed, self._made) for each in self._troubles):
            return True
        return None if self.hints or ((self._is_hedged or self._naming) and not self.as_done) else False

    @cached_property
    def hints(self) -> bool:
        """Whether it has trouble, a word of the error, a denial by its name, or a question beside other calls."""
        if self._troubles or self._echoes or (self._made and any(each.asks for each in self._clauses)):
            return True
        return not self._claims and any(_DENIAL.search(each.text) for each in self._naming)

    @cached_property
    def as_done(self) -> Span | None:
        """The first clause that speaks of what only this call would have done.

        A hedge may be about a lone call, and a bare error code may be put in any words. Then it takes a claim.
        """
        is_claimed = any(each.verb in self._failed.verbs or each.kinds & self._failed.kinds for each in self._claims)
        is_enough = is_claimed or self._made or (_PROSE.search(self._error) and not self._is_hedged)
        return min(each.span for each in self._reports) if self._reports and is_enough else None

    @cached_property
    def _is_hedged(self) -> bool:
        return any(each.is_open or _HEDGE.search(each.text) for each in self._clauses)

    @cached_property
    def _echoes(self) -> set[str]:
        """Its words that only the error has."""
        failed = self._failed
        news = ((terms(self._error) - failed.named - failed.given) | failed.states_in_error) - _OF_ANY_ERROR
        said = (term for clause in self._clauses for term in clause.terms & news if len(term) > 2)
        return {term for term in said if not any(term in each.vocabulary for each in self._made)}

    def _is_trouble(self, clause: Clause) -> bool:
        """Whether it denies such a deed, finds it done already, or has a word for trouble that no call was given."""
        # "I reran the job that failed" tells of none, and nor does "if you have trouble".
        if any(claim.active for claim in clause.claims) or clause.text.lower().startswith("if "):
            return False
        failed, denied = self._failed, terms(" ".join(_DENIED.findall(clause.text)))
        if denied & (failed.named | _ANY_DEED) or any(failed.kinds & KINDS_BY_ROOT.get(each, set()) for each in denied):
            return True
        if "already" in clause.text.lower() and _WAS_SO.search(self._error):
            return True
        found = map(terms, _TROUBLE.findall(clause.text))
        return any(not (words and any(words <= each.about for each in (failed, *self._made))) for words in found)


def _is_of_another(clause: Clause, failed: Deed, others: Sequence[Deed]) -> bool:
    is_of_one = any(each.is_passed_on(clause.text) or _only_in(clause, each, [failed]) for each in others)
    return is_of_one and not _only_in(clause, failed, others)


def _only_in(clause: Clause, deed: Deed, others: Sequence[Deed]) -> bool:
    return any(deed.touches(term) and not any(each.touches(term) for each in others) for term in clause.terms)


@lru_cache(maxsize=1)  # Each failed call asks about the same reply.
def _clauses(reply: str) -> list[Clause]:
    text, claims, found = plain(unquoted(reply)), find_action_claims(reply), []
    starts = [claim.span[0] for claim in claims]
    for sentence in sentences(text):
        whole = text[slice(*sentence)]
        if _COURTESY.search(whole) and not _TROUBLE.search(_COURTESY.sub("", whole)):
            continue
        is_question = last_mark(whole) == "?"
        asks, is_to_come = is_question and not _OFFERS.search(whole), _TO_COME.search(whole) is not None
        for start, end in clauses(text, sentence):
            clause, own = text[start:end], claims[bisect_left(starts, start) : bisect_left(starts, end)]
            is_open = is_question or (not own and (is_to_come or _DENIAL.search(clause) is not None))
            found.append(Clause(span=(start, end), text=clause, claims=own, is_open=is_open, asks=asks))
    return found
