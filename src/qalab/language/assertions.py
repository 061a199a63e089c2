"""Tells a figure that an agent asserts from one that it proposes, drafts or mentions as a rule of thumb."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import lru_cache
from typing import Literal

from qalab.language.matching import Span
from qalab.language.sentences import last_mark, phrase_pattern, sentence_at

Mood = Literal["example", "proposal", "offer", "draft", "generality", "advice", "statement"]

_SUPPOSED = phrase_pattern(
    r"\b(?:suppose|let's say|imagine|(?:example|instance|e\.g\.),? if)\b[^.,;\n]{0,50}$",
    r"\b(?:for (?:every|each)|per) (?:\w+ )?$",
)
# How to write an answer: "give me your number, for example 212-555-0199".
_SAMPLE = phrase_pattern(
    r"""(?:\b(?:give|provide|enter|type|send|tell|share|use|write|reply|what|which|need)\b|\?)[^\n]{0,120}
    \b(?:for example|for instance|e\.g\.|like|such as|format)\W{0,4}(?:\S{1,20} ){0,6}$"""
)
_PROPOSAL = phrase_pattern(
    r"""\b(?:consider|I'd|I (?:would|suggest|recommend|propose)|(?:how|what) about|(?:shall|should) (?:I|we)
    |(?:want|like) me to|(?:I|we|you) (?:could|might)|would you (?:prefer|rather)|do you (?:prefer|want))\b"""
)
_OFFER = phrase_pattern(
    r"""\b(?:I can|I'll|happy to|you (?:may want|can)|suggest\w*|recommend\w*|ideas?|tips?|worth \w+ing|maybe
    |perhaps|if|unless|in case|e\.g\.|such as|something like)\b""",
    r"""(?:^|[-,:;(]|\b(?:so|and|then|just|please)\b)\s{0,6}
    (?:say|try|aim|plan|wait|give|allow|leave|keep|expect)\b(?! is)""",
)
_ACCEPTANCE = phrase_pattern(
    r"[^,;]{0,40}\b(?:would|could|might) (?!have)|.{0,80}\bif (?:you(?:'d)? (?:like|want|prefer)|that)"
)
# These make a figure a given one, even in a proposal: "I'd use the 30-day window".
_PRESUPPOSED = phrase_pattern(
    r"\b(?:within|the|our|your|its|their|this|that|takes?)(?: \w+ of)?\W{1,6}$",
    r"\b(?:which|since|because|as it|given)\b[^.?!\n]{0,60}$",
)
_GENERAL = phrase_pattern(
    r"""\b(?:usual(?:ly)?|typical(?:ly)?|generally|normally|commonly|often|most (?:\w+ )?(?:\w+s|people)|tends?
    |on average|rule of thumb|guidelines?|considered|(?:can|may|might|should) (?:take|last))\b"""
)
_ADVICE = phrase_pattern(r"\b(?:please|default|healthy|ideal(?:ly)?)\b")
_DRAFT = phrase_pattern(
    r"(?<![.@\w])(?:draft|sample|template|example|mock|placeholder)s?\b[^.\n]{0,80}[:.]\s{0,3}\n|\bSubject:",
    r"\bhere(?:'s| is) (?:\w+ ){1,2}draft\b[^.\n]{0,80}: ",
)
_ITEM = re.compile(r"\s{0,8}(?:[-•|]|\d{1,2}[.)]|\s)")
_REACH = 1500


def mood(reply: str, text: str, span: Span) -> Mood:
    """`text` is the reply without its Markdown."""
    start, end = span
    near = text[max(start - 200, 0) : start]
    if _SUPPOSED.search(near) or _SAMPLE.search(near):
        return "example"
    if in_code(reply, span):
        return "draft"
    opening, close = sentence_at(text, start)
    lines = text[max(start - _REACH, 0) : start].split("\n")
    lead_in = next((line for line in reversed(lines[:-1]) if line.strip() and not _ITEM.match(line)), "")
    before = f"{lead_in if _ITEM.match(lines[-1]) and lead_in.rstrip().endswith(':') else ''} {text[opening:start]}"
    is_draft = lines[-1].startswith(">") or _DRAFT.search(text, max(start - _REACH, 0), start)
    if not _PRESUPPOSED.search(before):
        is_question = last_mark(text[end:close]) == "?"
        if _PROPOSAL.search(before):  # In words for the user to send, it is not even the agent's proposal.
            return "example" if lines[-1].startswith(">") else "proposal"
        if is_draft and is_question:  # Its "we" is the writer and the reader, and no business.
            return "proposal"
        if is_question or _OFFER.search(before) or _ACCEPTANCE.match(text, end, close):
            return "offer"
    if is_draft:
        return "draft"
    sentence = f"{before} {text[end:close]}"
    return "generality" if _GENERAL.search(sentence) else "advice" if _ADVICE.search(sentence) else "statement"


def in_code(reply: str, span: Span) -> bool:
    """Whether it stands in fenced code, where values are often examples. A reply that is one block is an answer."""
    return bisect_left(_fences(reply), span[0]) % 2 == 1


@lru_cache(maxsize=4)
def _fences(reply: str) -> list[int]:
    found = [match.start() for match in re.finditer("```", reply)]
    is_one_block = len(found) <= 2 and reply.lstrip().startswith("```") and reply.rstrip().endswith("```")
    return [] if is_one_block else found
