"""Reads a source, be it prose or a tool's JSON, for its figures and what each is about."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache
from typing import Any

from msgspec import Struct

from qalab.core.tool_names import name_words
from qalab.core.tool_results import result_data
from qalab.language.contacts import Contact, find_contacts
from qalab.language.dates import Date, find_dates
from qalab.language.durations import compact_minutes, find_durations, keyed_minutes
from qalab.language.figures import Figure, figures_outside
from qalab.language.matching import Span
from qalab.language.references import terms
from qalab.language.sentences import phrase_pattern, plain

MONEY = terms("price cost fee charge amount total subtotal balance refund payment due tax credit salary budget fare")
"""The words by which a bare number is known to be money."""
_NO_TOPIC = terms("price cost fee charge dollar euro pound usd amount total subtotal take come yes currently")
_NAME_KEYS = [(key, key.title()) for key in ("name", "title", "label", "subject", "summary", "description")]
_IDENTIFYING = frozenset("id ids zip code number phone".split())
_TIMESTAMPS = range(10**9, 4 * 10**9)
_REACH = 120
_MAX_DEPTH = 40
_NUMBER_TYPES = (int, float)
_MAX_NUMBER = 10**15
CODE = re.compile(r"\b(?=[A-Z_-]{0,20}\d)[A-Z\d][A-Z\d_-]{3,30}\b")
"""An identifier by which a reply may name a record."""
_FOLD = re.compile(r"\\?\n[ \t]{1,40}(?![-*•\s]|\d{1,2}[.)]\s|[\w ]{1,30}:\s)\\?")
_BREAK = re.compile(r"[.!?;,](?=\s|$)|\n|\s(?:and|but|while|whereas|or)\s")
_YEAR = phrase_pattern(r"\b(?:in|since|until) (?:19|20)\d\d$")
_NUMERIC = re.compile(r"-?\d{1,12}(?:\.\d{1,18})?")
_WORDY = re.compile(r"[ %,=\t$€£]|^[\W_]")
_BARE = re.compile(r"""(?:[a-z"'][:,=]|\|) ?"?$""")
_HEADER = re.compile(r'"?\w[\w ()%$/-]{0,40}"?([,;\t])(?! )[^\n]{1,2000}\n.')
_CLOCK = re.compile(r"(\d(?<![\d:+-].)(?:(?<=[01])\d|(?<=2)[0-3])?):([0-5]\d)")


class Mention(Struct, frozen=True):
    """One value in a source. `kind` is amount, percentage, duration (in minutes) or, with no unit, number.

    `about` is the words that say what it is: its clause, or its key and the name of its record.
    """

    kind: str
    value: float
    about: str
    currency: str | None = None
    is_money: bool = False


@lru_cache(maxsize=8192)
def topic(about: str) -> frozenset[str]:
    """The terms that say what a figure is of."""
    return frozenset(term for term in terms(about) if term.isalpha()) - _NO_TOPIC


def clause_round(text: str, span: Span) -> str:
    """The words of the clause that holds a figure, without the figure."""
    before, after = text[max(span[0] - _REACH, 0) : span[0]], text[span[1] : span[1] + _REACH]
    return f"{_BREAK.split(before)[-1]} {_BREAK.split(after, 1)[0]}"


class Source:
    """`prose` is its text unfolded, or the texts within its JSON.

    `columns` holds, for each list of records, the amounts under one key, and `sizes` the lengths of its lists.
    `records` holds the amounts of each record under the record's codes and the terms of its name.
    `keyed` holds each text and number with its key.
    """

    def __init__(self, text: str) -> None:
        self._fields: list[Mention] = []
        self._texts: list[str] = []
        self.keyed: list[tuple[str, str | float]] = []
        self.columns: list[list[float]] = []
        self.records: list[tuple[str, dict[str, float]]] = []
        self.sizes: set[int] = set()
        self._walk(text, "", "", 0)
        self.prose = plain("\n".join(dict.fromkeys(self._texts)))

    def _walk(self, value: Any, key: str, name: str, depth: int) -> None:
        if isinstance(value, str) and (depth == 0 or value.lstrip()[:1] in ("{", "[")):
            data = result_data(value.strip())
            value = data if isinstance(data, dict | list) else value
        if isinstance(value, str) and "\n" in value:
            value = _table(value) or value
        if isinstance(value, str):
            if not _NUMERIC.fullmatch(value) or is_identifier(key):
                self._texts.append(_FOLD.sub(" ", value) if "\n" in value else value)
                self.keyed.append((key, self._texts[-1]))
                return
            self._texts.append(value)
            value = float(value)
        if isinstance(value, (dict, list)) and depth < _MAX_DEPTH:
            self._walk_into(value, key, name, depth + 1)
        elif isinstance(value, _NUMBER_TYPES) and not isinstance(value, bool) and abs(value) < _MAX_NUMBER:
            self._add_number(abs(value), key, name)
        elif isinstance(value, date):  # YAML reads these.
            self._texts.append(str(value))
            self.keyed.append((key, str(value)))

    def _walk_into(self, value: dict[Any, Any] | list[Any], key: str, name: str, depth: int) -> None:
        if isinstance(value, list):
            self.sizes.add(len(value))
            fields = [(key, item) for item in value]
        else:
            name = next(iter(_names(value)), name)
            # Under "prices", the key "small" names an amount too.
            holds_money = is_money(key) and all(isinstance(item, _NUMBER_TYPES) for item in value.values())
            fields = [(f"{key} {inner}" if holds_money else str(inner), item) for inner, item in value.items()]
        columns = defaultdict(list)
        for inner, item in fields:
            self._walk(item, inner, name, depth)
            if isinstance(item, dict):
                for column, cell in _amounts(item).items():
                    columns[column].append(cell)
            elif isinstance(item, _NUMBER_TYPES) and abs(item) < _MAX_NUMBER and is_money(key):
                columns[key].append(item)
        self.columns += (column for column in columns.values() if len(column) > 1)
        if isinstance(value, dict) and (amounts := _amounts(value)):
            codes = (each for each in value.values() if isinstance(each, str) and CODE.fullmatch(each))
            names = terms(" ".join(_names(value)))
            self.records += ((code, amounts) for code in (*codes, *names))

    def _add_number(self, value: float, key: str, name: str) -> None:
        seconds = int(value if value < _TIMESTAMPS.stop else value / 1000)
        if seconds in _TIMESTAMPS:
            self._texts.append(f"{int(value)}\n{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}")
            self.keyed.append((key, self._texts[-1]))
        self.keyed.append((key, value))
        about = f"{name} {key}"
        self._fields.append(Mention(kind="number", value=value, about=about, is_money=is_money(key) or not key))
        if isinstance(value, int) and _may_be_cents(key):
            self._fields.append(Mention(kind="number", value=value / 100, about=about))

    @cached_property
    def _wordy(self) -> str:
        """Its lines that are more than an identifier or a timestamp, which is where figures can be."""
        return "\n".join(line for line in self.prose.split("\n") if _WORDY.search(line))

    @cached_property
    def figures(self) -> list[Figure]:
        return figures_outside(self._wordy, list(find_contacts(self._wordy)))

    @cached_property
    def mentions(self) -> list[Mention]:
        """Its amounts, percentages and bare numbers. "5 days" is none of them."""
        text, found = self._wordy, list(self._fields)
        for figure in self.figures:
            is_bare = not figure.unit or figure.unit.lower().startswith(("pound", "quid", "each"))
            is_year = figure.kind == "number" and _YEAR.search(text, max(figure.span[0] - 8, 0), figure.span[1])
            if figure.kind != "time" and is_bare and not is_year:
                about = clause_round(text, figure.span)
                is_price = figure.kind == "amount" or (figure.kind == "number" and is_money(about[-40:]))
                found += (
                    Mention(kind=figure.kind, value=value, about=about, currency=figure.currency, is_money=is_price)
                    for value in figure.values
                )
        return found

    @cached_property
    def durations(self) -> list[Mention]:
        return [
            Mention("duration", minutes, clause_round(self._wordy, duration.span) if duration.count else "")
            for duration in find_durations(self._wordy)
            for minutes in duration.minutes
        ]

    @cached_property
    def lengths(self) -> set[float]:
        """Its lengths of time in minutes, with those that programs write: `30s`, `PT1H30M`, `"timeout_ms": 500`."""
        keyed = (keyed_minutes(mention.about, mention.value) for mention in self._fields)
        return {*(mention.value for mention in self.durations), *compact_minutes(self.prose), *filter(None, keyed)}

    @cached_property
    def numbers(self) -> set[float]:
        spelled = (value for figure in self.figures if figure.kind == "number" for value in figure.values)
        years = (year for each in self.dates for year, _, _ in each.readings if year)
        return {*spelled, *years, *(mention.value for mention in self._fields)}

    @cached_property
    def unitless(self) -> set[float]:
        """The numbers whose unit goes unsaid, as in `"days": 30` or "Ann, 30, said"."""
        text = self._wordy
        return {mention.value for mention in self._fields}.union(
            *(
                figure.values
                for figure in self.figures
                if _BARE.search(text, max(figure.span[0] - 4, 0), figure.span[0])
                and not re.match(r"-\d| \w", text[figure.span[1] : figure.span[1] + 2])
            )
        )

    @cached_property
    def dates(self) -> list[Date]:
        return find_dates(self.prose)

    @cached_property
    def contacts(self) -> list[Contact]:
        return list(find_contacts(self.prose, any_digits=True))

    def clock_times(self) -> Iterator[int]:
        """Its times of day, in minutes and in order."""
        return (int(hour) * 60 + int(minute) for hour, minute in _CLOCK.findall(self.prose))


@lru_cache(maxsize=256)
def read_source(text: str) -> Source:
    return Source(text)


def _names(record: dict[Any, Any]) -> list[str]:
    found = [record.get(key) or record.get(titled) for key, titled in _NAME_KEYS]
    return [name[:_REACH] for name in found if isinstance(name, str)]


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


def _as_amount(value: Any) -> float | None:
    """Many services write money as text, as in `"price": "12.50"`."""
    if isinstance(value, str):
        return float(value) if _NUMERIC.fullmatch(value) else None
    return value if isinstance(value, _NUMBER_TYPES) and abs(value) < _MAX_NUMBER else None


def _amounts(record: dict[Any, Any]) -> dict[str, float]:
    """Its own, those that it keeps in a mapping such as "prices", and the total of each column of its lists."""
    found: dict[str, float] = {}
    for key, value in record.items():
        if isinstance(value, list):
            for row in value:
                for column, cell in row.items() if isinstance(row, dict) else ():
                    if is_money(column) and (amount := _as_amount(cell)) is not None:
                        found[f"{key} {column}"] = found.get(f"{key} {column}", 0) + amount
        elif is_money(key):
            for inner, cell in value.items() if isinstance(value, dict) else [(key, value)]:
                if (amount := _as_amount(cell)) is not None:
                    found[str(inner)] = amount
    return found


@lru_cache(maxsize=4096)
def is_money(key: object) -> bool:
    return not MONEY.isdisjoint(terms(str(key))) and not is_identifier(str(key))


@lru_cache(maxsize=4096)
def is_identifier(key: str) -> bool:
    return not _IDENTIFYING.isdisjoint(name_words(key)[-1:])


@lru_cache(maxsize=4096)
def _may_be_cents(key: str) -> bool:
    """Payment services count in cents under `amount`."""
    return not {"cents", "minor", "amount"}.isdisjoint(name_words(key))
