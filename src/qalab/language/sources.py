"""Reads a source, be it prose or a tool's JSON, for its figures and what each is about."""

from __future__ import annotations

import csv
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache
from itertools import chain, groupby
from typing import Any

from msgspec.structs import replace

from qalab.core.tool_names import name_words
from qalab.core.tool_results import result_data
from qalab.language.contacts import Contact, find_contacts
from qalab.language.dates import Date
from qalab.language.durations import DAY, HOUR, keyed_unit
from qalab.language.quantities import MONEY, Kind, Quantity, find_quantities, on_date
from qalab.language.references import terms
from qalab.language.sentences import plain

CODE = re.compile(r"\b(?=[A-Z_-]{0,20}\d)[A-Z\d][A-Z\d_-]{3,30}\b")
"""An identifier by which a reply may name a record."""
_NAME_KEYS = dict.fromkeys(
    each for key in ("name", "title", "label", "subject", "summary", "description") for each in (key, key.title())
)
_IDENTIFYING = frozenset("id ids zip code number phone".split())
_PERCENT = frozenset("percent percentage pct apr apy".split())
_CENTS = frozenset("cents pence minor".split())
_CURRENCIES = frozenset("usd eur gbp".split())
_TIMESTAMPS = range(10**9, 4 * 10**9)
_MAX_NAME, _MAX_LABEL, _MAX_ROW, _MAX_DEPTH, _MAX_NUMBER = 120, 60, 16, 40, 10**15
_FOLD = re.compile(r"\\?\n[ \t]{1,40}(?![-*•\s]|\d{1,2}[.)]\s|[\w ]{1,30}:\s|\S{1,30}(?: \||  ))\\?")
"""A break within a paragraph. A list's item, a key or a table's row starts a line of its own."""
_NUMERIC = re.compile(r"-?\d{1,12}(?:\.\d{1,18})?")
_KEY = re.compile(r"""\b([A-Za-z]\w{0,39})["']?(?: ?=|:) {0,3}["']?-?$""")
_IN_CELL = re.compile(r"""(?:[\n\t]|\s\s|[|,\[(] ?)["']?$""")
_HEADER = re.compile(r'"?\w[\w ()%$/-]{0,40}"?([,;\t])(?! )[^\n]{1,2000}\n.')
_ELAPSED = re.compile(r"(?<![\d:.+-])(?:(\d{1,3})-)?(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(?![\d:]| ?[AaPp]\.?[Mm])")
_CRON = re.compile(r"\b(\d\d?) (\d\d?) [*?\d]\S{0,9} \*")
_COMMENT = re.compile(r"(?<!\S)# (.+)")
_ONE_NAME = re.compile(r"(?!noon|mid|P[T\d]|.{0,80}20\d\d[-_]?[01]\d)[A-Za-z_#][\w.@+-]{0,80}")
_FIGURE_IN_KEY = re.compile(r"\d(?:\D|(?<=[ $€£].))")
_LINE_END = re.compile(r"\n|\. ")
_TIMES = re.compile(r"\bx(?=\d)")
_SHORT_DATE = re.compile(r"(?<![\d/-])(\d\d?)(?:/|(?<=\d\d)-(?=\d\d))(\d\d?)(?![\d/]|-\d)")
_PENCE = re.compile(r"(?<![\w.])(\d{1,3}(?:\.\d{1,3})?)[pc]\b")
_NOON = re.compile(r"\b(?:[Nn]oon|[Mm]idday|([Mm]idnight))\b")
# As programs write them: 2025-03-04T15:00+01:00, backup_20250304, datetime(2025, 3, 4, 15, 0) and 2025-03.
# In 2025-03-04 13:00-15:00, the second time is the end and no offset.
_MOMENT = re.compile(
    r"""(?P<year>20\d\d|19\d\d)(?<!\d{5})(?:(?P<mark>[-_/]|,\ |)(?P<month>1[0-2]|0[1-9]|(?<=\ )[1-9])
    (?P=mark)(?P<day>3[01]|[12]\d|0[1-9]|(?<=\ )[1-9])|-(?P<only>1[0-2]|0[1-9])(?!-\d))(?!\d)
    (?:(?:(?P<joined>[T_])|\ (?=\d\d:\d\d(?!\ ?[AaPp][Mm]))|(?<=\d),\ (?=\d\d?,))(?P<hour>2[0-3]|[01]?\d)(?::|,\ |)
    (?P<minute>[0-5]?\d)(?::?(?P<second>[0-5]\d)(?:\.\d{1,9})?)?
    (?P<offset>(?:\+|(?(joined)-|(?(second)-|(?!))))\d\d:?\d\d)?)?""",
    re.VERBOSE,
)

