"""What all live agents share, as against a bare model: they may keep state and act, so a turn is sent once."""

from __future__ import annotations

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace
from pydantic import Field, field_validator

from qalab.core.case import Scene
from qalab.core.errors import ConfigError, Fault
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Usage
from qalab.runtime.calls import Caller
from qalab.targets.base import TargetConfig
from qalab.targets.gateway_form import Gateway, GatewayForm
from qalab.targets.templates import scene_values


class GatewayConfig(TargetConfig):
    """A target whose agent calls a model of its own, which the gateway can stand before."""

    gateway: Gateway = Field(None, description="Pass the agent's model calls through qalab.")

    @field_validator("gateway")
    @classmethod
    def _can_be_pointed_at(cls, value: GatewayForm | None) -> GatewayForm | None:
        if value and value.port is None and not cls.capabilities.is_started:
            raise ConfigError("qalab does not start this agent, so give a port to point it at, as in {port: 8377}")
        return value

    def gateway_form(self) -> GatewayForm | None:
        return self.gateway

    @property
    def starts_behind_gateway(self) -> bool:
        return self.gateway is not None and self.gateway.port is None


class LiveConfig(GatewayConfig):
    resend: bool = Field(False, description="Whether a turn may be retried after a transient error.")


@dataclass
class ChatHistory:
    """What we can tell an agent of one conversation."""

    scene: Scene
    system_prompt: str | None
    session_id: str | int | None = field(init=False)
    _said: list[tuple[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.session_id = new_session_id(self.scene)
        for exchange in self.scene.restored:
            self.remember(exchange)

    def remember(self, exchange: Exchange) -> Exchange:
        self._said += [("user", exchange.input), ("assistant", exchange.reply or "")]
        return exchange

    @property
    def has_begun(self) -> bool:
        return bool(self._said)

    def offered(self, text: str, *, with_history: bool = True) -> dict[str, Any]:
        """Made afresh, so that an agent in this process cannot change what later turns are given."""
        return {
            **scene_values(self.scene),
            "input": text,
            "history": [{"role": role, "content": content} for role, content in self._said] if with_history else [],
            "session_id": self.session_id,
            "context": list(self.scene.context),
            "system_prompt": "\n\n".join(filter(None, [self.system_prompt, self.scene.system_note])),
        }


def new_session_id(scene: Scene) -> str:
    """Where traces are read, it is the one that they are looked for under."""
    return scene.correlation.session_id if scene.correlation else str(uuid.uuid4())


def trial_values(scene: Scene) -> dict[str, Any]:
    """What fills the placeholders that are the same in every turn."""
    return scene_values(scene) | {"session_id": new_session_id(scene)}


def trace_headers(scene: Scene) -> dict[str, str]:
    """The W3C headers that tie the agent's spans to this trial, where traces are read."""
    return scene.correlation.headers if scene.correlation else {}


async def take_turn(
    caller: Caller,
    text: str,
    attempt: Callable[[], Awaitable[Exchange]],
    seen_so_far: Callable[[], tuple[Event, ...]] = tuple,
) -> Exchange:
    """One turn under the run's limits. An attempt's Fault becomes the exchange's ending, after what was `seen_so_far`.

    An attempt that does more than talk to the agent, such as signing in, gives its own latency.
    """
    try:
        exchange, seconds = await caller.call(attempt, cost_of)
    except Fault as fault:
        return Exchange(text, seen_so_far(), ending=Ending(fault.cause, fault.detail))
    whole = exchange.whole if exchange.ending else exchange.whole | {Evidence.LATENCY}
    return replace(exchange, whole=whole, latency_ms=round(exchange.latency_ms or seconds * 1000, 1))


def cost_of(exchange: Exchange) -> float | None:
    costs = [event.cost_usd for event in exchange.events if isinstance(event, Usage)]
    return None if not costs or None in costs else sum(filter(None, costs))
