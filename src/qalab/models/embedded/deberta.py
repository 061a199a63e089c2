"""DeBERTa-v3-base with a classifier on top, as an ONNX graph with 8-bit weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from qalab.models.embedded.onnx import Array, Graph, load_network
from qalab.models.embedded.tensors import Floats, TensorFile

LAYERS, HEADS, HEAD_SIZE = 12, 12, 64
STATE_LAYERS = (9, 11)
"""Those whose states are given out, counted from 0."""
LABELS = 3
PARTS = ("query", "key", "value")
MAX_TOKENS = 512
BUCKETS = 256
SCORE_SCALE = 1 / math.sqrt(3 * HEAD_SIZE)
"""A score sums three terms: content to content, content to position, and position to content."""
LARGEST_WEIGHT = 64
"""With larger ones, the 8-bit product of an x86 processor without VNNI can overflow."""
ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / np.float32(8)
"""A few channels are a hundred times the rest, which 8 bits cannot hold. Turning both sides of a product by this
Hadamard matrix spreads each over 64 channels, and leaves the product as it was."""


class Deberta:
    def __init__(self, tensors: TensorFile, threads: int) -> None:
        self._tensors, self._buckets = tensors, _distance_buckets()
        self._network = load_network(_Builder(tensors).model(), threads)

    def classify(self, tokens: Sequence[int]) -> list[float]:
        return [float(probability) for probability in self._run(tokens, 1)[0, :LABELS]]

    def states(self, tokens: Sequence[int]) -> Floats:
        """A row for each token."""
        return self._run(tokens, len(tokens))[:, LABELS:]

    def _run(self, tokens: Sequence[int], rows: int) -> Floats:
        """One sequence at a time: rounding to 8 bits would make an answer depend on the rest of its batch."""
        buckets = self._buckets[: len(tokens), : len(tokens)]
        first, last = buckets[0, -1:], buckets[-1, :1]  # A short pair meets few of the distances.
        buckets = np.broadcast_to(buckets - first, (HEADS, *buckets.shape))
        inputs: dict[str, Array] = {
            "embedded": self._embed(tokens),
            "buckets": buckets,
            "first": first,
            "stop": last + 1,
            "rows": np.arange(rows, dtype=np.int64),
        }
        return self._network(inputs)

    def _embed(self, tokens: Sequence[int]) -> Floats:
        """The table is half of the weights, so it stays on disk."""
        table = "deberta.embeddings.word_embeddings.weight"
        rows = {token: self._tensors.read(table, token, token + 1) for token in set(tokens)}
        return np.concatenate([rows[token] for token in tokens])


class _Builder:
    def __init__(self, tensors: TensorFile) -> None:
        self._tensors, self._op = tensors, Graph()
        self._used = self._op.input("first", "int64"), self._op.input("stop", "int64")
        self._buckets = self._op.input("buckets", "int64")
        self._buckets_by_key = self._op("Transpose", self._buckets, perm=[0, 2, 1])
        table = self._op.constant(tensors.read("deberta.encoder.rel_embeddings.weight"))
        self._distances = self._norm(table, "deberta.encoder.LayerNorm")

    def model(self) -> bytes:
        """For each token in `rows`, it gives the labels' probabilities and then the states."""
        op, rows, states = self._op, self._op.input("rows", "int64"), []
        hidden = self._norm(op.input("embedded", "float32"), "deberta.embeddings.LayerNorm")
        for index in range(LAYERS):
            name = f"deberta.encoder.layer.{index}"
            attended = self._attention(hidden, f"{name}.attention.self")
            if index == LAYERS - 1:  # The classifier reads only the first token.
                hidden, attended = (op("Gather", values, rows) for values in (hidden, attended))
            hidden = self._added(hidden, attended, f"{name}.attention.output")
            widened = op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"))
            hidden = self._added(hidden, widened, f"{name}.output")
            if index in STATE_LAYERS:
                states.append(op("Gather", hidden, rows))
        pooled = op("Gelu", self._exact(hidden, "pooler.dense"))
        return op.model(op("Concat", op("Softmax", self._exact(pooled, "classifier")), *states, axis=1))

    def _attention(self, hidden: str, name: str) -> str:
        op = self._op
        queries, keys, values = (self._by_head(self._dense(hidden, f"{name}.{part}_proj")) for part in PARTS)
        scores = op("MatMul", queries, op("Transpose", keys, perm=[0, 2, 1]))
        scores = op("Add", scores, self._to_distances(queries, f"{name}.key_proj", self._buckets))
        from_distances = self._to_distances(keys, f"{name}.query_proj", self._buckets_by_key)
        scores = op("Add", scores, op("Transpose", from_distances, perm=[0, 2, 1]))
        weights = op("Softmax", op("Mul", scores, np.array(SCORE_SCALE, np.float32)))
        return op("Reshape", op("Transpose", op("MatMul", weights, values), perm=[1, 0, 2]), _ints(0, -1))

    def _to_distances(self, content: str, projection: str, buckets: str) -> str:
        op = self._op
        table = op("Transpose", self._by_head(self._exact(self._distances, projection)), perm=[0, 2, 1])
        return op("GatherElements", op("MatMul", content, op("Slice", table, *self._used, _ints(2))), buckets, axis=2)

    def _by_head(self, values: str) -> str:
        return self._op("Transpose", self._op("Reshape", values, _ints(-1, HEADS, HEAD_SIZE)), perm=[1, 0, 2])

    def _added(self, hidden: str, update: str, name: str) -> str:
        return self._norm(self._op("Add", hidden, self._dense(update, f"{name}.dense")), f"{name}.LayerNorm")

    def _norm(self, values: str, name: str) -> str:
        return self._op("LayerNormalization", values, *self._parameters(name))

    def _exact(self, values: str, name: str) -> str:
        weight, bias = self._parameters(name)
        return self._op("Add", self._op("MatMul", values, weight.T), bias)

    def _dense(self, values: str, name: str) -> str:
        op, (weight, bias) = self._op, self._parameters(name)
        turned = op("MatMul", op("Reshape", values, _ints(-1, len(ROTATION))), ROTATION)
        values = op("Reshape", turned, _ints(-1, weight.shape[1]))
        weight = (weight.reshape(-1, len(ROTATION)) @ ROTATION).reshape(weight.shape)
        scales = np.abs(weight).max(axis=1) / LARGEST_WEIGHT
        rounded = np.rint(weight / scales[:, None]).astype(np.int8).T
        peaks = op("ReduceMax", op("Abs", values), _ints(1))  # Each token is rounded on a scale of its own.
        product = op("com.microsoft.DynamicQuantizeMatMul", op("Div", values, peaks), rounded, scales)
        return op("Add", op("Mul", product, peaks), bias)

    def _parameters(self, name: str) -> tuple[Floats, Floats]:
        return self._tensors.read(f"{name}.weight"), self._tensors.read(f"{name}.bias")


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


def _distance_buckets() -> NDArray[np.int64]:
    """The row of the distance table for each query and key: exact when they are near, logarithmic beyond."""
    near, places = BUCKETS // 2, np.arange(MAX_TOKENS)
    offset = places[:, None] - places
    distance = np.abs(offset)
    share = np.log(np.maximum(distance, near) / near) / np.log((MAX_TOKENS - 1) / near)
    bucket = np.where(distance <= near, distance, near + np.ceil(share * (near - 1)))
    rows: NDArray[np.int64] = np.clip(BUCKETS + np.sign(offset) * bucket, 0, 2 * BUCKETS - 1).astype(np.int64)
    return rows
