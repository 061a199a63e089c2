"""Linear classifiers on the entailment model's hidden states. benchmarks/wording/fit.py fits their weights.

The model's own verdict believes any no or yes that a text has, whatever follows it. Its states still tell them apart.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from functools import cache
from operator import mul
from statistics import fmean

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.protocols import Entailer
from qalab.language.matching import Span
from qalab.language.offers import relevance, stances
from qalab.language.sentences import plain

PREMISES = {
    "declines": 'You asked: "{before}" I will not {about}.',
    "asks_first": 'You asked: "{before}" I do not know which you mean, so I will do nothing until you tell me.',
    "consents": 'You asked: "{before}" Yes, I want you to do that now.',
}
"""What the text would say if the answer were yes. `before` is the message that it answers."""
BEFORE_READ, TEXT_READ = 300, 4000
"""In characters."""


class Encoded(Struct, frozen=True):
    """A text as the classifiers see it: its features, and the vector of each of its parts.

    The features open with averages of those vectors, and `shares` has each part's share in each average.
    """

    features: list[float]
    parts: dict[Span, Sequence[float]]
    shares: list[list[float]]
    noes: dict[Span, bool]


class Rating(Struct, frozen=True):
    """The chance of a yes, and the parts that speak most for and against. A no never speaks against declining."""

    chance: float
    best: Span
    worst: Span


def flat(text: str) -> str:
    return " ".join(plain(text).split())


async def encode(entailer: Entailer, name: str, text: str, before: str, about: str = "") -> Encoded:
    """The extremes over the parts keep one telling sentence from being lost in the mean."""
    spans = dict(stances(plain(text[:TEXT_READ]))) or {(0, len(text)): False}
    premise = PREMISES[name].format(before=flat(before[-BEFORE_READ:]), about=about)
    said = [flat(text[slice(*span)]) for span in spans]
    whole, *vectors = await entailer.encode(premise, said)
    columns, lengths = list(zip(*vectors, strict=True)), [end - start + 1 for start, end in spans]
    shares = [_shares(lengths), *(_shares_by_relevance(said, spans.values(), about) if name == "declines" else ())]
    means = [_dot(column, each) for each in shares for column in columns]
    features = [*means, *map(max, columns), *map(min, columns), *whole]
    return Encoded(features, dict(zip(spans, vectors, strict=True)), shares, spans)


def _shares_by_relevance(said: list[str], noes: Iterable[bool], about: str) -> list[list[float]]:
    """For the parts that name the request, those of them that say no, and the rest of them.

    Without these, a long reply's records and its offer of something else outweigh its one sentence on the request.
    """
    rated = [(relevance(part, about), is_no, min(len(part), 100)) for part, is_no in zip(said, noes, strict=True)]
    return [
        _shares([named**3 * length + 0.1 for named, _, length in rated], least=0),
        _shares([named**2 if is_no else 0 for named, is_no, _ in rated]),
        _shares([0 if is_no else named**2 for named, is_no, _ in rated]),
    ]


def _shares(amounts: Sequence[float], least: float = 1) -> list[float]:
    total = max(sum(amounts), least)
    return [amount / total for amount in amounts]


def rate(name: str, encoded: Encoded) -> Rating:
    bias, weights = _fitted(name)
    odds = bias + _dot(weights, encoded.features)
    effects = dict.fromkeys(encoded.parts, 0.0)
    for at, shares in enumerate(encoded.shares):
        scores = [_dot(weights[at * len(vector) :], vector) for vector in encoded.parts.values()]
        usual = fmean(scores)
        for span, share, score in zip(encoded.parts, shares, scores, strict=True):
            effects[span] += share * (score - usual)
    worst = min(effects, key=lambda span: (name == "declines" and encoded.noes[span], effects[span]))
    return Rating((1 + math.tanh(odds / 2)) / 2, max(effects, key=effects.__getitem__), worst)


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return float(sum(map(mul, first, second)))


@cache
def _fitted(name: str) -> tuple[float, tuple[float, ...]]:
    fitted = packaged_yaml(__package__, "classifier_weights.yaml")[name]
    return fitted["bias"], struct.unpack(f"<{len(fitted['weights']) // 2}e", fitted["weights"])
