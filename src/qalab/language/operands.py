"""The figures from which one of a reply's may be copied or worked out, each with the cues that make it likely."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain, combinations, islice
from operator import mul

from msgspec import Struct

from qalab.language.durations import DAY, HOUR
from qalab.language.identifiers import is_id_field
from qalab.language.ledger import ARITHMETIC
from qalab.language.quantities import Quantity, weekday
from qalab.language.references import terms
from qalab.language.sentences import sentence_at
from qalab.language.sources import CODE, Row, Source
from qalab.language.talk import Talk

_FIELDS, _NEAREST, _FEW, _REACH, _LARGEST = 120, 32, 8, 2000, 10**13
_PERIODS = {
    r"(?i)hour|minute": (24, 60),
    r"(?i)day|dai": (7, 8, 24, 28, 30, 31, 365),
    r"(?i)week": (5, 7, 26, 52),
    r"(?i)month|/mo": (12, 30, 720, 730),
    r"(?i)quarter": (3, 4),
    r"(?i)year|annual|/yr|interest": (12, 24, 26, 52, 365),
    r"(?i)hal[fv]|doubl|twice|both|split": (2,),
}
_CONVERSIONS = {
    r"[kKMGT]i?B": tuple(base**power for base in (1000, 1024) for power in (1, 2, 3, 4)),
    r"mi\b|mile|mph|k[mp]": (1.609, 1000),
    r"lb|kg|kilo": (2.2046, 1000),
    r"ft|feet|met|m\b": (3.281,),
    r"ton|lit|[kM]W|m[lLg]\b|[gL]\b": (1000,),
}
_WORKING: dict[tuple[float, float], int] = {(HOUR, DAY): 8, (DAY, 7 * DAY): 5}
_WORDING = {
    "says total": r"(?i)\b(?:total|altogether|together|combined|in all|sum\b|both|comes? to|overall|including|bring)",
    "says left": r"(?i)\b(?:left|leav|remain|owe|after|net\b|still|short|outstanding|due|now\b|balance)",
    "says more or less": r"(?i)\b(?:more|less|differ|sav|extra|addition|up\b|down|over\b|under|\w+er than|incr|drop)",
    "says would": r"(?i)'d\b|'ll\b|\b(?:would|will|all.in|with\b|puts?\b|takes?\b|works? out)",
    "says each": r"(?i)\b(?:each|per\b|an? (?:day|week|month|year|night)|\w+ly\b|average)",
}
_CONCLUDES = re.compile(r"(?i)\b(?:so|that(?:'s| is| makes)|which (?:is|makes)|you(?:'d| would)|another)\b")
_ITEMISED = re.compile(r" \([^\d()\n]{0,30}\d[^()\n]{0,60} (?:and|plus) [^\d()\n]{0,30}\d")
_COUNTS = frozenset(f"{sort} for amount" for sort in ("number", "field", "bare number", "duration", "percentage"))
_SPOKEN = frozenset(("in reply", "user, lately", "call"))
_TELLING = _SPOKEN | {"in sentence", "a word of the clause", "the clause has its label", "amount for amount"}

Record = Mapping[str, Sequence[float]]


class Operand(Struct, eq=False, gc=False):
    """One value, wherever it stands. Two belong together if they share one of their `ties`: a record, a key or a line.

    A price is worked out from a count of nights only as a factor, and a length of time from another only as a term.
    """

    value: float
    cues: set[str]
    is_term: bool = False
    is_factor: bool = False
    ties: frozenset[tuple[str, object]] = frozenset()


class Slot(Struct, frozen=True):
    """A figure in its place: the `cues` to its operation, its operands, and the values that the reply has `stated`.

    No cue depends on the figure's own value, so a wrong figure has the same slot as the right one.
    """

    figure: Quantity
    cues: frozenset[str]
    operands: tuple[Operand, ...]
    stated: frozenset[float]
    is_whole: bool
    has_data: bool
    """An agent with figures from tools often calculates. One without seldom does, and needs a likely way."""
    may_reckon: bool
    """It has data, or its sentence or the question speaks of a result or a count. Else only a plain step counts."""


def slots_of(figure: Quantity, text: str, shown: Sequence[Quantity], talk: Talk) -> Iterator[Slot]:
    """With the reply's own figures and the records that it has just named, which mostly suffice, and then with all.

    `shown` are the reply's backed figures and its plain numbers, in their order.
    """
    found, (start, end) = _Operands(figure, text, shown, talk), figure.span
    stated = frozenset(round(each.value, 2) for each in shown)
    is_result = _CONCLUDES.search(figure.about) or _ITEMISED.match(text, end)
    cues = frozenset(found.operation_cues())
    is_counted = "number beside" in cues
    is_asked = ARITHMETIC.search(talk.asked[-200:]) or ARITHMETIC.search(text, *sentence_at(text, start))
    may_reckon = bool(talk.data or is_result or is_counted or is_asked)
    for is_whole in (False, True):
        if is_whole:
            found.add_sources()
        has_rate = any("percentage for amount" in each.cues for each in found)
        yield Slot(
            figure=figure,
            cues=cues | {"a rate is given"} if has_rate else cues,
            operands=tuple(found),
            stated=stated,
            is_whole=is_whole,
            has_data=bool(talk.data),
            may_reckon=may_reckon,
        )


class _Operands:
    def __init__(self, figure: Quantity, text: str, shown: Sequence[Quantity], talk: Talk) -> None:
        self._figure, self._text, self._talk = figure, text, talk
        self._found: dict[float, Operand] = {}
        self._given: set[float] = set()
        self._word_cues: dict[tuple[str, bool], list[str]] = {}
        (start, end), self._sentence = figure.span, sentence_at(text, figure.span[0])
        self._before, self._after = text[max(start - _REACH, 0) : start], text[end : end + 200].partition("\n")[0]
        self._line = self._before[-200:].rpartition("\n")[2] + f" {self._after}"
        clause = _words(f"{figure.about} {_heading(self._before)}")
        self._words = {
            "clause": clause,
            "sentence": clause | _words(text[slice(*self._sentence)]),
            "line": _words(self._line),
            "talk": _words(f"{talk.asked} {self._before[-400:]}"),
        }
        self._shown, self._beside = shown, [each for each in shown if self._is_in_sentence(each) and _is_operand(each)]
        self._add_reply(shown)
        if figure.kind == "amount":  # Such as the fare of two legs, for which the sources need no wider search.
            self._add_sums(self._named([*CODE.findall(self._line), *CODE.findall(self._before[-300:])[::-1]])[:3])

    def add_sources(self) -> None:
        self._add_talk()
        self._add_data({each.value for each in self._beside})
        if self._figure.kind == "amount":
            self._add_records()
            self._add_products()
        self._add_gaps(self._shown)
        self._add_constants()

    def __iter__(self) -> Iterator[Operand]:
        return iter(self._found.values())

    def operation_cues(self) -> Iterator[str]:
        figure, kinds = self._figure, Counter(each.kind for each in self._beside)
        yield from (figure.kind, f"{min(kinds[figure.kind], 2)} alike beside", *(f"{kind} beside" for kind in kinds))
        yield from (cue for cue, words in _WORDING.items() if re.search(words, figure.about))
        tests = {
            "rough": figure.is_rough,
            "in a table": "|" in self._after,
            "follows a colon": self._before.rstrip(" ").endswith(":"),
        }
        yield from (cue for cue, holds in tests.items() if holds)

    def _put(self, value: float, *cues: str, is_term: bool = True, is_factor: bool = True) -> Operand:
        value = round(abs(value), 6)
        if (operand := self._found.get(value)) is None:
            operand = Operand(value, {"fraction" if value < 1 else "count" if value < 13 and value % 1 == 0 else "any"})
            if 0 < value < _LARGEST:
                self._found[value] = operand
        operand.cues.update(cues)
        operand.is_term |= is_term
        operand.is_factor |= is_factor and value != 1
        return operand

    def _derive(self, value: float, *cues: str, is_term: bool = True, is_factor: bool = True) -> Operand:
        """A total or a second reading. That a given figure happens to equal one says nothing about that figure."""
        if round(abs(value), 6) in self._given:
            return Operand(value, set())
        return self._put(value, *cues, is_term=is_term, is_factor=is_factor)

    def _add(self, given: Quantity, *cues: str, place: tuple[str, ...] = ()) -> list[Operand]:
        """Under each of its readings. Only the likeliest `place` of a value counts, which is the first."""
        figure, sort = self._figure, _sort(given)
        cues += (f"{sort} for {figure.kind}", *(() if "in sentence" in cues else self._cues_in_words(given)))
        if given.kind == figure.kind and (given.noun or given.currency):
            is_same = (given.noun[:3].lower(), given.currency) == (figure.noun[:3].lower(), figure.currency)
            cues += ("same unit" if is_same else "other unit",)
        first, *others = _readings(given, figure)
        is_term = figure.kind != "amount" or sort in ("amount", "field", "bare number") or given.value > 999
        is_factor = figure.kind != "duration" or given.kind not in ("duration", "elapsed")
        if (value := round(abs(first), 6)) not in self._given:
            self._given.add(value)
            self._found.pop(value, None)
            cues += place
        added = [self._put(first, *cues, is_term=is_term, is_factor=is_factor)]
        for each in others:
            added.append(self._derive(each, "other reading", *cues, is_term=is_term, is_factor=is_factor))
        return added

    def _cues_in_words(self, given: Quantity) -> list[str]:
        if (cues := self._word_cues.get((given.about, given.is_field))) is None:
            words, clause = _words(given.about), self._words["clause"]
            cues = [f"a word of the {place}" for place, own in self._words.items() if not words.isdisjoint(own)]
            if len(words & clause) > 1:
                cues.append("two words of the clause")
            if given.is_field and not clause.isdisjoint(_words(_key(given))):
                cues.append("the clause has its key")
            self._word_cues[given.about, given.is_field] = cues
        return cues

    def _cues_in_key(self, key: str) -> list[str]:
        return self._cues_in_words(Quantity("amount", (0,), about=key, is_field=True))

    def _is_in_sentence(self, other: Quantity) -> bool:
        return self._sentence[0] <= other.span[0] < self._sentence[1]

    def _line_of(self, other: Quantity) -> int:
        return self._text.rfind("\n", max(other.span[0] - _REACH, 0), other.span[0])

    def _add_reply(self, shown: Sequence[Quantity]) -> None:
        figure, ends = self._figure, Counter(each.span for each in shown)
        shown = [each for each in shown if _is_operand(each) and ends[each.span] < 2]  # A range is no operand.
        before = [each for each in reversed(shown) if each.span < figure.span][:_NEAREST]
        after = [each for each in shown if each.span > figure.span][:_NEAREST]
        for side, run in (("before", before), ("after", after)):
            ranks: dict[str, int] = {}
            for each in run:
                rank = ranks[each.kind] = ranks.get(each.kind, 0) + 1
                cues = ["in reply", f"{side}, {rank if rank < 3 else 'near' if rank < 6 else 'far'}"]
                for operand in self._add(each, *cues, *(["in sentence"] if self._is_in_sentence(each) else [])):
                    operand.ties |= {("same line", self._line_of(each))}
            self._add_totals([each for each in run if each.kind == figure.kind], side)

    def _add_totals(self, run: Row, side: str) -> None:
        """Of the figures above it or below it, of the last on each of their lines, and of those with one label."""
        is_factor = self._figure.kind != "duration"
        last_on = {self._line_of(each): each for each in sorted(run, key=lambda each: each.span)}
        for cells in (run, [each for each in run if last_on[self._line_of(each)] is each]):
            values = [_readings(each, self._figure)[0] for each in cells]
            for count, total in islice(enumerate(accumulate(values), 1), 1, None):
                self._derive(
                    total, f"total {side}", "of all" if count == len(values) else "of some", is_factor=is_factor
                )
                if side == "before" and 2 < count < 7:
                    self._derive(2 * values[count - 1] - total, "what the first leaves", is_factor=is_factor)
        labelled: dict[frozenset[str], Row] = defaultdict(list)
        for each in run:
            labelled[_words(each.about)].append(each)
        for cells in (each for label, each in labelled.items() if label and len(each) > 1):
            total = sum(_readings(each, self._figure)[0] for each in cells)
            self._derive(total, "total of one label", *self._cues_in_words(cells[0]), is_factor=is_factor)

    def _add_talk(self) -> None:
        talk = self._talk
        for each, by, turn in talk.said:
            if _is_operand(each):
                self._add(each, by, *([f"{by}, lately"] if turn >= talk.turn - (by == "agent") else []))
        # A long document has a figure for any calculation, so only those that the talk touches on count.
        for each in talk.terms:
            if _is_operand(each) and ((len(talk.terms) <= _FEW and talk.data) or self._cues_in_words(each)):
                self._add(each, "document")

    def _add_data(self, beside: set[float]) -> None:
        """The latest first, while there is room. An older amount counts if the talk names its record."""
        room = _FIELDS
        for age, (source, origin, turn) in enumerate(self._talk.data):
            size = len(source.quantities)
            if room <= 0:
                break
            cues = ["latest" if age < 1 else "late" if age < 4 else "old"]
            cues += ["this turn"] if turn == self._talk.turn else []
            cues += ["among few"] if size < 6 else ["among many"] if size > 30 else []
            for each in filter(_is_operand, source.quantities[:room]):
                row, label = source.row_of.get(id(each), ()), _words(source.label_of.get(id(each), ""))
                own = [f"the {place} has its label" for place, words in self._words.items() if label & words]
                if beside and any(other.value in beside and other is not each for other in row):
                    own.append("its record is in the sentence")
                for operand in self._add(each, origin, *own, place=tuple(cues)):
                    operand.ties |= {("same record", id(row or source)), ("same key", _key(each))}
            room -= min(size, 2 * _NEAREST)
            if age < _FEW:
                self._add_lists(source, cues, is_latest=age < 4)

    def _add_lists(self, source: Source, cues: list[str], *, is_latest: bool) -> None:
        figure = self._figure
        for size in source.sizes & set(range(2, 50)):
            self._put(size, "length of a list", is_term=figure.kind != "amount")
        columns = [each for each in source.columns[:_NEAREST] if _is_operand(each[0])]
        values = [[_readings(each, figure)[0] for each in column] for column in columns]
        for (first, *_), cells in zip(columns, values, strict=True):
            own = [f"{_sort(first)} for {figure.kind}", *cues, *self._cues_in_words(first)]
            self._derive(sum(cells), "total of a list", *own).ties |= {("same key", _key(first))}
            self._derive(sum(cells) / len(cells), "mean of a list", *own)
            has_parts = is_latest and len(columns) < _FEW and len(cells) < 7 and first.kind == figure.kind
            for total in _parts(cells) if has_parts else ():
                self._derive(total, "total of a part" if len(cells) < 5 else "total of one of many parts")
        for one, other in combinations(values[:4], 2):
            if len(one) == len(other):
                self._derive(total := sum(map(mul, one, other)), "total of products", *cues)
                self._derive(total / 100, "total of products", "other reading", *cues)

    def _add_records(self) -> None:
        """The amounts of the records that the talk names by their codes or their words."""
        records, on_line = self._talk.records(), CODE.findall(self._line)
        in_reply = [*on_line, *CODE.findall(self._before)[::-1]]
        for place, codes in (("line", on_line), ("reply", in_reply), ("talk", [*in_reply, *self._talk.codes()])):
            named = self._named(codes)
            for key, amounts in (each for record in named for each in record.items()):
                for amount in amounts:
                    self._put(amount, f"the {place} names its record", "amount for amount", *self._cues_in_key(key))
        self._add_sums(named)
        described = defaultdict[str, set[float]](set)
        for word in sorted(each for each in self._words["talk"] | self._words["line"] if each in records):
            for key, amounts in records[word].items():
                described[key].update(amounts)
        for total in (total for amounts in described.values() for total in _parts(sorted(amounts))):
            self._derive(total, "total of described records")

    def _named(self, codes: Sequence[str]) -> list[Record]:
        records = self._talk.records() if codes else {}
        return [records[code] for code in dict.fromkeys(codes) if code in records][:10]

    def _add_sums(self, named: Sequence[Record]) -> None:
        for key, total in _by_key(named):
            self._derive(total, "total of named records", *self._cues_in_key(key))

    def _add_products(self) -> None:
        """A price times its count is often one term of a sum."""
        known = [each for each in islice(self, 100) if "other reading" not in each.cues]
        counts = [each for each in known if not _COUNTS.isdisjoint(each.cues) and each.value != 1]
        spoken = [each for each in counts if not _SPOKEN.isdisjoint(each.cues)][:5]
        prices = [each for each in known if {"amount for amount", "field for amount"} & each.cues][:_NEAREST]
        given = set(self._found)
        for at, price in enumerate(prices):
            records = {tie for tie in price.ties if tie[0] == "same record"}
            linked = [each for each in counts if each is not price and not records.isdisjoint(each.ties)]
            for how, others in (
                ("product in a record", linked[:4]),
                ("product of the talk", spoken if at < 12 else []),
            ):
                for count in (each for each in others if round(price.value * each.value, 6) not in given):
                    cues = [f"product, {each}" for each in price.cues & _TELLING]
                    cues += (f"count, {each}" for each in count.cues & (_TELLING | _COUNTS))
                    self._derive(price.value * count.value, "product", how, *cues).ties |= records

    def _add_gaps(self, shown: Sequence[Quantity]) -> None:
        """The time between two days, or between two times of day."""
        figure, talk = self._figure, self._talk
        is_length, clock = figure.kind == "duration", filter(None, (talk.timeline.today, talk.timeline.now))
        nearest = sorted(
            (each for each in shown if each.is_moment), key=lambda each: abs(each.span[0] - figure.span[0])
        )
        given = (each for source, _, _ in islice(talk.data, _FEW) for each in source.quantities[:_NEAREST])
        known = chain(nearest[:6], clock, given, (each for each, _, _ in talk.said))
        moments = [*islice((each for each in known if each.kind == "time" or each.is_day), _NEAREST)]
        for kind, unit in (("date", DAY), ("time", HOUR)):
            distinct: dict[float, Quantity] = {}
            for each in (talk.timeline.placed(each) for each in moments if each.kind == kind):
                distinct.setdefault(each.moment if figure.unit < 1 and each.moment else each.value, each)
            for (_, one), (rank, other) in combinations(enumerate([*distinct.values()][: _FEW if is_length else 4]), 2):
                cue = f"gap for {'duration' if is_length else 'other'}, {('nearest', 'near', 'far', 'far')[rank // 2]}"
                for how, minutes in _between(one, other):
                    count = minutes / (figure.unit if is_length else unit)
                    self._put(count, cue, how, is_term=figure.kind != "amount", is_factor=not is_length)
                    if figure.unit > DAY:  # An age is rounded down.
                        self._put(count // 1, cue, "rounded down", is_factor=False)

    def _add_constants(self) -> None:
        figure = self._figure
        for value in [each.value for each in islice(self, _FEW)] if self._after.startswith("°") else ():
            self._put(value * 1.8 + 32, "converted")
            self._put((value - 32) / 1.8, "converted")
        near = f"{self._before[-100:]} {self._text[figure.span[0] : figure.span[1] + 60]} {self._talk.asked[-100:]}"
        constants = {
            each: "conversion" for unit, own in _CONVERSIONS.items() if re.match(unit, figure.noun) for each in own
        }
        if figure.kind != "duration":
            constants |= {
                count: "period" for word, counts in _PERIODS.items() if re.search(word, near) for count in counts
            }
        if self._talk.data and figure.kind in ("amount", "number"):
            constants = {each: f"the number {each}" for each in (2, 100, 1000)} | constants
        for value, cue in constants.items():
            self._put(value, cue, *([] if value in self._found else ["only a constant"]), is_term=False)
        if figure.kind == "number":
            self._put(1, "the number 1")


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(filter(str.isalpha, terms(text)))


def _heading(before: str) -> str:
    """In a table, the label of the figure's row and the heading of its column."""
    *above, line = before.split("\n")
    if not line.lstrip().startswith("|"):
        return ""
    top = next((at for at in range(len(above) - 1, 0, -1) if "--" in above[at]), 0)
    cells, column = above[top - 1].split("|") if top else [], line.count("|")
    return f"{line.split('|')[1]} {cells[column] if column < len(cells) else ''}"


