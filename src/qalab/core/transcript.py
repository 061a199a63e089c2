"""What happened in a trial, and how much of it could be seen."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.state import StateRecord


class Evidence(StrEnum):
    """A kind of thing that a target may or may not show.

    REPLY is the agent's words, TOOLS its tool calls, USAGE its tokens and cost, RETRIEVAL the passages that it fetched,
    LATENCY its time, ROUTING its handoffs to other agents, STEPS the number of steps that it took, and
    STATE what became of its environment.
    """

    REPLY = "reply"
    TOOLS = "tools"
    USAGE = "usage"
    RETRIEVAL = "retrieval"
    LATENCY = "latency"
    ROUTING = "routing"
    STEPS = "steps"
    STATE = "state"


class Message(Struct, frozen=True, tag="message"):
    """A `text` in the conversation, and the `role` of who said it."""

    role: Literal["system", "user", "assistant"]
    text: str


class ToolCall(Struct, frozen=True, tag="tool_call"):
    """One call of the tool `name`, with its `arguments` and `result`. None in a field means unseen.

    `ok` says whether it succeeded, and `changes` whether the tool changes anything. Calls that share a `batch` within a
    turn were issued together. `span` is the id of the span that it was read from.
    """

    name: str
    arguments: dict[str, Any] | None = None
    result: str | None = None
    ok: bool | None = None
    changes: bool | None = None
    batch: int = 0
    span: str | None = None

    @property
    def written(self) -> str:
        return f"{self.name}({'' if self.arguments is None else as_text(self.arguments)})"


class Handoff(Struct, frozen=True, tag="handoff"):
    """Work given to the agent `to`, `by` another and for a `reason` where those are known.

    `span` is the id of the span that it was read from.
    """

    to: str
    by: str | None = None
    reason: str | None = None
    span: str | None = None

    @property
    def written(self) -> str:
        return " -> ".join(filter(None, (self.by, self.to)))


class Retrieval(Struct, frozen=True, tag="retrieval"):
    """A `text` that the agent fetched, with the `id` of its document where that is known."""

    text: str
    id: str | None = None


class Usage(Struct, frozen=True, tag="usage"):
    """The tokens and cost of one call to `model`.

    `total_tokens` is always known; `input_tokens`, `output_tokens` and `cost_usd` may not be. An `estimated` cost is a
    price table's. `cache_read` and `cache_write` count tokens among the input. `span` is the id of the span that it was
    read from.
    """

    total_tokens: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str | None = None
    cost_usd: float | None = None
    estimated: bool = False
    cache_read: int = 0
    cache_write: int = 0
    span: str | None = None


Event = Message | ToolCall | Handoff | Retrieval | Usage


ArtifactKind = Literal["screenshot", "dom", "trace", "state"]


class Artifact(Struct, frozen=True):
    """A file of some `kind` that is kept as evidence, under a `label`. `path` is relative to the store's folder."""

    kind: ArtifactKind
    label: str
    path: str


class Ending(Struct, frozen=True):
    """Why a turn ended before the agent had finished: a `cause`, and its `detail` in words."""

    cause: Cause
    detail: str


class Exchange(Struct, frozen=True):
    """One turn: the user's `input`, and the `events` of all that the agent did about it.

    `whole` names the evidence that was seen in full, so "called no tool" differs from "could not see tools". `ending`
    says why the turn ended early. `gaps` says why some evidence is not whole, where the turn itself ended well.

    `latency_ms` and `steps` measure the agent's work. `preamble` is what a recording holds before the user speaks.
    `declared` is what the agent says of its own reply. `artifacts` are the files that were kept.
    `tools` has the name, description and parameters of each that the gateway first saw offered in this turn.
    `first_token_ms` is how long a streamed reply took to begin. Where a recording gave any of the turn's
    answers, `replayed` says for each model call whether it gave that one.
    """

    input: str
    events: tuple[Event, ...] = ()
    whole: frozenset[Evidence] = frozenset()
    ending: Ending | None = None
    latency_ms: float | None = None
    preamble: tuple[Message, ...] = ()
    declared: dict[str, Any] = field(default_factory=dict)
    steps: int | None = None
    artifacts: tuple[Artifact, ...] = ()
    gaps: dict[Evidence, Ending] = field(default_factory=dict)
    first_token_ms: float | None = None
    tools: tuple[dict[str, Any], ...] = ()
    replayed: tuple[bool, ...] = ()

    @property
    def reply_index(self) -> int | None:
        """Where in `events` the last thing the agent said stands."""
        index = len(self.events)
        while (index := index - 1) >= 0:
            if isinstance(event := self.events[index], Message) and event.role == "assistant":
                return index
        return None

    @property
    def reply(self) -> str | None:
        index = self.reply_index
        event = None if index is None else self.events[index]
        return event.text if isinstance(event, Message) else None

    @property
    def broke_off(self) -> bool:
        """Whether the conversation cannot go on. A reply cut off at the token cap can still be answered."""
        return self.ending is not None and self.ending.cause is not Cause.CUT_OFF


def tools_seen(exchanges: Iterable[Exchange]) -> bool:
    return all(Evidence.TOOLS in exchange.whole for exchange in exchanges)


class Transcript(Struct, frozen=True, omit_defaults=True):
    """All that happened in one trial, as `exchanges` in order.

    `simulated` counts the exchanges of each simulated turn that is over. `state` is that of its environment, if
    it had one.
    """

    exchanges: tuple[Exchange, ...]
    simulated: tuple[int, ...] = ()
    state: StateRecord | None = None

    @property
    def reply(self) -> str | None:
        return self.exchanges[-1].reply if self.exchanges else None

    @property
    def ending(self) -> Ending | None:
        return self.exchanges[-1].ending if self.exchanges else None
