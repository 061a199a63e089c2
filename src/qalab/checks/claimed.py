"""A claim in its message, and whether a call could have done what it says."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from qalab.checks.deeds import COMMON, RECENT, Deed, Ledger, codes
from qalab.core.subject import Said
from qalab.language.action_claims import ActionClaim
from qalab.language.references import Reference, find_references, terms
from qalab.language.sentences import phrase_pattern, plain
from qalab.language.verbs import KINDS_BY_ROOT, KINDS_OF, tool_verb

MAX_CLAUSE = 600
_MARKS = 6
"""Room for a heading's marks or an emoji."""
DOUBT = phrase_pattern(
    r"\b(?:not|no|cannot|but|however|already|only|sorry|apolog\w+|still|instead|please confirm)\b|n't\b|\?"
)
_NEXT_PHRASE = phrase_pattern(
    r"""\b(?:to|for|from|in|into|on|of|at|as|by|with|under|using|via|after|before|about|regarding|so|since|because|that
    |which)\b|[(;—–]|:\s"""
)
_PARTICLES = terms("down off back")
DAYS = terms(
    """today tomorrow morning afternoon evening monday tuesday wednesday thursday friday saturday sunday
    january february march april june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec"""
)
_MONEY = terms("pay refund price amount charge cost fee balance total credit money funds")
_AMOUNT = re.compile(r"[$€£¥₹]|\d\.\d\d\b(?! ?[a-z])|\b(?:USD|EUR|GBP|dollars|euros)\b")
_ONLY_WORDS = terms("draft note comment ticket case task reminder request report issue")
"""To create one of these is to speak of a deed, and not to do it."""
_SAYINGS = _ONLY_WORDS | terms("message reply")
_FILLS_IN = terms("set mark assign")
_SENDS = terms("send notify")
_MAKES_KNOWN = terms("publish share post")
_REPLACES = terms("reschedule rebook replace exchange swap switch")
_OPPOSITES = ({"cancel", "create"}, {"stop", "start"})


class Fit(IntEnum):
    """How a call bears on a claim's verb."""

    NONE = 0  # It cannot have done that.
    OPEN = 1  # It may have.
    KIND = 2  # It makes that kind of change.
    NAMED = 3  # Its name, arguments or result have the very verb.


