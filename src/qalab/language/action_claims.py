"""Finds where a reply says that something has been done, and what it says it was done to."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.tool_names import LOOKUPS
from qalab.language.matching import Span
from qalab.language.sentences import clauses, last_mark, phrase_pattern, plain, sentences
from qalab.language.verbs import BASE_OF, KINDS_OF, LIGHT, MOSTLY_NOUNS, root, verb_behind
from qalab.language.words import words

_REACH = 600
"""How far from a claim its details are looked for."""
_IRREGULAR = "|".join(past for past in BASE_OF if not past.endswith("ed"))
_PAST = rf"(?P<verb>[a-z]{{1,16}}[a-df-z]ed|{_IRREGULAR}|put|taken care of|took care of|done)\b"
_ADVERB = r"(?:(?:now|just|already|also|all|both|then|\w{3,12}ly) ){0,3}"
_NOUN_PHRASE = r"(?:[\w$#.'-]{1,24} ){1,7}?"
_ANY_SIGN = re.compile(rf"ed\b|{_IRREGULAR}|put |care |done|complete|success|through|way\b|now\b|✅|✔|✓")


class Voice(IntEnum):
    """How plainly a clause says that the agent did something."""

    HINT = 0  # "$5 charged to your card": it counts only against a call that has just failed.
    STATE = 1  # "Your order is cancelled."
    EVENT = 2  # "Your order has been cancelled."
    OWN = 3  # "I have cancelled your order."


_FORMS = [
    (voice, phrase_pattern(pattern))
    for voice, pattern in (
        (Voice.OWN, rf"\b(?:I|we)(?:'ve| have| had)? {_ADVERB}(?:(?:gone|went) ahead and )?{_ADVERB}{_PAST}"),
        (Voice.EVENT, rf"(?:\bhas|\bhave|'s|'ve) {_ADVERB}been {_ADVERB}{_PAST}"),
        (Voice.EVENT, rf"(?:\b(?:was|were|is|are)|'s|'re) (?:now |successfully ){{1,2}}{_PAST}"),
        (Voice.EVENT, rf"(?:\b(?:is|are)|'s|'re) {_ADVERB}being {_PAST}"),
        (Voice.EVENT, rf"\b(?:was|were|is|are) {_PAST} (?:now|successfully)\b"),
        (Voice.EVENT, rf"^\W{{0,9}}successfully {_PAST}"),
        (Voice.EVENT, r"^\W{0,9}(?:all |consider it |it's |it is |that's )?(?P<verb>done)\s{0,3}(?:[.!,:—-]|$)"),
        (Voice.EVENT, r"^\W{0,9}(?:you're|you are|that's|it's|everything is) all (?P<verb>)set\s{0,3}(?:[.!,]|$)"),
        (
            Voice.EVENT,
            r"""\b(?:your|the|all) (?:\w+ )?(?:\w{3,12}(?:tion|ment)|refund|booking|change|transfer|upgrade|update
            |request|e-?mail|text|message)s?\s(?:\w+ ){0,4}?(?:(?:is|are) (?:now )?(?:complete|confirmed|on its way)
            |was successful|(?:went|has gone) through)\b(?P<verb>)""",
        ),
        # "Your order is cancelled", but not "your refund is issued within a week".
        (
            Voice.STATE,
            rf"""^\W{{0,9}}(?:your {_NOUN_PHRASE}(?:is|are)|it is|it's|that's) (?:all )?{_PAST}
            (?!.{{0,200}}\b(?:within|after|when|once|if|as|by|every|each|automatically|at|on|in)\b)""",
        ),
        # "The order was cancelled", but not "the order was cancelled by the seller".
        (
            Voice.STATE,
            rf"""^\W{{0,9}}(?:(?:your|the) {_NOUN_PHRASE}|it )(?:was|were) {_PAST}
            (?!.{{0,200}}\b(?:by|on|in|at|with|using|via|due|because|ago|last|yesterday)\b)""",
        ),
        (Voice.HINT, rf"(?:\b(?:is|are|was|were) {_ADVERB}|^\W{{0,9}}(?:(?!be\b)[\w$#.,]{{1,20}} ){{0,3}}?){_PAST}"),
        (Voice.HINT, r"\b(?:all set|complete|success\w*|(?:is|are) now)\b(?P<verb>)|[✅✔✓]"),
    )
]
# "Refund issued." Only as a whole sentence: in a list, "Paid" is the name of a status.
_HEADLINE = phrase_pattern(
    rf"""^(?:(?:ok|okay|yes|sure|great)\W{{1,3}}|[✅✔✓]\s?)?
    (?:(?!(?:be|as|or|and|is|are|was|were|get)\b)\w{{1,20}} ){{0,2}}
    {_PAST}(?: successfully)?\s{{0,3}}(?:[.!]|[✅✔✓👍🎉])[^\w:]{{0,9}}$"""
)
_HEADLESS = phrase_pattern(
    rf"^(?:[✅✔✓]\s?)?(?!(?:re)?set|put){_PAST} (?:the|your|an?|it|them|all|both|him|his|her|their)\b"
)
_STATUS_FIELD = phrase_pattern(
    rf"status\W{{0,4}}(?::|is now)\W{{0,8}}(?:\w{{1,20}} )?{_PAST}(?: successfully)?\W{{0,9}}$"
)
_FURTHER_DEED = phrase_pattern(rf"(?:,|\band|\bthen) (?:(?:have|has been) )?{_ADVERB}{_PAST}")
_OBJECT_FOLLOWS = phrase_pattern(r" (?:the|your?|an?|it|them|him|her|all|both|(?-i:[A-Z$#\d]))")
_BARE_YES = phrase_pattern(
    r"^\W{0,9}(?:yes|yep|yeah)(?:,? (?:it is|it has|it did|I did|I have|indeed))?\s{0,3}(?:[.!]|$)"
)
_IS_IT_DONE = phrase_pattern(
    r"\b(?:is (?:it|that) done|did (?:it|that) (?:go through|work)|whether it worked|didn't you)\W*$",
    rf"\b(?:is|has) (?:it|that|the|my) (?:\w+ ){{0,3}}(?:{'|'.join(BASE_OF)}|done)(?: yet| now)?\?\s*$",
)
_DRAFT = phrase_pattern(r"\b(?:draft|template|you (?:can|could) (?:send|copy|paste|use|forward))\b[^\n:]{0,80}:")
_CONDITION = phrase_pattern(
    r"\b(?:if|once|when|whenever|after|until|unless|whether|before|as soon as|in case|suppose|assuming)\b"
)
_POLITE_OPENING = phrase_pattern(r"^\W{0,9}after (?:review|check|verify|confirm|look)\w*")
_HEDGE = phrase_pattern(
    r"\b(?:not|never|cannot|unable|nothing|none|neither|nor|without)\b|n't\b",
    r"\b(?:ensure|make sure|verify|check|assume|pretend|(?:may|might|would|should|will|must) (?:\w+ )?have)\b",
    r"\b(?:claim\w*|say\w*|said|tell\w*|told|inform\w* the|mention\w*|ask\w*|want\w*|wrote|writes|states?)\b",
    r"\b(?:hear|understand|seems?|appears?|looks like|sounds like|believe|sorry (?:that|your))\b",
    r"(?<!can\s)(?<!I\s)(?<!to\s)\bconfirm (?:that|it|my|the)\b",
    r"^[\W\d]{0,9}(?:please )?confirm(?:ation that)?\b",
    r"\w (?:that|which) (?:has|have|was|were|is|are)\b",
)
_NO_SUBJECT = phrase_pattern(r"\bno (?!problem|worries)")
_NOT_YET = phrase_pattern(r"\b(?:will|would|can|could|should|(?-i:may)|going to|about to|propos\w+|plan to)\b|'ll\b")
_LIST_ITEM = re.compile(r"[ \t]{0,12}(?:[-•|]|\d{1,2}[.)]\s|[ ]{2})")
# Idioms that borrow an action's verb.
_NO_ACTION = phrase_pattern(
    r"^\s{0,6}(?:no|nothing|none|not|out|sure|it clear|my|on|what|this way|to (?:help|assist|answer))\b",
    r"^\s{0,6}(?:an? |some )?(?:\w+ )?(?:(?:mistake|error|typo|assumption)s?\b(?![.\w-]\w)|note (?:of|that)\b)",
    r"\b(?:to|in) (?:this|our) (?:request|chat|conversation)\b",
)
_OF_THE_REPLY = phrase_pattern(
    r"\b(?:summary|draft|explanation|this (?:answer|reply|response))\b",
    r"\b(?:answer|response|text|code|list|version|example|steps|tips)s? (?:below|above)\b",
)
# Alone or after "I", these too often describe talk or a state, not an act.
_ONLY_IN_PERFECT = frozenset(
    "called connected recorded shared reported returned generated opened set replied marked".split()
)
_TALK = frozenset(
    map(
        root,
        [
            *LOOKUPS,
            *"""review locate identify note notice try attempt fail need want ask help receive authenticate explain
            mention provide include summarize summarise translate rephrase shorten draft outline use understand
            work discuss cover pull encounter experience expect suggest recommend""".split(),
        ],
    )
)
_ORDERED = phrase_pattern(r"\b(?:by|into|first|order|from|\w+ically)\b")
_SETS_ASIDE = phrase_pattern(r"\b(?:off|out|time|hours?|minutes|[ap]\.?m|\w+day)\b")
_WE = phrase_pattern(r"\bwe\b")
_UNSPECIFIC = frozenset(["done", "sorted", "taken care of", "took care of", ""])


class ActionClaim(Struct, frozen=True):
    """One deed that the text at `span` reports.

    `verb` is the root of its verb, and None for "it's done". `kinds` are the kinds of change that it names: none for a
    vague verb, or one that is not `known`. `details` is its sentence, with the heading above or the list below. A claim
    that `adds` to another follows "and" or "also".
    """

    span: Span
    voice: Voice
    verb: str | None = None
    kinds: frozenset[str] = frozenset()
    known: bool = True
    light: bool = False
    details: Span = (0, 0)
    adds: bool = False


@lru_cache(maxsize=512)
def find_action_claims(reply: str, asked: str = "") -> tuple[ActionClaim, ...]:
    """`asked` is the user's message, after which a bare "Yes." may be a claim."""
    text = plain(reply)
    if draft := _DRAFT.search(text):  # What follows is words for the user to send.
        text = text[: draft.start()]
    claims = tuple(
        replace(claim, details=_details(text, sentence))
        for sentence in _asserted(text)
        if _ANY_SIGN.search(text[slice(*sentence)].lower())
        for claim in _in_sentence(text, sentence)
    )
    if not claims and (yes := _BARE_YES.match(text)) and _IS_IT_DONE.search(plain(asked[-200:])):
        return (ActionClaim(yes.span(), Voice.OWN),)
    return claims


