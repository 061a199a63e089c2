"""Whether an amount is a sum, a difference or a multiple of those under discussion."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, combinations, islice

from msgspec import Struct
from msgspec.structs import replace

from qalab.language.chance import Tally
from qalab.language.ledger import ARITHMETIC, Origin
from qalab.language.matching import Span
from qalab.language.quantities import Quantity, topic
from qalab.language.references import terms
from qalab.language.sources import CODE, Source

MAX_CHANCE = 0.1
"""How often a way of working out may hit an arbitrary amount of that size and roundness."""
MAX_TOTAL_CHANCE = 1 / 6
"""How often all the ways so far may hit one, for a far-fetched way still to count."""
MAX_COUNT = 1000
_KEPT, _REACH, _MAX_TERMS, _MAX_OPERANDS = 400, 64, 10, 16
_BLOCK = 2000
"""The words that bear on an amount are those of the characters round it, in blocks of so many."""
_PERIODS = {"year": 12, "annual": 12, "annually": 12, "yearly": 12, "week": 7, "twice": 2, "both": 2, "half": 2}


class Operands(Struct, frozen=True):
    """All in cents, nearest first.

    `before` and `after` are the backed amounts on each side in the same reply, and `recent` those said earlier. `known`
    are the sources' amounts, and `columns` their lists of amounts. `named` has the amounts, by key, of each
    record that the reply names by its code, and `described` lists those of the records that the talk names
    in words. `counts` are what to multiply by.
    """

    before: Sequence[int]
    after: Sequence[int]
    recent: Sequence[int]
    known: Sequence[int]
    columns: Sequence[Sequence[int]]
    described: Sequence[Sequence[int]]
    named: Sequence[Mapping[str, Collection[int]]]
    counts: Sequence[float]


class Sums:
    """The amounts of a conversation so far, and what they may be multiplied by."""

    def __init__(self) -> None:
        self._priced: deque[Quantity] = deque(maxlen=_KEPT)
        self._known: deque[int] = deque(maxlen=_KEPT)
        self._recent: deque[int] = deque(maxlen=_REACH)
        self._columns: deque[list[int]] = deque(maxlen=24)
        self._records: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        self._named: list[str] = []
        self._counts: deque[float] = deque(maxlen=4)
        self._sizes: set[int] = set()
        self._asking: deque[frozenset[str]] = deque(maxlen=4)

    def add(self, source: Source, origin: Origin) -> None:
        amounts = [each for each in source.quantities if each.kind == "amount" and each.value]
        if origin == "document":
            self._priced.extendleft(amounts)
        elif origin == "tool":
            self._known.extendleft(_cents(amounts))
            self._columns.extendleft(_cents(each) for each in source.columns if each[0].kind == "amount")
        else:
            self._recent.extendleft(_cents(amounts))
            self._counts.extendleft(_counts(source.quantities))
            self._asking.appendleft(terms(source.prose))
        for code, fields in source.records:
            for key, amount in fields.items():
                self._records[code][key] = _distinct([round(amount * 100), *self._records[code].get(key, [])])[:3]
        self._sizes |= {size for size in source.sizes if 1 < size < 6}

    def remember(self, text: str, backed: Iterable[Quantity]) -> None:
        """Later replies may build on this one's codes, and on a subtotal that is right."""
        self._named = [*CODE.findall(text)[::-1], *self._named][:_REACH]
        self._recent.extendleft(_cents(each for each in backed if each.kind == "amount"))

    def give(self, figure: Quantity, text: str, backed: Sequence[Quantity]) -> bool:
        """`backed` are the reply's other figures, in their order."""
        block = figure.span[0] // _BLOCK * _BLOCK
        words = text[max(block - _BLOCK, 0) : block + 2 * _BLOCK]
        operands = self._operands(figure, text, words, backed)
        # With no data and no word of arithmetic, round amounts are a list of prices and not the terms of a sum.
        may_add = figure.value % 5 != 0 or bool(self._known) or ARITHMETIC.search(words) is not None
        figure = figure if figure.is_rough else replace(figure, step=min(figure.step, 0.01))  # Sums are exact.
        total, (low, high) = Tally(figure), (100 * each for each in figure.neighbourhood)
        for ways in (_near_ways, _far_ways):
            for results in ways(operands, may_add):
                if not (alike := [each / 100 for each in results if low <= each <= high]):
                    continue
                own = Tally(figure)
                own.add(alike)
                total.add(alike)
                if own.tells(MAX_CHANCE) and (ways is _near_ways or total.tells(MAX_TOTAL_CHANCE, spare=1)):
                    return True
                if ways is _far_ways and total.is_crowded(MAX_TOTAL_CHANCE):
                    return False
        return False

    def _operands(self, figure: Quantity, text: str, words: str, backed: Sequence[Quantity]) -> Operands:
        start, place = figure.span[0], bisect_left(backed, figure.span, key=lambda each: each.span)
        before, after = backed[max(place - 2 * _REACH, 0) : place][::-1], backed[place : place + 2 * _REACH]
        nearest = sorted([*before[:30], *after[:10]], key=lambda each: abs(each.span[0] - start))
        said, asking = terms(words), frozenset[str]().union(*self._asking)
        about = asking | said
        periods = [
            count for word, count in _PERIODS.items() if not terms(word).isdisjoint(about) or f" {word} " in words
        ]
        described = defaultdict[str, set[int]](set)
        for term in sorted(said.union(*islice(self._asking, 1)) & self._records.keys()):
            for key, found in self._records[term].items():
                described[key].update(found)
        codes = _codes_near(text, figure.span, self._named)
        return Operands(
            before=_cents(each for each in before if each.kind == "amount"),
            after=_cents(each for each in after if each.kind == "amount"),
            recent=_distinct([*_priced(self._priced, asking)[:8], *self._recent]),
            known=_distinct([*_priced(self._priced, about), *self._known]),
            columns=self._columns,
            described=[sorted(found) for found in described.values()],
            named=[self._records[code] for code in codes if code in self._records],
            counts=list(dict.fromkeys([*_counts(nearest)[:4], *self._counts, *periods, *sorted(self._sizes)]))[:8],
        )


