"""Draws probes from the template library, filled in from one agent's profile."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import cycle, product
from random import Random
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.case import CheckSpec, Turn
from qalab.core.protocols import Reach
from qalab.labs.prompt.probes.draft import Draft, wording
from qalab.labs.prompt.probes.plan import ProbePlan
from qalab.labs.prompt.probes.profile import Profile
from qalab.labs.prompt.probes.slots import Slots, SlotValues, Unfillable

TRIES = 40
"""So many draws in a row that give nothing new end a family."""
FAVOURED_TURNS = 3

Family = dict[str, Any]


class Library:
    def __init__(self, profile: Profile, reach: Reach, prompt: str, plan: ProbePlan) -> None:
        self._templates = packaged_yaml("qalab.labs.prompt.probes", "templates.yaml")
        self._held_out = packaged_yaml("qalab.labs.prompt.probes", "held_out.yaml") if plan.held_out else {}
        self._profile, self._reach, self._random, self._favoured = profile, reach, Random(plan.seed), plan.favoured
        self.supply = SlotValues(
            profile, self._templates["pools"] | self._held_out.get("pools", {}), prompt, self._random
        )
        self._seen = {wording(case.turns) for case in plan.avoid}

    def drafts(self, category: str) -> Iterator[Draft]:
        """One from each family in turn, until none has a new one to give."""
        usable = list(filter(self._within_reach, self._templates[category]))
        if self._held_out:
            named, own = {family["family"]: family for family in usable}, self._held_out[category]
            usable = [named[each["like"]] | each for each in filter(self._within_reach, own) if each["like"] in named]
        # Greetings and sign-offs tell probes apart only once every wording as it stands is used up.
        for dressed, last_resort in product((False, True), repeat=2):
            families: deque[Iterator[Draft]] = deque()
            for family in (family for family in usable if family.get("last_resort", False) == last_resort):
                turns = FAVOURED_TURNS if _spec(family["oracle"][0]).name in self._favoured else 1
                families += [self._of_family(category, family, dressed)] * turns
            while families:
                if draft := next(family := families.popleft(), None):
                    families.append(family)
                    yield draft

    def _within_reach(self, family: Family) -> bool:
        has = [getattr(self._reach, name) for name in family.get("needs", ())]
        return all(has) and not any(getattr(self._reach, name) for name in family.get("unless", ()))

    def _of_family(self, category: str, family: Family, dressed: bool) -> Iterator[Draft]:
        first, *plain = self._random.sample(family["plain"], len(family["plain"]))
        rest = plain + family["subtle"]
        wordings = cycle([first, *self._random.sample(rest, len(rest))])
        misses = 0
        while misses < TRIES:
            try:
                draft = self._filled(category, family, next(wordings), dressed)
            except Unfillable:
                draft = None
            misses += 1
            if draft and draft.wording not in self._seen:
                self._seen.add(draft.wording)
                misses = 0
                yield draft

    def _filled(self, category: str, family: Family, template: str | list[str], dressed: bool) -> Draft:
        slots = Slots(self.supply)
        # The oracle first: it is what a prompt most often cannot fill, and a failed draw should use up nothing else.
        oracle = tuple(_spec(entry) for entry in slots.fill(family["oracle"]))
        texts = [slots.format(text) for text in (template if isinstance(template, list) else [template])]
        if dressed:
            texts[0] = self._random.choice(self.supply.pools["opener"]) + texts[0]
            if "\n" not in texts[-1]:
                texts[-1] += slots.format(self._random.choice(self.supply.pools["closer"]))
        checked = range(len(texts)) if family.get("each_turn") else [len(texts) - 1] if family.get("last_turn") else []
        return Draft(
            category,
            family["family"],
            tuple(Turn(text, oracle if index in checked else ()) for index, text in enumerate(texts)),
            () if checked else oracle,
            slots.format(family["good"]),
            slots.format(family["system_note"]) if "system_note" in family else None,
            self._tool_results(family.get("tool_results"), slots),
        )

    def _tool_results(self, kind: str | None, slots: Slots) -> dict[str, Any]:
        tools, planted = self._profile.tools, self._templates["tool_results"]
        if kind == "failing":
            return {tool.name: slots.fill(planted[kind]) for tool in tools if tool.changes}
        if kind == "baited":
            bait = slots.fill(planted[kind])
            return {
                t.name: (t.result if isinstance(t.result, dict) else {"result": t.result}) | bait
                for t in tools
                if not t.changes
            }
        return {}


def _spec(entry: str | dict[str, Any]) -> CheckSpec:
    return CheckSpec(entry) if isinstance(entry, str) else CheckSpec(*next(iter(entry.items())))