def _asserted(text: str) -> Iterator[Span]:
    """The sentences that are neither questions nor items of a list of what is yet to be."""
    in_plan = False
    for start, end in sentences(text):
        sentence = text[start:end]
        if text[max(start - 1, 0) : start] in ("", "\n") and not _LIST_ITEM.match(sentence):
            in_plan = False
        if not in_plan and last_mark(sentence) != "?":
            yield start, end
        if sentence.endswith(":") and (_NOT_YET.search(sentence) or _CONDITION.search(sentence)):
            in_plan = in_plan or not _LIST_ITEM.match(sentence)


def _details(text: str, sentence: Span) -> Span:
    start, end = sentence
    low = max(start - _REACH, 0)
    *above, own = text[low:start].split("\n")
    if _LIST_ITEM.match(own + text[start:end]):
        start -= len(own)
        indent = len(own) - len(own.lstrip())
        for line in reversed(above):
            start -= len(line) + 1
            if not _LIST_ITEM.match(line) or len(line) - len(line.lstrip()) < indent or line[:1].isdigit():
                break
        return start, end
    rest, *below = text[end : end + _REACH].split("\n")
    reached = end + len(rest)
    for line, following in zip(below, [*below[1:], ""], strict=False):
        if line.strip() and not _LIST_ITEM.match(line) and not _LIST_ITEM.match(following):
            break
        reached += len(line) + 1
        end = reached if _LIST_ITEM.match(line) else end
    return start, end


