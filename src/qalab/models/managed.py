"""Puts a model's client, which makes one attempt a call, under the run's budget, pace, deadline and retries."""

from __future__ import annotations

from collections.abc import Awaitable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from qalab.core.chat import ChatReply, ChatRequest, VerbatimRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model, Paced
from qalab.core.spend import spend_of_call
from qalab.messages.reasoning import split_reasoning
from qalab.models.capping import SMALLEST_CAP, Capper, PricedCall, Tokens
from qalab.models.faults import is_refused
from qalab.models.prices import Meter
from qalab.runtime.calls import Caller

FIRST_CAP = 4096
"""Under a limit on cost, the cap on a reply that has none. One that fills it is asked for again, with a higher cap."""


class Managed:
    """`default_cap` is the cap on a reply's tokens that the client sends when a request has none."""

    def __init__(
        self,
        client: Model,
        caller: Caller,
        meter: Meter,
        *,
        retry_cut_off: bool = False,
        default_cap: int | None = None,
    ) -> None:
        self._client, self._caller, self._meter = client, caller, meter
        self._retry_cut_off, self._default_cap = retry_cut_off, default_cap
        self._capper = Capper(caller, FIRST_CAP)
        self._not_taken: dict[str, None] = {}

    async def complete(self, request: ChatRequest) -> ChatReply:
        trace, answer = self._caller.runtime.trace_call, self._answer(request)
        return await (trace(self._caller.name, request, answer) if trace else answer)

    async def _answer(self, request: ChatRequest) -> ChatReply:
        reply, seconds = await self._call(request)
        if self._retry_cut_off and _broken_off(reply, request):
            with suppress(Fault):  # Half a reply is still evidence.
                reply, seconds = await self._call(request)
        return replace(reply, seconds=reply.seconds or seconds)

    def _call(self, request: ChatRequest) -> Awaitable[tuple[ChatReply, float]]:
        if self._caller.runtime.budget.max_cost is None or (ceiling := self._meter.ceiling(request)) is None:
            return self._caller.call(partial(self._attempt, request), _cost)
        return self._capper.call(
            PricedCall(
                *ceiling,
                own_cap=request.max_tokens or self._default_cap,
                attempt=lambda cap: self._attempt(replace(request, max_tokens=cap) if cap else request),
                tokens=lambda reply: Tokens(reply.usage, reply.finish == "length"),
                discard=self._discard,
            )
        )

    async def _attempt(self, request: ChatRequest) -> ChatReply:
        """A reasoning model takes no temperature, and some servers no seed. What is refused stays left out."""
        while True:
            sent = replace(request, **self._not_taken) if self._not_taken else request
            try:
                reply = await self._client.complete(sent)
                return reply if isinstance(sent, VerbatimRequest) else _without_reasoning(reply)
            except Fault as fault:
                given = {"temperature": sent.temperature, "seed": sent.seed}
                if not (refused := [name for name in given if given[name] is not None and is_refused(name, fault)]):
                    raise
            for name in refused:
                self._not_taken[name] = None
                self._caller.runtime.note(f"{self._caller.name} takes no {name}, so none was sent.")

    def _discard(self, reply: ChatReply) -> None:
        self._caller.runtime.charge("cut off", spend_of_call(reply.usage))

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        return await self._client.estimate_seconds(system_prompt, calls) if isinstance(self._client, Paced) else None


def _without_reasoning(reply: ChatReply) -> ChatReply:
    """A server with no parser for reasoning leaves it in the text. Beside tool calls, that goes back as it came."""
    if (split := split_reasoning(reply.text)).reply == reply.text:
        return reply
    finish = reply.finish if split.is_finished or reply.calls else "length"
    if not split.reply and not reply.calls and finish == "stop":
        raise Fault(Cause.EMPTY_REPLY, "the model sent reasoning and no reply")
    carried = reply.carried | {"content": reply.text} if reply.calls else reply.carried
    return replace(reply, text=split.reply, finish=finish, carried=carried)


def _cost(reply: ChatReply) -> float | None:
    return reply.usage.cost_usd if reply.usage else None


def _broken_off(reply: ChatReply, request: ChatRequest) -> bool:
    written = reply.usage.output_tokens if reply.usage else None
    return reply.finish == "length" and request.max_tokens is None and written is not None and written < SMALLEST_CAP
