"""Requests to models, and their answers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct, field

from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Usage

ChatMessage = dict[str, Any]
"""A message in OpenAI chat format."""
ANY_OBJECT = {"type": "object"}
"""As a request's schema, it asks for JSON mode. Held strictly, it would allow only an empty object."""


class ChatRequest(Struct, frozen=True):
    """One request to a chat model.

    `messages` are in OpenAI chat format, and `tools` are OpenAI function definitions. `schema` asks for JSON output of
    that JSON Schema. `max_tokens`, `temperature` and `seed` are left to the model where they are None.
    `options` are a model target's. A client that cannot send one refuses the request.
    """

    messages: Sequence[ChatMessage]
    tools: Sequence[dict[str, Any]] = ()
    schema: dict[str, Any] | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def refuse_options(self, *names: str) -> None:
        """Raise if any of these is asked for."""
        if asked := [name for name in names if name in self.options]:
            raise Fault(Cause.UNSUPPORTED, f"not supported: this model cannot be sent {', '.join(asked)}", sent=False)


class VerbatimRequest(ChatRequest, frozen=True):
    """A request whose reply keeps any reasoning that the model marked in its text."""


class RequestedCall(Struct, frozen=True):
    """A model's request to call the tool `name`. Its result is sent back under `id`.

    `arguments` is the JSON text as the model wrote it, which need not be valid. `carried` holds the fields that the
    client wants back on this call in later requests, such as signed reasoning.
    """

    id: str
    name: str
    arguments: str
    carried: dict[str, Any] = field(default_factory=dict)


class ChatReply(Struct, frozen=True):
    """A chat model's answer: its `text`, and the tool `calls` that it asks for.

    `finish` is "length" when it was cut off at the token cap. `usage` is None when the model reported none. `seconds`,
    where a client knows it, is the time of the answer alone, without failed attempts or queueing. `carried` holds the
    fields that the client wants back on this message in later requests, such as reasoning. One that `is_replayed`
    came from a recording.
    """

    text: str
    calls: tuple[RequestedCall, ...] = ()
    finish: Literal["stop", "length"] = "stop"
    usage: Usage | None = None
    seconds: float | None = None
    carried: dict[str, Any] = field(default_factory=dict)
    is_replayed: bool = False


@dataclass(eq=False)
class BadGeneration(Fault):
    """The provider refused to pass on what the model wrote. `calls` are those that it is seen to have tried."""

    calls: tuple[RequestedCall, ...] = ()


class Entailment(Struct, frozen=True):
    """The probabilities that a premise `supports` a hypothesis, is `neutral` to it, or `contradicts` it."""

    supports: float
    neutral: float
    contradicts: float


def closed_object(**properties: Any) -> dict[str, Any]:
    """The schema of an object whose fields are all required, as every vendor's structured output wants it."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def without_address(model: str) -> str:
    """A model's name without its server's address, which differs between machines."""
    return re.split(r"@(?=https?://)", model)[0]
