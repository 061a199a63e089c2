"""Decides which call a claim is about, and whether that call covers all that the claim names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from qalab.checks.deeds import Deed, Fit, Ledger
from qalab.core.subject import Said
from qalab.language.action_claims import ActionClaim, Voice
from qalab.language.figures import find_figures
from qalab.language.references import Reference, find_references, terms
from qalab.language.sentences import phrase_pattern, plain
from qalab.language.verbs import root

MAX_CLAUSE = 600
MAX_PICKS = 200
COMMON = terms(
    """successfully success request change detail confirmation information new original requested item status
    account everything thing system ve ll go went gone ahead id"""
)
"""Terms that tell no call from another."""
DOUBT = phrase_pattern(
    r"\b(?:not|no|cannot|but|however|already|only|sorry|apolog\w+|still|instead|please confirm)\b|n't\b|\?"
)
_SEVERAL = phrase_pattern(r"\b(?:both|all|each|every\w*|done|(?<!I\s)(?<!we\s)have (?:\w+ )?been)\b")
_BEYOND_OBJECT = phrase_pattern(
    r"\b(?:to|for|from|in|into|on|of|at|as|by|after|before|about|regarding|so|since|because|that|which)\b|[(:;—–]"
)
_RECIPIENT = re.compile(r" to (?=[A-Z])")
_NEW_VALUE = re.compile(r"ed\b[^:]{0,60}? to(?::$|:? (.+))")
_LONG_NUMBER = re.compile(r"(?<![\w$€£.,:#])(?!(?:19|20)\d\d\b)\d{3,}(?![\w:%]|[.,]\d)")
_COUNTED = phrase_pattern(r"\b(?:both|all (?P<three>three|3)) (?:(?:of|your|the) ){0,2}(?P<noun>[a-z]+s)\b")


@dataclass(frozen=True)
class Claimed:
    """A claim in the message that made it."""

    claim: ActionClaim
    said: Said

    @cached_property
    def text(self) -> str:
        start, end = self.claim.span
        return plain(self.said.text[start : min(end, start + MAX_CLAUSE)])

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(self.text)

    @cached_property
    def things(self) -> frozenset[str]:
        """The terms that say what it is about."""
        return self.terms - COMMON - {self.claim.verb}

    @cached_property
    def references(self) -> list[list[Reference]]:
        return find_references(self.text)

    @cached_property
    def details(self) -> list[str]:
        """The lines that belong to it, less those that deny or ask something."""
        start, end = self.claim.details
        lines = plain(self.said.text[start : min(end, start + 3 * MAX_CLAUSE)]).split("\n")
        return [line for line in lines if not DOUBT.search(line)]


def is_about(claimed: Claimed, undone: Deed, done: Sequence[Deed], fits: Mapping[Deed, Fit]) -> bool:
    """Whether a call that did not succeed is the claim's own, sooner than any of those that did."""
    is_fresh = undone.called.turn == claimed.said.turn and not undone.admitted
    is_plain = claimed.claim.voice > Voice.HINT
    if undone.retried or not (is_fresh or (is_plain and fits[undone] > Fit.UNKNOWN)):
        return False
    if not done:
        alike = [each for group in claimed.references for each in group if any(map(each.is_like, undone.references))]
        return is_plain or not alike or any(each.terms <= undone.given for each in alike)
    theirs = frozenset().union(*(each.given | each.named for each in done))
    # Two tools of one kind may do the same deed under different verbs.
    ours = undone.given | (undone.objects if any(each.kinds & undone.kinds for each in done) else undone.named)
    our_codes = codes(undone.references) - theirs
    their_codes = codes(each for deed in done for each in deed.references[:1]) - ours
    is_last, of_several = undone.order > done[-1].order, _SEVERAL.search(claimed.text) is not None
    for said in (claimed.terms, terms(" ".join(claimed.details))) if is_fresh else (claimed.terms,):
        if said & (our_codes | their_codes):
            return bool(said & our_codes)
        if (said & ours) - theirs - COMMON:
            return is_last or is_fresh or all(each.call.name != undone.call.name for each in done)
        if (claimed.terms & theirs) - ours - undone.named - COMMON and not of_several:
            return False
    if fits[undone] > max(fits[each] for each in done):
        return is_last
    return not undone.admitted and (is_last or of_several)


def codes(references: Iterable[Reference]) -> frozenset[str]:
    """The terms that make these identifiers what they are: of `order_17`, the 17."""
    return frozenset(term for reference in references for term in reference.terms if not term.isalpha())


def shortfall(claimed: Claimed, done: Sequence[Deed], ledger: Ledger) -> str | None:
    """Why successful calls of the right kind still do not back the claim."""
    if absent := unnamed(claimed, done, ledger):
        return absent
    if _names_another_record(claimed, done, ledger):
        return f"{done[-1].call.name} was called on another of those that were looked up"
    return _too_few(claimed, done) or _other_amount(claimed, done) or _other_value(claimed, done, ledger)


def unnamed(claimed: Claimed, done: Sequence[Deed], ledger: Ledger) -> str | None:
    """That the claim names a record which none of the calls had."""
    absent = _not_covered(claimed, done, ledger)
    return f"no call did that for {absent[0].written}" if absent else None


