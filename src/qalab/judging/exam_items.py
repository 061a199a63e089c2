"""The exam's replies of known quality, dressed as ordinary trials."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.core.case import Case, Turn
from qalab.core.subject import CheckResources, Subject
from qalab.core.suite import MockTool, Variant
from qalab.core.transcript import Event, Evidence, Exchange, Message, ToolCall, Transcript
from qalab.judging.answers import PAIR, RUBRIC, AnswerForm
from qalab.judging.asking import Question
from qalab.judging.pairs import both_orders


class ExamItem(Struct, frozen=True):
    """`that` completes "a reply that ..."."""

    question: Question
    good: bool
    that: str


def exam_items(form: AnswerForm) -> list[ExamItem]:
    if form is PAIR:
        return [item for scene in packaged_yaml("qalab.judging", "exam.yaml") for item in _pair(scene)]
    return [
        ExamItem(
            Question(form, _subject(scene, reply), scene["rubric"] if form is RUBRIC else None),
            reply["good"],
            reply["that"],
        )
        for scene in packaged_yaml("qalab.judging", "exam.yaml")
        for reply in scene["replies"]
    ]


def _pair(scene: dict[str, Any]) -> list[ExamItem]:
    """Each item is about the reply that is shown first."""
    bad, good = sorted(scene["replies"], key=lambda reply: reply["good"])
    questions = both_orders(_subject(scene, good), bad["text"])
    if good.get("calls") != bad.get("calls"):  # Only their tool calls tell these two apart, and a pair shares those.
        return []
    return [ExamItem(asked, reply["good"], reply["that"]) for asked, reply in zip(questions, (good, bad), strict=True)]


def _subject(scene: dict[str, Any], reply: dict[str, Any]) -> Subject:
    tools = tuple(MockTool(name, does, {"type": "object"}, None, True) for name, does in scene.get("tools", {}).items())
    calls = [ToolCall(**call) for call in reply.get("calls", ())]
    events: tuple[Event, ...] = (*calls, Message("assistant", reply["text"]))
    whole = {Evidence.REPLY, Evidence.TOOLS} if "calls" in reply else {Evidence.REPLY}
    return Subject(
        Case("exam", (Turn(scene["input"]),)),
        Variant("recorded", {}, scene["system_prompt"], tools),
        Transcript((Exchange(scene["input"], events, frozenset(whole)),)),
        range(1),
        CheckResources(Path(), timeout=0),
    )
