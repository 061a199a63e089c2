"""Whether a figure that is not money follows in a step or two from those round it and from the data of the case.

The data is what tools returned and the user said. A document states terms, so its figures count only once a reply has
repeated them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, combinations, product
from math import log
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.language.chance import Tally
from qalab.language.durations import DAY, HOUR
from qalab.language.ledger import Ledger
from qalab.language.quantities import Quantity, topic
from qalab.language.sources import Row
from qalab.language.steps import MONTH, add_up, any_step, are_alike, interim, periods, working_day

FAR_CHANCE = 0.04
"""How often the far-fetched ways may hit an arbitrary figure, for a hit to count."""
_REACH, _MAX_FIELDS = 24, 200
_PREFIXES = [base**power for base in (1000, 1024) for power in (1, 2, 3, 4)]
_MEASURES = {"mi|mph|k[mp]": 1.609, "lb|kg|kilo": 2.2046, r"ft|feet|met|m\b": 3.281}
_TIME_UNITS = (HOUR, 1, 1 / 60, 1 / 60_000)
_COUNTS_ON = re.compile(r"\b(?:left|remain|other|next|now)", re.IGNORECASE)
_SERIES = re.compile(r"(?:every (?:other )?|(?=\w+ly))(week|month|\w+day)", re.IGNORECASE)
_ZONE = re.compile(r"\b(?:[A-Z]{1,3}[SD]T|[ECMPW]E?T|UTC|GMT|Eastern|Central|Pacific|(?:your|local|[A-Z]\w+) time)\b")
_IN_UTC = re.compile(r"\d(?:Z\b|\+00:?00)|\b(?:UTC|GMT)\b|\b[1-3]\d{9}(?:\d{3})?\b")

_Ways = Iterator[Iterable[float]]
"""The values that each way of working out gives, the likeliest way first."""


class Support(Struct, frozen=True):
    """Whether a calculation `gives` a figure, or does so only `perhaps`, since so many were tried.

    It `is_slip` if a likely calculation gives it but for a digit, and the reply does not have that result.
    """

    gives: Literal["yes", "perhaps", "no"]
    is_slip: bool = False


class Calculation:
    """`shown` are the reply's backed figures and its plain numbers, in their order."""

    def __init__(self, figure: Quantity, text: str, shown: Sequence[Quantity], ledger: Ledger) -> None:
        self._figure, self._text, self._shown, self._ledger = figure, text, shown, ledger
        (start, end), sources, timeline = figure.span, ledger.data, ledger.timeline
        self._near = text[max(start - 100, 0) : end + 60]
        # Working mostly stands before its result.
        by_distance = sorted(shown, key=lambda each: max(start - each.span[1], 1.5 * (each.span[0] - end)))
        self._nearest = _distinct(filter(self._may_use, by_distance))
        self._rows = self._likeliest(row for each in sources for row in each.rows[:_REACH])
        self._columns = self._likeliest(column for each in sources for column in each.columns[:_REACH])[:8]
        self._totals = [total for column in self._columns for total in _totals(column)]
        fields = chain(*(each.quantities[:_MAX_FIELDS] for each in sources), ledger.said)
        clock = self._likeliest([each] for each in (timeline.today, timeline.now) if each)
        data = [each for (each,) in (*clock, *self._likeliest([each] for each in fields))]
        self._data = _distinct([*data[:4], *self._totals[:4], *data[4:], *self._totals[4:]])
        self._periods = [Quantity("number", (count,), noun="times") for count in periods(self._near)]

    def support(self, *, is_suspect: bool) -> Support:
        """A figure `is_suspect` if it seems to stand in for one of the sources'. It then needs a plainer way."""
        figure, tally = self._figure, Tally(self._figure)
        # These figures have too few digits to tell a likely way from chance.
        strict, lenient = (FAR_CHANCE, -1), (1, 1)
        if tally.finds(self._plain(), *lenient):
            return Support("yes")
        if tally.finds(self._likely(), *(strict if is_suspect and figure.kind == "number" else lenient)):
            return Support("yes")
        others = tally.besides(self._shown)
        is_slip = len(others) <= 4 and any(map(figure.is_garbled, others))
        if tally.is_hit:
            return Support("perhaps", is_slip)
        for ways, is_deep in ((self._far(), False), (self._deep(), True)):
            tally.add_until_hit(ways)
            if tally.tells(*strict):
                return Support("yes")
            if tally.is_hit:
                return Support("perhaps", is_slip or is_deep)
        return Support("no", is_slip)

    def _plain(self) -> _Ways:
        """The two figures beside this one, a list's total, and a change of unit."""
        figure, nearest = self._figure, self._nearest
        yield self._results(combinations(nearest[:2], 2))
        alike = (each for each in self._totals if each.kind == figure.kind or figure.kind != "percentage")
        yield [value for total in alike for value in total.read_as(figure)[:1]]
        operands = [*nearest[:2], *self._data[:_REACH], *self._totals]
        if figure.kind == "number":
            factors = [*_PREFIXES, *(by for unit, by in _MEASURES.items() if re.match(unit, figure.noun))]
            yield [each.value * scale for each in operands for by in factors for scale in (by, 1 / by)]
            if self._text.startswith("°", figure.span[1]):
                yield [value for each in operands for value in (each.value * 1.8 + 32, (each.value - 32) / 1.8)]
        elif figure.unit == 7 * DAY:  # Of working days.
            yield [each.count / 5 * figure.unit for each in operands if each.unit == DAY]
        for side in (-1, 1) if figure.kind in ("number", "duration", "percentage") else ():
            run = (each for each in self._shown[::side] if (each.span[0] - figure.span[0]) * side > 0)
            yield accumulate(each.value for each in run if each.kind == figure.kind)

    def _likely(self) -> _Ways:
        """A step between figures that belong together: those of a sentence, of a record or of a list."""
        figure, nearest, data = self._figure, self._nearest, self._data
        yield self._results(combinations(nearest[:4], 2), add_up)
        yield self._results(product(nearest[:1], data[:2]))
        for row in self._rows[:3]:
            yield self._results(combinations(row[:6], 2), add_up)
        yield self._per_period([*nearest[:1], *data[:1]])
        lengths = [each for each in (*nearest, *data) if each.kind == "duration"]
        moments = _distinct(each for each in (*nearest[:3], *data) if each.is_moment)[:6]
        if figure.kind == "number":
            yield [each.value + step for each in data[:4] for step in (-1, 1) if _COUNTS_ON.search(self._near)]
            yield [total for cells in self._columns[:3] for total in accumulate(each.value for each in cells[:_REACH])]
            counted = [each for each in data if topic(each.noun) & topic(figure.noun)]
            yield self._results(product(nearest[:1], counted[:8]), add_up)
        elif figure.kind == "percentage":
            wholes = (max(each, key=lambda each: each.value) for each in (nearest[:16], data[:4]) if each)
            yield self._results(chain(product(nearest[:2], wholes), combinations(data[:3], 2)), add_up)
            parts = [*nearest[:8], *data[:8]]
            yield [100 * part.value / whole.value for whole in nearest[:1] for part in parts if are_alike(part, whole)]
            yield [100 * each.value / _totals(cells)[0].value for cells in self._columns[:3] for each in cells[:_REACH]]
        elif figure.kind == "duration":
            times = [each for each in self._shown if each.kind == "time"]
            gaps = [gap for pair in combinations(moments, 2) for gap in interim(*pair)]
            yield [*self._results(zip(times[:1], times[-1:], strict=True)), *(gap.value for gap in gaps[:9])]
            yield self._results(combinations([each for each in lengths if each.unit == figure.unit][:4], 2), add_up)
            yield self._results(
                ((gap, each) for gap in gaps[:1] for each in lengths[:3] if not each.could_be(gap)), add_up
            )
            bare = (each for each in (*data[:_REACH], *self._totals) if each.kind == "number" and not each.noun)
            yield [each.value * unit for each in bare for unit in _TIME_UNITS if each.value >= 24 or each.value % 1]
        else:
            yield self._results(product(moments[:4], lengths[:3]))
            yield from self._named_days(moments) if figure.kind == "date" else self._other_zones()

    def _far(self) -> _Ways:
        """One step among ever more figures. Any time of day could be had so."""
        nearest, data = self._nearest, self._data
        if self._figure.kind == "time":
            return
        yield self._results(combinations(_distinct([*nearest[:8], *data[:12]]), 2), add_up)
        pools = ([*nearest[:near], *data[:given]] for near, given in ((5, 0), (3, 3), (5, 6), (8, 10), (16, 16)))
        for pool in map(_distinct, (*(row[:6] for row in self._rows[:3]), *pools)):
            yield chain(self._results(combinations(pool, 2)), self._per_period(pool))

    def _deep(self) -> _Ways:
        """Two steps give so many values that only a few figures are tried."""
        for near, given in () if self._figure.is_moment else ((3, 0), (2, 2)):
            pool = _distinct([*self._nearest[:near], *self._data[:given]])
            results = {each for pair in combinations(pool, 2) for each in interim(*pair)}
            yield self._results(product(results, [*pool, *self._periods]))

    def _named_days(self, known: Row) -> _Ways:
        asked = self._ledger.asked[-400:]
        yield from self._ledger.timeline.named_days(self._figure, known, asked, self._near)
        shown = [each.value for each in self._nearest if each.kind == "date"]
        yield [day for start in shown[:2] for day in (working_day(start, 1), start + 1, start + 7)]  # The day back.
        yield [each.value + step for each in known for step in (-1, 1) if _ZONE.search(self._near)]
        for period in _SERIES.findall(f"{asked} {self._near}")[:2]:
            unit = MONTH if period.lower() == "month" else 7 * DAY
            steps = [Quantity("duration", (count * unit,), unit=unit) for count in range(1, 13)]
            yield self._results(product(known[:2], steps))

    def _other_zones(self) -> _Ways:
        """Only the minutes of a time that may have been converted can be checked."""
        value, shown = self._figure.value, [each for each in self._nearest if each.kind == "time"]
        is_in_utc = any(_IN_UTC.search(each.prose) for each in self._ledger.data)
        if _ZONE.search(self._near) or (is_in_utc and not shown):
            shift = HOUR / 2 if "IST" in self._near else HOUR
            given = (each.value for each in (self._data if is_in_utc else shown) if each.kind == "time")
            yield [value for each in given if (each - value) % shift == 0]

    def _per_period(self, operands: Row) -> Iterator[float]:
        rates = (each for each in operands if each.kind != "amount" or self._figure.kind != "duration")
        return self._results(product(rates, self._periods))

    def _results(
        self,
        pairs: Iterable[tuple[Quantity, Quantity]],
        step: Callable[[Quantity, Quantity, Quantity], Iterator[float]] = any_step,
    ) -> Iterator[float]:
        for one, other in pairs:
            yield from step(self._figure, one, other)
            yield from step(self._figure, other, one)

    def _likeliest(self, rows: Iterable[Row]) -> list[Row]:
        """Those that share most words with the reply first, and then the latest."""
        about = topic(self._near)
        useful = ([self._as_operand(each) for each in row[:_MAX_FIELDS] if self._may_use(each)] for row in rows)
        return sorted(filter(None, useful), key=lambda row: -max(len(topic(each.about) & about) for each in row))

    def _may_use(self, operand: Quantity) -> bool:
        figure = self._figure
        if figure.is_moment:
            is_step = operand.kind == "duration" and (operand.value >= DAY) == (figure.kind == "date")
            return is_step or (operand.kind == figure.kind and (operand.kind == "time" or operand.is_day))
        if operand.kind == "date":
            return figure.kind == "duration" and operand.is_day and figure.value >= DAY
        if operand.kind == "time":
            return figure.kind == "duration" and figure.unit <= DAY
        if operand.kind == "elapsed" or not operand.step:  # In "$5 a month", the month is no operand.
            return figure.kind == "duration" and operand.value > 0 and (not operand.step or figure.unit < HOUR)
        return operand.value > 0

    def _as_operand(self, given: Quantity) -> Quantity:
        if given.kind == "elapsed":  # In minutes and seconds, or in hours and minutes.
            value = min(given.values, key=lambda each: abs(log(each / self._figure.value)))
            return Quantity("duration", (value,), unit=min(self._figure.unit, 1))
        is_unsaid = given.kind in ("number", "amount") and not (given.is_field or given.noun)
        return replace(given, is_field=True) if is_unsaid else self._ledger.timeline.placed(given)


def _distinct(figures: Iterable[Quantity]) -> Row:
    found: dict[object, Quantity] = {}
    for each in figures:
        found.setdefault((each.kind, each.moment or each.value), each)
    return list(found.values())


def _totals(column: Row) -> Row:
    """Its sum and its mean."""
    total = sum(each.value for each in column)
    return [] if column[0].is_moment else [replace(column[0], values=(each,)) for each in (total, total / len(column))]
