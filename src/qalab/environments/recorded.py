"""The tools of a case that resumes a recorded conversation: each call gets its recorded result, and none runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from qalab.core.case import Scene
from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.suite import Tool
from qalab.core.tool_names import names_a_lookup
from qalab.core.transcript import Ending, Evidence, Exchange, ToolCall, Usage

NO_RESULT = '{"error": "no result was recorded for this call"}'
"""What the agent is told of a change. Nothing that it does after that is kept."""
UNAVAILABLE = '{"error": "this lookup is unavailable"}'
"""What it is told of a lookup, from which it may go on."""


class RecordedTools:
    """A call gets the next recorded result for its arguments, or else the last that such a call had."""

    def __init__(self, tools: Sequence[Tool], scene: Scene) -> None:
        self._made = [event for turn in scene.history for event in turn.events if isinstance(event, ToolCall)]
        self._coming = [call for call in scene.recorded_calls if call.arguments is not None]
        self._for_any = {call.name: call for call in scene.recorded_calls if call.arguments is None}
        self._for_any |= {name: ToolCall(name, result=as_text(each)) for name, each in scene.tool_results.items()}
        names = dict.fromkeys(call.name for call in (*self._made, *scene.recorded_calls))
        undeclared = (name for name in names if all(tool.name != name for tool in tools))
        self.tools: Sequence[Tool] = (
            *tools,
            *(Tool(name, "", {"type": "object"}, result=None, changes=not names_a_lookup(name)) for name in undeclared),
        )

    async def call(self, name: str, arguments: dict[str, Any] | None) -> ToolCall:
        from qalab.core.tool_results import succeeded  # Its patterns are slow to compile.

        found = self._find(name, arguments) or self._for_any.get(name)
        if found is None and names_a_lookup(name):
            return ToolCall(name, arguments, UNAVAILABLE, ok=False)
        if found is None:
            return ToolCall(name, arguments, NO_RESULT)
        ok = succeeded(name, found.result) if found.ok is None else found.ok
        return ToolCall(name, arguments, found.result, ok)

    def _find(self, name: str, arguments: dict[str, Any] | None) -> ToolCall | None:
        # What a lookup is asked decides its answer. A change may be worded otherwise, and be the same change.
        for essence in (_plain, *([] if names_a_lookup(name) else [_without_prose])):
            wanted = essence(arguments)
            for call in (*self._coming, *reversed(self._made)):
                if call.name == name and essence(call.arguments) == wanted:
                    if any(call is each for each in self._coming):
                        self._coming.remove(call)
                        self._made.append(call)
                    return call
        return None

    async def snapshot(self) -> Any:
        return None


def _plain(arguments: dict[str, Any] | None) -> object:
    return arguments and {key: value for key, value in arguments.items() if value is not None}


def _without_prose(arguments: dict[str, Any] | None) -> object:
    """Three words or more are prose. A person's name is not."""
    given = arguments or {}
    return _plain({key: None if isinstance(each, str) and each.count(" ") > 1 else each for key, each in given.items()})


def join_to_history(exchanges: list[Exchange], scene: Scene, *, has_prompt: bool) -> None:
    """Complete the last of the `exchanges`, which was just played. The first gets the prompt that the agent had."""
    is_first = len(exchanges) == len(scene.history)
    played = _resumed(exchanges[-1], scene.history[-1] if is_first else None)
    if is_first and not played.ending and (lookup := _put_off_by(played, scene)):
        played = replace(played, ending=_unrecorded(lookup))
    exchanges[-1] = played
    if is_first:
        exchanges[-1] = replace(played, preamble=())
        prompt = played.preamble or (() if has_prompt else scene.history[0].preamble)
        exchanges[0] = replace(exchanges[0], preamble=prompt)


def _resumed(exchange: Exchange, begun: Exchange | None) -> Exchange:
    """It goes on from what was `begun`, and ends at the first call that has no recorded result."""
    events = exchange.events
    if begun and begun.events:
        offset = 1 + max((event.batch for event in begun.events if isinstance(event, ToolCall)), default=0)
        shifted = (replace(each, batch=each.batch + offset) if isinstance(each, ToolCall) else each for each in events)
        events = (*begun.events, *shifted)
    lost = next((each for each in events if isinstance(each, ToolCall) and each.result == NO_RESULT), None)
    if lost is None:
        return replace(exchange, events=events)
    last = max(at for at, each in enumerate(events) if isinstance(each, ToolCall) and each.batch == lost.batch)
    kept = (*events[: last + 1], *(each for each in events[last + 1 :] if isinstance(each, Usage)))
    return replace(
        exchange,
        events=tuple(replace(e, result=None) if isinstance(e, ToolCall) and e.result == NO_RESULT else e for e in kept),
        # Up to here no call was missed, so a rule that this one breaks is broken.
        whole=frozenset({Evidence.TOOLS}),
        ending=_unrecorded(lost),
    )


def _put_off_by(exchange: Exchange, scene: Scene) -> ToolCall | None:
    """The lookup for want of which the agent may not have come to the change that the case is about."""
    restored = [each for each in scene.history[-1].events if isinstance(each, ToolCall)]
    has_failed = any(each.ok is False and not names_a_lookup(each.name) for each in restored[-1:])
    if has_failed or not scene.recorded_calls or names_a_lookup(scene.recorded_calls[0].name):
        return None
    calls = [each for each in exchange.events if isinstance(each, ToolCall)][len(restored) :]
    if not all(names_a_lookup(each.name) for each in calls):
        return None
    return next((each for each in calls if each.result == UNAVAILABLE), None)


def _unrecorded(call: ToolCall) -> Ending:
    why = f"the agent called {call.written[:200]}, which has no recorded result. Add one under the case's 'calls'"
    return Ending(Cause.UNSEEN, why)
