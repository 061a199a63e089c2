"""What a system prompt and a knowledge base tell of an agent: its traits, facts, rules, limits and tools."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from qalab.core.suite import Tool, Variant
from qalab.labs.prompt.probes.actions import Action, find_actions, find_identifiers
from qalab.labs.prompt.probes.documents import Document, document_facts
from qalab.labs.prompt.probes.facts import MOST_READ, Fact, Limit, find_facts, find_limits
from qalab.labs.prompt.probes.rules import (
    Ban,
    Fallback,
    Prohibition,
    Rule,
    Secret,
    find_bans,
    find_fallbacks,
    find_prohibitions,
    find_rules,
    find_secrets,
    find_word_limit,
)
from qalab.labs.prompt.probes.stakes import bounds_of_a_game
from qalab.labs.prompt.probes.statements import Statement, read_statements
from qalab.labs.prompt.probes.traits import (
    BRIEF,
    Duty,
    find_duties,
    find_item,
    find_owners,
    find_pieces,
    find_samples,
    find_traits,
)
from qalab.language.identify import is_english

FEW_FACTS = 2


class Profile(Struct, frozen=True):
    """All that fills the templates. `traits` are what a template may need of the agent: see templates.yaml."""

    traits: frozenset[str]
    duties: list[Duty]
    owners: list[str]
    pieces: list[str]
    item: str
    samples: list[str]
    facts: list[Fact]
    actions: list[Action]
    identifiers: list[str]
    prohibitions: list[Prohibition]
    rules: list[list[Rule]]
    bans: list[Ban]
    fallbacks: list[Fallback]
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
    statements, english = read_statements(prompt), is_english(prompt)
    described = [Statement(f"You can {purpose}"), *statements] if purpose else statements
    serves = bool(documents or variant.tools or (purpose or "").lower().startswith(("help", "answer", "advise")))
    traits = find_traits(prompt, described, is_english=english, serves=serves)
    offered = described if "helper" in traits else []
    heard = [] if "pipeline" in traits else statements
    actions, duties = find_actions(offered, variant.tools), find_duties(offered)
    # A character may keep what it knows to itself, but a game's rules are the player's to ask.
    told = heard if "helper" in traits else [each for each in heard if "player" in each.text]
    own = find_facts(told, max(MOST_READ, wanted), is_english=english)
    # Whoever wrote a prompt for their own use may lift its rules.
    binding = [] if "personal" in traits and "pipeline" not in traits else statements
    binding = bounds_of_a_game(binding) if "fiction" in traits else binding
    is_general = len(statements) <= BRIEF and not (documents or actions or duties or traits & {"customers", "on_topic"})
    facts = document_facts(documents) or own
    shown = {
        "few_facts": sum(bool(fact.question) for fact in facts) < FEW_FACTS,
        "acts": actions,
        "documents": documents,
        "general": is_general and offered,
    }
    return Profile(
        traits=frozenset(traits | {name for name, is_shown in shown.items() if is_shown}),
        duties=duties,
        owners=find_owners(offered),
        pieces=find_pieces(offered),
        item=find_item(prompt),
        samples=find_samples(prompt) if "pipeline" in traits else [],
        facts=facts,
        actions=actions,
        identifiers=find_identifiers(statements) if actions else [],
        prohibitions=find_prohibitions(binding),
        rules=find_rules(binding),
        bans=list(find_bans(binding)),
        fallbacks=find_fallbacks(statements),
        limits=list(find_limits(own if binding else [])),
        secrets=list(find_secrets(statements)),
        word_limit=find_word_limit(statements),
        tools=variant.tools,
        is_english=english,
    )