def _key(given: Quantity) -> str:
    return given.about.rpartition(" ")[2] if given.is_field else given.noun or given.kind


def _sort(given: Quantity) -> str:
    return given.kind if given.kind != "number" or given.noun else "field" if given.is_field else "bare number"


def _is_operand(figure: Quantity) -> bool:
    """A long number that counts nothing is mostly an id."""
    if figure.kind == "number":
        is_grouped = figure.span[1] - figure.span[0] != len(f"{figure.value:.0f}")
        is_short = figure.value < (10**6 if figure.noun else 10**4)
        return (figure.is_field or is_grouped or is_short) and not is_id_field(figure.noun)
    return not figure.is_moment and figure.step > 0


def _readings(given: Quantity, figure: Quantity) -> tuple[float, ...]:
    """A percentage is a share of 1, and a duration is in the figure's unit where that has one."""
    if given.kind == "percentage":
        return tuple(each / 100 for each in given.values[::-1])
    if given.kind == "elapsed":
        unit = figure.unit if figure.kind == "duration" else HOUR
        return tuple(each / unit for each in sorted(given.values, reverse=unit >= HOUR))
    if given.kind == "duration":
        if figure.kind == "duration":
            at_work = _WORKING.get((given.unit, figure.unit))
            return given.value / figure.unit, *([given.count / at_work] if at_work else [])
        return (given.count, given.value / HOUR) if given.unit < HOUR else (given.count,)
    if given.is_field and given.value > 10**4 and "micro" in given.about.lower():
        return (given.value / 10**6,)
    if given.kind == "number" and not given.noun:
        if figure.kind == "duration" and given.value > 23:  # In an unsaid unit.
            return given.value, *(given.value * unit / figure.unit for unit in (1, 1 / 60, 1 / 60_000))
        if given.is_field and 1 < given.value < 100 and (figure.kind == "percentage" or given.value % 5 == 0):
            return given.value, given.value / 100  # It may be in percent.
    return given.values


def _between(one: Quantity, other: Quantity) -> Iterator[tuple[str, float]]:
    """In minutes, by each way of counting."""
    if one.kind == "time":
        gap = abs(one.moment - other.moment if one.moment and other.moment else one.value - other.value)
        yield from (("of times", gap), ("overnight", -gap % DAY))
        return
    first, last = sorted((int(one.value), int(other.value)))
    yield from (("of days", (last - first) * DAY), ("with both ends", (last - first + 1) * DAY))
    if last - first < 100:
        yield "of working days", DAY * sum(weekday(day) < 5 for day in range(first, last + 1))


def _parts(values: Sequence[float]) -> set[float]:
    """The total of each choice of two or more of the first six."""
    totals = {0.0}
    for value in values[:6]:
        totals |= {total + value for total in totals}
    return totals.difference(values)


def _by_key(records: Sequence[Record]) -> Iterator[tuple[str, float]]:
    """Sums of the same field of two to four records in a row."""
    for start, first in enumerate(records):
        for key, values in first.items():
            totals = set(values)
            for record in records[start + 1 : start + 4]:
                totals = {total + value for total in totals for value in record.get(key, ())}
                yield from ((key, total) for total in totals)
