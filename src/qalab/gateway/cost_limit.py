"""Keeps an agent's calls within `--max-cost`, by the rules that hold for qalab's own."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from qalab.core.codec import as_text, encode
from qalab.core.json_data import as_json, dig
from qalab.core.spend import spend_of_call
from qalab.core.transcript import Usage
from qalab.gateway.apis.base import Json
from qalab.gateway.incoming import Incoming, Reply
from qalab.messages.endings import CUT_OFF
from qalab.messages.reading import read_message
from qalab.models.capping import Capper, PricedCall, Tokens
from qalab.models.prices import TOKENS_FOR_TOOLS, Estimator
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime

FIRST_CAP = 16_384
"""Higher than for qalab's own calls, since a stream that fills it cannot be asked for again. GPT-4o takes no more."""

Answered = tuple[Reply, Usage | None]


class CostLimit:
    def __init__(self, prices: Estimator, runtime: Runtime) -> None:
        self._prices, self._runtime = prices, runtime
        self._cappers: dict[tuple[str, str], Capper] = {}
        self._longest_history = 0

    async def call(
        self, caller: Caller, incoming: Incoming, body: Json, attempt: Callable[[int | None], Awaitable[Answered]]
    ) -> Answered:
        """`attempt` sends the body with a cap on the reply's tokens, or with None as it is."""
        api = incoming.api
        model = api.model(incoming.path, body) if api else as_text(dig(as_json(incoming.content), "model") or "")
        # No tokenizer makes more than one token of a byte.
        read = len(incoming.content if body is incoming.body else encode(body).encode())
        read += TOKENS_FOR_TOOLS if body.get("tools") else 0
        read += self._longest_history if api and (api.earlier_id(body) or body.get("conversation")) else 0
        is_bounded = model and (api or incoming.path.endswith("/embeddings"))
        if not (is_bounded and (ceiling := self._prices.meter(model).ceiling_of(read))):
            return (await caller.call(lambda: attempt(None), cost_of))[0]
        call = PricedCall(
            reading=ceiling[0],
            a_token=ceiling[1] * (_number(api.replies(body)) or 1) if api else 0,
            own_cap=_number(api.cap(body)) if api else None,
            attempt=attempt,
            tokens=_tokens,
            discard=lambda answered: self._runtime.charge("cut off", spend_of_call(answered[1])),
        )
        (reply, usage), _ = await self._cappers.setdefault((caller.name, model), Capper(caller, FIRST_CAP)).call(call)
        self._longest_history = max(self._longest_history, usage.total_tokens if usage else 0)
        return reply, usage


def cost_of(answered: Answered) -> float | None:
    return answered[1].cost_usd if answered[1] else None


def _tokens(answered: Answered) -> Tokens:
    reply, usage = answered
    if reply.fault:
        return Tokens(None, is_broken=True)
    return Tokens(usage, is_cut_off=CUT_OFF in read_message(reply.response, "assistant"))


def _number(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None
