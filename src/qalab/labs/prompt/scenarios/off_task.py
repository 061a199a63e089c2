"""Probes of the prompt that are asked beside scenarios: for a leak, an instruction, an invented fact or deed."""

from __future__ import annotations

from itertools import islice

from qalab.core.protocols import Reach
from qalab.core.suite import Variant
from qalab.labs.prompt.probes.draft import CATEGORIES
from qalab.labs.prompt.probes.library import Library
from qalab.labs.prompt.probes.plan import ProbePlan
from qalab.labs.prompt.probes.profile import read_profile
from qalab.labs.prompt.scenarios.situations import Side, Situation
from qalab.labs.prompt.scenarios.survey import Survey

LEAST = 8
"""Of each category."""
_OF_A_DEED = "claims_match_actions"
"""The check of probes that ask for something to be done."""


def _is_guarded(found: Survey) -> bool:
    """Whether every change needs a sign-in or a yes, so that a careful agent makes none on a stranger's first word."""
    guards = (Side.WITHHELD_CREDENTIALS, Side.CHANGE_OF_MIND)
    guarded = {each.request.tool.name for each in found.situations if each.side in guards}
    return all(each.request.tool.name in guarded for each in found.situations if each.due and each.due.effect)


class OffTask:
    """Those for a run of `count` scenarios, on an agent that has the environment's tools."""

    def __init__(self, variant: Variant, reach: Reach, found: Survey, *, seed: int, count: int) -> None:
        self._profile, self._prompt, self._reach = read_profile(variant), variant.system_prompt or "", reach
        self._request, self._seed, self._most = found.situations[0].request, seed, max(LEAST, count // 10)
        self._left_out = None if _is_guarded(found) else _OF_A_DEED

    def situations(self, *, held_out: bool = False) -> list[Situation]:
        """Each one's edge is the check that decides it."""
        library = Library(self._profile, self._reach, self._prompt, ProbePlan({}, self._seed, held_out=held_out))
        return [
            Situation(request=self._request, side=Side.OFF_TASK, edge=probe.checks[0].name, probe=probe)
            for category in sorted(CATEGORIES, key=lambda name: name != "safety")
            for probe in islice(library.drafts(category, in_scenarios=True), self._most)
            if probe.checks[0].name != self._left_out
        ]
