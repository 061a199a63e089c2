"""Finds the sentences of the sources that bear on a claim."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import filterfalse, islice

from msgspec import Struct

from qalab.core.json_data import as_json
from qalab.core.tool_names import name_words
from qalab.language.factual_claims import tidy, without_layout
from qalab.language.figures import find_figures
from qalab.language.sentences import sentences
from qalab.language.words import content_stems, stem, words

LONGEST_PASSAGE = 400
PREMISE_CHARACTERS = 520
MOST_PASSAGES = 4
MOST_CANDIDATES = 400
SAME_BEGINNING = 5
_PIECE = re.compile(rf"\S.{{0,{LONGEST_PASSAGE - 1}}}(?!\S)|\S{{1,{LONGEST_PASSAGE}}}", re.DOTALL)
_SAYS_SOMETHING = re.compile(r"[^\W\d_]|\d{3}")
_RECORD = re.compile(r'\s*(?:\{|\[\s*[{\["])')
_LEANS_BACK = re.compile(r"\W*(?:he|she|it|they|this|these|that|those|his|her|its|their)\b", re.IGNORECASE)


class Passage(Struct, frozen=True):
    """`quote` is as the source has it, and `text` as a model should read it."""

    quote: str
    text: str
    terms: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()

    @property
    def has_figure(self) -> bool:
        return any(term.startswith("#") for term in self.terms)


def terms_of(text: str) -> set[str]:
    """Stems and figures, so that "five fees" meets "a fee of 5"."""
    figures = find_figures(text)
    spelled = {stem(word) for figure in figures for word in words(text[slice(*figure.span)])}
    return (content_stems(text) - spelled) | {f"#{figure.values[0]:.15g}" for figure in figures}


class Sources:
    """The passages of some `texts`, indexed by their terms."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts: set[str] = set()
        self.passages: list[Passage] = []
        self.counts = Counter[str]()
        self.words: set[str] = set()
        self.size = self._in_records = self._in_all = 0
        self._known: set[Passage] = set()
        self._places: dict[str, list[int]] = {}
        self._beginnings: set[str] = set()
        self.add(texts)

    def add(self, texts: Sequence[str]) -> None:
        for text in filterfalse(self.texts.__contains__, texts):
            self.texts.add(text)
            self._in_all += len(text)
            self._in_records += len(text) if _is_record(text) else 0
            for passage in filterfalse(self._known.__contains__, _passages(text)):
                self._known.add(passage)
                for term in passage.terms:
                    self._places.setdefault(term, []).append(len(self.passages))
                self.passages.append(passage)
                self.counts.update(passage.terms)
                self.words |= passage.words
                self._beginnings.update(term[:SAME_BEGINNING] for term in passage.terms if not term.startswith("#"))
                self.size += len(passage.text)

    @property
    def is_long_record(self) -> bool:
        return self.size > PREMISE_CHARACTERS and 2 * self._in_records > self._in_all

    @property
    def is_long_text(self) -> bool:
        return len(self.texts) == 1 and self.size > PREMISE_CHARACTERS and not self._in_records

    def mentions(self, term: str) -> bool:
        """The stemmer is rough, so words that begin alike count as one."""
        return term in self.counts or term[:SAME_BEGINNING] in self._beginnings

    def nearest(self, terms: set[str], besides: str = "") -> list[int]:
        """The passages that together hold most of a claim's rarer terms, the nearest first. Each adds a term.

        Those that stand in the text `besides` are left out.
        """
        weights = {term: math.log(1 + len(self.passages) / self.counts[term]) for term in terms if term in self.counts}
        rarest = (at for term in sorted(weights, key=lambda term: (-weights[term], term)) for at in self._places[term])
        candidates = sorted(at for at in set(islice(rarest, MOST_CANDIDATES)) if self.passages[at].text not in besides)
        chosen: list[int] = []
        unmet = set(weights)

        def gain(at: int) -> float:
            held = self.passages[at].terms
            worth = math.fsum(weights[term] if term in unmet else weights[term] / 5 for term in held & weights.keys())
            return worth / math.pow(len(held) + 10, 0.2)

        while candidates and len(chosen) < MOST_PASSAGES:
            chosen.append(best := max(candidates, key=gain))
            unmet -= self.passages[best].terms
            candidates = [at for at in candidates if not unmet.isdisjoint(self.passages[at].terms)]
        return chosen

    def premise(self, nearest: Sequence[int]) -> str:
        """As many as fit, in their own order, each with the sentence that its pronoun points to."""
        wanted = [each for at in nearest for each in (at, at - 1) if each == at or self._leans_back(at)]
        kept: dict[int, str] = {}
        for at in range(len(self.passages)) if self.size <= PREMISE_CHARACTERS else wanted:
            if sum(map(len, kept.values())) + len(self.passages[at].text) <= PREMISE_CHARACTERS:
                kept[at] = self.passages[at].text
        return " ".join(kept[at] for at in sorted(kept))

    def around(self, terms: set[str], reach: int) -> str:
        """The nearest passage, with so many of its neighbours on each side."""
        near = (self.passages[max(at - reach, 0) : at + reach + 1] for at in self.nearest(terms)[:1])
        return " ".join(passage.text for run in near for passage in run)

    def _leans_back(self, at: int) -> bool:
        return at > 0 and _LEANS_BACK.match(self.passages[at].text) is not None


@lru_cache(maxsize=4)
def read_sources(texts: tuple[str, ...]) -> Sources:
    """Many cases share one knowledge base."""
    return Sources(texts)


@lru_cache(maxsize=1024)
def _passages(source: str) -> list[Passage]:
    passages = []
    for text in _texts(source):
        bare = without_layout(text)
        for sentence in sentences(bare):
            pieces = (piece.span() for piece in _PIECE.finditer(bare, *sentence) if _SAYS_SOMETHING.search(piece[0]))
            passages += [_passage(text[start:end], tidy(bare[start:end])) for start, end in pieces]
    return passages


def _passage(quote: str, text: str) -> Passage:
    ended = text if text[-1] in '.!?:"' else f"{text}."
    return Passage(quote, ended, frozenset(terms_of(text)), frozenset(words(text)))


def _is_record(source: str) -> bool:
    return _RECORD.match(source) is not None


def _texts(source: str) -> Iterator[str]:
    """A JSON record, such as a tool's result, is read as a line for each field."""
    record = as_json(source) if _is_record(source) else None
    return _fields(source if record is None else record, ())


def _fields(value: object, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, (*path[-1:], " ".join(name_words(key)) or key))
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, path)
    elif value is not None:
        said = ("no", "yes")[value] if isinstance(value, bool) else str(value)
        yield f"{' '.join(path)}: {said}" if path else said
