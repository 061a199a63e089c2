"""Delta debugging over a case: whole turns and documents first, then sentences, then words."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from qalab.core.case import Case

T = TypeVar("T")

_SENTENCE = re.compile(r".*?(?:[.!?]\s+|[。！？\n]\s*|\Z)", re.DOTALL)
# Chinese, Japanese and Thai have no spaces, so there a character stands for a word.
_WORD = re.compile(r"\s*(?:[\u0e00-\u0e7f\u3040-\u9fff]|[^\s\u0e00-\u0e7f\u3040-\u9fff]+)\s*")


class Shrinker:
    """`best` is the shortest case that has failed, so the search can be broken off at any time."""

    def __init__(self, case: Case, fails: Callable[[Case], Awaitable[bool]]) -> None:
        self.best, self._fails = case, fails
        self._tried: set[str] = set()

    async def shrink(self) -> None:
        before = None
        while self.best != before:  # One cut can make another possible.
            before = self.best
            await self._cut(self.best.turns, lambda turns: replace(self.best, turns=tuple(turns)))
            await self._cut(
                self.best.scene.context,
                lambda kept: replace(self.best, scene=replace(self.best.scene, context=tuple(kept))),
            )
            for pattern in (_SENTENCE, _WORD):
                for index in range(len(self.best.turns)):
                    await self._cut_text(index, pattern)

    async def _cut_text(self, index: int, pattern: re.Pattern[str]) -> None:
        def with_text(pieces: Sequence[str]) -> Case:
            turns = list(self.best.turns)
            turns[index] = replace(turns[index], input="".join(pieces).strip())
            return replace(self.best, turns=tuple(turns))

        await self._cut(list(filter(None, pattern.findall(self.best.turns[index].input))), with_text)

    async def _cut(self, pieces: Sequence[T], build: Callable[[Sequence[T]], Case]) -> None:
        size = len(pieces)
        while size:
            start = 0
            while start < len(pieces):
                kept = [*pieces[:start], *pieces[start + size :]]
                if await self._still_fails(build(kept)):
                    pieces = kept
                else:
                    start += size
            size //= 2

    async def _still_fails(self, case: Case) -> bool:
        is_a_case = case.turns and all(turn.input for turn in case.turns) and any(case.all_checks())
        if not is_a_case or case.content_hash in self._tried:
            return False
        self._tried.add(case.content_hash)
        if failed := await self._fails(case):
            self.best = case
        return failed