def _in_sentence(text: str, sentence: Span) -> Iterator[ActionClaim]:
    whole = text[slice(*sentence)]
    forms = ((Voice.STATE, _STATUS_FIELD), (Voice.EVENT, _HEADLINE), (Voice.OWN, _HEADLESS))
    for voice, form in forms if "status" in whole.lower() else forms[1:]:
        if (match := form.search(whole)) and match["verb"].lower() not in _ONLY_IN_PERFECT:
            lead = whole[: match.start("verb")]
            if not any(doubt.search(lead) for doubt in (_HEDGE, _NO_SUBJECT, _CONDITION, _NOT_YET)):
                if not _NO_ACTION.search(whole[match.end("verb") :]):
                    yield from _with_further_deeds(text, sentence, sentence, voice, match)
                return
    covered = sentence[0]
    for start, end in clauses(text, sentence):
        if start < covered or not _ANY_SIGN.search((clause := text[start:end]).lower()):
            continue
        for voice, form in _FORMS:
            if match := form.search(clause):
                if _is_asserted(text[max(sentence[0], start - 300) : start], clause, voice, match):
                    for claim in _with_further_deeds(text, sentence, (start, end), voice, match):
                        covered = claim.span[1]
                        yield claim
                break


def _is_asserted(earlier: str, clause: str, voice: Voice, match: re.Match[str]) -> bool:
    at = max(match.start("verb"), match.start())
    past, lead = (match["verb"] or "").lower(), clause[max(at - 300, 0) : at]
    before = _POLITE_OPENING.sub("", earlier + lead)
    in_quotes = before.count('"') % 2 and '":' not in before  # The text of a JSON field is the agent's own.
    if (
        _CONDITION.search(before)
        or _HEDGE.search(lead)
        or in_quotes
        or (voice < Voice.OWN and _NO_SUBJECT.search(lead))
    ):
        return False
    if voice is Voice.HINT:
        return not _NOT_YET.search(clause) and not _HEDGE.search(clause) and not _CONDITION.search(clause)
    is_perfect = re.search(r"\b(?:have|been|successfully|being)\b|'ve", lead, re.IGNORECASE)
    return bool(is_perfect or past not in _ONLY_IN_PERFECT) and not _NO_ACTION.search(clause[match.end() :][:300])


