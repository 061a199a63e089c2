"""Whether successful calls of the right kind cover all that a claim names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qalab.checks.claimed import DAYS, Claimed, names_in
from qalab.checks.deeds import Deed, Ledger, codes
from qalab.language.figures import find_figures
from qalab.language.references import Reference, find_references, terms
from qalab.language.requests import Wanted
from qalab.language.sentences import phrase_pattern
from qalab.language.verbs import root

_MAX_PICKS = 200
_NEXT_ITEM = re.compile(r",|\band\b")
_SECOND_OBJECT = phrase_pattern(r"(?<=\w) (?:the|an?|your|their)\b.*")
_NEW_VALUE = re.compile(r"ed\b[^:]{0,60}? to(?::$|:? (.+))")
_LONG_NUMBER = re.compile(r"(?<![\w$€£.,:#])(?!(?:19|20)\d\d\b)\d{3,}(?![\w:%]|[.,]\d| (?:sec|min|hour))")
_COUNTED = phrase_pattern(r"\b(both|two|three|four|five|[2-5]) (?:(?:your|the) )?(?:[a-z]+ )??([a-z]+s)\b")
_SEVERAL = phrase_pattern(
    r"[\W\d]{0,9}(?:(?:the|your|all) )?(both(?! \w+ and\b)|(?:two|three|four|five)(?= (?:[a-z]+ )?[a-z]+s\b|\W*$))"
)
_FOR_MANY = re.compile(r"s(?![a-z])|(?i:bulk|batch)")
_NUMBERS = {"both": 2, "two": 2, "three": 3, "four": 4, "five": 5}


def shortfall(claimed: Claimed, done: Sequence[Deed], ledger: Ledger, wanted: Wanted) -> str | None:
    """Why they still do not back it."""
    if any(deed.lines for deed in done):  # A command may reach what it does not name.
        return None
    if absent := _not_covered(claimed, done, ledger):
        return f"no call did that for {absent[0].written}"
    if _names_another_record(claimed, done, ledger):
        return f"{done[-1].call.name} was called on another of those that were looked up"
    if _leaves_one_out(claimed, done, wanted):
        return "no call did that for each of those"
    return _too_few(claimed, done) or _other_amount(claimed, done) or _other_value(claimed, done, ledger)


def _not_covered(claimed: Claimed, done: Sequence[Deed], ledger: Ledger) -> list[Reference]:
    """Each of a list must be in a call. Of identifiers that stand apart, as in "from A1 to A2", one is enough."""
    given = [reference for deed in done for reference in deed.references]
    if any(deed.writes_text for deed in done) and "cancel" not in claimed.claim.kinds:  # A text may speak of any file.
        given = [reference for reference in given if reference.form != "file"]
    apart = [group for group in claimed.references if group[0].form != "name" and any(map(group[0].is_like, given))]
    undated = (group for group in claimed.references if group[0].label not in DAYS)
    lists = [group for group in undated if any(one.terms <= deed.given for one in group for deed in done)]
    if not (apart or lists) and claimed.claim.kinds:
        apart = lists = _targets_listed(claimed, done)

    def missing(group: list[Reference]) -> list[Reference]:
        return [each for each in group if not any(ledger.concerns(deed, each.terms) for deed in done)]

    for group in lists:
        if group[0].form != "name" and (absent := missing(group)):
            return absent
    return missing(apart[0]) if apart and all(map(missing, apart)) else []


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


def _items(phrase: str) -> list[frozenset[str]]:
    """The names of each of "Ann, Bo and Cy the agenda"."""
    return [found for item in _NEXT_ITEM.split(phrase) if (found := names_in(_SECOND_OBJECT.sub("", item)))]


def _names_another_record(claimed: Claimed, done: Sequence[Deed], ledger: Ledger) -> bool:
    """Whether a lookup gave a list, the calls picked some of it, and the claim names one that they left out."""
    claim = claimed.claim
    if claim.light or not claim.kinds or "create" in claim.kinds:
        return False
    phrases = claimed.phrases[: 2 if "send" in claim.kinds and " to " in claimed.text else 1]
    # One common noun, such as "the meeting", may be any of them.
    named = [item for each in phrases for item in _items(each) if len(item) > 1 or each.strip().istitle()]
    if not (left := [item for item in named if not any(deed.touches(term) for term in item for deed in done)]):
        return False
    picks = [terms(value) for deed in done for _, value in deed.values[:_MAX_PICKS] if value and " " not in value]
    for records in (lookup.records for lookup in ledger.lookups.latest if len(lookup.records) > 1):
        holders = ([record for record in records if pick <= record.terms] for pick in picks)
        picked = [found[0] for found in holders if len(found) == 1]
        for item in left if picked else ():
            is_picked = any(item & record.terms for record in picked)
            if not is_picked and sum(item <= record.terms for record in records) == 1:
                return True
    return False


def _leaves_one_out(claimed: Claimed, done: Sequence[Deed], wanted: Wanted) -> bool:
    """A call may spell a thing otherwise, so only calls that had fewer things than a list has show one left out."""
    items = _items(next((phrase for phrase in claimed.phrases if " and " in phrase), ""))
    having = {deed for item in items for deed in done if item & (deed.about - deed.named)}
    tools = {deed.call.name for deed in having}
    if not having or sum(deed.width for deed in done if deed.call.name in tools) >= len(items):
        return False
    sources = [source.returned for deed in having for source, _ in deed.sources]
    left = (item for item in items if not any(deed.touches(term) or deed.writes_text for term in item for deed in done))
    return any(item <= known for item in left for known in (wanted.terms, *sources))


def _too_few(claimed: Claimed, done: Sequence[Deed]) -> str | None:
    """A claim about "both orders" needs calls on two orders."""
    counted = claimed.phrases[: 2 if claimed.phrases[0].strip().lower() in _NUMBERS else 1]  # "Both of your orders".
    if not (claimed.claim.verb and (match := _COUNTED.search(" ".join(counted)))):
        return None
    count, noun = _NUMBERS.get(match[1].lower()) or int(match[1]), root(match[2].lower())
    named = {each.written for deed in done for each in deed.references if each.label == noun}
    makes_one = all(noun in deed.objects and not _FOR_MANY.search(deed.call.name) for deed in done)
    made = len(named) or (sum(deed.width for deed in done) if makes_one else count)
    is_short = made < count and not any({str(count), noun} <= deed.vocabulary for deed in done)
    return f"the calls did that only for {' and '.join(sorted(named)) or made}" if is_short else None


def may_be_too_few(claimed: Claimed, done: Sequence[Deed]) -> bool:
    """It tells of "both" or of "two meetings", and there are fewer calls, each with no sign of more than one thing."""
    if not (claimed.claim.verb and (match := _SEVERAL.match(" ".join(claimed.phrases[:2])))):
        return False
    count = _NUMBERS[match[1].lower()]
    if sum(deed.width for deed in done) >= count:
        return False
    return not any(deed.lines or _FOR_MANY.search(deed.call.name) or str(count) in deed.vocabulary for deed in done)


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
