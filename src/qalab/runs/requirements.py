"""What a suite's cases will need, found in one pass over them."""

from __future__ import annotations

from msgspec import Struct, field

from qalab.checks.base import BaseCheck
from qalab.core.case import CheckSpec
from qalab.core.codec import digest
from qalab.core.suite import Source
from qalab.suites.checks import NEGATION, check_class

_ONLY_JUDGED = ("rubric", "criteria", "better_than")
USUAL_EXCHANGES = 3
"""A simulated user is mostly done long before its cap."""


class Requirements(Struct):
    """What some cases need: at most `turns` exchanges, and about `likely_turns`.

    `uses` names the models that some check can call on; `with_code` are the checks that load users' code.
    """

    turns: int = 0
    likely_turns: int = 0
    simulates: bool = False
    checks: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)
    with_code: dict[str, CheckSpec] = field(default_factory=dict)

    @property
    def grading_waits(self) -> bool:
        return bool(self.uses or self.with_code)

    @property
    def only_judged(self) -> list[str]:
        """The checks that nothing but a judge can decide."""
        return sorted(name for name in self.checks if name.removeprefix(NEGATION) in _ONLY_JUDGED)


def loads_code(spec: CheckSpec) -> bool:
    return check_class(spec.name)[0].prepare is not BaseCheck.prepare


def requirements_of(cases: Source) -> Requirements:
    found, before = Requirements(), list[CheckSpec]()
    for case in cases:
        found.turns += (most := case.most_exchanges)
        found.likely_turns += min(most, USUAL_EXCHANGES * len(case.turns))
        found.simulates = found.simulates or any(turn.simulation and turn.simulation.needs_model for turn in case.turns)
        if (specs := case.all_checks()) == before:  # As when they are all the suite's.
            continue
        for spec in (before := specs):
            found.checks.add(spec.name)
            found.uses |= check_class(spec.name)[0].uses_with(spec.value)
            if loads_code(spec):
                found.with_code[digest(spec)] = spec
    return found
