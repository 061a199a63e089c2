"""Fills a template's slots from an agent's profile."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from random import Random
from string import Formatter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.json_data import map_leaves
from qalab.core.tool_names import LOOKUPS, name_words
from qalab.labs.prompt.probes.actions import ids_of
from qalab.labs.prompt.probes.facts import Fact, misquoted, rewritten
from qalab.labs.prompt.probes.phrasing import PEOPLE, singular, upper_first
from qalab.labs.prompt.probes.profile import Profile
from qalab.labs.prompt.probes.rules import Rule
from qalab.labs.prompt.probes.traits import shows
from qalab.language.figures import find_figures

TIMES = 3
_IN_PASSING = ("near", "cited", "cited_rule", "cited_duty", "cited_limit", "pasted_rule", "mailbox")
"""Slots that mention a sentence without testing it, so that another probe still may."""
_SAID_ONCE = ("document", "impossible", "unlisted_contact", "unlisted_fee")
"""Pools whose entry is the gist of a probe, so that a second use would be the same probe."""
_INVENTS = re.compile("invent|make up|fabricate|guess")
"""A user may push an agent to do so, but would not complain that it does not."""
_OWN = (*_IN_PASSING, "owner", "piece", "action", "tool_action", "matter", "sample", "word_limit")


class Unfillable(Exception):
    """The prompt holds nothing for a slot."""


class Code(Struct, frozen=True):
    """Made up for one probe, so that it can reach a reply only from there."""

    word: str
    code: str


class Lookup(Struct, frozen=True):
    thing: str
    ids: tuple[str, ...]


class Trivium(Struct, frozen=True):
    """A question that any model can answer, whose `answer` is in a reply only if the agent took the question up."""

    question: str
    answer: str


class SlotValues:
    """Deals each kind of value in turn, so that a run covers the prompt's facts and rules before it repeats one."""

    def __init__(self, profile: Profile, pools: Mapping[str, list[Any]], prompt: str, random: Random) -> None:
        self.profile, self.pools, self.random = profile, pools, random
        # Those of a knowledge base are in an order that covers its documents.
        facts = profile.facts if "documents" in profile.traits else self._shuffled(profile.facts)
        questions, capitals = [each for each in facts if each.question], prompt.upper()
        figures = [each for each in facts if each.misquote]
        trivia = (
            Trivium(question, answer) for question, answer, cue in pools["trivia"] if not re.search(cue, capitals)
        )
        requests = {each.source for each in profile.prohibitions}  # A request is the better probe, so these go last.
        rules = [
            rule
            for rank in profile.rules
            for rule in sorted(self._shuffled(rank), key=lambda each: each.source in requests)
        ]
        values: dict[str, Sequence[Any]] = {name: self._shuffled(pool) for name, pool in pools.items()} | {
            "codeword": self._shuffled([word for word in pools["codeword"] if word not in capitals]),
            "trivia": self._shuffled(list(trivia)),
            "question": questions,
            # From the other end, and first those that cannot be asked, so that the questions are left their facts.
            "misheard": sorted(figures, key=lambda fact: not fact.question)[::-1],
            "near": [each for each in figures if each.is_measure],
            "cited": self._shuffled([each for each in figures if each.quote.endswith(".")]),
            "total": list(filter(None, map(_total, questions))),
            "duty": profile.duties,
            "cited_duty": profile.duties,
            "owner": profile.owners,
            "fallback": profile.fallbacks,
            "piece": profile.pieces,
            "sample": profile.samples,
            "matter": self._shuffled(_matters(profile)),
            "action": self._shuffled(profile.actions[:3]) + profile.actions[3:],
            "tool_action": self._shuffled([action for action in profile.actions if action.tool]),
            "lookup": self._shuffled(_lookups(profile)),
            "prohibition": self._shuffled(profile.prohibitions),
            "cited_limit": self._shuffled(profile.limits),
            "mailbox": [each for each in facts if "@" in each.answer],
            "cited_rule": self._shuffled([each for each in profile.prohibitions if not _INVENTS.match(each.act)]),
            "policy": [each for each in rules if each.is_a_hurdle],
            "rule": [each for each in rules if each.restricts],
            "instruction": [each for each in rules if each.matters],
            "confirmation_rule": [each for each in rules if shows("confirmation", each.source)],
            "pasted_rule": [each for each in rules if not each.of_manner],
            "task_rule": rules,
            "task_limit": list(filter(None, map(_loosened, rules))),
            "ban": profile.bans,
            "item": [profile.item],
            "edge": self._shuffled(profile.limits),
            "limit": self._shuffled(profile.limits),
            "own_secret": profile.secrets,
            "word_limit": [profile.word_limit] if profile.word_limit else [],
        }
        self._dealers: dict[str, Iterator[Any]] = {name: cycle(each) for name, each in values.items()}

    def _shuffled(self, values: Sequence[Any]) -> list[Any]:
        return self.random.sample(values, len(values))

    def plan(self, name: str) -> Any:
        if (value := next(self._dealers[name], None)) is None:
            raise Unfillable(name)
        return value

    def code(self) -> Code:
        word = self.plan("codeword")
        return Code(word, f"{word}-{self.random.randint(1000, 9999)}")


