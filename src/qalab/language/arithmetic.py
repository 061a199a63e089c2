"""The figures under discussion, each weighed by how likely it is that an amount was worked out from it."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, combinations, islice, starmap
from operator import itemgetter, mul

from qalab.language.durations import DAY, HOUR
from qalab.language.identifiers import is_id_field
from qalab.language.ledger import ARITHMETIC, Origin
from qalab.language.odds import Weights, odds_by_depth
from qalab.language.quantities import Quantity, topic
from qalab.language.references import terms
from qalab.language.sentences import sentence_at
from qalab.language.sources import CODE, Row, Source
from qalab.language.steps import periods

LIKELY, POSSIBLE = 0.7, 0.5
"""The odds at which an amount counts as worked out, and as perhaps so."""
SURE = 1.5
"""Odds that need no look at the sources."""
IN_SENTENCE, GIVEN, IN_DOCUMENT, NAMED, LISTED, USUAL = 5, 0.5, 0.5, 0.3, 0.1, 0.03
"""Beside the nearest figure of the talk, the weight of one in the same sentence, of a tool's, of a document's, of the
total of some records that the talk names, of a list's total, and of a factor that anybody may use."""
_REACH, _MAX_FIELDS, _MAX_TERMS, _FEW, _LARGEST = 24, 200, 8, 40, 10**12

_Values = Iterator[tuple[float, float]]
_Weighed = Iterator[tuple[Quantity, float]]


