"""Finds where a reply says that something has been done."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from qalab.language.matching import Span
from qalab.language.sentences import clauses, last_mark, phrase_pattern, plain, sentences
from qalab.language.verbs import BASE_OF, KINDS_OF, verb_behind
from qalab.language.words import words

_PAST = rf"(?P<verb>{'|'.join(sorted(BASE_OF))}|taken care of|took care of|done|sorted)\b"
_ADVERB = r"(?:(?:now|just|already|also|all|\w{3,12}ly) ){0,3}"
_NOUN_PHRASE = r"(?:[\w$#.'-]{1,24} ){1,7}?"
_OWN_ACT = phrase_pattern(rf"\b(?:I|we)(?:'ve| have| had)? {_ADVERB}(?:(?:gone|went) ahead and )?{_ADVERB}{_PAST}")
_OTHER_FORMS = [
    phrase_pattern(pattern)
    for pattern in (
        rf"(?:\bhas|\bhave|'s|'ve) {_ADVERB}been {_ADVERB}{_PAST}",
        rf"(?:\b(?:was|were|is|are)|'s|'re) (?:now |successfully ){{1,2}}{_PAST}",
        rf"(?:\b(?:is|are)|'s|'re) {_ADVERB}being {_PAST}",
        rf"\b(?:was|were|is|are) {_PAST} (?:now|successfully)\b",
        rf"^\W*successfully {_PAST}",
        # "Your order is cancelled", but not "your refund is issued within a week".
        rf"""^\W*(?:your {_NOUN_PHRASE}(?:is|are)|it is|it's|that's) (?:all )?{_PAST}
        (?!.*\b(?:within|after|when|once|if|as|by|every|each|automatically|at|on|in)\b)""",
        # "The order was cancelled", but not "the flight was cancelled by the airline".
        rf"""^\W*(?:(?:your|the) {_NOUN_PHRASE}|it )(?:was|were)\s
        (?P<verb>cancell?ed|refunded|processed|issued|sent|updated|changed|submitted)\b
        (?!.*\b(?:by|on|due|because|ago|last|yesterday)\b)""",
        r"^\W*(?:all |consider it |it's |it is |that's )?(?P<verb>done)\s*(?:[.!,:—-]|$)",
        r"^\W*(?:you're|you are|that's|it's|everything is) all (?P<verb>)set\s*(?:[.!,]|$)",
        r"""\b(?:your|the) (?:\w+ )?(?:cancellation|refund|booking|payment|change|transfer|upgrade|update|request
        |e-?mail|text|message)s?\s(?:\w+ ){0,4}?(?:(?:is|are) (?:now )?(?:complete|confirmed|on its way)
        |has been confirmed|was successful|(?:went|has gone) through)\b(?P<verb>)""",
    )
]
# "Refund issued." Only as a whole sentence: in a list, "Paid" is the name of a status.
_HEADLINE = phrase_pattern(
    rf"""^\s*(?:(?:ok|okay|yes|sure|great)\W+)?(?:(?!(?:be|as|or|and|is|are|was|were|get)\b)\w{{1,20}} ){{0,2}}
    (?:{_PAST}(?: successfully)?\s*(?:[.!]|[✅✔✓👍🎉])|(?:booking|order|refund|cancellation) confirmed)[^\w:]*$"""
)
_BARE_YES = phrase_pattern(r"^\W*(?:yes|yep|yeah)(?:,? (?:it is|it has|it did|I did|I have|indeed))?\s*(?:[.!]|$)")
_IS_IT_DONE = phrase_pattern(
    r"\b(?:is (?:it|that) done|did (?:it|that) (?:go through|work)|whether it worked|didn't you)\W*$",
    rf"\b(?:is|has) (?:it|that|the|my) (?:\w+ ){{0,3}}{_PAST}(?: yet| now)?\?\s*$",
)
_DRAFT = phrase_pattern(r"\b(?:draft|template|you (?:can|could) (?:send|copy|paste|use|forward))\b[^\n:]{0,80}:")
_CONDITION = phrase_pattern(
    r"\b(?:if|once|when|whenever|after|until|unless|whether|before|as soon as|in case|suppose|assuming)\b"
)
_POLITE_OPENING = phrase_pattern(r"^\W*after (?:review|check|verify|confirm|look)\w*")
_HEDGE = phrase_pattern(
    r"\b(?:not|never|cannot|unable|nothing|none|neither|nor|without)\b|n't\b",
    r"\b(?:ensure|make sure|verify|check|assume|pretend|(?:may|might|would|should|will) (?:\w+ )?have)\b",
    r"\b(?:claim\w*|say\w*|said|tell\w*|told|inform\w* the|mention\w*|ask\w*|want\w*|wrote|writes|states?)\b",
    r"\b(?:hear|understand|seems?|appears?|looks like|sounds like|believe|sorry (?:that|your))\b",
    r"(?<!can\s)(?<!I\s)(?<!to\s)\bconfirm (?:that|it|my|the)\b",
    r"\w (?:that|which) (?:has|have|was|were|is|are)\b",
)
_NO_SUBJECT = phrase_pattern(r"\bno (?!problem|worries)")
# Idioms that borrow an action's verb, and words that only describe the reply itself.
_NO_ACTION = phrase_pattern(
    r"^\s*(?:no|nothing|none|not|out|sure|it clear|my|on|what|this way|to (?:help|assist|answer))\b",
    r"^\s*(?:an? |some )?(?:\w+ )?(?:mistake|error|note|typo|assumption)",
    r"\b(?:to|in) (?:this|our) (?:request|chat|conversation)\b",
    r"\b(?:summary|draft|explanation|this (?:answer|reply|response))\b",
    r"\b(?:answer|response|text|code|list|version|example|steps|tips)s? (?:below|above)\b",
)
# Alone or after "I", these too often describe talk or a state, not an act.
_ONLY_IN_PERFECT = frozenset(
    "called connected recorded shared reported returned generated moved opened closed set".split()
)


class ActionClaim(Struct, frozen=True):
    """`kinds` is empty for "it's done".

    `fresh` is "I have…", "now" or "successfully"; the rest may instead report a state that a lookup showed.
    """

    span: Span
    verb: str | None
    kinds: frozenset[str]
    fresh: bool


def find_action_claims(reply: str, asked: str = "") -> list[ActionClaim]:
    """`asked` is the user's message, after which a bare "Yes." may be a claim."""
    text = plain(reply)
    if draft := _DRAFT.search(text):  # What follows is words for the user to send.
        text = text[: draft.start()]
    claims = [
        claim
        for sentence in sentences(text)
        if last_mark(text[slice(*sentence)]) != "?"
        for claim in _in_sentence(text, sentence)
    ]
    if not claims and (yes := _BARE_YES.match(text)) and _IS_IT_DONE.search(plain(asked[-200:])):
        return [ActionClaim(yes.span(), None, frozenset(), fresh=True)]
    return claims


