"""Translates between the JSON of A2A 1.0 and that of 0.3, as far as a conversation needs."""

from __future__ import annotations

from typing import Any

from qalab.core.json_data import dig, items

METHODS_V03 = {"SendMessage": "message/send", "GetTask": "tasks/get"}


def message_in_v03(message: dict[str, Any]) -> dict[str, Any]:
    parts = [{"kind": "text", **part} for part in message["parts"]]
    return message | {"kind": "message", "role": "user", "parts": parts}


def result_from_v03(result: Any) -> dict[str, Any]:
    """0.3 gives a task or a message bare, and writes states and roles in lower case."""
    if not isinstance(status := dig(result, "status"), dict):
        return {"message": result} if items(result, "parts") else {}
    state = f"TASK_STATE_{status.get('state')}".upper().replace("-", "_")
    history = [
        {**each, "role": f"ROLE_{each['role']}".upper()} for each in items(result, "history") if dig(each, "role")
    ]
    return {"task": result | {"status": status | {"state": state}, "history": history}}
