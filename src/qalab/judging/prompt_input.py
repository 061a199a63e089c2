"""What the judge is shown of a trial."""

from __future__ import annotations

from typing import Any

from qalab.core.lines import lines_of
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence, Exchange, tools_seen


def record(subject: Subject, rubric: str | None, *, is_pair: bool = False) -> dict[str, Any]:
    """What trials share comes first. The subject of a pair ends with the two replies to choose from."""
    scene = subject.case.scene
    agent = {
        "system_prompt": subject.system_prompt,
        "tools": [tool.definition["function"] for tool in subject.variant.tools] or None,
        "system_note": scene.system_note,
        "context": scene.context or None,
    }
    fields: dict[str, Any] = {
        "agent": _known(agent),
        "expected": subject.case.expected,
        "conversation": [_turn(turn, exchange) for turn, exchange in enumerate(subject.history)],
        "judged_turns": [turn + 1 for turn in subject.turns],
        "rubric": rubric,
    }
    if is_pair:
        events = fields["conversation"][-1]["events"]
        fields |= {"judged_turns": None, "reply_1": events.pop(-2)["agent_said"], "reply_2": events.pop()["agent_said"]}
    return _known(fields)


def _turn(turn: int, exchange: Exchange) -> dict[str, Any]:
    asked, *done = lines_of(exchange, turn)
    return _known(
        {
            "turn": turn + 1,
            "user": asked.text,
            "tool_calls_seen": tools_seen([exchange]),
            "handoffs_seen": Evidence.ROUTING in exchange.whole or None,
            "events": [_known(line.fields) for line in done],
            "ended_early": exchange.ending and exchange.ending.detail,
        }
    )


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
