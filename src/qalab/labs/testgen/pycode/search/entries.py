"""A program that has run, with what the search keeps of the run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from qalab.labs.testgen.pycode.examples import Claim
from qalab.labs.testgen.pycode.loading import describe
from qalab.labs.testgen.pycode.search.playing import Played, Player
from qalab.labs.testgen.pycode.search.programs import Program
from qalab.labs.testgen.pycode.search.reading_cost import ReadingCost, is_foreign

UNENDED = "did not end in time"
_SIMPLE = (int, float, str, bytes)


@dataclass(eq=False)
class Entry:
    """A program and its run. With a `trouble`, no test can hold it, though it may lead to one that can.

    `near` is what the code compared, `variables` and `missing` the variables and files that it looked for, and `gives`
    a rough class of its result. It `is_foreign` when an argument is not of its parameter's types, and `is_written` when
    a person wrote it. It `may_vary` if it read a clock or drew lots.
    """

    program: Program
    text: str
    points: frozenset[int]
    trouble: str | None
    raises: bool
    near: dict[int, tuple[Any, Any]]
    variables: list[str]
    missing: list[str]
    gives: str
    may_vary: bool
    claim: Claim | None = None
    cost: float = 0.0
    is_foreign: bool = False
    is_odd: bool = False
    is_written: bool = False

    @property
    def is_sound(self) -> bool:
        return self.trouble is None

    @property
    def returns(self) -> bool:
        return self.is_sound and not self.raises

    def weigh(self, costs: ReadingCost) -> None:
        self.is_foreign = is_foreign(self.program)
        self.cost, self.is_odd = costs.of(self.program, self.text)
        self.cost += 40 if self.may_vary else 0
        if self.is_written or (self.claim and not self.claim.is_disputed):
            self.cost, self.is_odd = self.cost / 2, self.is_foreign


def entry_of(program: Program, played: Played, player: Player) -> Entry:
    """Straight after the run, while the probes still hold it."""
    run, trouble = played.run, None
    near = {at: pair for at, pair in player.runner.probes.near.items() if _is_simple(*pair)}
    if run.touched.refusal or run.hangs:
        trouble = run.touched.refusal or UNENDED
    elif run.error and not (played.is_set_up and player.is_meant(run.error, program)):
        trouble = f"raised {describe(run.error)}"[:120].rstrip(".")
    return Entry(
        program=program,
        text=played.text,
        points=frozenset(played.hits),
        trouble=trouble,
        raises=bool(run.error),
        near=near,
        variables=run.touched.variables,
        missing=run.touched.missing,
        may_vary=run.touched.varies or run.touched.times,
        gives=_class_of(run.error or (played.results[-1][1] if played.results else None)),
    )


def _class_of(result: Any) -> str:
    if type(result) is int:
        return str(max(min(result, 9), -2))
    if type(result) is list:
        return str(min(len(result), 3))
    return repr(result)[:3] if result is None or type(result) in (bool, *_SIMPLE) else type(result).__name__


def _is_simple(left: Any, right: Any) -> bool:
    is_short = type(left) in (int, float) or (type(left) in _SIMPLE and len(left) < 40)
    return is_short and (type(right) in _SIMPLE or (type(right) is list and all(type(e) in _SIMPLE for e in right)))
