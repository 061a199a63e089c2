"""Learns an agent's prompt and tools from the first requests that it makes."""

from __future__ import annotations

from msgspec import Struct

from qalab.core.case import Scene
from qalab.core.errors import ConfigError
from qalab.core.transcript import Usage
from qalab.gateway.answering import is_output
from qalab.gateway.apis.base import Json
from qalab.gateway.handoffs import names_a_handoff
from qalab.gateway.incoming import Incoming, Reply
from qalab.gateway.prompts import likeness, steady
from qalab.gateway.stand_in import greet
from qalab.gateway.target import GatewayConversation, GatewayTarget


class FirstRequest(Struct, frozen=True):
    """An agent's own `prompt`, and the definitions of its `tools`."""

    prompt: str
    tools: list[Json]


async def first_request(target: GatewayTarget, scene: Scene, text: str) -> FirstRequest:
    """The one most like the suite's prompt, else the first with tools, else the last: a guardrail may come before.

    A request with tools is answered here, so that no tool runs and nothing is paid for it.
    """
    seen, ask = list[FirstRequest](), target.models.for_trial()

    async def watched(incoming: Incoming, body: Json, relays: bool) -> tuple[Reply, Usage | None]:
        if api := incoming.api:
            seen.append(FirstRequest(next(iter(api.prompts(incoming.body)), ""), api.tools(body)))
            if seen[-1].tools:
                return await greet(incoming, body, relays)
        return await ask(incoming, incoming.body, relays)

    conversation = GatewayConversation(target, target.session(scene, watched))
    try:
        ending = (await conversation.send(text)).ending
    finally:
        await conversation.close()
    if not seen:
        why = ending.detail if ending else "It must take its model's address from OPENAI_BASE_URL or the like"
        raise ConfigError(f"asked {text!r}, the agent {target.variant.label} made no call through the gateway. {why}")
    given = target.form.replaces or target.variant.system_prompt or ""
    found = max(seen, key=lambda each: likeness(given, each.prompt))
    if likeness(given, found.prompt) < 0.5:
        found = next((each for each in seen if each.tools), seen[-1])
    tools = [tool for tool in found.tools if not (is_output(tool["name"]) or names_a_handoff(tool["name"]))]
    return FirstRequest(found.prompt, tools)


def fixed_part(first: str, second: str) -> str:
    """The lines of a prompt that are the same whatever the user asks, unlike documents that were fetched."""
    again = set(map(steady, second.splitlines()))
    return "\n".join(line for line in first.splitlines() if steady(line) in again).strip()
