"""What the gateway saw of one turn, and how much of the turn that is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from msgspec.structs import replace

from qalab.core.errors import Cause
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Ending, Event, Evidence, Handoff, ToolCall, Usage
from qalab.gateway.answering import is_output
from qalab.gateway.apis.base import Json, answers_call
from qalab.gateway.handoffs import names_a_handoff, receiver_of
from qalab.gateway.prompts import steady
from qalab.messages.parts import Call, Part, Result, Unknown, read_arguments
from qalab.messages.reading import read_message

ACTED = (Evidence.TOOLS, Evidence.STEPS, Evidence.ROUTING)
SEEN = (*ACTED, Evidence.USAGE)


class TurnLog:
    """The gateway's record of one turn.

    `failures` holds each request that never got its answer, by a key of what it asked. `abandoned` are those that the
    agent gave up on, and `planted` is the kind of a fault that was planted. `cut` is why the last response is not
    whole. `waited` is the seconds that requests spent on the run's limits and on failed attempts.
    """

    def __init__(self, changes: Callable[[str], bool]) -> None:
        self.events: list[Event] = []
        self.gaps: dict[Evidence, Ending] = {}
        self.failures: dict[int, Ending] = {}
        self.abandoned: set[int] = set()
        self.planted: str | None = None
        self.requests = 0
        self.cut: Ending | None = None
        self.new_tools: list[Json] = []
        self.open_calls: dict[int, Call] = {}
        self.has_real_write = self.has_held_stream = False
        self.waited = 0.0
        self._changes, self._batch = changes, -1
        self._prompts: dict[str, None] = {}
        self._prompt = ""
        self._handoffs: dict[int, tuple[str, str]] = {}
        self._can_hand_over = False

    def miss(self, why: str, *kinds: Evidence) -> None:
        self.gaps = dict.fromkeys(kinds, Ending(Cause.UNSEEN, why)) | self.gaps

    def saw_request(self, history: list[Any], prompt: str, tools: list[str]) -> None:
        """It holds the results of the calls that the agent has just run."""
        self.requests += 1
        self._prompts[prompt], self._prompt = None, f"{prompt} {tools}"
        self._can_hand_over |= any(map(names_a_handoff, tools))
        results: list[Result] = []
        for entry in reversed(history) if self.open_calls else ():
            parts = read_message(entry)
            if any(isinstance(part, Call) for part in parts):
                break
            results[:0] = (part for part in parts if isinstance(part, Result))
        for result in results:
            if places := [place for place, call in self.open_calls.items() if answers_call(result, call)]:
                self._give(places[0], result)
        for place, (receiver, giver) in list(self._handoffs.items()):
            if steady(giver) != steady(self._prompt):  # Only another prompt or other tools show that it was one.
                self.events[place] = Handoff(receiver)
                self.open_calls.pop(place, None)
                del self._handoffs[place]

    def saw_usage(self, usage: Usage | None) -> None:
        if usage:
            self.events.append(usage)
        else:
            self.miss("the model's server reported no tokens for a call", Evidence.USAGE)

    def saw_response(self, parts: list[Part], made: Mapping[int, ToolCall], offered: Mapping[str, Json]) -> None:
        """`made` are the calls that qalab answered, by their places among those for the agent."""
        self.cut, places = None, count()
        if any(isinstance(part, Call) for part in parts):
            self._batch += 1
        for part in parts:
            if isinstance(part, Call):
                self._add_call(part, None if part.by_vendor else made.get(next(places)), offered)
            elif isinstance(part, Result):  # Of a tool that the vendor ran.
                for own in [own for own, call in self.open_calls.items() if call.id == part.id]:
                    self._give(own, part)
            elif isinstance(part, Unknown):
                self.miss(f"cannot read {part.what} in the model's response", *ACTED)
            elif isinstance(part, Ending):
                self.cut = part

    def routing_gap(self) -> str | None:
        if not self._can_hand_over:
            return "the model was offered no handoff, and the gateway cannot see work that the agent's code routes"
        handoffs = sum(isinstance(event, Handoff) for event in self.events)
        if self._handoffs or len(set(map(steady, self._prompts))) > handoffs + 1:
            return "the gateway cannot tell which agent each of the model's calls was for"
        return None

    def _add_call(self, call: Call, made: ToolCall | None, offered: Mapping[str, Json]) -> None:
        if is_output(call.name):
            return
        place, is_real = len(self.events), made is None or (made.ok is None and made.changes is None)
        self.events.append(replace(made or ToolCall(call.name, read_arguments(call.arguments)), batch=self._batch))
        if is_real:
            self.open_calls[place] = call
            if receiver := receiver_of(call, offered.get(call.name)):
                self._handoffs[place] = receiver, self._prompt
            self.has_real_write |= not receiver and self._changes(call.name)
        if call.result:
            self._give(place, call.result)

    def _give(self, place: int, result: Result) -> None:
        """Under a fault that comes after the effect, `ok` says what happened and `result` what the model was told."""
        call, event = self.open_calls.pop(place), self.events[place]
        assert isinstance(event, ToolCall)
        told = result.text if event.result is None else event.result
        self.events[place] = replace(event, result=told, ok=succeeded(call.name, result.text, result.flags))
