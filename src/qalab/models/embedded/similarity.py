"""The embedded model that measures how alike two texts are in meaning."""

from __future__ import annotations

import asyncio
from functools import cached_property
from pathlib import Path

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer

from qalab.models.embedded.catalogue import SIMILARITY_GRAPH, SIMILARITY_MODEL, TOKENIZER
from qalab.models.embedded.downloads import release_folder
from qalab.models.embedded.onnx import Network, load_network
from qalab.models.embedded.tensors import Floats
from qalab.models.embedded.threads import thread_count
from qalab.runtime.context import Runtime

START, END = 101, 102
ROOM = 254
"""The model reads 256 tokens. A longer text is read in pieces."""
MAX_CHARACTERS = 20_000


async def open_embedder(runtime: Runtime) -> MiniLm:
    return MiniLm(await release_folder(SIMILARITY_MODEL, runtime), thread_count(runtime.settings))


class MiniLm:
    def __init__(self, folder: Path, threads: int) -> None:
        self._folder, self._threads = folder, threads
        self._turn = asyncio.Lock()

    async def similarity(self, first: str, second: str) -> float:
        async with self._turn:
            return await asyncio.to_thread(lambda: float(self._embed(first) @ self._embed(second)))

    @cached_property
    def _network(self) -> Network:
        return load_network(str(self._folder / SIMILARITY_GRAPH), self._threads)

    @cached_property
    def _tokenizer(self) -> CompiledTokenizer:
        return Tokenizer.from_file(self._folder / TOKENIZER).compile()

    def _embed(self, text: str) -> Floats:
        """The mean of the tokens' vectors, at unit length."""
        valid = text[:MAX_CHARACTERS].encode(errors="replace").decode()
        tokens = self._tokenizer.encode(valid, add_special_tokens=False, padding=None, truncation=None).ids
        pieces = []
        for start in range(0, len(tokens) or 1, ROOM):
            ids = np.array([[START, *tokens[start : start + ROOM], END]], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            pieces.append(self._network(inputs)[0])
        total = np.concatenate(pieces).sum(axis=0)
        unit: Floats = total / np.linalg.norm(total)
        return unit
