"""Puts a model's client, which makes one attempt a call, under the run's budget, pace, deadline and retries."""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from qalab.core.chat import ChatReply, ChatRequest, VerbatimRequest
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Model, Paced
from qalab.core.spend import spend_of_call
from qalab.messages.reasoning import split_reasoning
from qalab.models.faults import is_refused
from qalab.models.prices import Meter
from qalab.runtime.balance import Claim
from qalab.runtime.calls import Caller

SMALLEST_CAP = 256
"""No server's own cap on a reply is this low, so a shorter reply that is "cut off" was broken off by the provider."""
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
        self._our_cap: int | None = FIRST_CAP
        self._longest_reply = 1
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

    async def _call(self, request: ChatRequest) -> tuple[ChatReply, float]:
        if self._caller.runtime.budget.max_cost is None or (ceiling := self._meter.ceiling(request)) is None:
            return await self._send(request, None)
        reading, a_token = ceiling
        if not a_token:
            return await self._send(request, Claim(reading, reading))
        own_cap = request.max_tokens or self._default_cap
        while cap := own_cap or self._our_cap:
            if (answer := await self._capped(request, cap, reading, a_token, is_own=bool(own_cap))) is None:
                break
            if answer[0].finish != "length" or own_cap or not _fills(answer[0], cap):
                return answer
            self._discard(answer[0])
            self._our_cap = self._our_cap and max(self._our_cap, 4 * cap)
        most = reading + a_token * own_cap if own_cap else None
        answer = await self._send(request, Claim(most or reading + a_token * self._longest_reply, most))
        if not own_cap:  # Only now is the cap to blame for the refusal.
            self._our_cap = None
        return answer

    async def _capped(
        self, request: ChatRequest, cap: int, reading: float, a_token: float, *, is_own: bool
    ) -> tuple[ChatReply, float] | None:
        """With the reply capped at what the budget can pay for. None if the server may have refused that cap.

        A reply that the budget cut off is not the model's answer, so it stops the run instead.
        """
        claim = Claim(reading + a_token * min(self._longest_reply, cap), reading + a_token * cap)

        def paid_for() -> int:
            return int((claim.granted - reading) / a_token + 1e-6)

        try:
            reply, seconds = await self._caller.call(
                lambda: self._attempt(replace(request, max_tokens=paid_for())), _cost, claim
            )
        except Fault as fault:
            if fault.cause is not Cause.BAD_REQUEST or (is_own and paid_for() == cap):
                raise
            if paid_for() >= SMALLEST_CAP:
                return None
        else:
            self._longest_reply = max(self._longest_reply, (reply.usage and reply.usage.output_tokens) or 0)
            if reply.finish != "length" or paid_for() == cap or not _fills(reply, paid_for()):
                return reply, seconds
            self._discard(reply)
        self._caller.runtime.budget.halt_for_cost()
        raise Fault(Cause.BUDGET_SPENT, "what was left of the limit on cost could not pay for a whole reply")

    async def _send(self, request: ChatRequest, claim: Claim | None) -> tuple[ChatReply, float]:
        return await self._caller.call(lambda: self._attempt(request), _cost, claim)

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


def _fills(reply: ChatReply, cap: int) -> bool:
    """Whether this cap, and not a lower one of the server's, can have cut it off. Servers count unevenly."""
    written = reply.usage.output_tokens if reply.usage else None
    return written is None or written >= 0.9 * cap


def _broken_off(reply: ChatReply, request: ChatRequest) -> bool:
    written = reply.usage.output_tokens if reply.usage else None
    return reply.finish == "length" and request.max_tokens is None and written is not None and written < SMALLEST_CAP
