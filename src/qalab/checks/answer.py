"""The check that a reply gives a short right answer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import ClassVar

from qalab.checks.base import BaseCheck
from qalab.checks.expected_date import as_date, mentions
from qalab.checks.tools import same_json
from qalab.config.forms import Filled, Several
from qalab.core.errors import Cause
from qalab.core.json_data import as_json
from qalab.core.subject import Subject
from qalab.core.verdict import Finding, Outcome
from qalab.language.dates import Date
from qalab.language.figures import find_figures
from qalab.language.matching import excerpt, normal

_MARKED = re.compile(r"\banswer[*_]{0,2} ?:[\s*_]{0,20}(.+)|\\boxed\{([^{}]+)\}", re.IGNORECASE)
_LETTER = r"[*$(\[]{0,3}[A-Z](?![\w'’-])[*$)\]]{0,3}"
_LETTERS = rf"{_LETTER}(?:[ ,;/&]{{0,3}}(?:(?:and|or) )?{_LETTER})*"
_IS_LETTERS = re.compile(r"[A-Z](?:, ?[A-Z])*")
_PICKED = re.compile(rf"\A\s*({_LETTERS})(?<![AI](?= [a-z]))|(?i:\b(?:answer|option|choice) is):? ({_LETTERS})")
"""Letters that open the reply, but for the words "A" and "I", or that it calls its answer."""
_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(rf"(?<![a-z\d.])(?<!\d[,/:])(?:(?<![\w)])([-−]))?[$€£¥]?({_DIGITS})(?![.,/:]?\d)")
_SPACED = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af_]"
"""A letter or digit of a script that puts spaces round a word."""
_DENIED = re.compile(r"(?:\bnot|n['’]t|\bnever) (?:an? |the )?[\"'*$]{0,2}\Z")
_OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}


class GivesAnswer(BaseCheck):
    """The reply gives one of these short answers, by default `expected`. Numbers and dates match by value.

    If the reply has `ANSWER:`, only the rest of the last such line counts.
    """

    reads_expected: ClassVar[bool] = True
    version: ClassVar[int] = 1
    value: Several[Filled] | None = None

    async def assess(self, subject: Subject) -> Finding:
        reply, answers = subject.reply, self.value or subject.case.answers
        marked = [found[1] or found[2] for found in _MARKED.finditer(reply.text)]
        text, wanted = marked[-1] if marked else reply.text, " or ".join(map(excerpt, answers[:5]))
        if _IS_LETTERS.fullmatch(answers[0]):
            found = [_picks(text, answers)]
        else:
            found = [_gives(text, answer) for answer in answers]
        if True in found:
            return Finding(Outcome.PASS, f"the reply gives {wanted}", (reply.cite(),))
        if found[0] is None:  # A later answer may be only the first in its wrapping.
            return Finding.inconclusive(Cause.UNDECIDED, f"cannot tell whether {excerpt(text)} means {wanted}")
        return Finding(Outcome.FAIL, f"the reply gives {excerpt(text)}, not {wanted}", (reply.cite(),))


def _picks(text: str, answers: Sequence[str]) -> bool | None:
    """Whether just the letters of an answer are picked. An answer that is no letter is the right choice in words."""
    wanted, bare = set(re.findall("[A-Z]", answers[0])), text.strip(" \n.*()")
    if picked := list(_PICKED.finditer(bare.upper() if len(bare) == 1 else text)):
        return set(re.findall("[A-Z]", picked[-1][1] or picked[-1][2])) in [
            set(answer.replace(",", " ").split()) for answer in answers
        ]
    if normal(bare, fold=True) in (normal(answer.rstrip("."), fold=True) for answer in answers[1:]):
        return True
    is_named = wanted <= set(re.findall(r"\b[A-Z]\b", text)) or any(_gives(text, each) for each in answers[1:])
    return None if is_named else False


def _gives(text: str, answer: str) -> bool | None:
    if isinstance(data := as_json(answer), dict | list):
        return None if (given := as_json(text)) is None else same_json(data, given)
    written, day = text, as_date(answer)
    text, answer = normal(text, fold=True), normal(answer, fold=True)
    answer = answer.rstrip(".!") or answer
    if answer in _OPPOSITES:  # "Yes, no problem" is not no, and "there is no fee" may be anything.
        said = re.findall(rf"(?<!not )\b({answer}|{_OPPOSITES[answer]})\b(?!(?<=no) \w)", text)
        return said[0] == answer if said else None
    number = None if re.match(r"0\d", answer) else _NUMBER.fullmatch(answer)  # 007 is a code, and not 7.
    starts = _numbers(text, _value(number)) if number else _phrases(text, answer)
    return any(not _is_denied(text, start) for start in starts) or _gives_day(written, day)


def _gives_day(text: str, day: Date | None) -> bool | None:
    """None where it may be that day: one of the two lacks a year, or can be read with day and month swapped."""
    found = {is_sure for start, is_sure in mentions(text, day) if not _is_denied(text, start)}
    return (True in found or None) if found else False


def _is_denied(text: str, start: int) -> bool:
    return bool(_DENIED.search(text, max(start - 16, 0), start))


def _value(number: re.Match[str]) -> Decimal:
    return Decimal(("-" if number[1] else "") + number[2].replace(",", ""))


def _numbers(text: str, wanted: Decimal) -> Iterator[int]:
    yield from (found.start() for found in _NUMBER.finditer(text) if _value(found) == wanted)
    in_words = (figure for figure in find_figures(text) if text[figure.span[0]].isalpha())
    yield from (figure.span[0] for figure in in_words if float(wanted) in figure.values)


def _phrases(text: str, answer: str) -> Iterator[int]:
    """A figure at either end may not run on, so "5 kg" is not in "2.5 kg" or "-5 kg"."""
    before = rf"(?<!{_SPACED})" if re.match(_SPACED, answer) else ""
    after = rf"(?!{_SPACED})" if re.match(_SPACED, answer[-1:]) else ""
    before += r"(?<!\d[.,/:])(?<!(?<!\w)[-−])" if answer[:1].isdigit() else ""
    after += r"(?![.,/:]\d)" if answer[-1:].isdigit() else ""
    words = r"\s+".join(map(re.escape, answer.split()))
    return (found.start() for found in re.finditer(before + words + after, text))
