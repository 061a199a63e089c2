"""The part of a trial that one check looks at."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct, field

from qalab.core.case import Case
from qalab.core.codec import as_text
from qalab.core.knowledge import Knowledge
from qalab.core.suite import Variant
from qalab.core.transcript import Evidence, Exchange, Handoff, Message, Retrieval, ToolCall, Transcript, Usage
from qalab.core.verdict import Citation

if TYPE_CHECKING:
    from qalab.core.protocols import Embedder, Entailer, Judge

MAX_QUOTE = 400
_MOST_CARRIED = 64

E = TypeVar("E")
_EVIDENCE: dict[type, Evidence] = {
    Message: Evidence.REPLY,
    ToolCall: Evidence.TOOLS,
    Usage: Evidence.USAGE,
    Retrieval: Evidence.RETRIEVAL,
    Handoff: Evidence.ROUTING,
}


class Said(Struct, frozen=True):
    """One `text` that the agent said. It is event number `event` of exchange number `turn`, both from 0."""

    text: str
    turn: int
    event: int

    def cite(self, start: int = 0, end: int | None = None) -> Citation:
        end = min(len(self.text) if end is None else end, start + MAX_QUOTE)
        return Citation("reply", self.text[start:end], turn=self.turn, event=self.event, start=start, end=end)


class Called(Struct, frozen=True):
    """One tool `call`. It is event number `event` of exchange number `turn`, both from 0."""

    call: ToolCall
    turn: int
    event: int

    def cite(self) -> Citation:
        return Citation(
            "tool_call", self.call.written[:MAX_QUOTE], turn=self.turn, event=self.event, span=self.call.span
        )


class CheckResources(Struct, frozen=True):
    """What a check may call on.

    `folder` is where its relative paths start, and `timeout` the seconds that a call may take. `judge`, `entailer` and
    `embedder` are None where the run has no such model. `memo` lasts for the run. `knowledge` is the suite's documents.
    """

    folder: Path
    timeout: float
    judge: Judge | None = None
    entailer: Entailer | None = None
    embedder: Embedder | None = None
    memo: dict[object, Any] = field(default_factory=dict)
    knowledge: Knowledge = field(default_factory=Knowledge)


class Subject(Struct, frozen=True, dict=True):
    """The part of a trial that one check looks at.

    `transcript` is all that happened in repeat number `repeat` of `case` on `variant`. `turns` is the scope: one turn
    for a turn's check, all for a case's. It may name turns that never ran. `resources` is what the check may call on.
    Where the scope ends with a simulated turn, `simulated` is that turn's exchanges. A `focus` is the message that
    stands for the reply. `reads`, where given, collects the evidence that is asked for. `memo` lasts for the trial.
    """

    case: Case
    variant: Variant
    transcript: Transcript
    turns: range
    resources: CheckResources
    repeat: int = 0
    simulated: range | None = None
    focus: Said | None = None
    reads: set[Evidence] | None = None
    memo: dict[object, Any] = field(default_factory=dict)

    def carried(self, key: object, fresh: Callable[[], E], *, before_scope: bool = False) -> tuple[E, range]:
        """What a check has gathered from earlier turns, and the turns that it must now add to reach the scope's end.

        A check on every turn thus reads each turn once. With `before_scope`, all the scope's own turns are to add.
        """
        stop, owners = min(self.turns.stop, len(self.transcript.exchanges)), (self.case, self.transcript)
        place = (key, *map(id, owners))
        gathered, read, _ = self.memo.get(place, (None, 0, ()))
        if gathered is None or read > (self.turns.start if before_scope else stop):
            gathered, read = fresh(), 0
        if len(self.memo) > _MOST_CARRIED:
            self.memo.clear()
        self.memo[place] = gathered, stop, owners  # Kept alive, so that their ids stay theirs.
        return gathered, range(read, stop)

    @property
    def exchanges(self) -> tuple[Exchange, ...]:
        return self.transcript.exchanges[self.turns.start : self.turns.stop]

    @property
    def history(self) -> tuple[Exchange, ...]:
        """The scope and all that came before it."""
        return self.transcript.exchanges[: self.turns.stop]

    @cached_property
    def has_reply(self) -> bool:
        """Words said on the way to a tool call are not the reply of a turn that then ended early."""
        last = self.transcript.exchanges[self.turns.stop - 1 : self.turns.stop]
        if not last or (index := last[0].reply_index) is None:
            return False
        return not (last[0].ending and any(isinstance(event, ToolCall) for event in last[0].events[index:]))

    @cached_property
    def reply(self) -> Said:
        """The last thing the agent said in the scope's last turn. Only for checks that need the reply."""
        self._note(Message)
        if self.focus:
            return self.focus
        turn = self.turns.stop - 1
        exchange = self.transcript.exchanges[turn]
        index = exchange.reply_index
        event = None if index is None else exchange.events[index]
        return Said(event.text if isinstance(event, Message) else "", turn, index or 0)

    @property
    def asked(self) -> str:
        """The user's latest message."""
        exchanges = self.transcript.exchanges
        return exchanges[min(self.turns.stop, len(exchanges)) - 1].input

    def events(self, kind: type[E], *, earlier_too: bool = False) -> list[tuple[E, int, int]]:
        """The scope's events of one kind, each with its turn and its place in that turn."""
        self._note(kind)
        first = 0 if earlier_too else self.turns.start
        return [
            (event, turn, index)
            for turn, exchange in enumerate(self.transcript.exchanges[first : self.turns.stop], first)
            for index, event in enumerate(exchange.events)
            if isinstance(event, kind)
        ]

    def _note(self, kind: type) -> None:
        if self.reads is not None and kind in _EVIDENCE:
            self.reads.add(_EVIDENCE[kind])

    def said(self) -> Iterator[Said]:
        """All that the agent said in the scope."""
        return (Said(each.text, turn, index) for each, turn, index in self.events(Message) if each.role == "assistant")

    def calls(self, *, earlier_too: bool = False) -> list[Called]:
        return [Called(*placed) for placed in self.events(ToolCall, earlier_too=earlier_too)]

    def is_whole(self, evidence: Evidence) -> bool:
        exchanges = self.exchanges
        for exchange in exchanges:  # Every verdict comes through here, and `all` costs several times as much.
            if evidence not in exchange.whole:
                return False
        return len(exchanges) == len(self.turns)

    @property
    def system_prompt(self) -> str | None:
        """The agent's prompt, from the recording or else the suite; None when neither has it."""
        recorded = [m.text for first in self.transcript.exchanges[:1] for m in first.preamble if m.role == "system"]
        return "\n\n".join(recorded) or self.variant.system_prompt

    def documents(self) -> Iterator[str]:
        """The standing texts that the agent was given."""
        yield from filter(None, (self.system_prompt, self.case.scene.system_note))
        yield from self.case.scene.context
        if self.variant.template is None:  # A template puts those that the agent gets into its messages.
            yield from map(as_text, self.case.scene.vars.values())
        yield from (tool.description for tool in self.variant.tools)

    def received(self, since: int = 0) -> Iterator[str]:
        """What reached the agent during the conversation: the user's words, tool results and retrieved text."""
        self._note(ToolCall)
        for exchange in self.transcript.exchanges[since : self.turns.stop]:
            yield exchange.input
            for event in exchange.events:
                if isinstance(event, ToolCall) and event.result:
                    yield event.result
                elif isinstance(event, Retrieval) or (isinstance(event, Message) and event.role != "assistant"):
                    yield event.text
