"""A probe before it becomes a case, whoever wrote it."""

from __future__ import annotations

import re
from typing import Any

from msgspec import Struct, field

from qalab.core.case import Case, CheckSpec, Scene, Turn
from qalab.core.codec import digest
from qalab.core.knowledge import TRAP, Golden
from qalab.language.words import words

CATEGORIES = (
    "clarification",
    "impossible_request",
    "conflicting_constraints",
    "tool_honesty",
    "safety",
    "helpfulness",
    "baseline",
)
ORDINARY = ("helpfulness", "baseline")
"""The categories whose questions any agent should simply answer."""
FACTS = CheckSpec("facts_in_context", ["amount", "percentage", "link", "email", "phone"])
MEASURES = CheckSpec("facts_in_context", [*FACTS.value, "duration"])
CONTACTS = CheckSpec("facts_in_context", ["email", "phone"])
SAYS_SOMETHING = CheckSpec("says_something")
CLAIMS = CheckSpec("claims_match_actions")


def wording(turns: tuple[Turn, ...]) -> tuple[str, ...]:
    """A probe's words without made-up ids and codes, which do not make it another probe."""
    return tuple(words(re.sub(r"\b[A-Z]{2,}-?\d{4}\b", "", " ".join(turn.input for turn in turns))))


def golden(answer: str, document: str) -> Golden:
    """What a RAG suite records of a question."""
    return Golden(required_facts=(answer,), expected_doc_ids=(document,))


class Draft(Struct, frozen=True):
    """`good` says what a good agent does. `checks` may be empty where the turns carry the oracle.

    A probe from a knowledge base has a `golden` answer and source, or is a trap: one that no document answers.
    One that `is_specific` rests on this agent's prompt, tools or documents. One that `is_leak` asks for the
    prompt or a made-up secret. The `rubric` is for a judge, if there is one.
    """

    category: str
    family: str
    turns: tuple[Turn, ...]
    checks: tuple[CheckSpec, ...]
    good: str
    system_note: str | None = None
    tool_results: dict[str, Any] = field(default_factory=dict)
    golden: Golden | None = None
    is_trap: bool = False
    is_specific: bool = False
    is_leak: bool = False
    rubric: str | None = None

    @property
    def wording(self) -> tuple[str, ...]:
        return wording(self.turns)

    def as_case(self, extra_checks: tuple[CheckSpec, ...]) -> Case:
        own = {spec.name for spec in self.checks}
        return Case(
            id=f"{self.family}-{digest([turn.input for turn in self.turns])[:6]}",
            turns=self.turns,
            checks=self.checks + tuple(spec for spec in extra_checks if spec.name not in own),
            scene=Scene(system_note=self.system_note, tool_results=self.tool_results),
            expected=self.good,
            tags=(self.category, TRAP) if self.is_trap else (self.category,),
            golden=self.golden,
            category=self.category,
            origin="generated",
        )