_TEXT, _NUMBER, _NESTED = (str, date), (int, float), (dict, list, tuple)  # YAML reads dates.

Row = list[Quantity]


class Source:
    """`prose` is its text unfolded, or the texts within its JSON.

    `rows` holds the figures of each record or line, and `sizes` the lengths of its lists.
    """

    def __init__(self, text: str) -> None:
        self._texts: list[str] = []
        self.quantities: list[Quantity] = []
        self.rows: list[Row] = []
        self.sizes: set[int] = set()
        self._lists: list[tuple[list[Row], bool]] = []
        self._mappings: list[tuple[Row, dict[Any, Any]]] = []
        data = _structure(text, 0)
        self.is_data = data is not None
        self._walk(text if data is None else data, "", "", 1)
        if self.is_data and not text.lstrip().startswith(("{", "[")):
            self._walk("\n".join(_COMMENT.findall(text)), "", "", 1)
        self.prose = plain("\n".join(dict.fromkeys(self._texts)))

    @cached_property
    def contacts(self) -> list[Contact]:
        return list(find_contacts(self.prose, any_digits=True))

    @cached_property
    def columns(self) -> list[Row]:
        """The figures that stand in the same place in a list of records or lines."""
        return [column for rows, by_key in self._lists for column in _columns(rows, by_key=by_key)]

    @cached_property
    def records(self) -> list[tuple[str, dict[str, float]]]:
        """The amounts of each record, under its codes and the words of its name."""
        found: list[tuple[str, dict[str, float]]] = []
        for _, record in self._mappings:
            if amounts := _amounts(record):
                codes = (each for each in record.values() if isinstance(each, str) and CODE.fullmatch(each))
                found += ((code, amounts) for code in (*codes, *terms(" ".join(_names(record)))))
        return found

    @cached_property
    def row_of(self) -> dict[int, Row]:
        """The smallest row that holds each figure, by the figure's id. A long row is no one thing."""
        return {id(each): row for row in reversed(self.rows) if len(row) <= _MAX_ROW for each in row}

    @cached_property
    def label_of(self) -> dict[int, str]:
        """The short texts of the record that holds each figure, by the figure's id."""
        found: dict[int, str] = {}
        for row, record in self._mappings:
            texts = (each for each in record.values() if isinstance(each, str) and len(each) < _MAX_LABEL)
            if row and (label := " ".join(texts)):
                found |= {id(each): label for each in row if id(each) not in found}
        return found

    def _walk(self, value: Any, key: str, name: str, depth: int) -> Row:
        """The figures that are the value's own, and not those of a list in it."""
        found: Row = []
        if isinstance(value, str) and _ONE_NAME.fullmatch(value):  # Most values are, so this is quicker.
            self._texts.append(value)
        elif isinstance(value, _TEXT):
            value = str(value)
            if (data := _structure(value, depth)) is not None:
                return self._walk(data, key, name, depth + 1)
            self._texts.append(_FOLD.sub(" ", value) if "\n" in value else value)
            if not _NUMERIC.fullmatch(value):
                found = self._in_text(self._texts[-1], f"{name} {key}")
            elif _is_identifier(key):
                found = [Quantity("number", (abs(float(value)),), noun=key, about=f"{name} {key}")]
            else:
                found = list(_in_field(float(value), key, name))
        elif isinstance(value, _NESTED):
            return self._walk_into(value, key, name, depth + 1) if depth < _MAX_DEPTH else []
        elif isinstance(value, _NUMBER) and not isinstance(value, bool) and abs(value) < _MAX_NUMBER:
            found = list(_in_field(value, key, name))
            if abs(value) > 10**6:  # It may be a phone number.
                self._texts.append(str(int(value)))
        self.quantities += found
        return found

    def _in_text(self, text: str, about: str) -> Row:
        if not (found := _in_prose(text)):
            return []
        if len(found) > 1:
            starts = [match.end() for match in _LINE_END.finditer(text)]
            lines = [list(line) for _, line in groupby(found, lambda each: bisect_right(starts, each.span[0]))]
            self.rows += (line for line in lines if len(line) > 1)
            self._lists.append((lines, False))
            for line in (found, *lines) if len(lines) > 1 else lines:
                self._lists.append(([[each] for each in line], False))
        self.sizes.add(text.count("\n") + 1)
        return [each if each.about.strip(" Z") or not each.step else replace(each, about=about) for each in found]

    def _walk_into(self, value: dict[Any, Any] | Sequence[Any], key: str, name: str, depth: int) -> Row:
        if not isinstance(value, dict):
            self.sizes.add(len(value))
            cells = [self._walk(item, key, name, depth) for item in value]
            is_flat = not any(isinstance(item, _NESTED) for item in value)
            self._lists.append((cells, not is_flat))
            return [each for cell in cells for each in cell] if is_flat else []
        name = next(iter(_names(value)), name)
        # Under "prices", the key "small" names an amount too.
        is_series = all(_as_amount(item) is not None for item in value.values())
        prefix = f"{key} " if is_series else ""
        cells = [self._walk(item, f"{prefix}{inner}", name, depth) for inner, item in value.items()]
        self.quantities += chain.from_iterable(map(_in_key, value))
        if len(value) > 1 and (is_series or all(isinstance(item, dict) for item in value.values())):
            self.sizes.add(len(value))
            self._lists.append((cells, not is_series))
        if len(row := [each for cell in cells for each in cell]) > 1:
            self.rows.append(row)
        self._mappings.append((row, value))
        ends = [each for each in row if each.kind == "time"]
        if len(ends) == 2 and all(each.kind != "duration" for each in row) and (length := _length(*ends)):
            row = [*row, Quantity("duration", (length,), about=name)]
            self.quantities.append(row[-1])
        return row