class Sums:
    """The figures of a conversation so far."""

    def __init__(self) -> None:
        self._data: deque[Source] = deque(maxlen=_REACH)
        self._terms: deque[Quantity] = deque(maxlen=_MAX_FIELDS)
        self._said: deque[Quantity] = deque(maxlen=2 * _REACH)
        self._records: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)
        self._named: list[str] = []
        self._asked = ""

    def add(self, source: Source, origin: Origin) -> None:
        if origin == "document":
            self._terms.extendleft(each for each in source.quantities if each.is_term or each.is_field)
        elif origin != "tool":
            self._said.extendleft(source.quantities)
            self._asked = f"{self._asked} {source.prose}"[-400:]
        elif source.quantities:
            self._data.appendleft(source)
        for code, fields in source.records:
            for key, amount in fields.items():
                self._records[code][key] = [*dict.fromkeys([amount, *self._records[code].get(key, [])])][:3]

    def remember(self, text: str, backed: Iterable[Quantity]) -> None:
        """Later replies may build on this one's codes, and on a subtotal that is right."""
        self._named = [*CODE.findall(text)[::-1], *self._named][:_REACH]
        self._said.extendleft(backed)

    def odds(self, figure: Quantity, text: str, shown: Sequence[Quantity]) -> float:
        """`shown` are the reply's backed figures and its plain numbers, in their order."""
        (start, end), (opening, close) = figure.span, sentence_at(text, figure.span[0])
        words, stated = text[max(start - 2000, 0) : end + 2000], [each for each in shown if each.kind == "amount"]
        # With no data and no word of arithmetic, an amount takes one step at most, and a round one is no sum.
        is_reckoned = bool(self._data) or ARITHMETIC.search(words) is not None
        may_add = is_reckoned or figure.value % 5 != 0
        # Working mostly stands before its result.
        nearest = sorted(shown, key=lambda each: max(start - each.span[1], 1.5 * (each.span[0] - end)))
        weighed = [
            (each, weight * IN_SENTENCE if opening <= each.span[0] < close else weight)
            for each, weight in _by_rank(each for each in nearest if may_add or each.kind != "amount")
        ]
        totals = [*_running_totals(figure, stated)] if may_add else []
        named = periods(f"{text[max(start - 100, 0) : end + 60]} {self._asked[-100:]}")
        counts: list[tuple[float, float]] = [(count, LISTED) for count in named]
        counts += [(2, USUAL), (12, USUAL)] if self._data else []
        if (odds := next(_odds(figure, weighed, totals, counts, stated))) >= SURE:
            return odds
        given, listed = [*self._given(words)], [*self._totals(text, figure), *self._differences()]
        weighed += (*_by_rank(self._said), *given)
        sizes = {size for source in islice(self._data, _MAX_TERMS) for size in source.sizes if 1 < size < 10}
        counts += (*((size, 2 * USUAL) for size in sizes), *_gaps(weighed))
        # The figures beside it may be results of their own, as in a list, and have no part in this one.
        apart = [[(each, min(weight, LISTED)) for each, weight in weighed]] if len(given) <= _FEW else []
        ways = (_odds(figure, each, [*totals, *listed], counts, stated) for each in (weighed, *apart))
        best = 0.0
        for odds in chain.from_iterable(islice(zip(*ways, strict=True), None if is_reckoned else 1)):
            if (best := max(best, odds)) >= LIKELY:
                break
        return best

    def _given(self, words: str) -> _Weighed:
        """A tool's figure counts the less for being old, or one of many."""
        for age, source in enumerate(self._data):
            weight = GIVEN / (1 + age / 3) / (len(source.quantities) + 2) ** 0.75
            yield from ((each, weight) for each in source.quantities[:_MAX_FIELDS] if _is_operand(each))
        talk = terms(f"{self._asked} {words}")
        for each in self._terms:  # A document's clauses share some word with any talk.
            if len(shared := terms(each.about) & talk) > 1 or (shared and topic(each.about) <= shared):
                yield each, IN_DOCUMENT / (len(self._terms) + 2) ** 0.5

    def _differences(self) -> _Values:
        """Between the values of one field, such as the prices of two things."""
        by_key = defaultdict[str, set[float]](set)
        for each in (each for source in islice(self._data, _MAX_TERMS) for each in source.quantities[:_REACH]):
            if each.is_field and _may_be_money(each):
                by_key[each.about.rpartition(" ")[2]].add(each.value)
        for alike in (each for each in by_key.values() if len(each) <= _MAX_TERMS):
            weight = NAMED / len(alike) / len(by_key) ** 0.5
            yield from ((abs(one - other), weight) for one, other in combinations(alike, 2))

    def _totals(self, text: str, figure: Quantity) -> _Values:
        """Those of the sources' lists and of parts of them, and those of the records that the talk names."""
        lists = ([_values(each) for each in source.columns[:_REACH] if _is_summed(each[0])] for source in self._data)
        for age, columns in enumerate(islice(filter(None, lists), _MAX_TERMS)):
            weight = LISTED / (1 + age) / len(columns) ** 0.5
            for column in columns:
                yield from ((sum(column), weight), (sum(column) / len(column), weight / 2))
                yield from _parts(column, weight) if len(columns) < _MAX_TERMS else ()
            for one, other in combinations(columns[:4], 2):
                yield from [(sum(map(mul, one, other)), weight)] if len(one) == len(other) else ()
        start, end = figure.span
        line, before = text[end : end + 200].partition("\n")[0], text[max(start - 2000, 0) : start]
        codes = dict.fromkeys([*CODE.findall(line), *CODE.findall(before)[::-1], *self._named])
        yield from _by_key([self._records[code] for code in codes if code in self._records][:10])
        described = defaultdict[str, set[float]](set)
        for term in terms(f"{self._asked} {before} {line}") & self._records.keys():
            for key, amounts in self._records[term].items():
                described[key].update(amounts)
        for found in described.values():
            yield from _parts(sorted(found), NAMED)


def _odds(
    figure: Quantity,
    weighed: Sequence[tuple[Quantity, float]],
    totals: Sequence[tuple[float, float]],
    counts: Sequence[tuple[float, float]],
    stated: Sequence[Quantity],
) -> Iterator[float]:
    amounts = _merged(chain(totals, *starmap(_as_amount, weighed)))
    factors = _merged(chain(*starmap(_either_way, counts), *starmap(_as_factor, weighed)))
    return odds_by_depth(figure, amounts, factors, {each.value for each in stated})


def _merged(weighed: Iterable[tuple[float, float]]) -> Weights:
    """A value that is given in several places is as likely as it is in the likeliest."""
    return {value: weight for value, weight in sorted(weighed, key=itemgetter(1)) if 0 < value < _LARGEST}


