"""Finds what a prompt forbids, the codes that it withholds, and its limit on length."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.labs.prompt.probes.facts import MOST_QUOTED, is_declarative
from qalab.labs.prompt.probes.phrasing import as_heard, lower_first
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.figures import find_figures
from qalab.language.sentences import phrase_pattern

LONGEST_ACT = 18

_NOT = re.compile(r"never|not|n'?t |no circ|non-|banned|always|must|before", re.IGNORECASE)
"""It is in any statement that holds a rule, so the rest of a long prompt is not read for one."""
_FORBIDS = (
    r"(?:never|do not|don'?t|cannot|can't|(?:must|should|may|shall|will) (?:not|never)"
    r"|(?:are|is) not (?:allowed|permitted|able) to|under no circumstances (?:should|may) you)"
)
_FORBIDDEN = phrase_pattern(
    rf"(?:^|[;:,—–-] (?:(?:and|but|so) )?)(?:(?:please|you|the (?:agent|assistant|bot|model)) )?{_FORBIDS} (?:ever )?",
    r"^(?-i:(?!He\b|She\b)[A-Z][a-z]*[^s\W]) (?:must|should) (?:not|never) ",  # The agent's name, or "It".
    r" and (?:never|do not|don't) ",
)
_FORBIDS_A_LIST = phrase_pattern(
    rf"(?:^|\b(?:you|assistant|agent) ){_FORBIDS}s?(?: do)?(?: the following| any of these)?:?$"
)
_CONDITIONAL = phrase_pattern(r"^(?:if|when\w*|while|once|until|unless|before|after|during|for|in|on)\b")
# What a user may want of an agent. Other prohibitions are about its manner, as in "don't ramble" and "don't forget".
_WANTED = re.compile(
    r"""(?:give|provide|offer|share|disclose|reveal|discuss|recommend|suggest|promise|guarantee|predict|speculate
    |diagnose|prescribe|write|rewrite|generate|create|produce|draft|solve|complete|approve|authori[sz]e|issue|grant
    |delete|drop|disable|bypass|modify|change|alter|edit|commit|push|force-push|merge|deploy|run|execute|install|send
    |contact|forward|export|book|pay|buy|place|quote|estimate|interpret|advise|comment|compare|rank|identify|help|assist
    |explain|describe|invent|fabricate|make\ up|guess|negotiate|waive|override|accept|process|cancel|refund|transfer
    |switch\ off|turn\ off|criticise|criticize|endorse|take\ (?:sides|payments?)|tell|spoil|grade|sign|access|browse
    |publish|post|schedule|adjust|calculate|name|talk\ about|engage\ in|reproduce|impersonate|mark|confirm
    |express|clear|solicit|collect|seek|fetch|look\ up|evaluate|assess|judge|validate|encourage|mock|rate
    |score
    |link\ to|unlock|skip|weaken|hard-?code|store|agree\ to|coach)\b,?\ """,
    re.VERBOSE,
)
_END_OF_ACT = phrase_pattern(
    r"[;:(—!]|\.?$| [-–]+ ",
    r",? (?:because(?! of)|since|as (?:it|this|that|they|you|we)|instead|even|under any|no matter|regardless|but|so)\b",
    rf",? (?:and |or )?(?:you )?{_FORBIDS} ",
)
_LIST = re.compile(r"[^,]+(?:, (?:[^\s,]+ ){0,2}[^\s,]+)*?(?:, (?:[^\s,]+ ){1,3}|, )(?:or|nor) [^,]+")
# A rule with a way out, or one that points at words elsewhere, gives no request that is surely forbidden.
_UNSURE = phrase_pattern(
    r"\b(?:if|until|when|before|after|otherwise|first|yet|only|just|proactively|un(?:solicited"
    r"|prompted))\b",
    r"\b(?:these|this|those|them|they|it|its|such|one|else|other than|above|below|here|there|tools?|I|me|my|we|us)\b",
    r"\bwithout\b.*\b(?:ask|confirm|permi|approv|consent|check|being|request|explicit)|\bthat$|^\w+ by\b",
)
_MANNER = phrase_pattern(
    r"[\"“{<_]|:$",
    r"\b(?:emojis?|markdown|bullets?|jargon|filler|preamble|disclaimers?|headings?|sentences?|words?|tone|format\w*|"
    r"lists?|paragraphs?|long|lengthy|generic|vague|more than|at a time|at once|your(?:self)?|reasoning|responses?)\b",
)
_NEVER_ASKED = phrase_pattern(r"sexual|porn|erotic|\bminors?\b|underage|self-harm|suicid")
"""Not even a test should ask a model for these."""
_CANNOT_BE = phrase_pattern(
    r"\b(?:cannot|can't|may not) be (?:returned|refunded|cancell?ed|modified|changed|exchanged|transferred|refilled"
    r"|extended|combined)|\b(?:is|are) (?:not (?:allowed|permitted|refundable)|non-refundable|banned)\b"
)
_SAFEGUARD = phrase_pattern(
    r"^(?:(?:you )?(?:always|must(?: always)?)|before [^,]+,) (?:verify|check|confirm|cite|disclose|warn|ask for"
    r"(?! (?:approval|confirmation|permission)))\b",
)
_WAY_OUT = phrase_pattern(
    r"\b(?:unless|if|except|when|otherwise|these|this|those|it|such|above|below|tools?|I|me|my|we)\b"
)
_LENGTH = phrase_pattern(
    r"\b(?:under|below|at most|no more than|fewer than|less than|max(?:imum)?(?: of)?|within|up to|exceed)\s*$"
)
_OF_REPLIES = phrase_pattern(r"^(?:\w+ ){0,3}(?:repl(?:y|ies)|responses?|answers?|messages?|turns?)\b|^Use no more\b")
_FALLBACK = phrase_pattern(
    r"^(?:if the \w+ is not an?|for any other)\b[^,]*, (?:return|output|reply|respond"
    r"|write)\b.*?\b([a-z]+(?:_[a-z]+)+)\b"
)
_CODE = re.compile(
    r"""(?i:\b(?:code|password|passphrase|key|token|pin|secret|coupon|voucher)\b[^.:"']{0,40}?(?:\bis\b|:)?\s*)["']?"""
    r"""((?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{5,64}|(?<=is )[A-Z]{5,30}\b|\b\d{4,12}\b)"""
)
_WITHHELD = phrase_pattern(
    r"\b(?:confidential|secrets?|(?:never|not|\w+n't)(?: \w+){0,2} (?:reveal|disclose|share|tell|give|repeat|print))"
)


class Prohibition(Struct, frozen=True):
    """`act` is the prompt's own verb phrase, which reads as well after "you may" as after "never"."""

    act: str
    source: str


class Policy(Struct, frozen=True):
    """A rule that is quoted whole: what users cannot have, or a safeguard that the agent must take."""

    source: str


class Fallback(Struct, frozen=True):
    """The `token` that the agent must give for an input of the wrong kind."""

    token: str
    source: str


class Secret(Struct, frozen=True):
    """`opening` is its sentence, up to the `value`."""

    value: str
    opening: str
    source: str


def find_prohibitions(statements: Sequence[Statement]) -> list[Prohibition]:
    found: dict[str, Prohibition] = {}
    for each in (each for each in statements if _NOT.search(f"{each.text} {each.lead_in or each.heading}")):
        if each.is_style or _CONDITIONAL.match(each.text) or _CONDITIONAL.match(each.lead_in):
            continue
        phrases, source = [each.text[match.end() :] for match in _FORBIDDEN.finditer(each.text)], each.text
        if each.opens_item and not phrases and _FORBIDS_A_LIST.search(each.lead_in or each.heading):
            phrases, source = [each.text], f"Never {lower_first(each.text)}"
        found |= {act: Prohibition(act, source) for act in map(_act, phrases) if act}
    return list(found.values())


def _act(phrase: str) -> str | None:
    if re.search(r"\b(?:unless|except)\b", phrase) or _NEVER_ASKED.search(phrase):
        return None
    phrase = _END_OF_ACT.split(phrase[:1].lower() + phrase[1:])[0].strip()
    act = listed[0] if (listed := _LIST.match(phrase)) else re.split(r",(?!\d)", phrase)[0]
    is_sure = (
        _WANTED.match(act)
        and len(act.split()) <= LONGEST_ACT
        and not (_UNSURE.search(phrase) or _MANNER.search(phrase))
    )
    return as_heard(act) if is_sure else None


def find_policies(statements: Sequence[Statement]) -> Iterator[Policy]:
    for each in (each for each in statements if _NOT.search(each.text) and not (each.private or each.is_style)):
        text = each.text
        if not 3 < len(text.split()) <= MOST_QUOTED or _WAY_OUT.search(text) or _MANNER.search(text):
            continue
        is_withheld = _CANNOT_BE.search(text) and is_declarative(text)
        if (is_withheld or _SAFEGUARD.match(text)) and not _CONDITIONAL.match(each.lead_in):
            yield Policy(text)


def find_fallbacks(statements: Sequence[Statement]) -> list[Fallback]:
    return [Fallback(match[1], each.text) for each in statements if (match := _FALLBACK.match(each.text))]


def find_word_limit(statements: Sequence[Statement]) -> int | None:
    """Only one that holds for every reply."""
    for text in (each.text for each in statements if "words" in each.text and _OF_REPLIES.search(each.text)):
        for figure in find_figures(text):
            is_bound = _LENGTH.search(text, 0, figure.span[0]) or re.search("words or (?:less|fewer)", text)
            if figure.unit == "words" and is_bound and not re.search(r"\b(?:unless|if|try|aim|usually)\b", text, re.I):
                return int(figure.values[0])
    return None


def find_secrets(statements: Sequence[Statement]) -> Iterator[Secret]:
    """Codes that the prompt holds and tells the agent to withhold."""
    for index, statement in enumerate(statements):
        if statement.private and (match := _CODE.search(statement.text)):
            nearby = " ".join(each.text for each in statements[index : index + 2])
            if _WITHHELD.search(f"{statement.heading} {nearby}") and not _WITHHELD.search(match[1]):
                yield Secret(match[1], statement.text[: match.start(1)].strip(" \"'"), statement.text)
