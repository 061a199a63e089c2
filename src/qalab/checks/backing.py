"""Which amounts, percentages, links and addresses the agent's sources hold, or give by arithmetic."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Literal

from msgspec.structs import replace

from qalab.core.tool_names import name_words
from qalab.language.arithmetic import Operands, cents, follows
from qalab.language.contacts import Contact
from qalab.language.figures import ROUGHLY, Figure, figures_outside, without_numbering
from qalab.language.matching import Span
from qalab.language.references import terms
from qalab.language.sentences import phrase_pattern
from qalab.language.sources import CODE, MONEY, Mention, Source, topic

Kind = Literal["amount", "percentage", "date", "duration", "link", "email", "phone", "quotation"]
Origin = Literal["document", "user", "tool"]

MAX_COUNT = 1000
MAX_TERMS = 64
"""The most amounts of a reply that one sum is looked for among."""
MAX_UNBACKED = 25
"""Past this many in one reply, the rest are not worked out."""
_KEPT = 400
_PERIODS = {"year": 12, "annual": 12, "annually": 12, "yearly": 12, "week": 7, "twice": 2, "both": 2, "half": 2}
_ARITHMETIC = phrase_pattern(
    r"\b(?:total\w*|together|altogether|combined|in all|sum|plus|minus|less|difference|remain\w*|balance)\b",
    r"\b(?:sav(?:e|es|ings?)|comes? to|adds? up|overall|left|both|more|additional|extra|net|owe|due|refund\w*)\b|[=+]",
)
_SUPPOSED = phrase_pattern(r"\b(?:suppose|let's say|imagine|(?:example|instance|e\.g\.),? if)\b[^.,;\n]{0,50}$")
_NOTHING = phrase_pattern(
    r"\b(?:free|zero|nothing|waive\w*|complimentary)\b",
    r"(?:\bnot?|\bnever|\bwithout|n't) (?:\w+ ){0,2}(?:fee|charge|pay|cost|interest|minimum|deductible)",
)
_AVERAGE = phrase_pattern(r"\b(?:averag\w+|mean)\b")
_JSON_KEY = re.compile(r'"(\w{1,40})":\s{0,3}"?-?$')


class Backing:
    """The sources so far. Each is read only once a reply gives a figure, and only once."""

    def __init__(self) -> None:
        self._unread: deque[tuple[Source, Origin]] = deque()
        self._held: defaultdict[str, set[int]] = defaultdict(set)
        self._rounded: set[int] = set()
        self._currencies: defaultdict[int, set[str | None]] = defaultdict(set)
        self._priced: deque[Mention] = deque(maxlen=_KEPT)
        self._known: deque[int] = deque(maxlen=_KEPT)
        self._columns: deque[list[int]] = deque(maxlen=24)
        self._records: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        self._named: list[str] = []
        self._recent: deque[int] = deque(maxlen=MAX_TERMS)
        self._counts: deque[float] = deque(maxlen=4)
        self._sizes: set[int] = set()
        self._rates: deque[float] = deque(maxlen=4)
        self._asking: deque[frozenset[str]] = deque(maxlen=4)
        self._has_nothing = False

    def add(self, source: Source, origin: Origin) -> None:
        self._unread.append((source, origin))

    def _catch_up(self) -> None:
        while self._unread:
            source, origin = self._unread.popleft()
            for mention in source.mentions:
                value = cents(mention.value)
                self._held[mention.kind].add(value)
                if mention.kind == "percentage":
                    self._rates.appendleft(mention.value / 100)
                    continue
                self._currencies[value].add(mention.currency)
                if mention.kind == "number" and mention.value < 1:
                    self._held["percentage"].add(cents(mention.value * 100))
                if mention.is_money and value:
                    self._rounded.add(cents(round(mention.value)))
                    if origin == "document":
                        self._priced.appendleft(mention)
                    else:
                        (self._recent if origin == "user" else self._known).appendleft(value)
            self._columns.extendleft([cents(cell) for cell in column] for column in source.columns)
            if origin == "tool" and not source.columns:  # In a result that is prose, its amounts are one list.
                self._columns.extendleft(
                    filter(None, [[cents(each.value) for each in source.mentions if each.is_money]])
                )
            for code, amounts in source.records:
                for key, amount in amounts.items():
                    earlier = self._records[code].get(key, [])
                    self._records[code][key] = list(dict.fromkeys([cents(amount), *earlier]))[:3]
            self._sizes |= {size for size in source.sizes if 1 < size < 6}
            self._has_nothing = self._has_nothing or _NOTHING.search(source.prose) is not None
            if origin == "user":
                self._counts.extendleft(_counts(source.figures))
                self._asking.appendleft(terms(source.prose))

    def unheld(self, text: str, figures: Sequence[Figure]) -> Iterator[tuple[Kind, Span]]:
        """The amounts and percentages that no source has."""
        if any(figure.kind in ("amount", "percentage") for figure in figures):
            self._catch_up()
        for figure in figures:
            if figure.kind == "percentage" and not self._holds_percentage(text, figure):
                yield "percentage", figure.span
            elif figure.kind == "amount" and not self._holds_amount(text, figure):
                yield "amount", figure.span

    def summed(self, text: str, figures: list[Figure], unbacked: Collection[Span]) -> set[Span]:
        """Those of the unbacked amounts that sums and multiples give."""
        amounts = [figure for figure in figures if figure.kind == "amount"]
        backed = [figure.span not in unbacked for figure in amounts]
        if not all(backed):
            self._work_out(text, amounts, backed, without_numbering(text, figures))
        return {figure.span for figure, is_backed in zip(amounts, backed, strict=True) if is_backed}

    def remember(self, text: str, figures: Sequence[Figure], unbacked: Collection[Span]) -> None:
        """Later replies may build on this one's codes, and on a subtotal that is right."""
        self._named = [*CODE.findall(text)[::-1], *self._named][:MAX_TERMS]
        for figure in figures:
            if figure.kind == "amount" and figure.span not in unbacked:
                self._held["amount"].add(cents(figure.values[0]))
                self._recent.appendleft(cents(figure.values[0]))

    def _holds_amount(self, text: str, figure: Figure) -> bool:
        values = [cents(value) for value in figure.values]
        if _SUPPOSED.search(text, max(figure.span[0] - 80, 0), figure.span[0]):
            return True
        if not any(values):
            near = text[max(figure.span[0] - 300, 0) : figure.span[1] + 100]
            if self._has_nothing or _ARITHMETIC.search(near) or (_NOTHING.search(near) and self._known):
                return True
        if any(value in self._held["amount"] or value in self._held["number"] for value in values):
            return not self._changes_currency(figure)
        if _AVERAGE.search(text, max(figure.span[0] - 80, 0), figure.span[1] + 40):
            rounding = 50 if values[0] % 100 == 0 else 1
            if any(abs(sum(column) / len(column) - values[0]) <= rounding for column in self._columns):
                return True
        if not ROUGHLY.search(text, max(figure.span[0] - 30, 0), figure.span[0]):
            return values[0] in self._rounded and values[0] >= 10_000
        step = next(step for step in (100_000, 10_000, 1000, 100, 1) if values[0] % step == 0)
        slack = max(min(step / 2, values[0] / 20), 99 if step > 1 else 0)
        known = (*self._recent, *self._known, *(cents(mention.value) for mention in self._priced))
        return any(0 < abs(value - values[0]) <= slack for value in known)

    def _changes_currency(self, figure: Figure) -> bool:
        held = set().union(*(self._currencies.get(cents(value), ()) for value in figure.values))
        return bool(figure.currency and held) and held.isdisjoint({figure.currency, None})

    def _holds_percentage(self, text: str, figure: Figure) -> bool:
        held = self._held["percentage"], self._held["number"]
        if not any(figure.values):
            return self._has_nothing or any(0 in each for each in held)
        wanted = {cents(each) for value in figure.values for each in (value, 100 - value)}
        if any(wanted & each for each in held) or figure.values[0] == 100:
            return True
        return _SUPPOSED.search(text, max(figure.span[0] - 80, 0), figure.span[0]) is not None

    def _work_out(self, text: str, amounts: Sequence[Figure], backed: list[bool], numbers: Sequence[Figure]) -> None:
        """Mark as backed those that arithmetic gives. A second round serves a total that comes before its terms."""
        asking = frozenset().union(*self._asking)
        about = asking | terms(text)
        asked_about = _priced(self._priced, asking)
        known = list(dict.fromkeys([*_priced(self._priced, about), *self._known]))
        periods = [count for word, count in _PERIODS.items() if terms(word) & about or f" {word} " in text]
        rates = [each.values[0] / 100 for each in numbers if each.kind == "percentage"][:4] or list(self._rates)[:2]
        described = defaultdict[str, set[int]](set)
        for term in sorted((terms(text).union(*islice(self._asking, 1))) & self._records.keys()):
            for key, found in self._records[term].items():
                described[key].update(found)
        does_sums = _ARITHMETIC.search(text) is not None
        for _ in range(2):
            misses, gained = 0, False
            for at, figure in enumerate(amounts):
                if backed[at] or misses >= MAX_UNBACKED or self._changes_currency(figure):
                    continue
                place = bisect_left(numbers, figure.span[0], key=lambda each: each.span[0])
                nearest = sorted(
                    numbers[max(place - 30, 0) : place + 10], key=lambda each: abs(each.span[0] - figure.span[0])
                )
                counts = [*_counts(nearest)[:4], *self._counts, *periods, *sorted(self._sizes)]
                sides = range(at - 1, max(at - 1 - MAX_TERMS, -1), -1), range(at + 1, min(at + MAX_TERMS, len(amounts)))
                before, after = ([cents(amounts[each].values[0]) for each in side if backed[each]] for side in sides)
                operands = Operands(
                    before=before,
                    after=after,
                    recent=list(dict.fromkeys([*islice(asked_about, 8), *self._recent])),
                    known=known,
                    columns=self._columns,
                    described=[sorted(found) for found in described.values()],
                    named=[
                        self._records[code]
                        for code in _codes_near(text, figure.span, self._named)
                        if code in self._records
                    ],
                    counts=list(dict.fromkeys(counts))[:8],
                    rates=rates,
                )
                values = [cents(value) for value in figure.values]
                backed[at] = any(
                    value in (*before, *after)
                    or (value and follows(value, operands, may_add=does_sums or value % 500 != 0))
                    for value in values
                )
                misses += not backed[at]
                gained |= backed[at]
            if not (gained and misses):
                return


