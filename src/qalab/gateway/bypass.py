"""Limits the harm of an agent that goes round the gateway, where its real tools run and its real model is paid."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from qalab.core.errors import Cause, Fault
from qalab.runtime.context import Runtime

MOST_UNPLANTED = 3


class Bypass:
    """Of one agent, whatever its prompt. It `is_ruled_out` once one of its calls has passed the gateway."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.is_ruled_out = self._is_trying = False
        self._changed = asyncio.Event()
        self._unplanted = 0

    def rule_out(self) -> None:
        self.is_ruled_out = True
        self._changed.set()

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[None]:
        """Round a trial that must not go round the gateway. Until that is ruled out, no other begins."""
        while self._is_trying and not self.is_ruled_out:
            self._changed.clear()
            await self._changed.wait()
        self._is_trying = True
        try:
            yield
        finally:
            self._is_trying = False
            self._changed.set()

    async def count_unseen_turn(self) -> None:
        """It must not go round the budget too."""
        if not self.is_ruled_out:
            self._runtime.note(
                "A turn made no model call through the gateway. The agent must take its model's address from "
                "OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL."
            )
            with suppress(Fault):
                self._runtime.budget.settle(await self._runtime.budget.admit(), None, None)

    def count_unplanted_trial(self) -> None:
        """Each of these may have run a real tool that qalab was to answer."""
        if not self.is_ruled_out:
            self._unplanted += 1
        if self._unplanted == MOST_UNPLANTED:
            why = f"{MOST_UNPLANTED} trials made no model call through the gateway, so real tools could be running"
            self._runtime.budget.halt(Cause.NOT_RUN, why)
