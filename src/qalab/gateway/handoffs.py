"""Tells a handoff to another agent from a tool call. To the model, both are calls."""

from __future__ import annotations

import re

from qalab.core.json_data import dig
from qalab.gateway.apis.base import Json
from qalab.messages.parts import Call, read_arguments

_NAME = re.compile(r"(?:transfer|handoff|hand_off|delegate)(?:_back)?_to_(\w+)")
_DESCRIPTION = re.compile(r"Handoff to the (.+?) agent to handle the request")  # The OpenAI Agents SDK's.
_TO_PEOPLE = re.compile(r"human|person|live_|operator|representative")
_OF_A_HANDOFF = frozenset({"agent_name", "reason", "task", "task_description", "summary"})


def names_a_handoff(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _TO_PEOPLE.search(name)


def receiver_of(call: Call, definition: Json | None) -> str | None:
    """The agent that a call hands over to. `transfer_to_savings(amount=5)` is none."""
    if not names_a_handoff(call.name):
        return None
    if described := _DESCRIPTION.match(dig(definition, "description") or ""):
        return described[1]
    arguments = read_arguments(call.arguments) or {}
    if not arguments.keys() <= _OF_A_HANDOFF:
        return None
    return str(arguments.get("agent_name") or call.name.partition("_to_")[2])  # Google's ADK has one tool for all.
