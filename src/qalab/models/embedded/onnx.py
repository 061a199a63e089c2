"""Writes ONNX graphs, and runs them. The `onnx` package would add 30 MB to the install for these few messages."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Network = Callable[[Mapping[str, Array]], Array]

IR_VERSION = 10
OPERATOR_SETS = {"": 21, "com.microsoft": 1}
_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_INT, _INTS = 2, 7


def load_network(model: bytes | str, threads: int) -> Network:
    """A function from the graph's inputs to its first output."""
    # onnxruntime reports its use to Microsoft unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda inputs: np.asarray(session.run(None, dict(inputs))[0])


class Graph:
    """Values are known by their names. The field numbers are those of onnx.proto."""

    def __init__(self) -> None:
        self._fields: list[bytes] = []
        self._names = (f"v{number}" for number in count())

    def input(self, name: str, dtype: str) -> str:
        self._fields.append(_field(11, _typed(name, dtype)))
        return name

    def __call__(self, operator: str, *inputs: str | Array, **attributes: int | list[int]) -> str:
        """Add a step, and name its result. An array among the inputs becomes a constant."""
        domain, _, kind = operator.rpartition(".")
        names, result = [each if isinstance(each, str) else self.constant(each) for each in inputs], next(self._names)
        node = _field(1, *names) + _field(2, result) + _field(4, kind) + _field(7, domain)
        for name, value in attributes.items():
            typed = (
                _field(3, value) + _field(20, _INT) if isinstance(value, int) else _field(8, *value) + _field(20, _INTS)
            )
            node += _field(5, _field(1, name) + typed)
        self._fields.append(_field(1, node))
        return result

    def constant(self, array: Array) -> str:
        name = next(self._names)
        head = _field(1, *array.shape) + _field(2, _TYPES[array.dtype.name]) + _field(8, name)
        self._fields.append(_field(5, head + _field(9, array.tobytes())))
        return name

    def model(self, output: str) -> bytes:
        graph = b"".join([*self._fields, _field(2, "graph"), _field(12, _typed(output, "float32"))])
        imports = (_field(1, domain) + _field(2, version) for domain, version in OPERATOR_SETS.items())
        return _field(1, IR_VERSION) + _field(8, *imports) + _field(7, graph)


def _typed(name: str, dtype: str) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, _TYPES[dtype])))


def _field(number: int, *values: int | str | bytes) -> bytes:
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value % 2**64)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
