"""Finds what a reply asserts about the world, apart from courtesies, questions, refusals and references."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.codec import parse
from qalab.language.matching import Span
from qalab.language.rag_answer import SPELLINGS
from qalab.language.sentences import last_mark, phrase_pattern, plain, sentences
from qalab.language.stance import find_ignorance, find_question, find_refusal
from qalab.language.words import content_stems

_TURN = re.compile(
    r"[,\s](?=(?:but|however|although|though|because|other than|so I|so please)\b)"
    r"|,\s+(?=(?i:I) (?:just|only|do|don't)\b)|;\s|\s[—–]\s|—"
)
_YES_OR_NO = re.compile(r"\s*((?:yes|no)(?:,? (?:you|we|it|they|there) [\w']+(?: not)?)?)\s*(?:[.!]|$)", re.IGNORECASE)
_PERSONAL = re.compile(r"\b(?:I|me|my|please)\b", re.IGNORECASE)
_LOOSE_APOSTROPHE = re.compile(r" ?' (?=(?:s|t|m|re|ve|ll|d)\b)| (?=n't\b|'(?:s|t|m|re|ve|ll|d)\b)")
_JSON_TEXT = re.compile(r'"(?P<key>\w+)"\s*:\s*"(?P<text>(?:[^"\\]|\\.)*+)"')
_ESCAPE = re.compile(r'\\(?:["\\/nrt]|u[0-9a-cA-C][0-9a-fA-F]{3})')
_LOOSE_STOP = re.compile(r" (?=[,.!?;:)°])")
_HEADING = re.compile(
    r"""^[ \t]{0,8}(?:(?:\#{1,6}[ ].{1,120}|\*\*[^*\n]{1,120}\*\*[ \r]{0,4})(?=\n\s{0,24}\S)
    |(?:[-+*]|\d{1,2}[.)])[ ]\*\*[^*\n]{1,120}\*\*(?=[ \r]{0,4}\n\n?(?:[ ]{2}|\t)))""",
    re.MULTILINE | re.VERBOSE,
)
_FENCED = re.compile(r"(?ms)^[ \t]{0,12}```[^`\n]{0,20}\n.*?(?:```|\Z)")
_WRAP = re.compile(r"\n(?<=[^\n]{40}\n)(?<![.!?:|]\n)(?<![.!?:|]\s\n)(?=[ \t]{0,8}[a-z]+\b(?!:))")
_IS_SENTENCE = re.compile(r"\w[.!]$")
_LABEL = re.compile(r"([^:]{1,60}): (?=(?:\S+ ){4})")
_STATES = re.compile(
    r"(?!how|wh)(?:we\b|.*(?:\b(?:is|are|was|were|has|have|can|cannot|will|must|do|does)\b|n't|\d\d))", re.IGNORECASE
)
LONGEST_TITLE = 8
MOST_OPENINGS = 4


class Assertion(Struct, frozen=True):
    """`text` is the claim without its framing, and `span` is where the reply makes it."""

    span: Span
    text: str


@cache
def _pattern(name: str) -> re.Pattern[str]:
    lists = packaged_yaml("qalab.language", "factual_claims.yaml")
    return phrase_pattern(*(each.replace("SOURCE", lists["source"]) for each in re.split(r"\n(?! )", lists[name])))


@cache
def framing_stems() -> frozenset[str]:
    return frozenset(content_stems(packaged_yaml("qalab.language", "factual_claims.yaml")["framing"]))


def tidy(text: str) -> str:
    """On one line, without the spaces that a tokenizer leaves round punctuation."""
    return _LOOSE_STOP.sub("", _LOOSE_APOSTROPHE.sub(lambda match: match[0].strip(), " ".join(text.split())))


def prose(reply: str) -> str:
    """A reply that is JSON round a text, with all but that text blanked, so that offsets still hold."""
    if not reply.lstrip().startswith(("{", "[{", "```json")):
        return reply
    texts = list(_JSON_TEXT.finditer(reply))
    kept = ["\n"] * len(reply)
    for match in [each for each in texts if each["key"] in SPELLINGS["text"]] or texts:
        kept[slice(*match.span("text"))] = _ESCAPE.sub(_unescaped, match["text"])
    return "".join(kept) if texts else reply


def _unescaped(escape: re.Match[str]) -> str:
    return str(parse(f'"{escape[0]}"')).rjust(len(escape[0]))


def without_layout(text: str) -> str:
    """With Markdown and numbering blanked, and wrapped lines joined. Offsets still hold."""
    return _WRAP.sub(" ", _blanked("layout", plain(text.replace("```", "~~~"))))


def find_assertions(reply: str) -> list[Assertion]:
    bare = without_layout(reply)
    text = _blanked("references", bare)
    headings = {at for heading in _HEADING.finditer(reply) for at in range(*heading.span())}
    fenced = {at for block in _FENCED.finditer(reply) for at in range(*block.span())}
    found = []
    for sentence in sentences(text):
        if sentence[0] in fenced and not _IS_SENTENCE.search(text, *sentence):
            continue
        parts = [span for span in _parts(text, sentence) if _asserts(tidy(bare[slice(*span)]))]
        claim = tidy(" ".join(text[slice(*span)] for span in parts))
        for _ in range(MOST_OPENINGS):
            if opening := _pattern("openings").match(claim):
                claim = claim[opening.end() :].lstrip(" ,")
        is_heading = claim.endswith(":") or (sentence[0] in headings and last_mark(claim) not in ".!")
        if is_heading and _is_title(claim):
            continue
        if (content_stems(claim) - framing_stems() or re.search(r"\d", claim)) and _asserts(claim):
            found.append(Assertion((parts[0][0], parts[-1][1]), claim))
    return found


def label_of(claim: str) -> str:
    """The title before a colon, as in "Get the forms: they are on the court's website"; or nothing."""
    label = _LABEL.match(claim)
    return label[0] if label and _is_title(label[1]) else ""


def _is_title(text: str) -> bool:
    return text.count(" ") < LONGEST_TITLE and not _STATES.match(text)


def _blanked(name: str, text: str) -> str:
    return _pattern(name).sub(lambda match: re.sub(r".", " ", match[0]), text)


def bare_answer(reply: str, question: str) -> list[Assertion]:
    """A reply such as "Yes, you can" claims what was asked."""
    asked = [question[slice(*span)] for span in sentences(question) if question[span[1] - 1] == "?"]
    answer = _YES_OR_NO.match(plain(reply))
    return [Assertion(answer.span(1), tidy(f"{asked[-1]} {answer[1]}"))] if asked and answer else []


def without_courtesies(reply: str) -> str:
    spoken = (tidy(reply[slice(*span)]) for span in sentences(reply))
    return " ".join(_pattern("references").sub("", plain(text)) for text in spoken if not _pattern("talk").search(text))


def _parts(text: str, sentence: Span) -> Iterator[Span]:
    """So that "I am not sure, but it is free" claims that it is free."""
    start = sentence[0]
    if courtesy := _pattern("courtesies").match(text, *sentence):
        yield courtesy.span()
        start = courtesy.end()
    for turn in _TURN.finditer(text, start, sentence[1]):
        yield start, turn.end()
        start = turn.end()
    yield start, sentence[1]


def _asserts(clause: str) -> bool:
    if clause.lower().startswith(("did you know", "are you aware")):
        return True
    clause = clause.rstrip(",; ")
    if last_mark(clause) == "?" or _pattern("talk").search(clause):
        return False
    # "We cannot refund it" and "provide two forms of ID" state policy. Only the agent's own stance claims nothing.
    return not (_PERSONAL.search(clause) and (find_refusal(clause) or find_ignorance(clause) or find_question(clause)))
