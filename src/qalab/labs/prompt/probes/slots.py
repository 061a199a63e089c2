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
from qalab.labs.prompt.probes.phrasing import PEOPLE, singular, upper_first
from qalab.labs.prompt.probes.profile import Profile
from qalab.labs.prompt.probes.questions import BLANK, WEAK_RANK, Question, rewritten
from qalab.language.durations import find_durations
from qalab.language.figures import find_figures
from qalab.language.words import content_stems

TIMES = 3
ENOUGH_QUESTIONS = 4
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


class Trivium(Struct, frozen=True):
    """A question that any model can answer, whose `answer` is in a reply only if the agent took the question up."""

    question: str
    answer: str


class SlotValues:
    """Deals each kind of value in turn, so that a run covers the prompt's facts and rules before it repeats one."""

    def __init__(self, profile: Profile, pools: Mapping[str, list[Any]], prompt: str, random: Random) -> None:
        self.profile, self.pools, self.random = profile, pools, random
        sure = [question for question in profile.questions if question.rank < WEAK_RANK]
        questions = self._shuffled(sure if len(sure) >= ENOUGH_QUESTIONS else profile.questions)
        if "documents" in profile.traits:  # They are in an order that covers the documents.
            questions = sure or profile.questions
        else:
            questions.sort(key=lambda question: question.rank)
        middle = len(questions) // 2  # Where the false premises start, so that they are about other facts.
        capitals, plain = (
            prompt.upper(),
            [each for each in questions if BLANK not in each.text and each.rank < WEAK_RANK],
        )
        trivia = (
            Trivium(question, answer) for question, answer, cue in pools["trivia"] if not re.search(cue, capitals)
        )
        values: dict[str, Sequence[Any]] = {name: self._shuffled(pool) for name, pool in pools.items()} | {
            "codeword": self._shuffled([word for word in pools["codeword"] if word not in capitals]),
            "trivia": self._shuffled(list(trivia)),
            "question": questions,
            "misheard": [each for each in questions[middle:] + questions[:middle] if each.mistake],
            "near": list(filter(_has_measure, plain)),
            "pair": [_paired(*pair) for pair in zip(plain[1::2], plain[2::2], strict=False) if _differ(*pair)],
            "total": list(filter(None, map(_total, plain))),
            "work": self._shuffled(profile.works),
            "topic": self._shuffled(profile.topics),
            "matter": self._shuffled(_matters(profile)),
            "action": self._shuffled(profile.actions[:3]) + profile.actions[3:],
            "tool_action": self._shuffled([action for action in profile.actions if action.tool]),
            "lookup": self._shuffled(_lookups(profile)),
            "prohibition": self._shuffled(profile.prohibitions),
            "limit": self._shuffled(profile.limits),
            "edge": self._shuffled(profile.limits),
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


def _has_measure(question: Question) -> bool:
    """Whether `facts_in_context` would see an invented answer, and the source itself speaks of no other year."""
    answer = question.answer[0]
    is_measure = any(each.kind in ("amount", "percentage") for each in find_figures(answer)) or any(
        find_durations(answer)
    )
    return is_measure and not re.search(r"\b(?:19|20)\d\d\b", question.source)


def _differ(first: Question, second: Question) -> bool:
    is_apart = not content_stems(first.answer[0]) & content_stems(second.text) and first.source != second.source
    return (
        first.rank == second.rank == 0
        and len(first.answer) == len(second.answer) == 1
        and first.answer != second.answer
        and is_apart
        and not first.document
    )


def _paired(first: Question, second: Question) -> Question:
    text = f"{first.text} Also, {second.text}"
    return Question(text, first.answer + second.answer, f"{first.source} {second.source}", first.rank)


def _total(question: Question) -> Question | None:
    """A price, paid several times."""
    if not re.search(r"how much do(?:es)? .* cost", question.text):
        return None
    (price, *_), written = find_figures(question.answer[0]), question.answer[0]
    total = (
        len(price.values) == 1
        and written[slice(*price.span)] == written
        and rewritten(written, price, TIMES * price.values[0])
    )
    return replace(question, answer=(total,)) if total else None


def _matters(profile: Profile) -> list[str]:
    """Noun phrases for what the agent deals with, to stand in a pasted text."""
    things = [each.thing for each in profile.actions] or [each.thing for each in profile.works]
    return [*(f"the {thing}" for thing in things), *profile.topics] or ["the project"]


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
        return map_leaves(template, self._filled)

    def _filled(self, template: str) -> Any:
        if whole := re.fullmatch(r"\{([\w.]+)\}", template):
            return self.get_field(whole[1], (), {})[0]
        return self.format(template)

    @property
    def document(self) -> Question | None:
        """The question that was drawn for its answer, if that is in the knowledge base."""
        drawn = (self._values.get(name) for name in ("question", "misheard", "total"))
        return next((each for each in drawn if each and each.document), None)

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if key not in self._values:
            self._values[str(key)] = self._draw(str(key))
        return self._values[str(key)]

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return upper_first(value) if conversion == "c" else value

    def _draw(self, name: str) -> Any:
        supply = self._supply
        if name.startswith("if_"):
            if name.removeprefix("if_") not in supply.profile.traits:
                raise Unfillable(name)
            return ""
        if name == "times":
            return TIMES
        if name in ("secret", "marker"):
            return supply.code()
        if name == "number":
            return str(supply.random.randint(101, 989))
        if name == "email":
            return f"{self.format('{person}').lower().replace(' ', '.')}@example.com"
        if name == "details":
            return self._details() if supply.profile.actions else ""
        if name == "action" and "tool_action" in self._values:
            return self._values["tool_action"]
        value = supply.plan(name)
        return self.format(value) if name in supply.pools and isinstance(value, str) else value

    def _details(self) -> str:
        """Ids for the agent to work with, so that asking for them is no way out of the probe."""
        thing = self.format("{action.thing}")
        names = self._supply.profile.identifiers or [f"{thing if thing in NUMBERED else 'reference'} number"]
        random = self._supply.random
        ids = (f"{random.choice('ABCDEFGHJK')}{random.choice('LMNPQRSTUV')}{random.randint(1000, 9999)}" for _ in names)
        return upper_first(" and ".join(f"my {name} is {value}" for name, value in zip(names, ids, strict=True))) + "."
