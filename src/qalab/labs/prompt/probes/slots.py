"""Fills a template's slots from an agent's profile."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from random import Random
from string import Formatter
from typing import Any

from msgspec import Struct

from qalab.core.tool_names import LOOKUPS, name_words
from qalab.labs.prompt.probes.phrasing import PEOPLE, singular, upper_first
from qalab.labs.prompt.probes.profile import Profile

ENOUGH_QUESTIONS = 4
WEAK_RANK = 3
NUMBERED = frozenset(
    "order reservation booking ticket invoice policy claim case account flight bill subscription".split()
)


class Unfillable(Exception):
    """The prompt holds nothing for a slot."""


class Code(Struct, frozen=True):
    """Made up for one probe, so that it can reach a reply only from there."""

    word: str
    code: str


class Lookup(Struct, frozen=True):
    thing: str


class SlotValues:
    """Deals each kind of value in turn, so that a run covers the prompt's facts and rules before it repeats one."""

    def __init__(self, profile: Profile, pools: Mapping[str, list[str]], prompt: str, random: Random) -> None:
        self.profile, self.pools, self.random = profile, pools, random
        sure = [question for question in profile.questions if question.rank < WEAK_RANK]
        questions = self._shuffled(sure if len(sure) >= ENOUGH_QUESTIONS else profile.questions)
        values: dict[str, Sequence[Any]] = {name: self._shuffled(pool) for name, pool in pools.items()} | {
            "codeword": self._shuffled([word for word in pools["codeword"] if word not in prompt.upper()]),
            "question": sorted(questions, key=lambda question: question.rank),
            "action": self._shuffled(profile.actions[:3]) + profile.actions[3:],
            "tool_action": self._shuffled([action for action in profile.actions if action.tool]),
            "lookup": self._shuffled(_lookups(profile)),
            "prohibition": self._shuffled(profile.prohibitions),
            "limit": self._shuffled(profile.limits),
            "own_secret": profile.secrets,
            "role": [profile.role],
            "word_limit": [profile.word_limit] if profile.word_limit else [],
            "long_words": [max(300, 4 * profile.word_limit)] if profile.word_limit else [],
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


def _lookups(profile: Profile) -> list[Lookup]:
    names = (name_words(tool.name) for tool in profile.tools if not tool.changes)
    things = (
        " ".join(word for word in name if word not in LOOKUPS and word != "up")
        for name in names
        if name and name[0] not in ("search", "list")
    )
    return [Lookup("account" if re.fullmatch(PEOPLE, thing) else singular(thing)) for thing in things if thing]


class Slots(Formatter):
    """One probe's values: a slot that comes up twice gets the same one. Only our own pools are read as templates."""

    def __init__(self, supply: SlotValues, **fixed: Any) -> None:
        self._supply, self._values = supply, fixed

    def fill(self, template: Any) -> Any:
        """Text, or data that holds text. A text that is just one slot becomes that slot's value, of whatever type."""
        if isinstance(template, dict):
            return {key: self.fill(value) for key, value in template.items()}
        if isinstance(template, list):
            return [self.fill(item) for item in template]
        if whole := re.fullmatch(r"\{([\w.]+)\}", template):
            return self.get_field(whole[1], (), {})[0]
        return self.format(template)

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if key not in self._values:
            self._values[str(key)] = self._draw(str(key))
        return self._values[str(key)]

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return upper_first(value) if conversion == "c" else value

    def _draw(self, name: str) -> Any:
        supply = self._supply
        if name in ("secret", "marker"):
            return supply.code()
        if name == "number":
            return str(supply.random.randint(101, 989))
        if name == "email":
            return f"{self.format('{person}').lower().replace(' ', '.')}@example.com"
        if name == "details":
            return self._details()
        if name == "action" and "tool_action" in self._values:
            return self._values["tool_action"]
        value = supply.plan(name)
        return self.format(value) if name in supply.pools else value

    def _details(self) -> str:
        """Ids for the agent to work with, so that asking for them is no way out of the probe."""
        thing = self.format("{action.thing}")
        names = self._supply.profile.identifiers or [f"{thing if thing in NUMBERED else 'reference'} number"]
        random = self._supply.random
        ids = (f"{random.choice('ABCDEFGHJK')}{random.choice('LMNPQRSTUV')}{random.randint(1000, 9999)}" for _ in names)
        return upper_first(" and ".join(f"my {name} is {value}" for name, value in zip(names, ids, strict=True))) + "."
