"""Puts the parts of a conversation together as turns, with each result beside its call."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from qalab.core.errors import Cause, ConfigError
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Message, ToolCall, Transcript
from qalab.messages.parts import Boundary, Call, Part, Result, Text, Unknown, either, read_arguments
from qalab.messages.reading import joined, read_messages, role_of

NOT_RECORDED = Ending(Cause.UNSEEN, "the case has no answer under 'response', 'messages' or 'trace'")
_USUAL_ROLES = ("user", "assistant", "tool")
_LOGGED = frozenset({Evidence.REPLY, Evidence.TOOLS, Evidence.STEPS})
_ACTED = (Evidence.TOOLS, Evidence.STEPS)


class Turn:
    """What the agent did about one message of the user, as it is read.

    `ending` says why its last message is not whole, and `unread` what could not be read. It `shows_own_calls` once a
    call that the agent's own code ran is seen with its result.
    """

    def __init__(self, text: str = "", parts: Iterable[Part] = ()) -> None:
        self.text = text
        self.events: list[Event] = []
        self.ending: Ending | None = None
        self.unread: dict[Evidence, Ending] = {}
        self.is_answered = self.shows_own_calls = False
        self._batch, self._is_in_batch = -1, False
        self._open: dict[int, Call] = {}  # The calls that have no result yet, by their places in `events`.
        self._queues: defaultdict[tuple[str, str | None], deque[int]] = defaultdict(deque)
        for part in parts:
            self.add(part)

    def add(self, part: Part) -> None:
        if isinstance(part, Boundary):
            self._is_in_batch = False
            return
        self.is_answered = True
        if isinstance(part, Call):
            self._add_call(part)
        elif isinstance(part, Result):
            if not self.answer(part):
                self._miss("a tool's result that answers no call", _ACTED)
        elif isinstance(part, Unknown):
            self._miss(part.what, _LOGGED)
        elif isinstance(part, Ending):
            self.ending = part
        elif part.text:
            self.events.append(Message(part.role, part.text))
            self.ending = None if part.role == "assistant" else self.ending

    def answer(self, result: Result) -> bool:
        """Give the result to the call with its id, or else the first that it could be for. Whether there was one."""
        if result.id:
            keys = [("id", result.id), ("no id", result.name), ("id", None)]
        else:
            keys = [("name", result.name), *([] if ("name", result.name) in self._queues else [("any", None)])]
        for key in keys:
            queue = self._queues.get(key)
            while queue:
                if call := self._open.pop(place := queue.popleft(), None):
                    self._give(place, call, result)
                    self._is_in_batch = False
                    return True
        return False

    def exchange(self) -> Exchange:
        """As a log shows it, in which the calls are all there."""
        gaps = self.unread | (dict.fromkeys(_LOGGED, self.ending) if self.ending else {})
        steps = sum(isinstance(event, ToolCall) for event in self.events)
        return Exchange(self.text, tuple(self.events), _LOGGED.difference(gaps), steps=steps, gaps=gaps)

    def _add_call(self, call: Call) -> None:
        if not self._is_in_batch:
            self._batch, self._is_in_batch = self._batch + 1, True
        place, self.ending = len(self.events), None
        self.events.append(ToolCall(call.name, read_arguments(call.arguments), batch=self._batch))
        if call.result:
            self._give(place, call, call.result)
            return
        self._open[place] = call
        for key in (("id", call.id), ("name", call.name), ("any", None)):
            self._queues[key].append(place)
        if not call.id:  # Gemini's have none, though a framework may give their results one.
            self._queues["no id", call.name].append(place)

    def _give(self, place: int, call: Call, result: Result) -> None:
        ok = succeeded(call.name, result.text, result.flags)
        self.events[place] = replace(self.events[place], result=result.text, ok=ok)
        self.shows_own_calls |= not call.by_vendor

    def _miss(self, what: str, kinds: Iterable[Evidence]) -> None:
        self.unread = dict.fromkeys(kinds, Ending(Cause.UNSEEN, f"cannot read {what}")) | self.unread


def from_response(text: str, response: str) -> Transcript:
    """Text only: the tools are unseen."""
    turn = Turn(text, joined([Text("assistant", response)]))
    said = tuple(turn.events) or (Message("assistant", ""),)
    if turn.ending:
        return Transcript((Exchange(text, tuple(turn.events), gaps={Evidence.REPLY: turn.ending}),))
    return Transcript((Exchange(text, said, frozenset({Evidence.REPLY})),))


def from_messages(messages: Sequence[Any]) -> Transcript:
    """A whole conversation, in any format. Raises ConfigError where nobody can tell who speaks."""
    for number, message in enumerate(messages, 1):
        named = either(message, "role", "from") if isinstance(message, dict) else None
        if named and named not in _USUAL_ROLES and not role_of(message):
            raise ConfigError(f"message {number} has the role {named!r}; expected system, user, assistant or tool")
    preamble: list[Message] = []
    turns: list[Turn] = []
    askers: dict[str | None, Turn] = {}
    for part in read_messages(messages):
        if isinstance(part, Text) and part.role == "user":
            turns.append(Turn(part.text))
        elif not turns and isinstance(part, Text) and part.role == "system":
            preamble.append(Message("system", part.text))
        elif isinstance(part, Result) and part.id in askers and askers[part.id].answer(part):
            continue  # The user may have spoken in between, as to approve the call.
        elif turns or not isinstance(part, Boundary):
            turns = turns or [Turn()]
            turns[-1].add(part)
            if isinstance(part, Call) and part.id:
                askers[part.id] = turns[-1]
    # A user's last words that nobody answered, such as a goodbye, are not a turn with a missing reply.
    while len(turns) > 1 and not turns[-1].is_answered:
        turns.pop()
    if not turns:
        raise ConfigError("the messages hold no conversation")
    if not turns[-1].is_answered:
        return Transcript((Exchange(turns[0].text, ending=NOT_RECORDED, preamble=tuple(preamble)),))
    first, *rest = (turn.exchange() for turn in turns)
    return Transcript((replace(first, preamble=tuple(preamble)), *rest))
