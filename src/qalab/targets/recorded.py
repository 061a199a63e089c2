"""Cases that carry their own evidence: nothing is called."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from qalab.config.capabilities import Capabilities
from qalab.core.case import Scene
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Ending, Event, Evidence, Exchange, Message, ToolCall, Transcript
from qalab.messages.parts import content_text, read_arguments
from qalab.models.prices import Estimator
from qalab.runtime.context import Runtime
from qalab.targets.base import TargetConfig

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_NOT_RECORDED = Ending(Cause.UNSEEN, "the case has no answer under 'response', 'messages' or 'trace'")


class RecordedConfig(TargetConfig):
    capabilities = Capabilities(is_recorded=True, is_live=False)

    recorded: bool = True

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return RecordedTarget(runtime)


class RecordedTarget:
    """With a `runtime`, tokens that a recorded trace gives no cost for are priced."""

    reach = Reach()

    def __init__(self, runtime: Runtime | None = None) -> None:
        self._estimator = Estimator(runtime) if runtime else None

    def converse(self, scene: Scene) -> Replay:
        exchanges = scene.recording.exchanges if scene.recording else ()
        return Replay(map(self._estimator.priced, exchanges) if self._estimator else iter(exchanges))


class Replay:
    def __init__(self, exchanges: Iterator[Exchange]) -> None:
        self._exchanges = exchanges

    async def send(self, text: str) -> Exchange:
        return next(self._exchanges, None) or Exchange(text, ending=_NOT_RECORDED)


def from_response(text: str, response: str) -> Transcript:
    """Text only: the tools are unseen."""
    return Transcript((Exchange(text, (Message("assistant", response),), frozenset({Evidence.REPLY})),))


def from_messages(messages: Sequence[dict[str, Any]]) -> Transcript:
    """A whole conversation in OpenAI chat format: the tools are seen whole."""
    preamble: list[Message] = []
    turns: list[tuple[str, list[dict[str, Any]]]] = []
    for number, message in enumerate(messages, 1):
        role = message.get("role")
        if role not in _ROLES:
            raise ConfigError(f"message {number} has the role {role!r}; expected one of {', '.join(_ROLES)}")
        if not isinstance(message.get("tool_calls") or [], list):
            raise ConfigError(f"message {number}: expected a list under 'tool_calls'")
        if role == "user":
            turns.append((_text(message), []))
        elif turns:
            turns[-1][1].append(message)
        elif role in ("system", "developer"):
            preamble.append(Message("system", _text(message)))
        else:
            turns.append(("", [message]))
    # A user's last words that nobody answered, such as a goodbye, are not a turn with a missing reply.
    while len(turns) > 1 and not turns[-1][1]:
        turns.pop()
    if not turns:
        raise ConfigError("the messages hold no conversation")
    if not turns[-1][1]:
        return Transcript((Exchange(turns[0][0], ending=_NOT_RECORDED, preamble=tuple(preamble)),))
    first, *rest = (_exchange(text, answers) for text, answers in turns)
    return Transcript((replace(first, preamble=tuple(preamble)), *rest))


def _text(message: dict[str, Any]) -> str:
    content = message.get("content")
    if not isinstance(content, list) or not all(isinstance(part, dict) and "type" in part for part in content):
        return as_text(message.get("refusal") or "" if content is None else content)
    for part in content:
        if "tool" in str(part["type"]):  # Read as plain text, it would show a conversation with no calls.
            raise ConfigError(f"a {part['type']!r} part is not OpenAI chat format. Record calls under 'tool_calls'")
    return content_text(content)


def _exchange(text: str, messages: list[dict[str, Any]]) -> Exchange:
    events: list[Event] = []
    waiting: defaultdict[str | None, deque[int]] = defaultdict(deque)  # Places in `events`: by id, and all under None.
    answered: set[int] = set()
    for batch, message in enumerate(messages):
        if message["role"] in ("tool", "function"):
            places = waiting[None if (call_id := message.get("tool_call_id")) is None else str(call_id)]
            while places and places[0] in answered:
                places.popleft()
            if places and isinstance(call := events[places[0]], ToolCall):
                answered.add(places[0])
                events[places[0]] = replace(
                    call, result=_text(message), ok=succeeded(call.name, _text(message), message)
                )
            continue
        if said := _text(message):
            events.append(Message("assistant" if message["role"] == "assistant" else "system", said))
        for asked in message.get("tool_calls") or filter(None, [message.get("function_call")]):
            function = asked.get("function", asked) if isinstance(asked, dict) else None
            if not isinstance(function, dict) or not function.get("name"):
                raise ConfigError("a tool call in the messages has no function name")
            for key in (None, str(asked.get("id"))):
                waiting[key].append(len(events))
            events.append(ToolCall(str(function["name"]), read_arguments(function.get("arguments")), batch=batch))
    steps = sum(isinstance(event, ToolCall) for event in events)
    return Exchange(text, tuple(events), frozenset({Evidence.REPLY, Evidence.TOOLS, Evidence.STEPS}), steps=steps)
