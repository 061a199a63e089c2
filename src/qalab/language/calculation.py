"""Whether a figure of a reply follows in a step or two from the figures round it and from the data of the case.

Enough steps on enough figures give any number. So the operands are widened from the nearest outwards, and the search
ends once its results would also give too many of the neighbouring figures, written as precisely as this one is.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, combinations, islice, product

from qalab.language.durations import DAY, HOUR
from qalab.language.figures import ROUGHLY
from qalab.language.quantities import Kind, Quantity
from qalab.language.working import shown_results

MAX_CHANCE: dict[Kind, float] = {"amount": 0.04, "percentage": 0.25, "duration": 0.25, "date": 0.25}
"""How often the search may hit an arbitrary figure. An amount that it misses fails, where the others are often only
doubted; and they are written with fewer digits."""
_NEAR, _NEAR_DAYS = 1.5, 20
_POOLS = ((2, 0), (3, 0), (5, 0), (3, 3), (8, 0), (5, 6), (8, 10), (16, 16))
"""How many of the reply's figures, and of the data's, each round works from."""
_PERIODS = {
    "hour": (24, 60),
    "day": (7, 24, 30, 365),
    "dai": (7, 24, 30, 365),
    "week": (5, 7, 52),
    "month": (12, 30, 720, 730),
    "quarter": (3, 4),
    "year": (12, 52, 365),
    "annual": (12, 52, 365),
}
"""What a rate is multiplied or divided by, to give it for the period that the reply names."""
_PERIOD = re.compile("|".join(_PERIODS), re.IGNORECASE)
_DECIMALS = re.compile(r"\d[.,](\d{1,2}|(?<=0\.)\d+|(?<=\.)\d{3,})(?!\d)")
_MONTH = 30 * DAY


def follows(figure: Quantity, text: str, shown: Sequence[Quantity], data: Sequence[Quantity]) -> bool:
    """`shown` are the reply's backed figures and its plain numbers, and `data` the sources'; the likeliest first."""
    start, end = figure.spans[0][0], figure.spans[-1][1]
    around = text[max(start - 60, 0) : end + 40]
    periods = {count for word in _PERIOD.findall(around) for count in _PERIODS[word.lower()]}
    periods |= {12} if any(each.kind == "percentage" for each in (*shown, *data)) else set()  # A yearly rate.
    precision, roundness = _precision(figure, text[start:end], bool(ROUGHLY.search(text, max(start - 30, 0), start)))
    low, high = (
        (figure.value - _NEAR_DAYS, figure.value + _NEAR_DAYS)
        if figure.kind == "date"
        else (figure.value / _NEAR, figure.value * _NEAR)
    )
    allowed, wanted = MAX_CHANCE[figure.kind] * (high - low) / roundness, round(figure.value / roundness)
    exact, rounded = set[int](), set[int]()
    working = shown_results(text, start, [each for each in shown if each.kind != "date"])
    scales = (1, 100) if figure.kind == "percentage" else (1,)
    written_out = (result * scale for result in working for scale in scales)
    for results in chain([written_out], _rounds(figure, shown, data, periods)):
        for result in results:
            if low <= result <= high:
                place = round(result / roundness)
                error = abs(result - place * roundness)
                exact.update([place] if error < precision / 1000 else [])
                rounded.update([place] if error <= precision * 0.5001 else [])
        if any(wanted in found and len(found) - 1 <= allowed for found in (exact, rounded)):
            return True
        if len(exact) - 1 > allowed:
            break
    return False


def _precision(figure: Quantity, written: str, is_rough: bool) -> tuple[float, float]:
    """To what it is rounded, and the largest step that it is a multiple of: 0.01 and 1 for "$51.00"."""
    if figure.kind == "date" or len(figure.spans) > 1:
        return 1, 1
    decimals = _DECIMALS.search(written)
    precision = 10.0 ** -len(decimals[1]) if decimals else 1
    steps = (10.0**power for power in range(9, -7, -1))
    roundness = next(
        (step for step in steps if step * 10 <= figure.value and round(figure.value / step, 6) % 1 == 0), precision
    )
    if figure.value % 1 == 0:
        roundness = max(roundness, 1)
    if "." in written and re.search(r"\d ?(?:[kmb]|[a-z]+illion|thousand)", written, re.IGNORECASE):
        return roundness, roundness
    return roundness if is_rough and not decimals else min(precision, roundness), roundness


def _rounds(
    figure: Quantity, shown: Sequence[Quantity], data: Sequence[Quantity], periods: set[int]
) -> Iterator[Iterable[float]]:
    def pool(near: int, given: int) -> list[Quantity]:
        useful = ([each for each in side if _may_serve(each, figure)] for side in (shown, data))
        chosen = (each for side, most in zip(useful, (near, given), strict=True) for each in islice(side, most))
        return list({(each.kind, each.size): each for each in chosen}.values())

    constants = [Quantity("number", count) for count in sorted(periods)]
    pools = [pool(*sizes) for sizes in _POOLS]
    # A duration may only be put into another unit, and a percentage rounded.
    for operands in (pools[0], pools[-1]) if figure.kind != "amount" else ():
        yield [each.size / figure.unit for each in operands if each.kind == figure.kind]
        if figure.unit == 7 * DAY:  # Of working days.
            yield [each.value / 5 for each in operands if each.unit == DAY]
    if figure.kind == "duration":
        yield _results(figure, combinations([each for each in pools[-2] if each.unit == figure.unit][:3], 2))
    for operands in pools:
        yield _results(figure, combinations(operands, 2))
        if figure.kind != "date":
            yield _results(figure, product(operands, constants))
    for operands in pools[:-1]:
        interim = {each for pair in combinations(operands, 2) for each in _interim(*pair)}
        yield _results(figure, product(interim, [*operands, *constants]))


def _may_serve(operand: Quantity, figure: Quantity) -> bool:
    if figure.kind == "date":
        return operand.kind in ("date", "number") or (operand.kind == "duration" and operand.size >= DAY)
    return operand.value > 0 and (operand.kind != "date" or figure.kind == "duration")


def _results(figure: Quantity, pairs: Iterable[tuple[Quantity, Quantity]]) -> Iterator[float]:
    for first, second in pairs:
        for one, other in ((first, second), (second, first)):
            if figure.kind == "date":
                yield from _dates(one, other)
            elif figure.kind == "duration":
                yield from _durations(one, other, figure.unit)
            elif "date" not in (one.kind, other.kind):
                yield from _amounts(one, other) if figure.kind == "amount" else _percentages(one, other)


def _interim(one: Quantity, other: Quantity) -> Iterator[Quantity]:
    """What a second step may start from."""
    if "date" in (one.kind, other.kind):
        if one.kind == other.kind and one.value != other.value:
            yield Quantity("duration", abs(one.value - other.value), DAY)
        return
    if one.kind == other.kind:
        sizes = (one.size + other.size, abs(one.size - other.size))
        yield from (Quantity(one.kind, size / one.unit, one.unit) for size in sizes if size)
    for first, second in ((one, other), (other, one)):
        if first.kind != "percentage" and second.kind != "amount":
            yield from (Quantity(first.kind, first.value * by, first.unit) for by in _factors(second) if by > 0)


def _factors(operand: Quantity) -> tuple[float, ...]:
    share = operand.value / 100 if operand.kind == "percentage" else operand.value
    if operand.kind == "percentage" or (operand.kind == "number" and share < 1):
        return share, 1 + share, 1 - share
    if operand.kind == "duration" and operand.unit < HOUR:
        return share, 1 / share, operand.size / HOUR
    return share, 1 / share


def _amounts(one: Quantity, other: Quantity) -> Iterator[float]:
    """A source's bare number may be money, and what its key calls money may be a count or a rate."""
    if one.kind == "amount" or (one.kind == "number" and not one.spans):
        if other.kind == "amount" and not (one.spans and other.spans):  # A list of prices is no sum.
            yield from (one.value + other.value, one.value - other.value)
        if other.kind != "amount" or not other.spans:
            yield from (one.value * factor for factor in _factors(other))


