"""Reads A2A's messages and tasks. The protocol does not show tool calls or tokens, so they stay unseen."""

from __future__ import annotations

from typing import Any

from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.json_data import dig, items
from qalab.core.transcript import Evidence, Exchange, Message
from qalab.runtime.redaction import Redactor
from qalab.targets.blame import failure

ASKING = "TASK_STATE_INPUT_REQUIRED"
_ANSWERED = (ASKING, "TASK_STATE_COMPLETED", "TASK_STATE_REJECTED")
_FAILED, _CANCELED, _NEEDS_AUTH = "TASK_STATE_FAILED", "TASK_STATE_CANCELED", "TASK_STATE_AUTH_REQUIRED"


def is_working(task: Any, earlier: Any) -> bool:
    """`earlier` is the same task when it asked its question, which it may still show just after being answered."""
    status = dig(task, "status")
    is_stale = bool(dig(status, "timestamp") or dig(status, "message", "messageId")) and status == dig(
        earlier, "status"
    )
    return is_stale or dig(status, "state") not in (*_ANSWERED, _FAILED, _CANCELED, _NEEDS_AUTH)


def read_message(text: str, message: Any) -> Exchange:
    return _exchange(text, [_text(message)])


def read_task(text: str, task: Any, earlier: Any, redactor: Redactor) -> Exchange:
    state, remark = dig(task, "status", "state"), _text(dig(task, "status", "message"))
    if state == _FAILED:
        raise failure("the agent's task failed", remark, redactor)
    if state == _CANCELED:
        raise Fault(Cause.PROVIDER_ERROR, f"the task was cancelled: {remark}".removesuffix(": "))
    if state == _NEEDS_AUTH:
        raise Fault(Cause.BAD_KEY, f"the task needs authorisation: {remark}".removesuffix(": "))
    made = [_text(artifact) for artifact in items(task, "artifacts") if artifact not in items(earlier, "artifacts")]
    product = "\n\n".join(filter(None, made))
    # The last is the reply: what a finished task made, or else its question or its reason for declining.
    said = [remark, product] if state == "TASK_STATE_COMPLETED" else [product, remark]
    if not any(said):
        for message in items(task, "history"):
            said = [*said, _text(message)] if dig(message, "role") == "ROLE_AGENT" else []
    return _exchange(text, said)


def _exchange(text: str, said: list[str]) -> Exchange:
    if not any(said):
        raise Fault(Cause.EMPTY_REPLY, "the agent's answer holds no text or data")
    return Exchange(text, tuple(Message("assistant", words) for words in said if words), frozenset({Evidence.REPLY}))


def _text(holder: Any) -> str:
    """An artifact that was streamed has a part for each piece, so text parts are joined as they are."""
    text, after_data = "", False
    for part in items(holder, "parts"):
        is_data = dig(part, "text") is None
        if (content := dig(part, "data" if is_data else "text")) is not None:
            text += ("\n" if text and (is_data or after_data) else "") + as_text(content)
            after_data = is_data
    return text
