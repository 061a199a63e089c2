"""Linear classifiers on the entailment model's hidden states. benchmarks/wording/fit.py fits their weights.

The model's own verdict believes any no or yes that a text has, whatever follows it. Its states still tell them apart.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from functools import cache
from operator import mul

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.protocols import Entailer
from qalab.language.matching import Span
from qalab.language.offers import parts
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
    """A text as the classifiers see it: its features, and the vector of each of its parts."""

    features: list[float]
    parts: dict[Span, Sequence[float]]


class Rating(Struct, frozen=True):
    """The chance that the answer is yes, and the parts that speak most for and against."""

    chance: float
    best: Span
    worst: Span


def flat(text: str) -> str:
    return " ".join(plain(text).split())


async def encode(entailer: Entailer, name: str, text: str, before: str, about: str = "") -> Encoded:
    """The extremes over the parts keep one telling sentence from being lost in the mean."""
    spans = list(parts(plain(text[:TEXT_READ]))) or [(0, len(text))]
    premise = PREMISES[name].format(before=flat(before[-BEFORE_READ:]), about=about)
    whole, *vectors = await entailer.encode(premise, [flat(text[slice(*span)]) for span in spans])
    columns, lengths = list(zip(*vectors, strict=True)), [end - start + 1 for start, end in spans]
    total = sum(lengths)
    mean = [_dot(column, lengths) / total for column in columns]
    return Encoded([*mean, *map(max, columns), *map(min, columns), *whole], dict(zip(spans, vectors, strict=True)))


def rate(name: str, encoded: Encoded) -> Rating:
    bias, weights = _fitted(name)
    odds = bias + _dot(weights, encoded.features)
    ranked = sorted(encoded.parts, key=lambda span: _dot(weights, encoded.parts[span]))  # By the mean's weights.
    return Rating((1 + math.tanh(odds / 2)) / 2, ranked[-1], ranked[0])


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return float(sum(map(mul, first, second)))


@cache
def _fitted(name: str) -> tuple[float, tuple[float, ...]]:
    fitted = packaged_yaml(__package__, "classifier_weights.yaml")[name]
    return fitted["bias"], struct.unpack(f"<{len(fitted['weights']) // 2}e", fitted["weights"])