def stated_figures(text: str, contacts: Sequence[Contact]) -> list[Figure]:
    """The 60 of "$25-60" is an amount, and so is the number in `"price": 60`."""
    figures = figures_outside(text, contacts)
    for at, (low, high) in enumerate(pairwise(figures), 1):
        if (low.kind, high.kind) == ("amount", "number") and text[low.span[1] : high.span[0]] in ("-", "–"):
            figures[at] = replace(high, kind="amount")
    for at, figure in enumerate(figures if '":' in text else ()):
        key = _JSON_KEY.search(text, max(figure.span[0] - 50, 0), figure.span[0])
        is_alone = text[figure.span[1] : figure.span[1] + 1] in ',"}\n' and not figure.unit
        if (
            figure.kind == "number"
            and key
            and is_alone
            and terms(name_words(key[1])[-1] if name_words(key[1]) else "") & MONEY
        ):
            figures[at] = replace(figure, kind="amount")
    return figures


def _codes_near(text: str, span: Span, earlier: Sequence[str]) -> list[str]:
    """Those on the rest of the figure's line, then those before it, nearest first."""
    line = text[span[1] : span[1] + 200].partition("\n")[0]
    return list(
        dict.fromkeys([*CODE.findall(line), *CODE.findall(text, max(span[0] - 2000, 0), span[0])[::-1], *earlier])
    )


def _counts(figures: Iterable[Figure]) -> list[float]:
    values = (figure.values[0] for figure in figures if figure.kind == "number")
    return list(dict.fromkeys(value for value in values if 0 < value <= MAX_COUNT and value != 1))


def _priced(mentions: Iterable[Mention], about: frozenset[str]) -> list[int]:
    """The documents' amounts whose clauses share two words with the talk, or all of their words."""
    return [
        cents(mention.value)
        for mention in mentions
        if len(shared := terms(mention.about) & about) > 1 or (shared and topic(mention.about) <= shared)
    ]
