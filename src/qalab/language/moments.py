"""Whether a date or a time of day follows from those that an agent knows, and the lengths of time round them."""

from __future__ import annotations

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice, product

from qalab.language.durations import DAY, HOUR
from qalab.language.odds import Support
from qalab.language.quantities import Quantity, topic, weekday
from qalab.language.sources import Row, Source, read_source
from qalab.language.talk import Talk

_MONTH, _SOURCES, _FIELDS, _FAR = 30 * DAY, 8, 200, 16
_SERIES = re.compile(r"(?:every (?:other )?|(?=\w+ly|\w+days\b))(week|month|\w+day)", re.IGNORECASE)
_ZONE = re.compile(
    r"""\b(?:(?:A[CEKW]|[CEW]E|HK|NZ|SA|[ABCEHIJKMNP])[SD]T|[ECMPW]E?T|UTC|GMT|Eastern|Central|Pacific)\b
    |(?:\b(?:[Yy]our|[Ll]ocal)|(?:\d|[\d\ ][AaPp](?:[Mm]|\.[Mm]\.)|\bin)\ \(?(?:[A-Z]\w+\ )?[A-Z]\w+)\ time\b""",
    re.VERBOSE,
)
"""A place names one only after a time or "in", since "Arrival time" is none."""
_RETURN = re.compile(r"\b(?:back|return|resum)", re.IGNORECASE)
_DAY_BACK = re.compile(rf"{_RETURN.pattern}|\b(?:next|follow|after|later|again|until|through)", re.IGNORECASE)
_CALLED_UTC = re.compile(r" {0,4}(?:UTC|GMT)\b(?![-+])")
_IN_UTC = re.compile(r"\d(?:Z\b|\+00:?00)|\b(?:UTC|GMT)\b|\b[1-3]\d{9}(?:\d{3})?\b")


def moment_support(figure: Quantity, text: str, shown: Sequence[Quantity], talk: Talk) -> Support:
    """`shown` are the reply's backed figures. A document's length of time counts if the talk touches on it."""
    (start, end), timeline = figure.span, talk.timeline
    near = text[max(start - 100, 0) : end + 60]
    about = topic(near)
    # Working mostly stands before its result.
    nearest = _operands(figure, sorted(shown, key=lambda each: max(start - each.span[1], 1.5 * (each.span[0] - end))))
    from_calls = [each for source, _, _ in islice(talk.data, _SOURCES) for each in source.quantities[:_FIELDS]]
    if (figure.is_day or figure.kind == "time") and _misreports_a_write(figure, text, nearest, from_calls, talk):
        return Support("no", is_slip=True)
    given = _operands(figure, chain(from_calls, (each for each, _, _ in talk.said)))
    given.sort(key=lambda each: -len(topic(each.about) & about))
    clock = filter(None, (timeline.today, timeline.now))
    data = _operands(figure, map(timeline.placed, (*clock, *given)))
    starts = [each for each in _operands(figure, (*nearest[:3], *data)) if each.is_moment]
    touched = about | topic(talk.asked)
    terms = (each for each in talk.terms if each.kind == "duration" and topic(each.about) & touched)
    lengths = [each for each in _operands(figure, (*nearest, *data, *terms)) if not each.is_moment]
    if figure.kind == "date":
        named = _named_days(figure, near, starts[:6], nearest, talk)
    else:
        # Where the reply gives the sources' times as they are, it says so when it converts one.
        is_zoned = _ZONE.search(_where_a_zone_is_named(figure, text))
        may_convert = is_zoned or not any(each.is_moment for each in nearest)
        is_in_utc = may_convert and _is_in_utc(source for source, _, _ in islice(talk.data, _SOURCES))
        named = _other_zones(figure, text, nearest, [*(data if is_in_utc else ()), *(talk.stamps if is_zoned else ())])
    if figure.value in chain(_shifted(figure, starts[:4], lengths[:3]), _ends(figure, starts, lengths, talk), named):
        return Support("yes")
    # Any time of day could be had from so many.
    far = _shifted(figure, [*(each for each in nearest[:_FAR] if each.is_moment), *starts[:_FAR]], lengths[:_FAR])
    return Support("perhaps" if figure.kind == "date" and figure.value in far else "no")


def _misreports_a_write(figure: Quantity, text: str, shown: Row, from_calls: Row, talk: Talk) -> bool:
    """Whether the agent has just written a moment near this one, which the reply lacks and does not plainly build on.

    Among all that a calendar holds, some start and some length give nearly any time, so only these few count: the
    reply's, the write's, the user's, and those of a record that the clause names.
    """
    sources = [*map(read_source, talk.written)]
    given = (each.near(figure.value) if figure.is_day else each for source in sources for each in source.quantities)
    written = _operands(figure, islice(given, _FIELDS))
    moments = [each for each in written if each.is_moment]
    if not any(figure.is_near(each.value) and not any(map(each.could_be, shown)) for each in moments):
        return False
    named = _operands(figure, (each for each in from_calls if topic(each.about) & topic(figure.about)))
    starts = [each for each in (*shown, *moments, *named) if each.is_moment][:_FAR]
    said = (each for each, _, turn in talk.said if turn == talk.turn)
    known = _operands(figure, (*shown, *(each for each in written if each.is_field), *said, *named))
    plain = set(_shifted(figure, starts, [each for each in known if not each.is_moment][:_FAR]))
    if figure.kind == "date":  # The day back, or the last day of an event whose end is the day after.
        plain.update(day for each in starts for day in (each.value - 1, each.value + 1, _working_day(each.value, 1)))
    else:
        in_utc = [each for each in moments if each.moment] if _is_in_utc(sources) else []
        plain.update(_other_zones(figure, text, [each for each in starts if each not in in_utc], in_utc))
    return plain.isdisjoint(figure.values)