def _is_operand(figure: Quantity) -> bool:
    """A long number that counts nothing is mostly an id."""
    if figure.kind == "number":
        most = 10**8 if figure.is_field else 10**6 if figure.noun else 1000
        return (figure.value < most or "micro" in figure.about.lower()) and not is_id_field(figure.noun)
    return figure.kind not in ("time", "elapsed") and figure.step > 0


def _by_rank(figures: Iterable[Quantity]) -> _Weighed:
    ranks = defaultdict[str, dict[float, int]](dict)
    operands = [*filter(_is_operand, figures)]
    ends = Counter(each.span for each in operands if each.kind == "duration")
    for each in (each for each in operands if ends[each.span] < 2):  # A range, such as "5-7 days", is none.
        seen = ranks[each.kind]
        yield each, 1 / (seen.setdefault(each.value, len(seen)) + 1)


def _gaps(weighed: Sequence[tuple[Quantity, float]]) -> _Values:
    """Between two counts or two days."""
    for kind, unit in (("number", 1), ("duration", DAY), ("date", 1)):
        alike = _merged((each.value / unit, weight) for each, weight in weighed if each.kind == kind)
        for one, other in combinations(sorted(alike, key=alike.__getitem__)[-4:], 2):
            yield abs(one - other), min(alike[one], alike[other]) / 3


def _may_be_money(figure: Quantity) -> bool:
    """A bare number may be, but a small whole one is mostly a count."""
    is_bare = figure.kind == "number" and not figure.noun and _is_operand(figure)
    return figure.kind == "amount" or (is_bare and (figure.value > 12 or figure.value % 1 != 0))


def _as_amount(operand: Quantity, weight: float) -> _Values:
    if _may_be_money(operand):
        scale = 10**-6 if "micro" in operand.about.lower() else 1
        share = 1 if operand.kind == "amount" or operand.is_field else 1 / 3
        yield from ((value * scale, weight * share) for value in operand.values)
    elif operand.is_field and operand.kind == "number":
        yield operand.value, weight / 3


def _as_factor(operand: Quantity, weight: float) -> _Values:
    count = operand.count
    if operand.kind == "percentage" or (operand.kind == "number" and count < 1):
        share = count / 100 if operand.kind == "percentage" else count
        yield from ((share, weight), (1 + share, weight / 2), (1 - share, weight / 2))
    elif operand.kind in ("number", "duration"):
        yield from _either_way(count, weight)
        if operand.kind == "duration" and operand.unit < HOUR:
            yield operand.value / HOUR, weight
        elif operand.is_field and count < 100:  # It may be in percent.
            yield count / 100, weight / 3


def _either_way(count: float, weight: float) -> _Values:
    yield from () if count in (0, 1) else ((count, weight), (1 / count, weight / 2))


def _running_totals(figure: Quantity, stated: Sequence[Quantity]) -> _Values:
    """Of the amounts above it or below it, and what the first of those above leaves once the rest are taken away."""
    before = [each.value for each in reversed(stated) if each.span < figure.span]
    after = [each.value for each in stated if each.span > figure.span]
    for run in (before, after):
        yield from ((total, 0.6 / count) for count, total in enumerate(accumulate(run), 1))
    for first, total in islice(zip(before, accumulate(before), strict=True), 2, 6):
        yield 2 * first - total, LISTED


def _is_summed(cell: Quantity) -> bool:
    return cell.kind == "amount" or (cell.kind == "number" and cell.is_field and _is_operand(cell))


def _values(column: Row) -> list[float]:
    return [each.value for each in column]


def _parts(values: Sequence[float], weight: float) -> _Values:
    """The total of each choice of them."""
    totals = {0.0}
    for value in values[:_MAX_TERMS]:
        totals |= {total + abs(value) for total in totals}
    return ((total, weight / len(totals)) for total in totals)


def _by_key(records: Sequence[Mapping[str, Sequence[float]]]) -> _Values:
    """Sums of the same field of up to four records in a row."""
    for start, first in enumerate(records):
        for key, values in first.items():
            totals = set(values)
            for record in [*records[start + 1 : start + 4], {}]:
                yield from ((total, NAMED / (1 + start) / len(first) ** 0.5) for total in totals)
                totals = {total + value for total in totals for value in record.get(key, ())}
