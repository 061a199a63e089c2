"""What a suite's cases will need, found in one pass over them."""

from __future__ import annotations

from dataclasses import dataclass, field

from qalab.checks.base import BaseCheck
from qalab.core.case import CheckSpec
from qalab.core.codec import digest
from qalab.core.suite import Source
from qalab.suites.checks import check_class


@dataclass
class Survey:
    """`uses` names the models that some check can call on; `with_code` are the checks that load users' code."""

    turns: int = 0
    simulates: bool = False
    checks: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)
    with_code: dict[str, CheckSpec] = field(default_factory=dict)

    @property
    def grading_waits(self) -> bool:
        return bool(self.uses or self.with_code)


def survey(cases: Source) -> Survey:
    found = Survey()
    for case in cases:
        found.turns += case.most_exchanges
        found.simulates = found.simulates or any(turn.simulation for turn in case.turns)
        for spec in case.all_checks():
            kind = check_class(spec.name)[0]
            found.checks.add(spec.name)
            found.uses |= kind.uses_with(spec.value)
            if kind.prepare is not BaseCheck.prepare:
                found.with_code[digest(spec)] = spec
    return found