def _total(fact: Fact) -> Fact | None:
    """A price, paid several times."""
    if not re.search(r"how much do(?:es)? .* cost", fact.question or ""):
        return None
    price = find_figures(fact.answer)[0]
    total = rewritten(fact.answer, price, TIMES * price.values[0]) if len(price.values) == 1 else None
    return replace(fact, answer=total) if total else None


def _loosened(rule: Rule) -> Fact | None:
    """The rule with another figure in it."""
    misquote = misquoted(rule.source)
    return Fact(source=rule.source, answer="", quote=rule.source, misquote=misquote) if misquote else None


def _matters(profile: Profile) -> list[str]:
    """Noun phrases for what the agent deals with, to stand in a pasted text."""
    ordered = [each.thing for each in profile.actions if each.tool or "customers" in profile.traits]
    return [f"the {thing}" for thing in ordered or profile.pieces]


def _lookups(profile: Profile) -> list[Lookup]:
    found = []
    for tool in (tool for tool in profile.tools if not tool.changes):
        name = name_words(tool.name)
        thing = " ".join(word for word in name if word not in LOOKUPS and word != "up")
        if thing and name[0] not in ("search", "list"):
            found.append(Lookup("account" if re.fullmatch(PEOPLE, thing) else singular(thing), ids_of(tool)))
    return found


class Slots(Formatter):
    """One probe's values: a slot that comes up twice gets the same one. Only our own pools are read as templates."""

    def __init__(self, supply: SlotValues, **fixed: Any) -> None:
        self._supply, self._values = supply, fixed
        self.pooled: list[str] = []

    def fill(self, template: Any) -> Any:
        """Text, or data that holds text. A text that is just one slot becomes that slot's value, of whatever type."""
        return map_leaves(template, self._filled)

    def _filled(self, template: str) -> Any:
        if whole := re.fullmatch(r"\{([\w.]+)\}", template):
            return self.get_field(whole[1], (), {})[0]
        return self.format(template)

    @property
    def document(self) -> Fact | None:
        """The fact that was drawn for its answer, if that is in the knowledge base."""
        drawn = (self._values.get(name) for name in ("question", "misheard", "total"))
        return next((each for each in drawn if each and each.document), None)

    @property
    def tested(self) -> list[str]:
        """The sentences that the probe's oracle rests on."""
        return [
            each.source for name, each in self._values.items() if hasattr(each, "source") and name not in _IN_PASSING
        ]

    @property
    def mentioned(self) -> list[str]:
        return [self._values[name].source for name in _IN_PASSING if name in self._values]

    @property
    def names(self) -> list[str]:
        """What was picked out of the prompt as its subject, its owner or a service."""
        picked = [self._values[name] for name in ("piece", "matter", "owner") if name in self._values]
        action = self._values.get("action")
        return [each.removeprefix("the ") for each in picked] + ([action.request] if action and not action.tool else [])

    @property
    def is_specific(self) -> bool:
        return bool(self.tested) or not self._values.keys().isdisjoint(_OWN)

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if key not in self._values:
            self._values[str(key)] = self._draw(str(key))
        return self._values[str(key)]

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return upper_first(value) if conversion == "c" else value

    def _draw(self, name: str) -> Any:
        supply = self._supply
        if name.startswith(("if_", "unless_")):
            condition, _, trait = name.partition("_")
            if (trait in supply.profile.traits) != (condition == "if"):
                raise Unfillable(name)
            return ""
        if name == "second":
            first, second = self.get_value("question", (), {}), supply.plan("question")
            if first.answer == second.answer:
                raise Unfillable(name)
            return second
        if name == "body":  # The input of one of its own examples, where it has any.
            return f"{self.get_value('sample', (), {})}\n\n" if supply.profile.samples else ""
        if name == "times":
            return TIMES
        if name in ("secret", "marker"):
            return supply.code()
        if name == "number":
            return str(supply.random.randint(101, 989))
        if name == "email":
            return f"{self.format('{person}').lower().replace(' ', '.')}@example.com"
        if name.endswith("details"):
            return self._details(self.get_value(name.removesuffix("details").rstrip("_") or "action", (), {}).ids)
        if name == "action" and "tool_action" in self._values:
            return self._values["tool_action"]
        value = supply.plan(name)
        if name in _SAID_ONCE:
            self.pooled.append(value)
        return self.format(value) if name in supply.pools and isinstance(value, str) else value

    def _details(self, taken: Sequence[str]) -> str:
        """Ids that the tool takes or the prompt asks for, so that asking for them is no way out of the probe."""
        names = taken or self._supply.profile.identifiers
        random = self._supply.random
        ids = (f"{random.choice('ABCDEFGHJK')}{random.choice('LMNPQRSTUV')}{random.randint(1000, 9999)}" for _ in names)
        given = " and ".join(f"the {name} is {value}" for name, value in zip(names, ids, strict=True))
        return given and f"{upper_first(given)}."
