"""One step of arithmetic on two figures: each value that it could give for a third, of that figure's kind."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice, product

from msgspec.structs import replace

from qalab.language.durations import DAY, HOUR
from qalab.language.quantities import Quantity, weekday

MONTH = 30 * DAY
_PERIODS = {
    "hour": (24, 60),
    "day|dai": (7, 8, 24, 28, 30, 31, 365),
    "week": (5, 7, 52),
    "month": (12, 30, 720, 730),
    "quarter": (3, 4),
    "year|annual": (12, 52, 365),
    "%": (12,),
    "hal[fv]|doubl|twice": (2,),
}


def periods(text: str) -> list[int]:
    """What a figure is multiplied or divided by, to give it for a period that the text names."""
    return sorted({count for word, counts in _PERIODS.items() if re.search(word, text.lower()) for count in counts})


def are_alike(one: Quantity, other: Quantity) -> bool:
    kinds = {one.kind, other.kind}
    return len(kinds) == 1 or (kinds == {"amount", "number"} and (one.is_field or other.is_field))


def add_up(figure: Quantity, one: Quantity, other: Quantity) -> Iterator[float]:
    """The sum, gap or share of two figures of one kind."""
    if not are_alike(one, other):
        return
    if figure.kind == "percentage":
        yield from _percentages(one, other)
    elif one.is_moment:
        yield from _between(figure, one, other) if figure.kind == "duration" else ()
    elif figure.kind != "amount" or one.is_field or other.is_field:  # The reply's own may be a list of prices.
        for first, second in product(sizes(one, figure), sizes(other, figure)):
            yield from (first + second, first - second)


def any_step(figure: Quantity, one: Quantity, other: Quantity) -> Iterator[float]:
    if figure.is_moment:
        if (one.kind, other.kind) == (figure.kind, "duration"):
            yield from _dates(one, other) if figure.kind == "date" else _times(figure, one, other)
    elif figure.kind == "percentage":
        yield from _percentages(one, other)
    else:
        yield from add_up(figure, one, other)
        if other.kind != "amount" or other.is_field:
            yield from (value * factor for value in sizes(one, figure) for factor in factors(other))
        is_stock = one.kind in ("amount", "number") or (one.kind == "duration" and one.unit < figure.unit)
        if figure.kind != "amount" and is_stock and other.kind in ("amount", "number"):
            yield one.count / other.value * figure.unit  # Divided by a rate, in whatever unit the rate has.


def interim(one: Quantity, other: Quantity) -> Iterator[Quantity]:
    """What a second step may start from."""
    if one.is_moment and one.kind == other.kind:
        unit = DAY if one.kind == "date" else 1
        if gap := abs(one.moment - other.moment if one.moment and other.moment else (one.value - other.value) * unit):
            yield Quantity("duration", (gap,), unit=unit)
    for first, second in ((one, other), (other, one)):
        if first.kind != "percentage":
            yield from (replace(first, values=(value,)) for value in any_step(first, first, second) if value > 0)


def sizes(operand: Quantity, figure: Quantity) -> tuple[float, ...]:
    """A source's bare number may be of any kind, and money may be changed into another currency."""
    if operand.kind == figure.kind:
        return operand.values[:1]
    return operand.read_as(figure)[:1] if operand.is_field else ()


def working_day(start: float, count: int) -> float:
    later = (day for day in range(int(start) + 1, int(start) + 2 * count + 4) if weekday(day) < 5)
    return next(islice(later, count - 1, None))


def factors(operand: Quantity) -> tuple[float, ...]:
    if operand.is_moment:
        return ()
    share = operand.count / 100 if operand.kind == "percentage" else operand.count
    if operand.kind == "percentage" or (operand.kind == "number" and share < 1):
        return share, 1 + share, 1 - share
    if operand.kind == "number" and operand.is_field and 10 <= share < 100 and share % 5 == 0:  # It may be in percent.
        return share, 1 / share, share / 100
    if operand.kind == "duration" and operand.unit < HOUR:
        return share, 1 / share, operand.value / HOUR
    return share, 1 / share


def _percentages(one: Quantity, other: Quantity) -> Iterator[float]:
    if one.kind == "percentage":
        if other.kind == "percentage":
            yield from (one.value + other.value, one.value - other.value)
        elif other.kind != "amount":
            yield from (one.value * other.count, one.value / other.count)
    elif other.kind != "percentage" and (one.kind == other.kind or "number" in (one.kind, other.kind)):
        share = one.value / other.value if one.kind == other.kind else one.count / other.count
        yield from (100 * share, 100 * abs(share - 1))
        if max(one.value, other.value) < 1:
            yield 100 * (one.value - other.value)


def _between(figure: Quantity, end: Quantity, start: Quantity) -> Iterator[float]:
    if end.kind == "time":
        yield from [end.moment - start.moment] if end.moment and start.moment else []
        yield from ((later - earlier) % DAY for later, earlier in product(end.values, start.values))
    elif (days := end.value - start.value) > 0:
        if figure.noun in ("", "night"):  # Both ends of a leave may be counted.
            yield from ((days + ends) * DAY for ends in ((0,) if figure.noun else (0, 1)))
        if figure.unit > DAY:  # An age is rounded down.
            yield days * DAY // figure.unit * figure.unit
        elif figure.noun != "night" and figure.unit == DAY and days < 100:
            yield DAY * sum(weekday(day) < 5 for day in range(int(start.value), int(end.value) + 1))


def _times(figure: Quantity, start: Quantity, step: Quantity) -> Iterator[float]:
    halves = (0, DAY / 2) if len(figure.values) > 1 or len(start.values) > 1 else (0,)
    return ((start.value + sign * step.value + half) % DAY for sign in (1, -1) for half in halves)


def _dates(start: Quantity, step: Quantity) -> Iterator[float]:
    if not (0 < step.count < 1000 and 1 <= start.value <= date.max.toordinal()):
        return
    if step.unit >= MONTH:
        day = date.fromordinal(int(start.value))
        for sign in (1, -1):
            year, month = divmod(day.year * 12 + day.month - 1 + sign * round(step.value / DAY / 30.4), 12)
            if 0 < year < 9999:
                yield date(year, month + 1, 1).toordinal() + day.day - 1
    else:
        yield from (start.value + step.value / DAY, start.value - step.value / DAY)
        if step.unit == DAY and 1 <= step.count < 100:
            yield working_day(start.value, int(step.count))
