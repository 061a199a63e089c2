"""A check that is ready to grade with."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from qalab.core.protocols import Check
from qalab.core.transcript import Evidence


class BuiltCheck:
    """A `check` under the `name` that a file gave it, with what is the same for each trial that it grades."""

    def __init__(self, name: str, check: Check, *, negated: bool) -> None:
        self.name, self.check, self.negated = name, check, negated
        self.needs, self.version = sorted(check.needs), check.version
        self.reads_reply, self.last_turn_only = Evidence.REPLY in check.needs, check.last_turn_only
        self.is_built_in = type(check).__module__.startswith("qalab.")

    # These are not asked until it grades, since they may depend on what `prepare` loads.
    @cached_property
    def targets(self) -> Sequence[str | None]:
        return self.check.targets()

    @cached_property
    def reads_every_message(self) -> bool:
        return self.reads_reply and self.last_turn_only and self.check.forbids(self.negated)