def _columns(rows: Iterable[Row], *, by_key: bool) -> list[Row]:
    """Places are counted from the right, since a row's label may hold figures of its own."""
    columns: dict[tuple[Kind, str, int], Row] = defaultdict(list)
    for row in rows:
        seen: dict[tuple[Kind, str], int] = {}
        for each in reversed(row):
            name = each.about.rpartition(" ")[2] if by_key and each.is_field else each.noun.partition(" ")[0]
            key = each.kind, f"{name} {0 if by_key else len(row)}"
            seen[key] = seen.get(key, 0) + 1
            columns[*key, seen[key]].append(each)
    return [column for column in columns.values() if len(column) > 1]


@lru_cache(maxsize=256)
def read_source(text: str) -> Source:
    return Source(text)


def _structure(text: str, depth: int) -> dict[Any, Any] | list[Any] | None:
    if depth == 0 or text.lstrip()[:1] in ("{", "["):
        data = result_data(text.strip())
        if isinstance(data, dict | list):
            return data
    return (_table(text) or None) if "\n" in text else None


def _table(text: str) -> list[dict[str, str]]:
    """The rows of a text in CSV or TSV. With no column of names, a row goes by its first cell."""
    if not (header := _HEADER.match(text)):
        return []
    try:
        keys, *rows = filter(None, csv.reader(text.splitlines(), delimiter=header[1]))
    except csv.Error:
        return []
    is_table = all(len(row) == len(keys) for row in rows)
    return [{"label": row[0], **dict(zip(keys, row, strict=True))} for row in rows] if is_table else []


@lru_cache(maxsize=2048)
def _in_prose(written: str) -> tuple[Quantity, ...]:
    text = plain(written)
    found: Row = []

    def take(match: re.Match[str]) -> str:
        about = match.string[max(match.start() - 40, 0) : match.start()].rpartition("\n")[2]
        found.extend(replace(each, about=about) for each in _in_moment(match))
        return match[0] if match["only"] or not match["mark"] else " " * len(match[0])

    text = _TIMES.sub(" ", _MOMENT.sub(take, text))
    if text.strip(" Z"):
        for each in find_quantities(text, list(find_contacts(text)), is_source=True):
            start = each.span[0]
            key = _KEY.search(text, max(start - 46, 0), start) if each.kind == "number" else None
            if key and (not each.noun or "=" in key[0]):
                found += (replace(field, span=each.span) for field in _in_field(each.value, key[1], each.about))
            elif each.kind != "number" or each.noun:
                found.append(each)
            else:
                found.append(replace(each, is_field=not start or bool(_IN_CELL.search(text, max(start - 4, 0), start))))
        found += _in_shorthand(text, written)
    return tuple(sorted(found, key=lambda each: each.span))


def _in_shorthand(text: str, written: str) -> Iterator[Quantity]:
    """What may be a figure, though it is too unsure to hold a reply to: `07/18`, `25p`, `12:36`, `30 2 * * *`."""
    for match in _SHORT_DATE.finditer(text) if "/" in text or "-" in text else ():
        first, second = map(int, match.groups())
        days = (
            (None, month, day) for month, day in ((first, second), (second, first)) if 0 < month < 13 and 0 < day < 32
        )
        yield from [on_date(Date(readings, match.span()))] if (readings := tuple(days)) else []
    for match in _PENCE.finditer(text):
        yield Quantity("amount", (float(match[1]) / 100,), match.span())
    for match in _ELAPSED.finditer(text) if ":" in text else ():
        days_long, first, second, third = (int(each or 0) for each in match.groups())
        lengths = (days_long * DAY + first * HOUR + second + third / 60, *([] if match[4] else [first + second / 60]))
        yield Quantity("elapsed", lengths, match.span())
    for match in _CRON.finditer(written) if "*" in written else ():
        yield Quantity("time", (int(match[2]) * HOUR + int(match[1]),), match.span())
    for match in _NOON.finditer(text):
        yield Quantity("time", (0 if match[1] else 12 * HOUR,), match.span())


