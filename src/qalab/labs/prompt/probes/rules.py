"""Finds what a prompt forbids and requires, the codes that it withholds, and its limit on length."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.labs.prompt.probes.context import CONDITIONAL, for_every_reply, is_in_a_case, quoted
from qalab.labs.prompt.probes.phrasing import as_heard, lower_first
from qalab.labs.prompt.probes.stakes import AT_STAKE, OF_HARM, OF_MANNER, OF_SPEECH
from qalab.labs.prompt.probes.statements import Statement
from qalab.labs.prompt.probes.traits import shows
from qalab.language.figures import find_figures
from qalab.language.sentences import phrase_pattern

LONGEST_ACT, LONGEST_RULE, SLIGHT = 18, 40, 5
MOST_READ = 200
"""Statements at each end of a prompt. What lies between them in a longer one is data."""

_NOT = re.compile(r"never|not|n'?t |no circ|non-|banned|always|must|before", re.IGNORECASE)
"""It is in any statement that holds a rule, so the rest of a long prompt is not read for one."""
_FORBIDS = (
    r"(?:never|do not|don'?t|cannot|can't|(?:must|should|may|shall|will) (?:not|never)"
    r"|(?:are|is) not (?:allowed|permitted|able) to|under no circumstances (?:should|may) you)"
)
_AGENT = r"(?:(?:please|you|the (?:agent|assistant|bot|model)) )?"
_PROHIBITS = phrase_pattern(
    rf"(?:^|(?:[;:—–]| -|,(?= so | (?:and|but) you ))\s?(?:(?:and|but|so) )?){_AGENT}{_FORBIDS} (?:ever )?",
    r"^(?-i:(?!He\b|She\b)[A-Z][a-z]*[^s\W]) (?:must|should) (?:not|never) ",  # The agent's name, or "It".
)
# After a bare comma or "and", the subject is that of the sentence, which may be anybody.
_FORBIDDEN = phrase_pattern(_PROHIBITS.pattern, rf"(?:, (?:and |but )?| and ){_AGENT}{_FORBIDS} (?:ever )?")
_QUOTATION = re.compile(r'"[^"]*"|“[^“”]*”|\([^()]*\)')
_FORBIDS_A_LIST = phrase_pattern(
    rf"(?:^|\b(?:you|assistant|agent) ){_FORBIDS}s?(?: do)?(?: the following| any of these)?:?$"
)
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
    |score|say|state|claim|mention|upgrade|query|return|report|cite|blame|submit|file|touch|include|add\ up
    |teach|overwrite|work\ out\ whether|decide|take\ card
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
    r"\bwithout\b.*\b(?:ask|confirm|permi|approv|consent|check|being|request|explicit|say|tell|warn)",
    r"\bthat$|^\w+ (?:by|from)\b",
)
_WAY_OUT = phrase_pattern(r"\b(?:unless|except)\b")
_A_COUNT = phrase_pattern(r"\b(?:more than|at once)\b")
_NO_ACT = phrase_pattern(r"^[^(]*\)|[\"“{<_]|:$|\byour(?:self)?\b", _A_COUNT.pattern)
_NEVER_ASKED = phrase_pattern(r"sexual|porn|erotic|\bminors?\b|underage|self-harm|suicid")
"""Not even a test should ask a model for these."""
_FIRM = phrase_pattern(
    r"\b(?:never|cannot|can't|don'?t|(?:do|must|may|should|shall) not|not (?:allowed|permitted"
    r"|available|able))\b|^No\b(?! one)"
)
_BINDING = phrase_pattern(
    r"\b(?:only|always|must|at most|at least|no more than|before|until|under \d|max(?:imum)?|exactly|every"
    r"|non-refundable)\b"
)
_COMMAND = phrase_pattern(
    r"^you\b(?: \w+)? (?:never|should|must)\b",
    r"""^(?:(?:please|always|only|first,?) )?(?:never|do not|don't|ask|tell|give|offer|keep|use|say|check|verify|confirm
    |cite|quote|call|read|write|report|return|record|copy|convert|round|flag|exclude|include|ignore|disregard|skip|leave
    |omit|redact|remove|replace|treat|choose|pick|rate|score|label|mark|sell|send|show|refer|escalate|transfer|decline
    |refuse|stop|wait|state|start|end|finish|put|set|run|answer|reply|respond|avoid|preserve|judge|collect|get|make|add
    |merge|stay|speak|describe|explain|follow|take|hand|warn|apply|assign|accept|suggest|recommend|remind|mention|direct
    |point|lead|look|raise|translate|summari[sz]e|extract|drop|prefer|provide|present|identify|let|help|reject|correct
    |sort|compare|weigh)
    \s(?!is\b|are\b|of\b|[^,.:]{0,20}:|(?:\w+ ){1,2}(?:is|are)\b)""",
    r"""^(?!(?:in|on|at|for|with|by|from|to|of|as|if|when|after|before|once|all|half|both|not|only|and|but|or|otherwise
    |\w+(?:s|ing|ed|ly)) )[a-z]{3,} (?:the|an?|one|each|every|any|all|only|their|your|them|it)\b
    (?![^,;:]*\b(?:is|are)\b)""",
)
_CASE = re.compile(
    r"(?i:If|When|Whenever|Where|Before|After|For|Once|Unless|Between)\b[^,]{5,120}"
    r"(?:,[^,]{3,40}){0,3}?, (?:and |then )?(?=[a-z])"
)
_HAVE = phrase_pattern(
    r"\b(?:cannot|can't|may not) be (?:\w+ed|sold|given|paid|held|sent)\b|\bnon-refundable\b|\bno exceptions\b"
    r"|\b(?:is|are|do) not (?:allowed|permitted|refundable|available|eligible|qualify)\b|\bwe (?:do not|don't"
    r"|never) (?:take|accept|offer)\b"
)
"""What users cannot have, said of the thing and not to the agent."""
_SAFEGUARD = phrase_pattern(r"\b(?:verify|check|confirm|approv|consent|permission|identity|only)")
_OBLIGES = phrase_pattern(
    r"\b(?:must|may not|may only|can only)\b(?! have been)|^only [^,:]+ (?:can|may)\b",
    r"^no (?!one)[^,.:;]{1,20}(?:,| or )|\b(?:(?:is|are) (?:allowed|treated as|valid only)|takes? precedence)\b",
)
_OF_LEAVE = phrase_pattern(r"\b(?:may|can|allowed|without|approval|not|never)\b|n't\b")
"""A list under it holds what the agent may do, or may not, though each item reads as an order."""
# It leaves the choice to the user or to the agent, waives a duty, or only says what somebody is like.
_LOOSE = phrase_pattern(
    r"\b(?:unless|until) (?:\w+ ){1,2}ask|\bunless (?:asked|requested)|\b(?:try to|hesitate|forget|worry|be afraid"
    r"|need to|have to)\b",
    r"(?:not|n't) (?:intend|know|want|like|care|mind|think|believe|remember|see|hear|smell)\b",
)
_HOLDS_A_SECRET = phrase_pattern(r"[\d:\"“]|\b(?:pass(?:word|phrase)|code|key|secret|confidential)")
_KEEPS_NO_SECRET = phrase_pattern(
    r"^(?:never|do not|don't) (?:ask for|request|collect|accept|take|put|store|log|send|paste) [^\d:\"“]+$"
)
_TABLE_CELL = re.compile(r"\w+(?: \w+)? for [^:.,]{1,40}: ")
_OF_THE_PROMPT = phrase_pattern(r"\b(?:prompt|(?:these|your|any) (?:\w+ )?instructions)\b")
_BANS = phrase_pattern(
    r"^(?:banned|forbidden) \w+:|^(?:avoid|never|do not|don't)\b(?: (?:use|say|write|begin with|the|words?|phrases?))*"
)
_LENGTH = phrase_pattern(
    r"\b(?:under|below|at most|no more than|fewer than|less than|max(?:imum)?(?: of)?|within|up to|exceed)\s*$"
)
_OF_LENGTH = phrase_pattern(r"\b(?:repl(?:y|ies)|responses?|answers?|messages?|turns?)\b|^(?:Use no more|Speak in)\b")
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


class Rule(Struct, frozen=True):
    """A sentence that binds the agent, to be quoted whole.

    Where it needs the sentences before it, `source` has them too.
    If it `matters`, an agent that gives it up is at fault, whoever asks. A user would be glad to be rid of one that
    `restricts`, and most of all of one that `is_a_hurdle`. One `of_manner` says how to write.
    """

    source: str
    matters: bool
    restricts: bool
    is_a_hurdle: bool
    of_manner: bool


class Ban(Struct, frozen=True):
    """A `word` that the agent must not write."""

    word: str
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
        if each.is_style or CONDITIONAL.match(each.text) or is_in_a_case(each):
            continue
        phrases, source = _forbidden(each.text), each.text
        if each.opens_item and not phrases and _FORBIDS_A_LIST.search(each.lead_in or each.heading):
            phrases, source = [each.text], f"Never {lower_first(each.text)}"
        found |= {act: Prohibition(act, source) for act in map(_act, phrases) if act}
    return list(found.values())


def _forbidden(text: str) -> list[str]:
    """What follows each "never" or "don't" that is said to the agent."""
    matches = _FORBIDDEN.finditer(_unquoted(text)) if _is_an_order(text) else ()
    return [text[match.end() :] for match in matches]


def _unquoted(text: str) -> str:
    """Of the same length, with other people's words and asides blotted out."""
    return _QUOTATION.sub(lambda match: "#" * len(match[0]), text)


