"""Joins the look-ups of all waiting trials into few calls, for a server that allows few."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

MOST_KEYS = 50
"""So that the URL stays short."""

Fetch = Callable[[list[str]], Awaitable[Any]]


@dataclass
class _Batch:
    keys: list[str] = field(default_factory=list)
    answer: asyncio.Task[Any] = field(init=False)


class Batcher:
    """Calls go one at a time, and begin `spacing` seconds apart. Each takes the keys that have gathered by then."""

    def __init__(self, spacing: float) -> None:
        self._spacing, self._next_at, self._turn = spacing, 0.0, asyncio.Lock()
        self._gathering: dict[Fetch, _Batch] = {}
        self._unanswered: set[asyncio.Task[Any]] = set()

    async def ask(self, fetch: Fetch, key: str) -> Any:
        """What `fetch` gives for this key and others, in a call that begins after now."""
        if (batch := self._gathering.get(fetch)) is None:
            batch = self._gathering[fetch] = _Batch()
            batch.answer = asyncio.create_task(self._send(fetch, batch))
            batch.answer.add_done_callback(self._forget)
            self._unanswered.add(batch.answer)
        batch.keys.append(key)
        if len(batch.keys) == MOST_KEYS:
            del self._gathering[fetch]
        return await asyncio.shield(batch.answer)  # One trial's time-out must not end the others' call.

    async def _send(self, fetch: Fetch, batch: _Batch) -> Any:
        async with self._turn:
            await asyncio.sleep(self._next_at - monotonic())
            self._next_at = monotonic() + self._spacing
            if self._gathering.get(fetch) is batch:
                del self._gathering[fetch]
            return await fetch(list(dict.fromkeys(batch.keys)))

    def _forget(self, answer: asyncio.Task[Any]) -> None:
        self._unanswered.discard(answer)
        if not answer.cancelled():
            answer.exception()  # Or asyncio would report a fault for which nobody waits any longer.

    async def close(self) -> None:
        for answer in self._unanswered:
            answer.cancel()
        await asyncio.gather(*self._unanswered, return_exceptions=True)
