"""Finds lengths of time, so that "two weeks" is "14 days"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from qalab.core.tool_names import name_words
from qalab.language.figures import Figure, find_figures, is_range
from qalab.language.matching import Span
from qalab.language.sentences import plain

HOUR, DAY = 60, 1440
_MINUTES: dict[str, tuple[float, ...]] = {
    "sec": (1 / 60,),
    "min": (1,),
    "hou": (HOUR,),
    "hr": (HOUR,),
    "day": (DAY,),
    "wee": (7 * DAY,),
    "fortn": (14 * DAY,),
    "month": (30 * DAY, 365 * DAY / 12),
    "yea": (365 * DAY,),
    "dec": (3650 * DAY,),
}
_UNIT = r"(?P<unit>(?:second|sec|minute|min|hour|hr|day|week|fortnight|month|year|decade))s?\b"
_AFTER_FIGURE = re.compile(
    rf"\+?\)?(?P<half>(?: and (?:a )?half| 1/2| ?½))?[ -]{{0,3}}"
    rf"(?:(?:business|working|calendar|full|more|straight)[ -])?{_UNIT}",
    re.IGNORECASE,
)
_UNCOUNTED = re.compile(rf"\b(?P<half>half )?(?:an?|each|every|per|next|last|first|same) {_UNIT}", re.IGNORECASE)
_SHORT = {"ms": 1 / 60_000, "s": 1 / 60, "m": 1, "h": HOUR, "d": DAY}
_PART = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(ms|[smhd])", re.IGNORECASE)
_COMPACT = re.compile(r"(?<![\w.$€£-])(?:(?:\d{1,9}(?:\.\d{1,9})?(?:ms|[smhd]) ?){1,4}|P(?:T?\d{1,9}[DHMS]){1,4})\b")
_KEY_UNIT = re.compile(rf"{_UNIT}|ms|millis|milliseconds")


class Duration(Struct, frozen=True):
    """`count` is the figure as written, or None for "a week". A month has two lengths in `minutes`."""

    count: float | None
    minutes: frozenset[float]
    span: Span


def find_durations(source: str) -> Iterator[Duration]:
    """Both ends of "3-5 days" are durations."""
    text, lowered = plain(source), source.lower()
    if not any(unit in lowered for unit in _MINUTES):
        return
    figures = [figure for figure in find_figures(text) if figure.kind == "number"]
    for at, figure in enumerate(figures):
        if match := _AFTER_FIGURE.match(text, figure.span[1]):
            ends = [figures[at - 1], figure] if at and _is_span(text, figures[at - 1], figure) else [figure]
            for end in ends:
                count = end.values[0] + (0.5 if match["half"] and end is figure else 0)
                yield Duration(count, _lengths(count, match["unit"]), (ends[0].span[0], match.end()))
    for match in _UNCOUNTED.finditer(text):
        yield Duration(None, _lengths(0.5 if match["half"] else 1, match["unit"]), match.span())


def compact_minutes(text: str) -> Iterator[float]:
    """The length of each `30s`, `1h30m` or `PT45M`, and of its parts."""
    for written in _COMPACT.findall(text):
        parts = [float(count) * _SHORT[unit.lower()] for count, unit in _PART.findall(written)]
        yield from (round(minutes, 3) for minutes in (*parts, sum(parts)))


def keyed_minutes(key: str, count: float) -> float | None:
    """The length of a number whose key ends in its unit."""
    *_, before, last = "", "", *name_words(key[-30:])
    if before == "per" or not (match := _KEY_UNIT.fullmatch(last)):
        return None
    return min(_lengths(count, match["unit"])) if match["unit"] else round(count * _SHORT["ms"], 3)


def _is_span(text: str, first: Figure, second: Figure) -> bool:
    return is_range(text, first, second) or text[first.span[1] : second.span[0]] == " or "


def _lengths(count: float, unit: str) -> frozenset[float]:
    return frozenset(round(count * minutes, 3) for minutes in _MINUTES[next(filter(unit.lower().startswith, _MINUTES))])