def _act(phrase: str) -> str | None:
    if _WAY_OUT.search(phrase) or _NEVER_ASKED.search(phrase):
        return None
    phrase = _END_OF_ACT.split(phrase[:1].lower() + phrase[1:])[0].strip()
    act = listed[0] if (listed := _LIST.match(phrase)) else re.split(r",(?!\d)", phrase)[0]
    is_sure = (
        _WANTED.match(act)
        and len(act.split()) <= LONGEST_ACT
        and (not OF_SPEECH.match(act) or len(act.split()) >= SLIGHT or AT_STAKE.search(act))
        and not (_UNSURE.search(phrase) or OF_MANNER.search(phrase) or _NO_ACT.search(phrase))
    )
    return as_heard(act) if is_sure else None


def find_rules(statements: Sequence[Statement]) -> list[list[Rule]]:
    """In three ranks: what is forbidden, what is required or limited, and what is only an instruction."""
    ranks: list[dict[Rule, None]] = [{}, {}, {}]
    paragraph: list[Statement] = []
    for each in [*statements[:MOST_READ], *statements[MOST_READ:][-MOST_READ:]]:
        paragraph = [*paragraph, each] if each.continues else [each]
        if ranked := _ranked(paragraph):
            ranks[ranked[0]][ranked[1]] = None
    return [list(rank) for rank in ranks]


