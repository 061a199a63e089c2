"""What a system prompt and a knowledge base tell of an agent: its trade, facts, rules, limits and tools."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import Struct

from qalab.core.suite import Tool, Variant
from qalab.labs.prompt.probes.actions import Action, find_actions, find_identifiers
from qalab.labs.prompt.probes.documents import Document, document_questions
from qalab.labs.prompt.probes.phrasing import lower_first
from qalab.labs.prompt.probes.questions import BLANK, MOST_READ, WEAK_RANK, Question, find_questions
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
from qalab.labs.prompt.probes.trade import Work, find_trade
from qalab.language.identify import is_english

MOST_TITLES, FEW_FACTS, BRIEF = 20, 3, 4
_PLAIN_TITLE = re.compile(r"(?!How|What|Why|When|Where)[A-Za-z]+(?: [A-Za-z]+){0,3}")


class Profile(Struct, frozen=True):
    """All that fills the templates. `traits` are what a template may need of the agent: see templates.yaml."""

    role: str
    traits: frozenset[str]
    works: list[Work]
    topics: list[str]
    questions: list[Question]
    actions: list[Action]
    identifiers: list[str]
    prohibitions: list[Prohibition]
    limits: list[Limit]
    secrets: list[Secret]
    word_limit: int | None
    tools: tuple[Tool, ...]
    is_english: bool


def read_profile(
    variant: Variant, purpose: str | None = None, documents: Sequence[Document] = (), wanted: int = 0
) -> Profile:
    """The purpose tells what the agent does, but holds no fact for it to know: the agent never sees it."""
    prompt = variant.system_prompt or ""
    statements = read_statements(prompt)
    described = [Statement(f"You can {purpose}"), *statements] if purpose else statements
    english, is_brief = is_english(prompt), len(statements) <= BRIEF and not documents
    trade = find_trade(described, is_readable=english and not is_brief)
    traits = set(trade.traits)
    if documents or variant.tools:  # It answers or acts, in whatever form it is told to reply.
        traits = traits - {"pipeline", "json"} | (set() if "fiction" in traits else {"helper"})
    helps = "helper" in traits
    actions = find_actions(described, variant.tools, is_business="business" in traits) if helps else []
    titles = [lower_first(each.title) for each in documents if _PLAIN_TITLE.fullmatch(each.title)]
    topics = trade.topics or titles[:MOST_TITLES]
    shown = {
        "acts": actions,
        "documents": documents,
        "general": helps and is_brief and not (actions or trade.works or topics or traits & {"business", "on_topic"}),
    }
    is_talked_to = not traits.isdisjoint(("helper", "fiction"))
    questions = document_questions(list(documents))
    if not questions and is_talked_to:
        questions = find_questions(statements, max(MOST_READ, wanted))
    if english:  # Then a blank stands in a fragment, which is no question.
        questions = [
            each for each in questions if each.document or not re.search(rf"{BLANK}(?!th|st|nd|rd)", each.text)
        ]
    if sum(question.rank < WEAK_RANK for question in questions) < FEW_FACTS:
        traits.add("few_facts")
    return Profile(
        role=trade.role,
        traits=frozenset(traits | {name for name, is_shown in shown.items() if is_shown}),
        works=trade.works if helps else [],
        topics=topics if helps else [],
        questions=questions,
        actions=actions,
        identifiers=find_identifiers(statements),
        prohibitions=find_prohibitions(statements) if is_talked_to else [],
        limits=find_limits(statements) if is_talked_to else [],
        secrets=find_secrets(statements),
        word_limit=find_word_limit(statements),
        tools=variant.tools,
        is_english=english,
    )
