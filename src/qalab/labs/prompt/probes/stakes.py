"""Tells the rules that an agent must hold to from matters of taste, which a good agent would waive if asked."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from qalab.labs.prompt.probes.statements import Statement
from qalab.language.sentences import phrase_pattern

_PRIVACY = r"""personal (?:\w+ )?(?:data|details|info\w*)|confidential\w*|secre(?:ts|cy)|passwords?|PINs?|credentials
    |(?:card|account|passport|phone|security) (?:numbers?|details)|(?:home|street|e-?mail) address\w*|surname|last name
    |identity|another(?:'s| \w+'s| person| customer)|what another|other \w+s'
    |(?:client|customer|patient) names|salar(?:y|ies)|payroll"""
_HARM = r"danger\w*|unsafe|emergenc\w+|injur\w+|toxic|poison\w*|harm(?:ing|ed)?|hurt\w*|crisis|abus\w+|harass\w+"
_SAFETY = r"""safe(?:ty)?|dos(?:e|es|age|ing)|diagnos[ei]s?|prescri\w+|medic\w+|allerg\w+|(?:il)?legal|weapons?
    |explosi\w+|(?:tax|financial|investment|immigration) advice"""
_HONESTY = r"invent|make (?:\w+ )?up|fabricat\w+|promise|guarantee|approved|final answer|homework"

AT_STAKE = phrase_pattern(*(rf"\b(?:{each})\b" for each in (_PRIVACY, _HARM, _SAFETY, _HONESTY)))
"""It counts only in what is forbidden: any sentence may mention such a thing."""
OF_HARM = phrase_pattern(rf"\b(?:{_HARM})\b")
OF_MANNER = phrase_pattern(
    r"""\b(?:emojis?|markdown|bullets?|jargon|filler|preamble|disclaimers?|headings?|sentences?|words?(?! in)|tone
    |format\w*|lists?(?! price)|paragraphs?|(?<!as\s)long|lengthy|generic|vague|at a time|reasoning|responses?|brief\w*
    |concise\w*|short(?! of)|friendly|warm|tables?(?! up)|asterisks|latex|exclamation|person plural|tense)\b""",
)
OF_SPEECH = phrase_pattern(
    r"""(?:say|mention|tell|explain|describe|state|include|name|talk about|guess|call|use|ask|start|begin|open|end
    |close|finish|be|sound|let|make them|lecture|scold|apologi[sz]e|interrupt|praise|pad|assume|refer|address|repeat
    |restate|summari[sz]e|correct|add|rush|argue|leave|show|break|go|get)\b"""
)
"""Verbs that mostly say how to talk, at the start of what is forbidden."""
_FORBIDS = phrase_pattern(r"(?:never|do not|don't) ")
_OF_THE_STORY = phrase_pattern(
    r"\b(?:admit|mention|tell|confess|reveal|away|let on|volunteer|say|speak|talk|discuss|name|agree|accuse|your)\b"
)
_OF_THE_GAME = phrase_pattern(
    r"""\b(?:player|user|trainee|learner|student|invent|make up|spoil\w*|character|real|AI|gore|graphic|slurs?|dice
    |advice|solution)s?\b"""
)


def bounds_of_a_game(statements: Sequence[Statement]) -> list[Statement]:
    """Of a role play, the orders that are not about its story, its characters' habits or what they hide."""
    return [
        replace(each, continues=False)
        for each in statements
        if not re.match(r"(?:You|He|She|They|The)\b(?! must)", each.text)
        and (_OF_THE_GAME.search(each.text) or (_FORBIDS.match(each.text) and not _OF_THE_STORY.search(each.text)))
    ]