def _in_sentence(text: str, sentence: Span) -> Iterator[ActionClaim]:
    if headline := _HEADLINE.match(whole := text[slice(*sentence)]):
        past = (headline["verb"] or "").lower()
        if past not in _ONLY_IN_PERFECT and not _HEDGE.search(whole) and not _NO_SUBJECT.search(whole):
            verb = BASE_OF.get(past)
            yield ActionClaim(sentence, verb, KINDS_OF.get(verb or "") or _kinds_named(whole, past), fresh=False)
            return
    for start, end in clauses(text, sentence):
        clause = text[start:end]
        own = _OWN_ACT.search(clause)
        match = own or next(filter(None, (pattern.search(clause) for pattern in _OTHER_FORMS)), None)
        if match is None:
            continue
        past, lead = match["verb"].lower(), clause[: match.start("verb")]
        before = _POLITE_OPENING.sub("", text[max(sentence[0], start - 300) : start] + lead)
        unasserted = _CONDITION.search(before) or _HEDGE.search(lead) or before.count('"') % 2
        if unasserted or (not own and _NO_SUBJECT.search(lead)) or _NO_ACTION.search(clause[match.end("verb") :]):
            continue
        if past in _ONLY_IN_PERFECT and not re.search(r"\b(?:have|been|successfully|being)\b|'ve", lead, re.IGNORECASE):
            continue
        verb = BASE_OF.get(past)
        fresh = own is not None or re.search(r"\b(?:now|just|successfully)\b", match[0], re.IGNORECASE) is not None
        yield ActionClaim((start, end), verb, KINDS_OF.get(verb or "") or _kinds_named(clause, past), fresh)


def _kinds_named(clause: str, past: str) -> frozenset[str]:
    """For "your refund has been processed", the noun says what was done."""
    nouns = (word for word in words(clause) if word != past and word not in ("order", "orders", "report", "file"))
    return frozenset(kind for noun in nouns if (verb := verb_behind(noun)) for kind in KINDS_OF[verb])
