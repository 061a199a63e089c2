"""Keeps the account of a judge or an author, apart from the agent's even when they share its model."""

from __future__ import annotations

from contextlib import suppress

from qalab.core.chat import BadGeneration, ChatReply, ChatRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model
from qalab.core.spend import Spend, spend_of_call
from qalab.models.registry import open_model
from qalab.runtime.context import PARTY, Runtime


class Metered:
    """An `essential` party's spent quota or refused key stops the run."""

    def __init__(self, model: Model, party: str, runtime: Runtime, *, essential: bool) -> None:
        self._model, self._party, self._runtime, self._essential = model, party, runtime, essential

    async def complete(self, request: ChatRequest) -> ChatReply:
        earlier = PARTY.set(self._party)
        try:
            reply = await self._redrawn(request)
        except Fault as fault:
            if self._essential and fault.cause in (Cause.QUOTA_SPENT, Cause.BAD_KEY):
                self._runtime.budget.halt(fault.cause, f"the {self._party}'s calls are refused ({fault.detail})")
            raise
        finally:
            PARTY.reset(earlier)
        self._runtime.charge(self._party, Spend(cached=1) if reply.is_replayed else spend_of_call(reply.usage))
        return reply

    async def _redrawn(self, request: ChatRequest) -> ChatReply:
        """Unlike the agent's, this party's bad generation is no evidence, so it is drawn again."""
        for _ in range(self._runtime.retries):
            with suppress(BadGeneration):
                return await self._model.complete(request)
        try:
            return await self._model.complete(request)
        except BadGeneration as fault:
            raise Fault(Cause.MALFORMED_REPLY, fault.detail) from None


async def open_metered(name: str, party: str, runtime: Runtime, *, essential: bool) -> Metered:
    return Metered(await open_model(name, runtime), party, runtime, essential=essential)
