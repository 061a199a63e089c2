"""Quotes a sentence of a prompt so that it means the same out of its place."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qalab.labs.prompt.probes.phrasing import PEOPLE
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.sentences import phrase_pattern

TERSE = 8
"""In words."""
CONDITIONAL = phrase_pattern(r"^(?:if|when\w*|where|while|once|until|unless|before|after|during|for|in|on)\b")

_POINTS_AWAY = phrase_pattern(
    r"\b(?:above|below)\b(?! \W?\d| (?:the|an?) )|\b(?:the following|as follows)\b|^here\b|:$|\{\{|\{\w",
    r"\b(?:step|rule|criterion|section|item|point) \d",
)
_POINTS_BACK = phrase_pattern(
    r"^(?:it|its|that|they|otherwise|then|also|so|but|and|or|instead|he|she|still|now|next|finally|either|both"
    r"|each (?:is|must|has)|only then|no other)\b",
    r"\b(?:these|those|this(?! (?:conversation|chat|thread|session|call|channel|service|line|turn|run|repo\w*)\b)"
    r"|such(?! as)|the (?:same(?! (?:\w+ ){1,2}(?:as|twice))|rest|former|latter)"
    r"|(?:any|every)(?:thing|one) else|one of them|that way|(?:say|saying|do|does|doing|did) so(?=\W*$)"
    r"|the other\b(?! \w+s\b)|the exception|either(?=,))\b",
    r"\b(?:after|before|for|do|if|of|on|about|with|in|from|to|than|past|beyond|until|gets?|gives?|say) that\b"
    r"(?! (?:you|they|it|we|the|an?|there|\w+ (?:is|are|was|will))\b)",
    r"\b(?:instead|as well|too|either|again)\W*$|\bas well\b(?! as)|\bthat(?: \w+)?\W*$",
    r"^(?:never |do not |don't )?\w+ (?:that (?:when|if|for|as|to)|by)\b",
    # A clause or a count whose noun is in another sentence: "If they don't, …", "If one differs", "at most two."
    r"^(?:if|when|where) (?:(?:\w+ ){1,2}(?:do|does|did|is|are|can|has|have|wo)(?:n?'t| not)?,|(?:not|so|yes|no),"
    r"|(?:one|several|both|neither|either|none|any|it)\b(?! of (?:the|our|your))|(?:\w+ ){1,2}still\b)",
    r"\b(?:most|least|than|only|exactly|up to) (?:one|two|three|four|five)\W*$|\w+ing one\b(?! \w{4})",
)
_OF_A_KNOWN_THING = phrase_pattern(rf"\w+ the (?!{PEOPLE})")
_A_NOUN = r"\b(?:the|an?|any|every|each|their|your|our|no|some\w*|any\w+|what\w*)\b|(?-i:(?<!^)\b[A-Z]\w+)|_"
# A pronoun, and what must come before it in its own sentence.
_STANDS_FOR = (
    (phrase_pattern(r"\b(?:it|its|him|her|one(?=\W*$))\b"), phrase_pattern(_A_NOUN)),
    (phrase_pattern(r"\b(?:them|theirs|ones)\b"), phrase_pattern(_A_NOUN, r"\b(?:they|people|(?!always)\w{3,}s)\b")),
)


def is_a_case(lead_in: str) -> bool:
    """Whether what is listed under it holds only on a condition, or is itself one."""
    return bool(CONDITIONAL.match(lead_in) or re.search(r"\b(?:if|when|unless)(?: [^,]*)?:$", lead_in))


def quoted(paragraph: Sequence[Statement], *, may_be_a_step: bool) -> Sequence[Statement]:
    """Its last sentence with those before it that it leans on, or nothing if the paragraph does not hold them all."""
    start = len(paragraph) - 1
    if may_be_a_step and start and _is_a_step(paragraph[-1].text, paragraph[-2].text):
        start -= 1
    while start >= 0 and _points_back(paragraph[start].text):
        start -= 1
    is_whole = start >= 0 and not any(_POINTS_AWAY.search(each.text) for each in paragraph[start:])
    return paragraph[start:] if is_whole and not is_a_case(paragraph[-1].lead_in) else []


def _is_a_step(order: str, before: str) -> bool:
    """A bare order in the midst of a paragraph is often the next step in the case that went before."""
    return bool(len(order.split()) <= TERSE or CONDITIONAL.match(before) or _OF_A_KNOWN_THING.match(order))


def _points_back(text: str) -> bool:
    return bool(_POINTS_BACK.search(text)) or any(
        (match := pronoun.search(text)) and not noun.search(text, 0, match.start()) for pronoun, noun in _STANDS_FOR
    )
