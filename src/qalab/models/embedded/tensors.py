"""Reads safetensors files a few rows at a time. The format's own library cannot give bfloat16 to numpy."""

from __future__ import annotations

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class TensorFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            self._entries = json.loads(file.read(header_size))
        self._data_start = 8 + header_size
        self.shapes: dict[str, tuple[int, ...]] = {
            name: tuple(entry["shape"]) for name, entry in self._entries.items() if name != "__metadata__"
        }

    def read(self, name: str, start: int = 0, stop: int | None = None) -> Floats:
        """Rows `start` to `stop` of a tensor, or all of it."""
        entry, (rows, *row_shape) = self._entries[name], self.shapes[name]
        stored, row_size = np.dtype(_STORED_AS[entry["dtype"]]), math.prod(row_shape)
        count = (rows if stop is None else min(stop, rows)) - start
        offset = self._data_start + entry["data_offsets"][0] + start * row_size * stored.itemsize
        values = np.fromfile(self._path, stored, count * row_size, offset=offset).reshape(count, *row_shape)
        if entry["dtype"] == "BF16":  # The top half of a float32.
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32)