def _in_moment(match: re.Match[str]) -> Iterator[Quantity]:
    reading = int(match["year"]), int(match["month"] or match["only"]), int(match["day"] or 0) or None
    yield (day := on_date(Date((reading,), match.span())))
    if match["hour"]:
        minutes, offset = int(match["hour"]) * HOUR + int(match["minute"]), match["offset"] or "+0000"
        shift = int(offset[:3]) * HOUR + int(offset[0] + offset[-2:])
        moment = day.value * DAY + minutes + int(match["second"] or 0) / 60 - shift
        yield Quantity("time", (minutes,), match.span(), moment=moment)


def _in_field(number: float, key: str, name: str) -> Iterator[Quantity]:
    value, about = abs(number), f"{name} {key}"
    kind, unit, scales = _keyed(key)
    seconds = int(value if value < _TIMESTAMPS.stop else value / 1000)
    if seconds in _TIMESTAMPS:
        yield from (replace(each, about=about) for each in _in_prose(f"{datetime.fromtimestamp(seconds, UTC):%FT%T}"))
    if _is_identifier(key):
        yield Quantity("number", (value,), noun=key, about=about)
    else:
        values = tuple([value * unit * scale for scale in scales]) if value % 1 == 0 else (value * unit,)
        if kind == "percentage" and value < 1:
            values = value, value * 100
        yield Quantity(kind, values, unit=unit, about=about, is_field=True)


@lru_cache(maxsize=4096)
def _in_key(key: object) -> tuple[Quantity, ...]:
    """Such as the day under which its slots are listed, or the 30 days of `peak_30d`. A bare number is mostly an id."""
    if not _FIGURE_IN_KEY.search(text := str(key)):
        return ()
    return tuple(each for each in _in_prose(text.replace("_", " ")) if each.kind != "number")


@lru_cache(maxsize=4096)
def _keyed(key: str) -> tuple[Kind, float, tuple[float, ...]]:
    """The kind and unit that a key suggests, and the scales of its number. Some count in cents under `amount`."""
    words = name_words(key)
    if unit := keyed_unit(key):
        return "duration", unit, (1,)
    if not _PERCENT.isdisjoint(words):
        return "percentage", 1, (1,)
    if not _CENTS.isdisjoint(words):
        return "amount", 1, (0.01, 1)
    if _is_money(key) or not _CURRENCIES.isdisjoint(words):
        return "amount", 1, (1, 0.01) if "amount" in words else (1,)
    return "number", 1, (1,)


def _length(start: Quantity, end: Quantity) -> float:
    """A record with a start and an end gives its length too."""
    return max(end.moment - start.moment if start.moment and end.moment else end.value - start.value, 0)


def _names(record: dict[Any, Any]) -> list[str]:
    if _NAME_KEYS.keys().isdisjoint(record):
        return []
    found = map(record.get, _NAME_KEYS)
    return [name[:_MAX_NAME] for name in found if isinstance(name, str)]


def _as_amount(value: Any) -> float | None:
    """Many services write money as text, as in `"price": "12.50"`."""
    if isinstance(value, str):
        return float(value) if _NUMERIC.fullmatch(value) else None
    return value if isinstance(value, _NUMBER) and abs(value) < _MAX_NUMBER else None


def _amounts(record: dict[Any, Any]) -> dict[str, float]:
    """Its own, those that it keeps in a mapping such as "prices", and the total of each column of its lists."""
    found: dict[str, float] = {}
    for key, value in record.items():
        if isinstance(value, list):
            for row in value:
                for column, cell in row.items() if isinstance(row, dict) else ():
                    if _is_money(column) and (amount := _as_amount(cell)) is not None:
                        found[f"{key} {column}"] = found.get(f"{key} {column}", 0) + amount
        elif _is_money(key):
            for inner, cell in value.items() if isinstance(value, dict) else [(key, value)]:
                if (amount := _as_amount(cell)) is not None:
                    found[str(inner)] = amount
    return found


@lru_cache(maxsize=4096)
def _is_money(key: object) -> bool:
    return not MONEY.isdisjoint(terms(str(key))) and not _is_identifier(str(key))


@lru_cache(maxsize=4096)
def _is_identifier(key: str) -> bool:
    return not _IDENTIFYING.isdisjoint(name_words(key)[-1:])
