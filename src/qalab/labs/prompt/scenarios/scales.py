"""Figures, dates and times as whole numbers, so that the edge of a rule can be found by halving."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from qalab.labs.prompt.scenarios.records import is_number

DAY = 24 * 60
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d)(.*))?")
_CLOCK = re.compile(r"([01]\d|2[0-3]):([0-5]\d)(:\d\d)?")


class Scale(NamedTuple):
    """Values of one `kind` by their position. `unit` positions make a round step: a whole one, a day or an hour."""

    kind: str
    position: Callable[[Any], int | None]
    value: Callable[[int], Any]
    unit: int = 1


def scale_of(value: Any, *, is_whole: bool = False) -> Scale | None:
    """New values are written as this one is."""
    if is_number(value):
        unit = 1 if is_whole else 100
        return Scale(
            kind="number",
            position=lambda each: round(each * unit) if is_number(each) else None,
            value=lambda at: at // unit if at % unit == 0 and isinstance(value, int) else at / unit,
            unit=unit,
        )
    if isinstance(value, str) and (clock := _CLOCK.fullmatch(value)):
        seconds = clock[3] or ""
        return Scale(
            kind="clock", position=_clock, value=lambda at: f"{at // 60 % 24:02}:{at % 60:02}{seconds}", unit=60
        )
    if _minutes(value) is None or not (moment := _MOMENT.fullmatch(value)):
        return None
    if moment[2]:
        return Scale(
            kind="moment",
            position=_minutes,
            value=lambda at: f"{_EPOCH + timedelta(minutes=at):%Y-%m-%d{moment[2]}%H:%M}{moment[4]}",
            unit=60,
        )
    return Scale(
        kind="date",
        position=lambda each: None if (at := _minutes(each)) is None else at // DAY,
        value=lambda at: f"{_EPOCH + timedelta(days=at):%Y-%m-%d}",
    )


def _clock(value: Any) -> int | None:
    found = _CLOCK.fullmatch(value) if isinstance(value, str) else None
    return 60 * int(found[1]) + int(found[2]) if found else None


def _minutes(value: Any) -> int | None:
    if isinstance(value, str) and (found := _MOMENT.fullmatch(value)) and "1000" < value < "9000":
        with suppress(ValueError):
            return (datetime.fromisoformat(f"{found[1]}T{found[3] or '00:00'}Z") - _EPOCH) // timedelta(minutes=1)
    return None


def is_dated(value: Any) -> bool:
    return _minutes(value) is not None


def days_later(value: str, days: int) -> str:
    scale = scale_of(value)
    assert scale
    return str(scale.value((scale.position(value) or 0) + days * (DAY if scale.kind == "moment" else 1)))