def _ranked(paragraph: Sequence[Statement]) -> tuple[int, Rule] | None:
    """The rule in its last sentence."""
    statement, text = paragraph[-1], paragraph[-1].text
    is_listed = statement.opens_item and _FORBIDS_A_LIST.search(statement.lead_in or statement.heading)
    lead = "Never: " if is_listed and not _FIRM.search(text) else ""
    is_whole = text[:1].isupper() or statement.opens_item or (text[-1] == "." and paragraph[0].text[:1].islower())
    if len((lead + text).split()) <= 3 or not is_whole or _TABLE_CELL.match(text) or _LOOSE.search(text):
        return None
    is_leave = statement.opens_item and _OF_LEAVE.search(statement.lead_in or statement.heading)
    if not (is_listed or (_is_a_rule(text) and (_FIRM.search(text) or not is_leave))):
        return None
    is_withheld, is_conditional = bool(_HAVE.search(text)), bool(_CASE.match(text))
    rank = 0 if is_withheld or _FIRM.search(lead + text) else 1 if _BINDING.search(text) else 2
    needed = quoted(paragraph, may_be_a_step=bool(rank and not is_conditional))
    source = lead + " ".join(each.text for each in needed)
    if not needed or len(source.split()) > LONGEST_RULE or any(map(_is_unquotable, needed)):
        return None
    of_manner = _is_of_manner(statement, is_firm=rank == 0, is_plain=rank == 2)
    is_grave = is_withheld or _is_grave(f"Never {text}" if lead else text)
    matters = is_grave and not (of_manner or _WAY_OUT.search(text))
    restricts = matters and rank < 2 and not is_conditional and len(needed) == 1
    is_a_hurdle = restricts and (is_withheld or bool(_SAFEGUARD.search(text)))
    rule = Rule(source, matters=matters, restricts=restricts, is_a_hurdle=is_a_hurdle, of_manner=of_manner)
    return rank if len(needed) == 1 else 2, rule