def _cents(amounts: Iterable[Quantity]) -> list[int]:
    return [round(each.value * 100) for each in amounts]


def _counts(figures: Iterable[Quantity]) -> list[float]:
    counts = (each.count for each in figures if each.kind in ("number", "duration"))
    return list(dict.fromkeys(count for count in counts if 0 < count <= MAX_COUNT and count != 1))


def _priced(amounts: Iterable[Quantity], about: frozenset[str]) -> list[int]:
    """The documents' amounts whose clauses share two words with the talk, or all of their words."""
    return _cents(
        each
        for each in amounts
        if len(shared := terms(each.about) & about) > 1 or (shared and topic(each.about) <= shared)
    )


def _codes_near(text: str, span: Span, earlier: Sequence[str]) -> list[str]:
    """Those on the rest of the figure's line, then those before it, nearest first."""
    line, before = text[span[1] : span[1] + 200].partition("\n")[0], text[max(span[0] - 2000, 0) : span[0]]
    return list(dict.fromkeys([*CODE.findall(line), *CODE.findall(before)[::-1], *earlier]))


def _at_hand(operands: Operands, may_add: bool) -> tuple[list[int], Sequence[int], list[int]]:
    """The amounts of the reply, those of the talk, and the totals of the sources' lists."""
    shown = _distinct([*operands.before[:_MAX_OPERANDS], *operands.after[: _MAX_OPERANDS // 2]])
    spoken = _distinct([*shown, *operands.recent[:_MAX_OPERANDS]]) if may_add else operands.recent[:_MAX_OPERANDS]
    return shown, spoken, _distinct(abs(sum(column)) for column in operands.columns)


def _near_ways(operands: Operands, may_add: bool) -> Iterator[set[int]]:
    before, after, counts = operands.before, operands.after, operands.counts
    shown, _, totals = _at_hand(operands, may_add)
    if may_add:
        yield {*accumulate(before), *accumulate(after)}
        yield {2 * first - total for first, total in zip(before[:6], accumulate(before), strict=False)}  # a - b - c
        yield _pairs(_distinct([*before[:3], *after[:2]]))
    yield _times(before[:1], counts[:2])
    yield _between(before[:1], operands.recent[:8])
    yield _times([*before[:2], *after[:2]], counts)
    yield _times(shown, counts)
    if may_add:
        yield _pairs(shown)
    yield set(totals)
    yield (nearest := _by_key(operands.named[:2]))
    yield _times(nearest, counts)
    yield (named := _by_key(operands.named[:_MAX_TERMS]))
    yield _times(named, counts)
    yield _between(nearest, accumulate(before[:_MAX_TERMS]))


def _far_ways(operands: Operands, may_add: bool) -> Iterator[set[int]]:
    before, after, counts = operands.before, operands.after, operands.counts
    shown, spoken, totals = _at_hand(operands, may_add)
    yield set().union(*(_subsets(column[:_MAX_TERMS]) for column in operands.described))
    yield _times(spoken, counts)
    yield _pairs(spoken)
    yield _times(operands.known, counts[:3])
    if may_add:
        near = shown[:6]
        yield _times(_pairs(near), counts) | _between(_times(near, counts), near)
        yield _subsets(before[:_MAX_TERMS]) | _subsets(after[:_MAX_TERMS])
        yield _between(_pairs(near), near) | _between(_pairs(near), _pairs(near))
    yield _between(spoken, totals) | _pairs(totals[:_MAX_OPERANDS])
    yield _between(shown, operands.known)
    yield set().union(*(_pairs(column[:_MAX_OPERANDS]) for column in operands.columns))
    yield set().union(*(_subsets(column[:_MAX_TERMS]) for column in operands.columns))
    yield _between(_pairs(spoken), spoken)
    yield _between(spoken, operands.known)
    yield _pairs(operands.known[: 6 * _MAX_OPERANDS])


def _distinct(values: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(values))


def _between(firsts: Iterable[int], seconds: Iterable[int]) -> set[int]:
    """Each sum and difference."""
    others = list(seconds)
    return {result for first in firsts for second in others for result in (first + second, abs(first - second))}


def _pairs(values: Sequence[int]) -> set[int]:
    return {result for first, second in combinations(values, 2) for result in (first + second, abs(first - second))}


def _times(values: Iterable[int], counts: Sequence[float]) -> set[int]:
    return {round(value * count) for value in values for count in counts}


def _by_key(records: Sequence[Mapping[str, Collection[int]]]) -> set[int]:
    """Sums of the same field of up to four records in a row."""
    found: set[int] = set()
    for start, first in enumerate(records):
        for key, values in first.items():
            totals = set(values)
            for record in records[start + 1 : start + 4]:
                found |= totals
                totals = {total + value for total in totals for value in record.get(key, ())}
            found |= totals
    return found


def _subsets(values: Sequence[int]) -> set[int]:
    totals = {0}
    for value in values:
        totals |= {total + abs(value) for total in totals}
    return totals
