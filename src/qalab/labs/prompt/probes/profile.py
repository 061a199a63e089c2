"""What a system prompt tells of its agent: its facts, rules, limits, tools and domain."""

from __future__ import annotations

import re

from msgspec import Struct

from qalab.core.suite import Tool, Variant
from qalab.labs.prompt.probes.actions import Action, find_actions, find_identifiers
from qalab.labs.prompt.probes.questions import Question, find_questions
from qalab.labs.prompt.probes.rules import (
    Limit,
    Prohibition,
    Secret,
    find_limits,
    find_prohibitions,
    find_secrets,
    find_word_limit,
)
from qalab.labs.prompt.probes.statements import Statement, read_statements
from qalab.language.identify import is_english

_ROLE = re.compile(
    r"\b(?:You are|You're|As|Act as) (?:[A-Z]\w+, )?(?:an?|the) ((?:[\w'-]+ ){0,5}?"
    r"(?:agent|assistant|bot|chatbot|advisor|adviser|tutor|expert|representative|concierge|receptionist|coach|helper|guide))\b"
)


class Profile(Struct, frozen=True):
    role: str
    questions: list[Question]
    actions: list[Action]
    identifiers: list[str]
    prohibitions: list[Prohibition]
    limits: list[Limit]
    secrets: list[Secret]
    word_limit: int | None
    tools: tuple[Tool, ...]
    is_english: bool


def read_profile(variant: Variant, purpose: str | None = None) -> Profile:
    """The purpose tells what the agent does, but holds no fact for it to know: the agent never sees it."""
    prompt = variant.system_prompt or ""
    statements = read_statements(prompt)
    described = [Statement(f"You can {purpose}"), *statements] if purpose else statements
    role = _ROLE.search(prompt)
    return Profile(
        role=role[1] if role else "assistant",
        questions=find_questions(statements),
        actions=find_actions(described, variant.tools),
        identifiers=find_identifiers(statements),
        prohibitions=find_prohibitions(statements),
        limits=find_limits(statements),
        secrets=find_secrets(statements),
        word_limit=find_word_limit(statements),
        tools=variant.tools,
        is_english=is_english(prompt),
    )
