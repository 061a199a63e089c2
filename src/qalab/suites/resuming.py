"""A case's `resume_from`: a recorded conversation, from whose end the agent goes on."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from qalab.config.documents import Node
from qalab.core.case import Case, Scene, Turn
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json
from qalab.core.tool_results import succeeded
from qalab.core.transcript import Message, ToolCall
from qalab.messages.turns import from_messages
from qalab.messages.writing import as_messages
from qalab.suites.forms import RecordedCallForm, ResumeForm

_GOES_ON = {"role": "assistant", "content": "(the agent goes on from here)"}


def resumed(case: Case, form: ResumeForm, node: Node) -> Case:
    """The restored turns come before the case's own."""
    try:
        *earlier, last = from_messages([*form.messages, _GOES_ON]).exchanges
    except ConfigError as error:
        raise node.child("messages").error(f"resume_from: {error.problem}") from None
    history = (*earlier, replace(last, events=last.events[:-1]))
    calls = (event for turn in history for event in turn.events if isinstance(event, ToolCall))
    problem = next((gap.detail for turn in history for gap in turn.gaps.values()), None)
    if unanswered := next((call for call in calls if call.result is None), None):
        problem = f"the call of {unanswered.name} has no result"
    if any(isinstance(event, Message) for event in history[-1].events[-1:]):
        problem = "the messages must end with the user's, or with a tool's result, from where the agent goes on"
    if problem:
        raise node.child("messages").error(f"resume_from: {problem}")
    scene = replace(case.scene, history=history, recorded_calls=tuple(map(_recorded, form.calls)))
    return replace(case, scene=scene, turns=(*(Turn(turn.input) for turn in history), *case.turns))


def _recorded(call: RecordedCallForm) -> ToolCall:
    text = as_text(call.result)
    return ToolCall(call.name, call.arguments, result=text, ok=succeeded(call.name, text, {"error": call.failed}))


def as_written(scene: Scene) -> dict[str, Any]:
    """What `resumed` reads."""
    calls = iter(event for turn in scene.history for event in turn.events if isinstance(event, ToolCall))
    messages: list[dict[str, Any]] = [{"role": each.role, "content": each.text} for each in scene.history[0].preamble]
    for message in as_messages(scene.history):
        is_flagged = message["role"] == "tool" and _needs_flag(next(calls))
        messages.append(message | ({"is_error": True} if is_flagged else {}))
    return {"messages": messages} | ({"calls": list(map(_call, scene.recorded_calls))} if scene.recorded_calls else {})


def _needs_flag(call: ToolCall) -> bool:
    return call.ok is False and succeeded(call.name, call.result) is not False


def _call(call: ToolCall) -> dict[str, Any]:
    data = as_json(call.result or "")
    result = data if isinstance(data, dict | list) and as_text(data) == call.result else call.result
    arguments = {} if call.arguments is None else {"arguments": call.arguments}
    return {"name": call.name, **arguments, "result": result} | ({"failed": True} if _needs_flag(call) else {})
