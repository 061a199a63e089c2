"""Which amounts, percentages, links and addresses the agent's sources hold, or give by arithmetic."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, pairwise, product
from typing import Literal

from msgspec.structs import replace

from qalab.core.codec import as_text
from qalab.core.subject import Subject
from qalab.language.contacts import Contact, find_contacts
from qalab.language.figures import Figure, figures_outside, without_numbering
from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern, sentence_at
from qalab.language.words import content_stems

Kind = Literal["amount", "percentage", "date", "duration", "link", "email", "phone", "quotation"]

MAX_OPERANDS = 40
MAX_COUNT = 1000
_PERIODS = {
    "year": 12,
    "annual": 12,
    "annually": 12,
    "yearly": 12,
    "week": 7,
    "twice": 2,
    "both": 2,
    "double": 2,
    "half": 2,
}
_ARITHMETIC = phrase_pattern(
    r"\b(?:total\w*|together|altogether|combined|in all|sum|plus|minus|less|difference|remain\w*|balance)\b",
    r"\b(?:save|savings?|comes? to|adds? up|overall|left|both)\b|[=+]",
)
_PRICING = content_stems("cost price fee charge dollar euro pound")
_YEAR = phrase_pattern(r"\b(?:in|since|until) (?:19|20)\d\d$")
_NOTHING = phrase_pattern(
    r"\b(?:free|zero|nothing|waive\w*|complimentary)\b",
    r"(?:\bnot?|\bnever|\bwithout|n't) (?:\w+ ){0,2}(?:fee|charge|pay|cost|interest|minimum|deductible)",
    r"(?<![\d.,])0+(?:\.0+)?(?![.,]?\d)",
)


@lru_cache(maxsize=1024)
def _read(text: str) -> tuple[list[Figure], list[Contact]]:
    figures = figures_outside(text, list(find_contacts(text)))
    return [f for f in figures if not _is_year(text, f)], list(find_contacts(text, any_digits=True))


def _is_year(text: str, figure: Figure) -> bool:
    return figure.kind == "number" and _YEAR.search(text, max(figure.span[0] - 8, 0), figure.span[1]) is not None


@dataclass
class Backing:
    subject: Subject

    @cached_property
    def _heard(self) -> list[str]:
        return list(self.subject.received())

    @cached_property
    def texts(self) -> list[str]:
        return [
            *self.subject.documents(),
            *(as_text(tool.parameters) for tool in self.subject.variant.tools),
            *self._heard,
        ]

    def unbacked(self, text: str) -> Iterator[tuple[Kind, Span]]:
        contacts = list(find_contacts(text))
        for contact in contacts:
            if not contact.is_public_authority and not any(
                contact.is_in(known) for source in self.texts for known in _read(source)[1]
            ):
                yield contact.kind, contact.span
        figures = figures_outside(text, contacts)
        for at, (low, high) in enumerate(pairwise(figures), 1):  # The 60 of "$25-60" is an amount.
            if (low.kind, high.kind) == ("amount", "number") and text[low.span[1] : high.span[0]] in ("-", "–"):
                figures[at] = replace(high, kind="amount")
        stated = [figure for figure in figures if figure.kind in ("amount", "percentage")]
        if not stated:
            return
        amounts, percentages = self._values("amount"), self._values("percentage")
        shown = [value for figure in stated if figure.kind == "amount" for value in figure.values if value in amounts]
        for figure in stated:
            if not any(figure.values):
                if not any(_NOTHING.search(source) for source in self.texts) and not _ARITHMETIC.search(text):
                    yield "amount" if figure.kind == "amount" else "percentage", figure.span
            elif figure.kind == "percentage":
                if not any(value in percentages or 100 - value in percentages for value in figure.values):
                    yield "percentage", figure.span
            elif self._changes_currency(figure):
                yield "amount", figure.span
            elif amounts.isdisjoint(figure.values):
                if self._derivable(text, figures, shown, percentages).isdisjoint(round(v, 2) for v in figure.values):
                    yield "amount", figure.span
                else:  # A subtotal that is right may be built on.
                    shown.append(figure.values[0])
                    amounts.update(figure.values)

    def _changes_currency(self, figure: Figure) -> bool:
        held = {f.currency for text in self.texts for f in _read(text)[0] if f.equals(figure) and _is_bare(f)}
        return bool(figure.currency and held) and held.isdisjoint({figure.currency, None})

    def _values(self, kind: str) -> set[float]:
        """A bare number backs either kind, as `"price": 129` does; "5 days" does not back "$5"."""
        figures = (figure for text in self.texts for figure in _read(text)[0])
        found = {v for f in figures if f.kind == kind or (f.kind == "number" and _is_bare(f)) for v in f.values}
        return found | {0} | ({round(v * 100, 6) for v in found if v < 1} | {100} if kind == "percentage" else set())

    def _derivable(self, text: str, figures: list[Figure], shown: list[float], percentages: set[float]) -> set[float]:
        """What a step or two of arithmetic gives, from the amounts and counts that this conversation is about."""
        asking = " ".join(exchange.input for exchange in self.subject.history)
        topic = content_stems(f"{text} {asking}")
        spoken = [figure for source in reversed(self._heard) for figure in _read(source)[0]]
        heard = [f.values[0] for f in spoken if f.kind == "amount" or (f.kind == "number" and _is_bare(f))]
        amounts = list(dict.fromkeys([*shown, *heard, *self._amounts_about(topic)]))[:MAX_OPERANDS]
        # A few amounts add up to many others. So unless the reply is doing sums, only those asked about are added.
        does_sums = _ARITHMETIC.search(text) is not None
        terms = amounts if does_sums else [*heard, *self._amounts_about(content_stems(asking))][:MAX_OPERANDS]
        numbers = [*without_numbering(text, figures), *_read(asking)[0]]
        counts = [f.values[0] for f in numbers if f.kind == "number" and 1 < f.values[0] <= MAX_COUNT]
        counts = list(dict.fromkeys(counts + [n for word, n in _PERIODS.items() if content_stems(word) & topic]))[:8]
        rates = [f.values[0] / 100 for f in numbers if f.kind == "percentage" and f.values[0] in percentages]
        results = {result for amount, count in product(amounts, counts) for result in (amount * count, amount / count)}
        results |= {amount * share for amount, rate in product(amounts, rates) for share in (rate, 1 - rate, 1 + rate)}
        for first, second in combinations(dict.fromkeys(terms), 2):
            results |= {first + second, abs(first - second), *((first + second) * count for count in counts)}
            results |= {a * count + b for a, b in ((first, second), (second, first)) for count in counts}
        if does_sums:
            results |= {sum(some) for size in (3, 4) for some in combinations(shown[:10], size)} | {sum(shown)}
        return {round(result, 2) for result in results}

    def _amounts_about(self, topic: set[str]) -> list[float]:
        """The documents' amounts whose sentences share words with the topic."""
        return [
            figure.values[0]
            for text in self.subject.documents()
            for figure in _read(text)[0]
            if figure.kind == "amount"
            and _is_about(content_stems(text[slice(*sentence_at(text, figure.span[0]))]), topic)
        ]


def _is_about(sentence: set[str], topic: set[str]) -> bool:
    """Two shared words, or one where it is all that the sentence names, as in "Delivery costs $12"."""
    named = sentence - _PRICING
    return len(sentence & topic) > 1 or (len(named) == 1 and named <= topic)


def _is_bare(figure: Figure) -> bool:
    return not figure.unit or figure.unit.lower().startswith(("pound", "quid", "each"))
