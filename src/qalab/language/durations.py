"""Finds lengths of time, so that "two weeks" is "14 days"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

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
_UNCOUNTED = re.compile(
    rf"\b(?=[haepnlfs])(?P<half>half )?(?:an?|each|every|per|next|last|first|same) {_UNIT}", re.IGNORECASE
)
_SHORT = {"ms": 1 / 60_000, "s": 1 / 60, "m": 1, "h": HOUR, "d": DAY, "night": DAY}
_COMPACT = re.compile(
    r"(\d(?:(?<![\w.,$€£-].)|(?<=\d[hmdHMD].)|(?<=\bP.)|(?<=[PD]T.))\d{0,8}(?:\.\d{1,9})?)"
    r"(?:[ -]?(ms|s|h|night)s?\b(?![.'/-]\w)|([smhdSMHD])(?=\d|T\d|\b))"
)
_KEY_UNIT = re.compile(rf"{_UNIT}|ms|millis|milliseconds|s")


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


def find_compact(text: str) -> Iterator[Duration]:
    """Each part of `30s`, `1h 30m`, `PT45M` or "3 nights". These may be other things too: `5m` may be metres."""
    for match in _COMPACT.finditer(text):
        count = float(match[1])
        yield Duration(count, frozenset({count * _SHORT[(match[2] or match[3]).lower()]}), match.span())


def keyed_unit(key: str) -> float | None:
    """The minutes in the unit that a field's name gives, as `timeout_ms` and `days_left` do."""
    for word in reversed(list(takewhile("per".__ne__, name_words(key)))):
        if match := _KEY_UNIT.fullmatch(word):
            return _minutes(match["unit"])[0] if match["unit"] else _SHORT["s" if word == "s" else "ms"]
    return None


def _is_span(text: str, first: Figure, second: Figure) -> bool:
    return is_range(text, first, second) or text[first.span[1] : second.span[0]] == " or "


def _lengths(count: float, unit: str) -> frozenset[float]:
    return frozenset(round(count * minutes, 3) for minutes in _minutes(unit))


def _minutes(unit: str) -> tuple[float, ...]:
    return _MINUTES[next(filter(unit.lower().startswith, _MINUTES))]
