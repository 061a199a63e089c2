"""The forward pass of DeBERTa-v3-base with a classifier on top, in numpy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from qalab.models.embedded.tensors import Floats, TensorFile

LAYERS, HEADS, HEAD_SIZE = 12, 12, 64
MAX_TOKENS = 512
BUCKETS = 256
EPSILON = 1e-7
SCORE_SCALE = 1 / math.sqrt(3 * HEAD_SIZE)
"""A score sums three terms: content to content, content to position, and position to content."""


class Deberta:
    def __init__(self, tensors: TensorFile) -> None:
        self._tensors = tensors
        self._embedding_norm = _Norm(tensors, "deberta.embeddings.LayerNorm")
        distances = _Norm(tensors, "deberta.encoder.LayerNorm")(tensors.read("deberta.encoder.rel_embeddings.weight"))
        self._layers = [_Layer(tensors, f"deberta.encoder.layer.{index}", distances) for index in range(LAYERS)]
        self._pooler, self._classifier = _Dense(tensors, "pooler.dense"), _Dense(tensors, "classifier")
        self._buckets = _distance_buckets()

    def classify(self, sequences: Sequence[Sequence[int]]) -> Floats:
        """A row of probabilities for each sequence. They are laid end to end, so no work goes on padding."""
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, sequences), initial=0))]
        hidden = self._embedding_norm(self._embed([token for sequence in sequences for token in sequence]))
        for layer in self._layers:
            # The classifier reads only each sequence's first token.
            hidden = layer(hidden, spans, self._buckets, first_only=layer is self._layers[-1])
        return _softmax(self._classifier(_gelu(self._pooler(hidden))))

    def _embed(self, tokens: list[int]) -> Floats:
        """The table is half of the weights, so it stays on disk."""
        table = "deberta.embeddings.word_embeddings.weight"
        rows = {token: self._tensors.read(table, token, token + 1) for token in set(tokens)}
        return np.concatenate([rows[token] for token in tokens])


class _Dense:
    def __init__(self, tensors: TensorFile, name: str) -> None:
        self._weight, self._bias = tensors.read(f"{name}.weight").T, tensors.read(f"{name}.bias")

    def __call__(self, values: Floats) -> Floats:
        result: Floats = values @ self._weight
        result += self._bias
        return result


class _Norm:
    def __init__(self, tensors: TensorFile, name: str) -> None:
        self._weight, self._bias = tensors.read(f"{name}.weight"), tensors.read(f"{name}.bias")

    def __call__(self, values: Floats) -> Floats:
        result: Floats = values - values.mean(axis=-1, keepdims=True)
        result /= np.sqrt(np.square(result).mean(axis=-1, keepdims=True) + EPSILON)
        result *= self._weight
        result += self._bias
        return result


class _Layer:
    def __init__(self, tensors: TensorFile, name: str, distances: Floats) -> None:
        self._query, self._key, self._value = (
            _Dense(tensors, f"{name}.attention.self.{part}_proj") for part in ("query", "key", "value")
        )
        self._mix = _Dense(tensors, f"{name}.attention.output.dense")
        self._mix_norm = _Norm(tensors, f"{name}.attention.output.LayerNorm")
        self._widen = _Dense(tensors, f"{name}.intermediate.dense")
        self._narrow = _Dense(tensors, f"{name}.output.dense")
        self._output_norm = _Norm(tensors, f"{name}.output.LayerNorm")
        self._distance_queries, self._distance_keys = _by_head(self._query(distances)), _by_head(self._key(distances))

    def __call__(self, hidden: Floats, spans: list[slice], buckets: NDArray[np.intp], first_only: bool) -> Floats:
        keys, values = _by_head(self._key(hidden)), _by_head(self._value(hidden))
        asking = spans
        if first_only:
            hidden, asking = hidden[[span.start for span in spans]], [slice(row, row + 1) for row in range(len(spans))]
        queries, attended = _by_head(self._query(hidden)), np.empty_like(hidden)
        for rows, span in zip(asking, spans, strict=True):
            weights = self._attention(queries[:, rows], keys[:, span], buckets)
            _by_head(attended)[:, rows] = weights @ values[:, span]
        hidden = self._mix_norm(hidden + self._mix(attended))
        return self._output_norm(hidden + self._narrow(_gelu(self._widen(hidden))))

    def _attention(self, queries: Floats, keys: Floats, buckets: NDArray[np.intp]) -> Floats:
        asked, offered = queries.shape[1], keys.shape[1]
        buckets = buckets[:asked, :offered]
        used = slice(buckets[0, -1], buckets[-1, 0] + 1)  # A short pair meets few of the distances.
        buckets, width = buckets - used.start, used.stop - used.start
        to_distance = (queries @ self._distance_keys[:, used].mT).reshape(HEADS, -1)
        from_distance = (keys @ self._distance_queries[:, used].mT).reshape(HEADS, -1)
        scores = queries @ keys.mT
        scores += to_distance.take(np.arange(asked)[:, None] * width + buckets, axis=1)
        scores += from_distance.take(np.arange(offered) * width + buckets, axis=1)
        scores *= SCORE_SCALE
        return _softmax(scores)


def _by_head(values: Floats) -> Floats:
    return values.reshape(-1, HEADS, HEAD_SIZE).swapaxes(0, 1)


def _distance_buckets() -> NDArray[np.intp]:
    """The row of the distance table for each query and key: exact when they are near, logarithmic beyond."""
    near, places = BUCKETS // 2, np.arange(MAX_TOKENS)
    offset = places[:, None] - places
    distance = np.abs(offset)
    share = np.log(np.maximum(distance, near) / near) / np.log((MAX_TOKENS - 1) / near)
    bucket = np.where(distance <= near, distance, near + np.ceil(share * (near - 1)))
    rows: NDArray[np.intp] = np.clip(BUCKETS + np.sign(offset) * bucket, 0, 2 * BUCKETS - 1).astype(np.intp)
    return rows


def _gelu(values: Floats) -> Floats:
    """numpy has no erf. The tanh of this polynomial stands in for it, and keeps the result within 3e-5."""
    square = np.minimum(np.square(values), 49)
    result: Floats = square * np.float32(-0.00035151679)
    result += 0.037005646
    result *= square
    result += 0.79750788
    result *= values
    np.tanh(result, out=result)
    result += 1
    result *= values
    result *= 0.5
    return result


def _softmax(scores: Floats) -> Floats:
    scores -= scores.max(axis=-1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=-1, keepdims=True)
    return scores