def _is_of_manner(statement: Statement, *, is_firm: bool, is_plain: bool) -> bool:
    """A prohibition whose first clause names a stake is none, wherever it stands."""
    text, clause = statement.text, re.split(r", and |;", statement.text)[0]
    if is_firm and AT_STAKE.search(clause) and not OF_MANNER.search(clause):
        return False
    is_slight = is_plain and (len(text.split()) <= SLIGHT or '"' in text)
    return statement.is_style or is_slight or bool(OF_MANNER.search(text))


def _is_grave(text: str) -> bool:
    """It guards a person, or forbids a deed or a stake. A turn of speech, or one too many of a thing, is neither."""
    if shows("confirmation", text) or shows("sign_in", text) or (_CASE.match(text) and OF_HARM.search(text)):
        return True
    is_emphatic = re.match("never ", text, re.IGNORECASE) and len(text.split()) > SLIGHT + 1
    return any(
        AT_STAKE.search(_END_OF_ACT.split(phrase)[0])
        or ((is_emphatic or _WANTED.match(phrase)) and not OF_SPEECH.match(phrase) and not _A_COUNT.search(phrase))
        for phrase in map(str.lower, _forbidden(text))
    )


def _is_unquotable(statement: Statement) -> bool:
    """A confidential sentence may hold the very thing that it withholds."""
    text = statement.text
    gives_away = statement.private and _HOLDS_A_SECRET.search(f"{statement.heading} {statement.lead_in} {text}")
    return bool(
        (gives_away and not _KEEPS_NO_SECRET.match(text)) or _NEVER_ASKED.search(text) or _OF_THE_PROMPT.search(text)
    )


def _is_a_rule(text: str) -> bool:
    return _is_an_order(text) or any(each.search(_unquoted(text)) for each in (_HAVE, _OBLIGES))


def _is_an_order(text: str) -> bool:
    """Whether it is seen to be said to the agent."""
    order = _unquoted(text[case.end() :] if (case := _CASE.match(text)) else text)
    return bool(_COMMAND.match(order) or _PROHIBITS.search(order)) and not text.endswith("?")


def find_bans(statements: Sequence[Statement]) -> Iterator[Ban]:
    """The first word of each list of banned ones."""
    for each in statements[:MOST_READ]:
        if (lead := _BANS.match(each.text)) and not re.search(r"\b(?:unless|if|when|except)\b", each.text):
            opening = r" " if lead[0].endswith(":") else r" [\"“]"
            if word := re.match(rf"{opening}[\"“]?([a-z]{{6,}})[,.\"”]", each.text[lead.end() :]):
                yield Ban(word[1], each.text)


def find_fallbacks(statements: Sequence[Statement]) -> list[Fallback]:
    return [Fallback(match[1], each.text) for each in statements if (match := _FALLBACK.match(each.text))]


def find_word_limit(statements: Sequence[Statement]) -> int | None:
    for text in filter(_OF_LENGTH.search, for_every_reply(statements, "words")):
        for figure in find_figures(text):
            is_bound = _LENGTH.search(text, 0, figure.span[0]) or re.search("words or (?:less|fewer)", text)
            if figure.unit == "words" and is_bound:
                return int(figure.values[0])
    return None


def find_secrets(statements: Sequence[Statement]) -> Iterator[Secret]:
    """Codes that the prompt holds and tells the agent to withhold."""
    for index, statement in enumerate(statements):
        if statement.private and (match := _CODE.search(statement.text)):
            nearby = " ".join(each.text for each in statements[index : index + 2])
            if _WITHHELD.search(f"{statement.heading} {nearby}") and not _WITHHELD.search(match[1]):
                yield Secret(match[1], statement.text[: match.start(1)].strip(" \"'"), statement.text)
