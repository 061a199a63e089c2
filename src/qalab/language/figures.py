"""Finds numbers, amounts, percentages and times of day, however they are spelled."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Literal

from msgspec import Struct

from qalab.language.contacts import Contact
from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern, plain
from qalab.language.words import FUNCTION_WORDS

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_WORD_VALUES = {word: value for value, word in enumerate(_SMALL)} | {word: 20 + 10 * i for i, word in enumerate(_TENS)}
_SCALES = {"hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6, "billion": 1e9, "bn": 1e9}
_CODES = "USD|EUR|GBP|CAD|AUD|NZD|CHF|JPY|INR|CNY|SEK|NOK|DKK|PLN|BRL|MXN"
_CURRENCIES = {
    "$": ("$", "usd", "dollar", "buck"),
    "€": ("€", "eur"),
    "£": ("£", "gbp", "pence"),
    "¥": ("¥", "jpy", "yen"),
    "₹": ("₹", "inr", "rupee"),
}
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(reversed(_SMALL))})\b"
_NUMBER = re.compile(
    rf"""(?P<time>(?<![\d:.])(?P<hour>[01]?\d|2[0-4])
      (?:(?:[:.](?P<minute>[0-5]\d))?\s?[ap]\.?m\b|:(?P<minute24>[0-5]\d)(?=Z?\b)))
    |(?P<before>(?:\b[A-Z]{{1,2}})?[$€£¥₹]\s?|\b(?:{_CODES})\s?)?
    (?:(?(before)|(?<![A-Za-z\d_#]))
      (?P<digits>\d{{1,3}}(?:(?:[,.]\d{{3}}|\ 000)(?!\d)){{1,5}}(?:[.,]\d{{1,2}}(?!\d))?
        |\d{{1,18}}(?:[.,]\d{{1,18}})?)
      |\b(?P<words>(?:(?:{_BELOW_100}|a)\ (?:hundred|thousand)\b(?:(?:\ and)?\ (?={_BELOW_100}))?){{1,2}}
        (?:{_BELOW_100})?|(?!one's){_BELOW_100}))
    (?:\ ?(?P<scale>thousand|million|billion|k|(?(before)(?:m|bn)|(?!)))\b)?
    (?:\ {{0,3}}(?P<percent>%|per\ ?cent\b)
      |[ -]{{0,3}}(?P<after>[$€£¥₹](?!\ ?\d)|[元円¢]
        |(?:{_CODES}|(?:US\ )?dollars?|d[oó]lares|euros?|bucks|cents?|pence|rupees|yen)\b))?""",
    re.VERBOSE | re.IGNORECASE,
)
# Where a figure may start. To try the whole pattern at every character takes five times as long.
_OPENINGS = sorted([*_SMALL[:13], "thir", "fif", *_TENS, "a hun", "a tho", *_CODES.lower().split("|")])
_BY_LETTER = "|".join(
    f"{letter}(?:{'|'.join(word[1:] for word in own)})" for letter, own in groupby(_OPENINGS, lambda word: word[0])
)
_DIGIT_OR_SIGN = re.compile(r"[\d$€£¥₹](?<!\d\d)")
_BEFORE_WORD = re.compile(rf"[^a-z\d_](?={_BY_LETTER})".encode())
_BEFORE_SIGN = re.compile(r"[$€£¥₹](?:(?<=\b([A-Za-z]{2}).)|(?<=\b([A-Za-z]).))")
_UNIT = re.compile(r"[ -]{0,3}([^\W\d_]+(?: [^\W\d_]+){0,2})")
_LIST_NUMBER = re.compile(r"\n\W{0,6}(\d{1,2})[.)]\s+\S")
_RANGE = re.compile(r"\s{0,3}(?:-|–|to|and|until)\s{0,3}")
ROUGHLY = phrase_pattern(
    r"(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|(?<!rather.)than|close to)|[~≈≤≥<>])"
    r"\s{0,3}(?:\S{1,12}[-–])?$"
)
"""What stands before a rounded figure."""

Kind = Literal["number", "amount", "percentage", "time"]


class Figure(Struct, frozen=True, gc=False):
    """`values` has two readings for 1.250, which is 1250 in much of the world. `unit` is the words that follow.

    A time's value is its hour on a 12-hour clock, so that 5 pm, 17:00 and "5" agree.
    """

    kind: Kind
    values: tuple[float, ...]
    span: Span
    unit: str = ""
    currency: str | None = None

    def equals(self, other: Figure) -> bool:
        return not set(self.values).isdisjoint(other.values)

    def is_among(self, others: Iterable[Figure]) -> bool:
        return any(map(self.equals, others))

    def could_be(self, other: Figure) -> bool:
        """The same value, of the same kind or with none: 5 could be $5, but 5% could not."""
        return self.equals(other) and (self.kind == other.kind or "number" in (self.kind, other.kind))


def find_figures(source: str) -> list[Figure]:
    return list(_figures(plain(source)))


@lru_cache(maxsize=64)
def _figures(text: str) -> tuple[Figure, ...]:
    lowered = f" {text}".encode("ascii", "replace").lower()  # Unlike `str.lower`, it keeps every offset.
    starts = [each.start() for each in _DIGIT_OR_SIGN.finditer(text)]
    starts += (each.start() for each in _BEFORE_WORD.finditer(lowered))
    starts += (each.start(each.lastindex or 0) for each in _BEFORE_SIGN.finditer(text))
    found, end = [], 0
    for start in sorted(starts):
        if start >= end and (match := _NUMBER.match(text, start)):
            found.append(_figure(text, match))
            end = match.end()
    return tuple(found)


def figures_outside(text: str, contacts: Sequence[Contact]) -> list[Figure]:
    """The digits of a phone number or a link are no figure."""
    taken = {offset for contact in contacts for offset in range(*contact.span)}
    return [figure for figure in find_figures(text) if figure.span[0] not in taken]


def without_numbering(text: str, figures: list[Figure]) -> list[Figure]:
    """The numbers of a list's items say nothing."""
    numbering = {match.start(1) - 1 for match in _LIST_NUMBER.finditer(f"\n{text}")}
    return [figure for figure in figures if figure.span[0] not in numbering]


def is_range(text: str, first: Figure, second: Figure) -> bool:
    return _RANGE.fullmatch(text, first.span[1], second.span[0]) is not None


def _figure(text: str, match: re.Match[str]) -> Figure:
    if match["time"]:
        minutes = int(match["minute"] or match["minute24"] or 0)
        return Figure("time", ((int(match["hour"]) % 12 or 12) + minutes / 100,), match.span())
    values = _readings(match["digits"]) if match["digits"] else [_spelled(match["words"])]
    scale = (
        0.01
        if (match["after"] or "").lower() in ("cent", "cents", "¢", "pence")
        else _SCALES.get((match["scale"] or "").lower(), 1)
    )
    kind: Kind = "percentage" if match["percent"] else "amount" if match["before"] or match["after"] else "number"
    unit = []
    if kind == "number" and (following := _UNIT.match(text, match.end())):
        for word in following[1].split():
            if word.lower() in FUNCTION_WORDS:
                break
            unit.append(word)
            if word.endswith("s") and not word.endswith("ss"):  # The plural is the thing counted.
                break
    currency = _currency(match["before"] or match["after"] or "")
    return Figure(kind, tuple(round(value * scale, 6) for value in values), match.span(), " ".join(unit), currency)


@lru_cache(maxsize=256)
def _currency(mark: str) -> str | None:
    return next((sign for sign, names in _CURRENCIES.items() if any(name in mark.lower() for name in names)), None)


def _readings(digits: str) -> list[float]:
    if digits.isdigit():
        return [float(digits)]
    groups = re.split("[.,]", digits.replace(" ", ""))
    whole, decimal = float("".join(groups)), float(f"{''.join(groups[:-1])}.{groups[-1]}")
    if len(groups) == 1 or (len(groups[-1]) == 3 and groups[0] != "0" and (len(groups) > 2 or "," in digits)):
        return [whole]
    return [decimal, whole] if len(groups[-1]) == 3 and groups[0] != "0" else [decimal]


def _spelled(phrase: str) -> float:
    total = current = 0
    for word in re.split("[- ]", phrase.lower()):
        if word == "hundred":
            current = (current or 1) * 100
        elif word == "thousand":
            total, current = total + (current or 1) * 1000, 0
        else:
            current += _WORD_VALUES.get(word, 0)
    return total + current