def _percentages(one: Quantity, other: Quantity) -> Iterator[float]:
    if one.kind == "percentage":
        if other.kind == "percentage":
            yield from (one.value + other.value, one.value - other.value)
        elif other.kind != "amount":
            yield from (one.value * other.value, one.value / other.value)
    elif other.kind != "percentage" and (one.kind == other.kind or "number" in (one.kind, other.kind)):
        share = one.size / other.size if one.kind == other.kind else one.value / other.value
        yield from (100 * share, 100 * abs(share - 1))


def _durations(one: Quantity, other: Quantity, unit: float) -> Iterator[float]:
    """In the unit of the figure. A stock divided by a rate gives a time in whatever unit the rate has."""
    if one.kind == other.kind == "date":
        days = one.value - other.value
        yield from (length * DAY / unit for length in (days, days + 1) if days > 0)
        if unit == DAY and 0 < days < 100:
            yield sum((day - 1) % 7 < 5 for day in range(int(other.value), int(one.value) + 1))
    elif one.kind == other.kind == "duration":
        yield from ((one.size + other.size) / unit, (one.size - other.size) / unit, one.value / other.value)
        if one.unit != other.unit:  # So many hours in each of so many days.
            yield one.size * other.value / unit
    elif one.kind == "duration" and other.kind in ("number", "percentage"):
        yield from (one.size * factor / unit for factor in _factors(other))
    elif {one.kind, other.kind} <= {"number", "amount"}:
        yield one.value / other.value


def _dates(start: Quantity, step: Quantity) -> Iterator[float]:
    if start.kind != "date" or step.kind == "date" or step.value % 1 or not 0 < step.value < 1000:
        return
    count = int(step.value)
    if step.unit >= _MONTH:
        day = date.fromordinal(int(start.value))
        for sign in (1, -1):
            year, month = divmod(day.year * 12 + day.month - 1 + sign * count * round(step.unit / _MONTH), 12)
            if 0 < year < 9999:
                yield date(year, month + 1, 1).toordinal() + day.day - 1
    elif step.kind == "duration" or step.spans:
        days = step.size / DAY if step.kind == "duration" else count
        yield from (start.value + days, start.value - days)
        if step.unit == DAY and count < 100:  # They may be working days.
            later = (day for day in range(int(start.value) + 1, int(start.value) + 2 * count + 4) if (day - 1) % 7 < 5)
            yield from islice(later, count - 1, count)
