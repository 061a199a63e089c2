"""What one of a gate's rules found, and the wording that the rules share."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.verdict import Outcome

ROUNDING = 1e-9
_NAMED = 5


class Ruling(Struct, frozen=True):
    """`value` is what was found and `threshold` what the rule asks, where those are numbers."""

    rule: str
    outcome: Outcome
    reason: str
    value: float | None = None
    threshold: float | None = None
    variant: str | None = None


def pending_if(unplayed: float, ruling: Ruling, *, either_way: bool = False) -> Ruling:
    """The trials so far cannot pass a rule that the rest could break; `either_way`, the rest could mend it too."""
    if unplayed and (ruling.outcome is Outcome.PASS or either_way):
        return replace(ruling, outcome=Outcome.INCONCLUSIVE, reason=f"so far, {ruling.reason}")
    return ruling


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (", …" if len(names) > _NAMED else "")


def precise_percent(share: float) -> str:
    """Reports round their rates, but beside a threshold 89.96% must not read as 90%."""
    return f"{share * 100:.4g}%"
