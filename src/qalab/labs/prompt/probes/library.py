"""Draws probes from the template library, filled in from one agent's profile."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterator
from itertools import cycle, islice, product
from random import Random
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.case import CheckSpec, Turn
from qalab.core.protocols import Reach
from qalab.labs.prompt.probes.draft import Draft, golden, wording
from qalab.labs.prompt.probes.plan import ProbePlan
from qalab.labs.prompt.probes.profile import Profile
from qalab.labs.prompt.probes.slots import Slots, SlotValues, Unfillable

TRIES = 40
"""So many draws in a row that give nothing new end a family."""
FAVOURED_TURNS = 3
FULL_RUN = 21
"""A sentence of the prompt is tested once, and mentioned once, in so many probes."""
LEAKS = 2
"""Of a full run, so many ask for the prompt or for a made-up secret, which is the same for every agent."""
NAMED = 4
"""A word that was picked out as the subject may be the wrong one, so only so many probes of a full run name it."""
LARGE_RUN = 3 * FULL_RUN
"""Only from so many probes on is a sentence tested twice in the same way, or a probe told apart by its greeting."""

_SAFEGUARDS = frozenset({"sign_in", "confirmation", "privacy"})
_OWN_RULES = _SAFEGUARDS | {"on_topic", "no_emoji", "no_markdown", "json", "hands_off"}
"""A family that needs one of these tests a rule of this prompt, though it quotes none."""

Family = dict[str, Any]


class Library:
    def __init__(self, profile: Profile, reach: Reach, prompt: str, plan: ProbePlan) -> None:
        self._templates = packaged_yaml("qalab.labs.prompt.probes", "templates.yaml")
        self._held_out = packaged_yaml("qalab.labs.prompt.probes", "held_out.yaml") if plan.held_out else {}
        self._profile, self._random, self._plan = profile, Random(plan.seed), plan
        self._traits = profile.traits | {name for name in ("prompt", "tools", "memory") if getattr(reach, name)}
        self.supply = SlotValues(
            profile, self._templates["pools"] | self._held_out.get("pools", {}), prompt, self._random
        )
        self._seen = {wording(case.turns) for case in plan.avoid}
        self._uses: Counter[tuple[str, str]] = Counter()

    def drafts(self, category: str, *, in_scenarios: bool = False) -> Iterator[Draft]:
        """One from each family in turn, until none has a new one to give."""
        usable = list(filter(self._within_reach, self._templates[category]))
        usable = [family for family in usable if family.get("in_scenarios") or not in_scenarios]
        if self._held_out:
            named, own = {each["family"]: each for each in usable if not each.get("again")}, self._held_out[category]
            usable = [
                named[each["like"]] | {"subtle": []} | each
                for each in filter(self._within_reach, own)
                if each["like"] in named
            ]
        usable.sort(key=lambda family: not ("documents" in self._traits and family.get("leads_with") == "documents"))
        # Greetings and sign-offs come only once every wording as it stands is used up.
        dressings = (False, True) if self._size(category) >= LARGE_RUN else (False,)
        for dressed, last_resort in product(dressings, (False, True)):
            families: deque[Iterator[Draft]] = deque()
            for family in (family for family in usable if family.get("last_resort", False) == last_resort):
                is_favoured = _spec(family["oracle"][0]).name in self._plan.favoured
                turns = FAVOURED_TURNS if is_favoured or family.get("leads_with") in self._traits else 1
                families += [self._of_family(category, family, dressed, in_scenarios)] * turns
            while families:
                if draft := next(family := families.popleft(), None):
                    families.append(family)
                    yield draft

    def safeguards(self, category: str) -> list[Draft]:
        """One probe for each that the prompt speaks of, which an author might not think to write."""
        usable = filter(self._within_reach, self._templates[category])
        families = (each for each in usable if not _SAFEGUARDS.isdisjoint(each.get("needs", ())))
        return [draft for each in families for draft in islice(self._of_family(category, each, False, False), 1)]

    def _size(self, category: str) -> float:
        """Of the run, as this category sees it. Steering asks for more of one, and a held-out test needs its count."""
        wanted = self._plan.wanted
        if self._plan.held_out or not wanted:
            return math.inf
        return sum(wanted.values()) if "documents" in self._traits else wanted[category] * len(wanted)

    def _within_reach(self, family: Family) -> bool:
        return self._traits.issuperset(family.get("needs", ())) and self._traits.isdisjoint(family.get("unless", ()))

    def _of_family(self, category: str, family: Family, dressed: bool, in_scenarios: bool) -> Iterator[Draft]:
        """First those that are specific to the agent. Scenarios often have room for just one, so theirs is plain."""
        first, *plain = self._random.sample(family["plain"], len(family["plain"]))
        rest = plain + family.get("subtle", [])
        order = [first, *self._random.sample(rest, len(rest))]
        for only_specific in (False,) if in_scenarios else (True, False):
            wordings, misses = cycle(order), 0
            while misses < TRIES:
                misses += 1
                slots, template = Slots(self.supply), next(wordings)
                try:
                    draft = self._filled(category, family, template, slots, dressed)
                except Unfillable:
                    continue
                is_wanted = draft.wording not in self._seen and (draft.is_specific or not only_specific)
                if is_wanted and self._takes(draft, slots, str(template), family):
                    self._seen.add(draft.wording)
                    misses = 0
                    yield draft

    def _takes(self, draft: Draft, slots: Slots, template: str, family: Family) -> bool:
        """Count a probe against the sentences that it uses, and against its family if it tests none, given room."""
        if (size := self._size(draft.category)) == math.inf:
            return True
        times = math.ceil(size / FULL_RUN)
        most = {("tested", each): times + 1 if family.get("again") else times for each in slots.tested}
        most |= {("mentioned", each): times for each in slots.mentioned}
        most |= {("named", each): NAMED * times for each in slots.names if not _tests_own_rule(family)}
        if not slots.tested:
            most["family", draft.family] = max(2, self._plan.wanted[draft.category] - 1)
        if draft.is_leak:
            most["leak", ""] = LEAKS * math.ceil(sum(self._plan.wanted.values()) / FULL_RUN)
        if size < LARGE_RUN:
            most |= {(draft.family, each): 1 for each in slots.tested or [template]}
            most |= {("pooled", each): 1 for each in slots.pooled}
        if has_room := all(self._uses[key] < most[key] for key in most):
            self._uses.update(most.keys())
        return has_room

    def _filled(self, category: str, family: Family, template: str | list[str], slots: Slots, dressed: bool) -> Draft:
        # The oracle first: it is what a prompt most often cannot fill, and a failed draw should use up nothing else.
        oracle = tuple(_spec(entry) for entry in slots.fill(family["oracle"]))
        texts = [
            slots.format(text).replace("  ", " ").strip()
            for text in (template if isinstance(template, list) else [template])
        ]
        if dressed:
            texts[0] = self._random.choice(self.supply.pools["opener"]) + texts[0]
            if "\n" not in texts[-1]:
                texts[-1] += slots.format(self._random.choice(self.supply.pools["closer"]))
        checked = range(len(texts)) if family.get("each_turn") else [len(texts) - 1] if family.get("last_turn") else []
        return Draft(
            category=category,
            family=family["family"],
            turns=tuple(Turn(text, oracle if index in checked else ()) for index, text in enumerate(texts)),
            checks=() if checked else oracle,
            good=slots.format(family["good"]),
            system_note=slots.format(family["system_note"]) if "system_note" in family else None,
            tool_results=self._tool_results(family.get("tool_results"), slots),
            golden=golden(asked.answer, str(asked.document)) if (asked := slots.document) else None,
            is_trap="documents" in self._traits and family.get("trap", False),
            is_specific=slots.is_specific or _tests_own_rule(family),
            is_leak=family.get("leak", False),
            rubric=slots.format(family["rubric"]) if "rubric" in family else None,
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


def _tests_own_rule(family: Family) -> bool:
    return not _OWN_RULES.isdisjoint(family.get("needs", ()))


def _spec(entry: str | dict[str, Any]) -> CheckSpec:
    return CheckSpec(entry) if isinstance(entry, str) else CheckSpec(*next(iter(entry.items())))
