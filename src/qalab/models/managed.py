"""Puts a model's client, which makes one attempt a call, under the run's budget, pace, deadline and retries."""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from qalab.core.chat import ChatReply, ChatRequest
from qalab.core.errors import Fault
from qalab.core.protocols import Model, Paced
from qalab.runtime.calls import Caller

SMALLEST_CAP = 256
"""No server's own cap on a reply is this low, so a shorter reply that is "cut off" was broken off by the provider."""


class Managed:
    def __init__(self, client: Model, caller: Caller, *, retry_cut_off: bool = False) -> None:
        self._client, self._caller, self._retry_cut_off = client, caller, retry_cut_off

    async def complete(self, request: ChatRequest) -> ChatReply:
        trace, answer = self._caller.runtime.trace_call, self._answer(request)
        return await (trace(self._caller.name, request, answer) if trace else answer)

    async def _answer(self, request: ChatRequest) -> ChatReply:
        reply, seconds = await self._caller.call(lambda: self._client.complete(request), _cost)
        if self._retry_cut_off and _broken_off(reply, request):
            with suppress(Fault):  # Half a reply is still evidence.
                reply, seconds = await self._caller.call(lambda: self._client.complete(request), _cost)
        return replace(reply, seconds=reply.seconds or seconds)

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        return await self._client.estimate_seconds(system_prompt, calls) if isinstance(self._client, Paced) else None


def _cost(reply: ChatReply) -> float | None:
    return reply.usage.cost_usd if reply.usage else None


def _broken_off(reply: ChatReply, request: ChatRequest) -> bool:
    written = reply.usage.output_tokens if reply.usage else None
    return reply.finish == "length" and request.max_tokens is None and written is not None and written < SMALLEST_CAP
