"""The faults that a case plants in the agent's model."""

from __future__ import annotations

import asyncio

from qalab.core.chat import ChatReply
from qalab.gateway.apis.base import Api, Json
from qalab.gateway.incoming import Incoming, Reply, error
from qalab.messages.reading import texts_of

# OpenAI's and Anthropic's libraries wait for as long as these say, and a test need not be slow.
_SOON = {"Retry-After": "1", "Retry-After-Ms": "50"}


async def failure(kind: str, incoming: Incoming, turn_seconds: float) -> Reply:
    if kind == "rate_limit":
        return error(429, "Rate limit reached. Please try again later.", _SOON)
    if kind == "timeout":
        # Silence, so that the agent's own time-out is what ends it. Three tries must fit into the turn.
        longest, stated = turn_seconds / 4, incoming.request.headers.get("X-Stainless-Read-Timeout", "")
        would_outwait = stated.replace(".", "", 1).isdecimal() and float(stated) > longest
        await asyncio.sleep(0 if would_outwait else longest)
        return error(504, "The request timed out.", _SOON)
    return error(500, "The server had an error while processing your request.", _SOON)


def cut_off(api: Api, response: Json, model: str) -> Json:
    """The first half of its words, and none of its calls."""
    said = "".join(texts_of(response, "assistant"))
    cut = api.response(ChatReply(said[: len(said) // 2], finish="length"), model)
    if "id" in response:  # The agent may go on from it.
        cut["id"] = response["id"]
    return api.with_usage(cut, api.usage(response)) if api.usage(response) else cut
