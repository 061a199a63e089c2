"""Reads ADK's eval sets and test files, in today's layout and in the older lists."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path
from typing import Any

from qalab.config.documents import read_document
from qalab.config.files import is_file
from qalab.core.json_data import dig, items
from qalab.messages.parts import Text
from qalab.messages.reading import read_message
from qalab.suites.columns import value_of
from qalab.suites.expectations import add_checks, drop, rubric_checks

_CRITERIA = "test_config.json"
_TRAJECTORY = "tool_trajectory_avg_score"
_MATCHES = {"1": "IN_ORDER", "2": "ANY_ORDER"}


def as_eval_cases(rows: Any, path: Path) -> list[dict[str, Any]] | None:
    """The cases of an older file: a list of turns is one conversation, and a list of `{name, data}` is several."""
    if _is_old_conversation(rows, path.name.endswith(".test.json")):
        return [{"eval_id": path.name.partition(".")[0], "conversation": list(map(_invocation, rows))}]
    if isinstance(rows, list) and rows and all(_is_old_conversation(dig(row, "data"), True) for row in rows):
        return [
            {key: value for key, value in row.items() if key != "data"}
            | {"conversation": list(map(_invocation, row["data"]))}
            for row in rows
        ]
    return None


def _is_old_conversation(turns: Any, is_named_so: bool) -> bool:
    if not (isinstance(turns, list) and turns and all(isinstance(dig(turn, "query"), str) for turn in turns)):
        return False
    return any("expected_tool_use" in turn or (is_named_so and "reference" in turn) for turn in turns)


def _invocation(turn: dict[str, Any]) -> dict[str, Any]:
    calls = [
        {"name": dig(use, "tool_name"), "args": dig(use, "tool_input")} for use in items(turn, "expected_tool_use")
    ]
    return {
        "user_content": {"parts": [{"text": turn["query"]}]},
        "final_response": {"parts": [{"text": turn.get("reference") or ""}]},
        "intermediate_data": {"tool_uses": calls} if "expected_tool_use" in turn else None,
    }


def adopt_eval_case(fields: dict[str, Any], path: Path) -> None:
    """Rewrite `turns`, in place, if they are ADK's."""
    turns = fields.get("turns")
    if isinstance(turns, dict) and (opening := value_of(turns, "starting_prompt")):
        fields["turns"] = [opening, {"simulate": {"goal": value_of(turns, "conversation_plan")}}]
    elif isinstance(turns, list) and turns and value_of(turns[0], "user_content"):
        match = _match_type(path)
        # The agent is not held to what it should do about a message that it never got, in that turn or a later one.
        sent = len(list(takewhile(_is_just_text, turns)))
        read = [_turn(turn, match) for turn in turns]
        fields["turns"] = [*read[:sent], *({"input": turn["input"]} for turn in read[sent:])]
        if answer := fields["turns"][-1].pop("expected", None):
            fields.setdefault("expected", answer)
        if sent < len(turns):
            drop(fields, "a user's message that is empty, or has more than text in it")


def _is_just_text(turn: Any) -> bool:
    content = value_of(turn, "user_content")
    return bool(text_of(content).strip()) and all(dig(part, "text") is not None for part in items(content, "parts"))


def _match_type(path: Path) -> str | None:
    """How ADK compares the calls, by the criteria beside the file. None where they leave the calls out."""
    if not is_file(beside := path.with_name(_CRITERIA)):
        return "EXACT"
    criteria = dig(read_document(beside, "file").value, "criteria")
    if isinstance(criteria, dict) and _TRAJECTORY not in criteria:
        return None
    match = str(value_of(dig(criteria, _TRAJECTORY), "match_type")).upper()
    return _MATCHES.get(match, match)


def _turn(invocation: Any, match: str | None) -> dict[str, Any]:
    turn: dict[str, Any] = {"input": text_of(value_of(invocation, "user_content"))}
    if answer := text_of(value_of(invocation, "final_response")):
        turn["expected"] = answer
    if match and (data := value_of(invocation, "intermediate_data")) is not None:
        parts = [
            part for event in value_of(data, "invocation_events") or () for part in items(event, "content", "parts")
        ]
        calls = value_of(data, "tool_uses") or filter(None, (value_of(part, "function_call") for part in parts))
        steps = [{"tool_name": _stripped(dig(call, "name")), "args": dig(call, "args") or {}} for call in calls]
        if match not in _MATCHES.values():
            add_checks(turn, [{"trajectory": {"calls": steps}}])
        elif steps:
            order = [{"must_call_in_order": [step["tool_name"] for step in steps]}] if match == "IN_ORDER" else []
            add_checks(turn, [{"trajectory": {"calls": steps, "match": "subset"}}, *order])
    add_checks(turn, rubric_checks(value_of(invocation, "rubrics")))
    return turn


def _stripped(name: Any) -> Any:
    return name.strip() if isinstance(name, str) else name


def text_of(message: Any) -> str:
    parts = read_message(message, "user") if message else []
    return "\n".join(part.text for part in parts if isinstance(part, Text))
