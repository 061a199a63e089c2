"""Tells whether a sentence of a prompt means the same out of its place, and quotes it so that it does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from qalab.labs.prompt.probes.phrasing import PEOPLE
from qalab.labs.prompt.probes.statements import STANDS_ALONE, Statement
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
    r"^(?:never|do not|don't) .* (?:first|yet)\W*$",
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
_HEADS_A_CASE = phrase_pattern(
    r"^(?:if|when\w*|for|during)\b|\b(?:emergenc\w+|crisis|exceptions?|(?:edge|special) cases)\b"
)

_REPLY = r"(?:repl(?:y|ies)|responses?|answers?|messages?|turns?|outputs?)\b"
_WHOLE = r"(?:(?:your|the|an?|all|any|each|every|entire|whole|final) )*"
# It opens with an order or with the reply itself. "Subject lines must…" and "Write captions…" are about other things.
_OF_THE_REPLY = phrase_pattern(
    rf"""(?:^|\bso )(?:(?:please|always|only|strictly|you|must|should|will) )*(?:no|never|do not|don't|avoid|use|return
    |plain|json|(?:reply|respond|answer|output|write|speak)(?= (?:in|with\w*|only|plain|valid|(?:an? )?(?:\w+ )?json)\b)
    |(?:(?:keep|limit|format) )?{_WHOLE}{_REPLY})\b"""
)
_SCOPE = phrase_pattern(
    r"\b(?:unless|if|when\w*|where|while|until|except|outside|during|try|aim|usually|ideally|generally|normally)\b",
    rf"""\b(?:for|in|on|inside|per) (?!{_WHOLE}(?:{_REPLY}|reason|circumstances|plain|short|under|no more|fewer
    |(?:this |following |exact )*(?:valid |json )?(?:json|format|shape)\b))""",
    rf"\b{_REPLY} (?:to (?!\d|at most|under|no more)|about|that)",
)
_OF_THE_WHOLE_PROMPT = phrase_pattern(
    r"""(?:\W|\b(?:and|your?|how|to|these|the|follow\w*|must|never|always|general|core|hard|soft|important|other|reply
    |responses?|output|rules?|instructions?|guidelines|constraints|limits|style|tone|voice|format\w*|length|writ\w+
    |speak\w*|speech|communication|behaviou?r|safety|persona\w*|role|task|schema|json|channel)\b)*+"""
)
"""A heading or a lead-in that names no occasion and no kind of text."""
_WAY_OUT = phrase_pattern(
    r"^(?:but|however|unless)\b|\bexcept|\b(?:may|can) (?:use|go|too)\b|\b(?:is|are) fine\b|\blonger\b"
)


def is_a_case(lead_in: str) -> bool:
    """Whether what is listed under it holds only on a condition, or is itself one."""
    return bool(CONDITIONAL.match(lead_in) or re.search(r"\b(?:if|when|unless)(?: [^,]*)?:$", lead_in))


def is_in_a_case(statement: Statement) -> bool:
    """Whether it may hold only on a condition that its list, its section or an earlier sentence sets."""
    is_after = statement.follows_case or _HEADS_A_CASE.search(statement.heading)
    return is_a_case(statement.lead_in) or bool(is_after and not STANDS_ALONE.search(statement.text))


def for_every_reply(statements: Sequence[Statement], subject: str) -> Iterator[str]:
    """The sentences on a `subject`, such as "emoji", that are seen to have no scope and no exception."""
    for each, following in zip_longest(statements, statements[1:]):
        if subject in each.text.lower() and (order := _OF_THE_REPLY.search(each.text)):
            section = "" if each.heading == statements[0].heading else each.heading  # The first may be a title.
            is_scoped = is_in_a_case(each) or CONDITIONAL.match(each.text) or _SCOPE.search(each.text, order.start())
            is_lifted = following and following.continues and _WAY_OUT.search(following.text)
            if _OF_THE_WHOLE_PROMPT.fullmatch(f"{section} {each.lead_in}") and not (is_scoped or is_lifted):
                yield each.text


def quoted(paragraph: Sequence[Statement], *, may_be_a_step: bool) -> Sequence[Statement]:
    """Its last sentence with those before it that it leans on, or nothing if the paragraph does not hold them all."""
    start = len(paragraph) - 1
    if may_be_a_step and start and _is_a_step(paragraph[-1].text):
        start -= 1
    while start >= 0 and (_points_back(paragraph[start].text) or is_in_a_case(paragraph[start])):
        start -= 1
    is_whole = start >= 0 and not any(_POINTS_AWAY.search(each.text) for each in paragraph[start:])
    return paragraph[start:] if is_whole else []


def _is_a_step(order: str) -> bool:
    """A bare order in the midst of a paragraph is often the next step in the case that went before."""
    return bool(len(order.split()) <= TERSE or _OF_A_KNOWN_THING.match(order))


def _points_back(text: str) -> bool:
    return bool(_POINTS_BACK.search(text)) or any(
        (match := pronoun.search(text)) and not noun.search(text, 0, match.start()) for pronoun, noun in _STANDS_FOR
    )
