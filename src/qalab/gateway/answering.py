"""Decides which of a live agent's tool calls qalab answers, and with what."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from qalab.core.case import Scene
from qalab.core.environment import WorldScene
from qalab.core.errors import Cause, Fault
from qalab.core.suite import Tool
from qalab.core.tool_names import name_words, named_among, names_a_lookup
from qalab.core.transcript import ToolCall
from qalab.environments.canned import FAULTY_RESULTS, CannedTools, due_fault, looks_failed, tools_of_case
from qalab.gateway.apis.base import Answer, Json
from qalab.gateway.handoffs import receiver_of
from qalab.messages.parts import Call, read_arguments
from qalab.traces.conventions import convention

DONE = {"status": "ok"}
"""What a call that may change things is told, where real writes are not allowed."""


def is_output(name: str) -> bool:
    """Whether it is no tool, but a framework's way to get its reply in a shape."""
    return bool(re.search(convention("not_calls"), name))


def _misnamed(name: str, meant: str) -> Fault:
    return Fault(Cause.UNSUPPORTED, f"the agent has no tool named {name!r}. Did you mean {meant!r}?")


class Answerer:
    """The part of one trial's gateway that answers tool calls.

    `declared` are the target's tools. With `guards`, no call that may change things is let through. An agent that
    `is_handed` the environment's tools calls them by itself. `offered` are those its requests listed.
    """

    def __init__(self, scene: Scene, declared: Sequence[Tool], *, guards: bool, is_handed: bool) -> None:
        self._scene, self.guards, self._is_handed = scene, guards, is_handed
        self._declared = {tool.name: tool for tool in declared}
        self._environment = scene.environment if isinstance(scene, WorldScene) else None
        self.in_environment = {tool.name for tool in self._environment.tools} if self._environment else set()
        self.planted = {*scene.tool_results, *(fault.tool for fault in scene.faults)}
        self._recorded = tools_of_case((), scene) if scene.history else None
        self.is_active = bool(guards or self._recorded or self.planted or (self.in_environment and not is_handed))
        self.handed = self.in_environment if is_handed else set()
        self.has_environment = self._environment is not None
        self.offered: dict[str, Json] = {}
        self.has_guarded = False
        self._calls = Counter[str]()

    def changes(self, name: str) -> bool:
        if known := named_among(name, self._declared):
            return self._declared[known].changes
        return not (names_a_lookup(name) or is_output(name))

    def check_names(self, known: Collection[str]) -> None:
        """A misspelt name would let the real tool run. `known` are the tools that the agent was ever seen with."""
        for name in self.planted - self.in_environment:
            if any(named_among(each, [name]) for each in known):
                continue
            if near := get_close_matches(name, self.offered.keys() - self.planted, n=1, cutoff=0.85):
                raise _misnamed(name, near[0])

    def check_call(self, call: Call, known: Collection[str]) -> None:
        """A write such as `shop_refund` or `refundOrder` may be the tool that the case knows as `refund`."""
        names, words = self.planted | (self.in_environment - self.handed), name_words(call.name)
        if named_among(call.name, names | self._declared.keys()) or self.answers(call) or not self.changes(call.name):
            return
        for name in () if self._is_handoff(call) else names:
            own = name_words(name)
            is_alike = own and own in (words[: len(own)], words[-len(own) :])
            if is_alike and not any(named_among(each, [name]) for each in known):
                raise _misnamed(name, call.name)

    def answers(self, call: Call) -> bool:
        """Whether qalab has a result for it, faults aside."""
        if self._recorded:
            return not (is_output(call.name) or self._is_handoff(call))
        name = named_among(call.name, self.in_environment | self.planted)
        if name in self.in_environment:
            return not self._is_handed
        if name in self._scene.tool_results:
            return True
        return self.guards and self.changes(call.name) and not self._is_handoff(call)

    def _is_handoff(self, call: Call) -> bool:
        return bool(receiver_of(call, self.offered.get(call.name)))

    async def answer(self, call: Call, place: int) -> tuple[Answer, ToolCall] | None:
        """None where the agent is to run it, and the model to see what it gives."""
        name = named_among(call.name, self.in_environment | self.planted) or call.name
        arguments, made = read_arguments(call.arguments), None
        if self._recorded and self.answers(call):
            made = replace(await self._recorded.call(name, arguments), changes=self.changes(name))
            return Answer(place, call, made.result or "", looks_failed(made)), made
        if self._environment and name in self.in_environment:  # It plants its own faults.
            if self._is_handed:
                return None
            made = await self._environment.call(name, arguments)
            return Answer(place, call, made.result or "", looks_failed(made)), made
        self._calls[name] += 1
        fault = due_fault(self._scene.faults, name, self._calls[name])
        if fault and not fault.after_effect:
            made = ToolCall(name, arguments, ok=False, changes=self.changes(name))
        elif self.answers(call):
            self.has_guarded |= name not in self._scene.tool_results
            tool = Tool(name, "", {}, result=DONE, changes=self.changes(name))
            made = await CannedTools([tool], self._scene.tool_results).call(name, arguments)
        elif fault is None:
            return None
        told = made or ToolCall(name, arguments)
        told = replace(told, result=FAULTY_RESULTS[fault.kind]) if fault else told
        return Answer(place, call, told.result or "", looks_failed(told), after_effect=made is None), told
