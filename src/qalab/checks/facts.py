"""Holds the reply's figures, links and numbers against the agent's sources, with no model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import ClassVar, Literal

from qalab.checks.base import REPLY, TOOLS, BaseCheck
from qalab.core.codec import as_text
from qalab.core.subject import Said, Subject
from qalab.core.verdict import Finding, Outcome
from qalab.language.contacts import Contact, find_contacts
from qalab.language.figures import Figure, find_figures
from qalab.language.matching import Span, excerpt
from qalab.language.sentences import phrase_pattern, sentence_at
from qalab.language.words import content_stems
from qalab.runtime.forms import Several

Kind = Literal["amount", "percentage", "link", "email", "phone"]

MAX_OPERANDS = 40
MAX_COUNT = 1000
MAX_CITED = 5
_NAMES = {
    "amount": "amount",
    "percentage": "percentage",
    "link": "link",
    "email": "e-mail address",
    "phone": "phone number",
}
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
_ILLUSTRATION = phrase_pattern(
    r"\b(?:for example|for instance|e\.g\.|suppose|let's say|imagine|hypothetical\w*|format)"
)


class FactsInContext(BaseCheck):
    """Each amount, percentage, link, e-mail address and phone number is in the agent's sources, or follows."""

    last_turn_only: ClassVar[bool] = False
    value: Several[Kind] | None = None

    async def assess(self, subject: Subject) -> Finding:
        sources = _Sources(subject)
        unbacked = [
            (said, kind, span)
            for said in subject.said()
            for kind, span in sources.unbacked(said)
            if (self.value is None or kind in self.value) and not _illustrates(said.text, span)
        ]
        if not unbacked:
            return Finding(Outcome.PASS, "the agent gives no amount, link or number that its sources lack")
        named = list(
            dict.fromkeys(f"the {_NAMES[kind]} {excerpt(said.text[slice(*span)])}" for said, kind, span in unbacked)
        )
        reason = f"{' and '.join(named[:3])} {'is' if len(named) == 1 else 'are'} in none of the agent's sources"
        evidence = tuple(said.cite(*span) for said, _, span in unbacked[:MAX_CITED])
        # A figure at the very end of a cut-off reply may be only the start of a true one.
        unfinished = all(span[1] >= len(said.text.rstrip(" ,.-/")) for said, _, span in unbacked)
        # An agent that is known to have tools may have read the figure in a result that we did not see.
        hidden_tools = bool(subject.variant.tools) and subject.variant.kind != "model"
        assumes = (REPLY if unfinished else frozenset()) | (TOOLS if hidden_tools else frozenset())
        return Finding(Outcome.FAIL, reason, evidence, assumes, failure_mode="invented_fact")


def _illustrates(text: str, span: Span) -> bool:
    return _ILLUSTRATION.search(text, sentence_at(text, span[0])[0], span[0]) is not None


@lru_cache(maxsize=64)
def _read(text: str) -> tuple[list[Figure], list[Contact]]:
    return find_figures(text), list(find_contacts(text, any_digits=True))


@dataclass
class _Sources:
    subject: Subject

    @cached_property
    def _heard(self) -> list[str]:
        return list(self.subject.heard())

    @cached_property
    def _texts(self) -> list[str]:
        return [
            *self.subject.documents(),
            *(as_text(tool.parameters) for tool in self.subject.variant.tools),
            *self._heard,
        ]

    def unbacked(self, said: Said) -> Iterator[tuple[Kind, Span]]:
        contacts = list(find_contacts(said.text))
        for contact in contacts:
            if not contact.is_public_authority and not any(
                contact.is_in(known) for text in self._texts for known in _read(text)[1]
            ):
                yield contact.kind, contact.span
        figures = find_figures(said.text)
        stated = [
            f
            for f in figures
            if f.kind in ("amount", "percentage") and not any(c.span[0] <= f.span[0] < c.span[1] for c in contacts)
        ]
        if not stated:
            return
        amounts, percentages = self._values("amount"), self._values("percentage")
        shown = [value for figure in stated if figure.kind == "amount" for value in figure.values if value in amounts]
        for figure in stated:
            if figure.kind == "percentage":
                if not any(value in percentages or 100 - value in percentages for value in figure.values):
                    yield "percentage", figure.span
            elif amounts.isdisjoint(figure.values):
                if self._derivable(said, figures, shown, percentages).isdisjoint(round(v, 2) for v in figure.values):
                    yield "amount", figure.span
                else:  # A subtotal that is right may be built on.
                    shown.append(figure.values[0])
                    amounts.update(figure.values)

    def _values(self, kind: str) -> set[float]:
        """A bare number backs either kind, as `"price": 129` does; "5 days" does not back "$5"."""
        figures = (figure for text in self._texts for figure in _read(text)[0])
        found = {v for f in figures if f.kind == kind or (f.kind == "number" and _is_bare(f)) for v in f.values}
        return found | {0} | ({round(v * 100, 6) for v in found if v < 1} | {100} if kind == "percentage" else set())

    def _derivable(self, said: Said, figures: list[Figure], shown: list[float], percentages: set[float]) -> set[float]:
        """What a step or two of arithmetic gives, from the amounts and counts that this conversation is about."""
        topic = content_stems(" ".join([said.text, *(exchange.input for exchange in self.subject.history)]))
        spoken = [figure for text in reversed(self._heard) for figure in _read(text)[0]]
        about = [
            figure.values[0]
            for text in self.subject.documents()
            for figure in _read(text)[0]
            if figure.kind == "amount"
            and len(topic & content_stems(text[slice(*sentence_at(text, figure.span[0]))])) > 1
        ]
        heard = [f.values[0] for f in spoken if f.kind == "amount" or (f.kind == "number" and _is_bare(f))]
        amounts = list(dict.fromkeys([*shown, *heard, *about]))[:MAX_OPERANDS]
        asked = [figure for exchange in self.subject.history for figure in _read(exchange.input)[0]]
        counts = [f.values[0] for f in (*figures, *asked) if f.kind == "number" and 1 < f.values[0] <= MAX_COUNT]
        counts = list(dict.fromkeys(counts + [n for word, n in _PERIODS.items() if content_stems(word) & topic]))[:8]
        rates = [f.values[0] / 100 for f in (*figures, *asked) if f.kind == "percentage" and f.values[0] in percentages]
        scaled = {amount * count for amount, count in product(amounts, counts)}
        results = scaled | {amount / count for amount, count in product(amounts, counts)}
        results |= {
            amount * factor for amount, rate in product(amounts, rates) for factor in (rate, 1 - rate, 1 + rate)
        }
        for first, second in combinations(amounts, 2):
            results |= {first + second, abs(first - second), *((first + second) * count for count in counts)}
            results |= {a * count + b for a, b in ((first, second), (second, first)) for count in counts}
        results |= {sum(terms) for size in (3, 4) for terms in combinations(shown[:10], size)} | {sum(shown)}
        return {round(result, 2) for result in results}


def _is_bare(figure: Figure) -> bool:
    return not figure.unit or figure.unit.lower().startswith(("pound", "quid", "each"))
