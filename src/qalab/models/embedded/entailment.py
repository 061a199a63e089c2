"""The embedded entailment model."""

from __future__ import annotations

import asyncio
from collections.abc import Generator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer

from qalab.core.chat import Entailment
from qalab.core.protocols import Entailer
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL, TOKENIZER, WEIGHTS
from qalab.models.embedded.deberta import MAX_TOKENS, Deberta
from qalab.models.embedded.downloads import release_folder
from qalab.models.embedded.tensors import TensorFile
from qalab.models.embedded.threads import run_steps, thread_count
from qalab.runtime.context import Runtime

START, SEPARATOR = 1, 2
ROOM = MAX_TOKENS - 3
MAX_CHARACTERS = 20_000
"""Far more than 512 tokens hold, so that a huge text costs no more than a long one."""


async def open_entailer(runtime: Runtime) -> Entailer:
    return DebertaEntailer(await release_folder(ENTAILMENT_MODEL, runtime), thread_count(runtime.settings))


@lru_cache(maxsize=1)  # It takes seconds, and each call of `assert_passes` and each web job is a run of its own.
def _load(folder: Path, threads: int) -> tuple[Deberta, CompiledTokenizer]:
    return Deberta(TensorFile(folder / WEIGHTS), threads), Tokenizer.from_file(folder / TOKENIZER).compile()


class DebertaEntailer:
    """It loads at the first question, which many runs never ask."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._folder, self._threads = folder, threads
        self._turn = asyncio.Lock()  # One pair already fills every core.

    async def entail(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
        found: dict[tuple[str, str], Entailment] = {}
        if pairs:
            async with self._turn:
                await run_steps(self._weigh(pairs, found))
        return [found[pair] for pair in pairs]

    async def encode(self, premise: str, parts: Sequence[str]) -> list[list[float]]:
        found: list[list[float]] = []
        async with self._turn:
            await run_steps(self._encode(premise, parts, found))
        return found

    @property
    def _network(self) -> Deberta:
        return _load(self._folder, self._threads)[0]

    @property
    def _tokenizer(self) -> CompiledTokenizer:
        return _load(self._folder, self._threads)[1]

    def _weigh(
        self, pairs: Sequence[tuple[str, str]], found: dict[tuple[str, str], Entailment]
    ) -> Generator[None, None, None]:
        for pair in dict.fromkeys(pairs):
            found[pair] = Entailment(*self._network.classify(self._sequence(*pair)))
            yield

    def _encode(self, premise: str, parts: Sequence[str], found: list[list[float]]) -> Generator[None, None, None]:
        """Parts that do not fit beside the premise are read in several goes."""
        opening = [START, *self._tokens(premise)[: ROOM // 2], SEPARATOR]
        pieces = [self._tokens(part) or [SEPARATOR] for part in parts]
        tokens, room, read = [token for piece in pieces for token in piece], MAX_TOKENS - len(opening) - 1, []
        for start in range(0, len(tokens), room):
            read.append(self._network.states([*opening, *tokens[start : start + room], SEPARATOR]))
            yield
        states = np.concatenate([each[len(opening) : -1] for each in read])
        found.append(read[0][0].tolist())
        found += (
            states[start:end].mean(axis=0).tolist() for start, end in pairwise([0, *accumulate(map(len, pieces))])
        )

    def _sequence(self, premise: str, hypothesis: str) -> list[int]:
        """The premise loses its end to make room, but keeps a quarter of it against a hypothesis that would fill it."""
        first, second = self._tokens(premise), self._tokens(hypothesis)
        first = first[: max(ROOM - len(second), ROOM // 4)]
        return [START, *first, SEPARATOR, *second[: ROOM - len(first)], SEPARATOR]

    def _tokens(self, text: str) -> list[int]:
        valid = text[:MAX_CHARACTERS].encode(errors="replace").decode()
        tokens = self._tokenizer.encode(valid, add_special_tokens=False, encode_special_tokens=True).ids
        return [token for token in tokens if token not in (START, SEPARATOR)]  # The vocabulary spells these too.