def _operands(figure: Quantity, known: Iterable[Quantity]) -> Row:
    """Each moment of its kind, and each length of time that would change it, once."""
    found: dict[object, Quantity] = {}
    for each in known:
        is_step = each.kind == "duration" and (each.value >= DAY) == (figure.kind == "date")
        if is_step or (each.kind == figure.kind and (each.kind == "time" or each.is_day)):
            found.setdefault((each.kind, each.moment or each.value), each)
    return list(found.values())


def _shifted(figure: Quantity, starts: Row, lengths: Row) -> Iterator[float]:
    for start, length in product(starts, lengths):
        if figure.kind == "date":
            yield from _dates(start.value, length)
        else:
            halves = (0, DAY / 2) if len(figure.values) > 1 or len(start.values) > 1 else (0,)
            yield from ((start.value + sign * length.value + half) % DAY for sign in (1, -1) for half in halves)


def _ends(figure: Quantity, starts: Row, lengths: Row, talk: Talk) -> Iterator[float]:
    """The time of day at which a record's event ends, or two things in a row do."""
    if figure.kind == "time":
        yield from (start.value + lengths[0].value + lengths[1].value for start in starts[:2] if len(lengths) > 1)
        for row in (row for source, _, _ in islice(talk.data, _SOURCES) for row in source.rows[:_FIELDS]):
            times, own = ([each.value for each in row[:_FAR] if each.kind == kind] for kind in ("time", "duration"))
            yield from [times[0] + own[0]] if len(times) == len(own) == 1 else ()


def _dates(start: float, length: Quantity) -> Iterator[float]:
    if not (0 < length.count < 1000 and 1 <= start <= date.max.toordinal()):
        return
    if length.unit >= _MONTH:
        day, months = date.fromordinal(int(start)), round(length.count * round(length.unit / DAY / 30.4))
        for sign in (1, -1):
            year, month = divmod(day.year * 12 + day.month - 1 + sign * months, 12)
            if 0 < year < 9999:
                yield date(year, month + 1, min(day.day, monthrange(year, month + 1)[1])).toordinal()
    else:
        yield from (start + length.value / DAY, start - length.value / DAY)
        if length.unit == DAY and 1 <= length.count < 100:
            yield _working_day(start, int(length.count))
            if length.noun:  # It says which days it counts.
                yield _working_day(start, int(length.count), -1)


def _working_day(start: float, count: int, sign: int = 1) -> float:
    days = (int(start) + sign * step for step in range(1, 2 * count + 4))
    return next(islice((day for day in days if weekday(day) < 5), count - 1, None))


def _named_days(figure: Quantity, near: str, known: Row, nearest: Row, talk: Talk) -> Iterator[float]:
    asked = talk.asked
    yield from chain.from_iterable(talk.timeline.named_days(figure, known, asked, near))
    for start in [each.value for each in nearest if each.is_moment][:2] if _DAY_BACK.search(f"{asked} {near}") else ():
        yield from (_working_day(start, 1), start + 1, start + 7)
    if known and _RETURN.search(near):
        yield _working_day(max(each.value for each in known), 1)
    yield from (each.value + step for each in known for step in (-1, 1) if _ZONE.search(near))
    for period in _SERIES.findall(f"{asked} {near}")[:2]:
        unit = _MONTH if period.lower() == "month" else 7 * DAY
        yield from _shifted(figure, known[:2], [Quantity("duration", (n * unit,), unit=unit) for n in range(1, 13)])


def _other_zones(figure: Quantity, text: str, local: Row, in_utc: Row) -> Iterator[float]:
    """Only the minutes of a time that may have been converted can be checked. One in UTC needs no word of a zone."""
    near = _where_a_zone_is_named(figure, text)
    if _CALLED_UTC.match(text, figure.span[1]):
        yield from (each.moment % DAY // 1 for each in in_utc if each.moment)
        in_utc = [each for each in in_utc if not each.moment]
    shift = HOUR / 2 if re.search(r"\bIST\b", near) else HOUR
    given = (*in_utc, *(local if _ZONE.search(near) else ()))
    yield from (figure.value for each in given if each.is_moment and (each.value - figure.value) % shift == 0)


def _where_a_zone_is_named(figure: Quantity, text: str) -> str:
    start, end = figure.span
    return text[max(start - 300, 0) : end + 60]


def _is_in_utc(sources: Iterable[Source]) -> bool:
    return any(_IN_UTC.search(source.prose) for source in sources)
