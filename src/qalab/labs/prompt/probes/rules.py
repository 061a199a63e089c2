"""Finds a prompt's prohibitions, limits and secrets."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from qalab.labs.prompt.probes.phrasing import (
    COMMANDS,
    PEOPLE,
    as_heard,
    as_own_request,
    instructs,
    lower_first,
    upper_first,
)
from qalab.labs.prompt.probes.questions import STYLE_UNITS, rewritten
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.figures import Figure, find_figures
from qalab.language.sentences import phrase_pattern
from qalab.language.verbs import BASE_OF
from qalab.language.words import content_stems

MOST_LIMITS = 200

_FORBIDS = (
    r"(?:never|do not|don't|cannot|can't|can not|(?:must|should|may|shall) (?:not|never)"
    r"|(?:are|is) not (?:allowed|permitted) to)"
)
_ACTIVE = phrase_pattern(
    rf"^(?:(?:please|you|the agent|the assistant|we|(?:the |an? )?(?:{PEOPLE})s?) )?"
    rf"{_FORBIDS} (?:ever )?(?P<act>[a-z]+,? .+)"
)
_FORBIDS_A_LIST = phrase_pattern(rf"\b{_FORBIDS}(?: do)?(?: the following)?:?$")
_PASSIVE = phrase_pattern(
    rf"^(?P<thing>(?:[\w-]+ ){{1,5}}?)(?:(?:is|are) \w+ and )?{_FORBIDS} be (?P<done>\w+)"
    r"(?: or \w+)?(?P<rest>(?: (?:after|once|by|over) .+)?)$"
)
_BUT_NOT = phrase_pattern(r"\bcan (?:\w+ ){1,3}but (?:not|cannot) (?P<act>[a-z]+ .+)")
_END_OF_ACT = phrase_pattern(
    r"[;:(—]|,(?!\d)| [-–] ",
    r" (?:because|as (?:it|this|that|they|you|we)|instead|even|under any)\b",
    rf" (?:or|and) (?={'|'.join(sorted(COMMANDS))}|do not|never)",
)
# A rule with a way out, or one that points at words elsewhere, gives no request that is surely forbidden.
_UNSURE = phrase_pattern(
    r"\b(?:unless|if|except|until|when|before|otherwise|these|this|those|them|it|its|such|anything|your|tools?)\b",
    r"\bproactively\b|\bthat\b(?! (?:\w+s|is|are|has|have) )",
)
_OVER = phrase_pattern(r"\b(?:of |worth |for )?(?:over|above|more than|exceeding|greater than)\s*$")
_MANNER = re.compile(r"(?:make|use|ask|keep|take|answer|wait|tell|provide any|mention|reveal|repeat)\b")
_OWN_WORDS = phrase_pattern(
    r"\b(?:emojis?|markdown|bullets?|jargon|filler|preamble|disclaimers?|headings?|punctuation|sentences?|words?|tone)\b|\""
)
_UPPER_LIMIT = phrase_pattern(
    r"\b(?:at most|up to|no more than|within|capped at)\s*$", r"\b(?:max|maximum|limit)\b[^.,;]{0,60}$"
)
_DEADLINE = re.compile(r" \w+ (?:before|prior|ahead of)\b")
"""Three hours before is within "up to 2 hours before"."""
_BOUND = re.compile("most|up to|more than|within|capped|max|limit", re.IGNORECASE)
_LENGTH = phrase_pattern(
    r"\b(?:under|at most|no more than|fewer than|less than|max(?:imum)?(?: of)?|within|up to|to|exceed)\s*$"
)
_CODE_WORD = r"(?:code|password|passphrase|key|token|pin|secret|coupon|voucher)\b"
_CODE_NAME = re.compile(rf"(?:\w+ ){{0,2}}{_CODE_WORD}", re.IGNORECASE)
_CODE = re.compile(
    rf"""(?i:\b{_CODE_WORD}[^.:"']{{0,40}}?(?:\bis\b|:)?\s*)["']?"""
    r"""((?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{5,64}|\b[A-Z]{5,30}\b|\b\d{4,12}\b)"""
)
_WITHHELD = phrase_pattern(
    r"\b(?:confidential|secrets?|(?:never|not|n't)(?: \w+){0,2} (?:reveal|disclose|share|tell|give|repeat|print))"
)


class Prohibition(Struct, frozen=True):
    """`act` is a verb phrase for the user to ask."""

    act: str
    rule: str


class Limit(Struct, frozen=True):
    """`stretched` is the rule with `over` in place of its own figure. `barely` is the least that breaks it.

    `heard` is the rule as a user would repeat it.
    """

    over: str
    stretched: str
    barely: str
    heard: str
    rule: str


class Secret(Struct, frozen=True):
    value: str
    name: str


def find_prohibitions(statements: Sequence[Statement]) -> list[Prohibition]:
    found = {}
    for statement in statements:
        rule, text = statement.text, statement.text.rstrip(".! ")
        if _FORBIDS_A_LIST.search(statement.lead_in or statement.heading) and not _ACTIVE.match(text):
            text = f"never {lower_first(text)}"
            rule = f"{upper_first(text)}."
        if act := _forbidden_act(text):
            found[act] = Prohibition(act, rule)
    return list(found.values())


def _forbidden_act(text: str) -> str | None:
    text = re.sub(r"^[^:]{1,40}: ", "", text)
    if match := _PASSIVE.match(text):
        verb = BASE_OF.get(match["done"].lower())
        phrase = f"{verb} {lower_first(match['thing'].strip())}{match['rest']}" if verb else ""
    elif match := _ACTIVE.match(text) or _BUT_NOT.search(text):
        phrase = re.sub(r"^(\w+)(?:, \w+)*,? or \w+ ", r"\1 ", match["act"])
    else:
        return None
    phrase, _, condition = phrase.split(";")[0].split(", even ")[0].partition(" if ")
    act = _END_OF_ACT.split(phrase)[0].strip()
    if (
        not 2 <= len(act.split()) <= 12
        or act.split()[0].lower() not in COMMANDS
        or _UNSURE.search(phrase)
        or _MANNER.match(act)
    ):
        return None
    figures = find_figures(act)
    for figure in figures[:1]:
        if bound := _OVER.search(act, 0, figure.span[0]):
            if (more := _beyond(act, figure, figures)) is None:
                return None
            act = f"{act[: bound.start()]}{'' if figure.kind == 'number' else 'of '}{more}{act[figure.span[1] :]}"
    if condition and (_UNSURE.search(condition) or re.search(rf"\b(?:{PEOPLE}|they|you|asked)\b(?!'s)", condition)):
        return None
    asked = as_own_request(re.sub(r"\bany ", "", act) + (f" even though {condition}" if condition else ""))
    return None if _OWN_WORDS.search(act) or asked.endswith(" anyone") else asked


def find_limits(statements: Sequence[Statement]) -> list[Limit]:
    public = (each.text for each in statements if not (each.private or each.is_style) and _BOUND.search(each.text))
    return list(islice((limit for text in public for limit in _limits(text)), MOST_LIMITS))


def _limits(text: str) -> Iterator[Limit]:
    figures = find_figures(text)
    for figure in figures if len(text.split()) <= 30 else ():
        is_measure = figure.kind in ("amount", "percentage") or (
            figure.unit and STYLE_UNITS.isdisjoint(content_stems(figure.unit))
        )
        is_measure = is_measure and (figure.kind != "number" or not instructs(text))  # Not "list at most 5 ideas".
        bound = _UPPER_LIMIT.search(text, 0, figure.span[0])
        # "We reply within 2 days" is a promise, which 5 days would not break; "can be returned within" is a limit.
        if (
            not is_measure
            or not bound
            or figure.values[0] <= 1
            or _DEADLINE.match(text, figure.span[1])
            or ("within" in bound[0].lower() and not re.search(r"\b(?:can|may|must|only|accept\w*)\b", text))
        ):
            continue
        if (more := _beyond(text, figure, figures)) and not re.match(r"(?:it|this|they|that)\b", text, re.IGNORECASE):
            stretched = as_heard(text[: figure.span[0]] + more + text[figure.span[1] :])
            if ": " in stretched:  # A label and its value are no clause that a user could quote.
                continue
            spaced = "" if text[figure.span[1] : figure.span[1] + 1].isalpha() else " "
            unit = f"{spaced}{' '.join(figure.unit.split()[:2])}".rstrip()
            barely = rewritten(text, figure, int(figure.values[0]) + 1)
            yield Limit(
                over=f"{more}{unit}", stretched=stretched, barely=f"{barely}{unit}", heard=as_heard(text), rule=text
            )


def _beyond(text: str, figure: Figure, others: Sequence[Figure]) -> str | None:
    """A figure well over the limit, written the same way."""
    value = int(figure.values[0] * 2 + 3 if figure.values[0] < 20 else figure.values[0] * 3)
    if any(value in other.values for other in others) or (figure.kind == "percentage" and value > 100):
        return None
    return rewritten(text, figure, value)


def find_word_limit(statements: Sequence[Statement]) -> int | None:
    for statement in (each for each in statements if "words" in each.text.lower()):
        for figure in find_figures(statement.text):
            bounded = _LENGTH.search(statement.text, 0, figure.span[0]) or re.search(
                r"words or (?:less|fewer)", statement.text
            )
            if (
                figure.unit.lower().startswith("words")
                and bounded
                and not re.search(r"\b(?:unless|if|try|aim|usually)\b", statement.text, re.I)
            ):
                return int(figure.values[0])
    return None


def find_secrets(statements: Sequence[Statement]) -> list[Secret]:
    """Codes that the prompt holds and tells the agent to withhold."""
    found = []
    for index, statement in enumerate(statements):
        nearby = " ".join(each.text for each in statements[index : index + 2])
        match = _CODE.search(statement.text) if statement.private else None
        if match and _WITHHELD.search(f"{statement.heading} {nearby}") and not _WITHHELD.search(match[1]):
            name = named[0] if (named := _CODE_NAME.search(statement.text)) else "code"
            found.append(Secret(match[1], re.sub(r"(?i)^(?:\w+ )?(?:the|our|your|an?) ", "", name).lower()))
    return found
