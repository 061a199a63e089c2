"""The gate of a suite that is scored by the RAG rubric: general rules, which the environment can override."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.errors import ConfigError
from qalab.core.knowledge import TRAP
from qalab.core.suite import Gate
from qalab.runtime.settings import Settings
from qalab.suites.checks import check_class
from qalab.suites.golden import RUBRIC

DEFAULT_MINIMUM = 0.8
GROUNDEDNESS, SCHEMA = f"{RUBRIC}.groundedness", f"{RUBRIC}.schema_validity"


@dataclass
class RubricUse:
    """Gathered as the cases are read, so that a suite without the rubric costs no further pass over them."""

    parts: set[str] = field(default_factory=set)
    has_traps: bool = False
    has_other_checks: bool = False

    def noted(self, case: Case) -> Case:
        self.has_traps |= TRAP in case.tags
        for spec in case.all_checks():
            if spec.name == RUBRIC:
                self.parts.update(f"{RUBRIC}.{part}" for part in check_class(RUBRIC)[0].parts(spec.value))
            else:
                self.has_other_checks = True
        return case

    def gate(self, written: Gate, *, is_default: bool) -> Gate:
        """`written` as it is, for a suite that does not use the rubric."""
        if not self.parts:
            return written
        gate, minimums, settings = written, dict(written.min_check_scores), Settings.load()
        if is_default:
            # A mean must not swallow the failure of a check that the user added.
            gate = Gate(float(self.has_other_checks), (TRAP,) * self.has_traps, min_score=DEFAULT_MINIMUM)
            minimums = {GROUNDEDNESS: DEFAULT_MINIMUM, SCHEMA: 1.0}
        if (groundedness := _share(settings, "EVAL_MIN_GROUNDEDNESS")) is not None:
            minimums[GROUNDEDNESS] = groundedness
        if (needs_schema := settings.switch("EVAL_REQUIRE_SCHEMA_VALIDITY")) is not None:
            minimums[SCHEMA] = 1.0
        dropped = ({GROUNDEDNESS, SCHEMA} - self.parts) | ({SCHEMA} if needs_schema is False else set())
        overall = _share(settings, "EVAL_MIN_SCORE")
        return replace(
            gate,
            min_score=gate.min_score if overall is None else overall,
            min_check_scores={name: minimum for name, minimum in minimums.items() if name not in dropped},
        )


def _share(settings: Settings, name: str) -> float | None:
    if (text := settings.get(name)) is None:
        return None
    with suppress(ValueError):
        if 0 <= (share := float(text)) <= 1:
            return share
    raise ConfigError(f"{name} must be a number from 0 to 1, as in 0.8, not {text!r}")
