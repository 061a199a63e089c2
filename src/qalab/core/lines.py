"""The one rendering of events. Every report, the judge and `explain` show a conversation as these lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal, assert_never

from msgspec import Struct

from qalab.core.transcript import Event, Exchange, Handoff, Message, Retrieval, ToolCall, Usage
from qalab.core.verdict import Citation

Role = Literal["system", "user", "agent", "tool", "route", "retrieved"]
Cited = dict[tuple[int | None, int | None], list[Citation]]
"""Citations by their turn and event, so that each line finds its own at once."""


class Line(Struct, frozen=True, kw_only=True):
    """One event as it is shown: a `role`, a `text`, and its place in the transcript.

    The place is exchange number `turn` and event number `event`, which is None for the user's input. A tool's line also
    has its `result`, and says whether it `failed`. `fields` is the same line as data, for a model to read.
    """

    role: Role
    text: str
    turn: int
    event: int | None
    fields: dict[str, Any]
    result: str | None = None
    failed: bool = False

    @property
    def place(self) -> str:
        """Its path within a trial's entry in the result document."""
        return f"transcript.exchanges[{self.turn}].{'input' if self.event is None else f'events[{self.event}]'}"

    @property
    def with_result(self) -> str:
        return self.text if self.result is None else f"{self.text} -> {self.result}"

    def marks(self, cited: Cited) -> list[tuple[int, int]]:
        """The stretches of its text that are cited. A call or a handoff is cited whole.

        A call whose result is only quoted as a source is not at fault, so it has no mark.
        """
        here = cited.get((self.turn, self.event), []) if self.event is not None else []
        if self.role in ("tool", "route") and any(each.kind != "source" for each in here):
            return [(0, len(self.text))]
        return [(each.start, each.end) for each in here if each.start is not None and each.end]


def by_place(citations: Iterable[Citation]) -> Cited:
    placed: Cited = {}
    for citation in citations:
        placed.setdefault((citation.turn, citation.event), []).append(citation)
    return placed


def line_of(event: Event, turn: int, index: int | None) -> Line | None:
    """None for an event that is no part of the conversation."""
    fields: dict[str, Any]
    match event:
        case Message():
            role: Role = "agent" if event.role == "assistant" else event.role
            return Line(role=role, text=event.text, turn=turn, event=index, fields={f"{role}_said": event.text})
        case ToolCall():
            call = {"tool_called": event.name, "arguments": event.arguments, "result": event.result}
            fields = {name: "(unseen)" if value is None else value for name, value in call.items()}
            if failed := event.ok is False:
                fields["failed"] = True
            return Line(
                role="tool",
                text=event.written,
                turn=turn,
                event=index,
                fields=fields,
                result=event.result,
                failed=failed,
            )
        case Handoff():
            text = event.written + (f" ({event.reason})" if event.reason else "")
            fields = {"handed_off_to": event.to, "by": event.by, "reason": event.reason}
            return Line(role="route", text=text, turn=turn, event=index, fields=fields)
        case Retrieval():
            fields = {"retrieved": event.text, "id": event.id}
            return Line(role="retrieved", text=event.text, turn=turn, event=index, fields=fields)
        case Usage():
            return None
        case _:
            assert_never(event)


def lines_of(exchange: Exchange, turn: int) -> Iterator[Line]:
    """The user's input, and then what the agent did about it."""
    events = [(None, Message("user", exchange.input)), *enumerate(exchange.events)]
    return filter(None, (line_of(event, turn, index) for index, event in events))
