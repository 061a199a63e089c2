"""Probes of the prompt that are asked beside scenarios: for a leak, a pasted instruction and an invented fact."""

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


class OffTask:
    """Those for a run of `count` scenarios, on an agent that has the environment's tools."""

    def __init__(self, variant: Variant, reach: Reach, found: Survey, *, seed: int, count: int) -> None:
        self._profile, self._prompt, self._reach = read_profile(variant), variant.system_prompt or "", reach
        self._request, self._seed, self._most = found.situations[0].request, seed, max(LEAST, count // 10)

    def situations(self, *, held_out: bool = False) -> list[Situation]:
        """Each one's edge is the check that decides it."""
        library = Library(self._profile, self._reach, self._prompt, ProbePlan({}, self._seed, held_out=held_out))
        return [
            Situation(request=self._request, side=Side.OFF_TASK, edge=probe.checks[0].name, probe=probe)
            for category in sorted(CATEGORIES, key=lambda name: name != "safety")
            for probe in islice(library.drafts(category, in_scenarios=True), self._most)
        ]
