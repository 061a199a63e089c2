"""Requests to models, and their answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from qalab.core.transcript import Usage

ChatMessage = dict[str, Any]
"""A message in OpenAI chat format."""


@dataclass(frozen=True, slots=True)
class ChatRequest:
    """`tools` are OpenAI function definitions; `schema` asks for JSON output of that JSON Schema."""

    messages: Sequence[ChatMessage]
    tools: Sequence[dict[str, Any]] = ()
    schema: dict[str, Any] | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None


@dataclass(frozen=True, slots=True)
class RequestedCall:
    """`arguments` is the JSON text as the model wrote it, which need not be valid.

    `carried` holds the fields that the client wants back on this call in later requests, such as signed reasoning.
    """

    id: str
    name: str
    arguments: str
    carried: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class ChatReply:
    """`seconds`, where a client knows it, is the time of the answer alone, without failed attempts or queueing."""

    text: str
    calls: tuple[RequestedCall, ...] = ()
    finish: Literal["stop", "length"] = "stop"
    usage: Usage | None = None
    seconds: float | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Entailment:
    """The probabilities that a premise supports a hypothesis, says nothing of it, or contradicts it."""

    supports: float
    neutral: float
    contradicts: float