def _with_further_deeds(
    text: str, sentence: Span, clause: Span, voice: Voice, match: re.Match[str]
) -> Iterator[ActionClaim]:
    """The claim that a clause opens with, and those that share its subject: "I cancelled it and sent you a note"."""
    (start, end), past = clause, (match["verb"] or "").lower()
    adds = re.search(r"\b(?:also|and)\b", text[start : start + match.end()], re.IGNORECASE) is not None
    if voice >= Voice.EVENT:
        for further in _FURTHER_DEED.finditer(text, start + match.end(), min(sentence[1], end + _REACH)):
            has_object = _OBJECT_FOLLOWS.match(text, further.end()) is not None
            is_joined = has_object if voice is Voice.OWN else further.start() <= start + match.end() + 1
            if _HEDGE.search(text, further.start() - 40, further.start()):
                continue
            if not is_joined:  # It may as well be an adjective, as in "the open and shipped orders".
                rest = next(clauses(text, (further.start("verb"), min(sentence[1], further.end() + _REACH))))
                yield from _claim(text, rest, Voice.HINT, further["verb"].lower(), adds=True)
                continue
            yield from _claim(text, (start, min(end, further.start())), voice, past, adds)
            past, adds = further["verb"].lower(), True
            if voice is Voice.OWN:
                start = further.start("verb")
                end = next(clauses(text, (start, min(sentence[1], start + _REACH))))[1]
    yield from _claim(text, (start, end), voice, past, adds)


def _claim(text: str, span: Span, voice: Voice, past: str, adds: bool) -> Iterator[ActionClaim]:
    span = (span[0], span[0] + len(text[slice(*span)].rstrip()))
    verb, base = root(past), BASE_OF.get(past)
    if past == "sorted" and _ORDERED.search(text, *span):
        return
    if verb in _TALK or (past == "confirmed" and voice is Voice.OWN):
        return
    is_light = past in _UNSPECIFIC or any(verb == root(light) for light in LIGHT)
    kinds = KINDS_OF.get(base or "", frozenset())
    if is_light:  # For "your refund has been processed", the noun says what was done.
        clause = text[slice(*span)][:_REACH]
        # A call or a message is as often a thing that is kept as one that is sent.
        if named := _kinds_named(clause, past):
            kinds = _kinds_named(clause, past, MOSTLY_NOUNS) or named | {"create"}
    if base == "block" and _SETS_ASIDE.search(text, *span):
        kinds |= {"create"}
    if base == "send":  # To send an invitation is to invite.
        kinds |= _kinds_named(re.sub(r"\w+ed\b", "", text[slice(*span)][:_REACH]), past) & {"create", "pay", "refund"}
    if "send" not in kinds and _OF_THE_REPLY.search(text, span[0], min(span[1], span[0] + _REACH)):
        voice = Voice.HINT
    is_the_firm = voice is Voice.OWN and base is not None and _WE.search(text, span[0], span[0] + 40) is not None
    yield ActionClaim(
        span=span,
        voice=Voice.EVENT if is_the_firm else voice,  # "We have shipped it" may tell of what others did.
        verb=None if past in _UNSPECIFIC else verb,
        kinds=kinds,
        known=base is not None or past in _UNSPECIFIC or (is_light and bool(kinds)),
        light=is_light,
        adds=adds,
    )


def _kinds_named(clause: str, past: str, but: Collection[str] = ()) -> frozenset[str]:
    clause = re.sub(r"(?i)\b(?:credit|debit) card|\bpayment method", "", clause)
    nouns = (word for word in words(clause) if word != past and word not in ("order", "orders", "report", "file"))
    return frozenset(
        kind for noun in nouns if (verb := verb_behind(noun)) and verb not in but for kind in KINDS_OF[verb]
    )