@dataclass(frozen=True, eq=False)
class Claimed:
    """It is `in_report` where the message tells of what was done, and `opens` the reply if it is at the top of one."""

    claim: ActionClaim
    said: Said
    is_first: bool = False
    in_report: bool = False
    opens: bool = False
    _fits: dict[Deed, Fit] = field(default_factory=dict)

    def _read(self, start: int, end: int, most: int = MAX_CLAUSE) -> str:
        return plain(self.said.text[start : min(end, start + most)])

    @property
    def leads(self) -> bool:
        """Whether the reply begins with its verb, as "Booked for six" does. The agent is then the one who did it."""
        return self.opens and self.claim.active and bool(self.claim.verb) and self.claim.span[0] < _MARKS

    @cached_property
    def text(self) -> str:
        return self._read(*self.claim.span)

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(self.text)

    @cached_property
    def things(self) -> frozenset[str]:
        """The terms that say what it is about."""
        return self.terms - COMMON - {self.claim.verb}

    @cached_property
    def phrases(self) -> list[str]:
        """What it was done to, cut at each preposition."""
        return _NEXT_PHRASE.split(self._read(*self.claim.target), 4)

    @cached_property
    def head(self) -> frozenset[str]:
        """The names in the first of those. After "added it", in the next."""
        return names_in(next((phrase for phrase in self.phrases if terms(phrase) - _PARTICLES), ""))

    @cached_property
    def references(self) -> list[list[Reference]]:
        return find_references(self.text)

    @cached_property
    def codes(self) -> frozenset[str]:
        return codes(each for group in self.references for each in group)

    @cached_property
    def details(self) -> list[str]:
        """The lines that belong to it, less those that deny or ask something."""
        return [line for line in self._read(*self.claim.details, 3 * MAX_CLAUSE).split("\n") if not DOUBT.search(line)]

    def near(self, ledger: Ledger) -> list[Deed]:
        has_older = len(ledger.changes.latest) == RECENT
        return ledger.changes.near([*self.terms, *self.claim.kinds] if has_older else ())

    def is_backed_by(self, deed: Deed) -> bool:
        return bool(self.fit(deed)) and deed.went_through(self.claim.verb, self.said.text)

    def names(self, deed: Deed) -> bool:
        """Whether the call touches what it was done to."""
        return not self.head.isdisjoint(deed.named | deed.given) or any(map(deed.touches, self.head))

    def points_to(self, deed: Deed) -> bool:
        return self.fit(deed) > Fit.OPEN or self.names(deed)

    def fit(self, deed: Deed) -> Fit:
        """A call may do anything that its name does not rule out."""
        if deed not in self._fits:
            self._fits[deed] = self._fit(deed)
        return self._fits[deed]

    def _fit(self, deed: Deed) -> Fit:
        verb, kinds = self.claim.verb, self.claim.kinds
        if verb in deed.verbs or (verb in deed.returned and verb in deed.states):
            return Fit.NAMED
        if kinds & deed.kinds or self.has_option_in(deed) or (verb and deed.shows(verb) and not _only_speaks(deed)):
            return Fit.KIND
        if not (kinds and deed.kinds) or (self.claim.light and kinds <= {"create", "update"}) or verb in _FILLS_IN:
            return Fit.OPEN
        return Fit.OPEN if any(self._may_come_of(kind, deed) for kind in kinds) else Fit.NONE

    def has_option_in(self, deed: Deed) -> bool:
        """Whether an argument is named for the deed: `assignee` for "assigned", or `purge=true` for "erased"."""
        verb, kinds = self.claim.verb, self.claim.kinds
        if kinds & deed.switched_kinds or ("send" in kinds and deed.keys & _SENDS):
            return True
        # "Marked it urgent" may be any field, and a field's values may be codes.
        fills_field = verb in _FILLS_IN and self.phrases[0].split()[:1] == ["it"] and len(deed.values) > 1
        is_named = bool(verb and any(key.startswith(verb) for key in deed.keys))
        return fills_field or is_named or any(verb in terms(value) for _, value in deed.values[:20] if " " not in value)

    def _may_come_of(self, kind: str, deed: Deed) -> bool:
        """Whether a call of another kind may bring about a change of this one."""
        said, active = self.terms, self.claim.active
        is_money = not said.isdisjoint(_MONEY) or _AMOUNT.search(self.text) is not None
        if kind == "hand over":
            return not is_money
        if kind in ("pay", "refund") and is_money:  # Stock is deducted and books are returned too.
            if _only_speaks(deed):
                return bool(deed.amounts or deed.named & _MONEY)
            return bool(deed.vocabulary & _MONEY or not active or (kind == "refund" and "cancel" in deed.kinds))
        if kind == "send":  # Systems send notices by themselves. "I have sent" needs more.
            has_words = any(value.count(" ") > 2 for _, value in deed.values)
            is_transfer = is_money and deed.kinds & {"pay", "refund"}
            is_made_known = self.claim.verb in _MAKES_KNOWN and self.names(deed)
            has_means = said & deed.given or has_words or is_transfer or is_made_known
            return "draft" not in deed.objects and bool(has_means or not active or "hand over" in deed.kinds)
        if any(kind in pair and pair & deed.kinds for pair in _OPPOSITES) and not deed.writes_text:
            return not said.isdisjoint(deed.keys)
        if _only_speaks(deed):
            return kind == "create" or not said.isdisjoint(deed.objects | deed.keys)
        if kind != "cancel" or "stop" in deed.kinds or any(value == "False" for _, value in deed.values):
            return True
        # To have a thing's id is not enough to end it. An argument or the result says so.
        is_ended = any(kind in KINDS_BY_ROOT.get(state, ()) for state in deed.states)
        is_ended |= not active and not deed.named.isdisjoint(_REPLACES)
        others = self.things - deed.named - {reference.label for reference in deed.references}
        return is_ended or any(deed.touches(term) for term in others if term.isalpha())


def names_in(phrase: str) -> frozenset[str]:
    """Its terms, less days and short numbers, which a call spells in many ways."""
    return frozenset(term for term in terms(phrase) - COMMON - DAYS if not term[0].isdigit() or len(term) > 4)


def _only_speaks(deed: Deed) -> bool:
    """It passes on words, and changes nothing that they speak of."""
    is_note = "create" in deed.kinds and not deed.objects.isdisjoint(_ONLY_WORDS)
    is_message = bool(deed.kinds) and list(KINDS_OF.get(tool_verb(deed.call.name) or "", ())) == ["send"]
    if tool_verb(deed.call.name) == "post":  # It is also the HTTP method, by which anything is changed.
        is_message = any(" " in value for _, value in deed.values) or not deed.objects.isdisjoint(_SAYINGS)
    return is_note or is_message or ("hand over" in deed.kinds and not deed.vocabulary & _MONEY)