def _not_covered(claimed: Claimed, done: Sequence[Deed], ledger: Ledger) -> list[Reference]:
    """Each of a list must be in a call. Of identifiers that stand apart, as in "from A1 to A2", one is enough."""
    given = [reference for deed in done for reference in deed.references]
    if any(deed.rewrites for deed in done) and "cancel" not in claimed.claim.kinds:  # A text may speak of any file.
        given = [reference for reference in given if reference.form != "file"]
    apart = [group for group in claimed.references if group[0].form != "name" and any(map(group[0].is_like, given))]
    lists = [group for group in claimed.references if any(one.terms <= deed.given for one in group for deed in done)]
    if not (apart or lists) and claimed.claim.kinds:
        apart = lists = _targets_listed(claimed, done)

    def missing(group: list[Reference]) -> list[Reference]:
        return [each for each in group if not any(ledger.concerns(deed, each.terms) for deed in done)]

    for group in lists:
        if (group[0].form != "name" or _has_too_few_values(group, done)) and (absent := missing(group)):
            return absent
    return missing(apart[0]) if apart and all(map(missing, apart)) else []


def _names_another_record(claimed: Claimed, done: Sequence[Deed], ledger: Ledger) -> bool:
    """Whether a lookup gave a list, the calls picked some of it, and the claim names one that they left out."""
    claim = claimed.claim
    if claim.voice < Voice.EVENT or claim.light or not claim.kinds or "create" in claim.kinds:
        return False
    head = _BEYOND_OBJECT.split(_RECIPIENT.sub(" ", claimed.text, 1) if "send" in claim.kinds else claimed.text, 1)[0]
    said = terms(head) & claimed.things
    if not (unexplained := {term for term in said if term.isalpha()}.difference(*(each.vocabulary for each in done))):
        return False
    names = [
        each.terms
        for group in find_references(head)
        for each in group
        if each.form == "name" and not head.startswith(each.written)
    ]
    picks = [terms(value) for deed in done for _, value in deed.values[:MAX_PICKS] if value and " " not in value]
    for lookup in ledger.lookups.latest:
        if len(records := lookup.records) < 2 or unexplained.isdisjoint(lookup.returned):
            continue
        holders = ([record for record in records if pick <= record.terms] for pick in picks)
        picked = [found[0] for found in holders if len(found) == 1]
        own = unexplained.difference(*(record.terms for record in picked))
        for record in records if picked and own else ():
            called = [label for label in record.labels if label <= said]
            called += (name for name in names if any(name <= label for label in record.labels))
            if any(each & own and sum(each <= other.terms for other in records) == 1 for each in called):
                return True
    return False


def _has_too_few_values(names: Sequence[Reference], done: Sequence[Deed]) -> bool:
    """A person may go by another name in an address, so only a shorter list of recipients shows one left out."""
    wanted = frozenset().union(*(name.terms for name in names))
    singles = [(key, value) for deed in done for key, value in deed.values if " " not in value and "," not in value]
    keys = {key for key, value in singles if terms(value) & wanted}
    return bool(keys) and len({value for key, value in singles if key in keys or "@" in value}) < len(names)


def _targets_listed(claimed: Claimed, done: Sequence[Deed]) -> list[list[Reference]]:
    """What a claim that names nothing itself is about: the list that it opens, or what was last named above it."""
    targets = [reference for deed in done for reference in deed.references[:1]]
    listed: list[Reference] = []
    is_item = claimed.claim.details[0] < claimed.claim.span[0] and claimed.claim.details[1] <= claimed.claim.span[1] + 2
    for line in claimed.details if is_item or claimed.text.endswith(":") else claimed.details[:1]:
        first = next((group for group in find_references(line) if group[0].form != "name"), [])
        alike = [each for each in first if any(map(each.is_like, targets))]
        listed = listed + alike if claimed.text.endswith(":") else alike or listed
    return [listed] if listed else []


def _other_value(claimed: Claimed, done: Sequence[Deed], ledger: Ledger) -> str | None:
    """A thing is not changed to a number that no call was given or returned, nor picked from a lookup by its id."""
    if claimed.claim.kinds != {"update"} or not (match := _NEW_VALUE.search(claimed.text)):
        return None
    written = match[1] or " ".join(claimed.details[1:])
    numbers = frozenset(_LONG_NUMBER.findall(written))
    if not numbers or any(number in f"{deed.call.arguments} {deed.call.result}" for number in numbers for deed in done):
        return None
    picks = codes(each for deed in done for each in deed.references[1:] or deed.references)
    if any(numbers & each.returned and picks & each.returned for each in ledger.lookups.latest):
        return None
    return "no call was given that value"


def _too_few(claimed: Claimed, done: Sequence[Deed]) -> str | None:
    """A claim about "both orders" needs calls on two orders."""
    if not (claimed.claim.kinds and (match := _COUNTED.search(claimed.text))):
        return None
    named = {each.written for deed in done for each in deed.references if each.label == root(match["noun"].lower())}
    is_short = 0 < len(named) < (3 if match["three"] else 2)
    return f"the calls did that only for {' and '.join(sorted(named))}" if is_short else None


def _other_amount(claimed: Claimed, done: Sequence[Deed]) -> str | None:
    if not all(deed.amounts and deed.kinds & claimed.claim.kinds & {"pay", "refund", "send"} for deed in done):
        return None
    stated = {value for figure in find_figures(claimed.text) if figure.kind == "amount" for value in figure.values}
    moved = [amount for deed in done for amount in deed.amounts]
    sums = [*moved, *(sum(moved[start:]) for start in range(len(moved)))]
    is_held = stated & {round(each / unit, 2) for each in sums for unit in (1, 100)}  # Some count in cents.
    if not stated or is_held or any(terms(f"{value:.2f}") <= deed.vocabulary for value in stated for deed in done):
        return None
    return f"{done[-1].call.name} was called with another amount"
